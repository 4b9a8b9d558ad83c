"""The tidy layout, and the units that a column may come in."""

import math
import re

from drivesim.core import lateral, longitudinal
from drivesim.core.gaze import TARGETS
from drivesim.drive import CAR_FOLLOWING, LANE_KEEPING
from drivesim.errors import DrivesimError, unknown

COLUMNS = {
    CAR_FOLLOWING: ("gap", "speed", "lead_speed"),
    LANE_KEEPING: ("offset", "heading", "wheel_angle", "speed", "curvature", "gaze", "display"),
}
RATES = {CAR_FOLLOWING: longitudinal.RATE, LANE_KEEPING: lateral.RATE}
CODED = {"gaze": TARGETS, "display": ("none", *TARGETS[1:])}  # the label of each code
NAMES = ("episode", "driver", "time", *dict.fromkeys(sum(COLUMNS.values(), ())))

FOOT = 0.3048
_LENGTH = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": FOOT, "feet": FOOT}
_SPEED = {"m/s": 1.0, "km/h": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704, "ft/s": FOOT}
_ANGLE = {"rad": 1.0, "deg": math.pi / 180, "degrees": math.pi / 180, "°": math.pi / 180}
UNITS = {
    "time": {"s": 1.0, "sec": 1.0, "ms": 0.001, "min": 60.0},
    "gap": _LENGTH,
    "offset": _LENGTH,
    "speed": _SPEED,
    "lead_speed": _SPEED,
    "heading": _ANGLE,
    "wheel_angle": _ANGLE,
    "curvature": {"1/m": 1.0, "1/km": 0.001, "1/ft": 1 / FOOT},
}
_BRACKETED = re.compile(r"[(\[]\s*(.*?)\s*[)\]]\s*$")


def normalise(name: object) -> str:
    """A column name without case, spaces, punctuation or a unit in brackets."""
    return re.sub(r"[\W_]", "", _BRACKETED.sub("", str(name)).lower())


def unit_in(header: str) -> str | None:
    """The unit of a header such as `gap (ft)`."""
    match = _BRACKETED.search(header)
    return match[1] if match else None


def to_si(column: str, unit: str) -> float:
    """The factor from `unit` to SI. A minus before the unit also turns the sign round."""
    if column not in UNITS:
        raise unknown("column for a unit", column, UNITS)
    name = unit.strip().lower()
    if (factor := UNITS[column].get(name.removeprefix("-"))) is None:
        raise DrivesimError(f"unknown unit {unit!r} for {column}; use {', '.join(UNITS[column])}")
    return -factor if name.startswith("-") else factor

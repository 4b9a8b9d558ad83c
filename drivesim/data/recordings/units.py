"""The units that a column may come in."""

import math
import re

from drivesim.core.errors import DrivesimError

FOOT = 0.3048  # m

# Each table gives the factor to SI, and begins with the SI unit.
_TIME = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "min": 60.0, "minutes": 60.0}
_TIME |= {"ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3, "cs": 0.01}
_TIME |= {"us": 1e-6, "µs": 1e-6, "μs": 1e-6, "microseconds": 1e-6, "ns": 1e-9}
_LENGTH = {"m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 0.01, "mm": 0.001}
_LENGTH |= {"ft": FOOT, "feet": FOOT}
_SPEED = {"m/s": 1.0, "mps": 1.0, "km/h": 1 / 3.6, "kmh": 1 / 3.6, "kph": 1 / 3.6}
_SPEED |= {"mph": 0.44704, "ft/s": FOOT}
_ANGLE = {"rad": 1.0, "deg": math.pi / 180, "degrees": math.pi / 180, "°": math.pi / 180}
_MASS = {"kg": 1.0, "t": 1000.0, "lb": 0.45359237, "lbs": 0.45359237}
_UNITS = {
    **dict.fromkeys(("time", "duration", "start", "end"), _TIME),
    **dict.fromkeys(("gap", "start_gap", "offset", "lane_width"), _LENGTH),
    **dict.fromkeys(("position", "lead_position", "lead_length"), _LENGTH),
    **dict.fromkeys(("headway", "length", "x", "y", "ivs"), _LENGTH),
    **dict.fromkeys(("speed", "lead_speed", "start_speed", "vx", "vy"), _SPEED),
    **dict.fromkeys(("heading", "wheel_angle"), _ANGLE),
    **dict.fromkeys(("mass", "lead_mass"), _MASS),
    "curvature": {"1/m": 1.0, "1/km": 0.001, "1/ft": 1 / FOOT},
}
BRACKETED = re.compile(r"[(\[（]\s*(.*?)\s*[)\]）]\s*$")
_FRAME_RATE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:hz|fps)")
_CAR_NUMBER = re.compile(r"(?<=^speed)\d+$|(?<=^ivs)\d+$")  # OpenACC has speed1, speed2 and so on.


def _units_of(quantity: str) -> dict[str, float]:
    return _UNITS.get(_CAR_NUMBER.sub("", quantity), {})


def si_unit(quantity: str) -> str | None:
    """The SI unit of a quantity, or None if the quantity has no unit."""
    return next(iter(_units_of(quantity)), None)


def is_unit(text: str) -> bool:
    """Whether the text names a unit of any quantity, with or without brackets."""
    return any(text.strip("()[] ").lower() in units for units in _UNITS.values())


def unit_in(header: str, quantity: str) -> str | None:
    """The unit that a header such as `gap (ft)`, `gap_ft` or `GapFt` states for a quantity."""
    known = _units_of(quantity)
    if not known:
        return None
    if match := BRACKETED.search(header):
        names_a_clock = known is _TIME and re.search(r":|utc|gmt|local", match[1], re.I)
        return None if names_a_clock else match[1]
    *name, last = re.split(r"[\s_]+|(?<=[a-z]{2})(?=[A-Z][a-z])", header.strip())
    # An ending is a unit only if it suits the quantity: `gap_min` is not in minutes.
    return last.lower() if name and last.lower() in known else None


def to_si(quantity: str, unit: str) -> float:
    """The factor from `unit` to SI. A minus before the unit also reverses the sign.

    Times may be in frames, whose unit is their rate, as in `25Hz`.
    """
    known = _units_of(quantity)
    if not known:
        raise DrivesimError(f"{quantity} takes no unit; units are for {', '.join(_UNITS)}")
    name = unit.strip().lower()
    rate = _FRAME_RATE.fullmatch(name)
    if known is _TIME and rate and float(rate[1]) > 0:
        return 1 / float(rate[1])
    factor = known.get(name.removeprefix("-"))
    if factor is None:
        choices = ", ".join(known)
        if known is _TIME:
            choices += ", or a frame rate as in 25Hz"
        raise DrivesimError(
            f"unknown unit {unit!r} for {quantity}; "
            f"add --unit {quantity}=UNIT with one of {choices}"
        )
    return -factor if name.startswith("-") else factor

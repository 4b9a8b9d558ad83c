"""NGSIM trajectories: feet or metres, 10 Hz, headway from front to front."""

from collections.abc import Mapping
from functools import reduce

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.core.longitudinal import CAR_LENGTH
from drivesim.data.recordings.formats import tracks
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table
from drivesim.data.recordings.units import FOOT, to_si, unit_in

SIGNATURE = ("Vehicle_ID", "Frame_ID", "v_Vel")
_RATE = 10
_WINDOW = 21  # samples of the Savitzky–Golay filter
_PERIODS_APART = 0.5  # s; Peachtree's two clocks differ by only 11.7 s
_CAR = 2  # in v_Class
_LONGEST_CAR = 8.0  # the usual car is below this in metres, and above it in feet

_FIRST = (
    "Vehicle_ID Frame_ID Total_Frames Global_Time Local_X Local_Y Global_X Global_Y v_Length "
    "v_Width v_Class v_Vel v_Acc Lane_ID"
)
_STREETS = "O_Zone D_Zone Int_ID Section_ID Direction Movement"
_LAST = "Preceding Following Space_Headway Time_Headway"
HEADERLESS = {18: f"{_FIRST} {_LAST}".split(), 24: f"{_FIRST} {_STREETS} {_LAST}".split()}
"""The columns of the text files, by their count."""

_SPELLINGS = {
    "vehicle": ("Vehicle_ID",),
    "frame": ("Frame_ID",),
    "clock": ("Global_Time",),
    "length": ("v_Length",),
    "speed": ("v_Vel",),
    "lane": ("Lane_ID",),
    "leader": ("Preceding", "Preceeding"),
    "headway": ("Space_Headway", "Space_Hdwy"),
    "class": ("v_Class",),
}
_OPTIONAL = ("clock", "class", "lane")
_QUANTITIES = {"gap": "headway", "speed": "speed", "lead_length": "length"}


def _periods(frame: pd.DataFrame) -> np.ndarray:
    """Vehicle ids repeat between periods. A period has one clock time for frame 0."""
    if "clock" not in frame:
        return np.zeros(len(frame), np.int64)
    clock, frames = frame["clock"].fillna(0), frame["frame"].fillna(0)
    seconds = clock if (clock % 1).any() else clock / 1000
    origin = (seconds - frames / _RATE).round(1)
    # A spreadsheet rounds the clock to a constant, and the origin then moves with every frame.
    steps = np.diff(np.unique(frames))
    apart = _PERIODS_APART + (steps.min() / _RATE if len(steps) else 0)
    distinct = np.unique(origin)
    return np.searchsorted(distinct[1:][np.diff(distinct) > apart], origin, side="right")


def _scenes(frame: pd.DataFrame) -> np.ndarray:
    period = _periods(frame)
    site = frame["Location"].cat.codes.to_numpy(np.int64) if "Location" in frame else 0
    return np.unique(site * (period.max() + 1) + period, return_inverse=True)[1] + 1


def _convert(samples: Samples, units: Mapping[str, str]) -> None:
    """To SI. The original is in feet and many copies are in metres, which the cars' size tells."""
    frame, table = samples.frame, samples.table
    for name in units.keys() - {*_QUANTITIES, "lead_speed"}:
        raise DrivesimError(f"{table.name} is NGSIM, whose --unit is for gap or speed, not {name}")
    cars = frame["length"][frame["class"] == _CAR] if "class" in frame else frame["length"][:0]
    length = (cars if len(cars) else frame["length"]).median()
    sized = 1.0 if length < _LONGEST_CAR else FOOT
    given = {"speed": units.get("lead_speed")} | dict(units)
    stated = {
        name: to_si(name, unit)
        for name, column in _QUANTITIES.items()
        if (unit := given.get(name) or unit_in(table.spelling(samples.headers[column]), name))
    }
    # Gap and speed share a system of units unless both are stated.
    system = next((stated[n] for n in ("gap", "speed") if stated.get(n) in (1.0, FOOT)), sized)
    factors = {"gap": system, "speed": system, "lead_length": sized} | stated
    for name, column in _QUANTITIES.items():
        frame[column] *= factors[name]
    if sized == 1 and not stated:
        samples.remarks.append(f"took the file to be in metres, as its cars are {length:.1f} long")


def read(table: Table, units: Mapping[str, str]) -> Samples:
    """Each car behind its `Preceding`. `units` may state those of gap, speed and lead_length."""
    table.grouped_digits = True
    headers = {
        name: next(filter(table.has, spellings), spellings[0])
        for name, spellings in _SPELLINGS.items()
        if name not in _OPTIONAL or table.has(spellings[0])
    }
    places = ["Location"] * table.has("Location")
    frame = table.load(list(headers.values()), places, clocks=_SPELLINGS["clock"])
    frame = frame.rename(columns={header: name for name, header in headers.items()})
    frame["scene"] = _scenes(frame)
    samples = Samples(table, "NGSIM", frame, headers | {"gap": headers["headway"]}, crash_free=True)
    _convert(samples, units)
    samples.frame = frame.drop(columns=["clock", "class", "Location"], errors="ignore")
    tracks.sort_tracks(samples)

    named = (samples["leader"] > 0) & (samples["headway"] > 0)
    ahead = tracks.leader_rows(samples)
    if (ahead[named] >= 0).any():
        gap = samples["headway"] - samples["length"][ahead]
        tracks.pair_up(samples, named & (ahead >= 0), gap, samples["speed"][ahead], _RATE)
    else:
        tracks.pair_up(samples, named, samples["headway"] - CAR_LENGTH, samples["speed"], _RATE)
        del samples.frame["lead_speed"]
        samples.remarks.append(
            f"the file has no leader's rows, so leaders are taken to be {CAR_LENGTH} m long and "
            "their speed follows from the headway"
        )
    return samples


def smooth(samples: Samples) -> None:
    """Fit a parabola over 2 s around each sample, within each piece."""
    from scipy.signal import savgol_coeffs

    # Row j gives the fit at the window's j-th sample; rows off the middle serve a piece's ends.
    weights = np.array([savgol_coeffs(_WINDOW, 2, pos=j, use="dot") for j in range(_WINDOW)])
    first, last = samples.ends()
    here = np.arange(len(first))
    start = np.clip(here - _WINDOW // 2, first, last + 1 - _WINDOW)
    narrowest = reduce(np.minimum, (samples["gap"][start + n] for n in range(_WINDOW)))
    for name in samples.measured:
        values = samples[name]
        samples.frame[name] = sum(
            weights[here - start, n] * values[start + n] for n in range(_WINDOW)
        )
    # A parabola overshoots at a sharp turn, and could close a gap that stayed open.
    samples.frame["gap"] = np.maximum(samples["gap"], narrowest)
    if "lead_speed" not in samples.frame:
        samples.frame["lead_speed"] = samples["speed"] + samples.slope("gap", 1)
    for name in ("speed", "lead_speed"):
        samples.frame[name] = np.maximum(samples[name], 0)
    samples.remarks.append("smoothed over 21 samples (Savitzky–Golay, order 2)")

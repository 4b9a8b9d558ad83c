"""NGSIM trajectories: feet, 10 Hz, headway from front to front."""

import numpy as np
import pandas as pd

from drivesim.core.longitudinal import CAR_LENGTH
from drivesim.recordings.formats import tracks
from drivesim.recordings.layout import FOOT
from drivesim.recordings.samples import Samples
from drivesim.recordings.table import Table

SIGNATURE = ("Vehicle_ID", "Frame_ID", "v_Vel")
_RATE = 10
_WINDOW = 21  # samples of the Savitzky–Golay filter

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
}


def _scenes(frame: pd.DataFrame) -> np.ndarray:
    """Vehicle ids repeat between sites and periods. A period has one clock time for frame 0."""
    origin = (frame["clock"].fillna(0) / 1000 - frame["frame"].fillna(0) / _RATE).round()
    distinct = np.unique(origin)
    period = np.searchsorted(distinct[1:][np.diff(distinct) > 60], origin, side="right")
    site = frame["Location"].cat.codes.to_numpy(np.int64) if "Location" in frame else 0
    return np.unique(site * (period.max() + 1) + period, return_inverse=True)[1] + 1


def read(table: Table) -> Samples:
    table.grouped_digits = True
    headers = {
        name: next(filter(table.has, spellings), spellings[0])
        for name, spellings in _SPELLINGS.items()
    }
    frame = table.load(list(headers.values()), ["Location"] * table.has("Location"))
    frame = frame.rename(columns={header: name for name, header in headers.items()})
    frame["scene"] = _scenes(frame)
    frame = frame.drop(columns=["clock", "Location"], errors="ignore")
    frame[["length", "speed", "headway"]] *= FOOT
    samples = Samples(table, "NGSIM", frame, headers | {"gap": headers["headway"]})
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
    for name in samples.measured:
        values = samples[name]
        samples.frame[name] = sum(
            weights[here - start, n] * values[start + n] for n in range(_WINDOW)
        )
    if "lead_speed" not in samples.frame:
        samples.frame["lead_speed"] = samples["speed"] + samples.slope("gap", 1)
    for name in ("speed", "lead_speed"):
        samples.frame[name] = np.maximum(samples[name], 0)
    samples.remarks.append("smoothed over 21 samples (Savitzky–Golay, order 2)")

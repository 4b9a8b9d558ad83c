"""What the formats with one row per vehicle and frame share: finding and pairing leaders."""

import numpy as np
import pandas as pd

from drivesim.data.recordings.samples import Samples, changes

KEY = ["scene", "vehicle", "frame"]
FARTHEST = 150.0  # m; beyond this a car is not following
_MOST_DISPUTED = 0.05  # share of the rows


def sort_tracks(samples: Samples) -> None:
    """Order rows by scene, vehicle and frame, and leave one row for each.

    Of rows that disagree none is kept, which splits the track. Many of them mean that separate
    recordings were joined, and are refused.
    """
    samples.drop(samples.frame[KEY].isna().any(axis=1), "without a vehicle or frame")
    order = np.lexsort([samples[name] for name in reversed(KEY)])
    samples.frame = frame = samples.frame.iloc[order]
    starts = changes(*(samples[name] for name in KEY))
    repeats, moment = np.flatnonzero(~starts), np.cumsum(starts)
    disputed = np.zeros(len(frame), bool)
    for name in frame:
        now, before = samples[name][repeats], samples[name][repeats - 1]
        differing = repeats[(now != before) & ~(pd.isna(now) & pd.isna(before))]
        if len(differing) > _MOST_DISPUTED * len(frame):
            at = differing[0]
            problem = f"row {frame.index[at - 1]} has the same vehicle and frame, but differs"
            hint = f"so do {len(differing):,} rows, so keep separate recordings in separate files"
            raise samples.fault(name, at, f"{problem}; {hint}")
        if len(differing):
            disputed |= np.isin(moment, moment[differing])
    samples.drop(disputed, "that have the same vehicle and frame but differ")
    samples.drop(~starts[~disputed], "that repeat another")


def leader_rows(samples: Samples) -> np.ndarray:
    """The position of the row of each row's `leader` in the same frame, or -1."""
    frame = samples.frame
    wanted = pd.MultiIndex.from_frame(frame[["scene", "leader", "frame"]])
    return pd.MultiIndex.from_frame(frame[KEY]).get_indexer(wanted)


def pair_up(
    samples: Samples, led: np.ndarray, gap: np.ndarray, lead_speed: np.ndarray, rate: float
) -> None:
    """Turn tracks into following: one episode for each stretch behind one leader in one lane.

    `led` marks the rows with a leader. `gap` is in m, `lead_speed` in m/s and `rate` in Hz.
    """
    frame = samples.frame.assign(gap=gap, lead_speed=lead_speed, time=samples["frame"] / rate)
    keys = [name for name in ("scene", "vehicle", "leader", "lane") if name in frame]
    frame["episode"] = np.cumsum(changes(*(samples[name] for name in keys)))
    samples.frame = frame
    samples.drop(~led, "without a leader")
    samples.drop(samples["gap"] > FARTHEST, f"with the leader over {FARTHEST:g} m away")

    frame = samples.frame
    starts = changes(samples["episode"])
    pairs = frame[["scene", "vehicle", "leader"]][starts]
    pairs = pairs.astype(dict.fromkeys(pairs.select_dtypes("number"), np.int64))
    scenes = pairs["scene"].astype(str) + "-" if pairs["scene"].nunique() > 1 else ""
    drivers = scenes + pairs["vehicle"].astype(str)
    names = drivers + "-" + pairs["leader"].astype(str)
    again = names.groupby(names).cumcount()
    names = names.where(again == 0, names + "-" + (again + 1).astype(str))
    stretch = np.cumsum(starts) - 1
    samples.frame = frame[["time", "gap", "speed", "lead_speed"]].assign(
        episode=pd.Categorical(names)[stretch], driver=pd.Categorical(drivers)[stretch]
    )

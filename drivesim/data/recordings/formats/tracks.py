"""What the formats with one row per vehicle and frame share: finding and pairing leaders."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from drivesim.core.types import Flags, Floats, Ints
from drivesim.data.recordings.columns import Columns
from drivesim.data.recordings.samples import Samples, changes
from drivesim.data.recordings.table import Table

FARTHEST = 150.0  # m; a car that is further behind is not following.
_KEY = ["scene", "vehicle", "time"]  # A scene is one site and period, within which ids are unique.
_MOST_DISPUTED = 0.05  # share of the rows


def has_signature(table: Table, signature: Collection[str]) -> bool:
    """Whether the table has a format's typical headers. One may have been renamed or removed."""
    return sum(map(table.has, signature)) >= len(signature) - 1


def load(
    columns: Columns,
    frame_rate: int | None = None,
    *,
    texts: Collection[str] = (),
    shared_units: Mapping[str, Collection[str]] | None = None,
) -> pd.DataFrame:
    """Load tracks in the file's units, and find the units that are stated.

    Args:
        columns: The format's columns.
        frame_rate: The frames per second, for a format whose time column counts frames.
        texts: The columns that hold text.
        shared_units: As for `Columns.find_units`.
    """
    columns.settle_time(by_rate=False)
    frame = columns.load(texts)
    columns.find_units(shared_units)
    if frame_rate and "time" not in columns.units and "time" not in columns.table.clocks:
        header = columns.table.spelling(columns.headers["time"])
        if "frame" not in header.lower():
            raise columns.table.error(
                f"give the unit of {header!r}, as in --unit time=s, or --unit time={frame_rate}Hz "
                "if it counts frames"
            )
        columns.units["time"] = f"{frame_rate}Hz"
    if "scene" not in frame:
        frame["scene"] = 0
    return frame


def sort_tracks(samples: Samples) -> None:
    """Order the rows by scene, vehicle and time, and leave one row for each combination.

    Of rows that disagree none is kept, which splits the track. Many such rows mean that separate
    recordings were joined, and are refused.
    """
    samples.drop(samples.frame[_KEY].isna().any(axis=1), "without a vehicle or frame")
    order = np.lexsort([samples[name] for name in reversed(_KEY)])
    samples.frame = frame = samples.frame.iloc[order]
    starts = changes(*(samples[name] for name in _KEY))
    repeats = np.flatnonzero(~starts)
    moment = np.cumsum(starts)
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


def leader_rows(samples: Samples) -> Ints:
    """For each row, the position of its leader's row at the same time, or -1. `[rows]`"""
    frame = samples.frame
    wanted = pd.MultiIndex.from_frame(frame[["scene", "leader", "time"]])
    return pd.MultiIndex.from_frame(frame[_KEY]).get_indexer(wanted)


def pair_up(samples: Samples, has_leader: Flags, gap: Floats, lead_speed: Floats) -> None:
    """Turn tracks into following: one episode for each stretch behind one leader in one lane.

    All arrays are `[rows]`. `gap` is in m and `lead_speed` in m/s.
    """
    frame = samples.frame.assign(gap=gap, lead_speed=lead_speed)
    keys = [name for name in ("scene", "vehicle", "leader", "lane") if name in frame]
    frame["episode"] = np.cumsum(changes(*(samples[name] for name in keys)))
    samples.frame = frame
    samples.drop(~has_leader, "without a leader")
    samples.drop(samples["gap"] > FARTHEST, f"with the leader over {FARTHEST:g} m away")

    starts = changes(samples["episode"])
    episodes, drivers = _names(samples.frame[starts])
    stretch = np.cumsum(starts) - 1
    samples.frame = samples.frame[["time", "gap", "speed", "lead_speed"]].assign(
        episode=pd.Categorical(episodes)[stretch], driver=pd.Categorical(drivers)[stretch]
    )


def _names(first_rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The name of each stretch, as `vehicle-leader`, and the name of its driver."""
    ids = first_rows.filter(["scene", "vehicle", "leader"])
    ids = ids.astype(dict.fromkeys(ids.select_dtypes("number"), np.int64)).astype(str)
    drivers = ids["vehicle"]
    if ids["scene"].nunique() > 1:
        drivers = ids["scene"] + "-" + drivers
    episodes = drivers + "-" + ids["leader"] if "leader" in ids else drivers
    # A pair that meets again is numbered from its second stretch on.
    earlier = episodes.groupby(episodes).cumcount()
    return episodes.where(earlier == 0, episodes + "-" + (earlier + 1).astype(str)), drivers

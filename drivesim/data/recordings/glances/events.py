"""Event logs, such as those of BORIS, with one row where a look starts and one where it stops."""

import pandas as pd

from drivesim.data.recordings.labels import label_key
from drivesim.data.recordings.samples import Samples

_STARTS = ("start", "begin", "onset", "on")
_STOPS = ("stop", "end", "offset", "off")


def kinds_of(rows: Samples) -> pd.Series:
    """Each row's `event`, without case or punctuation."""
    return rows.frame["event"].map(label_key).astype(str)


def is_log(rows: Samples) -> bool:
    """Whether the rows are starts and stops."""
    return "time" in rows.frame and "event" in rows.frame and kinds_of(rows).isin(_STARTS).any()


def pair_events(rows: Samples) -> None:
    """Replace each start and the next stop of its label by one row with `start` and `end`."""
    kinds = kinds_of(rows)
    strange = ~kinds.isin(_STARTS + _STOPS)
    if strange.any():
        at = int(strange.argmax())
        raise rows.fault("event", at, f"{kinds.iloc[at]!r} is not START, STOP or POINT")
    frame = rows.frame.assign(starts=kinds.isin(_STARTS), stops=kinds.isin(_STOPS))
    same_look = frame.groupby(["drive", "label"], observed=True)
    opens = frame["starts"] & same_look["stops"].shift(-1, fill_value=False)
    closes = frame["stops"] & same_look["starts"].shift(1, fill_value=False)
    rows.frame = frame.assign(start=frame["time"], end=same_look["time"].shift(-1))
    rows.drop(~opens & ~closes, "with a start but no stop, or a stop but no start")
    rows.frame = rows.frame[rows.frame["starts"]].drop(columns=["time", "starts", "stops"])
    rows.derived_from |= {"start": "time", "end": "time"}

"""Joining fixations or samples into looks.

Each table here has `start` and `end` (s), `label`, and `drive`, a number for one person's unbroken
recording. The index is the file's row.
"""

import numpy as np
import pandas as pd

from drivesim.data.recordings.samples import DROPOUT, changes

_BLINK = 0.3  # s; a hole up to this long does not end a look.


def sample_ends(start: pd.Series, drive: pd.Series) -> pd.Series:
    """Each sample lasts until the next one (s), or for the usual step before a dropout."""
    step = start.groupby(drive).diff(-1).abs()
    usual = step[step > 0].median()
    return start + step.where(step < DROPOUT * usual, usual)


def join(parts: pd.DataFrame) -> pd.DataFrame:
    """One row for each run of a label.

    The new column `rows` counts the file's rows in a look, and `whole` says whether other looks
    adjoin it on both sides.
    """
    if parts.empty:
        return parts.assign(rows=0, whole=False)
    hole = (parts["start"] - parts["end"].shift()).to_numpy()
    broken = changes(parts["drive"].to_numpy()) | (np.abs(hole) > _BLINK + 1e-6)
    first = np.flatnonzero(broken | changes(pd.factorize(parts["label"])[0]))
    last = np.append(first[1:], len(parts)) - 1
    whole = ~broken[first] & ~np.append(broken[first[1:]], True)
    rows = np.add.reduceat(parts["rows"].to_numpy(), first) if "rows" in parts else last - first + 1
    return parts.iloc[first].assign(end=parts["end"].to_numpy()[last], rows=rows, whole=whole)

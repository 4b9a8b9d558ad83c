"""Joining fixations or samples into looks.

Each table here has `start` and `end` (s), `label`, and `drive`, a number for one person's unbroken
recording. The index is the file's row.
"""

import numpy as np
import pandas as pd

from drivesim.data.recordings.samples import changes

_BLINK = 0.3  # s; a hole up to this long does not end a look


def sample_ends(start: pd.Series, drive: np.ndarray) -> pd.Series:
    """Each sample lasts until the next one (s), or for the usual step before a dropout."""
    step = start.groupby(drive).diff(-1).abs()
    usual = step[step > 0].median()
    return start + step.where(step < 1.6 * usual, usual)


def join(rows: pd.DataFrame) -> pd.DataFrame:
    """One row per run of a label, with `whole` false where no other look adjoins on a side."""
    hole = (rows["start"] - rows["end"].shift()).to_numpy()
    broken = changes(rows["drive"].to_numpy()) | (np.abs(hole) > _BLINK + 1e-6)
    first = np.flatnonzero(broken | changes(pd.factorize(rows["label"])[0]))
    last = np.append(first[1:], len(rows)) - 1
    whole = ~broken[first] & ~np.append(broken[first[1:]], True)
    return rows.iloc[first].assign(end=rows["end"].to_numpy()[last], whole=whole)

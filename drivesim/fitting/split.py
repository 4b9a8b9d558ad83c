"""Which windows a fit may learn from, and which judge it."""

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.data.recordings.dataset import Dataset, Windows

_SHARE = 0.15
_ENOUGH_GROUPS = 6


def hold_out(
    data: Dataset, windows: Windows, seconds: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the training and of the validation windows, each `seconds` long.

    Within each file, whole drivers are held out if there are enough, else whole episodes, else
    the end of the file.
    """
    held = np.zeros(len(windows.episodes), bool)
    overlapping = held.copy()
    for file in np.unique(data.files[windows.episodes]):
        rows = np.flatnonzero(data.files[windows.episodes] == file)
        episodes, starts = windows.episodes[rows], windows.starts[rows]
        for groups in (data.people[episodes], episodes):
            if len(distinct := np.unique(groups)) >= _ENOUGH_GROUPS:
                chosen = rng.choice(distinct, round(_SHARE * len(distinct)), replace=False)
                held[rows] = np.isin(groups, chosen)
                break
        else:
            cut = int(len(rows) * (1 - _SHARE))
            held[rows[cut:]] = True
            overlapping[rows] = (episodes == episodes[cut]) & (
                starts > starts[cut] - seconds + 1e-6
            )
    training = ~held & ~overlapping
    if not training.any():
        raise DrivesimError(f"{data.source} is too short to hold out data for validation")
    return np.flatnonzero(training), np.flatnonzero(held)

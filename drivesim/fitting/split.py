"""Which windows a fit may learn from, and which judge it."""

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Flags, Floats, Ints
from drivesim.data.recordings.dataset import Dataset, Windows

_HELD_OUT_SHARE = 0.15
_ENOUGH_GROUPS = 6


def _split_file(
    people: Ints, episodes: Ints, starts: Floats, seconds: float, rng: np.random.Generator
) -> tuple[Flags, Flags]:
    """For each of one file's windows, whether it is for training, and whether it is held out."""
    for groups in (people, episodes):
        distinct = np.unique(groups)
        if len(distinct) >= _ENOUGH_GROUPS:
            chosen = rng.choice(distinct, round(_HELD_OUT_SHARE * len(distinct)), replace=False)
            held = np.isin(groups, chosen)
            return ~held, held
    first_held = int(len(episodes) * (1 - _HELD_OUT_SHARE))
    held = np.arange(len(episodes)) >= first_held
    # A window that overlaps the first held-out one is used for neither.
    overlaps = (episodes == episodes[first_held]) & (starts > starts[first_held] - seconds + 1e-6)
    return ~held & ~overlaps, held


def hold_out(
    data: Dataset, windows: Windows, seconds: float, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """The indices of the training and of the validation windows, which are each `seconds` long.

    Within each file, whole drivers are held out if there are enough of them. Otherwise whole
    episodes are, and if those are too few as well, the end of the file is.
    """
    training = np.zeros(len(windows.episodes), bool)
    held = np.zeros(len(windows.episodes), bool)
    files = data.files[windows.episodes]
    for file in np.unique(files):
        rows = files == file
        episodes = windows.episodes[rows]
        training[rows], held[rows] = _split_file(
            data.people[episodes], episodes, windows.starts[rows], seconds, rng
        )
    if not training.any():
        raise DrivesimError(f"{data.source} is too short to hold out data for validation")
    return np.flatnonzero(training), np.flatnonzero(held)

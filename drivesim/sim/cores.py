"""Sharing one step of a large batch among the cores."""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise

import numpy as np

from drivesim.core.threads import available_cores, side_by_side
from drivesim.core.types import Array, Ints
from drivesim.sim.shell import BAD_ACTION

_ROWS_PER_CORE = 1500  # With fewer, waking a thread costs as much as it saves.
_HEAD_START = 512  # The rows that one core steps while the others wake.

ROWS_FOR_TWO_CORES = 2 * _ROWS_PER_CORE


@cache
def _spans(rows: int, rows_per_episode: int, cores: int) -> list[tuple[int, int]]:
    """Each core's first row and the row after its last. An episode's rows stay together."""
    count = min(cores, rows // _ROWS_PER_CORE)
    ends = np.linspace(_HEAD_START, rows, count + 1)[1:].round().astype(int)
    return list(pairwise([0, *(ends - ends % rows_per_episode).tolist()]))


def step_on_cores(
    step: Callable[..., int], rows_per_episode: int, ended: Ints, *arguments: Array
) -> int:
    """Call a step kernel for all rows, list those that end in `ended`, and count them."""
    spans = _spans(len(ended), rows_per_episode, available_cores())
    counts = side_by_side(*(partial(step, *span, ended, *arguments) for span in spans))
    if counts[0] == BAD_ACTION:
        return BAD_ACTION
    finished = 0
    for (first, _), count in zip(spans, counts, strict=True):
        ended[finished : finished + count] = ended[first : first + count]
        finished += count
    return finished

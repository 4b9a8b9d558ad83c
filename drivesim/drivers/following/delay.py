"""Observations as they were a reaction time ago."""

import math
from collections.abc import Iterator

import numpy as np

from drivesim.core.compiled import step_kernel
from drivesim.core.types import Floats, Records
from drivesim.core.wiring import Call, bind

LONGEST = 3.0  # s


@step_kernel
def _look_back(
    observations: Floats, past: Floats, clocks: Records, delays: Floats, smooth: int
) -> None:
    depth = past.shape[1]
    for row in range(len(observations)):
        step = clocks[row].step
        moment = max(step - delays[row], 0.0)
        whole_steps = math.floor(moment + 1e-9)
        share = max(moment - whole_steps, 0.0)
        now, older, newer = step % depth, whole_steps % depth, (whole_steps + 1) % depth
        for column in range(observations.shape[1]):
            past[row, now, column] = observations[row, column]
            delayed = past[row, older, column]
            if share and column < smooth:
                delayed = np.float32(delayed + share * (past[row, newer, column] - delayed))
            observations[row, column] = delayed


class Delay:
    """Holds each row's recent observations. Until the delay has passed, it gives the first.

    Args:
        shape: Rows and columns of the observations.
        longest: The longest delay in seconds. All rows start with it.
        rate: Steps per second.
        smooth: How many leading columns can be interpolated; by default all.
    """

    def __init__(
        self, shape: tuple[int, ...], longest: float, rate: int, smooth: int | None = None
    ) -> None:
        self.steps = np.full(shape[0], float(longest * rate))
        self.is_active = longest > 0
        self._smooth = shape[1] if smooth is None else smooth
        depth = math.ceil(longest * rate) + 1
        self._past = np.zeros((shape[0], depth, shape[1]), np.float32) if longest else None

    def wire(self, observations: Floats, clocks: Records) -> Iterator[Call]:
        """The calls that replace the observations by those of a delay ago."""
        if self._past is not None:
            yield bind(_look_back, observations, self._past, clocks, self.steps, self._smooth)

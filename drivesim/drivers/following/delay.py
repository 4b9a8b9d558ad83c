"""Observations as they were a reaction time ago."""

import math

import numpy as np

from drivesim.core.compiled import kernel
from drivesim.core.types import Floats, Records

LONGEST = 3.0  # s


@kernel
def _look_back(
    past: Floats, clocks: Records, observations: Floats, delays: Floats, smooth: int
) -> Floats:
    delayed, depth = np.empty_like(observations), past.shape[1]
    for row in range(len(observations)):
        step = clocks[row].step
        moment = max(step - delays[row], 0.0)
        older = math.floor(moment + 1e-9)
        share = max(moment - older, 0.0)
        for column in range(observations.shape[1]):
            past[row, step % depth, column] = observations[row, column]
            delayed[row, column] = past[row, older % depth, column]
            if share and column < smooth:
                change = past[row, (older + 1) % depth, column] - delayed[row, column]
                delayed[row, column] += share * change
    return delayed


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

    def __call__(self, observations: Floats, clocks: Records) -> Floats:
        if self._past is None:
            return observations
        return _look_back(self._past, clocks, observations, self.steps, self._smooth)

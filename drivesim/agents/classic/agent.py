"""The Intelligent Driver Model as an agent."""

from typing import Annotated

import numpy as np
from pydantic import Field

from drivesim.agents.classic import idm
from drivesim.agents.following.follower import Follower
from drivesim.core.compiled import Array, kernel
from drivesim.validation import Checked

Positive = Annotated[float, Field(ge=0.001, le=1000, description="a number from 0.001 to 1000")]


class IdmOptions(Checked):
    desired_speed: Positive
    time_headway: Positive
    standstill_gap: Positive
    acceleration: Positive
    deceleration: Positive


@kernel
def _accelerations(parameters: Array, seen: Array) -> Array:
    driver = idm.Idm(parameters[0], parameters[1], parameters[2], parameters[3], parameters[4])
    accelerations = np.empty(len(seen))
    for row in range(len(seen)):
        accelerations[row] = idm.acceleration(driver, seen[row, 0], seen[row, 1], seen[row, 3])
    return accelerations


class Idm(Follower):
    kinds = ("idm",)
    options_type = IdmOptions

    def configure(self) -> None:
        self._parameters = np.array([getattr(self.options, name) for name in idm.Idm._fields])

    def accelerate(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        return _accelerations(self._parameters, observations)

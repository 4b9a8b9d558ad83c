"""The two agents that do not look at anything."""

import numpy as np

from drivesim.core.compiled import Array, kernel
from drivesim.core.random import AGENT, stream, uniform
from drivesim.drivers.base import Agent


@kernel
def _uniform_actions(clocks: Array, width: int) -> Array:
    actions = np.empty((len(clocks), width), np.float32)
    for row, part in np.ndindex(actions.shape):
        key = stream(clocks[row].key, AGENT)
        actions[row, part] = uniform(key, clocks[row].step * width + part, -1.0, 1.0)
    return actions


class Random(Agent):
    """Uniformly random actions, whose mean is 0."""

    needs_every_step = plans = False
    observes = ("sensors", "belief")

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        if self.deterministic:
            return np.zeros((self.size, self.settings.action_form.width), np.float32)
        return _uniform_actions(clocks, self.settings.action_form.width)


class Idle(Agent):
    """Hands and feet off, eyes on the road."""

    needs_every_step = plans = False
    observes = ("sensors", "belief")

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        return np.zeros((self.size, self.settings.action_form.width), np.float32)

"""The two agents that do not look at anything."""

import numpy as np

from drivesim.core.compiled import kernel
from drivesim.core.random import AGENT, stream, uniform
from drivesim.core.types import Floats, Records
from drivesim.drivers.base import Agent


@kernel
def _uniform_actions(clocks: Records, width: int) -> Floats:
    actions = np.empty((len(clocks), width), np.float32)
    for row in range(len(clocks)):
        key = stream(clocks[row].key, AGENT)
        for part in range(width):
            actions[row, part] = uniform(key, clocks[row].step * width + part, -1.0, 1.0)
    return actions


class Random(Agent):
    """Uniformly random actions, whose mean is 0."""

    needs_every_step = False
    observes = ("sensors", "belief")

    def decide(self, observations: Floats, clocks: Records) -> Floats:
        if self.deterministic:
            return np.zeros((self.size, self.settings.action_form.width), np.float32)
        return _uniform_actions(clocks, self.settings.action_form.width)


class Idle(Agent):
    """Hands and feet off, eyes on the road."""

    needs_every_step = False
    observes = ("sensors", "belief")

    def decide(self, observations: Floats, clocks: Records) -> Floats:
        return np.zeros((self.size, self.settings.action_form.width), np.float32)

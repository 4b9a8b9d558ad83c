"""What a learner would have seen, done and earned in a batch of episodes."""

from typing import Any, NamedTuple

import numpy as np

from drivesim.core.types import Array, Floats
from drivesim.sim.simulation import Simulation


class Demonstration(NamedTuple):
    """One episode as a Gymnasium loop has it.

    Attributes:
        episode: The episode's number.
        observations: `[steps + 1, ...]`, from the reset to the last step.
        steps: The actions, rewards, terminations and truncations of each step.
    """

    episode: int
    observations: Array
    steps: dict[str, Any]


class DemonstrationLog:
    """Keeps the observations and the controls of each step of a batch."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self._observations: list[Array] = []
        self._controls: list[Floats] = []

    def keep(self, controls: Floats) -> None:
        """Keep the present observations, and the controls that answer them."""
        self._observations.append(self.simulation.observed())
        self._controls.append(controls.copy())

    def demonstrations(self, rewards: Floats) -> list[Demonstration]:
        """Each row's episode up to its end or its collision. `rewards` is `[step, row]`."""
        simulation = self.simulation
        observations = [*self._observations, simulation.observed()]
        controls = np.stack(self._controls, axis=1)
        found = []
        for row, length in enumerate(simulation.lengths):
            actions = simulation.action_form.encode(controls[row, :length].astype(np.float32))
            is_last = np.arange(length) == length - 1
            collided = simulation.cars["collided"][row]
            steps = {
                "actions": actions.clip(-1, 1) if simulation.settings.actions == "box" else actions,
                "rewards": rewards[1 : length + 1, row].copy(),
                "terminations": is_last & collided,
                "truncations": is_last & ~collided,
            }
            seen = np.array([step[row] for step in observations[: length + 1]])
            found.append(Demonstration(int(simulation.clocks["episode"][row]), seen, steps))
        return found

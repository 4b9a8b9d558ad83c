"""What a learner would have seen, done and earned in a batch of episodes."""

from typing import Any, NamedTuple

import numpy as np

from drivesim.core.compiled import Array
from drivesim.sim.simulation import Simulation


class Lesson(NamedTuple):
    """One episode as a Gymnasium loop has it."""

    episode: int
    observations: Array  # one more than its steps
    steps: dict[str, Any]  # actions, rewards, terminations and truncations


class Notebook:
    """Keeps each step's observations and controls, as `roll_out` shows them."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self._seen: list[Array] = []
        self._controls: list[Array] = []

    def keep(self, controls: Array) -> None:
        """Take in the controls that answer the present observations."""
        self._seen.append(self.simulation.observed())
        self._controls.append(controls.copy())

    def lessons(self, rewards: Array) -> list[Lesson]:
        """Each row's episode up to its end or its collision, given `rewards[step, row]`."""
        simulation, lessons = self.simulation, []
        seen, controls = [*self._seen, simulation.observed()], np.stack(self._controls, axis=1)
        for row, length in enumerate(simulation.lengths):
            actions = simulation.action_form.encode(controls[row, :length].astype(np.float32))
            last, collided = np.arange(length) == length - 1, simulation.cars["collided"][row]
            steps = {
                "actions": actions.clip(-1, 1) if simulation.settings.actions == "box" else actions,
                "rewards": rewards[1 : length + 1, row].copy(),
                "terminations": last & collided,
                "truncations": last & ~collided,
            }
            observations = np.array([step[row] for step in seen[: length + 1]])
            lessons.append(Lesson(int(simulation.clocks["episode"][row]), observations, steps))
        return lessons

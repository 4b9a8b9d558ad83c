"""The controls that a user's agent gave in a batch, for replays and to check their range."""

import numpy as np

from drivesim.core.types import Floats
from drivesim.sim.simulation import Simulation


class ControlLog:
    """Keeps the controls of each step, before the simulation clips them to ±1."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self._steps: list[Floats] = []

    def keep(self, controls: Floats) -> None:
        """Keep one step's controls, `[rows, controls]`."""
        self._steps.append(controls.astype(np.float32))

    def by_episode(self) -> Floats:
        """All that was kept, `[episodes, steps, controls]`. A platoon's cars lie side by side."""
        episodes = self.simulation.size // self.simulation.settings.rows_per_episode
        return np.stack([controls.reshape(episodes, -1) for controls in self._steps], axis=1)

    def clipped(self) -> set[str]:
        """The names of the controls that went beyond ±1 before their episode had ended."""
        names = self.simulation.action_form.names
        lengths = self.simulation.lengths
        beyond = np.zeros(len(names), bool)
        for step, controls in enumerate(self._steps):
            # The gaze comes after the named controls, and only its sign counts.
            too_large = np.abs(controls[:, : len(names)]) > 1
            if too_large.any():
                beyond |= too_large[step < lengths].any(axis=0)
        return {name for name, is_beyond in zip(names, beyond, strict=True) if is_beyond}

"""What the followers who learn probabilities over discrete actions share."""

from typing import Any

import numpy as np

from drivesim.agents.following import features, mixture
from drivesim.agents.following.follower import Follower
from drivesim.core.random import AGENT, step_normals
from drivesim.errors import DrivesimError
from drivesim.models import Model


class MixtureFollower(Follower):
    """Gives probabilities to discrete actions, then takes their mean or draws from them."""

    model: Model

    def configure(self) -> None:
        model = self.model
        self.knee = float(model.array("knee")) if "knee" in model.parameters else None
        count = len(model.array("action_means", None))
        parts = [model.array(f"action_{name}", count) for name in mixture.Mixture._fields]
        if count == 0 or np.abs(parts[1]).max() > 20:
            raise DrivesimError("the actions are missing or have impossible widths")
        self.actions = mixture.Mixture(*(part.astype(np.float32) for part in parts))
        self._table = mixture.distribution_table(parts[0], parts[1])

    def readings(self, observations: np.ndarray) -> list[np.ndarray]:
        """Gap, relative speed, inverse tau and speed, each as a contiguous copy."""
        return [self.named(observations)[name].copy() for name in features.NAMES]

    def choose(self, observations: np.ndarray, clocks: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Probabilities `[actions, rows]`. The `new` rows are at the start of an episode."""
        raise NotImplementedError

    def prepare(self) -> None:
        super().prepare()
        self._draws = (np.zeros(self.size), np.zeros(self.size))

    def accelerate(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        new = np.flatnonzero(clocks["step"] == 0)
        self.chances = self.choose(observations, clocks, new)
        if self.deterministic:
            return self.actions.means @ self.chances
        normals = step_normals(clocks, AGENT, 2)
        self._draws = mixture.next_draws(self._draws, normals[0])
        if len(new):
            self._draws[0][new], self._draws[1][new] = mixture.first_draws(normals[:, new])
        return mixture.quantiles(self._table, self.chances, self._draws[0])

    def inner_state(self, row: int) -> dict[str, Any]:
        return {"action_chances": self.chances[:, row].copy()}

    def legend(self) -> dict[str, Any]:
        return {"action_means": self.actions.means}

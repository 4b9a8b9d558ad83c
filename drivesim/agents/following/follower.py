"""What the car-following drivers share."""

from typing import Any

import numpy as np

from drivesim.agents.base import Agent
from drivesim.agents.following import features, mixture
from drivesim.core.compiled import Array, kernel
from drivesim.core.longitudinal import acceleration_to_pedal
from drivesim.core.random import AGENT, step_normals
from drivesim.envs.car_following import CarFollowing
from drivesim.errors import DrivesimError
from drivesim.models import Model


@kernel
def pedal_actions(accelerations: Array, width: int) -> Array:
    actions = np.zeros((len(accelerations), width))
    for row in range(len(accelerations)):
        pedal = acceleration_to_pedal(accelerations[row])
        actions[row, 0] = np.float32(min(max(pedal, -1.0), 1.0))
    return actions


class Follower(Agent):
    """Chooses an acceleration and leaves the gaze to the env."""

    scenario = CarFollowing.name

    def accelerate(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        accelerations = np.asarray(self.accelerate(observations, clocks), np.float64)
        return pedal_actions(accelerations, self.settings.action_form.width)


class MixtureFollower(Follower):
    """Gives probabilities to discrete actions, then takes their mean or draws from them."""

    model: Model

    def configure(self) -> None:
        model = self.model
        count = len(model.array("action_means", None))
        parts = [model.array(f"action_{name}", count) for name in mixture.Mixture._fields]
        if count == 0 or np.abs(parts[1]).max() > 20:
            raise DrivesimError("the actions are missing or have impossible widths")
        self.actions = mixture.Mixture(*(part.astype(np.float32) for part in parts))
        self._table = mixture.distribution_table(parts[0], parts[1])

    def choose(self, seen: np.ndarray, observations: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Probabilities `[actions, rows]` from the warped features. `new` rows start afresh."""
        raise NotImplementedError

    def prepare(self) -> None:
        self._draws = (np.zeros(self.size), np.zeros(self.size))

    def accelerate(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        new = np.flatnonzero(clocks["step"] == 0)
        columns = np.ascontiguousarray(observations[:, : features.COUNT].T)
        self.chances = self.choose(features.warp(np, *columns), observations, new)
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

"""What the car-following drivers share."""

import numpy as np

from drivesim.agents.base import Agent
from drivesim.agents.slqg.eyes import FollowerEyes, Gaze
from drivesim.core.compiled import Array, kernel, record_type
from drivesim.core.longitudinal import acceleration_to_pedal
from drivesim.envs.car_following import CarFollowing
from drivesim.envs.settings import Settings


@kernel
def pedal_actions(accelerations: Array, width: int) -> Array:
    """Box actions `[rows, width]` that ask for these accelerations (m/s²)."""
    actions = np.zeros((len(accelerations), width))
    for row in range(len(accelerations)):
        pedal = acceleration_to_pedal(accelerations[row])
        actions[row, 0] = np.float32(min(max(pedal, -1.0), 1.0))
    return actions


class Follower(Agent):
    """Chooses an acceleration. It moves its eyes as the SLQG driver would, unless the env does."""

    scenario = CarFollowing.name
    chooses_glances = True
    moves_eyes = False  # under its present settings
    _eyes: FollowerEyes | None = None

    def accelerate(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        """The acceleration (m/s²) that each row asks for."""
        raise NotImplementedError

    def adapt(self, settings: Settings) -> Settings:
        return settings.replace(actions="box", observe="sensors")

    def as_in_version_1(self) -> None:
        self.chooses_glances = False

    def prepare(self) -> None:
        settings = self.settings
        self.moves_eyes = self.chooses_glances and settings.has_task and settings.glances == "agent"
        self._gazes = np.zeros(self.size, record_type(Gaze))
        if self.moves_eyes and (self._eyes is None or self._eyes.settings is not settings):
            self._eyes = FollowerEyes(settings)

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        accelerations = np.asarray(self.accelerate(observations, clocks), np.float64)
        actions = pedal_actions(accelerations, self.settings.action_form.width)
        if self._eyes is not None and self.moves_eyes:
            seen = self.named(observations)
            self._eyes.choose(self._gazes, seen, self.warnings(seen), clocks, actions)
        return actions

"""What the car-following drivers share."""

import numpy as np

from drivesim.core.compiled import Array, kernel
from drivesim.core.longitudinal import MAX_ACCELERATION, MAX_BRAKING, acceleration_to_pedal
from drivesim.drivers.base import Agent
from drivesim.drivers.slqg.danger import urgency_levels
from drivesim.drivers.slqg.eyes import BorrowedEyes
from drivesim.scenarios.car_following import CarFollowing
from drivesim.sim.settings import Settings


@kernel
def pedal_actions(accelerations: Array, width: int) -> Array:
    """Box actions `[rows, width]` that ask for these accelerations (m/s²)."""
    actions = np.zeros((len(accelerations), width))
    for row in range(len(accelerations)):
        wanted = accelerations[row]  # NaN goes through, for the step to refuse
        possible = min(max(wanted, -MAX_BRAKING), MAX_ACCELERATION) if wanted == wanted else wanted
        actions[row, 0] = np.float32(acceleration_to_pedal(possible))
    return actions


class Follower(Agent):
    """Chooses an acceleration. It moves its eyes as the SLQG driver would, unless the env does."""

    scenario = CarFollowing.name
    chooses_glances = True
    _eyes: BorrowedEyes | None = None

    def accelerate(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        """The acceleration (m/s²) that each row asks for."""
        raise NotImplementedError

    def adapt(self, settings: Settings) -> Settings:
        return settings.replace(actions="box", observe="sensors")

    def as_in_version_1(self) -> None:
        self.chooses_glances = False

    def prepare(self) -> None:
        own = self.chooses_glances
        self._eyes = BorrowedEyes.for_rows(self.settings, self.size, self._eyes) if own else None
        self._width = self.settings.action_form.width

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        accelerations = np.asarray(self.accelerate(observations, clocks), np.float64)
        actions = pedal_actions(accelerations, self._width)
        if self._eyes is not None:
            seen = self.named(observations)
            self._eyes.choose(seen, urgency_levels(seen), self.warnings(seen), clocks, actions)
        return actions

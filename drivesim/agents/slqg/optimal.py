"""The yardsticks of lane keeping: Kalman filter and LQR, with and without the best glances."""

from typing import Any

import numpy as np

from drivesim.agents.slqg import steering
from drivesim.agents.slqg.glances import LONGEST_GLANCE
from drivesim.agents.slqg.linear import LinearDriver, Tables, gain_table
from drivesim.agents.slqg.schedule import best_schedule
from drivesim.core.gaze import NO_TASK, ROAD
from drivesim.errors import DrivesimError


class EyesOnRoad(LinearDriver):
    """The optimal steering for the env's own reward, never looking away."""

    def check(self, settings: Any) -> None:
        super().check(settings)
        if settings.speeds.min() < 1 or settings.reward.steering_rate == 0:
            raise DrivesimError(
                f"{self.name} needs a speed of at least 1 m/s and a reward.steering_rate above 0"
            )

    def schedule(self, wheel: steering.Steering, speed: int, display: int) -> tuple[int, int]:
        """Steps on the road and steps away in one cycle, for the `speed`-th planned speed."""
        return 1, 0

    def plan(self) -> Tables:
        reward = self.settings.reward
        weights = reward.offset, reward.lateral_speed, reward.wheel_angle, reward.steering_rate
        wheel = steering.stationary(np, weights, self.speeds, self.settings.steering_gain)
        switches = np.zeros((len(self.speeds), len(self.displays), 2, LONGEST_GLANCE + 1))
        for speed, slot in np.ndindex(switches.shape[:2]):
            look, glance = self.schedule(wheel, speed, self.displays[slot])
            switches[speed, slot, 0, look:] = glance > 0
            switches[speed, slot, 1, glance:] = look > 0
        return Tables(
            gain_table(wheel, np.zeros(len(self.speeds)))[None, None], switches[None, None]
        )


class Optimal(EyesOnRoad):
    """The same steering with the best periodic glance schedule."""

    def schedule(self, wheel: steering.Steering, speed: int, display: int) -> tuple[int, int]:
        if display == NO_TASK:
            return 1, 0
        settings, noise = self.settings, self.settings.sensor_sd
        look, glance, _ = best_schedule(
            self.speeds[speed],
            settings.disturbance,
            (tuple(noise[ROAD]), tuple(noise[display])),
            tuple(wheel.feedback[speed, :2]),
            wheel.stiffness[speed],
            (settings.reward.glance, settings.reward.switch),
            round(settings.resume_time * settings.rate),
        )
        return look, glance

"""The yardsticks of lane keeping: Kalman filter and LQR, with and without the best glances."""

from typing import Any

import numpy as np

from drivesim.agents.slqg import steering
from drivesim.agents.slqg.glances import LONGEST_GLANCE
from drivesim.agents.slqg.linear import LinearDriver, Tables, gain_table
from drivesim.agents.slqg.policy import Situation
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

    def schedule(self, wheel: steering.Steering, at: Situation) -> tuple[int, int]:
        """Steps on the road and steps away in one cycle, with this steering."""
        return 1, 0

    def plan(self) -> Tables:
        reward, everywhere = self.settings.reward, np.broadcast_arrays(*self.situation)
        weights = reward.offset, reward.lateral_speed, reward.wheel_angle, reward.steering_rate, 0.0
        wheel = steering.stationary(np, weights, self.speeds, self.settings.steering_gain)
        looks = np.zeros(everywhere[0].shape, int)
        switches = np.zeros((*looks.shape, LONGEST_GLANCE + 1))
        for place in np.ndindex(looks.shape):
            own = steering.Steering(*(part[place[0]] for part in wheel))
            looks[place], glance = self.schedule(own, Situation(*(x[place] for x in everywhere)))
            switches[place][max(glance, 1) :], switches[place][0] = looks[place] > 0, glance > 0
        gains = gain_table(wheel, np.zeros(len(self.speeds)))
        return Tables(gains[None, None], switches[None, None, ..., None, :], looks)


class Optimal(EyesOnRoad):
    """The same steering with the best periodic glance schedule that the env's eyes allow."""

    def schedule(self, wheel: steering.Steering, at: Situation) -> tuple[int, int]:
        if at.display == NO_TASK:
            return 1, 0
        settings, eyes = self.settings, self.conditions
        look, glance, _ = best_schedule(
            at.speed,
            eyes.pushes(at.speed, at.sharpness),
            (tuple(eyes.sensor_noise[ROAD]), tuple(eyes.sensor_noise[at.display])),
            tuple(wheel.feedback[:2]),
            wheel.stiffness,
            (settings.reward.glance, settings.reward.switch),
            (
                round(settings.resume_time * settings.rate),
                eyes.shift(at.display),
                eyes.least_dwell(at.display),
            ),
        )
        return look, glance

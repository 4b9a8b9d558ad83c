"""The yardsticks of lane keeping: Kalman filter and LQR, with and without the best glances."""

from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import NO_TASK, ROAD
from drivesim.drivers.slqg import cycle, steering
from drivesim.drivers.slqg.glances import LONGEST_GLANCE
from drivesim.drivers.slqg.linear import LinearDriver, Scene, Tables, gain_table
from drivesim.drivers.slqg.policy import Situation
from drivesim.drivers.slqg.schedule import best_schedule

# What is added to the cost of the offset, per unit of the price of a departure.
_EXTRA_COSTS = (0.0, 0.015, 0.03, 0.05, 0.08, 0.13, 0.2, 0.4, 1.0, 3.0)


class EyesOnRoad(LinearDriver):
    """The optimal steering for the env's own reward, never looking away."""

    def check(self, settings: Any) -> None:
        super().check(settings)
        if settings.speeds.min() < 1 or settings.reward.steering_rate == 0:
            raise DrivesimError(
                f"{self.name} needs a speed of at least 1 m/s and a reward.steering_rate above 0"
            )

    def schedule(self, scene: Scene, wheel: steering.Steering, at: Situation) -> tuple[int, int]:
        """Steps on the road and steps away in one cycle, with this steering."""
        return 1, 0

    def _best(
        self, scene: Scene, places: list[Situation]
    ) -> tuple[steering.Steering, list[tuple[int, int]]]:
        """The steering for one speed, and a schedule for each bend and display.

        The price of a departure is not quadratic. It acts as a higher cost of the offset would, so
        several are planned for, and the plan that earns most under the true reward wins.
        """
        settings, speed = scene.settings, np.array(places[0].speed)
        weights, plans = cycle.steering_weights(settings, speed), []
        for extra in _EXTRA_COSTS if settings.reward.departure else (0.0,):
            raised = (weights[0] + extra * settings.reward.departure, *weights[1:])
            wheel = steering.stationary(np, raised, speed, settings.steering_gain)
            plans.append((wheel, [self.schedule(scene, wheel, at) for at in places]))

        def earned(plan: Any) -> float:
            pairs = zip(places, plan[1], strict=True)
            return sum(cycle.mean_reward(settings, plan[0], at, steps) for at, steps in pairs)

        return max(plans, key=earned) if len(plans) > 1 else plans[0]

    def plan(self, scene: Scene) -> Tables:
        everywhere = np.broadcast_arrays(*scene.situation)
        looks, gains = np.zeros(everywhere[0].shape, int), []
        switches = np.zeros((*looks.shape, LONGEST_GLANCE + 1))
        for speed in range(len(scene.speeds)):
            places = [(speed, *rest) for rest in np.ndindex(looks.shape[1:])]
            wheel, cycles = self._best(
                scene, [Situation(*(x[at] for x in everywhere)) for at in places]
            )
            gains.append(gain_table(wheel, np.zeros(())))
            for place, (look, glance) in zip(places, cycles, strict=True):
                looks[place] = look
                switches[place][max(glance, 1) :] = look > 0
                switches[place][0] = glance > 0
        return Tables(np.array(gains)[None, None], switches[None, None, ..., None, :], looks)


class Optimal(EyesOnRoad):
    """The same steering with the best periodic glance schedule that the env's eyes allow."""

    is_scored = True

    def schedule(self, scene: Scene, wheel: steering.Steering, at: Situation) -> tuple[int, int]:
        if at.display == NO_TASK:
            return 1, 0
        settings, eyes = scene.settings, scene.conditions
        look, glance, _ = best_schedule(
            float(at.speed),
            eyes.pushes(at.speed, at.sharpness),
            (tuple(eyes.sensor_noise[ROAD]), tuple(eyes.sensor_noise[at.display])),
            tuple(wheel.feedback[:2]),
            float(wheel.stiffness),
            (settings.reward.glance, settings.reward.switch),
            (
                round(settings.resume_time * settings.rate),
                int(eyes.shift(at.display)),
                int(eyes.least_dwell(at.display)),
            ),
        )
        return look, glance

"""What linear steering and a periodic glance schedule earn in the long run, departures included."""

import numpy as np
from scipy.special import ndtri

from drivesim.core import kalman, lateral
from drivesim.core.compiled import Array
from drivesim.core.gaze import ROAD
from drivesim.drivers.slqg import steering
from drivesim.drivers.slqg.policy import Conditions, Situation
from drivesim.drivers.slqg.steering import DT, RATE
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings

_SETTLING = 20 * RATE  # steps
_DRAWS = ndtri(1 - np.geomspace(0.5, 1e-7, 200))  # |z| of a normal variable, and their chances
_CHANCES = -np.gradient(np.geomspace(1, 2e-7, 200))


def steering_weights(settings: LaneKeepingSettings, speed: Array) -> tuple[Array, ...]:
    """The quadratic part of the env's reward, as `steering` takes it."""
    reward, jerk = settings.reward, lateral.jerk(1.0, speed, settings.steering_gain)
    effort = reward.steering_rate + reward.lateral_jerk * jerk**2
    return reward.offset, reward.lateral_speed, reward.wheel_angle, effort, 0.0


def _covariances(
    eyes: Conditions, closed: Array, at: Situation, steps: tuple[int, int]
) -> tuple[Array, Array]:
    """Over a settled cycle: the covariance of the believed state, and the true variances."""
    shift, pushes = eyes.shift(at.display) * all(steps), eyes.pushes(at.speed, at.sharpness)
    sights = [
        tuple(eyes.sensor_noise[target].tolist()) if step >= shift else None
        for target, count in zip((ROAD, at.display), steps, strict=True)
        for step in range(count)
    ]
    error, believed, kept = (0.0, 0.0, 0.0), np.zeros((3, 3)), []
    for noise in sights * (_SETTLING // len(sights) + 1):
        error = before = kalman.predict(error, at.speed * DT, pushes)
        believed = closed @ believed @ closed.T
        if noise is not None:  # what the belief learns, it varies by
            error = kalman.correct(before, noise)[0]
            offset, cross, heading = np.subtract(before, error)
            believed[:2, :2] += (offset, cross), (cross, heading)
        kept.append((believed, (error[0], error[2], 0.0)))
    beliefs, errors = map(np.array, zip(*kept[-len(sights) :], strict=True))
    return beliefs, beliefs.diagonal(axis1=1, axis2=2) + errors


def mean_reward(
    settings: LaneKeepingSettings, wheel: steering.Steering, at: Situation, steps: tuple[int, int]
) -> float:
    """The reward per step, beyond the pay for staying alive, of these steps on and off the road."""
    eyes, reward, feedback = Conditions.of(settings), settings.reward, wheel.feedback[:3]
    a, b, _ = steering.linear_system(np, np.array(at.speed), settings.steering_gain)
    believed, variances = _covariances(eyes, a + b * feedback, at, steps)
    offset, drift, angle, effort, _ = steering_weights(settings, at.speed)
    cost = (
        variances @ (offset, drift * at.speed**2, angle) + effort * believed @ feedback @ feedback
    )
    near = lateral.nearness_to_line(np.sqrt(variances[:, :1]) * _DRAWS, settings.room)
    most = reward.alive or np.inf  # a step never costs more than its pay
    cost += np.minimum(reward.departure * near, most) @ _CHANCES
    idle = eyes.shift(at.display) + round(settings.resume_time * RATE)
    work = max(steps[1] - idle, 0) if steps[0] else steps[1]
    return (reward.glance * work - 2 * reward.switch * all(steps)) / sum(steps) - cost.mean()

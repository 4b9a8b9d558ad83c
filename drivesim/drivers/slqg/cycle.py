"""What linear steering and a periodic glance schedule earn in the long run, departures included.

A cycle is a pair: the steps of a look at the road, and those of the glance that follows it.
"""

import numpy as np
from scipy.special import ndtri

from drivesim.core import kalman, lateral
from drivesim.core.gaze import ROAD
from drivesim.core.types import Floats, Numbers
from drivesim.drivers.slqg import steering
from drivesim.drivers.slqg.policy import Conditions, Situation
from drivesim.drivers.slqg.steering import DT, RATE
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings

_SETTLING = 20 * RATE  # steps, after which the covariances repeat with the cycle

# A quadrature for |z| of a standard normal z. Its points reach far into the tail, where departures
# happen.
_NORMAL_POINTS = ndtri(1 - np.geomspace(0.5, 1e-7, 200))
_NORMAL_WEIGHTS = -np.gradient(np.geomspace(1, 2e-7, 200))


def steering_weights(settings: LaneKeepingSettings, speed: Numbers) -> tuple[Numbers, ...]:
    """The quadratic part of the env's reward at this speed (m/s), as `steering` takes weights."""
    reward = settings.reward
    jerk_per_rate = lateral.jerk(1.0, np.asarray(speed), settings.steering_gain)
    effort = reward.steering_rate + reward.lateral_jerk * jerk_per_rate**2
    return reward.offset, reward.lateral_speed, reward.wheel_angle, effort, 0.0


def _noise_by_step(
    conditions: Conditions, at: Situation, cycle: tuple[int, int]
) -> list[kalman.Pair | None]:
    """The SDs of the sensor noise at each step of a cycle, or None while the gaze shifts."""
    shift = conditions.shift(at.display) if all(cycle) else 0
    noises: list[kalman.Pair | None] = []
    for target, steps in zip((ROAD, at.display), cycle, strict=True):
        on_offset, on_heading = conditions.sensor_noise[target].tolist()
        noises += [None if step < shift else (on_offset, on_heading) for step in range(steps)]
    return noises


def _settled_covariances(
    conditions: Conditions, closed_loop: Floats, at: Situation, cycle: tuple[int, int]
) -> tuple[Floats, Floats]:
    """How offset, heading and wheel angle vary at each step of a cycle, once it has settled.

    Returns the covariance of the believed state `[steps, 3, 3]`, and the variances of the true
    state `[steps, 3]`.
    """
    noises = _noise_by_step(conditions, at, cycle)
    pushes = conditions.pushes(at.speed, at.sharpness)
    error: kalman.Covariance = (0.0, 0.0, 0.0)
    believed = np.zeros((3, 3))
    all_believed, error_variances = [], []
    for _ in range(_SETTLING // len(noises) + 1):
        for noise in noises:
            error = kalman.predict(error, at.speed * DT, pushes)
            believed = closed_loop @ believed @ closed_loop.T
            if noise is not None:
                # The variance that a reading takes from the belief's error goes into the belief.
                corrected, _gain = kalman.correct(error, noise)
                offset, cross, heading = np.subtract(error, corrected)
                believed[:2, :2] += (offset, cross), (cross, heading)
                error = corrected
            all_believed.append(believed)
            error_variances.append((error[0], error[2], 0.0))
    settled = np.array(all_believed[-len(noises) :])
    return settled, settled.diagonal(axis1=1, axis2=2) + np.array(error_variances[-len(noises) :])


def _task_reward(settings: LaneKeepingSettings, shift: int, cycle: tuple[int, int]) -> float:
    """The reward per step for work on the task, less the cost of switching gaze."""
    look, glance = cycle
    if glance == 0:
        return 0.0
    if look == 0:
        return settings.reward.glance
    work = max(glance - shift - round(settings.resume_time * RATE), 0)
    return (settings.reward.glance * work - 2 * settings.reward.switch) / (look + glance)


def mean_reward(
    settings: LaneKeepingSettings, wheel: steering.Steering, at: Situation, cycle: tuple[int, int]
) -> float:
    """The reward per step of this steering and cycle, beyond the pay for staying alive."""
    conditions, reward = Conditions.of(settings), settings.reward
    feedback = wheel.feedback[:3]
    a, b, _ = steering.linear_system(np, at.speed, settings.steering_gain)
    believed, variances = _settled_covariances(conditions, a + b * feedback, at, cycle)

    on_offset, on_lateral_speed, on_wheel_angle, effort, _ = steering_weights(settings, at.speed)
    state_cost = variances @ np.array([on_offset, on_lateral_speed * at.speed**2, on_wheel_angle])
    effort_cost = effort * believed @ feedback @ feedback
    nearness = lateral.nearness_to_line(np.sqrt(variances[:, :1]) * _NORMAL_POINTS, settings.room)
    most = reward.alive or np.inf  # A step never costs more than its pay.
    departure_cost = np.minimum(reward.departure * nearness, most) @ _NORMAL_WEIGHTS

    cost = float((state_cost + effort_cost + departure_cost).mean())
    return _task_reward(settings, int(conditions.shift(at.display)), cycle) - cost

"""The SLQG driver's parameters, and the policy that follows from them."""

from typing import NamedTuple

import numpy as np

from drivesim.agents.slqg import glances, steering
from drivesim.core.arrays import Namespace
from drivesim.core.compiled import Array
from drivesim.envs.lane_keeping.settings import LaneKeepingSettings

MIN_SPEED = 50 / 3.6
"""Below this the model's glances grow unrealistically long."""


class Rewards(NamedTuple):
    """The weights of the driver's reward: four steering costs, a utility and a switch cost."""

    offset: Array
    lateral_speed: Array
    wheel_angle: Array
    steering_rate: Array
    glance_utility: Array
    switch_cost: Array


class Conditions(NamedTuple):
    """The car and the driver's senses."""

    steering_gain: Array
    disturbance: Array  # [2]
    sensor_noise: Array  # [4 glance targets, 2]

    @classmethod
    def of(cls, settings: LaneKeepingSettings) -> "Conditions":
        """Those of an env."""
        return cls(settings.steering_gain, np.array(settings.disturbance), settings.sensor_sd)


def covariance_growth(
    xp: Namespace, conditions: Conditions, speed: Array, display: Array
) -> tuple[Array, Array, Array]:
    _, disturbance, noise = conditions
    return glances.covariance_growth(
        xp,
        speed,
        (disturbance[0], disturbance[1]),
        (noise[0, 0], noise[0, 1]),
        (noise[display, 0], noise[display, 1]),
    )


def stationary_steering(
    xp: Namespace, rewards: Rewards, conditions: Conditions, speed: Array, display: Array
) -> tuple[steering.Steering, Array]:
    """The steering, and what uncertainty costs it `[d, ...]`.

    `speed` and `display` broadcast together, and `speed` must have all the axes.
    """
    wheel = steering.stationary(xp, rewards[:4], speed, conditions.steering_gain)
    return wheel, glances.uncertainty_cost(wheel, covariance_growth(xp, conditions, speed, display))


def stationary_policy(
    xp: Namespace, rewards: Rewards, conditions: Conditions, speed: Array, display: Array
) -> tuple[steering.Steering, Array]:
    """The steering and the glance odds `[d, ...]`."""
    wheel, cost = stationary_steering(xp, rewards, conditions, speed, display)
    return wheel, glances.stationary_odds(xp, cost, rewards.glance_utility, rewards.switch_cost)


def finite_policy(
    rewards: Rewards, conditions: Conditions, speed: Array, display: Array, steps: int
) -> tuple[steering.Steering, Array]:
    """The same for a drive of `steps`, with time as a new first axis."""
    wheel = steering.finite(rewards[:4], speed, conditions.steering_gain, steps)
    each_step = steering.Steering(*(part[:, None] for part in wheel))
    cost = glances.uncertainty_cost(each_step, covariance_growth(np, conditions, speed, display))
    return wheel, glances.finite_odds(cost, rewards.glance_utility, rewards.switch_cost)


def steering_sd(wheel: steering.Steering) -> Array:
    """The SD of the maximum-causal-entropy wheel rate around its mean."""
    return (2 * wheel.stiffness) ** -0.5

"""The SLQG driver's parameters, and the policy that follows from them."""

from typing import NamedTuple

import numpy as np

from drivesim.core import kalman, lateral
from drivesim.core.compiled import Array
from drivesim.core.types import Namespace
from drivesim.drivers.slqg import glances, steering
from drivesim.drivers.slqg.steering import DT
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings

MIN_SPEED = 50 / 3.6
"""m/s. Below this the glances of a driver without watchfulness grow unrealistically long."""

USUAL_ROOM = 0.925  # m between a tyre and the line, at which the weights are as given
_BLINDNESS_POWER = 0.83
_FORBIDDEN = 50.0  # the cost of each step by which a glance is too short to be possible


class Rewards(NamedTuple):
    """The weights of the driver's reward. The paper's driver has only the first six."""

    offset: Array
    lateral_speed: Array
    wheel_angle: Array
    steering_rate: Array
    glance_utility: Array
    switch_cost: Array
    smoothness: Array = 0.0
    room_exponent: Array = 0.0
    watchfulness: Array = 0.0
    caution: Array = 0.0

    def steering_weights(self, room: Array = USUAL_ROOM) -> tuple[Array, ...]:
        """Those of `steering`, in a lane with this much room (m) between a tyre and the line."""
        tight = (USUAL_ROOM / room) ** self.room_exponent
        return tight * self.offset, tight * self.lateral_speed, *self[2:4], self.smoothness


class Conditions(NamedTuple):
    """The car and the driver's eyes."""

    steering_gain: Array
    disturbance: Array  # [2]
    sensor_noise: Array  # [4 glance targets, 2]
    curve_disturbance: float = 0.0
    shift_steps: tuple[int, ...] = (0, 0, 0, 0)  # by target
    shortest_steps: int = 0

    @classmethod
    def of(cls, settings: LaneKeepingSettings) -> Conditions:
        """Those of an env."""
        car = settings.steering_gain, np.array(settings.disturbance)
        eyes = tuple(settings.shift_steps.tolist()), settings.shortest_steps
        return cls(*car, settings.sensor_sd, settings.curve_disturbance, *eyes)

    def pushes(self, speed: Array, sharpness: Array) -> kalman.Pair:
        """The SDs of a step's disturbances at this speed (m/s) in a bend of this sharpness."""
        straight, in_bends = self.disturbance[1], self.curve_disturbance
        return self.disturbance[0], lateral.heading_disturbance(
            straight, in_bends, sharpness, speed * DT
        )

    def shift(self, display: Array) -> Array:
        """Blind steps on the way to a display, and again on the way back."""
        return np.array(self.shift_steps)[display]

    def least_dwell(self, display: Array) -> Array:
        """The fewest steps of a glance at a display, and of the look at the road after it."""
        return np.maximum(self.shift(display) + self.shortest_steps, 1)


class Situation(NamedTuple):
    """What a policy is for. The parts broadcast together, and `speed` must have all the axes."""

    speed: Array  # m/s
    display: Array
    sharpness: Array = 0.0  # 1/m; see `lateral.sharpness`
    room: Array = USUAL_ROOM  # m


class Glances(NamedTuple):
    """What a glance of 1 to 187 steps brings, `[steps, ...]`, per unit of each weight."""

    work: Array  # steps on the task
    lane: Array  # the cost of steering on a worse belief
    away: Array  # the sum over its steps of the seconds away, as far as the view is worse
    too_short: Array
    look: Array  # the fewest steps on the road after it

    def worth(self, utility: Array, watchfulness: Array, care: Array = 1.0) -> Array:
        """What each glance earns over as many steps on the road, before switch costs."""
        return utility * self.work - care * self.lane - watchfulness * self.away - self.too_short


def covariance_growth(xp: Namespace, conditions: Conditions, at: Situation) -> kalman.Covariance:
    """The belief's covariance over the steps of a glance."""
    noise, pushes = conditions.sensor_noise, conditions.pushes(at.speed, at.sharpness)
    on_road, off_road = (noise[0, 0], noise[0, 1]), (noise[at.display, 0], noise[at.display, 1])
    return glances.covariance_growth(
        xp, at.speed, pushes, on_road, off_road, conditions.shift(at.display)
    )


def plan(
    xp: Namespace, rewards: Rewards, conditions: Conditions, at: Situation
) -> tuple[steering.Steering, Glances]:
    """The steering, and what glances bring under it."""
    wheel = steering.stationary(
        xp, rewards.steering_weights(at.room), at.speed, conditions.steering_gain
    )
    covariance, shift = covariance_growth(xp, conditions, at), conditions.shift(at.display)
    cost = glances.uncertainty_cost(wheel, covariance)
    lane = xp.cumsum(cost[1:] - cost[0], axis=0)
    for step in range(np.max(shift)):  # the way back to the road is blind too
        covariance = kalman.predict(
            covariance, at.speed * DT, conditions.pushes(at.speed, at.sharpness)
        )
        lane += (step < shift) * (glances.uncertainty_cost(wheel, covariance)[1:] - cost[0])

    steps = np.arange(1, len(cost)).reshape(-1, *[1] * (lane.ndim - 1))
    noise, least = conditions.sensor_noise, conditions.least_dwell(at.display)
    worse = xp.maximum(noise[at.display, 1] / (noise[0, 1] + 1e-12), 1.0)
    away = (1 - worse**-_BLINDNESS_POWER) * DT * steps * (steps + 1) / 2
    too_short = _FORBIDDEN * np.maximum(least - steps, 0)
    return wheel, Glances(np.maximum(steps - shift, 0), lane, away, too_short, least)


def stationary_policy(
    xp: Namespace, rewards: Rewards, conditions: Conditions, at: Situation
) -> tuple[steering.Steering, Array]:
    """The steering and the glance odds `[d, ...]`."""
    wheel, brought = plan(xp, rewards, conditions, at)
    worth = brought.worth(rewards.glance_utility, rewards.watchfulness)
    return wheel, glances.stationary_odds(xp, worth, rewards.switch_cost, brought.look)


def finite_policy(
    rewards: Rewards, conditions: Conditions, at: Situation, steps: int
) -> tuple[steering.Steering, Array]:
    """The paper's driver in a drive of `steps`, with time as a new first axis."""
    wheel = steering.finite(rewards.steering_weights(), at.speed, conditions.steering_gain, steps)
    each_step = steering.Steering(*(part[:, None] for part in wheel))
    cost = glances.uncertainty_cost(each_step, covariance_growth(np, conditions, at))
    return wheel, glances.finite_odds(cost, rewards.glance_utility, rewards.switch_cost)


def steering_sd(wheel: steering.Steering) -> Array:
    """The SD (rad/s) of the maximum-causal-entropy wheel rate around its mean."""
    return (2 * wheel.stiffness) ** -0.5

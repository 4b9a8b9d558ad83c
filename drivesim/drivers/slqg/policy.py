"""The SLQG driver's parameters, and the policy that follows from them."""

from typing import NamedTuple

import numpy as np

from drivesim.core import kalman, lateral
from drivesim.core.gaze import ROAD
from drivesim.core.types import Floats, Ints, Namespace, Numbers
from drivesim.drivers.slqg import glances, steering
from drivesim.drivers.slqg.steering import DT
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings

MIN_SPEED = 50 / 3.6
"""Below this speed (m/s), a driver without watchfulness takes unrealistically long glances."""

USUAL_ROOM = 0.925
"""The room (m) between a tyre and the line at which the reward's weights hold as given."""

_BLINDNESS_POWER = 0.83  # It turns a ratio of heading noises into the share of the view retained.
_FORBIDDEN = 50.0  # the cost of each step by which a glance is too short to be possible

PAPER_TERMS = (
    "offset",
    "lateral_speed",
    "wheel_angle",
    "steering_rate",
    "glance_utility",
    "switch_cost",
)
"""The fields of `Rewards` that the paper's driver has."""

EXTENSIONS = ("smoothness", "room_exponent", "watchfulness", "caution")
"""The fields of `Rewards` that drivesim adds."""


class Rewards(NamedTuple):
    """The weights of the driver's reward. `SlqgOptions` describes each of them."""

    offset: Numbers
    lateral_speed: Numbers
    wheel_angle: Numbers
    steering_rate: Numbers
    glance_utility: Numbers
    switch_cost: Numbers
    smoothness: Numbers = 0.0
    room_exponent: Numbers = 0.0
    watchfulness: Numbers = 0.0
    caution: Numbers = 0.0

    @property
    def has_extensions(self) -> bool:
        """Whether any term that the paper's driver lacks is in use."""
        return any(getattr(self, name) for name in EXTENSIONS)

    def steering_weights(self, room: Numbers = USUAL_ROOM) -> tuple[Numbers, ...]:
        """The weights that `steering` takes, given the room (m) between a tyre and the line."""
        tightness = (USUAL_ROOM / room) ** self.room_exponent
        return (
            tightness * self.offset,
            tightness * self.lateral_speed,
            self.wheel_angle,
            self.steering_rate,
            self.smoothness,
        )


class Conditions(NamedTuple):
    """The car and the driver's eyes. The settings of the same names give the units."""

    steering_gain: Numbers
    disturbance: Floats  # [2], the SDs per step of offset and heading
    sensor_noise: Floats  # [4 glance targets, 2], the SDs of offset and heading
    curve_disturbance: float = 0.0
    shift_steps: tuple[int, ...] = (0, 0, 0, 0)  # to move the gaze to each target
    shortest_steps: int = 0  # of any look, once the gaze has arrived

    @classmethod
    def of(cls, settings: LaneKeepingSettings) -> Conditions:
        """The conditions of an env with these settings."""
        return cls(
            steering_gain=settings.steering_gain,
            disturbance=np.array(settings.disturbance),
            sensor_noise=settings.sensor_sd,
            curve_disturbance=settings.curve_disturbance,
            shift_steps=tuple(settings.shift_steps.tolist()),
            shortest_steps=settings.shortest_steps,
        )

    def pushes(self, speed: Numbers, sharpness: Numbers) -> kalman.Pair:
        """The SDs of a step's disturbances at this speed (m/s), in a bend this sharp (1/m)."""
        on_offset, when_straight = self.disturbance[0], self.disturbance[1]
        on_heading = lateral.heading_disturbance(
            when_straight, self.curve_disturbance, sharpness, speed * DT
        )
        return on_offset, on_heading

    def noise_at(self, target: int | Ints) -> kalman.Pair:
        """The SDs with which offset (m) and heading (rad) are seen while looking at a target."""
        return self.sensor_noise[target, 0], self.sensor_noise[target, 1]

    def shift(self, display: int | Ints) -> Ints:
        """The blind steps on the way to a display. The way back takes as many."""
        return np.array(self.shift_steps)[display]

    def least_dwell(self, display: int | Ints) -> Ints:
        """The fewest steps of a glance at a display, and of the look at the road after it."""
        return np.maximum(self.shift(display) + self.shortest_steps, 1)


class Situation(NamedTuple):
    """What a policy is planned for. The fields broadcast together, and `speed` has every axis."""

    speed: Numbers  # m/s
    display: int | Ints  # the code of the task's display
    sharpness: Numbers = 0.0  # 1/m; see `lateral.sharpness`
    room: Numbers = USUAL_ROOM  # m between a tyre and the line


class Glances(NamedTuple):
    """What a glance of 1 to 187 steps gains and costs, `[steps, ...]`, per unit of each weight."""

    work: Ints  # the steps spent on the task
    lane: Floats  # the cost of steering on a worse belief
    away: Floats  # the seconds away, summed over the steps and scaled by the share of view lost
    too_short: Floats  # a prohibitive cost for glances that the eyes cannot make
    look: Ints  # [...], the fewest steps on the road afterwards

    def worth(self, utility: Numbers, watchfulness: Numbers, care: Numbers = 1.0) -> Floats:
        """What each glance earns over as many steps on the road, before the costs of switching."""
        return utility * self.work - care * self.lane - watchfulness * self.away - self.too_short


def covariance_growth(xp: Namespace, conditions: Conditions, at: Situation) -> kalman.Covariance:
    """The belief's covariance `[d, ...]` over the steps of a glance."""
    return glances.covariance_growth(
        xp,
        at.speed,
        conditions.pushes(at.speed, at.sharpness),
        on_road=conditions.noise_at(ROAD),
        off_road=conditions.noise_at(at.display),
        shift=conditions.shift(at.display),
    )


def _lane_cost(
    xp: Namespace, wheel: steering.Steering, conditions: Conditions, at: Situation
) -> Floats:
    """The extra steering cost `[steps, ...]` of a glance of 1 to 187 steps."""
    covariance, shift = covariance_growth(xp, conditions, at), conditions.shift(at.display)
    cost = glances.uncertainty_cost(wheel, covariance)
    on_road = cost[0]
    total = xp.cumsum(cost[1:] - on_road, axis=0)
    # The driver is also blind while the gaze moves back to the road.
    pushes = conditions.pushes(at.speed, at.sharpness)
    for step in range(np.max(shift)):
        covariance = kalman.predict(covariance, at.speed * DT, pushes)
        total += xp.where(
            step < shift, glances.uncertainty_cost(wheel, covariance)[1:] - on_road, 0
        )
    return total


def plan(
    xp: Namespace, rewards: Rewards, conditions: Conditions, at: Situation
) -> tuple[steering.Steering, Glances]:
    """The stationary steering, and what each length of glance gains and costs under it."""
    wheel = steering.stationary(
        xp, rewards.steering_weights(at.room), at.speed, conditions.steering_gain
    )
    lane = _lane_cost(xp, wheel, conditions, at)
    steps = np.expand_dims(np.arange(1, len(lane) + 1), tuple(range(1, lane.ndim)))
    (_, on_road), (_, off_road) = conditions.noise_at(ROAD), conditions.noise_at(at.display)
    view_lost = 1 - xp.maximum(off_road / (on_road + 1e-12), 1.0) ** -_BLINDNESS_POWER
    shortest = conditions.least_dwell(at.display)
    return wheel, Glances(
        work=np.maximum(steps - conditions.shift(at.display), 0),
        lane=lane,
        away=view_lost * DT * steps * (steps + 1) / 2,
        too_short=_FORBIDDEN * np.maximum(shortest - steps, 0),
        look=shortest,
    )


def stationary_policy(
    xp: Namespace, rewards: Rewards, conditions: Conditions, at: Situation
) -> tuple[steering.Steering, Floats]:
    """The steering, and the log odds `[d, ...]` of switching gaze, in a drive without end."""
    wheel, by_length = plan(xp, rewards, conditions, at)
    worth = by_length.worth(rewards.glance_utility, rewards.watchfulness)
    return wheel, glances.stationary_odds(xp, worth, rewards.switch_cost, by_length.look)


def finite_policy(
    xp: Namespace, rewards: Rewards, conditions: Conditions, at: Situation, steps: int
) -> tuple[steering.Steering, Floats]:
    """The steering `[time, ...]` and the log odds `[time, d, ...]` in a drive of `steps`.

    This is the paper's policy, so it uses only the `PAPER_TERMS` of the reward.
    """
    wheel = steering.finite(
        xp, rewards.steering_weights(), at.speed, conditions.steering_gain, steps
    )
    for_every_d = steering.Steering(*(part[:, None] for part in wheel))
    cost = glances.uncertainty_cost(for_every_d, covariance_growth(xp, conditions, at))
    return wheel, glances.finite_odds(xp, cost, rewards.glance_utility, rewards.switch_cost)


def steering_sd(wheel: steering.Steering) -> Floats:
    """The SD (rad/s) of the maximum-causal-entropy wheel rate around its mean."""
    return (2 * wheel.stiffness) ** -0.5

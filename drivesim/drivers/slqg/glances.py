"""When to look away and back: the soft-optimal glance policy of Schmitt et al. (2017).

The policy's state d counts the steps since the last look at the road, so d = 0 means that the eyes
are on the road. Arrays have d as their first axis, or as their second if they also have time.
"""

import numpy as np

from drivesim.core import kalman
from drivesim.core.arrays import logsumexp, repeat, softmax
from drivesim.core.kalman import Covariance, Pair
from drivesim.core.types import Floats, Ints, Namespace, Numbers
from drivesim.drivers.slqg import steering

LONGEST_GLANCE = 187  # steps, which is 7.5 s
_NEWTON_STEPS = 8


def on_road_covariance(xp: Namespace, speed: Numbers, disturbance: Pair, noise: Pair) -> Covariance:
    """The covariance at which the belief settles while the eyes stay on the road.

    `speed` is in m/s. `disturbance` and `noise` are SDs per step, in m and rad.
    """
    a, _, _ = steering.linear_system(xp, speed, 0.0)
    precision = steering.diagonal(xp, *(1 / (sd**2 + 1e-14) for sd in noise))
    added = steering.diagonal(xp, *(sd**2 for sd in disturbance))
    predicted = steering.riccati(xp, a[..., :2, :2].mT, precision, added)
    before_reading = predicted[..., 0, 0], predicted[..., 0, 1], predicted[..., 1, 1]
    settled, _ = kalman.correct(before_reading, noise)
    return settled


def covariance_growth(
    xp: Namespace,
    speed: Numbers,
    disturbance: Pair,
    on_road: Pair,
    off_road: Pair,
    shift: int | Ints = 0,
) -> Covariance:
    """The belief's covariance `[d, ...]` for d = 0 to 187.

    `on_road` and `off_road` are the SDs of the sensor noise. During the first `shift` steps the
    gaze is still moving, and the driver sees nothing.
    """

    def glance_on(carry: tuple[Covariance, int]) -> tuple[tuple[Covariance, int], Floats]:
        covariance, steps = carry
        on_offset, on_heading = (xp.where(steps < shift, kalman.UNSEEN, sd) for sd in off_road)
        predicted = kalman.predict(covariance, speed * steering.DT, disturbance)
        corrected, _ = kalman.correct(predicted, (on_offset, on_heading))
        return (corrected, steps + 1), xp.stack(covariance)

    settled = on_road_covariance(xp, speed, disturbance, on_road)
    # The loop's state must have its final shape from the start, with the axes of the displays.
    *start, _ = xp.broadcast_arrays(*settled, off_road[0])
    _, growth = repeat(xp, glance_on, (tuple(start), 0), LONGEST_GLANCE + 1)
    return growth[:, 0], growth[:, 1], growth[:, 2]


def uncertainty_cost(wheel: steering.Steering, covariance: Covariance) -> Floats:
    """Q_uu·FΣFᵀ: the cost per step of steering on a belief instead of on the true state."""
    direction = (wheel.feedback[..., 0], wheel.feedback[..., 1])
    return wheel.stiffness * kalman.variance_along(covariance, direction)


def _cycle_steps(xp: Namespace, worth: Floats, look: int | Ints) -> Floats:
    """The steps of each length of glance, plus the shortest look at the road that must follow."""
    lengths = xp.arange(1.0, len(worth) + 1)
    return xp.expand_dims(lengths, tuple(range(1, worth.ndim))) + look


def switch_cost_for(worth: Floats, look: int | Ints, leave_odds: Floats) -> Floats:
    """The switch cost for which `stationary_odds` gives these log odds of leaving the road."""
    reward_rate = np.logaddexp(0, leave_odds)
    cycles = worth - _cycle_steps(np, worth, look) * reward_rate
    return (logsumexp(np, cycles) + reward_rate - leave_odds) / 2


def stationary_odds(
    xp: Namespace, worth: Floats, switch_cost: Numbers, look: int | Ints = 1
) -> Floats:
    """The log odds `[d, ...]` of switching gaze at d = 0 to 186, in a drive without end.

    At d = 187 the switch is certain. `worth` is what a glance of 1 to 187 steps earns over as many
    steps on the road, and `look` is the fewest steps on the road after a glance.

    Every visit to the road starts the process afresh. The driver then picks a cycle: one more step
    on the road, or a glance of some length. So the soft Bellman equation reduces to one equation in
    the soft reward per step, which says that the cycles' probabilities sum to one. The logarithm
    of that sum is convex, so Newton's method converges from any start.
    """
    # Cycle 0 stays on the road, which takes one step and earns nothing.
    steps = _cycle_steps(xp, worth, look)
    steps = xp.concatenate([xp.ones_like(steps[:1]), steps])
    worth = worth - 2 * switch_cost
    worth = xp.concatenate([xp.zeros_like(worth[:1]), worth])

    def newton(reward_rate: Floats) -> tuple[Floats, int]:
        cycles = worth - steps * reward_rate
        return reward_rate + logsumexp(xp, cycles) / (softmax(xp, cycles) * steps).sum(0), 0

    reward_rate, _ = repeat(xp, newton, (worth / steps).max(0), _NEWTON_STEPS)
    log_chances = worth - steps * reward_rate
    # Entry k is the log probability of a glance that lasts more than k steps.
    longer = xp.logaddexp.accumulate(log_chances[:0:-1], axis=0)[::-1]
    leaving = longer[:1] - log_chances[:1]
    returning = log_chances[1:-1] - longer[1:]
    return xp.concatenate([leaving, returning])


def finite_odds(xp: Namespace, cost: Floats, utility: Numbers, switch_cost: Numbers) -> Floats:
    """The log odds `[time, d, ...]` of switching gaze at d = 0 to 186, in a drive that ends.

    `cost` is the uncertainty cost `[time, d, ...]` for d = 0 to 187, and `utility` is the reward
    for a step on the task. This is the soft Bellman recursion, backwards from the last step.
    """

    def step_back(carry: tuple[Floats, int]) -> tuple[tuple[Floats, int], Floats]:
        value, time = carry
        to_road, to_display = value[:1], utility + value[1:]
        stay = xp.concatenate([to_road, to_display[1:]])
        looking_back = xp.broadcast_to(to_road, to_display.shape)
        switch = xp.concatenate([to_display[:1], looking_back]) - switch_cost
        # The longest glance leaves no choice but to switch.
        best = xp.concatenate([xp.logaddexp(stay, switch[:-1]), switch[-1:]])
        return (best - cost[time], time - 1), switch[:-1] - stay

    _, backwards = repeat(xp, step_back, (xp.zeros_like(cost[0]), len(cost) - 1), len(cost))
    return backwards[::-1]


def switch_chance(odds: Floats) -> Floats:
    """The probabilities of a switch at d = 0 to 187, from the log odds at d = 0 to 186."""
    return np.concatenate([(1 + np.tanh(odds / 2)) / 2, np.ones_like(odds[:1])])


def duration_chance(chance: Floats) -> Floats:
    """The probabilities that a glance lasts 1 to 187 steps, from those of `switch_chance`."""
    still_away = np.cumprod(1 - chance[1:-1], axis=0)
    return chance[1:] * np.concatenate([np.ones_like(still_away[:1]), still_away])

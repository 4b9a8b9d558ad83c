"""When to look away and back: the soft-optimal glance policy of Schmitt et al. (2017).

Its state d counts the steps since the last look at the road. d is the first axis of every array.
"""

import numpy as np

from drivesim.core import kalman
from drivesim.core.arrays import logsumexp, repeat, softmax
from drivesim.core.compiled import Array
from drivesim.core.kalman import Covariance, Pair
from drivesim.core.types import Namespace
from drivesim.drivers.slqg import steering

LONGEST_GLANCE = 187  # steps, 7.5 s


def on_road_covariance(xp: Namespace, speed: Array, disturbance: Pair, noise: Pair) -> Covariance:
    """Where the belief's covariance settles while the eyes stay on the road."""
    transition = steering.linear_system(xp, speed, 0.0)[0][..., :2, :2]
    precision = steering.diagonal(xp, *(1 / (sd**2 + 1e-14) for sd in noise))
    spread = steering.diagonal(xp, *(sd**2 for sd in disturbance))
    before = steering.riccati(xp, transition.mT, precision, spread)
    return kalman.correct((before[..., 0, 0], before[..., 0, 1], before[..., 1, 1]), noise)[0]


def covariance_growth(
    xp: Namespace, speed: Array, disturbance: Pair, on_road: Pair, off_road: Pair, shift: Array = 0
) -> Covariance:
    """The belief's covariance for d = 0 to 187. The first `shift` steps see nothing."""

    def glance_on(carry: tuple[Covariance, Array]) -> tuple[tuple[Covariance, Array], Array]:
        covariance, steps = carry
        noise = [xp.where(steps < shift, kalman.UNSEEN, sd) for sd in off_road]
        later = kalman.predict(covariance, speed * steering.DT, disturbance)
        return (kalman.correct(later, (noise[0], noise[1]))[0], steps + 1), xp.stack(covariance)

    settled = on_road_covariance(xp, speed, disturbance, on_road)
    start = tuple(xp.broadcast_arrays(*settled, off_road[0])[:3])
    growth = repeat(xp, glance_on, (start, 0), LONGEST_GLANCE + 1)[1]
    return growth[:, 0], growth[:, 1], growth[:, 2]


def uncertainty_cost(wheel: steering.Steering, covariance: Covariance) -> Array:
    """Q_uu·FΣFᵀ: the cost per step of steering on a belief instead of the truth."""
    direction = (wheel.feedback[..., 0], wheel.feedback[..., 1])
    return wheel.stiffness * kalman.variance_along(covariance, direction)


def _cycle_steps(xp: Namespace, worth: Array, look: Array) -> Array:
    """The steps of each glance, with the least look at the road that must follow it."""
    return xp.arange(1.0, len(worth) + 1).reshape(-1, *[1] * (worth.ndim - 1)) + look


def switch_cost_for(worth: Array, look: Array, leave_odds: Array) -> Array:
    """The switch cost that gives these log odds of leaving the road; see `stationary_odds`."""
    rate = np.logaddexp(0, leave_odds)
    cycles = worth - _cycle_steps(np, worth, look) * rate
    return (logsumexp(np, cycles) + rate - leave_odds) / 2


def stationary_odds(xp: Namespace, worth: Array, switch_cost: Array, look: Array = 1) -> Array:
    """The log odds of switching gaze at d = 0 to 186 in a drive without end. At 187 it is certain.

    `worth` is what a glance of 1 to 187 steps earns over as many steps on the road, and `look` the
    fewest steps on the road after it.

    Every visit to the road renews the process, so the soft Bellman equation reduces to one
    equation in the soft reward per step: staying, and each length of glance, have probabilities
    that sum to one. Its log is convex, so Newton's method converges from any start.
    """
    steps = _cycle_steps(xp, worth, look)
    steps = xp.concatenate([xp.ones_like(steps[:1]), steps])
    worth = worth - 2 * switch_cost
    worth = xp.concatenate([xp.zeros_like(worth[:1]), worth])

    def newton(rate: Array) -> tuple[Array, int]:
        cycles = worth - steps * rate
        return rate + logsumexp(xp, cycles) / (softmax(xp, cycles) * steps).sum(0), 0

    rate = repeat(xp, newton, (worth / steps).max(0), 8)[0]
    cycles = worth - steps * rate
    longer = xp.logaddexp.accumulate(cycles[:0:-1], axis=0)[::-1]
    return xp.concatenate([longer[:1] - cycles[:1], cycles[1:-1] - longer[1:]])


def finite_odds(cost: Array, utility: float, switch_cost: float) -> Array:
    """The same odds `[time, d, ...]` for a drive that ends, from the cost `[time, d, ...]`."""
    value = np.zeros_like(cost[0])
    odds = []
    for cost_now in cost[::-1]:
        to_road, to_display = value[:1], utility + value[1:]
        stay = np.concatenate([to_road, to_display[1:], np.full_like(to_road, -np.inf)])
        switch = np.concatenate([to_display[:1], np.broadcast_to(to_road, to_display.shape)])
        odds.append((switch - switch_cost - stay)[:-1])
        value = np.logaddexp(stay, switch - switch_cost) - cost_now
    return np.stack(odds[::-1])


def switch_chance(odds: Array) -> Array:
    """Probabilities for d = 0 to 187 from the log odds."""
    return np.concatenate([(1 + np.tanh(odds / 2)) / 2, np.ones_like(odds[:1])])


def duration_chance(chance: Array) -> Array:
    """The probability that a glance lasts 1 to 187 steps."""
    lasted = np.cumprod(1 - chance[1:-1], axis=0)
    return chance[1:] * np.concatenate([np.ones_like(lasted[:1]), lasted])

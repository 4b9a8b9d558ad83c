"""Discrete actions as the components of a Gaussian mixture over accelerations.

Probabilities are `[actions, rows]`: with rows last, every sum runs over whole vectors.
"""

import math
from typing import NamedTuple

import numpy as np

from drivesim.agents.following.timing import DT
from drivesim.core.arrays import Namespace, log_softmax
from drivesim.core.compiled import Array, formula, kernel
from drivesim.core.longitudinal import MAX_ACCELERATION, MAX_BRAKING

# Draws follow a noise-driven oscillator, so that they are smooth and do not add up to a drift.
_PERIOD, _DECAY_TIME = 4.0, 4.0  # s
_KEEP = math.exp(-DT / _DECAY_TIME)
_LAG_1, _LAG_2 = 2 * _KEEP * math.cos(2 * math.pi * DT / _PERIOD), -(_KEEP**2)
_CORRELATION = _LAG_1 / (1 - _LAG_2)
_KICK = math.sqrt((1 - _LAG_2**2) * (1 - _CORRELATION**2))

_GRID = np.linspace(-MAX_BRAKING, MAX_ACCELERATION, 2601)


class Mixture(NamedTuple):
    means: Array  # [actions], m/s²
    log_sds: Array
    logits: Array  # how common each action is


def log_density(xp: Namespace, mixture: Mixture, acceleration: Array) -> Array:
    """log p(acceleration | action)."""
    log_sds = mixture.log_sds[:, None]
    score = (acceleration - mixture.means[:, None]) * xp.exp(-log_sds)
    return -(score**2) / 2 - log_sds - math.log(2 * math.pi) / 2


def log_joint(xp: Namespace, mixture: Mixture, acceleration: Array) -> Array:
    """log p(acceleration, action); its softmax assigns an acceleration to the actions."""
    return log_density(xp, mixture, acceleration) + log_softmax(xp, mixture.logits)[:, None]


def first_draws(normals: Array) -> tuple[Array, Array]:
    """Two successive draws of the settled oscillator, from two independent normal numbers."""
    return normals[0], _CORRELATION * normals[0] + math.sqrt(1 - _CORRELATION**2) * normals[1]


def next_draws(draws: tuple[Array, Array], normal: Array) -> tuple[Array, Array]:
    """The new draw and the one before it. Each is standard normal on its own."""
    return _LAG_1 * draws[0] + _LAG_2 * draws[1] + _KICK * normal, draws[0]


@formula
def _normal_cdf(score: float) -> float:
    return math.erfc(-score / math.sqrt(2)) / 2


@kernel
def distribution_table(means: Array, log_sds: Array) -> Array:
    """Each action's distribution function on a 0.005 m/s² grid, for `quantiles`."""
    table = np.empty((len(_GRID), len(means)))
    for point, action in np.ndindex(table.shape):
        table[point, action] = _normal_cdf((_GRID[point] - means[action]) / np.exp(log_sds[action]))
    return table


@kernel
def quantiles(table: Array, chances: Array, draws: Array) -> Array:
    """The acceleration at which each row's mixture has the same quantile as its normal draw."""
    accelerations = np.empty(len(draws))
    for row in range(len(draws)):
        level = _normal_cdf(draws[row])
        low, high, below, above = 0, len(_GRID) - 1, 0.0, 1.0
        while high - low > 1:
            middle = (low + high) // 2
            mass = 0.0
            for action in range(len(chances)):
                mass += chances[action, row] * table[middle, action]
            if mass < level:
                low, below = middle, mass
            else:
                high, above = middle, mass
        share = (level - below) / max(above - below, 1e-300)
        accelerations[row] = _GRID[low] + share * (_GRID[high] - _GRID[low])
    return accelerations

"""Discrete actions as the components of a Gaussian mixture over accelerations.

Probabilities are `[actions, rows]`: with rows last, every sum runs over whole vectors.
"""

import math
from typing import NamedTuple

import numpy as np

from drivesim.core import rows
from drivesim.core.arrays import log_softmax
from drivesim.core.compiled import fast_kernel, formula, kernel, record_type
from drivesim.core.longitudinal import MAX_ACCELERATION, MAX_BRAKING
from drivesim.core.random import AGENT, normal, stream
from drivesim.core.types import Floats, Namespace, Records
from drivesim.core.wiring import Call, bind
from drivesim.drivers.following.timing import DT

# Draws follow a noise-driven oscillator, so that they are smooth and do not add up to a drift.
_PERIOD, _DECAY_TIME = 4.0, 4.0  # s
_KEEP = math.exp(-DT / _DECAY_TIME)
_LAG_1, _LAG_2 = 2 * _KEEP * math.cos(2 * math.pi * DT / _PERIOD), -(_KEEP**2)
_CORRELATION = _LAG_1 / (1 - _LAG_2)
_KICK = math.sqrt((1 - _LAG_2**2) * (1 - _CORRELATION**2))

_GRID = np.linspace(-MAX_BRAKING, MAX_ACCELERATION, 2601)


class Mixture(NamedTuple):
    """The discrete actions."""

    means: Floats  # [actions], m/s²
    log_sds: Floats
    logits: Floats  # How common each action is.


@formula
def log_bell(
    acceleration: Floats | float, mean: Floats, inverse_sd: Floats, peak: Floats
) -> Floats:
    """The logarithm of a normal curve whose top is at exp(`peak`)."""
    return peak - ((acceleration - mean) * inverse_sd) ** 2 / 2


def log_density(xp: Namespace, mixture: Mixture, acceleration: Floats) -> Floats:
    """log p(acceleration | action)."""
    log_sds, means = mixture.log_sds[:, None], mixture.means[:, None]
    return log_bell(acceleration, means, xp.exp(-log_sds), -log_sds - math.log(2 * math.pi) / 2)


def log_joint(xp: Namespace, mixture: Mixture, acceleration: Floats) -> Floats:
    """log p(acceleration, action); its softmax assigns an acceleration to the actions."""
    return log_density(xp, mixture, acceleration) + log_softmax(xp, mixture.logits)[:, None]


def bells(xp: Namespace, mixture: Mixture) -> Floats:
    """The mean, the inverse SD and the peak of each action's `log_joint`, as `[3, actions]`."""
    peaks = xp.diag(log_joint(xp, mixture, mixture.means))
    return xp.stack([mixture.means, xp.exp(-mixture.log_sds), peaks])


def log_bells(xp: Namespace, bells: Floats, acceleration: Floats | float) -> Floats:
    """`log_joint` from the table that `bells` gives. A kernel can call this for one row."""
    return log_bell(acceleration, *bells[..., None])


@rows.in_kernels(log_bells)
def _log_bells(xp: rows.Scratch, bells: Floats, acceleration: float) -> Floats:
    logs = rows.vector(xp, bells.shape[1])
    for action in range(len(logs)):
        logs[action] = log_bell(acceleration, bells[0, action], bells[1, action], bells[2, action])
    return logs


@formula
def first_draws[N: (float, Floats)](normals: tuple[N, N]) -> tuple[N, N]:
    """Two successive draws of the settled oscillator, from two independent normal numbers."""
    return normals[0], _CORRELATION * normals[0] + math.sqrt(1 - _CORRELATION**2) * normals[1]


@formula
def next_draws[N: (float, Floats)](draws: tuple[N, N], kick: N) -> tuple[N, N]:
    """The new draw and the one before it. Each is standard normal on its own."""
    return _LAG_1 * draws[0] + _LAG_2 * draws[1] + _KICK * kick, draws[0]


@formula
def _normal_cdf(score: float) -> float:
    return math.erfc(-score / math.sqrt(2)) / 2


@kernel
def distribution_table(means: Floats, log_sds: Floats) -> Floats:
    """Each action's distribution function on a 0.005 m/s² grid, for `bind_draws`."""
    table = np.empty((len(_GRID), len(means)))
    for point in range(len(_GRID)):
        for action in range(len(means)):
            score = (_GRID[point] - means[action]) / math.exp(log_sds[action])
            table[point, action] = _normal_cdf(score)
    return table


class Search:
    """The bracket of grid points around a row's quantile, and the probabilities below them."""

    level: float
    low: np.uint32
    high: np.uint32
    below: float
    above: float


_SEARCH = record_type(Search)
_HALVINGS = math.ceil(math.log2(len(_GRID)))


@formula
def _halve(search: Search, table: Floats, chances: Floats, row: int) -> None:
    middle, mass = np.uint32((search.low + search.high) >> 1), 0.0
    for action in range(chances.shape[1]):
        mass += chances[row, action] * table[middle, action]
    lower = (mass < search.level) | (middle == search.low)
    search.low, search.below = (middle, mass) if lower else (search.low, search.below)
    search.high, search.above = (search.high, search.above) if lower else (middle, mass)


@fast_kernel
def _draw(
    table: Floats, chances: Floats, draws: Floats, clocks: Records, searches: Records, out: Floats
) -> None:
    for row in range(len(draws)):
        key, step, search = stream(clocks[row].key, AGENT), clocks[row].step, searches[row]
        if step == 0:
            pair = first_draws((normal(key, 0), normal(key, 1)))
        else:
            pair = next_draws((draws[row, 0], draws[row, 1]), normal(key, 2 * step))
        draws[row, 0], draws[row, 1] = pair
        search.level = _normal_cdf(pair[0])
        search.low, search.high, search.below, search.above = 0, len(_GRID) - 1, 0.0, 1.0
    for _ in range(_HALVINGS):  # Taking all rows in turn keeps each from waiting for its last sum.
        for row in range(len(draws)):
            _halve(searches[row], table, chances, row)
    for row in range(len(draws)):
        search = searches[row]
        share = (search.level - search.below) / max(search.above - search.below, 1e-300)
        out[row] = _GRID[search.low] + share * (_GRID[search.high] - _GRID[search.low])


def bind_draws(table: Floats, chances: Floats, draws: Floats, clocks: Records, out: Floats) -> Call:
    """The call that draws each row's acceleration (m/s²) into `out`.

    It is the quantile of the row's mixture that the row's oscillator is at. `chances` are
    `[rows, actions]`, and `draws[row]` holds the oscillator's last two values.
    """
    return bind(_draw, table, chances, draws, clocks, np.zeros(len(draws), _SEARCH), out)

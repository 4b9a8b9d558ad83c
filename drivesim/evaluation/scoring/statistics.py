"""Estimates with 95% intervals that respect which episodes are independent.

Episodes fall into independent groups, and groups are resampled. Each statistic returns its
replicates: entry 0 is the estimate, and the rest are its values under the resamplings. All agents
share the resamplings, so the replicates of a paired difference are a plain subtraction.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from drivesim.core.compiled import Array

MOST_GROUPS = 256
_RESAMPLINGS = 1000
_RANK_BINS = 512
_FEW_UNITS = 10
_TAIL = 0.025


class Estimate(NamedTuple):
    """NaN stands for what the episodes cannot tell."""

    value: float
    low: float
    high: float


class Grouping(NamedTuple):
    """Which episodes are independent of each other."""

    groups: Array  # [episodes]
    size: int  # at most 256 groups: more units than that are merged, which keeps independence
    units: int  # how many independent things were observed
    unit: str  # what they are
    trials: float  # how many equal units they are worth (Kish's effective count)

    @classmethod
    def of(cls, labels: Array, unit: str) -> Grouping:
        """From each episode's label, such as its driver, and what the labels stand for."""
        _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        trials = float(len(numbers) ** 2 / (sizes**2).sum())
        return cls(numbers % MOST_GROUPS, min(len(sizes), MOST_GROUPS), len(sizes), unit, trials)

    @property
    def weights(self) -> Array:
        """`[1 + resamplings, groups]`: how often each group counts."""
        return _weights(self.size)

    @property
    def note(self) -> str:
        """What a reader must know about the intervals."""
        if self.units == 1:
            return f"There is only one of the {self.unit}, which leaves most intervals unknown."
        rough = " So few make them rough." if self.units < _FEW_UNITS else ""
        return f"Intervals take the {self.units:,} {self.unit} as independent.{rough}"

    def contributing(self, values: Array) -> int:
        """How many units have a value."""
        known = ~np.isnan(values)
        if self.size < self.units:  # merged groups
            return min(self.units, int(known.sum()))
        return int(np.count_nonzero(np.bincount(self.groups[known])))


@lru_cache(8)
def _weights(count: int) -> Array:
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLINGS)
    return np.vstack([np.ones(count), drawn])


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.nan)


def mean(values: Array, grouping: Grouping) -> Array:
    """Replicates of the mean of the values that are not NaN."""
    known = ~np.isnan(values)
    totals = (
        np.bincount(grouping.groups, x, grouping.size) for x in (np.where(known, values, 0), known)
    )
    return _ratio(*(grouping.weights @ total for total in totals))


def ratio(top: Array, bottom: Array, grouping: Grouping) -> Array:
    """Replicates of one sum over another."""
    return _ratio(
        *(grouping.weights @ np.bincount(grouping.groups, x, grouping.size) for x in (top, bottom))
    )


class _Ranked:
    """Sorted values, binned by rank so that a million episodes resample as fast as five hundred."""

    def __init__(self, values: Array, grouping: Grouping) -> None:
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        self.values = values[order]
        bins = min(len(order), _RANK_BINS)
        self.edges = np.arange(bins + 1) * len(order) // bins
        bin_of_rank = np.repeat(np.arange(bins), np.diff(self.edges))
        self._cells = bin_of_rank * grouping.size + grouping.groups[order]
        self._shape, self._weights = (bins, grouping.size), grouping.weights
        self._counts = self._running(None)
        self.total = self._counts[-1]

    def _running(self, values: Array) -> Array:
        """`[bins, replicates]`: the sum of the values, or their count, up to each bin's end."""
        by_group = np.bincount(self._cells, values, np.prod(self._shape)).reshape(self._shape)
        return by_group.cumsum(axis=0, dtype=float) @ self._weights.T

    def _locate(self, weight: Array) -> tuple[Array, Array, Array]:
        """Where each replicate has gathered `weight`: the bin, the rank, and the density."""
        counts, replicates = self._counts, np.arange(len(weight))
        bins = (counts < np.maximum(weight, 1e-9)).sum(axis=0).clip(max=len(counts) - 1)
        after, before = counts[bins, replicates], np.where(bins, counts[bins - 1, replicates], 0)
        density = (after - before) / np.diff(self.edges)[bins]
        return bins, self.edges[bins + 1] - _ratio(after - weight, density), density

    def median(self) -> Array:
        return np.interp(
            self._locate(self.total / 2)[1] - 0.5, np.arange(len(self.values)), self.values
        )

    def interquartile_mean(self) -> Array:
        sums, running = self._running(self.values), np.append(0, self.values.cumsum())

        def sum_up_to(weight: Array) -> Array:
            bins, rank, density = self._locate(weight)
            unreached = running[self.edges[bins + 1]] - np.interp(
                rank, np.arange(len(running)), running
            )
            return sums[bins, np.arange(len(bins))] - density * unreached

        cut = self.total // 4
        return _ratio(sum_up_to(self.total - cut) - sum_up_to(cut), self.total - 2 * cut)


def median(values: Array, grouping: Grouping) -> Array:
    """The same for the median."""
    return mean(values, grouping) if np.isnan(values).all() else _Ranked(values, grouping).median()


def interquartile_mean(values: Array, grouping: Grouping) -> Array:
    """The same for the mean of the middle half."""
    if np.isnan(values).all():
        return mean(values, grouping)
    return _Ranked(values, grouping).interquartile_mean()


def survival(counts: Array, grouping: Grouping) -> Array:
    """`[replicates, length]`: the share of glances longer than each length (Kaplan–Meier).

    A glance that the episode's end cuts off counts as lasting at least that long.
    """
    whole, cut = grouping.weights @ counts[:, 0], grouping.weights @ counts[:, 1]
    at_risk = (whole + cut)[:, ::-1].cumsum(axis=1)[:, ::-1]
    # Nobody saw whether a cut glance would have ended after its last step.
    lasting = (1 - whole / np.maximum(at_risk - cut, 1)).cumprod(axis=1)
    return np.where(at_risk[:, :1] > 0, lasting, np.nan)


def survival_quantile(lasting: Array, level: float) -> Array:
    """The length in steps below which this share of the glances lies."""
    reached = lasting <= 1 - level + 1e-9
    return np.where(reached.any(axis=1), reached.argmax(axis=1), np.nan)


def extremes(values: Array, grouping: Grouping) -> tuple[float, float]:
    """The lowest and the highest mean that an independent unit has shown."""
    known = ~np.isnan(values)
    groups, values = grouping.groups[known], values[known]
    if grouping.size == grouping.units:  # otherwise groups are merged units, whose means are tamer
        counts = np.bincount(groups)
        values = np.bincount(groups, values)[counts > 0] / counts[counts > 0]
    return (values.min(), values.max()) if len(values) else (np.nan, np.nan)


def interval(
    replicates: Array,
    units: int,
    bounds: tuple[float, float],
    unseen: tuple[float, float] | None = None,
) -> Estimate:
    """The percentile interval, widened as Student's t widens a normal one when units are few.

    Resampling knows nothing of what was too rare to be seen. So a mean's interval also allows for
    one more unit at either of the `unseen` values, with the share that a unit has in a Bayesian
    bootstrap. For zeros and ones that comes to about Clopper and Pearson's interval.
    """
    value, others = float(replicates[0]), replicates[1:][np.isfinite(replicates[1:])]
    if units < 2 or len(others) == 0 or np.isnan(value):
        return Estimate(value, np.nan, np.nan)
    widening = stdtrit(units - 1, _TAIL) / ndtri(_TAIL) * np.sqrt(units / (units - 1))
    low, high = value + (np.quantile(others, [_TAIL, 1 - _TAIL]) - value) * widening
    if unseen is not None:
        share = 1 - ((np.arange(len(others)) + 0.5) / len(others)) ** (1 / units)
        low = min(low, np.quantile(others + share * (unseen[0] - others), _TAIL))
        high = max(high, np.quantile(others + share * (unseen[1] - others), 1 - _TAIL))
    low, high = np.clip([low, high], *bounds).tolist()
    return Estimate(value, min(low, value), max(high, value))


def exact_interval(share: float, trials: float) -> Estimate:
    """Clopper and Pearson's interval. `trials` need not be whole."""
    hits = share * trials
    low = betaincinv(hits, trials - hits + 1, _TAIL) if share > 0 else 0.0
    high = betaincinv(hits + 1, trials - hits, 1 - _TAIL) if share < 1 else 1.0
    return Estimate(float(share), float(low), float(high))


def rate_difference(first: Array, second: Array, trials: float) -> Estimate:
    """First minus second, from the exact intervals of the episodes on which the two disagree."""
    more, fewer = (
        exact_interval(np.mean(a & ~b), trials) for a, b in ((first, second), (second, first))
    )
    value = more.value - fewer.value
    # An episode cannot count for both, so the two shares err in opposite directions.
    both = more.value * fewer.value
    opposition = np.sqrt(both / ((1 - more.value) * (1 - fewer.value))) if both else 0.0
    down, up = (
        float(np.sqrt(a**2 + b**2 + 2 * opposition * a * b))
        for a, b in (
            (more.value - more.low, fewer.high - fewer.value),
            (more.high - more.value, fewer.value - fewer.low),
        )
    )
    return Estimate(value, max(value - down, -1.0), min(value + up, 1.0))

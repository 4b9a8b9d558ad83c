"""Estimates with 95% intervals that respect which episodes are independent.

Episodes fall into independent groups, and the groups are resampled. Each statistic returns its
replicates `[1 + resamplings]`: entry 0 is the estimate, and the others are its values under the
resamplings. All agents share the resamplings, so the replicates of a paired difference are a plain
subtraction.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Array, Flags, Floats, Ints

MOST_GROUPS = 256
_RESAMPLINGS = 1000
_RANK_BINS = 512
_TAIL = 0.025
_FEW_UNITS = 10

UNITS_TO_SPAN = 6
"""From this many units on, their range covers the median with a chance above 95%."""

type Span = tuple[float, float]
"""A lowest and a highest value."""


class Estimate(NamedTuple):
    """A value and its 95% interval. NaN stands for what the episodes cannot tell."""

    value: float
    low: float
    high: float


class Groups(NamedTuple):
    """What a batch must know of a `Grouping`, in order to add up its steps by group."""

    numbers: Ints  # [episodes], each episode's group
    size: int  # The number of groups.
    weights: Floats  # [episodes]

    @classmethod
    def single(cls, episodes: int) -> Groups:
        """All episodes in one group, with equal weights."""
        return cls(np.zeros(episodes, np.intp), 1, np.ones(episodes))


def _effective_count(weights: Floats) -> float:
    """How many things of equal weight these are worth (Kish's effective count)."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0


class Grouping(NamedTuple):
    """Which episodes are independent of each other, and how much each one counts.

    Attributes:
        groups: `[episodes]`, each episode's group.
        size: The number of groups. More than 256 units are merged, which keeps them independent.
        units: How many independent things were observed.
        unit: What those things are, in the plural, such as "drivers".
        trials: How many units of equal weight they are worth.
        weights: `[episodes]`, scaled so that the least weight above 0 is 1.
    """

    groups: Ints
    size: int
    units: int
    unit: str
    trials: float
    weights: Floats

    @classmethod
    def of(cls, labels: Array, unit: str, weights: Floats | None = None) -> Grouping:
        """Group episodes by a label, such as their driver. `unit` says what the labels name."""
        _, numbers = np.unique(labels, return_inverse=True)
        if weights is None:
            weights = np.ones(len(numbers))
        elif weights.any():
            weights = weights / weights[weights > 0].min()
        else:
            raise DrivesimError("all of these episodes have the weight 0; drive more episodes")
        totals = np.bincount(numbers, weights)
        size, trials = min(len(totals), MOST_GROUPS), _effective_count(totals)
        return cls(numbers % MOST_GROUPS, size, len(totals), unit, trials, weights)

    def of_episodes(self, episodes: slice | Ints) -> Groups:
        """The groups and weights of some of the episodes."""
        return Groups(self.groups[episodes], self.size, self.weights[episodes])

    @property
    def is_weighted(self) -> bool:
        """Whether some episodes count more than others."""
        return bool(self.weights.min() < self.weights.max())

    @property
    def resamplings(self) -> Floats:
        """`[1 + resamplings, groups]`: how often each group counts in each replicate."""
        return _resamplings(self.size)

    @property
    def note(self) -> str:
        """What a reader must know about the intervals."""
        if self.units == 1:
            return f"There is only one of the {self.unit}, which leaves most intervals unknown."
        note = f"Intervals take the {self.units:,} {self.unit} as independent."
        if self.units < UNITS_TO_SPAN:
            return f"{note} With so few, the intervals are rough, and some are unknown."
        if self.units < _FEW_UNITS:
            return f"{note} With so few, the intervals are rough."
        return note

    def contributing(self, values: Floats) -> int:
        """How many units support an interval for these values, of which some may be NaN.

        Fewer than six episodes support none. Their interval would stay within their own range only
        when it happens to be too narrow.
        """
        known = ~np.isnan(values) & (self.weights > 0)
        if known.sum() < UNITS_TO_SPAN:
            return 0
        totals = np.bincount(self.groups[known], self.weights[known])
        count = int(np.count_nonzero(totals))
        if self.size < self.units:  # The groups are merged units.
            count = min(self.units, int(known.sum()))
            worth = min(self.trials, _effective_count(self.weights[known]))
        else:
            worth = _effective_count(totals)
        return min(count, round(worth)) if self.is_weighted else count

    def resampled_sum(self, values: Array) -> Floats:
        """Replicates of the weighted sum of one value per episode."""
        return self.resamplings @ np.bincount(self.groups, values * self.weights, self.size)

    def share(self, flags: Flags, like: Flags | None = None) -> Estimate:
        """The weighted share of the episodes that are flagged, with its interval.

        If none is, nothing tells how such episodes cluster. They then cluster `like` those given.
        """
        trials = self._trials_for(flags if like is None or flags.any() else like)
        return exact_interval(float(np.average(flags, weights=self.weights)), trials)

    def _trials_for(self, flags: Flags) -> float:
        """How many independent trials a share of these flags is worth.

        Each unit is at least one trial. A unit with many episodes is worth more trials as far as
        the units are seen to agree with each other (Korn and Graubard 1998).
        """
        share = float(np.average(flags, weights=self.weights))
        trials = self.trials
        if _FEW_UNITS <= self.units < len(flags) and 0 < share < 1:
            variance = (
                float(np.nanvar(mean(flags.astype(float), self)[1:])) * _widening(trials) ** 2
            )
            most = _effective_count(self.weights)
            trials = max(trials, min(share * (1 - share) / max(variance, 1e-300), most))
        return trials


@lru_cache(8)
def _resamplings(count: int) -> Floats:
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLINGS)
    return np.vstack([np.ones(count), drawn])


def _widening(units: float) -> float:
    """How much wider Student's interval is than a normal one, for a mean of so many units."""
    units = max(units, 2)
    return float(stdtrit(units - 1, _TAIL) / ndtri(_TAIL) * np.sqrt(units / (units - 1)))


def _divided(top: Floats, bottom: Floats) -> Floats:
    """The quotient, or NaN where the denominator is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def ratio(top: Array, bottom: Array, grouping: Grouping) -> Floats:
    """Replicates of the sum of one measure over the sum of another."""
    return _divided(grouping.resampled_sum(top), grouping.resampled_sum(bottom))


def mean(values: Floats, grouping: Grouping) -> Floats:
    """Replicates of the mean of the values that are not NaN."""
    known = ~np.isnan(values)
    return ratio(np.where(known, values, 0), known, grouping)


class _Ranked:
    """Sorted values, binned by rank so that a million episodes resample as fast as five hundred.

    The values lie end to end on an axis, on which each is as long as its weight.
    """

    def __init__(self, values: Floats, grouping: Grouping) -> None:
        counted = np.flatnonzero(~np.isnan(values) & (grouping.weights > 0))
        order = counted[np.argsort(values[counted])]
        self.values, self._weights = values[order], grouping.weights[order]
        self._places = np.append(0, self._weights.cumsum())  # Where each value begins on the axis.
        bins = min(len(order), _RANK_BINS)
        first_ranks = np.arange(bins + 1) * len(order) // bins
        self.edges = self._places[first_ranks]
        bin_of_rank = np.repeat(np.arange(bins), np.diff(first_ranks))
        self._cells = bin_of_rank * grouping.size + grouping.groups[order]
        self._shape = (bins, grouping.size)
        self._resamplings = grouping.resamplings
        self._counts = self._running_sums(self._weights)
        self.total = self._counts[-1]

    def _running_sums(self, values: Floats) -> Floats:
        """`[bins, replicates]`: the sum of the values up to each bin's end."""
        bins, groups = self._shape
        by_group = np.bincount(self._cells, values, bins * groups).reshape(bins, groups)
        return by_group.cumsum(axis=0, dtype=float) @ self._resamplings.T

    def _locate(self, count: Floats) -> tuple[Ints, Floats, Floats]:
        """Where each replicate has drawn the weight `count`: the bin, place and density."""
        counts = self._counts
        replicates = np.arange(len(count))
        bins = (counts < np.maximum(count, 1e-9)).sum(axis=0).clip(max=len(counts) - 1)
        at_end = counts[bins, replicates]
        at_start = np.where(bins, counts[bins - 1, replicates], 0)
        density = (at_end - at_start) / np.diff(self.edges)[bins]
        return bins, self.edges[bins + 1] - _divided(at_end - count, density), density

    def median(self) -> Floats:
        _, place, _ = self._locate(self.total / 2)
        # A value holds to within half a unit of weight of its ends, and then passes into the next.
        knots = np.column_stack([self._places[:-1] + 0.5, self._places[1:] - 0.5])
        return np.interp(place, knots.ravel(), self.values.repeat(2))

    def interquartile_mean(self) -> Floats:
        weighted = self.values * self._weights
        sums_by_bin = self._running_sums(weighted)
        sums_by_place = np.append(0, weighted.cumsum())

        def sum_of_lowest(count: Floats) -> Floats:
            bins, place, density = self._locate(count)
            up_to_place, up_to_end = np.interp(
                [place, self.edges[bins + 1]], self._places, sums_by_place
            )
            return sums_by_bin[bins, np.arange(len(bins))] - density * (up_to_end - up_to_place)

        quarter = self.total // 4
        middle_sum = sum_of_lowest(self.total - quarter) - sum_of_lowest(quarter)
        return _divided(middle_sum, self.total - 2 * quarter)


def _has_nothing(values: Floats, grouping: Grouping) -> bool:
    return bool((np.isnan(values) | (grouping.weights == 0)).all())


def median(values: Floats, grouping: Grouping) -> Floats:
    """Replicates of the median of the values that are not NaN."""
    if _has_nothing(values, grouping):
        return np.full(len(grouping.resamplings), np.nan)
    return _Ranked(values, grouping).median()


def interquartile_mean(values: Floats, grouping: Grouping) -> Floats:
    """Replicates of the mean of the middle half of the values that are not NaN."""
    if _has_nothing(values, grouping):
        return np.full(len(grouping.resamplings), np.nan)
    return _Ranked(values, grouping).interquartile_mean()


def survival(counts: Floats, grouping: Grouping) -> Floats:
    """`[replicates, length]`: the share of glances longer than each length (Kaplan–Meier).

    `counts` is `[groups, 2, length]`: the whole glances, and those that an episode's end cut off.
    A glance that was cut off counts as lasting at least that long.
    """
    whole = grouping.resamplings @ counts[:, 0]
    cut = grouping.resamplings @ counts[:, 1]
    at_risk = (whole + cut)[:, ::-1].cumsum(axis=1)[:, ::-1]
    # Nobody saw whether a cut glance would have ended after its last step.
    lasting = (1 - whole / np.maximum(at_risk - cut, 1)).cumprod(axis=1)
    return np.where(at_risk[:, :1] > 0, lasting, np.nan)


def survival_quantile(lasting: Floats, level: float) -> Floats:
    """Replicates of the length in steps below which the share `level` of the glances lies."""
    reached = lasting <= 1 - level + 1e-9
    return np.where(reached.any(axis=1), reached.argmax(axis=1), np.nan)


def value_range(values: Floats) -> Span:
    """The lowest and the highest value that is not NaN. Both are NaN if there is no such value."""
    if len(values) == 0:
        return np.nan, np.nan
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def extremes(values: Floats, grouping: Grouping) -> Span:
    """The lowest and the highest mean that an independent unit has shown."""
    if grouping.size < grouping.units:  # The means of merged units would be too tame.
        return value_range(values[grouping.weights > 0])
    known = ~np.isnan(values)
    counts = np.bincount(grouping.groups[known], grouping.weights[known])
    sums = np.bincount(grouping.groups[known], (values * grouping.weights)[known])
    return value_range(sums[counts > 0] / counts[counts > 0])


def interval(replicates: Floats, units: int, limits: Span, unseen: Span | None = None) -> Estimate:
    """The percentile interval, widened as Student's t widens a normal one when units are few.

    Args:
        replicates: The estimate, and then its values under the resamplings.
        units: How many independent units contributed.
        limits: The values that are known to be possible. With enough units the interval is cut
            off there. With fewer, cutting it off would make it too narrow, so an interval that
            reaches a limit is unknown.
        unseen: For a mean, two values that one more unit might have had. Resampling knows nothing
            of what was too rare to be seen, so the interval allows for such a unit, with the share
            that a unit has in a Bayesian bootstrap. For zeros and ones that comes to about Clopper
            and Pearson's interval.
    """
    value = float(replicates[0])
    resampled = replicates[1:][np.isfinite(replicates[1:])]
    unknown = Estimate(value, np.nan, np.nan)
    if units < 2 or len(resampled) == 0 or np.isnan(value):
        return unknown
    low, high = value + (np.quantile(resampled, [_TAIL, 1 - _TAIL]) - value) * _widening(units)
    if unseen is not None:
        share = 1 - ((np.arange(len(resampled)) + 0.5) / len(resampled)) ** (1 / units)
        low = min(low, np.quantile(resampled + share * (unseen[0] - resampled), _TAIL))
        high = max(high, np.quantile(resampled + share * (unseen[1] - resampled), 1 - _TAIL))
    if units < UNITS_TO_SPAN and not (limits[0] < low and high < limits[1]):
        return unknown
    low, high = np.clip([low, high], *limits).tolist()
    return Estimate(value, min(low, value), max(high, value))


def exact_interval(share: float, trials: float) -> Estimate:
    """Clopper and Pearson's interval for a share. `trials` need not be a whole number."""
    hits = share * trials
    low = betaincinv(hits, trials - hits + 1, _TAIL) if share > 0 else 0.0
    high = betaincinv(hits + 1, trials - hits, 1 - _TAIL) if share < 1 else 1.0
    return Estimate(float(share), float(low), float(high))


def rate_difference(first: Flags, second: Flags, grouping: Grouping) -> Estimate:
    """One rate minus another, from the exact intervals of the episodes on which they disagree."""
    only_first, only_second = first & ~second, second & ~first
    more, fewer = grouping.share(only_first, only_second), grouping.share(only_second, only_first)
    # An episode cannot count for both, so the two shares err in opposite directions.
    both = more.value * fewer.value
    opposition = np.sqrt(both / ((1 - more.value) * (1 - fewer.value))) if both else 0.0

    def combined(one: float, other: float) -> float:
        return float(np.sqrt(one**2 + other**2 + 2 * opposition * one * other))

    value = more.value - fewer.value
    down = combined(more.value - more.low, fewer.high - fewer.value)
    up = combined(more.high - more.value, fewer.value - fewer.low)
    return Estimate(value, max(value - down, -1.0), min(value + up, 1.0))

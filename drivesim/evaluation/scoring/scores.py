"""One agent's metrics with their intervals, and their paired contrasts with another agent's."""

import math
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from drivesim.core.types import Array, Flags, Floats
from drivesim.evaluation.scoring import nhtsa, statistics
from drivesim.evaluation.scoring.glances import LONG_GLANCE
from drivesim.evaluation.scoring.metrics import TASK_ONLY, all_metrics
from drivesim.evaluation.scoring.ratios import ratio_of, risk_ratio
from drivesim.evaluation.scoring.statistics import Estimate, Grouping, Span
from drivesim.sim.metric import Metric

_QUANTILES = {"median": statistics.median, "iqm": statistics.interquartile_mean}


class Resampled(NamedTuple):
    """All that the interval of one metric is made from; see `statistics.interval`.

    Attributes:
        replicates: The estimate, and then its values under the resamplings.
        units: How many independent units contributed.
        limits: The values that are known to be possible.
        unseen: The values that one more unit might have had.
        rare: For a mean, what one rare event adds to an episode's measure.
    """

    replicates: Floats
    units: int
    limits: Span
    unseen: Span | None = None
    rare: float = 0.0

    def estimate(self) -> Estimate:
        """The value with its interval."""
        return statistics.interval(self.replicates, self.units, self.limits, self.unseen)


class Scores:
    """One agent's metrics.

    Args:
        columns: The measures of each episode.
        glances: Counts of glances, `[groups, whole or cut off, length in steps]`.
        grouping: Which episodes are independent.
        rate: Steps per second.
        tasks: Whether each episode is one task in NHTSA's sense.
    """

    def __init__(
        self,
        columns: Mapping[str, Array],
        glances: Floats | None,
        grouping: Grouping,
        rate: int,
        tasks: bool,
    ) -> None:
        self.grouping = grouping
        self.rates: dict[str, Flags] = {}
        self.resampled: dict[str, Resampled] = {}
        self._averaged: dict[str, Array] = {}  # For the means, each episode's value.
        for name, metric in all_metrics().items():
            is_measured = metric.column in columns and (not metric.per or metric.per in columns)
            if not is_measured or (name in TASK_ONLY and not tasks):
                continue
            if metric.how == "rate":
                self.rates[name] = columns[metric.column]
            elif metric.how == "ratio":
                self._add_ratio(name, metric, columns)
            elif metric.how == "mean":
                self._add_mean(name, metric, columns)
            else:
                values = columns[metric.column].astype(float, copy=False)
                self.resampled[name] = Resampled(
                    _QUANTILES[metric.how](values, grouping),
                    grouping.contributing(values),
                    statistics.value_range(values),
                )
        if glances is not None:
            self._add_glances(glances, rate)

    def _add_mean(self, name: str, metric: Metric, columns: Mapping[str, Array]) -> None:
        self._averaged[name] = columns[metric.column]
        values = columns[metric.column].astype(float, copy=False)
        replicates = statistics.mean(values, self.grouping)
        rare = metric.rare
        if metric.rare_at_most in columns:
            rare = min(rare, float(columns[metric.rare_at_most].max()))
        if metric.is_risk:  # One event is spread over all episodes of its unit.
            rare *= self.grouping.units / len(values)
        low, high = statistics.extremes(values, self.grouping)
        if name == "return":  # The rare event is a crash halfway through an episode.
            low = min(low, replicates[0] / 2)
        if rare:
            high = max(high, rare)
        lowest, highest = statistics.value_range(values)
        limits = min(lowest, low), max(highest, high)
        units = self.grouping.contributing(values)
        self.resampled[name] = Resampled(replicates, units, limits, (low, high), rare)

    def _add_ratio(self, name: str, metric: Metric, columns: Mapping[str, Array]) -> None:
        events = columns[metric.column].astype(float)
        exposure = columns[metric.per].astype(float)
        exposed = (exposure > 0) & (self.grouping.weights > 0)
        if not exposed.any():
            return
        counted = np.where(exposed, events, np.nan)
        fewest, most = statistics.extremes(counted, self.grouping)
        per_event = metric.scale / np.average(
            exposure[exposed], weights=self.grouping.weights[exposed]
        )
        if metric.rare:  # One more unit might have had no event, or one where none was seen.
            fewest, most = min(fewest, 0), max(most, metric.rare)
        self.resampled[name] = Resampled(
            metric.scale * statistics.ratio(events, exposure, self.grouping),
            self.grouping.contributing(counted),
            metric.bounds,
            (per_event * fewest, per_event * most),
        )

    def _add_glances(self, counts: Floats, rate: int) -> None:
        grouping = self.grouping
        lasting = statistics.survival(counts, grouping)
        units = int(counts.any(axis=(1, 2)).sum()) * grouping.units // grouping.size
        if grouping.is_weighted:
            units = min(units, round(grouping.trials))
        durations = statistics.value_range(np.flatnonzero(counts.any(axis=(0, 1))) / rate)
        for name, level in (("glance_median", 0.5), ("glance_p85", 0.85)):
            quantile = statistics.survival_quantile(lasting, level) / rate
            self.resampled[name] = Resampled(quantile, units, durations)

        longest = lasting.shape[1] - 1
        limit = round(LONG_GLANCE * rate)
        if limit < longest:
            long_share = lasting[:, limit]
        else:  # No glance was followed beyond 2 s, so none is known to be that long.
            long_share = np.where(np.isnan(lasting[:, 0]), np.nan, 0.0)
        by_group = counts[..., limit + 1 :].sum((1, 2)) / np.maximum(counts.sum((1, 2)), 1)
        unseen = 0.0, max(by_group.max(), 0.5)
        self.resampled["glance_over_2s_share"] = Resampled(long_share, units, (0, 1), unseen)

    def add_score(self, zero: Scores, one: Scores) -> None:
        """Add the score, which is the return on the scale between two reference agents."""
        own = self.resampled["return"]
        origin = zero.resampled["return"].replicates
        scale = one.resampled["return"].replicates - origin
        if (scale > 0).all():
            lowest, highest = (np.array(own.limits) - origin[0]) / scale[0]
            replicates = (own.replicates - origin) / scale
            self.resampled["score"] = Resampled(replicates, own.units, (lowest, highest))

    def estimates(self) -> dict[str, Estimate]:
        """Each metric that is defined, with its interval."""
        found = {name: self.grouping.share(flags) for name, flags in self.rates.items()}
        for name, resampled in self.resampled.items():
            if self._is_share_of_zero(name):
                found[name] = statistics.exact_interval(0.0, self.grouping.trials)
            else:
                found[name] = resampled.estimate()
        if "nhtsa_total_rate" in self.rates:
            found |= nhtsa.panel_chances(self.rates, self.grouping)
        return _defined_in_order(found)

    def _is_share_of_zero(self, name: str) -> bool:
        """Resampling zeros shows no doubt, so such a share gets the interval of a rate."""
        return all_metrics()[name].bounds == (0, 1) and self.resampled[name].replicates[0] == 0

    def minus(self, other: Scores) -> dict[str, Estimate]:
        """The paired difference in each metric that both agents have."""
        found = {
            name: statistics.rate_difference(flags, other.rates[name], self.grouping)
            for name, flags in self.rates.items()
            if name in other.rates
        }
        for name in self.resampled.keys() & other.resampled.keys():
            if self._is_share_of_zero(name) and other._is_share_of_zero(name):
                never = np.zeros(len(self.grouping.groups), bool)
                found[name] = statistics.rate_difference(never, never, self.grouping)
            else:
                found[name] = self._difference(name, other).estimate()
        return _defined_in_order(found)

    def _difference(self, name: str, other: Scores) -> Resampled:
        own, theirs = self.resampled[name], other.resampled[name]
        unseen = None
        if name in self._averaged:
            changes = _single(self._averaged[name]).astype(float) - _single(other._averaged[name])
            low, high = statistics.extremes(changes, self.grouping)
            rare = max(own.rare, theirs.rare)
            unseen = (np.fmin(low, -rare), np.fmax(high, rare)) if rare else (low, high)
        elif all_metrics()[name].how == "ratio" and own.unseen and theirs.unseen:
            unseen = own.unseen[0] - theirs.unseen[1], own.unseen[1] - theirs.unseen[0]
        limits = own.limits[0] - theirs.limits[1], own.limits[1] - theirs.limits[0]
        units = min(own.units, theirs.units)
        return Resampled(own.replicates - theirs.replicates, units, limits, unseen)

    def ratios(self, other: Scores) -> dict[str, Estimate]:
        """The paired ratio of each rate and risk, and of each count by distance or time."""
        own, theirs = self.estimates(), other.estimates()
        found = {}
        for name, metric in all_metrics().items():
            if name not in own or name not in theirs:
                continue
            if metric.how == "rate":
                found[name] = risk_ratio(self.rates[name], other.rates[name], self.grouping)
            elif metric.is_risk or (metric.how == "ratio" and metric.rare and not metric.signed):
                samples = self.resampled[name].replicates, other.resampled[name].replicates
                found[name] = ratio_of(own[name], theirs[name], *samples)
        return found

    def stored(self) -> dict[str, Any]:
        """These scores as plain data for JSON, from which `restored` gives the same contrasts."""
        resampled = {
            name: {
                "replicates": _as_text(part.replicates),
                "units": int(part.units),
                "limits": _as_text(np.array(part.limits, float)),
                "unseen": part.unseen and _as_text(np.array(part.unseen, float)),
                "rare": part.rare,
            }
            for name, part in self.resampled.items()
        }
        return {
            "rates": {name: _as_text(np.packbits(flags)) for name, flags in self.rates.items()},
            "averaged": {name: _as_text(_single(x)) for name, x in self._averaged.items()},
            "resampled": resampled,
        }

    @classmethod
    def restored(cls, stored: Mapping[str, Any], grouping: Grouping) -> Scores:
        """The scores that `stored` came from."""
        scores = cls({}, None, grouping, 0, tasks=False)
        for name, text in stored["rates"].items():
            bits = np.unpackbits(_from_text(text, np.uint8), count=len(grouping.groups))
            scores.rates[name] = bits.astype(bool)
        for name, text in stored["averaged"].items():
            scores._averaged[name] = _from_text(text, np.float32)
        for name, part in stored["resampled"].items():
            scores.resampled[name] = Resampled(
                _from_text(part["replicates"], np.float64),
                part["units"],
                _span_from_text(part["limits"]),
                part["unseen"] and _span_from_text(part["unseen"]),
                part["rare"],
            )
        return scores


def _single(values: Array) -> Floats:
    """Episodes are paired in single precision, which halves what a sweep must store of them."""
    return values.astype(np.float32, copy=False)


def _as_text(values: Array) -> str:
    return b64encode(values.tobytes()).decode()


def _from_text(text: str, dtype: type[np.generic]) -> Array:
    return np.frombuffer(b64decode(text), dtype)


def _span_from_text(text: str) -> Span:
    low, high = _from_text(text, np.float64).tolist()
    return low, high


def _defined_in_order(found: dict[str, Estimate]) -> dict[str, Estimate]:
    """Leave out the metrics that are undefined, such as an impact speed without a collision."""
    return {
        name: found[name]
        for name in all_metrics()
        if name in found and math.isfinite(found[name].value)
    }

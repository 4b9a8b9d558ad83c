"""The metrics: which measure each one summarises, and how."""

import math
from base64 import b64decode, b64encode
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import numpy as np
from scipy.special import bdtrc

from drivesim.core.compiled import Array
from drivesim.evaluation.scoring import benefit, realism, statistics
from drivesim.evaluation.scoring.glances import ATTEND_FULL, LONG_GLANCE, NHTSA_NEEDED, NHTSA_PANEL
from drivesim.evaluation.scoring.ratios import ratio_of, risk_ratio
from drivesim.evaluation.scoring.statistics import Estimate, Grouping
from drivesim.sim.metric import SHARE, Metric
from drivesim.sim.scenario import Scenario, scenarios

_FIRST = {
    "return": Metric("Return", "", "mean", "return", signed=True),
    "score": Metric("Score, eyes on road to optimum", SHARE, "derived", signed=True),
    "collision_rate": Metric("Episodes with a collision", SHARE, "rate", "collided"),
}
_GLANCES = {
    "off_road_share": Metric("Time with eyes off the road", SHARE, "mean", "off_road_share"),
    "task_share": Metric("Time at work on the task", SHARE, "mean", "task_share"),
    "glance_count": Metric("Glances per episode", "", "mean", "glance_count"),
    "glance_median": Metric("Glance, median", "s", "glances"),
    "glance_p85": Metric("Glance, 85th percentile", "s", "glances"),
    "glance_over_2s_share": Metric("Glances over 2 s", SHARE, "glances"),
    "attend_min": Metric(
        "AttenD buffer, minimum", "s", "mean", "attend_min", most=ATTEND_FULL, rare=0.5
    ),
    "attend_empty_share": Metric(
        "Time with AttenD buffer empty", SHARE, "mean", "attend_empty_share", rare=0.02
    ),
    "task_duration": Metric("Time to finish the task", "s", "mean", "task_duration"),
    "off_road_time": Metric("Eyes off the road per task", "s", "mean", "off_road_time"),
    "nhtsa_long_rate": Metric("NHTSA: at most 15% over 2 s", SHARE, "rate", "nhtsa_long_ok"),
    "nhtsa_mean_rate": Metric("NHTSA: mean at most 2 s", SHARE, "rate", "nhtsa_mean_ok"),
    "nhtsa_total_rate": Metric("NHTSA: total at most 12 s", SHARE, "rate", "nhtsa_total_ok"),
    "nhtsa_long_pass": Metric("NHTSA: panel passes on long glances", SHARE, "derived"),
    "nhtsa_mean_pass": Metric("NHTSA: panel passes on the mean", SHARE, "derived"),
    "nhtsa_total_pass": Metric("NHTSA: panel passes on the total", SHARE, "derived"),
}
_TASK_ONLY = ("off_road_time", "nhtsa_long_rate", "nhtsa_mean_rate", "nhtsa_total_rate")
_SUMMARIES = {
    "mean": statistics.mean,
    "median": statistics.median,
    "iqm": statistics.interquartile_mean,
}


def all_metrics() -> dict[str, Metric]:
    """The metrics of every scenario by name, in the order of the tables."""
    registered: tuple[Any, ...] = tuple(scenarios().values())
    return _metrics_of(registered)


@cache
def _metrics_of(homes: tuple[type[Scenario], ...]) -> dict[str, Metric]:
    own = dict(item for home in homes for item in home.measures.metrics.items())
    spreads = dict(item for home in homes for item in home.measures.distributions.items())
    risks = {name: x for name, x in own.items() if x.how in ("rate", "ratio")}
    return _FIRST | benefit.METRICS | risks | own | realism.metrics_of(spreads) | _GLANCES


def in_table_order(names: Collection[str], *, learner: bool) -> list[str]:
    """Safety and behaviour come first, and the return last, unless a learner drives."""
    present = [name for name in all_metrics() if name in names]
    return sorted(present, key=lambda name: name in ("return", "score") and not learner)


class Scores:
    """One agent's metrics. `tasks` says whether each episode is one task in NHTSA's sense."""

    def __init__(
        self,
        columns: Mapping[str, Array],
        glances: Array | None,
        grouping: Grouping,
        rate: int,
        tasks: bool,
    ) -> None:
        self.columns, self.grouping = columns, grouping
        self.replicates: dict[str, tuple[Array, int]] = {}  # with how many groups contributed
        self.rates = {}
        self._unseen: dict[str, tuple[float, float]] = {}  # see `statistics.interval`
        for name, metric in all_metrics().items():
            known = metric.column in columns and (not metric.per or metric.per in columns)
            if not known or (name in _TASK_ONLY and not tasks):
                continue
            if metric.how == "rate":
                self.rates[name] = columns[metric.column]
            elif metric.how == "ratio":
                self._add_ratio(name, metric)
            else:
                values = columns[metric.column].astype(float, copy=False)
                replicates = _SUMMARIES[metric.how](values, grouping)
                self.replicates[name] = replicates, grouping.contributing(values)
                if metric.how == "mean":
                    low, high = statistics.extremes(values, grouping)
                    crashed = replicates[0] / 2 if name == "return" else low  # halfway through
                    self._unseen[name] = min(low, crashed), max(high, metric.rare)
        if glances is not None:
            lasting = statistics.survival(glances, grouping)
            groups = int(glances.any(axis=(1, 2)).sum()) * grouping.units // grouping.size
            at_limit = min(round(LONG_GLANCE * rate), lasting.shape[1] - 1)
            # Where no glance was followed to 2 s, none is known to be that long.
            long = lasting[:, at_limit] * (at_limit < lasting.shape[1] - 1)
            self.replicates |= {
                "glance_median": (statistics.survival_quantile(lasting, 0.5) / rate, groups),
                "glance_p85": (statistics.survival_quantile(lasting, 0.85) / rate, groups),
                "glance_over_2s_share": (long, groups),
            }
            shares = glances[..., at_limit + 1 :].sum((1, 2)) / np.maximum(glances.sum((1, 2)), 1)
            self._unseen["glance_over_2s_share"] = 0.0, max(shares.max(), 0.5)

    def _add_ratio(self, name: str, metric: Metric) -> None:
        top, bottom = (self.columns[key].astype(float) for key in (metric.column, metric.per))
        if (exposed := bottom > 0).any():
            self.replicates[name] = (
                metric.scale * statistics.ratio(top, bottom, self.grouping),
                self.grouping.contributing(np.where(exposed, top, np.nan)),
            )
            usual = metric.scale / bottom[exposed].mean()
            low, high = statistics.extremes(np.where(exposed, top, np.nan), self.grouping)
            self._unseen[name] = usual * min(low, 0), usual * max(high, metric.rare)

    def stored(self) -> dict[str, Any]:
        """All that `minus` and `ratios` need, as plain data."""
        return {
            "episodes": len(self.grouping.groups),
            "rates": {name: _packed(np.packbits(hit)) for name, hit in self.rates.items()},
            "replicates": {
                name: [_packed(values.astype("<f4")), float(values[0]).hex(), int(groups)]
                for name, (values, groups) in self.replicates.items()
            },
            "unseen": {name: [float(x).hex() for x in ends] for name, ends in self._unseen.items()},
        }

    @classmethod
    def restored(cls, stored: Mapping[str, Any], grouping: Grouping) -> Scores:
        """The scores that `stored` came from, without their measures."""
        scores = cls({}, None, grouping, 0, tasks=False)
        for name, text in stored["rates"].items():
            bits = np.frombuffer(b64decode(text), np.uint8)
            scores.rates[name] = np.unpackbits(bits, count=stored["episodes"]).astype(bool)
        for name, (text, value, groups) in stored["replicates"].items():
            others = np.frombuffer(b64decode(text), "<f4")[1:]
            scores.replicates[name] = np.append(float.fromhex(value), others.astype(float)), groups
        for name, (low, high) in stored["unseen"].items():
            scores._unseen[name] = float.fromhex(low), float.fromhex(high)
        return scores

    def ratios(self, other: Scores) -> dict[str, Estimate]:
        """Paired risk ratios of the rates, and ratios of events by distance or time."""
        found = {
            name: risk_ratio(hit, other.rates[name], self.grouping.trials)
            for name, hit in self.rates.items()
            if name in other.rates
        }
        own, theirs = self.estimates(), other.estimates()
        for name in own.keys() & theirs.keys():
            if all_metrics()[name].how == "ratio" and not all_metrics()[name].signed:
                pair = self.replicates[name][0], other.replicates[name][0]
                found[name] = ratio_of(own[name], theirs[name], *pair)
        return {name: found[name] for name in all_metrics() if name in found}

    def rescale(self, zero: Scores, one: Scores) -> None:
        """Add the score: the return on a scale between two reference agents."""
        own, low, high = (scores.replicates["return"][0] for scores in (self, zero, one))
        if (high - low > 0).all():
            self.replicates["score"] = (own - low) / (high - low), self.grouping.units

    def estimates(self) -> dict[str, Estimate]:
        """Each metric that is defined, with its interval."""
        trials = self.grouping.trials
        found = {
            name: statistics.exact_interval(hit.mean(), trials) for name, hit in self.rates.items()
        }
        for name, (replicates, groups) in self.replicates.items():
            found[name] = statistics.interval(
                replicates, groups, all_metrics()[name].bounds, self._unseen.get(name)
            )
            if all_metrics()[name].bounds == (0, 1) and replicates[0] == 0:
                found[name] = statistics.exact_interval(
                    0.0, trials
                )  # resampling zeros shows no doubt
        for name in [name for name in self.rates if name.startswith("nhtsa")]:
            chances = bdtrc(NHTSA_NEEDED - 1, NHTSA_PANEL, np.array(found[name]))
            found[name.replace("rate", "pass")] = Estimate(*chances.tolist())
        return _in_order(found)

    def minus(self, other: Scores) -> dict[str, Estimate]:
        """Paired differences on the shared episodes."""
        found = {
            name: statistics.rate_difference(hit, other.rates[name], self.grouping.trials)
            for name, hit in self.rates.items()
            if name in other.rates
        }
        for name in self.replicates.keys() & other.replicates.keys():
            (own, groups), (theirs, their_groups) = self.replicates[name], other.replicates[name]
            metric, unseen = all_metrics()[name], None
            if metric.how == "mean" and not self.columns:  # as stored with a sweep's cell
                unseen = (
                    self._unseen[name][0] - other._unseen[name][1],
                    self._unseen[name][1] - other._unseen[name][0],
                )
            elif metric.how == "mean":
                changes = self.columns[metric.column] - other.columns[metric.column].astype(float)
                low, high = statistics.extremes(changes, self.grouping)
                unseen = np.fmin(low, -metric.rare), np.fmax(high, metric.rare)
            elif metric.how == "ratio":
                unseen = -other._unseen[name][1], self._unseen[name][1]
            found[name] = statistics.interval(
                own - theirs, min(groups, their_groups), (-math.inf, math.inf), unseen
            )
            if all_metrics()[name].bounds == (0, 1) and own[0] == theirs[0] == 0:
                never = np.zeros(1, bool)
                found[name] = statistics.rate_difference(never, never, self.grouping.trials)
        return _in_order(found)


def _packed(values: Array) -> str:
    return b64encode(values.tobytes()).decode()


def _in_order(found: dict[str, Estimate]) -> dict[str, Estimate]:
    """Without the metrics that are undefined, such as an impact speed without a collision."""
    return {
        name: found[name]
        for name in all_metrics()
        if name in found and math.isfinite(found[name].value)
    }

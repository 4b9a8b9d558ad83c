"""The metrics: which measure each one summarises, and how."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import bdtrc

from drivesim.core.compiled import Array
from drivesim.evaluation.scoring import benefit, statistics
from drivesim.evaluation.scoring.glances import ATTEND_FULL, LONG_GLANCE, NHTSA_NEEDED, NHTSA_PANEL
from drivesim.evaluation.scoring.statistics import Estimate, Grouping
from drivesim.scenarios import SHARE, Metric, scenarios

_FIRST = {
    "return": Metric("Return", "", "mean", "return", signed=True),
    "score": Metric("Score, eyes on road to optimum", SHARE, "derived", signed=True),
    "off_road_share": Metric("Time with eyes off the road", SHARE, "mean", "off_road_share"),
    "collision_rate": Metric("Episodes with a collision", SHARE, "rate", "collided"),
}
_GLANCES = {
    "task_share": Metric("Time at work on the task", SHARE, "mean", "task_share"),
    "glance_count": Metric("Glances per episode", "", "mean", "glance_count"),
    "glance_median": Metric("Glance, median", "s", "glances"),
    "glance_p85": Metric("Glance, 85th percentile", "s", "glances"),
    "glance_over_2s_share": Metric("Glances over 2 s", SHARE, "glances"),
    "attend_min": Metric("AttenD buffer, minimum", "s", "mean", "attend_min", most=ATTEND_FULL),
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
    own = (item for home in scenarios().values() for item in home.measures.metrics.items())
    return _FIRST | benefit.METRICS | dict(own) | _GLANCES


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
            self._unseen["glance_over_2s_share"] = 0.0, shares.max()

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

    def rescale(self, zero: "Scores", one: "Scores") -> None:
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

    def minus(self, other: "Scores") -> dict[str, Estimate]:
        """Paired differences on the shared episodes."""
        found = {
            name: statistics.rate_difference(hit, other.rates[name], self.grouping.trials)
            for name, hit in self.rates.items()
            if name in other.rates
        }
        for name in self.replicates.keys() & other.replicates.keys():
            (own, groups), (theirs, their_groups) = self.replicates[name], other.replicates[name]
            metric, unseen = all_metrics()[name], None
            if metric.how == "mean":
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


def _in_order(found: dict[str, Estimate]) -> dict[str, Estimate]:
    """Without the metrics that are undefined, such as an impact speed without a collision."""
    return {
        name: found[name]
        for name in all_metrics()
        if name in found and math.isfinite(found[name].value)
    }

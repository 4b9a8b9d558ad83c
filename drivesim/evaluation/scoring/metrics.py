"""The metrics that all scenarios share, and the order of all metrics in a table."""

from collections.abc import Collection
from functools import cache

from drivesim.core.errors import unknown
from drivesim.evaluation.scoring import benefit, realism
from drivesim.evaluation.scoring.glances import ATTEND_FULL
from drivesim.sim.measures import Spread
from drivesim.sim.metric import SHARE, Metric
from drivesim.sim.scenario import scenarios

_FIRST = {
    "return": Metric("Return", "", "mean", "return", signed=True),
    "score": Metric("Score, from never looking away to the optimum", SHARE, "derived", signed=True),
    "collision_rate": Metric("Episodes with a collision", SHARE, "rate", "collided"),
}
_GLANCES = {
    "off_road_share": Metric("Time with eyes off the road", SHARE, "mean", "off_road_share"),
    "task_share": Metric("Time at work on the task", SHARE, "mean", "task_share"),
    "glance_count": Metric("Glances per episode", "", "mean", "glance_count"),
    "glance_median": Metric("Glance duration, median", "s", "glances"),
    "glance_p85": Metric("Glance duration, 85th percentile", "s", "glances"),
    "glance_over_2s_share": Metric("Glances over 2 s", SHARE, "glances"),
    "attend_min": Metric(
        "AttenD buffer, minimum", "s", "mean", "attend_min", most=ATTEND_FULL, rare=0.5
    ),
    "attend_empty_share": Metric(
        "Time with AttenD buffer empty", SHARE, "mean", "attend_empty_share", rare=0.1
    ),
    "task_duration": Metric("Time to finish the task", "s", "mean", "task_duration"),
    "off_road_time": Metric("Time with eyes off the road per task", "s", "mean", "off_road_time"),
    "nhtsa_long_rate": Metric(
        "Drivers who meet NHTSA's long-glance criterion", SHARE, "rate", "nhtsa_long_ok"
    ),
    "nhtsa_mean_rate": Metric(
        "Drivers who meet NHTSA's mean-glance criterion", SHARE, "rate", "nhtsa_mean_ok"
    ),
    "nhtsa_total_rate": Metric(
        "Drivers who meet NHTSA's total-time criterion", SHARE, "rate", "nhtsa_total_ok"
    ),
    "nhtsa_long_pass": Metric(
        "Chance that an NHTSA panel passes on long glances", SHARE, "derived"
    ),
    "nhtsa_mean_pass": Metric("Chance that an NHTSA panel passes on mean glance", SHARE, "derived"),
    "nhtsa_total_pass": Metric("Chance that an NHTSA panel passes on total time", SHARE, "derived"),
}

TASK_ONLY = ("off_road_time", "nhtsa_long_rate", "nhtsa_mean_rate", "nhtsa_total_rate")
"""The metrics that have a meaning only where each episode is one task in NHTSA's sense."""


def all_metrics() -> dict[str, Metric]:
    """The metrics of every scenario by name, in the order of the tables."""
    return _metrics_of(tuple(scenarios()))


@cache
def _metrics_of(names: tuple[str, ...]) -> dict[str, Metric]:
    own: dict[str, Metric] = {}
    spreads: dict[str, Spread] = {}
    for name in names:
        own |= scenarios()[name].measures.metrics
        spreads |= scenarios()[name].measures.distributions
    risks = {name: metric for name, metric in own.items() if metric.how in ("rate", "ratio")}
    return _FIRST | benefit.METRICS | risks | own | realism.metrics_of(spreads) | _GLANCES


def check_metrics(names: Collection[str]) -> None:
    """Refuse a name that is not a metric's."""
    for name in names:
        if name not in all_metrics():
            raise unknown("metric", name, all_metrics())


def in_table_order(names: Collection[str], *, learner: bool) -> list[str]:
    """Safety and behaviour come first and the return comes last, unless a learner drives."""
    present = [name for name in all_metrics() if name in names]
    return sorted(present, key=lambda name: name in ("return", "score") and not learner)

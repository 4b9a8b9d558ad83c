"""The metrics that all scenarios share, and the order of all metrics in a table."""

from collections.abc import Collection
from functools import cache

from drivesim.core import attend
from drivesim.core.errors import unknown
from drivesim.evaluation.scoring import benefit, exposure, realism, takeover
from drivesim.sim.measures import Spread
from drivesim.sim.metric import SHARE, Group, Metric, Rank
from drivesim.sim.scenario import scenarios

_FIRST = {
    "return": Metric(
        "Total reward per episode",
        "",
        "mean",
        "return",
        signed=True,
        meaning="The sum of an episode's rewards, which is what a learning agent maximises. "
        "Higher is better.",
        group=Group.REWARD,
        rank=Rank.DETAIL,
        noun="the total reward per episode",
    ),
    "score": Metric(
        "Reward score, from never looking away to the optimum",
        SHARE,
        "derived",
        signed=True,
        meaning="The total reward on a scale from a driver who never looks away (0%) to the "
        "optimal driver (100%), on the same episodes.",
        group=Group.REWARD,
        rank=Rank.DETAIL,
        noun="the score",
    ),
    "collision_rate": Metric(
        "Episodes with a collision",
        SHARE,
        "rate",
        "collided",
        meaning="The share of episodes in which the car hits the car ahead or a barrier.",
        group=Group.CRASHES,
        rank=Rank.OUTCOME,
        noun="the collision rate",
    ),
}
_GLANCES = {
    "off_road_share": Metric(
        "Time with eyes off the road",
        SHARE,
        "mean",
        "off_road_share",
        meaning="The share of the time driven in which the driver looks away from the road.",
        group=Group.GLANCES,
        noun="the share of time with eyes off the road",
    ),
    "task_share": Metric(
        "Time at work on the secondary task",
        SHARE,
        "mean",
        "task_share",
        meaning="For a task that never ends, the share of time spent looking at it, without the "
        "shifts of gaze.",
        group=Group.GLANCES,
        rank=Rank.DETAIL,
        noun="the share of time at work on the task",
    ),
    "glance_count": Metric(
        "Glances off the road per episode",
        "",
        "mean",
        "glance_count",
        meaning="A glance is an unbroken stretch with the eyes off the road.",
        group=Group.GLANCES,
        rank=Rank.DETAIL,
        noun="the number of glances per episode",
    ),
    "glance_median": Metric(
        "Glance duration, median",
        "s",
        "glances",
        meaning="Half of all glances off the road are shorter than this. A glance that the "
        "episode's end cuts off counts as lasting at least that long.",
        group=Group.GLANCES,
        noun="the median glance duration",
    ),
    "glance_p85": Metric(
        "Glance duration, 85th percentile",
        "s",
        "glances",
        meaning="Of all glances off the road, 85% are shorter than this.",
        group=Group.GLANCES,
        rank=Rank.DETAIL,
        noun="the 85th percentile of glance duration",
    ),
    "glance_over_2s_share": Metric(
        "Glances that last over 2 s",
        SHARE,
        "glances",
        meaning="The share of all glances off the road that last longer than 2 s.",
        group=Group.GLANCES,
        noun="the share of glances over 2 s",
    ),
    "attend_min": Metric(
        "Lowest level of the AttenD attention buffer",
        "s",
        "mean",
        "attend_min",
        most=attend.FULL,
        rare=0.5,
        meaning="AttenD's buffer of 2 s drains while the eyes are off the road, and refills when "
        "they are back. This is the mean of each episode's lowest level, and 0 means "
        "distracted.",
        group=Group.GLANCES,
        rank=Rank.DETAIL,
        noun="the lowest level of the AttenD buffer",
    ),
    "attend_empty_share": Metric(
        "Time distracted, by the AttenD buffer",
        SHARE,
        "mean",
        "attend_empty_share",
        rare=0.1,
        meaning="The share of time in which AttenD's buffer is empty. The buffer holds 2 s, "
        "drains while the eyes are off the road, and refills when they are back.",
        group=Group.GLANCES,
        rank=Rank.DETAIL,
        noun="the share of time distracted",
    ),
    "task_duration": Metric(
        "Time to finish the task",
        "s",
        "mean",
        "task_duration",
        meaning="The mean time that the driver needs for the secondary task, including the looks "
        "back at the road. Episodes that end before the task is done are left out.",
        group=Group.TASK,
        noun="the time to finish the task",
    ),
    "off_road_time": Metric(
        "Time with eyes off the road per task",
        "s",
        "mean",
        "off_road_time",
        meaning="The sum of one task's glances. NHTSA's guidelines allow 12 s.",
        group=Group.TASK,
        rank=Rank.DETAIL,
        noun="the time with eyes off the road per task",
    ),
    "nhtsa_pass": Metric(
        "Chance that the task passes NHTSA's rule",
        SHARE,
        "derived",
        meaning="The chance that, in one panel of 24 such drivers, each of NHTSA's three criteria "
        "is met by at least 21.",
        group=Group.TASK,
        rank=Rank.OUTCOME,
        noun="the chance that the task passes NHTSA's rule",
    ),
    "nhtsa_long_rate": Metric(
        "Drivers who meet NHTSA's long-glance criterion",
        SHARE,
        "rate",
        "nhtsa_long_ok",
        meaning="The share of tasks in which at most 15% of the glances, rounded up, last over 2 "
        "s.",
        group=Group.TASK,
        rank=Rank.DETAIL,
        noun="the share of drivers who meet NHTSA's long-glance criterion",
    ),
    "nhtsa_mean_rate": Metric(
        "Drivers who meet NHTSA's mean-glance criterion",
        SHARE,
        "rate",
        "nhtsa_mean_ok",
        meaning="The share of tasks in which the mean glance lasts at most 2 s.",
        group=Group.TASK,
        rank=Rank.DETAIL,
        noun="the share of drivers who meet NHTSA's mean-glance criterion",
    ),
    "nhtsa_total_rate": Metric(
        "Drivers who meet NHTSA's total-time criterion",
        SHARE,
        "rate",
        "nhtsa_total_ok",
        meaning="The share of tasks that are finished with at most 12 s of glances in all.",
        group=Group.TASK,
        rank=Rank.DETAIL,
        noun="the share of drivers who meet NHTSA's total-time criterion",
    ),
    "nhtsa_long_pass": Metric(
        "Chance that an NHTSA panel passes on long glances",
        SHARE,
        "derived",
        meaning="The chance that at least 21 of 24 such drivers meet the long-glance criterion.",
        group=Group.TASK,
        rank=Rank.DETAIL,
        noun="the chance that an NHTSA panel passes on long glances",
    ),
    "nhtsa_mean_pass": Metric(
        "Chance that an NHTSA panel passes on mean glance",
        SHARE,
        "derived",
        meaning="The chance that at least 21 of 24 such drivers meet the mean-glance criterion.",
        group=Group.TASK,
        rank=Rank.DETAIL,
        noun="the chance that an NHTSA panel passes on mean glance",
    ),
    "nhtsa_total_pass": Metric(
        "Chance that an NHTSA panel passes on total time",
        SHARE,
        "derived",
        meaning="The chance that at least 21 of 24 such drivers meet the total-time criterion.",
        group=Group.TASK,
        rank=Rank.DETAIL,
        noun="the chance that an NHTSA panel passes on total time",
    ),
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
    return (
        _FIRST
        | exposure.METRICS
        | takeover.METRICS
        | benefit.METRICS
        | risks
        | own
        | realism.metrics_of(spreads)
        | _GLANCES
    )


def check_metrics(names: Collection[str]) -> None:
    """Refuse a name that is not a metric's."""
    for name in names:
        if name not in all_metrics():
            raise unknown("metric", name, all_metrics())


def in_table_order(names: Collection[str], *, learner: bool) -> list[str]:
    """Safety and behaviour come first and the return comes last, unless a learner drives."""
    present = [name for name in all_metrics() if name in names]
    return sorted(present, key=lambda name: name in ("return", "score") and not learner)

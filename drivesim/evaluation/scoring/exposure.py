"""Risk for a stated exposure: per task against the same time without it, and per kilometre."""

from collections.abc import Mapping

import numpy as np

from drivesim.core.types import Array
from drivesim.sim.metric import Group, Metric, Rank

_MILLION_KM = 1e9  # m


def _excess(events: str, column: str) -> Metric:
    return Metric(
        f"Extra {events} per task",
        "",
        "mean",
        column,
        signed=True,
        rare=1,
        meaning=f"The {events} during a task, less those of the same driver on the same road for "
        "the same time without the task.",
        group=Group.TASK,
        rank=Rank.ANSWER,
        noun=f"the number of extra {events} per task",
    )


METRICS = {
    "crashes_per_million_km": Metric(
        "Rear-end crashes per million km",
        "",
        "mean",
        "crashes_per_million_km",
        is_risk=True,
        meaning="The conflicts per million km, which are a setting, times the simulated chance of "
        "a crash in a conflict. Any crashes in simulated ordinary driving are added.",
        group=Group.CRASHES,
        rank=Rank.ANSWER,
        noun="the number of crashes per million km",
    ),
    "excess_departures": _excess("lane departures", "excess_departures"),
    "excess_collisions": _excess("collisions", "excess_collisions"),
}


def excess(with_task: Mapping[str, Array], without: Mapping[str, Array]) -> dict[str, Array]:
    """Each task's extra events, from the measures of the drives with it and without it."""
    found = {"excess_collisions": with_task["collided"].astype(np.int8) - without["collided"]}
    if "departures" in with_task:
        found["departures_without_task"] = without["departures"]
        found["excess_departures"] = with_task["departures"] - without["departures"]
    return found


def crash_rate(
    conflicts: Mapping[str, Array], ordinary: Mapping[str, Array], conflicts_per_million_km: Array
) -> dict[str, Array]:
    """Each episode's part in the rear-end crashes per million km, which are the parts' mean."""
    in_conflict, otherwise = (~np.isnan(drives["impact_speed"]) for drives in (conflicts, ordinary))
    episodes_per_million_km = _MILLION_KM / max(ordinary["distance"].mean(), 1.0)
    return {
        "ordinary_distance": ordinary["distance"],
        "ordinary_crash": otherwise,
        "crashes_per_million_km": conflicts_per_million_km * in_conflict
        + episodes_per_million_km * otherwise,
    }

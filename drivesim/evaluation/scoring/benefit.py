"""What assistance is worth: the same episodes without it, and what it does in ordinary driving."""

from collections.abc import Mapping

import numpy as np

from drivesim.core.types import Array
from drivesim.sim.metric import SHARE, Metric

_HOUR = 3600  # s

METRICS = {
    "unassisted_collision_rate": Metric(
        "Episodes with a collision without assistance", SHARE, "rate", "unassisted_collided"
    ),
    "crashes_avoided": Metric(
        "Crashes avoided by assistance, net",
        SHARE,
        "ratio",
        "crash_avoided",
        signed=True,
        most=1,
        rare=1,
        per="unassisted_collided",
    ),
    "impact_speed_saved": Metric(
        "Impact speed saved, per crash without assistance",
        "m/s",
        "mean",
        "impact_speed_saved",
        signed=True,
        rare=10,
        rare_at_most="start_speed",
    ),
    "departures_avoided": Metric(
        "Lane departures avoided by assistance, net",
        SHARE,
        "ratio",
        "departures_avoided",
        signed=True,
        most=1,
        rare=1,
        per="unassisted_departures",
    ),
    "warnings_per_hour": Metric(
        "Warnings in ordinary driving",
        "1/h",
        "ratio",
        "ordinary_warnings",
        rare=1,
        per="ordinary_time",
        scale=_HOUR,
    ),
    "interventions_per_hour": Metric(
        "Interventions in ordinary driving",
        "1/h",
        "ratio",
        "ordinary_interventions",
        rare=1,
        per="ordinary_time",
        scale=_HOUR,
    ),
}


def benefit(
    assisted: Mapping[str, Array], unassisted: Mapping[str, Array], ordinary: Mapping[str, Array]
) -> dict[str, Array]:
    """The measures behind `METRICS`, from the measures of an agent's three sets of drives."""
    crashed = unassisted["collided"]
    found = {
        "unassisted_collided": crashed,
        "crash_avoided": crashed.astype(np.int8) - assisted["collided"],
        "ordinary_warnings": ordinary["warnings"],
        "ordinary_interventions": ordinary["interventions"],
        "ordinary_time": ordinary["time_driven"],
    }
    if "impact_speed" in assisted:
        # A crash that is avoided saves all of its speed.
        remaining = np.nan_to_num(assisted["impact_speed"])
        found["impact_speed_saved"] = unassisted["impact_speed"] - remaining
    if "departures" in assisted:
        found["unassisted_departures"] = unassisted["departures"]
        found["departures_avoided"] = unassisted["departures"] - assisted["departures"]
    return found

"""What assistance is worth: the same episodes without it, and what it does in ordinary driving."""

from collections.abc import Mapping

import numpy as np

from drivesim.core.types import Array
from drivesim.sim.metric import SHARE, Group, Metric, Rank

_HOUR = 3600  # s

METRICS = {
    "unassisted_collision_rate": Metric(
        "Episodes with a collision without assistance",
        SHARE,
        "rate",
        "unassisted_collided",
        meaning="The share of episodes with a collision when the same drivers drive the same "
        "episodes with the assistance switched off.",
        group=Group.ASSISTANCE,
        rank=Rank.OUTCOME,
        noun="the collision rate without assistance",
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
        meaning="The crashes that the assistance avoids, less those that it causes, as a share "
        "of the crashes without it.",
        group=Group.ASSISTANCE,
        rank=Rank.ANSWER,
        noun="the share of crashes that assistance avoided",
    ),
    "injuries_avoided": Metric(
        "Injuries avoided by assistance, net",
        SHARE,
        "ratio",
        "injury_risk_saved",
        signed=True,
        most=1,
        rare=0.01,
        per="unassisted_injury_risk",
        meaning="The share of the risk of injury that the assistance removes, both by avoiding "
        "crashes and by making them milder.",
        group=Group.ASSISTANCE,
        rank=Rank.ANSWER,
        noun="the share of injuries that assistance avoided",
    ),
    "impact_speed_saved": Metric(
        "Impact speed saved by assistance",
        "m/s",
        "mean",
        "impact_speed_saved",
        signed=True,
        rare=10,
        rare_at_most="start_speed",
        meaning="How much lower the impact speed is, on average, in the episodes that end in a "
        "crash without assistance. A crash that is avoided saves all of its speed.",
        group=Group.ASSISTANCE,
        rank=Rank.DETAIL,
        noun="the impact speed that assistance saved",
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
        meaning="The lane departures that the assistance avoids, less those that it causes, as a "
        "share of the departures without it.",
        group=Group.ASSISTANCE,
        rank=Rank.ANSWER,
        noun="the share of lane departures that assistance avoided",
    ),
    "warnings_per_hour": Metric(
        "Warnings in ordinary driving",
        "1/h",
        "ratio",
        "ordinary_warnings",
        rare=1,
        per="ordinary_time",
        scale=_HOUR,
        meaning="How often the system warns when the same drivers drive with no emergency ahead. "
        "It measures the nuisance.",
        group=Group.ASSISTANCE,
        rank=Rank.OUTCOME,
        noun="the rate of warnings in ordinary driving",
    ),
    "interventions_per_hour": Metric(
        "Interventions in ordinary driving",
        "1/h",
        "ratio",
        "ordinary_interventions",
        rare=1,
        per="ordinary_time",
        scale=_HOUR,
        meaning="How often the system brakes or steers when the same drivers drive with no "
        "emergency ahead.",
        group=Group.ASSISTANCE,
        noun="the rate of interventions in ordinary driving",
    ),
    "alarms_per_hour": Metric(
        "Warnings and interventions in ordinary driving",
        "1/h",
        "ratio",
        "ordinary_alarms",
        rare=1,
        per="ordinary_time",
        scale=_HOUR,
        meaning="The two rates together, to compare systems that warn with those that act.",
        group=Group.ASSISTANCE,
        rank=Rank.DETAIL,
        noun="the rate of alarms in ordinary driving",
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
        "ordinary_alarms": ordinary["warnings"] + ordinary["interventions"],
        "ordinary_time": ordinary["time_driven"],
    }
    if "impact_speed" in assisted:
        # A crash that is avoided saves all of its speed.
        remaining = np.nan_to_num(assisted["impact_speed"])
        found["impact_speed_saved"] = unassisted["impact_speed"] - remaining
    if "injury_risk" in assisted:
        found["unassisted_injury_risk"] = unassisted["injury_risk"]
        found["injury_risk_saved"] = unassisted["injury_risk"] - assisted["injury_risk"]
    if "departures" in assisted:
        found["unassisted_departures"] = unassisted["departures"]
        found["departures_avoided"] = unassisted["departures"] - assisted["departures"]
    return found

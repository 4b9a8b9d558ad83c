"""Ordinary driving: a run's own settings behind a lead that stages no emergency.

Assistance drives there too, so that its needless warnings and interventions can be counted.
"""

from typing import Any

import numpy as np

from drivesim.core.gaze import ROAD
from drivesim.data.drive import stretches
from drivesim.data.recordings.dataset import Dataset
from drivesim.data.recordings.durations import LONGEST
from drivesim.sim.settings import Settings

LEADS = ("traffic", "stop-and-go")
"""The simulated leads that stage no emergency."""

_LEAD_SETTINGS = ("lead", "lead_speed", "deceleration", "brake_at", "brake_to")
_RECORDING_SETTINGS = ("data", "window_seed", "warm_up", "lead_profiles")

_CONFLICT_BRAKING = 4.0  # m/s², held for a second
_CONFLICT_TTC = 1.5  # s
_MOST_CONFLICTS = 0.2  # of the episodes in a recording of ordinary driving


def _is_conflict(episode: dict[str, np.ndarray], rate: int) -> bool:
    """Whether either car brakes hard in a recorded episode, or the cars nearly collide."""
    speeds = np.stack([episode["speed"], episode["lead_speed"]])
    lost_in_a_second = speeds[:, :-rate] - speeds[:, rate:]
    closing_speed = episode["speed"] - episode["lead_speed"]
    brakes_hard = (lost_in_a_second > _CONFLICT_BRAKING).any()
    nearly_collides = (episode["gap"] < _CONFLICT_TTC * closing_speed).any()
    return bool(brakes_hard or nearly_collides)


def _is_ordinary(data: Dataset, rate: int) -> bool:
    """Whether a recording shows everyday following. A lead without its follower cannot show it."""
    if data.is_lead_profile:
        return False
    conflicts = [_is_conflict(data.episode(index), rate) for index in range(len(data.names))]
    return sum(conflicts) <= _MOST_CONFLICTS * len(conflicts)


def _recorded_glances(data: Dataset, rate: int) -> dict[str, Any]:
    """The settings that impose glances as long and as frequent as those in a recording."""
    durations = [
        min((end - start) / rate, LONGEST)
        for index in range(len(data.names))
        for start, end in stretches(data.episode(index)["gaze"] != ROAD)
    ]
    if not durations:
        return {"glances": 0}
    time_on_road = np.count_nonzero(data.columns["gaze"] == ROAD) / rate
    return {"glances": durations, "road_look": max(time_on_road / len(durations), 0.1)}


def in_ordinary_driving[S: Settings](settings: S) -> S:
    """The settings with an ordinary lead. If the lead is ordinary already, the very same object."""
    given, data = settings.given(), settings.data
    if data is not None:
        if _is_ordinary(data, settings.rate):
            return settings
        if settings.glances == "recorded":
            given |= _recorded_glances(data, settings.rate)
    else:
        values = dict(settings)
        leads = settings.drawn.get("lead", [values["lead"]])
        if all(lead in LEADS for lead in leads):
            has_hard_stops = any(settings.drawn.get("conflict_share", [values["conflict_share"]]))
            return settings.replace(conflict_share=0) if has_hard_stops else settings
    dropped = _LEAD_SETTINGS + _RECORDING_SETTINGS
    # Whatever waits for the conflict has nothing to wait for in ordinary driving.
    kept = {key: x for key, x in given.items() if key not in dropped and x != "conflict"}
    return settings.checked(kept | {"conflict_share": 0})

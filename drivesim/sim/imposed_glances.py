"""The glances that the env imposes on a driver: drawn from durations, or as they were recorded."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from drivesim.core.gaze import ROAD, display_code
from drivesim.core.types import Floats, Ints
from drivesim.sim.settings import Settings

_LEVELS = (np.arange(1000) + 0.5) / 1000
_STEP = 0.04  # s; the stored durations are counted in these steps.


@cache
def stored_durations(display: str) -> tuple[Floats, Floats]:
    """Quantiles (s) of the looks and glances of Schmitt et al.'s driver at 80 km/h.

    They are kept as numbers, so that no change to a driver can change an env.
    """
    stored = json.loads(Path(__file__).with_suffix(".json").read_bytes())[display]
    looks = np.ceil(np.log1p(-_LEVELS) / np.log1p(-stored["leave_chance"]))
    counts = stored["glance_counts"]
    return looks * _STEP, np.repeat(np.arange(len(counts)), counts) * _STEP


def imposed_durations(settings: Settings) -> tuple[Floats, list[Floats]]:
    """Equally likely seconds on the road, and for each driver equally likely seconds away.

    Both are empty if no glances are imposed.
    """
    if settings.display is None or not settings.draws_glances:
        return np.empty(0), []
    looks, usual_glances = stored_durations(settings.display)
    if settings.road_look is not None:
        looks = np.array([settings.road_look])
    if settings.glances == "slqg":
        return looks, [usual_glances]
    given: Any = settings.glances
    has_drivers = isinstance(given, list) and isinstance(given[0], list)
    return looks, [np.array(own, ndmin=1) for own in (given if has_drivers else [given])]


def duration_table(looks: Floats, glances: list[Floats]) -> Floats:
    """The looks and the glances as the one flat table that `eyes` reads.

    It holds the looks, then the places at which each driver's glances begin and the last one's
    end, and then the glances. The places count from the table's start.
    """
    sizes = [len(looks) + len(glances) + 1, *map(len, glances)]
    return np.concatenate([looks, np.cumsum(sizes), *glances])


def recorded_gaze(settings: Settings) -> Ints:
    """The person's gaze `[windows, steps + 1]`, which is empty if the recording has none.

    If the user sets a `display` that the person never looked at, their glances go there instead.
    """
    if settings.windows is None or "gaze" not in settings.windows.columns:
        return np.empty((0, 0), np.int8)
    gaze = settings.windows.columns["gaze"]
    display = display_code(settings.display)
    if not settings.has_task or ("display" in settings.model_fields_set and display not in gaze):
        gaze = np.where(gaze == ROAD, ROAD, display)
    return np.ascontiguousarray(gaze, np.int8)

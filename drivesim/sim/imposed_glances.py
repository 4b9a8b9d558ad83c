"""The glances that the env imposes on a driver: drawn from durations, or as they were recorded."""

import json
from functools import cache
from pathlib import Path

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


def imposed_durations(settings: Settings) -> tuple[Floats, Floats]:
    """Equally likely seconds on the road, and seconds away. Both are empty if none are imposed."""
    if settings.display is None or not settings.draws_glances:
        return np.empty(0), np.empty(0)
    looks, glances = stored_durations(settings.display)
    if settings.road_look is not None:
        looks = np.array([settings.road_look])
    if settings.glances != "slqg":
        glances = np.array(settings.glances, ndmin=1)
    return looks, glances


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

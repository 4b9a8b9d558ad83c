"""Glance habits that the env imposes on a driver, as tables of equally likely durations."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from drivesim.sim.settings import Settings

_LEVELS = (np.arange(1000) + 0.5) / 1000
_STEP = 0.04  # s, in which the stored habits are counted


@cache
def stored_habit(display: str) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles (s) of the looks and glances of Schmitt et al.'s driver at 80 km/h.

    They are kept as numbers, so that no change to a driver can change an env.
    """
    stored = json.loads(Path(__file__).with_suffix(".json").read_bytes())[display]
    looks = np.ceil(np.log1p(-_LEVELS) / np.log1p(-stored["leave_chance"]))
    counts = stored["glance_counts"]
    return looks * _STEP, np.repeat(np.arange(len(counts)), counts) * _STEP


def habit(settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Seconds on the road and seconds away. Both are empty when the agent moves its own eyes."""
    if settings.display is None or settings.glances in ("agent", "recorded"):
        return np.empty(0), np.empty(0)
    looks, away = stored_habit(settings.display)
    if settings.road_look is not None:
        looks = np.array([settings.road_look])
    return looks, away if isinstance(settings.glances, str) else np.array(settings.glances, ndmin=1)

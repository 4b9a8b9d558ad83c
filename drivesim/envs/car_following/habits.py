"""Glance habits that the env imposes on a car follower, as tables of equally likely durations."""

from functools import cache

import numpy as np

from drivesim.core import glances, lateral, slqg
from drivesim.core.gaze import display_code
from drivesim.envs.car_following.settings import CarFollowingSettings
from drivesim.envs.lane_keeping.settings import LaneKeepingSettings
from drivesim.models import shipped_model

_LEVELS = (np.arange(1000) + 0.5) / 1000


@cache
def _slqg_habit(display: str) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles of the shipped SLQG driver's looks at the road and glances away, at 80 km/h."""
    model = shipped_model("slqg")
    rewards = slqg.Rewards(*(model.array(name) for name in slqg.Rewards._fields))
    senses = LaneKeepingSettings.checked({"sensor_noise": model.parameters["sensor_noise"]})
    odds = slqg.stationary_policy(
        np, rewards, senses.conditions, np.array(80 / 3.6), display_code(display)
    )[1]
    chance = glances.switch_chance(odds)
    looks = np.ceil(np.log1p(-_LEVELS) / np.log1p(-chance[0]))
    away = 1 + np.searchsorted(np.cumsum(glances.duration_chance(chance)), _LEVELS)
    return looks * lateral.DT, away * lateral.DT


def habit(settings: CarFollowingSettings) -> tuple[np.ndarray, np.ndarray]:
    """Seconds on the road and seconds away. Both are empty when the agent moves its own eyes."""
    if settings.display is None or settings.glances == "agent":
        return np.empty(0), np.empty(0)
    looks, away = _slqg_habit(settings.display)
    if settings.road_look is not None:
        looks = np.array([settings.road_look])
    return looks, away if settings.glances == "slqg" else np.array(settings.glances, ndmin=1)

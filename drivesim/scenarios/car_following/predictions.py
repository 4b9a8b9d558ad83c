"""What a follower should predict. No shipped driver may be tuned to, or chosen by, these."""

import math
from typing import Any

import numpy as np

from drivesim.core.gaze import ROAD
from drivesim.core.types import Array, Ints, Records
from drivesim.sim.scorecard import (
    FREQUENCY,
    NO_LIMIT,
    PERCENTAGE,
    Effect,
    Found,
    Statistic,
    in_everyday_driving,
    least_rise,
    mean,
    median,
)

_CONFLICTS_PER_MILLION_KM = 120  # About half of the 100-Car study's near-crashes.
_NEAR_CRASH_BRAKING = 4.9  # m/s², or 0.5 g.
_ONSET = 6.0  # s, at which the lead brakes in the condition "incidents".
_NOTICED = 0.5  # m/s; a driver who has lost this much speed has noticed the lead slowing.
_LAMBLE = "Lamble et al. 1999 (abstract)"

# A lead that slows this gently shows no brake lights.
_SLOWING = {"lead": "brake", "deceleration": 0.7, "brake_at": 1, "duration": 20, "episodes": 400}
_SLOWING |= {"speed": 50 / 3.6, "headway": [20 / (50 / 3.6), 40 / (50 / 3.6)]}
_STARING = {"display": "N", "eccentricity": {"N": 90}, "glances": 20, "first_glance": 0}
_REQUEST = {"assist": "acc", "failure": "request", "lead": "brake", "brake_at": 1, "duration": 15}
_REQUEST |= {"speed": 31, "headway": 25 / 31, "acc_headway": 0.8}
_GOODRIDGE = "Goodridge et al. (data)"
_SUDDEN_STOP = {"lead": "brake", "brake_at": 5, "speed": 25, "headway": 2.5, "duration": 15}

CONDITIONS: dict[str, dict[str, Any]] = {
    # The decelerations span those of the leads in real crashes and near-crashes.
    "incidents": {
        "lead": "brake",
        "deceleration": [0.8, 1.5, 2.1, 3.3, 5.6],
        "brake_at": _ONSET,
        "display": ["N", None],
        "duration": 16,
        "episodes": 4000,
    },
    "conflict": {"lead": "conflict", "duration": 15, "episodes": 4000},
    "conflict with task": {"lead": "conflict", "duration": 15, "episodes": 4000, "display": "N"},
    "slowing": _SLOWING,
    "slowing at 90°": _SLOWING | _STARING,
    "request at 3 s": _REQUEST | {"deceleration": 5.55},
    "request at 5 s": _REQUEST | {"deceleration": 2},
    "silent failure": _SUDDEN_STOP | {"assist": "acc", "acc_headway": 2.5, "failure": "silent"},
    "no automation": _SUDDEN_STOP,
}


def _odds_ratio(found: Found) -> float:
    """Of a crash or near-crash, with the eyes off the road for over 2 s against for less."""
    drives = found["incidents"]
    is_event = drives["collided"].astype(bool) | (drives["peak_deceleration"] > _NEAR_CRASH_BRAKING)
    is_exposed = drives["off_road_around_onset"] > 2
    top = np.sum(is_event & is_exposed) * np.sum(~is_event & ~is_exposed)
    bottom = np.sum(is_event & ~is_exposed) * np.sum(~is_event & is_exposed)
    return float(top / bottom) if bottom else math.nan


def _crashes(condition: str) -> Statistic:
    return mean(condition, "collided", _CONFLICTS_PER_MILLION_KM)


PREDICTIONS = (
    Effect(
        "odds_of_long_glances",
        "Odds ratio of a crash or near-crash with the eyes away for over 2 s",
        _odds_ratio,
        1.4,
        2.5,
        "1.9",
        "Klauer et al. 2006 (abstract)",
    ),
    Effect(
        "crash_rate",
        "Rear-end crashes in everyday driving (per million km)",
        in_everyday_driving(_crashes, "conflict", "conflict with task"),
        1,
        21,
        "some part of 21",
        "100-Car (second-hand)",
        possible=FREQUENCY,
    ),
    Effect(
        "noticing",
        "Time to collision on noticing a gently slowing lead (s)",
        median("slowing", "ttc_on_noticing"),
        6,
        8,
        "6 to 8",
        _LAMBLE,
    ),
    Effect(
        "noticing_from_side",
        "Time to collision on noticing that lead from 90° (s)",
        median("slowing at 90°", "ttc_on_noticing"),
        3,
        5,
        "4",
        _LAMBLE,
    ),
    Effect(
        "crashes_after_3s_request",
        "Crashes after a take-over request at 3 s to collision (%)",
        mean("request at 3 s", "collided", 100),
        10,
        30,
        "20",
        _GOODRIDGE,
        possible=PERCENTAGE,
    ),
    Effect(
        "crashes_after_5s_request",
        "Crashes after a take-over request at 5 s to collision (%)",
        mean("request at 5 s", "collided", 100),
        0,
        2,
        "none",
        _GOODRIDGE,
        possible=PERCENTAGE,
    ),
    # The people were compared with plain cruise control, for which manual driving stands in.
    Effect(
        "braking_after_silent_failure",
        "Extra time to brake after adaptive cruise control fails silently (s)",
        least_rise(*(median(x, "time_to_brake") for x in ("no automation", "silent failure"))),
        0.05,
        NO_LIMIT,
        "later",
        "Bianchi Piccinini et al. 2020 (abstract)",
    ),
)


def observe(steps: Records, lengths: Ints, rate: int) -> dict[str, Array]:
    """The measures per episode that the predictions need, from records `[step, episode]`."""
    episodes = np.arange(len(lengths))
    is_driven = np.arange(len(steps))[:, None] <= lengths
    # Klauer et al. counted the 5 s before an incident's onset and the 1 s after it.
    window = slice(round((_ONSET - 5) * rate), round((_ONSET + 1) * rate))
    off_road = ((steps["gaze"] != ROAD) & is_driven)[window].sum(axis=0) / rate

    has_slowed = (steps["speed"] < steps["speed"][0] - _NOTICED) & is_driven
    then = steps[has_slowed.argmax(axis=0), episodes]
    ttc = then["gap"] / np.maximum(then["speed"] - then["lead_speed"], 0.01)
    return {
        "off_road_around_onset": off_road,
        "ttc_on_noticing": np.where(has_slowed.any(axis=0), ttc, 0.0),
    }

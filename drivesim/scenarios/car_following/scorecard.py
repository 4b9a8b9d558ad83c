"""How people follow and brake, and the drives that show whether a model does."""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from drivesim.core.gaze import ROAD
from drivesim.core.types import Array, Floats, Ints, Records
from drivesim.scenarios.car_following import predictions as predicted
from drivesim.sim.scorecard import (
    NO_LIMIT,
    PERCENTAGE,
    Effect,
    Found,
    Scorecard,
    Statistic,
    least_rise,
    look_counts,
    mean,
    median,
    ratio,
)

_STOP = {"lead": "brake", "speed": 22, "headway": 1.5, "deceleration": 6, "duration": 16}
_ONE_GLANCE = _STOP | {"display": "N", "first_glance": 1, "road_look": 60, "brake_at": "glance"}
_STAGED_GLANCE = _ONE_GLANCE | {"glances": 3, "brake_at": 1.2, "duration": 10, "episodes": 500}
_THREAT = {"brake_at": 1, "first_glance": 0.5, "glances": 2}  # The lead brakes unseen for 1.5 s.
_CRUISE = {"lead": "constant", "speed": 25, "duration": 180, "episodes": 100}

_ANGLES = (0, 7, 12, 15, 18, 21, 24, 27, 30, 38, 55, 90)  # degrees
_STEADY = [(speed, headway) for speed in (15, 24, 33) for headway in (0.8, 2.5)]
_LATE = 2.0  # Seconds before a crash.
_FIRM_BRAKING = 2.0  # m/s²
_CRAWLING = (0.5, 3.0)  # m/s
_SETTLED_TIME = 30.0  # The last seconds of a drive, over which the gap and the speed are averaged.

_CAR_100 = "100-Car (data)"
_MARKKULA = "Markkula et al. 2016 (code)"
_ENGSTROM = "Engström 2010 (abstract)"

collisions = partial(mean, measure="collided", factor=100)
time_to_brake = partial(median, measure="time_to_brake")


def _drift(found: Found) -> float:
    kept = [
        median(f"steady {speed} {headway}", "time_headway")(found) / headway
        for speed, headway in _STEADY
    ]
    return 100 * float(np.abs(np.subtract(kept, 1)).max())


def _after_looking_back(found: Found) -> float:
    return time_to_brake("threat")(found) - 1.5


def _peak_sd(found: Found) -> float:
    return float(np.std(found["hopeless"]["peak_deceleration"]))


def _crash_rates(found: Found, conditions: list[str]) -> Floats:
    """The crash rates (%), or NaN for a driver who nearly always crashes, and so shows no order."""
    rates = np.array([collisions(condition)(found) for condition in conditions])
    return rates if rates.min() < 95 else rates * np.nan


def _steepest_rise(found: Found) -> float:
    rates = _crash_rates(found, [f"{angle}°" for angle in _ANGLES])
    return float((np.diff(rates) / np.diff(_ANGLES)).max())


def _longer_by(condition: str, usual: str) -> Statistic:
    """By how many percent the settled gap is longer in one condition than in another."""
    share = ratio(mean(condition, "settled_gap"), mean(usual, "settled_gap"), 100)
    return lambda found: share(found) - 100


def _never_falls(key: str, label: str, conditions: list[str]) -> Effect:
    def rise(found: Found) -> float:
        return float(np.diff(_crash_rates(found, conditions)).min())

    label = f"Crash rate rises {label} (smallest step, % points)"
    return Effect(key, label, rise, 0, NO_LIMIT, "no lower", within_chance=True)


_BRAKING = (
    Effect(
        "emergency",
        "Crashes at 1.5 s headway when the lead brakes at 6 m/s² (%)",
        collisions("stop"),
        0,
        2,
        "few",
        possible=PERCENTAGE,
    ),
    Effect(
        "time_to_brake",
        "Time to brake in that emergency (s)",
        time_to_brake("stop"),
        0.7,
        1.6,
        "0.75 s, then a ramp",
        "UN R157 (the JRC's code)",
    ),
    Effect(
        "looming",
        "Time to brake rises over headways of 0.8 to 4 s (smallest step, s)",
        least_rise(*map(time_to_brake, ("near", "stop", "far", "very far"))),
        0.05,
        NO_LIMIT,
        "later",
        _ENGSTROM,
    ),
    Effect(
        "no_robot",
        "Crashes at 0.5 s headway when the lead brakes at 8 m/s² (%)",
        collisions("hopeless"),
        50,
        100,
        "most",
        possible=PERCENTAGE,
    ),
    Effect(
        "peak",
        "Mean peak deceleration at that short headway (m/s²)",
        mean("hopeless", "peak_deceleration"),
        4.4,
        8.6,
        "10 to 90%: 4.4 to 8.6",
        _CAR_100,
        of_population=False,
    ),
    Effect(
        "peak_mean",
        "Mean peak deceleration at that short headway (m/s²)",
        mean("hopeless", "peak_deceleration"),
        6,
        7.5,
        "6.7",
        _MARKKULA,
        of_population=True,
    ),
    Effect(
        "peak_sd",
        "SD of that peak between drivers (m/s²)",
        _peak_sd,
        1,
        2,
        "1.7",
        _MARKKULA,
        of_population=True,
    ),
    Effect(
        "approach",
        "Time to collision at 2 m/s², for a car standing 300 m ahead (s)",
        median("standing car", "ttc_at_firm_braking"),
        2.5,
        8,
        "neither at once nor late",
    ),
    Effect(
        "crawling",
        "Time spent crawling up to that car, at 0.5 to 3 m/s (s)",
        median("standing car", "crawling_time"),
        0,
        8,
        "short",
    ),
)

_CRUISING = (
    Effect(
        "open_road",
        "Speed after the lead has pulled away (m/s)",
        mean("open road", "settled_speed"),
        25,
        40,
        "their own",
    ),
    Effect(
        "equilibrium",
        "Settled gap from a far start, compared with a near one (%)",
        _longer_by("from far", "from near"),
        -10,
        10,
        "the same",
    ),
    Effect(
        "own_headway",
        "Largest drift from a headway that is set (%)",
        _drift,
        0,
        25,
        "each keeps their own",
    ),
    Effect(
        "dropping_back",
        "Extra headway during a long task at N (%)",
        _longer_by("task", "no task"),
        5,
        40,
        "longer",
        "Pekkanen et al. 2017 (abstract)",
    ),
    Effect(
        "long_glances",
        "Glances over 2 s during that task (%)",
        ratio(mean("task", "long_glances"), mean("task", "whole_glances"), 100),
        3,
        12,
        "7.4",
        _CAR_100,
        of_population=True,
        possible=PERCENTAGE,
    ),
)

_GLANCING = (
    Effect(
        "look_back",
        "From looking back at a threat to braking (s)",
        _after_looking_back,
        0.3,
        0.8,
        "0.5",
        _CAR_100,
    ),
    Effect(
        "cluster_delay",
        "Extra time to brake while looking at the cluster (s)",
        least_rise(time_to_brake("stop"), time_to_brake("at cluster")),
        0.3,
        NO_LIMIT,
        "later",
        "Summala et al. 1998 (abstract)",
    ),
    _never_falls("glance_length", "over glances of 0 to 3 s", [f"glance {s}" for s in range(4)]),
    _never_falls("headway", "as headway shortens", ["glance far", "glance 2", "glance near"]),
    _never_falls("poor_view", "from H to C to N", ["glance H", "glance C", "glance 2"]),
    _never_falls("eccentricity", "from 0° to 90°", [f"{angle}°" for angle in _ANGLES]),
    Effect(
        "smooth_side_vision",
        "Steepest rise of that crash rate (% points per degree)",
        _steepest_rise,
        0,
        8,
        "gradual",
    ),
    Effect(
        "late_glance",
        "Crashes with a new glance in their last 2 s (%)",
        ratio(mean("own eyes", "late_glance", 100), mean("own eyes", "collided")),
        0,
        5,
        "few",
        possible=PERCENTAGE,
    ),
)


def _conditions() -> dict[str, dict[str, Any]]:
    conditions: dict[str, dict[str, Any]] = {
        "stop": _STOP,
        "near": _STOP | {"headway": 0.8},
        "far": _STOP | {"headway": 2.5},
        "very far": _STOP | {"headway": 4},
        "hopeless": _STOP | {"headway": 0.5, "deceleration": 8, "brake_at": 1},
        "standing car": _CRUISE | {"lead_speed": 0, "gap": 300, "duration": 90},
        "open road": _CRUISE | {"lead": [[0, 25], [20, 50]]},
        "from near": _CRUISE | {"gap": 15},
        "from far": _CRUISE | {"gap": 150},
        "no task": _CRUISE | {"episodes": 200},
        "task": _CRUISE | {"episodes": 200, "display": "N"},
        "threat": _ONE_GLANCE | _THREAT,
        "at cluster": _STAGED_GLANCE | {"display": "C"},
        "glance near": _ONE_GLANCE | {"glances": 2, "headway": 1.0},
        "glance far": _ONE_GLANCE | {"glances": 2, "headway": 2.5},
        "own eyes": _STOP | {"display": "N", "deceleration": 8, "episodes": 4000},
    }
    for seconds in range(4):
        conditions[f"glance {seconds}"] = _ONE_GLANCE | {"glances": seconds}
    for display in "HC":
        conditions[f"glance {display}"] = _ONE_GLANCE | {"glances": 2, "display": display}
    for angle in _ANGLES:
        conditions[f"{angle}°"] = _STAGED_GLANCE | {"eccentricity": {"N": angle}}
    for speed, headway in _STEADY:
        start = {"speed": speed, "headway": headway, "duration": 300, "episodes": 40}
        conditions[f"steady {speed} {headway}"] = _CRUISE | start
    return conditions


class FollowingScorecard(Scorecard):
    """At 22 m/s and 1.5 s behind a lead that brakes at 6 m/s², unless a condition differs."""

    episodes = 1000
    conditions: ClassVar = _conditions() | predicted.CONDITIONS
    predictions = predicted.PREDICTIONS
    effects = _BRAKING + _CRUISING + _GLANCING

    def observe(self, steps: Records, lengths: Ints, settings: Any) -> dict[str, Array]:
        rate, episodes = settings.rate, np.arange(len(lengths))
        steps_left = lengths - np.arange(len(steps) - 1)[:, None]
        is_driven = steps_left > 0
        gap, speed, gaze = (np.ascontiguousarray(steps[x]) for x in ("gap", "speed", "gaze"))

        glance_begins = (gaze[1:] != ROAD) & (gaze[:-1] == ROAD) & is_driven
        is_late = glance_begins & (steps_left <= _LATE * rate)
        glances = look_counts(gaze, lengths, 2 * rate + 2)[1]

        brakes = (np.diff(speed, axis=0) * rate <= -_FIRM_BRAKING) & is_driven
        then = brakes.argmax(axis=0), episodes
        ttc = gap[then] / np.maximum(speed[then] - steps["lead_speed"][then], 0.01)
        crawls = (speed[1:] > _CRAWLING[0]) & (speed[1:] < _CRAWLING[1]) & is_driven

        is_settled = is_driven & (steps_left <= _SETTLED_TIME * rate)
        return predicted.observe(steps, lengths, rate) | {
            "late_glance": is_late.any(axis=0) & (gap[lengths, episodes] <= 0),
            "whole_glances": glances.sum(axis=1),
            "long_glances": glances[:, -1],
            "ttc_at_firm_braking": np.where(brakes.any(axis=0), ttc, np.nan),
            "crawling_time": crawls.sum(axis=0) / rate,
            "settled_gap": gap[1:].mean(axis=0, where=is_settled),
            "settled_speed": speed[1:].mean(axis=0, where=is_settled),
        }

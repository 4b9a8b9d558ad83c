"""How people follow and brake, and the drives that show whether a model does."""

import math
from functools import partial
from typing import Any, ClassVar

import numpy as np

from drivesim.core.compiled import Array
from drivesim.core.gaze import ROAD
from drivesim.sim.scorecard import Effect, Found, Scorecard, least_rise, mean, median, ratio

_STOP = {"lead": "brake", "speed": 22, "headway": 1.5, "deceleration": 6, "duration": 16}
_ONE_GLANCE = _STOP | {"display": "N", "first_glance": 1, "road_look": 60, "brake_at": "glance"}
_STEADY = [(speed, headway) for speed in (15, 24, 33) for headway in (0.8, 2.5)]
_THREAT = {"brake_at": 1, "first_glance": 0.5, "glances": 2}  # 1.5 s of the lead's braking unseen
_LATE = 2.0  # s before a crash
_CAR_100, _MARKKULA = "100-Car (data)", "Markkula et al. 2016 (code)"
_UP = math.inf

collisions = partial(mean, measure="collided", factor=100)
time_to_brake = partial(median, measure="time_to_brake")


def _drift(found: Found) -> float:
    kept = [median(f"steady {v} {start}", "time_headway")(found) / start for v, start in _STEADY]
    return 100 * float(np.abs(np.subtract(kept, 1)).max())


def _after_looking_back(found: Found) -> float:
    return time_to_brake("threat")(found) - 1.5


def _peak_sd(found: Found) -> float:
    return float(np.std(found["hopeless"]["peak_deceleration"]))


_EFFECTS = (
    Effect(
        "emergency",
        "Collisions at 1.5 s headway, lead at 6 m/s² (%)",
        collisions("stop"),
        0,
        2,
        "few",
        "",
    ),
    Effect(
        "time_to_brake",
        "Time to brake there (s)",
        time_to_brake("stop"),
        0.7,
        1.6,
        "0.75 s, then a ramp",
        "UN R157 (the JRC's code)",
    ),
    Effect(
        "looming",
        "The same at 2.5 s headway, less that (s)",
        least_rise(time_to_brake("stop"), time_to_brake("far")),
        0.05,
        _UP,
        "later",
        "Engström 2010 (abstract)",
    ),
    Effect(
        "no_robot",
        "Collisions at 0.5 s, lead at 8 m/s² (%)",
        collisions("hopeless"),
        50,
        100,
        "most",
        "",
    ),
    Effect(
        "peak",
        "Peak deceleration there, mean (m/s²)",
        mean("hopeless", "peak_deceleration"),
        4.4,
        8.6,
        "10 to 90%: 4.4 to 8.6",
        _CAR_100,
        of_population=False,
    ),
    Effect(
        "peak_mean",
        "Peak deceleration there, mean (m/s²)",
        mean("hopeless", "peak_deceleration"),
        6,
        7.5,
        "6.7",
        _MARKKULA,
        of_population=True,
    ),
    Effect("peak_sd", "Its SD (m/s²)", _peak_sd, 1, 2, "1.7", _MARKKULA, of_population=True),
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
        "own_headway",
        "Largest drift from the starting headway (%)",
        _drift,
        0,
        25,
        "each keeps their own",
        "",
        of_population=False,
    ),
    Effect(
        "glance_length",
        "Collisions, least rise over 0, 1, 2, 3 s glances (%)",
        least_rise(*(collisions(f"glance {s}") for s in range(4))),
        0,
        _UP,
        "no lower",
        "",
        within_chance=True,
    ),
    Effect(
        "headway",
        "Collisions, least rise over 2.5, 1.5, 1 s headways (%)",
        least_rise(*map(collisions, ("glance far", "glance 2", "glance near"))),
        0,
        _UP,
        "no lower",
        "",
        within_chance=True,
    ),
    Effect(
        "poor_view",
        "Collisions, least rise H to C to N (%)",
        least_rise(*map(collisions, ("glance H", "glance C", "glance 2"))),
        0,
        _UP,
        "no lower",
        "",
        within_chance=True,
    ),
    Effect(
        "late_glance",
        "Crashes with a new glance in their last 2 s (%)",
        ratio(mean("own eyes", "late_glance", 100), mean("own eyes", "collided")),
        0,
        5,
        "few",
        "",
    ),
)


class FollowingScorecard(Scorecard):
    """At 22 m/s and 1.5 s behind a lead that brakes at 6 m/s², unless a condition differs."""

    episodes = 1000
    conditions: ClassVar = {
        "stop": _STOP,
        "far": _STOP | {"headway": 2.5},
        "hopeless": _STOP | {"headway": 0.5, "deceleration": 8, "brake_at": 1},
        "threat": _ONE_GLANCE | _THREAT,
        **{f"glance {seconds}": _ONE_GLANCE | {"glances": seconds} for seconds in range(4)},
        "glance near": _ONE_GLANCE | {"glances": 2, "headway": 1.0},
        "glance far": _ONE_GLANCE | {"glances": 2, "headway": 2.5},
        **{f"glance {x}": _ONE_GLANCE | {"glances": 2, "display": x} for x in "HC"},
        "own eyes": _STOP | {"display": "N", "deceleration": 8, "episodes": 4000},
        **{
            f"steady {speed} {headway}": {
                "lead": "constant",
                "speed": speed,
                "headway": headway,
                "duration": 300,
                "episodes": 40,
            }
            for speed, headway in _STEADY
        },
    }
    effects = _EFFECTS

    def observe(self, steps: Array, lengths: Array, settings: Any) -> dict[str, Array]:
        away, before_end = steps["gaze"] != ROAD, lengths - np.arange(len(steps) - 1)[:, None]
        late = away[1:] & ~away[:-1] & (before_end > 0) & (before_end <= _LATE * settings.rate)
        crashed = steps["gap"][lengths, np.arange(len(lengths))] <= 0
        return {"late_glance": late.any(axis=0) & crashed}

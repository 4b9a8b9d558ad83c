"""How people keep a lane and glance, and the drives that show whether a model does."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from drivesim.core.gaze import ROAD
from drivesim.core.types import Array, Ints, Records
from drivesim.scenarios.lane_keeping import LaneKeeping
from drivesim.sim.scorecard import (
    FREQUENCY,
    NO_LIMIT,
    PERCENTAGE,
    Effect,
    Found,
    Scorecard,
    Statistic,
    in_everyday_driving,
    least_rise,
    look_counts,
    mean,
    median,
    median_length,
    ratio,
)

_RATE = LaneKeeping.rate
_USUAL: dict[str, Any] = {"speed": 80 / 3.6, "curvature": 0, "display": "N"}
_WHEEL = "OpenLKA; Markkula and Engström 2006 (data, 4 min)"
_CAR_100, _TAAMNEH = "100-Car (data)", "Taamneh et al. 2017 (data)"
_ORDER = "Summala et al. 1996 (abstract)"
_ROOM = 0.925  # Metres between a tyre and the line, in the usual lane.
_STEERED = math.radians(1)  # A wheel that has turned this far has begun to steer.

sdlp = partial(mean, measure="sdlp")
departures = partial(mean, measure="departed", factor=100)
glance = partial(median_length, counts="glances", rate=_RATE)


def _pooled(condition: str, top: str, bottom: str) -> Statistic:
    return ratio(mean(condition, top), mean(condition, bottom))


def _short_looks(found: Found) -> float:
    counts = found["N"]["looks"].sum(axis=0)
    return 100 * counts[: round(0.2 * _RATE) + 1].sum() / (counts.sum() or math.nan)


def _on_road(condition: str) -> Statistic:
    return lambda found: 100 - mean(condition, "off_road_share", 100)(found)


def _in_order(
    key: str, label: str, value: Callable[[str], Any], conditions: list[str], source: str
) -> Effect:
    rise = least_rise(*map(value, conditions))
    return Effect(key, label, rise, 0, NO_LIMIT, "no lower", source, within_chance=True)


_PLAIN, _TASKS = list("HCN"), ["H, 10 s", "C, 10 s", "N, 10 s"]
_SPEEDS = ["50 km/h", "130 km/h"]

_EFFECTS = (
    Effect(
        "sdlp",
        "SDLP without a task (m)",
        sdlp("none"),
        0.13,
        0.21,
        "quartiles 0.13, 0.21",
        _TAAMNEH,
    ),
    Effect(
        "sdlp_task",
        "SDLP with a task at N, as a multiple of that without",
        ratio(sdlp("N"), sdlp("none")),
        1.2,
        1.6,
        "1.32",
        _TAAMNEH,
    ),
    Effect(
        "rate",
        "Steering rate at 10 Hz, RMS (°/s)",
        lambda found: math.degrees(mean("none", "rate_squared")(found) ** 0.5),
        2.5,
        6,
        "3.8 to 5.8",
        _WHEEL,
    ),
    Effect(
        "smoothness",
        "Autocorrelation of the steering rate at 0.1 s",
        _pooled("none", "rate_lagged", "rate_squared"),
        0.4,
        0.8,
        "0.53",
        _WHEEL,
    ),
    Effect(
        "reversals",
        "Reversals without a task (1/min)",
        mean("none", "reversal_rate"),
        5,
        18,
        "10 to 12",
        _WHEEL,
    ),
    Effect(
        "reversals_task",
        "Reversals with a task, as a multiple of those without",
        ratio(mean("N", "reversal_rate"), mean("none", "reversal_rate")),
        1,
        NO_LIMIT,
        "about 1.7",
        "Markkula and Engström 2006 (one trace)",
    ),
    Effect("glance", "Median glance at N (s)", glance("N"), 0.6, 1.0, "0.7", _CAR_100),
    Effect(
        "glance_order",
        "Glances lengthen from N to C to H (smallest step, s)",
        least_rise(*map(glance, "NCH")),
        0,
        NO_LIMIT,
        "longer in turn",
        "Schmitt et al. 2017 (paper)",
    ),
    Effect("glance_head_up", "Median glance at H (s)", glance("H"), 0.6, 2.5, "no data", ""),
    Effect(
        "look",
        "Median look at the road (s)",
        median_length("N", "looks", _RATE),
        0.5,
        1.1,
        "0.6",
        _CAR_100,
    ),
    Effect(
        "short_looks",
        "Looks of 0.2 s or less (%)",
        _short_looks,
        0,
        10,
        "5",
        _CAR_100,
        possible=PERCENTAGE,
    ),
    _in_order("sdlp_order", "SDLP rises from H to C to N (smallest step, m)", sdlp, _PLAIN, _ORDER),
    _in_order(
        "departure_order",
        "Departures rise from H to C to N (smallest step, % points)",
        departures,
        _PLAIN,
        _ORDER,
    ),
    _in_order(
        "sdlp_order_task",
        "SDLP in a 10 s task rises from H to N (smallest step, m)",
        sdlp,
        _TASKS,
        _ORDER,
    ),
    _in_order(
        "departure_order_task",
        "Departures in a 10 s task rise from H to N (smallest step, % points)",
        departures,
        _TASKS,
        _ORDER,
    ),
    _in_order(
        "eccentricity",
        "SDLP rises from 7° to 60° (smallest step, m)",
        sdlp,
        ["H", "15°", "C", "N", "60°"],
        _ORDER,
    ),
    Effect(
        "narrow",
        "SDLP in a 2.75 m lane, as a multiple of that in 3.65 m",
        ratio(sdlp("narrow"), sdlp("N")),
        0.7,
        0.9,
        "tighter",
        "",
    ),
    Effect(
        "narrow_glance",
        "Median glance in a 2.75 m lane, as a multiple of that in 3.65 m",
        ratio(glance("narrow"), glance("N")),
        0,
        0.99,
        "shorter",
        "",
    ),
    Effect(
        "curve_looks",
        "Extra time with eyes on the road in a 150 m bend (% points)",
        least_rise(_on_road("20 m/s"), _on_road("bend")),
        5,
        NO_LIMIT,
        "34 to 61",
        "Tsimhoni and Green (second-hand)",
    ),
    Effect(
        "curve_sdlp",
        "SDLP in that bend, as a multiple of that on a straight",
        ratio(sdlp("bend"), sdlp("20 m/s")),
        1.02,
        NO_LIMIT,
        "larger",
        "",
    ),
    _in_order("speed_sdlp", "Extra SDLP at 130 km/h, compared with 50 (m)", sdlp, _SPEEDS, ""),
    _in_order(
        "speed_departures",
        "Extra departures at 130 km/h, compared with 50 (% points)",
        departures,
        _SPEEDS,
        "",
    ),
    Effect(
        "speed_glance",
        "Median glance at 130 km/h, as a multiple of that at 50",
        ratio(glance("130 km/h"), glance("50 km/h")),
        0.65,
        1,
        "about 1",
        _CAR_100,
    ),
    Effect(
        "caution",
        "Chance of looking away when over the line, relative to inside",
        ratio(
            _pooled("narrow", "leaves_outside", "outside"),
            _pooled("narrow", "leaves_inside", "inside"),
        ),
        0,
        1 / 3,
        "much lower",
        "",
    ),
)


def _departures_per_1000km(condition: str) -> Statistic:
    return ratio(mean(condition, "departures"), mean(condition, "metres"), 1e6)


# No shipped driver may be tuned to, or chosen by, these.
_SILENT_FAILURES = {2.2: 1.1, 4.7: 2.5, 7.1: 4.3, 9.5: 6.0}
"""People's take-over times (s), by the seconds in which the failure would reach the line."""


def _silent_failures() -> dict[str, dict[str, Any]]:
    """A car at 8 m/s that nothing disturbs, and that a steady pull takes to the line."""
    calm = {"speed": 8, "curvature": 0, "display": None, "disturbance": (0.0002, 0.00002)}
    failing = {"assist": "lcc", "failure": "silent", "failure_at": 2, "duration": 15}
    return {
        f"failure {to_line:g}": calm
        | failing
        | {"failure_drift": 2 * _ROOM / to_line**2, "episodes": 300}
        for to_line in _SILENT_FAILURES
    }


_PREDICTIONS = (
    Effect(
        "departure_rate",
        "Lane departures in everyday driving (per 1,000 km)",
        in_everyday_driving(_departures_per_1000km, "motorway", "motorway with task"),
        91 / 2,
        91 * 2,
        "91",
        "Sayer et al. 2011 (summary)",
        possible=FREQUENCY,
    ),
    Effect(
        "time_to_steer",
        "Time to steer after a heading error of 1.5° (s)",
        median("heading error", "time_to_steer"),
        0.38,
        0.47,
        "0.38 to 0.47",
        "Goodridge et al. (data)",
    ),
    *(
        Effect(
            f"takeover_with_{to_line:g}s",
            f"Take-over time after a silent steering failure, {to_line:g} s from the line (s)",
            median(f"failure {to_line:g}", "takeover_time"),
            0.75 * people,
            1.25 * people,
            f"{people:g}",
            "Mole et al. 2020 (data)",
        )
        for to_line, people in _SILENT_FAILURES.items()
    ),
)


def _conditions() -> dict[str, dict[str, Any]]:
    changes: dict[str, dict[str, Any]] = {
        "none": {"display": None},
        "narrow": {"lane_width": 2.75},
        "20 m/s": {"speed": 20},
        "bend": {"speed": 20, "curvature": 1 / 150},
        "heading error": {"display": None, "duration": 3, "start": {"heading": math.radians(1.5)}},
    }
    for display in "HCN":
        changes[display] = {"display": display}
        changes[f"{display}, 10 s"] = {"display": display, "task_time": 10, "duration": 60}
    for angle in (15, 60):
        changes[f"{angle}°"] = {"eccentricity": {"N": angle}}
    for speed in (50, 130):
        changes[f"{speed} km/h"] = {"speed": speed / 3.6}
    on_motorway: dict[str, dict[str, Any]] = {
        "motorway": {"display": None},
        "motorway with task": {},
    }
    return {name: _USUAL | change for name, change in changes.items()} | on_motorway


class LaneScorecard(Scorecard):
    """At 80 km/h on a straight road with an endless task at N, unless a condition differs."""

    episodes = 2000
    conditions: ClassVar = _conditions() | _silent_failures()
    predictions = _PREDICTIONS
    effects = _EFFECTS

    def observe(self, steps: Records, lengths: Ints, settings: Any) -> dict[str, Array]:
        # The wheel is read at 10 Hz, as it was for the people: each 2.5 steps.
        places = np.arange(0, len(steps) - 1, _RATE / 10)
        wheel = (
            steps["wheel_angle"][np.floor(places).astype(int)]
            + steps["wheel_angle"][np.ceil(places).astype(int)]
        ) / 2
        driven = np.ceil(places[1:, None]) <= lengths
        rates = np.where(driven, np.diff(wheel, axis=0) * 10, 0)
        samples = np.maximum(driven.sum(axis=0), 1)

        gaze = np.ascontiguousarray(steps["gaze"])
        watching = (gaze[:-1] == ROAD) & (np.arange(len(gaze) - 1)[:, None] < lengths)
        outside = np.abs(steps["offset"][:-1]) > settings.room
        leaves = gaze[1:] != ROAD
        is_driven = np.arange(len(gaze) - 1)[:, None] < lengths
        has_steered = (steps["wheel_angle"][1:] < -_STEERED) & is_driven
        time_to_steer = (has_steered.argmax(axis=0) + 1) / _RATE
        looks, glances = look_counts(gaze, lengths, 8 * _RATE)
        return {
            "rate_squared": (rates**2).sum(axis=0) / samples,
            "rate_lagged": (rates[1:] * rates[:-1]).sum(axis=0) / samples,
            "metres": steps["speed"][:-1].sum(axis=0, where=is_driven) / _RATE,
            "time_to_steer": np.where(has_steered.any(axis=0), time_to_steer, np.nan),
            "looks": looks,
            "glances": glances,
            "outside": (watching & outside).sum(axis=0),
            "inside": (watching & ~outside).sum(axis=0),
            "leaves_outside": (watching & outside & leaves).sum(axis=0),
            "leaves_inside": (watching & ~outside & leaves).sum(axis=0),
        }

"""How people keep a lane and glance, and the drives that show whether a model does."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from drivesim.core.compiled import Array
from drivesim.core.gaze import ROAD
from drivesim.scenarios.lane_keeping import LaneKeeping
from drivesim.sim.scorecard import (
    Effect,
    Found,
    Scorecard,
    least_rise,
    look_counts,
    mean,
    median_length,
    ratio,
)

_RATE = LaneKeeping.rate
_USUAL = {"speed": 80 / 3.6, "curvature": 0, "display": "N"}
_WHEEL = "OpenLKA; Markkula and Engström 2006 (data, 4 min)"
_CAR_100, _TAAMNEH = "100-Car (data)", "Taamneh et al. 2017 (data)"
_ORDER = "Summala et al. 1996 (abstract)"
_UP = math.inf

sdlp = partial(mean, measure="sdlp")
departures = partial(mean, measure="departed", factor=100)
glance = partial(median_length, counts="glances", rate=_RATE)


def _pooled(condition: str, top: str, bottom: str) -> Callable[[Found], float]:
    return ratio(mean(condition, top), mean(condition, bottom))


def _short_looks(found: Found) -> float:
    counts = found["N"]["looks"].sum(axis=0)
    return 100 * counts[: round(0.2 * _RATE) + 1].sum() / (counts.sum() or math.nan)


def _on_road(condition: str) -> Callable[[Found], float]:
    return lambda found: 100 - mean(condition, "off_road_share", 100)(found)


def _in_order(
    key: str, label: str, value: Callable[[str], Any], conditions: list[str], source: str
) -> Effect:
    rise = least_rise(*map(value, conditions))
    return Effect(key, label, rise, 0, _UP, "no lower", source, within_chance=True)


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
        "SDLP with a task at N, over that",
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
        "Its autocorrelation at 0.1 s",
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
        "Reversals with a task, over that",
        ratio(mean("N", "reversal_rate"), mean("none", "reversal_rate")),
        1,
        _UP,
        "about 1.7",
        "Markkula and Engström 2006 (one trace)",
    ),
    Effect("glance", "Median glance at N (s)", glance("N"), 0.6, 1.0, "0.7", _CAR_100),
    Effect(
        "glance_order",
        "Median glance, least rise N to C to H (s)",
        least_rise(*map(glance, "NCH")),
        0,
        _UP,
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
    Effect("short_looks", "Looks of 0.2 s or less (%)", _short_looks, 0, 10, "5", _CAR_100),
    _in_order("sdlp_order", "SDLP, least rise H to C to N (m)", sdlp, _PLAIN, _ORDER),
    _in_order("departure_order", "Departures, the same (% of drives)", departures, _PLAIN, _ORDER),
    _in_order("sdlp_order_task", "SDLP in a 10 s task, the same (m)", sdlp, _TASKS, _ORDER),
    _in_order(
        "departure_order_task", "Departures in that task, the same (%)", departures, _TASKS, _ORDER
    ),
    _in_order(
        "eccentricity",
        "SDLP, least rise from 7° to 60° (m)",
        sdlp,
        ["H", "15°", "C", "N", "60°"],
        _ORDER,
    ),
    Effect(
        "narrow",
        "SDLP in a 2.75 m lane, over 3.65 m",
        ratio(sdlp("narrow"), sdlp("N")),
        0.7,
        0.9,
        "tighter",
        "",
    ),
    Effect(
        "narrow_glance",
        "Median glance there, likewise",
        ratio(glance("narrow"), glance("N")),
        0,
        0.99,
        "shorter",
        "",
    ),
    Effect(
        "curve_looks",
        "Time on the road, 150 m bend less straight (%)",
        least_rise(_on_road("20 m/s"), _on_road("bend")),
        5,
        _UP,
        "34 to 61",
        "Tsimhoni and Green (second-hand)",
    ),
    Effect(
        "curve_sdlp",
        "SDLP in that bend, over straight",
        ratio(sdlp("bend"), sdlp("20 m/s")),
        1.02,
        _UP,
        "larger",
        "",
    ),
    _in_order("speed_sdlp", "SDLP, 130 less 50 km/h (m)", sdlp, _SPEEDS, ""),
    _in_order("speed_departures", "Departures, likewise (% of drives)", departures, _SPEEDS, ""),
    Effect(
        "speed_glance",
        "Median glance, 130 over 50 km/h",
        ratio(glance("130 km/h"), glance("50 km/h")),
        0.65,
        1,
        "about 1",
        _CAR_100,
    ),
    Effect(
        "caution",
        "Chance of looking away, over the line over inside",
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


class LaneScorecard(Scorecard):
    """At 80 km/h on a straight road with an endless task at N, unless a condition differs."""

    episodes = 2000
    conditions: ClassVar = {
        name: {**_USUAL, **changes}
        for name, changes in dict[str, Any](
            {
                "none": {"display": None},
                **{display: {"display": display} for display in "HCN"},
                **{f"{x}, 10 s": {"display": x, "task_time": 10, "duration": 60} for x in "HCN"},
                **{f"{angle}°": {"eccentricity": {"N": angle}} for angle in (15, 60)},
                "narrow": {"lane_width": 2.75},
                "20 m/s": {"speed": 20},
                "bend": {"speed": 20, "curvature": 1 / 150},
                **{f"{speed} km/h": {"speed": speed / 3.6} for speed in (50, 130)},
            }
        ).items()
    }
    effects = _EFFECTS

    def observe(self, steps: Array, lengths: Array, settings: Any) -> dict[str, Array]:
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
        outside, leaves = np.abs(steps["offset"][:-1]) > settings.room, gaze[1:] != ROAD
        looks, glances = look_counts(gaze, lengths, 8 * _RATE)
        return {
            "rate_squared": (rates**2).sum(axis=0) / samples,
            "rate_lagged": (rates[1:] * rates[:-1]).sum(axis=0) / samples,
            "looks": looks,
            "glances": glances,
            "outside": (watching & outside).sum(axis=0),
            "inside": (watching & ~outside).sum(axis=0),
            "leaves_outside": (watching & outside & leaves).sum(axis=0),
            "leaves_inside": (watching & ~outside & leaves).sum(axis=0),
        }

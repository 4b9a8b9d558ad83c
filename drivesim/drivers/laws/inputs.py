"""What a law's arguments can be, from a batch of named observations and the env's settings."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.types import Floats, Records
from drivesim.scenarios.car_following import CarFollowing
from drivesim.scenarios.lane_keeping import LaneKeeping

type Input = Callable[[Records, Any], Floats]
"""From the named observations and the agent, to a value for each row."""

TIME_STEP = "dt"


def _column(name: str) -> Input:
    return lambda seen, agent: seen[name]


def _time_step(seen: Records, agent: Any) -> Floats:
    return np.full(len(seen), 1 / agent.settings.rate)


def _steering_gain(seen: Records, agent: Any) -> Floats:
    return np.full(len(seen), agent.current_settings().steering_gain)


def _heading_rate(seen: Records, agent: Any) -> Floats:
    bend = agent.current_settings().steering_gain * seen["wheel_angle"]
    return seen["speed"] * (bend - seen["curvature_0s"])


BY_SCENARIO: dict[str, dict[str, Input]] = {
    CarFollowing.name: {
        **{name: _column(name) for name in ("gap", "relative_speed", "inverse_tau", "speed")},
        "lead_speed": lambda seen, agent: seen["speed"] + seen["relative_speed"],
        "acceleration": lambda seen, agent: agent.felt_acceleration(seen["speed"]),
        TIME_STEP: _time_step,
    },
    LaneKeeping.name: {
        **{name: _column(name) for name in ("offset", "heading", "wheel_angle", "speed")},
        "lateral_speed": lambda seen, agent: seen["speed"] * seen["heading"],
        "heading_rate": _heading_rate,
        "curvature": _column("curvature_0s"),
        "curvature_ahead": _column("curvature_1s"),
        "steering_gain": _steering_gain,
        TIME_STEP: _time_step,
    },
}
ALL = {name for inputs in BY_SCENARIO.values() for name in inputs}


def scenario_for(law: str, names: Collection[str]) -> str:
    """The one scenario in which a driver sees all of these."""
    if strange := set(names) - ALL:
        hint = unknown("input", min(strange), sorted(ALL))
        raise DrivesimError(
            f"in {law}: {hint} (a parameter needs bounds or a default, and a memory goes in state)"
        )
    able = [scenario for scenario, inputs in BY_SCENARIO.items() if set(names) <= set(inputs)]
    if len(able) != 1:
        raise DrivesimError(
            f"{law} must take either something of the lead, such as gap, or something of the lane, "
            "such as offset; for both, write two functions and join them with +"
        )
    return able[0]

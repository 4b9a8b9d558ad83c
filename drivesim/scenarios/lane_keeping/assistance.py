"""The lane departure warning and lane keeping assist, and the camera that they share."""

from typing import Any

import numpy as np

from drivesim.core.compiled import Array
from drivesim.sim.assistance import Signals, lasting

_PULL, _DAMPING = 1.0, 2.0  # 1/s² and 1/s, of the lateral acceleration towards the centre
_WHEEL_LAG = 0.12  # s


def lane_sensors(cars: Array, room: float) -> Signals:
    """What a perfect camera gives, in SI units. The time to line is at the lateral speed."""
    found = {x: cars[x].copy() for x in ("offset", "heading", "wheel_angle", "speed", "curvature")}
    drift = found["speed"] * found["heading"]
    ahead = np.maximum(room - found["offset"] * np.sign(drift), 0)
    times = np.divide(ahead, np.abs(drift), out=np.full(len(cars), np.inf), where=drift != 0)
    return found | {
        "lateral_speed": drift,
        "time_to_line": np.where(np.abs(found["offset"]) > room, 0.0, times),
    }


def warn_of_departure(
    sensors: Signals, controls: Signals, memory: Array, settings: Any
) -> tuple[Array, Signals]:
    """Warn while a line is nearer than `ldw_tlc`, or crossed."""
    near = (sensors["time_to_line"] <= settings.ldw_tlc) & (sensors["speed"] > settings.ldw_speed)
    return lasting(memory[:, 0], near, settings.ldw_latency, settings.rate), controls


def steer_back(
    sensors: Signals, controls: Signals, memory: Array, settings: Any
) -> tuple[bool, Signals]:
    """Steer from `lka_tlc` on, until the car is in the lane and heading for its centre."""
    offset, drift, speed = sensors["offset"], sensors["lateral_speed"], sensors["speed"]
    holding = (memory[:, 0] > 0) & (offset * drift > 0)
    needed = ((sensors["time_to_line"] <= settings.lka_tlc) | holding) & (
        speed > settings.lka_speed
    )
    steering = lasting(memory[:, 0], needed, settings.lka_latency, settings.rate)
    pull = np.clip(-_PULL * offset - _DAMPING * drift, -settings.lka_limit, settings.lka_limit)
    wheel = (sensors["curvature"] + pull / np.maximum(speed, 1) ** 2) / settings.steering_gain
    rate = (wheel - sensors["wheel_angle"]) / _WHEEL_LAG
    return False, {"steering_rate": np.where(steering, rate, controls["steering_rate"])}

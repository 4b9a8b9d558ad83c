"""The departure warning, lane keeping assist and lane centring, and the camera that they share."""

import math
from typing import Annotated

from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.types import Floats, Record
from drivesim.sim.assistance import automation, flaws, monitoring, systems
from drivesim.sim.assistance.systems import has_lasted, is_fast_enough
from drivesim.sim.stepping import MANUAL, clip

_PULL = 1.0  # m/s² towards the lane centre, per metre of offset.
_DAMPING = 2.0  # m/s² against the drift, per m/s of lateral speed.
_WHEEL_LAG = 0.12  # s
_CAMERA_RANGE = 20.0  # m; an error of the offset at this distance is the heading's error.
_SLOWEST_CENTRING = 5.0  # m/s; below this, lane centring steers as it does at this speed.


class Sensors(automation.Sensors):
    """What the camera gives, in SI units."""

    offset: float
    heading: float
    wheel_angle: float
    curvature: float
    lateral_speed: float
    time_to_line: float  # If the lateral speed holds. It is 0 with a tyre over the line.


class Thresholds(automation.Thresholds):
    """The settings of the same names."""

    room: float
    steering_gain: float
    ldw_tlc: float
    ldw_latency: float
    ldw_speed: float
    lka_tlc: float
    lka_latency: float
    lka_limit: float
    lka_speed: float
    lcc_limit: float
    lcc_can_fail: bool
    failure_drift: float
    camera_flaws: Annotated[Floats, (3,)]


@formula
def read_camera(
    sensors: Sensors, car: Record, clock: Clock, thresholds: Thresholds, past: Floats
) -> None:
    """Fill in what the camera tells of one row's lane."""
    truth, scales = (car.offset, car.heading, car.curvature), (1.0, 1 / _CAMERA_RANGE)
    offset, heading, curvature = flaws.as_sensed(
        truth, scales, thresholds.camera_flaws, flaws.CAMERA, clock, thresholds.rate, past
    )
    sensors.offset, sensors.heading, sensors.curvature = offset, heading, curvature
    sensors.wheel_angle = car.wheel_angle
    sensors.speed = car.speed
    sensors.lateral_speed = drift = car.speed * heading
    if abs(offset) > thresholds.room:
        sensors.time_to_line = 0.0
    elif drift == 0:
        sensors.time_to_line = math.inf
    else:
        sensors.time_to_line = (math.copysign(thresholds.room, drift) - offset) / drift


@formula
def read_sensors(
    sensors: Sensors, car: Record, clock: Clock, thresholds: Thresholds, past: Floats
) -> None:
    """Fill in all of one row's sensors."""
    monitoring.read_tracker(sensors, car, clock, thresholds, past)
    read_camera(sensors, car, clock, thresholds, past)
    automation.update_mode(sensors, car, clock, thresholds)


@formula
def warn_of_departure(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Warn while a line is nearer than `ldw_tlc`, or crossed."""
    is_near = sensors.time_to_line <= thresholds.ldw_tlc
    is_on = is_fast_enough(sensors.speed, thresholds.ldw_speed)
    return has_lasted(memory, is_near and is_on, thresholds.ldw_latency, thresholds.rate), asked


@formula
def _pull_to_centre(sensors: Sensors) -> float:
    """The lateral acceleration (m/s²) that brings the car to the lane's centre."""
    return -_PULL * sensors.offset - _DAMPING * sensors.lateral_speed


@formula
def _steer_for(path_curvature: float, sensors: Sensors, thresholds: Thresholds) -> float:
    """The wheel rate (rad/s) towards a path of this curvature (1/m)."""
    return (path_curvature / thresholds.steering_gain - sensors.wheel_angle) / _WHEEL_LAG


@formula
def steer_back(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Steer from `lka_tlc` on, until the car is in the lane and heading for its centre."""
    begins = sensors.time_to_line <= thresholds.lka_tlc
    goes_on = memory[0] > 0 and sensors.offset * sensors.lateral_speed > 0
    is_needed = (begins or goes_on) and is_fast_enough(sensors.speed, thresholds.lka_speed)
    steers = has_lasted(memory, is_needed, thresholds.lka_latency, thresholds.rate)
    pull = clip(_pull_to_centre(sensors), thresholds.lka_limit)
    path = sensors.curvature + pull / max(sensors.speed, 1.0) ** 2
    return steers, _steer_for(path, sensors, thresholds)


@formula
def keep_centre(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Follow the lane's centre. After a silent failure, follow its bends and correct nothing."""
    has_failed = sensors.has_failed and thresholds.lcc_can_fail
    pull = thresholds.failure_drift if has_failed else _pull_to_centre(sensors)
    speed_squared = max(sensors.speed, _SLOWEST_CENTRING) ** 2
    path = clip(sensors.curvature + pull / speed_squared, thresholds.lcc_limit / speed_squared)
    return sensors.automation != MANUAL, _steer_for(path, sensors, thresholds)


_CAMERA = ("camera",)
SYSTEMS = {
    "ldw": systems.System(warn_of_departure, warning=systems.LANE_WARNING, devices=_CAMERA),
    "lka": systems.System(steer_back, control="steering_rate", devices=_CAMERA),
    "lcc": systems.System(keep_centre, control="steering_rate", automates=True, devices=_CAMERA),
    **monitoring.SYSTEMS,
}

"""The lane departure warning and lane keeping assist, and the camera that they share."""

import math

from drivesim.core.compiled import formula
from drivesim.core.types import Floats, Record
from drivesim.sim.assistance import systems
from drivesim.sim.assistance.systems import has_lasted, is_fast_enough
from drivesim.sim.stepping import clip

_PULL = 1.0  # m/s² towards the lane centre, per metre of offset.
_DAMPING = 2.0  # m/s² against the drift, per m/s of lateral speed.
_WHEEL_LAG = 0.12  # s


class Sensors(systems.Sensors):
    """What a perfect camera gives, in SI units."""

    offset: float
    heading: float
    wheel_angle: float
    speed: float
    curvature: float
    lateral_speed: float
    time_to_line: float  # If the lateral speed holds. It is 0 with a tyre over the line.


class Thresholds(systems.Thresholds):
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


@formula
def read_camera(sensors: Sensors, car: Record, thresholds: Thresholds) -> None:
    """Fill in one row's sensors from its car."""
    sensors.offset = car.offset
    sensors.heading = car.heading
    sensors.wheel_angle = car.wheel_angle
    sensors.speed = car.speed
    sensors.curvature = car.curvature
    sensors.lateral_speed = drift = car.speed * car.heading
    if abs(car.offset) > thresholds.room:
        sensors.time_to_line = 0.0
    elif drift == 0:
        sensors.time_to_line = math.inf
    else:
        sensors.time_to_line = (math.copysign(thresholds.room, drift) - car.offset) / drift


@formula
def warn_of_departure(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Warn while a line is nearer than `ldw_tlc`, or crossed."""
    is_near = sensors.time_to_line <= thresholds.ldw_tlc
    is_on = is_fast_enough(sensors.speed, thresholds.ldw_speed)
    return has_lasted(memory, is_near and is_on, thresholds.ldw_latency, thresholds.rate), asked


@formula
def steer_back(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Steer from `lka_tlc` on, until the car is in the lane and heading for its centre."""
    begins = sensors.time_to_line <= thresholds.lka_tlc
    goes_on = memory[0] > 0 and sensors.offset * sensors.lateral_speed > 0
    is_needed = (begins or goes_on) and is_fast_enough(sensors.speed, thresholds.lka_speed)
    steers = has_lasted(memory, is_needed, thresholds.lka_latency, thresholds.rate)
    pull = clip(-_PULL * sensors.offset - _DAMPING * sensors.lateral_speed, thresholds.lka_limit)
    wheel = (sensors.curvature + pull / max(sensors.speed, 1.0) ** 2) / thresholds.steering_gain
    return steers, (wheel - sensors.wheel_angle) / _WHEEL_LAG


SYSTEMS = {
    "ldw": systems.System(warn_of_departure, warning=systems.LANE_WARNING),
    "lka": systems.System(steer_back, control="steering_rate"),
}

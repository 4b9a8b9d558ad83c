"""The sensors of a car that has both the lane's camera and the lead's radar."""

import math

from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.lateral import overlaps_lead
from drivesim.core.types import Floats, Record
from drivesim.scenarios.car_following import assistance as following
from drivesim.scenarios.lane_keeping import assistance as lane


class Sensors(lane.Sensors, following.Sensors):
    """What the camera and the radar give."""


class Thresholds(lane.Thresholds, following.Thresholds):
    """The settings of all systems."""

    vehicle_width: float


@formula
def read_sensors(
    sensors: Sensors, car: Record, clock: Clock, thresholds: Thresholds, past: Floats
) -> None:
    """Fill in one row's sensors. The radar sees no threat in a lead that the car will pass."""
    lane.read_sensors(sensors, car, clock, thresholds, past)
    following.read_radar(sensors, car, clock, thresholds, past)
    if not overlaps_lead(car.offset, thresholds.vehicle_width):
        sensors.time_to_collision = math.inf

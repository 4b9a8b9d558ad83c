"""The sensors of a car that has both the lane's camera and the lead's radar."""

import math

from drivesim.core.compiled import formula
from drivesim.core.lateral import overlaps_lead
from drivesim.core.types import Record
from drivesim.scenarios.car_following import assistance as following
from drivesim.scenarios.lane_keeping import assistance as lane


class Sensors(lane.Sensors, following.Sensors):
    """What the camera and the radar give."""


class Thresholds(lane.Thresholds, following.Thresholds):
    """The settings of all four systems."""

    vehicle_width: float


@formula
def read_both(sensors: Sensors, car: Record, thresholds: Thresholds) -> None:
    """Fill in one row's sensors. The radar sees no threat in a lead that the car will pass."""
    lane.read_camera(sensors, car, thresholds)
    following.read_radar(sensors, car, thresholds)
    if not overlaps_lead(car.offset, thresholds.vehicle_width):
        sensors.time_to_collision = math.inf

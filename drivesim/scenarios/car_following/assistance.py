"""The forward collision warning and automatic emergency braking, and the radar that they share."""

import math

from drivesim.core import longitudinal
from drivesim.core.compiled import formula
from drivesim.core.types import Floats, Record
from drivesim.sim.assistance import systems
from drivesim.sim.assistance.systems import has_lasted, is_fast_enough
from drivesim.sim.stepping import given_or

HORIZON = 10.0  # s; a later collision counts as none.
_LEAD_BRAKES = -1.0  # m/s²
_AEB_TTCS = (1.2, 2.0)  # s; the range of the time to collision at which aeb triggers by default.
_AEB_MARGIN = 0.15  # s


class Sensors(systems.Sensors):
    """What a perfect radar gives, in SI units."""

    gap: float
    speed: float
    acceleration: float
    relative_speed: float
    lead_acceleration: float
    time_to_collision: float


class Thresholds(systems.Thresholds):
    """The settings of the same names."""

    fcw_ttc: float
    fcw_latency: float
    fcw_speed: float
    aeb_ttc: float
    aeb_latency: float
    aeb_deceleration: float
    aeb_speed: float


@formula
def time_to_collision(
    gap: float, speed: float, own: float, lead_speed: float, lead: float
) -> float:
    """Seconds to contact if both cars keep their accelerations until they stop, or else inf.

    `own` and `lead` are the two accelerations, in m/s².
    """
    own_stop = speed / -own if own < 0 else HORIZON
    lead_stop = max(lead_speed, 0.0) / -lead if lead < 0 else HORIZON
    both = min(own_stop, lead_stop, HORIZON)
    contact = longitudinal.first_contact(gap, lead_speed - speed, lead - own, both)
    if contact <= both or both == min(own_stop, HORIZON):
        return contact
    left = gap + (lead_speed - speed + (lead - own) * both / 2) * both
    return both + longitudinal.first_contact(
        left, -speed - own * both, -own, min(own_stop, HORIZON) - both
    )


@formula
def read_radar(sensors: Sensors, car: Record, thresholds: Thresholds) -> None:
    """Fill in one row's sensors from its car."""
    sensors.gap = car.gap
    sensors.speed = car.speed
    sensors.acceleration = car.acceleration
    sensors.relative_speed = car.lead_speed - car.speed
    sensors.lead_acceleration = car.lead_acceleration
    sensors.time_to_collision = math.inf
    if car.gap > 0:
        sensors.time_to_collision = time_to_collision(
            car.gap, car.speed, car.acceleration, car.lead_speed, car.lead_acceleration
        )


@formula
def warn_of_collision(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Warn while a collision is nearer than `fcw_ttc`."""
    is_near = sensors.time_to_collision < thresholds.fcw_ttc
    is_on = is_fast_enough(sensors.speed, thresholds.fcw_speed)
    return has_lasted(memory, is_near and is_on, thresholds.fcw_latency, thresholds.rate), asked


@formula
def _last_moment(closing_speed: float, thresholds: Thresholds) -> float:
    """The time to collision (s) from which aeb can just shed the closing speed, within limits."""
    braking = closing_speed / (2 * thresholds.aeb_deceleration + 1e-9)
    return min(max(thresholds.aeb_latency + braking + _AEB_MARGIN, _AEB_TTCS[0]), _AEB_TTCS[1])


@formula
def brake(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Brake until the car stands or the danger is over, unless the driver brakes harder."""
    trigger = given_or(thresholds.aeb_ttc, _last_moment(-sensors.relative_speed, thresholds))
    is_near = sensors.time_to_collision < trigger
    begins = is_near and is_fast_enough(sensors.speed, thresholds.aeb_speed)
    is_closing = sensors.relative_speed < 0 or sensors.lead_acceleration < _LEAD_BRAKES
    goes_on = memory[0] > 0 and is_closing and sensors.speed > 0 and sensors.gap > 0
    brakes = has_lasted(memory, begins or goes_on, thresholds.aeb_latency, thresholds.rate)
    pedal = longitudinal.acceleration_to_pedal(-thresholds.aeb_deceleration)
    return brakes and pedal < asked, pedal


SYSTEMS = {
    "fcw": systems.System(warn_of_collision, warning=systems.COLLISION_WARNING),
    "aeb": systems.System(brake, control="pedal"),
}

"""The collision warning, emergency braking and cruise control, and the radar that they share."""

import math
from typing import Annotated

from drivesim.core import longitudinal
from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.gaze import ROAD
from drivesim.core.types import Floats, Record
from drivesim.scenarios.car_following import cruise
from drivesim.sim.assistance import automation, flaws, monitoring, systems
from drivesim.sim.assistance.systems import has_lasted, is_fast_enough
from drivesim.sim.stepping import MANUAL, STOPPING, given_or

HORIZON = 10.0  # s; a later collision counts as none.
_LEAD_BRAKES = -1.0  # m/s²
_AEB_TTCS = (1.2, 2.0)  # s; the range of the time to collision at which aeb triggers by default.
_AEB_MARGIN = 0.15  # s
_SAFE_STOP = 2.0  # m/s², with which an unanswered car stops itself. UN R157 allows up to 4.
_FAR_AWAY = 1e6  # m
_ACC = cruise.FITTED


class Sensors(automation.Sensors):
    """What the radar gives, in SI units."""

    gap: float
    acceleration: float
    relative_speed: float
    lead_acceleration: float
    time_to_collision: float


class Thresholds(automation.Thresholds):
    """The settings of the same names."""

    fcw_ttc: float
    fcw_distracted_ttc: float
    fcw_latency: float
    fcw_speed: float
    aeb_ttc: float
    aeb_latency: float
    aeb_deceleration: float
    aeb_speed: float
    acc_headway: float
    acc_speed: float
    acc_can_fail: bool
    lockout_ttc: float
    radar_flaws: Annotated[Floats, (3,)]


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
def read_radar(
    sensors: Sensors, car: Record, clock: Clock, thresholds: Thresholds, past: Floats
) -> None:
    """Fill in what the radar tells of one row's lead."""
    truth = car.gap, car.lead_speed, car.lead_acceleration
    gap, lead_speed, lead_acceleration = flaws.as_sensed(
        truth, (1.0, 1.0), thresholds.radar_flaws, flaws.RADAR, clock, thresholds.rate, past
    )
    sensors.gap = gap
    sensors.speed = car.speed
    sensors.acceleration = car.acceleration
    sensors.relative_speed = lead_speed - car.speed
    sensors.lead_acceleration = lead_acceleration
    sensors.time_to_collision = math.inf
    if gap > 0:
        sensors.time_to_collision = time_to_collision(
            gap, car.speed, car.acceleration, lead_speed, lead_acceleration
        )


@formula
def read_sensors(
    sensors: Sensors, car: Record, clock: Clock, thresholds: Thresholds, past: Floats
) -> None:
    """Fill in all of one row's sensors."""
    monitoring.read_tracker(sensors, car, clock, thresholds, past)
    read_radar(sensors, car, clock, thresholds, past)
    automation.update_mode(sensors, car, clock, thresholds)


@formula
def warn_of_collision(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Warn while a collision is nearer than `fcw_ttc`."""
    limit = thresholds.fcw_ttc
    if sensors.gaze != ROAD:
        limit = given_or(thresholds.fcw_distracted_ttc, limit)
    is_near = sensors.time_to_collision < limit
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


@formula
def keep_distance(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Follow the lead, or after a failure hold the speed. The driver can accelerate past this.

    `memory[0]` is the acceleration, and `memory[1]` is the demand of the linear law.
    """
    if sensors.automation == MANUAL:
        return False, asked
    gap = sensors.gap if sensors.gap > 0 else _FAR_AWAY  # A lead that is being passed is none.
    seen, dt = (gap, sensors.speed, sensors.speed + sensors.relative_speed), 1 / thresholds.rate
    tuning = _ACC.on_gap, _ACC.on_speed, _ACC.smoothing, _ACC.standstill_gap, thresholds.acc_headway
    memory[1] = cruise.comfortable_demand(memory[1], *seen, tuning, thresholds.acc_speed, dt)
    demand = cruise.guarded(memory[1], *seen, sensors.lead_acceleration)
    if sensors.has_failed and thresholds.acc_can_fail:
        demand = 0.0
    if sensors.automation == STOPPING:
        demand = min(demand, -_SAFE_STOP)
    memory[0] = cruise.actuated(memory[0], demand, dt)
    pedal = longitudinal.acceleration_to_pedal(memory[0])
    return asked <= max(pedal, automation.PEDAL_OVERRIDE), pedal


@formula
def lock_display(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Lock the display after a long glance, and while a collision is nearer than `lockout_ttc`."""
    after_glance, _ = monitoring.lock_after_long_glance(sensors, asked, memory, thresholds)
    return after_glance or sensors.time_to_collision < thresholds.lockout_ttc, asked


_RADAR = ("radar",)
SYSTEMS = {
    "fcw": systems.System(warn_of_collision, warning=systems.COLLISION_WARNING, devices=_RADAR),
    "aeb": systems.System(brake, control="pedal", devices=_RADAR),
    "acc": systems.System(keep_distance, control="pedal", automates=True, devices=_RADAR),
    "dms": monitoring.SYSTEMS["dms"],
    "lockout": systems.System(
        lock_display, warning=systems.DISPLAY_LOCKED, devices=("tracker", "radar")
    ),
}

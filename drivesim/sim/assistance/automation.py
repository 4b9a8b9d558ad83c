"""Who drives: automation that is engaged, hands over or fails, and a driver who overrides it."""

import math

from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.sim import stepping
from drivesim.sim.assistance import monitoring
from drivesim.sim.assistance.systems import TAKEOVER_REQUEST
from drivesim.sim.stepping import ENGAGED, FAILED, MANUAL, REQUESTING, STOPPING

FAILURES = (None, "request", "silent")
NO_FAILURE, WITH_REQUEST, SILENT = range(3)

PEDAL_OVERRIDE = 0.02
"""The travel from which a pedal counts as pressed."""

WHEEL_OVERRIDE = 0.03
"""The rate (rad/s) from which the wheel counts as turned by the driver."""


class Sensors(monitoring.Sensors):
    """What a system knows of the automation."""

    automation: int  # The mode, as in `stepping.Car`.
    has_failed: bool


class Thresholds(monitoring.Thresholds):
    """The settings of the same names, and what follows from them."""

    automated_pedal: int  # The place of each control that automation works, or -1.
    automated_wheel: int
    failure_kind: int  # The place of `failure` in `FAILURES`.
    failure_time: float  # s, or NaN for the start of the conflict.
    handover_time: float


@formula
def _driver_takes_over(sensors: Sensors, mode: int, thresholds: Thresholds) -> bool:
    """Braking or steering ends automation. The accelerator does so only in answer to a request."""
    pedal, wheel = 0.0, 0.0
    if thresholds.automated_pedal >= 0:
        pedal = sensors.controls[thresholds.automated_pedal]
    if thresholds.automated_wheel >= 0:
        wheel = sensors.controls[thresholds.automated_wheel]
    accelerates = pedal > PEDAL_OVERRIDE and mode in (REQUESTING, STOPPING)
    return pedal < -PEDAL_OVERRIDE or abs(wheel) > WHEEL_OVERRIDE or accelerates


@formula
def _fails_by_now(car: stepping.Car, clock: Clock, thresholds: Thresholds) -> bool:
    if math.isnan(thresholds.failure_time):
        return clock.step >= car.conflict_step
    return clock.step >= round(thresholds.failure_time * thresholds.rate)


@formula
def update_mode(sensors: Sensors, car: stepping.Car, clock: Clock, thresholds: Thresholds) -> None:
    """Decide who drives in this step, from the driver's controls, any failure and the monitor."""
    sensors.automation, sensors.has_failed = car.automation, False
    if car.automation == MANUAL:
        return
    mode, now = car.automation, clock.step + 1  # The car's two steps count from 1, as 0 is never.
    failure = thresholds.failure_kind if _fails_by_now(car, clock, thresholds) else NO_FAILURE
    is_demanded = sensors.monitor_stage >= monitoring.DEMANDS_CONTROL
    if mode in (ENGAGED, FAILED) and (failure == WITH_REQUEST or is_demanded):
        mode = REQUESTING
    elif mode == ENGAGED and failure == SILENT:
        mode = FAILED
    if mode != ENGAGED and car.handover_step == 0:
        car.handover_step = now
    if mode == REQUESTING:
        has_waited = now - car.handover_step >= round(thresholds.handover_time * thresholds.rate)
        if has_waited or sensors.monitor_stage == monitoring.STOPS_CAR:
            mode = STOPPING

    if _driver_takes_over(sensors, mode, thresholds):
        mode, car.takeover_step = MANUAL, now
        clock.automated, clock.reliance = False, 0.0
    elif mode in (REQUESTING, STOPPING):
        car.warning |= TAKEOVER_REQUEST
    car.automation = sensors.automation = mode
    sensors.has_failed = failure != NO_FAILURE

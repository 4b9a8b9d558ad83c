"""Driver monitoring: the gaze tracker, four rules for warning of distraction, and a lockout."""

from typing import Annotated

from drivesim.core import attend
from drivesim.core.clock import Clock
from drivesim.core.compiled import formula
from drivesim.core.gaze import NAVIGATION, ROAD, TARGETS
from drivesim.core.types import Floats
from drivesim.sim import stepping
from drivesim.sim.assistance import flaws, systems
from drivesim.sim.assistance.systems import is_fast_enough

RULES = ("ncap", "addw", "r171", "attend")
NCAP, ADDW, R171, ATTEND = range(4)

WARNS, ESCALATES, DEMANDS_CONTROL, STOPS_CAR = 1, 2, 3, 4
"""The stages of the monitor. Only `r171` goes beyond the first."""

_BINS = 30  # The window of `ncap` slides in this many steps.
_TARGET_COUNT = len(TARGETS)
# The places in the monitor's memory. Times are counted in steps.
_AWAY, _BACK, _TOTAL, _GAZE, _DWELL, _DRAINED, _FIRST_BIN = range(7)


class Sensors(systems.Sensors):
    """What the gaze tracker gives, and what the monitor has made of it."""

    speed: float  # m/s
    gaze_angle: float  # Degrees from the road ahead.
    distraction: float  # It reaches 1 when the monitor warns.
    monitor_stage: int


class Thresholds(systems.Thresholds):
    """The settings of the same names, and what follows from them."""

    tracker_flaws: Annotated[Floats, (3,)]
    tracked_angles: Annotated[Floats, (4,)]  # Of each glance target, or infinity if it is absent.
    monitor_rule: int  # The place of `dms_rule` in `RULES`.
    monitor_glance: float
    monitor_reset: float
    monitor_speed: float
    dms_total: float
    dms_window: float
    dms_angle: float
    dms_slow_glance: float
    dms_fast_speed: float
    dms_escalation: float
    dms_demand: float
    dms_stop: float
    lockout_glance: float
    lockout_time: float


@formula
def read_tracker(
    sensors: Sensors, car: stepping.Car, clock: Clock, thresholds: Thresholds, past: Floats
) -> None:
    """Fill in the gaze. A noisy tracker takes the target nearest to the angle that it measures."""
    if clock.step == 0:
        sensors.distraction, sensors.monitor_stage = 0.0, 0
    angles, own_flaws = thresholds.tracked_angles, thresholds.tracker_flaws
    truth = angles[car.gaze], 0.0, float(car.gaze)
    angle, _, gaze = flaws.as_sensed(
        truth, (1.0, 0.0), own_flaws, flaws.TRACKER, clock, thresholds.rate, past
    )
    sensors.gaze_angle, sensors.gaze = angle, int(gaze)
    if own_flaws[0] > 0:
        for target in range(_TARGET_COUNT):
            if abs(angle - angles[target]) < abs(angle - angles[sensors.gaze]):
                sensors.gaze = target


@formula
def _time_away(memory: Floats, is_away: bool, reset: float, rate: float) -> float:
    """Seconds away since the last look at the road that lasted for `reset` seconds."""
    memory[_AWAY] += is_away
    memory[_BACK] = 0 if is_away else memory[_BACK] + 1
    if memory[_BACK] >= max(round(reset * rate), 1):
        memory[_AWAY] = 0
    return memory[_AWAY] / rate


@formula
def _by_ncap(sensors: Sensors, memory: Floats, thresholds: Thresholds) -> float:
    """One long glance, or many short ones within a window. The nearer displays count as driving."""
    is_away, rate = sensors.gaze == NAVIGATION, thresholds.rate
    glance = _time_away(memory, is_away, 0.0, rate)
    step, bin_steps = round(sensors.time * rate), thresholds.dms_window * rate / _BINS
    present = _FIRST_BIN + int(step / bin_steps) % _BINS
    if int(step / bin_steps) != int((step - 1) / bin_steps):  # The oldest bin leaves the window.
        memory[_TOTAL] -= memory[present]
        memory[present] = 0
    memory[present] += is_away
    memory[_TOTAL] += is_away
    if memory[_TOTAL] and memory[_BACK] >= max(round(thresholds.monitor_reset * rate), 1):
        memory[_TOTAL] = 0
        memory[_FIRST_BIN:] = 0
    return max(glance / thresholds.monitor_glance, memory[_TOTAL] / rate / thresholds.dms_total)


@formula
def _by_addw(sensors: Sensors, memory: Floats, thresholds: Thresholds) -> float:
    """A long glance far from the road, which may last longer at low speeds."""
    is_away = sensors.gaze_angle > thresholds.dms_angle
    is_fast = is_fast_enough(sensors.speed, thresholds.dms_fast_speed)
    allowed = thresholds.monitor_glance if is_fast else thresholds.dms_slow_glance
    return _time_away(memory, is_away, thresholds.monitor_reset, thresholds.rate) / allowed


@formula
def _by_attend(sensors: Sensors, memory: Floats, thresholds: Thresholds) -> float:
    """How much of AttenD's buffer has drained."""
    memory[_DWELL] = memory[_DWELL] + 1 if sensors.gaze == memory[_GAZE] else 1
    memory[_GAZE] = sensors.gaze
    change = attend.buffer_change(sensors.gaze, int(memory[_DWELL]), 1 / thresholds.rate)
    memory[_DRAINED] = min(max(memory[_DRAINED] - change, 0.0), thresholds.monitor_glance)
    return memory[_DRAINED] / thresholds.monitor_glance


@formula
def warn_of_distraction(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Warn by the chosen rule, and leave the level and the stage in the sensors."""
    further_stages = 0
    if thresholds.monitor_rule == NCAP:
        level = _by_ncap(sensors, memory, thresholds)
    elif thresholds.monitor_rule == ADDW:
        level = _by_addw(sensors, memory, thresholds)
    elif thresholds.monitor_rule == ATTEND:
        level = _by_attend(sensors, memory, thresholds)
    else:
        away = _time_away(memory, sensors.gaze != ROAD, thresholds.monitor_reset, thresholds.rate)
        level, overdue = away / thresholds.monitor_glance, away - thresholds.monitor_glance + 1e-9
        for delay in (thresholds.dms_escalation, thresholds.dms_demand, thresholds.dms_stop):
            further_stages += overdue >= delay
    warns = level >= 1 - 1e-9 and is_fast_enough(sensors.speed, thresholds.monitor_speed)
    sensors.distraction = min(level, 1.0)
    sensors.monitor_stage = WARNS + further_stages if warns else 0
    return warns, asked


@formula
def lock_after_long_glance(
    sensors: Sensors, asked: float, memory: Floats, thresholds: Thresholds
) -> tuple[bool, float]:
    """Lock the display once a glance has been too long, until the road has been watched a while."""
    is_away, rate = sensors.gaze != ROAD, thresholds.rate
    was_locked = memory[_TOTAL] > 0
    away = _time_away(memory, is_away, thresholds.lockout_time if was_locked else 0.0, rate)
    memory[_TOTAL] = away >= thresholds.lockout_glance - 1e-9
    return memory[_TOTAL] > 0, asked


@formula
def report_monitor(sensors: Sensors, car: stepping.Car) -> None:
    """Show the monitor's level in the car's state, and make an escalated warning urgent."""
    car.distraction = sensors.distraction
    if sensors.monitor_stage >= ESCALATES:
        car.warning |= systems.URGENT_WARNING


SYSTEMS = {
    "dms": systems.System(
        warn_of_distraction,
        warning=systems.ATTENTION_WARNING,
        devices=("tracker",),
        memory=_FIRST_BIN + _BINS,
    ),
    "lockout": systems.System(
        lock_after_long_glance, warning=systems.DISPLAY_LOCKED, devices=("tracker",)
    ),
}

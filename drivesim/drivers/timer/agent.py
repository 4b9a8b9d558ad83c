"""PD steering on the belief, a linear rule for the pedal, and glances by a timer."""

from typing import Any, ClassVar

import numpy as np

from drivesim.core.checked import Checked, number
from drivesim.core.longitudinal import acceleration_to_pedal
from drivesim.core.types import Floats, Records
from drivesim.drivers.base import Agent
from drivesim.scenarios.driving import Driving
from drivesim.scenarios.lane_keeping import LaneKeeping

_SLOW_AND_FAST = (15, 30)  # Between these speeds (m/s), the length of a glance changes linearly.


def _gain(meaning: str, unit: str = "") -> Any:
    return number(..., meaning, unit, 0, 100)


class TimerOptions(Checked):
    """The controller's numbers."""

    look: float = number(..., "length of each look at the road", "seconds", 0.04, 100)
    glance: float = _gain("length of each glance, from 30 m/s upward", "seconds")
    slow_factor: float = number(1.0, "factor on that length at 15 m/s and below", "", 0, 100)
    on_offset: float = _gain("lateral acceleration per metre of offset", "1/s²")
    on_drift: float = _gain("lateral acceleration per m/s of drift", "1/s")
    on_wheel: float = _gain("how fast the wheel goes to its target", "1/s")
    slowest: float = _gain("speed below which the gains on the wheel stop growing", "m/s")


class DrivingTimerOptions(TimerOptions):
    """The numbers of the steering and the eyes, and those of the pedal."""

    headway: float = _gain("headway that it keeps", "seconds")
    standstill_gap: float = _gain("gap in a queue", "metres")
    on_gap: float = _gain("acceleration per metre of gap", "1/s²")
    on_speed: float = _gain("acceleration per m/s of relative speed", "1/s")
    on_danger: float = _gain("factor on the braking that would just stop it closing in")
    pedal_lag: float = _gain("time constant of the foot", "seconds")


class Timer(Agent):
    """Looks and glances for times that depend on nothing but the speed."""

    scenario: ClassVar[str | None] = LaneKeeping.name
    kinds: ClassVar[tuple[str, ...]] = ("timer",)
    options_type = TimerOptions
    observes = ("belief",)
    is_scored = True

    def adapt(self, settings: Any) -> Any:
        return settings.replace(actions="box", observe="belief")

    def prepare(self) -> None:
        self._away = np.zeros(self.size, bool)
        self._dwell = np.zeros(self.size, np.int64)

    def _gaze(self, seen: Records, clocks: Records) -> Floats:
        """The timer starts anew whenever the gaze moves."""
        away, own = seen["gaze"] > 0, self.options
        self._dwell = np.where(clocks["step"] > 0, self._dwell * (away == self._away) + 1, 0)
        self._away = away
        glance = own.glance * np.interp(seen["speed"], _SLOW_AND_FAST, (own.slow_factor, 1))
        lengths = np.where(away, glance, own.look)
        return np.where(away != (self._dwell >= np.round(lengths * self.settings.rate)), 1.0, -1.0)

    def pedals(self, seen: Records) -> list[Floats]:
        """The controls between the wheel and the gaze."""
        return []

    def decide(self, observations: Floats, clocks: Records) -> Floats:
        seen, own = self.named(observations), self.options
        pull = -own.on_offset * seen["offset"] - own.on_drift * seen["speed"] * seen["heading"]
        bend = (seen["curvature_0s"] + seen["curvature_0.5s"]) / 2
        bend += pull / (seen["speed"] ** 2 + own.slowest**2 + 1e-6)
        gain = self.settings_by_row(clocks).steering_gain
        turn = own.on_wheel * (bend / gain - seen["wheel_angle"])
        gaze = self._gaze(seen, clocks)
        return np.column_stack([turn, *self.pedals(seen), gaze]).clip(-1, 1).astype(np.float32)


class DrivingTimer(Timer):
    """It also keeps a headway, and brakes harder the faster it closes in."""

    scenario = Driving.name
    kinds = ("timer-driving",)
    options_type = DrivingTimerOptions

    def pedals(self, seen: Records) -> list[Floats]:
        own, gap, opening = self.options, seen["gap"], seen["relative_speed"]
        spare = gap - own.standstill_gap - own.headway * seen["speed"]
        needed = np.minimum(opening, 0) ** 2 / (2 * np.maximum(gap - 1, 0.1))
        wanted = own.on_gap * spare + own.on_speed * opening - own.on_danger * needed
        share = 1 / (1 + own.pedal_lag * self.settings.rate)
        return [acceleration_to_pedal(share * wanted + (1 - share) * seen["acceleration"])]

"""The careful and competent driver of UN Regulation 157, and the JRC's version of that driver.

Both are yardsticks for one emergency, a lead that brakes. Neither source says how its driver
approaches a lead that is merely slow or standing, so by default neither driver brakes for one.
"""

from collections.abc import Iterator

import numpy as np

from drivesim.core.checked import number
from drivesim.core.compiled import formula, step_kernel
from drivesim.core.gaze import ROAD
from drivesim.core.longitudinal import MAX_BRAKING
from drivesim.core.types import Flags, Floats, Record, Records
from drivesim.core.wiring import Call, bind
from drivesim.drivers.following.follower import Follower, FollowerOptions
from drivesim.drivers.following.timing import DT

_NO_HAZARD = -1.0
_ROUNDING = 1e-3  # m/s², the error of a deceleration worked out from single-precision speeds

# The sources end with the emergency. These numbers let the driver move off again after it.
_RESUMING = 1.0  # m/s²
_FREE_GAP = 2.0  # m, at a standstill
_FREE_HEADWAY = 2.0  # s

_JUDGING = ("time from seeing a hazard to judging it one", "seconds", 0, 3)
_COASTING = ("deceleration while the foot moves to the brake", "m/s²", 0, 1)
_CRITICAL_BRAKING = ("braking by the lead that is a hazard, where 0 is any", "m/s²", 0, 20)


class ReferenceOptions(FollowerOptions):
    """The numbers of the regulation's driver."""

    critical_braking: float = number(5.0, *_CRITICAL_BRAKING)
    critical_ttc: float = number(
        0.0, "time to collision that is also a hazard, where 0 is none", "seconds", 0, 10
    )
    judging_time: float = number(0.4, *_JUDGING)
    reaction_time: float = number(0.75, "time from that judgement to braking", "seconds", 0, 3)
    coasting: float = number(0.0, *_COASTING)
    jerk: float = number(12.65, "how fast the braking builds up", "m/s³", 1, 100)
    braking_limit: float = number(0.774 * 9.81, "hardest braking", "m/s²", 1, MAX_BRAKING)


class JrcOptions(ReferenceOptions):
    """The numbers of the driver in the code of the European Commission's Joint Research Centre."""

    critical_braking: float = number(0.0, *_CRITICAL_BRAKING)
    judging_time: float = number(0.0, *_JUDGING)
    coasting: float = number(0.4, *_COASTING)


class _Memory:
    cruising_speed: float  # m/s, the driver's speed at the start
    lead_speed: float  # m/s, when the lead was last seen
    lead_braking: float  # m/s², on average since the look before that
    unseen_for: float  # s since the lead was last seen
    since_hazard: float  # s, or _NO_HAZARD


@formula
def _watch_lead(memory: _Memory, seen: Record, is_first: bool, is_watching: bool) -> None:
    """Work out how hard the lead brakes. From the corner of the eye that would be all noise."""
    memory.unseen_for += DT
    memory.lead_braking = 0.0
    if is_watching or is_first:
        lead_speed = seen.speed + seen.relative_speed
        if not is_first:
            memory.lead_braking = (memory.lead_speed - lead_speed) / memory.unseen_for
        memory.lead_speed = lead_speed
        memory.unseen_for = 0.0


@step_kernel
def _accelerate(
    accelerations: Floats,
    memories: Records,
    clocks: Records,
    observations: Records,
    watching: Flags,
    options: tuple[float, ...],
) -> None:
    """Write each row's acceleration (m/s²). `options` are in the order of `ReferenceOptions`."""
    critical_braking, critical_ttc, judging_time, reaction_time, coasting, jerk, limit = options
    least_braking = max(critical_braking - _ROUNDING, _ROUNDING)
    for row in range(len(memories)):
        memory, seen = memories[row], observations[row]
        accelerations[row] = 0.0
        is_first = clocks[row].step == 0
        if is_first:
            memory.cruising_speed = seen.speed
            memory.since_hazard = _NO_HAZARD
        was_watching = memory.unseen_for == 0
        _watch_lead(memory, seen, is_first, watching[row])

        closing_speed = -seen.relative_speed
        lead_brakes = memory.lead_braking >= least_braking
        is_too_close = critical_ttc > 0 and seen.gap < critical_ttc * closing_speed
        if memory.since_hazard == _NO_HAZARD and (lead_brakes or is_too_close):
            # The sources count from the start of the braking, which the speed shows a step late.
            memory.since_hazard = DT if lead_brakes and was_watching else 0.0
        elif closing_speed <= 0 and not lead_brakes:
            memory.since_hazard = _NO_HAZARD

        if memory.since_hazard != _NO_HAZARD:
            since_judging = memory.since_hazard + DT / 2 - judging_time  # in the middle of the step
            if since_judging > 0:
                on_brake_for = max(since_judging - reaction_time, 0.0)
                accelerations[row] = -min(coasting + jerk * on_brake_for, limit)
            memory.since_hazard += DT
        elif closing_speed < 0 and seen.gap > _FREE_GAP + _FREE_HEADWAY * seen.speed:
            too_slow_by = min(memory.cruising_speed - seen.speed, -closing_speed)
            accelerations[row] = min(max(too_slow_by, 0.0), _RESUMING)


class Reference(Follower):
    """The regulation's driver, who holds their speed until the lead brakes at 5 m/s².

    They take 0.4 s to judge and 0.75 s to react, and then reach 0.774 g in 0.6 s.
    """

    options_type = ReferenceOptions

    def prepare(self) -> None:
        super().prepare()
        self._memories = self.remember(_Memory)
        self._numbers = tuple(self.options.model_dump(exclude={"desired_speed"}).values())

    def wire_acceleration(self, signals: Floats, clocks: Records, wanted: Floats) -> Iterator[Call]:
        seen, watching = self.named(signals), np.ones(self.size, bool)
        if self.settings.has_task:
            yield lambda: np.logical_and(seen["gaze"] == ROAD, seen["seen"] > 0, out=watching)
        yield bind(_accelerate, wanted, self._memories, clocks, seen, watching, self._numbers)


class JrcReference(Reference):
    """The JRC's driver, who coasts for 0.75 s after any braking of the lead and then brakes."""

    options_type = JrcOptions

"""The careful and competent driver of UN Regulation 157: a yardstick for emergencies."""

import numpy as np

from drivesim.core.checked import Checked, number
from drivesim.core.compiled import Array, Record, formula, kernel, record_type
from drivesim.core.gaze import ROAD
from drivesim.core.longitudinal import MAX_BRAKING
from drivesim.drivers.following.follower import Follower
from drivesim.drivers.following.timing import DT

_COASTING, _RESUMING = 0.4, 1.0  # m/s²
_FREE_HEADWAY = 2.0  # s


class ReferenceOptions(Checked):
    """The reference driver's numbers."""

    reaction_time: float = number(0.75, "from seeing a hazard to braking", "seconds", 0, 3)
    jerk: float = number(12.65, "how fast the braking builds up", "m/s³", 1, 100)
    braking_limit: float = number(0.774 * 9.81, "hardest braking", "m/s²", 1, MAX_BRAKING)
    critical_ttc: float = number(2.0, "time to collision that is a hazard", "seconds", 0, 10)
    critical_braking: float = number(5.0, "braking by the lead that is a hazard", "m/s²", 0, 20)


class _Memory:
    cruising: float  # m/s, its speed at the start
    lead_speed: float  # m/s, when last seen
    lead_braking: float  # m/s²
    since_hazard: float  # s; negative when there is none
    unseen_for: float  # s


@formula
def _watch(memory: _Memory, seen: Record, is_first: bool, watching: bool) -> None:
    if is_first:
        memory.cruising, memory.since_hazard = seen.speed, -1.0
    memory.unseen_for += DT
    memory.lead_braking = 0.0
    if watching or is_first:  # from the corner of the eye, differences are all noise
        lead_speed = seen.speed + seen.relative_speed
        if not is_first:
            memory.lead_braking = (memory.lead_speed - lead_speed) / memory.unseen_for
        memory.lead_speed, memory.unseen_for = lead_speed, 0.0


@kernel
def _accelerations(
    memories: Array, clocks: Array, observations: Array, watching: Array, numbers: tuple[float, ...]
) -> Array:
    reaction_time, jerk, limit, critical_ttc, critical_braking = numbers
    accelerations = np.zeros(len(memories))
    for row in range(len(memories)):
        memory, seen = memories[row], observations[row]
        _watch(memory, seen, clocks[row].step == 0, watching[row])
        closing = -seen.relative_speed
        lead_brakes = memory.lead_braking >= critical_braking
        if memory.since_hazard < 0 and (lead_brakes or seen.gap < critical_ttc * closing):
            memory.since_hazard = 0.0
        elif closing <= 0 and not lead_brakes:
            memory.since_hazard = -1.0
        if memory.since_hazard >= 0:
            memory.since_hazard += DT
            pressed = max(memory.since_hazard - reaction_time - DT / 2, 0.0)  # in mid-step
            accelerations[row] = -min(_COASTING + jerk * pressed, limit)
        elif closing <= 0 and seen.gap > 2 + _FREE_HEADWAY * seen.speed:
            accelerations[row] = min(max(memory.cruising - seen.speed, 0.0), _RESUMING)
    return accelerations


class Reference(Follower):
    """Holds its speed until a hazard, then coasts, brakes by a ramp, and speeds up again."""

    options_type = ReferenceOptions

    def prepare(self) -> None:
        super().prepare()
        self._memories = np.zeros(self.size, record_type(_Memory))
        self._numbers = tuple(self.options.model_dump().values())

    def accelerate(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        seen, watching = self.named(observations), np.ones(self.size, bool)
        if self.settings.has_task:
            watching = (seen["gaze"] == ROAD) & (seen["seen"] > 0)
        return _accelerations(self._memories, clocks, seen, watching, self._numbers)

"""A modelled driver who supervises automation, with hands and feet off until they take over.

The driver's own model runs on, and has the car from the take-over. The driver takes over after a
request or a warning, or on seeing a danger that the car does not answer: braking that is needed
and missing, or a drift towards the lane's line.
"""

import math
from collections.abc import Iterator
from typing import Annotated

import numpy as np

from drivesim.core.clock import Clock
from drivesim.core.compiled import formula, record_type, step_kernel
from drivesim.core.gaze import ROAD, TARGETS, side_vision_factor
from drivesim.core.longitudinal import MAX_BRAKING, needed_braking
from drivesim.core.random import SUPERVISOR, normal, stream
from drivesim.core.types import Floats, Ints, Records
from drivesim.core.wiring import Call, bind
from drivesim.sim.assistance import systems
from drivesim.sim.assistance.automation import PEDAL_OVERRIDE, WHEEL_OVERRIDE
from drivesim.sim.controller import Controller

_CALLS_TO_ACT = systems.TAKEOVER_REQUEST | systems.COLLISION_WARNING | systems.LANE_WARNING

# The two tolerances are about the lowest with which under 2% of drivers take over from working
# automation in a minute of ordinary driving. The other three numbers are assumed.
_BRAKING_TOLERANCE = 2.5  # m/s²
_DRIFT_TOLERANCE = 0.5  # A share of the room between a tyre and the line.
_TOLERANCE_SPREAD = 0.15  # An SD of logarithms.
_EVIDENCE_TIME = 0.4  # Seconds over which evidence is gathered, with the eyes on the road.
_FORESIGHT = 1.0  # Seconds for which a drift is carried forward.

# The time to reach the controls is a fixed part plus a log-normal one, shaped like the take-overs
# that Goodridge et al. recorded after urgent requests.
_FIXED_REACH, _REACH_SPREAD = 0.165, 0.553


class _Vigil:
    """What a supervising driver carries from one step to the next."""

    speed: float  # m/s at the last step
    missing_braking: float  # m/s², smoothed
    drift: float  # The offset that is foreseen, as a share of the room, smoothed.
    tolerance: float  # A factor on both tolerances.
    reach_steps: int  # Steps with the eyes on the road until the driver has the controls.
    responds_at: int  # The step from which the driver reaches for the controls.
    has_decided: bool


class _Briefing:
    """One variant's settings of the same names."""

    rate: float
    trust: float
    reach_time: float
    warning_response: float
    automated_pedal: int
    automated_wheel: int
    room: float
    clearness: Annotated[Floats, (4,)]  # How much a reading of the lane counts, by glance target.
    spread: float  # 1, or 0 for a driver who takes mean actions.


_SIGNALS = (
    *("speed", "warning", "gaze", "offset", "heading", "seen"),
    *("believed_gap", "believed_relative_speed", "believed_lead_acceleration"),
)
_SPEED, _WARNING, _GAZE, _OFFSET, _HEADING, _SEEN, _GAP, _OPENING, _LEAD_ACCELERATION = range(9)


@formula
def _begin(vigil: _Vigil, clock: Clock, told: _Briefing, speed: float) -> None:
    key = stream(clock.key, SUPERVISOR)
    varying = math.exp(told.spread * _REACH_SPREAD * normal(key, 0))
    reach_time = told.reach_time * (_FIXED_REACH + (1 - _FIXED_REACH) * varying)
    vigil.reach_steps = round(reach_time * told.rate)
    vigil.tolerance = told.trust * math.exp(told.spread * _TOLERANCE_SPREAD * normal(key, 1))
    vigil.speed, vigil.missing_braking, vigil.drift = speed, 0.0, 0.0
    vigil.has_decided = False


@formula
def _sees_car_go_wrong(vigil: _Vigil, told: _Briefing, seen: Floats, places: Ints) -> bool:
    """Add this step's evidence, from one row's signals `seen`."""
    speed, share = seen[places[_SPEED]], 1 / (_EVIDENCE_TIME * told.rate)
    if told.automated_pedal >= 0:
        lead_speed = speed + seen[places[_OPENING]]
        needed = needed_braking(
            seen[places[_GAP]], speed, lead_speed, seen[places[_LEAD_ACCELERATION]]
        )
        felt = max(vigil.speed - speed, 0.0) * told.rate
        vigil.missing_braking += share * (min(needed, MAX_BRAKING) - felt - vigil.missing_braking)
        vigil.speed = speed
    if told.automated_wheel >= 0:
        share *= told.clearness[int(seen[places[_GAZE]]) & 3]
        if places[_SEEN] >= 0:  # A belief has no such column, as it needs none.
            share *= seen[places[_SEEN]]
        soon = seen[places[_OFFSET]] + _FORESIGHT * speed * seen[places[_HEADING]]
        vigil.drift += share * (soon / told.room - vigil.drift)
    alarm = max(vigil.missing_braking / _BRAKING_TOLERANCE, abs(vigil.drift) / _DRIFT_TOLERANCE)
    return alarm > vigil.tolerance


@formula
def _take_over(told: _Briefing, wishes: Floats) -> None:
    """Switch the automation off as people do, with a tap on the brake or a nudge of the wheel."""
    if told.automated_pedal >= 0:
        wishes[told.automated_pedal] = min(wishes[told.automated_pedal], -1.5 * PEDAL_OVERRIDE)
    else:
        rate = wishes[told.automated_wheel]
        wishes[told.automated_wheel] = math.copysign(max(abs(rate), 1.5 * WHEEL_OVERRIDE), rate)


@step_kernel
def _supervise(
    vigils: Records,
    clocks: Records,
    briefings: Records,
    places: Ints,
    signals: Floats,
    actions: Floats,
) -> None:
    """Change each row's actions, which are what the driver would do, into what they do."""
    for row in range(len(vigils)):
        vigil, clock, wishes = vigils[row], clocks[row], actions[row]
        if clock.done or not clock.automated:
            continue
        told = briefings[clock.variant]
        speed = float(signals[row, places[_SPEED]])
        if clock.step == 0:
            _begin(vigil, clock, told, speed)
        if not vigil.has_decided:
            is_called = (int(signals[row, places[_WARNING]]) & _CALLS_TO_ACT) > 0
            vigil.has_decided = is_called or _sees_car_go_wrong(vigil, told, signals[row], places)
            vigil.responds_at = clock.step + is_called * round(told.warning_response * told.rate)
        if vigil.has_decided and clock.step >= vigil.responds_at:
            sees_road = True
            if places[_GAZE] >= 0:
                is_shifting = places[_SEEN] >= 0 and not signals[row, places[_SEEN]]
                sees_road = signals[row, places[_GAZE]] == ROAD and not is_shifting
                wishes[-1] = -1.0  # The eyes go back to the road.
            vigil.reach_steps -= sees_road
        if vigil.has_decided and vigil.reach_steps < 0:
            _take_over(told, wishes)
            continue
        for control in (told.automated_pedal, told.automated_wheel):
            if control >= 0:
                wishes[control] = 0.0


class Supervisor(Controller):
    """Reads a driver's signals, and changes the driver's controls into those under automation.

    Args:
        signal_names: The names of the observation's columns, and then of the percepts.
        deterministic: Whether every driver has the median tolerance and reach.
    """

    def __init__(self, signal_names: tuple[str, ...], deterministic: bool) -> None:
        self.signal_names = signal_names
        self.deterministic = deterministic

    def prepare(self) -> None:
        self._vigils = np.zeros(self.size, record_type(_Vigil))
        self._briefings = briefings = np.zeros(len(self.variants), record_type(_Briefing))
        for briefing, variant in zip(briefings, self.variants, strict=True):
            for name in briefings.dtype.names or ():
                briefing[name] = getattr(variant, name, 0.0)  # Only a lane has a `room`.
            factors = [side_vision_factor(variant.degrees_to(target)) for target in TARGETS]
            briefing["clearness"] = np.power(factors, -2.0)
        briefings["spread"] = not self.deterministic
        names = self.signal_names
        self._places = np.array([names.index(name) if name in names else -1 for name in _SIGNALS])

    def wire(self, signals: Floats, clocks: Records, controls: Floats) -> Iterator[Call]:
        yield bind(
            _supervise, self._vigils, clocks, self._briefings, self._places, signals, controls
        )

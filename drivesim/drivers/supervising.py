"""A modelled driver who supervises automation, with hands and feet off until they take over.

The driver's own model runs on as if it were driving. The driver takes over after a request or a
warning, or when what they would do has differed enough from what the car does.
"""

import math

import numpy as np

from drivesim.core.clock import Clock
from drivesim.core.compiled import formula, record_type, step_kernel
from drivesim.core.gaze import ROAD
from drivesim.core.longitudinal import pedal_to_acceleration
from drivesim.core.random import SUPERVISOR, normal, stream
from drivesim.core.types import Floats, Records
from drivesim.sim.assistance import systems
from drivesim.sim.assistance.automation import PEDAL_OVERRIDE, WHEEL_OVERRIDE
from drivesim.sim.controller import Controller

_CALLS_TO_ACT = systems.TAKEOVER_REQUEST | systems.COLLISION_WARNING | systems.LANE_WARNING

_MEMORY_TIME = 1.0  # Seconds over which evidence against the automation leaks away (assumed).
# The two tolerances are as low as leaves take-overs from working automation rare.
_BRAKING_TOLERANCE = 2.0  # m/s²
_STEERING_TOLERANCE = 1.0  # m/s², sideways
_TOLERANCE_SPREAD = 0.2  # An SD of logarithms (assumed).

# The time to reach the controls is a fixed part plus a log-normal one, shaped like the take-overs
# that Goodridge et al. recorded after urgent requests.
_FIXED_REACH, _REACH_SPREAD = 0.165, 0.553


class _Vigil:
    """What a supervising driver carries from one step to the next."""

    speed: float  # m/s at the last step
    missing_braking: float  # m/s², smoothed
    missing_steering: float  # m/s² sideways, smoothed
    tolerance: float  # A factor on both tolerances.
    reach_steps: int  # Steps with the eyes on the road until the driver has the controls.
    responds_at: int  # The step from which the driver reaches for the controls.
    has_decided: bool


class _Briefing:
    """One variant's settings of the same names, and the places of the signals or -1."""

    rate: float
    trust: float
    reach_time: float
    warning_response: float
    automated_pedal: int
    automated_wheel: int
    steering_gain: float
    spread: float  # 1, or 0 for a driver who takes mean actions.
    speed_place: int
    gaze_place: int
    warning_place: int


@formula
def _begin(vigil: _Vigil, clock: Clock, told: _Briefing, speed: float) -> None:
    key = stream(clock.key, SUPERVISOR)
    varying = math.exp(told.spread * _REACH_SPREAD * normal(key, 0))
    reach_time = told.reach_time * (_FIXED_REACH + (1 - _FIXED_REACH) * varying)
    vigil.reach_steps = round(reach_time * told.rate)
    vigil.tolerance = told.trust * math.exp(told.spread * _TOLERANCE_SPREAD * normal(key, 1))
    vigil.speed, vigil.missing_braking, vigil.missing_steering = speed, 0.0, 0.0
    vigil.has_decided = False


@formula
def _sees_car_go_wrong(vigil: _Vigil, told: _Briefing, wishes: Floats, speed: float) -> bool:
    """Add this step's evidence: the braking and the steering that the driver finds missing."""
    leak = 1 / (_MEMORY_TIME * told.rate)
    if told.automated_pedal >= 0:
        felt = (speed - vigil.speed) * told.rate
        # A car that has nearly stopped is not expected to brake hard.
        wished = max(pedal_to_acceleration(wishes[told.automated_pedal]), -speed / _MEMORY_TIME)
        vigil.missing_braking += leak * (max(min(felt, 0.0) - wished, 0.0) - vigil.missing_braking)
    if told.automated_wheel >= 0:
        sideways_jerk = speed**2 * told.steering_gain * wishes[told.automated_wheel]
        vigil.missing_steering += sideways_jerk / told.rate - leak * vigil.missing_steering
    vigil.speed = speed
    braking = vigil.missing_braking / _BRAKING_TOLERANCE
    return max(braking, abs(vigil.missing_steering) / _STEERING_TOLERANCE) > vigil.tolerance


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
    vigils: Records, clocks: Records, briefings: Records, signals: Floats, actions: Floats
) -> None:
    """Change each row's actions, which are what the driver would do, into what they do."""
    for row in range(len(vigils)):
        vigil, clock, wishes = vigils[row], clocks[row], actions[row]
        if clock.done or not clock.automated:
            continue
        told = briefings[clock.variant]
        speed = float(signals[row, told.speed_place])
        if clock.step == 0:
            _begin(vigil, clock, told, speed)
        if not vigil.has_decided:
            is_called = (int(signals[row, told.warning_place]) & _CALLS_TO_ACT) > 0
            vigil.has_decided = _sees_car_go_wrong(vigil, told, wishes, speed) or is_called
            vigil.responds_at = clock.step + is_called * round(told.warning_response * told.rate)
        if vigil.has_decided and clock.step >= vigil.responds_at:
            sees_road = True
            if told.gaze_place >= 0:
                sees_road, wishes[-1] = signals[row, told.gaze_place] == ROAD, -1.0
            vigil.reach_steps -= sees_road
        if vigil.has_decided and vigil.reach_steps < 0:
            _take_over(told, wishes)
            continue
        for control in (told.automated_pedal, told.automated_wheel):
            if control >= 0:
                wishes[control] = 0.0


class Supervisor(Controller):
    """From a driver's signals and Box actions, the actions of that driver under automation.

    Args:
        signal_names: The names of the driver's signals.
        deterministic: Whether every driver has the median tolerance and reach.
    """

    def __init__(self, signal_names: tuple[str, ...], deterministic: bool) -> None:
        self.signal_names = signal_names
        self.deterministic = deterministic

    def prepare(self) -> None:
        self._vigils = np.zeros(self.size, record_type(_Vigil))
        self._briefings = briefings = np.zeros(len(self.variants), record_type(_Briefing))
        for name in briefings.dtype.names or ():
            signal = name.removesuffix("_place")
            if signal != name:
                names = self.signal_names
                briefings[name] = names.index(signal) if signal in names else -1
            else:  # Only a scenario with a lane has a steering gain.
                briefings[name] = [getattr(variant, name, 0.0) for variant in self.variants]
        briefings["spread"] = not self.deterministic

    def decide(self, signals: tuple[Floats, Floats], clocks: Records) -> Floats:
        observations, wishes = signals
        actions = np.array(wishes, np.float64)
        _supervise(self._vigils, clocks, self._briefings, observations, actions)
        return actions

"""Automated followers, for the places of a platoon."""

import math
from collections.abc import Iterator

import numpy as np

from drivesim.core.checked import number
from drivesim.core.compiled import step_kernel
from drivesim.core.types import Floats, Records
from drivesim.core.wiring import Call, bind
from drivesim.drivers.following.follower import Follower, FollowerOptions
from drivesim.drivers.following.timing import DT
from drivesim.scenarios.car_following import cruise


class _State:
    """What an automated follower carries from one step to the next, in SI units."""

    lead_speed: float
    demand: float
    acceleration: float
    usual_speed: float


class _Automated(Follower):
    """A follower with a radar and no eyes, which keeps to its own `desired_speed`."""

    minds_open_road = True
    reads_percepts = True

    def prepare(self) -> None:
        super().prepare()
        self._eyes = None
        self._states = self.remember(_State)
        self._set_speed = cruise.SET_SPEED if math.isnan(self.desired_speed) else self.desired_speed


@step_kernel
def _cruise(
    accelerations: Floats,
    states: Records,
    clocks: Records,
    seen: Records,
    headways: Floats,
    set_speed: float,
) -> None:
    fitted = cruise.FITTED
    for row in range(len(states)):
        state, gap, speed = states[row], float(seen[row].radar_gap), float(seen[row].speed)
        lead_speed = speed + seen[row].radar_relative_speed
        lead_acceleration = (lead_speed - state.lead_speed) / DT if clocks[row].step else 0.0
        headway = headways[clocks[row].variant]
        tuning = fitted.on_gap, fitted.on_speed, fitted.smoothing, fitted.standstill_gap, headway
        state.demand = cruise.comfortable_demand(
            state.demand, gap, speed, lead_speed, tuning, set_speed, DT
        )
        demand = cruise.guarded(state.demand, gap, speed, lead_speed, lead_acceleration)
        state.acceleration = accelerations[row] = cruise.actuated(state.acceleration, demand, DT)
        state.lead_speed = lead_speed


class CruiseControl(_Automated):
    """The law of `assist=acc` with nobody to take over, at its fitted headway or `acc_headway`."""

    settings_read = ("acc_headway",)

    def prepare(self) -> None:
        super().prepare()
        self._headways = np.array(
            [
                one.acc_headway if "acc_headway" in one.model_fields_set else cruise.FITTED.headway
                for one in self.variants
            ]
        )

    def wire_acceleration(self, signals: Floats, clocks: Records, wanted: Floats) -> Iterator[Call]:
        seen = self.named(signals)
        yield bind(_cruise, wanted, self._states, clocks, seen, self._headways, self._set_speed)


class DamperOptions(FollowerOptions):
    """The wave damper's settings."""

    averaging_time: float = number(
        30.0, "time over which it averages the lead's speed", "s", 1, 600
    )
    buffer_headway: float = number(2.5, "headway that it keeps to absorb waves in", "s", 0.5, 10)
    catching_up: float = number(0.03, "extra speed per metre of extra gap", "1/s", 0, 1)


_DAMPER_GAP = 5.0  # m at a standstill
_DAMPER_RELAXATION = 2.0  # s
_DAMPER_CLOSING_TIME = 4.0  # s; it goes no faster than uses up its gap in this time.


@step_kernel
def _damp(
    accelerations: Floats,
    states: Records,
    clocks: Records,
    seen: Records,
    options: tuple[float, ...],
    set_speed: float,
) -> None:
    averaging_time, buffer_headway, catching_up = options
    for row in range(len(states)):
        state, step = states[row], clocks[row].step
        gap, speed = float(seen[row].radar_gap), float(seen[row].speed)
        lead_speed = speed + seen[row].radar_relative_speed
        lead_acceleration = (lead_speed - state.lead_speed) / DT if step else 0.0
        state.lead_speed = lead_speed
        state.usual_speed += max(1 / (step + 1), DT / averaging_time) * (
            lead_speed - state.usual_speed
        )
        spare_gap = gap - _DAMPER_GAP - buffer_headway * state.usual_speed
        safe_speed = lead_speed + (gap - _DAMPER_GAP) / _DAMPER_CLOSING_TIME
        target = min(state.usual_speed + catching_up * spare_gap, safe_speed, set_speed)
        demand = (target - speed) / _DAMPER_RELAXATION
        accelerations[row] = cruise.guarded(demand, gap, speed, lead_speed, lead_acceleration)


class WaveDamper(_Automated):
    """Holds the lead's average speed, so its gap absorbs the waves (after Stern et al. 2018)."""

    options_type = DamperOptions

    def wire_acceleration(self, signals: Floats, clocks: Records, wanted: Floats) -> Iterator[Call]:
        own = self.options.averaging_time, self.options.buffer_headway, self.options.catching_up
        yield bind(_damp, wanted, self._states, clocks, self.named(signals), own, self._set_speed)

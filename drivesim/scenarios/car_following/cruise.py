"""The law of adaptive cruise control: linear in the gap and the relative speed, within limits.

`scripts/fit_acc.py` gives the fitted numbers, from four commercial systems on a test track
(OpenACC, European Commission JRC). The limits are those of ISO 15622, and the rest is assumed.
"""

from typing import Any, NamedTuple

import numpy as np

from drivesim.core.compiled import formula
from drivesim.core.longitudinal import needed_braking, positive, smooth_step
from drivesim.core.types import Floats


class Tuning(NamedTuple):
    """What sets one product apart."""

    on_gap: float  # 1/s²
    on_speed: float  # 1/s
    smoothing: float  # s, the time constant with which the law's demand builds up.
    standstill_gap: float  # m
    headway: float  # s; the recorded cars were at their shortest setting.


FITTED = Tuning(on_gap=0.062, on_speed=0.501, smoothing=1.628, standstill_gap=7.0, headway=0.976)

SET_SPEED = 36.1  # m/s, which is 130 km/h.

_ACTUATOR_LAG = 0.4  # s
_LEAST_GAP = 3.0  # m
_ON_SET_SPEED = 0.4  # 1/s
_FIRM_BRAKING = (1.2, 2.0)  # m/s² of needed braking, over which it comes to override the law.
_MARGIN = 1.2  # A factor on the needed braking, which makes up for the actuator's lag.
_SLOW, _FAST = 5.0, 20.0  # m/s
_BRAKING_LIMITS, _ACCELERATION_LIMITS = (5.0, 3.5), (4.0, 2.0)  # m/s², when slow and when fast.


@formula
def _limit[N: (float, Floats)](limits: tuple[float, float], speed: N) -> N:
    share = np.minimum(positive(speed - _SLOW) / (_FAST - _SLOW), 1.0)
    return limits[0] + share * (limits[1] - limits[0])


@formula
def _within_limits[N: (float, Floats)](demand: N, speed: N) -> N:
    lowest, highest = -_limit(_BRAKING_LIMITS, speed), _limit(_ACCELERATION_LIMITS, speed)
    return np.minimum(np.maximum(demand, lowest), highest)


@formula
def _lagged[N: (float, Floats)](value: N, target: N, lag: N | float, dt: N | float) -> N:
    """A value after `dt` seconds on its way to a target, with the time constant `lag` (s)."""
    return target + (value - target) * np.exp(-dt / lag)


@formula
def comfortable_demand[N: (float, Floats)](
    last_demand: N,
    gap: N,
    speed: N,
    lead_speed: N,
    tuning: tuple[Any, Any, Any, Any, Any],
    set_speed: N | float,
    dt: N | float,
) -> N:
    """The linear law's demand (m/s²) after one more step. `tuning` has the fields of `Tuning`."""
    on_gap, on_speed, smoothing, standstill_gap, headway = tuning
    wanted_gap = np.sqrt(standstill_gap**2 + (headway * speed) ** 2)
    following = on_gap * (gap - wanted_gap) + on_speed * (lead_speed - speed)
    demand = _lagged(last_demand, _within_limits(following, speed), smoothing, dt)
    # This comes after the smoothing, which would carry the car past its set speed.
    return np.minimum(demand, _within_limits(_ON_SET_SPEED * (set_speed - speed), speed))


@formula
def guarded[N: (float, Floats)](
    demand: N, gap: N, speed: N, lead_speed: N, lead_acceleration: N
) -> N:
    """The demand (m/s²), or firmer braking at once where that is needed.

    A linear law alone would run into a lead that stops, which real systems do not.
    """
    needed = needed_braking(gap - _LEAST_GAP, speed, lead_speed, lead_acceleration)
    urgency = smooth_step(needed, _FIRM_BRAKING[0], _FIRM_BRAKING[1])
    return _within_limits(demand - urgency * positive(demand + _MARGIN * needed), speed)


@formula
def actuated[N: (float, Floats)](acceleration: N, demand: N, dt: N | float) -> N:
    """The car's acceleration (m/s²) after `dt` seconds, as the engine and the brakes follow."""
    return _lagged(acceleration, demand, _ACTUATOR_LAG, dt)

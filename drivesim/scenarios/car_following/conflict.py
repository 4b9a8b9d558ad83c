"""Rear-end conflicts, drawn from a distribution that was fitted to real ones.

The leads are those of QUADRIS's weighted crashes and near-crashes (Wu, Flannagan, Sander and
Bärgman), and the followers' starts those of 100-Car near-crashes.
`scripts/fit_conflicts.py` gives the numbers.
"""

import math
from typing import NamedTuple

from drivesim.core.compiled import formula
from drivesim.core.longitudinal import MAX_BRAKING
from drivesim.core.random import Key, normal, uniform

APPROACH = 5.0  # s to collision, at least, at which a faster follower starts
BRAKE_TIMES = (1.0, 4.0)  # s

_STANDING = 0.3  # m/s; a slower lead counts as standing.


class Conflicts(NamedTuple):
    """Shares, and the means and SDs of normal distributions, in SI units."""

    standing: float  # The share of all leads that stand.
    braking: float  # The share of the moving leads that brake.
    stopping: float  # The share of those that stop. The others keep a uniform share of their speed.
    root_lead_speed: float
    root_lead_speed_sd: float
    log_deceleration: float
    log_deceleration_sd: float
    root_approach_speed: float  # This is for a follower whose lead stands.
    root_approach_speed_sd: float
    closing: float  # This is for a follower whose lead moves.
    closing_sd: float
    log_headway: float
    log_headway_sd: float


FITTED = Conflicts(
    standing=0.255,
    braking=0.913,
    stopping=0.619,
    root_lead_speed=2.959,
    root_lead_speed_sd=1.215,
    log_deceleration=0.816,
    log_deceleration_sd=0.676,
    root_approach_speed=3.638,
    root_approach_speed_sd=0.783,
    closing=0.983,
    closing_sd=2.3,
    log_headway=0.203,
    log_headway_sd=0.491,
)


@formula
def _draw(key: Key, n: int, mean: float, sd: float) -> float:
    """A normal draw within 2.5 SDs, beyond which some two hundred events say nothing."""
    return mean + sd * min(max(normal(key, n), -2.5), 2.5)


@formula
def draw_lead(key: Key) -> tuple[float, float, float]:
    """The lead's speed at the start and at the end (m/s), and its deceleration (m/s²)."""
    speed = max(_draw(key, 1, FITTED.root_lead_speed, FITTED.root_lead_speed_sd), 1.0) ** 2
    if uniform(key, 2) < FITTED.standing:
        speed = 0.0
    kept_share = 0.0 if uniform(key, 4) < FITTED.stopping else uniform(key, 3)
    final = speed * kept_share if uniform(key, 5) < FITTED.braking else speed
    deceleration = math.exp(_draw(key, 6, FITTED.log_deceleration, FITTED.log_deceleration_sd))
    return speed, final, min(deceleration, MAX_BRAKING)


@formula
def draw_speed(key: Key, lead_speed: float) -> float:
    """The follower's speed at the start, in m/s."""
    if lead_speed < _STANDING:
        return _draw(key, 7, FITTED.root_approach_speed, FITTED.root_approach_speed_sd) ** 2
    return max(lead_speed + _draw(key, 8, FITTED.closing, FITTED.closing_sd), 1.0)


@formula
def draw_gap(key: Key, speed: float, lead_speed: float) -> float:
    """The gap at the start, in metres."""
    headway = math.exp(_draw(key, 9, FITTED.log_headway, FITTED.log_headway_sd))
    return max(headway * speed, APPROACH * (speed - lead_speed), 2.0)

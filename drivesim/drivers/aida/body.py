"""What lies between the road and AIDA's belief, and between its choice and the car.

Driving and fitting share these functions.
"""

import math

from drivesim.core.compiled import Array, formula
from drivesim.core.types import Namespace
from drivesim.drivers.following.timing import DT

STANDSTILL_GAP, HEADWAY = 3.0, 1.25  # m, s: where the states' own driver settles
_SHORTEST, _LONGEST = -0.9, 0.7  # of a style
_USUAL_SPEED = 20.0  # m/s, at which a preferred headway is exact
FIRM_LIMIT = 8.6  # m/s², the 90th percentile of people's peaks in near-crashes


def settled_gap(speed: Array) -> Array:
    """Metres behind a steady lead for a driver of style 0."""
    return STANDSTILL_GAP + HEADWAY * speed


def style_at_start(xp: Namespace, gap: Array, opening: Array, speed: Array, share: float) -> Array:
    """The style of a driver who is found like this: the log of a factor on every gap they keep.

    The 2 m keep the gap in a queue from saying much about the headway on an open road. Someone who
    is closing in wants less than the gap that they have.
    """
    longer = xp.log((2 + gap) / (2 + settled_gap(speed))) + 0.08 * opening.clip(-5, 5)
    return share * longer.clip(_SHORTEST, _LONGEST)


def style_for(xp: Namespace, headway: Array) -> Array:
    """The style of a driver who prefers this time headway (s)."""
    return xp.log(headway * _USUAL_SPEED / settled_gap(_USUAL_SPEED))


def alarm_for(xp: Namespace, braking_limit: Array, wariness: float) -> Array:
    """The factor on the closing speed that a driver perceives. Weak brakes must act sooner."""
    return xp.maximum(FIRM_LIMIT / braking_limit, 1) ** wariness


@formula
def as_perceived(readings: tuple[Array, ...], gap_scale: Array, alarm: Array) -> tuple[Array, ...]:
    """Gap, relative speed, inverse tau and speed, as they seem to a driver of these traits."""
    gap, opening, looming, speed = readings
    factor = 1 + (alarm - 1) * (opening < 0)
    return gap * gap_scale, opening * factor, looming * factor, speed


@formula
def press(xp: Namespace, now: Array, wanted: Array, lag: float, limit: Array) -> Array:
    """The next acceleration (m/s²) of a foot that takes `lag` s to follow and brakes to `limit`."""
    wanted = xp.maximum(wanted, -limit)
    return wanted + math.exp(-DT / lag) * (now - wanted) if lag else wanted

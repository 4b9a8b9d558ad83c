"""How danger from the lane and from a lead enters the glance policy."""

import math

import numpy as np

from drivesim.core.compiled import formula, step_kernel
from drivesim.core.longitudinal import positive, smooth_step
from drivesim.core.types import Floats, Ints, Records

_FORESIGHT = 0.5  # s
_SAFE_SHARE = 0.7  # Within this share of the room to the line, nothing feels dangerous.

URGENCIES = np.array([0.0, 0.125, 0.25, 0.5, 1, 2, 4, 8, 16])
"""The levels of `urgency` that glances are planned for."""


@formula
def near_line[N: (float, Floats)](offset: N, lateral_speed: N, room: N | float) -> N:
    """From 0 well inside the lane to 1 with a tyre on the line, now or in half a second."""
    now, soon = abs(offset), abs(offset + _FORESIGHT * lateral_speed)
    return smooth_step((now + positive(soon - now)) / room, _SAFE_SHARE, 1.0)


@formula
def urgency(gap: float, inverse_tau: float, speed: float) -> float:
    """How much a lead needs watching: 1 at a steady headway of 1 s, or at 10 s to collision."""
    return (speed / (gap + 1)) ** 3 + (10 * max(inverse_tau, 0.0)) ** 2


@formula
def urgency_level(gap: float, inverse_tau: float, speed: float) -> int:
    """The place of the nearest of `URGENCIES`."""
    doublings = math.log2(urgency(gap, inverse_tau, speed) / URGENCIES[1] + 1e-9)
    return min(max(round(doublings) + 1, 0), len(URGENCIES) - 1)


@step_kernel
def note_urgency(levels: Ints, readings: Records) -> None:
    """Write the `urgency_level` of each row's named readings into `levels`."""
    for row in range(len(levels)):
        seen = readings[row]
        levels[row] = urgency_level(seen.gap, seen.inverse_tau, seen.speed)


@formula
def with_odds(chance: float, change: float) -> float:
    """A probability after adding `change` to its log odds."""
    raised = chance * math.exp(change)
    return raised / (raised + 1 - chance)

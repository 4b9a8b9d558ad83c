"""The classic laws of car following: an acceleration (m/s²) from gap, relative speed and speed.

Each takes its parameters in the order in which its options declare them.
"""

import math

from drivesim.core.compiled import Array, formula
from drivesim.core.longitudinal import positive

IDM, FVD, GIPPS = range(3)
_FREE_SPEED = 40.0  # m/s, for the laws that have no desired speed of their own


@formula
def idm(parameters: Array, gap: float, opening: float, speed: float) -> float:
    """The Intelligent Driver Model (Treiber, Hennecke and Helbing 2000)."""
    desired_speed, headway, standstill_gap = parameters[0], parameters[1], parameters[2]
    acceleration, deceleration = parameters[3], parameters[4]
    braking = -opening / (2 * (acceleration * deceleration) ** 0.5)
    desired_gap = standstill_gap + positive(speed * (headway + braking))
    crowding = desired_gap / (0.01 + positive(gap - 0.01))
    return acceleration * (1 - (speed / desired_speed) ** 4 - crowding**2)


@formula
def fvd(parameters: Array, gap: float, opening: float, speed: float) -> float:
    """The full velocity difference model (Jiang, Wu and Zhu 2001), with a linear target speed."""
    headway, standstill_gap = parameters[0], parameters[1]
    relaxation, matching = parameters[2], parameters[3]
    optimal = min(positive(gap - standstill_gap) / headway, _FREE_SPEED)
    return relaxation * (optimal - speed) + matching * opening


@formula
def gipps(parameters: Array, gap: float, opening: float, speed: float) -> float:
    """Gipps (1981): head for the highest speed from which it could still stop behind the lead."""
    foresight, standstill_gap, acceleration = parameters[0], parameters[1], parameters[2]
    deceleration, lead_deceleration = parameters[3], parameters[4]
    share = speed / _FREE_SPEED
    free = 2.5 * acceleration * (1 - share) * math.sqrt(0.025 + share)
    lead_stop = positive(speed + opening) ** 2 / lead_deceleration
    room = 2 * (gap - standstill_gap) - speed * foresight + lead_stop
    slowing = deceleration * foresight
    safe = math.sqrt(positive(slowing**2 + deceleration * room)) - slowing
    return min(free, (safe - speed) / foresight)


@formula
def acceleration(law: int, parameters: Array, gap: float, opening: float, speed: float) -> float:
    """What the law of this number asks for."""
    if law == IDM:
        return idm(parameters, gap, opening, speed)
    if law == FVD:
        return fvd(parameters, gap, opening, speed)
    return gipps(parameters, gap, opening, speed)

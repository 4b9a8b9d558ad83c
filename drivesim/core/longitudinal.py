"""The car along its lane: motion, pedals, looming and contact.

A formula that is generic in `N` takes one number in a kernel, and an array under NumPy or JAX.
"""

import math
from collections.abc import Callable
from typing import Any

from drivesim.core.compiled import formula
from drivesim.core.types import Floats

MAX_BRAKING = 9.0  # m/s²
MAX_ACCELERATION = 4.0  # m/s²
CAR_LENGTH = 4.5  # m
CAR_WIDTH = 1.8  # m


@formula
def positive[N: (float, Floats)](value: N) -> N:
    """The value, or 0 if it is negative."""
    return (value + abs(value)) / 2


@formula
def smooth_step[N: (float, Floats)](value: N, start: float, end: float) -> N:
    """A share that rises smoothly from 0 where the value is `start` to 1 where it is `end`."""
    share = (value - start) / (end - start)
    share = positive(share) - positive(share - 1)
    return share**2 * (3 - 2 * share)


@formula
def pedal_to_acceleration[N: (float, Floats)](pedal: N) -> N:
    """The acceleration (m/s²) that a pedal between -1 and 1 asks for."""
    return MAX_ACCELERATION * positive(pedal) - MAX_BRAKING * positive(-pedal)


@formula
def acceleration_to_pedal[N: (float, Floats)](acceleration: N) -> N:
    """The pedal that gives this many m/s²."""
    return positive(acceleration) / MAX_ACCELERATION - positive(-acceleration) / MAX_BRAKING


@formula
def advance[N: (float, Floats)](speed: N, acceleration: N, span: float) -> tuple[N, N]:
    """The distance (m) and the new speed (m/s) after `span` seconds. A car never reverses."""
    unchecked = speed + acceleration * span
    reversing = positive(-unchecked) ** 2 / (2 * abs(acceleration) + 1e-12)
    return (speed + unchecked) / 2 * span + reversing, positive(unchecked)


@formula
def follow[N: (float, Floats)](
    gap: N, speed: N, demand: N, lead_travel: N, span: float
) -> tuple[N, N, N]:
    """Drive for `span` seconds behind a lead that moves `lead_travel` metres.

    Returns the new gap (m), the new speed (m/s) and the distance driven (m). The car gives as much
    of the demanded acceleration (m/s²) as it can.
    """
    possible = demand + positive(-MAX_BRAKING - demand) - positive(demand - MAX_ACCELERATION)
    distance, speed = advance(speed, possible, span)
    return gap + (lead_travel - distance), speed, distance


@formula
def inverse_tau[N: (float, Floats)](gap: N, relative_speed: N, arctan: Callable[[Any], Any]) -> N:
    """The growth rate of the lead's visual angle over that angle (1/s); positive when closing in.

    `arctan` comes from the caller's array library.
    """
    half = CAR_WIDTH / 2
    return -half * relative_speed / ((gap**2 + half**2) * arctan(half / (gap + 1e-9)))


@formula
def needed_braking[N: (float, Floats)](room: N, speed: N, lead_speed: N, lead_acceleration: N) -> N:
    """The steady m/s² that use up no more than `room` metres of the gap.

    A lead that is braking is taken to brake on until it stands.
    """
    room, lead_speed = positive(room - 0.1) + 0.1, positive(lead_speed)
    closing, lead_braking = positive(speed - lead_speed), positive(-lead_acceleration)
    behind_stop = speed**2 / (2 * room + lead_speed**2 / (lead_braking + 1e-6))
    while_moving = lead_braking + closing**2 / (2 * room)
    meets_while_moving = 2 * room * lead_braking < closing * lead_speed
    return behind_stop + meets_while_moving * (while_moving - behind_stop)


@formula
def first_contact(gap: float, rate: float, acceleration: float, span: float) -> float:
    """The first time in [0, span] at which gap + rate·t + acceleration·t²/2 is zero, else inf."""
    if gap <= 0:
        return 0.0
    if gap + span * (min(rate, 0.0) + span * min(acceleration, 0.0) / 2) > 0:
        return math.inf
    discriminant = rate**2 - 2 * acceleration * gap
    if discriminant < 0:
        return math.inf
    # This form of the root stays accurate as the acceleration goes to zero.
    closing = math.sqrt(discriminant) - rate
    return 2 * gap / closing if 2 * gap <= closing * span else math.inf

"""The car along its lane: motion, pedals, looming and contact."""

import math

from drivesim.core.compiled import Array, formula

MAX_BRAKING = 9.0  # m/s²
MAX_ACCELERATION = 4.0  # m/s²
CAR_LENGTH = 4.5  # m
CAR_WIDTH = 1.8  # m


@formula
def positive(value: Array) -> Array:
    """The value, or 0 if it is negative; the same for numbers, NumPy and JAX."""
    return (value + abs(value)) / 2


@formula
def pedal_to_acceleration(pedal: Array) -> Array:
    """m/s² from a pedal between -1 and 1."""
    return MAX_ACCELERATION * positive(pedal) - MAX_BRAKING * positive(-pedal)


@formula
def acceleration_to_pedal(acceleration: Array) -> Array:
    """The pedal that gives this many m/s²."""
    return positive(acceleration) / MAX_ACCELERATION - positive(-acceleration) / MAX_BRAKING


@formula
def advance(speed: Array, acceleration: Array, span: Array) -> tuple[Array, Array]:
    """The distance and the new speed after `span` seconds. A car that stops stays stopped."""
    unchecked = speed + acceleration * span
    reversing = positive(-unchecked) ** 2 / (2 * abs(acceleration) + 1e-12)
    return (speed + unchecked) / 2 * span + reversing, positive(unchecked)


@formula
def follow(
    gap: Array, speed: Array, demand: Array, lead_travel: Array, span: Array
) -> tuple[Array, Array, Array]:
    """Drive for `span` seconds behind a lead that moves `lead_travel` metres.

    Returns the new gap (m), the new speed (m/s) and the distance driven (m). The car gives as much
    of the demanded acceleration (m/s²) as it can.
    """
    possible = demand + positive(-MAX_BRAKING - demand) - positive(demand - MAX_ACCELERATION)
    distance, speed = advance(speed, possible, span)
    return gap + (lead_travel - distance), speed, distance


@formula
def inverse_tau(gap: Array, relative_speed: Array, arctan: Array) -> Array:
    """The growth rate of the lead's visual angle over that angle; positive when closing in.

    `arctan` comes from the caller's array library.
    """
    half = CAR_WIDTH / 2
    return -half * relative_speed / ((gap**2 + half**2) * arctan(half / (gap + 1e-9)))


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

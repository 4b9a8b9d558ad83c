"""The simulator's car following in differentiable form, built from the same formulas."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from drivesim.core import features, longitudinal
from drivesim.core.compiled import Array
from drivesim.core.longitudinal import DT, MAX_ACCELERATION, MAX_BRAKING, RATE
from drivesim.fitting.following_data import Following

Respond = Callable[[Any, Array, Array, Any], tuple[Any, Array]]
"""(memory, warped features, the last step's acceleration, this step's `extras`) to (memory, acceleration)."""


class Driven(NamedTuple):
    """The state after each step, `[steps, windows]`."""

    gap: Array
    speed: Array
    acceleration: Array


def perceive(gap: Array, speed: Array, lead_speed: Array) -> Array:
    gap, opening = longitudinal.positive(gap), lead_speed - speed
    looming = longitudinal.inverse_tau(gap, opening, jnp.arctan2)
    return features.warp(jnp, gap, opening, looming, speed)


def drive(respond: Respond, memory: Any, windows: Following, extras: Any) -> Driven:
    """Drive each window from its start behind its lead, on through any contact."""

    def step(carry: Any, inputs: tuple[Array, Array, Array]) -> tuple[Any, Driven]:
        memory, (gap, speed, executed) = carry
        lead_speed, lead_travel, extra = inputs
        memory, demand = respond(memory, perceive(gap, speed, lead_speed), executed, extra)
        demand = demand.clip(-MAX_BRAKING, MAX_ACCELERATION)
        travel, new_speed = longitudinal.advance(speed, demand, DT)
        state = Driven(gap + lead_travel - travel, new_speed, (new_speed - speed) * RATE)
        return (memory, state), state

    start = Driven(windows.gap[0], windows.speed[0], jnp.zeros(windows.count))
    return jax.lax.scan(step, (memory, start), (windows.lead_speed[:-1], windows.lead_travel, extras))[1]

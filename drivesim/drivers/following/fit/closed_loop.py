"""The simulator's car following in differentiable form, built from the same formulas."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from drivesim.core import longitudinal
from drivesim.core.types import Floats, Numbers
from drivesim.drivers.following import features
from drivesim.drivers.following.fit.windows import Following
from drivesim.drivers.following.timing import DT, RATE

_STEEPEST = 10.0  # The largest gradient of one window's own loss.

type Respond = Callable[[Any, tuple[Floats, ...], Floats, Any], tuple[Any, Floats]]
"""From memory, `readings`, the last acceleration and `extras`, to memory and an acceleration."""


class Driven(NamedTuple):
    """The state after each step, `[steps, windows]`."""

    gap: Floats
    speed: Floats
    acceleration: Floats


def readings(gap: Floats, opening: Floats, speed: Floats) -> tuple[Floats, ...]:
    """The env's observation: gap, relative speed, inverse tau and speed."""
    gap = longitudinal.positive(gap)
    return gap, opening, longitudinal.inverse_tau(gap, opening, jnp.arctan), speed


def recorded_features(windows: Following, knee: float | None, gap_scale: Numbers = 1.0) -> Floats:
    """What the person saw, as warped features `[4, steps + 1, windows]`."""
    gap, *rest = readings(windows.gap, windows.lead_speed - windows.speed, windows.speed)
    return features.warp(jnp, (gap * gap_scale, *rest), knee)


@jax.custom_vjp
def _tamed(carry: Any) -> Any:
    """The identity, with each window's gradient capped on its way back through time.

    A window whose closed loop is unstable has a huge gradient, which would drown all the others.
    """
    return carry


def _cap(_: None, slopes: Any) -> tuple[Any]:
    state = slopes[1]
    size = jnp.sqrt(sum(part**2 for part in state)) * len(state.gap)
    factor = _STEEPEST / jnp.maximum(size, _STEEPEST)
    return (jax.tree.map(lambda part: part * factor if jnp.ndim(part) else part, slopes),)


_tamed.defvjp(lambda carry: (carry, None), _cap)


def drive(respond: Respond, memory: Any, windows: Following, extras: Any) -> tuple[Driven, Any]:
    """Drive each window from its start behind its lead, on through any contact.

    Returns the states, and the memory after each step.
    """

    def step(carry: Any, inputs: tuple[Floats, Floats, Floats]) -> tuple[Any, Any]:
        memory, (gap, speed, executed) = _tamed(carry)
        lead_speed, lead_travel, extra = inputs
        memory, demand = respond(memory, readings(gap, lead_speed - speed, speed), executed, extra)
        gap, new_speed, _ = longitudinal.follow(gap, speed, demand, lead_travel, DT)
        state = Driven(gap, new_speed, (new_speed - speed) * RATE)
        return (memory, state), (state, memory)

    start = Driven(windows.gap[0], windows.speed[0], jnp.zeros(windows.size))
    inputs = (windows.lead_speed[:-1], windows.lead_travel, extras)
    return jax.lax.scan(step, (memory, start), inputs)[1]


def misfit(driven: Driven, windows: Following) -> Floats:
    """How checkpoints of a likelihood fit are judged: mean position error, and 10 m per collision.

    Likelihood itself misjudges them. It keeps rising as a model learns to echo its last action.
    """
    return jnp.abs(driven.gap - windows.gap[1:]).mean() + 10 * jnp.mean(driven.gap.min(0) <= 0)

"""AIDA driving windows in differentiable form, with its delay, its style and its foot."""

from typing import Any, NamedTuple

import jax.numpy as jnp

from drivesim.core.compiled import Array
from drivesim.core.gaze import ROAD
from drivesim.drivers.aida import body, inference
from drivesim.drivers.aida.fit.estimate import Driver, foresee, respond
from drivesim.drivers.following import features
from drivesim.drivers.following.fit import closed_loop
from drivesim.drivers.following.fit.windows import Following
from drivesim.scenarios.car_following.settings import CarFollowingSettings

BODY = {
    "reaction_time": 0.3,
    "belief_hold": 1.0,  # as `drive` has it; a belief that runs on unseen brakes for nothing
    "pedal_lag": 0.12,
    "braking_limit": body.FIRM_LIMIT,
    "wariness": 0.5,
    "headway_habit": 0.95,
    "settling_time": 15.0,
    "headway_spread": 0.32,
    "reaction_spread": 0.3,
    "braking_spread": 1.3,
}
"""The settings that are not learned."""

LONGEST_DELAY = 6  # steps
_NOISES = list(CarFollowingSettings.checked({}).noise_by_target.values())
_UNSEEN = _NOISES.index(None)


class Drives(NamedTuple):
    """Windows, and all that is random about driving them."""

    windows: Following
    style: Array  # [windows]
    delay: Array  # [windows], in steps
    braking_limit: Array  # [windows], m/s²
    takeover: Array  # [windows], the step until which the person drives
    draws: Array  # [steps, windows], standard normal, for the actions
    blur: Array  # [steps, 2, windows], the same for the readings


class Thoughts(NamedTuple):
    """What the driver made of each step, `[steps, windows]`."""

    believed_gap: Array  # m
    seen_gap: Array  # m, the true one of a delay ago
    on_road: Array  # whether that was seen with the eyes on the road


def style_of(windows: Following) -> Array:
    """The style that the driver would take from the start of each window."""
    gap, speed, opening = windows.gap[0], windows.speed[0], windows.lead_speed[0] - windows.speed[0]
    return body.style_at_start(jnp, gap, opening, speed, BODY["headway_habit"])


def _views(gaze: Array, delay: Array) -> Array:
    """The target from which each step's perception comes. A shifting gaze sees as little as N."""
    returning = (gaze[1:] == ROAD) & (gaze[:-1] > 1)
    views = jnp.vstack([jnp.full_like(gaze[:1], ROAD), jnp.where(returning, _UNSEEN, gaze[1:])])
    return jnp.take_along_axis(views, (jnp.arange(len(gaze) - 1)[:, None] - delay).clip(0), 0)


def drive(
    driver: Driver, plan: inference.Plan, drives: Drives
) -> tuple[closed_loop.Driven, Thoughts]:
    """The states after each step, and what the driver thought before it."""
    windows, actions = drives.windows, driver.actions
    weights = jnp.stack([inference.blurred_weights(jnp, driver.generative, x) for x in _NOISES])
    views = _views(windows.gaze, drives.delay)
    noise = jnp.array([sd or (0.0, 0.0) for sd in _NOISES])[views].swapaxes(1, 2) * drives.blur
    gap_scale = jnp.exp(-drives.style)
    alarm = body.alarm_for(jnp, drives.braking_limit, BODY["wariness"])
    is_delay = (jnp.arange(LONGEST_DELAY, 0, -1)[:, None] == drives.delay)[:, None]

    def step(memory: Any, now: Any, executed: Array, extras: Any) -> tuple[Any, Array]:
        (belief, past, _), (number, view, error, draw, person) = memory, extras
        gap, opening = (past * is_delay).sum(0)
        readings = closed_loop.readings(gap * jnp.exp(error[0]), opening + error[1], now[3])
        seen = features.warp(jnp, body.as_perceived(readings, gap_scale, alarm), features.KNEE)
        by_view = inference.log_evidence(jnp, weights[:_UNSEEN], seen)
        evidence = jnp.select([view == code for code in range(_UNSEEN)], list(by_view))
        inferred = inference.infer(jnp, foresee(actions, plan, belief, executed, number), evidence)
        belief = jnp.where(view == _UNSEEN, belief, inferred)
        wanted = respond(actions, plan, belief, draw)
        own = body.press(jnp, executed, wanted, BODY["pedal_lag"], drives.braking_limit)
        past = jnp.vstack([past[1:], jnp.stack(now[:2])[None]])
        return (belief, past, gap), jnp.where(number < drives.takeover, person, own)

    first = jnp.stack([windows.gap[0], windows.lead_speed[0] - windows.speed[0]])
    past = jnp.tile(first, (LONGEST_DELAY, 1, 1))
    memory = (jnp.tile(plan.first_belief, windows.size), past, first[0])
    extras = (jnp.arange(len(views)), views, noise, drives.draws, windows.acceleration)
    driven, (beliefs, _, seen_gaps) = closed_loop.drive(step, memory, windows, extras)
    state_gaps = features.unwarp(jnp, driver.generative.state_means.T)[0]
    return driven, Thoughts(state_gaps @ beliefs / gap_scale, seen_gaps, views == ROAD)

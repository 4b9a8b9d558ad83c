"""AIDA driving windows in differentiable form, with its delay, its style and its foot."""

from typing import Any, NamedTuple

import jax.numpy as jnp

from drivesim.agents.aida import body, inference
from drivesim.agents.aida.fit.estimate import Driver, foresee, respond
from drivesim.agents.following import features
from drivesim.agents.following.fit import closed_loop
from drivesim.agents.following.fit.windows import Following
from drivesim.agents.following.timing import RATE
from drivesim.core.compiled import Array
from drivesim.core.gaze import ROAD, TARGETS
from drivesim.envs.car_following.settings import CarFollowingSettings

BODY = {"reaction_time": 0.3, "pedal_lag": 0.12, "braking_limit": 8.6, "headway_habit": 0.95}
"""What is not learned. The limit is the 90th percentile of people's peaks in near-crashes."""

DELAY = round(BODY["reaction_time"] * RATE)  # steps
_NOISES = list(CarFollowingSettings.checked({}).noise_by_target.values())


class Drives(NamedTuple):
    """Windows, and all that is random about driving them."""

    windows: Following
    style: Array  # [windows]
    takeover: Array  # [windows], the step until which the person drives
    draws: Array  # [steps, windows], standard normal, for the actions
    blur: Array  # [steps, 2, windows], the same for the readings


def style_of(windows: Following) -> Array:
    """The style that the driver would take from the start of each window."""
    gap, speed, opening = windows.gap[0], windows.speed[0], windows.lead_speed[0] - windows.speed[0]
    return body.style_at_start(jnp, gap, opening, speed, BODY["headway_habit"])


def _views(gaze: Array) -> Array:
    """The target from which each step's perception comes. A shifting gaze sees as little as N."""
    unseen = _NOISES.index(None)
    returning = (gaze[1:] == ROAD) & (gaze[:-1] > 1)
    views = jnp.vstack([jnp.full_like(gaze[:1], ROAD), jnp.where(returning, unseen, gaze[1:])])
    return jnp.pad(views, ((DELAY, 0), (0, 0)), mode="edge")[: len(gaze) - 1]


def drive(
    driver: Driver, plan: inference.Plan, drives: Drives
) -> tuple[closed_loop.Driven, Array, Array]:
    """The states after each step, the beliefs `[steps, states, windows]`, and their views."""
    windows, actions = drives.windows, driver.actions
    weights = jnp.stack([inference.blurred_weights(jnp, driver.generative, x) for x in _NOISES])
    views = _views(windows.gaze)
    noise = jnp.array([sd or (0.0, 0.0) for sd in _NOISES])[views].swapaxes(1, 2) * drives.blur

    def step(memory: Any, now: Any, executed: Array, extras: Any) -> tuple[Any, Array]:
        (belief, past), (number, view, error, draw, person) = memory, extras
        gap, opening, looming, speed = closed_loop.readings(
            past[0, 0] * jnp.exp(error[0]), past[0, 1] + error[1], now[3]
        )
        seen = features.warp(
            jnp, (gap / jnp.exp(drives.style), opening, looming, speed), features.KNEE
        )
        by_view = inference.log_evidence(jnp, weights, seen)
        evidence = jnp.select([view == code for code in range(len(TARGETS))], list(by_view))
        predicted = foresee(actions, plan, belief, executed, number)
        belief, wanted = respond(actions, plan, predicted, evidence, draw)
        own = body.press(jnp, executed, wanted, BODY["pedal_lag"], BODY["braking_limit"])
        past = jnp.vstack([past[1:], jnp.stack(now[:2])[None]])
        return (belief, past), jnp.where(number < drives.takeover, person, own)

    first = jnp.stack([windows.gap[0], windows.lead_speed[0] - windows.speed[0]])
    memory = (jnp.tile(plan.first_belief, windows.size), jnp.tile(first, (DELAY, 1, 1)))
    extras = (jnp.arange(len(views)), views, noise, drives.draws, windows.acceleration)
    driven, (beliefs, _) = closed_loop.drive(step, memory, windows, extras)
    return driven, beliefs, views

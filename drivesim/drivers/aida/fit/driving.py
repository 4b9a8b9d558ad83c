"""AIDA driving windows in differentiable form, with the simulator's own sight, step and foot."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from drivesim.core import longitudinal, optics
from drivesim.core.gaze import ECCENTRICITY, TARGETS, shift_time, side_vision_factor
from drivesim.core.kalman import UNSEEN
from drivesim.core.types import Flags, Floats, Ints
from drivesim.drivers.aida import body, inference, step
from drivesim.drivers.aida.agent import habits_of
from drivesim.drivers.aida.fit.estimate import FOR_TUNING, Driver, respond
from drivesim.drivers.aida.options import AidaOptions
from drivesim.drivers.following import features, mixture
from drivesim.drivers.following.fit import closed_loop
from drivesim.drivers.following.fit.windows import Following
from drivesim.drivers.following.open_road import DESIRED_SPEED
from drivesim.drivers.following.timing import DT, RATE

BODY: dict[str, Any] = {
    "sight": "optical",
    "reaction_time": 0.2,
    "anticipation": 0.6,
    "room_for_doubt": 0.5,
    "pedal_lag": 0.12,
    "braking_limit": body.FIRM_LIMIT,
    "wariness": 0.8,
    "desired_speed": DESIRED_SPEED,
    "usual_headway": 1.3,  # The mean of 100-Car's training drivers.
    "headway_habit": 0.95,
    "settling_time": 15.0,
    "headway_spread": 0.32,
    "reaction_spread": 0.3,
    "braking_spread": 1.3,
}
"""The settings that are not learned."""

LONGEST_DELAY = 4  # steps

_HABITS = habits_of(AidaOptions.checked(BODY | {"horizon": FOR_TUNING.horizon}), features.KNEE)
_ANGLES = [ECCENTRICITY.get(target, 0.0) for target in TARGETS]
_SIDE_FACTORS = np.array([side_vision_factor(angle) for angle in _ANGLES], np.float32)
_SHIFT_IS_BLIND = np.array([round(shift_time(angle) * RATE) > 0 for angle in _ANGLES])


class Drives(NamedTuple):
    """Windows, their drivers `[windows]`, and all that is random about driving them."""

    windows: Following
    first_style: Floats
    style: Floats  # The style on which the driver settles.
    desired_speed: Floats  # m/s
    delay: Ints  # steps
    braking_limit: Floats  # m/s²
    takeover: Ints  # The step until which the recorded person drives.
    draws: Floats  # [steps, windows], standard normal, for the actions.
    errors: Floats  # [steps, 2, windows], standard normal, for the readings.


class Thoughts(NamedTuple):
    """What the driver made of each step, `[steps, windows]`."""

    state_gap: Floats  # The gap (m) that AIDA's belief over its states stands for.
    seen_gap: Floats  # The gap (m) that reached it.
    gap_scale: Floats
    # The features of relative speed and of looming, `[2, steps, windows]`, likewise.
    state_motion: Floats
    seen_motion: Floats


class _Memory(NamedTuple):
    mean: optics.Mean[Floats]
    covariance: optics.Covariance[Floats]
    speed: Floats
    percepts: Floats  # [delay, percept, windows], with the latest first.
    belief: Floats
    mood: body.Mood[Floats]


def style_of(windows: Following) -> Floats:
    """The style that the driver would take from the start of each window."""
    gap, speed = windows.gap[0], windows.speed[0]
    relative_speed = windows.lead_speed[0] - speed
    return body.style_at_start(jnp, gap, relative_speed, speed, BODY["headway_habit"])


def _is_blind(gaze: Ints) -> Flags:
    """Whether the gaze is shifting in each step after the first, as `[steps, windows]`."""
    takes_long = jnp.asarray(_SHIFT_IS_BLIND)[gaze]
    return (gaze[1:] != gaze[:-1]) & (takes_long[1:] | takes_long[:-1])


def _percept(
    mean: optics.Mean[Floats], covariance: optics.Covariance[Floats], speed: Floats
) -> Floats:
    gap, relative_speed, doubt = optics.percept(mean, covariance, speed)
    looming = longitudinal.inverse_tau(gap, relative_speed, jnp.arctan)
    return jnp.stack([gap, relative_speed, looming, mean[2], jax.lax.stop_gradient(doubt)])


def drive(
    driver: Driver, plan: inference.Plan, drives: Drives
) -> tuple[closed_loop.Driven, Thoughts]:
    """The states after each step, and what the driver thought before it."""
    windows, actions = drives.windows, driver.actions
    habits = _HABITS._replace(desired_speed=drives.desired_speed)
    alarm = body.alarm_for(jnp, drives.braking_limit, BODY["wariness"])
    traits = body.Traits(jnp.exp(-drives.style), alarm, drives.braking_limit)
    bells = mixture.bells(jnp, actions)
    is_delay = (jnp.arange(LONGEST_DELAY + 1)[:, None] == drives.delay)[:, None]

    def look(memory: _Memory, now: Any, extras: dict[str, Any]) -> tuple[Any, Any]:
        gap, relative_speed, _, speed = now
        factor, is_blind = extras["side_factor"], extras["is_blind"]
        noise = optics.reading_noise(jax.lax.stop_gradient(gap), factor, DT)
        after = optics.see(
            memory.mean,
            jax.lax.stop_gradient(memory.covariance),
            (gap, speed + relative_speed, extras["lead_acceleration"]),
            (memory.speed + speed) / 2 * DT,
            jnp.where(is_blind, 0.0, optics.light_visibility(factor)),
            (jnp.where(is_blind, UNSEEN, noise[0]), jnp.where(is_blind, UNSEEN, noise[1])),
            extras["errors"],
            DT,
        )
        before = memory.mean, memory.covariance
        return jax.tree.map(lambda old, new: jnp.where(extras["number"], new, old), before, after)

    # Working a step out again for the gradient is faster than storing all that is in it.
    @partial(jax.checkpoint, prevent_cse=False)
    def one_step(memory: _Memory, now: Any, executed: Floats, extras: Any) -> tuple[Any, Floats]:
        speed = now[3]
        mean, covariance = look(memory, now, extras)
        percepts = jnp.vstack([_percept(mean, covariance, speed)[None], memory.percepts[:-1]])
        sight: Any = body.Sight._make([*(percepts * is_delay).sum(0), speed, executed])
        belief, mood, chances = step.think(
            jnp, jnp, habits, traits, plan, bells, memory.belief, memory.mood, sight,
            extras["number"] == 0, 0.0,
        )  # fmt: skip
        wanted = respond(actions, chances, extras["draw"])
        # Nothing else works the pedals here, so the foot is where the car's acceleration says.
        own = body.press(jnp, habits, traits, mood, sight, executed, wanted)
        demand = jnp.where(extras["number"] < drives.takeover, extras["person"], own)
        return _Memory(mean, covariance, speed, percepts, belief, mood), demand

    def with_first_step(later: Any) -> Any:
        """What is known of the step before each decision. The first has no such step."""
        return jnp.vstack([jnp.zeros_like(later[:1]), later[:-1]])

    zeros = jnp.zeros(windows.size)
    mean = windows.gap[0], windows.lead_speed[0], zeros
    covariance = zeros, zeros, zeros, zeros, zeros, zeros
    percepts = jnp.tile(_percept(mean, covariance, windows.speed[0]), (LONGEST_DELAY + 1, 1, 1))
    belief = jnp.tile(plan.first_belief, windows.size)
    mood = body.Mood(jnp.exp(-drives.first_style), zeros)
    extras = {
        "number": jnp.arange(len(drives.draws)),
        "side_factor": jnp.asarray(_SIDE_FACTORS)[windows.gaze[:-1]],
        "is_blind": with_first_step(_is_blind(windows.gaze)),
        "lead_acceleration": with_first_step(jnp.diff(windows.lead_speed, axis=0) * RATE),
        "errors": drives.errors,
        "draw": drives.draws,
        "person": windows.acceleration,
    }
    first = _Memory(mean, covariance, windows.speed[0], percepts, belief, mood)
    driven, memories = closed_loop.drive(one_step, first, windows, extras)

    gap_scale = body.gap_scale(habits, memories.mood)
    state_gaps = features.unwarp(jnp, driver.generative.state_means.T)[0]
    sight: Any = body.Sight._make([*(memories.percepts * is_delay).sum(1).swapaxes(0, 1), 0.0, 0.0])
    perceived = body.as_perceived(habits, traits, memories.mood, sight)
    return driven, Thoughts(
        state_gap=state_gaps @ memories.belief / gap_scale,
        seen_gap=sight.gap,
        gap_scale=gap_scale,
        state_motion=(driver.generative.state_means.T[1:3] @ memories.belief).swapaxes(0, 1),
        seen_motion=jnp.stack(features.warped(jnp, perceived, features.KNEE)[1:3]),
    )

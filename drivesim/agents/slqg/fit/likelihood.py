"""The likelihood of recorded steering and glances under an SLQG driver, in JAX.

The driver's belief is hidden. Given the true states it is Gaussian, so a second Kalman filter,
the analyst's, integrates it out.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp

from drivesim.agents.slqg import danger, policy
from drivesim.agents.slqg.fit.pieces import Steps
from drivesim.agents.slqg.steering import DT
from drivesim.core import kalman, lateral
from drivesim.core.compiled import Array
from drivesim.core.kalman import Covariance, Pair

Guess = tuple[Pair, Covariance]
"""The analyst's mean and covariance of the driver's believed offset and heading."""


def _perceive(guess: Guess, truth: Pair, gain: tuple[Pair, Pair], noise: Pair) -> Guess:
    """The driver blends in a reading, which is the truth plus noise that the analyst cannot see."""
    mean, covariance = guess
    (a, b), (c, d) = gain
    top, bottom = (1 - a, -b), (-c, 1 - d)
    reading = (noise[0] ** 2, 0.0, noise[1] ** 2)
    pairs = ((top, top, gain[0], gain[0]), (top, bottom, *gain), (bottom, bottom, gain[1], gain[1]))
    spread = [
        kalman.covariance_along(covariance, p, q) + kalman.covariance_along(reading, r, s)
        for p, q, r, s in pairs
    ]
    return kalman.blend(mean, truth, gain), (spread[0], spread[1], spread[2])


def _condition(guess: Guess, feedback: Pair, surprise: Array, variance: Array) -> Guess:
    """What a steering action that differs from the expected by `surprise` says about the belief."""
    mean, covariance = guess
    pull = [
        kalman.covariance_along(covariance, axis, feedback) for axis in ((1.0, 0.0), (0.0, 1.0))
    ]
    return (
        (mean[0] + pull[0] * surprise / variance, mean[1] + pull[1] * surprise / variance),
        (
            covariance[0] - pull[0] ** 2 / variance,
            covariance[1] - pull[0] * pull[1] / variance,
            covariance[2] - pull[1] ** 2 / variance,
        ),
    )


def follow_belief(
    conditions: policy.Conditions, steps: Steps, feedback: Pair, unexplained: Array, noise: Array
) -> tuple[Array, Pair]:
    """Each step's log density of steering, and the analyst's mean of the belief before it.

    `unexplained` is the wheel rate less all that does not depend on the belief, and `noise` is the
    variance of the policy.
    """
    sensor = jnp.where(steps.blind[..., None], kalman.UNSEEN, conditions.sensor_noise[steps.gaze])

    def step(carry: tuple[Covariance, Guess], inputs: Any) -> tuple[tuple[Covariance, Guess], Any]:
        now, sd, feedback, unexplained, noise = inputs
        own, gain = kalman.correct(carry[0], sd)
        guess = _perceive(carry[1], (now.offset, now.heading), gain, sd)
        surprise = unexplained - feedback[0] * guess[0][0] - feedback[1] * guess[0][1]
        variance = noise + kalman.variance_along(guess[1], feedback)
        density = -(surprise**2 / variance + jnp.log(2 * math.pi * variance)) / 2
        mean, covariance = _condition(guess, feedback, surprise * now.steers, variance)
        moved = lateral.advance(
            *mean, now.wheel, now.rate, now.speed, now.previews[:, 0], conditions.steering_gain, DT
        )
        following = (moved[:2], kalman.predict(covariance, now.speed * DT, (0.0, 0.0)))
        pushes = conditions.pushes(now.speed, lateral.sharpness(now.previews[:, 0]))
        return (kalman.predict(own, now.speed * DT, pushes), following), (density, guess[0])

    certain = (jnp.zeros_like(steps.offset[0]),) * 3
    start = (certain, ((steps.offset[0], steps.heading[0]), certain))
    inputs = (steps, (sensor[..., 0], sensor[..., 1]), feedback, unexplained, noise)
    return jax.lax.scan(jax.checkpoint(step), start, inputs)[1]


def log_likelihoods(
    rewards: policy.Rewards,
    conditions: policy.Conditions,
    situations: policy.Situation,
    steps: Steps,
) -> tuple[Array, Array]:
    """The steering and the glance log-likelihood of each piece.

    The danger that glances heed is taken at the analyst's mean of the belief.
    """
    wheel, odds = policy.stationary_policy(jnp, rewards, conditions, situations)
    feedback, preview, stiffness = (part[:, 0][steps.situation] for part in wheel)
    known = feedback[..., 2] * steps.wheel + feedback[..., 3] * steps.last_rate
    unexplained = steps.rate - known - (preview * steps.previews).sum(-1)
    on_belief = (feedback[..., 0], feedback[..., 1])
    density, (offset, heading) = follow_belief(
        conditions, steps, on_belief, unexplained, 1 / (2 * stiffness)
    )
    alarm = rewards.caution * danger.near_line(offset, steps.speed * heading, steps.room)
    odds = odds[steps.dwell, steps.situation, steps.display - 1] + jnp.where(
        steps.dwell > 0, alarm, -alarm
    )
    chosen = jax.nn.log_sigmoid(jnp.where(steps.switched, odds, -odds))
    return (density * steps.steers).sum(0), (chosen * steps.chooses).sum(0)

"""The likelihood of recorded steering and glances under an SLQG driver, in JAX.

The driver's belief is hidden. Given the true states it is Gaussian, so a second Kalman filter,
the analyst's, integrates it out.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp

from drivesim.core import kalman, lateral
from drivesim.core.compiled import Array
from drivesim.core.kalman import Covariance, Pair
from drivesim.drivers.slqg import danger, policy
from drivesim.drivers.slqg.fit.pieces import Steps
from drivesim.drivers.slqg.steering import DT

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


def _heed_gaze(guess: Guess, now: Steps, odds: Array, caution: Array) -> tuple[Guess, Array]:
    """The log chance of what the gaze did, and the guess after it, from four likely beliefs.

    A driver who looks away near a line probably believes that it is further off. Without that
    inference, caution comes out too low.
    """
    mean, covariance = guess
    offset_sd = jnp.sqrt(covariance[0] + 1e-12)
    shared = covariance[1] / offset_sd
    own = jnp.sqrt(jnp.maximum(covariance[2] - shared**2, 1e-16))
    first, second = math.sqrt(2) * jnp.array([[1, -1, 0, 0], [0, 0, 1, -1]])[..., None]
    across, turned = first * offset_sd, first * shared + second * own
    alarm = caution * danger.near_line(mean[0] + across, now.speed * (mean[1] + turned), now.room)
    odds = odds + jnp.where(now.dwell > 0, alarm, -alarm)
    each = jax.nn.log_sigmoid(jnp.where(now.switched, odds, -odds)) * now.chooses
    gained = jax.nn.softmax(each, axis=0) - 1 / 4
    left, turn = (gained * across).sum(0), (gained * turned).sum(0)
    after = (
        covariance[0] + (gained * across**2).sum(0) - left**2,
        covariance[1] + (gained * across * turned).sum(0) - left * turn,
        covariance[2] + (gained * turned**2).sum(0) - turn**2,
    )
    return ((mean[0] + left, mean[1] + turn), after), jax.nn.logsumexp(each, 0) - math.log(4)


def follow_belief(
    conditions: policy.Conditions,
    steps: Steps,
    feedback: Pair,
    unexplained: Array,
    noise: Array,
    odds: Array,
    caution: Array,
) -> tuple[Array, Array, Pair]:
    """Each step's log density of steering and log chance of gaze, and the mean belief before them.

    `unexplained` is the wheel rate less all that does not depend on the belief, and `noise` is the
    variance of the policy. `odds` are the log odds of a switch of gaze, far from any line.
    """
    sensor = jnp.where(steps.blind[..., None], kalman.UNSEEN, conditions.sensor_noise[steps.gaze])

    def step(carry: tuple[Covariance, Guess], inputs: Any) -> tuple[tuple[Covariance, Guess], Any]:
        now, sd, feedback, unexplained, noise, odds = inputs
        own, gain = kalman.correct(carry[0], sd)
        guess = _perceive(carry[1], (now.offset, now.heading), gain, sd)
        surprise = unexplained - feedback[0] * guess[0][0] - feedback[1] * guess[0][1]
        variance = noise + kalman.variance_along(guess[1], feedback)
        density = -(surprise**2 / variance + jnp.log(2 * math.pi * variance)) / 2
        steered = _condition(guess, feedback, surprise * now.steers, variance)
        (mean, covariance), chosen = _heed_gaze(steered, now, odds, caution)
        moved = lateral.advance(
            *mean, now.wheel, now.rate, now.speed, now.previews[:, 0], conditions.steering_gain, DT
        )
        following = (moved[:2], kalman.predict(covariance, now.speed * DT, (0.0, 0.0)))
        pushes = conditions.pushes(now.speed, lateral.sharpness(now.previews[:, 0]))
        own = kalman.predict(own, now.speed * DT, pushes)
        return (own, following), (density, chosen, guess[0])

    certain = (jnp.zeros_like(steps.offset[0]),) * 3
    start = (certain, ((steps.offset[0], steps.heading[0]), certain))
    inputs = (steps, (sensor[..., 0], sensor[..., 1]), feedback, unexplained, noise, odds)
    return jax.lax.scan(jax.checkpoint(step), start, inputs)[1]


def log_likelihoods(
    rewards: policy.Rewards,
    conditions: policy.Conditions,
    situations: policy.Situation,
    steps: Steps,
) -> tuple[Array, Array]:
    """The steering and the glance log-likelihood of each piece."""
    wheel, odds = policy.stationary_policy(jnp, rewards, conditions, situations)
    feedback, preview, stiffness = (part[:, 0][steps.situation] for part in wheel)
    known = feedback[..., 2] * steps.wheel + feedback[..., 3] * steps.last_rate
    unexplained = steps.rate - known - (preview * steps.previews).sum(-1)
    on_belief = (feedback[..., 0], feedback[..., 1])
    odds = odds[steps.dwell, steps.situation, steps.display - 1]
    density, chosen, _ = follow_belief(
        conditions, steps, on_belief, unexplained, 1 / (2 * stiffness), odds, rewards.caution
    )
    return (density * steps.steers).sum(0), chosen.sum(0)

"""The likelihood of recorded steering and glances under an SLQG driver, in JAX.

The driver's belief is hidden from the analyst. Given the true states it is Gaussian, so a second
Kalman filter, the analyst's, integrates it out.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp

from drivesim.core import kalman, lateral
from drivesim.core.kalman import Covariance, Pair
from drivesim.core.types import Floats, Numbers
from drivesim.drivers.slqg import danger, policy
from drivesim.drivers.slqg.fit.pieces import Steps
from drivesim.drivers.slqg.steering import DT


class _Guess(NamedTuple):
    """The analyst's distribution over the offset and heading that the driver believes in."""

    mean: Pair
    covariance: Covariance


class StepPolicy(NamedTuple):
    """The driver's policy at each recorded step, `[time, pieces]`."""

    feedback: Pair  # the gains on the believed offset and heading
    unexplained: Floats  # rad/s, the recorded wheel rate less all that does not depend on belief
    variance: Floats  # (rad/s)², of the wheel rate around the policy's mean
    odds: Floats  # the log odds of a switch of gaze, far from any line


class Followed(NamedTuple):
    """What the analyst's filter finds at each step, `[time, pieces]`."""

    steering: Floats  # the log density of the wheel rate
    glancing: Floats  # the log probability of what the gaze did, or 0 where it had no choice
    believed: Pair  # the expected belief about offset and heading, before the driver acts


def _perceive(guess: _Guess, truth: Pair, gain: tuple[Pair, Pair], noise: Pair) -> _Guess:
    """The driver blends in a reading, which is the truth plus noise that the analyst cannot see."""
    # The new belief is (I − gain) · old belief + gain · reading, and the two are independent.
    kept = ((1 - gain[0][0], -gain[0][1]), (-gain[1][0], 1 - gain[1][1]))
    reading = (noise[0] ** 2, 0.0, noise[1] ** 2)

    def entry(row: int, column: int) -> Numbers:
        from_belief = kalman.covariance_along(guess.covariance, kept[row], kept[column])
        return from_belief + kalman.covariance_along(reading, gain[row], gain[column])

    return _Guess(kalman.blend(guess.mean, truth, gain), (entry(0, 0), entry(0, 1), entry(1, 1)))


def _heed_steering(guess: _Guess, feedback: Pair, surprise: Numbers, variance: Numbers) -> _Guess:
    """The guess after a wheel rate that differs from the expected one by `surprise` rad/s."""
    (offset, heading), covariance = guess
    with_offset = kalman.covariance_along(covariance, (1.0, 0.0), feedback)
    with_heading = kalman.covariance_along(covariance, (0.0, 1.0), feedback)
    return _Guess(
        (offset + with_offset * surprise / variance, heading + with_heading * surprise / variance),
        (
            covariance[0] - with_offset**2 / variance,
            covariance[1] - with_offset * with_heading / variance,
            covariance[2] - with_heading**2 / variance,
        ),
    )


def _sigma_points(covariance: Covariance) -> tuple[Floats, Floats]:
    """Four equally likely deviations `[4, pieces]` of offset and heading with this covariance."""
    offset_sd = jnp.sqrt(covariance[0] + 1e-12)
    shared = covariance[1] / offset_sd
    own = jnp.sqrt(jnp.maximum(covariance[2] - shared**2, 1e-16))
    first, second = math.sqrt(2) * jnp.array([[1, -1, 0, 0], [0, 0, 1, -1]])[..., None]
    return first * offset_sd, first * shared + second * own


def _heed_gaze(guess: _Guess, now: Steps, odds: Floats, caution: Numbers) -> tuple[_Guess, Floats]:
    """The guess after seeing what the gaze did, and the log probability that the gaze did so.

    A driver who looks away near a line probably believes that the line is further off. Without
    that inference, the estimate of caution comes out too low.
    """
    (offset, heading), covariance = guess
    across, turned = _sigma_points(covariance)
    alarm = caution * danger.near_line(offset + across, now.speed * (heading + turned), now.room)
    odds = odds + jnp.where(now.dwell > 0, alarm, -alarm)
    by_point = jnp.where(now.chooses, jax.nn.log_sigmoid(jnp.where(now.switched, odds, -odds)), 0)

    # Bayes' rule reweights the points, which moves their mean and covariance.
    reweighting = jax.nn.softmax(by_point, axis=0) - 1 / 4
    shift, turn = (reweighting * across).sum(0), (reweighting * turned).sum(0)
    after = _Guess(
        (offset + shift, heading + turn),
        (
            covariance[0] + (reweighting * across**2).sum(0) - shift**2,
            covariance[1] + (reweighting * across * turned).sum(0) - shift * turn,
            covariance[2] + (reweighting * turned**2).sum(0) - turn**2,
        ),
    )
    return after, jax.nn.logsumexp(by_point, 0) - math.log(4)


def _move(guess: _Guess, now: Steps, steering_gain: Numbers) -> _Guess:
    """The guess after the driver has predicted the car's next step."""
    offset, heading = guess.mean
    offset, heading, _ = lateral.advance(
        offset, heading, now.wheel, now.rate, now.speed, now.previews[:, 0], steering_gain, DT
    )
    return _Guess((offset, heading), kalman.predict(guess.covariance, now.speed * DT, (0.0, 0.0)))


def follow_belief(
    conditions: policy.Conditions, steps: Steps, policies: StepPolicy, caution: Numbers
) -> Followed:
    """Run the driver's filter and the analyst's along the pieces. Beliefs start out exact."""

    def step(
        carry: tuple[Covariance, _Guess], inputs: tuple[Steps, Pair, StepPolicy]
    ) -> tuple[tuple[Covariance, _Guess], Followed]:
        (drivers_covariance, guess), (now, noise, planned) = carry, inputs
        drivers_covariance, gain = kalman.correct(drivers_covariance, noise)
        guess = _perceive(guess, (now.offset, now.heading), gain, noise)

        believed, feedback = guess.mean, planned.feedback
        surprise = planned.unexplained - feedback[0] * believed[0] - feedback[1] * believed[1]
        variance = planned.variance + kalman.variance_along(guess.covariance, feedback)
        steering = -(surprise**2 / variance + jnp.log(2 * math.pi * variance)) / 2
        guess = _heed_steering(guess, feedback, jnp.where(now.steers, surprise, 0), variance)
        guess, glancing = _heed_gaze(guess, now, planned.odds, caution)

        pushes = conditions.pushes(now.speed, lateral.sharpness(now.previews[:, 0]))
        drivers_covariance = kalman.predict(drivers_covariance, now.speed * DT, pushes)
        guess = _move(guess, now, conditions.steering_gain)
        return (drivers_covariance, guess), Followed(steering, glancing, believed)

    noise = jnp.where(steps.blind[..., None], kalman.UNSEEN, conditions.sensor_noise[steps.gaze])
    zero = jnp.zeros_like(steps.offset[0])
    certain = (zero, zero, zero)
    start = (certain, _Guess((steps.offset[0], steps.heading[0]), certain))
    inputs = (steps, (noise[..., 0], noise[..., 1]), policies)
    _, followed = jax.lax.scan(jax.checkpoint(step), start, inputs)
    return followed


def _step_policies(
    rewards: policy.Rewards,
    conditions: policy.Conditions,
    situations: policy.Situation,
    steps: Steps,
    finite_horizon: bool,
) -> StepPolicy:
    """Plan for every situation, and look up the plan that holds at each step."""
    # Plans have the axes [situation, display], and the steering is alike for all displays.
    for_steering: tuple[object, ...] = (steps.situation, 0)
    for_gaze: tuple[object, ...] = (steps.dwell, steps.situation, steps.display - 1)
    if finite_horizon:
        wheel, odds = policy.finite_policy(jnp, rewards, conditions, situations, len(steps.rate))
        time = jnp.arange(len(steps.rate))[:, None]
        for_steering, for_gaze = (time, *for_steering), (time, *for_gaze)
    else:
        wheel, odds = policy.stationary_policy(jnp, rewards, conditions, situations)
    feedback, preview, stiffness = (jnp.asarray(part)[for_steering] for part in wheel)
    known = feedback[..., 2] * steps.wheel + feedback[..., 3] * steps.last_rate
    return StepPolicy(
        feedback=(feedback[..., 0], feedback[..., 1]),
        unexplained=steps.rate - known - (preview * steps.previews).sum(-1),
        variance=1 / (2 * stiffness),
        odds=jnp.asarray(odds)[for_gaze],
    )


def log_likelihoods(
    rewards: policy.Rewards,
    conditions: policy.Conditions,
    situations: policy.Situation,
    steps: Steps,
    *,
    finite_horizon: bool = False,
) -> tuple[Floats, Floats]:
    """The log-likelihoods `[pieces]` of the steering and of the glances.

    With `finite_horizon`, the driver plans only to the end of each piece, as in the paper.
    """
    policies = _step_policies(rewards, conditions, situations, steps, finite_horizon)
    followed = follow_belief(conditions, steps, policies, rewards.caution)
    return jnp.where(steps.steers, followed.steering, 0).sum(0), followed.glancing.sum(0)

"""AIDA, the active-inference driver: infer the state, score the actions, choose.

Beliefs are `[states, rows]` and action probabilities `[actions, rows]`. In a kernel they are one
row's vectors.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from drivesim.core.arrays import (
    doubly_weighted,
    log_softmax,
    logsumexp,
    mixed_softmax,
    monomials,
    repeat,
    reweighted,
    softmax,
    weighted,
)
from drivesim.core.compiled import formula
from drivesim.core.types import Floats, Namespace
from drivesim.drivers.following import features

LONGEST_HORIZON = 30
_PAIRS = np.triu_indices(features.COUNT)
_NARROWEST = 0.05  # SD of any state along any feature


class Parameters(NamedTuple):
    """The learned parameters, all unconstrained."""

    state_means: Floats  # [states, 4], in warped features
    state_factors: Floats  # [states, 4, 4], L of the covariance LLᵀ
    transition_logits: Floats  # [actions, state, next state]
    preference_logits: Floats  # [states]
    first_logits: Floats  # [states]
    default_logits: Floats  # [actions], the policy that planning starts from
    log_horizon: Floats  # the log of the Poisson rate of planning horizons


class Plan(NamedTuple):
    """Everything that follows from the parameters and does not depend on what is seen."""

    evidence: Floats  # [15, states], see `evidence_weights`
    transition: Floats  # [actions · states, next state]
    first_belief: Floats  # [states, 1]
    values: Floats  # [states, horizons · actions], Q plus the log of the default policy
    horizon_weights: Floats  # [horizons]


def covariances(xp: Namespace, model: Parameters) -> Floats:
    """Each state's covariance `[states, 4, 4]` in warped features."""
    return model.state_factors @ model.state_factors.mT + _NARROWEST**2 * xp.eye(features.COUNT)


def evidence_weights(xp: Namespace, model: Parameters, noise: Floats | None = None) -> Floats:
    """Each state's Gaussian log density as weights on the monomials of the features.

    `noise` is the SD with which each feature is sensed, beyond what the states already allow for.
    """
    means, covariance = model.state_means, covariances(xp, model)
    if noise is not None:
        covariance += noise[..., None] ** 2 * xp.eye(features.COUNT)
    precision = xp.linalg.inv(covariance)
    linear = (precision @ means[..., None])[..., 0]
    constant = (linear * means).sum(-1) + xp.linalg.slogdet(2 * math.pi * covariance)[1]
    quadratic = (precision * (1 - xp.eye(features.COUNT) / 2))[..., _PAIRS[0], _PAIRS[1]]
    return xp.concatenate([-constant[..., None] / 2, linear, -quadratic], axis=-1).mT


def blurred_weights(xp: Namespace, model: Parameters, noise: tuple[float, float] | None) -> Floats:
    """`evidence_weights` for a lead seen with these SDs on log gap and relative speed, or not."""
    gaps = features.unwarp(xp, model.state_means.T)[0]
    return evidence_weights(xp, model, features.warped_noise(xp, noise, gaps))


@formula
def log_evidence(xp: Namespace, weights: Floats, seen: Floats | Sequence[Any]) -> Floats:
    """log p(features | state)."""
    return weighted(xp, monomials(xp, seen), weights)


def expected_free_energy(xp: Namespace, model: Parameters, ambiguity_weight: float = 1.0) -> Floats:
    """`[actions, states]`: the divergence of the next state from the preferred, plus ambiguity."""
    log_next = log_softmax(xp, model.transition_logits, -1)
    entropy = xp.linalg.slogdet(2 * math.pi * math.e * covariances(xp, model))[1] / 2
    surprise = log_next - log_softmax(xp, model.preference_logits) + ambiguity_weight * entropy
    return (xp.exp(log_next) * surprise).sum(-1)


def plan(
    xp: Namespace,
    model: Parameters,
    horizon: int,
    discount: float = 1.0,
    ambiguity_weight: float = 1.0,
) -> Plan:
    """Run the soft Bellman recursion for every horizon from 1 to `horizon`."""
    transition = softmax(xp, model.transition_logits, -1)
    reward = log_softmax(xp, model.default_logits)[:, None] - expected_free_energy(
        xp, model, ambiguity_weight
    )

    def back_up(value: Floats) -> tuple[Floats, Floats]:
        action_value = reward + discount * transition @ value
        value = logsumexp(xp, action_value)
        # A shift that all actions share changes no policy, and this one saves precision.
        return value - value.mean(), action_value - value

    values = repeat(xp, back_up, xp.zeros_like(model.first_logits), horizon)[1]
    steps = xp.arange(1, horizon + 1)
    return Plan(
        evidence=evidence_weights(xp, model),
        transition=transition.reshape(-1, len(model.first_logits)),
        first_belief=softmax(xp, model.first_logits)[:, None],
        values=values.reshape(-1, len(model.first_logits)).T,
        horizon_weights=softmax(xp, steps * model.log_horizon - xp.cumsum(xp.log(steps))),
    )


@formula
def predict(xp: Namespace, plan: Plan, belief: Floats, action: Floats) -> Floats:
    """The belief about the next state, after an action given as probabilities."""
    return doubly_weighted(xp, action, belief, plan.transition)


@formula
def infer(xp: Namespace, predicted: Floats, evidence: Floats) -> Floats:
    """Bayes' rule, from the log evidence, so that an outlier cannot empty the belief."""
    return reweighted(xp, predicted, evidence)


@formula
def policy(xp: Namespace, plan: Plan, belief: Floats) -> Floats:
    """The softmax policies of all horizons on Q(b, a) = Σ b(s)·Q(s, a), mixed."""
    return mixed_softmax(xp, plan.horizon_weights, weighted(xp, belief, plan.values))

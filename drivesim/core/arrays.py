"""Helpers for array code that runs on NumPy when driving and on JAX when fitting."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from drivesim.core.types import Floats, Namespace

_FLOOR = -30.0  # This keeps single precision clear of subnormal numbers, which are very slow.


def repeat(xp: Namespace, step: Callable[[Any], tuple[Any, Any]], carry: Any, count: int) -> Any:
    """Apply `step` `count` times; return the last carry and the stacked outputs."""
    if xp is not np:
        from jax.lax import scan

        return scan(lambda state, _: step(state), carry, length=count)
    outputs = []
    for _ in range(count):
        carry, output = step(carry)
        outputs.append(output)
    return carry, np.stack(outputs)


def softmax(xp: Namespace, logits: Floats, axis: int = 0) -> Floats:
    """Probabilities in proportion to exp(logits)."""
    weights = xp.exp(xp.maximum(logits - logits.max(axis, keepdims=True), _FLOOR))
    return weights / weights.sum(axis, keepdims=True)


def weighted(xp: Namespace, weights: Floats, table: Floats) -> Floats:
    """Σ weights[i] · table[i], with any further axes of the weights last."""
    return table.mT @ weights


def doubly_weighted(xp: Namespace, first: Floats, second: Floats, table: Floats) -> Floats:
    """Σ first[i] · second[j] · table[i · len(second) + j], with any further axes last."""
    pairs = (first[:, None] * second).reshape(-1, *second.shape[1:])
    return weighted(xp, pairs, table)


def mixed_softmax(xp: Namespace, weights: Floats, logits: Floats) -> Floats:
    """The weighted sum of the softmax of each of the equal parts of `logits`."""
    parts = logits.reshape(len(weights), -1, *logits.shape[1:])
    return xp.einsum("i,ik...->k...", weights, softmax(xp, parts, 1))


def reweighted(xp: Namespace, chances: Floats, logs: Floats) -> Floats:
    """Probabilities in proportion to chances · exp(logs)."""
    return softmax(xp, xp.log(chances) + logs)


def blended(xp: Namespace, first: Floats, second: Floats, share: Any) -> Floats:
    """The point that lies this share of the way from `first` to `second`."""
    return first + share * (second - first)


def monomials(xp: Namespace, factors: Floats | Sequence[Any]) -> Floats:
    """1, the factors, and the product of each pair of them with i ≤ j."""
    values = xp.asarray(factors)
    first, second = np.triu_indices(len(values))
    return xp.concatenate([xp.ones_like(values[:1]), values, values[first] * values[second]])


def logsumexp(xp: Namespace, values: Floats, axis: int = 0) -> Floats:
    """log Σ exp(values), without overflow."""
    peak = values.max(axis, keepdims=True)
    return xp.log(xp.exp(values - peak).sum(axis)) + peak.squeeze(axis)


def log_softmax(xp: Namespace, logits: Floats, axis: int = 0) -> Floats:
    """The logarithm of `softmax`."""
    return logits - xp.expand_dims(logsumexp(xp, logits, axis), axis)

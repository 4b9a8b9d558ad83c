"""Helpers for array code that runs on NumPy when driving and on JAX when fitting."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from drivesim.core.compiled import Array

Namespace = ModuleType
"""`numpy` or `jax.numpy`."""


def repeat(xp: Namespace, step: Callable[[Any], tuple[Any, Array]], carry: Any, count: int) -> Any:
    """Apply `step` `count` times; return the last carry and the stacked outputs."""
    if xp is not np:
        from jax.lax import scan

        return scan(lambda state, _: step(state), carry, length=count)
    outputs = []
    for _ in range(count):
        carry, output = step(carry)
        outputs.append(output)
    return carry, np.stack(outputs)


def softmax(xp: Namespace, logits: Array, axis: int = 0) -> Array:
    """Probabilities in proportion to exp(logits)."""
    # The floor keeps single precision clear of subnormal numbers, which are very slow.
    weights = xp.exp(xp.maximum(logits - logits.max(axis, keepdims=True), -30.0))
    return weights / weights.sum(axis, keepdims=True)


def logsumexp(xp: Namespace, values: Array, axis: int = 0) -> Array:
    """log Σ exp(values), without overflow."""
    peak = values.max(axis, keepdims=True)
    return xp.log(xp.exp(values - peak).sum(axis)) + peak.squeeze(axis)


def log_softmax(xp: Namespace, logits: Array, axis: int = 0) -> Array:
    """The logarithm of `softmax`."""
    return logits - xp.expand_dims(logsumexp(xp, logits, axis), axis)

"""The sums of `arrays` as compiled loops over one row's vectors, in single precision.

Importing this lets kernels call them. So a model's equations are written once, and run on NumPy,
under JAX's derivatives, and in a kernel that costs no more for one car than its share of a batch.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from drivesim.core import arrays
from drivesim.core.compiled import Array, formula

_NEGLIGIBLE = np.float32(1e-8)  # a weight that single precision could not add to the others
_OPTIONS: Any = {"fastmath": {"contract", "reassoc", "nsz", "arcp", "nnan"}, "error_model": "numpy"}
_LOG2_E = np.float32(1.4426950408889634)
# 2 to the power of x in [-0.5, 0.5], to 2e-7: the first terms of its series, highest first.
_SERIES = tuple(np.float32(np.log(2) ** n / np.prod(range(1, n + 1))) for n in range(6, -1, -1))


def _in_kernels(plain: Callable[..., Any]) -> Callable[[Any], Any]:
    def register(loop: Any) -> Any:
        overload(plain, jit_options=_OPTIONS, strict=False)(lambda *given: loop)
        return loop

    return register


@formula
def _exponentiate(values: Array) -> None:
    """exp in place for values up to 0. The processor can do this for many at once, unlike `exp`."""
    for n in range(len(values)):
        power = max(values[n], np.float32(-60)) * _LOG2_E
        whole = np.rint(power)
        rest, total = power - whole, np.float32(0)
        for term in _SERIES:
            total = total * rest + term
        values[n] = total * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@formula
def _less_peak(out: Array, values: Array, first: int, count: int) -> None:
    peak = values[first]
    for n in range(np.uint64(first), np.uint64(first + count)):
        peak = max(peak, values[n])
    for n in range(np.uint64(first), np.uint64(first + count)):
        out[n] = values[n] - peak


@formula
def _scale_to_one(values: Array) -> None:
    total = np.float32(0)
    for n in range(len(values)):
        total += values[n]
    for n in range(len(values)):
        values[n] = max(values[n] / total, np.float32(1e-13))


@_in_kernels(arrays.softmax)
def _softmax(xp: Any, logits: Array) -> Array:
    out = np.empty(len(logits), np.float32)
    _less_peak(out, logits, 0, len(out))
    _exponentiate(out)
    _scale_to_one(out)
    return out


@_in_kernels(arrays.reweighted)
def _reweighted(xp: Any, chances: Array, logs: Array) -> Array:
    out = np.empty(len(logs), np.float32)
    _less_peak(out, logs, 0, len(out))
    _exponentiate(out)
    for n in range(len(out)):
        out[n] *= chances[n]
    _scale_to_one(out)
    return out


@formula
def _sum_lines(lines: Array, places: Array, weights: Array, count: int) -> Array:
    """Σ weights[n] · lines[places[n]] over n < count. Four at a time spares most of the stores."""
    out = np.zeros(lines.shape[1], np.float32)
    for n in range(count, count + 3):
        places[n], weights[n] = 0, 0
    for n in range(0, count, 4):
        a, b, c, d = places[n], places[n + 1], places[n + 2], places[n + 3]
        p, q, r, s = weights[n], weights[n + 1], weights[n + 2], weights[n + 3]
        for k in range(len(out)):
            out[k] += p * lines[a, k] + q * lines[b, k] + r * lines[c, k] + s * lines[d, k]
    return out


@_in_kernels(arrays.weighted)
def _weighted(xp: Any, weights: Array, table: Array) -> Array:
    places, kept = np.empty(len(table) + 4, np.uint32), np.empty(len(table) + 4, np.float32)
    count = 0
    for i in range(len(table)):
        places[count], kept[count] = i, weights[i]
        count += abs(weights[i]) > _NEGLIGIBLE
    return _sum_lines(table, places, kept, count)


@_in_kernels(arrays.doubly_weighted)
def _doubly_weighted(xp: Any, first: Array, second: Array, table: Array) -> Array:
    size, count = len(first) * len(second), 0
    places, kept = np.empty(size + 4, np.uint32), np.empty(size + 4, np.float32)
    for i in range(len(first)):
        for j in range(len(second) if first[i] > _NEGLIGIBLE else 0):
            weight = first[i] * second[j]
            places[np.uint64(count)], kept[np.uint64(count)] = i * len(second) + j, weight
            count += weight > _NEGLIGIBLE
    return _sum_lines(table.reshape(size, -1), places, kept, count)


@_in_kernels(arrays.mixed_softmax)
def _mixed_softmax(xp: Any, weights: Array, logits: Array) -> Array:
    count, parts = len(logits) // len(weights), np.empty(len(logits), np.float32)
    for i in range(len(weights)):
        _less_peak(parts, logits, i * count, count)
    _exponentiate(parts)
    out = np.zeros(count, np.float32)
    for i in range(len(weights)):
        first, total = np.uint64(i * count), np.float32(0)
        for k in range(np.uint64(count)):
            total += parts[first + k]
        for k in range(np.uint64(count)):
            out[k] += weights[i] / total * parts[first + k]
    return out


@_in_kernels(arrays.monomials)
def _monomials(xp: Any, values: Array) -> Array:
    count = len(values)
    out, place = np.ones((count + 1) * (count + 2) // 2, np.float32), count + 1
    for i in range(count):
        out[i + 1] = values[i]
        for j in range(i, count):
            out[place], place = values[i] * values[j], place + 1
    return out

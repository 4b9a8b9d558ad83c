"""The sums of `arrays` as compiled loops over one row's vectors, in single precision.

Importing this lets kernels call them. So a model's equations are written once, and run on NumPy,
under JAX's derivatives, and in a kernel that costs no more for one car than its share of a batch.
There, `xp` is a `Scratch`, since making a small array takes longer than filling it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from drivesim.core import arrays
from drivesim.core.compiled import FORMULA_OPTIONS, formula
from drivesim.core.types import Floats, Ints

ROUNDING = 1e-8  # A weight that single precision could not add to the others.
_OPTIONS: Any = {
    "fastmath": {"contract", "reassoc", "nsz", "arcp", "nnan"},
    "forceinline": True,
    **FORMULA_OPTIONS,
}
_LOG2_E = np.float32(1.4426950408889634)
# 2 to the power of x in [-0.5, 0.5], to 2e-7: the first terms of its series, highest first.
_SERIES = tuple(np.float32(np.log(2) ** n / np.prod(range(1, n + 1))) for n in range(6, -1, -1))


class Scratch(NamedTuple):
    """The memory in which a kernel does one row's sums. Their results last until `clear`."""

    vectors: Floats
    used: Ints  # How much of `vectors` is in use.
    places: Ints  # The places and the weights of the terms of a sum.
    weights: Floats
    negligible: np.float32  # Terms with less weight are left out.


def scratch(length: int, terms: int = 0, negligible: float = ROUNDING) -> Scratch:
    """Room for one row's results, of `length` numbers in all, and for sums of so many `terms`."""
    places, weights = np.zeros(terms + 4, np.uint32), np.zeros(terms + 4, np.float32)
    vectors, used = np.zeros(length, np.float32), np.zeros(1, np.int64)
    return Scratch(vectors, used, places, weights, np.float32(negligible))


@formula
def clear(xp: Scratch) -> None:
    """Begin the next row."""
    xp.used[0] = 0


@formula
def vector(xp: Scratch, length: int) -> Floats:
    """A vector to fill."""
    xp.used[0] += length
    return xp.vectors[xp.used[0] - length : xp.used[0]]


def in_kernels(plain: Callable[..., Any]) -> Callable[[Any], Any]:
    """Declare the loop that kernels run in place of the array function `plain`."""

    def register(loop: Any) -> Any:
        overload(plain, jit_options=_OPTIONS, strict=False)(lambda *given: loop)
        return loop

    return register


@formula
def _exponentiate(values: Floats) -> None:
    """exp in place for values up to 0. The processor can do this for many at once, unlike `exp`."""
    for n in range(len(values)):
        power = max(values[n], np.float32(-60)) * _LOG2_E
        whole = np.rint(power)
        rest, total = power - whole, np.float32(0)
        for term in _SERIES:
            total = total * rest + term
        values[n] = total * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@formula
def _less_peak(out: Floats, values: Floats, first: int, count: int) -> None:
    peak = values[first]
    for n in range(np.uint64(first), np.uint64(first + count)):
        peak = max(peak, values[n])
    for n in range(np.uint64(first), np.uint64(first + count)):
        out[n] = values[n] - peak


@formula
def _scale_to_one(values: Floats) -> None:
    total = np.float32(0)
    for n in range(len(values)):
        total += values[n]
    for n in range(len(values)):
        values[n] = max(values[n] / total, np.float32(1e-13))


@in_kernels(arrays.softmax)
def _softmax(xp: Scratch, logits: Floats) -> Floats:
    out = vector(xp, len(logits))
    _less_peak(out, logits, 0, len(out))
    _exponentiate(out)
    _scale_to_one(out)
    return out


@in_kernels(arrays.reweighted)
def _reweighted(xp: Scratch, chances: Floats, logs: Floats) -> Floats:
    out = vector(xp, len(logs))
    _less_peak(out, logs, 0, len(out))
    _exponentiate(out)
    for n in range(len(out)):
        out[n] *= chances[n]
    _scale_to_one(out)
    return out


@formula
def _sum_lines(xp: Scratch, lines: Floats, count: int) -> Floats:
    """Σ weights[n] · lines[places[n]] over n < count. Four at a time spares most of the stores."""
    out, places, weights = vector(xp, lines.shape[1]), xp.places, xp.weights
    out[:] = 0
    for n in range(count, count + 3):
        places[n], weights[n] = 0, 0
    for n in range(0, count, 4):
        a, b, c, d = places[n], places[n + 1], places[n + 2], places[n + 3]
        p, q, r, s = weights[n], weights[n + 1], weights[n + 2], weights[n + 3]
        for k in range(len(out)):
            out[k] += p * lines[a, k] + q * lines[b, k] + r * lines[c, k] + s * lines[d, k]
    return out


@in_kernels(arrays.weighted)
def _weighted(xp: Scratch, weights: Floats, table: Floats) -> Floats:
    count = 0
    for i in range(len(table)):
        xp.places[np.uint64(count)], xp.weights[np.uint64(count)] = i, weights[i]
        count += abs(weights[i]) > xp.negligible
    return _sum_lines(xp, table, count)


@in_kernels(arrays.doubly_weighted)
def _doubly_weighted(xp: Scratch, first: Floats, second: Floats, table: Floats) -> Floats:
    count = 0
    for i in range(len(first)):
        for j in range(len(second) if first[i] > xp.negligible else 0):
            weight = first[i] * second[j]
            xp.places[np.uint64(count)], xp.weights[np.uint64(count)] = i * len(second) + j, weight
            count += weight > xp.negligible
    return _sum_lines(xp, table, count)


@in_kernels(arrays.mixed_softmax)
def _mixed_softmax(xp: Scratch, weights: Floats, logits: Floats) -> Floats:
    count, parts = len(logits) // len(weights), vector(xp, len(logits))
    for i in range(len(weights)):
        _less_peak(parts, logits, i * count, count)
    _exponentiate(parts)
    out = vector(xp, count)
    out[:] = 0
    for i in range(len(weights)):
        first, total = np.uint64(i * count), np.float32(0)
        for k in range(np.uint64(count)):
            total += parts[first + k]
        for k in range(np.uint64(count)):
            out[k] += weights[i] / total * parts[first + k]
    return out


@in_kernels(arrays.blended)
def _blended(xp: Scratch, first: Floats, second: Floats, share: float) -> Floats:
    if share == 0:
        return first
    out = vector(xp, len(first))
    for n in range(len(out)):
        out[n] = second[n] if share == 1 else first[n] + share * (second[n] - first[n])
    return out


@in_kernels(arrays.monomials)
def _monomials(xp: Scratch, values: Floats) -> Floats:
    count = len(values)
    out, place = vector(xp, (count + 1) * (count + 2) // 2), count + 1
    out[0] = 1
    for i in range(count):
        out[i + 1] = values[i]
        for j in range(i, count):
            out[place], place = values[i] * values[j], place + 1
    return out

"""Calling a law on a whole batch, however it is written."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import cloudpickle
import numba
import numpy as np
from numba.extending import overload

from drivesim.core.compiled import kernel
from drivesim.core.types import Floats
from drivesim.drivers.laws.declaring import Law

type Batched = Callable[..., Any]
"""From one array `[rows]` or number per argument, to one array per result."""

_SAMPLE_ROWS = 16
_SAMPLE_SPANS: dict[str, tuple[float, float]] = {
    "gap": (2, 60),
    "speed": (1, 35),
    "lead_speed": (1, 35),
    "relative_speed": (-9, 3),
    "dt": (0.04, 0.1),
}

_built_in = cache(kernel)


def _arguments_at(arguments: tuple[Any, ...], row: int) -> tuple[float, ...]:
    """One row's value of each argument. Only compiled code calls this."""
    raise NotImplementedError


@overload(_arguments_at, strict=False)
def _compile_arguments_at(arguments: Any, row: Any) -> Any:
    if len(arguments) == 0:
        return lambda arguments, row: ()
    if isinstance(arguments[0], numba.types.Array):
        return lambda arguments, row: (arguments[0][row], *_arguments_at(arguments[1:], row))
    return lambda arguments, row: (float(arguments[0]), *_arguments_at(arguments[1:], row))


@lru_cache(16)
def _compiled(pickled: bytes, results: int, first_input: int) -> Batched:
    """The function in a compiled loop. It is known by its pickle, which holds its globals."""
    function = numba.njit(cloudpickle.loads(pickled), error_model="numpy")

    @numba.njit(error_model="numpy")
    def for_each_row(out: Floats, *arguments: Any) -> None:
        for row in range(out.shape[1]):
            out[:, row] = function(*_arguments_at(arguments, row))

    def call(*arguments: Any) -> Floats:
        out = np.empty((results, len(arguments[first_input])))
        for_each_row(out, *arguments)
        return out if results > 1 else out[0]

    return call


def _samples(law: Law) -> list[Floats]:
    """Arguments for a few unlike rows."""
    rng = np.random.default_rng(0)

    def sample(name: str) -> Floats:
        if name in law.state:
            return rng.uniform(0.5, 2, _SAMPLE_ROWS)
        if name in law.inputs:
            return rng.uniform(*_SAMPLE_SPANS.get(name, (-0.3, 0.3)), _SAMPLE_ROWS)
        return np.full(_SAMPLE_ROWS, float(law.defaults[name]))

    return [sample(name) for name in law.arguments]


def _agrees(function: Batched, expected: Floats, samples: Sequence[Floats]) -> bool:
    """Whether the function gives the expected results without changing its arguments."""
    untouched = [values.copy() for values in samples]
    found = function(*untouched)
    return (
        all(map(np.array_equal, untouched, samples, strict=True))
        and np.shape(found) == np.shape(expected)
        and np.allclose(found, expected, equal_nan=True)
    )


def batched(law: Law) -> Batched:
    """The fastest form of the function that gives what the function gives row by row.

    Arithmetic takes arrays as it is. A function with `if`, `min` or `math` is compiled. One that
    Numba cannot compile either is called once for each row.
    """
    if law.is_built_in:
        return _built_in(law.function)
    results = 1 + len(law.state)
    one_by_one = np.vectorize(law.checked_call, otypes=[float] * results)
    samples = _samples(law)
    first_input = law.arguments.index(law.inputs[0])
    forms = (
        lambda: law.function,
        lambda: _compiled(cloudpickle.dumps(law.function), results, first_input),
    )
    for form in forms:
        # The user's code may fail in any way in a form that does not suit it.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            if _agrees(function := form(), one_by_one(*samples), samples):
                return function
    return one_by_one

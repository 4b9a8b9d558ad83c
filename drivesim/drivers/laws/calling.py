"""Calling a law on a whole batch, however it is written."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import cloudpickle
import numba
import numpy as np

from drivesim.core.compiled import kernel
from drivesim.drivers.laws.declaring import Law

Batched = Callable[..., np.ndarray]

_built_in = cache(kernel)


@lru_cache(16)
def _compiled(pickled: bytes, count: int) -> Batched:
    """Known by its pickle, which holds the globals that compiling would freeze."""
    signature = numba.float64(*[numba.float64] * count)
    return numba.vectorize([signature])(cloudpickle.loads(pickled))


def _samples(law: Law, values: Sequence[Any]) -> list[Any]:
    """Arguments for a few unlike rows."""
    rng = np.random.default_rng(0)
    spans: dict[str, tuple[float, float]] = {
        "gap": (2, 60),
        "speed": (1, 35),
        "lead_speed": (1, 35),
        "relative_speed": (-9, 3),
    }
    return [
        rng.uniform(*spans.get(name, (-0.3, 0.3)), 16) if name in law.inputs else np.full(16, value)
        for name, value in zip(law.arguments, values, strict=True)
    ]


def _read_only(values: np.ndarray) -> np.ndarray:
    """A function that changes an argument in place would change a parameter for good."""
    view = values.view()
    view.flags.writeable = False
    return view


def batched(law: Law) -> Batched:
    """The fastest form of the function that gives what it gives row by row.

    Arithmetic takes arrays as it is. A function with `if`, `min` or `math` is compiled. One that
    Numba cannot compile either is called once for each row.
    """
    if law.is_built_in:
        return _built_in(law.function)
    one_by_one = np.vectorize(law.function, otypes=[float])
    samples = _samples(law, [law.defaults.get(name) for name in law.arguments])
    forms = (
        lambda: law.function,
        lambda: _compiled(cloudpickle.dumps(law.function), len(samples)),
    )
    for form in forms:
        with suppress(Exception), warnings.catch_warnings(action="ignore"):  # it is the user's code
            function, expected = form(), one_by_one(*samples)
            found = function(*map(_read_only, samples))
            if np.shape(found) == expected.shape and np.allclose(found, expected, equal_nan=True):
                return function
    return one_by_one

"""The two ways in which drivesim compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

Array = Any
"""A NumPy or JAX array, or a number where the arithmetic is the same."""

Record = Any
"""One row of a structured array, whose fields compiled code reads as attributes."""


def kernel(function: Function) -> Function:
    """A loop that Python calls: cached on disk, and free of the GIL so that threads scale."""
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def formula(function: Function) -> Function:
    """Inlined into kernels, and still a plain function for NumPy and JAX."""
    return cast(Function, register_jitable(forceinline=True, error_model="numpy")(function))


def record_type(floats: str = "", integers: str = "", flags: str = "", **others: Any) -> np.dtype:
    """A structured type from field names separated by spaces."""
    fields: list[tuple[str, Any]] = [(name, np.float64) for name in floats.split()]
    fields += [(name, np.int64) for name in integers.split()]
    fields += others.items()
    fields += [(name, np.bool_) for name in flags.split()]
    return np.dtype(fields, align=True)

"""The ways in which drivesim compiles a function, and the records that compiled code reads."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast, get_args, get_type_hints

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import register_jitable

from drivesim.core.source import module_digest

Array = Any
"""A NumPy or JAX array, or a number where the arithmetic is the same."""

Record = Any
"""One row of a structured array, whose fields compiled code reads as attributes."""

_REORDERED = {"contract", "reassoc"}


class _SourceCache(FunctionCache):
    """Numba's own cache watches the kernel's file alone, not the formulas that it inlines."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        digest = module_digest(Path(inspect.getfile(function)))
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, digest)


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile a loop that Python calls: cached on disk, and without the GIL so threads scale."""
    compiled: Any = njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError, OSError):  # there is no writable folder, or no source file
        compiled._cache = _SourceCache(function)
    return cast(Function, compiled)


def step_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """The same for a loop that makes no array, and so need not count references to those it has.

    Counting them at each call of a formula would double the time of a step.
    """
    return kernel(function, _nrt=False)


def fast_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """The same, free to reorder its sums so that the processor can take several terms at once."""
    return kernel(function, fastmath=_REORDERED)


def formula[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels inline a function, which stays a plain one for NumPy and JAX."""
    return cast(Function, register_jitable(forceinline=True, error_model="numpy")(function))


def slicing_formula[Function: Callable[..., Any]](function: Function) -> Function:
    """The body of a `step_kernel` whose formulas return slices, which that alone would refuse.

    Like a `fast_kernel`, it is free to reorder its sums.
    """
    register = register_jitable(_nrt=True, fastmath=_REORDERED, error_model="numpy")
    return cast(Function, register(function))


def record_type(declaration: Any) -> np.dtype:
    """The structured type with the annotated fields of a class and of its bases.

    A field is a `float`, `int`, `bool` or NumPy scalar, `Annotated[int, NumPy's type]`, or
    `Annotated[Array, shape]` for floats.
    """
    return _record_type(declaration)


def _field_type(kind: Any, detail: Any) -> np.dtype:
    return np.dtype(detail if kind is int else (float, detail))


@cache
def _record_type(declaration: Any) -> np.dtype:
    fields = [
        (name, _field_type(*get_args(kind)) if get_args(kind) else np.dtype(kind))
        for name, kind in get_type_hints(declaration, include_extras=True).items()
    ]
    return np.dtype(sorted(fields, key=lambda field: -field[1].alignment), align=True)

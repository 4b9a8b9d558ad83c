"""The ways in which drivesim compiles a function with Numba.

A *kernel* is a compiled loop that Python calls. A *formula* is a plain function that kernels
inline, and that NumPy and JAX can call as it is.

This is the only file that uses Numba's private names. `tests/core/test_compiled.py` fails when
one of them changes.
"""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast, get_args, get_type_hints

import numpy as np
from llvmlite.binding import create_new_module_pass_manager
from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NopythonTypeInference
from numba.extending import register_jitable

from drivesim.core.source import module_digest

_REORDERED = {"contract", "reassoc"}


class _SourceCache(FunctionCache):
    """A disk cache that is valid for as long as all of a kernel's source stays the same.

    Numba's own cache watches only the kernel's file, and not the formulas that the kernel inlines.
    """

    def __init__(self, function: Callable[..., Any], parts: Sequence[Callable[..., Any]]) -> None:
        super().__init__(function)
        files = [Path(inspect.getfile(source)) for source in (function, *parts)]
        digest = "".join(map(module_digest, files))
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, digest)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        # Numba would add a pickle of the closure, whose bytes may differ between processes.
        return signature, codegen.magic_tuple()


class _FormulaLibrary(JITCodeLibrary):
    """The LLVM code of a formula, which only runs as a copy inside a kernel.

    Numba would fully optimise each formula and turn it into machine code that nothing calls, and
    do so again in each formula that uses it. That would make compiling take half as long again.
    """

    def _optimize_functions(self, ll_module: Any) -> None:
        """Simplify the formula itself. Without this pass, AIDA's kernel runs a tenth slower."""
        ll_module.data_layout = self._codegen._data_layout
        for function in ll_module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        """Set the code aside for kernels, and leave only its variables to be compiled here."""
        self._finalized = True
        # In the module for linking all functions are discardable, so this pass removes them.
        self._final_module = self._get_module_for_linking().clone()
        passes = create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())


@register_pass(mutates_CFG=True, analysis_only=False)
class _FormulaTyping(NopythonTypeInference):
    """Lets the formulas of a `step_kernel` return slices, which Numba refuses there.

    A slice cannot outlive its array, because all of a step kernel's arrays belong to its caller.
    """

    _name = "formula_typing"

    def run_pass(self, state: Any) -> bool:
        context = state.targetctx
        state.targetctx = context.subtarget(enable_nrt=True)
        is_changed = super().run_pass(state)
        state.targetctx = context
        return bool(is_changed)


class _FormulaCompiler(Compiler):
    """Numba's usual compiler, with `_FormulaTyping` and a `_FormulaLibrary`."""

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_FormulaTyping if stage is NopythonTypeInference else stage, description)
            for stage, description in pipeline.passes
        ]
        return [pipeline]

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        self.state.library = _FormulaLibrary(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}  # C calls nothing.

FORMULA_OPTIONS = _OPTIONS | {"pipeline_class": _FormulaCompiler}
"""Numba's options for a function that only kernels call."""


def kernel[Function: Callable[..., Any]](
    function: Function, parts: Sequence[Callable[..., Any]] = (), **options: Any
) -> Function:
    """Compile a loop that Python calls. It is cached on disk, and lets other threads run.

    Args:
        function: The loop.
        parts: The formulas that the loop has in its closure. Their names tell it from other
            kernels with the same loop, and an edit to their files compiles it again.
        **options: Further options of `numba.njit`.
    """
    if parts:
        names = " ".join(f"{part.__module__}.{part.__name__}" for part in parts)
        function.__qualname__ += "_" + hashlib.sha256(names.encode()).hexdigest()[:12]
    compiled: Any = njit(nogil=True, **_OPTIONS, **options)(function)
    with suppress(RuntimeError, OSError):  # There is no writable folder, or no source file.
        compiled._cache = _SourceCache(function, parts)
    return cast(Function, compiled)


def step_kernel[Function: Callable[..., Any]](
    function: Function, parts: Sequence[Callable[..., Any]] = ()
) -> Function:
    """Compile a kernel that makes no array, and so need not count references to its arrays.

    Counting references at each call of a formula would double the time of a step.
    """
    return kernel(function, parts, _nrt=False)


def fast_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a step kernel that may reorder its sums, so that several terms are added at once."""
    return kernel(function, fastmath=_REORDERED, _nrt=False)


def formula[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels inline a function, which stays a plain function for NumPy and JAX."""
    return cast(Function, register_jitable(forceinline=True, **FORMULA_OPTIONS)(function))


def record_type(declaration: type) -> np.dtype:
    """The structured type with the annotated fields of a class and of its bases.

    A field is a `float`, `int`, `bool` or NumPy scalar, an `int` or `float` that is annotated with
    a NumPy type, or `Annotated[Floats, shape]`.
    """
    return _record_type(declaration)


def _field_type(annotation: Any) -> np.dtype:
    if not get_args(annotation):
        return np.dtype(annotation)
    kind, detail = get_args(annotation)
    return np.dtype(detail if kind in (int, float) else (float, detail))


@cache
def _record_type(declaration: Any) -> np.dtype:
    annotations = get_type_hints(declaration, include_extras=True)
    fields = [(name, _field_type(annotation)) for name, annotation in annotations.items()]
    # With the widest fields first, alignment wastes no room.
    return np.dtype(sorted(fields, key=lambda field: -field[1].alignment), align=True)

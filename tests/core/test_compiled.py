"""Compiled code matches its source. Each test edits a copy of the package."""

import inspect
import os
import shutil

import pytest
from helpers import ROOT, python

from drivesim.core.compiled import formula

PROBE = """
from drivesim.core import lateral
from drivesim.core.compiled import kernel

@kernel
def probe(curvature):
    return lateral.sharpness(curvature)
"""
CALL = "from drivesim.probe import probe; print(probe(1.0), len(probe.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    left_out = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "drivesim", tmp_path / "drivesim", ignore=left_out)
    (tmp_path / "drivesim/probe.py").write_text(PROBE)
    return tmp_path / "drivesim"


def call(package, **variables):
    """The kernel's value in a new process, and whether it came from the cache."""
    inherited = {key: x for key, x in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    done = python("-B", "-c", CALL, cwd=package.parent, env=inherited | variables)
    assert done.stderr == ""
    value, hits = done.stdout.split()
    return float(value), hits == "1"


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


def test_the_cache_is_used_until_a_constant_or_an_inlined_formula_changes(package):
    assert [call(package), call(package)] == [(0.999, False), (0.999, True)]
    edit(package / "core/lateral.py", "GENTLE_BEND = 0.001", "GENTLE_BEND = 0.500")
    assert call(package) == (0.5, False)
    edit(package / "core/longitudinal.py", "abs(value)) / 2", "abs(value)) / 4")  # two imports away
    assert call(package) == (0.25, False)


def test_kernels_compile_where_no_cache_can_be_written(package):
    """A file in the place of each folder also stops root, whom permissions do not."""
    blocked = package / "__pycache__"
    blocked.write_text("")
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(blocked))
    assert call(package, **homes) == (0.999, False)
    assert not list(package.parent.rglob("*.nbi"))


FUSED = """
from drivesim.core.compiled import formula, step_kernel

def around(part):
    def loop(value):
        return part(value)
    return step_kernel(loop, [part])
"""
PARTS = """
from drivesim.core.compiled import formula
from drivesim.fused import around

@formula
def half(value):
    return value / 2

@formula
def third(value):
    return value / 3

assert around(third)(3.0) == 1
probe = around(half)
"""


def test_a_kernel_follows_the_formulas_in_its_closure(package):
    (package / "fused.py").write_text(FUSED)
    (package / "probe.py").write_text(PARTS)
    assert [call(package), call(package)] == [(0.5, False), (0.5, True)]
    edit(package / "probe.py", "value / 2", "value / 8")
    assert call(package) == (0.125, False)


def test_a_formula_has_no_machine_code_of_its_own_and_still_raises_from_a_kernel():
    from numba import njit
    from numba.core.event import install_recorder

    @formula
    def inverse(value):
        if value == 0:
            raise ValueError("there is no inverse of 0")
        return 1 / value

    with install_recorder("numba:compile") as compiling:
        doubled = njit(lambda value: 2 * inverse(value))
        assert doubled(8.0) == 0.25
    with pytest.raises(ValueError, match="no inverse"):
        doubled(0.0)
    compiled = {event.data["dispatcher"] for _, event in compiling.buffer}
    (result,) = next(one for one in compiled if one.py_func is inverse).overloads.values()
    assert not list(result.library.get_defined_functions())


def test_the_private_names_of_numba_are_as_drivesim_expects():
    """If this fails after an upgrade of Numba, `core/compiled.py` must follow it."""
    from numba import njit
    from numba.core.caching import FunctionCache, IndexDataCacheFile
    from numba.core.codegen import JITCodeLibrary
    from numba.core.cpu import CPUTargetOptions

    def parameters(function):
        return list(inspect.signature(function).parameters)

    cache = FunctionCache(call)
    assert isinstance(cache._cache_file, IndexDataCacheFile)
    assert call.__qualname__ in cache._impl.filename_base
    assert parameters(IndexDataCacheFile) == ["cache_path", "filename_base", "source_stamp"]
    assert parameters(cache._index_key) == ["sig", "codegen"]
    assert hasattr(njit(call), "_cache")
    assert parameters(JITCodeLibrary._optimize_functions) == ["self", "ll_module"]
    assert hasattr(CPUTargetOptions, "_nrt")

"""Compiled code matches its source. Each test edits a copy of the package."""

import os
import shutil

import pytest
from helpers import ROOT, python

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

import inspect
import os

import pytest
from helpers import ROOT, python

import drivesim

SCRIPT = """\
import drivesim
reveal_type(drivesim.evaluate("car-following", "idm"))
drivesim.evalaute
"""


def test_a_type_checker_knows_the_result_and_catches_a_misspelt_name(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "mine.py").write_text(SCRIPT)
    # Libraries are left unread, which saves most of the time.
    options = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    environment = os.environ | {"MYPYPATH": str(ROOT)}
    done = python("-m", "mypy", *options, "mine.py", cwd=tmp_path, env=environment)
    revealed, misspelt, *_ = done.stdout.splitlines()
    assert revealed.endswith('.Result"')
    assert misspelt.startswith('mine.py:3: error: Module has no attribute "evalaute"')


@pytest.mark.parametrize("name", sorted(set(drivesim.__all__) - {"__version__"}))
def test_every_public_name_loads_and_explains_itself(name):
    assert getattr(drivesim, name).__doc__


@pytest.mark.parametrize("name", ["evaluate", "sweep", "fit", "validate", "load_agent", "replay"])
def test_the_signatures_of_the_main_calls_can_be_inspected(name):
    assert inspect.signature(getattr(drivesim, name)).parameters

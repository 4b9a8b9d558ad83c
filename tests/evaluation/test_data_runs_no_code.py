"""No study file, run directory, model file or recording can cause an import or an unpickling."""

import json
import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Box
from helpers import following_table
from hypothesis import given
from hypothesis import strategies as st

import drivesim
from drivesim import DrivesimError
from drivesim.core import user_code
from drivesim.reports import page

HOOK = """
open("ran", "w").close()

def f(sensors, controls=None):
    return sensors["reward"] if controls is None else (False, {})
"""


class Trap:
    """Leaves the same trace as the hook when it is unpickled."""

    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder holds code under several names, each of which leaves the file `ran`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(page, "run_page", lambda result: "")
    for name in ("hook.py", "function.py"):
        Path(name).write_text(HOOK)
    for name in ("stats.pkl", "stats.txt"):
        Path(name).write_bytes(pickle.dumps(Trap()))
    yield
    assert not Path("ran").exists()
    assert "hook" not in sys.modules


def forget_that_it_ran():
    Path("ran").unlink()


def edit_run(change):
    file = Path("run/replay-data/run.json")
    stored = json.loads(file.read_bytes())
    change(stored)
    file.write_text(json.dumps(stored))


def not_stored(run):
    kept = next(iter(run.records.values())).drives
    return next(episode for episode in range(run.report["episodes"]) if episode not in kept)


@pytest.mark.parametrize(
    "text",
    [
        'settings.assist = "hook.py:f"',
        'settings.assist = "hook:f"',
        'settings.assist = "fcw + hook.py:f "',
        'settings.reward = "hook.py:f"',
        'settings.own_reward = "hook.py:f"',
        'settings.drawn.assist = ["hook.py:f"]',
        'settings.driver.wrappers = "hook.py:f"',
        'settings."driver.normalize" = "stats.pkl"',
        'settings.driver.normalize = "stats.PKL/."',
        'settings.not.yet.invented = [[{ deep = "hook.py:f@model.json" }]]',
        'settings.driver.data = "hook.py:f"',
        'over.assist = ["none", "hook.py:f"]',
        'over.driver.wrappers = ["hook.py:f"]',
        'over.driver = [{ wrappers = "hook.py:f" }]',
        'cases = [{ name = "a" }, { name = "b", reward = "hook.py:f" }]',
        'agents = ["hook.py:f"]',
        'agents = ["slqg+policy.zip"]',
    ],
)
def test_a_study_file_that_names_code_is_refused(text):
    Path("study.toml").write_text(f'scenario = "car-following"\n{text}')
    with pytest.raises(DrivesimError, match="a data file never runs code"):
        drivesim.evaluate("study.toml", lambda seen: 0 * seen[:, 0], episodes=2)


def test_labels_and_data_files_of_a_study_may_look_like_code():
    following_table(16).to_csv("site:a.csv", index=False)
    Path("study.toml").write_text(
        'scenario = "car-following"\ntitle = "Site:A"\n'
        'cases = [{ name = "hook.py:f", data = "site:a.csv" }]'
    )
    assert "hook.py:f" in repr(drivesim.evaluate("study.toml", "idm"))


def test_code_may_be_named_beside_a_study_file():
    Path("study.toml").write_text('scenario = "car-following"')
    drivesim.evaluate("study.toml", "idm", assist="hook.py:f", episodes=2)
    forget_that_it_ran()


def test_a_study_cannot_have_a_pickle_loaded_under_another_suffix():
    model = SimpleNamespace(
        predict=lambda seen: 0 * seen[:, 0],
        observation_space=Box(-1, 1, (4,)),
        action_space=Box(-1, 1, (1,)),
    )
    Path("study.toml").write_text(
        'scenario = "car-following"\nsettings.driver.normalize = "stats.txt"'
    )
    with pytest.raises(DrivesimError, match=r"the \.pkl file"):
        drivesim.evaluate("study.toml", model, episodes=2)


@pytest.mark.parametrize("key", ["assist", "reward", "own_reward"])
@pytest.mark.parametrize("where", ["agent", "run"])
def test_an_edited_run_shows_its_stored_drives_and_runs_nothing(key, where):
    drivesim.evaluate("car-following", "idm", assist="fcw", episodes=20, out="run")

    def name_code(stored):
        owner = stored["agents"]["idm"] if where == "agent" else stored
        owner["settings"][key] = "fcw+hook.py:f" if key == "assist" else "hook.py:f"

    edit_run(name_code)
    run = drivesim.open_run("run")
    assert len(run.drive(0)) == 301
    with pytest.raises(DrivesimError, match="never runs code"):
        run.drive(not_stored(run), "idm" if where == "agent" else "fvd")
    if where == "run" and key != "assist":
        with pytest.raises(DrivesimError, match="never runs code"):
            run.unassisted(0)


def test_the_name_of_a_function_in_a_run_is_no_module_to_import():
    def f(info):
        return info["reward"]

    drivesim.evaluate("car-following", "idm", reward=f, episodes=20, out="run")
    run = drivesim.open_run("run")
    assert len(run.drive("worst")) == 301
    with pytest.raises(DrivesimError, match="never runs code"):
        run.drive(not_stored(run))


@pytest.mark.parametrize(
    "entry", [{"built_in": "hook.py:f"}, {"built_in": "idle", "options": {"wrappers": "hook.py:f"}}]
)
def test_a_runs_agent_cannot_be_made_code(entry):
    drivesim.evaluate("car-following", "idle", episodes=2, out="run")
    edit_run(lambda stored: stored["agents"]["idle"].update(entry))
    with pytest.raises(DrivesimError, match="damaged run"):
        drivesim.open_run("run")


@pytest.mark.parametrize("name", ["controls-0.npz", "drives-0.npz", "data.npz"])
def test_a_runs_arrays_are_never_unpickled(name):
    drivesim.evaluate("car-following", "idm", data=following_table(16), out="run")
    np.savez(f"run/replay-data/{name}", **{"0": np.array([Trap()])})
    with pytest.raises(DrivesimError, match="damaged run"):
        drivesim.open_run("run")


def test_a_model_file_cannot_name_code_as_a_setting():
    model = drivesim.load_agent("idm").model
    model.parameters["time_headway"] = "hook.py:f"
    model.save("model.json")
    with pytest.raises(DrivesimError, match="never runs code"):
        drivesim.load_agent("model.json")


def test_a_pickle_is_no_recording():
    with pytest.raises(DrivesimError):
        drivesim.measure("stats.pkl")


def test_nothing_is_imported_while_data_is_opened_or_under_a_name_that_is_no_reference():
    with user_code.opening_data("run"), pytest.raises(DrivesimError, match="never runs code"):
        user_code.import_reference("hook.py:f")
    with pytest.raises(DrivesimError, match=r"expected file\.py:name"):
        user_code.import_reference("hook.py:")


@given(st.text(), st.sampled_from(["hook.py:f", "a.b:_c", "x.zip", "x.Pkl"]), st.text())
def test_a_name_of_code_is_found_inside_any_text(before, name, after):
    assert user_code.code_named_in({"key": [before + name + after]})

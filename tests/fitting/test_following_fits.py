import json
import re

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import FOLLOWING_V2, following_table, score, simulate

import drivesim
from drivesim import DrivesimError
from drivesim.core import errors
from drivesim.core.compiled import kernel
from drivesim.core.random import SIGHT, normal_pair, stream
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.aida import inference
from drivesim.drivers.following.fit.windows import Following
from drivesim.fitting.split import hold_out


def test_idm_recovers_the_driver_that_made_the_data(following_file, tmp_path):
    model = drivesim.fit("idm", following_file, tmp_path / "idm.json")
    expected = {"time_headway": 1.1, "standstill_gap": 3, "acceleration": 1.5, "deceleration": 2}
    assert model.values(expected) == pytest.approx(expected, rel=0.03)
    assert model.fitted_with["data"] == [{"file": "following.csv", "episodes": 24, "steps": 7200}]
    assert score("car-following", tmp_path / "idm.json", data=following_file)["ade_iqm"] < 0.05
    assert drivesim.fit("idm", following_file).parameters == model.parameters


@pytest.mark.parametrize(
    ("name", "effort"), [("aida", 0.03), ("aida-map", 0.15), ("bc-mlp", 0.1), ("bc-rnn", 0.08)]
)
def test_learned_drivers_learn(following_file, name, effort):
    pytest.importorskip("jax")
    model = drivesim.fit(name, following_file, effort=effort)
    errors = [
        score("car-following", agent, data=following_file, deterministic=True)["ade_iqm"]
        for agent in (model, "idle")
    ]
    assert errors[0] < 0.5 * errors[1]
    if name == "bc-mlp":
        assert drivesim.fit(name, following_file, effort=effort).parameters == model.parameters


def test_aida_map_has_the_authors_design_and_drives_by_the_plan_that_was_fitted(following_file):
    pytest.importorskip("jax")
    from drivesim.drivers.aida.fit.estimate import PUBLISHED, Driver

    for source in ("aida-map", drivesim.fit("aida-map", following_file, effort=0.01)):
        agent = drivesim.load_agent(source)
        assert (agent.options.horizon, agent.options.ambiguity_weight) == (30, 1 / 4)
        assert agent.parameters.state_means.shape == (20, 4)
        fitted, beliefs = Driver(agent.parameters, agent.actions).plan(PUBLISHED), np.eye(20)
        assert inference.policy(np, agent.plan, beliefs) == pytest.approx(
            np.asarray(inference.policy(np, fitted, beliefs)), abs=1e-3
        )


@kernel
def sight_errors(clocks, steps):
    """The draws `[steps, 2, 1]` with which the simulator blurs what a person sees."""
    errors = np.zeros((steps, 2, 1))
    for step in range(steps):
        errors[step, 0, 0], errors[step, 1, 0] = normal_pair(stream(clocks[0].key, SIGHT), step)
    return errors


def test_the_differentiable_loop_is_the_simulator():
    jax = pytest.importorskip("jax")
    from drivesim.drivers.aida.fit import driving
    from drivesim.drivers.aida.fit.estimate import Driver

    people = following_table(15).assign(gaze=np.where(np.arange(151) % 40 > 25, 2, 0))
    env = gym.make(FOLLOWING_V2, data=people.assign(gaze=np.array([*"RHCN"])[people["gaze"]]))
    agent = drivesim.load_agent("aida", deterministic=True, **driving.BODY)
    agent.reset(env)
    observation, driven = env.reset(seed=0)[0], []
    for _ in range(150):
        observation, *_, info = env.step(agent.act(observation))
        driven.append(info["gap"])

    windows = Following(*(people[name].to_numpy()[:, None] for name in Following._fields))
    style, body = driving.style_of(windows), driving.BODY
    drives = driving.Drives(
        windows,
        style,
        style,
        desired_speed=np.array([body["desired_speed"]]),
        delay=np.array([round(10 * body["reaction_time"])]),
        braking_limit=np.array([body["braking_limit"]]),
        takeover=np.zeros(1),
        draws=np.zeros((150, 1)),
        errors=sight_errors(env.unwrapped.clocks, 150),
    )
    driver = jax.tree.map(jax.numpy.asarray, Driver(agent.parameters, agent.actions))
    gap = driving.drive(driver, driver.plan(), drives)[0].gap
    assert np.ravel(gap) == pytest.approx(driven, abs=0.05)


def test_descent_returns_its_best_point_and_never_a_diverged_one():
    pytest.importorskip("jax")
    from drivesim.fitting.descent import descend

    common = {"batch": lambda: 0.0, "steps": 300, "rate": 0.05, "label": "test", "progress": False}
    best, _ = descend(
        lambda x, _: -x.sum(), np.zeros(1), validate=lambda x: abs(x[0] - 2), **common
    )
    assert best[0] == pytest.approx(2, abs=0.3)
    with pytest.raises(DrivesimError, match="diverged"):
        descend(lambda x, _: x.sum(), np.zeros(1), validate=lambda x: np.nan, **common)


@pytest.mark.parametrize(("drivers", "episodes"), [(8, 16), (2, 8), (1, 1)])
def test_validation_shares_no_sample_or_driver_with_training(drivers, episodes):
    data = Dataset.of(
        pd.concat(
            following_table(200, episode=n).assign(driver=n % drivers) for n in range(episodes)
        )
    )
    windows = data.windows(150, 10, stride=10)
    parts = hold_out(data, windows, 15, np.random.default_rng(0))
    samples = [
        {(windows.episodes[w], round(windows.starts[w] * 10) + n) for w in part for n in range(150)}
        for part in parts
    ]
    assert all(samples)
    assert not samples[0] & samples[1]
    if drivers == 8:
        assert not np.intersect1d(*(data.people[windows.episodes[part]] for part in parts)).size


@pytest.mark.parametrize(
    ("model", "table", "options", "message"),
    [
        ("idm", following_table(20), {}, "has 20 s of.*at least 120 s"),
        (
            "idm",
            following_table(200).assign(gap=20, speed=9, lead_speed=9),
            {},
            "hardly changes speed",
        ),
        ("idm", following_table(200)[["time", "lead_speed"]], {}, "only a lead"),
        ("idm", following_table(), {"method": 2}, "idm has only one method"),
        ("ida", following_table(), {}, "did you mean 'aida'"),
    ],
)
def test_unsuitable_data_is_explained_and_nothing_is_written(
    tmp_path, model, table, options, message
):
    with pytest.raises(DrivesimError, match=message):
        drivesim.fit(model, table, tmp_path / "model.json", **options)
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(errors.EXTRAS, "fit", ("not_installed_anywhere",))
    with pytest.raises(DrivesimError, match=r"pip install '\.\[fit\]'"):
        drivesim.fit("aida", following_table())


def test_a_fit_names_the_parameters_that_end_on_a_bound(run, tmp_path):
    odd = {"time_headway": 4.5, "standstill_gap": 3, "acceleration": 1.5, "deceleration": 2}
    simulate(tmp_path / "far.csv", "car-following", "idm", episodes=8, headway=4.5, driver=odd)
    code, out, errors = run("fit idm far.csv --out model.json")
    saved = json.loads((tmp_path / "model.json").read_bytes())
    assert code == 0
    assert "time_headway" in saved["fitted_with"]["on_bounds"]
    assert re.search(r"Warning: .*bounds of .*time_headway", errors)
    assert re.search(r"time_headway +3 +on a bound", out)
    printed = float(re.search(r"standstill_gap +(\S+)", out)[1])
    assert printed == pytest.approx(saved["parameters"]["standstill_gap"], rel=1e-3)
    assert re.search(r"model +.*recorded", out)


def test_a_fit_warns_when_its_model_does_not_drive_like_the_people(following_file):
    close = following_table(200).assign(gap=lambda table: table["gap"] - 13.9)
    close[["speed", "lead_speed"]] += 20  # 0.2 s behind, which no IDM within its bounds keeps
    bad, good = (
        drivesim.fit("idm", data).fitted_with["warnings"] for data in (close, following_file)
    )
    assert any("does not drive like the recording" in warning for warning in bad)
    assert not any("does not drive like" in warning for warning in good)

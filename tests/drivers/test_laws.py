"""`@drivesim.driver`, and its fit."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import score, simulate

import drivesim
from drivesim import DrivesimError
from drivesim.cli import main

SOURCE = """
import drivesim

@drivesim.driver(on_gap=(0.01, 0.5), on_speed=(0.05, 1.5), headway=(0.5, 3))
def linear(gap, relative_speed, speed, on_gap=0.1, on_speed=0.5, headway=1.5):
    return on_gap * (gap - 3 - headway * speed) + on_speed * relative_speed
"""
TRUE = {"on_gap": 0.06, "on_speed": 0.8, "headway": 1.1}
BOUNDS = {"on_gap": (0.01, 0.5), "on_speed": (0.05, 1.5), "headway": (0.5, 3)}


def plain(gap, relative_speed, speed, on_gap=0.1, on_speed=0.5, headway=1.5):
    return on_gap * (gap - 3 - headway * speed) + on_speed * relative_speed


linear = drivesim.driver(**BOUNDS)(plain)


def recording(folder, agent, scenario="car-following", **keywords):
    return simulate(folder / "own.parquet", scenario, agent, **keywords)[1]


def capped(value):
    return min(value, 1.0)


def with_arrays(gap, speed):
    return np.minimum(0.2 * np.sqrt(gap) - 0.06 * speed, 1)


def with_branches(gap, speed):
    if (wanted := 0.2 * math.sqrt(gap) - 0.06 * speed) > 1:
        return 1.0
    return wanted


def with_a_helper(gap, speed):
    return capped(0.2 * math.sqrt(gap) - 0.06 * speed)


def with_a_sum_over_rows(gap, speed):
    return np.min([0.2 * np.sqrt(gap) - 0.06 * speed, 0 * gap + 1])


@pytest.mark.parametrize("law", [with_arrays, with_branches, with_a_helper, with_a_sum_over_rows])
def test_however_it_is_written_it_gives_each_row_its_own_acceleration(law):
    drive = drivesim.evaluate("car-following", drivesim.driver(law), episodes=9, duration=3).drive(
        7
    )
    expected = np.minimum(0.2 * np.sqrt(drive["gap"]) - 0.06 * drive["speed"], 1)
    assert drive["acceleration"][1:] == pytest.approx(expected[:-1], abs=1e-5)


def test_reaction_time_and_noise():
    settings = {"lead": "brake", "brake_at": 1, "speed": 20, "episodes": 50, "duration": 4}
    late = drivesim.driver(reaction_time=0.7)(lambda relative_speed: relative_speed)
    drive = drivesim.evaluate("car-following", late, **settings).drive(0)
    seen = drive["lead_speed"] - drive["speed"]
    assert drive["acceleration"][8:] == pytest.approx(seen[:-8], abs=1e-5)
    noisy = drivesim.driver(noise=0.3)(lambda gap: 0 * gap)
    found = score("car-following", noisy, lead="constant", episodes=50, gap=500)
    assert found["jerk_sd"] == pytest.approx(0.3 * math.sqrt(2) * 10, rel=0.05)
    assert (
        score("car-following", noisy, lead="constant", episodes=5, deterministic=True)["jerk_sd"]
        == 0
    )


@pytest.mark.parametrize(
    ("law", "bounds", "message"),
    [
        (lambda gapp: 0, {}, "did you mean 'gap'"),
        (lambda gap, offset: 0, {}, "two functions"),
        (lambda gap, k=1: 0, {"kk": (0, 1)}, "did you mean 'k'"),
        (lambda gap, k=1: 0, {"k": (2, 1)}, "two rising numbers"),
        (lambda gap, k=1: 0, {"k": (1, 2, 3)}, "two rising numbers"),
        (lambda gap, *, k=1: 0, {}, "plain arguments"),
        (lambda gap: 0, {"reaction_time": (0, 30)}, "reaction_time=30"),
    ],
)
def test_mistakes_are_named(law, bounds, message):
    with pytest.raises(DrivesimError, match=message):
        drivesim.driver(**bounds)(law)


def test_it_joins_sweeps_validates_and_replays(tmp_path):
    @drivesim.driver(gain=(0.1, 2))
    def centring(offset, lateral_speed, heading_rate, gain=0.3):
        return -gain * offset - 0.6 * lateral_speed - 9 * heading_rate

    joined = drivesim.Joined(drivesim.load_agent(centring), drivesim.load_agent(linear))
    keywords = {"episodes": 30, "speed": 22, "duration": 20, "lead": "constant"}
    swept = drivesim.sweep("driving", joined, {"driver.headway": [1, 2.5]}, **keywords).summary
    near, far = swept.query("metric == 'time_headway'")["value"]
    assert (near, far) == pytest.approx((1 + 3 / 22, 2.5 + 3 / 22), rel=0.12)
    assert (swept.query("metric == 'off_road_share'")["value"] > 0.2).all()
    assert (swept.query("metric == 'collision_rate'")["value"] == 0).all()
    result = drivesim.evaluate("car-following", linear, episodes=20, out=tmp_path)
    assert np.array_equal(drivesim.open_run(tmp_path).drive(11)["gap"], result.drive(11)["gap"])
    assert drivesim.validate(linear).scenario == "car-following"


def test_the_two_point_model_holds_a_bend_and_corrects_an_offset():
    found = score("lane-keeping", "two-point", display=None, curvature=1 / 500, episodes=100)
    assert found["sdlp"] < 0.25
    assert found["departure_rate"] < 0.05


def test_three_parameters_come_back_through_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SOURCE)
    recording(tmp_path, linear, episodes=20, driver=TRUE)
    with pytest.raises(SystemExit, match="0"):
        main(["fit", "mine.py:linear", "own.parquet", "--out", "mine.json"])
    assert "--agent mine.py:linear@mine.json" in capsys.readouterr().err
    fitted = drivesim.load_agent("mine.py:linear@mine.json")
    assert fitted.model.parameters == pytest.approx(TRUE, rel=0.02)
    assert score("car-following", fitted, data="own.parquet")["ade_iqm"] < 0.01
    with pytest.raises(DrivesimError, match=r"--agent mine\.py:linear@mine\.json"):
        drivesim.load_agent("mine.json")


def test_a_reaction_time_comes_back_and_bounds_can_be_changed(tmp_path):
    data = recording(tmp_path, linear, episodes=20, driver=TRUE | {"reaction_time": 0.64})
    model = drivesim.fit(linear, data, bounds={"reaction_time": (0, 1.5), "headway": 1.1})
    assert model.parameters == pytest.approx(TRUE | {"reaction_time": 0.64}, rel=0.02)
    assert drivesim.fit(linear, data, bounds={"headway": (1.5, 2)}).fitted_with["on_bounds"] == [
        "headway"
    ]


def test_a_lane_keeper_comes_back_from_its_own_noisy_driving(tmp_path):
    true = {"on_far": 7.0, "on_near": 2.0, "on_near_angle": 1.4}
    data = recording(tmp_path, "two-point", "lane-keeping", episodes=30, driver=true)
    assert drivesim.fit("two-point", data).parameters == pytest.approx(true, rel=0.1)


def test_parameters_that_the_data_cannot_tell_are_named(tmp_path):
    @drivesim.driver(first=(0, 1), second=(0, 1), idle=(0, 1), headway=(0.5, 3))
    def muddled(gap, relative_speed, speed, first, second, idle, headway):
        return 0.06 * (gap - 3 - headway * speed) + (first + second) * relative_speed

    model = drivesim.fit(muddled, recording(tmp_path, linear, episodes=20, driver=TRUE))
    assert model.fitted_with["unidentified"] == ["first", "second", "idle"]


def people(folder, headways, seed=0):
    """A minute of each of some drivers, who differ in headway and err a little."""
    population = drivesim.Model("own", TRUE | {"by_driver": {"headway": [0.0]}}, law=linear)
    tables = []
    for number, headway in enumerate(headways):
        driver = {"headway": headway, "noise": 0.3}
        keywords = {"episodes": 1, "duration": 60, "speed": 20, "seed": 1000 * seed + number}
        table = recording(folder, population, driver=driver, **keywords)
        tables.append(table.assign(driver=f"d{number:02}", episode=number))
    return pd.concat(tables)


def test_each_driver_comes_back_and_the_population_draws_them(tmp_path):
    headways = np.linspace(0.8, 2.4, 16)
    model = drivesim.fit(linear, people(tmp_path, headways), tmp_path / "all.json", per_driver=True)
    table = pd.read_csv(tmp_path / "all.drivers.csv")
    assert table["driver"].tolist() == [f"d{n:02}" for n in range(16)]
    assert table["headway"].to_numpy() == pytest.approx(headways, abs=0.12)
    held = model.fitted_with["held_out"]
    assert held["per_driver"]["value"] < held["pooled"]["value"] / 1.5
    row = model.fitted_with["estimates"]["headway"]
    usual = headways.std() / 4  # the standard error of a mean of 16
    assert row["low"] < headways.mean() < row["high"]
    assert usual / 2 < row["standard_error"] < 5 * usual
    steady = {"lead": "constant", "speed": 30, "duration": 120, "episodes": 300}
    kept = drivesim.evaluate("car-following", model, **steady).episodes["time_headway"] - 0.1
    assert (kept.mean(), kept.std()) == pytest.approx((1.6, headways.std()), abs=0.1)
    assert (
        drivesim.evaluate("car-following", model, driver={"headway": 1}, **steady)
        .episodes["time_headway"]
        .std()
        < 0.02
    )


def test_a_function_that_changes_a_parameter_in_place_fits_as_one_that_does_not(tmp_path):
    @drivesim.driver(headway=(0.5, 3))
    def in_place(gap, relative_speed, speed, headway=1.5):
        headway += 3 / (speed + 1e-6)
        return 0.06 * (gap - headway * speed) + 0.8 * relative_speed

    data = recording(tmp_path, linear, episodes=10, speed=25, driver=TRUE)
    assert drivesim.fit(in_place, data).parameters["headway"] == pytest.approx(1.1, rel=0.01)


def test_one_number_holds_a_parameter_and_a_law_pickles():
    held = pickle.loads(pickle.dumps(drivesim.driver(headway=2)(plain)))
    assert (drivesim.load_agent(held).options.headway, held(43, 0, 20, headway=2)) == (2, 0)

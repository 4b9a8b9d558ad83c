"""Figures mean what their labels say, whatever the names, the data and the number of episodes."""

import json
import random
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, following_table, score, values

import drivesim
from drivesim import DrivesimError
from drivesim.evaluation.scoring.metrics import all_metrics

BENEFIT = ["warnings_per_hour", "interventions_per_hour"]


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    "scene",
    [
        {"episodes": 300},
        {"episodes": 40, "lead": "conflict", "display": "N", "glances": 2.5, "assist": "fcw"},
    ],
)
def test_a_sweep_and_evaluate_give_the_same_paired_difference(tmp_path, monkeypatch, scene, stored):
    monkeypatch.setattr("drivesim.studies.result.SweepResult.write", lambda *_: None)
    key = "driver.time_headway"
    for _ in range(1 + stored):
        swept = drivesim.sweep(
            "car-following", "idm", {key: [1.5, 1.55]}, baseline={key: 1.5}, out=tmp_path, **scene
        )
    pair = {str(x): drivesim.load_agent("idm", time_headway=x) for x in (1.5, 1.55)}
    expected = drivesim.evaluate("car-following", pair, **scene).report["differences"][0]["metrics"]
    assert swept.report["cells"][1]["contrasts"]["idm"]["difference"] == expected


def looks_away_too_long(sensors, controls, memory):
    memory[:, 0] = (memory[:, 0] + 1) * (sensors["gaze"] != 0)
    return memory[:, 0] > 25, controls


@pytest.mark.parametrize(
    "staged",
    [
        {"lead": "conflict"},
        {"lead": "brake", "deceleration": 7, "brake_at": "glance"},
        {"lead": [[0, 20], [3, 0]]},
        {"lead": ["traffic", "conflict"]},
        {"conflict_share": 0.5},
    ],
)
def test_ordinary_driving_changes_the_lead_and_nothing_else(staged):
    scene = {"display": "N", "glances": 3, "road_look": 2, "first_glance": 1, "duration": 20}
    scene |= {"speed": 20, "headway": 2, "assist": looks_away_too_long, "episodes": 20}
    found = score("car-following", "idm", **scene, **staged)
    traffic = drivesim.evaluate("car-following", "idm", **scene).episodes
    expected = 3600 * traffic["warnings"].sum() / traffic["time_driven"].sum()
    assert found["warnings_per_hour"] == pytest.approx(expected)
    assert expected > 500


def near_crashes(count=6):
    """A lead that brakes at 6 m/s², and a follower who looks away for 3 s and then does too."""
    time = np.arange(81) / 10
    lead, own = (np.clip(20 - 6 * (time - onset), 2, 20) for onset in (3, 4))
    gap = 22 + np.append(0, np.cumsum((lead - own)[1:] + (lead - own)[:-1]) / 20)
    gaze = np.where((time > 0.55) & (time < 3.55), "N", "R")
    table = pd.DataFrame({"time": time, "gap": gap, "speed": own, "lead_speed": lead, "gaze": gaze})
    return pd.concat(table.assign(episode=f"e{n}") for n in range(count))


@pytest.mark.parametrize("left_out", [["gaze"], ["gaze", "gap", "speed"]])
def test_with_recorded_conflicts_ordinary_driving_is_traffic(left_out):
    data = near_crashes().drop(columns=left_out)
    scene = {"assist": "fcw", "fcw_ttc": 6, "episodes": 60}
    result = drivesim.evaluate("car-following", "idm", data=data, **scene)
    traffic = score("car-following", "idm", **scene)
    assert result.episodes["warnings"].min() > 0
    assert [values(result)[name] for name in BENEFIT] == [traffic[name] for name in BENEFIT]
    assert any("simulated traffic" in note for note in result.report["notes"])


def test_recorded_glances_stay_in_ordinary_driving():
    found = score("car-following", "idm", data=near_crashes(), assist=looks_away_too_long)
    assert found["warnings_per_hour"] == pytest.approx(3600 / 8, rel=0.25)


def test_a_recording_of_everyday_following_is_ordinary_driving_itself():
    def always_near(sensors, controls):
        return sensors["gap"] < 21, controls

    result = drivesim.evaluate("car-following", "idm", data=following_table(), assist=always_near)
    expected = 3600 * result.episodes["warnings"].sum() / result.episodes["time_driven"].sum()
    assert values(result)["warnings_per_hour"] == pytest.approx(expected)


@pytest.mark.parametrize("episodes", [2, 3, 5, 8, 30])
@pytest.mark.parametrize("speed", [4, 22])
def test_intervals_of_few_episodes_hold_only_possible_values(episodes, speed):
    scene = {"lead": "brake", "deceleration": 9, "brake_at": "glance", "speed": speed}
    scene |= {"display": "N", "glances": [0.5, 1, 4], "headway": 0.7, "duration": 12}
    result = drivesim.evaluate(
        "car-following", ["idle", "r157"], assist="fcw", episodes=episodes, **scene
    )
    highest = {"impact_speed": speed, "impact_speed_saved": speed, "peak_deceleration": 9}
    highest |= {"time_to_brake": 12, "glance_median": 4.5, "glance_p85": 4.5, "min_ttc": 60}
    highest |= {name: 1 for name, metric in all_metrics().items() if metric.bounds == (0, 1)}
    for table in (result.summary, result.differences):
        known = table[table["metric"].isin(highest)].dropna()
        reach = known[["low", "high"]].abs().max(axis=1)
        assert (reach <= known["metric"].map(highest) + 1e-6).all(), known
    for agent, metric in (("idle", "impact_speed"), ("r157", "jerk_sd")):
        assert (result.report["agents"][agent][metric]["low"] is not None) == (episodes >= 6)


def drivers_table(count):
    tables = (following_table(61, episode=f"e{n}").assign(driver=f"d{n}") for n in range(count))
    return pd.concat(table.assign(gap=table["gap"] + n) for n, table in enumerate(tables))


def test_fewer_episodes_than_windows_are_a_sample_of_all(tmp_path):
    data, seen = drivers_table(12), set()
    everything = drivesim.evaluate("car-following", "idm", data=data).episodes
    assert everything["driver"].tolist() == [f"d{n // 4}" for n in range(48)]
    place = ["driver", "window_start"]
    for seed in range(8):
        sample = drivesim.evaluate(
            "car-following", "idm", data=data, episodes=8, seed=seed
        ).episodes
        expected = everything.set_index(place)["ade"][sample.set_index(place).index]
        assert sample["ade"].tolist() == pytest.approx(expected.tolist())
        assert not sample.duplicated(place).any()
        assert sample["driver"].nunique() > 3
        seen |= set(sample["driver"])
    assert len(seen) == 12


def test_a_stored_sample_replays_the_windows_that_it_drove(tmp_path, monkeypatch):
    monkeypatch.setattr("drivesim.reports.page.run_page", lambda result: "")
    data = drivers_table(12)
    result = drivesim.evaluate("car-following", "idm", data=data, episodes=9, seed=5, out=tmp_path)
    run = drivesim.open_run(tmp_path)
    pd.testing.assert_frame_equal(run.episodes, result.episodes)
    for row in result.episodes.itertuples():
        recorded = data[(data["driver"] == row.driver) & (data["time"] == row.window_start)]
        assert run.drive(row.episode)["gap"][0] == pytest.approx(recorded["gap"].item())


@pytest.mark.parametrize(
    ("name", "scene"),
    [
        ("idm (unassisted)", {"assist": "aeb"}),
        ("idm (ordinary)", {"assist": "aeb", "lead": "conflict"}),
        ("recorded", {"data": following_table()}),
    ],
)
def test_an_agent_may_have_a_name_that_drivesim_also_makes_up(name, scene):
    both = drivesim.evaluate("car-following", {"idm": "idm", name: "aida"}, episodes=8, **scene)
    assert values(both, "idm") == score("car-following", "idm", episodes=8, **scene)
    assert values(both, name) == score("car-following", "aida", episodes=8, **scene)


def test_repeated_names_and_yardsticks_take_no_name_that_is_given():
    def third(seen):
        return np.zeros((len(seen), 2))

    third.__name__ = "idle (2)"
    result = drivesim.evaluate("lane-keeping", ["idle", "idle", third], episodes=2, duration=1)
    assert list(result.records) == ["idle", "idle (3)", "idle (2)"]
    agents = {"mine": third, "lqg-road (yardstick)": "random"}
    found = drivesim.evaluate("lane-keeping", agents, episodes=8, duration=4)
    alone = score("lane-keeping", "random", episodes=8, duration=4)
    assert values(found, "lqg-road (yardstick)")["sdlp"] == alone["sdlp"]


def jittery(sensors, controls):
    noise = np.random.normal(0, 0.1, len(sensors["gap"])) * random.random()
    return noise > 0.1, {"pedal": controls["pedal"] + noise}


def lottery(info):
    return info["reward"] + np.random.random(len(info["reward"]))


def wobbly(seen):
    return 0.1 * seen[:, 1] + np.random.normal(0, 0.05, len(seen))


@pytest.mark.parametrize("own", [{"assist": jittery}, {"reward": lottery}])
@pytest.mark.parametrize("agent", ["idm", wobbly])
def test_own_assistance_and_rewards_are_seeded(tmp_path, monkeypatch, own, agent):
    monkeypatch.setattr("drivesim.reports.page.run_page", lambda result: "")
    size = {"episodes": 2100, "duration": 2}
    before = np.random.get_state()[1].copy()
    first = drivesim.evaluate("car-following", agent, workers=1, out=tmp_path, **own, **size)
    assert (
        first.report == drivesim.evaluate("car-following", agent, workers=3, **own, **size).report
    )
    assert np.array_equal(before, np.random.get_state()[1])
    run = drivesim.open_run(tmp_path)
    for episode in (1, run.pick("worst")):
        assert run.drive(episode)["gap"].min() == first.episodes["min_gap"][episode]


@pytest.mark.parametrize("fault", ["own generator", "fails when run again"])
def test_a_failed_replay_costs_no_results(tmp_path, fault):
    rng, calls = np.random.default_rng(0), []

    def assist(sensors, controls):
        calls.append(None)
        if fault == "fails when run again" and len(calls) > 20:
            raise RuntimeError
        return False, {"pedal": rng.uniform(-0.3, 0.3, len(sensors["gap"]))}

    result = drivesim.evaluate(
        "car-following", "idm", assist=assist, episodes=8, duration=2, out=tmp_path
    )
    assert pd.read_csv(tmp_path / "episodes.csv")["return"].mean() == pytest.approx(
        values(result)["return"]
    )
    assert drivesim.open_run(tmp_path).report == result.report
    assert "cannot be replayed" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("assist", ["aeb", "fcw"])
def test_the_recorded_person_cannot_be_assisted(assist):
    with pytest.raises(DrivesimError, match="assistance cannot act on recorded"):
        drivesim.evaluate("car-following", "recorded", data=following_table(), assist=assist)
    beside = drivesim.evaluate("car-following", "idm", data=following_table(), assist=assist)
    assert list(beside.report["agents"]) == ["idm", "recorded"]


@pytest.mark.parametrize(("version", "release"), [(1, "0.1.0"), (2, "0.2.0")])
def test_an_old_episode_that_drives_differently_names_its_release(tmp_path, version, release):
    folder = shutil.copytree(ROOT / f"tests/stored/version-{version}/car-following", tmp_path / "r")
    file = folder / "replay-data/run.json"
    stored = json.loads(file.read_bytes())
    stored["report"]["seed"] += 1  # This stands for a fault that has been mended since.
    file.write_text(json.dumps(stored))
    run = drivesim.open_run(folder)
    next(iter(run.records.values())).drives.clear()
    with pytest.raises(DrivesimError, match=f"release {release} wrote the run and replays it"):
        run.drive(0)


def test_accelerations_that_are_taken_for_a_pedal_get_a_note():
    def in_si_units(seen):
        return 0.3 * (seen[:, 0] - 1.5 * seen[:, 3]) + 0.8 * seen[:, 1]

    def as_pedal(seen):
        return (in_si_units(seen) / 9).clip(-1, 1)

    @drivesim.driver()
    def declared(gap, relative_speed, speed):
        return 3 * (gap - 1.5 * speed) + 8 * relative_speed

    def is_noted(result):
        return any("@drivesim.driver" in note for note in result.report["notes"])

    for agent in (in_si_units, as_pedal, declared):
        expected = agent is in_si_units
        assert is_noted(drivesim.evaluate("car-following", agent, episodes=9)) == expected
        joined = drivesim.Joined("slqg", agent)
        assert is_noted(drivesim.evaluate("driving", joined, episodes=9, duration=5)) == expected
    assert is_noted(drivesim.sweep("car-following", in_si_units, {"speed": [9, 20]}, episodes=9))
    assert is_noted(drivesim.validate(in_si_units, scenario="car-following"))


def test_a_few_drivers_with_many_windows_still_get_an_interval():
    rng = np.random.default_rng(0)
    table = pd.concat(
        following_table(16, episode=f"e{n}")
        .assign(driver=f"d{n % 4}")
        .eval(f"gap = gap + {rng.uniform(0, 10)}")
        for n in range(80)
    )
    measured = drivesim.measure(table)
    found = measured.report["agents"]["recorded"]["time_headway"]
    headways = measured.episodes["time_headway"]
    assert headways.min() < found["low"] < found["value"] < found["high"] < headways.max()

"""Agents beside recorded people, and the measures of emergencies."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import FOLLOWING_V1, following_table, score, simulate, values

import drivesim


def test_every_table_made_with_data_has_the_recorded_people():
    table = following_table(15)
    result = drivesim.evaluate("car-following", "idm", data=table)
    people = values(result, "recorded")
    assert list(result.report["agents"]) == ["idm", "recorded"]
    assert people["time_headway"] == pytest.approx((table["gap"] / table["speed"]).median())
    assert people["peak_deceleration"] == pytest.approx(-10 * table["speed"].diff().min())
    swept = drivesim.sweep("car-following", "idm", {"driver.time_headway": [1, 2]}, data=table)
    assert set(swept.summary["agent"]) == {"idm", "recorded"}


def test_the_agent_recorded_replays_the_person_and_needs_one():
    table = following_table(15)
    drive = drivesim.evaluate("car-following", "recorded", data=table).drive(0)
    assert drive["gap"] == pytest.approx(table["gap"].to_numpy())
    with pytest.raises(drivesim.DrivesimError, match="--data"):
        score("car-following", "recorded")


def test_in_the_warm_up_the_person_drives_and_the_agent_watches():
    table, watched = following_table(17), []

    def braking(seen):
        watched.append(seen[0, 0])
        return np.full(len(seen), -1 / 9)

    result = drivesim.evaluate("car-following", braking, data=table, warm_up=2, workers=1)
    gap, speed = table["gap"].to_numpy(), table["speed"].to_numpy()
    assert watched[:21] == pytest.approx(gap[:21])
    own = np.maximum(speed[20] - np.arange(151) / 10, 0)
    assert result.drive(0)["speed"] == pytest.approx(np.append(speed[:20], own), abs=1e-5)
    behind = np.cumsum(speed[20:-1] + speed[21:] - own[1:] - own[:-1]) / 20
    assert values(result)["ade_iqm"] == pytest.approx(behind.mean(), rel=1e-4)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({}, "needs data"), ({"data": following_table(), "duration": 2}, "leaves nothing")],
)
def test_an_impossible_warm_up_is_refused(keywords, message):
    with pytest.raises(drivesim.DrivesimError, match=message):
        score("car-following", "idm", warm_up=2, **keywords)


def test_a_recordings_glances_are_imposed_on_the_agent():
    table = following_table(15).assign(gaze=["R"] * 40 + ["N"] * 17 + ["R"] * 94)
    drive = drivesim.evaluate("car-following", "aida", data=table).drive(0)
    assert np.flatnonzero(drive["gaze"]).tolist() == list(range(40, 57))


class Scripted(drivesim.Agent):
    """Brakes at 1 m/s² from 2.5 s, at 3 from 3.2 s, and at 6.3 from 4 s."""

    def decide(self, observations, clocks):
        phase = np.searchsorted([25, 32, 40], clocks["step"], "right")
        return -np.array([0, 1, 3, 6.3])[phase, None] / 9


def test_peak_deceleration_and_the_time_from_the_leads_braking_to_ones_own(tmp_path):
    scene = {"lead": "brake", "brake_at": 2, "deceleration": 4, "speed": 25, "gap": 50}
    result, _ = simulate(tmp_path / "t.csv", "car-following", Scripted(), episodes=2, **scene)
    for found in (values(result), values(drivesim.measure(tmp_path / "t.csv"))):
        assert (found["peak_deceleration"], found["time_to_brake"]) == pytest.approx((6.3, 1.2))
    assert "time_to_brake" not in score("car-following", "idle", episodes=2, **scene)


def test_conflicts_are_varied_emergencies_that_are_the_same_for_every_agent():
    env = gym.make_vec(FOLLOWING_V1, 1000, lead="conflict", gap=1000)
    env.reset(seed=0)
    speeds = np.array([env.step(-np.ones((1000, 1)))[4]["lead_speed"] for _ in range(120)])
    hardest = -10 * np.diff(speeds, axis=0).min(axis=0)
    assert speeds.min() > -1e-9
    assert 0.15 < np.mean(speeds[0] == 0) < 0.35  # a quarter of the real leads stand
    usual, extreme = np.quantile(hardest[hardest > 0.1], [0.5, 0.97])
    assert 1.5 < usual < 4 < 6 < extreme < 10

    result = drivesim.evaluate("car-following", ["idle", "aida"], lead="conflict", episodes=300)
    starts = result.episodes.pivot(index="episode", columns="agent", values="start_speed")
    pd.testing.assert_series_equal(starts["idle"], starts["aida"], check_names=False)
    assert values(result, "idle")["collision_rate"] > 0.8
    assert values(result, "aida")["collision_rate"] < 0.2
    assert any("per conflict" in note for note in result.report["notes"])


def emergency(agent="aida", **changes):
    scene = {"lead": "brake", "brake_at": 1, "speed": 22, "headway": 1.5, "deceleration": 6}
    return score("car-following", agent, episodes=200, duration=10, **scene | changes)


def test_aida_brakes_hard_and_in_time_but_is_no_robot():
    usual = emergency()
    assert usual["collision_rate"] <= 0.02
    assert usual["peak_deceleration"] > 4
    assert 0.7 <= usual["time_to_brake"] <= 1.6
    assert usual["time_to_brake"] < emergency(headway=2.5)["time_to_brake"]
    assert emergency(headway=0.5, deceleration=8)["collision_rate"] > 0.5


def test_a_poor_view_is_no_worse_than_none():
    glance = {"glances": 2, "first_glance": 1, "road_look": 60}
    poor, none = (emergency(display=display, **glance)["collision_rate"] for display in "CN")
    assert poor <= none > 0.1

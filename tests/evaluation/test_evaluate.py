import os
import time

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import LANE_V1, following_table, local_cluster, simulate, values

import drivesim
from drivesim.evaluation.episodes import workers

LONG = {"duration": 600, "episodes": 150}  # three blocks of lane keeping


def test_results_do_not_depend_on_the_workers():
    for scenario, agents, size in (
        ("lane-keeping", ["slqg-population"], LONG),
        ("car-following", ["aida", "random"], {"episodes": 4200, "duration": 3}),
    ):
        one, three = (drivesim.evaluate(scenario, agents, workers=n, **size) for n in (1, 3))
        assert one.report == three.report
        pd.testing.assert_frame_equal(one.episodes, three.episodes, check_exact=True)


class Noisy:
    """Draws from a generator of its own and from NumPy's global one."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def act(self, seen):
        return 0.2 * seen[:, 1] + 0.1 * self.rng.normal(size=len(seen)) * np.random.random()


def test_a_users_agent_gives_the_same_in_other_processes(monkeypatch):
    monkeypatch.setattr(workers, "_PROCESS_START", 0)
    size, before = {"episodes": 5000, "duration": 2}, np.random.get_state()[1].copy()
    one, two = (drivesim.evaluate("car-following", Noisy(), workers=n, **size) for n in (1, 2))
    assert one.report == two.report
    assert np.array_equal(before, np.random.get_state()[1])


def test_a_cluster_gives_the_same_although_a_worker_is_killed(tmp_path):
    flag, home = tmp_path / "killed", os.getpid()

    def agent(seen):
        if os.getpid() != home and len(seen) < 2048 and not flag.exists():
            flag.write_text(str(os.getpid()))
            time.sleep(0.2)
            os.kill(os.getpid(), 9)
        return 0.2 * seen[:, 1] + np.random.normal(0, 0.1, len(seen))

    size = {"episodes": 9000, "duration": 3}
    with local_cluster(2) as cluster:
        address = cluster.scheduler_address
        remote = drivesim.evaluate("car-following", [agent, "aida"], scheduler=address, **size)
        swept = drivesim.sweep(
            "car-following", "idm", {"speed": [5, 9]}, episodes=9, scheduler=address
        )
    assert flag.exists()
    assert (
        remote.report
        == drivesim.evaluate("car-following", [agent, "aida"], workers=1, **size).report
    )
    assert (
        swept.report == drivesim.sweep("car-following", "idm", {"speed": [5, 9]}, episodes=9).report
    )


def test_an_episode_is_the_same_for_every_agent_and_batch(tmp_path):
    _, table = simulate(
        tmp_path / "t.csv", "lane-keeping", ["slqg", "lqg-road"], episodes=5, duration=4
    )
    roads = table.pivot(index=["episode", "time"], columns="driver", values="curvature")
    assert roads["slqg"].equals(roads["lqg-road"])
    few, many = (
        drivesim.evaluate("lane-keeping", "slqg", episodes=n, duration=4).episodes
        for n in (5, 3000)
    )
    pd.testing.assert_frame_equal(few, many[:5], check_exact=True)


def test_seeds_share_no_episodes_with_each_other_or_with_training():
    calm = {"episodes": 50, "duration": 0.2}
    returns = [
        drivesim.evaluate("lane-keeping", "idle", seed=s, **calm).episodes["return"]
        for s in (0, 1, 2)
    ]
    env = gym.make_vec(LANE_V1, 50, duration=0.2)
    env.reset(seed=0)
    returns.append(sum(env.step(np.zeros((50, 2)))[1] for _ in range(5)))
    assert len(np.unique(np.round(returns, 13))) == 200


def test_paired_differences_are_sharper_than_the_intervals_of_each():
    agents = {"shipped": "idm", "cautious": drivesim.load_agent("idm", time_headway=1.35)}
    result = drivesim.evaluate("car-following", agents, episodes=300)
    each = result.summary.query("metric == 'time_headway'")
    paired = result.differences.query("metric == 'return'").iloc[0]
    returns = result.summary.query("metric == 'return'")
    assert paired["value"] == pytest.approx(returns["value"].diff().iloc[1])
    assert paired["high"] - paired["low"] < 0.4 * (returns["high"] - returns["low"]).min()
    assert ((each["low"] < each["value"]) & (each["value"] < each["high"])).all()


def test_windows_of_one_driver_count_as_one_trial():
    table = pd.concat(
        following_table(46, episode=f"e{n}").assign(driver=f"d{n % 3}") for n in range(6)
    )
    result = drivesim.evaluate("car-following", "idm", data=table)
    assert result.report["episodes"] == 18
    assert result.report["agents"]["idm"]["collision_rate"] == {
        "value": 0,
        "low": 0,
        "high": pytest.approx(1 - 0.025 ** (1 / 3)),
    }
    assert result.episodes["window_start"].tolist() == [0, 15, 30] * 6


def test_driving_outside_the_fitted_ranges_is_reported():
    inside, outside = (
        drivesim.evaluate("lane-keeping", "slqg", speed=v, episodes=4, duration=1) for v in (25, 40)
    )
    assert inside.report["notes"] == []
    assert (
        "slqg was driven outside the ranges it was fitted on: speed" in outside.report["notes"][0]
    )
    assert outside.episodes["outside_fitted_range"].all()


def test_a_scenario_file_is_overridden_by_keywords(tmp_path):
    following_table(16).to_csv(tmp_path / "people.csv", index=False)
    text = """
        scenario = "car-following"
        agents = ["idm"]
        settings = { data = "people.csv", reward.alive = 0, reward.headway = 0 }
    """
    (tmp_path / "mine.toml").write_text(text)
    result = drivesim.evaluate(
        tmp_path / "mine.toml", reward={"closing": 0, "acceleration": 0, "jerk": 0}
    )
    assert (values(result)["return"], "ade_iqm" in values(result)) == (0, True)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"episodes": 0}, "episodes must be"),
        ({"episodes": 10**9}, "20,000,000"),
        ({"agent": "idm"}, "did you mean 'agents'"),
        ({"out": "run", "trajectories": "run/episodes.csv"}, "the run directory needs"),
        ({"seed": -1}, "seed must be"),
        ({"workers": 0}, "workers must be"),
        ({"driver": {"time_headwy": 1}}, "did you mean 'time_headway'"),
        ({"trajectories": "steps.txt"}, "must end in .csv or .parquet"),
        ({"data": following_table(), "speed": 3}, "speed cannot be set together with data"),
        ({"data": following_table(), "duration": 60}, "no episode lasts 60 s"),
    ],
)
def test_bad_arguments_are_refused(keywords, message):
    with pytest.raises(drivesim.DrivesimError, match=message):
        drivesim.evaluate("car-following", "idm", **keywords)


def test_pieces_of_one_drive_are_not_independent():
    table = pd.concat(following_table(80, episode=name).drop([200, 201, 400, 401]) for name in "ab")
    assert (
        "the 2 recorded episodes"
        in drivesim.evaluate("car-following", "idm", data=table).report["notes"][-1]
    )


def test_an_unfinished_task_is_reported():
    notes = drivesim.evaluate(
        "car-following", "idle", display="N", task_time=20, duration=5, episodes=3
    ).report["notes"]
    assert any("did not finish the task in 100.0%" in note for note in notes)

"""Making an env harder while it is being trained on."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import FOLLOWING_V2

import drivesim
from drivesim import DrivesimError

LISTS = {"lead": "constant", "gap": [10, 20, 30], "duration": [0.3, 0.5]}


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_each_row_changes_at_its_own_next_reset(mode):
    envs = gym.make_vec(FOLLOWING_V2, 12, mode, **LISTS)
    first = envs.reset(seed=0)[1]["gap"]
    assert set(first) == {10, 20, 30}
    if mode == "sync":
        envs.call("draw_from", gap=30)
    else:
        envs.unwrapped.draw_from(gap=30)
    restarted, counts = np.zeros(12, bool), set()
    for _ in range(7):
        _, _, _, truncated, info = envs.step(np.zeros((12, 1)))
        assert info["gap"] == pytest.approx(np.where(restarted, 30, first))
        counts.add(restarted.sum())
        restarted |= truncated
    assert len(counts - {0, 12}) == 1
    assert restarted.all()


def test_a_repeated_value_is_drawn_more_often_and_no_keywords_restore_the_lists():
    envs = gym.make_vec(FOLLOWING_V2, 2000, reward={"jerk": [0, 1]}, **LISTS)
    before = envs.reset(seed=0)[1]["gap"]
    envs.draw_from(gap=[10, 30, 30, 30], reward={"jerk": 1})
    info = envs.reset(seed=0)[1]
    assert (set(info["gap"]), set(info["drawn_reward_jerk"])) == ({10, 30}, {1})
    assert np.mean(info["gap"] == 30) == pytest.approx(0.75, abs=0.04)
    envs.draw_from()
    assert np.array_equal(envs.reset(seed=0)[1]["gap"], before)


def test_stable_baselines_calls_it_as_a_method():
    vec_env = pytest.importorskip("drivesim.rl.vec_env")
    envs = vec_env.DrivesimVecEnv(FOLLOWING_V2, 20, **LISTS)
    envs.env_method("draw_from", gap=20)
    assert set(envs.reset()[:, 0]) == {20}
    with pytest.raises(DrivesimError, match="all rows at once"):
        envs.env_method("draw_from", gap=20, indices=[0])
    with pytest.raises(DrivesimError, match="draw_from"):
        envs.set_attr("gap", 20)


def test_what_cannot_change_is_refused():
    env = gym.make(FOLLOWING_V2, **LISTS).unwrapped
    for values, message in [
        ({"gap": 15}, r"from \[10, 20, 30\]"),
        ({"gap": []}, r"from \[10, 20, 30\]"),
        ({"headway": 1}, "drawn now: gap, duration"),
    ]:
        with pytest.raises(DrivesimError, match=message):
            env.draw_from(**values)
    envs = gym.make_vec(FOLLOWING_V2, 2, "sync", wrappers=[drivesim.ScaleObservation])
    envs.call("draw_from")
    with pytest.raises(DrivesimError, match="draw_from"):
        envs.set_attr("gap", 20)

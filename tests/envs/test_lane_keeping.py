import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import BELIEF, LANE, finish, started

CALM = {"disturbance": (0, 0), "curvature": 0, "speed": 25}


def test_left_is_positive():
    info = finish(started(LANE, **CALM, duration=1), [0.1, -1])[-1][4]
    assert info["wheel_angle"] == pytest.approx(0.1)
    assert info["heading"] == pytest.approx(25 * 0.02 * 0.1 / 2)
    assert info["offset"] == pytest.approx(25**2 * 0.02 * 0.1 / 6)
    bent = started(LANE, options={"wheel_angle": 0}, **CALM | {"curvature": 0.001})
    assert bent.step([0, 0])[4]["offset"] < 0


def test_a_departure_goes_on_and_the_rotated_body_meets_the_barrier():
    infos = [step[4] for step in finish(started(LANE, options={"heading": 0.1}, **CALM), [0, 0])]
    assert all(info["departed"] == (info["offset"] > 0.925) for info in infos)
    touching = 4.325 - 0.9 * np.cos(0.1) - 2.25 * np.sin(0.1)
    assert infos[-2]["offset"] < touching <= infos[-1]["offset"] < 4.325 - 0.9


@pytest.mark.parametrize(
    ("target", "noise"), [(0, (1, 0.00063)), (1, (12, 0.022)), (2, (20, 0.035)), (3, None)]
)
def test_what_is_sensed_depends_on_the_glance_target(target, noise):
    env = gym.make_vec(LANE, 20_000, actions="hybrid", duration=1)
    env.reset(seed=0)
    action = {"steering_rate": np.zeros((20_000, 1)), "gaze": np.full(20_000, target)}
    observations, *_, info = env.step(action)
    assert (info["gaze"] == target).all()
    assert (observations[:, 2] == bool(noise)).all()
    if noise:
        errors = observations[:, :2] - np.column_stack([info["offset"], info["heading"]])
        assert errors.std(axis=0) == pytest.approx(noise, rel=0.02)
    else:
        assert not observations[:, :2].any()
    assert info["offset"].std() == pytest.approx(0.005, rel=0.02)


def test_the_belief_is_calibrated_through_glances():
    env = gym.make_vec(BELIEF, 8000, duration=4)
    env.reset(seed=0)
    for step in range(70):
        observations, *_, info = env.step(np.tile([0.0, step % 30 - 4], (8000, 1)))
    errors = observations[:, :2] - np.column_stack([info["offset"], info["heading"]])
    assert (errors / observations[:, 2:4]).std(axis=0) == pytest.approx([1, 1], abs=0.03)


def test_scripted_speed_and_curvature_follow_their_knots():
    knots = {"speed": [[0, 20], [2, 30]], "curvature": [[10, 0], [110, 0.001]], "duration": 2}
    observations = np.array([step[0] for step in finish(started(LANE, **knots), [0, 0])])
    speed = 20 + 5 * np.arange(51) / 25
    ahead = np.cumsum(speed[:-1])[:, None] / 25 + np.outer(speed[1:], [0, 0.5, 1, 1.5, 2])
    assert observations[:, 4] == pytest.approx(speed[1:])
    assert observations[:, 7:] == pytest.approx(np.interp(ahead, [10, 110], [0, 0.001]), abs=1e-9)


def test_the_motorway_bends_gently_both_ways_at_the_three_speeds():
    env = gym.make_vec(LANE, 300, shoulder=100, disturbance=(0, 0))
    first, _ = env.reset(seed=0)
    bends = np.array([env.step(np.zeros((300, 2)))[0][:, 7] for _ in range(250)])
    assert sorted(set(np.round(first[:, 4] * 3.6))) == [80, 90, 110]
    assert -0.001 <= bends.min() < -0.0008 < 0.0008 < bends.max() <= 0.001
    assert 0 < np.abs(np.diff(bends, axis=0)).max() < 0.002 / 100 * 1.3


def test_reward_terms_follow_their_weights():
    env = started(LANE, options={"offset": 0.5}, reward={"offset": 3, "glance": 2}, **CALM)
    info = env.step([0, 1])[4]
    assert (info["reward_offset"], info["reward_glance"], info["reward_switch"]) == (
        -0.75,
        2,
        -0.25,
    )
    assert env.step([0, 1])[4]["reward_switch"] == 0


def test_the_task_ends_after_enough_looking():
    env = started(LANE, task_time=1, resume_time=0.2, duration=4, **CALM)
    gazes = [env.step([0, 1 if step % 20 < 15 else -1])[4]["gaze"] for step in range(100)]
    assert np.count_nonzero(gazes) == 25 + 3 * 5


def test_a_recordings_road_speed_and_start_are_replayed(lane_file):
    recorded = pd.read_csv(lane_file).query("episode == 2")
    env = started(
        LANE, options={"episode": 2}, data=str(lane_file), shoulder=100, disturbance=(0, 0)
    )
    observations = np.array([env.step([0, 0])[0] for _ in range(200)])
    assert observations[:, 7] == pytest.approx(recorded["curvature"][1:201], abs=1e-6)
    assert observations[:, 4] == pytest.approx(recorded["speed"][1:201])

"""What the envs offer a learner: the reward's prices, pixels, and pieces of their own."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import BELIEF_V2, DRIVING, FOLLOWING, FOLLOWING_V1, LANE, LANE_V1, score, started

import drivesim
from drivesim import AgentError, DrivesimError

CALM = {"disturbance": (0, 0), "curvature": 0, "speed": 20, "sensor_noise": {"R": (0, 0)}}


@pytest.mark.parametrize(("offset", "cost"), [(0.6, 0), (0.8, 2), (0.925, 4), (-1.5, 4)])
def test_a_departure_has_a_price_that_begins_inside_the_line(offset, cost):
    info = started(LANE_V1, options={"offset": offset}, **CALM).step([0, -1])[4]
    assert info["reward_departure"] == pytest.approx(-cost)


def test_jerk_has_a_price_except_in_the_papers_envs():
    assert started(LANE_V1, **CALM).step([0.5, -1])[4]["reward_lateral_jerk"] == pytest.approx(
        -0.01 * (20**2 * 0.02 * 0.5) ** 2
    )
    assert started(FOLLOWING_V1).step([0.5])[4]["reward_jerk"] == pytest.approx(-0.01 * 2 / 0.1)
    assert started(FOLLOWING, reward={"closing": 1}).step([0.5])[4]["reward_jerk"] == 0
    assert started(LANE, options={"offset": 1.5}).step([0, -1])[4]["reward_departure"] == 0


def test_default_traffic_has_rare_hard_stops_only_in_driving():
    def hard_share(env_id):
        envs, hardest = gym.make_vec(env_id, 600, gap=1000, autoreset_mode="disabled"), 0
        before, settings = envs.reset(seed=0)[1]["lead_speed"], envs.unwrapped.settings
        idle = np.tile([0, -1, -1] if env_id == DRIVING else [-1], (600, 1))
        for _ in range(settings.steps):
            envs.unwrapped.simulation.step(idle, (600,))
            now = envs.unwrapped.simulation.cars["lead_speed"].copy()
            hardest, before = np.maximum(hardest, (before - now) * settings.rate), now
        return np.mean(hardest > 3.05)

    assert hard_share(FOLLOWING_V1) == 0
    assert 0.01 < hard_share(DRIVING) < 0.06


def test_the_timer_is_close_to_the_optimum_and_the_optimum_keeps_its_lane():
    assert score("lane-keeping", "lqg-optimal", episodes=400)["departure_rate"] < 0.05
    assert 0.97 < score("lane-keeping", "timer", episodes=400)["score"] < 1.06


@pytest.mark.parametrize(("speed", "seconds"), [(10, 2), (22.5, 1.5), (35, 1)])
def test_the_timer_glances_longer_at_low_speed(speed, seconds):
    env = gym.make(BELIEF_V2, speed=speed, curvature=0)
    timer = drivesim.load_agent("timer", env, glance=1, slow_factor=2)
    observation, away = env.reset(seed=0)[0], []
    for _ in range(200):
        observation, *_, info = env.step(timer.act(observation))
        away.append(info["gaze"] > 0)
    glances = np.diff(np.flatnonzero(np.diff([False, *away])))[::2] / 25
    assert len(glances) >= 2
    assert glances == pytest.approx(seconds, abs=0.05)


@pytest.mark.parametrize("env_id", [LANE_V1, FOLLOWING_V1, DRIVING])
def test_pixels_pass_the_checker_and_rows_equal_single_envs(env_id):
    env = gym.make(env_id, observe="pixels")
    check_env(env.unwrapped, skip_render_check=True)
    images = gym.make_vec(env_id, 3, observe="pixels").reset(seed=5)[0]
    assert (images.shape, images.dtype) == ((3, 84, 84, 1), np.uint8)
    assert np.array_equal(images[2], env.reset(seed=7)[0])
    assert gym.make(env_id, observe="pixels", image_size=(96, 48)).reset()[0].shape == (48, 96, 1)


def test_the_lane_lines_lie_where_a_camera_would_see_them():
    image = gym.make(LANE_V1, observe="pixels", image_size=400, **CALM).reset(
        options={"offset": 0.5}
    )[0]
    bright, metre = np.flatnonzero(image[200, :, 0] > 250), (200.5 - 120) / 1.25
    left, right = bright[bright < 200].mean() + 0.5, bright[bright > 200].mean() + 0.5
    assert (left, right) == pytest.approx((200 - 1.325 * metre, 200 + 2.325 * metre), abs=1)


def test_a_lead_looms():
    def width(gap):
        image = gym.make(FOLLOWING_V1, observe="pixels", image_size=400, gap=gap).reset()[0]
        return (image[125, :, 0] < 20).sum()

    assert [width(8), width(18)] == pytest.approx([440 * 1.8 / 10, 440 * 1.8 / 20], abs=2)


def test_with_the_eyes_away_the_image_says_nothing_of_the_road():
    def image(**options):
        env = started(DRIVING, options=options, observe="pixels", **CALM)
        return [env.step([0, 0, 1])[0] for _ in range(10)][-1]

    assert np.array_equal(image(offset=0.7, gap=9), image(offset=-0.3, gap=60))
    assert image().any()  # the dials


def test_frames_take_a_size():
    env = started(LANE_V1, render_mode="rgb_array", render_size=(320, 180))
    assert (env.render().shape, env.unwrapped.render((64, 48)).shape) == (
        (180, 320, 3),
        (48, 64, 3),
    )
    with pytest.raises(DrivesimError, match="width and its height"):
        gym.make(LANE_V1, render_size=3)


def test_a_reward_of_ones_own_is_the_return_in_every_interface():
    def metres(info):
        return info["speed"] / 10

    settings = {"lead": "constant", "speed": 12, "duration": 5, "reward": metres}
    assert score("car-following", "idle", episodes=3, **settings)["return"] == pytest.approx(60)
    assert started(FOLLOWING_V1, **settings).step([0])[1] == pytest.approx(1.2)
    envs = gym.make_vec(FOLLOWING_V1, 2, **settings)
    envs.reset()
    assert envs.step(np.zeros((2, 1)))[1] == pytest.approx(1.2)
    with pytest.raises(AgentError, match="your reward <lambda> failed: KeyError: 'sped'"):
        drivesim.evaluate("car-following", "idle", reward=lambda info: info["sped"])


def test_a_traced_action_is_told_that_the_step_is_not_jax():
    jax = pytest.importorskip("jax")
    with pytest.raises(DrivesimError, match="not a JAX function"):
        jax.jit(started(FOLLOWING_V1).step)(np.zeros(1))


def test_an_env_with_a_reward_from_a_file_pickles(tmp_path):
    (tmp_path / "mine.py").write_text("def pay(info):\n    return info['gap']")
    env = pickle.loads(pickle.dumps(started(FOLLOWING_V1, reward=f"{tmp_path}/mine.py:pay")))
    _, reward, _, _, info = env.step([0])
    assert reward == info["gap"]

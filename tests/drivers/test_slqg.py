from dataclasses import replace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import BELIEF, LANE, PAPER, score, simulate, values
from scipy.linalg import solve_discrete_lyapunov

import drivesim
from drivesim.data.drive import stretches
from drivesim.drivers.slqg import glances, steering

STRAIGHT = {"speed": 80 / 3.6, "curvature": 0, "episodes": 600}


def paper(**keywords):
    return score("lane-keeping", "slqg-2017", **PAPER | STRAIGHT | keywords)


def test_the_papers_driver_meets_the_figures_of_its_calibration():
    free, head_up, cluster, navigation = (paper(display=d) for d in (None, *"HCN"))
    assert 0.13 < free["sdlp"] < 0.21
    assert 1.2 < navigation["sdlp"] / free["sdlp"] < 1.6
    assert 4 < np.degrees(free["steering_rate_rms"]) < 10
    assert 0.6 <= navigation["glance_median"] <= 1.0
    assert navigation["glance_median"] < cluster["glance_median"] < head_up["glance_median"] <= 2.5
    assert paper(speed=110 / 3.6)["glance_median"] < navigation["glance_median"]
    assert paper(curvature="motorway")["sdlp"] == pytest.approx(navigation["sdlp"], rel=0.2)


def test_the_closed_loop_spread_solves_the_lyapunov_equation():
    env = gym.make_vec(LANE, 4000, speed=25, curvature=0, display=None, duration=80)
    observations, _ = env.reset(seed=0)
    agent = drivesim.load_agent("slqg-2017", env)
    for _ in range(1500):
        observations, *_, info = env.step(agent.act(observations))

    wheel = steering.stationary(np, agent.rewards.steering_weights(), np.array(25.0), 0.02)
    a, b, _ = steering.linear_system(np, np.array(25.0), 0.02)
    offset, cross, heading = glances.on_road_covariance(
        np, np.array(25.0), (0.005, 0.0011), (1, 0.00063)
    )
    error = np.array([[offset, cross, 0], [cross, heading, 0], [0, 0, 0]])
    news = a @ error @ a.T + np.diag([0.005, 0.0011, 0]) ** 2 - error
    believed = solve_discrete_lyapunov(
        a + b * wheel.feedback[:3], news + b @ b.T / (2 * wheel.stiffness)
    )
    found = [info[name].std() for name in ("offset", "heading", "wheel_angle")]
    assert found == pytest.approx(np.sqrt(np.diag(believed + error)), rel=0.04)


def test_its_belief_is_the_envs_own_kalman_filter():
    sensing, believing = gym.make(LANE, display="C"), gym.make(BELIEF, display="C")
    observation, _ = sensing.reset(seed=4, options={"offset": 0.6})
    belief, _ = believing.reset(seed=4, options={"offset": 0.6})
    agent = drivesim.load_agent("slqg", sensing)
    for _ in range(500):
        action = agent.act(observation)
        assert agent.inner_state(0)["offset_mean"] == pytest.approx(belief[0], abs=1e-4)
        observation, belief = sensing.step(action)[0], believing.step(action)[0]


def test_deterministic_removes_steering_noise_and_keeps_glances():
    drawn, mean = (paper(deterministic=flag) for flag in (False, True))
    assert mean["steering_rate_rms"] < 0.6 * drawn["steering_rate_rms"]
    assert mean["glance_count"] == pytest.approx(drawn["glance_count"], rel=0.01)


def test_it_refuses_slow_driving_and_follows_a_speed_profile():
    with pytest.raises(drivesim.DrivesimError, match="50 km/h"):
        score("lane-keeping", "slqg-2017", speed=10)
    with pytest.raises(drivesim.DrivesimError, match="18 km/h"):
        score("lane-keeping", "slqg", speed=4)
    assert score("lane-keeping", "slqg", speed=[[0, 15], [40, 40]], episodes=200)["sdlp"] < 0.3


def test_a_fitted_driver_brings_its_sensor_noise_unless_the_user_sets_it():
    shipped = drivesim.load_agent("slqg").model
    keen = replace(
        shipped,
        parameters=shipped.parameters | {"sensor_noise": {"R": [0.2, 0.001], "N": [3, 0.01]}},
    )
    own = drivesim.evaluate(
        "lane-keeping",
        {"keen": keen, "idle": "idle"},
        episodes=2,
        sensor_noise={"N": None},
        **PAPER,
    )
    noise = own.report["sensor_noise"]
    assert (noise["keen"]["from"], noise["keen"]["R"], noise["keen"]["N"]) == (
        "agent",
        [0.2, 0.001],
        None,
    )
    assert (noise["idle"]["from"], noise["idle"]["R"]) == ("scenario", [1, 0.00063])


def test_the_population_differs_in_sdlp_as_people_do():
    episodes = drivesim.evaluate(
        "lane-keeping", "slqg-population", display=None, **STRAIGHT
    ).episodes
    assert episodes["sdlp"].quantile([0.25, 0.75]).tolist() == pytest.approx(
        [0.13, 0.21], abs=0.015
    )


def test_the_population_has_the_long_tail_of_real_glances(data, tmp_path):
    result, table = simulate(
        tmp_path / "t.parquet", "lane-keeping", "slqg-population", **STRAIGHT | {"episodes": 1500}
    )
    away = (table["gaze"] != "R").to_numpy().reshape(1500, -1)
    ours = np.round(
        [(end - start) / 25 for row in away for start, end in stretches(row) if end < len(row)], 1
    )
    real = (
        pd.read_csv(data / "glances/100car.csv")
        .query("location == 'center stack'")["duration"]
        .to_numpy()
    )
    edges = np.arange(0.05, 8, 0.1)
    assert np.abs((ours[:, None] < edges).mean(0) - (real[:, None] < edges).mean(0)).max() <= 0.11
    assert 0.04 <= np.mean(ours > 2) <= 0.12
    assert 40 * (1 - values(result)["off_road_share"]) / (values(result)["glance_count"] + 1) >= 0.7

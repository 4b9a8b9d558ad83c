"""Settings that are given as lists, of which each episode draws one value."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import DRIVING_V1, FOLLOWING_V2, LANE_V2

import drivesim
from drivesim import DrivesimError

LISTS = [
    (LANE_V2, {"lane_width": [2.0, 3.65], "steering_gain": [0.01, 0.03], "display": ["H", None]}),
    (LANE_V2, {"curvature": [0.0, 0.004, "motorway"], "duration": [1, 2]}),
    (LANE_V2, {"glances": 0.6, "road_look": [0.2, 0.5], "eccentricity": {"N": [10, 50]}}),
    (FOLLOWING_V2, {"lead": ["constant", "conflict", "traffic"], "gap": [5, 40]}),
    (FOLLOWING_V2, {"lead": "brake", "brake_at": 0, "assist": "aeb", "aeb_ttc": [0.5, 6]}),
    (DRIVING_V1, {"headway": [0.6, 2], "lane_width": [2, 4], "reward": {"offset": [0.1, 5]}}),
]


def as_drawn(settings, info):
    def one(name, given):
        if isinstance(given, dict):
            return {key: one(f"{name}_{key}", part) for key, part in given.items()}
        if not isinstance(given, list):
            return given
        return next(x for x in given if info[f"drawn_{name}"] in (x, str(x).lower(), str(x)))

    return {name: one(name, given) for name, given in settings.items()}


@pytest.mark.parametrize(("env_id", "settings"), LISTS)
def test_an_episode_is_that_of_an_env_made_with_what_it_drew(env_id, settings):
    env, seen = gym.make(env_id, **settings), set()
    env.action_space.seed(0)
    for seed in range(12):
        observation, info = env.reset(seed=seed)
        seen.add(str(as_drawn(settings, info)))
        plain = gym.make(env_id, **as_drawn(settings, info))
        assert np.array_equal(observation, plain.reset(seed=seed)[0])
        for _ in range(80):
            action = env.action_space.sample() / 5
            own, expected = env.step(action), plain.step(action)
            assert np.array_equal(own[0], expected[0])
            assert own[1:4] == expected[1:4]
            if any(own[2:4]):
                break
    assert len(seen) > 1


def test_the_vector_env_draws_evenly_and_again_at_each_reset():
    envs = gym.make_vec(FOLLOWING_V2, 3000, gap=[10, 20, 30], display=["N", None], duration=0.2)
    observations, info = envs.reset(seed=0)
    assert np.array_equal(observations[:, 0], info["drawn_gap"])
    assert np.array_equal(observations[:, 6] == 3, info["drawn_display"] == "N")
    assert np.unique(info["drawn_gap"], return_counts=True)[1] == pytest.approx(1000, rel=0.1)
    for _ in range(3):
        observations, *_, later = envs.step(np.zeros((3000, 2)))
    assert np.array_equal(observations[:, 0], later["drawn_gap"])
    assert np.mean(later["drawn_gap"] == info["drawn_gap"]) == pytest.approx(1 / 3, abs=0.04)


@pytest.mark.parametrize(
    ("scenario", "agent", "key", "options", "measure"),
    [
        ("lane-keeping", "slqg", "lane_width", [2.4, 3.65], "departures"),
        ("lane-keeping", "slqg-population", "display", ["H", "N"], "sdlp"),
        ("car-following", "aida", "display", ["N", None], "min_gap"),
        ("driving", "slqg+idm", "steering_gain", [0.01, 0.03], "sdlp"),
    ],
)
def test_drivers_and_measures_follow_what_was_drawn(
    scenario, agent, key, options, measure, tmp_path
):
    keywords = {"episodes": 40, "duration": 12}
    mixed = drivesim.evaluate(scenario, agent, out=tmp_path, **keywords, **{key: options})
    table = mixed.episodes
    for value in options:
        rows = table[f"drawn_{key}"] == (value or "none")
        alone = drivesim.evaluate(scenario, agent, **keywords, **{key: value}).episodes
        assert rows.any()
        for name in ("return", measure):
            assert table[name][rows].to_numpy() == pytest.approx(alone[name][rows], rel=1e-4)
    assert np.array_equal(drivesim.open_run(tmp_path).drive(33)["speed"], mixed.drive(33)["speed"])


def test_a_driver_in_a_gymnasium_loop_follows_it_too():
    env = gym.make(LANE_V2, lane_width=[2.4, 3.65], duration=4)
    driver, returns = drivesim.load_agent("slqg", env), []
    for episode in range(6):
        observation, total = env.reset(seed=0, options={"episode": episode})[0], 0
        for _ in range(100):
            observation, reward, *_ = env.step(driver.act(observation))
            total += reward
        returns.append(total)
    result = drivesim.evaluate(
        "lane-keeping", "slqg", lane_width=[2.4, 3.65], duration=4, episodes=6
    )
    assert returns == pytest.approx(result.episodes["return"].tolist())


def test_lists_that_had_a_meaning_keep_it():
    settings = gym.make(LANE_V2, disturbance=[0.001, 0.002], glances=[1, 2]).unwrapped.settings
    assert (settings.disturbance, settings.glances, settings.drawn) == ((0.001, 0.002), [1, 2], {})
    assert gym.make(FOLLOWING_V2, lead=[[0, 5], [9, 1]]).reset()[1]["lead_speed"] == 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lane_width": [3, -1]}, "lane_width=-1"),
        ({"display": ["N", "X"]}, "display='X'"),
        ({"lane_width": [3] * 40, "shoulder": [1] * 40}, "1,600 combinations"),
    ],
)
def test_bad_lists_are_refused(settings, message):
    with pytest.raises(DrivesimError, match=message):
        gym.make(LANE_V2, **settings)


def test_drawn_durations_are_printed_and_stored(tmp_path):
    result = drivesim.evaluate("car-following", "idm", duration=[2, 4], episodes=9, out=tmp_path)
    assert "9 episodes of 2 or 4 s" in repr(drivesim.open_run(tmp_path))
    assert result.episodes["duration"].equals(result.episodes["drawn_duration"])

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import drivesim
from drivesim import DrivesimError
from drivesim.scenarios.car_following.role import ABSORBED
from drivesim.sim.scenario import scenario_named

ASSISTANT, PLATOON = IDS = ["drivesim/Assistant-v0", "drivesim/Platoon-v0"]
FLAWED = {"tracker_noise": 8, "radar_noise": 0.5, "radar_delay": 0.2, "radar_dropout": 0.1}


def drive(envs, policy, seed=0):
    """Each env's first episode: its return, and the last info."""
    seen, _ = envs.reset(seed=seed)
    returns, running = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    last = {}
    while running.any():
        seen, rewards, terminated, truncated, info = envs.step(policy(seen))
        returns += rewards * running
        last = {key: np.where(running, value, last.get(key, value)) for key, value in info.items()}
        running &= ~(terminated | truncated)
    return returns, last


def assisting(rule, **settings):
    envs = gym.make_vec(ASSISTANT, 600, actions="box", **settings)
    names = [column.name for column in envs.unwrapped.observation_columns]

    def policy(seen):
        actions = np.zeros((len(seen), 3))
        actions[:, 0], actions[:, 1], actions[:, 2] = rule(dict(zip(names, seen.T, strict=True)))
        return actions

    return drive(envs, policy)


@pytest.mark.parametrize("env_id", IDS)
def test_the_checker_passes_with_rendering(env_id):
    check_env(gym.make(env_id, render_mode="rgb_array", render_size=(320, 180)).unwrapped)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    ("env_id", "settings"), [(ASSISTANT, FLAWED), (PLATOON, {"cars": 4, "ring": 60, "place": 3})]
)
def test_the_native_vector_env_equals_single_envs(env_id, settings, mode):
    settings = settings | {"duration": 4}
    native = gym.make_vec(env_id, 3, autoreset_mode=mode, **settings)
    singles = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **settings)
    np.testing.assert_array_equal(native.reset(seed=5)[0], singles.reset(seed=5)[0])
    native.action_space.seed(0)
    for _ in range(130):
        actions = native.action_space.sample()
        for ours, theirs in zip(native.step(actions)[:4], singles.step(actions), strict=False):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("env_id", IDS)
def test_a_copy_drives_on_alike_and_a_bad_action_changes_nothing(env_id):
    env = gym.make(env_id, actions="box")
    env.reset(seed=1)
    twin, action = copy.deepcopy(env), np.full(env.action_space.shape, 0.1)
    with pytest.raises(DrivesimError, match="NaN"):
        env.step(action * np.nan)
    for _ in range(20):
        np.testing.assert_array_equal(env.step(action)[0], twin.step(action)[0])


def test_a_silent_assistant_leaves_the_episode_of_evaluate_as_it_is():
    result = drivesim.evaluate(
        "car-following", "aida-population", lead="conflict", duration=20, episodes=100, **ABSORBED
    )
    episode = result.pick("worst")
    env = gym.make(ASSISTANT, lead="conflict")
    env.reset(seed=0, options={"episode": episode})
    while not any((step := env.step(0))[2:4]):
        pass
    assert step[2]
    assert step[4]["reward_injury"] == pytest.approx(
        -1000 * result.episodes["injury_risk"][episode]
    )


def test_timely_help_pays_and_nagging_braking_and_locking_lose():
    silent, unassisted = assisting(lambda seen: (0, 0, 0))
    helped, assisted = assisting(lambda seen: (*[seen["needed_braking"] > 3.5] * 2, 0))
    assert assisted["collided"].sum() < unassisted["collided"].sum() / 2
    for always in np.eye(3):
        assert assisting(lambda seen, always=always: always)[0].mean() < helped.mean() - 0.5
    assert helped.mean() > silent.mean() + 0.3


def test_each_action_of_the_assistant_acts():
    _, silent = assisting(lambda seen: (0, 0, 0), lead="traffic")
    _, locked = assisting(lambda seen: (0, 0, 1), lead="traffic")
    _, warned = assisting(lambda seen: (seen["glance_time"] > 1, 0, 0), lead="traffic")
    _, braked = assisting(lambda seen: (0, 0.5, 0), lead="traffic")
    assert not locked["task_time"].any()
    assert 0 < warned["task_time"].mean() < 0.8 * silent["task_time"].mean()
    assert not braked["speed"].any()


def test_the_wave_damper_earns_in_the_env_what_evaluate_reports():
    result = drivesim.evaluate("wave-damping", "wave-damper", episodes=2, duration=30)
    env = gym.make(PLATOON, duration=30)
    driver = drivesim.load_agent("wave-damper", env)
    seen, total = env.reset(seed=0, options={"episode": 1})[0], 0
    for _ in range(300):
        seen, reward, *_ = env.step(driver.act(seen))
        total += reward
    assert total == pytest.approx(result.episodes["return"][1], rel=1e-6)


@pytest.mark.parametrize("settings", [{}, {"cars": 22, "ring": 260}])
def test_in_a_platoon_parking_and_crashing_lose_to_following(settings):
    envs = gym.make_vec(PLATOON, 8, **settings)
    following = drive(envs, drivesim.load_agent("idm", envs).act)[0].mean()
    for pedal in (-0.2, 1):
        assert drive(envs, lambda seen, pedal=pedal: np.full((8, 1), pedal))[0].mean() < following


@pytest.mark.parametrize(
    ("env_id", "settings", "complaint"),
    [
        (ASSISTANT, {"assist": "fcw"}, "the learner is the assistance"),
        (ASSISTANT, {"human": "slqg"}, "slqg drives lane-keeping"),
        (ASSISTANT, {"fcw_ttc": 2}, "assist=fcw"),
        (ASSISTANT, {"reward": {"injry": 3}}, "injury"),
        (PLATOON, {"place": 11}, "beyond the last of 10"),
        (PLATOON, {"lineup": {1: "idm"}}, "car 1 is the learner's"),
        (PLATOON, {"lineup": {"others": "idm"}, "human": "gipps"}, "human would drive none"),
        (PLATOON, {"observe": "pixels"}, "not pixels"),
    ],
)
def test_settings_that_do_not_fit_a_role_are_refused(env_id, settings, complaint):
    with pytest.raises(DrivesimError, match=complaint):
        gym.make(env_id, **settings)


def test_a_trained_assistant_does_in_evaluate_what_it_does_in_its_env(tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    path = drivesim.train("assistant", tmp_path / "assistant.zip", steps=1).path
    settings = {"lead": "conflict", "duration": 8, **FLAWED}
    result = drivesim.evaluate(
        "car-following", "aida", assist=str(path), episodes=3, **ABSORBED, **settings
    )
    model, env = sb3.PPO.load(path), gym.make(ASSISTANT, human="aida", **settings)
    env = drivesim.ScaleObservation(env)
    step = env.reset(seed=0, options={"episode": 2})
    while not any((step := env.step(model.predict(step[0], deterministic=True)[0]))[2:4]):
        pass
    assert step[4]["gap"] == pytest.approx(result.drive(2)["gap"][-1], abs=1e-4)
    assert "unassisted_collision_rate" in result.report["agents"]["aida"]

    drivesim.evaluate("driving", "slqg+aida", assist=f"ldw+{path}", episodes=2, duration=2)
    with pytest.raises(DrivesimError, match="scenario with a lead"):
        drivesim.evaluate("lane-keeping", "slqg", assist=str(path), episodes=1)


def test_a_trained_platoon_driver_joins_a_lineup_and_is_no_assistant(tmp_path):
    pytest.importorskip("stable_baselines3")
    path = drivesim.train("platoon", tmp_path / "damper.zip", algo="dqn", steps=1, cars=2).path
    drivesim.evaluate("wave-damping", path, episodes=1, duration=2, ring=200)
    result = drivesim.evaluate("wave-damping", path, episodes=2, duration=5)
    assert np.isfinite(result.episodes["return"]).all()
    with pytest.raises(DrivesimError, match="was not trained on drivesim/Assistant-v0"):
        drivesim.evaluate("car-following", "idm", assist=str(path), episodes=1)


def test_a_trained_assistant_s_warning_hastens_the_follower_in_driving_too():
    kind = scenario_named("driving").simulation.settings_type
    settings = kind.checked({"assist": "assistant.zip", "warning_urgency": 2})
    assert settings.following_part.warning_urgency == 2

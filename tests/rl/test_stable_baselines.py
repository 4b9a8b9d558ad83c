import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from helpers import (
    BELIEF_V2,
    FOLLOWING,
    FOLLOWING_V2,
    IDS,
    LANE,
    LANE_V2,
    ROOT,
    python,
    score,
    values,
)

import drivesim

sb3 = pytest.importorskip("stable_baselines3")

import torch  # noqa: E402
from stable_baselines3.common.env_checker import check_env  # noqa: E402
from stable_baselines3.common.evaluation import evaluate_policy  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecVideoRecorder  # noqa: E402

from drivesim.rl import learner  # noqa: E402
from drivesim.rl.vec_env import DrivesimVecEnv  # noqa: E402
from drivesim.sim.scenario import Task, scenario_named  # noqa: E402

torch.set_num_threads(1)


@pytest.mark.parametrize("env_id", IDS)
def test_ppo_takes_every_env_unwrapped_and_the_checker_is_silent(env_id):
    env = gym.make(env_id)
    with warnings.catch_warnings(action="error"):
        check_env(env)
    assert (
        sb3.PPO("MlpPolicy", gym.make(env_id), n_steps=64, n_epochs=1).learn(64).num_timesteps == 64
    )


@pytest.mark.parametrize(
    ("env_id", "settings"), [(LANE, {}), (FOLLOWING, {"actions": "discrete", "gap": 3})]
)
def test_the_native_vec_env_equals_dummy_vec_env(env_id, settings):
    settings = settings | {"duration": 4}
    envs = (
        DrivesimVecEnv(env_id, 4, **settings),
        DummyVecEnv([lambda: gym.make(env_id, **settings)] * 4),
    )
    for env in envs:
        env.seed(5)
        env.set_options([{"episode": row} if row % 2 else {} for row in range(4)])
    assert np.array_equal(*(env.reset() for env in envs))
    envs[0].action_space.seed(0)
    endings = set()
    for _ in range(500):
        actions = np.array([envs[0].action_space.sample() for _ in range(4)])
        ours, theirs = (env.step(actions) for env in envs)
        assert data_equivalence(ours, theirs, exact=True)
        assert envs[0].reset_infos == envs[1].reset_infos
        endings |= {
            info["TimeLimit.truncated"] for info in ours[3] if "terminal_observation" in info
        }
    assert endings == {False, True}


def test_many_rows_have_the_same_infos_made_when_they_are_read():
    settings = {"duration": 0.3, "gap": [3, 9]}
    envs = (
        DrivesimVecEnv(FOLLOWING, 40, scale=True, **settings),
        DummyVecEnv([lambda: drivesim.ScaleObservation(gym.make(FOLLOWING, **settings))] * 40),
    )
    for env in envs:
        env.seed(5)
        env.reset()
    for _ in range(7):
        ours, theirs = (env.step(np.ones((40, 1))) for env in envs)
        ours[3][7]["mine"] = theirs[3][7]["mine"] = 1
        assert data_equivalence((*ours[:3], list(ours[3])), theirs, exact=True)
    monitored = VecMonitor(envs[0])
    monitored.reset()
    assert [monitored.step(np.ones((40, 1))) for _ in range(3)][-1][3][-1]["episode"]["l"] == 3


def test_plainly_saved_models_of_any_form_drive_side_by_side(tmp_path):
    envs = {
        "ppo": (sb3.PPO, gym.make(LANE_V2, duration=2)),
        "sac": (sb3.SAC, drivesim.ScaleObservation(gym.make(BELIEF_V2, duration=2))),
        "dqn": (sb3.DQN, gym.make(LANE_V2, duration=2, observe="state", actions="discrete")),
    }
    expected = {}
    for name, (algorithm, env) in envs.items():
        model = algorithm(
            "MlpPolicy", env, seed=0, **({} if name == "ppo" else {"buffer_size": 10})
        )
        model.save(tmp_path / name)
        observation, done, expected[name] = env.reset(seed=0, options={"episode": 0})[0], False, 0
        while not done:
            observation, reward, *ended, _ = env.step(
                model.predict(observation, deterministic=True)[0]
            )
            done, expected[name] = any(ended), expected[name] + reward
    result = drivesim.evaluate(
        "lane-keeping", {name: tmp_path / f"{name}.zip" for name in envs}, episodes=1, duration=2
    )
    assert {name: values(result, name)["return"] for name in envs} == pytest.approx(
        expected, rel=1e-4
    )
    with pytest.raises(drivesim.DrivesimError, match="another scenario"):
        score("car-following", tmp_path / "ppo.zip")


def test_learning_happens(tmp_path):
    training = drivesim.train("car-following", tmp_path / "ppo.zip", steps=600_000)
    trained, idle = (
        score("car-following", agent, episodes=200) for agent in (training.path, "idle")
    )
    assert trained["collision_rate"] < 0.05 < 0.3 < idle["collision_rate"]
    assert trained["return"] > 1.3 * idle["return"]
    assert (tmp_path / "ppo.curve.png").stat().st_size > 10_000


@pytest.mark.parametrize("algo", ["sac", "dqn"])
def test_ctrl_c_keeps_the_latest_model(tmp_path, monkeypatch, algo):
    def interrupt_soon(watch):
        if watch.num_timesteps > 5500:
            raise KeyboardInterrupt
        return True

    monkeypatch.setattr(learner._Watch, "_on_step", interrupt_soon)
    training = drivesim.train("lane-keeping", tmp_path / "agent.zip", algo=algo)
    assert (training.interrupted, training.steps) == (True, 5504)
    assert "score" in score("lane-keeping", training.path, episodes=3, duration=4)


def test_the_example_script_runs(tmp_path):
    done = python(ROOT / "agents/train_sb3.py", 1000, cwd=tmp_path)
    assert "ppo.zip" in done.stdout, done.stderr


def test_a_torch_module_is_an_agent():
    layer = torch.nn.Linear(4, 1, bias=False)
    layer.weight.data = torch.tensor([[0, 0.25, 0, 0]])
    module, function = (
        score("car-following", agent, episodes=5) for agent in (layer, lambda seen: seen[:, 1] / 4)
    )
    assert module == function


@pytest.mark.parametrize("scale", [True, False])
def test_a_model_of_the_belief_keeps_it_when_a_warning_adds_a_column(scale):
    envs = DrivesimVecEnv("drivesim/LaneKeepingBelief-v1", 1, scale=scale)
    model = sb3.PPO("MlpPolicy", envs, seed=0)
    model.policy.action_net.weight.data *= 30
    plain, warned = (
        drivesim.evaluate("lane-keeping", model, episodes=3, duration=2, **extra).episodes["sdlp"]
        for extra in ({}, {"assist": "ldw"})
    )
    assert warned.tolist() == pytest.approx(plain.tolist())


def test_a_model_that_learnt_without_a_task_gets_a_persons_glances_and_a_note():
    model = sb3.PPO("MlpPolicy", gym.make(FOLLOWING), seed=0)
    notes = drivesim.evaluate("car-following", model, display="N", episodes=3).report["notes"]
    assert any("does not move its own eyes, so it got glances=slqg" in note for note in notes)


def test_train_gives_its_learner_what_any_learner_gets(tmp_path):
    own = learner.Learner(BELIEF_V2, {}, "ppo", 3, tmp_path / "ppo.zip").model.get_env()
    plain = drivesim.ScaleVectorObservation(
        gym.make_vec(BELIEF_V2, own.num_envs, autoreset_mode="same-step")
    )
    assert np.array_equal(own.reset(), plain.reset(seed=3)[0])
    crashes, actions = 0, np.ones(plain.action_space.shape)
    for _ in range(40):
        observations, rewards, terminated, *_ = plain.step(actions)
        assert np.array_equal(own.step(actions)[0], observations)
        assert own.get_original_reward() == pytest.approx(rewards)
        crashes += terminated.sum()
    assert crashes > 100


def test_a_scenario_can_declare_a_further_task(tmp_path, monkeypatch):
    task = Task(FOLLOWING_V2, {"duration": 0.5, "reward": lambda info: 1})
    monkeypatch.setitem(scenario_named("car-following").tasks, "counting", task)
    curve = drivesim.train("counting", tmp_path / "sac.zip", algo="sac", steps=320).curve
    assert curve["return"].tolist() == [5] * 64


def test_an_algorithm_refuses_actions_that_it_cannot_learn(tmp_path):
    with pytest.raises(drivesim.DrivesimError, match="sac cannot learn actions=discrete; use box"):
        drivesim.train("car-following", tmp_path / "sac.zip", algo="sac", actions="discrete")


@pytest.mark.parametrize("is_native", [True, False])
def test_evaluate_policy_takes_a_human_model(is_native):
    env = DrivesimVecEnv(FOLLOWING_V2, 1, scale=True) if is_native else gym.make(FOLLOWING_V2)
    envs = env if is_native else DummyVecEnv([lambda: env])
    envs.seed(0)
    envs.set_options({"episode": 0})
    mean, _ = evaluate_policy(drivesim.load_agent("aida", env), envs, 1, warn=False)
    assert mean == pytest.approx(score("car-following", "aida", episodes=1)["return"], rel=1e-5)


def test_a_video_runs_in_real_time(tmp_path):
    moviepy = pytest.importorskip("moviepy")
    envs = DrivesimVecEnv(FOLLOWING_V2, 1, render_mode="rgb_array", render_size=(160, 90))
    envs = VecVideoRecorder(envs, tmp_path, lambda step: step == 0, video_length=10)
    envs.reset()
    for _ in range(10):
        envs.step(np.zeros((1, 1)))
    envs.close()
    with moviepy.VideoFileClip(next(tmp_path.glob("*.mp4"))) as video:
        assert video.duration == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
@pytest.mark.filterwarnings("ignore:`n_steps=3` is ignored")  # The library's own `load` says so.
def test_what_train_learns_from_pixels_drives(tmp_path, monkeypatch, algo):
    recipe = learner.RECIPES[algo]
    small = {"ppo": {"batch_size": 64}, "dqn": {"buffer_size": 100, "learning_starts": 4}}[algo]
    monkeypatch.setitem(
        learner.RECIPES, algo, recipe._replace(envs=2, options=recipe.options | small)
    )
    form = {"actions": "discrete", "observe": "pixels", "image_size": 36}
    path = drivesim.train("car-following", tmp_path / "a.zip", algo=algo, steps=8, **form).path
    env = gym.make(FOLLOWING_V2, duration=0.1, **form)
    observation = env.reset(seed=0, options={"episode": 0})[0]
    action = getattr(sb3, algo.upper()).load(path).predict(observation, deterministic=True)[0]
    found = score("car-following", path, episodes=1, duration=0.1, image_size=36)
    assert found["return"] == pytest.approx(env.step(action)[1])

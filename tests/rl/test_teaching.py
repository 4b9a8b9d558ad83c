"""Human models as teachers: labels in a learner's form, Minari datasets, and stacked frames."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation, FrameStackObservation
from helpers import DRIVING_V1, FOLLOWING_V2, LANE_V2, ROOT, following_table, python, values

import drivesim
from drivesim import DrivesimError


@pytest.fixture
def minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return pytest.importorskip("minari")


def drive(env, act, episode=0):
    observation, done, steps = env.reset(seed=0, options={"episode": episode})[0], False, []
    while not done:
        action = act(observation)
        observation, reward, terminated, truncated, _ = env.step(action)
        steps.append((action, reward))
        done = terminated or truncated
    return [np.array(column) for column in zip(*steps, strict=True)]


@pytest.mark.parametrize(("env_id", "name"), [(LANE_V2, "slqg"), (DRIVING_V1, "slqg+idm")])
@pytest.mark.parametrize("form", ["belief", "scaled", "pixels"])
def test_a_human_model_drives_the_same_behind_a_learners_observations(env_id, name, form):
    plain = gym.make(env_id, duration=6)
    env = gym.make(env_id, duration=6, observe="pixels" if form == "pixels" else "belief")
    env = drivesim.ScaleObservation(env) if form == "scaled" else env
    own, expected = (drive(x, drivesim.load_agent(name, x).act)[0] for x in (env, plain))
    assert own == pytest.approx(expected, abs=1e-4)


def test_discrete_labels_are_the_nearest_choices():
    box, discrete = (gym.make(FOLLOWING_V2, actions=form, gap=8) for form in ("box", "discrete"))
    choices = np.array([-9, -5, -3, -1.5, -0.5, 0, 0.5, 1.5, 3])
    for seed in range(10):
        pedal, choice = (
            drivesim.load_agent("idm", x).act(x.reset(seed=seed)[0]) for x in (box, discrete)
        )
        assert choice == np.abs(choices - pedal * (9 if pedal < 0 else 4)).argmin()


@pytest.mark.parametrize(
    ("scenario", "agent", "form"),
    [
        ("lane-keeping", "slqg", {"observe": "belief", "actions": "discrete", "scaled": True}),
        (
            "car-following",
            "aida",
            {"lead": "brake", "deceleration": 9, "headway": 0.3, "brake_at": 0},
        ),
        ("driving", "slqg+idm", {"observe": "pixels", "actions": "hybrid"}),
    ],
)
def test_a_dataset_is_what_its_env_gives_for_its_actions(minari, scenario, agent, form):
    result = drivesim.evaluate(
        scenario, agent, episodes=3, duration=4, minari="some/drives-v0", **form
    )
    dataset = minari.load_dataset("some/drives-v0")
    env = dataset.recover_environment()
    assert dataset.total_episodes == 3
    for episode in dataset:
        assert np.array_equal(
            env.reset(seed=0, options={"episode": int(episode.id)})[0], episode.observations[0]
        )
        for step in range(len(episode)):
            actions = episode.actions
            action = (
                {k: x[step] for k, x in actions.items()} if type(actions) is dict else actions[step]
            )
            assert env.action_space.contains(action)
            observation, reward, *ends, _ = env.step(action)
            assert observation == pytest.approx(episode.observations[step + 1], abs=1e-5)
            assert reward == pytest.approx(episode.rewards[step])
            assert ends == [episode.terminations[step], episode.truncations[step]]
        assert any(ends)
        assert episode.rewards.sum() == pytest.approx(result.episodes["return"][episode.id])


def test_recorded_people_give_a_dataset_and_none_is_replaced(minari):
    table = following_table(30)
    drivesim.evaluate("car-following", "recorded", data=table, minari="people-v0")
    first = minari.load_dataset("people-v0")[0]
    assert first.observations[:, 0] == pytest.approx(table["gap"][:151], abs=1e-4)
    pedal = first.actions[:, 0]
    assert pedal * np.where(pedal < 0, 9, 4) == pytest.approx(
        np.diff(table["speed"][:151]) * 10, abs=1e-5
    )
    for agents, name, message in [
        ("idm", "people-v0", "exists"),
        ("idm", "no version", "looks like"),
        (["idm", "fvd"], "two-v0", "one agent"),
        (lambda seen: 1 / 0, "broken-v0", "ZeroDivisionError"),
    ]:
        with pytest.raises(DrivesimError, match=message):
            drivesim.evaluate("car-following", agents, minari=name, episodes=2)
    assert list(minari.list_local_datasets()) == ["people-v0"]


def test_the_example_clones_aida(minari, tmp_path):
    pytest.importorskip("torch")
    done = python(ROOT / "agents/clone.py", 40, cwd=tmp_path)
    assert "clone" in done.stdout, done.stderr


def test_an_agent_behind_gymnasium_wrappers_drives_as_it_does_in_them(tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")

    def wrap(env):
        return FlattenObservation(FrameStackObservation(drivesim.ScaleObservation(env), 3))

    env = wrap(gym.make(LANE_V2, observe="belief", duration=4))
    model = sb3.PPO("MlpPolicy", env, seed=0)
    model.policy.action_net.weight.data *= 30
    model.save(file := tmp_path / "stacked.zip")
    with pytest.raises(DrivesimError, match=r"driver\.wrappers"):
        drivesim.evaluate("lane-keeping", file)
    result = drivesim.evaluate(
        "lane-keeping", file, duration=4, episodes=3, driver={"wrappers": wrap}
    )
    own = [
        drive(env, lambda x: model.predict(x, deterministic=True)[0], k)[1].sum() for k in range(3)
    ]
    assert result.episodes["return"].tolist() == pytest.approx(own, rel=1e-4)


@pytest.mark.parametrize("form", [{"scale": True}, {"observe": "pixels", "image_size": 40}])
def test_an_agent_behind_vec_frame_stack_drives_as_it_does_there(tmp_path, form):
    sb3 = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.vec_env import VecFrameStack

    from drivesim.rl.vec_env import DrivesimVecEnv

    envs = VecFrameStack(DrivesimVecEnv(FOLLOWING_V2, 1, duration=3, **form), 4)
    model = sb3.PPO("MlpPolicy" if "scale" in form else "CnnPolicy", envs, seed=0, n_steps=64)
    model.policy.action_net.weight.data *= 30
    model.save(file := tmp_path / "stacked.zip")
    envs.seed(0)
    envs.set_options({"episode": 0})
    observations, total = envs.reset(), 0
    for _ in range(30):
        observations, rewards, *_ = envs.step(model.predict(observations, deterministic=True)[0])
        total += rewards[0]
    driver = {"frame_stack": 4} | ({"normalize": "scale"} if "scale" in form else {})
    size = {key: form[key] for key in form.keys() & {"image_size"}}
    result = drivesim.evaluate("car-following", file, duration=3, episodes=1, driver=driver, **size)
    assert result.episodes["return"][0] == pytest.approx(total, rel=1e-4)


def test_a_dataset_has_the_yardsticks_scores_and_its_form(minari):
    result = drivesim.evaluate(
        "lane-keeping", "timer", episodes=20, duration=8, minari="timer-v0", scaled=True
    )
    dataset = minari.load_dataset("timer-v0")
    returns = np.array([episode.rewards.sum() for episode in dataset])
    normalised = minari.get_normalized_score(dataset, returns)
    assert normalised.mean() == pytest.approx(values(result)["score"])
    form = {"actions": "box", "observe": "belief", "normalize": "scale"}
    assert dataset.storage.metadata["drivesim"] == form


def test_a_dataset_with_an_own_reward_has_an_env_and_scores(minari):
    def near(info):
        return 1 + info["reward"]

    drivesim.evaluate(
        "car-following", "idm", episodes=4, duration=[4, 8], reward=near, minari="near-v0"
    )
    dataset = minari.load_dataset("near-v0")
    returns = np.array([episode.rewards.sum() for episode in dataset])
    assert minari.get_normalized_score(dataset, returns).mean() == pytest.approx(1)
    assert "near" not in dataset.env_spec.to_json()
    env = dataset.recover_environment(reward=near)
    assert env.spec.max_episode_steps == 80
    assert {len(episode) for episode in dataset} == {40, 80}
    for number, episode in enumerate(dataset):
        actions = iter(episode.actions)
        rewards = drive(env, lambda _, actions=actions: next(actions), number)[1]
        assert rewards == pytest.approx(episode.rewards)

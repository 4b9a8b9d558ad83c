"""Trained networks drive as they did in training, or are refused."""

import copy
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from helpers import FOLLOWING, score

import drivesim
from drivesim import DrivesimError

torch = pytest.importorskip("torch")
sb3 = pytest.importorskip("stable_baselines3")

from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize  # noqa: E402


def earned(agent, **keywords):
    return score("car-following", agent, episodes=4, duration=5, workers=1, **keywords)["return"]


def acting(model, transform=lambda seen: seen):
    return lambda seen: model.predict(transform(seen), deterministic=True)[0]


def trained(algorithm, env):
    """Barely trained, with a last layer large enough for its inputs to matter."""
    if algorithm == "SAC":
        return sb3.SAC("MlpPolicy", env, buffer_size=100, seed=0).learn(32)
    model = sb3.PPO("MlpPolicy", env, n_steps=32, batch_size=32, n_epochs=1, seed=0).learn(32)
    model.policy.action_net.weight.data *= 30
    return model


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("algorithm", ["PPO", "SAC"])
def test_vec_normalize_is_used_where_it_is_known_and_else_refused(tmp_path, algorithm, scaled):
    env = drivesim.ScaleObservation(gym.make(FOLLOWING)) if scaled else gym.make(FOLLOWING)
    scale = env.observation if scaled else lambda seen: seen
    envs = VecNormalize(DummyVecEnv([lambda: env]))
    model, file = trained(algorithm, envs), tmp_path / "model.zip"
    model.save(file)
    right = earned(acting(model, lambda seen: envs.normalize_obs(scale(seen))))
    assert right != pytest.approx(earned(acting(model, scale)))

    assert earned(model) == pytest.approx(right)
    with pytest.raises(DrivesimError, match="trained under VecNormalize"):
        earned(file)
    envs.save(tmp_path / "elsewhere.pkl")
    assert earned(file, driver={"normalize": tmp_path / "elsewhere.pkl"}) == pytest.approx(right)
    envs.save(tmp_path / "vecnormalize.pkl")
    assert earned(file) == pytest.approx(right)


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("algorithm", ["PPO", "SAC"])
def test_another_models_statistics_beside_a_plain_one_are_not_used(tmp_path, algorithm, scaled):
    env = drivesim.ScaleObservation(gym.make(FOLLOWING)) if scaled else gym.make(FOLLOWING)
    model = trained(algorithm, env)
    model.save(tmp_path / "model.zip")
    VecNormalize(DummyVecEnv([lambda: env]), clip_obs=0.1).save(tmp_path / "vecnormalize.pkl")
    right = earned(acting(model, env.observation) if scaled else acting(model))
    assert earned(tmp_path / "model.zip") == pytest.approx(right)


def test_statistics_of_rewards_alone_leave_the_observations_raw(tmp_path):
    model = trained("PPO", VecNormalize(DummyVecEnv([lambda: gym.make(FOLLOWING)]), norm_obs=False))
    model.save(tmp_path / "model.zip")
    model.get_env().save(tmp_path / "vecnormalize.pkl")
    assert earned(tmp_path / "model.zip") == pytest.approx(earned(acting(model)))


def test_bounds_of_ten_are_not_taken_for_drivesims_scaling():
    clipped = gym.wrappers.TransformObservation(
        gym.make(FOLLOWING), lambda seen: seen.clip(-10, 10), gym.spaces.Box(-10, 10, (4,))
    )
    with pytest.raises(DrivesimError, match="wrapper of observations"):
        earned(sb3.PPO("MlpPolicy", clipped))


@pytest.mark.parametrize("name", ["TQC", "QRDQN", "CrossQ", "ARS", "TRPO", "RecurrentPPO"])
def test_the_zips_of_sb3_contrib_drive_like_their_models(tmp_path, name):
    algorithm = getattr(pytest.importorskip("sb3_contrib"), name)
    env = gym.make(FOLLOWING, actions="discrete" if name == "QRDQN" else "box")
    options = {"TRPO": {}, "RecurrentPPO": {}, "ARS": {"zero_policy": False}}
    policy = "MlpLstmPolicy" if name == "RecurrentPPO" else "MlpPolicy"
    model = algorithm(policy, env, seed=0, **options.get(name, {"buffer_size": 10}))
    model.save(tmp_path / "model.zip")

    observation, memory, total = env.reset(seed=0, options={"episode": 0})[0], None, 0
    for _ in range(10):
        action, memory = model.predict(observation, memory, deterministic=True)
        observation, reward, *_ = env.step(action)
        total += reward
    agent = drivesim.load_agent(tmp_path / "model.zip", env)
    observation = env.reset(seed=0, options={"episode": 0})[0]
    for _ in range(10):
        observation, reward, *_ = env.step(agent.act(observation))
        total -= reward
    assert total == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("inside_a_function", [False, True])
def test_a_module_drives_in_evaluation_mode_and_is_left_as_it_was(inside_a_function):
    torch.manual_seed(0)
    net = torch.nn.Sequential(torch.nn.BatchNorm1d(4), torch.nn.Dropout(), torch.nn.Linear(4, 1))
    right = earned(copy.deepcopy(net).eval())

    def policy(seen):
        return net(torch.from_numpy(seen)).detach().numpy()

    assert earned(policy if inside_a_function else net) == right
    assert all(module.training for module in net.modules())
    assert not np.any(net[0].running_mean.numpy())


def test_normalize_works_for_every_kind_of_agent(tmp_path):
    layer = torch.nn.Linear(4, 1, bias=False)
    layer.weight.data = torch.tensor([[0.1, 0.3, 0, -0.1]])

    def function(seen):
        return seen @ layer.weight.detach().numpy().T

    kinds = function, layer, SimpleNamespace(act=function), SimpleNamespace(predict=function)
    right = earned(function, driver={"wrappers": drivesim.ScaleObservation})
    assert right != pytest.approx(earned(function))
    for agent in kinds:
        assert earned(agent, driver={"normalize": "scale"}) == pytest.approx(right)

    envs = VecNormalize(DummyVecEnv([lambda: gym.make(FOLLOWING)]))
    envs.obs_rms.mean[:], envs.obs_rms.var[:] = (30, 0, 0, 20), 25
    envs.save(file := tmp_path / "statistics.pkl")
    right = earned(lambda seen: function((seen - (30, 0, 0, 20)) / 5))
    assert earned(function, driver={"normalize": file}) == pytest.approx(right, rel=1e-4)
    with pytest.raises(DrivesimError, match="not this model's VecNormalize"):
        earned(function, driver={"normalize": file}, display="N")
    with pytest.raises(DrivesimError, match="pixels need no scaling"):
        earned(function, driver={"normalize": "scale"}, observe="pixels")

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from helpers import FOLLOWING, IDS, LANE

import drivesim
from drivesim import DrivesimError


def assert_same_info(native, reference):
    assert native.keys() == reference.keys()
    for key in (key for key in reference if not key.startswith("_")):
        mask = reference[f"_{key}"]
        assert np.array_equal(native[f"_{key}"], mask)
        if key == "final_info":
            assert_same_info(native[key], reference[key])
        else:
            assert np.array_equal(np.stack(native[key][mask]), np.stack(reference[key][mask]))


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_native_env_equals_single_envs_seeded_in_a_row(env_id, mode):
    native = gym.make_vec(env_id, 5, autoreset_mode=mode, duration=6)
    singles = gym.make_vec(env_id, 5, "sync", vector_kwargs={"autoreset_mode": mode}, duration=6)
    native.action_space.seed(0)

    def both(call):
        ours, theirs = call(native), call(singles)
        assert all(map(np.array_equal, ours[:-1], theirs[:-1], strict=False))
        assert_same_info(ours[-1], theirs[-1])
        return ours

    both(lambda env: env.reset(seed=11))
    endings = np.zeros(2)
    for _ in range(400):
        action = native.action_space.sample()
        action[:2, 0], action[2] = 1, 0
        _, _, terminated, truncated, _ = both(lambda env, action=action: env.step(action))
        endings += terminated.sum(), truncated.sum()
        if mode is AutoresetMode.DISABLED and (done := terminated | truncated).any():
            both(lambda env, done=done: env.reset(options={"reset_mask": done}))
    assert endings.all()


def test_a_finished_row_must_be_reset_when_autoreset_is_off():
    env = gym.make_vec(FOLLOWING, 2, autoreset_mode="disabled", duration=0.1)
    env.reset(seed=0)
    env.step(np.zeros((2, 1)))
    with pytest.raises(gym.error.ResetNeeded):
        env.step(np.zeros((2, 1)))


def test_one_bad_row_leaves_every_row_untouched():
    env = gym.make_vec(LANE, 3)
    env.reset(seed=0)
    with pytest.raises(DrivesimError, match="NaN"):
        env.step([[0, 0], [0, 0], [np.nan, 0]])
    assert not env.clocks["step"].any()


def test_results_are_not_overwritten_by_later_steps():
    env = gym.make_vec(LANE, 3)
    env.reset(seed=0)
    observations, rewards, _, _, info = env.step(np.ones((3, 2)))
    kept = observations.copy(), rewards.copy(), info["offset"].copy()
    env.step(-np.ones((3, 2)))
    assert all(map(np.array_equal, kept, (observations, rewards, info["offset"]), strict=False))


def test_gymnasiums_vector_wrappers_work():
    env = gym.make_vec(FOLLOWING, 3, duration=1)
    env = wrappers.RecordEpisodeStatistics(env)
    env = wrappers.DictInfoToList(wrappers.NormalizeReward(wrappers.NormalizeObservation(env)))
    env.reset(seed=0)
    infos = [env.step(np.zeros((3, 1)))[4] for _ in range(10)][-1]
    assert [info["episode"]["l"] for info in infos] == [10] * 3


@pytest.mark.parametrize("context", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_async_envs_equal_the_native_one(context):
    env = gym.make_vec(LANE, 2, "async", vector_kwargs={"context": context})
    outcomes = []
    for each in (env, gym.make_vec(LANE, 2)):
        observations, _ = each.reset(seed=3)
        agent = drivesim.load_agent("slqg", each)
        for _ in range(30):
            observations = each.step(agent.act(observations))[0]
        outcomes.append(observations)
        each.close()
    assert np.array_equal(*outcomes)


@pytest.mark.parametrize("env_id", IDS)
def test_all_results_are_contiguous_as_dlpack_needs(env_id):
    env = gym.make_vec(env_id, 3)
    arrays = list(env.reset(seed=0)[1].values())
    for _ in range(100):
        *results, info = env.step(np.ones(env.action_space.shape))
        arrays += [*results, *info.values()]
    assert all(array.flags.c_contiguous for array in arrays)


@pytest.mark.parametrize("env_id", IDS)
def test_a_large_env_on_two_cores_equals_small_ones_on_one(env_id):
    size, part = 4000, 2000
    large, *small = (gym.make_vec(env_id, n, duration=2) for n in (size, part, part))
    large.reset(seed=0), small[0].reset(seed=0), small[1].reset(seed=part)
    large.action_space.seed(0)
    ended = 0
    for step in range(80):
        actions = large.action_space.sample()
        if step == 5:  # so that rows end at different steps
            mask = np.arange(size) % 7 == 0
            for env, rows in zip([large, *small], [mask, mask[:part], mask[part:]], strict=True):
                env.reset(options={"reset_mask": rows})
            with pytest.raises(DrivesimError, match="NaN"):
                large.step(np.vstack([actions[:-1], actions[-1:] * np.nan]))
        whole, parts = (
            large.step(actions),
            (small[0].step(actions[:part]), small[1].step(actions[part:])),
        )
        for n in range(4):
            np.testing.assert_array_equal(whole[n], np.concatenate([one[n] for one in parts]))
        ended += whole[3].sum()
    assert ended > size / 2


@pytest.mark.parametrize("mode", AutoresetMode)
def test_scaling_a_vector_env_equals_scaling_each_of_its_envs(mode):
    def sync(**more):
        keywords = {"autoreset_mode": mode}
        return gym.make_vec(FOLLOWING, 3, "sync", vector_kwargs=keywords, duration=0.2, **more)

    for env in (gym.make_vec(FOLLOWING, 3, autoreset_mode=mode, duration=0.2), sync()):
        pair = drivesim.ScaleVectorObservation(env), sync(wrappers=[drivesim.ScaleObservation])
        assert np.array_equal(*(each.reset(seed=1)[0] for each in pair))
        for _ in range(2):
            ours, theirs = (each.step(np.ones((3, 1))) for each in pair)
        assert np.array_equal(ours[0], theirs[0])
        assert_same_info(ours[-1], theirs[-1])
        assert ("final_obs" in ours[-1]) == (mode is AutoresetMode.SAME_STEP)


@pytest.mark.parametrize("cores", [2, 3, 16])
def test_a_vector_env_gives_the_same_steps_on_any_number_of_cores(monkeypatch, cores):
    def steps(count):
        monkeypatch.setattr("drivesim.sim.cores.available_cores", lambda: count)
        envs = gym.make_vec("drivesim/Driving-v1", 7001, duration=[0.2, 0.4])
        envs.reset(seed=0)
        envs.action_space.seed(0)
        return [envs.step(envs.action_space.sample())[:4] for _ in range(14)]

    np.testing.assert_equal(steps(cores), steps(1))

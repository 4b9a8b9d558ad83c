import gymnasium as gym
import numpy as np
import pytest

import drivesim

sb3 = pytest.importorskip("stable_baselines3")


def glances_of_an_eager_policy(**settings):
    """The seconds of each whole glance, with no controls and the longest glances wanted."""
    from drivesim.rl.timed_gaze import TimedGazePolicy

    calm = {"lead": "constant", "curvature": 0, "disturbance": (0, 0), "duration": 12}
    env = gym.make("drivesim/Driving-v0", observe="belief", **calm, **settings)
    columns = list(map(tuple, env.unwrapped.settings.columns))
    env = drivesim.ScaleObservation(env)
    model = sb3.PPO(TimedGazePolicy, env, policy_kwargs={"columns": columns, "net_arch": [4]})
    model.policy.mlp_extractor.policy_net[0].lengths[-1].bias.data[:] = 20
    observation, away = env.reset(seed=0)[0], []
    for _ in range(300):
        gaze = model.predict(observation, deterministic=True)[0][-1]
        observation, *_, info = env.step([0, 0, gaze])
        away.append(info["gaze"] > 0)
    return np.diff(np.flatnonzero(np.diff(away)))[::2] / 25


@pytest.mark.parametrize(("gap", "seconds"), [(60, 2.3), (22, 1.95), (10, 1.6)])
def test_a_long_glance_ends_within_the_headway(gap, seconds):
    glances = glances_of_an_eager_policy(speed=10, gap=gap)
    assert len(glances) >= 2
    assert glances == pytest.approx(seconds, abs=0.05)

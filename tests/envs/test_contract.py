"""What holds for every environment."""

import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from helpers import (
    BELIEF,
    BELIEF_V1,
    CURRENT_IDS,
    DRIVING,
    FOLLOWING,
    FOLLOWING_V1,
    IDS,
    LANE,
    LANE_V1,
    finish,
    python,
    started,
)

import drivesim
from drivesim import DrivesimError

VARIANTS = [
    *((env_id, {}) for env_id in IDS),
    (LANE, {"observe": "state", "actions": "hybrid"}),
    (LANE, {"actions": "discrete", "display": None}),
    (FOLLOWING, {"display": "C", "actions": "hybrid"}),
    (FOLLOWING, {"actions": "discrete", "lead": "brake"}),
    (LANE_V1, {"actions": "hybrid", "assist": "ldw+lka"}),
    (FOLLOWING_V1, {"display": "N", "lead": "conflict", "assist": "fcw+aeb"}),
    (DRIVING, {"actions": "hybrid", "observe": "belief", "assist": "fcw+aeb+ldw+lka"}),
    (DRIVING, {"actions": "discrete", "display": None}),
]


@pytest.mark.parametrize(("env_id", "settings"), VARIANTS)
def test_gymnasiums_checker_is_silent(env_id, settings, no_display):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*-v[01] is out of date")
        check_env(gym.make(env_id, **settings).unwrapped)


@pytest.mark.parametrize(
    ("env_id", "settings", "message"),
    [
        (LANE, {"spede": 20}, "'spede'; did you mean 'speed'"),
        (LANE, {"reward": {"ofset": 1}}, "did you mean 'offset'"),
        (LANE, {"speed": 80}, "speed=80: expected m/s"),
        (LANE, {"speed": True}, "true or false"),
        (LANE, {"speed": [[2, 20], [1, 25]]}, "rising times"),
        (LANE, {"duration": float("nan")}, "duration"),
        (LANE, {"duration": 1e9}, "to 3600"),
        (LANE, {"lane_width": 1.5}, "less than lane_width"),
        (LANE, {"sensor_noise": {"X": None}}, "R, H, C, N"),
        (LANE, {"render_mode": "rgb"}, "render mode"),
        (FOLLOWING, {"task_time": 5}, "needs a display"),
        (FOLLOWING, {"lead": "brakes"}, "stop-and-go"),
        (FOLLOWING, {"gap": 10, "headway": 1}, "not both"),
        (FOLLOWING, {"deceleration": 3}, "needs lead=brake"),
        (FOLLOWING, {"glances": 2}, "needs a display"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_a_bad_setting_is_named(env_id, settings, message):
    with pytest.raises(DrivesimError, match=message):
        gym.make(env_id, **settings)


def test_every_registered_id_is_held_to_this_contract_or_to_that_of_the_roles():
    roles = {"drivesim/Assistant-v0", "drivesim/Platoon-v0"}
    assert {name for name in gym.registry if name.startswith("drivesim/")} == {*IDS, *roles}


@pytest.mark.parametrize("env_id", IDS)
def test_an_unknown_keyword_is_a_type_error_as_torchrl_expects(env_id):
    """TorchRL offers its keywords, and tries again without those that this message names."""
    for keyword in ("frameskip", "from_pixels"):
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'"):
            gym.make(env_id, **{keyword: 1})


@pytest.mark.parametrize(("env_id", "settings"), [v for v in VARIANTS if "actions" not in v[1]])
def test_info_has_the_same_keys_and_types_from_reset_to_collision(env_id, settings):
    env = gym.make(env_id, **settings)
    infos = [env.reset(seed=0)[1], *(step[4] for step in finish(env, env.action_space.high))]
    assert infos[-1]["collided"]
    assert len({tuple((key, type(x)) for key, x in info.items()) for info in infos}) == 1


def test_a_misspelt_reset_option_is_named():
    with pytest.raises(DrivesimError, match="did you mean 'offset'"):
        started(LANE, options={"ofset": 1})


@pytest.mark.parametrize("env_id", IDS)
def test_a_seed_gives_the_same_bytes_in_a_reused_env_and_a_new_process(env_id):
    script = (
        "obs = [env.reset(seed=7)[0]]\n"
        "obs += [env.step(env.action_space.high / 99)[0] for _ in range(20)]\n"
        "text = b''.join(o.tobytes() for o in obs).hex()"
    )
    scope = {"env": started(env_id, seed=1)}
    finish(scope["env"], scope["env"].action_space.high)
    exec(script, scope)
    other = python(
        "-c", f"import drivesim, gymnasium\nenv = gymnasium.make({env_id!r})\n{script}\nprint(text)"
    )
    assert other.stdout.strip() == scope["text"]


@pytest.mark.parametrize(
    ("env_id", "steps"),
    [(LANE, 750), (LANE_V1, 750), (FOLLOWING, 300), (FOLLOWING_V1, 300), (DRIVING, 750)],
)
def test_a_timeout_truncates_after_exactly_the_duration(env_id, steps):
    calm = {} if "Following" in env_id else {"disturbance": (0, 0), "curvature": 0}
    calm |= {} if "Lane" in env_id else {"lead": "constant"}
    env = started(env_id, duration=30, **calm)
    results = finish(env, np.zeros(env.action_space.shape))
    assert (len(results), *results[-1][2:4]) == (steps, False, True)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())


@pytest.mark.parametrize(
    ("env_id", "rate"),
    [(LANE, 25), (LANE_V1, 25), (FOLLOWING, 10), (FOLLOWING_V1, 10), (DRIVING, 25)],
)
def test_a_crash_on_the_last_step_terminates(env_id, rate):
    action = gym.make(env_id).action_space.high
    steps = len(finish(started(env_id), action))
    last = finish(started(env_id, duration=steps / rate), action)[-1]
    assert (*last[2:4], last[4]["collided"]) == (True, False, True)


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_after_a_render_continues_identically(env_id, duplicate):
    env = started(env_id, render_mode="rgb_array")
    action = env.action_space.high / 50
    env.step(action)
    env.render()
    twin = duplicate(env)
    assert data_equivalence(finish(env, action), finish(twin, action), exact=True)
    assert np.array_equal(env.render(), twin.render())
    assert data_equivalence(env.reset(), twin.reset(), exact=True)


@pytest.mark.parametrize(("env_id", "settings"), VARIANTS)
def test_a_bad_action_raises_and_changes_nothing(env_id, settings):
    env, twin = started(env_id, **settings), started(env_id, **settings)
    good = env.action_space.sample()
    if isinstance(good, dict):
        control = next(key for key in good if key != "gaze")
        bad = [good | {"gaze": 4}, good | {control: [np.nan]}, {"gaze": 0}, [0, 0]]
    elif np.ndim(good) == 0:
        bad = [-1, 999, 0.5, np.nan, [0, 1]]
    else:
        bad = [good * np.nan, good + np.inf, np.zeros(4), good[None], "left", None]
    for action in bad:
        with pytest.raises(DrivesimError):
            env.step(action)
    assert data_equivalence(env.step(good), twin.step(good), exact=True)


@pytest.mark.parametrize(("env_id", "settings"), VARIANTS)
def test_observations_are_named_in_bounds_and_rewards_sum_their_terms(env_id, settings):
    env = gym.make_vec(env_id, 64, **settings)
    env.action_space.seed(0)
    env.reset(seed=0)
    assert all(column.name and column.unit for column in env.observation_columns)
    assert env.single_observation_space.shape == (len(env.observation_columns),)
    for _ in range(300):
        observations, rewards, _, _, info = env.step(env.action_space.sample())
        assert observations in env.observation_space
        assert (observations[:, :2] < env.observation_space.high[:, :2]).all()
        assert rewards == pytest.approx(sum(v for k, v in info.items() if k.startswith("reward_")))


@pytest.mark.parametrize(("duration", "steps"), [(None, 300), (50, 500), ([2, 4], 40)])
def test_the_spec_has_the_step_limit_and_makes_the_same_env(duration, steps):
    env = gym.make(FOLLOWING_V1, duration=duration, lead="constant")
    assert env.spec.max_episode_steps == steps
    assert gym.make(env.spec).unwrapped.settings.given() == env.unwrapped.settings.given()
    timed = gym.wrappers.TimeAwareObservation(env, normalize_time=True)
    timed.reset(seed=0)
    assert timed.step([0])[0][-1] == pytest.approx(1 / steps)


@pytest.mark.parametrize("env_id", [name for name in IDS if name not in CURRENT_IDS])
def test_ending_early_never_pays_in_the_older_ids(env_id):
    """No step that goes on is worth less than nothing, and a crash is."""
    env = gym.make_vec(env_id, 64)
    env.action_space.seed(0)
    env.reset(seed=0)
    steps = [env.step(np.clip(env.action_space.sample() + 0.7, -1, 1)) for _ in range(300)]
    rewards, crashed = (np.array([step[n] for step in steps]) for n in (1, 2))
    assert crashed.sum() > 60
    assert rewards[~crashed].min() >= -1e-12 > rewards[crashed].max()


@pytest.mark.parametrize("env_id", [BELIEF, BELIEF_V1, FOLLOWING, FOLLOWING_V1])
def test_scaled_observations_are_of_order_one(env_id):
    raw = gym.make_vec(env_id, 200)
    scaled, single = (
        drivesim.ScaleVectorObservation(raw),
        drivesim.ScaleObservation(gym.make(env_id)),
    )
    observations, _ = scaled.reset(seed=0)
    assert np.array_equal(observations[0], single.reset(seed=0)[0])
    for _ in range(30):
        observations = scaled.step(np.zeros(raw.action_space.shape))[0]
    assert 0.2 < np.sqrt((observations**2).mean()) < 2

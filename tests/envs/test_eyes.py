"""A person's limits on gaze, which all scenarios share."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import DRIVING, FOLLOWING_V1, LANE_V1, score, simulate, started

EVERYWHERE = pytest.mark.parametrize(
    ("env_id", "rate"), [(LANE_V1, 25), (FOLLOWING_V1, 10), (DRIVING, 25)]
)


def look(env, wishes):
    """Each step's gaze, whether the road was seen, and whether the task paid."""
    names = [column.name for column in env.unwrapped.observation_columns]
    still = [0] * (env.action_space.shape[0] - 1)
    steps = [env.step([*still, wish]) for wish in wishes]
    rows = [(s[4]["gaze"], s[0][names.index("seen")], s[4]["reward_glance"] > 0) for s in steps]
    return np.array(rows, int).T.tolist()


@EVERYWHERE
def test_nothing_is_seen_or_done_while_the_gaze_shifts(env_id, rate):
    env = started(env_id, display="H", gaze_shift=3 / rate, shortest_look=0)
    gaze, seen, working = look(env, [1] * 6 + [-1] * 5)
    assert gaze == [1] * 6 + [0] * 5
    assert seen == [0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1]
    assert working == [0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0]


@EVERYWHERE
def test_a_look_lasts_its_shift_and_the_shortest_look(env_id, rate):
    env = started(env_id, display="N", gaze_shift=1 / rate, shortest_look=3 / rate)
    assert look(env, [1, -1, -1, -1, -1, 1, 1, 1, 1])[0] == [3, 3, 3, 3, 0, 0, 0, 0, 3]


@pytest.mark.parametrize(("degrees", "blind"), [(6, 1), (30, 3), (55, 5)])
def test_the_shift_takes_20_ms_and_3_3_ms_a_degree(degrees, blind):
    env = started(LANE_V1, eccentricity={"N": degrees})
    assert look(env, [1] * 8)[2] == [0] * blind + [1] * (8 - blind)


@pytest.mark.parametrize(("degrees", "factor"), [(0, 1), (12, 2), (24, 5), (36, 10)])
def test_noise_follows_from_the_eccentricity_and_not_from_the_displays_name(degrees, factor):
    env = gym.make_vec(LANE_V1, 10_000, eccentricity={"N": degrees}, gaze_shift=0, duration=1)
    env.reset(seed=0)
    observations, *_, info = env.step(np.tile([0, 1], (10_000, 1)))
    assert observations[:, 2].all()
    errors = observations[:, :2] - np.column_stack([info["offset"], info["heading"]])
    assert errors.std(axis=0) == pytest.approx([0.16 * factor, 0.0037 * factor], rel=0.03)


@EVERYWHERE
@pytest.mark.parametrize("from_file", [False, True])
def test_imposed_glances_ignore_the_agents_wish(tmp_path, env_id, rate, from_file):
    (tmp_path / "looks.csv").write_text("duration\n0.6\n")
    glances = str(tmp_path / "looks.csv") if from_file else 0.6
    env = started(env_id, display="C", glances=glances, road_look=0.4)
    cycle = [0] * round(0.4 * rate) + [2] * round(0.6 * rate)
    assert look(env, [1, -1] * rate)[0] == cycle * 2


def test_longer_imposed_glances_make_a_lane_keeper_wander_more():
    brief, long = (
        score("lane-keeping", "slqg", glances=seconds, road_look=1, episodes=100)
        for seconds in (0.6, 2.4)
    )
    assert (brief["glance_median"], long["glance_median"]) == pytest.approx((0.6, 2.4))
    assert long["sdlp"] > 1.3 * brief["sdlp"]


def test_measures_cover_the_task_and_two_seconds_after_it(tmp_path):
    task = {"task_time": 3, "duration": 40, "episodes": 3}
    result, table = simulate(tmp_path / "t.csv", "lane-keeping", "slqg", **task)
    for (_, drive), row in zip(table.groupby("episode"), result.episodes.itertuples(), strict=True):
        covered = drive[drive["time"] < row.task_duration + 2.01]
        assert 3 < row.task_duration < 30
        assert row.sdlp == pytest.approx(covered["offset"].std(ddof=0))

"""Steering, pedals and gaze at once."""

import numpy as np
import pandas as pd
import pygame
import pytest
from helpers import DRIVING, FOLLOWING_V1, LANE_V1, finish, score, simulate, started, values

import drivesim

CALM = {"disturbance": (0, 0), "curvature": 0}
WALL = {"lead": "constant", "lead_speed": 0, "speed": 20, "gap": 30, "duration": 3}


@pytest.mark.parametrize(
    ("offset", "width", "hit"),
    [(0, 1.8, True), (-1.75, 1.8, True), (1.85, 1.8, False), (-1.85, 1.8, False), (1.85, 2, True)],
)
def test_contact_needs_the_cars_to_overlap_sideways(offset, width, hit):
    env = started(DRIVING, options={"offset": offset}, vehicle_width=width, **CALM, **WALL)
    info = finish(env, [0, 0, -1])[-1][4]
    assert (info["collided"], info["hit_lead"]) == (hit, hit)
    if hit:
        assert (info["impact_time"], info["impact_speed"]) == pytest.approx((1.5, 20))


def test_the_car_moves_as_in_each_scenario_alone():
    braking = {"lead": "brake", "brake_at": 0.4, "speed": 20, "gap": 40, "duration": 4}
    both, alone = (
        finish(started(DRIVING, **CALM, **braking), [0, -0.2, -1])[-1][4],
        finish(started(FOLLOWING_V1, **braking), [-0.2])[-1][4],
    )
    for name in ("gap", "speed", "lead_speed"):
        assert both[name] == pytest.approx(alone[name])
    steady = CALM | {"speed": 25, "duration": 1}
    both, alone = (
        finish(started(DRIVING, lead="constant", **steady), [0.1, 0, -1])[-1][4],
        finish(started(LANE_V1, **steady), [0.1, -1])[-1][4],
    )
    for name in ("offset", "heading", "wheel_angle"):
        assert both[name] == pytest.approx(alone[name])


def test_a_car_at_a_standstill_stays_where_it_is():
    steps = finish(started(DRIVING, lead="constant", speed=9, duration=5), [0, -1, -1])
    assert len({(s[4]["speed"], s[4]["offset"], s[4]["heading"]) for s in steps[30:]}) == 1


def test_crashes_are_told_apart_and_counted_by_distance():
    rear = score("driving", "idle", episodes=2, **CALM, **WALL)
    assert (rear["rear_end_rate"], rear["run_off_rate"]) == (1, 0)
    swerving = drivesim.evaluate(
        "driving",
        lambda seen: np.tile([1, 0, -1], (len(seen), 1)),
        episodes=2,
        **CALM,
        **WALL | {"gap": 200},
    )
    off, metres = values(swerving), 20 * swerving.episodes["duration"][0]
    assert (off["rear_end_rate"], off["run_off_rate"]) == (0, 1)
    assert [off["run_offs_per_1000km"], off["departures_per_1000km"]] == pytest.approx(
        [1e6 / metres] * 2
    )


def test_behind_a_distant_lead_it_keeps_its_lane_and_glances_as_without_one():
    common = {"speed": 25, "duration": 30, "episodes": 300}
    alone = score("lane-keeping", "slqg", **common)
    joined = score("driving", "slqg+aida", lead="constant", headway=4, **common)
    for name in ("sdlp", "glance_median", "off_road_share"):
        assert joined[name] == pytest.approx(alone[name], rel=0.1), name


def test_without_a_task_it_follows_as_without_a_lane():
    alone = score("car-following", "aida", episodes=1000)
    joined = score("driving", "slqg+aida", display=None, conflict_share=0, episodes=1000)
    for name in ("time_headway", "min_ttc", "peak_deceleration", "jerk_sd"):
        assert joined[name] == pytest.approx(alone[name], rel=0.1), name


@pytest.mark.parametrize(
    ("scenario", "agent"), [("driving", "slqg+r157"), ("car-following", "r157")]
)
def test_a_close_lead_makes_glances_shorter_and_rarer(scenario, agent):
    steady = {"lead": "constant", "speed": 25, "display": "N", "episodes": 100}
    near, far = (score(scenario, agent, headway=headway, **steady) for headway in (0.6, 4))
    assert near["glance_median"] < far["glance_median"]
    assert near["glance_count"] < 0.95 * far["glance_count"]


def test_a_users_keeper_and_follower_each_see_their_own_scenario(tmp_path):
    widths = {"keeper": [], "follower": []}

    def keeper(seen):
        widths["keeper"].append(seen.shape[1])
        return np.tile([0.01, -1], (len(seen), 1))

    def follower(seen):
        widths["follower"].append(seen.shape[1])
        return np.full(len(seen), -0.5)

    env = started(DRIVING, **CALM, **WALL | {"duration": 2, "gap": 90})
    driver = drivesim.load_agent(
        drivesim.Joined(*map(drivesim.load_agent, (keeper, follower))), env
    )
    observation = env.reset(seed=0)[0]
    for _ in range(50):
        observation, *_, info = env.step(driver.act(observation))
    assert widths == {"keeper": [12] * 50, "follower": [4] * 20}
    assert (info["wheel_angle"], info["speed"]) == pytest.approx((0.02, 11))

    (tmp_path / "mine.py").write_text("def stop(seen):\n    return seen[:, 0] * 0 - 1")
    result = drivesim.evaluate("driving", f"slqg+{tmp_path}/mine.py:stop", episodes=1, **WALL)
    assert result.episodes["min_gap"][0] == pytest.approx(30 - 400 / 18)


@pytest.mark.parametrize("agent", ["aida+slqg", "slqg+slqg", "aida"])
def test_a_wrong_pair_is_explained(agent):
    with pytest.raises(drivesim.DrivesimError, match=r"lane keeper, then|drives car-following"):
        score("driving", agent, episodes=1)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("driving") / "people.csv"
    return path, *simulate(path, "driving", "slqg+idm", episodes=4, speed=22, duration=15)


def test_a_recording_with_steering_and_gaps_reads_and_measures_as_driving(recorded):
    path, result, table = recorded
    read = drivesim.read_recording(path)
    assert read[["offset", "gap"]].to_numpy() == pytest.approx(table[["offset", "gap"]].to_numpy())
    shared = ["sdlp", "glance_max", "min_ttc", "time_headway", "distance"]
    pd.testing.assert_frame_equal(drivesim.measure(path).episodes[shared], result.episodes[shared])


def test_agents_drive_it_beside_the_recorded_person(recorded):
    path, result, _ = recorded
    again = drivesim.evaluate("driving", ["slqg+idm", "slqg+r157"], data=path)
    for name in ("sdlp", "time_headway", "off_road_share"):
        assert values(again, "recorded")[name] == pytest.approx(values(result)[name], rel=1e-3), (
            name
        )
    assert values(again, "slqg+idm")["ade_iqm"] < 0.2 * values(again, "slqg+r157")["ade_iqm"]


def test_a_recording_and_a_run_with_and_without_assistance_replay(recorded, tmp_path):
    def still(name, source, **options):
        drivesim.replay(source, 0, video=tmp_path / name, start=1.4, **options)
        return pygame.surfarray.array3d(pygame.image.load(tmp_path / name))

    assert still("person.png", recorded[0]).std() > 20
    drivesim.evaluate(
        "driving", "slqg+idm", assist="fcw+aeb", episodes=1, out=tmp_path / "run", **WALL
    )
    one, both = (
        still("one.png", tmp_path / "run"),
        still("both.png", tmp_path / "run", unassisted=True),
    )
    assert (one != both)[:, 52:].any()

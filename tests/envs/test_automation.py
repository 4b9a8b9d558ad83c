"""Automation, its failures, and the drivers who supervise it."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import DRIVING_V1, FOLLOWING_V2, LANE_V2, finish, score, started

import drivesim
from drivesim import DrivesimError

MANUAL, ENGAGED, REQUESTING, FAILED, STOPPING = range(5)
STOP = {"lead": "brake", "speed": 25, "headway": 1.5, "deceleration": 4, "brake_at": 4}


def hands_off(env_id, **settings):
    """Each key of `info` at every step of a drive in which the driver does nothing."""
    env = started(env_id, **settings)
    action = np.zeros(env.action_space.shape)
    infos = [step[4] for step in finish(env, action)]
    return {key: np.array([info[key] for info in infos]) for key in infos[0]}


@pytest.mark.parametrize("headway", [1.0, 2.2])
def test_cruise_control_settles_at_its_headway_or_its_set_speed(headway):
    steady = {"lead": "constant", "speed": 28, "gap": 45, "duration": 150, "assist": "acc"}
    found = hands_off(FOLLOWING_V2, acc_headway=headway, **steady)
    assert found["gap"][-1] == pytest.approx(np.hypot(7, 28 * headway), rel=0.01)
    assert not found["intervening"].any()
    assert hands_off(FOLLOWING_V2, acc_speed=22, **steady)["speed"][-1] == pytest.approx(22)


def test_cruise_control_keeps_its_limits_even_if_it_then_crashes():
    found = hands_off(FOLLOWING_V2, assist="acc", **STOP | {"deceleration": 8})
    assert found["collided"][-1]
    assert found["acceleration"][found["speed"] > 20].min() == pytest.approx(-3.5, abs=0.25)
    assert found["acceleration"].min() >= -5
    for lead in ("traffic", "stop-and-go"):
        alone = score("car-following", "idle", assist="acc", lead=lead, episodes=200, duration=60)
        assert alone["collision_rate"] == 0


def test_lane_centring_holds_a_bend_within_its_limit():
    bend = {"assist": "lcc", "speed": 25, "display": None}
    assert np.abs(hands_off(LANE_V2, curvature=0.002, **bend)["offset"]).max() < 0.5
    assert hands_off(LANE_V2, curvature=0.006, **bend)["collided"][-1]  # It needs 3.75 m/s².


@pytest.mark.parametrize("action", [[0, -0.5, -1], [0.2, 0, -1]])
def test_braking_or_steering_ends_level_2_at_once(action):
    env = started(DRIVING_V1, assist="l2", lead="constant", speed=20)
    assert env.step([0, 0, -1])[4]["automation"] == ENGAGED
    info = env.step(action)[4]
    assert (info["automation"], info["acceleration"]) == (MANUAL, pytest.approx(9 * action[1]))
    assert env.step([0, 0, -1])[4]["automation"] == MANUAL
    assert env.reset()[1]["automation"] == ENGAGED


def test_the_accelerator_overrides_cruise_control_only_while_it_is_pressed():
    env = started(FOLLOWING_V2, assist="acc", lead="constant", speed=20, gap=20)
    info = env.step([0.5])[4]
    assert (info["automation"], info["acceleration"]) == (ENGAGED, pytest.approx(2))
    assert env.step([0])[4]["acceleration"] < 0


def test_emergency_braking_wins_over_cruise_control_in_either_order():
    hard = STOP | {"deceleration": 7}
    one, other = (hands_off(FOLLOWING_V2, assist=x, **hard) for x in ("acc+aeb", "aeb+acc"))
    assert one["acceleration"].min() == pytest.approx(-8)
    assert np.array_equal(one["gap"], other["gap"])


def test_an_unanswered_request_stops_the_car():
    steady = {"lead": "constant", "speed": 20, "gap": 31}
    found = hands_off(FOLLOWING_V2, assist="acc", failure="request", failure_at=2, **steady)
    assert np.flatnonzero(found["warning"] & 8)[0] == 20
    assert found["automation"][[19, 20, 119, 120]].tolist() == [1, 2, 2, STOPPING]
    assert found["speed"][-1] == 0
    assert found["acceleration"].min() >= -4


def test_a_silent_failure_comes_with_the_conflict_and_tells_nobody():
    found = hands_off(FOLLOWING_V2, assist="acc", failure="silent", **STOP)
    assert found["automation"][[39, 40]].tolist() == [ENGAGED, FAILED]
    assert not found["warning"].any()
    assert found["impact_time"][-1] == pytest.approx(4 + (2 * 38 / 4) ** 0.5, abs=0.1)


def test_one_half_of_level_2_can_fail_alone():
    failing = {"assist": "l2", "failure": "silent", "failure_at": 1, **STOP, "deceleration": 2}
    assert hands_off(DRIVING_V1, failure_of="acc", **failing)["hit_lead"][-1]
    found = hands_off(DRIVING_V1, failure_of="lcc", failure_drift=0.5, **failing)
    assert found["collided"][-1]
    assert not found["hit_lead"][-1]


@pytest.mark.parametrize(
    ("env_id", "settings", "message"),
    [
        (FOLLOWING_V2, {"failure": "silent"}, "failure needs automation"),
        (FOLLOWING_V2, {"assist": "acc", "failure_at": 3}, "failure_at needs failure="),
        (FOLLOWING_V2, {"assist": "l2"}, "use the scenario driving"),
        (DRIVING_V1, {"assist": "l2+acc"}, "has acc twice"),
        (LANE_V2, {"assist": "lcc", "failure": "silent", "failure_at": "conflict"}, "stages one"),
        (LANE_V2, {"assist": "lcc", "failure": "silent", "failure_at": 99}, "after the episode"),
        (LANE_V2, {"dms_rule": "addw"}, "dms_rule needs assist=dms"),
        (LANE_V2, {"assist": "dms", "dms_angle": 20}, "needs dms_rule=addw"),
        (DRIVING_V1, {"assist": "ldw", "radar_noise": 1}, "radar_noise needs assist=acc or aeb"),
    ],
)
def test_combinations_that_make_no_sense_are_refused(env_id, settings, message):
    with pytest.raises(DrivesimError, match=message):
        gym.make(env_id, **settings)


def takeovers(**settings):
    return drivesim.evaluate("driving", assist="l2", episodes=300, duration=10, **STOP, **settings)


def test_take_over_times_are_like_peoples_and_in_their_order():
    attentive, busy, silent = (
        takeovers(display=display, failure=failure).episodes["takeover_time"]
        for display, failure in ((None, "request"), ("N", "request"), ("N", "silent"))
    )
    assert attentive.quantile([0.1, 0.5, 0.9]).tolist() == pytest.approx(
        [0.86, 1.17, 1.8], rel=0.12
    )
    assert attentive.median() + 0.1 < busy.median() < silent.median() - 0.5


def test_supervising_drivers_leave_working_automation_alone_and_look_away_more():
    ordinary = {"speed": 25, "episodes": 200, "conflict_share": 0}
    manual, level_2 = (score("driving", None, assist=x, **ordinary) for x in (None, "l2"))
    assert level_2["takeover_rate"] < 0.04
    assert 1.2 < level_2["glance_median"] / manual["glance_median"] < 1.6
    assert level_2["off_road_share"] > 1.2 * manual["off_road_share"]


@pytest.mark.parametrize("agent", ["aida-population", "idm"])
def test_a_supervisor_in_a_gymnasium_loop_drives_the_episode_of_evaluate(agent):
    failing = {"assist": "acc", "failure": "silent", "display": "N", "duration": 12, **STOP}
    run = drivesim.evaluate("car-following", agent, episodes=3, **failing)
    env = gym.make(FOLLOWING_V2, **failing)
    driver = drivesim.load_agent(agent, env)
    for episode in (1, 2):
        observation, _ = env.reset(seed=0, options={"episode": episode})
        modes, done = [], False
        while not done:
            observation, _, crashed, timed_out, info = env.step(driver.act(observation))
            modes.append(info["automation"])
            done = crashed or timed_out
        own = (modes.index(MANUAL) - modes.index(FAILED)) / 10
        assert own == pytest.approx(run.episodes["takeover_time"][episode])


def test_a_warning_hastens_the_braking_of_a_driver_who_is_already_looking():
    close = STOP | {"headway": 1.0, "deceleration": 7, "episodes": 300, "duration": 12}
    unwarned = score("car-following", None, **close)
    warned, unmoved = (
        score("car-following", None, assist="fcw", warning_urgency=x, **close) for x in (1.5, 1)
    )
    assert warned["time_to_brake"] < unwarned["time_to_brake"] == unmoved["time_to_brake"]
    assert warned["crashes_avoided"] > 0.2

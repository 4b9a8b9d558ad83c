"""The four rules of driver monitoring, the lockout, and sensors with flaws."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import DRIVING_V1, FOLLOWING_V2, score, started

REQUEST, ATTENTION, URGENT, LOCKED = 8, 16, 32, 64


def watched(pattern, env_id=FOLLOWING_V2, **settings):
    """Each key of `info` for eyes that are away and back for these seconds in turn."""
    usual = {"lead": "constant", "speed": 25, "gap": 40, "display": "N", "duration": 100}
    env = started(env_id, **{"assist": "dms"} | usual | settings)
    rate, action, infos = env.unwrapped.settings.rate, np.zeros(env.action_space.shape), []
    for turn, seconds in enumerate(pattern):
        action[-1] = -1 if turn % 2 else 1
        infos += [env.step(action)[4] for _ in range(round(seconds * rate))]
    return {key: np.array([info[key] for info in infos]) for key in infos[0]}


def first(flags, rate=10):
    return flags.argmax() / rate if flags.any() else None


@pytest.mark.parametrize(
    ("settings", "pattern", "seconds"),
    [
        ({"dms_rule": "ncap"}, [8], 3),
        ({"dms_rule": "ncap", "dms_glance": 4}, [8], 4),
        ({"dms_rule": "ncap", "display": "C"}, [8], None),
        ({"dms_rule": "ncap", "speed": 5}, [8], None),
        ({"dms_rule": "ncap"}, [2, 1] * 6, 14),  # Five glances add up to 10 s.
        ({"dms_rule": "ncap"}, [2, 2] * 9, None),
        ({"dms_rule": "ncap"}, [0.5, 1.5] * 40, None),  # No 30 s hold more than 7.5 s.
        ({"dms_rule": "addw"}, [8], 3.5),
        ({"dms_rule": "addw", "speed": 10}, [8], 6),
        ({"dms_rule": "addw", "eccentricity": {"N": 29}}, [8], None),
        ({"dms_rule": "addw"}, [3, 0.4] * 4, None),
        ({"dms_rule": "r171"}, [8], 5),
        ({"dms_rule": "r171"}, [4, 0.4] * 3, None),
        ({"dms_rule": "attend"}, [8], 2),
        ({"dms_rule": "attend", "display": "C"}, [8], 3),
        ({"dms_rule": "attend"}, [1.5, 0.6, 2], 3.1),  # The look refills 0.5 s.
        ({"dms_rule": "attend", "tracker_delay": 0.5}, [8], 2.5),
        ({"dms_rule": "attend", "tracker_dropout": 1}, [0.0, 5, 8], None),
    ],
)
def test_each_rule_warns_when_its_text_says(settings, pattern, seconds):
    assert first(watched(pattern, **settings)["warning"] & ATTENTION) == seconds


def test_r171_escalates_demands_control_and_stops_the_car():
    found = watched([35], DRIVING_V1, assist="l2+dms", dms_rule="r171")
    times = [first(found["warning"] & bit, 25) for bit in (ATTENTION, URGENT, REQUEST)]
    assert [*times, first(found["automation"] == 4, 25)] == pytest.approx([5, 8, 13, 18], abs=0.05)
    assert found["speed"][-1] == 0


def test_a_locked_display_does_no_work_until_the_road_has_been_watched():
    found = watched([3, 1.5, 1], assist="lockout")
    locked = np.flatnonzero(found["warning"] & LOCKED)
    assert (locked[0], locked[-1]) == (20, 39)
    assert found["reward_glance"][[19, -1]].all()
    assert not found["reward_glance"][locked].any()
    nearing = watched([1], assist="lockout", lead_speed=20, gap=26)
    assert first(nearing["warning"] & LOCKED) == 0.3  # The gap is then under 5 s at 5 m/s.


def test_an_own_system_can_lock_the_display_and_modelled_drivers_leave_it():
    def lock_when_fast(sensors, controls):
        return False, {"lock": sensors["speed"] > 20}

    drive = {"lead": "constant", "display": "N", "assist": lock_when_fast, "episodes": 20}
    slow, fast = (score("car-following", "idm", speed=x, **drive) for x in (15, 25))
    assert fast["task_share"] == 0
    assert fast["off_road_share"] < 0.02 < 0.3 < slow["task_share"]
    assert fast["warnings_per_hour"] == 0 < fast["interventions_per_hour"]


def sensed(names, seed=0, **settings):
    """What a system reads, `[name, step, row]`, while a lead pulls away at a steady 1 m/s."""
    log = []

    def note(sensors, controls):
        log.append([sensors[name] for name in names])
        return False, {}

    drive = {"lead": "constant", "speed": 20, "lead_speed": 21, "gap": 50, "display": "N"}
    envs = gym.make_vec(FOLLOWING_V2, 200, assist=note, **drive, **settings)
    envs.reset(seed=seed)
    for _ in range(200):
        envs.step(np.tile([0, -1], (200, 1)))
    return np.array(log).transpose(1, 0, 2)


def test_a_sensor_has_the_noise_the_delay_and_the_dropout_that_are_set():
    truth = 50 + np.arange(200)[:, None] / 10
    errors = sensed(["gap"], radar_noise=2)[0] - truth
    assert (errors.mean(), errors.std()) == pytest.approx((0, 2), abs=0.12)
    assert np.mean(errors[10:] * errors[:-10]) / 4 == pytest.approx(np.exp(-1), abs=0.06)
    assert np.array_equal(errors, sensed(["gap"], radar_noise=2)[0] - truth)
    assert not np.allclose(errors, sensed(["gap"], 1, radar_noise=2)[0] - truth)
    assert (truth - sensed(["gap"], radar_delay=0.4)[0])[4:] == pytest.approx(0.4)
    is_stale = np.diff(sensed(["gap"], radar_dropout=0.3)[0], axis=0) == 0
    assert is_stale[20:].mean() == pytest.approx(0.3, abs=0.03)


def test_a_noisy_tracker_misplaces_the_gaze_and_gives_false_alarms():
    angle, gaze = sensed(["gaze_angle", "gaze"], tracker_noise=15)
    assert np.array_equal(gaze == 3, angle > 19)
    attentive = {"assist": "dms", "dms_rule": "attend", "episodes": 200}
    assert score("car-following", "idm", tracker_noise=20, **attentive)["warnings_per_hour"] > 1

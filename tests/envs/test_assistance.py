"""Warnings and interventions against hand calculations."""

import inspect

import numpy as np
import pytest
from helpers import DRIVING, FOLLOWING_V1, LANE_V1, finish, score, started, values

import drivesim
from drivesim import AgentError, DrivesimError

WALL = {"lead": "constant", "lead_speed": 0, "speed": 20, "gap": 80.3, "duration": 8}
CALM = {"disturbance": (0, 0), "curvature": 0, "speed": 25, "duration": 6}
AHEAD = pytest.mark.parametrize(
    ("env_id", "rate", "road"),
    [(FOLLOWING_V1, 10, {}), (DRIVING, 25, {"disturbance": (0, 0), "curvature": 0})],
)
ACROSS = pytest.mark.parametrize(
    ("env_id", "lead"), [(LANE_V1, {}), (DRIVING, {"lead": "constant", "gap": 200})]
)


def idling(env_id, options=None, **settings):
    """Each column of `info`, and the last of the observation, with hands and feet off."""
    env = started(env_id, options=options, **settings)
    steps = finish(env, np.zeros(env.action_space.shape))
    columns = {key: np.array([step[4][key] for step in steps]) for key in steps[0][4]}
    return columns | {"observed": np.array([step[0][-1] for step in steps])}


def first_step(seconds, latency, rate):
    """The step that starts a latency after the first to start beyond this moment."""
    return int(np.ceil(seconds * rate)) + round(latency * rate)


@AHEAD
@pytest.mark.parametrize(("ttc", "latency"), [(2.4, 0), (1.5, 0.4)])
def test_fcw_warns_at_its_time_to_collision_and_does_not_brake(env_id, rate, road, ttc, latency):
    found = idling(env_id, assist="fcw", fcw_ttc=ttc, fcw_latency=latency, **WALL, **road)
    assert found["warning"].argmax() == first_step(80.3 / 20 - ttc, latency, rate)
    assert np.array_equal(found["observed"], found["warning"])
    assert found["impact_speed"][-1] == pytest.approx(20)


def test_fcw_allows_for_the_leads_braking():
    lead = {"lead": "brake", "brake_at": 0, "deceleration": 4, "speed": 30, "gap": 33}
    found = idling(FOLLOWING_V1, assist="fcw", fcw_ttc=2, fcw_latency=0, **lead)
    assert found["warning"].argmax() == first_step((2 * 33 / 4) ** 0.5 - 2, 0, 10)


@AHEAD
@pytest.mark.parametrize(("ttc", "braking"), [(2.0, 8), (1.0, 6)])
def test_aeb_stops_or_slows_the_car_as_kinematics_say(env_id, rate, road, ttc, braking):
    aeb = {"assist": "aeb", "aeb_ttc": ttc, "aeb_latency": 0.2, "aeb_deceleration": braking}
    found, start = idling(env_id, **aeb, **WALL, **road), first_step(80.3 / 20 - ttc, 0.2, rate)
    left = 80.3 - 20 * start / rate - 20**2 / (2 * braking)
    assert found["intervening"].argmax() == start
    assert found["collided"][-1] == (left < 0)
    if left > 0:
        assert (found["gap"][-1], found["speed"][-1]) == pytest.approx((left, 0))
    else:
        assert found["impact_speed"][-1] == pytest.approx((-2 * braking * left) ** 0.5)


def test_aeb_never_weakens_the_drivers_own_braking():
    env = started(FOLLOWING_V1, assist="aeb", aeb_deceleration=3, **WALL | {"gap": 15})
    assert finish(env, [-1])[-1][4]["impact_speed"] == pytest.approx((400 - 18 * 15) ** 0.5)


@ACROSS
@pytest.mark.parametrize("side", [1, -1])
def test_ldw_warns_at_its_time_to_line(env_id, lead, side):
    ldw = {"assist": "ldw", "ldw_tlc": 0.6, "ldw_latency": 0.2}
    found = idling(env_id, {"heading": side * 0.02}, **ldw, **CALM, **lead)
    assert found["warning"].argmax() == first_step(0.925 / 0.5 - 0.6, 0.2, 25)
    assert found["observed"].max() == 2
    assert found["offset"][-1] == pytest.approx(side * 3)


@ACROSS
@pytest.mark.parametrize("limit", [0.5, 1.5])
def test_lka_turns_the_car_back_within_its_limit(env_id, lead, limit):
    lka = {"assist": "lka", "lka_tlc": 0.9, "lka_latency": 0, "lka_limit": limit}
    found = idling(env_id, {"heading": 0.02}, **lka, **CALM | {"duration": 2.4}, **lead)
    assert found["intervening"].argmax() == first_step(0.925 / 0.5 - 0.9, 0, 25)
    assert 0.6 * limit < np.abs(25**2 * 0.02 * found["wheel_angle"]).max() <= limit
    assert 0.48 + 0.5**2 / (2 * limit) < found["offset"].max() < 0.925


def test_lka_leaves_a_drifting_car_on_the_road():
    found = idling(LANE_V1, {"heading": 0.02}, assist="lka", **CALM | {"duration": 30})
    assert not found["collided"].any()


def test_systems_are_off_below_their_speeds():
    slow = idling(LANE_V1, {"heading": 0.05}, assist="ldw+lka", **CALM | {"speed": 15})
    assert slow["departed"].any()
    assert not (slow["warning"] | slow["intervening"]).any()


@pytest.mark.parametrize("response", [0.3, 0.8])
def test_a_warning_ends_an_imposed_glance_after_the_response_time(response):
    away = {"display": "N", "glances": 10, "first_glance": 0}
    found = idling(FOLLOWING_V1, assist="fcw", warning_response=response, **away, **WALL)
    delay = ((found["gaze"] == 0).argmax() - found["warning"].argmax()) / 10
    assert delay == pytest.approx(response, abs=0.21)
    assert idling(FOLLOWING_V1, **away, **WALL)["gaze"].all()


def test_evaluate_sets_assistance_against_the_same_episodes_without_it():
    aeb = {"assist": "aeb", "aeb_latency": 0, "aeb_deceleration": 6, "episodes": 3}
    early, late = (score("car-following", "idle", aeb_ttc=t, **aeb, **WALL) for t in (2, 1))
    impact = (20**2 - 2 * 6 * (80.3 - 20 * 3.1)) ** 0.5
    names = ("unassisted_collision_rate", "crashes_avoided", "impact_speed_saved")
    assert [early[name] for name in names] == pytest.approx([1, 1, 20])
    assert [late[name] for name in names] == pytest.approx([1, 0, 20 - impact])


def test_departures_avoided_are_those_of_two_plain_runs():
    task = {"glances": 3, "road_look": 0.6, "episodes": 60}
    aided, plain = (score("lane-keeping", "slqg", assist=x, **task) for x in ("ldw+lka", None))
    assert aided["departures_avoided"] == pytest.approx(
        1 - aided["departures"] / plain["departures"]
    )
    assert aided["departures_avoided"] > 0.3


def test_an_earlier_warning_saves_more_distracted_drivers_and_warns_more_often():
    scene = {"lead": "conflict", "display": "N", "glances": 3, "assist": "fcw", "episodes": 300}
    early, late = (score("car-following", "aida", fcw_ttc=t, **scene) for t in (4, 1))
    assert early["unassisted_collision_rate"] == late["unassisted_collision_rate"]
    assert early["crashes_avoided"] > late["crashes_avoided"] + 0.1
    assert early["warnings_per_hour"] > late["warnings_per_hour"]


def cautious(sensors, controls):
    near = sensors["gap"] < 41
    return near, {"pedal": np.where(near, -1, controls["pedal"])}


def test_a_users_own_system_acts_in_a_loop_and_in_evaluate(tmp_path):
    found = idling(FOLLOWING_V1, assist=cautious, **WALL)
    assert (found["gap"][-1], found["observed"][-1]) == pytest.approx((40.3 - 400 / 18, 4))
    (tmp_path / "mine.py").write_text(f"import numpy as np\n{inspect.getsource(cautious)}")
    assist = f"fcw+{tmp_path}/mine.py:cautious"
    result = drivesim.evaluate("car-following", "idle", assist=assist, episodes=2, **WALL)
    assert result.episodes["min_gap"].tolist() == pytest.approx([40.3 - 400 / 18] * 2)
    assert values(result)["crashes_avoided"] == 1
    assert result.unassisted(0).collided


def test_warnings_per_hour_count_each_onset():
    def every_ten_seconds(sensors, controls):
        return sensors["time"] % 10 > 8, controls

    found = score("car-following", "idm", assist=every_ten_seconds, duration=30, episodes=4)
    assert (found["warnings_per_hour"], found["interventions_per_hour"]) == pytest.approx((360, 0))


@pytest.mark.parametrize(
    ("assist", "kind", "message"),
    [
        ("lka", DrivesimError, "unknown assistance in car-following"),
        (lambda sensors, controls: sensors["gpa"], AgentError, "KeyError: 'gpa'"),
        (lambda sensors, controls: (False, {"pedal": np.nan}), AgentError, "NaN"),
    ],
)
def test_faulty_assistance_is_explained(assist, kind, message):
    with pytest.raises(kind, match=message):
        idling(FOLLOWING_V1, assist=assist)


@pytest.mark.parametrize("kmh", [10, 30, 50, 80])
def test_default_braking_avoids_a_standing_car_and_the_warning_comes_first(kmh):
    wall = WALL | {"speed": kmh / 3.6, "gap": 4.03 * kmh / 3.6}
    found = idling(FOLLOWING_V1, assist="fcw+aeb", **wall)
    assert not found["collided"].any()
    assert found["speed"][-1] == 0
    assert 0 < found["warning"].argmax() <= found["intervening"].argmax() - 7

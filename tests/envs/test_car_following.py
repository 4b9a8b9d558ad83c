import gymnasium as gym
import numpy as np
import pytest
from helpers import FOLLOWING, finish, following_table, started
from hypothesis import example, given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("pedal", "acceleration"), [(1, 4), (0.5, 2), (0, 0), (-0.5, -4.5), (-7, -9)]
)
def test_the_pedal_is_linear_on_each_side(pedal, acceleration):
    info = started(FOLLOWING, speed=20).step([pedal])[4]
    assert info["speed"] == pytest.approx(20 + acceleration / 10)


@given(st.floats(0, 40))
def test_full_braking_stops_after_v_squared_over_2b_and_stays(speed):
    steps = finish(started(FOLLOWING, lead=[[0, 0]], speed=speed, gap=100, duration=6), [-1])
    assert steps[-1][4]["gap"] == pytest.approx(100 - speed**2 / 18, abs=1e-9)
    assert min(step[4]["speed"] for step in steps) == steps[-1][4]["speed"] == 0


@given(
    st.floats(0.001, 3),
    st.floats(0, 30),
    st.floats(-1, 1),
    st.floats(0, 30),
    st.floats(0, 30),
    st.floats(0.03, 0.9),
)
@example(0.005, 10.4, -1, 10, 10, 0.5)  # touches mid-step; the gap is positive at both ends
def test_contact_agrees_with_a_thousand_substeps(gap, speed, pedal, lead, later_lead, knot):
    env = started(FOLLOWING, lead=[[0, lead], [knot, later_lead]], speed=speed, gap=gap, duration=1)
    info = finish(env, [pedal])[-1][4]
    times = np.linspace(0, 1, 10_001)
    own = np.maximum(speed + pedal * (4 if pedal > 0 else 9) * times, 0)
    opening = np.interp(times, [0, knot], [lead, later_lead]) - own
    gaps = gap + np.append(0, np.cumsum(opening[1:] + opening[:-1])) * 0.5e-4
    if gaps.min() < -1e-4:
        first = (gaps <= 0).argmax()
        assert info["impact_time"] == pytest.approx(times[first], abs=2e-4)
        assert info["impact_speed"] == pytest.approx(
            np.interp(info["impact_time"], times, -opening), abs=0.03
        )
    elif gaps.min() > 1e-4:
        assert not info["collided"]
        assert info["gap"] == pytest.approx(gaps[-1], abs=1e-5)


def test_replaying_the_persons_accelerations_gives_the_recorded_gap():
    table = following_table(15)
    table["lead_speed"] += 0.1  # the file disagrees with itself a little
    env = started(FOLLOWING, data=table)
    infos = [env.step([a / (4 if a > 0 else 9)])[4] for a in np.diff(table["speed"]) * 10]
    for name in ("gap", "speed", "lead_speed"):
        assert [info[name] for info in infos] == pytest.approx(table[name][1:].tolist(), abs=1e-9)


def test_a_file_of_only_time_and_lead_speed_is_a_lead_profile(tmp_path):
    (tmp_path / "lead.csv").write_text("time,lead_speed\n0,10\n5,20\n20,20\n")
    steps = finish(started(FOLLOWING, data=tmp_path / "lead.csv", speed=5, gap=30), [0])
    assert (len(steps), steps[24][4]["lead_speed"]) == (200, pytest.approx(15))
    assert steps[-1][4]["gap"] == pytest.approx(30 + 75 + 300 - 100)


def lead_speeds(**settings):
    env = gym.make_vec(FOLLOWING, 1000, gap=1000, **settings)
    env.reset(seed=0)
    return np.array([env.step(-np.ones((1000, 1)))[4]["lead_speed"] for _ in range(300)])


def test_traffic_is_smooth_and_spans_standstill_to_motorway_speed():
    speeds = lead_speeds()
    acceleration = np.diff(speeds, axis=0) * 10
    assert -1e-9 < speeds.min() < 0.1 < 34.9 < speeds.max() < 35 + 1e-9
    assert -3.01 < acceleration.min() < -2.5
    assert 0.3 < acceleration.std() < 1
    assert np.abs(np.diff(acceleration, axis=0) * 10).max() < 6.5


def test_the_other_leads_do_what_their_names_say():
    assert not np.ptp(lead_speeds(lead="constant"), axis=0).any()
    expected = np.maximum(20 - 3 * np.maximum(np.arange(1, 301) / 10 - 2.05, 0), 0)
    assert lead_speeds(lead="brake", speed=20, deceleration=3, brake_at=2.05)[
        :, 0
    ] == pytest.approx(expected)
    queue = lead_speeds(lead="stop-and-go")
    assert np.mean((queue.min(axis=0) < 1e-6) & (queue[150:].max(axis=0) > 3)) > 0.7


def test_an_unseen_lead_keeps_its_last_readings():
    env = started(FOLLOWING, display="N", lead="brake", brake_at=0, speed=20)
    seen = env.step([0, -1])[0]
    blind, *_, info = [env.step([0.5, 1]) for _ in range(10)][-1]
    assert np.array_equal(blind[:3], seen[:3])
    assert (*blind[4:], blind[3]) == (0, 3, 3, pytest.approx(22))
    assert info["gap"] < seen[0] - 2


def test_a_display_that_is_never_looked_at_changes_nothing():
    plain, tasked = (
        finish(started(FOLLOWING), [0.05]),
        finish(started(FOLLOWING, display="H"), [0.05, -1]),
    )
    assert all(
        np.array_equal(a[0], b[0][:4]) and a[1] == b[1] for a, b in zip(plain, tasked, strict=True)
    )


def test_a_glance_at_the_cluster_sees_the_lead_noisily():
    env = gym.make_vec(FOLLOWING, 10_000, display="C", lead="constant", speed=20, gap=30)
    env.reset(seed=0)
    observations = env.step(np.tile([0, 1], (10_000, 1)))[0]
    assert (np.log(observations[:, 0] / 30).std(), observations[:, 1].std()) == pytest.approx(
        (0.15, 1.5), rel=0.03
    )


def test_glances_come_from_a_file_without_its_looks_at_the_road(tmp_path):
    (tmp_path / "g.csv").write_text("location,duration\nforward,9\ncenter stack,0.7\n")
    habit = {"glances": str(tmp_path / "g.csv"), "road_look": 0.3, "duration": 2}
    steps = finish(started(FOLLOWING, display="N", lead="constant", **habit), [0, -1])
    assert [step[4]["gaze"] for step in steps] == ([0] * 3 + [3] * 7) * 2


@pytest.mark.parametrize("seed", range(5))
def test_the_lead_can_brake_during_the_first_glance(seed):
    settings = {"display": "N", "lead": "brake", "brake_at": "glance", "speed": 20, "glances": 2}
    steps = finish(started(FOLLOWING, seed, **settings, first_glance=1, road_look=60), [0, 0])
    assert next(step[4] for step in steps if step[4]["lead_speed"] < 20)["gaze"] == 3

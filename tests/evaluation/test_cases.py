"""What-if studies on crash cases, against cases that can be worked out by hand."""

import math

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import FOLLOWING_V1, FOLLOWING_V2, following_table, score, values

import drivesim
from drivesim import DrivesimError


def case(name, speeds, seconds=5.0, **constants):
    """A lead whose speed runs linearly through the given ones."""
    time = np.arange(round(seconds * 10) + 1) / 10
    lead_speed = np.interp(time, np.linspace(0, seconds, len(speeds)), speeds)
    return pd.DataFrame({"episode": name, "time": time, "lead_speed": lead_speed, **constants})


def cases(*tables):
    return pd.concat(tables, ignore_index=True)


def first_round(data, agent="idle", **settings):
    count = data["episode"].nunique()
    run = drivesim.evaluate("car-following", agent, data=data, episodes=count, **settings)
    return run.episodes.set_index("recording")


def logistic(a, b, delta_v):
    return 1 / (1 + math.exp(-a - b * delta_v))


def test_a_lead_brakes_on_after_its_recording_and_the_crash_agrees_with_the_hand():
    # The lead loses 2 m/s², so the gap of 49 m is gone after 7 s, at 14 m/s.
    data = case("a", [20, 10], start_speed=20, start_gap=49, mass=1000, lead_mass=3000)
    found = first_round(data).loc["a"]
    assert found[["impact_time", "impact_speed"]].tolist() == pytest.approx([7, 14])
    assert found[["delta_v", "lead_delta_v"]].tolist() == pytest.approx([10.5, 3.5])
    front, rear = logistic(-4.9429, 0.3188, 10.5), logistic(-6.1818, 0.3315, 3.5)
    assert found["follower_injury_risk"] == pytest.approx(front)
    assert found["lead_injury_risk"] == pytest.approx(rear)
    assert found["injury_risk"] == pytest.approx(1 - (1 - front) * (1 - rear))


def test_every_case_is_driven_until_it_is_resolved():
    data = cases(
        case("stops", [10, 8], 1.0, start_speed=10, start_gap=75),  # It stands after 25 m.
        case("creeps up", [19, 19], 2.7, start_speed=20, start_gap=60),
        case("leaves", [10, 20], 5.0, start_speed=12, start_gap=30),
    )
    found = first_round(data)
    assert found.loc[["stops", "creeps up"], "impact_time"].tolist() == pytest.approx([10, 60])
    assert not found.loc["leaves", "collided"]
    assert found.loc["leaves", "duration"] == pytest.approx(5.1)
    cut_short = drivesim.evaluate("car-following", "idle", data=data, duration=20, episodes=3)
    assert any("was not over for idle when 33.3%" in note for note in cut_short.report["notes"])


def test_a_standing_lead_gets_an_approaching_follower_unless_something_says_otherwise():
    data = cases(case("a", [0, 0]), case("b", [0, 0]))
    drawn = drivesim.evaluate("car-following", "idle", data=data).episodes
    assert drawn["collided"].all()
    assert 10 < drawn["start_speed"].median() < 16
    assert first_round(data, speed=10, gap=80)["impact_time"].tolist() == pytest.approx([8, 8])
    partly = data.assign(start_speed=np.where(data["episode"] == "a", 20, np.nan))
    assert first_round(partly, speed=10, gap=80)["impact_time"].tolist() == pytest.approx([4, 8])
    with pytest.raises(DrivesimError, match="speed cannot be set together with data"):
        first_round(data.assign(start_speed=20), speed=10)


def test_a_speed_and_a_gap_in_the_first_row_are_the_start():
    data = case("a", [0, 0])
    data.loc[0, ["speed", "gap"]] = 10, 70
    assert first_round(data).loc["a", "impact_time"] == pytest.approx(7)


def test_a_long_lead_profile_and_the_older_ids_are_ordinary_drives():
    cycle = case("cycle", [0, 10, 0], 60)
    assert first_round(cycle).loc["cycle", ["start_speed", "duration"]].tolist() == [0, 60]
    short = case("a", [0, 0])
    assert gym.make(FOLLOWING_V1, data=short).reset(seed=0)[1]["speed"] == 0
    assert gym.make(FOLLOWING_V2, data=short).reset(seed=0)[1]["speed"] > 0


def test_whole_weights_give_what_repeating_the_cases_gives():
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 5, 14)
    weights[0] = 1
    tables = [
        case(f"c{n}", [15, rng.uniform(0, 15)], start_speed=15, start_gap=rng.uniform(4, 25))
        for n in range(len(weights))
    ]
    weighted = cases(*(x.assign(weight=0.37 * w) for x, w in zip(tables, weights, strict=True)))
    copies = [(x, k) for x, w in zip(tables, weights, strict=True) for k in range(w)]
    repeated = cases(*(x.assign(episode=x["episode"] + f"-{k}") for x, k in copies))
    blind = {"display": "N", "sensor_noise": {"N": None}, "threat_looming": None, "assist": "aeb"}
    blind |= {"glances": 2.5, "first_glance": 0, "road_look": 1, "aeb_deceleration": 4}

    def metrics(data):
        return score("car-following", "idm", data=data, episodes=data["episode"].nunique(), **blind)

    ours, oracle = metrics(weighted), metrics(repeated)
    assert 0 < ours["collision_rate"] < ours["unassisted_collision_rate"] < 1
    for name in oracle.keys() - {"warnings_per_hour", "interventions_per_hour"}:
        assert ours[name] == pytest.approx(oracle[name], rel=1e-6), name


def test_weights_enter_contrasts_intervals_and_any_number_of_episodes():
    data = cases(
        *(case(f"hit{n}", [0, 0], weight=3, start_speed=10) for n in range(10)),
        *(case(f"free{n}", [12, 12], weight=1, start_speed=10) for n in range(10)),
    )
    run = drivesim.evaluate("car-following", ["idm", "idle"], data=data, episodes=27, gap=60)
    assert values(run, "idle")["collision_rate"] == pytest.approx(0.75)
    difference = run.differences.set_index("metric").loc["collision_rate"]
    assert difference["value"] == pytest.approx(0.75)

    def width(table):
        found = drivesim.evaluate("car-following", "idle", data=table, episodes=20, gap=60).summary
        return found.set_index("metric").eval("high - low")["collision_rate"]

    lopsided = data.assign(weight=np.where(data["episode"].isin(["hit0", "free0"]), 100, 1))
    assert width(lopsided) > 1.5 * width(data.assign(weight=1))


def test_measure_weights_a_recording_of_people():
    near, far = following_table(episode="near"), following_table(episode="far")
    table = cases(near.assign(weight=1), far.assign(gap=far["gap"] + 30, weight=3))
    found = drivesim.measure(table)
    by_episode = found.episodes.set_index("episode")["time_headway"]
    assert values(found)["time_headway"] == pytest.approx(by_episode["far"])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, -1, -1], "cannot be negative"),
        ([1, 1, None, None], "weight is missing"),
        ([None] * 4, "weight is missing"),
        ([1, 1, 2, 3], "episode b changes from 2 to 3"),
        ([0] * 4, "every weight is 0"),
    ],
)
def test_bad_weights_are_refused(weights, message, tmp_path):
    table = cases(case("a", [5, 5], 0.1), case("b", [5, 5], 0.1)).assign(weight=weights)
    table.to_csv(tmp_path / "cases.csv", index=False)
    with pytest.raises(DrivesimError, match=message):
        drivesim.read_recording(tmp_path / "cases.csv")


def test_a_weight_in_kilograms_is_no_statistical_weight():
    table = following_table().assign(**{"Weight (kg)": 80})
    assert "weight" not in drivesim.read_recording(table)


def test_own_injury_curves_and_masses():
    crash = {"lead": "constant", "lead_speed": 0, "speed": 12, "gap": 10, "episodes": 2}
    curves = {"follower": [[0, 0], [10, 0.5]], "lead": (-3, 0.5)}
    found = score("car-following", "idle", mass=2000, lead_mass=1000, injury_curves=curves, **crash)
    assert found["delta_v"] == pytest.approx(4)
    assert found["follower_injury_risk"] == pytest.approx(0.2)
    assert found["lead_injury_risk"] == pytest.approx(logistic(-3, 0.5, 8))
    serious = score("car-following", "idle", injury_curves="mais3", **crash)
    assert serious["follower_injury_risk"] == pytest.approx(logistic(-6.9774, 0.3624, 6))
    with pytest.raises(DrivesimError, match="mass needs evaluate"):
        gym.make(FOLLOWING_V2, mass=2000)


def test_injuries_avoided_counts_a_milder_crash():
    crash = {"lead": "constant", "lead_speed": 0, "speed": 20, "gap": 60, "episodes": 2}
    run = drivesim.evaluate("car-following", "idle", assist="aeb", aeb_ttc=0.9, **crash)
    unaided = score("car-following", "idle", **crash)["injury_risk"]
    assert values(run)["crashes_avoided"] == 0
    assert values(run)["injuries_avoided"] == pytest.approx(
        1 - values(run)["injury_risk"] / unaided
    )
    assert values(run)["injuries_avoided"] > 0.3


def gazes(steps, **settings):
    """Whether the eyes are away, `[step, episode]`, with one imposed glance over the conflict."""
    settings |= {"display": "N", "first_glance": "conflict", "road_look": 60}
    envs = gym.make_vec(FOLLOWING_V2, 2000, threat_looming=None, **settings)
    infos = [envs.reset(seed=0)[1], *(envs.step(np.zeros((2000, 2)))[4] for _ in range(steps))]
    return np.array([info["gaze"] for info in infos]) > 0


def test_the_conflict_falls_in_a_glance_as_a_random_moment_would():
    away = gazes(80, lead="brake", brake_at=4, deceleration=0.5, gap=80, glances=[1, 3])
    assert away[40:42].all()
    lengths = away.sum(axis=0)
    assert set(lengths) == {10, 30}
    assert (lengths == 30).mean() == pytest.approx(0.75, abs=0.03)
    left = away[41:, lengths == 30].sum(axis=0)
    assert (left.min(), left.max(), left.mean()) == pytest.approx((1, 29, 15), abs=0.6)


@pytest.mark.parametrize(
    ("settings", "step"),
    [
        ({"lead": "constant", "lead_speed": 0, "speed": 10, "gap": 80}, 30),
        ({"data": case("a", [20, 20, 20, 16, 12, 8]), "speed": 20, "gap": 90}, 20),
        ({"data": case("a", [10, 10]), "speed": 20, "gap": 90}, 40),
        ({"data": case("a", [0, 0])}, 0),
    ],
)
def test_a_conflict_begins_with_the_braking_or_five_seconds_from_a_collision(settings, step):
    away = gazes(step + 8, glances=0.4, **settings)
    assert np.flatnonzero(away.all(axis=1)).tolist() == [step, step + 1]


def test_a_glance_over_the_conflict_needs_a_conflict():
    with pytest.raises(DrivesimError, match="first_glance needs a conflict"):
        gym.make(FOLLOWING_V2, display="N", glances=2, first_glance="conflict")


def test_a_glance_file_keeps_its_drivers_apart_and_gets_one_verdict(tmp_path):
    # One driver in eight takes only long glances. Pooled, those would spread over everyone.
    rows = [(f"p{n}", 3.0 if n == 0 else 1.0) for n in range(8) for _ in range(2 + 30 * (n == 1))]
    pd.DataFrame(rows, columns=["Participant", "duration"]).to_csv(tmp_path / "g.csv", index=False)
    task = {"display": "N", "task_time": 7, "road_look": 1, "duration": 20, "lead": "constant"}
    run = drivesim.evaluate(
        "car-following", "idle", glances=tmp_path / "g.csv", threat_looming=None, **task
    )
    assert set(run.episodes["glance_max"]) == {1, 3}
    assert run.episodes.query("glance_max == 3")["glance_count"].max() == 3
    found = values(run)
    assert found["nhtsa_long_rate"] == pytest.approx(7 / 8, abs=0.03)
    # The same drivers fail two criteria, so a panel that passes one of them passes both.
    assert found["nhtsa_mean_pass"] < 0.9
    assert found["nhtsa_pass"] == pytest.approx(found["nhtsa_mean_pass"])
    assert any("The task passes NHTSA's rule" in note for note in run.report["notes"])


def test_excess_risk_is_against_the_same_drive_for_the_same_time():
    road = {"lane_width": 2.4, "speed": 25, "episodes": 60, "duration": 30}
    run = drivesim.evaluate("lane-keeping", "slqg-population", task_time=4, **road)
    calm = drivesim.evaluate("lane-keeping", "slqg-population", display=None, **road)
    expected = []
    for episode in range(12):
        steps = round(run.episodes["duration"][episode] * 25)
        over_line = np.abs(calm.drive(episode)["offset"][: steps + 1]) > 0.3
        expected.append(np.count_nonzero(np.diff(over_line.astype(int)) > 0))
    assert sum(expected) > 0
    assert run.episodes["departures_without_task"][:12].tolist() == expected
    extra = run.episodes["departures"] - run.episodes["departures_without_task"]
    assert values(run)["excess_departures"] == pytest.approx(extra.mean())


def test_a_crash_that_happens_without_the_task_too_is_no_excess():
    stop = {"lead": "brake", "brake_at": 1, "speed": 20, "headway": 1.2, "episodes": 8}
    task = {"display": "N", "task_time": 6, "glances": 8, "first_glance": 0}
    blind = {"sensor_noise": {"N": None}, "threat_looming": None}
    assert score("car-following", "idm", **stop, **task, **blind)["excess_collisions"] == 1
    careless = score("car-following", "idle", **stop, **task)
    assert (careless["collision_rate"], careless["excess_collisions"]) == (1, 0)


def test_the_crash_rate_is_the_exposure_times_the_risk_plus_ordinary_crashes():
    exposure = {"lead": "conflict", "conflicts_per_million_km": 120, "episodes": 200}
    glance = {"display": "N", "glances": 3, "first_glance": "conflict", "road_look": 60}
    late = score("car-following", "aida-population", **glance, **exposure)
    assert late["collision_rate"] > 0
    assert late["crashes_per_million_km"] == pytest.approx(120 * late["collision_rate"])
    careless = score("car-following", "idle", **exposure)
    ordinary = drivesim.evaluate("car-following", "idle", episodes=200).episodes
    from_ordinary = 1e9 * ordinary["collided"].sum() / ordinary["distance"].sum()
    expected = 120 * careless["collision_rate"] + from_ordinary
    assert careless["crashes_per_million_km"] == pytest.approx(expected)


def test_the_what_if_study_takes_cases_and_replays_them(tmp_path):
    data = cases(*(case(f"c{n}", [15, 15, 0], weight=n + 1) for n in range(12)))
    swept = drivesim.evaluate("what-if", data=data, glances=[2, 4], episodes=240)
    found = swept.summary.fillna({"display": "none", "assist": "none"}).set_index(
        ["display", "assist", "metric"]
    )["value"]
    assert found["N", "none", "injury_risk"] > found["none", "none", "injury_risk"]
    assert found["N", "fcw", "injuries_avoided"] > 0
    task = {"display": "N", "glances": [[1, 2], [3]], "first_glance": "conflict"}
    run = drivesim.evaluate("car-following", data=data, episodes=24, out=tmp_path, **task)
    assert np.allclose(drivesim.open_run(tmp_path).drive(17)["gap"], run.drive(17)["gap"])

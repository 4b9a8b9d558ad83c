import numpy as np
import pandas as pd
import pytest
from helpers import simulate, values

import drivesim
from drivesim import DrivesimError
from drivesim.core.longitudinal import CAR_LENGTH

ON_GAP, ON_SPEED, HEADWAY = 0.2, 0.3, 1.0


@drivesim.driver
def linear(gap, relative_speed, speed):
    return ON_GAP * (gap - 5 - HEADWAY * speed) + ON_SPEED * relative_speed


@drivesim.driver
def asleep(gap):
    return 0 * gap


@drivesim.driver
def braking(gap):
    return 0 * gap - 2


@pytest.mark.parametrize("period", [7.5, 15])
def test_a_linear_law_amplifies_a_sine_wave_as_its_transfer_function_says(tmp_path, period):
    time = np.arange(9001) / 10
    lead = pd.DataFrame({"time": time, "lead_speed": 20 + 0.5 * np.sin(2 * np.pi * time / period)})
    lead.to_csv(tmp_path / "sine.csv", index=False)
    result = drivesim.evaluate(
        "platoon", linear, data=tmp_path / "sine.csv", cars=3, gap=25, episodes=1
    )
    # An acceleration that is held for a step acts like a delay of half a step.
    s = 2j * np.pi / period
    held = np.exp(-0.05 * s)
    gain = abs(held * (ON_GAP + ON_SPEED * s)) / abs(
        s**2 + held * (ON_GAP + (ON_SPEED + ON_GAP * HEADWAY) * s)
    )
    assert values(result)["amplification"] == pytest.approx(gain**3, rel=0.02)


@pytest.mark.parametrize(
    ("agent", "settings"),
    [
        ("idm", {"lead": "stop-and-go"}),
        ("aida-population", {"lead": "conflict", "display": "N"}),
        ("aida-population", {"lead": "conflict", "display": "N", "assist": "fcw+aeb"}),
    ],
)
def test_a_platoon_of_one_is_car_following(agent, settings):
    settings = settings | {"episodes": 40, "duration": 20}
    alone = drivesim.evaluate("car-following", agent, **settings).episodes
    platoon = drivesim.evaluate("platoon", agent, cars=1, **settings).episodes
    for name in ("collided", "min_gap", "distance", "peak_deceleration", "impact_speed"):
        np.testing.assert_array_equal(platoon[name], alone[name], name)


def test_each_car_follows_the_one_ahead_and_a_ring_keeps_its_length(tmp_path):
    settings = {"cars": 12, "ring": 200, "duration": 60, "episodes": 2}
    _, table = simulate(tmp_path / "ring.parquet", "platoon", "aida-population", **settings)
    cars = table.pivot(index=["episode", "time"], columns="car")
    np.testing.assert_allclose((cars["gap"] + CAR_LENGTH).sum(axis=1), 200, atol=1e-6)
    np.testing.assert_allclose(cars["lead_speed"], np.roll(cars["speed"], 1, axis=1), atol=1e-9)
    assert cars["speed"].max(axis=None) > 2


def test_contact_within_the_platoon_is_exact_and_names_both_cars():
    lineup = [asleep, braking, asleep, asleep]
    result = drivesim.evaluate(
        "platoon", lineup=lineup, lead="constant", speed=20, gap=10, episodes=1, duration=10
    )
    crash = result.episodes.iloc[0]
    assert (crash["striking_car"], crash["struck_car"]) == (3, 2)
    assert crash["impact_time"] == pytest.approx(np.sqrt(10), abs=1e-5)
    assert crash["impact_speed"] == pytest.approx(2 * np.sqrt(10), abs=1e-5)
    assert "car 3 hit car 2" in " ".join(str(result).split())


def test_each_driver_is_drawn_separately_and_only_the_distracted_glance():
    settings = {"cars": 4, "lead": "constant", "display": "N", "episodes": 1, "duration": 40}
    drive = drivesim.evaluate("platoon", "aida-population", distracted=[1, 3], **settings).drive()
    away = drive["gaze"] != 0
    assert away.any(axis=0).tolist() == [True, False, True, False]
    assert (away[:, 0] != away[:, 2]).any()
    assert len(set(drive["gap"][-1].round(1))) == 4


def test_a_lineup_by_place_equals_the_list_and_a_full_share_equals_the_agent():
    def speeds(agent=None, **settings):
        result = drivesim.evaluate("platoon", agent, episodes=3, duration=30, **settings)
        return result.episodes["speed_sd"].tolist()

    assert speeds("aida", cars=3, lineup={2: "acc"}) == speeds(lineup=["aida", "acc", "aida"])
    assert speeds("aida", cars=3, lineup={"acc": 0}) == speeds("aida", cars=3)
    assert speeds(cars=3, lineup={"acc": 1}) == speeds("acc", cars=3)


def test_a_share_of_the_cars_gets_the_agent_in_places_that_vary(tmp_path):
    settings = {"cars": 8, "lead": "constant", "speed": 20, "gap": 60, "duration": 1}
    _, table = simulate(
        tmp_path / "mixed.parquet", "platoon", asleep, lineup={"idm": 0.25}, episodes=20, **settings
    )
    is_idm = table[table["time"] == 1].pivot(index="episode", columns="car")["speed"] != 20
    assert (is_idm.sum(axis=1) == 2).all()
    assert is_idm.any(axis=0).all()


def test_flow_is_speed_over_spacing():
    found = values(
        drivesim.evaluate("platoon", linear, cars=5, lead="constant", speed=20, gap=25, episodes=2)
    )
    assert found["flow"] == pytest.approx(3600 * 20 / (25 + CAR_LENGTH), rel=1e-5)
    assert "amplification" not in found


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"cars": 3, "lineup": ["idm", "idm"]}, "2 places, but the platoon has 3"),
        ({"cars": 3, "lineup": {4: "idm"}}, "no place 4"),
        ({"lineup": {"acc": 0.7, "idm": 0.6}}, "add up to 1.3"),
        ({"cars": 20, "ring": 100}, "too short for 20 cars"),
        ({"cars": 1001}, "1,000"),
        ({"ring": 300, "lead": "conflict"}, "a ring does not have"),
        ({"cars": 2, "lineup": {1: "slqg"}}, "slqg"),
        ({"distracted": 1}, "a display"),
    ],
)
def test_an_impossible_platoon_is_refused(settings, complaint):
    with pytest.raises(DrivesimError, match=complaint):
        drivesim.evaluate("platoon", "idm", episodes=1, **settings)


def test_a_simulated_platoon_reads_back_as_the_recorded_people(tmp_path):
    settings = {"cars": 3, "lead": "stop-and-go", "duration": 80, "episodes": 2}
    driven, _ = simulate(tmp_path / "platoon.csv", "platoon", "gipps", **settings)
    read = drivesim.evaluate("platoon", "idm", data=tmp_path / "platoon.csv", episodes=2)
    for name in ("amplification", "flow", "speed_sd"):
        assert values(read, "recorded")[name] == pytest.approx(values(driven)[name], rel=1e-3)
    assert "the 2 episodes as independent" in str(drivesim.measure(tmp_path / "platoon.csv"))


def test_the_people_s_amplification_is_that_of_their_file(data):
    table = pd.read_csv(data / "platoons/acc-train.csv")

    def waves(car, column):
        runs = table[table["car"] == car].groupby("episode")[column]
        return sum((run - run.rolling(301, center=True).mean()).std() for _, run in runs)

    result = drivesim.evaluate("platoon", "acc", data=data / "platoons/acc-train.csv", episodes=2)
    expected = waves(4, "speed") / waves(1, "lead_speed")
    assert values(result, "recorded")["amplification"] == pytest.approx(expected, rel=0.01)
    assert values(result)["amplification"] == pytest.approx(
        values(result, "recorded")["amplification"], rel=0.2
    )


def test_openacc_s_own_files_are_platoons(data):
    path = data / "formats/openacc/JRC-VC_280219_part2.csv"
    result = drivesim.evaluate("platoon", "idm", data=path, episodes=1)
    assert result.report["scenario"]["cars"] == 4
    assert values(result, "recorded")["amplification"] > 1 > values(result)["amplification"]


def test_a_stored_run_replays_and_workers_change_nothing(tmp_path):
    settings = {"cars": 30, "lineup": {"acc": 0.3}, "duration": 40, "episodes": 160}
    result = drivesim.evaluate("platoon", "aida", workers=2, out=tmp_path / "run", **settings)
    assert result.report == drivesim.evaluate("platoon", "aida", workers=1, **settings).report
    opened = drivesim.open_run(tmp_path / "run")
    pd.testing.assert_frame_equal(opened.by_position, result.by_position)
    speeds = opened.drive(157)["speed"]
    assert speeds.std(axis=0).mean() == pytest.approx(result.episodes["speed_sd"][157], rel=1e-4)
    drivesim.replay(opened, episode=157, video=tmp_path / "platoon.mp4", end=1)
    assert (tmp_path / "platoon.mp4").stat().st_size > 1000


def test_a_lineup_in_a_study_file_runs_no_code(tmp_path):
    (tmp_path / "evil.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    study = tmp_path / "study.toml"
    study.write_text(
        f'scenario = "platoon"\n[settings]\nlineup = ["idm", "{tmp_path}/evil.py:agent"]\n'
    )
    with pytest.raises(DrivesimError):
        drivesim.evaluate(study, episodes=1)
    assert not (tmp_path / "ran").exists()


def test_cars_start_at_their_own_gaps_so_a_stable_law_damps_a_small_dip():
    dip = [[0, 20], [30, 20], [33, 19], [36, 20]]
    settled = drivesim.evaluate("platoon", "idm", lead=dip, episodes=6)
    assert values(settled)["amplification"] < 0.5
    drawn = drivesim.evaluate("platoon", "idm", lead=dip, episodes=6, lead_in=0)
    assert values(drawn)["amplification"] > 1
    first = drivesim.evaluate("platoon", linear, lead="constant", speed=20, episodes=1).drive(0)
    np.testing.assert_allclose(first["gap"][0], 5 + HEADWAY * 20, atol=0.05)


def test_recorded_crashes_count_however_early_they_come(tmp_path):
    settings = {"lineup": [asleep, braking, asleep], "lead": "constant", "speed": 20}
    simulate(tmp_path / "crashes.csv", "platoon", None, gap=[5, 40, 150], episodes=8, **settings)
    read = drivesim.evaluate("platoon", "idm", data=tmp_path / "crashes.csv", episodes=8)
    assert values(read, "recorded")["collision_rate"] == 1
    assert read.episodes["recording"].nunique() == 8


def test_cruise_control_never_looks_away():
    settings = {"cars": 3, "episodes": 3, "duration": 40}
    plain = drivesim.evaluate("platoon", "acc", **settings)
    glancing = drivesim.evaluate("platoon", "acc", display="N", glances=3, **settings)
    assert values(glancing)["speed_sd"] == values(plain)["speed_sd"]


def test_only_the_first_lead_has_the_lead_s_mass():
    settings = {"lead": "constant", "speed": 20, "gap": 10, "episodes": 1, "lead_mass": 30_000}
    crash = drivesim.evaluate("platoon", lineup=[braking, asleep], **settings).episodes.iloc[0]
    assert crash["agent"] == "lineup"
    assert crash["delta_v"] == pytest.approx(crash["impact_speed"] / 2)

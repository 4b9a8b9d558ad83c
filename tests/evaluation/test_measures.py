"""Each measure against a plain computation on the written trajectories."""

import numpy as np
import pandas as pd
import pytest
from helpers import following_table, score, simulate, values
from scipy import signal, stats

import drivesim
from drivesim.data.drive import stretches


def reversals(wheel):
    smooth = signal.filtfilt(*signal.butter(2, 0.6, fs=25), wheel, padlen=0)
    turns = smooth[[0, *np.flatnonzero(np.diff(smooth)[1:] * np.diff(smooth)[:-1] <= 0) + 1]]
    count = 0
    for side in (turns, -turns):
        lowest = side[0]
        for value in side:
            count += value - lowest > np.radians(3)
            lowest = value if value - lowest > np.radians(3) else min(lowest, value)
    return count


@pytest.mark.parametrize(
    "agent", ["slqg", "random"]
)  # the second crashes early, so rows are padded
def test_lane_measures(tmp_path, agent):
    result, table = simulate(tmp_path / "t.csv", "lane-keeping", agent, episodes=12, display="H")
    for (_, drive), row in zip(table.groupby("episode"), result.episodes.itertuples(), strict=True):
        y, wheel, away = (
            drive["offset"].to_numpy(),
            drive["wheel_angle"].to_numpy(),
            drive["gaze"] != "R",
        )
        assert row.duration == pytest.approx(drive["time"].max())
        assert row.sdlp == pytest.approx(y.std())
        assert row.departures == len(stretches(np.abs(y) > 0.925))
        assert row.steering_rate_rms == pytest.approx(np.sqrt(np.mean((np.diff(wheel) * 25) ** 2)))
        assert row.reversal_rate == pytest.approx(reversals(wheel) * 60 / row.duration)
        assert (row.glance_count, row.off_road_share) == (
            len(stretches(away.to_numpy())),
            pytest.approx(away[1:].mean()),
        )
        ahead = np.arange(0, 6, 0.002)[:, None]
        pull = (drive["speed"] ** 2 * (0.02 * wheel - drive["curvature"])).to_numpy()
        paths = y + ahead * (drive["speed"] * drive["heading"]).to_numpy() + ahead**2 * pull / 2
        assert row.min_tlc == pytest.approx(
            ahead[(np.abs(paths) >= 0.925).any(axis=1)].min(), abs=0.003
        )
    measured = drivesim.measure(tmp_path / "t.csv").episodes
    shared = ["sdlp", "reversal_rate", "glance_max", "attend_min", "collided"]
    pd.testing.assert_frame_equal(measured[shared], result.episodes[shared])


def test_following_measures(tmp_path):
    result, table = simulate(
        tmp_path / "t.parquet", "car-following", "aida", episodes=12, lead="stop-and-go"
    )
    for (_, drive), row in zip(table.groupby("episode"), result.episodes.itertuples(), strict=True):
        closing, moving = drive["speed"] - drive["lead_speed"], drive[drive["speed"] > 1]
        assert row.min_ttc == pytest.approx((drive["gap"] / closing)[closing > 0].min())
        assert row.time_headway == pytest.approx(
            (moving["gap"] / moving["speed"]).median(), rel=1e-6
        )
        assert row.jerk_sd == pytest.approx(np.diff(drive["speed"], 2).std() * 100)


def test_errors_against_a_person_cover_the_whole_window_through_a_contact():
    table = following_table(91)
    result = drivesim.evaluate("car-following", lambda seen: np.full(len(seen), 0.25), data=table)
    ade, mae = [], []
    for start in range(0, 900, 150):
        speed = table["speed"].to_numpy()[start : start + 151]
        time = np.arange(1, 151) / 10
        ade.append(
            np.abs(speed[0] * time + time**2 / 2 - np.cumsum(speed[1:] + speed[:-1]) / 20).mean()
        )
        mae.append(np.abs(1 - np.diff(speed) * 10).mean())
    assert result.episodes["ade"].tolist() == pytest.approx(ade)
    assert (result.episodes["duration"] < 10).all()
    expected = (1, stats.trim_mean(ade, 0.25), stats.trim_mean(mae, 0.25))
    assert [
        values(result)[name] for name in ("collision_rate", "ade_iqm", "mae_iqm")
    ] == pytest.approx(expected)


def test_the_impact_speed_is_the_closing_speed():
    found = score(
        "car-following", "idle", lead="constant", speed=20, lead_speed=12.5, gap=10, episodes=3
    )
    assert (found["collision_rate"], found["impact_speed"], found["min_ttc"]) == (1, 7.5, 0)


def glancing(*stretches, episode="a"):
    gaze = ["R"] + [target for target, seconds in stretches for _ in range(round(seconds * 25))]
    wiggle = {"offset": 0, "heading": 0, "wheel_angle": 0, "speed": 25, "curvature": 0}
    return pd.DataFrame(
        {"episode": episode, "time": np.arange(len(gaze)) / 25, "gaze": gaze, **wiggle}
    )


@pytest.mark.parametrize(
    ("stretches", "lowest"),
    [
        ([("N", 1.2), ("R", 3)], 0.8),
        ([("N", 1.2), ("R", 0.6), ("N", 1)], 0.3),  # 0.5 s of refill, after the latency
        ([("C", 1.6), ("R", 1)], 1.4),  # a second of grace
        ([("N", 1), ("R", 0.08), ("H", 0.8)], 0.2),  # too short a look to refill
        ([("N", 3)], 0),
    ],
)
def test_the_attend_buffer(stretches, lowest):
    assert values(drivesim.measure(glancing(*stretches)))["attend_min"] == pytest.approx(lowest)


@pytest.mark.parametrize(("failing", "verdict"), [(3, "21 (met)"), (4, "20 (not met)")])
def test_nhtsa_needs_21_of_24_recorded_drivers(failing, verdict):
    # 15% of six glances, rounded up, allows one long glance.
    brief, limit, over = ([("N", seconds), ("R", 1)] for seconds in (1, 2, 2.04))
    good, long = over + limit * 4 + brief, over * 2 + brief * 4
    table = pd.concat(glancing(*(long if n < failing else good), episode=n) for n in range(24))
    assert (
        f"long glances {verdict}, mean glance 24 (met), total time 24 (met)"
        in drivesim.measure(table).report["notes"][-1]
    )


def test_a_recording_with_a_display_and_no_gaze_gets_no_verdict():
    table = glancing(("N", 1), ("R", 1)).assign(display="N").drop(columns="gaze")
    assert not any("NHTSA" in note for note in drivesim.measure(table).report["notes"])


def test_nhtsa_for_simulated_tasks():
    short, long = (
        score(
            "lane-keeping",
            "slqg-population",
            task_time=t,
            speed=80 / 3.6,
            duration=120,
            episodes=200,
        )
        for t in (6, 13)
    )
    shifts = 0.16 * short["glance_count"]  # blind on the way to N, and so no work
    assert short["off_road_time"] == pytest.approx(6 + shifts, abs=0.4)
    assert (long["nhtsa_total_rate"], long["nhtsa_total_pass"]) == (0, 0)
    assert short["nhtsa_long_pass"] == pytest.approx(
        stats.binom.sf(20, 24, short["nhtsa_long_rate"])
    )

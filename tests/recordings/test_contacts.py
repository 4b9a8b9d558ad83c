"""Reading neither invents a collision nor loses one."""

import numpy as np
import pandas as pd
import pytest
from helpers import following_table, simulate

from drivesim import DrivesimError, read_recording


def approach(rate, closing, seconds, gap):
    time = np.arange(round(seconds * rate) + 1) / rate
    return pd.DataFrame(
        {"time": time, "gap": gap - closing * time, "speed": 10 + closing, "lead_speed": 10.0}
    )


def last_gaps(table):
    return read_recording(table).groupby("episode")["gap"].last().tolist()


@pytest.mark.parametrize("rate", [1, 10, 25, 60])
@pytest.mark.parametrize("closing", [0.5, 6])
@pytest.mark.parametrize("clipped", [False, True])
def test_a_collision_ends_the_episode_at_a_gap_of_zero(rate, closing, clipped):
    table = approach(rate, closing, 5, gap=closing * 3.33)
    found = read_recording(table.assign(gap=table["gap"].clip(0)) if clipped else table)
    assert found["gap"].iloc[-1] == 0
    assert (found["gap"].iloc[:-1] > 0).all()
    assert found["time"].iloc[-1] == pytest.approx(4 if rate == 1 else 3.4)


def test_an_impact_counts_though_the_cars_part_again():
    after = approach(10, -1, 2, gap=0.1).eval("time = time + 3.1")
    assert last_gaps(pd.concat([approach(10, 5, 3, gap=14.9), after])) == pytest.approx([0, 2.1])


@pytest.mark.parametrize("filler", [0, -1])
@pytest.mark.parametrize("rate", [1, 10])
def test_a_filler_for_no_lead_is_no_collision(filler, rate):
    table = following_table(40, rate)
    lost = table["time"].between(10, 15) | (table["time"] > 35)
    table.loc[lost, ["gap", "lead_speed"]] = filler
    found = read_recording(table)
    assert found["episode"].nunique() == 2
    assert found["gap"].min() > 13
    with pytest.raises(DrivesimError, match="no lead"):
        read_recording(table.assign(gap=filler, lead_speed=filler))


def test_the_noise_of_standing_cars_is_no_collision():
    table = approach(10, 0, 5, gap=0.1).assign(speed=0.0, lead_speed=0.0)
    table.loc[[20, 50], "gap"] = 0, -0.05
    assert last_gaps(table) == [0.1, 0.1]


def test_simulated_collisions_read_back(tmp_path):
    result, _ = simulate(
        tmp_path / "t.csv", "car-following", "idle", episodes=40, lead="stop-and-go"
    )
    collisions = result.episodes["collided"].sum()
    assert last_gaps(tmp_path / "t.csv").count(0) == collisions > 0

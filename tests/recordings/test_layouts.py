"""Which scenario a table belongs to, and tables with only some of its columns."""

import numpy as np
import pandas as pd
import pytest
from helpers import following_table, simulate

from drivesim import DrivesimError, read_recording
from drivesim.core.outline import Layout
from drivesim.data.recordings.dataset import Dataset
from drivesim.data.recordings.writing import write_table
from drivesim.sim.scenario import Scenario, scenarios

LATERAL = ("offset", "heading", "wheel_angle")


def both_table():
    table = following_table(20, 25)
    time = table["time"]
    return table.assign(
        offset=0.3 * np.sin(time),
        heading=0.3 * np.cos(time) / table["speed"],
        wheel_angle=0.02 * np.sin(time),
        curvature=0.0,
        gaze="R",
    )


def lane_table():
    return both_table().drop(columns=["gap", "lead_speed"])


def assert_reads_again(found, folder):
    for name in ("again.csv", "again.parquet"):
        write_table(folder / name, found)
        pd.testing.assert_frame_equal(read_recording(folder / name), found)


@pytest.fixture
def register(monkeypatch):
    """Register a scenario beside only those that have one group of marks."""
    for name, scenario in list(scenarios().items()):
        if len(scenario.recording.marks) > 1:
            monkeypatch.delitem(scenarios(), name)

    def add(name, rate, layout):
        scenario = type("Added", (Scenario,), {"name": name, "rate": rate, "recording": layout})
        monkeypatch.setitem(scenarios(), name, scenario)

    return add


def test_the_scenario_with_most_marks_keeps_both_kinds_of_column(register):
    tied = read_recording(both_table())
    assert tied.attrs["scenario"] == "car-following"
    assert "left out the columns offset, heading, wheel_angle, curvature" in tied.attrs["notes"]
    assert "offset" in read_recording(both_table(), columns={"offset": "offset"})

    columns = (*LATERAL, "curvature", "gap", "speed", "lead_speed")
    register("both", 25, Layout(columns, (LATERAL, ("gap", "lead_speed"))))
    found = read_recording(both_table())
    assert found.attrs["scenario"] == "both"
    assert found[list(columns)].to_numpy() == pytest.approx(both_table()[list(columns)])
    assert read_recording(following_table()).attrs["scenario"] == "car-following"
    assert Dataset.of(both_table(), "car-following").lengths.tolist() == [200]
    alone = read_recording(both_table().assign(gap=0, lead_speed=0))
    assert (alone.attrs["scenario"], len(alone)) == ("lane-keeping", 501)


def test_a_new_scenarios_column_is_a_plain_number(register):
    register("towing", 5, Layout(("hitch", "speed"), (("hitch",),)))
    table = pd.DataFrame({"time": np.arange(11) / 10, "Hitch (N)": np.arange(11) * 300, "speed": 3})
    assert read_recording(table)["hitch"].tolist() == [0, 600, 1200, 1800, 2400, 3000]
    with pytest.raises(DrivesimError, match="hitch takes no unit"):
        read_recording(table, units={"hitch": "kN"})


@pytest.mark.parametrize(
    ("kept", "derived", "fix"),
    [
        (["offset"], [], "--column wheel_angle=HEADER --column speed=HEADER"),
        (["offset", "speed"], ["heading"], "no wheel_angle or curvature or gaze or display"),
        (["wheel_angle", "speed"], [], "--column offset=HEADER"),
        ([*LATERAL, "speed", "gaze"], ["display"], "curvature=0 for a straight road"),
        ([*LATERAL, "speed", "curvature"], [], "gaze=R"),
    ],
)
def test_a_lane_table_is_read_with_what_it_has(tmp_path, kept, derived, fix):
    found = read_recording(lane_table()[["time", *kept]])
    assert set(found) == {"episode", "time", *kept, *derived}
    assert found[kept[0]].to_numpy() == pytest.approx(lane_table()[kept[0]])
    assert_reads_again(found, tmp_path)
    assert not Dataset.of_tidy(found).is_lead_profile
    with pytest.raises(DrivesimError, match=fix):
        Dataset.of_tidy(found).require_whole()


def test_constants_make_a_table_whole_and_empty_columns_are_absent():
    table = lane_table().assign(curvature=np.nan, gaze="")
    assert len(read_recording(table)) == 501
    Dataset.of_tidy(read_recording(table, columns={"curvature": "0", "gaze": "R"})).require_whole()
    assert "wheel_angle" not in read_recording(table, columns={"wheel_angle": ""})


def test_lane_width_is_kept_and_its_holes_cost_no_rows(tmp_path):
    table = lane_table().assign(lane_width=3.5)
    table.loc[[0, 9, 10], "lane_width"] = np.nan, 0, 40
    found = read_recording(table)
    assert found["lane_width"].tolist() == [3.5] * 501
    assert_reads_again(found, tmp_path)
    with pytest.raises(DrivesimError, match="--unit lane_width"):
        read_recording(table.assign(lane_width=12))
    assert "lane_width" not in read_recording(following_table().assign(lane_width=3.5))


def test_a_derived_heading_reads_again(tmp_path):
    table = lane_table().drop(columns="heading")
    changing = read_recording(table.assign(offset=table["offset"] - 3.5 * (table["time"] > 9)))
    assert changing["episode"].nunique() == 2
    assert changing["heading"].abs().max() < 0.03
    standing = read_recording(table.assign(speed=0.0, offset=2 * np.sin(table["time"])))
    assert "heading" not in standing
    assert_reads_again(changing, tmp_path)
    assert_reads_again(standing, tmp_path)


@pytest.mark.parametrize("speed", [5, 40])
def test_wild_simulated_steering_reads_back(tmp_path, speed):
    _, written = simulate(tmp_path / "t.csv", "lane-keeping", "random", episodes=20, speed=speed)
    assert read_recording(tmp_path / "t.csv")["offset"].to_numpy() == pytest.approx(
        written["offset"]
    )


def test_numbers_for_the_road_are_the_users_to_give():
    table = lane_table().assign(gaze=np.arange(501) // 400)
    assert read_recording(table, labels={"1": "R", "0": "N"})["gaze"].eq("N").sum() == 400
    with pytest.raises(DrivesimError, match="unknown glance label '0'"):
        read_recording(table, labels={"1": "R"})


def test_a_lead_profile_may_have_other_columns():
    table = pd.DataFrame({"time": [0, 4], "lead_speed": [8, 4], "remark": "x", "rain": [1, 2]})
    found = read_recording(table)
    assert found["lead_speed"].to_numpy() == pytest.approx(np.linspace(8, 4, 41))
    with pytest.raises(DrivesimError, match="only a lead's speed, and no gap or speed"):
        Dataset.of_tidy(found).require_whole()


@pytest.mark.parametrize("direction", [1, -1])
def test_a_gap_from_positions(direction):
    true = following_table()
    table = true.drop(columns="gap").assign(
        x=direction * 12 * true["time"], ahead=direction * (12 * true["time"] + true["gap"] + 5)
    )
    columns = {"position": "x", "lead_position": "ahead"}
    with pytest.raises(DrivesimError, match="--column lead_length="):
        read_recording(table, columns=columns)
    found = read_recording(table, columns=columns | {"lead_length": "5"})
    assert found["gap"].to_numpy() == pytest.approx(true["gap"])
    feet = table.eval("x = x / 0.3048\nahead = ahead / 0.3048\nleader_length = 5 / 0.3048")
    found = read_recording(feet, columns=columns, units={"gap": "ft"})
    assert found["gap"].to_numpy() == pytest.approx(true["gap"])


def test_a_few_contradicting_episodes_are_dropped_and_many_refused():
    def with_wrong(count):
        parts = [following_table(episode=str(n)) for n in range(5)]
        return pd.concat([p.eval("gap = gap * 3.3") for p in parts[:count]] + parts[count:])

    found = read_recording(with_wrong(2))
    assert found["episode"].unique().tolist() == ["2", "3", "4"]
    assert "contradicts the speeds (episode 0, 1)" in found.attrs["notes"]
    with pytest.raises(DrivesimError, match="--unit"):
        read_recording(with_wrong(3))


def test_real_partial_recordings(data):
    lane = read_recording(data / "steering/100car-lane.csv")
    assert {"offset", "gaze", "lane_width"} <= set(lane)
    assert "wheel_angle" in read_recording(data / "steering/openlka-manual.csv")
    leads = Dataset.of(data / "conflicts/quadris-leads.csv")
    assert (leads.is_lead_profile, len(leads.names)) == (True, 214)


def test_crash_cases_may_have_an_empty_start_and_a_row_of_dashes_for_units(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("episode,time,lead_speed,start_gap\n,-,-,-\na,0,8,\na,1,4,\n")
    assert read_recording(path)["lead_speed"].to_numpy() == pytest.approx(np.linspace(8, 4, 11))


def test_crash_cases_lose_neither_their_weights_nor_the_unit_of_their_start():
    table = pd.DataFrame({"time": [0, 4], "lead_speed": 36, "start_speed": 54, "case_weight": 2})
    with pytest.raises(DrivesimError, match="--column weight=case_weight"):
        read_recording(table)
    found = read_recording(table, columns={"weight": "case_weight"}, units={"lead_speed": "km/h"})
    assert found[["weight", "start_speed"]].iloc[0].tolist() == pytest.approx([2, 15])

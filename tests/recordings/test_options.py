"""Separators, columns by number, rates, code pages, the report, and options that cannot act."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import following_table

from drivesim import DrivesimError, read_recording
from drivesim.data.recordings import opening

TABLE = following_table(10).round(4)
MOTION = ["gap", "speed", "lead_speed"]
BY_NUMBER = {"gap": "#1", "speed": "#2", "lead_speed": "#3"}


def assert_motion(found, tolerance=1e-9):
    assert found[MOTION].to_numpy() == pytest.approx(TABLE[MOTION].to_numpy(), abs=tolerance)


def lane_table():
    time = np.arange(100) / 25
    columns = {"time": time, "speed": 22.0, "Lateral offset": 0.2 * np.sin(time), "Throttle": 0.3}
    return pd.DataFrame(columns).round(4)


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " "])
def test_a_part_of_a_header_is_no_column(tmp_path, separator):
    path = tmp_path / "lane.txt"
    lane_table().to_csv(path, sep=separator, index=False)
    with pytest.raises(DrivesimError, match="among time, speed, Lateral offset, Throttle"):
        read_recording(path)
    found = read_recording(path, columns={"offset": "Lateral offset"})
    assert found["offset"].tolist() == lane_table()["Lateral offset"].tolist()


def test_spaces_both_in_and_between_headers_call_for_numbers(tmp_path):
    path = tmp_path / "lane.txt"
    rows = lane_table().to_csv(sep=" ", index=False, header=False)
    path.write_text(f"time speed Lateral offset Throttle\n{rows}")
    with pytest.raises(DrivesimError, match=r"5 words in its header.*by number"):
        read_recording(path)
    by_number = read_recording(path, columns={"time": "#1", "offset": "#3"})
    path.write_text(f"time   speed   Lateral offset   Throttle\n{rows}")
    by_name = read_recording(path, columns={"offset": "Lateral offset"})
    for found in (by_number, by_name):
        assert found["offset"].tolist() == lane_table()["Lateral offset"].tolist()


@pytest.mark.parametrize(
    ("header", "separator", "decimal"),
    [
        ("# time gap speed lead_speed", " ", "."),
        ("time (s) gap (m) speed (m/s) lead_speed (m/s)", " ", ","),
        ("time\t\tgap\t\tspeed\tlead_speed", "\t", "."),
    ],
)
def test_a_loggers_aligned_text_is_read(tmp_path, header, separator, decimal):
    rows = TABLE[["time", *MOTION]].to_csv(
        sep=separator, decimal=decimal, index=False, header=False
    )
    (tmp_path / "t.txt").write_text(f"{header}\n{rows}")
    assert_motion(read_recording(tmp_path / "t.txt"))


def test_an_empty_cell_between_spaces_is_refused(tmp_path):
    table = TABLE.assign(spare=12.0)
    table.loc[5, "speed"] = np.nan
    table.to_csv(tmp_path / "t.txt", sep=" ", index=False)
    with pytest.raises(DrivesimError, match="row 7: there are only 5 of 6 cells"):
        read_recording(tmp_path / "t.txt")


@pytest.mark.parametrize("title", ["", "Run 4 of the day\n"])
@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), (" ", ".")])
def test_a_file_without_header_or_clock(tmp_path, title, separator, decimal):
    path = tmp_path / "t.csv"
    rows = TABLE[MOTION].to_csv(sep=separator, decimal=decimal, index=False, header=False)
    path.write_text(title + rows)
    with pytest.raises(DrivesimError, match=r"3 columns by number.*--rate 10"):
        read_recording(path)
    with pytest.raises(DrivesimError, match="--rate 10"):
        read_recording(path, columns=BY_NUMBER)
    assert_motion(read_recording(path, columns=BY_NUMBER, rate=10))
    assert_motion(read_recording(path, columns={"gap": 1, "speed": 2, "lead_speed": 3}, rate=10))
    with pytest.raises(DrivesimError, match=r"lead_length=#3 .* lead_length=3\.0"):
        read_recording(path, columns=BY_NUMBER | {"lead_length": "3"}, rate=10)


def test_numbers_also_serve_under_an_unknown_header(tmp_path):
    TABLE[MOTION].to_csv(tmp_path / "t.csv", index=False, header=["a", "b (km/h)", "c"])
    found = read_recording(tmp_path / "t.csv", columns=BY_NUMBER, units={"speed": "m/s"}, rate=10)
    assert_motion(found)


def test_a_rate_counts_within_episodes_and_keeps_holes():
    both = pd.concat([TABLE, TABLE.assign(episode="b")]).sort_values("time", kind="stable")
    for _, episode in read_recording(both.drop(columns="time"), rate=10).groupby("episode"):
        assert_motion(episode)
    holed = TABLE[MOTION].copy()
    holed.loc[50] = np.nan
    assert read_recording(holed, rate=10).groupby("episode").size().tolist() == [50, 50]


def test_without_a_header_a_blank_line_is_no_sample_and_a_damaged_row_is_no_header(tmp_path):
    path = tmp_path / "t.csv"
    rows = TABLE[MOTION].to_csv(index=False, header=False)
    path.write_text(rows.replace("\n", "\n\n", 3))
    assert_motion(read_recording(path, columns=BY_NUMBER, rate=10))
    path.write_text(f"about {rows}")
    with pytest.raises(DrivesimError, match=r"row 1: 'about .* is not a number"):
        read_recording(path, columns=BY_NUMBER, rate=10)


def test_the_leads_length_comes_off_a_spacing_only_when_named():
    table = TABLE.drop(columns="gap").assign(spacing=TABLE["gap"] + 4.5, leader_length=4.5)
    assert_motion(read_recording(table, columns={"gap": "spacing", "lead_length": "4.5"}))
    in_feet = table.eval("spacing = spacing / 0.3048\nleader_length = leader_length / 0.3048")
    for length in ("4.5", "leader_length"):
        columns = {"gap": "spacing", "lead_length": length}
        assert_motion(read_recording(in_feet, columns=columns, units={"gap": "ft"}))
    assert_motion(read_recording(TABLE.assign(leader_length=4.5)))


def test_named_positions_win_over_a_column_called_gap():
    table = TABLE.assign(x=0.0, ahead=TABLE["gap"] + 4, gap=TABLE["gap"] + 4)
    columns = {"position": "x", "lead_position": "ahead", "lead_length": 4}
    assert_motion(read_recording(table, columns=columns))


def test_a_missing_lead_speed_follows_from_the_gap():
    table = TABLE.drop(columns="lead_speed")
    found = read_recording(table)
    assert_motion(found, tolerance=0.1)
    assert "derived the lead's speed" in found.attrs["notes"]
    cut_in = read_recording(table.assign(gap=table["gap"] - 6 * (table.index >= 50)))
    assert cut_in["episode"].nunique() == 2
    assert cut_in["lead_speed"].to_numpy() == pytest.approx(TABLE["lead_speed"], abs=0.15)
    with pytest.raises(DrivesimError, match="imply a lead at"):
        read_recording(table.assign(gap=table["gap"] * 100))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Dvořák", "cp1250"), ("Иванов", "cp1251"), ("王伟", "gbk"), ("佐藤", "cp932")],
)
def test_a_code_page_is_named_as_assumed_and_can_be_given(tmp_path, name, encoding):
    path = tmp_path / "t.csv"
    TABLE.assign(driver=name).to_csv(path, index=False, encoding=encoding)
    assert "assumed the code page" in read_recording(path).attrs["notes"]
    found = read_recording(path, encoding=encoding)
    assert set(found["driver"]) == {name}
    assert "assumed" not in found.attrs["notes"]
    TABLE.rename(columns={"gap": name}).to_csv(path, index=False, encoding=encoding)
    with pytest.raises(DrivesimError, match="add --encoding"):
        read_recording(path, columns={"gap": name})
    with pytest.raises(DrivesimError, match="not utf-8 text"):
        read_recording(path, encoding="utf-8")


def test_compressed_text_is_read_within_the_limits(tmp_path, monkeypatch):
    path = tmp_path / "t.csv.gz"
    TABLE.to_csv(path, index=False)
    assert_motion(read_recording(path))
    monkeypatch.setattr(opening, "MAX_ROWS", 50)
    with pytest.raises(DrivesimError, match="more than 50 rows"):
        read_recording(path)
    path.write_bytes(gzip.compress(b"time,gap\n0,1\n")[:-9])
    with pytest.raises(DrivesimError, match="cannot read"):
        read_recording(path)


@pytest.mark.parametrize(
    ("name", "hints", "message"),
    [
        ("t.csv", {"rate": 10}, "--rate is for a file without a clock"),
        ("t.csv", {"rate": 0}, "above 0"),
        ("t.csv", {"encoding": "klingon"}, "unknown --encoding"),
        ("t.csv", {"encoding": "cp1251"}, "is marked as UTF-8"),
        ("t.parquet", {"encoding": "cp1251"}, "--encoding is for text files"),
        ("t.csv", {"columns": {"heading": ""}}, "no heading column"),
        ("t.csv", {"columns": {"gap": "#9"}}, "no column '#9'"),
        ("t.csv", {"columns": {"gap": "3"}}, "write #3"),
        ("t.csv", {"columns": {"curvature": "0"}}, "--column curvature cannot act"),
        ("t.csv", {"columns": {"display": "N"}}, "--column display cannot act"),
        ("t.csv", {"columns": {"gap": "gap", "position": "episode"}}, "position cannot act"),
        ("t.csv", {"columns": {"lead_length": "-4"}}, "cannot be negative"),
        ("t.csv", {"units": {"offset": "cm"}}, "no offset column"),
        ("t.csv", {"units": {"lead_length": "ft"}}, "no lead_length column"),
        ("t.csv", {"labels": {"tablet": "N"}}, "--label cannot act"),
    ],
)
def test_an_option_that_cannot_act_is_refused(tmp_path, name, hints, message):
    TABLE.to_csv(tmp_path / "t.csv", index=False, encoding="utf-8-sig")
    TABLE.to_parquet(tmp_path / "t.parquet")
    with pytest.raises(DrivesimError, match=message):
        read_recording(tmp_path / name, **hints)


def test_the_report_counts_the_files_rows_and_not_resampled_ones():
    parts = [following_table(20, 50, episode=name) for name in "abc"]
    parts[0]["gap"] *= 3.3
    found = read_recording(pd.concat(parts))
    assert list(found.attrs["left_out"].values()) == [len(parts[0])]


def test_python_prints_the_report_without_any_setup(tmp_path):
    table = TABLE.rename(columns={"gap": "range (ft)"})
    table["range (ft)"] /= 0.3048
    table.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "g.csv").write_text("duration_ms\n600\n")
    script = (
        f"import drivesim; drivesim.read_durations({str(tmp_path / 'g.csv')!r}); "
        f"drivesim.read_recording({str(tmp_path / 't.csv')!r}, columns={{'gap': 'range'}})"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "gap from 'range (ft)' in ft" in printed
    assert "duration from 'duration_ms' in ms" in printed
    assert printed.count("left out no rows") == 2


def test_the_command_line_describes_a_recording_and_glances(run, tmp_path):
    TABLE[MOTION].to_csv(tmp_path / "t.csv", index=False, header=False)
    (tmp_path / "g.csv").write_text("Опыт;Время\n1;600\n2;1500\n3;700\n", encoding="cp1251")
    numbers = "--column gap=#1 --column speed=#2 --column lead_speed=#3 --rate 10"
    code, _, told = run(f"convert t.csv --out tidy.csv {numbers}")
    assert code == 0
    assert "gap from column #1 in m" in told
    assert_motion(pd.read_csv(tmp_path / "tidy.csv"))

    command = "evaluate car-following --agent idm --episodes 1 --json --set display=N"
    code, printed, told = run(
        f"{command} --set glances=g.csv --column duration=Время --unit duration=ms "
        "--encoding cp1251"
    )
    assert code == 0
    assert "[0.6, 1.5, 0.7]" in json.dumps(json.loads(printed))
    code, printed, told = run(
        f"{command} --data t.csv {numbers} --set glances=g.csv --column glances.duration=#2 "
        "--unit glances.duration=ms"
    )
    assert code == 0
    assert "[0.6, 1.5, 0.7]" in json.dumps(json.loads(printed))
    for option in ("--rate 10", "--encoding cp1251", "--data tidy.csv --unit glances.duration=ms"):
        assert "that file is not given" in run(f"{command} {option}")[2]

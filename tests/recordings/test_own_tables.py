import numpy as np
import pandas as pd
import pytest
from helpers import following_table, simulate
from hypothesis import given
from hypothesis import strategies as st

from drivesim import DrivesimError, read_recording
from drivesim.data.recordings import opening
from drivesim.data.recordings.writing import write_table

CLEAN = (
    pd.concat([following_table(8, episode="007"), following_table(6, episode="NA")])
    .round(4)
    .reset_index(drop=True)
)


def assert_same(found, expected=CLEAN, atol=1e-9):
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=atol, rtol=0)


@given(
    form=st.sampled_from(
        [(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), ("|", ".")]
    ),
    header=st.sampled_from([str, str.upper, lambda name: f" {name.replace('_', ' ').title()} "]),
    bom=st.sampled_from(["", "\ufeff"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["Speed trial, day 2", ""]]),
    padding=st.sampled_from(["{}", " {} ", '"{}"']),
    blank=st.sampled_from([None, 0, 4]),
    order=st.permutations(list(CLEAN)),
)
def test_a_table_reads_the_same_however_it_was_saved(
    tmp_path_factory, form, header, bom, newline, title, padding, blank, order
):
    separator, decimal = form
    rows = [
        [padding.format(str(cell).replace(".", decimal)) for cell in row]
        for row in CLEAN[order].to_numpy()
    ]
    lines = [separator.join(row) for row in [map(header, order), *rows]]
    if blank is not None:
        lines[9:9] = [separator * blank]
        lines += [separator * blank]
    path = tmp_path_factory.getbasetemp() / "variant.csv"
    path.write_bytes((bom + newline.join(title + lines) + newline).encode())
    assert_same(read_recording(path))


def test_workbooks_parquet_and_frames_read_the_same(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"notes": ["nothing"]}).to_excel(book, sheet_name="About")
        CLEAN.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    CLEAN.set_index(["episode", "time"]).to_parquet(tmp_path / "t.parquet")
    for source in (tmp_path / "t.xlsx", tmp_path / "t.parquet", CLEAN, CLEAN.sort_values("time")):
        assert_same(read_recording(source))


@pytest.mark.parametrize(("separator", "marks"), [(";", ".,"), (";", "\u00a0,"), ("\t", ",.")])
def test_grouped_digits_are_read(tmp_path, separator, marks):
    table = CLEAN.assign(time=CLEAN["time"] + 1000)
    spelling = str.maketrans(",.", marks)
    table.to_csv(
        tmp_path / "t.csv",
        sep=separator,
        index=False,
        float_format=lambda x: f"{x:,.4f}".translate(spelling),
    )
    assert_same(read_recording(tmp_path / "t.csv"))


def test_own_headers_and_units(tmp_path):
    own = pd.DataFrame(
        {
            "run": CLEAN["episode"],
            "t": CLEAN["time"] * 1000,
            "spacing": CLEAN["gap"] / 0.3048,
            "speed (km/h)": CLEAN["speed"] * 3.6,
            "v_lead": CLEAN["lead_speed"] / 0.44704,
        }
    )
    own.to_csv(tmp_path / "t.csv", index=False)
    columns = {"episode": "run", "time": "t", "gap": "spacing", "lead_speed": "v_lead"}
    assert_same(
        read_recording(
            tmp_path / "t.csv",
            columns=columns,
            units={"time": "ms", "gap": "ft", "lead_speed": "mph"},
        )
    )


@pytest.mark.parametrize("rate", [2, 25, 30, 60])
def test_any_steady_rate_is_resampled(rate):
    table = following_table(20, rate)
    found = read_recording(table.assign(time=(table["time"] + 1.7e9).round(3)))
    assert_same(found, following_table(20), atol=0.03)
    assert "resampled" in found.attrs["notes"]


def test_dropouts_empty_cells_and_cut_ins_split_an_episode():
    table = following_table(40).drop(range(100, 120))
    table.loc[200, "gap"] = np.nan
    table.loc[300:, "gap"] -= 9
    found = read_recording(pd.concat([table, table.loc[[400]]]))
    assert found.groupby("episode").size().to_dict() == {
        "a#1": 100,
        "a#2": 80,
        "a#3": 99,
        "a#4": 101,
    }
    for remark in (
        "1 row with empty cells",
        "1 row that repeat",
        "2 dropouts",
        "1 gap jump",
    ):
        assert remark in found.attrs["notes"]


def test_drivers_may_share_episode_numbers():
    table = pd.concat(following_table(5, episode=1).assign(driver=name) for name in ("x", "y"))
    assert read_recording(table)["episode"].unique().tolist() == ["x/1", "y/1"]


def changed(row, column, value):
    table = following_table().astype({column: object})
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (following_table().drop(columns="gap"), "no column 'gap'.*--column gap="),
        (changed(50, "time", 1.0), "column 'time', row 52: time runs backwards"),
        (changed(50, "time", 4.9), "column 'gap', row 52: row 51 has the same time"),
        (changed(7, "speed", "fast"), "column 'speed', row 9: 'fast' is not a number"),
        (changed(7, "speed", np.inf), "row 9: infinity"),
        (changed(7, "speed", -3), "row 9: -3 m/s is not possible"),
        (changed(7, "episode", ""), "column 'episode', row 9: the cell is empty"),
        (
            following_table().eval("gap = gap / 0.3048"),
            r"column 'gap', row \d+: the gap contradicts",
        ),
        (following_table().eval("speed = speed * 3.6"), "contradicts"),
        (
            following_table().eval("speed = speed * 2.237\nlead_speed = lead_speed * 2.237"),
            "contradicts",
        ),
        (
            pd.concat(
                [following_table(), following_table(300, episode="b").eval("gap = gap / 0.3048")]
            ),
            r"row \d+: the gap contradicts",
        ),
        (following_table().eval("time = time * 1000"), "--unit time=ms"),
        (following_table().assign(gap="1,234"), "decimal or a thousands separator"),
        (following_table().rename(columns={"gap": "gap (yd)"}), "unknown unit 'yd'"),
        (following_table().rename(columns={"gap": "Gap"}).assign(GAP=1), "same name"),
        (following_table().rename(columns={"gap": "s", "speed": "v"}), "no column 'gap'"),
        (following_table().assign(gaze=np.arange(301) % 2), "row 3: 0 and 1 can mean"),
        (following_table()[:0], "no rows of data"),
    ],
)
def test_a_wrong_file_is_explained(tmp_path, table, message):
    table.to_csv(tmp_path / "bad.csv", index=False)
    with pytest.raises(DrivesimError, match=message) as raised:
        read_recording(tmp_path / "bad.csv")
    assert "bad.csv" in str(raised.value)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"\0\1\2\3", "not a text table"),
        ("t.csv", b"time,gap,speed,lead_speed\n0,9,5,5\n0.1,9,5,5,5\n", "line 3"),
        ("t.csv", b"time,gap,speed,lead_speed\n0,0,9,5,5\n0,1,9,5,5\n", "more cells"),
        ("t.xlsx", b"nonsense", "cannot read"),
        ("t.parquet", b"nonsense", "cannot read"),
    ],
)
def test_a_broken_file_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DrivesimError, match=message):
        read_recording(tmp_path / name)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    write_table(tmp_path / name, CLEAN)
    monkeypatch.setattr(opening, "MAX_ROWS", 100)
    with pytest.raises(DrivesimError, match="more than 100 rows"):
        read_recording(tmp_path / name)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_written_names_read_back_as_they_were(tmp_path, name):
    table = following_table(3, episode='=SUM(A1), "ü"')
    write_table(tmp_path / name, table)
    assert_same(read_recording(tmp_path / name), table)


def test_a_lane_table_with_degrees_own_labels_and_no_heading(lane_file):
    tidy = read_recording(lane_file)
    own = tidy.drop(columns=["heading", "display"]).assign(
        wheel_angle=-np.degrees(tidy["wheel_angle"]),
        gaze=tidy["gaze"].astype(str).map({"R": "Windscreen", "N": "tablet"}),
    )
    hints = {"units": {"wheel_angle": "-deg"}, "labels": {"windscreen": "R", "tablet": "N"}}
    found = read_recording(own, **hints)
    assert_same(found.drop(columns="heading"), tidy.drop(columns="heading"))
    assert np.corrcoef(found["heading"], tidy["heading"])[0, 1] > 0.8
    with pytest.raises(DrivesimError, match=r"row \d+: unknown glance label 'tablet'"):
        read_recording(own, units=hints["units"])
    with pytest.raises(DrivesimError, match="wheel_angle=deg"):
        read_recording(own, labels=hints["labels"])
    with pytest.raises(DrivesimError, match="offset contradicts the heading"):
        read_recording(tidy.assign(heading=np.degrees(tidy["heading"])))
    assert not read_recording(tidy.drop(columns="curvature"), columns={"curvature": "0"})[
        "curvature"
    ].any()


def test_the_real_pair_in_feet(data):
    columns = {"time": "t", "gap": "spacing", "speed": "v_follower", "lead_speed": "v_leader"}
    found = read_recording(
        data / "formats/pair-in-feet.csv",
        columns=columns,
        units={"gap": "ft", "speed": "ft/s", "lead_speed": "ft/s"},
    )
    assert (len(found), found["gap"][0]) == (845, pytest.approx(14.265, abs=0.001))


def test_time_stamps_and_a_followers_gaze_are_read(tmp_path):
    stamps = pd.Timestamp("2024-05-01 12:00") + pd.to_timedelta(CLEAN["time"], "s")
    table = CLEAN.assign(time=stamps, gaze="C")
    table.to_csv(tmp_path / "t.csv", index=False)
    for found in map(read_recording, (table, tmp_path / "t.csv")):
        assert_same(found[list(CLEAN)], atol=1e-6)
        assert set(found["gaze"]) == set(found["display"]) == {"C"}


def test_a_crash_in_the_first_step_reads_back(tmp_path):
    simulate(
        tmp_path / "t.csv", "car-following", "idle", episodes=5, gap=0.5, speed=30, lead_speed=0
    )
    assert read_recording(tmp_path / "t.csv")["gap"].tolist() == [0.5, 0] * 5

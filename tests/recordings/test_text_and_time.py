"""Encodings, clock times and headers."""

import numpy as np
import pandas as pd
import pytest
from helpers import following_table

from drivesim import DrivesimError, read_recording

TABLE = following_table(4).round(4)


def assert_read(source, **hints):
    found = read_recording(source, **hints)
    assert found[["time", "gap"]].to_numpy() == pytest.approx(TABLE[["time", "gap"]], abs=1e-4)
    return found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("name", ["Jörg", "è", "Åse Sørby", "Muñoz", "Œuvre – 5 €", "ÄÖÜßþ"])
def test_names_keep_their_letters(tmp_path, encoding, name):
    path = tmp_path / "t.csv"
    TABLE.assign(driver=name).to_csv(path, index=False, encoding=encoding)
    assert set(assert_read(path)["driver"]) == {name}
    TABLE.assign(driver=name).iloc[:, ::-1].to_csv(path, index=False, encoding=encoding)
    path.write_bytes((name + "\n" + path.read_text(encoding)).encode(encoding))
    assert set(assert_read(path)["driver"]) == {name}


def test_a_letter_is_the_same_with_its_accent_apart():
    names = np.where(TABLE.index % 2, "Jo\u0308rg", "J\u00f6rg")
    assert set(assert_read(TABLE.assign(driver=names))["driver"]) == {"J\u00f6rg"}


def test_one_accent_far_down_a_file_decides_its_encoding(tmp_path):
    table = pd.concat([following_table(900), following_table(1, episode="é")])
    table.to_csv(tmp_path / "t.csv", index=False, encoding="cp1252")
    assert read_recording(tmp_path / "t.csv")["episode"].iloc[-1] == "é"


def test_another_code_page_keeps_its_numbers(tmp_path):
    TABLE.assign(note="、「車」").to_csv(tmp_path / "t.csv", index=False, encoding="cp932")
    assert_read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "start", ["2023-04-07 09:15", "2023-04-12 23:59:58", "2023-04-07 23:59:58"]
)
@pytest.mark.parametrize(
    "form",
    [
        "%H:%M:%S.%f",
        "%H:%M:%S,%f",
        "%M:%S.%f",
        "%I:%M:%S.%f %p",
        "%d.%m.%Y %H:%M:%S.%f",
        "%d/%m/%y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%Y/%m/%d %H:%M:%S.%f",
        "%Y-%m-%d %H:%M:%S,%f",
        "%Y-%m-%dT%H:%M:%S.%f+02:00",
        "%d-%b-%Y %H:%M:%S.%f",
    ],
)
def test_clock_times_become_seconds(tmp_path, start, form):
    stamps = pd.Timestamp(start) + pd.to_timedelta(TABLE["time"], "s").dt.round("ms")
    text = stamps.dt.strftime(form).str.replace(".000000", "")
    TABLE.assign(time=text).to_csv(tmp_path / "t.csv", sep=";", index=False)
    assert_read(tmp_path / "t.csv")


def test_time_objects_and_spans_become_seconds():
    spans = pd.to_timedelta(TABLE["time"], "s")
    for time in (spans, spans.astype(str), (pd.Timestamp("2023-01-01 08:00") + spans).dt.time):
        assert_read(TABLE.assign(time=time))


def test_a_cell_that_is_no_time_is_named():
    text = [f"10:00:{second:04.1f}" for second in TABLE["time"]]
    text[3] = "soon"
    with pytest.raises(DrivesimError, match="row 4: 'soon' is not a date or a clock time"):
        read_recording(TABLE.assign(time=text))


def test_equal_twins_are_one_column(tmp_path):
    pd.concat([TABLE, TABLE["time"]], axis=1).to_csv(tmp_path / "t.csv", index=False)
    assert_read(tmp_path / "t.csv")
    with pytest.raises(DrivesimError, match="same name but differ in row 1"):
        read_recording(pd.concat([TABLE, TABLE["time"] + 1], axis=1))


def test_units_in_a_row_or_an_ending_or_as_frames(tmp_path):
    feet = TABLE.assign(gap=TABLE["gap"] / 0.3048)
    header, rows = feet.to_csv(index=False).split("\n", 1)
    (tmp_path / "t.csv").write_text(f"{header}\n,s,[ft],m/s,m/s\n{rows}")
    assert_read(tmp_path / "t.csv")
    assert_read(feet.rename(columns={"gap": "range_ft"}), columns={"gap": "range_ft"})
    assert_read(TABLE.assign(time=np.arange(len(TABLE))), units={"time": "10Hz"})

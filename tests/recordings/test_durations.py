import logging

import numpy as np
import pandas as pd
import pytest

from drivesim import DrivesimError
from drivesim.data.recordings.durations import read_durations


@pytest.fixture
def read(tmp_path):
    def read(text, **hints):
        (tmp_path / "looks.csv").write_text(text.replace("|", "\n"), encoding="utf-8")
        return read_durations(tmp_path / "looks.csv", **hints)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "0.6|1.5",
        "0,6|1,5",
        "Länge|0,6|1,5",
        "Study 4,||Länge,|0,6|1,5",
        "start,end,duration,aoi|0,0.2,0.2,hud|0.2,0.6,0.4,hud|0.6,3,2.4,road|3,4.5,1.5,hud",
        "Glance duration (s)|0,6|1,5",
        "duration_ms|600|1500",
        "AOI name;Duration [ms]|RoadAhead;3000|Mirror;600|Phone;1500|blink;100",
        "where,duration|Windshield,7|tablet,0.6|off road,1.5",
        "aoi,duration|Road centre area,7|RearView,0.6|nav screen,1.5",
        "location,duration|radio,0.6|left mirror,1.5",
        "driver,duration|Max,0.6|R,1.5",
        "driver,duration|Max,0.6|Bo,1.5|Mean,1.05|SD,0.6",
        "driver,duration|Al,0.6|Bo,1.5|,2.1",
        "gaze,duration,complete|N,0.2,False|R,3,True|N,0.6,True|C,1.5,True",
        "start,end|2,2.6|7,8.5",
        "start,end|7.4.2023 9:00:02,7.4.2023 9:00:02.6|7.4.2023 9:01:00,7.4.2023 9:01:01.5",
        "start_ms,end_ms,aoi|0,900,road|900,1100,hud|1150,1500,hud|1500,2000,road|2000,3500,hud",
        "Start time,End time,Target|9:00:01,9:00:01.6,nav|9:00:05,9:00:06.5,nav",
    ],
)
def test_only_glances_away_are_read(read, text):
    assert read(text) == [0.6, 1.5]


@pytest.mark.parametrize(
    ("text", "question", "hints"),
    [
        ("gaze,duration|1,3|0,0.6|0,1.5", "--label 1=R", {"labels": {"1": "R"}}),
        ("on_road,duration|True,3|False,0.6|False,1.5", "--label", {"labels": {"true": "R"}}),
        ("aoi,duration|1,3|2,0.6|3,1.5", "--label", {"labels": {"1": "R"}}),
        ("aoi,duration|Väg,3|radio,0.6|radio,1.5", "--label Väg=R", {"labels": {"Väg": "R"}}),
        (
            "aoi,duration|road,3|road sign,0.6|hud,1.5",
            '--label "road sign"=N',
            {"labels": {"road sign": "N"}},
        ),
        ("frames|18|45", "--unit duration=25Hz", {"units": {"duration": "30Hz"}}),
        ("duration|6|15", "--unit duration=", {"units": {"duration": "10 fps"}}),
        ("duration|600|1500", "--unit duration=ms", {"units": {"duration": "ms"}}),
    ],
)
def test_what_cannot_be_told_is_asked(read, text, question, hints):
    with pytest.raises(DrivesimError, match=question):
        read(text)
    assert read(text, **hints) == [0.6, 1.5]


def samples(*runs):
    gaze = np.repeat(runs[::2], runs[1::2])
    return pd.DataFrame({"time": np.arange(len(gaze)) / 50, "gaze": gaze})


def test_samples_are_joined_into_whole_glances(read, caplog):
    one = samples("nav", 9, "road", 50, "nav", 10, "", 5, "nav", 15, "road", 50, "hud", 4)
    two = samples("road", 20, "hud", 75, "road", 9, "nav", 20, "", 99, "road", 5)
    table = pd.concat([one.assign(participant=1), two.assign(participant=2)])
    with caplog.at_level(logging.INFO, "drivesim"):
        assert read(table.to_csv(index=False)) == [0.6, 1.5]
    for note in ("for the road: road", "for glances: nav, hud", "left out 3 glances"):
        assert note in caplog.text
    assert read(table.sort_values("time", kind="stable").to_csv(index=False)) == [0.6, 1.5]
    in_ms = table.eval("time = time * 1000").to_csv(index=False)
    with pytest.raises(DrivesimError, match="--unit duration=ms"):
        read(in_ms)
    assert read(in_ms, units={"time": "ms"}) == [0.6, 1.5]


def test_samples_that_repeat_their_fixations_duration(read):
    table = samples("road", 20, "hud", 30, "road", 9, "nav", 75, "road", 5)
    table["Fixation duration"] = 0.2 + table.index // 10 / 100
    assert read(table.to_csv(index=False)) == [0.6, 1.5]
    with pytest.raises(DrivesimError, match="only the times"):
        read(table["time"].to_csv(index=False))


def test_samples_that_label_only_the_display(read):
    assert read(samples("", 40, "hud", 30, "", 5, "hud", 75, "", 40).to_csv()) == [0.6, 1.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("aoi,duration|road,2", "no glances away from the road"),
        ("duration|1|-2", "row 3: a glance must last"),
        ("a,b|1,2", "no column 'duration'"),
        ("time,x|0,1|0.1,2", "no column of glance labels"),
        ("start,end,aoi|3,2,hud", "row 2: the look ends before it starts"),
    ],
)
def test_a_wrong_file_is_explained(read, text, message):
    with pytest.raises(DrivesimError, match=message):
        read(text)


def test_real_glances(data):
    table = pd.read_csv(data / "glances/100car.csv").query("location != 'forward'")
    assert read_durations(data / "glances/100car.csv") == table["duration"].tolist()
    table = pd.read_csv(data / "glances/100car-sequences.csv").query("gaze != 'R' and complete")
    assert read_durations(data / "glances/100car-sequences.csv") == table["duration"].tolist()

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
        "target,duration|Windshield,7|tablet,0.6|off road,1.5",
        "aoi,duration|Road centre area,7|RearView,0.6|nav screen,1.5",
        "location,duration|radio,0.6|left mirror,1.5",
        "driver,duration|Max,0.6|R,1.5",
        "driver,duration|Max,0.6|Bo,1.5|Mean,1.05|SD,0.6",
        "driver,duration|Al,0.6|Bo,1.5|,2.1",
        "gaze,duration,complete|N,0.2,False|R,3,True|N,0.6,True|C,1.5,True",
        "start,end|2,2.6|7,8.5",
        "start,end,aoi|0,0.2,HUD|0.2,0.6,hud.|2,3.5,hud",
        "start (us);end (us)|200.000;800.000|1.000.000;2.500.000",
        "start (us);end (us)|200 000;800 000|1 000 000;2 500 000",
        "onset,offset|2,2.6|7,8.5",
        "duration|00:00:00.6|00:00:01.5",
        "DurationMs|600|1500",
        "Fixation duration\tTrial|0.6\t1|1.5\t2",
        "Recording duration,Glance duration|900,0.6|900,1.5",
        "Fixation duration,AOI|0.2,hud|0.4,hud|2,road|1,hud|0.5,hud",
        "timestamp,fixation duration,aoi|0,0.2,hud|0.2,0.4,hud|5,1.5,hud",
        "start (s),duration (ms),aoi|0,200,hud|0.2,400,hud|0.6,900,road|1.5,1500,hud",
        "start,end,aoi|0,0.6,hud|0,0.6,hud|1,1,beep|2,3.5,hud",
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
        (
            "on_road,duration|True,3|False,0.6|False,1.5",
            "'on_road'",
            {"columns": {"road": "on_road"}},
        ),
        (
            "where,duration|road,3|hud,0.6|hud,1.5",
            "--column gaze=H",
            {"columns": {"gaze": "where"}},
        ),
        ("task,duration|radio,0.6|map,1.5", "add --column gaze=", {"columns": {"gaze": ""}}),
        ("aoi,label,duration|hud,a,0.6|hud,b,1.5", "could each", {"columns": {"gaze": "aoi"}}),
        ("trial,length|1,0.6|2,1.5", "--column duration=", {"columns": {"duration": "#2"}}),
        ("time|0.6|1.5", "--column duration=", {"columns": {"duration": "time"}}),
        ("road,3|hud,0.6|hud,1.5", "#1 to #2", {"columns": {"gaze": 1, "duration": 2}}),
        ("Duration (frames)|15|37.5", "duration=25Hz", {"units": {"duration": "25Hz"}}),
        (
            "start,duration_ms,aoi|0,200,hud|0.2,400,hud|0.6,900,road|1.5,1500,hud",
            "--unit start=s",
            {"units": {"start": "s"}},
        ),
        (
            "start,end,duration,aoi|0,200,0.2,hud|200,600,0.4,hud|3000,4500,1.5,hud",
            "1e\\+03 times the duration",
            {"units": {"start": "ms"}},
        ),
        (
            "start,end,behavior|0,0.6,hud|0.6,5,road|1,4,braking|5,6.5,hud",
            '--label "braking="',
            {"labels": {"braking": ""}},
        ),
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
    for note in ("for the road: road", "for glances: nav, hud", "3 glances that a hole"):
        assert note in caplog.text
    assert read(table.sort_values("time", kind="stable").to_csv(index=False)) == [0.6, 1.5]
    in_ms = table.eval("time = time * 1000").to_csv(index=False)
    with pytest.raises(DrivesimError, match="--unit time=ms"):
        read(in_ms)
    assert read(in_ms, units={"time": "ms"}) == [0.6, 1.5]


def test_samples_that_repeat_their_fixations_duration(read):
    table = samples("road", 20, "hud", 30, "road", 9, "nav", 75, "road", 5)
    table["Fixation duration"] = 0.2 + table.index // 10 / 100
    assert read(table.to_csv(index=False)) == [0.6, 1.5]
    with pytest.raises(DrivesimError, match="no column of glance labels"):
        read(table["time"].to_csv(index=False))


def test_samples_that_label_only_the_display(read):
    assert read(samples("", 40, "hud", 30, "", 8, "hud", 75, "", 40).to_csv()) == [0.6, 1.5]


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


def test_fixations_join_whatever_the_units_of_their_columns(read):
    ms = np.array([1000, 400, 500, 600, 1200, 800, 300])
    ends = 1_700_000_000 * 10**9 + ms.cumsum() * 10**6
    table = pd.DataFrame(
        {
            "start timestamp [ns]": ends - ms * 10**6,
            "end timestamp [ns]": ends,
            "duration [ms]": ms,
            "label": ["Road", "Display", "Display", "Display", "Road", "Display", "Road"],
        }
    )
    glances = read(table.to_csv(index=False))
    assert glances == [1.5, 0.8]
    assert "start from 'start timestamp [ns]' in ns" in glances.notes


DISPLAY_HIT = "AOI hit [Scene - Display]"


def tobii_export():
    """Samples at 50 Hz. A saccade and a blink, which hit nothing, lie within the first glance."""
    runs = [
        ("Fixation", "road", 50),
        ("Fixation", "display", 20),
        ("Saccade", "", 2),
        ("Fixation", "display", 20),
        ("EyesNotFound", "", 10),
        ("Fixation", "display", 23),
        ("Fixation", "road", 60),
        ("Fixation", "display", 40),
        ("Fixation", "road", 50),
    ]
    kinds, places, counts = zip(*runs, strict=True)
    place = np.repeat(places, counts)
    return pd.DataFrame(
        {
            "Recording timestamp": 20_000 * np.arange(len(place)),
            "Participant name": "P1",
            "Recording duration": 900_000,
            "Eye movement type": np.repeat(kinds, counts),
            "Gaze event duration": 20 * np.repeat(counts, counts),
            "AOI hit [Scene - Road]": (place == "road").astype(int),
            DISPLAY_HIT: (place == "display").astype(int),
        }
    )


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    "hints",
    [
        {"columns": {"display": DISPLAY_HIT}},
        {"columns": {"display": "#7", "road": "#6"}},
        {"columns": {"road": "aoi hit [scene - road]"}},
        {"columns": {"gaze": DISPLAY_HIT}, "labels": {"1": "N", "0": "R"}},
    ],
)
def test_an_eye_trackers_hit_columns_are_read_once_named(read, separator, hints):
    text = tobii_export().to_csv(index=False, sep=separator)
    with pytest.raises(DrivesimError, match="--column display=HEADER"):
        read(text)
    with pytest.raises(DrivesimError, match="time=us"):
        read(text, **hints)
    assert read(text, units={"time": "us"}, **hints) == [1.5, 0.8]


def test_samples_without_labels_are_never_taken_for_glances(read):
    text = tobii_export()[["Recording timestamp", "Gaze event duration"]].to_csv(index=False)
    with pytest.raises(DrivesimError, match="no column of glance labels"):
        read(text, units={"duration": "ms"})


def test_a_misspelt_hit_column_does_not_match_another(read):
    text = tobii_export().drop(columns=DISPLAY_HIT).to_csv(index=False)
    with pytest.raises(DrivesimError, match="no column 'AOI hit"):
        read(text, columns={"display": DISPLAY_HIT}, units={"time": "us"})


def test_stray_samples_neither_make_a_glance_nor_split_one(read):
    table = samples("road", 20, "hud", 1, "road", 20, "hud", 14, "road", 1, "hud", 15, "road", 20)
    glances = read(table.to_csv(index=False))
    assert glances == [0.6]
    assert "left out 2 rows with stray samples" in glances.notes


def test_point_events_are_left_out(read):
    glances = read(
        "Total length,Behavior,Behavior type,Start (s),Stop (s),Duration (s)|"
        "99,road,STATE,0,2,2|99,display,STATE,2,3.5,1.5|99,horn,POINT,3,3,NA|99,road,STATE,3.5,5,1.5"
    )
    assert glances == [1.5]
    assert "left out 1 row with a point event" in glances.notes


@pytest.mark.parametrize("header", ["Status", "Behavior type"])
def test_a_log_of_starts_and_stops_is_paired_for_each_person(read, header):
    glances = read(
        f"Time,Subject,Behavior,{header}|0,A,road,START|0,B,display,START|0.96,B,display,STOP|"
        "2,A,road,STOP|2.04,A,display,START|3,A,horn,POINT|3.5,A,display,STOP|9,A,display,START"
    )
    assert sorted(glances) == [0.96, 1.46]
    assert "1 row with a start but no stop" in glances.notes


def test_samples_take_an_own_time_column_or_a_rate(read):
    table = samples("onroad", 50, "offroad", 55, "onroad", 50).rename(columns={"time": "DatTime"})
    assert read(table.to_csv(index=False), columns={"time": "DatTime"}) == [1.1]
    assert read(table["gaze"].to_csv(index=False), rate=50) == [1.1]
    headerless = table["gaze"].to_csv(index=False, header=False)
    assert read(headerless, rate=25, columns={"gaze": "#1"}) == [2.2]


@pytest.mark.parametrize(
    ("text", "hints", "message"),
    [
        ("duration|1|2", {"rate": 10}, "no column|--rate"),
        ("time,gaze|0,road|0.1,hud", {"rate": 10}, "--rate is for a file without a clock"),
        ("duration|1|2", {"columns": {"gap": "duration"}}, "unknown column 'gap'"),
        ("duration|1|2", {"units": {"gap": "ft"}}, "no gap column"),
        ("start,duration|1,1|5,2", {"units": {"start": "ms"}}, "no start column"),
        ("duration|1|2", {"units": {"duration": "ms"}}, "would last 0.0015 s"),
        ("duration|00:00:01|00:00:02", {"units": {"duration": "ms"}}, "holds clock times"),
        ("aoi,duration|road,1|hud,2", {"labels": {"raod": "R"}}, "--label raod cannot act"),
        ("a,b,duration|1,0,1", {"columns": {"gaze": "a", "display": "b"}}, "gaze cannot act"),
    ],
)
def test_an_option_that_cannot_act_is_refused(read, text, hints, message):
    with pytest.raises(DrivesimError, match=message):
        read(text, **hints)

"""An option that cannot act in the given combination is refused, and the others act."""

import pandas as pd
import pytest
from helpers import following_table, score

import drivesim
from drivesim import DrivesimError

STUDY = 'scenario = "car-following"\nagents = ["idm"]\nepisodes = 8\n'


def study(folder, text):
    (folder / "study.toml").write_text(STUDY + text)
    return folder / "study.toml"


def test_workers_and_a_scheduler_exclude_each_other(monkeypatch):
    monkeypatch.setattr("drivesim.evaluation.episodes.workers.Workers._connect", pytest.fail)
    both = {"workers": 2, "scheduler": "unused"}
    with pytest.raises(DrivesimError, match="only one of them"):
        drivesim.evaluate("car-following", "idm", **both)
    with pytest.raises(DrivesimError, match="only one of them"):
        drivesim.sweep("car-following", "idm", {"speed": [5]}, **both)


def test_deterministic_acts_or_is_refused():
    size = {"episodes": 8, "duration": 3}
    mean = score("car-following", "random", deterministic=True, **size)
    assert mean == score("car-following", "idle", **size)
    with pytest.raises(DrivesimError, match="--deterministic cannot act"):
        drivesim.evaluate("car-following", lambda seen: 0 * seen[:, 0], deterministic=True)


def test_no_agents_are_not_the_default_agents(tmp_path):
    with pytest.raises(DrivesimError, match="at least one agent"):
        drivesim.evaluate(study(tmp_path, ""), [])


def test_a_file_with_one_condition_has_its_title_and_metrics(tmp_path):
    result = drivesim.evaluate(study(tmp_path, 'title = "Mine"\nmetrics = ["min_ttc"]'))
    (table,) = result.grids()
    assert table.title.startswith("Mine")
    assert [labels for labels, _ in table.rows] == [["Minimum time to collision, median (s)"]]
    assert "return" in set(result.summary["metric"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('metrics = ["min_tc"]', "unknown metric"),
        ("baseline.speed = 5", "only one condition"),
        ("baseline.speed = 7\nover.speed = [5, 9]", "unknown baseline speed"),
        ("baseline.sped = 5\nover.speed = [5, 9]", "unknown swept setting"),
        ("baseline.speed = 5\nover.speed = [5]", "none can be compared"),
    ],
)
def test_entries_of_a_study_that_cannot_act_are_refused(tmp_path, text, message):
    with pytest.raises(DrivesimError, match=message):
        drivesim.evaluate(study(tmp_path, text))


@pytest.mark.parametrize(
    ("changes", "is_paired"),
    [
        ({"over": {"speed": [5, 7]}}, True),
        ({"over": {"speed": [6, 7]}}, False),
        ({"speed": 5}, False),
    ],
)
def test_a_studys_baseline_lapses_only_when_the_user_removes_it(tmp_path, changes, is_paired):
    file = study(tmp_path, "baseline.speed = 5\nover = { speed = [5, 9], headway = [2] }")
    assert ("baseline" in drivesim.sweep(file, **changes).report) == is_paired


def test_a_recording_takes_only_settings_that_change_its_measures(lane_file, tmp_path):
    narrow, usual = (drivesim.measure(lane_file, **x).episodes for x in ({"lane_width": 2}, {}))
    assert narrow["departures"].sum() > usual["departures"].sum()
    with pytest.raises(DrivesimError, match="acts only on a model"):
        drivesim.measure(lane_file, gaze_shift=0.3)
    with pytest.raises(DrivesimError, match="acts only on a model"):
        drivesim.replay(lane_file, video=tmp_path / "still.png", gaze_shift=0.3)
    offsets = pd.read_csv(lane_file)[["episode", "time", "offset"]]
    with pytest.raises(DrivesimError, match=r"steering_gain changes no measure.*wheel_angle"):
        drivesim.measure(offsets, steering_gain=0.03)


def test_a_fit_refuses_a_setting_that_it_estimates(lane_file):
    pytest.importorskip("jax")
    with pytest.raises(DrivesimError, match="estimates steering_gain"):
        drivesim.fit("slqg", lane_file, steering_gain=0.03)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("replay drive.csv --end 3", "add --video"),
        ("replay drive.csv --width 640", "add --video"),
        ("replay drive.csv --video still.png --end 3", "takes no --end"),
        ("explain slqg --episode 3", "take no --episode"),
    ],
)
def test_options_of_pictures_that_cannot_act_are_refused(run, no_display, command, message):
    following_table(5).to_csv("drive.csv", index=False)
    code, _, errors = run(command)
    assert (code, message in errors) == (1, True)

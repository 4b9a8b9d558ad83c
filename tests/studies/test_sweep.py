import pandas as pd
import pytest
from helpers import ROOT, following_table, score

import drivesim
from drivesim.evaluation.study import STUDIES, study_names
from drivesim.studies import cells
from drivesim.studies.result import SweepResult

OVER = {"speed": [10, 20], "driver.time_headway": [1.0, 2.0]}


def test_each_cell_is_what_evaluate_gives_on_the_same_episodes(tmp_path):
    swept = drivesim.sweep(
        "car-following", "idm", OVER, episodes=30, seed=4, out=tmp_path, metrics=["time_headway"]
    )
    table = pd.read_csv(tmp_path / "sweep.csv")
    pd.testing.assert_frame_equal(table, swept.summary, check_dtype=False)
    cell = table[(table["speed"] == 20) & (table["driver.time_headway"] == 1)].set_index("metric")[
        "value"
    ]
    assert cell.to_dict() == pytest.approx(
        score("car-following", "idm", speed=20, driver={"time_headway": 1}, episodes=30, seed=4)
    )
    assert swept.figure().axes[0].images[0].get_array()[0, 1] == pytest.approx(cell["time_headway"])
    assert {"time_headway.png", "report.html", "summary.json"} < {
        path.name for path in tmp_path.iterdir()
    }


def test_an_interrupted_sweep_resumes_and_stale_cells_are_not_reused(tmp_path, monkeypatch):
    driven, collect = [], cells.collect

    def counted(trial, *rest):
        driven.append(trial)
        if len(driven) == 3:
            raise KeyboardInterrupt
        return collect(trial, *rest)

    monkeypatch.setattr(cells, "collect", counted)
    monkeypatch.setattr(SweepResult, "write", lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        drivesim.sweep("car-following", "idm", OVER, episodes=9, out=tmp_path)
    resumed = drivesim.sweep("car-following", "idm", OVER, episodes=9, out=tmp_path)
    assert len(driven) == 3 + 2
    drivesim.sweep(
        "car-following", "idm", OVER, episodes=9, out=tmp_path, driver={"acceleration": 2}
    )
    assert len(driven) == 5 + 4
    assert resumed.report == drivesim.sweep("car-following", "idm", OVER, episodes=9).report


def test_a_changed_user_agent_is_driven_again(tmp_path, monkeypatch):
    monkeypatch.setattr(SweepResult, "write", lambda *_: None)
    returns = []
    for pedal in ("-0.1", "-0.25"):
        (tmp_path / "mine.py").write_text(f"policy = lambda seen: seen[:, 0] * 0 + {pedal}")
        swept = drivesim.sweep(
            "car-following",
            f"{tmp_path}/mine.py:policy",
            {"speed": [9]},
            episodes=2,
            out=tmp_path / "out",
        )
        returns.append(swept.summary["value"][0])
    assert returns[0] != returns[1]


@pytest.mark.parametrize(
    ("over", "keywords", "message"),
    [
        ({}, {}, "name a setting"),
        ({"speed": []}, {}, "list of values"),
        ({"speed": [5, 500]}, {}, "speed=500"),
        ({"speed": [5]}, {"speed": 3}, "both set and swept"),
        ({"speed": [5]}, {"metrics": ["colision_rate"]}, "did you mean"),
        ({"speed": range(200), "gap": range(200)}, {}, "10,000 cells"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_cell_runs(tmp_path, over, keywords, message):
    with pytest.raises(drivesim.DrivesimError, match=message):
        drivesim.sweep("car-following", "idm", over, out=tmp_path / "out", **keywords)
    assert not (tmp_path / "out").exists()


def test_the_files_to_copy_are_the_built_in_studies():
    for name in study_names():
        assert (ROOT / "envs" / f"{name}.toml").read_bytes() == (
            STUDIES / f"{name}.toml"
        ).read_bytes()
    assert score(ROOT / "envs/template.toml", None, episodes=5)["glance_count"] > 0


def test_the_papers_study_has_its_twelve_conditions():
    conditions = drivesim.evaluate("slqg-paper", episodes=4).report["cells"]
    assert {tuple(cell["settings"].values()) for cell in conditions} == {
        (f"{v} km/h", d) for v in (80, 90, 110) for d in (None, *"HCN")
    }


def test_euro_ncap_cases_have_the_protocols_closing_speeds():
    study = drivesim.evaluate("euro-ncap", ["idle", "aida"], episodes=2)
    impacts = study.summary.query("metric == 'impact_speed' and agent == 'idle'")["value"] * 3.6
    # From 1 s behind, the cars meet while the lead brakes at 4 m/s², or else once it is at 2 km/h.
    braking = [min((2 * 4 * speed / 3.6) ** 0.5 * 3.6, speed - 2) for speed in range(30, 81, 10)]
    standing, slow = range(10, 81, 10), [*range(10, 61, 10), *[60] * 5]
    assert impacts.tolist() == pytest.approx([*standing, *slow, *braking], abs=0.02)
    assert "aida was driven outside the ranges" in study.report["notes"][-1]


def test_longer_glances_and_shorter_headways_cost_more_crashes():
    swept = drivesim.sweep(
        "brake-during-glance", "aida", {"glances": [0, 4], "headway": [1.2, 2.5]}, episodes=200
    )
    (near, far), (near_blind, far_blind) = (
        swept.summary.query("metric == 'collision_rate'")["value"].to_numpy().reshape(2, 2)
    )
    assert far <= near < near_blind
    assert far < far_blind < near_blind


def test_a_recordings_own_display_is_not_mistaken_for_the_default(lane_file):
    own, chosen = (
        drivesim.sweep("lane-keeping", "idle", {"shoulder": [2]}, data=lane_file, **k)
        for k in ({}, {"display": "N"})
    )
    assert (own.report["scenario"]["display"], chosen.report["scenario"]["display"]) == (
        "recorded",
        "N",
    )


def test_a_study_file_takes_dotted_keys_and_finds_glance_files_beside_itself(tmp_path):
    for name, seconds in (("brief", 0.5), ("long", 1.5)):
        (tmp_path / f"{name}.csv").write_text(f"duration\n{seconds}\n")
    text = """
        scenario = "car-following"
        title = "$5 for $_ {b} <b>"
        agents = ["idm"]
        episodes = 4
        metrics = ["glance_median"]
        settings = { display = "N", lead = "constant" }
        [over]
        driver.time_headway = [1, 2.5]
        glances = ["brief.csv", "long.csv"]
    """
    (tmp_path / "mine.toml").write_text(text)
    table = drivesim.evaluate(tmp_path / "mine.toml", out=tmp_path / "out").summary
    glances, headways = (
        table[table["metric"] == name]["value"].to_numpy().reshape(2, 2)
        for name in ("glance_median", "time_headway")
    )
    assert glances.tolist() == [[0.5, 1.5]] * 2
    assert (headways[0] < headways[1]).all()
    assert "&lt;b&gt;" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_cells_of_another_version_of_the_code_are_driven_again(tmp_path, monkeypatch):
    monkeypatch.setattr(SweepResult, "write", lambda *_: None)
    counts = []
    for digest in ("before", "before", "after"):
        monkeypatch.setattr(cells, "package_digest", lambda digest=digest: digest)
        drivesim.sweep("car-following", "idm", {"speed": [9]}, episodes=2, out=tmp_path)
        counts.append(len(list((tmp_path / "cells").glob("*.json"))))
    assert counts == [1, 1, 2]


@pytest.mark.parametrize("fixed", [{"driver": {"time_headway": 2}}, {"driver.time_headway": 2}])
def test_a_users_setting_wins_over_a_case_in_either_spelling(tmp_path, fixed):
    study = tmp_path / "study.toml"
    study.write_text('scenario = "car-following"\ncases = [{ driver.time_headway = 1 }]')
    swept = drivesim.sweep(study, "idm", episodes=5, **fixed).summary
    alone = drivesim.evaluate("car-following", "idm", episodes=5, **fixed).episodes["return"].mean()
    assert swept.query("metric == 'return'")["value"].item() == pytest.approx(alone)


def test_swept_tables_are_told_apart_and_a_repeated_value_is_refused():
    tables = [following_table(30), following_table(45)]
    swept = drivesim.sweep("car-following", "idm", {"data": tables})
    assert list(swept.summary["data"].unique()) == ["DataFrame 1", "DataFrame 2"]
    assert "2 to 3 episodes" in repr(swept)
    with pytest.raises(drivesim.DrivesimError, match="speed=25 more than once"):
        drivesim.sweep("car-following", "idm", {"speed": [25, 25]})

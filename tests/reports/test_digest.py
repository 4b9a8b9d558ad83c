"""What a result says first, and that nothing is lost below it."""

import re
from copy import deepcopy
from html import escape

import pytest
from helpers import ROOT, following_table

import drivesim
from drivesim.evaluation.headline import leading
from drivesim.evaluation.reported import Reported
from drivesim.evaluation.scoring.metrics import all_metrics
from drivesim.evaluation.tables import heading
from drivesim.reports.page import run_page
from drivesim.sim.metric import Group
from drivesim.studies.digest import digest_of


def estimate(value, low, high):
    return {"value": value, "low": low, "high": high}


def labels(grid):
    return [label for (label,), _ in grid.rows]


@pytest.fixture(scope="module")
def result():
    return drivesim.evaluate("driving", episodes=30, duration=8)


def test_every_built_in_metric_is_explained_and_has_a_heading_and_its_own_label():
    for name, metric in all_metrics().items():
        assert metric.meaning.endswith("."), name
        assert metric.group != Group.OTHER, name
    assert len(set(map(heading, all_metrics()))) == len(all_metrics())


def test_at_most_eight_rows_lead_and_every_other_metric_stands_under_one_heading(result):
    digest = result.digest()
    (table,) = digest.tables
    below = [label for (grid,) in digest.details.values() for label in labels(grid)]
    assert len(table.rows) == 8
    assert sorted(labels(table) + below) == sorted(map(heading, result.summary["metric"]))
    assert labels(digest.details["Reward"][0]) == ["Total reward per episode"]
    assert not any(label in repr(result) for label in below)
    assert all(label in result.to_text(all_metrics=True) for label in below)
    assert all(label in result.to_markdown() for label in below)


def test_answers_come_before_outcomes_and_each_heading_gets_a_turn():
    present = ["return", "jerk_sd", "min_ttc", "time_headway", "peak_deceleration"]
    present += ["off_road_share", "collision_rate", "crashes_avoided"]
    assert leading(present, "driving", most=4) == [
        "crashes_avoided",
        "collision_rate",
        "min_ttc",
        "off_road_share",
    ]
    assert leading(present, "driving", most=2, learner=True) == ["return", "crashes_avoided"]
    assert leading(["jerk_sd"], "driving") == ["jerk_sd"]


def test_the_page_and_the_notebook_open_with_the_answer_and_explain_each_metric(result):
    for page in (run_page(result), result._repr_html_()):
        assert page.index(result.digest().opening) < page.index("<table")
        for name in result.summary["metric"]:
            meaning = escape(all_metrics()[name].meaning).replace("&#x27;", "&#39;")
            assert f'title="{meaning}"' in page


def report_of(agents):
    scenario = {"name": "car-following", "duration": 15.0, "display": "N", "assist": "fcw"}
    report = {"scenario": scenario, "seed": 0, "episodes": 2000, "differences": [], "notes": []}
    return report | {"agents": agents, "outside_fitted_range": {name: {} for name in agents}}


def test_the_sentences_give_one_agents_first_metrics_or_several_agents_side_by_side():
    found = {"collision_rate": estimate(0.125, 0.11, 0.14), "min_ttc": estimate(2.5, 2.4, 2.6)}
    assert Reported(report_of({"a": found})).digest().opening == (
        "a drove 2,000 episodes of 15 s in the scenario car-following, with a task on the "
        "navigation screen and assist=fcw. The collision rate was 12.5% and the median of the "
        "minimum time to collision was 2.50 s."
    )
    agents = {
        name: found | {"collision_rate": estimate(rate, 0, 0.9)}
        for name, rate in zip("abcde", (0.3, 0.5, 0.1, 0.2, 0.4), strict=True)
    }
    assert "ranged from 10.0% for c to 50.0% for b;" in Reported(report_of(agents)).digest().opening
    two = Reported(report_of({name: agents[name] for name in "ab"})).digest().opening
    assert two.endswith(
        "30.0% for a and 50.0% for b; the median of the minimum time to collision was 2.50 s for "
        "both."
    )


def sweep_report(baseline, rates):
    """A sweep with these collision rates, each known to within 0.02."""

    def about(value):
        return {"collision_rate": estimate(value, value - 0.02, value + 0.02)}

    cells = []
    for (display, assist), rate in rates.items():
        settings = {"display": display, "assist": assist}
        cells.append(
            {
                "settings": settings,
                "episodes": 50,
                "agents": {"a": about(rate)},
                "outside_fitted_range": {"a": {}},
            }
        )
        partner = tuple((settings | baseline).values())
        if partner != (display, assist):
            contrast = {"difference": about(rate - rates[partner]), "ratio": {}}
            cells[-1]["contrasts"] = {"a": contrast}
    shared = {"title": "t", "scenario": {"name": "car-following"}, "seed": 0, "notes": []}
    return shared | {"cells": cells, "baseline": baseline}


RATES = {(None, None): 0.12, (None, "fcw"): 0.11, ("N", None): 0.4, ("N", "fcw"): 0.25}


@pytest.mark.parametrize(
    ("baseline", "rates", "finding"),
    [
        (
            {"display": None, "assist": None},
            RATES,
            "Against display=none and assist=none, the collision rate went from 12.0% to 11.0% "
            "(assist=fcw; no clear change), 40.0% (display=N) and 25.0% (display=N, assist=fcw).",
        ),
        (
            {"display": None},
            RATES,
            "Against display=none, the collision rate went from 12.0% to 40.0% (display=N, "
            "assist=none) and from 11.0% to 25.0% (display=N, assist=fcw).",
        ),
        (
            {"display": None, "assist": None},
            RATES | {("H", None): 0.3, ("H", "fcw"): 0.02},
            "ranged from -10.0 percentage points (display=H, assist=fcw) to +28.0 percentage "
            "points (display=N).",
        ),
        ({"assist": None}, dict.fromkeys(RATES, 0.2), "the collision rate showed no clear change."),
        (
            {},
            RATES | {("H", None): 0.3},
            "from 11.0% (display=none, assist=fcw) to 40.0% (display=N, assist=none).",
        ),
    ],
)
def test_a_sweep_opens_with_its_contrasts(baseline, rates, finding):
    assert digest_of(sweep_report(baseline, rates)).opening.endswith(finding)


@pytest.mark.parametrize("speeds", [[10, 20], [10, 12, 14, 16, 18]])
def test_a_sweep_leads_with_the_named_metric_and_keeps_the_others(speeds):
    swept = drivesim.sweep(
        "car-following",
        "idm",
        {"speed": speeds},
        baseline={"speed": 10},
        metrics=["jerk_sd"],
        episodes=10,
        duration=3,
    )
    assert "Against speed=10, the standard deviation of jerk" in swept.digest().opening
    assert "headway" not in repr(swept)
    page = swept._repr_html_()
    assert all(f">{heading(name)}</summary>" in page for name in swept.summary["metric"])


def test_measure_says_that_the_episodes_are_recorded(run, tmp_path):
    following_table(200).to_csv(tmp_path / "people.csv", index=False)
    brief, whole = (run(f"measure people.csv{option}")[1] for option in ("", " --all"))
    assert re.match(r"drivesim measured \d+ recorded episodes? in people.csv. The coll", brief)
    assert "add --all" in brief
    assert ("jerk" in brief, "jerk" in whole, "add --all" in whole) == (False, True, False)
    code, _, errors = run("measure people.csv --all --json")
    assert (code, "--all is for plain text" in errors) == (1, True)


def test_the_recorded_people_are_compared_but_did_not_drive():
    opening = drivesim.evaluate("car-following", "idm", data=following_table(200)).digest().opening
    assert opening.startswith("idm drove")


def test_a_stored_metric_that_is_no_longer_declared_is_still_shown(result):
    report = deepcopy(result.report)
    (found,) = report["agents"].values()
    found["retired"] = estimate(7.25, 7, 8)
    assert labels(Reported(report).digest().details["Other metrics"][0]) == ["retired"]
    named = Reported(report | {"printed_metrics": ["retired"]})
    assert named.digest().opening.endswith("“retired” was 7.25.")


@pytest.mark.parametrize("name", ["version-1/lane-keeping", "version-2/driving"])
def test_runs_of_earlier_releases_print_and_report(name):
    stored = drivesim.open_run(ROOT / "tests/stored" / name)
    assert f"in the scenario {name.partition('/')[2]}" in stored.digest().opening
    assert "Total reward per episode" in stored.to_text(all_metrics=True)
    assert stored.digest().opening in run_page(stored)

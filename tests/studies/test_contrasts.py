"""Contrasts with a baseline, distances from the recorded people, and tables for a paper."""

import numpy as np
import pandas as pd
import pytest
from helpers import following_table, simulate, values
from scipy import stats

import drivesim
from drivesim import DrivesimError
from drivesim.evaluation.scoring.ratios import risk_ratio
from drivesim.evaluation.scoring.statistics import Grouping

NARROW = {"lane_width": 2.6, "duration": 15, "episodes": 400}


def test_contrasts_are_paired_on_the_episodes_and_outlast_the_cache(tmp_path):
    over = {"speed": [20, 30], "display": ["H", "N"]}
    drivesim.sweep("lane-keeping", "slqg", over, out=tmp_path, **NARROW)
    swept = drivesim.sweep(
        "lane-keeping", "slqg", over, baseline={"display": "N"}, out=tmp_path, **NARROW
    )
    table = pd.read_csv(tmp_path / "contrasts.csv")
    assert set(table["display"]) == {"H"}
    found = table.query("speed == 30").set_index(["metric", "contrast"])[["value", "low", "high"]]
    own, other = (
        drivesim.evaluate("lane-keeping", "slqg", speed=30, display=x, **NARROW).episodes
        for x in "HN"
    )
    paired = stats.ttest_rel(own["sdlp"], other["sdlp"]).confidence_interval()
    assert found.loc["sdlp", "difference"].tolist() == pytest.approx(
        [np.mean(paired), *paired], abs=0.002
    )
    ratio = own["departed"].mean() / other["departed"].mean()
    assert found.loc["departure_rate", "ratio"]["value"] == pytest.approx(ratio)
    assert "Risk ratio to display=N" in repr(swept)
    assert "Difference from display=N" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "departure_rate-ratio.png").exists()
    drivesim.sweep("lane-keeping", "slqg", over, out=tmp_path, **NARROW)
    assert not (tmp_path / "contrasts.csv").exists()


@pytest.mark.parametrize(
    ("baseline", "message"), [({"display": "C"}, "baseline display"), ({"sped": 1}, "swept")]
)
def test_a_baseline_must_be_one_of_the_conditions(baseline, message):
    with pytest.raises(DrivesimError, match=message):
        drivesim.sweep("lane-keeping", "slqg", {"display": ["H", "N"]}, baseline=baseline)


@pytest.mark.parametrize("count", [24, 100, 2000])
@pytest.mark.parametrize(
    ("first", "second", "shared"), [(0.1, 0.05, 0), (0.3, 0.4, 0.9), (0.02, 0.2, 1)]
)
def test_risk_ratios_cover(count, first, second, shared):
    rng, covered = np.random.default_rng(0), []
    grouping = Grouping.of(np.arange(count), "episodes")
    for _ in range(400):
        luck = rng.random(count)
        other = np.where(rng.random(count) < shared, luck, rng.random(count))
        _, low, high = risk_ratio(luck < first, other < second, grouping)
        covered.append(low <= first / second and not high < first / second)
    assert np.mean(covered) >= 0.93


def test_distances_from_the_people_are_wasserstein_distances(tmp_path, following_file):
    result, own = simulate(tmp_path / "own.csv", "car-following", "fvd", data=following_file)
    people = simulate(tmp_path / "people.csv", "car-following", "recorded", data=following_file)[1]

    def headways(table):
        return table.query("speed > 1").eval("gap / speed").clip(upper=8)

    def accelerations(table):
        return table.groupby("episode")["speed"].diff().dropna() * 10

    for name, of in (("headway", headways), ("acceleration", accelerations)):
        expected = stats.wasserstein_distance(of(own), of(people))
        assert values(result)[f"{name}_distance"] == pytest.approx(expected, abs=0.01)
    assert "realism" in result.figures()


def test_tables_lead_with_the_return_only_when_a_learner_drives():
    def first_row(agent):
        return drivesim.evaluate("car-following", agent, episodes=5).grids()[0].rows[0][0][0]

    assert first_row("idm").startswith("Episodes with a collision")
    assert first_row(lambda seen: 0 * seen[:, 0]) == "Total reward per episode"


def test_names_stay_text_in_markdown_latex_and_notebooks():
    result = drivesim.evaluate(
        "car-following", {"a|b_1 & <i>$x$%": "idm", "fvd": "fvd"}, episodes=5
    )
    markdown, latex, page = result.to_markdown(), result.to_latex(), result._repr_html_()
    assert r"| a\|b\_1 \& \<i\>\$x\$% | fvd |" in markdown
    assert r" & a\textbar{}b\_1 \& \textless{}i\textgreater{}\$x\$\% & fvd \\" in latex
    assert latex.isascii()
    assert "<i>" not in page
    assert "data:image/png" in page
    value = result.grids()[0].rows[2][1][0][0]
    assert all(value in text for text in (markdown, latex, page))


def test_functions_can_be_swept_and_other_recordings_are_not_paired(tmp_path):
    def coast(sensors, controls):
        return False, {"pedal": 0}

    over = {"assist": [None, coast]}
    swept = drivesim.sweep(
        "car-following", "idm", over, baseline={"assist": None}, episodes=9, out=tmp_path
    )
    assert set(swept.contrasts["assist"]) == {"coast"}
    files = [str(tmp_path / f"{name}.csv") for name in "ab"]
    for extra, file in enumerate(files):
        following_table().eval(f"gap = gap + {extra}").to_csv(file, index=False)
    with pytest.raises(DrivesimError, match="cannot be paired"):
        drivesim.sweep("car-following", "idm", {"data": files}, baseline={"data": files[0]})

import re

import numpy as np
import pandas as pd
import pytest
from helpers import contents, following_table, values

import drivesim
from drivesim.reports.figures import episode_figure, error_distributions, glance_histograms
from drivesim.reports.learning_curve import learning_curve


@pytest.fixture(scope="module")
def result():
    return drivesim.evaluate("lane-keeping", "slqg", episodes=100)


def test_the_histogram_marks_the_reported_median(result):
    (panel,) = glance_histograms(result).axes
    median, low, high = (line.get_xdata()[0] for line in panel.lines)
    assert low < median == pytest.approx(values(result)["glance_median"], abs=0.041)
    assert median < high
    assert panel.patches[0].get_data().values.sum() == pytest.approx(100)


def test_a_sweep_over_displays_gets_a_histogram_for_each():
    swept = drivesim.sweep(
        "lane-keeping", "slqg", {"display": ["none", "H", "C", "N"]}, episodes=20
    )
    assert [panel.get_title("left")[6:10] for panel in glance_histograms(swept).axes] == [
        "head",
        "inst",
        "navi",
    ]


def test_figures_show_the_results_own_numbers(result):
    offsets = episode_figure(result.drive("worst")).axes[0].lines[0].get_ydata()
    assert np.abs(offsets).max() == result.episodes["max_offset"].max()
    spread = error_distributions(result).axes[0].lines[0].get_xdata()
    assert (spread[0], spread[-1]) == (result.episodes["sdlp"].min(), result.episodes["sdlp"].max())


def test_the_page_is_self_contained_and_keeps_names_as_text(tmp_path):
    hostile = r"_<script>alert(1)</script> $\frac$ [/bold] 日本"
    following_table(31).to_csv(tmp_path / "<b>.csv", index=False)
    result = drivesim.evaluate(
        "car-following", {hostile: "idm"}, data=tmp_path / "<b>.csv", out=tmp_path / "run"
    )
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "&lt;b&gt;.csv" in page
    assert [source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:"] * 4
    assert f"<b>{values(result)['return']:.1f}</b>" in page
    assert hostile in repr(result)


def test_explain_draws_the_slqg_driver(tmp_path):
    figures = drivesim.explain("slqg-2017", tmp_path)
    assert sorted(path.stem for path in contents(tmp_path)) == ["slqg-gains", "slqg-glances"]
    head_up, cluster, navigation = (
        line.get_ydata() for line in figures["slqg-glances"].axes[0].lines
    )
    assert head_up[0] == pytest.approx(0.3, abs=0.02)
    assert head_up[-1] < cluster[-1] < navigation[-1]


def test_explain_shows_aidas_belief_before_the_given_collision():
    crash = drivesim.evaluate(
        "car-following",
        "aida",
        lead="brake",
        deceleration=9,
        headway=0.5,
        brake_at=1,
        speed=25,
        episodes=3,
    )
    figures = drivesim.explain("aida", run=crash, episode=2)
    assert f"collision at {crash.episodes['impact_speed'][2]:.1f} m/s" in figures[
        "aida-belief"
    ].axes[0].get_title("left")
    states = len(drivesim.load_agent("aida").model.parameters["state_means"])
    assert len(figures["aida-states"].axes[0].collections[1].get_offsets()) == states
    with pytest.raises(drivesim.DrivesimError, match="no rewards or states"):
        drivesim.explain("idm")


def test_the_learning_curve_shows_no_point_of_only_the_episodes_that_ended_early():
    # Ten envs drive episodes of 100 steps. In each round, one of them crashes halfway.
    ends = [(1000 * n + 500, -5, True) for n in range(5)]
    ends += [(1000 * n, 5, False) for n in range(1, 5) for _ in range(9)]
    curve = pd.DataFrame(sorted(ends), columns=["step", "return", "collided"])
    _, collisions = learning_curve(curve, 1000).axes
    assert collisions.lines[0].get_ydata().tolist() == pytest.approx([10] * 4)

import json

import numpy as np
import pandas as pd
import pytest
from helpers import score

import drivesim


def card(agent, **keywords):
    return drivesim.validate(agent, **keywords).summary.set_index("effect")


def missed(table):
    return set(table.index[~table["met"] & ~table["prediction"]])


def test_slqg_meets_its_card_which_says_what_it_was_calibrated_to():
    table = card("slqg")
    assert missed(table) == set()
    assert 0 < table["calibrated"].sum() < len(table)
    assert 0 < table["assumed"].sum() < len(table)
    plain = score("lane-keeping", "slqg", speed=80 / 3.6, curvature=0, display=None, episodes=300)
    assert table["value"]["sdlp"] == pytest.approx(plain["sdlp"], rel=0.05)


def test_predictions_come_first_in_a_table_of_their_own_and_are_never_calibrated():
    result = drivesim.validate("slqg-2017")
    table = result.summary
    assert table["prediction"].tolist() == [True] * 6 + [False] * (len(table) - 6)
    assert not (table["prediction"] & table["calibrated"]).any()
    assert "of 6 predictions hold" in result.grids()[0].title
    assert {"smoothness", "narrow", "caution"} <= missed(table.set_index("effect"))


def test_aida_and_its_population_meet_their_cards_and_idm_does_not():
    assert missed(card("aida")) <= {"smooth_side_vision"}  # One driver has a sharper edge.
    assert not missed(card("aida-population"))
    assert missed(card("idm"))


def test_a_users_function_gets_the_card_of_the_scenario_that_it_can_drive(run, tmp_path):
    (tmp_path / "mine.py").write_text("def policy(seen):\n    return 0.05 * seen[:, 1]")
    code, out, _ = run("validate mine.py:policy --out card --json")
    report = json.loads(out)
    assert (code, report["scenario"]) == (0, "car-following")
    table = pd.read_csv(tmp_path / "card/scorecard.csv")
    assert table["met"].tolist() == [row["met"] for row in report["effects"]]
    assert not table["met"].all()
    assert not table["calibrated"].any()
    assert (tmp_path / "card/scorecard.png").stat().st_size > 10_000


def test_misses_are_printed_as_misses():
    result = drivesim.validate(
        lambda seen: np.tile([0, -1], (len(seen), 1)), scenario="lane-keeping"
    )
    table = result.summary.set_index("effect")
    assert not table["met"]["sdlp"]
    assert not table["met"]["glance"]
    assert repr(result).count("MISSED") == (~table["met"] & table["value"].notna()).sum() > 0


def test_an_agent_that_can_drive_either_must_be_told_which():
    with pytest.raises(drivesim.DrivesimError, match="--scenario"):
        drivesim.validate("idle")


def test_the_interval_of_a_rare_crash_does_not_reach_below_zero():
    rows = drivesim.validate("aida-population").rows
    crashes = [row for row in rows if row.effect.label.startswith("Crashes") and 0 < row.value < 1]
    assert min(row.low for row in crashes) == 0

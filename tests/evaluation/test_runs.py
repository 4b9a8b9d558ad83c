import errno
import json
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, contents, following_table

import drivesim
from drivesim import DrivesimError
from drivesim.evaluation.storing import writing
from drivesim.reports import page

MINE = """
import numpy as np

def policy(seen):
    return 0.1 * seen[:, 1] + np.random.normal(0, 0.1, len(seen))
"""


@pytest.fixture(autouse=True)
def quick_pages(monkeypatch):
    monkeypatch.setattr(page, "run_page", lambda result: "")


def test_any_episode_replays_as_its_row_says(tmp_path):
    result = drivesim.evaluate(
        "lane-keeping", ["slqg-population", "random"], episodes=2500, out=tmp_path, seed=3
    )
    table, run = (
        pd.read_csv(tmp_path / "episodes.csv").set_index(["agent", "episode"]),
        drivesim.open_run(tmp_path),
    )
    assert json.loads((tmp_path / "summary.json").read_text()) == result.report == run.report
    pd.testing.assert_frame_equal(run.episodes, result.episodes)
    for agent in ("slqg-population", "random"):
        assert run.drive(2345, agent)["offset"].std() == pytest.approx(table["sdlp"][agent, 2345])
    assert np.abs(run.drive("worst")["offset"]).max() == pytest.approx(
        table["max_offset"]["slqg-population"].max()
    )
    assert len(run.drive(3, "lqg-optimal")) == 1001  # an agent that was not in the run
    with pytest.raises(DrivesimError, match="0 to 2499"):
        run.drive(2500)


def test_a_run_outlives_its_model_and_data_files(tmp_path):
    following_table(31).to_csv(tmp_path / "people.csv", index=False)
    drivesim.load_agent("aida").model.save(tmp_path / "model.json")
    result = drivesim.evaluate(
        "car-following", tmp_path / "model.json", data=tmp_path / "people.csv", out=tmp_path / "run"
    )
    for name in ("people.csv", "model.json"):
        (tmp_path / name).unlink()
    drive = drivesim.open_run(tmp_path / "run").drive(1)
    assert np.abs(drive["gap"] - drive.scenery["recorded_gap"])[1:].mean() == pytest.approx(
        result.episodes["ade"][1]
    )


def test_opening_a_run_runs_no_code_unless_the_agent_is_named(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    name = f"{tmp_path}/mine.py:policy"
    result = drivesim.evaluate(
        "car-following", name, episodes=4500, duration=3, out=tmp_path / "run"
    )
    gaps, run = result.episodes["min_gap"], drivesim.open_run(tmp_path / "run")
    late = next(k for k in range(4400, 4500) if k != run.pick("worst"))
    assert run.drive(late, name)["gap"].min() == pytest.approx(gaps[late])

    (tmp_path / "mine.py").write_text(MINE.replace("0.1 *", "-0.9 + 0 *"))
    for episode in (7, "worst", "typical"):
        assert run.drive(episode)["gap"].min() == pytest.approx(gaps[run.pick(episode)])
    with pytest.raises(DrivesimError, match="add --agent"):
        run.drive(late)
    with pytest.raises(DrivesimError, match="no longer drives"):
        run.drive(late, name)


@pytest.mark.parametrize(
    "failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()]
)
def test_a_failed_write_leaves_the_earlier_run_intact(tmp_path, monkeypatch, failure):
    drivesim.evaluate("car-following", "idm", episodes=3, out=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)

    def fail(*_, **__):
        raise failure

    with monkeypatch.context() as patch:
        patch.setattr(writing, "write_json", fail)
        with pytest.raises(type(failure)):
            drivesim.evaluate("car-following", "idle", episodes=4, out=tmp_path)
    assert contents(tmp_path) == before
    drivesim.evaluate("car-following", "idle", episodes=4, out=tmp_path)
    assert (
        drivesim.open_run(tmp_path).report["episodes"],
        (tmp_path / "notes.txt").read_text(),
    ) == (4, "mine")


def test_a_failing_agent_leaves_earlier_trajectories_intact(tmp_path):
    (tmp_path / "t.csv").write_text("earlier")
    with pytest.raises(drivesim.AgentError):
        drivesim.evaluate(
            "car-following",
            ["idm", lambda seen: 1 / 0],
            episodes=2,
            trajectories=tmp_path / "t.csv",
            force=True,
        )
    assert contents(tmp_path) == {tmp_path / "t.csv": b"earlier"}


def test_files_that_are_not_a_run_are_never_replaced(tmp_path):
    following_table().to_csv(tmp_path / "episodes.csv", index=False)
    with pytest.raises(DrivesimError, match="drivesim did not write it"):
        drivesim.evaluate("car-following", "idm", out=tmp_path)
    with pytest.raises(DrivesimError, match="also an input"):
        drivesim.evaluate(
            "car-following",
            "idm",
            data=tmp_path / "episodes.csv",
            trajectories=tmp_path / "episodes.csv",
        )


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    table = following_table(16, episode="=1+1").assign(driver="@me")
    drivesim.evaluate("car-following", {"-2+3": "idm"}, data=table, out=tmp_path)
    row = pd.read_csv(tmp_path / "episodes.csv").iloc[0]
    assert (row["agent"], row["recording"], row["driver"]) == ("'-2+3", "'=1+1", "'@me")


@pytest.mark.parametrize("scenario", ["lane-keeping", "car-following", "traffic"])
def test_runs_of_format_version_1_replay_every_episode(scenario):
    """The stored runs hold a model of each kind."""
    folder = ROOT / "tests/stored/version-1" / scenario
    run, table = (
        drivesim.open_run(folder),
        pd.read_csv(folder / "episodes.csv"),
    )
    column, measure = ("offset", np.std) if scenario == "lane-keeping" else ("gap", np.min)
    found = [measure(run.drive(row.episode, row.agent)[column]) for row in table.itertuples()]
    assert found == pytest.approx(
        table["sdlp" if column == "offset" else "min_gap"].tolist(), rel=1e-4
    )


def test_a_damaged_run_is_refused(tmp_path):
    run = shutil.copytree(ROOT / "tests/stored/version-1/car-following", tmp_path / "run")
    (run / "replay-data/data.npz").write_text("damaged")
    with pytest.raises(DrivesimError, match="damaged run directory"):
        drivesim.open_run(run)
    (run / "summary.json").unlink()
    with pytest.raises(DrivesimError, match="not a whole run"):
        drivesim.open_run(run)


@pytest.mark.parametrize("fatal_move", range(13))
def test_ctrl_c_while_a_run_is_replaced_puts_the_old_one_back(tmp_path, monkeypatch, fatal_move):
    drivesim.evaluate("car-following", "idm", episodes=3, duration=0.1, out=tmp_path)
    before, moves, replace = contents(tmp_path), count(), Path.replace

    def interrupted(source, target):
        places = {source.parent, target.parent}
        if places & {tmp_path, tmp_path / "replay-data"} and next(moves) == fatal_move:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        drivesim.evaluate("car-following", "idle", episodes=4, out=tmp_path)
    assert contents(tmp_path) == before


def test_the_shortest_run_replays_and_takes_an_agent_as_an_object(tmp_path):
    def straight(seen):
        return np.zeros((len(seen), 2))

    drivesim.evaluate("lane-keeping", straight, episodes=2100, duration=0.1, out=tmp_path)
    assert len(drivesim.open_run(tmp_path).drive(2090, straight)) == 3


def test_stored_drives_outlive_a_change_of_the_model_and_the_others_say_so(tmp_path):
    result = drivesim.evaluate("car-following", "idm", episodes=40, out=tmp_path)
    kept = {0, 1, 2, result.pick("worst"), result.pick("typical")}
    other = next(k for k in range(20, 40) if k not in kept)
    assert np.array_equal(
        drivesim.open_run(tmp_path).drive(other)["gap"], result.drive(other)["gap"]
    )

    file = tmp_path / "replay-data/run.json"
    stored = json.loads(file.read_bytes())
    assert stored["version"] == 3
    stored["agents"]["idm"]["options"]["time_headway"] = 2.9  # stands for a change of the code
    file.write_text(json.dumps(stored))
    run = drivesim.open_run(tmp_path)
    assert run.report == result.report
    for episode in kept:
        assert run.drive(episode)["gap"].min() == result.episodes["min_gap"][episode]
    with pytest.raises(DrivesimError, match=r"no longer drives episode.*stored whole: 0, 1, 2"):
        run.drive(other)


def test_a_run_with_the_users_assistance_runs_none_of_it_when_opened(tmp_path):
    (tmp_path / "mine.py").write_text("def assist(sensors, controls):\n    return False, {}")
    assist = f"{tmp_path}/mine.py:assist"
    drivesim.evaluate("car-following", "idm", assist=assist, episodes=20, out=tmp_path / "run")
    (tmp_path / "mine.py").write_text("raise SystemExit")
    run = drivesim.open_run(tmp_path / "run")
    assert len(run.drive(0)) == 301
    with pytest.raises(DrivesimError, match="never runs code"):
        run.drive(next(k for k in range(10, 20) if k not in map(run.pick, ("worst", "typical"))))


@pytest.mark.parametrize("scenario", ["driving", "car-following"])
def test_stored_runs_and_models_of_version_2_open(scenario):
    folder = ROOT / "tests/stored/version-2" / scenario
    run, table = drivesim.open_run(folder), pd.read_csv(folder / "episodes.csv")
    assert run.report == json.loads((folder / "summary.json").read_bytes())
    assert run.episodes["return"].to_numpy() == pytest.approx(table["return"])
    for agent, episode, nearest in table.query("not collided")[
        ["agent", "episode", "min_gap"]
    ].values:
        assert run.drive(episode, agent)["gap"].min() == pytest.approx(nearest, abs=0.05)
    models = list(folder.glob("replay-data/agent-*.json"))
    assert models
    assert all(drivesim.load_agent(file).model.parameters for file in models)


def test_an_unassisted_replay_runs_code_only_when_named_and_then_as_it_was_set(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import drivesim\n@drivesim.driver(headway=(0.5, 3))\n"
        "def linear(gap, relative_speed, speed, headway=1.5):\n"
        "    return 0.1 * (gap - headway * speed) + 0.5 * relative_speed\n"
    )
    name, folder = f"{tmp_path}/mine.py:linear", tmp_path / "run"
    live = drivesim.evaluate(
        "car-following", name, assist="fcw", driver={"headway": 0.6}, episodes=3, out=folder
    )
    opened = drivesim.open_run(folder)
    with pytest.raises(drivesim.DrivesimError, match="never runs"):
        opened.unassisted(0)
    assert opened.unassisted(0, name)["gap"] == pytest.approx(live.unassisted(0)["gap"])

"""One rule for every command: replace only what drivesim wrote, and never an input."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from helpers import contents, following_table, python

import drivesim

FEW = "car-following --agent idm --episodes 2 --set duration=1"
SWEEP = f"sweep {FEW} --over speed=9,12 --metric min_ttc --out out"
COMMANDS = {
    "out/steps.csv": f"evaluate {FEW} --trajectories out/steps.csv",
    "out/report.html": f"evaluate {FEW} --out out",
    "out/min_ttc.png": SWEEP,
    "out/tidy.csv": "convert people.csv --out out/tidy.csv",
    "out/model.json": "fit idm people.csv --effort 0.1 --out out/model.json",
    "out/slqg-gains.png": "explain slqg --out out",
    "out/still.png": "replay people.csv --video out/still.png",
    "out/scorecard.csv": "validate idm --out out",
}
ALSO_REFUSED = {
    "out/sweep.csv": SWEEP,
    "out/summary.json": SWEEP,
    "out/replay-data/run.json": f"evaluate {FEW} --out out",
    "out/index.html": "demo --out out",
    "out/driving.mp4": "demo --out out",
    "out/car-following/episodes.csv": "demo --out out",
    "out/me.csv": "play car-following --out out/me.csv",
    "out/agent.zip": "train car-following --steps 64 --out out/agent.zip",
    "out/agent.curve.png": "train car-following --steps 64 --out out/agent.zip",
}


def plant(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("mine")


@pytest.fixture(autouse=True)
def people(tmp_path):
    following_table(200).to_csv(tmp_path / "people.csv", index=False)


@pytest.mark.parametrize(("name", "command"), (COMMANDS | ALSO_REFUSED).items())
def test_a_foreign_file_stops_the_command_before_it_writes(run, tmp_path, name, command):
    if command.startswith("train"):
        pytest.importorskip("stable_baselines3")
    plant(name)
    before = contents(tmp_path)
    code, _, errors = run(command)
    assert (code, contents(tmp_path)) == (1, before)
    assert f"{Path(name)} exists" in errors


@pytest.mark.parametrize(("name", "command"), COMMANDS.items())
def test_force_replaces_it_and_then_it_is_drivesims_own_until_it_is_edited(run, name, command):
    plant(name)
    assert run(f"{command} --force")[0] == 0
    assert Path(name).read_bytes() != b"mine"
    assert run(command)[0] == 0
    Path(name).write_bytes(Path(name).read_bytes() + b" ")
    assert run(command)[0] == 1


@pytest.mark.parametrize(
    "command",
    [
        f"evaluate {FEW} --set display=N --set glances=looks.csv --trajectories looks.csv",
        f"evaluate {FEW} --set display=N --set glances=looks.csv --trajectories link.csv",
        "evaluate study.toml --trajectories looks.csv",
        f"evaluate {FEW} --data people.csv --trajectories ./people.csv",
        "convert people.csv --out people.csv",
    ],
)
def test_not_even_force_replaces_an_input(run, tmp_path, command):
    Path("looks.csv").write_text("duration\n0.6\n1.4\n")
    Path("link.csv").symlink_to("looks.csv")
    Path("study.toml").write_text(
        'scenario = "car-following"\nagents = ["idm"]\n[settings]\ndisplay = "N"\n'
        'glances = "looks.csv"'
    )
    before = contents(tmp_path)
    code, _, errors = run(f"{command} --force")
    assert (code, contents(tmp_path)) == (1, before)
    assert "also an input" in errors


def test_a_rerun_clears_its_own_leftovers_and_keeps_the_users(run):
    assert run(f"evaluate {FEW} --agent aida --out out")[0] == 0
    plant("out/replay-data/notes.txt")
    assert run(f"evaluate {FEW} --out out")[0] == 0
    assert Path("out/replay-data/notes.txt").read_text() == "mine"
    assert not list(Path("out/replay-data").glob("*-1.*"))


def swept_speeds(folder):
    """The speeds of a sweep's folder, if its table and its summary agree on them."""
    cells = json.loads((folder / "summary.json").read_bytes())["cells"]
    speeds = [cell["settings"]["speed"] for cell in cells]
    assert pd.read_csv(folder / "sweep.csv")["speed"].unique().tolist() == speeds
    return speeds


def test_a_sweeps_folder_holds_one_whole_sweep_whatever_happens(tmp_path):
    out, few = tmp_path / "out", {"episodes": 2, "duration": 1}

    def sweep(agent, speeds, metric):
        drivesim.sweep("car-following", agent, {"speed": speeds}, metrics=[metric], out=out, **few)

    def state():
        return swept_speeds(out), [path.stem for path in out.glob("*.png")]

    sweep("idm", [5, 6], "min_ttc")
    with pytest.raises(drivesim.AgentError):
        sweep(lambda seen: seen[:, 0] * (1 // int(seen[0, 3] < 15)), [7, 20], "jerk_sd")
    assert state() == ([5, 6], ["min_ttc"])
    sweep("idm", [7, 8], "jerk_sd")
    assert state() == ([7, 8], ["jerk_sd"])

    commands = [
        f"-m drivesim sweep {FEW} --over speed={speeds} --metric {metric} --out out".split()
        for speeds, metric in (("1,2", "min_ttc"), ("3,4", "time_headway"))
    ]
    with ThreadPoolExecutor() as pool:
        done = list(pool.map(lambda command: python(*command, cwd=tmp_path), commands))
    assert [each.returncode for each in done] == [0, 0]
    assert state() in (([1, 2], ["min_ttc"]), ([3, 4], ["time_headway"]))


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "gbk"])
def test_piped_output_survives_any_console_encoding(tmp_path, encoding):
    (tmp_path / "study.toml").write_text(
        'scenario = "car-following"\ntitle = "Ω → [/b] ✓"\nagents = ["idm"]\nepisodes = 2\n'
        'metrics = ["peak_deceleration"]\ncases = [{ name = "≤ 9 m/s² [/i]", speed = 9 }]',
        encoding="utf-8",
    )
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = python(
        "-m", "drivesim", "evaluate", "study.toml", cwd=tmp_path, env=environment, encoding=encoding
    )
    assert done.returncode == 0, done.stderr
    assert "[/b]" in done.stdout
    assert "[/i]" in done.stdout


def test_the_demo_writes_a_run_and_a_video_of_each_scenario(run, monkeypatch):
    from drivesim.sim.scenario import scenarios

    for scenario in scenarios().values():  # short videos
        monkeypatch.setattr(scenario, "demo", scenario.demo | {"duration": 1})
    code, printed, _ = run("demo --out out")
    assert code == 0
    assert len(printed.splitlines()) <= 8 * len(scenarios())
    page = Path("out/index.html").read_text(encoding="utf-8")
    for name in ("lane-keeping", "car-following", "driving", "platoon"):
        assert f"in the scenario {name}" in " ".join(printed.split())
        assert f'src="{name}.mp4"' in page
        assert f'href="{name}/report.html"' in page
        assert Path(f"out/{name}.mp4").stat().st_size > 1000
        assert drivesim.open_run(f"out/{name}").report["scenario"]["name"] == name

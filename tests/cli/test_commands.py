import json

import pandas as pd
import pytest
from helpers import following_table, python


def test_json_is_all_that_standard_output_holds(run, tmp_path):
    (tmp_path / "loud.py").write_text(
        "print('hello')\ndef policy(seen):\n    print('hm')\n    return seen[:, :2] * 0"
    )
    code, out, _ = run(
        "evaluate lane-keeping --agent slqg --agent loud.py:policy --episodes 20 --seed 3 "
        "--set display=none --set speed=[20,25] --set reward.offset=2 --json"
    )
    report = json.loads(out)
    assert (code, report["seed"], report["episodes"], list(report["agents"])) == (
        0,
        3,
        20,
        ["slqg", "loud.py:policy"],
    )
    assert (
        report["scenario"]["display"],
        report["scenario"]["speed"],
        report["scenario"]["reward"]["offset"],
    ) == (None, [20, 25], 2)
    assert all(e["low"] <= e["value"] <= e["high"] for e in report["agents"]["slqg"].values())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate lane-keeping --agent aida", "aida drives car-following"),
        ("evaluate lane-keping --agent slqg", "did you mean 'lane-keeping'"),
        ("evaluate lane-keeping --set lka_tlc=1", "lka_tlc needs assist=lka"),
        ("evaluate lane-keeping --agent slqg --set speed", "KEY=VALUE"),
        ("evaluate lane-keeping --agent slqg --set speed=22,2", "bad setting speed"),
        ("evaluate lane-keeping --agent slqg --set seed=2", "no setting of the environment"),
        ("evaluate lane-keeping --agent slqg --data people.csv", "is a car-following recording"),
        ("evaluate car-following --agent idm --data nothing.csv", "No such file"),
        ("evaluate car-following --agent idm --unit gap=ft", "describe the file of --data"),
        ("evaluate car-following --agent idm --out people.csv", "is not a folder"),
        ("evaluate people.csv --agent idm", "people.csv: "),
        ("convert people.csv --out people.csv", "also an input"),
        ("fit idm people.csv --out model.json", "at least 120 s"),
        ("replay people.csv --video clip.avi", "must end in .mp4"),
        ("replay . --video clip.mp4", "not a whole run"),
        ("train car-following --algo a3c --out a.zip", "unknown algorithm"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(run, tmp_path, command, message):
    following_table().to_csv("people.csv", index=False)
    before = (tmp_path / "people.csv").read_bytes()
    code, out, err = run(command)
    report_of_read = ("people.csv: car following", "  ")
    lines = [line for line in err.splitlines() if not line.startswith(report_of_read)]
    assert (code, out, len(lines)) == (1, "", 1)
    assert lines[0].startswith("error: ")
    assert message in lines[0]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_convert_then_measure(run):
    table = following_table()
    table.assign(gap=table["gap"] / 0.3048).rename(columns={"gap": "spacing"}).to_csv(
        "own.csv", sep=";", decimal=",", index=False
    )
    assert (
        "1 episode"
        in run("convert own.csv --column gap=spacing --unit gap=ft --out tidy.parquet")[2]
    )
    pd.testing.assert_frame_equal(pd.read_parquet("tidy.parquet"), table)
    headway = json.loads(run("measure tidy.parquet --json")[1])["agents"]["recorded"][
        "time_headway"
    ]
    assert headway["value"] == pytest.approx((table["gap"] / table["speed"]).median())


def test_sweep_reads_lists_and_words(run):
    code, out, _ = run(
        "sweep lane-keeping --agent slqg --over display=none,H --over speed=[20,25],30 "
        "--episodes 4 --metric sdlp --json"
    )
    assert code == 0
    assert [tuple(cell["settings"].values()) for cell in json.loads(out)["cells"]] == [
        (None, [20, 25]),
        (None, 30),
        ("H", [20, 25]),
        ("H", 30),
    ]


def test_help_loads_nothing_heavy():
    done = python("-X", "importtime", "-m", "drivesim", "--help")
    assert "evaluate" in done.stdout
    assert not [
        name
        for name in ("numba", "pandas", "pygame", "matplotlib", "jax", "torch")
        if f" {name}\n" in done.stderr
    ]

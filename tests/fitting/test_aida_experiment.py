"""The script for the experiment of the AIDA slides, on simulated INTERACTION files."""

import runpy
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, following_table

import drivesim

script = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/aida_experiment.py")))


def carriageway(direction, pairs, seconds, speed, first_id):
    """Pairs of cars that head east (+1) or west (-1), each pair in a lane of its own."""
    time, tracks = np.arange(10 * seconds + 1) / 10, []
    for pair in range(pairs):
        for place in range(2):
            phase = 0.5 * time + pair + 0.5 * place
            track = {
                "track_id": first_id + 2 * pair + place,
                "frame_id": 1 + np.arange(len(time)),
                "agent_type": "car",
                "x": direction * (speed * time - 3 * np.cos(phase) + 20 * place),
                "y": direction * 4.0 * (pair + 1),
                "vx": direction * (speed + 1.5 * np.sin(phase)),
                "vy": 0.0,
                # A heading of about 180° wraps around, so its plain mean would point east.
                "psi_rad": 0.0 if direction > 0 else np.resize([3.1415, -3.1415], len(time)),
                "length": 4.5,
            }
            tracks.append(pd.DataFrame(track))
    return pd.concat(tracks)


@pytest.fixture(params=["recordings", "cases"])
def files(request, tmp_path):
    """Two files with the same track numbers. West is slow with long tracks, and east is fast."""
    tracks = pd.concat([carriageway(-1, 5, 40, 6, 1), carriageway(1, 3, 11, 20, 101)])
    if request.param == "cases":
        tracks["case_id"] = np.where(tracks["track_id"] > 100, 2.0, 1.0)
    paths = [tmp_path / f"vehicle_tracks_00{number}.csv" for number in range(2)]
    tracks.to_csv(paths[0], index=False)
    tracks.to_csv(paths[1], index=False, sep=";", decimal=",")  # as a spreadsheet may save it
    return list(map(str, paths))


def divide(*arguments):
    return script.divide(script.command_line().parse_args([*arguments, "--out", "unused"]))


def test_one_carriageway_is_trained_on_and_no_driver_is_in_two_parts(files):
    training, tests = divide(*files)
    parts = [training, tests["same lanes"], tests["new lanes"]]
    assert [part["driver"].nunique() for part in parts] == [7, 3, 6]
    assert pd.concat(parts)["driver"].nunique() == 16
    assert [part["speed"].mean() for part in parts] == pytest.approx([6, 6, 20], abs=0.5)
    assert divide(*files, "--heading", "0")[0]["speed"].mean() == pytest.approx(20, abs=0.5)


@pytest.mark.parametrize("files", ["recordings"], indirect=True)
def test_every_model_seed_and_condition_gets_a_point(files, tmp_path, monkeypatch):
    pytest.importorskip("jax")
    monkeypatch.setitem(script.main.__globals__, "MODELS", ("idm", "bc-mlp"))
    arguments = [*files, "--out", str(tmp_path / "out"), "--seeds", "2", "--effort", "0.02"]
    script.main(arguments)
    scores = pd.read_csv(tmp_path / "out/scores.csv").set_index(["model", "seed", "lanes"])
    assert len(scores) == 8
    assert scores["windows"].str.endswith("of 11 s").all()  # The short tracks decide for both.
    assert scores["ade_iqm"].xs("bc-mlp").nunique() == 4
    assert (tmp_path / "out/scores.png").read_bytes().startswith(b"\x89PNG")

    training, tests = divide(*files)
    model = drivesim.fit("idm", training, seed=1, effort=0.02)
    again = drivesim.evaluate("car-following", model, data=tests["new lanes"], display=None)
    metrics = next(iter(again.report["agents"].values()))
    for name in ("mae_iqm", "ade_iqm"):
        assert scores.loc[("idm", 1, "new lanes"), name] == pytest.approx(metrics[name]["value"])

    with pytest.raises(SystemExit):
        script.main(arguments)
    assert len(pd.read_csv(tmp_path / "out/scores.csv")) == 8


def test_files_that_show_no_second_carriageway_are_refused(tmp_path):
    following_table().to_csv(tmp_path / "tidy.csv", index=False)
    carriageway(-1, 2, 10, 6, 1).to_csv(tmp_path / "west.csv", index=False)
    with pytest.raises(drivesim.DrivesimError, match=r"not an INTERACTION.*--new-lanes"):
        divide(str(tmp_path / "tidy.csv"))
    with pytest.raises(drivesim.DrivesimError, match="all of the followers head"):
        divide(str(tmp_path / "west.csv"))

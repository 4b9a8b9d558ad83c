"""Videos in reports and in notebooks."""

import builtins
import re
from base64 import b64decode
from pathlib import Path

import pytest

import drivesim

FEW = "evaluate car-following --agent idm --episodes 3 --set duration=1"


def videos_in(page):
    return [b64decode(text) for text in re.findall(r'src="data:video/mp4;base64,([^"]*)', page)]


def videos_of_report():
    return videos_in(Path("run/report.html").read_text(encoding="utf-8"))


def test_a_report_plays_the_latest_video_of_its_worst_episode(run):
    assert run(f"{FEW} --out run --video")[0] == 0
    assert videos_of_report() == [Path("run/worst.mp4").read_bytes()]
    assert run("replay run --episode worst --video small.mp4 --width 160")[0] == 0
    assert run("replay run --episode typical --video other.mp4 --width 200")[0] == 0
    assert videos_of_report() == [Path("small.mp4").read_bytes()]
    assert run(f"{FEW} --out run --seed 1")[0] == 0
    assert videos_of_report() == []


def test_a_report_stays_as_it_is_if_it_was_edited_or_the_video_is_too_large(run, monkeypatch):
    run(f"{FEW} --out run")
    film = "replay run --episode worst --video worst.mp4 --width 160"
    with monkeypatch.context() as patch:
        patch.setattr("drivesim.evaluation.clip.LARGEST", 100)
        assert "too large for a page" in run(film)[2]
    with Path("run/report.html").open("a") as page:
        page.write("My remark.")
    assert (run(film)[0], videos_of_report()) == (0, [])


@pytest.mark.parametrize(
    ("command", "message"),
    [(f"{FEW} --video", "add --out"), ("evaluate slqg-paper --video --out run", "needs just one")],
)
def test_a_video_that_no_report_could_play_is_refused(run, command, message):
    code, _, errors = run(command)
    assert (code, message in errors, Path("run").exists()) == (1, True, False)


def test_in_a_notebook_replay_returns_a_video(monkeypatch, tmp_path):
    result = drivesim.evaluate("car-following", {"<i>": "idm"}, episodes=2, duration=1)
    assert drivesim.replay(result, video=tmp_path / "a.mp4", width=160) is None
    kernel = type("ZMQInteractiveShell", (), {})
    monkeypatch.setattr(builtins, "get_ipython", kernel, raising=False)
    page = drivesim.replay(result, width=160)._repr_html_()
    assert videos_in(page) == [(tmp_path / "a.mp4").read_bytes()]
    assert "&lt;i&gt;, episode 0" in page
    assert "data:image/png" in drivesim.replay(result, video=tmp_path / "a.png")._repr_html_()

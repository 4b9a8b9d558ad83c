"""The manual's examples run, in order, with few episodes, in a folder with a few recordings."""

import re
import runpy
import shlex
import shutil
from importlib.util import find_spec
from typing import get_args

import pandas as pd
import pytest
from helpers import ROOT

from drivesim.catalog.scenarios import BuiltIn
from drivesim.cli import main
from drivesim.evaluation.scoring.metrics import all_metrics
from drivesim.sim.scenario import scenarios

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run[^\n]*\n)?```(sh|python)\n(.*?)```", re.DOTALL)


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, code) for skipped, language, code in blocks if not skipped]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, following_file, lane_file):
    if page.name in ("rl.md", "tutorial-rl.md") and not (
        find_spec("stable_baselines3") and find_spec("minari")
    ):
        pytest.skip("needs the [rl] extra")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    shutil.copytree(ROOT / "agents", "agents")
    for file in (following_file, lane_file):
        shutil.copy(file, ".")
    own = pd.read_csv(following_file).eval("gap = gap / 0.3048")
    own.rename(columns={"time": "t", "gap": "spacing"}).to_csv("own.csv", index=False)
    pair = pd.read_csv(following_file)
    names = {"speed": "vEgo", "gap": "lead1_spacing", "lead_speed": "vLead1"}
    pair.rename(columns=names).to_csv("openlka.csv", index=False)
    pair["x"] = pair.groupby("episode")["speed"].cumsum() / 10
    pair.assign(x_lead=pair["x"] + pair.pop("gap") + 4.5).to_csv("pair.csv", index=False)

    for language, code in examples(page):
        if name := re.match(r"# (\w+\.py)\n", code):
            (tmp_path / name[1]).write_text(code)
            continue
        if language == "python":
            exec(code, {"__name__": "example"})
            continue
        for line in code.replace("\\\n", "").splitlines():
            line = re.sub(r"--episodes \d{3,}", "--episodes 100", line)
            if line.startswith("drivesim train"):
                line += " --steps 1"
            if words := shlex.split(line, comments=True):
                with pytest.raises(SystemExit) as stopped:
                    main(words[1:])
                assert (words[0], stopped.value.code) == ("drivesim", 0), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_is_current_and_has_every_setting_and_metric():
    script = runpy.run_path(ROOT / "scripts/make_reference.py")
    manual = script["PAGE"].read_text(encoding="utf-8")
    assert manual == "\n".join(script["sections"]()), "run python scripts/make_reference.py"
    kinds = [scenarios()[name].simulation.settings_type for name in get_args(BuiltIn.__value__)]
    assert not [key for kind in kinds for key in kind.model_fields if f"`{key}" not in manual]
    assert not [name for name in all_metrics() if f"`{name}`" not in manual]


def test_the_opening_animation_is_small():
    assert 100_000 < (ROOT / "assets/driving.gif").stat().st_size < 3_000_000

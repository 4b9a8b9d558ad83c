"""`drivesim demo`: the human models at work, from nothing but the package."""

from pathlib import Path
from typing import cast

from loky import ProcessPoolExecutor

from drivesim.api import evaluate
from drivesim.core.progress import progress_bar
from drivesim.core.threads import available_cores
from drivesim.data.files import PathLike, write_text
from drivesim.data.outputs import Outputs
from drivesim.evaluation.reported import Reported
from drivesim.evaluation.result import Result
from drivesim.evaluation.storing.writing import check_run_folder
from drivesim.sim.scenario import Scenario, scenarios
from drivesim.viewer.video import write_video


def _show(scenario: type[Scenario], folder: Path, force: bool) -> Reported:
    """Write one scenario's run directory and video, and return its table."""
    name = scenario.name
    keywords = dict(scenario.demo)
    episode = keywords.pop("episode")
    result = cast(Result, evaluate(name, episodes=500, out=folder / name, force=force, **keywords))
    write_video(result.drives(episode), folder / f"{name}.mp4")
    return Reported(result.report)


def run_demo(out: PathLike, *, force: bool = False, progress: bool = False) -> list[Reported]:
    """Write a run directory and a video for each scenario, and return the tables.

    Each scenario has a process of its own, since most of a first demo is compiling.
    """
    shown = [scenario for scenario in scenarios().values() if scenario.demo]
    outputs = Outputs(force=force)
    folder = outputs.folder(out, ["table.txt", *(f"{scenario.name}.mp4" for scenario in shown)])
    for scenario in shown:
        check_run_folder(outputs, folder / scenario.name)
    tables = []
    with (
        ProcessPoolExecutor(min(len(shown), available_cores() + 1)) as pool,
        progress_bar("driving and drawing", len(shown), progress) as advance,
    ):
        for job in [pool.submit(_show, scenario, folder, force) for scenario in shown]:
            tables.append(job.result())
            advance(1)
    write_text(folder / "table.txt", "\n\n".join(map(repr, tables)) + "\n")
    return tables

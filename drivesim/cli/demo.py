"""`drivesim demo`: the human models at work, from nothing but the package."""

from concurrent.futures import as_completed
from pathlib import Path
from typing import NamedTuple, cast

from loky import ProcessPoolExecutor

from drivesim.api import evaluate
from drivesim.core.progress import progress_bar
from drivesim.core.threads import available_cores
from drivesim.data.files import PathLike, write_text
from drivesim.data.outputs import Outputs
from drivesim.evaluation.clip import add_to_report, caption_of
from drivesim.evaluation.result import Result
from drivesim.evaluation.storing.writing import check_run_folder
from drivesim.reports.templates import filled
from drivesim.sim.scenario import Scenario, scenarios
from drivesim.viewer.video import write_video

PAGE = "index.html"


class Shown(NamedTuple):
    """What the demo says of one scenario.

    Attributes:
        name: The scenario's name, which its run directory and its video have too.
        summary: What a driver does there.
        opening: What was driven, and what came out.
        caption: What the video shows.
    """

    name: str
    summary: str
    opening: str
    caption: str


def _show(scenario: type[Scenario], folder: Path, force: bool) -> Shown:
    """Write one scenario's run directory and video."""
    name = scenario.name
    keywords = {"episodes": 500, **scenario.demo}
    episode = keywords.pop("episode")
    result = cast(Result, evaluate(name, out=folder / name, force=force, **keywords))
    drives, video = result.drives(episode), folder / f"{name}.mp4"
    write_video(drives, video)
    if episode == "worst":
        add_to_report(folder / name / "report.html", video, drives)
    return Shown(name, scenario.summary, result.digest().opening, caption_of(drives))


def run_demo(out: PathLike, *, force: bool = False, progress: bool = False) -> list[Shown]:
    """Write a run directory and a video for each scenario, and one page that leads to them all.

    Each core gets a process, since most of a first demo is compiling, which threads cannot share.
    """
    shown = [scenario for scenario in scenarios().values() if scenario.demo]
    outputs = Outputs(force=force)
    folder = outputs.folder(out, [PAGE, *(f"{scenario.name}.mp4" for scenario in shown)])
    for scenario in shown:
        check_run_folder(outputs, folder / scenario.name)
    with (
        ProcessPoolExecutor(min(len(shown), available_cores())) as pool,
        progress_bar("driving and drawing", len(shown), progress) as advance,
    ):
        # A scenario with more controls takes longer to compile, so it starts first.
        jobs = {
            scenario: pool.submit(_show, scenario, folder, force)
            for scenario in sorted(shown, key=lambda scenario: -len(scenario.controls))
        }
        for job in as_completed(jobs.values()):
            job.result()
            advance(1)
    results = [jobs[scenario].result() for scenario in shown]
    write_text(folder / PAGE, filled("demo.html", title="A first look", scenarios=results))
    return results

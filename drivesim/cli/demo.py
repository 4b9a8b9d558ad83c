"""`drivesim demo`: the human models at work, from nothing but the package."""

from concurrent.futures import as_completed
from pathlib import Path
from typing import NamedTuple, cast

from loky import ProcessPoolExecutor

from drivesim.api import evaluate
from drivesim.core.progress import progress_bar
from drivesim.core.threads import available_cores
from drivesim.data.drive import Drive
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


def _drive(scenario: type[Scenario], folder: Path, force: bool) -> tuple[Shown, list[Drive]]:
    """Write one scenario's run directory, and return the drives that its video is to show."""
    name = scenario.name
    keywords = {"episodes": 500, **scenario.demo}
    episode = keywords.pop("episode")
    result = cast(Result, evaluate(name, out=folder / name, force=force, **keywords))
    drives = result.drives(episode)
    opening = f"{scenario.demo_note} {result.digest().opening}".strip()
    return Shown(name, scenario.summary, opening, caption_of(drives)), drives


def _film(scenario: type[Scenario], folder: Path, drives: list[Drive]) -> None:
    """Write one scenario's video."""
    video = folder / f"{scenario.name}.mp4"
    write_video(drives, video)
    if scenario.demo["episode"] == "worst":
        add_to_report(folder / scenario.name / "report.html", video, drives)


def run_demo(out: PathLike, *, force: bool = False, progress: bool = False) -> list[Shown]:
    """Write a run directory and a video for each scenario, and one page that leads to them all.

    Each core gets a process, since most of a first demo is compiling, which threads cannot share.
    """
    shown = [scenario for scenario in scenarios().values() if scenario.demo]
    outputs = Outputs(force=force)
    folder = outputs.folder(out, [PAGE, *(f"{scenario.name}.mp4" for scenario in shown)])
    for scenario in shown:
        check_run_folder(outputs, folder / scenario.name)
    found, films = {}, []
    with (
        ProcessPoolExecutor(min(len(shown), available_cores())) as pool,
        progress_bar("driving and drawing", 2 * len(shown), progress) as advance,
    ):
        # The longest jobs start first, so that all cores end together. A scenario with more
        # controls takes longer to compile, and a video takes the least time.
        runs = {
            pool.submit(_drive, scenario, folder, force): scenario
            for scenario in sorted(shown, key=lambda scenario: -len(scenario.controls))
        }
        for run in as_completed(runs):
            scenario = runs[run]
            found[scenario], drives = run.result()
            films.append(pool.submit(_film, scenario, folder, drives))
            advance(1)
        for film in as_completed(films):
            film.result()
            advance(1)
    results = [found[scenario] for scenario in shown]
    write_text(folder / PAGE, filled("demo.html", title="A first look", scenarios=results))
    return results

"""`drivesim demo`: the human models at work, from nothing but the package."""

from collections.abc import Iterator
from typing import cast

from drivesim.api import evaluate
from drivesim.evaluation.result import Result
from drivesim.evaluation.storing.writing import check_run_folder
from drivesim.files import PathLike, write_text
from drivesim.outputs import Outputs
from drivesim.scenarios import scenarios
from drivesim.viewer.video import write_video


def run_demo(out: PathLike, *, force: bool = False, progress: bool = False) -> Iterator[Result]:
    """Write a run directory and a video for each scenario, and yield each result in turn."""
    shows = {name: dict(scenario.demo) for name, scenario in scenarios().items() if scenario.demo}
    outputs, tables = Outputs(force=force), []
    folder = outputs.folder(out, ["table.txt", *(f"{name}.mp4" for name in shows)])
    for name in shows:
        check_run_folder(outputs, folder / name)
    for name, show in shows.items():
        episode = show.pop("episode")
        result = cast(
            Result,
            evaluate(name, episodes=500, out=folder / name, force=force, progress=progress, **show),
        )
        write_video(result.drives(episode), folder / f"{name}.mp4", progress=progress)
        tables.append(repr(result))
        yield result
    write_text(folder / "table.txt", "\n\n".join(tables) + "\n")

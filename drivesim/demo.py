"""`drivesim demo`: both human models at work, from nothing but the package."""

from collections.abc import Iterator
from typing import Any

from drivesim.api import evaluate
from drivesim.drive import CAR_FOLLOWING, LANE_KEEPING
from drivesim.evaluation.result import Result
from drivesim.files import PathLike, check_output, write_text
from drivesim.viewer.video import write_video

_SHOWS: dict[str, tuple[list[str], dict[str, Any], str]] = {
    LANE_KEEPING: (["slqg"], {"duration": 20}, "worst"),
    CAR_FOLLOWING: (["aida", "idm"], {"lead": "stop-and-go", "duration": 20}, "typical"),
}


def run_demo(out: PathLike, *, progress: bool = False) -> Iterator[Result]:
    folder, tables = check_output(out, folder=True), []
    for scenario, (agents, settings, episode) in _SHOWS.items():
        result = evaluate(
            scenario, agents, episodes=500, out=folder / scenario, progress=progress, **settings
        )
        write_video(result.drives(episode), folder / f"{scenario}.mp4", progress=progress)
        tables.append(repr(result))
        yield result
    write_text(folder / "table.txt", "\n\n".join(tables) + "\n")

"""`replay`: watch an episode of a run or a recording, or save it as a video."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pygame

from drivesim.drive import Drive
from drivesim.errors import DrivesimError, refuse_singular
from drivesim.evaluation.result import Result
from drivesim.evaluation.runs import open_run
from drivesim.files import PathLike, check_output
from drivesim.viewer.frame import SIZE
from drivesim.viewer.player import WINDOW, Player
from drivesim.viewer.screen import is_invisible, open_window
from drivesim.viewer.video import SUFFIXES, write_video


def load_drives(
    source: Any, episode: int | str, agents: Sequence[Any], settings: dict[str, Any]
) -> list[Drive]:
    if len(agents) > 2:
        raise DrivesimError("at most two agents can be overlaid")
    if isinstance(source, str | Path) and Path(source).is_dir():
        source = open_run(source)
    if isinstance(source, Result):
        if settings:
            raise DrivesimError("a run is replayed with its own settings; --set is for recordings")
        return source.drives(episode, agents)
    from drivesim.viewer.recorded import recorded_drives  # pandas is slow to load

    return recorded_drives(source, episode, agents, settings)


def replay(
    source: Any,
    episode: int | str = 0,
    agents: Any = (),
    video: PathLike | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    width: int = SIZE[0],
    progress: bool = False,
    **settings: Any,
) -> None:
    """Show one episode of a run directory, a `Result` or a recording.

    `episode` is a number, "worst", or for a run "typical". Two `agents` are overlaid. With `video`
    (.mp4, .gif or .png) no window opens. `settings` describe a recording's road.
    """
    refuse_singular(settings)
    if video is not None:
        check_output(video, SUFFIXES)
    drives = load_drives(
        source, episode, agents if isinstance(agents, list | tuple) else [agents], settings
    )
    if video is not None:
        write_video(drives, video, start=start, end=end, width=width, progress=progress)
        return
    try:
        if open_window(WINDOW) is None or is_invisible():
            raise DrivesimError(
                "there is no display to open a window on; add --video drive.mp4 to write a file"
            )
        player = Player(drives)
        player.seek(start or 0)
        player.run()
    finally:
        pygame.display.quit()

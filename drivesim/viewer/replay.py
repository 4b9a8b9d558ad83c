"""`replay`: watch an episode of a run or a recording, or save it as a video."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pygame
from rich.console import Console

from drivesim.core.errors import DrivesimError, refuse_singular
from drivesim.data.drive import Drive
from drivesim.data.files import PathLike
from drivesim.data.outputs import Outputs
from drivesim.evaluation.clip import Clip, add_to_report
from drivesim.evaluation.result import Result
from drivesim.evaluation.storing.opening import open_run
from drivesim.viewer.frame import SIZE
from drivesim.viewer.player import WINDOW, Player
from drivesim.viewer.screen import is_invisible, open_window
from drivesim.viewer.video import SUFFIXES, write_video


def _is_run_folder(source: Any) -> bool:
    return isinstance(source, str | Path) and Path(source).is_dir()


def load_drives(
    source: Any,
    episode: int | str,
    agents: Sequence[Any],
    settings: dict[str, Any],
    unassisted: bool = False,
) -> list[Drive]:
    """The drives of one episode of a run or a recording."""
    if len(agents) > (1 if unassisted else 2):
        raise DrivesimError("at most two agents can be overlaid")
    if _is_run_folder(source):
        source = open_run(source)
    if isinstance(source, Result):
        if settings:
            raise DrivesimError("a run is replayed with its own settings; --set is for recordings")
        drives = source.drives(episode, agents)
        if unassisted:
            drives.append(source.unassisted(episode, *agents))
        return drives
    if unassisted:
        raise DrivesimError("--unassisted is for a run with assistance, not for a recording")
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
    width: int | None = None,
    unassisted: bool = False,
    force: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Clip | None:
    """Watch one episode in a window or in a notebook, or save it as a video.

    An .mp4 of a run directory's worst episode is also put into the run's `report.html`.

    Args:
        source: A run directory, a `Result` or a recording.
        episode: A number, "worst", or for a run "typical".
        agents: The agent whose drive to show, or a list of two, which are overlaid.
        video: An .mp4, .gif or .png file to write instead of opening a window.
        start: Seconds into the drive at which to start. A .png shows this moment.
        end: Seconds into the drive at which a video ends.
        width: The video's width in pixels; 1280 by default.
        unassisted: Also show the episode as it goes without the run's assistance.
        force: Replace a file that drivesim did not write.
        progress: Show a progress bar.
        **settings: A recording's road in SI units, as for `measure`.

    Returns:
        In Jupyter, the video, which the notebook shows. Otherwise None.

    Example:
        drivesim.replay("runs/first", "worst", video="worst.mp4")
    """
    refuse_singular(settings)
    in_notebook = Console().is_jupyter
    opens_window = video is None and not in_notebook
    if opens_window and (end is not None or width is not None):
        raise DrivesimError("--end and --width describe a video; add --video drive.mp4")
    if video is not None:
        if end is not None and Path(video).suffix.lower() == ".png":
            raise DrivesimError("a .png shows the one moment of --start, so it takes no --end")
        Outputs(source, force=force).file(video, SUFFIXES)
    if not isinstance(agents, list | tuple):
        agents = [agents]
    drives = load_drives(source, episode, agents, settings, unassisted)
    if opens_window:
        _watch(drives, start or 0)
        return None
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "drive.mp4") if video is None else Path(video)
        width = SIZE[0] if width is None else width
        write_video(drives, file, start=start, end=end, width=width, progress=progress)
        is_saved_film = video is not None and file.suffix.lower() == ".mp4"
        if is_saved_film and episode == "worst" and _is_run_folder(source):
            add_to_report(Path(source, "report.html"), file, drives)
        return Clip.of(file, drives) if in_notebook else None


def _watch(drives: Sequence[Drive], start: float) -> None:
    """Play the drives in a window from `start` (s), until the user closes it."""
    try:
        if open_window(WINDOW) is None or is_invisible():
            raise DrivesimError(
                "there is no display to open a window on; add --video drive.mp4 to write a file"
            )
        player = Player(drives)
        player.seek(start)
        player.run()
    finally:
        pygame.display.quit()

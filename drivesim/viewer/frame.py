"""One whole frame, from drives and a time."""

from collections.abc import Sequence

from drivesim.core.gaze import ROAD, TARGET_NAMES
from drivesim.data.drive import Drive
from drivesim.sim.scenario import scenario_named
from drivesim.viewer.canvas import (
    AGENTS,
    AWAY,
    BACKGROUND,
    GRID,
    INK,
    Canvas,
    shortened,
    start_fonts,
)
from drivesim.viewer.moment import Moment
from drivesim.viewer.notices import announce
from drivesim.viewer.view import View

SIZE = (1280, 720)


def view_of(drive: Drive) -> View:
    """The view of the drive's scenario."""
    return scenario_named(drive.scenario).view()


def duration(drives: Sequence[Drive]) -> float:
    """How long (s) the longest of the drives lasts."""
    return max((len(drive) - 1) / drive.rate for drive in drives)


def _header(canvas: Canvas, moments: Sequence[Moment], time: float) -> None:
    """Draw who drives, where the first driver looks, the episode's title and the time."""
    left = 14
    for moment, colour in zip(moments, AGENTS, strict=False):
        name = moment.drive.agent or moment.drive.scenario.replace("-", " ")
        name = shortened(name, 32 // len(moments))
        left = canvas.text(name, (left, 27), size=20, colour=colour, bold=True).right + 16
    first = moments[0]
    if first.drive.has_glances:
        middle = (SIZE[0] // 2, 27)
        if first.gaze == ROAD:
            canvas.pill("Eyes on the road", middle, GRID, INK)
        else:
            text = f"Eyes on the {TARGET_NAMES[first.gaze]}: {first.time_away:.1f} s"
            canvas.pill(text, middle, AWAY, BACKGROUND)
    canvas.text(f"{time:.1f} s", (SIZE[0] - 14, 27), "midright", 20, INK)
    canvas.text(shortened(first.drive.title, 34), (SIZE[0] - 116, 28), "midright", 15)


def draw_frame(
    canvas: Canvas, drives: Sequence[Drive], time: float, prompt: str | None = None
) -> None:
    """Draw one drive, or two overlaid, at this time (s).

    A `prompt` means that a person drives, as in `play`. It is the text on their display.
    """
    start_fonts()
    moments = [Moment(drive, time) for drive in drives]
    canvas.flood(BACKGROUND, canvas.surface.get_rect())
    _header(canvas, moments, min(time, duration(drives)))
    view = view_of(drives[0])
    view.draw(canvas, moments, prompt)
    announce(canvas, view, moments, time, is_live=prompt is not None)

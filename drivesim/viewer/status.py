"""The corner of a scene that says who is driving, and how distracted the monitor finds them."""

import pygame

from drivesim.sim.stepping import ENGAGED, FAILED, MANUAL, REQUESTING, STOPPING
from drivesim.viewer.canvas import BELIEF, DANGER, GRID, INK, PANEL, PERSON, Canvas
from drivesim.viewer.moment import Moment

_SYSTEMS = {"pedal": "Cruise control", "steering_rate": "Lane centring"}
_MODES = {
    ENGAGED: ("{} is on", PERSON),
    REQUESTING: ("{} is handing over", BELIEF),
    FAILED: ("{} has failed silently", DANGER),
    STOPPING: ("{} has given up waiting", DANGER),
    MANUAL: ("The driver has taken over", INK),
}
_WIDTH, _LINE, _MARGIN = 290, 26, 8


def draw_status(
    canvas: Canvas, moment: Moment, scene: pygame.Rect, who: str, slot: int, is_live: bool
) -> None:
    """Draw a line for the automation and one for the monitor, if the drive has them.

    Args:
        canvas: What to draw on.
        moment: The drive, and the time.
        scene: The area whose upper left corner is used.
        who: Text to put before each line.
        slot: How many other drives use the same corner before this one.
        is_live: Whether a person is driving, from whom a silent failure must stay hidden.
    """
    drive = moment.drive
    if any(column.ndim > 1 for name, column in drive.columns.items() if name == "gaze"):
        return  # A platoon has no one driver to describe.
    line = pygame.Rect(scene.left + _MARGIN, scene.top + _MARGIN, _WIDTH + 8 * len(who), _LINE - 2)
    line.y += 2 * _LINE * slot
    if "automation" in drive:
        mode = int(drive["automation"][moment.step])
        text, colour = _MODES[ENGAGED if mode == FAILED and is_live else mode]
        system = _SYSTEMS.get(drive.scenery["automated"], "Level 2")
        canvas.box(PANEL, line, 6)
        canvas.box(colour, (line.left + 8, line.centery - 5, 10, 10), 5)
        canvas.text(who + text.format(system), (line.left + 26, line.centery), colour=INK)
        line.y += _LINE
    if "distraction" in drive:
        level = moment["distraction"]
        canvas.box(PANEL, line, 6)
        label = canvas.text(f"{who}Distraction", (line.left + 8, line.centery), colour=INK)
        bar = pygame.Rect(label.right + 10, line.centery - 5, line.right - label.right - 20, 10)
        canvas.box(GRID, bar, 5)
        canvas.box(DANGER if level >= 1 else BELIEF, (*bar.topleft, bar.width * level, 10), 5)

"""What a scenario supplies to be watched and played."""

from collections.abc import Sequence
from typing import ClassVar

import pygame

from drivesim.data.drive import Drive
from drivesim.sim.simulation import Simulation
from drivesim.viewer.canvas import PANEL, Canvas
from drivesim.viewer.controls import Controls
from drivesim.viewer.moment import Moment

BODY = pygame.Rect(12, 52, 1256, 658)
"""The part of a frame below its header."""


def hide_panel(canvas: Canvas, area: pygame.Rect) -> None:
    """Cover a panel that would show the road to a person who is looking at the display."""
    canvas.box(PANEL, area, 10)
    canvas.text("Hidden while you look away", area.center, "center", 15)


class View:
    """A scenario's picture. Subclass it with at least `draw`."""

    scene: ClassVar[pygame.Rect] = BODY  # where a collision is announced
    keys: ClassVar[str] = ""  # the help on the keys with which a person drives
    shows_person: ClassVar[bool] = False  # whether `draw` adds the recorded person unasked

    def draw(self, canvas: Canvas, moments: Sequence[Moment], prompt: str | None) -> None:
        """Draw one drive, or two overlaid, within `BODY`. A `prompt` means that a person drives."""
        raise NotImplementedError

    def scene_of(self, slot: int, count: int) -> pygame.Rect:
        """The area for the notices of drive number `slot`, when `count` drives are shown."""
        return self.scene

    def impact_text(self, moment: Moment) -> str:
        """How hard the collision was."""
        return f"after {moment.time:.1f} s"

    def incidents(self, drive: Drive) -> list[int]:
        """The steps of incidents other than a collision, which a replay can jump to."""
        return []

    def telling_step(self, drive: Drive) -> int:
        """The step that a still picture shows, in a drive without a collision."""
        return len(drive) - 1

    def person_controls(self, held: Controls, simulation: Simulation) -> list[float]:
        """The scenario's controls from a person's keys or stick, at each step of `play`."""
        return [held.forward] * len(simulation.action_form.names)

"""What a scenario supplies to be watched and played."""

from collections.abc import Sequence
from typing import ClassVar

import pygame

from drivesim.data.drive import Drive
from drivesim.sim.simulation import Simulation
from drivesim.viewer.canvas import Canvas
from drivesim.viewer.controls import Controls
from drivesim.viewer.moment import Moment

BODY = pygame.Rect(12, 52, 1256, 658)
"""The part of a frame below its header."""


class View:
    """A scenario's picture. Subclass it with at least `draw`."""

    scene: ClassVar[pygame.Rect] = BODY  # where a collision is announced
    keys: ClassVar[str] = ""  # how a person drives it
    shows_person: ClassVar[bool] = False  # whether it draws the recorded person by itself

    def draw(self, canvas: Canvas, moments: Sequence[Moment], prompt: str | None) -> None:
        """Draw one drive, or two overlaid, within `BODY`. A `prompt` means that a person drives."""
        raise NotImplementedError

    def scene_of(self, slot: int, count: int) -> pygame.Rect:
        """Where what happens to one of `count` drives is announced."""
        return self.scene

    def impact_text(self, moment: Moment) -> str:
        """How hard the collision was."""
        return f"after {moment.time:.1f} s"

    def incidents(self, drive: Drive) -> list[int]:
        """The steps, short of a collision, that a replay can jump to."""
        return []

    def telling_step(self, drive: Drive) -> int:
        """The step for a still of a drive without a collision."""
        return len(drive) - 1

    def person_controls(self, held: Controls, simulation: Simulation) -> list[float]:
        """The scenario's controls from a person's keys or stick, at each step of `play`."""
        return [held.forward] * len(simulation.action_form.names)

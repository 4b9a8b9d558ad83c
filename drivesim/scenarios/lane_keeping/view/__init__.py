"""The frame of lane keeping."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import pygame

from drivesim.core.gaze import ROAD
from drivesim.data.drive import Drive, stretches
from drivesim.scenarios.lane_keeping.drives import belief_band, over_line, room
from drivesim.scenarios.lane_keeping.view.cockpit import Traffic, draw_cockpit
from drivesim.scenarios.lane_keeping.view.top import BAND, draw_top_view
from drivesim.sim.simulation import Simulation
from drivesim.viewer.canvas import AGENTS, DANGER, INK, Canvas
from drivesim.viewer.charts import STRIP_SECONDS, Strips, any_glances, limits
from drivesim.viewer.controls import Controls
from drivesim.viewer.moment import Moment
from drivesim.viewer.view import View, hide_panel

COCKPIT = pygame.Rect(12, 52, 862, 420)
TOP_VIEW = pygame.Rect(884, 52, 384, 420)
STRIPS = pygame.Rect(12, 482, 1256, 228)
_FULL_CURVATURE = 0.0024  # 1/m, of the path that the car takes at full stick
_WHEEL_LAG = 0.35  # s, the time constant that turns key presses into smooth motion


def offset_strip(strips: Strips) -> None:
    """The offset, with the first driver's belief and the places where a tyre touches a line."""
    canvas, moments = strips.canvas, strips.moments
    first = moments[0]
    offsets = [moment.drive["offset"][moment.recent(STRIP_SECONDS)] for moment in moments]
    axes = strips.add("Offset", "m", limits(offsets, -0.7, 0.7))
    with canvas.within(axes.area):
        if "offset_mean" in first.drive:
            steps = first.recent(STRIP_SECONDS)
            edges = belief_band(first.drive, steps)
            canvas.ribbon(BAND, *(axes.at(first.times(steps), edge) for edge in edges))
        margin = room(first.drive)
        for side in (margin, -margin):
            if axes.y[0] < side < axes.y[1]:
                axes.fill(DANGER, axes.x, (side, side))
    for moment, colour in zip(moments, AGENTS, strict=False):
        strips.curve(axes, moment, moment.drive["offset"], colour)


def _strips(canvas: Canvas, moments: Sequence[Moment]) -> None:
    glancing = any_glances(moments)
    strips = Strips(canvas, STRIPS, [1.35, 1, 1] if glancing else [1.35, 1], moments)
    offset_strip(strips)
    wheels = [np.degrees(moment.drive["wheel_angle"]) for moment in moments]
    shown = [
        wheel[moment.recent(STRIP_SECONDS)] for wheel, moment in zip(wheels, moments, strict=True)
    ]
    axes = strips.add("Wheel angle", "degrees", limits(shown, -6, 6))
    for moment, wheel, colour in zip(moments, wheels, AGENTS, strict=False):
        strips.curve(axes, moment, wheel, colour)
    if glancing:
        strips.glances(AGENTS)


class LaneView(View):
    """The cockpit, the lane from above, and strips of offset, wheel and gaze."""

    scene = COCKPIT
    keys = "← → steer"
    traffic: ClassVar[Traffic | None] = None

    def draw(self, canvas: Canvas, moments: Sequence[Moment], prompt: str | None) -> None:
        first = moments[0]
        draw_cockpit(canvas, COCKPIT, first, prompt, type(self).traffic)
        if prompt is not None and first.gaze != ROAD:
            hide_panel(canvas, TOP_VIEW)
            hide_panel(canvas, STRIPS)
            return
        draw_top_view(canvas, TOP_VIEW, moments)
        self.draw_strips(canvas, moments)
        if over_line(first.drive)[first.step] and not first.collided:
            canvas.pill("Lane departure", (COCKPIT.centerx, COCKPIT.top + 200), DANGER, INK, 20)

    def draw_strips(self, canvas: Canvas, moments: Sequence[Moment]) -> None:
        """The charts below the cockpit."""
        _strips(canvas, moments)

    def impact_text(self, moment: Moment) -> str:
        sideways = abs(moment["speed"] * np.sin(moment["heading"]))
        return f"hit the barrier at {sideways:.2f} m/s sideways"

    def incidents(self, drive: Drive) -> list[int]:
        return [start for start, _ in stretches(over_line(drive))]

    def telling_step(self, drive: Drive) -> int:
        return int(np.abs(drive["offset"]).argmax())

    def person_controls(self, held: Controls, simulation: Simulation) -> list[float]:
        """The wheel rate (rad/s) that eases the wheel to the angle that the person asks for."""
        wanted = held.left * _FULL_CURVATURE / simulation.settings_of(0).steering_gain
        return [(wanted - simulation.cars["wheel_angle"][0]) / _WHEEL_LAG]

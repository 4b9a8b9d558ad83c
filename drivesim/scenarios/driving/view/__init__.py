"""The frame of driving."""

from collections.abc import Sequence

import pygame

from drivesim.data.drive import Drive, stretches
from drivesim.scenarios.car_following.view import FollowingView, motion_strips
from drivesim.scenarios.driving.view.lead import draw_lead
from drivesim.scenarios.lane_keeping.view import COCKPIT, STRIPS, LaneView, offset_strip
from drivesim.scenarios.lane_keeping.view.cockpit import draw_cockpit
from drivesim.sim.simulation import Simulation
from drivesim.viewer.canvas import AGENTS, BACKGROUND, Canvas, shortened
from drivesim.viewer.charts import Strips, any_glances
from drivesim.viewer.controls import Controls
from drivesim.viewer.moment import Moment

_SIDE_BY_SIDE = [pygame.Rect(left, 52, 623, 304) for left in (12, 645)]
_BELOW_BOTH = pygame.Rect(12, 366, 1256, 344)


def _strips(canvas: Canvas, area: pygame.Rect, moments: Sequence[Moment]) -> None:
    glancing = any_glances(moments)
    strips = Strips(canvas, area, [1, 1, 1, 1] if glancing else [1, 1, 1], moments)
    motion_strips(strips, with_acceleration=False)
    offset_strip(strips)
    if glancing:
        strips.glances(AGENTS)


class DrivingView(LaneView):
    """The cockpit with the lead ahead. Two drives get a cockpit each."""

    keys = f"{LaneView.keys}    {FollowingView.keys}"
    traffic = draw_lead

    def __init__(self) -> None:
        self._following = FollowingView()

    def scene_of(self, slot: int, count: int) -> pygame.Rect:
        return COCKPIT if count == 1 else _SIDE_BY_SIDE[slot]

    def draw(self, canvas: Canvas, moments: Sequence[Moment], prompt: str | None) -> None:
        if len(moments) == 1:
            super().draw(canvas, moments, prompt)
            return
        # Each cockpit is drawn at its full size, and then shrunk.
        large = Canvas(COCKPIT.size)
        for moment, area, colour in zip(moments, _SIDE_BY_SIDE, AGENTS, strict=True):
            draw_cockpit(large, large.surface.get_rect(), moment, None, draw_lead)
            canvas.place(pygame.transform.smoothscale(large.surface, area.size), area.center)
            name = shortened(moment.drive.agent, 14)
            canvas.pill(name, (area.left + 100, area.bottom - 34), colour, BACKGROUND)
        _strips(canvas, _BELOW_BOTH, moments)

    def draw_strips(self, canvas: Canvas, moments: Sequence[Moment]) -> None:
        _strips(canvas, STRIPS, moments)

    def impact_text(self, moment: Moment) -> str:
        hit_lead = moment.drive.scenery.get("hit_lead")
        return self._following.impact_text(moment) if hit_lead else super().impact_text(moment)

    def telling_step(self, drive: Drive) -> int:
        """The middle of the first warning, or else a lane departure, or else the closest lead."""
        warnings = stretches(drive["warning"]) if "warning" in drive else []
        if warnings:
            start, end = warnings[0]
            return (start + end) // 2
        if self.incidents(drive):
            return super().telling_step(drive)
        return self._following.telling_step(drive)

    def person_controls(self, held: Controls, simulation: Simulation) -> list[float]:
        steering = super().person_controls(held, simulation)
        return steering + self._following.person_controls(held, simulation)

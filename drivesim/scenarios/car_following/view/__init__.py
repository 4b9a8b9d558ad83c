"""The frame of car following."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pygame

from drivesim.core.gaze import ROAD
from drivesim.core.types import Floats
from drivesim.data.drive import Drive
from drivesim.scenarios.car_following.view.side import LEAD, draw_side_view
from drivesim.sim.simulation import Simulation
from drivesim.viewer.canvas import (
    AGENTS,
    BELIEF,
    GRID,
    INK,
    MUTED,
    PANEL,
    PERSON,
    WELL,
    Canvas,
    mix,
)
from drivesim.viewer.charts import STRIP_SECONDS, Axes, Strips, any_glances, limits, number
from drivesim.viewer.controls import Controls
from drivesim.viewer.moment import Moment
from drivesim.viewer.view import View, hide_panel

SCENE = pygame.Rect(12, 52, 1256, 232)
_BELOW = pygame.Rect(12, 294, 1256, 416)
_BELIEF_WIDTH = 384
_PANEL_GAP = 10  # pixels
_UPPER_PANEL_HEIGHT = 236
_PEDAL_LAG = 0.8  # s, the time constant that turns key presses into smooth motion


class _Curve(NamedTuple):
    """One line in a strip chart."""

    moment: Moment  # up to which it is drawn
    values: Floats  # [steps]
    colour: str


def _acceleration(speed: _Curve) -> _Curve:
    """The acceleration (m/s²) that led to each speed.

    The first step has no speed before it, and an impact cuts its own step short. Each of those
    borrows the acceleration of its neighbour.
    """
    drive = speed.moment.drive
    changes = np.diff(speed.values) * drive.rate
    if drive.collided and speed.values is drive["speed"] and len(changes) > 1:
        changes[-1] = changes[-2]
    return speed._replace(values=np.append(changes[:1] if len(changes) else 0.0, changes))


def _follower_curves(moments: Sequence[Moment], longest: Moment, column: str) -> list[_Curve]:
    """A column of each drive, after the recorded person's if there is one."""
    curves = []
    if f"recorded_{column}" in longest.drive.scenery:
        curves.append(_Curve(longest, longest.drive.scenery[f"recorded_{column}"], PERSON))
    for moment, colour in zip(moments, AGENTS, strict=False):
        curves.append(_Curve(moment, moment.drive[column], colour))
    return curves


def _add_strip(
    strips: Strips, label: str, unit: str, least_span: tuple[float, float], curves: list[_Curve]
) -> None:
    visible = [curve.values[curve.moment.recent(STRIP_SECONDS)] for curve in curves]
    axes = strips.add(label, unit, limits(visible, *least_span))
    for moment, values, colour in curves:
        strips.curve(axes, moment, values, colour, dotted=colour == PERSON)


def motion_strips(strips: Strips, *, with_acceleration: bool = True) -> None:
    """Add charts of the gap, the speed and the acceleration, with the lead's and the person's."""
    longest = max(strips.moments, key=lambda moment: moment.time)
    _add_strip(strips, "Gap", "m", (0, 5), _follower_curves(strips.moments, longest, "gap"))

    lead = _Curve(longest, longest.drive["lead_speed"], LEAD)
    speeds = _follower_curves(strips.moments, longest, "speed")
    around_start = max(lead.values[0] - 1, 0), lead.values[0] + 1
    _add_strip(strips, "Speed", "m/s", around_start, [lead, *speeds])

    if with_acceleration:
        curves = [_acceleration(speed) for speed in speeds]
        _add_strip(strips, "Acceleration", "m/s²", (-1.2, 1.2), curves)


def _strips(canvas: Canvas, area: pygame.Rect, moments: Sequence[Moment]) -> None:
    glancing = any_glances(moments)
    strips = Strips(canvas, area, [1, 1, 1, 0.65] if glancing else [1, 1, 1], moments)
    motion_strips(strips)
    if glancing:
        strips.glances(AGENTS)


def _panel(
    canvas: Canvas, area: pygame.Rect, title: str, x_label: str, y_label: str
) -> pygame.Rect:
    """Draw an empty chart with its labels, and return the area inside its axes."""
    canvas.box(PANEL, area, 10)
    plot = pygame.Rect(area.left + 56, area.top + 34, area.width - 70, area.height - 76)
    canvas.flood(WELL, plot)
    canvas.text(title, (area.left + 14, area.top + 17), size=15, colour=INK)
    canvas.text(x_label, (plot.centerx, area.bottom - 12), "center", 13)
    canvas.upright_text(y_label, (area.left + 14, plot.centery))
    return plot


def _belief(canvas: Canvas, area: pygame.Rect, moment: Moment) -> None:
    """Draw each state at its mean gap and relative speed, with an area that shows its belief."""
    gap, relative_speed, _ = moment.drive.scenery["states"].T
    gap = gap * moment["gap_factor"]
    plot = _panel(canvas, area, "Belief over states", "Gap (m)", "Relative speed (m/s)")
    axes = Axes(canvas, plot, (0, np.log1p(160)), (-12, 6))
    axes.y_ticks(3)
    for metres in (1, 3, 10, 30, 100):
        axes.x_label(np.log1p(metres), number(metres))
    belief = moment.drive["state_belief"][moment.step]
    # The truth comes last. Whatever is off the scale is drawn just inside its edge.
    gaps = np.append(gap, moment["gap"])
    speeds = np.append(relative_speed, moment["lead_speed"] - moment["speed"])
    shown_gaps, shown_speeds = gaps.clip(0.2, 140), speeds.clip(-11.6, 5.6)
    points = axes.at(np.log1p(shown_gaps), shown_speeds)
    places, truth = points[:-1], points[-1]
    is_on_scale = gaps[-1] <= shown_gaps[-1] and speeds[-1] == shown_speeds[-1]
    translucent = (*pygame.Color(BELIEF)[:3], 200)
    with canvas.within(plot):
        canvas.discs(mix(GRID, MUTED, 0.4), places, 3)
        for state in np.flatnonzero(belief > 0.01):
            canvas.disc(translucent, places[state], 22 * np.sqrt(belief[state]) + 1)
        for arm in ((8, 0), (0, 8)):
            canvas.line(INK, [truth - arm, truth + arm], 2)
    key = "+ true" if is_on_scale else "+ true, off the scale"
    canvas.text(key, (area.right - 14, area.top + 17), "midright", 13, INK)


def _actions(canvas: Canvas, area: pygame.Rect, moment: Moment) -> None:
    """Draw a bar for the probability of each action."""
    means = moment.drive.scenery["action_means"]
    order = np.argsort(means)
    chances = moment.drive["action_chances"][moment.step][order] * 100
    plot = _panel(
        canvas, area, "Action probabilities", "Action's mean acceleration (m/s²)", "Probability (%)"
    )
    axes = Axes(canvas, plot, (-0.6, len(means) - 0.4), (0, 100))
    axes.y_ticks(3)
    for slot, chance in enumerate(chances.tolist()):
        axes.fill(AGENTS[0], (slot - 0.38, slot + 0.38), (0, chance))
        if slot % 3 == 0:
            axes.x_label(slot, number(round(float(means[order[slot]]), 1)))


_PANELS = {"state_belief": _belief, "action_chances": _actions}
"""The panels on what the driver thinks, by the column that a drive needs for each."""


def _panel_areas(count: int) -> list[pygame.Rect]:
    """The places of one or two panels to the right of the strips."""
    left = _BELOW.right - _BELIEF_WIDTH
    if count == 1:
        return [pygame.Rect(left, _BELOW.top, _BELIEF_WIDTH, _BELOW.height)]
    upper = pygame.Rect(left, _BELOW.top, _BELIEF_WIDTH, _UPPER_PANEL_HEIGHT)
    lower_top = upper.bottom + _PANEL_GAP
    return [upper, pygame.Rect(left, lower_top, _BELIEF_WIDTH, _BELOW.bottom - lower_top)]


class FollowingView(View):
    """The two cars from the side, strips of their motion, and what the driver believes."""

    scene = SCENE
    keys = "↑ accelerate    ↓ brake"
    shows_person = True
    _pedal = 0.0

    def draw(self, canvas: Canvas, moments: Sequence[Moment], prompt: str | None) -> None:
        first = moments[0]
        draw_side_view(canvas, SCENE, moments, prompt)
        if prompt is not None and first.gaze != ROAD:
            hide_panel(canvas, _BELOW)
            return
        panels = [draw for column, draw in _PANELS.items() if column in first.drive]
        strips_area = _BELOW.copy()
        if panels:
            strips_area.width -= _BELIEF_WIDTH + _PANEL_GAP
        _strips(canvas, strips_area, moments)
        for draw, area in zip(panels, _panel_areas(len(panels)), strict=False):
            draw(canvas, area, first)

    def impact_text(self, moment: Moment) -> str:
        closing = moment.drive.scenery.get("impact_speed", moment["speed"] - moment["lead_speed"])
        return f"closing speed {closing:.1f} m/s ({closing * 3.6:.0f} km/h)"

    def telling_step(self, drive: Drive) -> int:
        """The shortest headway, late enough for the strips to have something to show."""
        earliest = len(drive) // 3
        headway = drive["gap"] / (drive["speed"] + 1)
        return earliest + int(headway[earliest:].argmin())

    def person_controls(self, held: Controls, simulation: Simulation) -> list[float]:
        self._pedal += (held.forward - self._pedal) / (_PEDAL_LAG * simulation.settings.rate)
        return [self._pedal]

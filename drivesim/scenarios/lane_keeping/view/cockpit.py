"""The driver's view: windscreen, dashboard, wheel and the three displays."""

import math
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
import pygame

from drivesim.core.gaze import CLUSTER, HEAD_UP, NAVIGATION, ROAD, TARGET_NAMES, TARGETS
from drivesim.scenarios.lane_keeping.view.windscreen import HORIZON, Road, draw_windscreen
from drivesim.viewer.canvas import AWAY, BACKGROUND, INK, MUTED, Canvas, mix, sprite
from drivesim.viewer.moment import Moment

type Traffic = Callable[[Canvas, Road, Moment], None]
"""Draws other cars on the road."""

_DASHBOARD = 282  # pixels below the top
_WHEEL_RADIUS = 138
_DISPLAYS = {  # the left edge from the centre line, the top edge, the width and the height
    HEAD_UP: (-72, 222, 144, 46),
    CLUSTER: (-76, 318, 152, 56),
    NAVIGATION: (196, 300, 190, 104),
}
# How far the windscreen is darkened during a glance at each target.
_DARKNESS = {ROAD: 0.0, HEAD_UP: 0.5, CLUSTER: 0.68, NAVIGATION: 0.78}


@cache
def _interior(size: tuple[int, int]) -> pygame.Surface:
    """The dashboard and the pillars on both sides of the windscreen."""

    def paint(surface: pygame.Surface, zoom: int) -> None:
        width, height = size
        x = np.linspace(0, width, 60)
        edge = _DASHBOARD + 22 * (2 * x / width - 1) ** 2
        for colour, drop in (("#2C343F", 0), ("#1E252E", 7)):
            outline = [*zip(x, edge + drop, strict=True), (width, height), (0, height)]
            pygame.draw.polygon(surface, colour, (np.array(outline) * zoom).tolist())
        for side in (0, width):
            pillar = np.abs(np.array([(0, 0), (44, 0), (12, 312), (0, 312)]) - (side, 0))
            pygame.draw.polygon(surface, "#1E252E", (pillar * zoom).tolist())

    return sprite(size, paint)


@cache
def _wheel() -> pygame.Surface:
    """The steering wheel, with a mark at its top."""

    def paint(surface: pygame.Surface, zoom: int) -> None:
        centre = surface.get_rect().centerx
        radius = _WHEEL_RADIUS * zoom
        surface.fill((70, 79, 92, 0))
        spoke = radius - 9 * zoom
        crossbar = (centre - spoke, centre - 24 * zoom, 2 * spoke, 34 * zoom)
        pygame.draw.rect(surface, "#39424E", crossbar)
        pygame.draw.rect(surface, "#39424E", (centre - 16 * zoom, centre, 32 * zoom, spoke))
        pygame.draw.circle(surface, "#505B6A", (centre, centre), radius, 19 * zoom)
        pygame.draw.circle(surface, "#46505E", (centre, centre), 44 * zoom)
        pygame.draw.rect(surface, INK, (centre - 3 * zoom, centre - radius, 6 * zoom, 19 * zoom))

    return sprite((2 * _WHEEL_RADIUS + 4,) * 2, paint)


@lru_cache(128)
def _turned_wheel(degrees: float) -> pygame.Surface:
    return pygame.transform.rotozoom(_wheel(), degrees, 1)


def _made_up_digit(time: float) -> str:
    """A 1 or a 2 that changes irregularly with time (s), as the task of a modelled driver."""
    return "12"[int(time * 1.3) ** 2 % 7 % 2]


def _display(
    canvas: Canvas, area: pygame.Rect, target: int, moment: Moment, prompt: str | None
) -> None:
    """Draw a display, lit if the driver looks at it. It shows the task, a map or the speed."""
    lit = moment.gaze == target
    if target == HEAD_UP:
        canvas.veil(BACKGROUND, area, 0.6 if lit else 0.2)
    else:
        canvas.box("#2B2D1C" if lit else "#0B0F14", area, 8)
    canvas.box(AWAY if lit else "#66727F", area, 8, 3 if lit else 1)
    ink = AWAY if lit else MUTED
    middle = (area.centerx, area.centery + 7)
    title = f"{TARGETS[target]}  {TARGET_NAMES[target]}"
    canvas.text(title, (area.centerx, area.top + 12), "center", 12, ink)
    if moment.display == target and lit:
        digit = _made_up_digit(moment.time) if prompt is None else prompt
        canvas.text(digit, middle, "center", area.height // 2, ink, bold=True)
    elif moment.display == target:
        canvas.text("task", middle, "center", 15, ink)
    elif target == NAVIGATION:
        route = np.array([(-24, 30), (-24, 0), (22, 0), (22, -20)]) + middle
        canvas.line("#4A6C8A", route, 4)
        canvas.disc(ink, route[0], 6)
    else:
        canvas.text(f"{moment['speed'] * 3.6:.0f} km/h", middle, "center", 17, AWAY if lit else INK)


def draw_cockpit(
    canvas: Canvas,
    area: pygame.Rect,
    moment: Moment,
    prompt: str | None,
    traffic: Traffic | None = None,
) -> None:
    """Draw the view from the driver's seat within `area`.

    With a `prompt`, a person is driving. A glance then hides the road and shows them that text.
    """
    with canvas.within(area):
        glass = pygame.Rect(area.topleft, (area.width, _DASHBOARD + 24))
        with canvas.within(glass):
            road = draw_windscreen(canvas, glass, moment)
            if traffic:
                traffic(canvas, road, moment)
        if prompt is not None and moment.gaze != ROAD:
            darkness = 1.0
        else:
            # Just after a glance the windscreen is still brightening from the display's darkness.
            target = moment.display if moment.gaze == ROAD else moment.gaze
            darkness = _DARKNESS[target] * moment.fade
        canvas.veil(BACKGROUND, glass, darkness)
        canvas.place(_interior(area.size), area.topleft, "topleft")
        for target, (left, top, width, height) in _DISPLAYS.items():
            place = pygame.Rect(area.centerx + left, area.top + top, width, height)
            _display(canvas, place, target, moment, prompt)
        # Rounding to a fifth of a degree lets the turned pictures be cached.
        wheel = _turned_wheel(round(math.degrees(moment["wheel_angle"]) * 5) / 5)
        canvas.place(wheel, (area.centerx, area.bottom + 2))
        if moment.gaze == ROAD and moment.drive.has_glances:
            gaze_point = (area.centerx, area.top + HORIZON + 8)
            canvas.disc(AWAY, gaze_point, 26, 3)
            canvas.disc(mix(AWAY, INK, 0.3), gaze_point, 3)

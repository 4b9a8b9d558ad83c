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

Traffic = Callable[[Canvas, Road, Moment], None]
"""Draws other cars on the road."""

_DASHBOARD = 282  # pixels below the top
_WHEEL_RADIUS = 138
_DISPLAYS = {  # left of the centre line, below the top, width, height
    HEAD_UP: (-72, 222, 144, 46),
    CLUSTER: (-76, 318, 152, 56),
    NAVIGATION: (196, 300, 190, 104),
}
_DARKNESS = {ROAD: 0.0, HEAD_UP: 0.5, CLUSTER: 0.68, NAVIGATION: 0.78}


@cache
def _interior(size: tuple[int, int]) -> pygame.Surface:
    def paint(surface: pygame.Surface, k: int) -> None:
        width, height = size
        x = np.linspace(0, width, 60)
        edge = _DASHBOARD + 22 * (2 * x / width - 1) ** 2
        for colour, drop in (("#2C343F", 0), ("#1E252E", 7)):
            outline = [*zip(x, edge + drop, strict=True), (width, height), (0, height)]
            pygame.draw.polygon(surface, colour, (np.array(outline) * k).tolist())
        for side in (0, width):
            pillar = np.abs(np.array([(0, 0), (44, 0), (12, 312), (0, 312)]) - (side, 0))
            pygame.draw.polygon(surface, "#1E252E", (pillar * k).tolist())

    return sprite(size, paint)


@cache
def _wheel() -> pygame.Surface:
    def paint(surface: pygame.Surface, k: int) -> None:
        centre, radius = surface.get_rect().centerx, _WHEEL_RADIUS * k
        surface.fill((70, 79, 92, 0))
        pygame.draw.rect(
            surface,
            "#39424E",
            (centre - radius + 9 * k, centre - 24 * k, 2 * radius - 18 * k, 34 * k),
        )
        pygame.draw.rect(surface, "#39424E", (centre - 16 * k, centre, 32 * k, radius - 9 * k))
        pygame.draw.circle(surface, "#505B6A", (centre, centre), radius, 19 * k)
        pygame.draw.circle(surface, "#46505E", (centre, centre), 44 * k)
        pygame.draw.rect(surface, INK, (centre - 3 * k, centre - radius, 6 * k, 19 * k))

    return sprite((2 * _WHEEL_RADIUS + 4,) * 2, paint)


@lru_cache(128)
def _turned_wheel(degrees: float) -> pygame.Surface:
    return pygame.transform.rotozoom(_wheel(), degrees, 1)


def _display(
    canvas: Canvas, area: pygame.Rect, target: int, moment: Moment, prompt: str | None
) -> None:
    lit, has_task = moment.gaze == target, moment.display == target
    if target == HEAD_UP:
        canvas.veil(BACKGROUND, area, 0.6 if lit else 0.2)
    else:
        canvas.box("#2B2D1C" if lit else "#0B0F14", area, 8)
    canvas.box(AWAY if lit else "#66727F", area, 8, 3 if lit else 1)
    ink = AWAY if lit else MUTED
    middle = (area.centerx, area.centery + 7)
    canvas.text(
        f"{TARGETS[target]}  {TARGET_NAMES[target]}",
        (area.centerx, area.top + 12),
        "center",
        12,
        ink,
    )
    if has_task:
        digit = "12"[int(moment.time * 1.3) ** 2 % 7 % 2] if prompt is None else prompt
        canvas.text(
            digit if lit else "task", middle, "center", area.height // 2 if lit else 15, ink, lit
        )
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
    """With a `prompt`, a person is driving: a glance hides the road and shows them that text."""
    with canvas.within(area):
        glass = pygame.Rect(area.topleft, (area.width, _DASHBOARD + 24))
        with canvas.within(glass):
            road = draw_windscreen(canvas, glass, moment)
            if traffic:
                traffic(canvas, road, moment)
        darkness = _DARKNESS[moment.gaze or moment.display] * moment.fade
        canvas.veil(
            BACKGROUND, glass, 1.0 if prompt is not None and moment.gaze != ROAD else darkness
        )
        canvas.place(_interior(area.size), area.topleft, "topleft")
        places = {ROAD: pygame.Rect(area.centerx - 30, area.top + HORIZON - 22, 60, 60)}
        for target, (left, top, width, height) in _DISPLAYS.items():
            places[target] = pygame.Rect(area.centerx + left, area.top + top, width, height)
            _display(canvas, places[target], target, moment, prompt)
        wheel = _turned_wheel(round(math.degrees(moment["wheel_angle"]) * 5) / 5)
        canvas.place(wheel, (area.centerx, area.bottom + 2))
        if moment.gaze == ROAD and moment.drive.has_glances:
            canvas.disc(AWAY, places[ROAD].center, 26, 3)
            canvas.disc(mix(AWAY, INK, 0.3), places[ROAD].center, 3)

"""Car following from the side: the follower, the lead, and the recorded person as a ghost.

Every argument called `metre` is the scale of the picture, in pixels per metre.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pygame

from drivesim.core.gaze import ROAD
from drivesim.core.longitudinal import CAR_LENGTH
from drivesim.core.types import Floats
from drivesim.viewer.canvas import (
    AGENTS,
    ASPHALT,
    AWAY,
    BACKGROUND,
    INK,
    PERSON,
    Canvas,
    lettering,
    mix,
    pairs,
    sprite,
)
from drivesim.viewer.moment import Moment

LEAD = "#D5DBE2"
_BRAKING = -0.5  # m/s²; an engine alone slows a car by about this much
_ZOOM_TIME = 6.0  # s, the time constant with which the picture zooms back in

# The outlines of a car, as metres from its tail and above the road.
_BODY = [
    (0.02, 0.3),
    (0, 0.62),
    (0.1, 0.95),
    (0.62, 1.02),
    (1.2, 1.4),
    (1.6, 1.46),
    (2.55, 1.44),
    (3.3, 1.0),
    (4.25, 0.84),
    (4.5, 0.6),
    (4.48, 0.28),
]
_WINDOWS = (
    [(0.92, 1.02), (1.3, 1.32), (1.92, 1.36), (1.92, 1.0)],
    [(2.04, 1.0), (2.04, 1.36), (2.52, 1.34), (3.08, 0.99)],
)


@lru_cache(256)
def _car_picture(length: int, colour: str, ghost: bool) -> pygame.Surface:
    """A car of this length in pixels. A ghost is half transparent."""

    def paint(surface: pygame.Surface, zoom: int) -> None:
        metre = length * zoom / CAR_LENGTH

        def at(points: Sequence[tuple[float, float]]) -> list[list[float]]:
            return (np.array(points) * (metre, -metre) + (0, surface.get_height())).tolist()

        surface.fill((*pygame.Color(colour)[:3], 0))
        pygame.draw.polygon(surface, colour, at(_BODY))
        for window in _WINDOWS:
            pygame.draw.polygon(surface, "#1B2530", at(window))
        for axle in at([(0.85, 0.34), (3.6, 0.34)]):
            pygame.draw.circle(surface, "#10141A", axle, 0.34 * metre)
            pygame.draw.circle(surface, "#8C97A4", axle, 0.17 * metre)

    picture = sprite((length, length // 3 + 1), paint)
    picture.set_alpha(130 if ghost else 255)
    return picture


def shows_brake_lights(speeds: Floats, moment: Moment) -> bool:
    """Whether a car with these speeds (m/s) is braking or standing."""
    acceleration = (speeds[moment.step] - speeds[max(moment.step - 1, 0)]) * moment.drive.rate
    return acceleration < _BRAKING or speeds[moment.step] < 0.05


def _car(
    canvas: Canvas,
    nose: tuple[float, float],
    metre: float,
    colour: str,
    speeds: Floats,
    moment: Moment,
    ghost: bool = False,
) -> pygame.Rect:
    """Draw a car with its front bumper above the pixel `nose`, and return the area it covers."""
    picture = _car_picture(max(6, round(CAR_LENGTH * metre)), colour, ghost)
    area = canvas.place(picture, nose, "bottomright")
    if not ghost and shows_brake_lights(speeds, moment):
        lamp = (area.left + 2, nose[1] - 0.78 * metre)
        canvas.disc((255, 70, 40, 70), lamp, max(11, 0.6 * metre))
        canvas.disc((255, 70, 40, 150), lamp, max(7, 0.33 * metre))
        canvas.disc("#FFD9C9", lamp, max(3, 0.13 * metre))
    return area


def _roadside(
    canvas: Canvas, area: pygame.Rect, ground: int, metre: float, origin: float, position: float
) -> None:
    """Draw the hills and the road, so that `position` (m) along the road lies at x = `origin`."""
    canvas.flood("#1D2A3A", area)
    x = np.linspace(area.left, area.right, 80)
    for colour, height, drift in (("#243549", 44, 0.8), ("#2A4048", 20, 2.5)):
        phase = (x + position * drift) / 170
        waves = 1 + 0.5 * np.sin(phase + height) + 0.3 * np.sin(2.3 * phase)
        ridge = ground - 22 - height * waves
        canvas.ribbon(colour, pairs(x, ridge), pairs((area.left, area.right), ground))
    canvas.box(ASPHALT, (area.left, ground - 16, area.width, 44))
    canvas.box("#161D26", (area.left, ground + 28, area.width, area.bottom - ground - 28))
    spacing = 10 if metre > 6 else 100  # m between the marks on the road
    first = (position - (origin - area.left) / metre) // spacing
    for mark in (first + np.arange(area.width / metre / spacing + 2)) * spacing:
        place = origin + (mark - position) * metre
        canvas.box("#C9CFD6", (place, ground + 22, spacing * 0.4 * metre, 3))
        canvas.text(f"{mark:z.0f} m", (place, ground + 33), "midtop", 12)


def _recent_peak(moment: Moment, gaps: Floats) -> float:
    """The largest gap so far, fading with its age, so that the picture zooms smoothly."""
    steps = moment.recent(10 * _ZOOM_TIME)
    return float((gaps[steps] * np.exp((moment.times(steps) - moment.time) / _ZOOM_TIME)).max())


def draw_side_view(
    canvas: Canvas, area: pygame.Rect, moments: Sequence[Moment], prompt: str | None
) -> None:
    """Draw the cars within `area`, zoomed so that the widest gap fits."""
    # A car that has crashed stays behind, so the picture follows the drive that lasts longest.
    latest = max(moments, key=lambda moment: moment.time)
    scenery = latest.drive.scenery
    gaps = [_recent_peak(moment, moment.drive["gap"]) for moment in moments]
    if "recorded_gap" in scenery:
        gaps.append(_recent_peak(latest, scenery["recorded_gap"]))
    metre = min(30.0, (area.width - 200) / (1.1 * max(gaps) + 2 * CAR_LENGTH))
    lead_position = latest["distance"] + latest["gap"]  # m
    ground = area.bottom - 56
    lead_tail = area.right - 110 - CAR_LENGTH * metre

    with canvas.within(area):
        _roadside(canvas, area, ground, metre, lead_tail, lead_position)
        nose = (lead_tail + CAR_LENGTH * metre, ground + 10)
        lead = _car(canvas, nose, metre, LEAD, latest.drive["lead_speed"], latest)
        label = f"lead  {latest['lead_speed']:.1f} m/s"
        canvas.text(label, (lead.left + 6, lead.top - 24), "midleft", 14, LEAD)
        if "recorded_gap" in scenery:
            nose = (lead_tail - latest.of(scenery["recorded_gap"]) * metre, ground - 4)
            ghost = _car(canvas, nose, metre, PERSON, scenery["recorded_speed"], latest, ghost=True)
            canvas.text("recorded person", (ghost.centerx, ghost.top - 30), "center", 14, PERSON)
        # The first driver is drawn last, and so lies on top.
        for slot, moment in reversed(list(enumerate(moments))):
            front = lead_tail - (lead_position - moment["distance"]) * metre
            nose = (front, ground + 10 + 8 * slot)
            car = _car(canvas, nose, metre, AGENTS[slot], moment.drive["speed"], moment)
            if slot == 0:
                _label_follower(canvas, area, car, lead_tail, moment)
                _hide_unseen(canvas, area, car, moment, prompt)


def _label_follower(
    canvas: Canvas, area: pygame.Rect, car: pygame.Rect, lead_tail: float, moment: Moment
) -> None:
    """Write the follower's speed, and its gap on a bracket between the two cars."""
    speed, gap = moment["speed"], moment["gap"]
    canvas.text(f"{speed:.1f} m/s", (car.right - 6, car.top - 24), "midright", 14, AGENTS[0])
    if moment.collided:
        return
    y = area.top + 88  # This leaves room for a warning above the label.
    bracket = [(car.right, y + 7), (car.right, y), (lead_tail, y), (lead_tail, y + 7)]
    canvas.line(mix(INK, BACKGROUND, 0.3), bracket)
    headway = f"  ·  {gap / speed:.1f} s" if speed > 1 else ""
    middle = ((car.right + lead_tail) / 2, y - 14)
    canvas.text(f"gap {gap:.1f} m{headway}", middle, "center", 16, INK)


def _hide_unseen(
    canvas: Canvas, area: pygame.Rect, car: pygame.Rect, moment: Moment, prompt: str | None
) -> None:
    """During a glance, darken the road ahead. A person who drives sees only their task."""
    if prompt is not None and moment.gaze != ROAD:
        canvas.veil(BACKGROUND, area, 1.0)
        canvas.place(lettering(prompt, 72, AWAY, True), area.center)
    else:
        ahead = pygame.Rect(car.right + 2, area.top, max(area.right - car.right, 0), area.height)
        canvas.veil(BACKGROUND, ahead, 0.7 * moment.fade)

"""The road as the driver sees it, in perspective."""

from functools import cache

import numpy as np
import pygame

from drivesim.viewer.canvas import ASPHALT, Canvas, mix, pairs
from drivesim.viewer.moment import Moment

HORIZON = 138  # pixels below the top
_FOCAL = 760.0  # pixels
_EYE_HEIGHT = 1.25  # m
_DEPTHS = np.geomspace(4.5, 280, 44)  # m ahead
_HAZE, _GRASS, _PAINT = "#D7E6EE", "#6C8F5E", "#F2F2EA"


@cache
def _backdrop(size: tuple[int, int]) -> pygame.Surface:
    picture = pygame.Surface(size, 0, 32)
    for y in range(size[1]):
        sky = mix("#6FA8D6", _HAZE, y / HORIZON)
        ground = mix(_HAZE, _GRASS, 0.55 + (y - HORIZON) / 60)
        picture.fill(sky if y < HORIZON else ground, (0, y, size[0], 1))
    return picture


class Road:
    """The lane centre ahead of the car, and the projection of points beside it."""

    def __init__(self, moment: Moment, area: pygame.Rect) -> None:
        scenery = moment.drive.scenery
        self.area, self.distance = area, moment["distance"]
        self._ahead = np.arange(0, _DEPTHS[-1] + 4, 2.0)
        cells = ((self.distance + self._ahead) / scenery["road_spacing"]).clip(
            0, len(scenery["road"]) - 1.001
        )
        near, far = (scenery["road"][cells.astype(int) + n] for n in (0, 1))
        direction = np.cumsum(near + cells % 1 * (far - near)) * 2.0 - moment["heading"]
        self._centre = (
            np.append(0, np.cumsum(np.tan(direction[:-1].clip(-1.3, 1.3)))) * 2.0 - moment["offset"]
        )

    def at(
        self, ahead: np.ndarray, left: float | np.ndarray, height: float | np.ndarray = 0.0
    ) -> np.ndarray:
        side = np.interp(ahead, self._ahead, self._centre) + left
        x = self.area.centerx - _FOCAL * side / ahead
        return pairs(x, self.area.top + HORIZON + _FOCAL * (_EYE_HEIGHT - height) / ahead)

    def marks(self, spacing: float, reach: float) -> np.ndarray:
        """Of marks every `spacing` metres, the numbers of those in sight, farthest first."""
        return np.arange(int((self.distance + reach) / spacing), (self.distance - 6) // spacing, -1)


def _hills(canvas: Canvas, area: pygame.Rect, moment: Moment) -> None:
    drive, steps = moment.drive, slice(moment.step + 1)
    bearing = drive["curvature"][steps] @ drive["speed"][steps] / drive.rate + moment["heading"]
    x = np.linspace(area.left, area.right, 60)
    angle = bearing - (x - area.centerx) / _FOCAL
    for colour, height, waves in (("#B2C8D6", 24, 5), ("#98B5B0", 11, 9)):
        ridge = height * (
            1 + 0.55 * np.sin(waves * angle + height) + 0.3 * np.sin((2 * waves + 3) * angle)
        )
        foot = np.column_stack([x, np.full(len(x), area.top + HORIZON)])
        canvas.ribbon(colour, foot - np.outer(ridge, (0, 1)), foot[[0, -1]])


def _trees(canvas: Canvas, road: Road, barrier: float) -> None:
    turn = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    for mark in road.marks(22.0, 260).tolist():
        if (ahead := mark * 22.0 - road.distance) > 10:
            scatter = mark * 0.618 % 1
            side = (barrier + 7 + 16 * scatter) * (1 if mark % 2 else -1)
            height, depth = 6 + 4 * (mark * 0.382 % 1), np.full(len(turn), ahead)
            trunk = road.at(
                depth[:4], side + np.array([-1, 1, 1, -1]) * 0.18, np.array([0, 0, 2.5, 2.5])
            )
            crown = road.at(
                depth,
                side + np.cos(turn) * (1.7 - 0.5 * np.sin(turn)),
                1.5 + height / 2 * (1 + np.sin(turn)),
            )
            canvas.polygon(mix("#54493C", "#98B5B0", ahead / 260), trunk)
            canvas.polygon(mix("#35603F", "#98B5B0", ahead / 260), crown)


def draw_windscreen(canvas: Canvas, area: pygame.Rect, moment: Moment) -> Road:
    """Draw the road and its surroundings, and return the projection for whatever is on it."""
    road, scenery = Road(moment, area), moment.drive.scenery
    half = scenery["lane_width"] / 2
    barrier = half + scenery["shoulder"]
    canvas.place(_backdrop(area.size), area.topleft, "topleft")
    _hills(canvas, area, moment)
    _trees(canvas, road, barrier)
    for colour, width in (("#575D66", barrier + 0.3), (ASPHALT, half)):
        canvas.ribbon(colour, road.at(_DEPTHS, width), road.at(_DEPTHS, -width))
    canvas.ribbon(_PAINT, road.at(_DEPTHS, -half - 0.06), road.at(_DEPTHS, -half + 0.06))
    for mark in road.marks(12.0, 130):
        dash = np.maximum(mark * 12.0 - road.distance + np.array([0, 5.0]), _DEPTHS[0])
        canvas.ribbon(_PAINT, road.at(dash, half - 0.06), road.at(dash, half + 0.06))
    posts = road.marks(8.0, 100) * 8.0 - road.distance
    for side in (barrier, -barrier):
        for ahead in posts[posts > _DEPTHS[0]]:
            corners = side + np.array([-0.05, 0.05, 0.05, -0.05]), np.array([0, 0, 0.6, 0.6])
            canvas.polygon("#7B848E", road.at(np.full(4, ahead), *corners))
        canvas.ribbon("#C3CAD1", road.at(_DEPTHS, side, 0.48), road.at(_DEPTHS, side, 0.76))
    return road

"""The road as the driver sees it, in perspective."""

from functools import cache
from itertools import repeat

import numpy as np
import pygame

from drivesim.core.types import Floats, Ints, Numbers
from drivesim.viewer.canvas import ASPHALT, Canvas, mix, pairs
from drivesim.viewer.moment import Moment

HORIZON = 138  # pixels below the top
_FOCAL = 760.0  # pixels, the focal length
_EYE_HEIGHT = 1.25  # m
_DEPTHS = np.geomspace(4.5, 280, 44)  # m ahead, at which the road's edges have corners
_SEGMENT = 2.0  # m between the points at which the lane's centre is worked out
_TREE_SPACING, _DASH_SPACING, _POST_SPACING = 22.0, 12.0, 8.0  # m
_HAZE, _GRASS, _PAINT = "#D7E6EE", "#6C8F5E", "#F2F2EA"


@cache
def _backdrop(size: tuple[int, int]) -> pygame.Surface:
    """The sky and the grass, which both fade into haze at the horizon."""
    picture = pygame.Surface(size, 0, 32)
    for y in range(size[1]):
        sky = mix("#6FA8D6", _HAZE, y / HORIZON)
        ground = mix(_HAZE, _GRASS, 0.55 + (y - HORIZON) / 60)
        picture.fill(sky if y < HORIZON else ground, (0, y, size[0], 1))
    return picture


class Road:
    """The lane centre ahead of the car, and the projection of points beside it."""

    def __init__(self, moment: Moment, area: pygame.Rect) -> None:
        self.area = area
        self.distance = moment["distance"]  # m that the car has come along the road
        self._ahead = np.arange(0, _DEPTHS[-1] + 2 * _SEGMENT, _SEGMENT)

        # The scenery has the road's curvature at regular distances, which is interpolated.
        road = moment.drive.scenery["road"]
        cells = (self.distance + self._ahead) / moment.drive.scenery["road_spacing"]
        cells = cells.clip(0, len(road) - 1.001)
        near, far = road[cells.astype(int)], road[cells.astype(int) + 1]
        curvature = near + cells % 1 * (far - near)

        direction = np.cumsum(curvature) * _SEGMENT - moment["heading"]
        slopes = np.tan(direction[:-1].clip(-1.3, 1.3))
        self._centre = np.append(0, np.cumsum(slopes)) * _SEGMENT - moment["offset"]

    def at(self, ahead: Floats, left: Numbers, height: Numbers = 0.0) -> Floats:
        """The pixels `[..., 2]` of points so far (m) ahead, left of the lane's centre and up."""
        side = np.interp(ahead, self._ahead, self._centre) + left
        x = self.area.centerx - _FOCAL * side / ahead
        return pairs(x, self.area.top + HORIZON + _FOCAL * (_EYE_HEIGHT - height) / ahead)

    def marks(self, spacing: float, reach: float) -> Ints:
        """Number marks every `spacing` metres, and give those within `reach`, farthest first."""
        farthest = int((self.distance + reach) / spacing)
        return np.arange(farthest, int((self.distance - 6) // spacing), -1)


def _hills(canvas: Canvas, area: pygame.Rect, moment: Moment) -> None:
    """Draw two ridges on the horizon, which slide sideways as the car turns."""
    drive, steps = moment.drive, slice(moment.step + 1)
    bearing = drive["curvature"][steps] @ drive["speed"][steps] / drive.rate + moment["heading"]
    x = np.linspace(area.left, area.right, 60)
    angle = bearing - (x - area.centerx) / _FOCAL
    foot = pairs(x, area.top + HORIZON)
    for colour, height, waves in (("#B2C8D6", 24, 5), ("#98B5B0", 11, 9)):
        shape = 1 + 0.55 * np.sin(waves * angle + height) + 0.3 * np.sin((2 * waves + 3) * angle)
        canvas.ribbon(colour, foot - pairs(0, height * shape), foot[[0, -1]])


def _trees(canvas: Canvas, road: Road, barrier: float) -> None:
    """Draw trees on alternate sides, beyond a barrier that is so far (m) from the lane's centre."""
    turn = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    crown_across = np.cos(turn) * (1.7 - 0.5 * np.sin(turn))
    trunk_across, trunk_up = np.array([-0.18, 0.18, 0.18, -0.18]), np.array([0, 0, 2.5, 2.5])
    marks = road.marks(_TREE_SPACING, 260)
    marks = marks[marks * _TREE_SPACING - road.distance > 10, None]
    ahead = marks * _TREE_SPACING - road.distance
    # Multiples of the golden ratio look random, and give a tree the same look in every frame.
    from_centre = barrier + 7 + 16 * (marks * 0.618 % 1)
    height = 6 + 4 * (marks * 0.382 % 1)
    left = np.where(marks % 2, from_centre, -from_centre)
    trunks = road.at(ahead, left + trunk_across, trunk_up)
    crowns = road.at(ahead, left + crown_across, 1.5 + height / 2 * (1 + np.sin(turn)))
    for trunk, crown, haze in zip(trunks, crowns, (ahead[:, 0] / 260).tolist(), strict=True):
        canvas.polygon(mix("#54493C", "#98B5B0", haze), trunk)
        canvas.polygon(mix("#35603F", "#98B5B0", haze), crown)


def draw_windscreen(canvas: Canvas, area: pygame.Rect, moment: Moment) -> Road:
    """Draw the road and its surroundings, and return the projection for whatever is on it."""
    road = Road(moment, area)
    scenery = moment.drive.scenery
    half_lane = scenery["lane_width"] / 2
    barrier = half_lane + scenery["shoulder"]
    canvas.place(_backdrop(area.size), area.topleft, "topleft")
    _hills(canvas, area, moment)
    _trees(canvas, road, barrier)
    for colour, width in (("#575D66", barrier + 0.3), (ASPHALT, half_lane)):
        canvas.ribbon(colour, road.at(_DEPTHS, width), road.at(_DEPTHS, -width))
    canvas.ribbon(_PAINT, road.at(_DEPTHS, -half_lane - 0.06), road.at(_DEPTHS, -half_lane + 0.06))
    dashes = road.marks(_DASH_SPACING, 130)[:, None] * _DASH_SPACING - road.distance
    corners = np.maximum(dashes + np.array([0, 5, 5, 0]), _DEPTHS[0])
    canvas.polygons(repeat(_PAINT), road.at(corners, half_lane + np.array([-1, -1, 1, 1]) * 0.06))
    posts = road.marks(_POST_SPACING, 100) * _POST_SPACING - road.distance
    posts = posts[posts > _DEPTHS[0], None]
    for side in (barrier, -barrier):
        across, up = side + np.array([-0.05, 0.05, 0.05, -0.05]), np.array([0, 0, 0.6, 0.6])
        canvas.polygons(repeat("#7B848E"), road.at(posts, across, up))
        canvas.ribbon("#C3CAD1", road.at(_DEPTHS, side, 0.48), road.at(_DEPTHS, side, 0.76))
    return road

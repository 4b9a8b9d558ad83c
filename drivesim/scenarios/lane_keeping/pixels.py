"""The lane in the image of `observe="pixels"`."""

from typing import Any

import numpy as np

from drivesim.core.compiled import formula, kernel
from drivesim.core.types import Floats, Record, Records
from drivesim.sim import pixels

_LINE_WIDTH = 0.15  # m
_FARTHEST = 120.0  # m


@formula
def lane_centre(seen: Record, ahead: float) -> float:
    """How far (m) to the left of the car's axis the lane's centre is seen, `ahead` metres away."""
    # The bend that moves a point most lies a third of the way there.
    share = min(ahead / 3 / max(seen.speed, 1.0), 2.0) / 2
    bend = seen["curvature_0s"] + share * (seen["curvature_2s"] - seen["curvature_0s"])
    return ahead * (ahead * bend / 2 - seen.heading) - seen.offset


@kernel
def _lane(images: pixels.Pixels, readings: Records, lane_widths: Floats) -> None:
    """Draw the asphalt and its two lines. Each line of pixels shows the road at one distance."""
    height, width = images.shape[1:]
    horizon, dashboard = int(pixels.HORIZON * height), int(pixels.DASHBOARD * height)
    focal = pixels.FOCAL * width
    for row in range(len(images)):
        reading = readings[row]
        if not reading.seen:
            continue
        for y in range(horizon, dashboard):
            ahead = min(focal * pixels.EYE_HEIGHT / (y + 0.5 - horizon), _FARTHEST)
            metre = focal / ahead  # in pixels, at that distance
            centre = width / 2 - lane_centre(reading, ahead) * metre
            half_lane, half_line = lane_widths[row] / 2 * metre, _LINE_WIDTH / 2 * metre
            line = images[row, y]
            pixels.fill(line, centre - half_lane, centre + half_lane, pixels.ASPHALT)
            for edge in (centre - half_lane, centre + half_lane):
                pixels.fill(line, edge - half_line, edge + half_line, pixels.PAINT)


def paint_lane(images: pixels.Pixels, readings: Records, settings: Any) -> None:
    """Draw the lane where the readings put it."""
    pixels.backdrop(images, readings["seen"] > 0)
    _lane(images, readings, np.full(len(images), settings.lane_width))


PAINTERS = (paint_lane,)

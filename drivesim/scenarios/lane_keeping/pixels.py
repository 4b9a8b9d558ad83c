"""The lane in the image of `observe="pixels"`."""

from typing import Any

import numpy as np

from drivesim.core.compiled import Array, Record, formula, kernel
from drivesim.sim import pixels

_LINE = 0.15  # m wide
_FARTHEST = 120.0  # m


@formula
def lane_centre(seen: Record, ahead: float) -> float:
    """Metres to the left of the car's axis at which the lane's centre is seen this far ahead."""
    # The bend that moves a point most lies a third of the way there.
    share = min(ahead / 3 / max(seen.speed, 1.0), 2.0) / 2
    bend = seen["curvature_0s"] + share * (seen["curvature_2s"] - seen["curvature_0s"])
    return ahead * (ahead * bend / 2 - seen.heading) - seen.offset


@kernel
def _lane(images: Array, readings: Array, widths: Array) -> None:
    height, width = images.shape[1:]
    horizon, focal = int(pixels.HORIZON * height), pixels.FOCAL * width
    for row in range(len(images)):
        seen = readings[row]
        for y in range(horizon, int(pixels.DASHBOARD * height) if seen.seen else horizon):
            ahead = min(focal * pixels.EYE_HEIGHT / (y + 0.5 - horizon), _FARTHEST)
            metre, line = focal / ahead, images[row, y]
            centre, half = width / 2 - lane_centre(seen, ahead) * metre, widths[row] / 2 * metre
            pixels.fill(line, centre - half, centre + half, pixels.ASPHALT)
            for edge in (centre - half, centre + half):
                pixels.fill(line, edge - _LINE / 2 * metre, edge + _LINE / 2 * metre, pixels.PAINT)


def paint_lane(images: np.ndarray, readings: np.ndarray, settings: Any) -> None:
    """The lane where the readings put it."""
    pixels.backdrop(images, readings["seen"] > 0)
    _lane(images, readings, np.full(len(images), settings.lane_width))


PAINTERS = (paint_lane,)

"""The lead in the image of `observe="pixels"`."""

from typing import Any

import numpy as np

from drivesim.core.compiled import Array, kernel
from drivesim.core.longitudinal import CAR_WIDTH
from drivesim.sim import pixels

BONNET = 2.0  # m from the eyes to the front bumper
_HEIGHT, _BODY = 1.45, 15  # m, and its shade


@kernel
def paint_leads(images: Array, gaps: Array, lefts: Array, seen: Array) -> None:
    """The back of each lead that is `seen`, at these gaps and this far to the left (m)."""
    height, width = images.shape[1:]
    horizon, bottom = int(pixels.HORIZON * height), int(pixels.DASHBOARD * height)
    for row in np.flatnonzero(seen):
        metre = pixels.FOCAL * width / (gaps[row] + BONNET)
        centre, half = width / 2 - lefts[row] * metre, CAR_WIDTH / 2 * metre
        foot = horizon + pixels.EYE_HEIGHT * metre
        roof = foot - _HEIGHT * metre
        for y in range(max(int(roof), 0), min(int(foot) + 1, bottom)):
            cover = min(foot, y + 1) - max(roof, y)
            pixels.fill(images[row, y], centre - half, centre + half, _BODY, cover)


def _paint_lead(images: np.ndarray, readings: np.ndarray, settings: Any) -> None:
    has_eyes = "seen" in (readings.dtype.names or ())
    seen = readings["seen"] > 0 if has_eyes else np.ones(len(images), bool)
    pixels.backdrop(images, seen)
    paint_leads(images, readings["gap"].astype(float), np.zeros(len(images)), seen)


PAINTERS = (_paint_lead,)

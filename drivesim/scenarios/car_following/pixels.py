"""The lead in the image of `observe="pixels"`."""

import numpy as np

from drivesim.core.compiled import kernel
from drivesim.core.longitudinal import CAR_WIDTH
from drivesim.core.types import Flags, Floats, Records
from drivesim.sim import pixels

BONNET = 2.0  # m from the eyes to the front bumper
_LEAD_HEIGHT = 1.45  # m
_LEAD_SHADE = 15


@kernel
def paint_leads(images: pixels.Pixels, gaps: Floats, lefts: Floats, seen: Flags) -> None:
    """Draw the back of each lead that is `seen`, at these gaps and this far to the left (m)."""
    height, width = images.shape[1:]
    horizon, dashboard = int(pixels.HORIZON * height), int(pixels.DASHBOARD * height)
    for row in np.flatnonzero(seen):
        metre = pixels.FOCAL * width / (gaps[row] + BONNET)  # in pixels, at the lead
        centre = width / 2 - lefts[row] * metre
        half = CAR_WIDTH / 2 * metre
        foot = horizon + pixels.EYE_HEIGHT * metre
        roof = foot - _LEAD_HEIGHT * metre
        for y in range(max(int(roof), 0), min(int(foot) + 1, dashboard)):
            cover = min(foot, y + 1) - max(roof, y)
            pixels.fill(images[row, y], centre - half, centre + half, _LEAD_SHADE, cover)


def _paint_lead(images: pixels.Pixels, readings: Records, settings: object) -> None:
    has_eyes = "seen" in (readings.dtype.names or ())
    seen = readings["seen"] > 0 if has_eyes else np.ones(len(images), bool)
    pixels.backdrop(images, seen)
    paint_leads(images, readings["gap"].astype(float), np.zeros(len(images)), seen)


PAINTERS = (_paint_lead,)

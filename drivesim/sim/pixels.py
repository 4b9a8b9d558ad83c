"""`observe="pixels"`: small grey images from the driver's seat.

They are drawn from the readings, never from the true state. So they hold just what the gaze allows:
they shake from the corner of the eye, and the windscreen is black while nothing is seen.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from drivesim.core.compiled import Array, formula, kernel
from drivesim.sim.spaces import observation_type

Painter = Callable[[np.ndarray, np.ndarray, Any], None]
"""Draws on `images[row, y, x]`, from named readings and the settings by row."""

HORIZON, DASHBOARD = 0.3, 0.82  # of the height, from the top
FOCAL = 1.1  # of the width; the view spans 49°
EYE_HEIGHT = 1.25  # m
SKY, GROUND, ASPHALT, PAINT = 200, 120, 70, 255
_DIALS = ("speed", "wheel_angle", "gaze", "display", "warning")
_SPANS = ((0, 45), (-0.4, 0.4), (0, 3), (0, 3), (0, 7))  # of their bars


@formula
def fill(line: Array, left: float, right: float, shade: float, cover: float = 1.0) -> None:
    """Shade a stretch of a row of pixels. Pixels at its ends take the share that it covers."""
    left, right = max(left, 0.0), min(right, float(len(line)))
    if not left < right:
        return
    first, last = int(left), min(int(right), len(line) - 1)
    whole = cover == 1
    if whole:
        line[first + 1 : last] = np.uint8(shade)
    for x in range(first, last + 1, max(last - first, 1) if whole else 1):
        share = cover * (min(right, x + 1) - max(left, x))
        line[x] = np.uint8(line[x] + share * (shade - line[x]) + 0.5)


@kernel
def backdrop(images: Array, seen: Array) -> None:
    """Sky and ground in the rows that see them."""
    horizon, bottom = int(HORIZON * images.shape[1]), int(DASHBOARD * images.shape[1])
    for row in range(len(images)):
        if seen[row]:
            images[row, :horizon], images[row, horizon:bottom] = SKY, GROUND


@kernel
def _bar(images: Array, place: int, shares: Array) -> None:
    height, width = images.shape[1:]
    top = int(DASHBOARD * height) + 1
    thickness = max((height - top) // len(_DIALS), 1)
    for row in range(len(images)):
        for y in range(top + place * thickness, min(top + (place + 1) * thickness, height)):
            fill(images[row, y], 0.0, shares[row] * width, PAINT)


def paint(simulation: Any) -> np.ndarray:
    """Each row's image `[rows, height, width, 1]`. Below the windscreen, each dial is a bar."""
    settings = simulation.settings
    readings = simulation.observations.view(observation_type(settings.columns))[:, 0]
    images = np.zeros((simulation.size, *settings.image_size[::-1]), np.uint8)
    for painter in simulation.painters:
        painter(images, readings, simulation.by_row)
    for place, (name, (low, high)) in enumerate(zip(_DIALS, _SPANS, strict=True)):
        if name in readings.dtype.names:
            _bar(images, place, (readings[name] - low) / (high - low))
    return images[..., None]

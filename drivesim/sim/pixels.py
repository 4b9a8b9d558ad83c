"""`observe="pixels"`: small grey images from the driver's seat.

They are drawn from the readings, never from the true state. So they show only what the gaze allows:
the scene shakes when it is seen from the corner of the eye, and is black while nothing is seen.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivesim.core.compiled import formula, kernel
from drivesim.core.types import Flags, Floats, Records
from drivesim.sim.spaces import observation_type

type Pixels = NDArray[np.uint8]
"""Shades of grey from 0 for black to 255 for white. A batch of images is `[rows, y, x]`."""

type Painter = Callable[[Pixels, Records, Any], None]
"""Draws on a batch of images, given the named readings and the settings of each row."""

HORIZON = 0.3  # as a share of the height, from the top
DASHBOARD = 0.82  # as a share of the height, from the top
FOCAL = 1.1  # the focal length as a share of the width, so that the view spans 49°
EYE_HEIGHT = 1.25  # m
SKY, GROUND, ASPHALT, PAINT = 200, 120, 70, 255

# The readings that are shown as bars, each with the values of an empty and of a full bar.
_DIALS = {
    "speed": (0, 45),
    "wheel_angle": (-0.4, 0.4),
    "gaze": (0, 3),
    "display": (0, 3),
    "warning": (0, 7),
}
_DIAL_COUNT = len(_DIALS)


@formula
def fill(line: Pixels, left: float, right: float, shade: float, cover: float = 1.0) -> None:
    """Shade a line of pixels from `left` to `right`, over the share `cover` of its height.

    A pixel that is partly covered takes that share of the shade, which keeps edges smooth.
    """
    left, right = max(left, 0.0), min(right, float(len(line)))
    if not left < right:
        return
    first, last = int(left), min(int(right), len(line) - 1)
    stride = 1
    if cover == 1:  # Only the two pixels at the ends then need blending.
        line[first + 1 : last] = np.uint8(shade)
        stride = max(last - first, 1)
    for x in range(first, last + 1, stride):
        share = cover * (min(right, x + 1) - max(left, x))
        line[x] = np.uint8(line[x] + share * (shade - line[x]) + 0.5)


@kernel
def backdrop(images: Pixels, seen: Flags) -> None:
    """Draw the sky and the ground in the rows whose drivers see them."""
    horizon, dashboard = int(HORIZON * images.shape[1]), int(DASHBOARD * images.shape[1])
    for row in range(len(images)):
        if seen[row]:
            images[row, :horizon] = SKY
            images[row, horizon:dashboard] = GROUND


@kernel
def _bar(images: Pixels, dial: int, shares: Floats) -> None:
    """Draw the bar of dial number `dial`, over these shares `[rows]` of the width."""
    height, width = images.shape[1:]
    top = int(DASHBOARD * height) + 1
    thickness = max((height - top) // _DIAL_COUNT, 1)
    for row in range(len(images)):
        for y in range(top + dial * thickness, min(top + (dial + 1) * thickness, height)):
            fill(images[row, y], 0.0, shares[row] * width, PAINT)


def paint(simulation: Any) -> Pixels:
    """Each row's image `[rows, height, width, 1]`. Below the windscreen, each dial is a bar."""
    settings = simulation.settings
    readings = simulation.observations.view(observation_type(settings.columns))[:, 0]
    width, height = settings.image_size
    images = np.zeros((simulation.size, height, width), np.uint8)
    for painter in simulation.painters:
        painter(images, readings, simulation.by_row)
    for dial, (name, (empty, full)) in enumerate(_DIALS.items()):
        if name in readings.dtype.names:
            _bar(images, dial, (readings[name] - empty) / (full - empty))
    return images[..., None]

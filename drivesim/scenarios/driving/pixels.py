"""The lead in its lane, in the image of `observe="pixels"`."""

from typing import Any

import numpy as np

from drivesim.core.compiled import Array, kernel
from drivesim.scenarios.car_following.pixels import BONNET, paint_leads
from drivesim.scenarios.lane_keeping.pixels import lane_centre, paint_lane


@kernel
def _lefts(readings: Array) -> Array:
    return np.array([lane_centre(seen, seen.gap + BONNET) for seen in readings])


def _paint_lead(images: np.ndarray, readings: np.ndarray, settings: Any) -> None:
    paint_leads(images, readings["gap"].astype(float), _lefts(readings), readings["lead_seen"] > 0)


PAINTERS = (paint_lane, _paint_lead)

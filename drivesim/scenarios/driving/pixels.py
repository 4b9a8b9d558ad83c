"""The lead in its lane, in the image of `observe="pixels"`."""

import numpy as np

from drivesim.core.compiled import kernel
from drivesim.core.types import Floats, Records
from drivesim.scenarios.car_following.pixels import BONNET, paint_leads
from drivesim.scenarios.lane_keeping.pixels import lane_centre, paint_lane
from drivesim.sim.pixels import Pixels


@kernel
def _lefts(readings: Records) -> Floats:
    """How far (m) to the left of the car's axis each lead is, given that it keeps to its lane."""
    return np.array([lane_centre(seen, seen.gap + BONNET) for seen in readings])


def _paint_lead(images: Pixels, readings: Records, settings: object) -> None:
    paint_leads(images, readings["gap"].astype(float), _lefts(readings), readings["lead_seen"] > 0)


PAINTERS = (paint_lane, _paint_lead)

"""Where the cars of a platoon's drive are, for its pictures."""

import numpy as np

from drivesim.core.longitudinal import CAR_LENGTH
from drivesim.core.types import Floats
from drivesim.data.drive import Drive


def places_and_speeds(drive: Drive) -> tuple[Floats, Floats]:
    """Each front bumper's place along the road (m) and each speed (m/s), `[steps + 1, cars]`.

    Any lead comes first. On a ring the places count on beyond its circumference.
    """
    spacings = drive["gap"][0] + CAR_LENGTH
    places = drive["distance"] + (spacings.sum() - spacings.cumsum())
    if drive.scenery["ring"]:
        return places, drive["speed"]
    lead = places[:, :1] + drive["gap"][:, :1] + CAR_LENGTH
    return np.hstack([lead, places]), np.hstack([drive["lead_speed"][:, :1], drive["speed"]])

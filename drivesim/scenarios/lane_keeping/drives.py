"""What pictures read off a drive in a lane."""

import numpy as np

from drivesim.core.kalman import BAND_96
from drivesim.core.lateral import is_over_line, room_to_line
from drivesim.core.types import Flags, Floats
from drivesim.data.drive import Drive


def over_line(drive: Drive) -> Flags:
    """Whether a tyre is over a line, at each step."""
    return is_over_line(
        drive["offset"], drive.scenery["vehicle_width"], drive.scenery["lane_width"]
    )


def room(drive: Drive) -> float:
    """The offset (m) at which a tyre touches a line."""
    return room_to_line(drive.scenery["vehicle_width"], drive.scenery["lane_width"])


def belief_band(drive: Drive, steps: slice = slice(None)) -> tuple[Floats, Floats]:
    """The edges (m) of the 96% band around the believed offset."""
    mean, half = drive["offset_mean"][steps], BAND_96 * np.sqrt(drive["offset_variance"][steps])
    return mean - half, mean + half

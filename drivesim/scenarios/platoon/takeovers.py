"""When the drivers of a platoon took over from their automation, for its pictures."""

import numpy as np

from drivesim.core.types import Ints
from drivesim.data.drive import Drive
from drivesim.sim.stepping import MANUAL


def takeovers(drive: Drive, steps: slice) -> tuple[Ints, Ints]:
    """The step and the car, from 0, of each take-over after the first of these steps."""
    is_manual = drive["automation"][steps] == MANUAL
    steps_before, cars = np.nonzero(is_manual[1:] & ~is_manual[:-1])
    return steps.start + steps_before + 1, cars

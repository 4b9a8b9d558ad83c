"""The back of the lead car, as seen through the windscreen."""

import numpy as np

from drivesim.core.types import Floats
from drivesim.scenarios.car_following.pixels import BONNET
from drivesim.scenarios.car_following.view.side import LEAD, shows_brake_lights
from drivesim.scenarios.lane_keeping.view.windscreen import Road
from drivesim.viewer.canvas import Canvas
from drivesim.viewer.moment import Moment

_FARTHEST = 270.0  # m
_TYRE_COLOUR = "#14181E"
_LAMP_OFF, _LAMP_ON = "#8A2320", "#FF4628"

# The left half of each shape, as metres from the middle and above the road. The shapes are the
# shadow, the body, the rear window, the bumper and the number plate.
_SHAPES = (
    ("#262B33", [(1.0, -0.03), (0.9, 0.3)]),
    (LEAD, [(0.84, 0.24), (0.9, 0.45), (0.9, 0.85), (0.82, 1.0), (0.66, 1.4), (0.5, 1.46)]),
    ("#263240", [(0.7, 1.03), (0.58, 1.35)]),
    ("#8F99A6", [(0.84, 0.24), (0.89, 0.44)]),
    ("#F6F4E6", [(0.25, 0.55), (0.25, 0.67)]),
)
_TYRE = [(0.86, 0.0), (0.86, 0.24), (0.62, 0.24), (0.62, 0.0)]
_TAIL_LAMP = [(0.88, 0.72), (0.86, 0.9), (0.5, 0.88), (0.52, 0.74)]
_HIGH_LAMP = [(0.2, 1.37), (0.2, 1.42), (-0.2, 1.42), (-0.2, 1.37)]


def draw_lead(canvas: Canvas, road: Road, moment: Moment) -> None:
    """Draw the lead in the lane's centre, with its brake lights."""
    if not 0 <= moment["gap"] < _FARTHEST:
        return
    # The whole back is equally far away, so one scale (pixels per metre) serves all its points.
    ends = np.array([0.0, 1.0])
    middle, corner = road.at(np.full(2, moment["gap"] + BONNET), ends, ends)
    metre = corner - middle

    def at(points: list[tuple[float, float]], side: float = 1) -> Floats:
        """The pixels of a shape. A `side` of -1 mirrors it to the right."""
        return middle + np.multiply(points, (side * metre[0], metre[1]))

    for colour, half in _SHAPES:
        canvas.ribbon(colour, at(half), at(half, -1))
    braking = shows_brake_lights(moment.drive["lead_speed"], moment)
    for side in (1, -1):
        canvas.polygon(_TYRE_COLOUR, at(_TYRE, side))
        lamp = at(_TAIL_LAMP, side)
        canvas.polygon(_LAMP_ON if braking else _LAMP_OFF, lamp)
        if braking:
            size = min(float(np.ptp(lamp[:, 0])), 70)
            for share in (0.8, 0.65, 0.5):
                canvas.disc((255, 70, 40, 45), lamp.mean(axis=0), share * size + 3)
            canvas.disc((255, 225, 205, 220), lamp.mean(axis=0), size / 6 + 1)
    if braking:
        canvas.polygon(_LAMP_ON, at(_HIGH_LAMP))

"""Where a driver can look, and what looking there costs. The angles and both rules are assumed."""

TARGETS = ("R", "H", "C", "N")
TARGET_NAMES = ("road", "head-up display", "instrument cluster", "navigation screen")
ROAD, HEAD_UP, CLUSTER, NAVIGATION = range(4)

NO_TASK = ROAD
"""The code of the task's display when there is no task."""

ECCENTRICITY = {"H": 7.0, "C": 23.0, "N": 38.0}
"""Degrees from the road ahead to each display."""

_DOUBLING = 12.0  # Degrees off the road at which the road is seen with twice the noise.


def display_code(display: str | None) -> int:
    """The code of H, C or N, or `NO_TASK` for None."""
    return NO_TASK if display is None else TARGETS.index(display)


def shift_time(eccentricity: float) -> float:
    """Seconds that the gaze takes between the road and a display this many degrees from it."""
    return 0.02 + 0.0033 * eccentricity


def side_vision_factor(eccentricity: float) -> float:
    """How many times noisier the lane and the lead look with the eyes this many degrees away."""
    return 1 + (eccentricity / _DOUBLING) ** 2

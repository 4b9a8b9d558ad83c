"""Where a driver can look."""

TARGETS = ("R", "H", "C", "N")
TARGET_NAMES = ("road", "head-up display", "instrument cluster", "navigation screen")
ROAD, HEAD_UP, CLUSTER, NAVIGATION = range(4)

NO_TASK = ROAD
"""The code of the task's display when there is no task."""


def display_code(display: str | None) -> int:
    """The code of H, C or N, or `NO_TASK` for None."""
    return NO_TASK if display is None else TARGETS.index(display)


ECCENTRICITY = {"H": 7.0, "C": 23.0, "N": 38.0}
"""Degrees from the road ahead to each display. These and the rules below are assumptions."""

WIDEST_VIEW = 30.0  # degrees; from a display further off, nothing of the road is seen


def shift_time(eccentricity: float) -> float:
    """Seconds that the gaze takes between the road and a display this many degrees from it."""
    return 0.02 + 0.0033 * eccentricity

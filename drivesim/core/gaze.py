"""Where a driver can look."""

TARGETS = ("R", "H", "C", "N")
TARGET_NAMES = ("road", "head-up display", "instrument cluster", "navigation screen")
ROAD, HEAD_UP, CLUSTER, NAVIGATION = range(4)

NO_TASK = ROAD
"""The code of the task's display when there is no task."""


def display_code(display: str | None) -> int:
    """The code of H, C or N, or `NO_TASK` for None."""
    return NO_TASK if display is None else TARGETS.index(display)

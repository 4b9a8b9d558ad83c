"""Groups of settings that several Gymnasium ids share."""

from typing import Any

INSTANT_GAZE: dict[str, Any] = {"gaze_shift": 0, "shortest_look": 0, "after_task": None}
"""The eyes of the two papers, which move in no time. The `-v0` ids have these settings."""

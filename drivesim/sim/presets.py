"""Presets: the sets of settings that the older Gymnasium ids stand for.

An id passes its preset under the keyword `preset`, and the user's own keywords go on top of it.
"""

from collections.abc import Mapping
from typing import Any

INSTANT_GAZE: dict[str, Any] = {"gaze_shift": 0, "shortest_look": 0, "after_task": None}
"""The eyes of the two papers, which move in no time."""

FLOORED_REWARD: dict[str, Any] = {"reward_floor": 0}

_NOISE_TABLES = ("sensor_noise", "lead_noise")


def on_top_of(preset: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given keywords, with a preset's value for each setting or entry that they leave out."""
    merged = dict(preset) | dict(given)
    moved = given.get("eccentricity")
    for key, table in preset.items():
        own = given.get(key, {})
        if not (isinstance(table, Mapping) and isinstance(own, Mapping)):
            continue
        if key in _NOISE_TABLES and isinstance(moved, Mapping):
            # A preset's noise is that of the display in its usual place.
            table = {target: noise for target, noise in table.items() if target not in moved}
        if key == "sensor_noise" and given.get("senses") == "paper":
            table = {}
        merged[key] = dict(table) | dict(own)
    return merged

"""Settings that are given as lists, of which each episode draws one value."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from numbers import Real
from typing import Any, Self

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Array, Records
from drivesim.sim.needs import entries

MAX_VARIANTS = 1000

_NAMED = ("lead", "display", "curvature", "brake_at")  # These also draw from lists of names.
_TABLES = ("reward", "eccentricity")  # The single entries of these can be drawn.
# For these settings a list means something else, or an episode cannot have a value of its own.
_NEVER = (
    "speed",
    "window_seed",
    "glances",
    "disturbance",
    "warm_up",
    "after_task",
    "image_size",
    "drawn",
    *("cars", "lineup", "distracted", "ring"),
)


def _is_list_to_draw(key: str, value: Any) -> bool:
    table, _, entry = key.partition(".")
    if key in _NEVER or (entry and table not in _TABLES):
        return False
    if not isinstance(value, list | tuple | np.ndarray) or len(value) == 0:
        return False
    allowed = (Real, type(None), str) if key in _NAMED else (Real, type(None))
    return all(isinstance(part, allowed) for part in value)


def with_values(given: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Settings with some replaced. `reward.offset` is a key inside `reward`."""
    changed = dict(given)
    for path, value in values.items():
        key, _, inner = path.partition(".")
        changed[key] = dict(changed.get(key, {})) | {inner: value} if inner else value
    return changed


def as_list(values: Any) -> list[Any]:
    """One value or several as a plain list, with None for the word "none"."""
    return [None if x == "none" else x for x in np.array(values, object, ndmin=1).tolist()]


def set_lists_aside(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """Move the lists into `drawn`. Each leaves one value behind, by which the env is sized."""
    drawn = {key: as_list(value) for key, value in entries(given) if _is_list_to_draw(key, value)}
    if not drawn:
        return given
    if (count := math.prod(map(len, drawn.values()))) > MAX_VARIANTS:
        raise DrivesimError(
            f"the lists of {', '.join(drawn)} make {count:,} combinations; "
            f"the limit is {MAX_VARIANTS:,}"
        )
    usual = {key: next((x for x in values if x is not None), None) for key, values in drawn.items()}
    if "duration" in drawn:
        if None in drawn["duration"] or given.get("data") is not None:
            raise DrivesimError("a list of durations takes only numbers, and no data")
        usual["duration"] = max(x for x in drawn["duration"] if x is not None)
    return with_values(given, usual) | {"drawn": drawn}


def combinations(drawn: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Each way to take one value from every list."""
    return [dict(zip(drawn, values, strict=True)) for values in product(*drawn.values())]


def drawn_columns(drawn: Mapping[str, Sequence[Any]]) -> dict[str, Array]:
    """What `info` says of each combination, as numbers or else as text."""
    columns = {}
    for key in drawn:
        values = [values[key] for values in combinations(drawn)]
        numeric = all(isinstance(value, Real) for value in values)
        shown = values if numeric else ["none" if x is None else str(x) for x in values]
        columns[f"drawn_{key.replace('.', '_')}"] = np.array(shown, float if numeric else object)
    return columns


class ByRow:
    """The settings of a batch whose rows differ. Each setting is an array with a value per row."""

    def __init__(self, variants: Sequence[Any], clocks: Records) -> None:
        self._variants = variants
        self._clocks = clocks
        self._by_variant: dict[str, Array] = {}

    def at(self, clocks: Records) -> Self:
        """Answer from now on for the rows with these clocks."""
        self._clocks = clocks
        return self

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._by_variant:
            self._by_variant[name] = np.array([getattr(one, name) for one in self._variants])
        return self._by_variant[name][self._clocks["variant"]]

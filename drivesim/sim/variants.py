"""Settings that are given as lists, of which each episode draws one value."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError

MAX_VARIANTS = 1000

_NAMED = ("lead", "display", "curvature", "brake_at")  # those that also draw from names
_TABLES = ("reward", "eccentricity")
# A list means something else here, or an episode cannot have a value of its own.
_NEVER = (
    "speed",
    "window_seed",
    "glances",
    "disturbance",
    "warm_up",
    "after_task",
    "image_size",
    "drawn",
)


def _is_list_to_draw(key: str, value: Any) -> bool:
    if key in _NEVER or not isinstance(value, list | tuple | np.ndarray) or len(value) == 0:
        return False
    allowed = (Real, type(None), str) if key in _NAMED else (Real, type(None))
    return all(isinstance(part, allowed) for part in value)


def _entries(given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in given.items():
        if key in _TABLES and isinstance(value, Mapping):
            yield from ((f"{key}.{name}", part) for name, part in value.items())
        else:
            yield key, value


def with_values(given: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Settings with some replaced. `reward.offset` is a key inside `reward`."""
    changed = dict(given)
    for path, value in values.items():
        key, _, inner = path.partition(".")
        changed[key] = dict(changed.get(key, {})) | {inner: value} if inner else value
    return changed


def set_lists_aside(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """Move the lists into `drawn`. Each leaves a value behind that sizes the env for all."""
    drawn = {
        key: [None if part == "none" else part for part in np.array(value, object).tolist()]
        for key, value in _entries(given)
        if _is_list_to_draw(key, value)
    }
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


def drawn_columns(drawn: Mapping[str, Sequence[Any]]) -> dict[str, np.ndarray]:
    """What `info` says of each combination, as numbers or else as text."""
    columns = {}
    for key in drawn:
        values = [values[key] for values in combinations(drawn)]
        numeric = all(isinstance(value, Real) for value in values)
        shown = values if numeric else ["none" if x is None else str(x) for x in values]
        columns[f"drawn_{key.replace('.', '_')}"] = np.array(shown, float if numeric else object)
    return columns


class ByRow:
    """The settings of a batch whose rows differ: each number is an array with one per row."""

    def __init__(self, variants: Sequence[Any], cars: np.ndarray) -> None:
        self._variants, self._cars = variants, cars
        self._known: dict[str, np.ndarray] = {}

    def __getattr__(self, name: str) -> np.ndarray:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._known:
            self._known[name] = np.array([getattr(variant, name) for variant in self._variants])
        return self._known[name][self._cars["variant"]]

"""Assistance inside a step: systems that see the sensors and the driver's controls, and act first.

A user's own system has the same form as the built-in ones, without `memory` or `settings` if it
needs none.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from drivesim.core.compiled import Array
from drivesim.core.errors import AgentError, DrivesimError, unknown
from drivesim.core.user_code import (
    FAILURES,
    ByValue,
    describe_failure,
    import_reference,
    names_code,
)

Signals = dict[str, Array]
"""One value per row, by name."""

System = Callable[..., tuple[Array, Signals]]
"""From sensors, controls and `memory[rows, MEMORY]`, to who is warned and the controls applied."""

MEMORY = 4
COLLISION_WARNING, LANE_WARNING, OWN_WARNING = 1, 2, 4
"""The bits of the `warning` code."""

WARNINGS = {
    COLLISION_WARNING: "Collision warning",
    LANE_WARNING: "Lane warning",
    OWN_WARNING: "Warning",
}
_BITS = {"fcw": COLLISION_WARNING, "ldw": LANE_WARNING}
ACTING_ONLY = ("aeb", "lka")


def silent(sensors: Signals, controls: Signals) -> tuple[bool, Signals]:
    """A system that does nothing, and so leaves the `warning` column at 0."""
    return False, controls


def parts_of(assist: Any) -> list[Any]:
    """The names or the function that the setting `assist` holds."""
    if assist is None or callable(assist):
        return [assist] * (assist is not None)
    return [part.strip() for part in assist.split("+")]


def is_users(part: Any) -> bool:
    """Whether one of those parts is the user's own code."""
    return part is not silent and (callable(part) or names_code(part))


def check_names(assist: Any, built_in: Mapping[str, System], scenario: str) -> None:
    """Refuse a built-in system that this scenario does not have."""
    for part in parts_of(assist):
        if not (callable(part) or is_users(part) or part in built_in):
            raise unknown(f"assistance in {scenario}", part, built_in)


def function_of(given: Any, setting: str) -> tuple[str, Callable[..., Any]]:
    """The name of a user's function and the function, from itself or from `file.py:name`."""
    function = given if callable(given) else import_reference(given, setting)[0]
    if not callable(function):
        raise DrivesimError(f"{setting}={given} must be a function")
    return given if isinstance(given, str) else getattr(given, "__name__", "function"), function


def lasting(memory: Array, holds: Array, seconds: float, rate: int) -> Array:
    """Whether a condition has held for longer than a latency. `memory` counts its steps."""
    memory[:] = (memory + 1) * holds
    return memory > np.round(seconds * rate)


class Assistance:
    """The systems of one env, in the order in which they act.

    Args:
        settings: The env's.
        built_in: The scenario's systems by name.
    """

    def __init__(self, settings: Any, built_in: Mapping[str, System]) -> None:
        self.names = settings.action_form.names
        self.systems = [self._load(part, built_in) for part in parts_of(settings.assist)]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "systems": [(name, ByValue(x), taken) for name, x, taken in self.systems]
        }

    @staticmethod
    def _load(part: Any, built_in: Mapping[str, System]) -> tuple[str, System, set[str]]:
        """A system's name, its function, and which of the optional arguments that takes."""
        name, system = (part, built_in[part]) if part in built_in else function_of(part, "assist")
        return name, system, inspect.signature(system).parameters.keys() & {"memory", "settings"}

    def act(
        self, sensors: Signals, controls: Array, memory: Array, settings: Any
    ) -> tuple[Array, Array]:
        """The warning codes, and the controls `[rows, width]` that are applied."""
        applied, codes = controls.copy(), np.zeros(len(controls), np.int64)
        for place, (name, system, taken) in enumerate(self.systems):
            asked = {key: applied[:, n].copy() for n, key in enumerate(self.names)}
            offered = {"memory": memory[place], "settings": settings}
            try:
                warned, given = system(sensors, asked, **{key: offered[key] for key in taken})
                codes |= _BITS.get(name, OWN_WARNING) * np.asarray(warned, bool)
                for key, values in given.items():
                    applied[:, self.names.index(key)] = values
            except FAILURES as error:
                raise AgentError(
                    f"your assistance {name} failed: {describe_failure(error)}"
                ) from error
            if not np.isfinite(applied).all():
                raise AgentError(f"your assistance {name} gave NaN or infinity")
        return codes, applied

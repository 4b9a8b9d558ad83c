"""A user's Python function as an assistance system."""

import inspect
from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np

from drivesim.core.compiled import record_type
from drivesim.core.errors import AgentError, DrivesimError
from drivesim.core.types import Floats, Records
from drivesim.core.user_code import FAILURES, ByValue, describe_failure, function_of
from drivesim.sim.assistance.systems import DISPLAY_LOCKED, MEMORY, OWN_WARNING, Command
from drivesim.sim.controller import Controller


class UsersSystem(Controller):
    """Calls `function(sensors, controls)`, with `memory` and `settings` if it takes them.

    The function returns who is warned, and the controls that it sets. It takes a control in the
    rows where it changes the driver's value, unless a third result says in which rows it does.
    Among the controls, `lock` says in which rows the display is locked.

    Args:
        given: The function, or `file.py:name`.
    """

    def __init__(self, given: Any) -> None:
        self.name, self.function = function_of(given, "assist")
        self._extras = inspect.signature(self.function).parameters.keys() & {"memory", "settings"}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"function": ByValue(self.function)}

    def twin(self) -> Self:
        twin = object.__new__(type(self))  # `copy.copy` would take the state that is for pickles.
        vars(twin).update(vars(self))
        return twin

    def own_rate(self, steps_per_second: int) -> float:
        """Its decisions per second: the function's attribute `rate`, or else one at every step."""
        rate: Any = getattr(self.function, "rate", steps_per_second)
        if not (isinstance(rate, Real) and 0.1 <= float(rate) <= steps_per_second):
            raise DrivesimError(
                f"the rate of {self.name} must be from 0.1 to {steps_per_second} per second"
            )
        return float(rate)

    def prepare(self) -> None:
        self._memory = self.remember(np.float64, (MEMORY,))
        self._names = self.settings.action_form.names

    def decide(self, signals: Records, clocks: Records) -> Records:
        names = signals.dtype.names or ()
        sensors = {name: signals[name].copy() for name in names if name != "controls"}
        asked = signals["controls"]
        controls = {name: asked[:, place].copy() for place, name in enumerate(self._names)}
        offered = {"memory": self._memory, "settings": self.settings_by_row(clocks)}
        try:
            answer = self.function(sensors, controls, **{key: offered[key] for key in self._extras})
            commands = self._commands(asked, *answer)
        except FAILURES as error:
            cause = str(error) if isinstance(error, DrivesimError) else describe_failure(error)
            raise AgentError(f"your assistance {self.name} failed: {cause}") from error
        if not np.isfinite(commands["controls"]).all():
            raise AgentError(f"your assistance {self.name} gave NaN or infinity")
        return commands

    def _commands(
        self,
        asked: Floats,
        warned: Any,
        given: Mapping[str, Any],
        taken: Mapping[str, Any] | None = None,
    ) -> Records:
        taken = taken or {}
        given = dict(given)
        locks = np.asarray(given.pop("lock", False), bool)
        for name in (*given, *taken):
            if name not in self._names:
                known = " and ".join(self._names)
                raise DrivesimError(
                    f"there is no control {name!r}; the controls are {known}, and lock"
                )
        if np.isnan(np.asarray(warned, float)).any():
            raise DrivesimError("who is warned must be true or false, not None or NaN")
        commands = np.zeros(self.size, record_type(Command))
        commands["warning"] = np.where(np.asarray(warned, bool), OWN_WARNING, 0)
        commands["warning"] |= np.where(locks, DISPLAY_LOCKED, 0)
        for name, values in given.items():
            place = self._names.index(name)
            own = commands["controls"][:, place]
            own[:] = values
            takes = np.asarray(taken.get(name, own != asked[:, place]), bool)
            commands["takes"] |= np.where(takes, 1 << place, 0)
        return commands

"""`@drivesim.driver`: a plain function as a driver model."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, update_wrapper
from numbers import Real
from typing import Any

from pydantic import create_model

from drivesim.core.checked import Checked, number, setting
from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.user_code import ByValue
from drivesim.drivers.following.delay import LONGEST
from drivesim.drivers.following.follower import desired_speed_setting
from drivesim.drivers.laws import inputs
from drivesim.scenarios.car_following import CarFollowing

type Bounds = tuple[float, float]

USE_STATE = (
    "for a model with a memory, write a function under "
    "@drivesim.driver(state={'NAME': FIRST_VALUE}) "
    "that takes NAME and returns its acceleration in m/s² and the new NAME"
)


def checked_bounds(name: str, given: Any) -> Bounds:
    """A parameter's lowest and highest value. One number, or two equal ones, hold it there."""
    ends = [given, given] if isinstance(given, Real) else given
    if isinstance(ends, Sequence) and (len(ends) == 2 or _has_meaning(ends)):
        low, high = ends[:2]
        if all(isinstance(x, Real) and math.isfinite(x) for x in (low, high)) and low <= high:
            return float(low), float(high)
    raise DrivesimError(f"the bounds of {name} must be two rising numbers, not {given!r}")


class Law:
    """A function that `driver` has declared. It can still be called as that function.

    Attributes:
        inputs: The arguments that are what the driver sees.
        state: The arguments that are remembered from step to step, each with its first value.
        bounds: The lowest and highest value that a fit may give each parameter.
        defaults: Each parameter's value before any fit, and the reaction time and noise.
        scenario: The scenario that its inputs belong to.
        reacts: Whether drivesim delays its inputs. It does not if the function takes the argument
            `reaction_time` itself.
        errs: Whether drivesim adds the `noise`, likewise.
        minds_open_road: Whether the function takes a `desired_speed`.
    """

    def __init__(self, function: Callable[..., Any], declared: Mapping[str, Any]) -> None:
        if inspect.isclass(function):
            raise DrivesimError(f"@drivesim.driver takes a function, not a class; {USE_STATE}")
        if not inspect.isfunction(function):
            raise DrivesimError(f"@drivesim.driver takes a def or a lambda, not {function!r}")
        update_wrapper(self, function)
        self.function = function
        self.name = function.__name__.replace("_", "-")
        self.is_built_in = function.__module__.startswith("drivesim.")
        declared = dict(declared)
        is_stateful = isinstance(declared.get("state"), Mapping)
        self.state: dict[str, Any] = dict(declared.pop("state")) if is_stateful else {}
        self._sort_arguments(declared)
        self._read_bounds(declared)
        self._check_state()

    def _sort_arguments(self, declared: Mapping[str, Any]) -> None:
        """Tell the function's inputs from its parameters and its state."""
        name = self.function.__name__
        arguments = inspect.signature(self.function).parameters
        self.arguments = tuple(arguments)
        self.defaults: dict[str, Any] = {}
        for key, argument in arguments.items():
            if argument.kind > argument.POSITIONAL_OR_KEYWORD:
                raise DrivesimError(f"{name} takes plain arguments, without * before {key}")
            if argument.default is not argument.empty and key not in self.state:
                self.defaults[key] = argument.default
        unknown_keys = {*declared, *self.state} - {*arguments, "reaction_time", "noise"}
        if unknown_keys:
            raise unknown(f"argument of {name}", min(unknown_keys), arguments)
        given = {*declared, *self.defaults, *self.state}
        self.inputs = tuple(key for key in arguments if key not in given)
        self.scenario = inputs.scenario_for(name, self.inputs)
        self.reacts = "reaction_time" not in arguments
        self.errs = "noise" not in arguments
        self.minds_open_road = "desired_speed" in arguments

    def _read_bounds(self, declared: Mapping[str, Any]) -> None:
        """Find each parameter's bounds, meaning and default."""
        self.meanings = {key: given[2] for key, given in declared.items() if _has_meaning(given)}
        spans = {key: checked_bounds(key, given) for key, given in declared.items()}
        self.bounds = {key: span for key, span in spans.items() if span[0] < span[1]}
        if self.errs and "noise" in self.bounds:
            raise DrivesimError("noise takes one number; errors of position cannot tell its size")
        middles = {key: sum(span) / 2 for key, span in spans.items()}
        held = {key: value for key, value in middles.items() if key not in self.bounds}
        self.defaults = {"reaction_time": 0.0, "noise": 0.0} | middles | self.defaults | held
        for key, value in self.defaults.items():
            if key in inputs.ALL and key not in (*declared, inputs.TIME_STEP):
                raise DrivesimError(f"the driver sees {key}, so it takes no default")
            if not isinstance(value, Real):
                raise DrivesimError(f"the default of {key} must be a number, not {value!r}")
        if not self.is_built_in:
            for ends in zip(*spans.values(), strict=True):
                self.options_type.checked(dict(zip(spans, ends, strict=True)))

    def _check_state(self) -> None:
        known = {*inputs.BY_SCENARIO[self.scenario], *self.defaults}
        for key, first in self.state.items():
            if key in self.defaults:
                raise DrivesimError(f"{key} cannot be both a parameter and part of the state")
            if key in inputs.ALL:
                raise DrivesimError(f"the driver sees {key}, so give that state another name")
            if not (
                (isinstance(first, Real) and math.isfinite(first)) or inspect.isfunction(first)
            ):
                raise DrivesimError(
                    f"the first value of {key} must be a number or a function, not {first!r}"
                )
            if strange := set(arguments_of(first)) - known:
                raise unknown(f"input for the first value of {key}", min(strange), sorted(known))

    def checked_call(self, *arguments: float) -> Any:
        """The function's results for one row, or `DrivesimError` if there are too few or many."""
        results = self.function(*arguments)
        count = len(results) if isinstance(results, tuple) else 1
        if count != 1 + len(self.state):
            wanted = ", ".join(["its control", *(f"the new {key}" for key in self.state)])
            raise DrivesimError(f"{self.name} must return {wanted}, but it returned {count} values")
        return results

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.function.__name__ if self.is_built_in else super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        """The functions are pickled by value, since the law's name now stands for this object."""
        left_out = ("options_type", "__wrapped__")
        own = {key: value for key, value in vars(self).items() if key not in left_out}
        return own | {"function": ByValue(self.function), "state": ByValue(self.state)}

    @cached_property
    def options_type(self) -> type[Checked]:
        """The settings that `--set driver.NAME` takes."""
        limits: dict[str, Any] = {"gt": 0} if self.is_built_in else {}
        values = "a number above 0" if self.is_built_in else "a number"
        fields: dict[str, Any] = {}
        for key, default in self.defaults.items():
            meaning = self.meanings.get(key, f"the argument {key} of its function")
            fields[key] = float, setting(default, meaning, values, **limits)
        if self.reacts:
            delay = self.defaults["reaction_time"]
            field = number(delay, "delay with which it sees everything", "seconds", 0, LONGEST)
            fields["reaction_time"] = float, field
        if self.errs:
            fields["noise"] = float, number(self.defaults["noise"], "SD of each action", "", 0, 100)
        if self.scenario == CarFollowing.name and not self.minds_open_road:
            fields["desired_speed"] = float | None, desired_speed_setting()
        return create_model("Options", __base__=Checked, __doc__=self.__doc__, **fields)


def _has_meaning(bounds: Any) -> bool:
    return isinstance(bounds, Sequence) and len(bounds) == 3 and isinstance(bounds[2], str)


def arguments_of(first_value: Any) -> tuple[str, ...]:
    """The names of what a state's first value is worked out from. A plain number needs none."""
    return tuple(inspect.signature(first_value).parameters) if callable(first_value) else ()


def driver(function: Callable[..., Any] | None = None, /, **declared: Any) -> Any:
    """Turn a plain function into a driver that every command takes, and that `fit` calibrates.

    Its arguments are matched by name. A follower sees any of `gap`, `relative_speed`, `lead_speed`,
    `inverse_tau`, `speed` and `acceleration`, and returns an acceleration in m/s². A lane keeper
    sees any of `offset`, `heading`, `lateral_speed`, `heading_rate`, `wheel_angle`, `speed`,
    `curvature`, `curvature_ahead` and `steering_gain`, and returns a steering rate in rad/s. Both
    may take `dt`, the seconds between their decisions.

    Args:
        function: Given when the decorator is used without brackets.
        **declared: `(low, high)` for each argument that a fit may change, perhaps with its meaning
            as a third entry. `reaction_time` (s) delays all that the driver sees, and is fitted if
            it has bounds. `noise` is the SD of each action. `state` is a dict of the arguments that
            are remembered, each with its first value: a number, or a function of inputs and
            parameters. The function then returns their new values after its control.

    Example:
        @drivesim.driver(on_speed=(0.05, 1.5), lag=(0.1, 3), state={"felt": 0})
        def sluggish(relative_speed, felt, dt, on_speed=0.5, lag=1.0):
            felt = felt + dt / lag * (relative_speed - felt)
            return on_speed * felt, felt
    """
    return Law(function, declared) if function else lambda function: Law(function, declared)

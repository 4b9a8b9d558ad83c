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
from drivesim.drivers.laws import inputs

Bounds = tuple[float, float]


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
        bounds: The lowest and highest value that a fit may give each parameter.
        defaults: Each parameter's value before any fit, and the reaction time and noise.
        scenario: The one that its inputs belong to.
    """

    def __init__(self, function: Callable[..., Any], declared: Mapping[str, Any]) -> None:
        if not inspect.isfunction(function):
            raise DrivesimError(f"@drivesim.driver takes a def or a lambda, not {function!r}")
        update_wrapper(self, function)
        self.function, self.name = function, function.__name__.replace("_", "-")
        self.is_built_in = function.__module__.startswith("drivesim.")
        arguments, declared = inspect.signature(function).parameters, dict(declared)
        self.arguments = tuple(arguments)
        for key in (key for key, x in arguments.items() if x.kind > x.POSITIONAL_OR_KEYWORD):
            raise DrivesimError(
                f"{function.__name__} takes plain arguments, without * before {key}"
            )
        self.defaults = {key: x.default for key, x in arguments.items() if x.default is not x.empty}
        self.inputs = tuple(key for key in arguments if key not in {*declared, *self.defaults})
        self.scenario = inputs.scenario_for(function.__name__, self.inputs)
        self.reacts, self.errs = (key not in arguments for key in ("reaction_time", "noise"))
        for key in declared.keys() - {*arguments, "reaction_time", "noise"}:
            raise unknown(f"argument of {function.__name__}", key, arguments)
        self.meanings = {key: x[2] for key, x in declared.items() if _has_meaning(x)}
        spans = {key: checked_bounds(key, given) for key, given in declared.items()}
        self.bounds = {key: span for key, span in spans.items() if span[0] < span[1]}
        if self.errs and "noise" in self.bounds:
            raise DrivesimError("noise takes one number; errors of position cannot tell its size")
        middles = {key: sum(span) / 2 for key, span in spans.items()}
        self.defaults = {"reaction_time": 0.0, "noise": 0.0} | middles | self.defaults
        self.defaults |= {key: x for key, x in middles.items() if key not in self.bounds}
        for key in self.defaults.keys() & inputs.ALL - declared.keys():
            raise DrivesimError(f"{key} is something that the driver sees, so it takes no default")
        for key, value in self.defaults.items():
            if not isinstance(value, Real):
                raise DrivesimError(f"the default of {key} must be a number, not {value!r}")
        for ends in () if self.is_built_in else zip(*spans.values(), strict=True):
            self.options_type.checked(dict(zip(spans, ends, strict=True)))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.function.__name__ if self.is_built_in else super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        """The function goes by value, since its name now stands for this."""
        own = {
            key: x for key, x in vars(self).items() if key not in ("options_type", "__wrapped__")
        }
        return own | {"function": ByValue(self.function)}

    @cached_property
    def options_type(self) -> type[Checked]:
        """The settings that `--set driver.NAME` takes."""
        positive: dict[str, Any] = {"gt": 0} if self.is_built_in else {}
        fields: dict[str, Any] = {}
        for key, default in self.defaults.items():
            values = "a number" + " above 0" * self.is_built_in
            fields[key] = setting(
                default, self.meanings.get(key, "a parameter"), values, **positive
            )
        if self.reacts:
            late = self.defaults["reaction_time"]
            fields["reaction_time"] = number(late, "age of what it acts on", "seconds", 0, LONGEST)
        if self.errs:
            fields["noise"] = number(self.defaults["noise"], "SD of each action", "", 0, 100)
        typed: dict[str, Any] = {key: (float, field) for key, field in fields.items()}
        return create_model("Options", __base__=Checked, __doc__=self.__doc__, **typed)


def _has_meaning(bounds: Any) -> bool:
    return isinstance(bounds, Sequence) and len(bounds) == 3 and isinstance(bounds[2], str)


def driver(function: Callable[..., Any] | None = None, /, **bounds: Any) -> Any:
    """Turn a plain function into a driver that every command takes, and that `fit` calibrates.

    Its arguments are matched by name. A follower sees any of `gap`, `relative_speed`, `lead_speed`,
    `inverse_tau`, `speed` and `acceleration`, and returns an acceleration in m/s². A lane keeper
    sees any of `offset`, `heading`, `lateral_speed`, `heading_rate`, `wheel_angle`, `speed`,
    `curvature`, `curvature_ahead` and `steering_gain`, and returns a steering rate in rad/s.

    Args:
        function: Given when the decorator is used without brackets.
        **bounds: `(low, high)` for each argument that a fit may change, perhaps with its meaning
            as a third entry. `reaction_time` (s) delays all that it sees, and is fitted if it has
            bounds. `noise` is the SD of each action.

    Example:
        @drivesim.driver(on_gap=(0.01, 0.5), on_speed=(0.05, 1.5), headway=(0.5, 3))
        def linear(gap, relative_speed, speed, on_gap=0.1, on_speed=0.5, headway=1.5):
            return on_gap * (gap - 3 - headway * speed) + on_speed * relative_speed
    """
    return Law(function, bounds) if function else lambda function: Law(function, bounds)

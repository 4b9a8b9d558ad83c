"""What every estimator is given, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Job:
    """How a fit is to be done.

    Attributes:
        rng: The source of all of the fit's random draws.
        effort: A factor on the number of optimiser steps.
        progress: Whether to show progress bars.
        model: The name of the driver to fit.
        method: The name of the estimator, for a driver that has several.
        options: The options of the registered `Driver`.
        bounds: The user's bounds, by parameter.
        per_driver: Whether to fit each recorded driver too.
        road: The settings that describe the recording, such as the lane's width.
    """

    rng: np.random.Generator
    effort: float = 1.0
    progress: bool = False
    model: str = ""
    method: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    bounds: Mapping[str, Any] = field(default_factory=dict)
    per_driver: bool = False
    road: Mapping[str, Any] = field(default_factory=dict)

    def scaled(self, steps: int) -> int:
        """A number of optimiser steps, times the effort."""
        return max(1, round(steps * self.effort))


class Fitted(NamedTuple):
    """What an estimator found. Its numbers may still be arrays.

    Attributes:
        kind: The kind of model file.
        parameters: The model's parameters, in SI units.
        ranges: The lowest and highest speed, gap and so on that the fit saw.
        report: Further findings, which join the model's `fitted_with`.
        on_bounds: The parameters that ended on a limit of the search.
        car: The settings of the env that the fit estimated.
    """

    kind: str
    parameters: dict[str, Any]
    ranges: dict[str, list[float]]
    report: dict[str, Any]
    on_bounds: Sequence[str] = ()
    car: Mapping[str, Any] = {}


def on_bounds(values: Mapping[str, float], bounds: Mapping[str, Sequence[float]]) -> list[str]:
    """The names of the values that lie within a thousandth of their range from a bound."""
    return [
        name
        for name, (low, high) in bounds.items()
        if name in values and min(values[name] - low, high - values[name]) < (high - low) / 1000
    ]


def plain(value: Any) -> Any:
    """Data for JSON: arrays become lists, and numbers keep the seven digits of single precision."""
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value

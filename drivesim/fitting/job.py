"""What every estimator is given, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Job:
    """How a fit is to be done."""

    rng: np.random.Generator
    effort: float = 1.0  # a factor on the number of optimiser steps
    progress: bool = False
    model: str = ""  # the name of the driver to fit
    method: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)  # those of its `Driver`
    bounds: Mapping[str, Any] = field(default_factory=dict)  # the user's, by parameter
    per_driver: bool = False
    road: Mapping[str, Any] = field(default_factory=dict)  # settings that describe the recording

    def scaled(self, steps: int) -> int:
        """A number of optimiser steps, times the effort."""
        return max(1, round(steps * self.effort))


class Fitted(NamedTuple):
    """The parts of a `Model`, before they are made plain."""

    kind: str
    parameters: dict[str, Any]
    ranges: dict[str, list[float]]
    report: dict[str, Any]
    on_bounds: Sequence[str] = ()  # the parameters that ended on a limit of the search
    car: Mapping[str, Any] = {}  # settings of the env that the fit estimated


def on_bounds(values: Mapping[str, float], bounds: Mapping[str, Sequence[float]]) -> list[str]:
    """The names of the values that lie within a thousandth of their range from a bound."""
    return [
        name
        for name, (low, high) in bounds.items()
        if name in values and min(values[name] - low, high - values[name]) < (high - low) / 1000
    ]


def plain(value: Any) -> Any:
    """Arrays as lists of numbers with seven digits, which is all that single precision holds."""
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value

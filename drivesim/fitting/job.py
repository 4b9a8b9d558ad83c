"""What every estimator is given, and what it returns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Job:
    rng: np.random.Generator
    effort: float = 1.0  # a factor on the number of optimiser steps
    progress: bool = False

    def scaled(self, steps: int) -> int:
        return max(1, round(steps * self.effort))


class Fitted(NamedTuple):
    parameters: dict[str, Any]
    ranges: dict[str, list[float]]
    report: dict[str, Any]


def plain(value: Any) -> Any:
    """Arrays as lists of numbers with seven digits, which is all that single precision holds."""
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value

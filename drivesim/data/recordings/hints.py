"""What the user says about a file that the file does not say itself."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from drivesim.core.errors import DrivesimError


@dataclass(frozen=True)
class Hints:
    """The options of one read, as `read_recording` and `read_durations` describe them."""

    columns: Mapping[str, str | float]
    units: Mapping[str, str]
    labels: Mapping[str, str]
    rate: float | None = None  # Hz
    encoding: str | None = None
    acc: bool = False

    def __post_init__(self) -> None:
        if self.rate is not None and not (isinstance(self.rate, Real) and 0 < self.rate < math.inf):
            raise DrivesimError(f"--rate takes the rows per second, above 0, not {self.rate!r}")

    @property
    def headers(self) -> list[str]:
        """The headers and constants that the user gave for columns."""
        return [str(header) for header in self.columns.values() if header != ""]

"""Fitted models as plain JSON."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Floats
from drivesim.core.user_code import refuse_code
from drivesim.data.files import PathLike, read_versioned, write_json

if TYPE_CHECKING:
    import pandas as pd

VERSION = 2
OWN = "own"
"""The kind of a model of the user's own function."""


@dataclass(frozen=True, repr=False)
class Model:
    """A fitted driver. Give it to `evaluate` or `load_agent` as it is.

    Attributes:
        kind: The name of the driver model, such as `idm`.
        parameters: The fitted values by name, in SI units.
        ranges: The lowest and highest speed, gap and so on that the fit saw.
        fitted_with: The fit's data, seed and findings.
        law: The user's function, if this process fitted it. A model file never holds code.

    Example:
        model = drivesim.fit("idm", "following.csv")
        print(model.parameters["time_headway"])
        model.save("mine.json")
    """

    kind: str
    parameters: dict[str, Any]
    ranges: dict[str, list[float]] = field(default_factory=dict)
    fitted_with: dict[str, Any] = field(default_factory=dict)
    law: Any = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"<{self.kind} model with {', '.join(self.parameters)}>"

    def array(self, name: str, *shape: int | None) -> Floats:
        """A parameter that must be finite and of this shape; `None` allows any length."""
        try:
            values = np.array(self.parameters[name], dtype=float)
        except KeyError, TypeError, ValueError:
            raise DrivesimError(f"the parameter {name!r} is missing or not numeric") from None
        fits = values.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, values.shape, strict=True)
        )
        if not fits or not np.isfinite(values).all():
            raise DrivesimError(f"the parameter {name!r} has a wrong shape or is not finite")
        return values

    def values(self, names: Iterable[str]) -> dict[str, Any]:
        """The values of those named parameters that the model has."""
        values = {name: self.parameters[name] for name in names if name in self.parameters}
        refuse_code(values, "the model")
        return values

    def content(self) -> dict[str, Any]:
        """The content of the model's file."""
        numbers = {key: value for key, value in vars(self).items() if key != "law"}
        return {"format": "drivesim-model", "version": VERSION, **numbers}

    @property
    def drivers(self) -> pd.DataFrame:
        """Each driver's parameters, after a fit with `per_driver`."""
        import pandas as pd  # pandas is slow to load.

        if "by_driver" not in self.parameters:
            raise DrivesimError("this model is of one driver; fit it with --per-driver for a table")
        return pd.DataFrame(self.fitted_with["drivers"] | self.parameters["by_driver"])

    def save(self, path: PathLike) -> None:
        """Write the model file, replacing any file of that name."""
        write_json(path, self.content(), indent=1 if self._is_small else None)

    @property
    def _is_small(self) -> bool:
        """Whether a person might read the file, because no parameter is a table."""
        return not any(np.ndim(value) > 1 for value in self.parameters.values())


def _is_range(span: object) -> bool:
    """Whether a value from a file is a list of two numbers."""
    if not isinstance(span, list) or len(span) != 2:
        return False
    return all(type(end) in (int, float) for end in span)


def read_model(path: PathLike) -> Model:
    """Open a model file. This runs no code."""
    content = read_versioned(Path(path), "model", VERSION)
    match content:
        case {"kind": str(kind), "parameters": dict(numbers), "ranges": dict(ranges)}:
            if all(map(_is_range, ranges.values())):
                return Model(kind, numbers, ranges, content.get("fitted_with", {}))
    raise DrivesimError(f"{path} is a damaged model file: it needs kind, parameters and ranges")

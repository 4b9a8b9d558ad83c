"""Observation columns, and the three forms of action."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import TARGETS
from drivesim.core.outline import Control
from drivesim.core.types import Floats, Ints


class Column(NamedTuple):
    """One number of an observation. `centre` and `scale` describe normal driving."""

    name: str
    unit: str
    low: float
    high: float
    centre: float
    scale: float


SEEN = Column("seen", "flag", 0, 1, 0.5, 0.5)
GAZE = Column("gaze", "0 to 3 for R, H, C, N", 0, 3, 1.5, 1.5)
DISPLAY = Column("display", "0 for no task, 1 to 3 for H, C, N", 0, 3, 1.5, 1.5)
WARNING = Column(
    "warning",
    "sum of 1 for fcw, 2 for ldw, 4 for your own, 8 for a take-over request, 16 for dms, 32 if "
    "that is urgent, and 64 for a locked display",
    0,
    127,
    0,
    1,
)


def observation_space(columns: Sequence[Column]) -> spaces.Box:
    """The Box of observations with these columns."""
    low, high = np.array([(column.low, column.high) for column in columns], np.float32).T
    return spaces.Box(low, high)


def observation_type(columns: Sequence[Column], more: Sequence[str] = ()) -> np.dtype:
    """A structured type with which to read these columns, and any `more` after them, by name."""
    names = [*(column.name for column in columns), *more]
    return np.dtype([(name, np.float32) for name in names])


class ActionForm:
    """An action space, and the way from its actions to the rows `[*controls, gaze]` of a step.

    Args:
        form: "box", "discrete" or "hybrid".
        controls: The scenario's.
        with_gaze: Whether an action also moves the eyes.
    """

    def __init__(self, form: str, controls: Sequence[Control], with_gaze: bool) -> None:
        self.form = form
        self.names = [control.name for control in controls]
        levels = [control.levels for control in controls]
        if with_gaze:
            levels.append((-1.0, 1.0))
        self.width = len(levels)
        # The first control changes fastest from one choice to the next, and the gaze slowest.
        self.choices = np.array([choice[::-1] for choice in product(*levels[::-1])], float)

    def space(self) -> spaces.Space[Any]:
        """The Gymnasium space of one action."""
        if self.form == "box":
            return spaces.Box(-1, 1, (self.width,))
        if self.form == "discrete":
            return spaces.Discrete(len(self.choices))
        parts: dict[str, Any] = {name: spaces.Box(-1, 1, (1,)) for name in self.names}
        return spaces.Dict(parts | {"gaze": spaces.Discrete(len(TARGETS))})

    def decode(self, actions: Any, batch: tuple[int, ...]) -> Floats:
        """Controls `[rows, width]` from actions of batch shape `(rows,)`, or `()` for just one."""
        if self.form == "box":
            return _numbers(actions, (*batch, self.width)).reshape(-1, self.width)
        if self.form == "discrete":
            return self.choices[_choices(actions, batch, len(self.choices))]
        if not isinstance(actions, Mapping) or actions.keys() != {*self.names, "gaze"}:
            keys = ", ".join(map(repr, self.names))
            raise DrivesimError(f"a hybrid action is a dict with keys {keys} and 'gaze'")
        controls = [_numbers(actions[name], (*batch, 1)).ravel() for name in self.names]
        return np.column_stack([*controls, _choices(actions["gaze"], batch, len(TARGETS))])

    def of_box(self, actions: Floats, displays: Any) -> Any:
        """The nearest actions of this form to Box actions, for rows with tasks on `displays`."""
        controls = np.array(actions, np.float32)
        if self.width > len(self.names):
            away = controls[:, -1] > 0
            controls[:, -1] = away * displays if self.form == "hybrid" else np.where(away, 1, -1)
        return self.encode(controls)

    def encode(self, controls: Floats) -> Any:
        """The batch of actions that `decode` turns into these controls."""
        if self.form == "hybrid":
            parts = {name: controls[:, [place]] for place, name in enumerate(self.names)}
            return parts | {"gaze": controls[:, -1].astype(np.int64)}
        if self.form == "discrete":
            return np.abs(self.choices - controls[:, None]).sum(axis=2).argmin(axis=1)
        return controls


def _numbers(actions: Any, shape: tuple[int, ...]) -> Floats:
    try:
        numbers = np.asarray(actions, np.float64, order="C")
    except (TypeError, ValueError) as error:
        if "Tracer" in type(error).__name__:
            raise DrivesimError(
                "the step is not a JAX function, so it cannot take a traced action; call it "
                "outside jit, scan and vmap, or through jax.experimental.io_callback"
            ) from None
        raise DrivesimError(f"an action must be numbers of shape {shape}") from None
    if numbers.shape != shape:
        raise DrivesimError(f"the action has shape {numbers.shape}, expected {shape}")
    return numbers


def _choices(actions: Any, shape: tuple[int, ...], count: int) -> Ints:
    numbers = _numbers(actions, shape).ravel()
    if not ((numbers >= 0) & (numbers < count) & (numbers == np.floor(numbers))).all():
        raise DrivesimError(f"a discrete action must be a whole number from 0 to {count - 1}")
    return numbers.astype(np.intp)

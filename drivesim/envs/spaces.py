"""Observation columns, and the three forms of action."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from drivesim.core.gaze import TARGETS
from drivesim.errors import DrivesimError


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


def observation_space(columns: Sequence[Column]) -> spaces.Box:
    low, high = np.array([(column.low, column.high) for column in columns], np.float32).T
    return spaces.Box(low, high)


class ActionForm:
    """An action space, and the way from its actions to the rows `[control, gaze]` of a step."""

    def __init__(self, form: str, width: int, levels: np.ndarray, control: str) -> None:
        self.form, self.width, self.control = form, width, control
        gazes = (-1.0, 1.0)[:width]
        self.choices = np.array([(level, gaze)[:width] for gaze in gazes for level in levels])

    def space(self) -> spaces.Space[Any]:
        if self.form == "box":
            return spaces.Box(-1, 1, (self.width,))
        if self.form == "discrete":
            return spaces.Discrete(len(self.choices))
        gaze = spaces.Discrete(len(TARGETS))
        return spaces.Dict({self.control: spaces.Box(-1, 1, (1,)), "gaze": gaze})

    def decode(self, actions: Any, batch: tuple[int, ...]) -> np.ndarray:
        """Controls `[rows, width]` from actions of batch shape `(rows,)`, or `()` for just one."""
        if self.form == "box":
            return _numbers(actions, (*batch, self.width)).reshape(-1, self.width)
        if self.form == "discrete":
            return self.choices[_choices(actions, batch, len(self.choices))]
        if not isinstance(actions, Mapping) or actions.keys() != {self.control, "gaze"}:
            raise DrivesimError(f"a hybrid action is a dict with keys {self.control!r} and 'gaze'")
        control = _numbers(actions[self.control], (*batch, 1)).ravel()
        return np.column_stack([control, _choices(actions["gaze"], batch, len(TARGETS))])


def _numbers(actions: Any, shape: tuple[int, ...]) -> np.ndarray:
    try:
        numbers = np.asarray(actions, np.float64, order="C")
    except (TypeError, ValueError):
        raise DrivesimError(f"an action must be numbers of shape {shape}") from None
    if numbers.shape != shape:
        raise DrivesimError(f"the action has shape {numbers.shape}, expected {shape}")
    return numbers


def _choices(actions: Any, shape: tuple[int, ...], count: int) -> np.ndarray:
    numbers = _numbers(actions, shape).ravel()
    if not ((numbers >= 0) & (numbers < count) & (numbers == np.floor(numbers))).all():
        raise DrivesimError(f"a discrete action must be a whole number from 0 to {count - 1}")
    return numbers.astype(np.intp)

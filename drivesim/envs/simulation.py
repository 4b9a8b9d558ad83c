"""A batch of episodes. Every env, and `evaluate`, is an adapter over this."""

import copy
import secrets
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from drivesim.core.compiled import Array
from drivesim.core.random import CLOCK
from drivesim.envs.columns import UNWANTED, Columns
from drivesim.envs.settings import Settings
from drivesim.envs.spaces import ActionForm
from drivesim.envs.stepping import BAD_ACTION
from drivesim.errors import DrivesimError
from drivesim.validation import Checked

MAX_ROWS = 1_000_000
_NEVER = -1


def check_count(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise DrivesimError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}"
        )
    return int(value)


def check_seed(seed: Any) -> int:
    return check_count("seed", seed, 0, 2**64 - 1)


class Simulation:
    """`size` rows, each in an episode of its own. A finished row rests until it is started again.

    `cars` is the state, `clocks` says which episode and step each row is at, and `observations`
    is what the drivers see. Steps change all three in place.
    """

    settings_type: ClassVar[type[Settings]]
    options_type: ClassVar[type[Checked]]
    car_type: ClassVar[np.dtype]
    world_type: ClassVar[np.dtype]
    control: ClassVar[str]
    info_fields: ClassVar[tuple[str, ...]]
    report_columns: ClassVar[Columns]
    impact_fields: ClassVar[tuple[str, ...]] = ()  # in `info` only at a collision
    measured_fields: ClassVar[tuple[str, ...]]  # what the metrics need of each step
    drawn_fields: ClassVar[tuple[str, ...]]  # what a picture needs besides

    def __init__(self, settings: Settings, size: int) -> None:
        self.settings = settings
        self.action_form = ActionForm(
            settings.actions, settings.action_width, settings.discrete_levels, self.control
        )
        self.world = np.zeros(1, self.world_type)
        task = settings.task_time
        self.configure(
            steps=settings.steps,
            task_steps=_NEVER if task is None else max(1, round(min(task, 1e6) * settings.rate)),
            resume_steps=round(settings.resume_time * settings.rate),
            hybrid=settings.actions == "hybrid",
            recorded=settings.data is not None,
            sensor_sd=settings.sensor_sd,
            **{f"{term}_weight": weight for term, weight in settings.reward},
        )
        self._no_options = self._start_values(self.options_type.checked({}))
        self._build()
        self._allocate(check_count("the number of envs", size, 1, MAX_ROWS))

    def configure(self, **constants: Any) -> None:
        for name, value in constants.items():
            self.world[name] = value

    def resized(self, size: int) -> Self:
        """A fresh batch that shares this one's read-only tables."""
        twin = copy.copy(self)
        twin._allocate(size)
        return twin

    def _allocate(self, size: int) -> None:
        self.size = size
        self.cars = np.zeros(size, self.car_type)
        self._report = UNWANTED
        self.finished = np.zeros(size, np.int64)  # starts with the rows that the last step ended
        self.clocks = np.zeros(size, CLOCK)
        self.clocks["done"] = True
        self.clocks["episode"] = -1
        self.clocks["root"] = np.random.default_rng(secrets.randbits(128)).integers(
            2**63, size=size
        )
        self.observations = np.zeros((size, len(self.settings.columns)), np.float32)

    def reset(
        self, rows: Array, seeds: Sequence[int | None], options: Mapping[str, Any] | None = None
    ) -> None:
        """Start the given rows as Gymnasium does: a seed restarts a row's run of episodes.

        Those are never episodes of `evaluate`, unless the option `episode` asks for one.
        """
        start = self.options_type.checked(options or {})
        values = self._start_values(start)
        seeded = [row for row, seed in zip(rows, seeds, strict=True) if seed is not None]
        roots = np.array([check_seed(seed) for seed in seeds if seed is not None], np.uint64)
        self.clocks["root"][seeded] = roots
        self.clocks["episode"][seeded] = -1
        self.clocks["evaluation"][seeded] = False
        if (episode := dict(start)["episode"]) is not None:
            self.clocks["episode"][rows] = episode - 1
            self.clocks["evaluation"][rows] = True
        self.restart(rows, values)

    def load(self, seed: int, episodes: Array) -> None:
        """Start these episodes of `evaluate`, one in each row."""
        self.clocks["root"] = seed
        self.clocks["episode"] = np.asarray(episodes) - 1
        self.clocks["evaluation"] = True
        self.restart(np.arange(self.size))

    def restart(self, rows: Array, start_values: Array = None) -> None:
        """Start the next episode in the given rows."""
        self.cars.view(np.uint8).reshape(self.size, -1)[rows] = 0
        self._start(rows, self._no_options if start_values is None else start_values)

    def step(self, actions: Any, batch: tuple[int, ...]) -> int:
        """Advance every unfinished row; return how many finished. A bad action changes nothing."""
        return self.advance(self.action_form.decode(actions, batch))

    def step_and_report(self, actions: Any, restarting: Array) -> tuple[int, dict[str, Any]]:
        """Step, start the resting rows in `restarting`, and also return the report's columns."""
        self._report = report = self.report_columns.blank(self.size)
        try:
            finished = self.step(actions, (self.size,))
            if len(restarting):
                self.restart(restarting)
        finally:
            self._report = UNWANTED
        return finished, self.report_columns.named(*report)

    def advance(self, controls: Array) -> int:
        """The same for actions that are already decoded."""
        finished = self._step(controls)
        if finished == BAD_ACTION:
            raise DrivesimError("the action contains NaN or infinity")
        return finished

    @property
    def lengths(self) -> np.ndarray:
        """The steps that each row has driven, up to any collision."""
        return self.clocks["step"].copy()

    def _start_values(self, options: Checked) -> np.ndarray:
        """The reset options in their declared order, NaN where not given."""
        return np.array([value for key, value in options if key != "episode"], float)

    def scenery(self, row: int) -> dict[str, Any]:
        """What a picture of this row's episode needs besides its steps."""
        raise NotImplementedError

    def _build(self) -> None:
        """Fill `world` and the tables that all rows share."""
        raise NotImplementedError

    def _start(self, rows: Array, options: Array) -> None:
        raise NotImplementedError

    def _step(self, controls: Array) -> int:
        raise NotImplementedError

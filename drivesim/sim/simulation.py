"""A batch of episodes. Every env, and `evaluate`, is an adapter over this."""

import copy
import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from drivesim.core.compiled import Array, kernel, record_type
from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import ROAD, display_code
from drivesim.core.random import CLOCK
from drivesim.core.threads import available_cores, side_by_side
from drivesim.sim import variants
from drivesim.sim.assistance import MEMORY, Assistance
from drivesim.sim.imposed_glances import habit
from drivesim.sim.own_reward import OwnReward
from drivesim.sim.pixels import Painter, paint
from drivesim.sim.reporting import UNWANTED, Report
from drivesim.sim.settings import Settings
from drivesim.sim.stepping import BAD_ACTION, Car, World
from drivesim.sim.values import ResetOptions

MAX_ROWS = 1_000_000
_ROWS_FOR_TWO_CORES = 3000  # with fewer, waking a thread costs what it saves
_NEVER = -1
_ASSISTED = ("warning", "intervening")


def check_count(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int, or `DrivesimError` unless it is whole and within the limits."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise DrivesimError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}"
        )
    return int(value)


def check_seed(seed: Any) -> int:
    """A seed as an int of up to 64 bits, or `DrivesimError`."""
    return check_count("seed", seed, 0, 2**64 - 1)


@kernel
def _note_assistance(
    cars: Array, clocks: Array, codes: Array, asked: Array, applied: Array
) -> None:
    for row in range(len(cars)):
        car, acts = cars[row], 0
        for control in range(asked.shape[1]):
            acts |= (asked[row, control] != applied[row, control]) << control
        if not clocks[row].done:
            car.warnings += (codes[row] & ~car.warning) > 0
            car.interventions += (acts & ~car.intervening) > 0
            car.warning, car.intervening = codes[row], acts


def _person_gaze(settings: Settings) -> np.ndarray:
    """`[windows, steps + 1]`. A `display` that they never looked at takes the place of theirs."""
    if settings.windows is None or "gaze" not in settings.windows.columns:
        return np.empty((0, 0), np.int8)
    gaze = settings.windows.columns["gaze"]
    display = display_code(settings.display)
    if not settings.has_task or ("display" in settings.model_fields_set and display not in gaze):
        gaze = np.where(gaze == ROAD, ROAD, display)
    return np.ascontiguousarray(gaze, np.int8)


class Simulation:
    """`size` rows, each in an episode of its own. A finished row rests until it is started again.

    `cars` is the state, `clocks` says which episode and step each row is at, and `observations`
    is what the drivers see. Steps change all three in place. A scenario's subclass declares the
    class attributes, and defines `start_rows` and `step_rows`.
    """

    settings_type: ClassVar[type[Settings]]
    options_type: ClassVar[type[ResetOptions]] = ResetOptions
    car: ClassVar[type[Car]]
    world_fields: ClassVar[type[World]] = World
    report: ClassVar[Report]
    measured_fields: ClassVar[tuple[str, ...]]  # what the metrics need of each step
    painters: ClassVar[Sequence[Painter]] = ()  # what `observe="pixels"` draws, back to front
    drawn_fields: tuple[str, ...] = ()  # what a picture needs besides

    def __init__(self, settings: Settings, size: int) -> None:
        self._set_up(settings)
        if settings.drawn:
            copies = [copy.copy(self) for _ in settings.variants]
            for variant, own in zip(copies, settings.variants, strict=True):
                variant._set_up(own)
            self.join_variants(copies)
        self.drawn = variants.drawn_columns(settings.drawn)
        self.assistance = (
            None if settings.assist is None else Assistance(settings, settings.systems)
        )
        self.own_reward = settings.own_reward and OwnReward(settings.own_reward)
        self.info_fields = self.report.info_fields
        if self.assistance:
            self.info_fields += _ASSISTED
            self.drawn_fields += _ASSISTED
        self._no_options = self._start_values(self.options_type.checked({}))
        self._allocate(check_count("the number of envs", size, 1, MAX_ROWS))

    def _set_up(self, settings: Settings) -> None:
        self.settings, self.action_form = settings, settings.action_form
        self.world = np.zeros(1, record_type(self.world_fields))
        task = settings.task_time
        self.configure(
            dt=1 / settings.rate,
            rate=settings.rate,
            steps=settings.steps,
            task_steps=_NEVER if task is None else max(1, round(min(task, 1e6) * settings.rate)),
            resume_steps=round(settings.resume_time * settings.rate),
            shift_steps=settings.shift_steps,
            shortest_steps=settings.shortest_steps,
            hybrid=settings.actions == "hybrid",
            recorded=settings.data is not None,
            sensor_sd=settings.sensor_sd,
            **{f"{term}_weight": weight for term, weight in settings.reward},
        )
        looks, glances = habit(settings)
        self.habit = np.concatenate([looks, glances])
        self.configure(
            look_count=len(looks),
            glance_count=len(glances),
            first_glance=settings.first_glance,
            response_steps=settings.alert_steps[0],
            alert_steps=settings.alert_steps[1],
        )
        self.person_gaze = _person_gaze(settings)
        self._let_person_drive(settings.warm_up_steps)
        self.build()

    def join_variants(self, copies: Sequence[Any]) -> None:
        """Take in the constants and tables of each combination of the drawn settings."""
        self.world = np.array([variant.world[0] for variant in copies], self.world.dtype)
        sizes = np.array([len(variant.habit) for variant in copies])
        self.habit = np.concatenate([variant.habit for variant in copies])
        self.configure(habit_start=sizes.cumsum() - sizes)

    @property
    def readings(self) -> np.ndarray:
        """`observations`, under the name that an env has for them."""
        return self.observations

    @property
    def variants(self) -> np.ndarray:
        """Which of `settings.variants` each row's episode has drawn."""
        return self.cars["variant"]

    def settings_of(self, row: int) -> Any:
        """The settings of this row's episode, with the values that it drew."""
        return self.settings.variants[self.cars["variant"][row]]

    def per_step(self, by_row: Array, columns: dict[str, Array]) -> Array:
        """A value of each row, at each step of tidy `columns` of this batch's episodes."""
        rows = np.searchsorted(self.clocks["episode"], columns["episode"])
        return np.broadcast_to(by_row, self.size)[rows]

    def observed(self) -> np.ndarray:
        """What a learner gets: a copy of `observations`, or images of them."""
        if self.settings.observe == "pixels":
            return paint(self)
        return self.observations.copy()

    def info(self) -> dict[str, Array]:
        """The entries of `info`, with a value for each row."""
        return {name: self.cars[name].copy() for name in self.info_fields} | self.drawn_info()

    def drawn_info(self) -> dict[str, Array]:
        """Those that say what each row drew from the lists."""
        return {name: values[self.cars["variant"]] for name, values in self.drawn.items()}

    def configure(self, **constants: Any) -> None:
        """Set fields of `world`. None becomes NaN, which kernels read as not set."""
        for name, value in constants.items():
            self.world[name] = value

    def _let_person_drive(self, steps: int) -> None:
        gaze_steps = self.settings.steps if self.settings.glances == "recorded" else steps
        self.configure(
            person_steps=steps, person_gaze_steps=gaze_steps * bool(self.person_gaze.size)
        )

    def resized(self, size: int) -> Self:
        """A fresh batch that shares this one's read-only tables."""
        twin = copy.copy(self)
        twin._allocate(size)
        return twin

    def _allocate(self, size: int) -> None:
        self.size = size
        self.cars = np.zeros(size, record_type(self.car))
        self._memory = np.zeros(
            (len(self.assistance.systems) if self.assistance else 0, size, MEMORY)
        )
        self.by_row: Any = self.settings
        if self.settings.drawn:
            self.by_row = variants.ByRow(self.settings.variants, self.cars)
        self.reported = UNWANTED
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
        if start.episode is not None:
            self.clocks["episode"][rows] = start.episode - 1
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
        if self.assistance:
            self._memory[:, rows] = self.observations[rows] = 0
        self.start_rows(rows, self._no_options if start_values is None else start_values)

    def step(self, actions: Any, batch: tuple[int, ...]) -> int:
        """Advance every unfinished row; return how many finished. A bad action changes nothing."""
        return self.advance(self.action_form.decode(actions, batch))

    def step_and_report(self, actions: Any, restarting: Array) -> tuple[int, dict[str, Any]]:
        """Step, start the resting rows in `restarting`, and also return the report's columns."""
        self.reported = report = self.report.blank(self.size)
        try:
            finished = self.step(actions, (self.size,))
            if len(restarting):
                self.restart(restarting)
        finally:
            self.reported = UNWANTED
        columns = self.report.named(*report)
        if self.assistance:
            columns |= {name: self.cars[name].copy() for name in _ASSISTED}
        if self.own_reward:
            columns["reward"] = self.cars["reward"].copy()
        return finished, columns | self.drawn_info() if self.drawn else columns

    def advance(self, controls: Array) -> int:
        """The same for actions that are already decoded."""
        if self.assistance and np.isfinite(controls).all():
            controls = self._assisted(self.assistance, controls)
        driving = ~(self.clocks["done"] | self.cars["collided"]) if self.own_reward else None
        finished = self.step_rows(controls)
        if finished == BAD_ACTION:
            raise DrivesimError("the action contains NaN or infinity")
        if self.own_reward:
            self.own_reward.pay(self.cars, self.info(), driving)
        return finished

    def run_step(self, step: Callable[..., int], arguments: tuple[Any, ...]) -> int:
        """Call a kernel `step(*arguments, ended, first, stop)` on all rows, for `step_rows`.

        The kernel lists the rows that end in `ended[first:]`, and returns their count. A large
        vector env gives half to a second core; `evaluate` has threads of its own.
        """
        if self.size < _ROWS_FOR_TWO_CORES or self.reported is UNWANTED or available_cores() < 2:
            return step(*arguments, self.finished, 0, self.size)
        rows = partial(step, *arguments, self.finished)
        middle = self.size * 9 // 16  # the other thread starts later
        early, late = side_by_side(partial(rows, 0, middle), partial(rows, middle, self.size))
        if early == BAD_ACTION:
            return BAD_ACTION
        self.finished[early : early + late] = self.finished[middle : middle + late]
        return early + late

    def _assisted(self, assistance: Assistance, controls: Array) -> Array:
        """Let the assistance warn and act on what is true now, and count what it begins."""
        codes, applied = assistance.act(self.sensors(), controls, self._memory, self.by_row)
        _note_assistance(self.cars, self.clocks, codes, controls, applied)
        if self.settings.warns:
            self.observations[:, -1] = self.cars["warning"]
        return applied

    def sensors(self) -> dict[str, Array]:
        """What assistance can read, in SI units: one value per row, by name."""
        return {"time": self.clocks["step"] / self.settings.rate, "gaze": self.cars["gaze"].copy()}

    @property
    def lengths(self) -> np.ndarray:
        """The steps that each row has driven, up to any collision."""
        return self.clocks["step"].copy()

    def _start_values(self, options: ResetOptions) -> np.ndarray:
        """The reset options as one record, NaN where not given."""
        values = options.model_dump()
        return np.array([tuple(values.values())], [(name, float) for name in values])

    def scenery(self, row: int) -> dict[str, Any]:
        """What a picture of this row's episode needs besides its steps."""
        return {}

    def tidied(self, columns: dict[str, Array]) -> dict[str, Array]:
        """The columns of simulated drives as a recording should have them."""
        return columns

    def build(self) -> None:
        """Fill the scenario's part of `world`, and any tables that all rows share."""

    def prepare_for_scoring(self, *, person_drives: bool) -> None:
        """Change whatever differs between `evaluate` and a Gymnasium loop."""
        if person_drives:
            self._let_person_drive(self.settings.steps)

    def prepare_for_fitting(self) -> None:
        """Change whatever lets a model be compared with the recorded person, step by step."""
        self.prepare_for_scoring(person_drives=False)

    def person_controls(self) -> np.ndarray:
        """`[rows, controls]`: what the recorded person did at the step that each row is at."""
        raise NotImplementedError

    def start_rows(self, rows: Array, options: Array) -> None:
        """Begin the next episode in these zeroed rows. `options[0]` has the reset options."""
        raise NotImplementedError

    def step_rows(self, controls: Array) -> int:
        """Advance the unfinished rows; put those that end into `finished`, and count them."""
        raise NotImplementedError

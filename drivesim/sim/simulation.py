"""A batch of episodes. Every env, and `evaluate`, is an adapter over this."""

import copy
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium.spaces import Box

from drivesim.core.clock import CLOCK
from drivesim.core.compiled import record_type
from drivesim.core.counts import check_count, check_seed
from drivesim.core.errors import DrivesimError
from drivesim.core.types import Array, Floats, Ints, Records
from drivesim.core.wiring import Routine, bind
from drivesim.sim import variants
from drivesim.sim.assistance.arbiter import Assistance, Equipment
from drivesim.sim.assistance.systems import parts_of
from drivesim.sim.cores import ROWS_FOR_TWO_CORES, step_on_cores
from drivesim.sim.imposed_glances import duration_table, imposed_durations, recorded_gaze
from drivesim.sim.own_reward import OwnReward
from drivesim.sim.pixels import Painter, paint
from drivesim.sim.reporting import UNWANTED, Report, raw_views
from drivesim.sim.settings import Settings
from drivesim.sim.shell import BAD_ACTION, Kernels
from drivesim.sim.spaces import Column
from drivesim.sim.stepping import Car, World
from drivesim.sim.values import ResetOptions
from drivesim.sim.world import world_constants

MAX_ROWS = 1_000_000


def _assistance_fields(settings: Settings) -> tuple[str, ...]:
    """What `info` and the pictures tell of the assistance."""
    fields = ["warning", "intervening"]
    if settings.automated_controls:
        fields.append("automation")
    if "dms" in parts_of(settings.assist):
        fields.append("distraction")
    return tuple(fields)


class Simulation:
    """The rows of `size` episodes, which is one row each but in a platoon.

    A finished row rests until it is started again. A scenario's subclass declares the class
    attributes, and defines `build`, `start_tables` and `step_tables`. One without compiled kernels
    defines `start_rows` and `step_rows` instead.

    Attributes:
        cars: The state, as records `[rows]`. Steps change this and the next two in place.
        clocks: Which episode and step each row is at.
        observations: What the drivers see, `[rows, columns]`.
        controls: What the step kernel reads, `[rows, width]`. `advance` copies its argument here.
        world: The settings as the kernels read them, with one record for each variant.
        open_variants: The variants that new episodes draw from. A curriculum narrows them.
    """

    settings_type: ClassVar[type[Settings]]
    options_type: ClassVar[type[ResetOptions]] = ResetOptions
    car: ClassVar[type[Car]]
    world_fields: ClassVar[type[World]] = World
    report: ClassVar[Report]
    kernels: ClassVar[Kernels]
    equipment: ClassVar[Equipment] = Equipment()
    measured_fields: ClassVar[tuple[str, ...]]  # What the metrics need of each step.
    painters: ClassVar[Sequence[Painter]] = ()  # What `observe="pixels"` draws, back to front.
    drawn_fields: tuple[str, ...] = ()  # What a picture needs besides the measured fields.

    world: Records
    durations: Floats  # Of the imposed looks and glances; see `duration_table`.

    def __init__(self, settings: Settings, size: int) -> None:
        self._set_up(settings)
        if settings.drawn:
            copies = [copy.copy(self) for _ in settings.variants]
            for simulation, own_settings in zip(copies, settings.variants, strict=True):
                simulation._set_up(own_settings)
            self.join_variants(copies)
        self.drawn = variants.drawn_columns(settings.drawn)
        self.open_variants: Ints = np.arange(len(settings.variants))
        self.own_reward = OwnReward(settings.own_reward) if settings.own_reward else None
        self.info_fields = self.report.info_fields
        self.assistance: Assistance | None = None
        self._assistance_fields = _assistance_fields(settings)
        if settings.assist is not None:
            self.assistance = Assistance(settings, self.equipment)
            self.info_fields += self._assistance_fields
            self.drawn_fields += self._assistance_fields
        self._no_options = self._as_record(self.options_type.checked({}))
        most = MAX_ROWS // settings.rows_per_episode
        self._allocate(check_count("the number of envs", size, 1, most) * settings.rows_per_episode)

    # What a scenario defines

    def build(self) -> None:
        """Fill the scenario's part of `world`, and make any tables that all rows share."""

    def start_tables(self) -> tuple[Array, ...]:
        """The tables that the scenario's formulas for the start receive."""
        return ()

    def step_tables(self) -> tuple[Array, ...]:
        """The tables that its formulas for a step receive."""
        return ()

    def join_variants(self, copies: Sequence[Self]) -> None:
        """Take in the constants and tables of each combination of the drawn settings."""
        self.world = np.array([variant.world[0] for variant in copies], self.world.dtype)
        sizes = np.array([len(variant.durations) for variant in copies])
        self.durations = np.concatenate([variant.durations for variant in copies])
        self.configure(durations_start=sizes.cumsum() - sizes, has_gaze=self.settings.has_gaze)

    def prepare_for_scoring(self, *, person_drives: bool) -> None:
        """Change whatever differs between `evaluate` and a Gymnasium loop."""
        if person_drives:
            self._let_person_drive(self.settings.steps)

    def prepare_for_fitting(self) -> None:
        """Change whatever lets a model be compared with the recorded person, step by step."""
        self.prepare_for_scoring(person_drives=False)

    def lead_in(self) -> Self:
        """A twin of this freshly started batch, to be driven for `settings.lead_in_steps`."""
        raise NotImplementedError

    def start_after(self, lead_in: Self) -> None:
        """Start the same episodes again, from what the drive of their `lead_in` has shown."""
        raise NotImplementedError

    def person_controls(self) -> Floats:
        """What the recorded person did at the step that each row is at, as `[rows, controls]`."""
        raise NotImplementedError

    @property
    def percepts(self) -> Floats:
        """What a person in each row's seat believes, as `[rows, len(settings.percepts)]`."""
        return np.empty((self.size, 0), np.float32)

    @property
    def lengths(self) -> Ints:
        """The steps that each row has driven, up to any collision."""
        return self.clocks["step"].copy()

    def scenery(self, row: Any) -> dict[str, Any]:
        """What a picture of this row's episode needs besides its steps."""
        automated = self.settings.automated_controls
        return {"automated": "+".join(automated)} if automated else {}

    def tidied(self, columns: dict[str, Array]) -> dict[str, Array]:
        """The columns of simulated drives as a recording should have them."""
        return columns

    # Setting up

    def _set_up(self, settings: Settings) -> None:
        self.settings = settings
        self.action_form = settings.action_form
        self.world = np.zeros(1, record_type(self.world_fields))
        looks, glances = imposed_durations(settings)
        self.durations = duration_table(looks, glances)
        self.person_gaze = recorded_gaze(settings)
        self.configure(
            **world_constants(settings), look_count=len(looks), glancer_count=len(glances)
        )
        self._let_person_drive(settings.warm_up_steps)
        self.build()

    def configure(self, **constants: Any) -> None:
        """Set fields of `world`. None becomes NaN, which kernels read as not set."""
        for name, value in constants.items():
            self.world[name] = value

    def _let_person_drive(self, steps: int) -> None:
        gaze_steps = self.settings.steps if self.settings.glances == "recorded" else steps
        has_recorded_gaze = self.person_gaze.size > 0
        self.configure(person_steps=steps, person_gaze_steps=gaze_steps if has_recorded_gaze else 0)

    def resized(self, size: int) -> Self:
        """A fresh batch for `size` episodes, which shares this one's read-only tables."""
        twin = copy.copy(self)
        twin._allocate(size * self.settings.rows_per_episode)
        return twin

    def without_task(self) -> Self:
        """A twin in which every episode begins with its task done, and is otherwise the same."""
        twin = self.resized(1)
        twin.world = self.world.copy()
        twin.configure(task_steps=0)
        twin.world["person_gaze_steps"] = np.minimum(
            self.world["person_gaze_steps"], self.world["person_steps"]
        )
        return twin

    def _allocate(self, size: int) -> None:
        self.size = size
        self.cars: Records = np.zeros(size, record_type(self.car))
        self.clocks: Records = np.zeros(size, CLOCK)
        self.clocks["done"] = True
        self.clocks["episode"] = -1
        unseeded = np.random.default_rng(secrets.randbits(128))
        rows = self.settings.rows_per_episode
        self.clocks["root"] = unseeded.integers(2**63, size=size // rows).repeat(rows)
        self.observations: Floats = np.zeros((size, len(self.settings.columns)), np.float32)
        self.reported = UNWANTED
        self.controls: Floats = np.zeros((size, self.action_form.width))
        self._stepping = Routine()
        self.finished = np.zeros(size, np.int64)  # It begins with the rows that just ended.
        self.by_row: Any = self.settings
        if self.settings.drawn:
            self.by_row = variants.ByRow(self.settings.variants, self.clocks)
        if self.assistance:
            self.assistance = copy.copy(self.assistance)
            self.assistance.attach_to(self.settings, self.cars, self.clocks)

    # Starting episodes

    def reset(
        self, rows: Ints, seeds: Sequence[int | None], options: Mapping[str, Any] | None = None
    ) -> None:
        """Start the given rows as Gymnasium does: a seed restarts a row's run of episodes.

        Those are never episodes of `evaluate`, unless the option `episode` asks for one.
        """
        start = self.options_type.checked(options or {})
        seeded = [row for row, seed in zip(rows, seeds, strict=True) if seed is not None]
        roots = np.array([check_seed(seed) for seed in seeds if seed is not None], np.uint64)
        self.clocks["root"][seeded] = roots
        self.clocks["episode"][seeded] = -1
        self.clocks["evaluation"][seeded] = False
        if start.episode is not None:
            self.clocks["episode"][rows] = start.episode - 1
            self.clocks["evaluation"][rows] = True
        self.restart(rows, self._as_record(start))

    def load(
        self, seed: int, episodes: Ints | Sequence[int], options: Mapping[str, Any] | None = None
    ) -> None:
        """Start these episodes of `evaluate`, in the order of the rows, with any options."""
        self.clocks["root"] = seed
        self.clocks["episode"] = np.repeat(episodes, self.settings.rows_per_episode) - 1
        self.clocks["evaluation"] = True
        start = self._as_record(self.options_type.checked(options)) if options else None
        self.restart(np.arange(self.size), start)

    def restart(self, rows: Ints, options: Records | None = None) -> None:
        """Start the next episode in the given rows."""
        self.cars.view(np.uint8).reshape(self.size, -1)[rows] = 0
        if self.assistance:
            self.observations[rows] = 0  # This clears the column `warning`.
        self.start_rows(rows, self._no_options if options is None else options)

    def start_rows(self, rows: Ints, options: Records) -> None:
        """Begin the next episode in these zeroed rows. `options[0]` has the reset options."""
        self.kernels.start(rows, options, self.open_variants, *self._state(), *self.start_tables())

    def _state(self) -> tuple[Any, ...]:
        """The arrays that both kernels take, in their order."""
        tables = self.world, self.durations, self.person_gaze
        report = *self.reported, raw_views(self.cars)
        return self.cars, self.clocks, *tables, self.observations, *report

    def _as_record(self, options: ResetOptions) -> Records:
        """The reset options as one record, with NaN for those that are not given."""
        values = options.model_dump()
        return np.array([tuple(values.values())], [(name, float) for name in values])

    # Stepping

    def step(self, actions: Any, batch: tuple[int, ...]) -> int:
        """Advance every unfinished row; return how many finished. A bad action changes nothing."""
        return self.advance(self.action_form.decode(actions, batch))

    def step_and_report(self, actions: Any, restarting: Ints) -> tuple[int, dict[str, Any]]:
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
            columns |= {name: self.cars[name].copy() for name in self._assistance_fields}
        if self.own_reward:
            columns["reward"] = self.cars["reward"].copy()
        if self.drawn:
            columns |= self.drawn_info()
        return finished, columns

    def advance(self, controls: Floats) -> int:
        """Let the assistance act on the driver's controls `[rows, width]`, and then step."""
        if self.assistance:
            controls = self.assistance.arbitrate(controls)
        if not self.own_reward:
            return self._checked_step(controls)
        earning = ~(self.clocks["done"] | self.cars["collided"])
        finished = self._checked_step(controls)
        self.own_reward.pay(self.cars, self.info(), earning)
        return finished

    def _checked_step(self, controls: Floats) -> int:
        finished = self.step_rows(controls)
        if finished == BAD_ACTION:
            raise DrivesimError("the action contains NaN or infinity")
        return finished

    def step_rows(self, controls: Floats) -> int:
        """Advance the unfinished rows; put those that end into `finished`, and count them.

        A large vector env shares its rows among the cores. `evaluate` has its own threads.
        """
        step = self.kernels.step
        if controls is not self.controls:
            self.controls[...] = controls
        if self.reported is UNWANTED:
            if not self._stepping:
                self._stepping.append(bind(step, 0, self.size, *self._step_arguments()))
            return self._stepping[0]()
        if self.size < ROWS_FOR_TWO_CORES:
            return step(0, self.size, *self._step_arguments())
        return step_on_cores(step, self.settings.rows_per_episode, *self._step_arguments())

    def _step_arguments(self) -> tuple[Array, ...]:
        return self.finished, self.controls, *self._state(), *self.step_tables()

    # Reading the state

    @property
    def columns(self) -> tuple[Column, ...]:
        """The name and unit of each number in an observation."""
        return self.settings.columns

    @property
    def observation_space(self) -> Box:
        """The Gymnasium space of one observation."""
        return self.settings.observation_space

    @property
    def readings(self) -> Floats:
        """`observations`, under the name that an env has for them."""
        return self.observations

    @property
    def variants(self) -> Ints:
        """Which of `settings.variants` each row's episode has drawn."""
        return self.clocks["variant"]

    def rows_of(self, place: int) -> Any:
        """The index of the row, or the slice of rows, of the batch's episode at this place."""
        return place

    def rows_of_all(self, places: Ints) -> Ints:
        """The rows of the batch's episodes at these places."""
        count = self.settings.rows_per_episode
        return (places[:, None] * count + np.arange(count)).ravel()

    def settings_of(self, row: int) -> Any:
        """The settings of this row's episode, with the values that it drew."""
        return self.settings.variants[self.variants[row]]

    def per_step(self, by_row: float | Floats, columns: dict[str, Array]) -> Floats:
        """A value of each row, at each step of the tidy `columns` of this batch's episodes."""
        rows = np.searchsorted(self.clocks["episode"], columns["episode"])
        return np.broadcast_to(by_row, self.size)[rows]

    def observed(self) -> Array:
        """What a learner gets: a copy of `observations`, or images of them."""
        if self.settings.observe == "pixels":
            return paint(self)
        return self.observations.copy()

    def info(self) -> dict[str, Array]:
        """The entries of `info`, with a value for each row."""
        return {name: self.cars[name].copy() for name in self.info_fields} | self.drawn_info()

    def drawn_info(self) -> dict[str, Array]:
        """The entries of `info` that say what each row drew from the lists."""
        return {name: values[self.variants] for name, values in self.drawn.items()}

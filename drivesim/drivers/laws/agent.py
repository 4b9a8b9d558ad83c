"""A law as a follower or as a lane keeper."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from drivesim.core.clock import episode_choices, step_normals
from drivesim.core.errors import DrivesimError
from drivesim.core.random import AGENT, DRIVER
from drivesim.core.types import Floats, Ints, Records
from drivesim.core.wiring import Call, bind
from drivesim.data.models import Model
from drivesim.drivers.base import Agent
from drivesim.drivers.following.delay import Delay
from drivesim.drivers.following.follower import Follower
from drivesim.drivers.laws import inputs
from drivesim.drivers.laws.calling import batched
from drivesim.drivers.laws.declaring import Law, arguments_of
from drivesim.drivers.slqg.eyes import BorrowedEyes
from drivesim.scenarios.lane_keeping import LaneKeeping
from drivesim.sim.needs import Need
from drivesim.sim.settings import Settings


class LawDriver(Agent):
    """Applies a law to what it saw a reaction time ago.

    Args:
        model: Fitted values. With a table `by_driver`, each episode draws one of those drivers.
        law: What `@drivesim.driver` made, unless a subclass has it.
        **options: Values of its parameters, which then hold for every driver.
    """

    law: Law
    supervises = True
    tracked: ClassVar[dict[str, float]]  # What a fit matches, with the size of a usual error.
    moved: ClassVar[str]  # What must vary in a recording for a fit to learn anything.
    trial: dict[str, Floats] | None = None  # The values that a fit tries, for each row.

    def __init__(
        self, model: Model | None = None, *, law: Law | None = None, **options: Any
    ) -> None:
        self.law = law = law or self.law
        self.name = law.name
        self._overridden = set(options)
        self.options_type = law.options_type  # type: ignore[misc]
        foreign = model.parameters.keys() - {"by_driver", *self.option_names} if model else ()
        if foreign:
            raise DrivesimError(f"{law.name} has no parameter {min(foreign)}, as the model has")
        super().__init__(model, **options)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """The class of its options is left out, and made again."""
        plain = {"options": self.options.given(), "options_type": None}
        return vars(self) | plain

    def __setstate__(self, state: dict[str, Any]) -> None:
        kind = state["law"].options_type
        vars(self).update(state, options_type=kind, options=kind.checked(state["options"]))

    def with_options(self, **options: Any) -> Self:
        twin = super().with_options(**options)
        twin._overridden = self._overridden | set(options)
        return twin

    def configure(self) -> None:
        table = self.model.parameters.get("by_driver", {}) if self.model else {}
        if not isinstance(table, dict) or table.keys() - self.law.defaults.keys():
            raise DrivesimError("by_driver must have a list of values for each parameter")
        drivers = Model("", table)
        size = len(drivers.array(min(table), None)) if table else 0
        self._population = {name: drivers.array(name, size) for name in table if size}

    @property
    def is_population(self) -> bool:
        return bool(self._population.keys() - self._overridden)

    @property
    def runs_user_code(self) -> bool:
        return super().runs_user_code or not self.law.is_built_in

    def portable(self) -> Agent | bytes:
        if self.law.is_built_in:
            return super().portable()
        return self.code.pack(self, self.law.function)

    def fingerprint(self) -> Any:
        known = super().fingerprint()
        return known and [self.law.name, sorted(self._overridden), known]

    def needs(self, settings: Any) -> Iterator[Need]:
        if self.law.errs:
            yield Need(("noise",), not self.deterministic, "actions that are not --deterministic")

    def prepare(self) -> None:
        super().prepare()
        law = self.law
        self._noise = self.options.noise if law.errs else 0.0
        self._drawn = {
            name: values
            for name, values in self._population.items()
            if name not in self._overridden
        }
        # The parameters and the state, each as a number or an array by row.
        self._values = self.options.model_dump() | (self.trial or {})
        self._values |= {name: self.remember() for name in (*self._drawn, *law.state)}

        delays = self._drawn.get("reaction_time", self._values["reaction_time"])
        longest_delay = float(np.max(delays)) if law.reacts else 0.0
        self._delay = Delay((self.size, len(law.inputs)), longest_delay, self.settings.rate)
        remembers = bool(law.state or self._drawn) or "acceleration" in law.inputs
        self.needs_every_step = bool(remembers or longest_delay > 0 or self.settings.has_task)

    def current_settings(self) -> Any:
        """The settings of the episodes that are being driven. See `settings_by_row`."""
        return self.settings_by_row(self._clocks)

    def begin(self, rows: Ints, signals: Floats, clocks: Records) -> None:
        self._clocks = clocks
        if self._drawn:
            count = len(next(iter(self._drawn.values())))
            drivers = episode_choices(clocks[rows], DRIVER, count)
            for name, values in self._drawn.items():
                self._values[name][rows] = values[drivers]
        if self._delay.is_active:
            delays = np.broadcast_to(self._values["reaction_time"], self.size)
            self._delay.steps[rows] = delays[rows] * self.settings.rate
        for name, first in self.law.state.items():
            self._values[name][rows] = self._first_values(first, rows, self.named(signals))

    def _first_values(self, first: Any, rows: Ints, seen: Records) -> float | Floats:
        """What one part of the state is at the start of these rows' episodes."""
        if not callable(first):
            return first
        arguments = []
        for name in arguments_of(first):
            if name in self.law.defaults:
                values = self._values[name]
            elif name == "acceleration":
                values = 0.0  # Nothing has been felt yet.
            else:
                values = inputs.BY_SCENARIO[self.law.scenario][name](seen, self)
            arguments.append(np.broadcast_to(values, self.size)[rows].astype(float))
        return np.vectorize(first, otypes=[float])(*arguments) if arguments else first()

    def wire_law(self, observations: Floats, clocks: Records, result: Floats) -> Iterator[Call]:
        """The calls that write what the law gives for each row into `result`."""
        self._clocks = clocks
        law, seen = self.law, self.named(observations)
        table = np.zeros((len(law.inputs), self.size))
        columns: dict[str, Floats] = dict(zip(law.inputs, table, strict=True))
        readers = inputs.BY_SCENARIO[law.scenario]

        def read_inputs() -> None:
            for name, column in columns.items():
                column[...] = readers[name](seen, self)

        yield read_inputs
        yield from self._delay.wire(table.T, clocks)
        function = batched(law)

        def arguments(sensed: dict[str, Floats]) -> list[Any]:
            values = self._values | sensed
            return [values[name] for name in law.arguments]

        def call_with_copies() -> Any:
            """A user's function may keep its inputs, which the next step would overwrite."""
            return function(*arguments({name: column.copy() for name, column in columns.items()}))

        call = bind(function, *arguments(columns)) if law.is_built_in else call_with_copies
        yield partial(self._apply, call, result)

    def _apply(self, function: Call, result: Floats) -> None:
        control = function()
        if self.law.state:
            # The copy matters where the function hands back one of its own arguments.
            control, *new_state = np.array(control)
            for name, new in zip(self.law.state, new_state, strict=True):
                self._values[name][:] = new
                if self.trial is None and not np.isfinite(self._values[name]).all():
                    raise DrivesimError(f"the state {name} became None, NaN or infinite")
        if self.trial is not None:  # A fit also tries values at which the law breaks down.
            control = np.nan_to_num(control)
        elif self._noise and not self.deterministic:
            control = control + self._noise * step_normals(self._clocks, AGENT, 1)[0]
        result[...] = control

    def inner_state(self, row: int) -> dict[str, Any]:
        return {f"state_{name}": self._values[name][row] for name in self.law.state}


class LawFollower(LawDriver, Follower):
    """The law gives an acceleration in m/s²."""

    tracked: ClassVar = {"gap": 1.5}
    moved = "speed"

    def prepare(self) -> None:
        self.minds_open_road = self.law.minds_open_road
        super().prepare()
        self._speed: Floats = np.zeros(self.size, np.float32)

    def felt_acceleration(self, speed: Floats) -> Floats:
        """The car's acceleration in the last step, in m/s²."""
        change = speed - self._speed
        self._speed = speed.copy()
        return np.where(self._clocks["step"] > 0, change * self.settings.rate, 0)

    def wire_acceleration(self, signals: Floats, clocks: Records, wanted: Floats) -> Iterator[Call]:
        return self.wire_law(signals, clocks, wanted)


class LawKeeper(LawDriver):
    """The law gives a steering rate in rad/s, from the Kalman belief, which outlasts a glance."""

    scenario = LaneKeeping.name
    observes = ("belief", "state")
    tracked: ClassVar = {"offset": 0.1, "wheel_angle": 0.02}
    moved = "wheel_angle"

    def adapt(self, settings: Settings) -> Settings:
        observe = "state" if settings.shows_true_state else "belief"
        return settings.replace(actions="box", observe=observe)

    def prepare(self) -> None:
        super().prepare()
        self._eyes = BorrowedEyes.of(self)

    def wire_lead(self, lead: Records) -> Iterator[Call]:
        if self._eyes is not None:
            yield from self._eyes.wire_lead(lead)

    def wire(self, observations: Floats, clocks: Records, controls: Floats) -> Iterator[Call]:
        wheel_rate = np.zeros(self.size)

        def steer() -> None:
            controls[:, 0] = wheel_rate.clip(-1, 1).astype(np.float32)
            controls[:, 1] = -1.0  # The gaze stays on the road, unless borrowed eyes move it.

        yield from self.wire_law(observations, clocks, wheel_rate)
        yield steer
        if self._eyes is not None:
            yield from self._eyes.wire_step(self.named(observations), clocks, controls)


def kind_of(law: Law) -> type[LawDriver]:
    """The class that drives a law."""
    return LawKeeper if law.scenario == LawKeeper.scenario else LawFollower

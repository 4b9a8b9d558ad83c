"""A law as a follower or as a lane keeper."""

from typing import Any, ClassVar, Self

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.random import AGENT, DRIVER, episode_choices, starting, step_normals
from drivesim.data.models import Model
from drivesim.drivers.base import Agent
from drivesim.drivers.following.delay import Delay
from drivesim.drivers.following.follower import Follower
from drivesim.drivers.laws import inputs
from drivesim.drivers.laws.calling import batched
from drivesim.drivers.laws.declaring import Law
from drivesim.drivers.slqg import danger
from drivesim.drivers.slqg.eyes import BorrowedEyes
from drivesim.scenarios.lane_keeping import LaneKeeping
from drivesim.sim.settings import Settings


class LawDriver(Agent):
    """Applies a law to what it saw a reaction time ago.

    Args:
        model: Fitted values. With a table `by_driver`, each episode draws one of those drivers.
        law: What `@drivesim.driver` made, unless a subclass has it.
        **options: Values of its parameters, which then hold for every driver.
    """

    law: Law
    tracked: ClassVar[dict[str, float]]  # what a fit matches, with the size of a usual error
    moved: ClassVar[str]  # what must vary in a recording for a fit to learn anything
    trial: dict[str, np.ndarray] | None = None  # a fit's values for each row

    def __init__(
        self, model: Model | None = None, *, law: Law | None = None, **options: Any
    ) -> None:
        self.law = law = law or self.law
        self.name, self._overridden = law.name, set(options)
        self.options_type = law.options_type  # type: ignore[misc]
        if model and (foreign := model.parameters.keys() - {"by_driver", *law.defaults}):
            raise DrivesimError(f"{law.name} has no parameter {min(foreign)}, as the model has")
        super().__init__(model, **options)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """The class of its options is made on the spot, and so is the batched function."""
        plain = {"options": self.options.given(), "options_type": None, "_function": None}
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

    def prepare(self) -> None:
        super().prepare()
        law, self._values = self.law, self.options.model_dump() | (self.trial or {})
        self._drawn = {k: x for k, x in self._population.items() if k not in self._overridden}
        self._values |= {name: np.zeros(self.size) for name in self._drawn}
        self._function, self._noise = batched(law), self.options.noise * law.errs
        self._inputs = {name: inputs.BY_SCENARIO[law.scenario][name] for name in law.inputs}
        self._arguments = [self._values.get(name) for name in law.arguments]
        self._places = [law.arguments.index(name) for name in law.inputs]
        late = self._drawn.get("reaction_time", self._values["reaction_time"]) * law.reacts
        self._delay = Delay((self.size, len(law.inputs)), float(np.max(late)), self.settings.rate)
        if np.max(late) and "reaction_time" in (self.trial or {}):
            self._delay.steps[:] = late * self.settings.rate
        remembers = np.max(late) > 0 or "acceleration" in law.inputs or self.settings.has_task
        self.needs_every_step = bool(remembers or self._drawn)

    def _take_seats(self, clocks: np.ndarray) -> None:
        if len(new := starting(clocks)):
            drivers = episode_choices(clocks[new], DRIVER, len(next(iter(self._drawn.values()))))
            for name, values in self._drawn.items():
                self._values[name][new] = values[drivers]
            if self.law.reacts and "reaction_time" in self._drawn:
                self._delay.steps[new] = self._values["reaction_time"][new] * self.settings.rate

    def control(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        """What the law gives for each row."""
        if self._drawn:
            self._take_seats(clocks)
        self._clocks, seen = clocks, self.named(observations)
        given = {name: read(seen, self) for name, read in self._inputs.items()}
        if self._delay.is_active:
            delayed = self._delay(np.column_stack(list(given.values())).astype(np.float32), clocks)
            given = dict(zip(given, delayed.T, strict=True))
        for place, column in zip(self._places, given.values(), strict=True):
            self._arguments[place] = column.astype(float)
        result = self._function(*self._arguments)
        if self.trial is not None:  # a fit also tries values at which the law breaks down
            return np.nan_to_num(result)
        if self._noise and not self.deterministic:
            return result + self._noise * step_normals(clocks, AGENT, 1)[0]
        return result


class LawFollower(LawDriver, Follower):
    """The law gives an acceleration in m/s²."""

    tracked: ClassVar = {"gap": 1.5}
    moved = "speed"

    def prepare(self) -> None:
        super().prepare()
        self._speed = np.zeros(self.size, np.float32)

    def felt_acceleration(self, speed: np.ndarray) -> np.ndarray:
        """That of the last step, in m/s²."""
        change, self._speed = speed - self._speed, speed.copy()
        return np.where(self._clocks["step"] > 0, change * self.settings.rate, 0)

    def accelerate(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        return self.control(observations, clocks)


class LawKeeper(LawDriver):
    """The law gives a steering rate in rad/s, from the Kalman belief, which outlasts a glance."""

    scenario = LaneKeeping.name
    observes = ("belief", "state")
    tracked: ClassVar = {"offset": 0.1, "wheel_angle": 0.02}
    moved = "wheel_angle"
    _eyes: BorrowedEyes | None = None

    def adapt(self, settings: Settings) -> Settings:
        observe = "state" if settings.shows_true_state else "belief"
        return settings.replace(actions="box", observe=observe)

    def prepare(self) -> None:
        super().prepare()
        self._urgency = np.zeros(self.size, np.int64)
        self._eyes = BorrowedEyes.for_rows(self.settings, self.size, self._eyes)

    def watch_lead(self, lead: np.ndarray) -> None:
        self._urgency = danger.urgency_levels(lead)

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        actions = np.full((self.size, 2), -1.0)
        actions[:, 0] = self.control(observations, clocks).clip(-1, 1).astype(np.float32)
        if self._eyes is not None:
            seen = self.named(observations)
            self._eyes.choose(seen, self._urgency, self.warnings(seen), clocks, actions)
        return actions


def kind_of(law: Law) -> type[LawDriver]:
    """The class that drives a law."""
    return LawKeeper if law.scenario == LawKeeper.scenario else LawFollower

"""A lane keeper and a follower as one driver."""

import copy
from contextlib import AbstractContextManager, ExitStack
from types import SimpleNamespace
from typing import Any, Self

import cloudpickle
import numpy as np

from drivesim.core.compiled import Array, kernel
from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.random import SECOND, stream
from drivesim.drivers.base import Agent
from drivesim.scenarios.driving import Driving
from drivesim.scenarios.driving.settings import DrivingSettings
from drivesim.sim.settings import Settings

_CONTINUOUS = 4  # the follower's leading columns, which can be interpolated


@kernel
def _tick(own: Array, clocks: Array, starting: Array) -> None:
    """Move the follower's clocks on to its next decision. It has random numbers of its own."""
    for row in range(len(own)):
        own[row].step = 0 if starting[row] else own[row].step + (not clocks[row].done)
        own[row].episode, own[row].done = clocks[row].episode, clocks[row].done
        own[row].key, starting[row] = stream(clocks[row].key, SECOND), False


def _places(wanted: Settings, settings: Settings, renamed: dict[str, str]) -> list[int]:
    names = [column.name for column in settings.columns]
    return [names.index(renamed.get(column.name, column.name)) for column in wanted.columns]


class KeeperAndFollower(Agent):
    """A lane keeper and a follower, both already loaded, as one driver for `driving`."""

    scenario = Driving.name
    settings: DrivingSettings
    _parts_for: Any = None

    def __init__(self, keeper: Agent, follower: Agent) -> None:
        super().__init__()
        self.keeper, self.follower = keeper, follower
        self.keeper.has_lead = True
        self.observes = self.keeper.observes
        self.is_learner = any(part.is_learner for part in self.parts)
        self.name = f"{self.keeper.name}+{self.follower.name}"

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(
            vars(self), keeper=copy.copy(self.keeper), follower=copy.copy(self.follower)
        )
        return twin

    @property
    def parts(self) -> tuple[Agent, ...]:
        return self.keeper, self.follower

    @property
    def option_names(self) -> set[str]:
        return self.keeper.option_names | self.follower.option_names

    def with_options(self, **options: Any) -> Self:
        for key in options.keys() - self.option_names:
            raise unknown("setting", key, sorted(self.option_names))
        twin = super().with_options()
        twin.keeper, twin.follower = (
            part.with_options(**{key: x for key, x in options.items() if key in part.option_names})
            for part in self.parts
        )
        twin._parts_for = None
        return twin

    def _settings_of_parts(self, settings: Any) -> tuple[Any, Any]:
        behind = settings.following_part
        if not self.follower.reads_gaze:
            behind = behind.replace(display=None, assist=None)
        for part, own in zip(self.parts, (settings.lane_part, behind), strict=True):
            if part.scenario not in (None, own.scenario) or part.is_person:
                raise DrivesimError(f"{self.name} must be a lane keeper, then +, then a follower")
            part.check(own)
        return self.keeper.adapt(settings.lane_part), self.follower.adapt(behind)

    def check(self, settings: Any) -> None:
        super().check(settings)
        self._settings_of_parts(settings)

    def adapt(self, settings: Settings) -> Settings:
        lane, behind = self._settings_of_parts(settings)
        if "pixels" in (lane.observe, behind.observe):
            raise DrivesimError(f"the parts of {self.name} take readings, not pixels")
        return settings.replace(actions="box", observe=lane.observe, sensor_noise=lane.sensor_noise)

    def prepare(self) -> None:
        settings = self.settings
        if self._parts_for is None or self._parts_for[0] is not settings:
            lane, behind = self._settings_of_parts(settings)
            self._parts_for = settings, lane.replace(observe=settings.observe), behind
        clocks = self.clocks()
        self._own_clocks, self._starting = clocks.copy(), np.ones(self.size, bool)
        for part, own in zip(self.parts, self._parts_for[1:], strict=True):
            part.deterministic |= self.deterministic
            part.reset(SimpleNamespace(settings=own, clocks=clocks))
        self._lane_columns = _places(self.keeper.settings, settings, {})
        self._lead_columns = _places(self.follower.settings, settings, {"seen": "lead_seen"})
        self._pedal, self._steps = np.zeros(self.size), 0
        self._earlier = np.zeros((self.size, len(self._lead_columns)), np.float32)

    def _controls(self, part: Agent, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        with part.running():
            actions = part.decide(observations, clocks)
        return part.settings.action_form.decode(actions, (self.size,))

    def _follow(self, readings: np.ndarray, clocks: np.ndarray) -> None:
        """The follower decides at the first step after each of its moments, on readings for it."""
        new = clocks["step"] == 0
        self._steps = 0 if new.all() else self._steps + 1
        self._starting |= new
        self._pedal[new] = 0
        late = self._steps % (self.settings.rate / self.follower.settings.rate)  # in steps
        earlier, self._earlier = self._earlier, readings
        if late < 1:
            then = readings.copy()
            share = np.float32(late) * ~self._starting[:, None]
            then[:, :_CONTINUOUS] += share * (earlier - readings)[:, :_CONTINUOUS]
            _tick(self._own_clocks, clocks, self._starting)
            self._pedal = self._controls(self.follower, then, self._own_clocks)[:, 0].copy()

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        self._follow(observations.take(self._lead_columns, axis=1), clocks)
        self.keeper.watch_lead(self.named(observations))
        steering = self._controls(
            self.keeper, observations.take(self._lane_columns, axis=1), clocks
        )
        return np.column_stack([steering[:, 0], self._pedal, steering[:, 1]])

    def inner_state(self, row: int) -> dict[str, Any]:
        return self.keeper.inner_state(row) | self.follower.inner_state(row)

    def legend(self) -> dict[str, Any]:
        return self.keeper.legend() | self.follower.legend()

    @property
    def runs_user_code(self) -> bool:
        return super().runs_user_code or any(part.runs_user_code for part in self.parts)

    @property
    def fitted_ranges(self) -> dict[str, list[float]]:
        """The follower's speeds count, as the lane keeper has little to do in slow traffic."""
        return self.keeper.fitted_ranges | self.follower.fitted_ranges

    def running(self) -> AbstractContextManager[Any]:
        return ExitStack()  # each part runs in its own

    def portable(self) -> Agent | bytes:
        packed = [part.portable() for part in self.parts]
        if not self.runs_user_code or any(
            p.runs_user_code and not isinstance(x, bytes)
            for p, x in zip(self.parts, packed, strict=True)
        ):
            return self
        return cloudpickle.dumps(_Packed(packed, self.name, self.deterministic))

    def fingerprint(self) -> Any:
        prints = [part.fingerprint() for part in self.parts]
        return None if None in prints else [prints, self.deterministic]


class _Packed:
    """Unpickles as the driver with these parts, of which a user's own travels as its own pickle."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self.arguments


def _unpack(parts: list[Any], name: str, deterministic: bool) -> KeeperAndFollower:
    joined = KeeperAndFollower(
        *(cloudpickle.loads(part) if isinstance(part, bytes) else part for part in parts)
    )
    joined.name, joined.deterministic = name, deterministic
    return joined

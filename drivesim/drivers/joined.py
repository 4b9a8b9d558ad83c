"""A lane keeper and a follower as one driver."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, Self

import cloudpickle
import numpy as np

from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.random import SECOND
from drivesim.core.types import Floats, Ints, Records
from drivesim.drivers.base import Agent
from drivesim.scenarios.driving import Driving
from drivesim.scenarios.driving.settings import DrivingSettings
from drivesim.sim.controller import Controller
from drivesim.sim.needs import Need
from drivesim.sim.rates import AtOwnRate
from drivesim.sim.settings import Settings

_STEPWISE = ("seen", "gaze", "display", "warning")  # The columns that cannot be interpolated.


class _Part(Controller):
    """An agent whose actions, of any form, come out as controls `[rows, width]`.

    Args:
        agent: A lane keeper or a follower.
        told: The settings of that agent's own scenario.
        variants: The same for each variant of the drive.
    """

    def __init__(self, agent: Agent, told: Settings, variants: Sequence[Settings]) -> None:
        self.agent = agent
        self.told = told
        self.told_variants = variants

    def attach_to(self, clocks: Records) -> None:
        """Let the agent take its seat in a batch with these clocks."""
        self.agent.attach(self.told, clocks, self.told_variants)
        self._is_users = self.agent.runs_user_code

    def control(self, signals: Floats, clocks: Records) -> Floats:
        if self._is_users:
            with self.agent.running():
                actions = self.agent.control(signals, clocks)
        else:
            actions = self.agent.control(signals, clocks)
        return self.told.action_form.decode(actions, (len(clocks),))

    def twin(self) -> Self:
        return type(self)(self.agent.twin(), self.told, self.told_variants)

    def columns_in(self, names: Sequence[str], renamed: dict[str, str]) -> Ints:
        """Where the agent's signals are among the named signals of the whole drive."""
        own = [column.name for column in self.told.columns]
        if self.agent.reads_percepts:
            own += self.told.percepts
        return np.array([names.index(renamed.get(name, name)) for name in own])


class _Briefs(NamedTuple):
    """The settings that the two parts are told. They are kept, because plans are keyed on them."""

    whole: Settings
    lane: Settings
    lane_variants: Sequence[Settings]
    following: Settings
    following_variants: Sequence[Settings]


class KeeperAndFollower(Agent):
    """A lane keeper and a follower, both already loaded, as one driver for `driving`."""

    scenario = Driving.name
    settings: DrivingSettings
    _briefs: _Briefs | None = None

    def __init__(self, keeper: Agent, follower: Agent) -> None:
        super().__init__()
        self.keeper = keeper
        self.follower = follower
        self.keeper.has_lead = True
        self.observes = keeper.observes
        self.reads_percepts = follower.reads_percepts
        self.is_learner = keeper.is_learner or follower.is_learner
        self.supervises = keeper.supervises and follower.supervises
        self.name = f"{keeper.name}+{follower.name}"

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
        if strange := options.keys() - self.option_names:
            raise unknown("setting", min(strange), sorted(self.option_names))

        def changed(part: Agent) -> Agent:
            own = {key: value for key, value in options.items() if key in part.option_names}
            return part.with_options(**own)

        twin = super().with_options()
        twin.keeper = changed(self.keeper)
        twin.follower = changed(self.follower)
        twin.reads_percepts = twin.follower.reads_percepts
        twin._briefs = None
        return twin

    def needs_under(self, settings: Any, names: Sequence[str]) -> Iterator[list[Need]]:
        for variant in settings.variants:
            yield from self.keeper.needs_under(variant.lane_part, names)
            yield from self.follower.needs_under(variant.following_part, names)

    def _settings_of_parts(self, settings: Any) -> tuple[Any, Any]:
        following = settings.following_part
        if not self.follower.reads_gaze:
            following = following.replace(display=None, assist=None)
        for part, own in zip(self.parts, (settings.lane_part, following), strict=True):
            if part.scenario not in (None, own.scenario) or part.is_person:
                raise DrivesimError(f"{self.name} must be a lane keeper, then +, then a follower")
            part.check(own)
        return self.keeper.adapt(settings.lane_part), self.follower.adapt(following)

    def check(self, settings: Any) -> None:
        super().check(settings)
        self._settings_of_parts(settings)

    def adapt(self, settings: Settings) -> Settings:
        lane, following = self._settings_of_parts(settings)
        if "pixels" in (lane.observe, following.observe):
            raise DrivesimError(f"the parts of {self.name} take readings, not pixels")
        return settings.replace(actions="box", observe=lane.observe, sensor_noise=lane.sensor_noise)

    def _brief_parts(self) -> _Briefs:
        def told(settings: DrivingSettings) -> tuple[Settings, Settings]:
            lane, following = self._settings_of_parts(settings)
            return lane.replace(observe=settings.observe), following

        lane, following = told(self.settings)
        if len(self.variants) == 1:
            return _Briefs(self.settings, lane, [lane], following, [following])
        lanes, followings = zip(*map(told, self.variants), strict=True)
        return _Briefs(self.settings, lane, lanes, following, followings)

    def prepare(self) -> None:
        if self._briefs is None or self._briefs.whole is not self.settings:
            self._briefs = self._brief_parts()
        briefs, clocks = self._briefs, self.clocks()
        for part in self.parts:
            part.deterministic |= self.deterministic

        self._steering = _Part(self.keeper, briefs.lane, briefs.lane_variants)
        self._steering.attach_to(clocks)
        self._lane_columns = self._steering.columns_in(self.signal_names, {})

        pedalling = _Part(self.follower, briefs.following, briefs.following_variants)
        self._lead_columns = pedalling.columns_in(self.signal_names, {"seen": "lead_seen"})
        names = [self.signal_names[column].removeprefix("lead_") for column in self._lead_columns]
        smooth = np.array([name not in _STEPWISE for name in names], np.float32)
        self._pedalling = AtOwnRate(
            pedalling, briefs.following.rate, _Part.attach_to, smooth, purpose=SECOND
        )
        self._pedalling.attach(self.settings, clocks)

    def decide(self, observations: Floats, clocks: Records) -> Floats:
        pedal = self._pedalling.control(observations.take(self._lead_columns, axis=1), clocks)
        self.keeper.watch_lead(self.named(observations))
        steering = self._steering.control(observations.take(self._lane_columns, axis=1), clocks)
        actions = np.empty((self.size, 3))
        actions[:, ::2] = steering  # The wheel comes first, and the gaze last.
        actions[:, 1] = pedal[:, 0]
        return actions

    def inner_state(self, row: int) -> dict[str, Any]:
        follower = self._pedalling.controller_of(row).agent
        return self.keeper.inner_state(row) | follower.inner_state(row)

    def legend(self) -> dict[str, Any]:
        return self.keeper.legend() | self.follower.legend()

    @property
    def runs_user_code(self) -> bool:
        return super().runs_user_code or any(part.runs_user_code for part in self.parts)

    @property
    def fitted_ranges(self) -> dict[str, list[float]]:
        """The follower's speeds count, as the lane keeper has little to do in slow traffic."""
        return self.keeper.fitted_ranges | self.follower.fitted_ranges

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()  # Each part runs in its own context.

    def portable(self) -> Agent | bytes:
        if not self.runs_user_code:
            return self
        packed = [part.portable() for part in self.parts]
        for part, package in zip(self.parts, packed, strict=True):
            if part.runs_user_code and not isinstance(package, bytes):
                return self  # That part cannot be pickled.
        return cloudpickle.dumps(_Packed(packed, self.name, self.deterministic))

    def fingerprint(self) -> Any:
        prints = [part.fingerprint() for part in self.parts]
        return None if None in prints else [prints, self.deterministic]


class _Packed:
    """Unpickles as the driver with these parts. A user's own part travels as its own pickle."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self.arguments


def _unpack(parts: list[Any], name: str, deterministic: bool) -> KeeperAndFollower:
    joined = KeeperAndFollower(
        *(cloudpickle.loads(part) if isinstance(part, bytes) else part for part in parts)
    )
    joined.name = name
    joined.deterministic = deterministic
    return joined

"""A lane keeper and a follower as one driver."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.random import SECOND
from drivesim.core.types import Floats, Records
from drivesim.core.wiring import Call, copying_columns
from drivesim.drivers.base import Agent
from drivesim.drivers.composite import Composite, Part
from drivesim.scenarios.driving import Driving
from drivesim.scenarios.driving.settings import DrivingSettings
from drivesim.sim.needs import Need
from drivesim.sim.rates import AtOwnRate
from drivesim.sim.settings import Settings

_STEPWISE = ("seen", "gaze", "display", "warning")  # The columns that cannot be interpolated.


class _Briefs(NamedTuple):
    """The settings that the two parts are told. They are kept, because plans are keyed on them."""

    whole: Settings
    lane: Settings
    lane_variants: Sequence[Settings]
    following: Settings
    following_variants: Sequence[Settings]


class KeeperAndFollower(Composite):
    """A lane keeper and a follower, both already loaded, as one driver for `driving`."""

    scenario = Driving.name
    settings: DrivingSettings
    _briefs: _Briefs | None = None

    def __init__(self, keeper: Agent, follower: Agent) -> None:
        super().__init__([keeper, follower])
        keeper.has_lead = True
        self.observes = keeper.observes
        self.name = f"{keeper.name}+{follower.name}"

    @classmethod
    def of(cls, parts: Sequence[Agent]) -> Composite:
        return KeeperAndFollower(*parts)

    @property
    def keeper(self) -> Agent:
        """The part that steers and moves the eyes."""
        return self.parts[0]

    @property
    def follower(self) -> Agent:
        """The part that works the pedals."""
        return self.parts[1]

    def release(self) -> None:
        super().release()
        self._briefs = None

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

        self._steering = Part(self.keeper, briefs.lane, briefs.lane_variants)
        self._steering.attach_to(clocks)
        self._lane_columns = self._steering.columns_in(self.signal_names, {})

        pedalling = Part(self.follower, briefs.following, briefs.following_variants)
        self._lead_columns = pedalling.columns_in(self.signal_names, {"seen": "lead_seen"})
        names = [self.signal_names[column].removeprefix("lead_") for column in self._lead_columns]
        smooth = np.array([name not in _STEPWISE for name in names], np.float32)
        self._pedalling = AtOwnRate(
            pedalling, briefs.following.rate, Part.attach_to, smooth, purpose=SECOND
        )
        self._pedalling.attach(self.settings, clocks)
        self._pedal = np.zeros((self.size, briefs.following.action_form.width))

    def wire(self, observations: Floats, clocks: Records, controls: Floats) -> Iterator[Call]:
        lead = np.zeros((self.size, len(self._lead_columns)), np.float32)
        yield copying_columns(observations, lead, taken=self._lead_columns)
        yield from self._pedalling.wire_step(lead, clocks, self._pedal)
        yield copying_columns(self._pedal, controls, taken=[0], filled=[1])

        lane = np.zeros((self.size, len(self._lane_columns)), np.float32)
        wheel_and_gaze = np.zeros((self.size, 2))
        yield copying_columns(observations, lane, taken=self._lane_columns)
        named = self.named(observations)
        yield from self.keeper.wire_lead(named)
        if self.keeper.defines("watch_lead"):
            yield lambda: self.keeper.watch_lead(named.copy())
        yield from self._steering.wire_step(lane, clocks, wheel_and_gaze)
        yield copying_columns(wheel_and_gaze, controls, filled=[0, 2])

    def inner_state(self, row: int) -> dict[str, Any]:
        follower = self._pedalling.controller_of(row).agent
        return self.keeper.inner_state(row) | follower.inner_state(row)

    def legend(self) -> dict[str, Any]:
        return self.keeper.legend() | self.follower.legend()

"""Several agents as the drivers of one platoon, each in the places that `lineup` gives it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from drivesim.core.clock import episode_choices
from drivesim.core.compiled import step_kernel
from drivesim.core.errors import DrivesimError
from drivesim.core.random import LINEUP
from drivesim.core.types import Floats, Ints, Records
from drivesim.core.wiring import Call, bind, copying_columns
from drivesim.drivers.composite import Composite, Part
from drivesim.scenarios.platoon import Platoon
from drivesim.scenarios.platoon.settings import PlatoonSettings
from drivesim.sim.needs import Need
from drivesim.sim.settings import Settings

_DRAWS = 2**31


@step_kernel
def _copy_clocks(own: Records, clocks: Records, members: Ints, member: int) -> None:
    """Give one member its clocks. Other members' rows start once and then rest, which is cheap."""
    for row in range(len(own)):
        own[row] = clocks[row]
        if members[row] != member:
            own[row].step, own[row].done = min(clocks[row].step, 1), True


@step_kernel
def _copy_controls(controls: Floats, own: Floats, members: Ints, member: int) -> None:
    """Give one member's rows the controls that it has chosen."""
    for row in range(len(controls)):
        for control in range(controls.shape[1] if members[row] == member else 0):
            controls[row, control] = own[row, control]


class Lineup(Composite):
    """The members of `settings.seating`, in that order."""

    scenario = Platoon.name
    drives_every_place = True
    settings: PlatoonSettings

    def check(self, settings: Any) -> None:
        super().check(settings)
        for member in self.parts:
            if member.is_person:
                raise DrivesimError("the recorded people cannot react to others, so join no lineup")
            member.check(settings.without_forms())
            if member.adapt(settings.without_forms()).observe == "pixels":
                raise DrivesimError(f"in a lineup, {member.name} gets readings and not pixels")

    @property
    def fitted_ranges(self) -> dict[str, list[float]]:
        """Mixed drivers have none, as one member's ranges say nothing of the other cars."""
        return super().fitted_ranges if len(self.parts) == 1 else {}

    def adapt(self, settings: Settings) -> Settings:
        return settings.replace(actions="box", observe="sensors")

    def needs_under(self, settings: Settings, names: Sequence[str]) -> Iterator[list[Need]]:
        for member in self.parts:
            yield from member.needs_under(settings, names)

    def prepare(self) -> None:
        self._members: Ints = np.zeros(self.size, np.int64)
        self._seats = []
        open_settings = self.settings.without_forms()
        open_variants = open_settings.variants
        for member in self.parts:
            member.deterministic |= self.deterministic
            variants = [member.adapt(variant) for variant in open_variants]
            part, clocks = Part(member, member.adapt(open_settings), variants), self.clocks().copy()
            part.attach_to(clocks)
            self._seats.append((part, clocks, len(member.signal_names)))

    def begin(self, rows: Ints, signals: Floats, clocks: Records) -> None:
        seating, cars = self.settings.seating, self.settings.rows_per_episode
        if seating.by_place is not None:
            self._members[rows] = seating.by_place[rows % cars]
            return
        # The cars are put in a random order, and each member takes its share of them in turn. So
        # the cars that a member has at a small share are among those that it has at a larger one.
        ranks = episode_choices(clocks[rows], LINEUP, _DRAWS).reshape(-1, cars).argsort().argsort()
        rounding = episode_choices(clocks[rows[::cars]], LINEUP + 1, _DRAWS) / _DRAWS
        fractions = (ranks + rounding[:, None]).ravel() / cars
        self._members[rows] = np.searchsorted(seating.shares.cumsum()[:-1], fractions, "right")

    def wire(self, observations: Floats, clocks: Records, controls: Floats) -> Iterator[Call]:
        for member, (part, own_clocks, width) in enumerate(self._seats):
            signals, own = np.zeros((self.size, width), np.float32), np.zeros_like(controls)
            yield bind(_copy_clocks, own_clocks, clocks, self._members, member)
            yield copying_columns(observations, signals, taken=range(width))
            yield from part.wire_step(signals, own_clocks, own)
            yield bind(_copy_controls, controls, own, self._members, member)

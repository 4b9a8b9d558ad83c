"""What the car-following drivers share."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from drivesim.core.checked import Checked, number
from drivesim.core.compiled import step_kernel
from drivesim.core.longitudinal import MAX_ACCELERATION, MAX_BRAKING, acceleration_to_pedal
from drivesim.core.types import Floats, Ints, Records
from drivesim.core.wiring import Call, bind, copying
from drivesim.drivers.base import Agent
from drivesim.drivers.following.open_road import with_open_road
from drivesim.drivers.slqg.eyes import BorrowedEyes
from drivesim.scenarios.car_following import CarFollowing
from drivesim.sim.settings import Settings
from drivesim.sim.values import MAX_SPEED

_CLOSING = ("relative_speed", "believed_relative_speed", "believed_lead_acceleration")
_LOOMING = ("inverse_tau", "believed_inverse_tau")


def desired_speed_setting() -> Any:
    """Declare the setting `desired_speed`. With none, the model of following decides alone."""
    return number(None, "speed on an open road, or none", "m/s", 1, MAX_SPEED)


class FollowerOptions(Checked):
    """The setting that every follower has."""

    desired_speed: float | None = desired_speed_setting()


@step_kernel
def _work_pedals(
    controls: Floats, accelerations: Floats, observations: Floats, desired_speed: float
) -> None:
    """Write the controls for these accelerations (m/s²). A NaN desired speed is none."""
    for row in range(len(accelerations)):
        wanted = accelerations[row]
        if not math.isnan(wanted):  # A NaN goes through, for the step to refuse.
            wanted = min(max(wanted, -MAX_BRAKING), MAX_ACCELERATION)
        if not math.isnan(desired_speed):
            gap, relative_speed, _, speed = observations[row, :4]
            wanted = with_open_road(wanted, gap, relative_speed, speed, desired_speed)
        controls[row, -1] = 0.0  # Where there is a gaze, it stays on the road.
        controls[row, 0] = np.float32(acceleration_to_pedal(wanted))


@step_kernel
def _heed_warnings(
    perceived: Floats, clocks: Records, urgencies: Floats, closing: Ints, looming: Ints
) -> None:
    """Make any threat in the signals seem more urgent after a collision warning.

    The columns `closing` signal a threat when they are negative, and `looming` when positive.
    """
    for row in range(len(clocks)):
        if clocks[row].warned:
            urgency = urgencies[clocks[row].variant]
            for column in closing:
                perceived[row, column] *= urgency if perceived[row, column] < 0 else 1.0
            for column in looming:
                perceived[row, column] *= urgency if perceived[row, column] > 0 else 1.0


class Follower(Agent):
    """Chooses an acceleration. It moves its eyes as the SLQG driver would, unless the env does."""

    scenario = CarFollowing.name
    options_type = FollowerOptions
    supervises = True
    minds_open_road = False  # Whether its own acceleration keeps to the desired speed.

    def wire_acceleration(self, signals: Floats, clocks: Records, wanted: Floats) -> Iterator[Call]:
        """The calls that write the acceleration (m/s²) that each row asks for into `wanted`."""
        raise NotImplementedError

    def adapt(self, settings: Settings) -> Settings:
        return settings.replace(actions="box", observe="sensors")

    @property
    def desired_speed(self) -> float:
        """The speed (m/s) on an open road, or NaN if the driver has none.

        A recording does not tell its person's, so there only a speed that the user sets applies.
        """
        speed = self.options.desired_speed
        is_models_own = bool(self.model) and speed == self.model.parameters.get("desired_speed")
        if speed is None or (is_models_own and self.settings.follows_as_person):
            return math.nan
        return speed

    def prepare(self) -> None:
        # In runs of format 1, followers never looked away by themselves.
        self._eyes = None if self.run_format == 1 else BorrowedEyes.of(self)
        urgencies = np.array([variant.warning_urgency for variant in self.variants])
        self._urgencies = urgencies if self.settings.warns and urgencies.max() > 1 else None
        self._closing_columns = tuple(
            np.flatnonzero(np.isin(self.signal_names, names)) for names in (_CLOSING, _LOOMING)
        )
        self._open_road_speed = math.nan if self.minds_open_road else self.desired_speed

    def wire(self, observations: Floats, clocks: Records, controls: Floats) -> Iterator[Call]:
        perceived = observations
        if self._urgencies is not None:
            perceived = np.zeros_like(observations)
            yield copying(observations, perceived)
            yield bind(_heed_warnings, perceived, clocks, self._urgencies, *self._closing_columns)
        wanted = np.zeros(self.size)
        yield from self.wire_acceleration(perceived, clocks, wanted)
        yield bind(_work_pedals, controls, wanted, observations, float(self._open_road_speed))
        if self._eyes is not None:
            seen = self.named(observations)
            yield from self._eyes.wire_lead(seen)
            yield from self._eyes.wire_step(seen, clocks, controls)

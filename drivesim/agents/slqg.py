"""The SLQG driver of Schmitt et al. (2017), alone or drawn from a population."""

from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from drivesim.agents.linear import LinearDriver, Tables, gain_table
from drivesim.core import glances, slqg, steering
from drivesim.core.compiled import Array
from drivesim.core.gaze import NAVIGATION
from drivesim.core.random import DRIVER, step_normals
from drivesim.envs.lane_keeping.settings import LaneKeepingSettings
from drivesim.envs.settings import Settings
from drivesim.errors import DrivesimError
from drivesim.models import Model
from drivesim.validation import Checked

Cost = Annotated[float, Field(ge=1e-8, le=1e8, description="a number from 1e-8 to 1e8")]
Spread = Annotated[float, Field(ge=0, le=3, description="an SD of logarithms from 0 to 3")]
_FARTHEST_DRAW = 3.0  # SDs


class SlqgOptions(Checked):
    """The reward's weights, and how much they differ between the drivers of a population."""

    offset: Cost
    lateral_speed: Cost
    wheel_angle: Cost
    steering_rate: Cost
    glance_utility: float = Field(ge=-100, le=100, description="a number from -100 to 100")
    switch_cost: float = Field(ge=-100, le=100, description="a number from -100 to 100")
    spread: float = Field(0.0, ge=0, le=3, description="a factor from 0 to 3 on the three spreads")
    care_spread: Spread = 0.0
    utility_spread: Spread = 0.0
    look_spread: Spread = 0.0


class Drivers(NamedTuple):
    care: Array  # a factor on the four steering costs
    glance_utility: Array
    switch_cost: Array


def switch_table(odds: Array) -> Array:
    """`[..., eyes away, steps so far]` from the log odds `[d, ...]`."""
    chance = np.moveaxis(glances.switch_chance(odds), 0, -1)
    return np.stack(np.broadcast_arrays(chance[..., :1], chance), axis=-2)


class HumanLaneKeeper(LinearDriver):
    """A fitted lane keeper, with senses of its own."""

    model: Model

    def __init__(self, model: Model, **options: Any) -> None:
        super().__init__(**options)
        self.model = model
        senses = {"sensor_noise": model.parameters.get("sensor_noise")}
        self.sensor_noise = LaneKeepingSettings.checked(senses).sensor_noise

    def adapt(self, settings: Settings) -> Settings:
        """The driver brings its own sensor noise, except for targets that the user has set."""
        noise = self.sensor_noise | settings.sensor_noise
        return super().adapt(settings).replace(sensor_noise=noise)

    def check(self, settings: Any) -> None:
        super().check(settings)
        if (slowest := settings.speeds.min()) < slqg.MIN_SPEED - 0.01:
            raise DrivesimError(
                f"{self.name} models open-road driving and needs a speed of at least "
                f"{slqg.MIN_SPEED:.1f} m/s (50 km/h), not {slowest:.1f} m/s"
            )
        if settings.noise_by_target["R"] is None:
            raise DrivesimError(f"{self.name} must see the road: sensor_noise.R cannot be none")


class Slqg(HumanLaneKeeper):
    """Steers and glances by the maximum-causal-entropy policy of its own rewards."""

    options_type = SlqgOptions
    options: SlqgOptions

    def __init__(self, model: Model, **options: Any) -> None:
        super().__init__(model, **(model.values(SlqgOptions.model_fields) | options))
        self.rewards = slqg.Rewards(*(getattr(self.options, name) for name in slqg.Rewards._fields))

    @property
    def conditions(self) -> slqg.Conditions:
        """The car that the driver was fitted in, and its own senses."""
        car = self.model.values(("steering_gain", "disturbance"))
        return LaneKeepingSettings.checked(car | {"sensor_noise": self.sensor_noise}).conditions

    def gains(self, wheel: steering.Steering) -> Array:
        return gain_table(wheel, slqg.steering_sd(wheel) * (not self.deterministic))

    def _tables(self, drivers: Drivers) -> Tables:
        """Care scales all four steering costs alike, which leaves the gains as they are."""
        care, utility, switch_cost = (np.reshape(part, (-1, 1, 1)) for part in drivers)
        wheel, cost = self._steering
        odds = glances.stationary_odds(np, care * cost, utility, switch_cost)
        feedback, preview = (np.repeat(part, len(care), axis=0) for part in wheel[:2])
        varied = steering.Steering(feedback, preview, care * wheel.stiffness)
        return Tables(self.gains(varied)[:, None, :, 0], switch_table(odds)[:, None])

    def plan(self) -> Tables:
        conditions, speeds = self.settings.conditions, self.speeds[None, :, None]
        self._steering = slqg.stationary_steering(
            np, self.rewards, conditions, speeds, self.displays
        )
        return self._tables(Drivers(1.0, *self.rewards[4:]))

    def prepare(self) -> None:
        super().prepare()
        if self.options.spread:
            self.tables = Tables(*(np.repeat(table[:1], self.size, 0) for table in self.tables))

    @cached_property
    def _reference(self) -> tuple[Array, Array]:
        """The cost of uncertainty and the odds of looking away, at 80 km/h with a task at N."""
        cost = slqg.stationary_steering(
            np, self.rewards, self.conditions, np.array([80 / 3.6]), NAVIGATION
        )[1]
        return cost, glances.stationary_odds(np, cost, *self.rewards[4:])[0]

    def drawn(self, normals: np.ndarray) -> Drivers:
        """Drivers that are log-normal about the model, from draws `[3, drivers]`.

        The switch cost follows from a drawn length of the looks at the road. Drawn by itself, it
        would leave many drivers who never start the task.
        """
        options, (cost, leave_odds) = self.options, self._reference
        spreads = np.array([options.care_spread, options.utility_spread, options.look_spread])
        logs = options.spread * spreads[:, None] * normals.clip(-_FARTHEST_DRAW, _FARTHEST_DRAW)
        care, utility = np.exp(logs[0]), np.exp(logs[1]) * options.glance_utility
        return Drivers(
            care, utility, glances.switch_cost_for(care * cost, utility, leave_odds - logs[2])
        )

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        if self.options.spread and not (steps := clocks["step"]).all():
            new = np.flatnonzero(steps == 0)
            drivers = self.drawn(step_normals(clocks[new], DRIVER, 3))
            self.tables.gains[new], self.tables.switches[new] = self._tables(drivers)
        return super().decide(observations, clocks)

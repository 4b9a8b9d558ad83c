"""The SLQG driver of Schmitt et al. (2017), alone or drawn from a population."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from drivesim.agents.linear import LinearDriver, Tables, gain_table
from drivesim.core import glances, slqg, steering
from drivesim.core.compiled import Array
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
    switch_spread: Spread = 0.0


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

    def _tables(self, rewards: slqg.Rewards) -> Tables:
        """From rewards that are numbers or `[drivers, 1, 1]`."""
        speeds = self.speeds[None, :, None]
        wheel, odds = slqg.stationary_policy(
            np, rewards, self.settings.conditions, speeds, self.displays
        )
        return Tables(self.gains(wheel)[:, None, :, 0], switch_table(odds)[:, None])

    def gains(self, wheel: steering.Steering) -> Array:
        return gain_table(wheel, slqg.steering_sd(wheel) * (not self.deterministic))

    def plan(self) -> Tables:
        return self._tables(self.rewards)

    def prepare(self) -> None:
        super().prepare()
        if self.options.spread:
            self.tables = Tables(*(np.repeat(table[:1], self.size, 0) for table in self.tables))

    def drawn_rewards(self, normals: np.ndarray) -> slqg.Rewards:
        """The rewards `[drivers]`, log-normal about the model's, from draws `[3, drivers]`."""
        options = self.options
        spreads = np.array([options.care_spread, options.utility_spread, options.switch_spread])
        draws = normals.clip(-_FARTHEST_DRAW, _FARTHEST_DRAW)
        care, utility, switch = np.exp(options.spread * spreads[:, None] * draws)
        factors = (care, care, care, care, utility, switch)
        return slqg.Rewards(*(w * factor for w, factor in zip(self.rewards, factors, strict=True)))

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        if self.options.spread and len(new := np.flatnonzero(clocks["step"] == 0)):
            drawn = self.drawn_rewards(step_normals(clocks[new], DRIVER, 3))
            rewards = slqg.Rewards(*(weight[:, None, None] for weight in drawn))
            self.tables.gains[new], self.tables.switches[new] = self._tables(rewards)
        return super().decide(observations, clocks)

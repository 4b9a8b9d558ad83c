"""The SLQG driver of Schmitt et al. (2017), alone or drawn from a population."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from drivesim.agents.slqg import glances, policy, steering
from drivesim.agents.slqg.linear import LinearDriver, Tables, gain_table
from drivesim.core.compiled import Array
from drivesim.core.gaze import NAVIGATION
from drivesim.core.random import DRIVER, step_normals
from drivesim.drive import Drive
from drivesim.envs.lane_keeping.settings import LaneKeepingSettings
from drivesim.envs.settings import Settings
from drivesim.errors import DrivesimError
from drivesim.models import Model
from drivesim.validation import Checked, number

_FARTHEST_DRAW = 3.0  # SDs


def _cost(of: str) -> Any:
    return number(..., f"cost per step of the squared {of}", "", 1e-8, 1e8)


def _spread(of: str) -> Any:
    return number(0.0, f"how drivers differ in {of}", "an SD of logarithms", 0, 3)


class SlqgOptions(Checked):
    """The reward's weights in SI units, and how much they differ within a population."""

    offset: float = _cost("offset")
    lateral_speed: float = _cost("lateral speed")
    wheel_angle: float = _cost("wheel angle")
    steering_rate: float = _cost("wheel rate")
    glance_utility: float = number(..., "worth of a step on the task", "", -100, 100)
    switch_cost: float = number(..., "cost of moving the gaze", "", -100, 100)
    spread: float = number(0.0, "variety of drivers", "a factor on the three spreads", 0, 3)
    care_spread: float = _spread("all steering costs together")
    utility_spread: float = _spread("the worth of the task")
    look_spread: float = _spread("the length of their looks at the road")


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

    def configure(self) -> None:
        senses = {"sensor_noise": self.model.parameters.get("sensor_noise")}
        self.sensor_noise = LaneKeepingSettings.checked(senses).sensor_noise

    def adapt(self, settings: Settings) -> Settings:
        """The driver brings its own sensor noise, except for targets that the user has set."""
        noise = self.sensor_noise | settings.sensor_noise
        return super().adapt(settings).replace(sensor_noise=noise)

    def check(self, settings: Any) -> None:
        super().check(settings)
        if (slowest := settings.speeds.min()) < policy.MIN_SPEED - 0.01:
            raise DrivesimError(
                f"{self.name} models open-road driving and needs a speed of at least "
                f"{policy.MIN_SPEED:.1f} m/s (50 km/h), not {slowest:.1f} m/s"
            )
        if settings.noise_by_target["R"] is None:
            raise DrivesimError(f"{self.name} must see the road: sensor_noise.R cannot be none")


class Slqg(HumanLaneKeeper):
    """Steers and glances by the maximum-causal-entropy policy of its own rewards."""

    kinds = ("slqg",)
    options_type = SlqgOptions
    options: SlqgOptions

    def configure(self) -> None:
        super().configure()
        vars(self).pop("_reference", None)
        self.rewards = policy.Rewards(
            *(getattr(self.options, name) for name in policy.Rewards._fields)
        )

    @property
    def conditions(self) -> policy.Conditions:
        """The car that the driver was fitted in, and its own senses."""
        car = self.model.values(("steering_gain", "disturbance"))
        senses = {"sensor_noise": self.sensor_noise}
        return policy.Conditions.of(LaneKeepingSettings.checked(car | senses))

    def gains(self, wheel: steering.Steering) -> Array:
        return gain_table(wheel, policy.steering_sd(wheel) * (not self.deterministic))

    def _tables(self, drivers: Drivers) -> Tables:
        """Care scales all four steering costs alike, which leaves the gains as they are."""
        care, utility, switch_cost = (np.reshape(part, (-1, 1, 1)) for part in drivers)
        wheel, cost = self._steering
        odds = glances.stationary_odds(np, care * cost, utility, switch_cost)
        feedback, preview = (np.repeat(part, len(care), axis=0) for part in wheel[:2])
        varied = steering.Steering(feedback, preview, care * wheel.stiffness)
        return Tables(self.gains(varied)[:, None, :, 0], switch_table(odds)[:, None])

    def plan(self) -> Tables:
        conditions, speeds = policy.Conditions.of(self.settings), self.speeds[None, :, None]
        self._steering = policy.stationary_steering(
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
        cost = policy.stationary_steering(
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

    def figures(self, episode: Callable[..., Drive]) -> dict[str, Any]:
        from drivesim.agents.slqg.figures import slqg_gains, slqg_glances  # matplotlib is slow

        return {"slqg-gains": slqg_gains(self), "slqg-glances": slqg_glances(self)}

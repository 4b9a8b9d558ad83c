"""The SLQG driver of Schmitt et al. (2017), alone or drawn from a population."""

import math
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from drivesim.core.checked import Checked, number
from drivesim.core.clock import episode_choices, step_normals
from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import NAVIGATION
from drivesim.core.random import DRIVER
from drivesim.core.types import Floats, Ints, Numbers, Records
from drivesim.core.wiring import Call, bind
from drivesim.data.models import Model
from drivesim.drivers.slqg import danger, glances, policy, steering
from drivesim.drivers.slqg.linear import LinearDriver, Plan, Scene, Tables, gain_table
from drivesim.scenarios.lane_keeping import PAPER
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings
from drivesim.sim.needs import Need
from drivesim.sim.settings import Settings

_FARTHEST_DRAW = 3.0  # SDs
_SHORT_SIDE = 0.25  # The spread towards shorter looks and glances, over that towards longer.
_SLOWEST_IF_WATCHFUL = 5.0  # m/s
_PLANNED_AT_ONCE = 100_000  # Entries of a population's tables; more would leave the cache.

type _Basis = tuple[steering.Steering, policy.Glances]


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
    smoothness: float = number(
        0.0, "cost per step of the squared change of the wheel rate", "", 0, 1e8
    )
    room_exponent: float = number(
        0.0, "how the costs of offset and lateral speed rise in a narrow lane", "a power", 0, 4
    )
    watchfulness: float = number(
        0.0, "cost per step of each second that the eyes have been away", "", 0, 100
    )
    caution: float = number(
        0.0, "what a tyre on the line adds to the log odds of watching the road", "", 0, 30
    )
    lead_watchfulness: float = number(
        0.2, "what a lead of urgency 1 adds to watchfulness", "", 0, 100
    )
    spread: float = number(
        0.0,
        "how much drivers differ, where 0 makes them all alike",
        "a factor on the four spreads",
        0,
        3,
    )
    care_spread: float = _spread("all steering costs together")
    utility_spread: float = _spread("the worth of the task")
    look_spread: float = _spread("the length of their looks at the road")
    watch_spread: float = _spread("watchfulness")


class Drivers(NamedTuple):
    """What differs between the drivers of a population."""

    care: Numbers  # A factor on all steering costs.
    glance_utility: Numbers
    switch_cost: Numbers
    watchfulness: Numbers


def switch_table(odds: Floats) -> Floats:
    """Probabilities `[..., d]` from the log odds `[d, ...]`."""
    return np.moveaxis(glances.switch_chance(odds), 0, -1)


@dataclass(frozen=True)
class _Request:
    """A pool of drivers to plan. Two requests are equal if all that decides the plan is."""

    inputs: bytes
    plan: Callable[[], Tables] = field(compare=False)


@lru_cache(4)
def _planned_pool(request: _Request) -> Tables:
    """A pool takes a second to plan, and the conditions of a study mostly share theirs."""
    return request.plan()


class HumanLaneKeeper(LinearDriver):
    """A fitted lane keeper, with any senses of its own."""

    model: Model
    supervises = True

    def configure(self) -> None:
        senses = {"sensor_noise": self.model.parameters.get("sensor_noise")}
        self.sensor_noise = LaneKeepingSettings.checked(senses).sensor_noise

    @property
    def slowest(self) -> float:
        """The least speed (m/s) at which the model holds."""
        return policy.MIN_SPEED

    def adapt(self, settings: Any) -> Settings:
        """It brings its own sensor noise, except where the user has set noise or eccentricity."""
        own = {key: sd for key, sd in self.sensor_noise.items() if key not in settings.eccentricity}
        return super().adapt(settings).replace(sensor_noise=own | settings.sensor_noise)

    def check(self, settings: Any) -> None:
        super().check(settings)
        slowest = settings.speeds.min()
        if slowest < self.slowest - 0.01:
            raise DrivesimError(
                f"{self.name} models open-road driving and needs a speed of at least "
                f"{self.slowest:.1f} m/s ({self.slowest * 3.6:.0f} km/h), not {slowest:.1f} m/s"
            )
        if settings.noise_by_target["R"] is None:
            raise DrivesimError(f"{self.name} must see the road: sensor_noise.R cannot be none")


class Slqg(HumanLaneKeeper):
    """Steers and glances by the maximum-causal-entropy policy of its own rewards."""

    kinds = ("slqg",)
    options_type = SlqgOptions
    options: SlqgOptions
    # Behind a lead, a plan for each episode would cost more than its drive, so there is a pool.
    pool_size = 256

    def configure(self) -> None:
        super().configure()
        vars(self).pop("_reference", None)
        self.rewards = policy.Rewards(*(getattr(self.options, x) for x in policy.Rewards._fields))
        self.caution = self.options.caution

    @property
    def slowest(self) -> float:
        return _SLOWEST_IF_WATCHFUL if self.options.watchfulness else policy.MIN_SPEED

    @property
    def usual_conditions(self) -> policy.Conditions:
        """The car that the driver was fitted in, and its own eyes."""
        return self._conditions(self.sensor_noise)

    def _conditions(self, sensor_noise: Any) -> policy.Conditions:
        car = self.model.values(("steering_gain", "disturbance"))
        eyes = {"sensor_noise": sensor_noise} | ({} if self.rewards.has_extensions else PAPER)
        return policy.Conditions.of(LaneKeepingSettings.checked(car | eyes))

    def gains(self, wheel: steering.Steering) -> Floats:
        """The last axis of `Tables.gains`."""
        return gain_table(wheel, policy.steering_sd(wheel) * (not self.deterministic))

    def needs(self, settings: Any) -> Iterator[Need]:
        of_one = ("glance_utility", "switch_cost", "watchfulness", "caution", "lead_watchfulness")
        of_glances = (*of_one, "utility_spread", "look_spread", "watch_spread")
        yield Need(of_glances, settings.has_task, "a display, such as display=N")
        yield Need(of_glances, settings.glances == "agent", "glances=agent")
        yield Need(("lead_watchfulness",), self.has_lead, "the scenario driving")
        spreads = ("care_spread", "utility_spread", "look_spread", "watch_spread")
        yield Need(spreads, self.options.spread > 0, "a driver.spread above 0")
        has_other_room = not math.isclose(settings.room, LaneKeepingSettings.checked({}).room)
        yield Need(("room_exponent",), has_other_room, "another lane_width or vehicle_width")

    def _tables(self, basis: _Basis, drivers: Drivers) -> Tables:
        """The tables of some drivers. Care scales all steering costs alike, so the gains stay."""
        care, utility, switch_cost, watchfulness = (
            np.reshape(trait, (-1, 1, 1, 1, 1)) for trait in drivers
        )
        wheel, brought = basis
        # A lead is one more thing to watch, so it adds to the cost of being away.
        urgencies = danger.URGENCIES if self.has_lead else danger.URGENCIES[:1]
        watchfulness = watchfulness + self.options.lead_watchfulness * urgencies
        per_glance = policy.Glances._make(
            [*(part[:, None, ..., None] for part in brought[:-1]), brought.look[:, None]]
        )
        worth = per_glance.worth(utility, watchfulness, care)
        odds = glances.stationary_odds(np, worth, switch_cost, per_glance.look)
        feedback, preview = (
            np.repeat(part[None, None, :, 0, 0], len(care), axis=0) for part in wheel[:2]
        )
        varied = steering.Steering(feedback, preview, care[..., 0, 0] * wheel.stiffness[:, 0, 0])
        return Tables(self.gains(varied), switch_table(odds)[:, None], brought.look, basis)

    def plan(self, scene: Scene) -> Tables:
        options = self.options
        if options.spread and self.has_lead:
            driver = self.model.parameters, options.model_dump(), self.deterministic, self.pool_size
            known = type(self).__qualname__, driver, scene.conditions, scene.situation
            return _planned_pool(_Request(pickle.dumps(known), partial(self._plan_pool, scene)))
        basis = policy.plan(np, self.rewards, scene.conditions, scene.situation)
        typical = Drivers(1.0, options.glance_utility, options.switch_cost, options.watchfulness)
        return self._tables(basis, typical)

    def _plan_pool(self, scene: Scene) -> Tables:
        """The pool is a Latin hypercube, so that it covers each trait's range evenly."""
        basis = policy.plan(np, self.rewards, scene.conditions, scene.situation)
        size = self.pool_size
        levels = np.tile(ndtri((np.arange(size) + 0.5) / size), (4, 1))
        normals = np.random.default_rng(0).permuted(levels, axis=1)
        parts = [self._tables(basis, self.drawn(few)) for few in np.split(normals, size // 8, 1)]
        gains, switches, looks, _ = zip(*parts, strict=True)
        return Tables(np.concatenate(gains), np.concatenate(switches), looks[0])

    @cached_property
    def _reference(self) -> tuple[policy.Glances, Floats]:
        """What glances bring, and the odds of looking away, at 80 km/h with the road unseen."""
        given = (
            np,
            self.rewards,
            self._conditions({"N": None} | self.sensor_noise),
            policy.Situation(np.array([80 / 3.6]), NAVIGATION),
        )
        return policy.plan(*given)[1], policy.stationary_policy(*given)[1][0]

    def drawn(self, normals: Floats) -> Drivers:
        """Drivers that are log-normal about the model, from draws `[4, drivers]`.

        The switch cost follows from a drawn length of the looks at the road. Drawn by itself, it
        would leave many drivers who never start the task.
        """
        options, (brought, leave_odds) = self.options, self._reference
        spreads = [
            options.care_spread,
            options.utility_spread,
            options.look_spread,
            options.watch_spread,
        ]
        draws = normals.clip(-_FARTHEST_DRAW, _FARTHEST_DRAW)
        # People's looks and glances have a floor and a long tail, so those draws are lopsided.
        draws[2:] = np.maximum(draws[2:], _SHORT_SIDE * draws[2:])
        logs = options.spread * np.array(spreads)[:, None] * draws
        care, utility = np.exp(logs[0]), np.exp(logs[1]) * options.glance_utility
        watchfulness = np.exp(-logs[3]) * options.watchfulness
        worth = brought.worth(utility, watchfulness, care)
        switch_cost = glances.switch_cost_for(worth, brought.look, leave_odds - logs[2])
        return Drivers(care, utility, switch_cost, watchfulness)

    def wire_lead(self, lead: Records) -> Iterator[Call]:
        yield bind(danger.note_urgency, self.urgencies, lead)

    def seat_drivers(self, rows: Ints, clocks: Records, plan: Plan) -> Plan:
        if not self.options.spread:
            return super().seat_drivers(rows, clocks, plan)
        if self.has_lead:
            self.memories["driver"][rows] = episode_choices(clocks[rows], DRIVER, self.pool_size)
            return plan
        # Without a lead, every row has tables of its own, which are planned for its episode.
        tables = plan.tables
        if any(plan is shared for shared in self._plans.values()):
            gains, switches = (np.zeros((self.size, *table.shape[1:])) for table in tables[:2])
            tables = tables._replace(gains=gains, switches=switches)
        self.memories["driver"][rows] = rows
        pieces = 1 + tables.switches[0].size * len(rows) // _PLANNED_AT_ONCE
        for few in np.array_split(rows, pieces):
            drawn = self._tables(tables.basis, self.drawn(step_normals(clocks[few], DRIVER, 4)))
            tables.gains[few], tables.switches[few] = drawn.gains, drawn.switches
        return plan._replace(tables=tables)

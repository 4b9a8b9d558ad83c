"""The SLQG driver's glance policy, lent to drivers who have none of their own."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from drivesim.core.clock import episode_choices
from drivesim.core.compiled import step_kernel
from drivesim.core.gaze import ROAD, TARGETS
from drivesim.core.random import EYES, GLANCES, stream, uniform
from drivesim.core.types import Floats, Ints, Records
from drivesim.core.wiring import Call, bind
from drivesim.data.models import read_model
from drivesim.drivers import slqg
from drivesim.drivers.base import Agent
from drivesim.drivers.slqg import danger
from drivesim.drivers.slqg.agent import Slqg
from drivesim.drivers.slqg.linear import Scene, nearest_speed
from drivesim.drivers.slqg.steering import RATE
from drivesim.scenarios.driving.settings import PLANNED_SPEEDS
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings
from drivesim.sim.controller import Controller
from drivesim.sim.eyes import gaze_action

_POOL = 64  # Drivers whose eyes a population borrows.


class _Gaze:
    """What borrowed eyes carry from one step to the next."""

    driver: int  # Whose eyes they are.
    steps_away: int


@step_kernel
def _choose(
    controls: Floats,
    gazes: Records,
    clocks: Records,
    seen: Records,
    levels: Ints,
    plan_of: Ints,
    switches: Floats,
) -> None:
    """Move each row's gaze by the chances `switches[plan, driver, speed, urgency, steps]`."""
    for row in range(len(gazes)):
        gaze, clock, display = gazes[row], clocks[row], int(seen[row].display) & 3
        is_away = seen[row].gaze != ROAD
        gaze.steps_away = min(gaze.steps_away + 1, switches.shape[-1] - 1) if is_away else 0
        plan = plan_of[clock.variant, display]
        speed = nearest_speed(PLANNED_SPEEDS, seen[row].speed)
        chance = switches[plan, gaze.driver, speed, levels[row], gaze.steps_away]
        if clock.reliance:
            chance = danger.with_odds(chance, -clock.reliance if is_away else clock.reliance)
        switches_now = uniform(stream(clock.key, GLANCES), 3 * clock.step) < chance
        controls[row, -1] = gaze_action(clock, display, is_away != switches_now)


def _at_rate(switches: Floats, rate: int) -> Floats:
    """Chances `[..., steps away]` per step of a slower scenario, for equally long glances."""
    ratio = RATE / rate
    steps = np.arange(switches.shape[-1])
    lasted = np.cumprod(np.where(steps > 0, 1 - switches, 1), axis=-1)
    # A glance ends at the step that is nearest to its drawn length.
    edges = np.append(0, np.arange(1.5 * ratio, steps[-1] + ratio, ratio) - 0.5)
    interpolation = np.array([np.interp(edges, steps, unit) for unit in np.eye(len(steps))])
    lasted = lasted @ interpolation
    looking_back = 1 - lasted[..., 1:] / np.maximum(lasted[..., :-1], 1e-300)
    return np.concatenate([1 - (1 - switches[..., :1]) ** ratio, looking_back], axis=-1)


@lru_cache(16)
def _planned(lender: tuple[Any, float], display: str, eyes: tuple[Any, ...], rate: int) -> Floats:
    """The chances `[driver, speed, urgency, steps away]` of switching, on a straight road."""
    model_file, spread = lender
    driver = Slqg(read_model(model_file), spread=spread)
    driver.has_lead = True
    driver.pool_size = _POOL
    eccentricity, gaze_shift, shortest_look = eyes
    settings = LaneKeepingSettings.checked(
        {"display": display, "speed": PLANNED_SPEEDS, "curvature": 0}
        | {"eccentricity": dict(eccentricity), "gaze_shift": gaze_shift}
        | {"shortest_look": shortest_look}
    )
    switches = driver.plan(Scene.of(driver.adapt(settings))).switches
    return _at_rate(switches[:, 0, :, 0, 0], rate)


class BorrowedEyes(Controller):
    """Weighs the task against the lead, and against keeping a straight lane.

    Its signals are named observations, and it writes the last column of the controls.

    Args:
        lender: The SLQG driver's model file, and the `spread` of its population.
    """

    def __init__(self, lender: tuple[Any, float]) -> None:
        self.lender = lender

    @classmethod
    def of(cls, driver: Agent) -> BorrowedEyes | None:
        """Eyes for a driver who is being attached, or None if there is no glance to choose."""
        if not (driver.settings.has_task and driver.settings.glances == "agent"):
            return None
        if driver.run_format == 2:
            eyes = cls((slqg.OF_RUN_FORMAT_2, 0.0))
        else:
            eyes = cls((slqg.SHIPPED, float(driver.is_population)))
        eyes.attach(driver.settings, driver.clocks(), driver.variants)
        return eyes

    def prepare(self) -> None:
        self._gazes = self.remember(_Gaze)
        self._levels: Ints = np.zeros(self.size, np.int64)
        self._plan_of = np.zeros((len(self.variants), len(TARGETS)), np.int64)
        plans: dict[tuple[Any, ...], int] = {}
        for number, variant in enumerate(self.variants):
            eyes = tuple(variant.eccentricity.items()), variant.gaze_shift, variant.shortest_look
            for code, display in enumerate(TARGETS[1:], 1):
                # With a recording, each episode may have its task on another display.
                if variant.data is not None or display == variant.display:
                    self._plan_of[number, code] = plans.setdefault((display, eyes), len(plans))
        self._switches = np.array(
            [_planned(self.lender, *key, self.settings.rate) for key in plans]
        )

    def begin(self, rows: Ints, signals: Records, clocks: Records) -> None:
        self._gazes["driver"][rows] = episode_choices(clocks[rows], EYES, self._switches.shape[1])

    def wire_lead(self, lead: Records) -> Iterator[Call]:
        """The calls that take in the named readings of the lead before a decision."""
        yield bind(danger.note_urgency, self._levels, lead)

    def wire(self, signals: Records, clocks: Records, controls: Floats) -> Iterator[Call]:
        plans = self._plan_of, self._switches
        yield bind(_choose, controls, self._gazes, clocks, signals, self._levels, *plans)

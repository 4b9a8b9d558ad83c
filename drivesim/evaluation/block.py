"""A block of episodes for one agent: the unit of work of threads, processes and clusters."""

import copy
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import numpy as np

from drivesim.agents.base import Agent
from drivesim.core import longitudinal
from drivesim.core.compiled import Array
from drivesim.drive import LANE_KEEPING
from drivesim.envs.settings import Settings
from drivesim.envs.simulation import Simulation
from drivesim.envs.trace import tidy_columns
from drivesim.evaluation.following_measures import measure_following
from drivesim.evaluation.glance_measures import Histograms, measure_glances
from drivesim.evaluation.lane_measures import measure_lane
from drivesim.evaluation.rollout import roll_out

_ONE_AT_A_TIME = threading.RLock()  # global generators are shared by a process's threads
_RANGE_MARGIN = 0.01  # of a fitted range's size


def block_size(settings: Settings) -> int:
    """Episodes per block. It depends on nothing else, so no result depends on the workers."""
    return int(np.clip(2**20 // settings.steps, 16, 2048))


def has_person(settings: Settings) -> bool:
    """Whether each episode has a recorded follower to compare with."""
    return settings.windows is not None and "gap" in settings.windows.columns


def severity(columns: dict[str, Array]) -> Array:
    """Larger is worse: collisions first, then the widest swing or the nearest miss."""
    if "max_offset" in columns:
        return np.where(columns["collided"], 1e9 - columns["duration"], columns["max_offset"])
    miss = columns["ade"] if "ade" in columns else -columns["min_ttc"]
    return np.where(columns["collided"], 1e9 + columns["impact_speed"], miss)


@dataclass
class Outcome:
    columns: dict[str, Array]
    glances: Histograms | None = None
    outside: dict[str, int] = field(default_factory=dict)  # episodes beyond each fitted range
    trajectories: dict[str, Array] | None = None
    controls: dict[int, Array] = field(default_factory=dict)  # by episode


@dataclass
class Block:
    template: Simulation
    agent: Agent | bytes  # a user's agent travels packed, and each block gets a fresh copy
    seed: int
    episodes: range
    groups: Array = None
    group_count: int = 1
    with_trajectories: bool = False

    def start(self) -> Simulation:
        simulation = self.template.resized(len(self.episodes))
        simulation.load(self.seed, self.episodes)
        return simulation

    @contextmanager
    def driver(self) -> Iterator[Agent]:
        agent = (
            cloudpickle.loads(self.agent)
            if isinstance(self.agent, bytes)
            else copy.copy(self.agent)
        )
        if not agent.runs_user_code:
            yield agent
            return
        with _ONE_AT_A_TIME, _seeded(self.seed, self.episodes.start):
            yield agent

    def run(self) -> Outcome:
        simulation = self.start()
        fields = simulation.measured_fields + ("display",) * self.with_trajectories
        applied: list[Array] = []

        def keep(_: int, controls: Array) -> None:
            applied.append(controls.astype(np.float32))

        with self.driver() as agent:
            steps = roll_out(simulation, agent, fields, keep if agent.runs_user_code else None)
            outcome = self._measure(simulation, steps, agent.model.ranges if agent.model else {})
            if has_person(simulation.settings):
                outcome.columns |= self._compare(simulation, steps, agent)
        if self.with_trajectories:
            outcome.trajectories = tidy_columns(simulation, steps, simulation.lengths)
        if applied:
            # A user's code is not rerun for a replay, so its first block and worst drive are kept.
            controls = np.stack(applied, axis=1)
            rows = (
                range(simulation.size)
                if self.episodes.start == 0
                else [severity(outcome.columns).argmax()]
            )
            outcome.controls = {self.episodes[row]: controls[row].copy() for row in rows}
        return outcome

    def _measure(
        self, simulation: Simulation, steps: Array, ranges: dict[str, list[float]]
    ) -> Outcome:
        settings: Any = simulation.settings
        cars, lengths = simulation.cars, simulation.lengths
        columns = {
            "return": cars["total_reward"],
            "duration": lengths / settings.rate,
            "collided": cars["collided"],
        }
        if settings.scenario == LANE_KEEPING:
            measures, met = measure_lane(steps, lengths, settings)
        else:
            measures, met = measure_following(steps, lengths, cars["collided"])
            columns |= {
                name: np.where(cars["collided"], cars[name], np.nan)
                for name in simulation.impact_fields
            }
        outcome = Outcome(columns | measures)
        if settings.scenario == LANE_KEEPING or settings.has_task:
            glances, outcome.glances = measure_glances(
                steps, lengths, self.groups, self.group_count, settings.rate
            )
            if settings.task_time is not None:
                glances["task_done"] = cars["task_steps"] >= simulation.world["task_steps"]
                glances["nhtsa_total_ok"] &= glances["task_done"]
            else:
                glances = {name: values for name, values in glances.items() if "nhtsa" not in name}
            outcome.columns |= glances
        anywhere = outcome.columns["outside_fitted_range"] = np.zeros(simulation.size, bool)
        for name in met.keys() & ranges.keys():
            (low, high), (lowest, highest) = ranges[name], met[name]
            margin = _RANGE_MARGIN * (high - low) + 1e-9
            outside = (lowest < low - margin) | (highest > high + margin)
            outcome.outside[name] = int(outside.sum())
            anywhere |= outside
        return outcome

    def _compare(self, simulation: Simulation, steps: Array, agent: Agent) -> dict[str, Array]:
        """The error of position when driving, and of acceleration when shadowing the person."""
        assert simulation.settings.windows is not None
        gap, speed = (
            simulation.settings.windows.columns[name][simulation.cars["track"]]
            for name in ("gap", "speed")
        )
        recorded = np.diff(speed).T * longitudinal.RATE
        errors = np.zeros(simulation.size)

        def follow_person(step: int, controls: Array) -> Array:
            if not np.isfinite(controls).all():
                return controls
            errors[:] += np.abs(
                longitudinal.pedal_to_acceleration(controls[:, 0].clip(-1, 1)) - recorded[step]
            )
            controls[:, 0] = longitudinal.acceleration_to_pedal(recorded[step])
            return controls

        roll_out(self.start(), agent, ("gap",), follow_person)
        ade = np.abs(steps["gap"].T - gap)[:, 1:].sum(axis=1) / len(recorded)
        return {"ade": ade, "mae": errors / len(recorded)}


@contextmanager
def _seeded(*key: int) -> Iterator[None]:
    """Seed the global generators that a user's agent may draw from, and put them back after."""
    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    before = random.getstate(), np.random.get_state()
    torch = sys.modules.get("torch")
    with torch.random.fork_rng(devices=[]) if torch else nullcontext():
        random.seed(seed)
        np.random.seed(seed)
        if torch:
            torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(before[0])
            np.random.set_state(before[1])

"""A block of episodes for one agent: the unit of work of threads, processes and clusters."""

import copy
import math
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from drivesim.agents.base import Agent
from drivesim.core import longitudinal
from drivesim.core.compiled import Array
from drivesim.envs.settings import Settings
from drivesim.envs.simulation import Simulation
from drivesim.envs.trace import tidy_columns
from drivesim.evaluation.outcome import Outcome, measure_batch, severity
from drivesim.evaluation.rollout import roll_out

_THREAD = threading.local()
_ONE_AT_A_TIME = threading.RLock()  # global generators are shared by a process's threads


def block_size(settings: Settings) -> int:
    """Episodes per block. It depends on nothing else, so no result depends on the workers."""
    return int(np.clip(2**20 // settings.steps, 16, 2048))


def _reused(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """This thread's memory for a block's steps. Threads would queue for fresh pages."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if len(getattr(_THREAD, "memory", ())) < size:
        _THREAD.memory = np.empty(size, np.uint8)
    return _THREAD.memory[:size].view(dtype).reshape(shape)


def has_person(settings: Settings) -> bool:
    """Whether each episode has a recorded follower to compare with."""
    return settings.windows is not None and "gap" in settings.windows.columns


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
            watch = keep if agent.runs_user_code else None
            steps = roll_out(simulation, agent, fields, watch, _reused)
            ranges = agent.model.ranges if agent.model else {}
            outcome = measure_batch(simulation, steps, (self.groups, self.group_count), ranges)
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

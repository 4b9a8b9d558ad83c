"""A batch of episodes for one agent: the unit of work of threads, processes and clusters."""

import copy
import math
import random
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import cloudpickle
import numpy as np

from drivesim.core.compiled import Array
from drivesim.drivers.base import Agent
from drivesim.evaluation.episodes.lessons import Notebook
from drivesim.evaluation.episodes.rollout import roll_out
from drivesim.evaluation.scoring.outcome import Outcome, measure_batch, measures_of
from drivesim.sim.settings import Settings
from drivesim.sim.simulation import Simulation
from drivesim.sim.trace import Allocate, tidy_columns

_SPARE: deque[np.ndarray] = deque(maxlen=2)  # memory that finished batches have handed back
_ONE_AT_A_TIME = threading.RLock()  # global generators are shared by a process's threads


def batch_size(settings: Settings) -> int:
    """Episodes per batch. It depends on nothing else, so no result depends on the workers."""
    if settings.observe == "pixels":  # a batch's images may all be kept
        return int(np.clip(2**28 // settings.steps // math.prod(settings.image_size), 1, 2048))
    return int(np.clip(2**20 // settings.steps, 16, 2048))


@contextmanager
def _borrowed_memory() -> Iterator[Allocate]:
    """For one batch's steps. Threads would queue for fresh pages."""
    memory = np.empty(0, np.uint8)
    with suppress(IndexError):
        memory = _SPARE.pop()

    def allocate(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        nonlocal memory
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if len(memory) < size:
            memory = np.empty(size, np.uint8)
        return memory[:size].view(dtype).reshape(shape)

    yield allocate
    _SPARE.append(memory)


@dataclass
class Batch:
    """Some episodes, and who drives them."""

    template: Simulation
    agent: Agent | bytes  # a user's agent travels packed, and each batch gets a fresh copy
    seed: int
    episodes: range
    groups: Array = None
    group_count: int = 1
    with_trajectories: bool = False
    against_person: bool = False
    with_lessons: bool = False

    def start(self) -> Simulation:
        """A simulation with these episodes at their first step."""
        simulation = self.template.resized(len(self.episodes))
        simulation.load(self.seed, self.episodes)
        return simulation

    @contextmanager
    def driver(self) -> Iterator[Agent]:
        """This batch's own copy of the agent, in the context that it drives in."""
        agent = (
            cloudpickle.loads(self.agent)
            if isinstance(self.agent, bytes)
            else copy.copy(self.agent)
        )
        if not agent.runs_user_code:
            yield agent
            return
        with _ONE_AT_A_TIME, _seeded(self.seed, self.episodes.start), agent.running():
            yield agent

    def run(self) -> Outcome:
        """Drive the episodes and measure them."""
        with _borrowed_memory() as allocate:
            return self._run(allocate)

    def _run(self, allocate: Allocate) -> Outcome:
        simulation = self.start()
        fields = simulation.measured_fields + ("display",) * self.with_trajectories
        fields += ("reward",) * self.with_lessons
        applied: list[Array] = []
        notebook = Notebook(simulation)

        def keep(_: int, controls: Array) -> None:
            if agent.runs_user_code:
                applied.append(controls.astype(np.float32))
            if self.with_lessons:
                notebook.keep(controls)

        with self.driver() as agent:
            watch = keep if agent.runs_user_code or self.with_lessons else None
            steps = roll_out(simulation, agent, fields, watch, allocate)
            outcome = measure_batch(
                simulation, steps, (self.groups, self.group_count), agent.fitted_ranges
            )
            measures = measures_of(simulation.settings)
            if self.against_person:
                shadow = partial(roll_out, self.start(), agent, fields[:1])
                outcome.columns |= measures.against_person(simulation, steps, shadow)
        if self.with_trajectories:
            outcome.trajectories = tidy_columns(simulation, steps, simulation.lengths)
        if self.with_lessons:
            outcome.lessons = notebook.lessons(steps["reward"])
        if applied:
            # A user's code is not rerun for a replay, so its first batch and worst drive are kept.
            controls = np.stack(applied, axis=1)
            rows = (
                range(simulation.size)
                if self.episodes.start == 0
                else [measures.severity(outcome.columns).argmax()]
            )
            outcome.controls = {self.episodes[row]: controls[row].copy() for row in rows}
        return outcome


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

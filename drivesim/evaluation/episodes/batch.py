"""A batch of episodes for one agent: the unit of work of threads, processes and clusters."""

import copy
import math
import random
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial

import cloudpickle
import numpy as np
from numpy.typing import DTypeLike

from drivesim.core.types import Array, Floats
from drivesim.drivers.base import Agent
from drivesim.evaluation.episodes.controls import ControlLog
from drivesim.evaluation.episodes.demonstrating import DemonstrationLog
from drivesim.evaluation.episodes.rollout import roll_out
from drivesim.evaluation.scoring import exposure
from drivesim.evaluation.scoring.outcome import (
    Outcome,
    measure_batch,
    measure_without_task,
    measures_of,
)
from drivesim.evaluation.scoring.statistics import Groups
from drivesim.sim.settings import Settings
from drivesim.sim.simulation import Simulation
from drivesim.sim.trace import Allocate, tidy_columns

_SPARE_MEMORY: deque[Array] = deque(maxlen=2)  # Finished batches hand their memory back here.
_GLOBAL_GENERATORS = threading.RLock()  # All threads of a process share those generators.


def batch_size(settings: Settings) -> int:
    """Episodes per batch. Only the settings decide this, so no result depends on the workers."""
    if settings.observe == "pixels":  # All of a batch's images may be kept.
        size = math.prod(settings.image_size) * settings.rows_per_episode
        return int(np.clip(2**28 // settings.steps // size, 1, 2048))
    return max(1, int(np.clip(2**20 // settings.steps, 16, 2048)) // settings.rows_per_episode)


def batch_spans(settings: Settings, episodes: int) -> list[range]:
    """The episodes of each batch of a run."""
    size = batch_size(settings)
    return [range(first, min(first + size, episodes)) for first in range(0, episodes, size)]


@contextmanager
def _borrowed_memory() -> Iterator[Allocate]:
    """Lend a batch memory for its steps. Threads that ask for fresh pages wait for each other."""
    memory: Array = np.empty(0, np.uint8)
    with suppress(IndexError):
        memory = _SPARE_MEMORY.pop()

    def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        nonlocal memory
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if len(memory) < size:
            memory = np.empty(size, np.uint8)
        return memory[:size].view(dtype).reshape(shape)

    yield allocate
    _SPARE_MEMORY.append(memory)


@contextmanager
def _seeded_generators(*key: int) -> Iterator[None]:
    """Seed the global generators that a user's code may draw from, and restore them afterwards."""
    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    torch = sys.modules.get("torch")
    with _GLOBAL_GENERATORS, torch.random.fork_rng(devices=[]) if torch else nullcontext():
        python_state = random.getstate()
        numpy_state = np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        if torch:
            torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


@dataclass
class Batch:
    """Some episodes, and the agent that drives them.

    Attributes:
        template: A simulation whose read-only tables the batch shares.
        agent: The agent. A user's agent may come as a pickle, so that each batch has a fresh copy.
        seed: The seed of the run.
        episodes: The numbers of the episodes.
        groups: Each episode's independent group and weight. By default there is one group.
        with_trajectories: Whether to keep every step as a tidy recording.
        against_person: Whether to measure the errors against the recorded person.
        against_no_task: Whether to drive each episode once more, without its task.
        with_demonstrations: Whether to keep every step for a Minari dataset.
    """

    template: Simulation
    agent: Agent | bytes
    seed: int
    episodes: range
    groups: Groups | None = None
    with_trajectories: bool = False
    against_person: bool = False
    against_no_task: bool = False
    with_demonstrations: bool = False

    def start(self) -> Simulation:
        """A simulation with these episodes at their first step."""
        simulation = self.template.resized(len(self.episodes))
        simulation.load(self.seed, np.array(self.episodes))
        return simulation

    @contextmanager
    def driver(self) -> Iterator[Agent]:
        """Yield this batch's own copy of the agent.

        Inside, a user's agent, assistance and reward get random numbers that follow from the seed.
        """
        if isinstance(self.agent, bytes):
            agent = cloudpickle.loads(self.agent)
        else:
            agent = copy.copy(self.agent)
        if agent.runs_user_code or self.template.settings.runs_user_code:
            with _seeded_generators(self.seed, self.episodes.start), agent.running():
                yield agent
        else:
            yield agent

    def run(self) -> Outcome:
        """Drive the episodes and measure them."""
        with _borrowed_memory() as allocate, self.driver() as agent:
            return self._run(agent, allocate)

    def _run(self, agent: Agent, allocate: Allocate) -> Outcome:
        simulation = self.start()
        fields = simulation.measured_fields
        control_log = ControlLog(simulation)
        demonstration_log = DemonstrationLog(simulation)
        logs: list[ControlLog | DemonstrationLog] = [control_log] if agent.runs_user_code else []
        if self.with_trajectories:
            fields += ("display",)
        if self.with_demonstrations:
            fields += ("reward",)
            logs.append(demonstration_log)

        def keep(_: int, controls: Floats) -> None:
            for log in logs:
                log.keep(controls)

        steps = roll_out(simulation, agent, fields, keep if logs else None, allocate)
        groups = self.groups or Groups.single(len(self.episodes))
        outcome = measure_batch(simulation, steps, groups, agent.fitted_ranges)
        if self.against_person:
            shadow = partial(roll_out, self.start(), agent, fields[:1])
            measures = measures_of(simulation.settings)
            outcome.columns |= measures.against_person(simulation, steps, shadow)
        if self.against_no_task:
            without = self._drive_without_task(agent, outcome.columns["duration"])
            outcome.columns |= exposure.excess(outcome.columns, without)
        if self.with_trajectories:
            outcome.trajectories = tidy_columns(simulation, steps, simulation.lengths)
        if self.with_demonstrations:
            outcome.demonstrations = demonstration_log.demonstrations(steps["reward"])
        if agent.runs_user_code:
            outcome.controls = self._controls_to_keep(control_log.by_episode(), outcome)
            outcome.clipped = control_log.clipped()
        return outcome

    def _drive_without_task(self, agent: Agent, durations: Floats) -> dict[str, Array]:
        simulation = replace(self, template=self.template.without_task()).start()
        steps = roll_out(simulation, agent, simulation.measured_fields)
        return measure_without_task(simulation, steps, durations)

    def _controls_to_keep(self, controls: Floats, outcome: Outcome) -> dict[int, Floats]:
        """A replay does not run a user's code, so the first batch and the worst drive are kept."""
        if self.template.settings.lead_in_steps:
            return {}  # The start depends on the agent, so its controls alone repeat nothing.
        if self.episodes.start == 0:
            return {episode: controls[episode].copy() for episode in self.episodes}
        worst = measures_of(self.template.settings).severity(outcome.columns).argmax()
        return {self.episodes[worst]: controls[worst].copy()}

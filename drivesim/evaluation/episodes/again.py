"""Driving episodes again, this time keeping all that a picture needs."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from drivesim.core.types import Array, Floats, Records
from drivesim.data.drive import Drive
from drivesim.drivers.base import Agent
from drivesim.drivers.loading import load_agent
from drivesim.evaluation.episodes.batch import Batch
from drivesim.evaluation.episodes.rollout import roll_out
from drivesim.sim.settings import Settings
from drivesim.sim.trace import drive_of


class Unavailable(Agent):
    """Stands in for a user's agent in a run that was opened from disk.

    Args:
        numbers: The agent's settings. Only numbers are taken, since text could name code.
        deterministic: Whether the agent took mean actions.
    """

    def __init__(self, numbers: Mapping[str, Any], deterministic: bool) -> None:
        super().__init__()
        self.numbers = {key: x for key, x in numbers.items() if isinstance(x, int | float)}
        self.deterministic = deterministic

    def restored(self, source: Any) -> Agent:
        """Load the agent from the `source` that the user names, and set it as it was in the run."""
        agent = load_agent(source, deterministic=self.deterministic)
        options = {key: x for key, x in self.numbers.items() if key in agent.option_names}
        return agent.with_options(**options)


class Playback(Agent):
    """Repeats the kept controls `[steps, controls]` of one episode."""

    takes_any_form = False
    drives_every_place = True

    def __init__(self, controls: Floats) -> None:
        super().__init__()
        self.controls = controls

    def adapt(self, settings: Settings) -> Settings:
        return settings

    def decide(self, observations: Array, clocks: Records) -> Any:
        controls = self.controls[clocks["step"][0]].reshape(self.size, -1)
        return self.settings.action_form.encode(controls)


def drive_again(batch: Batch, episodes: Iterable[int]) -> dict[int, tuple[Drive, float]]:
    """Drive a whole batch, and return the drive and the return of some of its episodes."""
    simulation = batch.start()
    rows = [batch.episodes.index(episode) for episode in episodes]
    inner_states: dict[int, list[dict[str, Any]]] = {row: [] for row in rows}

    is_platoon = isinstance(simulation.rows_of(0), slice)

    def keep_inner_states(*_: object) -> None:
        for row, states in inner_states.items():
            states.append({} if is_platoon else agent.inner_state(row))

    with batch.driver() as agent, threadpool_limits(1):
        fields = simulation.measured_fields + simulation.drawn_fields
        steps = roll_out(simulation, agent, fields, keep_inner_states)
        if any(states[0] for states in inner_states.values()):
            # The driver looks once more, so that the last step has a belief too.
            agent.controls_for(simulation.observations)
            keep_inner_states()

    found = {}
    for row, states in inner_states.items():
        own = simulation.rows_of(row)
        samples = simulation.lengths[own].max() + 1
        drive = drive_of(simulation, own, steps[:samples, own])
        for name in states[0]:
            drive.columns[name] = np.array([state[name] for state in states[:samples]])
        drive.scenery |= agent.legend()
        found[batch.episodes[row]] = drive, float(simulation.cars["total_reward"][own].mean())
    return found

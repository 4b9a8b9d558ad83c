"""Driving episodes again, this time keeping all that a picture needs."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from drivesim.core.compiled import Array
from drivesim.data.drive import Drive
from drivesim.drivers.base import Agent
from drivesim.drivers.loading import load_agent
from drivesim.evaluation.episodes.batch import Batch
from drivesim.evaluation.episodes.rollout import roll_out
from drivesim.sim.settings import Settings
from drivesim.sim.trace import drive_of


class Unavailable(Agent):
    """Stands for a user's agent in a run that was opened from disk.

    Args:
        numbers: The numeric settings that it drove with. Others could name code, so are not kept.
        deterministic: Whether it took mean actions.
    """

    def __init__(self, numbers: Mapping[str, Any], deterministic: bool) -> None:
        super().__init__()
        self.numbers = {key: x for key, x in numbers.items() if isinstance(x, int | float)}
        self.deterministic = deterministic

    def restored(self, source: Any) -> Agent:
        """The agent that the user names for it, set as it was in the run."""
        agent = load_agent(source, deterministic=self.deterministic)
        return agent.with_options(
            **{k: x for k, x in self.numbers.items() if k in agent.option_names}
        )


class Playback(Agent):
    """Repeats the kept controls `[step, control]` of one episode."""

    takes_any_form = plans = False

    def __init__(self, controls: Array) -> None:
        super().__init__()
        self.controls = controls

    def adapt(self, settings: Settings) -> Settings:
        return settings

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> Any:
        return self.settings.action_form.encode(self.controls[clocks["step"]])


def drive_again(batch: Batch, episodes: Iterable[int]) -> dict[int, tuple[Drive, float]]:
    """The drive and the return of each of these episodes of the batch."""
    simulation = batch.start()
    states: dict[int, list[dict[str, Any]]] = {batch.episodes.index(k): [] for k in episodes}

    def watch(*_: object) -> None:
        for row, kept in states.items():
            driver, own = agent.driver_of(row)
            kept.append(driver.inner_state(own))

    with batch.driver() as agent, threadpool_limits(1):
        fields = simulation.measured_fields + simulation.drawn_fields
        steps = roll_out(simulation, agent, fields, watch)
        if any(kept[0] for kept in states.values()):  # one more look, for the last step's belief
            agent.actions_for(simulation.observations, simulation.clocks)
            watch()
    found = {}
    for row, kept in states.items():
        count = simulation.lengths[row] + 1
        drive = drive_of(simulation, row, steps[:count, row])
        drive.columns |= {name: np.array([now[name] for now in kept[:count]]) for name in kept[0]}
        drive.scenery |= agent.driver_of(row)[0].legend()
        found[batch.episodes[row]] = drive, float(simulation.cars["total_reward"][row])
    return found

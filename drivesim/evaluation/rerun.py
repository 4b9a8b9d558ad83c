"""Driving one episode again, this time keeping all that a picture needs."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from drivesim.agents.base import Agent
from drivesim.core.compiled import Array
from drivesim.drive import Drive
from drivesim.envs.settings import Settings
from drivesim.envs.trace import drive_of
from drivesim.evaluation.block import Block
from drivesim.evaluation.rollout import roll_out


class Unavailable(Agent):
    """Stands for a user's agent in a run that was opened from disk."""

    runs_user_code = True


class Playback(Agent):
    """Repeats the kept controls of one episode."""

    def __init__(self, controls: Array) -> None:
        super().__init__()
        self.controls = controls

    def adapt(self, settings: Settings) -> Settings:
        return settings

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> Any:
        controls, form = self.controls[clocks["step"]], self._env.action_form
        if form.form == "hybrid":
            return {form.control: controls[:, :1], "gaze": controls[:, 1]}
        if form.form == "discrete":
            return np.abs(form.choices - controls).sum(axis=1).argmin(keepdims=True)
        return controls


def rerun(block: Block, episode: int) -> tuple[Drive, float]:
    """The drive of one of the block's episodes, and its return."""
    simulation, row = block.start(), block.episodes.index(episode)
    minds: list[dict[str, Any]] = []
    with block.driver() as agent, threadpool_limits(1):
        fields = simulation.measured_fields + simulation.drawn_fields
        steps = roll_out(simulation, agent, fields, lambda *_: minds.append(agent.mind(row)))
        if minds[0]:  # one more look, for the belief at the last step
            agent.decide(simulation.observations, simulation.clocks)
            minds.append(agent.mind(row))
    count = simulation.lengths[row] + 1
    drive = drive_of(simulation, row, steps[:count, row])
    drive.columns |= {name: np.array([mind[name] for mind in minds[:count]]) for name in minds[0]}
    drive.scenery |= agent.legend()
    return drive, float(simulation.cars["total_reward"][row])

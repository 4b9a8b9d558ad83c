"""The one loop through which every agent drives.

Each turn runs driver → assistants → arbitrate → move → score → sense. `Simulation.advance` does all
but the first.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from drivesim.core.errors import AgentError, DrivesimError
from drivesim.core.types import Ints, Records
from drivesim.core.user_code import FAILURES, describe_failure
from drivesim.core.wiring import Call, Routine
from drivesim.drivers.base import Agent
from drivesim.sim.measures import Intervene
from drivesim.sim.simulation import Simulation
from drivesim.sim.trace import Allocate, Trace


def roll_out(
    simulation: Simulation,
    agent: Agent,
    fields: Sequence[str],
    intervene: Intervene | None = None,
    allocate: Allocate = np.empty,
) -> Records:
    """Drive every row to the end of its episode; return `fields` as records `[step, row]`.

    Entries after a row's last step, `simulation.clocks["step"]`, mean nothing. `intervene` sees
    the driver's controls at each step, and may return the recorded person's in their place. It
    must copy any controls that it keeps.
    """
    if simulation.settings.lead_in_steps:
        lead_in = simulation.lead_in()
        _drive(lead_in, agent, fields[:1], None, np.empty)
        simulation.start_after(lead_in)
    return _drive(simulation, agent, fields, intervene, allocate)


def _wire_driver(simulation: Simulation, agent: Agent) -> Iterator[Call]:
    """The calls with which the agent fills in the simulation's controls."""
    seen = simulation.observations
    if agent.settings.observe == "pixels":
        seen = simulation.observed()
        yield lambda: np.copyto(seen, simulation.observed())
    yield from agent.wire_to_env(seen, simulation.controls)


def _drive(
    simulation: Simulation,
    agent: Agent,
    fields: Sequence[str],
    intervene: Intervene | None,
    allocate: Allocate,
) -> Records:
    trace = Trace(simulation, fields, allocate)
    trace.keep()
    running = simulation.size
    step = 0
    controls: Any = None
    try:
        agent.reset(simulation)
        decision = Routine(_wire_driver(simulation, agent))
        while running:
            controls = None
            decision.run()
            controls = simulation.controls
            replaced = intervene(step, controls) if intervene else None
            running -= simulation.advance(controls if replaced is None else replaced)
            if replaced is not None:
                simulation.clocks["person_drove"] = True
            step += 1
            trace.keep()
    except FAILURES as error:
        if not agent.runs_user_code or isinstance(error, AgentError):
            raise
        raise _blame(agent, error, step, simulation.clocks["episode"], controls) from error
    return trace.steps


def _blame(
    agent: Agent, error: BaseException, step: int, episodes: Ints, controls: Any
) -> AgentError:
    if controls is not None and not (sound := np.isfinite(controls).all(axis=1)).all():
        episodes = episodes[~sound][:1]
    where = f"episode {episodes[0]}"
    if len(episodes) > 1:
        where += f" (in a batch of {len(episodes)})"
    what = str(error) if isinstance(error, DrivesimError) else describe_failure(error)
    return AgentError(f"your agent {agent.name} failed at step {step} of {where}: {what}")

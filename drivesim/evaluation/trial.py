"""A trial: agents, a scenario and a set of episodes, checked and cut into blocks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from drivesim.agents.base import Agent
from drivesim.agents.loading import load_agent, with_options
from drivesim.agents.optimal import Optimal
from drivesim.drive import LANE_KEEPING
from drivesim.envs.registered import SIMULATIONS
from drivesim.envs.settings import Settings
from drivesim.envs.simulation import Simulation, check_count, check_seed
from drivesim.errors import DrivesimError, unknown
from drivesim.evaluation.block import Block, block_size, has_person
from drivesim.evaluation.statistics import Grouping

DEFAULT_EPISODES = 1000
MAX_EPISODES = 20_000_000
YARDSTICKS = ("lqg-road", "lqg-optimal")


@dataclass
class Entrant:
    """An agent with the settings that it drives under."""

    agent: Agent
    settings: Settings

    @classmethod
    def of(cls, agent: Agent, settings: Settings) -> "Entrant":
        agent.check(settings)
        return cls(agent, agent.adapt(settings))

    @cached_property
    def template(self) -> Simulation:
        simulation = SIMULATIONS[self.settings.scenario](self.settings, 1)
        if has_person(self.settings):
            simulation.configure(through_contact=True)  # so that ADE covers the whole window
        if not self.agent.runs_user_code:
            self.agent.reset(simulation)  # plans once, for the copies in all blocks
        return simulation

    def block(self, seed: int, episodes: range, **rest: Any) -> Block:
        return Block(self.template, self.agent, seed, episodes, **rest)


def load_agents(agents: Any, deterministic: bool) -> dict[str, Agent]:
    """From one agent, a list of them, or a mapping from the names to show."""
    if isinstance(agents, Mapping):
        loaded = [
            (str(name), load_agent(a, deterministic=deterministic)) for name, a in agents.items()
        ]
    else:
        listed = agents if isinstance(agents, list | tuple) else [agents]
        loaded = [(a.name, a) for a in (load_agent(a, deterministic=deterministic) for a in listed)]
    if not loaded:
        raise DrivesimError("name at least one agent, as in --agent slqg; drivesim list shows them")
    named: dict[str, Agent] = {}
    for name, agent in loaded:
        agent.name = name if name not in named else f"{name} ({len(named) + 1})"
        named[agent.name] = agent
    return named


def _apply_driver_settings(
    agents: dict[str, Agent], options: Mapping[str, Any]
) -> dict[str, Agent]:
    """Each setting goes to the agents that have it."""
    known = {key for agent in agents.values() for key in agent.options_type.model_fields}
    for key in options.keys() - known:
        raise unknown("driver setting", key, sorted(known))
    applied = {}
    for name, agent in agents.items():
        own = {
            key: value for key, value in options.items() if key in agent.options_type.model_fields
        }
        applied[name] = with_options(agent, own) if own else load_agent(agent)
    return applied


class Trial:
    def __init__(
        self,
        scenario: str,
        keywords: Mapping[str, Any],
        agents: dict[str, Agent],
        episodes: int | None,
        seed: int,
    ) -> None:
        keywords = dict(keywords)
        options = keywords.pop("driver", {})
        if not isinstance(options, Mapping):
            raise DrivesimError("driver settings look like driver.switch_cost=3")
        self.settings = settings = SIMULATIONS[scenario].settings_type.checked(keywords)
        self.seed = check_seed(seed)
        if episodes is None:
            recorded = settings.data is not None and not settings.data.is_lead_profile
            episodes = (
                len(settings.windows.starts) if settings.windows and recorded else DEFAULT_EPISODES
            )
        self.episodes = check_count("episodes", episodes, 1, MAX_EPISODES)
        agents = _apply_driver_settings(agents, options)
        self.names = list(agents)
        self.entrants = {name: Entrant.of(agent, settings) for name, agent in agents.items()}
        self.yardsticks = self._add_yardsticks()

    def _add_yardsticks(self) -> list[str]:
        """The two ends of the score's scale drive too, if a user's agent or the optimum does."""
        agents = [entrant.agent for entrant in self.entrants.values()]
        wanted = any(agent.runs_user_code or isinstance(agent, Optimal) for agent in agents)
        if not (wanted and self.settings.scenario == LANE_KEEPING and self.settings.has_task):
            return []
        try:
            ends = [Entrant.of(load_agent(name), self.settings) for name in YARDSTICKS]
        except DrivesimError:  # there is no optimal controller for these settings
            return []
        names = []
        for end in ends:
            same = [
                n for n, entrant in self.entrants.items() if type(entrant.agent) is type(end.agent)
            ]
            names.append(same[0] if same else f"{end.agent.name} (yardstick)")
            self.entrants.setdefault(names[-1], end)
        return names

    @cached_property
    def grouping(self) -> Grouping:
        """The coarsest level of a recording that has several members; else single episodes."""
        episodes, data, windows = (
            np.arange(self.episodes),
            self.settings.data,
            self.settings.windows,
        )
        if data is None or windows is None or (data.is_lead_profile and len(windows.starts) == 1):
            return Grouping.of(episodes, "episodes")
        window = episodes % len(windows.starts)
        recorded = windows.episodes[window]
        levels = {"drivers": data.people[recorded]} if data.drivers else {}
        for unit, labels in (levels | {"recorded episodes": data.drives[recorded]}).items():
            if labels.min() < labels.max():
                return Grouping.of(labels, unit)
        return Grouping.of(window, "windows")

    @property
    def spans(self) -> list[range]:
        size = block_size(self.settings)
        return [
            range(first, min(first + size, self.episodes))
            for first in range(0, self.episodes, size)
        ]

    def blocks(self, *, trajectories: bool = False, fresh: bool = False) -> Iterator[Block]:
        """A user's own object drives the first block, unless all are to get a `fresh` copy."""
        for name, entrant in self.entrants.items():
            spans = self.spans
            portable = entrant.agent.portable() if fresh or len(spans) > 1 else entrant.agent
            for span in spans:
                yield Block(
                    entrant.template,
                    portable if fresh or span.start else entrant.agent,
                    self.seed,
                    span,
                    self.grouping.groups[span.start : span.stop],
                    self.grouping.size,
                    trajectories and name in self.names,
                )

"""A comparison: agents, a scenario and a set of episodes, checked and cut into batches."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError, unknown
from drivesim.drivers.base import Agent
from drivesim.drivers.loading import load_agent
from drivesim.drivers.registry import drivers
from drivesim.evaluation.episodes.batch import Batch, batch_size
from drivesim.evaluation.scoring.statistics import Grouping
from drivesim.sim.scenario import scenario_named
from drivesim.sim.settings import Settings
from drivesim.sim.simulation import Simulation, check_count, check_seed

DEFAULT_EPISODES = 1000
MAX_EPISODES = 20_000_000


@dataclass
class Participant:
    """An agent with the settings that it drives under."""

    agent: Agent
    settings: Settings

    @classmethod
    def of(cls, agent: Agent, settings: Settings, *, teaching: bool = False) -> Participant:
        """Check the agent against a scenario's settings, and give it its own form of them.

        One who is `teaching` a learner drives in the form that was asked for.
        """
        agent.check(settings)
        asked = settings.model_fields_set & settings.forms.keys() if teaching else ()
        own = agent.adapt(settings).replace(**{key: getattr(settings, key) for key in asked})
        return cls(agent, own)

    @cached_property
    def template(self) -> Simulation:
        """A simulation whose tables all of this agent's batches share."""
        simulation = scenario_named(self.settings.scenario).simulation(self.settings, 1)
        simulation.prepare_for_scoring(person_drives=self.agent.is_person)
        if not self.agent.runs_user_code:
            self.agent.reset(simulation)  # plans once, for the copies in all batches
        return simulation

    def batch(self, seed: int, episodes: range) -> Batch:
        """These episodes of a seed, ready to drive."""
        return Batch(self.template, self.agent, seed, episodes)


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
        raise DrivesimError("name at least one agent, as in --agent NAME; drivesim list shows them")
    named: dict[str, Agent] = {}
    for name, agent in loaded:
        agent.name = name if name not in named else f"{name} ({len(named) + 1})"
        named[agent.name] = agent
    return named


def _apply_driver_settings(
    agents: dict[str, Agent], options: Mapping[str, Any]
) -> dict[str, Agent]:
    """Each setting goes to the agents that have it."""
    known = {key for agent in agents.values() for key in agent.option_names}
    for key in options.keys() - known:
        raise unknown("driver setting", key, sorted(known))
    applied = {}
    for name, agent in agents.items():
        own = {key: value for key, value in options.items() if key in agent.option_names}
        applied[name] = agent.with_options(**own)
    return applied


class Comparison:
    """Some agents, and the episodes that they all drive.

    `names` are the agents that the user gave, `shown` those with a column in the tables, and
    `participants` all who drive.
    """

    def __init__(
        self,
        scenario: str,
        keywords: Mapping[str, Any],
        agents: dict[str, Agent],
        episodes: int | None,
        seed: int,
        *,
        teaching: bool = False,
    ) -> None:
        keywords, self.teaching = dict(keywords), teaching
        options = keywords.pop("driver", {})
        if not isinstance(options, Mapping):
            raise DrivesimError("driver settings look like driver.switch_cost=3")
        self.settings = settings = scenario_named(scenario).simulation.settings_type.checked(
            keywords
        )
        self.seed = check_seed(seed)
        if episodes is None:
            episodes = (
                len(settings.windows.starts)
                if settings.windows and settings.has_person
                else DEFAULT_EPISODES
            )
        self.episodes = check_count("episodes", episodes, 1, MAX_EPISODES)
        agents = _apply_driver_settings(agents, options)
        self.names = list(agents)
        self.participants = {
            name: Participant.of(agent, settings, teaching=teaching)
            for name, agent in agents.items()
        }
        self._refuse_unused_truth()
        self.person = self._add_people()
        self.shown = list(dict.fromkeys([*self.names, *filter(None, [self.person])]))
        self.yardsticks = self._add_yardsticks()
        self.companions = (
            {}
            if settings.assist is None
            else {name: self._add_companions(name) for name in self.names}
        )

    def _refuse_unused_truth(self) -> None:
        forms = [participant.settings for participant in self.participants.values()]
        if self.settings.shows_true_state and not any(form.shows_true_state for form in forms):
            raise DrivesimError(
                f"the true state is for your own agents; {self.names[0]} reads the noisy sensors"
            )

    def _add(self, agent: Agent, suffix: str) -> str:
        """The name of the participant of this agent's class, which joins if there is none."""
        for name, participant in self.participants.items():
            if type(participant.agent) is type(agent):
                return name
        name = agent.name + suffix * (bool(suffix.strip()) or agent.name in self.participants)
        self.participants[name] = Participant.of(agent, self.settings)
        return name

    def _add_people(self) -> str | None:
        """The recorded people get a column in every table made with their data."""
        if not self.settings.has_person:
            return None
        return self._add(next(d for d in drivers().values() if d.agent.is_person).build(), " ")

    def _add_companions(self, name: str) -> tuple[str, str]:
        """An assisted agent also drives without assistance, and with it in ordinary driving."""
        agent, ordinary = self.participants[name].agent, self.settings.in_ordinary_driving()
        names = f"{name} (unassisted)", name if ordinary is self.settings else f"{name} (ordinary)"
        for label, settings in zip(names, (self.settings.unassisted(), ordinary), strict=True):
            if label != name:
                self.participants[label] = Participant.of(agent.with_options(), settings)
        return names

    def _add_yardsticks(self) -> list[str]:
        """The two ends of the score's scale drive too, if a user's agent or the optimum does."""
        own = (d for d in drivers().values() if d.agent.scenario == self.settings.scenario)
        ends = {driver.score: driver for driver in own if driver.score is not None}
        has_choice = self.settings.has_task and self.settings.glances == "agent"
        if not (ends and has_choice and self.settings.own_reward is None):
            return []
        agents = [participant.agent for participant in self.participants.values()]
        if not any(agent.runs_user_code or agent.is_scored for agent in agents):
            return []
        try:
            return [self._add(ends[score].build(), " (yardstick)") for score in (0, 1)]
        except DrivesimError:  # there is no optimal controller for these settings
            return []

    def has_own_senses(self, name: str) -> bool:
        """Whether an agent drives with other sensor noise than the scenario's."""
        return self.participants[name].settings.noise_by_target != self.settings.noise_by_target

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
        """The episodes of each batch."""
        size = batch_size(self.settings)
        return [
            range(first, min(first + size, self.episodes))
            for first in range(0, self.episodes, size)
        ]

    def batches(self, *, trajectories: bool = False, fresh: bool = False) -> Iterator[Batch]:
        """A user's own object drives the first batch, unless all are to get a `fresh` copy."""
        for name, participant in self.participants.items():
            spans = self.spans
            portable = (
                participant.agent.portable() if fresh or len(spans) > 1 else participant.agent
            )
            for span in spans:
                yield Batch(
                    participant.template,
                    portable if fresh or span.start else participant.agent,
                    self.seed,
                    span,
                    self.grouping.groups[span.start : span.stop],
                    self.grouping.size,
                    trajectories and name in self.names,
                    self.settings.has_person and name in self.names,
                    self.teaching and name in self.names,
                )

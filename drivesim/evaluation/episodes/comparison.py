"""A comparison: agents, a scenario and a set of episodes, checked and cut into batches."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from drivesim.core.counts import check_count, check_seed
from drivesim.core.errors import DrivesimError, unknown
from drivesim.drivers.base import Agent
from drivesim.drivers.loading import in_lineup, load_agent
from drivesim.drivers.registry import drivers
from drivesim.drivers.users.wrapped import Wrapped
from drivesim.evaluation.episodes.batch import Batch, batch_spans
from drivesim.evaluation.names import unused_name
from drivesim.evaluation.scoring.statistics import UNITS_TO_SPAN, Grouping
from drivesim.sim.needs import Need, idle_settings
from drivesim.sim.scenario import scenario_named
from drivesim.sim.settings import Settings
from drivesim.sim.simulation import Simulation

MAX_EPISODES = 20_000_000


def _is_named_in_full(settings: Any) -> bool:
    """Whether a list names the driver of every car, and so leaves none to the evaluated agent."""
    return isinstance(getattr(settings, "lineup", None), list) and not settings.has_free_places


@dataclass
class Participant:
    """An agent with the settings that it drives under."""

    agent: Agent
    settings: Settings

    @classmethod
    def of(cls, agent: Agent, settings: Settings, *, demonstrates: bool = False) -> Participant:
        """Check an agent against the settings, and give it its form of observations and actions.

        An agent that `demonstrates` for a learner keeps the form that the user asked for.
        """
        agent = in_lineup(agent, settings)
        agent.check(settings)
        own = agent.adapt(settings)
        if demonstrates:
            asked = settings.model_fields_set & settings.forms.keys()
            own = own.replace(**{key: getattr(settings, key) for key in asked})
        return cls(agent, own)

    @cached_property
    def template(self) -> Simulation:
        """A simulation whose tables all of this agent's batches share."""
        simulation = scenario_named(self.settings.scenario).simulation(self.settings, 1)
        simulation.prepare_for_scoring(person_drives=self.agent.is_person)
        if not self.agent.runs_user_code:
            self.agent.reset(simulation)  # The agent plans once, for its copies in all batches.
        return simulation

    def batch(self, seed: int, episodes: range) -> Batch:
        """These episodes of a seed, ready to drive."""
        return Batch(self.template, self.agent, seed, episodes)


class Companions(NamedTuple):
    """The participants that drive for an agent without its assistance, and in ordinary driving."""

    unassisted: str | None
    ordinary: str


def _heeds_deterministic(agent: Agent) -> bool:
    """Whether an agent can be told to take mean actions, which a plain function cannot."""
    if agent.parts:
        return any(map(_heeds_deterministic, agent.parts))
    return not isinstance(agent, Wrapped) or hasattr(agent.target, "predict")


def load_agents(agents: Any, deterministic: bool) -> dict[str, Agent]:
    """Agents by the names to show, from one agent, a list of them, or a mapping from names."""
    if isinstance(agents, Mapping):
        loaded = [load_agent(agent, deterministic=deterministic) for agent in agents.values()]
        wanted = [str(name) for name in agents]
    else:
        listed = agents if isinstance(agents, list | tuple) else [agents]
        loaded = [load_agent(agent, deterministic=deterministic) for agent in listed]
        wanted = [agent.name for agent in loaded]
    if not loaded:
        raise DrivesimError("name at least one agent, as in --agent NAME; drivesim list shows them")
    if deterministic and not any(map(_heeds_deterministic, loaded)):
        raise DrivesimError(
            f"--deterministic cannot act on {wanted[0]}, which decides for itself whether it draws "
            "its actions; it is for drivesim's drivers, and for agents with a predict method"
        )
    named: dict[str, Agent] = {}
    for position, (name, agent) in enumerate(zip(wanted, loaded, strict=True), 1):
        agent.name = unused_name(name, {*wanted, *named}, position) if name in named else name
        named[agent.name] = agent
    return named


def _with_driver_settings(agents: dict[str, Agent], options: object) -> dict[str, Agent]:
    """Copies of the agents, in which each driver setting is given to the agents that have it."""
    if not isinstance(options, Mapping):
        raise DrivesimError("driver settings look like driver.switch_cost=3")
    known = {key for agent in agents.values() for key in agent.option_names}
    if unknown_keys := [key for key in options if key not in known]:
        raise unknown("driver setting", unknown_keys[0], sorted(known))
    applied = {}
    for name, agent in agents.items():
        own = {key: value for key, value in options.items() if key in agent.option_names}
        applied[name] = agent.with_options(**own)
    return applied


def _with_sampled_windows(settings: Settings, episodes: int, seed: int) -> Settings:
    """Shuffle a recording's windows, unless the episodes drive each of them equally often.

    In their own order, the first drivers of the recording would count more than the others.
    """
    if settings.windows is None or "window_seed" in settings.model_fields_set:
        return settings
    if episodes % len(settings.windows.starts) == 0:
        return settings
    return settings.replace(window_seed=seed)


class Comparison:
    """Some agents, and the episodes that they all drive.

    Args:
        scenario: The scenario's name.
        keywords: The scenario's settings, and under `driver` those of the agents.
        agents: The agents by name, as `load_agents` gives them.
        episodes: How many, or None for the default.
        seed: Decides the episodes.
        demonstrates: Whether the agents' steps are kept for a Minari dataset.

    Attributes:
        names: The agents that the user gave.
        person: The recorded people, if the run has a recording of them.
        shown: The agents that have a column in the tables.
        yardsticks: The agents whose returns are 0 and 1 on the scale of the score, if there is one.
        companions: Each agent's drives without assistance and in ordinary driving, if needed.
        participants: All of the above, by name.
        idle: The user's settings that act for none of the named agents, with what each needs.
        acting: The user's other settings.
    """

    def __init__(
        self,
        scenario: str,
        keywords: Mapping[str, Any],
        agents: dict[str, Agent],
        episodes: int | None,
        seed: int,
        *,
        demonstrates: bool = False,
    ) -> None:
        env_keywords = {key: value for key, value in keywords.items() if key != "driver"}
        settings = scenario_named(scenario).simulation.settings_type.checked(env_keywords)
        if episodes is None:
            episodes = settings.usual_episodes
        self.seed = check_seed(seed)
        self.episodes = check_count("episodes", episodes, 1, MAX_EPISODES)
        self.settings = _with_sampled_windows(settings, self.episodes, self.seed)
        self.demonstrates = demonstrates

        agents = {name: in_lineup(agent, settings) for name, agent in agents.items()}
        if len(agents) == 1 and _is_named_in_full(settings):
            agents = {"lineup": next(iter(agents.values()))}
        agents = _with_driver_settings(agents, keywords.get("driver", {}))
        self.names = list(agents)
        self.participants = {
            name: Participant.of(agent, self.settings, demonstrates=demonstrates)
            for name, agent in agents.items()
        }
        self._refuse_unused_true_state()
        self._refuse_assisted_person()
        self._find_idle(env_keywords, list(keywords.get("driver", {})))

        self.person = self._add_person()
        self.shown = list(self.participants)
        self.yardsticks = self._add_yardsticks()
        self.companions: dict[str, Companions] = {}
        if self.settings.needs_ordinary_driving:
            self._add_companions()

    def _find_idle(self, keywords: Mapping[str, Any], options: list[str]) -> None:
        """Sort the user's settings into those that act for some agent, and those that do not."""
        named = list(self.participants.values())
        asked = self.settings.asked(keywords)
        conditions = (
            [*variant.needs(), *self._needs_of_forms(participant)]
            for participant in named
            for variant in participant.settings.variants
        )
        read_by_agents = {key for one in named for key in one.agent.settings_read}
        self.idle = idle_settings([key for key in asked if key not in read_by_agents], conditions)
        conditions = (
            needs for one in named for needs in one.agent.needs_under(one.settings, options)
        )
        idle_options = idle_settings(options, conditions)
        self.idle |= {f"driver.{name}": what for name, what in idle_options.items()}
        self.acting = {*asked, *(f"driver.{name}" for name in options)} - self.idle.keys()

    def _needs_of_forms(self, participant: Participant) -> Iterator[Need]:
        """A built-in driver takes its own form of observations and actions, whatever is set."""
        for key in self.settings.forms:
            is_taken = getattr(participant.settings, key) == getattr(self.settings, key)
            yield Need((key,), is_taken, "an agent of your own, or --minari")

    def _refuse_unused_true_state(self) -> None:
        is_used = any(one.settings.shows_true_state for one in self.participants.values())
        if self.settings.shows_true_state and not is_used:
            raise DrivesimError(
                f"the true state is for your own agents; {self.names[0]} reads the noisy sensors"
            )

    def _refuse_assisted_person(self) -> None:
        people = [name for name, one in self.participants.items() if one.agent.is_person]
        if people and self.settings.assist is not None:
            raise DrivesimError(
                f"assistance cannot act on {people[0]}, who keeps to the recorded path; name only "
                "other agents, and the table will show the recorded people beside them"
            )

    def _add(self, name: str, agent: Agent, settings: Settings) -> str:
        """Add a participant that the user did not name, and return the name that it got."""
        name = unused_name(name, self.participants)
        self.participants[name] = Participant.of(agent, settings)
        return name

    def _add_unless_present(self, name: str, agent: Agent) -> str:
        """The name under which this agent, with exactly these options, takes part."""
        for present, participant in self.participants.items():
            if participant.agent.fingerprint() == agent.fingerprint():
                return present
        return self._add(name, agent, self.settings)

    def _add_person(self) -> str | None:
        """The recorded people get a column in every table that is made with their data."""
        if not self.settings.has_person:
            return None
        for name, participant in self.participants.items():
            if participant.agent.is_person:
                return name
        person = next(driver for driver in drivers().values() if driver.agent.is_person)
        return self._add(person.name, person.build(), self.settings)

    def _add_companions(self) -> None:
        """Each agent also drives in ordinary driving, and without any assistance that it has."""
        ordinary = self.settings.in_ordinary_driving()
        for name in self.names:
            agent = self.participants[name].agent
            unassisted_name = None
            if self.settings.assist is not None:
                unassisted = self.settings.unassisted()
                unassisted_name = self._add(
                    f"{name} (unassisted)", agent.with_options(), unassisted
                )
            ordinary_name = name
            if ordinary is not self.settings:
                ordinary_name = self._add(f"{name} (ordinary)", agent.with_options(), ordinary)
            self.companions[name] = Companions(unassisted_name, ordinary_name)

    def _add_yardsticks(self) -> list[str]:
        """The two ends of the score's scale drive too, if a user's agent or the optimum does."""
        settings = self.settings
        ends = {
            driver.score: driver
            for driver in drivers().values()
            if driver.score is not None and driver.agent.scenario == settings.scenario
        }
        agents = [participant.agent for participant in self.participants.values()]
        is_wanted = any(agent.runs_user_code or agent.is_scored for agent in agents)
        agents_move_eyes = settings.has_task and settings.glances == "agent"
        if not (ends and is_wanted and agents_move_eyes and settings.own_reward is None):
            return []
        try:
            return [
                self._add_unless_present(f"{driver.name} (yardstick)", driver.build())
                for driver in (ends[0], ends[1])
            ]
        except DrivesimError:  # There is no optimal controller for these settings.
            return []

    def has_own_senses(self, name: str) -> bool:
        """Whether an agent drives with other sensor noise than the scenario's."""
        return self.participants[name].settings.noise_by_target != self.settings.noise_by_target

    @cached_property
    def grouping(self) -> Grouping:
        """The independent units.

        These are a recording's drivers, its drives or its windows, whichever is the first of which
        there are several. Without a recording they are the episodes.
        """
        episodes = np.arange(self.episodes)
        data, windows = self.settings.data, self.settings.windows
        if data is None or windows is None or (data.is_lead_profile and len(windows.starts) == 1):
            return Grouping.of(episodes, "episodes")
        window = episodes % len(windows.starts)
        if self.settings.repeats_leads and len(windows.starts) < UNITS_TO_SPAN:
            return Grouping.of(episodes // len(windows.starts), "rounds through the recorded leads")
        recorded = windows.episodes[window]
        levels = {"drivers": data.people[recorded]} if data.drivers else {}
        levels["cases" if self.settings.drives_cases else "recorded episodes"] = data.drives[
            recorded
        ]
        weights = None
        if data.weights is not None or self.settings.drives_cases:
            # A window's weight is shared among its episodes, however often it is driven.
            own = 1.0 if data.weights is None else data.weights[recorded]
            weights = own / np.bincount(window)[window]
        for unit, labels in levels.items():
            if labels.min() < labels.max():
                return Grouping.of(labels, unit, weights)
        return Grouping.of(window, "windows", weights)

    @property
    def spans(self) -> list[range]:
        """The episodes of each batch."""
        return batch_spans(self.settings, self.episodes)

    @property
    def drive_count(self) -> int:
        """How many episodes all participants drive together."""
        return self.episodes * len(self.participants)

    def batches(self, *, trajectories: bool = False, fresh: bool = False) -> Iterator[Batch]:
        """The batches of each participant in turn.

        Args:
            trajectories: Keep every step of the agents that the user named.
            fresh: Give every batch a copy of a user's agent. Otherwise the user's own object drives
                the first batch.
        """
        spans = self.spans
        for name, participant in self.participants.items():
            agent = participant.agent
            portable = agent.portable() if fresh or len(spans) > 1 else agent
            is_named = name in self.names
            compares_without_task = self.settings.compares_without_task and not agent.is_person
            for span in spans:
                yield Batch(
                    participant.template,
                    portable if fresh or span.start > 0 else agent,
                    self.seed,
                    span,
                    groups=self.grouping.of_episodes(slice(span.start, span.stop)),
                    with_trajectories=is_named and trajectories,
                    against_person=is_named and self.settings.has_person,
                    against_no_task=is_named and compares_without_task,
                    with_demonstrations=is_named and self.demonstrates,
                )

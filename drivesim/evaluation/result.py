"""What `evaluate` returns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.registry import provided
from drivesim.core.types import Array, Floats, Ints
from drivesim.core.user_code import names_code
from drivesim.data.drive import Drive
from drivesim.drivers.base import Agent
from drivesim.drivers.loading import load_agent
from drivesim.drivers.registry import drivers
from drivesim.evaluation.episodes.again import Playback, Unavailable, drive_again
from drivesim.evaluation.episodes.batch import batch_spans
from drivesim.evaluation.episodes.comparison import Participant
from drivesim.evaluation.notes import Note
from drivesim.evaluation.reported import Reported, frame_of, summary_rows
from drivesim.evaluation.scoring.scores import Scores
from drivesim.sim.settings import Settings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FIRST_KEPT = 5
"""How many of its first episodes a run directory stores whole, besides worst and typical."""


@dataclass
class AgentRecord:
    """What is kept of one agent besides its numbers.

    Attributes:
        participant: The agent, and the settings that it drove under.
        worst: The number of its worst episode.
        typical: The number of a typical episode.
        controls: For a user's agent, the controls `[steps, controls]` of some episodes.
        glance_counts: Counts of its whole glances, `[targets, length in steps]`.
        drives: The episodes that are kept whole.
        unrepeatable: The episodes that were to be kept whole, but could not be driven again.
    """

    participant: Participant
    worst: int
    typical: int
    controls: Mapping[int, Floats]
    glance_counts: Ints | None
    drives: dict[int, Drive] = field(default_factory=dict)
    unrepeatable: set[int] = field(default_factory=set)


@dataclass(repr=False)
class Result(Reported):
    """What `evaluate` found. It prints as its tables.

    Attributes:
        report: The content of `summary.json`.
        settings: The scenario's settings.
        records: What is kept of each agent besides its numbers.
        columns: The measures of each episode, by agent. `episodes` has them as a DataFrame.
        notes: The remarks below the tables, each with its kind.
        distributions: With `data`, each agent's counts of headways and so on, by bin.
        scores: Each agent's metrics in the form that paired contrasts are made from.

    Example:
        result = drivesim.evaluate("car-following", ["aida", "idm"])
        result.summary, result.differences, result.episodes  # DataFrames
        result.drive("worst", "aida")["gap"]  # m, at each step
    """

    tolerance: ClassVar[float] = 1e-5  # relative, on the return of an episode that is driven again

    settings: Settings
    records: dict[str, AgentRecord]
    columns: Mapping[str, Mapping[str, Array]]
    notes: Sequence[Note] = ()
    distributions: Mapping[str, Mapping[str, Floats]] = field(default_factory=dict)
    scores: Mapping[str, Scores] = field(default_factory=dict)

    def figures(self) -> dict[str, Figure]:
        """The report's figures of all episodes together, by name."""
        return provided("run figures")(self)

    @property
    def differences(self) -> pd.DataFrame:
        """Each `agent` minus the agent in the column `minus`, paired on the shared episodes."""
        rows = []
        for pair in self.report["differences"]:
            rows += summary_rows({pair["agent"]: pair["metrics"]}, minus=pair["minus"])
        return frame_of(rows)

    @property
    def by_position(self) -> pd.DataFrame:
        """For a platoon, one row per agent, `metric` and `car`. Car 0 is the lead."""
        if "by_position" not in self.report:
            raise DrivesimError("only the scenario platoon has positions")
        return frame_of(
            [
                {"agent": agent, "metric": metric, "car": car, **estimate}
                for agent, metrics in self.report["by_position"].items()
                for metric, estimates in metrics.items()
                for car, estimate in enumerate(estimates)
            ]
        )

    @property
    def rate(self) -> int:
        """Steps per second."""
        return self.settings.rate

    @property
    def weights(self) -> Floats:
        """Each episode's weight in the recording, or 1 if there is none. `[episodes]`"""
        episodes = np.arange(self.report["episodes"])
        return self._places_in_recording(episodes).get("weight", np.ones(len(episodes)))

    @property
    def glance_counts(self) -> dict[str, Ints]:
        """Counts of each agent's whole glances, `[targets, length in steps]`."""
        return {
            name: record.glance_counts
            for name, record in self.records.items()
            if record.glance_counts is not None
        }

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """One row per agent and episode."""
        import pandas as pd

        return pd.concat(map(pd.DataFrame, self.episode_chunks()), ignore_index=True)

    def episode_chunks(self, size: int = 100_000) -> Iterator[dict[str, Any]]:
        """The columns of `episodes`, for at most `size` rows at a time."""
        count = self.report["episodes"]
        for name, columns in self.columns.items():
            for first in range(0, count, size):
                episodes = np.arange(first, min(first + size, count))
                labels = {"agent": [name] * len(episodes), "episode": episodes}
                measures = {key: values[first : first + size] for key, values in columns.items()}
                yield labels | self._places_in_recording(episodes) | measures

    def _places_in_recording(self, episodes: Ints) -> dict[str, Any]:
        """The recorded episode, the driver and the time at which each episode's window begins."""
        data, windows = self.settings.data, self.settings.windows
        if data is None or windows is None:
            return {}
        window = episodes % len(windows.starts)
        recorded = windows.episodes[window]
        places: dict[str, Any] = {"recording": [data.names[index] for index in recorded]}
        if data.drivers:
            places["driver"] = [data.drivers[index] for index in recorded]
        if data.weights is not None:
            places["weight"] = data.weights[recorded]
        return places | {"window_start": windows.starts[window]}

    def pick(self, episode: int | str, agent: str | None = None) -> int:
        """An episode's number, given that number or an agent's "worst" or "typical"."""
        record = self.records[agent if agent in self.records else self._first_agent]
        named = {"worst": record.worst, "typical": record.typical}
        if episode in named:
            return named[str(episode)]
        if not str(episode).removeprefix("-").isdecimal():
            raise unknown("episode", episode, [*named, "a number"])
        if not 0 <= int(episode) < self.report["episodes"]:
            raise DrivesimError(
                f"there is no episode {episode}; they run from 0 to {self.report['episodes'] - 1}"
            )
        return int(episode)

    def drives(self, episode: int | str = "worst", agents: Sequence[Any] = ()) -> list[Drive]:
        """One episode in full, for each of some agents.

        Args:
            episode: A number, or the "worst" or a "typical" episode of the first of `agents`.
            agents: The run's own by name, or any other agents. By default, the run's first.
        """
        named = [self._name_and_source(agent) for agent in agents or [None]]
        number = self.pick(episode, named[0][0])
        title = f"episode {number}"
        if episode in ("worst", "typical"):
            title += f" ({episode})"
        return [
            replace(self._drive(name, source, number), agent=name, title=title)
            for name, source in named
        ]

    def drive(self, episode: int | str = "worst", agent: Any = None) -> Drive:
        """One episode in full for one agent; see `drives`."""
        return self.drives(episode, [agent])[0]

    def unassisted(self, episode: int | str = "worst", agent: Any = None) -> Drive:
        """One episode in full, as an agent drives it without the run's assistance."""
        if self.settings.assist is None:
            raise DrivesimError("this run had no assistance to leave out")
        name, source = self._name_and_source(agent)
        number = self.pick(episode, name)
        driver = self._agent_of_run(name, source) if name in self.records else source
        if driver is None:
            raise DrivesimError(
                f"{name} is your own code, which a run directory never runs by itself; "
                + (f"add --agent {name}" if names_code(name) else "replay the result in Python")
            )
        settings = self.settings.unassisted()
        self._check_drivable(settings, name)
        participant = Participant.of(driver.with_options(), settings)
        batch = participant.batch(self.report["seed"], self._batch_of(number))
        drive, _ = drive_again(batch, [number])[number]
        return replace(drive, agent="unassisted", title=f"episode {number}")

    def keep_drives(self) -> None:
        """Keep the whole drives of each agent's worst, typical and first few episodes.

        An episode that cannot be driven again as it was is left out, with a note.
        """
        first = range(min(FIRST_KEPT, self.report["episodes"]))
        for name, record in self.records.items():
            wanted = {*first, record.worst, record.typical} - record.drives.keys()
            for batch in {self._batch_of(episode) for episode in wanted}:
                episodes = [episode for episode in sorted(wanted) if episode in batch]
                with suppress(DrivesimError):  # The user's code may fail when it runs again.
                    record.drives |= self._repeated(name, None, episodes)
            record.unrepeatable = wanted - record.drives.keys()
            if record.unrepeatable:
                self._add_note(
                    f"Some episodes of {name} came out differently when they were driven again, so "
                    "they cannot be replayed. The figures hold. Your code may remember earlier "
                    "episodes, or draw from a generator of its own that the seed does not decide."
                )

    def _add_note(self, text: str) -> None:
        self.notes = [*self.notes, Note("replay", text)]
        self.report["notes"].append(text)

    @property
    def _first_agent(self) -> str:
        return next(iter(self.records))

    def _name_and_source(self, agent: Any) -> tuple[str, Any]:
        """An agent's name, and what the caller has given us to load the agent from, if anything."""
        if agent is None:
            return self._first_agent, None
        if isinstance(agent, str):
            if agent in self.records:
                return agent, agent if names_code(agent) else None
            if not (
                agent in drivers() or "+" in agent or names_code(agent) or Path(agent).exists()
            ):
                raise unknown("agent", agent, [*self.records, *drivers()])
        loaded = load_agent(agent, deterministic=self.report["deterministic"])
        return loaded.name, loaded

    def _agent_of_run(self, name: str, source: Any) -> Agent | None:
        """One of the run's agents, or None if it is stored code that the caller has not named."""
        agent = self.records[name].participant.agent
        if not isinstance(agent, Unavailable):
            return agent
        return None if source is None else agent.restored(source)

    def _batch_of(self, episode: int) -> range:
        """An episode's whole batch drives again, since matrix products round by a batch's shape."""
        spans = batch_spans(self.settings, self.report["episodes"])
        return spans[episode // len(spans[0])]

    def _drive(self, name: str, source: Any, episode: int) -> Drive:
        if name not in self.records:
            self._check_drivable(self.settings, self._first_agent)
            participant = Participant.of(source, self.settings)
            batch = participant.batch(self.report["seed"], range(episode, episode + 1))
            return drive_again(batch, [episode])[episode][0]

        record = self.records[name]
        if episode in record.drives:
            return record.drives[episode]
        if repeated := self._repeated(name, source, [episode]):
            return repeated[episode]
        is_unavailable = isinstance(record.participant.agent, Unavailable) and source is None
        if is_unavailable and episode not in record.controls:
            reference = name if names_code(name) else "file.py:name"
            raise DrivesimError(
                f"the actions of episode {episode} were not kept, and a run directory never runs "
                f"code by itself; to run it, add --agent {reference}"
            )
        raise DrivesimError(
            f"{name} no longer drives episode {episode} as it did in this run, "
            f"{self._why_episodes_differ()}{self._stored_episodes(name)}"
        )

    def _repeated(self, name: str, source: Any, episodes: list[int]) -> dict[int, Drive]:
        """Drive some episodes of one batch again, and return those that come out as they did."""
        settings = self.records[name].participant.settings
        self._check_drivable(settings, name)
        # Kept controls spare us running a user's agent. But the user's assistance or reward draws
        # the same random numbers only in the whole batch.
        ways = [self._played_back, self._driven_in_batch]
        if settings.runs_user_code:
            ways.reverse()
        found: dict[int, Drive] = {}
        for way in ways:
            if missing := [episode for episode in episodes if episode not in found]:
                for episode, (drive, earned) in way(name, source, missing).items():
                    before = self._return_of(name, episode)
                    if np.isclose(earned, before, rtol=self.tolerance, atol=1e-3):
                        found[episode] = drive
        return found

    def _played_back(
        self, name: str, source: Any, episodes: list[int]
    ) -> dict[int, tuple[Drive, float]]:
        record = self.records[name]
        driven: dict[int, tuple[Drive, float]] = {}
        for episode in record.controls.keys() & episodes:
            playback = Participant(Playback(record.controls[episode]), record.participant.settings)
            batch = playback.batch(self.report["seed"], range(episode, episode + 1))
            driven |= drive_again(batch, [episode])
        return driven

    def _driven_in_batch(
        self, name: str, source: Any, episodes: list[int]
    ) -> dict[int, tuple[Drive, float]]:
        participant = self.records[name].participant
        agent = self._agent_of_run(name, source)
        if agent is None:
            return {}
        if agent is not participant.agent:
            participant = Participant(agent, participant.settings)
        batch = participant.batch(self.report["seed"], self._batch_of(episodes[0]))
        return drive_again(batch, episodes)

    def _stored_episodes(self, name: str) -> str:
        """The end of an error message, which lists the episodes that can always be shown."""
        drives = self.records[name if name in self.records else self._first_agent].drives
        if not drives:
            return ""
        return f"; these episodes are stored whole: {', '.join(map(str, sorted(drives)))}"

    # A run that was opened from disk overrides the methods below.

    def _return_of(self, agent: str, episode: int) -> float:
        """The return that an agent earned in an episode of this run."""
        return float(self.columns[agent]["return"][episode])

    def _check_drivable(self, settings: Settings, agent: str) -> None:
        """Raise if no episode may be driven again under these settings."""

    def _why_episodes_differ(self) -> str:
        return "since your code has changed, or depends on more than the seed"

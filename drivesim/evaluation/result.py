"""What `evaluate` returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from drivesim.core.compiled import Array
from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.registry import provided
from drivesim.core.user_code import names_code
from drivesim.data.drive import Drive
from drivesim.drivers.loading import load_agent
from drivesim.drivers.registry import drivers
from drivesim.evaluation import tables
from drivesim.evaluation.episodes.again import Playback, Unavailable, drive_again
from drivesim.evaluation.episodes.batch import batch_size
from drivesim.evaluation.episodes.comparison import Participant
from drivesim.evaluation.export import Tabled
from drivesim.evaluation.notes import Note
from drivesim.evaluation.scoring.metrics import Scores
from drivesim.sim.settings import Settings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FIRST_KEPT = 5


@dataclass
class AgentRecord:
    """What is kept of one agent besides its numbers."""

    participant: Participant
    worst: int
    typical: int
    controls: Mapping[int, Array]  # of a user's agent, for the episodes that were kept
    glance_counts: Array | None  # [targets, length in steps]
    drives: dict[int, Drive] = field(default_factory=dict)  # those that are kept whole


def summary_rows(agents: Mapping[str, Mapping[str, Any]], **labels: Any) -> list[dict[str, Any]]:
    """One row per agent and metric, each with these labels."""
    return [
        {**labels, "agent": agent, "metric": metric, **estimate}
        for agent, metrics in agents.items()
        for metric, estimate in metrics.items()
    ]


def frame_of(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Such rows as a DataFrame."""
    import pandas as pd  # slow to load, and the command line can do without

    return pd.DataFrame(rows).astype(dict.fromkeys(("value", "low", "high"), float) if rows else {})


@dataclass(repr=False)
class Reported(Tabled):
    """Anything with a table of metrics, which is also what it prints as."""

    report: dict[str, Any]  # the content of summary.json

    def grids(self) -> list[tables.Grid]:
        """The tables, as text."""
        return tables.grids(self.report)

    @property
    def summary(self) -> pd.DataFrame:
        """One row per agent and metric: `value`, and its 95% interval from `low` to `high`."""
        return frame_of(summary_rows(self.report["agents"]))


@dataclass(repr=False)
class Result(Reported):
    """What `evaluate` found. It prints as its tables.

    Attributes:
        report: The content of `summary.json`.
        settings: The scenario's.
        records: What is kept of each agent besides its numbers.
        columns: The measures of each episode, by agent. `episodes` has them as a DataFrame.
        notes: The remarks below the tables, each with its kind.
        distributions: With `data`, each agent's counts of headways and so on, by bin.
        scores: What paired contrasts are made from.

    Example:
        result = drivesim.evaluate("car-following", ["aida", "idm"])
        result.summary, result.differences, result.episodes  # DataFrames
        result.drive("worst", "aida")["gap"]  # m, at each step
    """

    tolerance: ClassVar[float] = 1e-5  # of the return of an episode that is driven again

    settings: Settings
    records: dict[str, AgentRecord]
    columns: Mapping[str, Mapping[str, Array]]
    notes: Sequence[Note] = ()
    distributions: Mapping[str, Mapping[str, Array]] = field(default_factory=dict)
    scores: Mapping[str, Scores] = field(default_factory=dict)

    def figures(self) -> dict[str, Figure]:
        """The report's figures of all episodes together, by name."""
        return provided("run figures")(self)

    @property
    def differences(self) -> pd.DataFrame:
        """`agent` minus the agent in `minus`, paired on the shared episodes."""
        pairs = self.report["differences"]
        return frame_of(
            [
                row
                for p in pairs
                for row in summary_rows({p["agent"]: p["metrics"]}, minus=p["minus"])
            ]
        )

    @property
    def rate(self) -> int:
        """Steps per second."""
        return self.settings.rate

    @property
    def glance_counts(self) -> dict[str, Array]:
        """Each agent's whole glances, `[target, length in steps]`."""
        counts = {name: record.glance_counts for name, record in self.records.items()}
        return {name: table for name, table in counts.items() if table is not None}

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """One row per agent and episode."""
        import pandas as pd

        return pd.concat(map(pd.DataFrame, self.episode_chunks()), ignore_index=True)

    def episode_chunks(self, size: int = 100_000) -> Iterator[dict[str, Any]]:
        """The rows of `episodes`, at most `size` at a time."""
        data, windows = self.settings.data, self.settings.windows
        for name, columns in self.columns.items():
            for first in range(0, self.report["episodes"], size):
                episodes = np.arange(first, min(first + size, self.report["episodes"]))
                chunk: dict[str, Any] = {"agent": [name] * len(episodes), "episode": episodes}
                if data is not None and windows is not None:
                    window = episodes % len(windows.starts)
                    for label, values in (("recording", data.names), ("driver", data.drivers)):
                        if values:
                            chunk[label] = [values[index] for index in windows.episodes[window]]
                    chunk["window_start"] = windows.starts[window]
                yield chunk | {key: values[first : first + size] for key, values in columns.items()}

    def recorded_return(self, agent: str, episode: int) -> float:
        """The return that an agent earned in an episode of this run."""
        return float(self.columns[agent]["return"][episode])

    def pick(self, episode: int | str, agent: str | None = None) -> int:
        """An episode's number from itself, or from "worst" or "typical" for the agent."""
        record = self.records.get(agent or "") or next(iter(self.records.values()))
        named = {"worst": record.worst, "typical": record.typical}
        if not str(episode).removeprefix("-").isdecimal():
            if episode not in named:
                raise unknown("episode", episode, [*named, "a number"])
            return named[str(episode)]
        if not 0 <= int(episode) < self.report["episodes"]:
            raise DrivesimError(
                f"there is no episode {episode}; they run from 0 to {self.report['episodes'] - 1}"
            )
        return int(episode)

    def drives(self, episode: int | str = "worst", agents: Sequence[Any] = ()) -> list[Drive]:
        """One episode in full, for each of some agents.

        Args:
            episode: A number, "worst" or "typical", for the first of `agents`.
            agents: The run's own by name, or any other. By default, the run's first.
        """
        named = [self._named(agent) for agent in agents] or [(next(iter(self.records)), None)]
        number = self.pick(episode, named[0][0])
        title = f"episode {number}" + f" ({episode})" * (episode in ("worst", "typical"))
        return [
            replace(self._drive(name, source, number), agent=name, title=title)
            for name, source in named
        ]

    def drive(self, episode: int | str = "worst", agent: Any = None) -> Drive:
        """One episode in full for one agent; see `drives`."""
        return self.drives(episode, [] if agent is None else [agent])[0]

    def _named(self, agent: Any) -> tuple[str, Any]:
        """The agent's name, and what to load it from if the run cannot drive it."""
        if isinstance(agent, str) and agent in self.records:
            return agent, agent if names_code(agent) else None
        if isinstance(agent, str) and not (
            agent in drivers() or "+" in agent or names_code(agent) or Path(agent).exists()
        ):
            raise unknown("agent", agent, [*self.records, *drivers()])
        loaded = load_agent(agent, deterministic=self.report["deterministic"])
        return loaded.name, loaded

    def _drive(self, name: str, source: Any, episode: int) -> Drive:
        if name not in self.records:
            self.check_drivable()
            batch = Participant.of(source, self.settings).batch(
                self.report["seed"], range(episode, episode + 1)
            )
            return drive_again(batch, [episode])[episode][0]
        kept = self.records[name].drives
        return kept[episode] if episode in kept else self._again(name, source, [episode])[episode]

    def check_drivable(self) -> None:
        """Raise if this run's episodes may not be driven again."""

    def unassisted(self, episode: int | str = "worst", agent: Any = None) -> Drive:
        """One episode in full, as an agent drives it without the run's assistance."""
        if self.settings.assist is None:
            raise DrivesimError("this run had no assistance to leave out")
        if (settings := self.settings.unassisted()).runs_user_code:
            self.check_drivable()
        name, source = (next(iter(self.records)), None) if agent is None else self._named(agent)
        own, number = self.records.get(name), self.pick(episode, name)
        if own is not None and not isinstance(own.participant.agent, Unavailable):
            source = own.participant.agent
        if source is None:
            raise DrivesimError(
                f"{name} is your own code, which a run directory never runs by itself; "
                + (f"add --agent {name}" if names_code(name) else "replay the result in Python")
            )
        if own is not None and isinstance(own.participant.agent, Unavailable):
            source = own.participant.agent.restored(source)
        participant = Participant.of(load_agent(source), settings)
        driven = drive_again(
            participant.batch(self.report["seed"], self._batch_of(number)), [number]
        )
        return replace(driven[number][0], agent="unassisted", title=f"episode {number}")

    def _batch_of(self, episode: int) -> range:
        """An episode's whole batch drives again, since matrix products round by batch shape."""
        size = batch_size(self.settings)
        return range(
            episode // size * size, min((episode // size + 1) * size, self.report["episodes"])
        )

    def keep_drives(self) -> None:
        """Keep the whole drives of each agent's worst, typical and first few episodes."""
        size = batch_size(self.settings)
        for name, record in self.records.items():
            first = range(min(FIRST_KEPT, self.report["episodes"]))
            wanted = sorted({*first, record.worst, record.typical} - record.drives.keys())
            span = 1 if record.controls else size  # kept controls are played back one by one
            for number in {episode // span for episode in wanted}:
                record.drives |= self._again(name, None, [k for k in wanted if k // span == number])

    def _again(self, name: str, source: Any, episodes: list[int]) -> dict[int, Drive]:
        """Drive episodes of one batch again, and check that they come out as they did."""
        self.check_drivable()
        record, episode = self.records[name], episodes[0]
        agent, span = record.participant.agent, self._batch_of(episode)
        if episode in record.controls:
            agent, span = Playback(record.controls[episode]), range(episode, episode + 1)
        elif isinstance(agent, Unavailable):
            if source is None:
                raise DrivesimError(
                    f"the actions of episode {episode} were not kept, and a run directory "
                    "never runs code by itself; to run it, add --agent "
                    + (name if names_code(name) else "file.py:name")
                )
            agent = agent.restored(source)
        participant = record.participant
        if agent is not participant.agent:
            participant = Participant(agent, participant.settings)
        driven = drive_again(participant.batch(self.report["seed"], span), episodes)
        for number, (_, earned) in driven.items():
            if not np.isclose(
                earned, self.recorded_return(name, number), rtol=self.tolerance, atol=1e-3
            ):
                kept = ", ".join(map(str, sorted(record.drives)))
                raise DrivesimError(
                    f"{name} no longer drives episode {number} as it did in this run, since its "
                    "code or drivesim's has changed"
                    + (f"; these episodes are stored whole: {kept}" if kept else "")
                )
        return {number: drive for number, (drive, _) in driven.items()}

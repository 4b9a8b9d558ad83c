"""What `evaluate` returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from drivesim.agents.catalogue import BUILT_IN
from drivesim.agents.loading import load_agent
from drivesim.core.compiled import Array
from drivesim.drive import Drive
from drivesim.envs.settings import Settings
from drivesim.errors import DrivesimError, unknown
from drivesim.evaluation import tables
from drivesim.evaluation.block import block_size
from drivesim.evaluation.rerun import Playback, Unavailable, rerun
from drivesim.evaluation.trial import Entrant

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Record:
    """What is kept of one agent besides its numbers."""

    entrant: Entrant
    worst: int
    typical: int
    controls: Mapping[int, Array]  # of a user's agent, for the episodes that were kept
    glance_counts: Array | None  # [targets, length in steps]


def summary_rows(agents: Mapping[str, Mapping[str, Any]], **labels: Any) -> list[dict[str, Any]]:
    return [
        {**labels, "agent": agent, "metric": metric, **estimate}
        for agent, metrics in agents.items()
        for metric, estimate in metrics.items()
    ]


def frame_of(rows: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd  # slow to load, and the command line can do without

    return pd.DataFrame(rows).astype(dict.fromkeys(("value", "low", "high"), float) if rows else {})


@dataclass(repr=False)
class Reported:
    """Anything with a table of metrics, which is also what it prints as."""

    report: dict[str, Any]  # the content of summary.json

    def __repr__(self) -> str:
        return tables.text_of(self.grids(), self.report["notes"])

    def grids(self) -> list[tables.Grid]:
        return tables.grids(self.report)

    @property
    def summary(self) -> "pd.DataFrame":
        """One row per agent and metric: `value`, and its 95% interval from `low` to `high`."""
        return frame_of(summary_rows(self.report["agents"]))


@dataclass(repr=False)
class Result(Reported):
    settings: Settings
    records: dict[str, Record]
    columns: Mapping[str, Mapping[str, Array]]  # measures per episode, by agent

    @property
    def differences(self) -> "pd.DataFrame":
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
        return self.settings.rate

    @property
    def glance_counts(self) -> dict[str, Array]:
        """Each agent's whole glances, `[target, length in steps]`."""
        counts = {name: record.glance_counts for name, record in self.records.items()}
        return {name: table for name, table in counts.items() if table is not None}

    @cached_property
    def episodes(self) -> "pd.DataFrame":
        """One row per agent and episode."""
        import pandas as pd

        return pd.concat(map(pd.DataFrame, self.episode_chunks()), ignore_index=True)

    def episode_chunks(self, size: int = 100_000) -> Iterator[dict[str, Any]]:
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
        """One episode in full for each of `agents`: the run's own by name, or any other."""
        named = [self._named(agent) for agent in agents] or [(next(iter(self.records)), None)]
        number = self.pick(episode, named[0][0])
        title = f"episode {number}" + f" ({episode})" * (episode in ("worst", "typical"))
        return [
            replace(self._drive(name, source, number), agent=name, title=title)
            for name, source in named
        ]

    def drive(self, episode: int | str = "worst", agent: Any = None) -> Drive:
        return self.drives(episode, [] if agent is None else [agent])[0]

    def _named(self, agent: Any) -> tuple[str, Any]:
        """The agent's name, and what to load it from if the run cannot drive it."""
        if isinstance(agent, str) and agent in self.records:
            return agent, agent if _names_code(agent) else None
        if isinstance(agent, str) and not (
            agent in BUILT_IN or _names_code(agent) or Path(agent).exists()
        ):
            raise unknown("agent", agent, [*self.records, *BUILT_IN])
        loaded = load_agent(agent, deterministic=self.report["deterministic"])
        return loaded.name, loaded

    def _drive(self, name: str, source: Any, episode: int) -> Drive:
        seed, alone = self.report["seed"], range(episode, episode + 1)
        if name not in self.records:
            return rerun(Entrant.of(source, self.settings).block(seed, alone), episode)[0]
        record = self.records[name]
        entrant = record.entrant
        if episode in record.controls:
            entrant, span = Entrant(Playback(record.controls[episode]), entrant.settings), alone
        else:
            if isinstance(entrant.agent, Unavailable):
                if source is None:
                    raise DrivesimError(
                        f"the actions of episode {episode} were not kept, and a run directory "
                        "never runs code by itself; to run it, add --agent "
                        + (name if _names_code(name) else "file.py:name")
                    )
                entrant = Entrant(load_agent(source), entrant.settings)
            # Its whole block drives again, since matrix products round by batch shape.
            size = block_size(self.settings)
            first = episode // size * size
            span = range(first, min(first + size, self.report["episodes"]))
        drive, earned = rerun(entrant.block(seed, span), episode)
        if not np.isclose(earned, self.recorded_return(name, episode), rtol=1e-3, atol=1e-3):
            raise DrivesimError(f"{name} no longer drives episode {episode} as it did in this run")
        return drive


def _names_code(name: str) -> bool:
    return ":" in name or name.lower().endswith(".zip")

"""`open_run`: a run directory of any version as a `Result`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Array, Floats
from drivesim.core.user_code import code_named_in, opening_data, refuse_code
from drivesim.core.version import __version__
from drivesim.data.files import PathLike, read_versioned
from drivesim.data.models import read_model
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.base import Agent
from drivesim.drivers.lineup import Lineup
from drivesim.drivers.loading import Joined, load_agent
from drivesim.drivers.registry import drivers
from drivesim.evaluation.episodes.again import Unavailable
from drivesim.evaluation.episodes.comparison import Participant
from drivesim.evaluation.notes import Note
from drivesim.evaluation.result import AgentRecord, Result
from drivesim.evaluation.storing.drives import read_drives
from drivesim.evaluation.storing.writing import DATA, VERSION
from drivesim.sim.scenario import scenario_named
from drivesim.sim.settings import Settings

_RELEASES = {1: "0.1.0", 2: "0.2.0"}
"""The release that wrote each of the formats which do not name their release themselves."""

_LABELS = ("agent", "episode", "recording", "driver", "weight", "window_start")


class _StoredColumns(Mapping[str, Mapping[str, Array]]):
    """Each agent's measures, which are read only when they are asked for."""

    def __init__(self, path: Path, names: list[str]) -> None:
        self.path = path
        self.names = names

    def read(self, name: str, *filters: tuple[str, str, int]) -> dict[str, Array]:
        """One agent's measures, in the rows that pass pyarrow's `filters`."""
        from pyarrow.parquet import read_table  # pyarrow is slow to load.

        try:
            table = read_table(self.path, filters=[("agent", "=", name), *filters])
        except (OSError, ValueError) as error:
            raise DrivesimError(f"cannot read {self.path}: {error}") from None
        return {key: table[key].to_numpy() for key in table.column_names if key not in _LABELS}

    def __getitem__(self, name: str) -> dict[str, Array]:
        return self.read(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


@dataclass(repr=False, kw_only=True)
class _StoredResult(Result):
    """A run from disk. `release` is the drivesim that wrote it, unless that is this one."""

    tolerance = 5e-4  # Another machine rounds differently.

    columns: _StoredColumns
    release: str | None

    def _return_of(self, agent: str, episode: int) -> float:
        return float(self.columns.read(agent, ("episode", "=", episode))["return"][0])

    def _check_drivable(self, settings: Settings, agent: str) -> None:
        if (code := code_named_in(settings)) is not None:
            raise DrivesimError(
                f"driving this run again needs {code}, and a run directory never runs code by "
                f"itself{self._stored_episodes(agent)}"
            )

    def _why_episodes_differ(self) -> str:
        if self.release is None:
            return "since its code or drivesim's has changed"
        return f"since drivesim has changed; release {self.release} wrote the run and replays it"


def _open_agent(folder: Path, label: str, entry: dict[str, Any]) -> Agent:
    """Build one of drivesim's own agents again. A user's agent is only stood in for."""
    deterministic = entry.get("deterministic", False)
    options = entry.get("options", {})
    refuse_code(options, folder / "run.json")
    source: Any
    if "lineup" in entry:
        members = enumerate(entry["lineup"])
        source = Lineup([_open_agent(folder, f"{label}-{n}", part) for n, part in members])
    elif "parts" in entry:
        parts = enumerate(entry["parts"])
        source = Joined(*(_open_agent(folder, f"{label}-{n}", part) for n, part in parts))
    elif "built_in" in entry:
        source = entry["built_in"]
        if source not in drivers():
            raise ValueError(f"there is no built-in agent {source!r}")
    elif "options" in entry:
        source = read_model(folder / f"agent-{label}.json")
    else:
        return Unavailable(entry.get("numbers", {}), deterministic)
    return load_agent(source, deterministic=deterministic, **options)


def _open_controls(path: Path) -> dict[int, Floats]:
    if not path.exists():
        return {}
    with np.load(path, allow_pickle=False) as kept:
        return {int(episode): kept[episode] for episode in kept}


def _open_result(folder: Path, run: dict[str, Any]) -> Result:
    """Build the result from the content of `run.json` and from the files beside it."""
    version, scenario = run["version"], run["report"]["scenario"]
    settings_type = scenario_named(scenario["name"]).simulation.settings_type
    data = {"data": Dataset.load(folder / "data.npz")} if scenario["data"] else {}

    def settings_of(stored: dict[str, Any]) -> Settings:
        return settings_type.checked(settings_type.migrated(stored, version) | data)

    records = {}
    for index, (name, entry) in enumerate(run["agents"].items()):
        agent = _open_agent(folder, str(index), entry)
        agent.as_in_run_format(version)
        counts = entry["glance_counts"]
        records[name] = AgentRecord(
            participant=Participant(agent, settings_of(entry["settings"])),
            worst=entry["worst"],
            typical=entry["typical"],
            controls=_open_controls(folder / f"controls-{index}.npz"),
            glance_counts=None if counts is None else np.array(counts),
            drives=read_drives(folder / f"drives-{index}.npz") if version > 1 else {},
        )
    release = _RELEASES.get(version) or run["drivesim"]
    return _StoredResult(
        report=run["report"],
        settings=settings_of(run["settings"]),
        records=records,
        columns=_StoredColumns(folder / "episodes.parquet", list(records)),
        notes=[Note(*note) for note in run.get("notes", ())],
        release=None if (version, release) == (VERSION, __version__) else release,
    )


def open_run(path: PathLike) -> Result:
    """Open a directory that `evaluate` wrote. No code that it holds or names is run.

    Args:
        path: What was given as `out`, to this or any earlier release.

    Example:
        run = drivesim.open_run("runs/first")
        print(run, run.drive("worst"))
    """
    folder = Path(path) / DATA
    if (Path(path) / "cells").is_dir() and not folder.is_dir():
        raise DrivesimError(
            f"{path} holds a sweep, which keeps no episodes; to watch one of its conditions, "
            "evaluate the scenario with those settings and --out"
        )
    if not (folder / "run.json").exists() or not (Path(path) / "summary.json").exists():
        raise DrivesimError(f"{path} is not a whole run directory of drivesim evaluate --out")
    run = read_versioned(folder / "run.json", "run", VERSION)
    try:
        with opening_data(path):
            return _open_result(folder, run)
    except (OSError, KeyError, TypeError, ValueError, AttributeError, BadZipFile) as error:
        raise DrivesimError(f"{path} is a damaged run directory: {error}") from None

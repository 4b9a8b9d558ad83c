"""`open_run`: a run directory of any version as a `Result`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from drivesim.core.compiled import Array
from drivesim.core.errors import DrivesimError
from drivesim.data.files import PathLike, read_versioned
from drivesim.data.models import read_model
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.base import Agent
from drivesim.drivers.loading import Joined, load_agent
from drivesim.drivers.registry import drivers
from drivesim.evaluation.episodes.again import Unavailable
from drivesim.evaluation.episodes.comparison import Participant
from drivesim.evaluation.notes import Note
from drivesim.evaluation.result import AgentRecord, Result
from drivesim.evaluation.storing.drives import read_drives
from drivesim.evaluation.storing.writing import DATA, VERSION
from drivesim.sim.scenario import scenario_named


class _StoredColumns(Mapping[str, Mapping[str, Array]]):
    """Each agent's measures, read only when they are asked for."""

    def __init__(self, path: Path, names: list[str]) -> None:
        self.path, self.names = path, names

    def read(self, name: str, *filters: tuple[str, str, int]) -> dict[str, Array]:
        from pyarrow.parquet import read_table

        try:
            table = read_table(self.path, filters=[("agent", "=", name), *filters])
        except (OSError, ValueError) as error:
            raise DrivesimError(f"cannot read {self.path}: {error}") from None
        labels = ("agent", "episode", "recording", "driver", "window_start")
        return {key: table[key].to_numpy() for key in table.column_names if key not in labels}

    def __getitem__(self, name: str) -> dict[str, Array]:
        return self.read(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


class _StoredResult(Result):
    tolerance = 1e-4  # another machine rounds differently
    columns: _StoredColumns

    def check_drivable(self) -> None:
        if self.settings.runs_user_code:
            kept = ", ".join(map(str, sorted(next(iter(self.records.values())).drives)))
            raise DrivesimError(
                "this run had your own assistance or reward, and a run directory never runs code "
                f"by itself; these episodes are stored whole: {kept}"
            )

    def recorded_return(self, agent: str, episode: int) -> float:
        return float(self.columns.read(agent, ("episode", "=", episode))["return"][0])


def _open_agent(folder: Path, index: int | str, entry: dict[str, Any]) -> Agent:
    source: Any
    if "parts" in entry:
        source = Joined(
            *(_open_agent(folder, f"{index}-{n}", x) for n, x in enumerate(entry["parts"]))
        )
    elif "built_in" in entry:
        source = entry["built_in"]
        if source not in drivers():  # any other name might be a reference to code
            raise ValueError(f"there is no built-in agent {source!r}")
    elif "options" in entry:
        source = read_model(folder / f"agent-{index}.json")
    else:
        return Unavailable(entry.get("numbers", {}), entry.get("deterministic", False))
    return load_agent(
        source, deterministic=entry.get("deterministic", False), **entry.get("options", {})
    )


def _open_controls(path: Path) -> dict[int, Array]:
    if not path.exists():
        return {}
    with np.load(path) as kept:
        return {int(episode): kept[episode] for episode in kept}


def open_run(path: PathLike) -> Result:
    """Open a directory that `evaluate` wrote. No code in or named by it is run.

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
        kind = scenario_named(run["report"]["scenario"]["name"]).simulation.settings_type
        data = (
            {"data": Dataset.load(folder / "data.npz")} if run["report"]["scenario"]["data"] else {}
        )

        def settings_of(stored: dict[str, Any]) -> Any:
            return kind.checked(
                (kind.from_version_1(stored) if run["version"] == 1 else stored) | data
            )

        records = {}
        for index, (name, entry) in enumerate(run["agents"].items()):
            participant = Participant(
                _open_agent(folder, index, entry), settings_of(entry["settings"])
            )
            if run["version"] == 1:
                participant.agent.as_in_version_1()
            counts = None if entry["glance_counts"] is None else np.array(entry["glance_counts"])
            controls = _open_controls(folder / f"controls-{index}.npz")
            drives = read_drives(folder / f"drives-{index}.npz") if run["version"] > 1 else {}
            records[name] = AgentRecord(
                participant, entry["worst"], entry["typical"], controls, counts, drives
            )
        columns = _StoredColumns(folder / "episodes.parquet", list(records))
        notes = [Note(*note) for note in run.get("notes", ())]
        return _StoredResult(run["report"], settings_of(run["settings"]), records, columns, notes)
    except (OSError, KeyError, TypeError, ValueError, BadZipFile) as error:
        raise DrivesimError(f"{path} is a damaged run directory: {error}") from None

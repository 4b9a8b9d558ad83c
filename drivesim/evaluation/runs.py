"""Run directories: writing a result so that it is whole or absent, and opening it again."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import numpy as np

from drivesim.agents.base import Agent
from drivesim.agents.loading import UNFITTED, load_agent
from drivesim.core.compiled import Array
from drivesim.envs.registered import SIMULATIONS
from drivesim.envs.settings import Settings
from drivesim.errors import DrivesimError
from drivesim.evaluation.rerun import Unavailable
from drivesim.evaluation.result import Record, Result
from drivesim.evaluation.trial import Entrant
from drivesim.files import PathLike, check_output, read_versioned, write_json
from drivesim.models import read_model
from drivesim.recordings.dataset import Dataset

VERSION = 1
_DATA = "replay-data"
_PARTS = ("episodes.csv", "report.html", _DATA, "summary.json")  # the last one marks a whole run


def check_run_folder(out: PathLike, beside: PathLike | None = None) -> Path:
    """A run may replace an earlier run, but never someone else's files of the same names."""
    folder = check_output(out, folder=True)
    if beside and any(
        Path(beside).resolve().is_relative_to((folder / p).resolve()) for p in _PARTS
    ):
        raise DrivesimError(f"{beside} is a name that the run directory needs; choose another")
    if not (folder / _DATA / "run.json").exists():
        for part in _PARTS:
            if (folder / part).exists():
                raise DrivesimError(
                    f"{folder / part} is not from a drivesim run; choose another --out"
                )
    return folder


@contextmanager
def _staged(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        stage = Path(scratch)
        yield stage
        order = (_DATA, *(part for part in _PARTS if part != _DATA))
        moves = [
            (folder / part, stage / f"old-{part}")
            for part in reversed(order)
            if (folder / part).exists()
        ]
        moves += [(stage / part, folder / part) for part in order]
        try:
            for source, target in moves:
                source.replace(target)
        except BaseException:
            for source, target in reversed(moves):
                if target.exists() and not source.exists():
                    target.replace(source)
            raise


def _given(settings: Settings) -> dict[str, Any]:
    """The settings, with those defaults spelt out that a later release may change."""
    spelt_out = {
        "reward",
        "disturbance",
        "steering_gain",
        "lane_width",
        "shoulder",
        "vehicle_width",
    }
    if getattr(settings, "lead", None) == "brake":
        spelt_out.add("deceleration")
    stored = settings.model_dump(
        mode="json", include=settings.model_fields_set | spelt_out, exclude={"data"}
    )
    return stored | {key: settings.describe()[key] for key in ("duration", "sensor_noise")}


def _write_agent(folder: Path, index: int, record: Record) -> dict[str, Any]:
    agent = record.entrant.agent
    entry: dict[str, Any] = {
        "settings": _given(record.entrant.settings),
        "worst": record.worst,
        "typical": record.typical,
        "deterministic": agent.deterministic,
        "glance_counts": None if record.glance_counts is None else record.glance_counts.tolist(),
    }
    if agent.model is not None:
        agent.model.save(folder / f"agent-{index}.json")
        entry["options"] = agent.options.model_dump()
    elif names := [name for name, kind in UNFITTED.items() if type(agent) is kind]:
        entry["built_in"] = names[0]
    kept: dict[str, Any] = {str(episode): controls for episode, controls in record.controls.items()}
    if kept:
        np.savez(folder / f"controls-{index}.npz", **kept)
    return entry


def write_run(result: Result, out: PathLike, page: Callable[[Result], str]) -> None:
    from drivesim.recordings.writing import table_writer  # pyarrow is slow to load

    with _staged(check_run_folder(out)) as stage:
        replay = stage / _DATA
        with (
            table_writer(stage / "episodes.csv") as as_csv,
            table_writer(replay / "episodes.parquet") as as_parquet,
        ):
            for chunk in result.episode_chunks():
                as_csv(chunk)
                as_parquet(chunk)
        if result.settings.data is not None:
            result.settings.data.save(replay / "data.npz")
        agents = {
            name: _write_agent(replay, n, record)
            for n, (name, record) in enumerate(result.records.items())
        }
        run = {
            "format": "drivesim-run",
            "version": VERSION,
            "settings": _given(result.settings),
            "agents": agents,
        }
        write_json(replay / "run.json", run | {"report": result.report}, indent=None)
        (stage / "report.html").write_text(page(result), encoding="utf-8")
        write_json(stage / "summary.json", result.report)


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
    columns: _StoredColumns

    def recorded_return(self, agent: str, episode: int) -> float:
        return float(self.columns.read(agent, ("episode", "=", episode))["return"][0])


def _open_agent(folder: Path, index: int, entry: dict[str, Any]) -> Agent:
    if "options" in entry:
        model = read_model(folder / f"agent-{index}.json")
        return load_agent(model, deterministic=entry["deterministic"], **entry["options"])
    return UNFITTED[entry["built_in"]]() if "built_in" in entry else Unavailable()


def _open_controls(path: Path) -> dict[int, Array]:
    if not path.exists():
        return {}
    with np.load(path) as kept:
        return {int(episode): kept[episode] for episode in kept}


def open_run(path: PathLike) -> Result:
    """Open a directory that `evaluate` wrote. No code in or named by it is run."""
    folder = Path(path) / _DATA
    if (Path(path) / "cells").is_dir():
        raise DrivesimError(
            f"{path} holds a sweep, which keeps no episodes; to watch one of its conditions, "
            "evaluate the scenario with those settings and --out"
        )
    if not (folder / "run.json").exists() or not (Path(path) / "summary.json").exists():
        raise DrivesimError(f"{path} is not a whole run directory of drivesim evaluate --out")
    run = read_versioned(folder / "run.json", "run", VERSION)
    try:
        kind = SIMULATIONS[run["report"]["scenario"]["name"]].settings_type
        data = (
            {"data": Dataset.load(folder / "data.npz")} if run["report"]["scenario"]["data"] else {}
        )
        records = {}
        for index, (name, entry) in enumerate(run["agents"].items()):
            entrant = Entrant(
                _open_agent(folder, index, entry), kind.checked(entry["settings"] | data)
            )
            counts = None if entry["glance_counts"] is None else np.array(entry["glance_counts"])
            controls = _open_controls(folder / f"controls-{index}.npz")
            records[name] = Record(entrant, entry["worst"], entry["typical"], controls, counts)
        columns = _StoredColumns(folder / "episodes.parquet", list(records))
        return _StoredResult(run["report"], kind.checked(run["settings"] | data), records, columns)
    except (OSError, KeyError, TypeError, ValueError, BadZipFile) as error:
        raise DrivesimError(f"{path} is a damaged run directory: {error}") from None

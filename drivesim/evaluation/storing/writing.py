"""Writing a run directory, so that it is whole or absent."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.version import __version__
from drivesim.data.files import PathLike, read_versioned, write_json
from drivesim.data.outputs import Outputs, replacing
from drivesim.drivers.base import Agent
from drivesim.drivers.registry import drivers
from drivesim.evaluation.result import AgentRecord, Result
from drivesim.evaluation.storing.drives import write_drives

VERSION = 3
DATA = "replay-data"
_IN_DATA = (
    "run.json",
    "episodes.parquet",
    "data.npz",
    "agent-[0-9]*.json",
    "controls-[0-9]*.npz",
    "drives-[0-9]*.npz",
)
_FILES = ("episodes.csv", "report.html", "summary.json", *(f"{DATA}/{name}" for name in _IN_DATA))


def _is_version_1(folder: Path) -> bool:
    """Runs of format 1 have no list of the files that drivesim wrote, so their names must do."""
    with suppress(DrivesimError):
        return bool(read_versioned(folder / DATA / "run.json", "run", 1))
    return False


def check_run_folder(outputs: Outputs, out: PathLike, beside: PathLike | None = None) -> Path:
    """Return the folder for a run, or raise if the run may not write there.

    `beside` is another output, which must not take the name of one of the run's files.
    """
    folder = outputs.folder(out, _FILES, own=_is_version_1(Path(out)))
    if (folder / "sweep.csv").exists() and not outputs.force:
        raise DrivesimError(f"{folder} holds a sweep; choose another --out, or add --force")
    if beside and any(Path(beside).resolve() == (folder / name).resolve() for name in _FILES):
        raise DrivesimError(f"{beside} is a name that the run directory needs; choose another")
    return folder


def _write_agent(folder: Path, index: int, record: AgentRecord) -> dict[str, Any]:
    """Write an agent's files, and return its entry in `run.json`."""
    agent = record.participant.agent
    entry: dict[str, Any] = {
        "settings": record.participant.settings.stored(),
        "worst": record.worst,
        "typical": record.typical,
        "deterministic": agent.deterministic,
        "glance_counts": None if record.glance_counts is None else record.glance_counts.tolist(),
    }
    write_drives(folder / f"drives-{index}.npz", record.drives)
    if agent.runs_user_code:
        kept: dict[str, Any] = {str(episode): x for episode, x in record.controls.items()}
        np.savez(folder / f"controls-{index}.npz", **kept)
        return entry | {"numbers": _numbers_of(agent)}
    return entry | _describe(folder, str(index), agent)


def _numbers_of(agent: Agent) -> dict[str, float]:
    """The numeric settings of a user's agent, except for any on which its parts differ."""
    values: dict[str, set[float]] = {}
    for part in agent.parts or [agent]:
        for key, value in part.options:
            if isinstance(value, int | float):
                values.setdefault(key, set()).add(value)
    return {key: found.pop() for key, found in sorted(values.items()) if len(found) == 1}


def _describe(folder: Path, label: str, agent: Agent) -> dict[str, Any]:
    """The entry from which one of drivesim's own agents is built again. Its model is saved."""
    if agent.parts:
        parts = enumerate(agent.parts)
        entries = [_describe(folder, f"{label}-{n}", part) for n, part in parts]
        return {"lineup" if agent.drives_every_place else "parts": entries}
    entry: dict[str, Any] = {"options": agent.options.model_dump()}
    if agent.model is None:
        names = (name for name, driver in drivers().items() if driver.agent is type(agent))
        entry["built_in"] = next(names)
    else:
        agent.model.save(folder / f"agent-{label}.json")
    return entry


def write_run(result: Result, folder: Path, page: Callable[[Result], str]) -> None:
    """Write the tables, the report that `page` makes, and all that a replay needs."""
    from drivesim.data.recordings.writing import table_writer  # pyarrow is slow to load.

    result.keep_drives()
    with replacing(folder, _FILES, last="summary.json") as stage:
        replay = stage / DATA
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
            name: _write_agent(replay, index, record)
            for index, (name, record) in enumerate(result.records.items())
        }
        run = {
            "format": "drivesim-run",
            "version": VERSION,
            "drivesim": __version__,
            "settings": result.settings.stored(),
            "agents": agents,
            "notes": result.notes,
            "report": result.report,
        }
        write_json(replay / "run.json", run, indent=None)
        (stage / "report.html").write_text(page(result), encoding="utf-8")
        write_json(stage / "summary.json", result.report)

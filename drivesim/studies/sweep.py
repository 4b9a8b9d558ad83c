"""`sweep`: the same episodes under every combination of some settings."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from drivesim import __version__
from drivesim.errors import DrivesimError, refuse_singular, unknown
from drivesim.evaluation.collection import collect
from drivesim.evaluation.metrics import METRICS
from drivesim.evaluation.scenario import Scenario, load_scenario, merged
from drivesim.evaluation.trial import Trial, load_agents
from drivesim.evaluation.workers import Workers
from drivesim.files import PathLike, read_versioned, write_json
from drivesim.progress import progress_bar
from drivesim.recordings.dataset import Dataset
from drivesim.studies.result import SweepResult, check_sweep_folder

MAX_CELLS = 10_000
_VERSION = 1


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _cell_name(trial: Trial) -> str:
    """A digest of all that decides a cell, so that a stale one is never reused."""
    drivers = [
        (name, e.agent.fingerprint(), e.settings.describe()) for name, e in trial.entrants.items()
    ]
    data = trial.settings.data and trial.settings.data.digest
    return f"{_digest([__version__, drivers, data, trial.seed, trial.episodes])[:24]}.json"


def _with_changes(
    study: Scenario, over: Mapping[str, Sequence[Any]], keywords: dict[str, Any]
) -> Scenario:
    """A setting that the user fixes is no longer swept by the study."""
    for key, values in over.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or len(values) == 0:
            raise DrivesimError(f"give a list of values to sweep {key} over")
        if key in keywords:
            raise DrivesimError(f"{key} is both set and swept")
    grid = {key: values for key, values in study.over.items() if key not in keywords}
    grid |= {
        key: [v.tolist() if hasattr(v, "tolist") else v for v in values]
        for key, values in over.items()
    }
    if not (grid or study.cases):
        raise DrivesimError("name a setting to sweep, as in --over speed=20,25,30")
    if math.prod(map(len, grid.values())) * max(len(study.cases), 1) > MAX_CELLS:
        raise DrivesimError(f"the sweep has more than {MAX_CELLS:,} cells, the limit")
    settings = merged(study.settings, keywords)
    if settings.get("data") is not None:
        settings["data"] = Dataset.of(settings["data"], study.scenario)  # read once for all cells
    cases = [
        merged(case, {key: keywords[key] for key in case if key in keywords})
        for case in study.cases
    ]
    return study.replace(over=grid, settings=settings, cases=cases)


def _run_cells(
    trials: dict[str, Trial], store: Path | None, pool: Workers, progress: bool
) -> dict[str, Any]:
    cells = {}
    for name in trials if store else ():
        with suppress(DrivesimError):  # missing or damaged, so it is driven again
            cells[name] = read_versioned((store or Path()) / name, "cell", _VERSION)
    pending = [name for name in trials if name not in cells]
    work = sum(trials[name].episodes * len(trials[name].entrants) for name in pending)
    # One stream for all cells keeps every core busy even when a cell is a single block.
    outcomes = pool.run(chain.from_iterable(trials[name].blocks(fresh=True) for name in pending))
    with progress_bar(f"driving {len(pending)} of {len(trials)} cells", work, progress) as advance:
        for name in pending:
            result = collect(
                trials[name], outcomes, lambda _, block: advance(len(block.columns["return"]))
            )
            glances = {agent: counts.tolist() for agent, counts in result.glance_counts.items()}
            cells[name] = {
                "format": "drivesim-cell",
                "version": _VERSION,
                **result.report,
                "glance_counts": glances,
            }
            if store:
                write_json(store / name, cells[name], indent=None)
            trials[name].entrants.clear()  # frees the cell's tables
    return cells


def sweep(
    scenario: PathLike | Scenario,
    agents: Any = None,
    over: Mapping[str, Sequence[Any]] | None = None,
    *,
    metrics: Sequence[str] = (),
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    progress: bool = False,
    **keywords: Any,
) -> SweepResult:
    """Evaluate `agents` for each combination of the values in `over`, on common random numbers.

    Keys are the env's settings, or the driver's as in "driver.switch_cost". `metrics` chooses what
    is printed and plotted. With `out`, each finished cell is stored at once, and the same call
    resumes an interrupted sweep. The other arguments are those of `evaluate`.
    """
    refuse_singular(keywords)
    study = _with_changes(load_scenario(scenario), over or {}, keywords)
    for metric in set(metrics := list(metrics) or study.metrics) - set(METRICS):
        raise unknown("metric", metric, METRICS)
    drivers = load_agents(agents or study.agents, deterministic)
    episodes = study.episodes if episodes is None else episodes
    conditions = study.conditions()
    trials = [
        Trial(study.scenario, settings, drivers, episodes, seed) for _, settings in conditions
    ]
    names, rate = list(map(_cell_name, trials)), trials[0].settings.rate
    folder = None if out is None else check_sweep_folder(out)

    with Workers(workers, scheduler) as pool:
        unique = dict(zip(names, trials, strict=True))
        cells = _run_cells(unique, folder and folder / "cells", pool, progress)
    labels = [
        {key: merged({"value": value})["value"] for key, value in label.items()}
        for label, _ in conditions
    ]
    result = SweepResult.of(study.title, labels, [cells[name] for name in names], metrics, rate)
    if folder is not None:
        result.write(folder)
    return result

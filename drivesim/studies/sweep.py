"""`sweep`: the same episodes under every combination of some settings."""

import hashlib
import inspect
import json
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from drivesim.core.errors import DrivesimError, refuse_singular, unknown
from drivesim.core.progress import progress_bar
from drivesim.core.source import module_digest, package_digest
from drivesim.data.files import PathLike, read_versioned, write_json
from drivesim.data.outputs import Outputs
from drivesim.data.recordings.dataset import Dataset
from drivesim.evaluation.episodes.comparison import Comparison, load_agents
from drivesim.evaluation.episodes.workers import Workers
from drivesim.evaluation.scoring.metrics import all_metrics
from drivesim.evaluation.study import Study, dotted, load_study, merged
from drivesim.evaluation.summary import collect
from drivesim.evaluation.tables import condition_text
from drivesim.sim.scenario import scenario_named
from drivesim.studies import contrasts
from drivesim.studies.result import SweepResult, check_sweep_folder

MAX_CELLS = 10_000
_VERSION = 3


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _cell_name(comparison: Comparison) -> str | None:
    """A digest of all that decides a cell; None if that cannot be known, so that it is not kept."""
    taking_part = comparison.participants.items()
    drivers = [(name, p.agent.fingerprint(), p.settings.describe()) for name, p in taking_part]
    if comparison.settings.runs_user_code or any(
        fingerprint is None for _, fingerprint, _ in drivers
    ):
        return None
    settings = comparison.settings
    code = package_digest(), module_digest(Path(inspect.getfile(type(settings))))
    given = settings.describe(), sorted(settings.model_fields_set)
    data = settings.data and settings.data.digest
    return (
        f"{_digest([code, drivers, given, data, comparison.seed, comparison.episodes])[:24]}.json"
    )


def _with_changes(
    study: Study, over: Mapping[str, Sequence[Any]], keywords: dict[str, Any]
) -> Study:
    """A setting that the user fixes is no longer swept by the study."""
    fixed = keywords | dotted(keywords)
    for key, values in over.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or len(values) == 0:
            raise DrivesimError(f"give a list of values to sweep {key} over")
        if key in fixed:
            raise DrivesimError(f"{key} is both set and swept")
    grid = {key: values for key, values in study.over.items() if key not in fixed}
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
        merged(case, {key: fixed[key] for key in case | dotted(case) if key in fixed})
        for case in study.cases
    ]
    return study.replace(over=grid, settings=settings, cases=cases)


def _run_cells(
    comparisons: list[Comparison], folder: Path | None, pool: Workers, progress: bool, paired: bool
) -> list[dict[str, Any]]:
    """The report of each cell. With a folder, finished cells are stored there and reused.

    Their scores stay in memory only if they are to be `paired`.
    """
    names = map(_cell_name, comparisons)
    files = [folder / "cells" / name if folder and name else None for name in names]
    cells: dict[int, dict[str, Any]] = {}
    for n, file in enumerate(files):
        if file is not None:
            with suppress(DrivesimError):  # missing or damaged, so it is driven again
                cells[n] = read_versioned(file, "cell", _VERSION)
                cells[n]["scores"] = paired and cells[n]["scores"]
    pending = {n: comparison for n, comparison in enumerate(comparisons) if n not in cells}
    work = sum(cell.episodes * len(cell.participants) for cell in pending.values())
    # One stream for all cells keeps every core busy even when a cell is a single batch.
    outcomes = pool.run(chain.from_iterable(cell.batches(fresh=True) for cell in pending.values()))
    with progress_bar(f"driving {len(pending)} of {len(files)} cells", work, progress) as advance:
        for n, comparison in pending.items():
            result = collect(
                comparison, outcomes, lambda _, part: advance(len(part.columns["return"]))
            )
            cells[n] = {
                "format": "drivesim-cell",
                "version": _VERSION,
                **result.report,
                "scores": {agent: x.stored() for agent, x in result.scores.items()},
                "typed_notes": result.notes,
                "glance_counts": {agent: x.tolist() for agent, x in result.glance_counts.items()},
            }
            if (file := files[n]) is not None:
                write_json(file, cells[n], indent=None)
            cells[n]["scores"] = paired and cells[n]["scores"]
            comparison.participants.clear()  # frees the cell's tables
    return [cells[n] for n in range(len(files))]


def _plain(labels: Mapping[str, Any]) -> dict[str, Any]:
    """Swept values as JSON has them: the text "none" is None, and a function is its name."""
    if not isinstance(labels, Mapping):
        raise DrivesimError(f"a baseline looks like {{'display': 'N'}}, not {labels!r}")
    plain = {key: merged({"value": value})["value"] for key, value in labels.items()}
    return json.loads(json.dumps(plain, default=_label_of))


def _label_of(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if not inspect.isfunction(value):
        return os.fspath(value) if isinstance(value, os.PathLike) else type(value).__name__
    nameless = value.__name__ == "<lambda>"
    return f"lambda {id(value):x}" if nameless else value.__name__


def _distinct_labels(conditions: Sequence[tuple[dict[str, Any], Any]]) -> list[dict[str, Any]]:
    """Each condition's labels. Objects that go by one name, as tables do, are numbered."""
    labels = [_plain(given) for given, _ in conditions]
    for key in labels[0]:
        objects: dict[str, dict[int, int]] = {}
        named = [
            (own, given[key])
            for own, (given, _) in zip(labels, conditions, strict=True)
            if own[key] == type(given[key]).__name__
        ]
        for own, value in named:
            alike = objects.setdefault(own[key], {})
            alike.setdefault(id(value), len(alike) + 1)
        for own, value in named:
            if len(alike := objects[own[key]]) > 1:
                own[key] += f" {alike[id(value)]}"
    text, count = Counter(map(condition_text, labels)).most_common(1)[0]
    if count > 1:
        raise DrivesimError(f"the sweep has {text} more than once")
    return labels


def _has_condition(labels: Sequence[Mapping[str, Any]], wanted: Mapping[str, Any]) -> bool:
    """A study's own baseline lapses if the user sweeps other values."""
    return any(all(own.get(key, ...) == x for key, x in wanted.items()) for own in labels)


def sweep(
    scenario: PathLike | Study,
    agents: Any = None,
    over: Mapping[str, Sequence[Any]] | None = None,
    *,
    baseline: Mapping[str, Any] | None = None,
    metrics: Sequence[str] = (),
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: bool = False,
    **keywords: Any,
) -> SweepResult:
    """Evaluate agents under every combination of some settings, on the same episodes.

    Args:
        scenario: A scenario's name, a built-in study or a TOML file.
        agents: As for `evaluate`, like the arguments that are not listed here.
        over: The values of each swept setting: the env's, or a driver's as in "driver.switch_cost".
        baseline: Values of swept settings, as in {"display": "N"}. Every condition is then set
            against the one that has those and is otherwise the same.
        metrics: Those to print and plot.
        out: A folder for the table, plots and report. Each finished cell is stored there at once,
            so the same call resumes an interrupted sweep.
        **keywords: The settings that all conditions share, in SI units.

    Example:
        swept = drivesim.sweep("lane-keeping", "slqg", {"display": ["H", "C", "N"]})
    """
    refuse_singular(keywords)
    study = _with_changes(load_study(scenario), over or {}, keywords)
    for metric in set(metrics := list(metrics) or study.metrics) - set(all_metrics()):
        raise unknown("metric", metric, all_metrics())
    drivers = load_agents(study.drivers(agents), deterministic)
    episodes = study.episodes if episodes is None else episodes
    conditions = study.conditions()
    comparisons = [
        Comparison(study.scenario, settings, drivers, episodes, seed) for _, settings in conditions
    ]
    outputs = Outputs(scenario, agents, over, keywords, study.settings, study.over, force=force)
    plotted = metrics or [*scenario_named(study.scenario).measures.headline, "return"]
    folder = None if out is None else check_sweep_folder(outputs, out, plotted)
    labels = _distinct_labels(conditions)
    against = _plain(study.baseline)
    against = _plain(baseline) if baseline else against if _has_condition(labels, against) else {}
    partners = contrasts.partners(labels, against, comparisons)
    with Workers(workers, scheduler) as pool:
        cells = _run_cells(comparisons, folder, pool, progress, bool(partners))
    for n, partner in partners.items():
        scores = cells[n]["scores"], cells[partner]["scores"]
        cells[n]["contrasts"] = contrasts.contrast(*scores, comparisons[n])
    rate = comparisons[0].settings.rate
    result = SweepResult.of(study.title, labels, cells, metrics, rate, against)
    if folder is not None:
        result.write(check_sweep_folder(outputs, folder, result.metrics))
    return result

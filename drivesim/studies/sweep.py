"""`sweep`: the same episodes under every combination of some settings."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from drivesim.core.dotted import dotted
from drivesim.core.errors import DrivesimError, refuse_singular
from drivesim.data.files import PathLike
from drivesim.data.outputs import Outputs
from drivesim.data.recordings.dataset import Dataset
from drivesim.data.recordings.durations import read_durations
from drivesim.evaluation.episodes.comparison import Comparison, load_agents
from drivesim.evaluation.episodes.workers import Workers
from drivesim.evaluation.scoring.metrics import check_metrics
from drivesim.evaluation.study import Study, load_study, merged
from drivesim.sim.needs import refuse_idle
from drivesim.sim.scenario import scenario_named
from drivesim.sim.values import Eyes
from drivesim.studies import contrasts
from drivesim.studies.cells import run_cells
from drivesim.studies.labels import distinct_labels, plain_labels
from drivesim.studies.result import SweepResult, check_sweep_folder

MAX_CELLS = 10_000


def _with_changes(
    study: Study, over: Mapping[str, Sequence[Any]], keywords: dict[str, Any]
) -> Study:
    """The study with the user's grid and settings. A setting that the user fixes is not swept."""
    fixed = keywords | dotted(keywords)
    grid = {key: values for key, values in study.over.items() if key not in fixed}
    for key, values in over.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or len(values) == 0:
            raise DrivesimError(f"give a list of values to sweep {key} over")
        if key in fixed:
            raise DrivesimError(f"{key} is both set and swept")
        grid[key] = [value.tolist() if hasattr(value, "tolist") else value for value in values]
    if not (grid or study.cases):
        raise DrivesimError("name a setting to sweep, as in --over speed=20,25,30")
    if math.prod(map(len, grid.values())) * max(len(study.cases), 1) > MAX_CELLS:
        raise DrivesimError(f"the sweep has more than {MAX_CELLS:,} cells, the limit")

    settings = study.replace(over=grid).settings_with(keywords)
    if settings.get("data") is not None:  # The recording is read once for all conditions.
        settings["data"] = Dataset.of(settings["data"], study.scenario)
    if isinstance(glances := settings.get("glances"), str) and glances not in get_args(Eyes):
        settings["glances"] = read_durations(glances)  # So is a file of glances.
    cases = []
    for case in study.cases:
        overridden = {key: fixed[key] for key in case | dotted(case) if key in fixed}
        cases.append(merged(case, overridden))
    return study.replace(over=grid, settings=settings, cases=cases)


def _baseline(given: object, original: Study, study: Study) -> dict[str, Any]:
    """The user's baseline, or else the study's own.

    The study's own baseline lapses if the user's changes to the `original` study have removed its
    condition, or all others.
    """
    if given is not None and not isinstance(given, Mapping):
        raise DrivesimError(f"a baseline looks like {{'display': 'N'}}, not {given!r}")
    if given:
        return plain_labels(given)
    own = plain_labels(study.baseline)
    if all(
        original.over.get(key) is None or original.over[key] == study.over.get(key) for key in own
    ):
        return own
    labels = distinct_labels(study.conditions())
    is_baseline = {own.items() <= condition.items() for condition in labels}
    return own if is_baseline == {True, False} else {}


def _refuse_idle_everywhere(comparisons: Sequence[Comparison]) -> None:
    """In a sweep it is enough that a setting acts in some condition."""
    acting = {name for comparison in comparisons for name in comparison.acting}
    for comparison in comparisons:
        refuse_idle({name: what for name, what in comparison.idle.items() if name not in acting})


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
        agents: As for `evaluate`, which also describes the arguments that are not listed here.
        over: The values of each swept setting: the env's, or a driver's as in "driver.switch_cost".
        baseline: Values of swept settings, as in {"display": "N"}. Every condition is then
            compared with the one that has those values and is otherwise the same.
        metrics: The metrics to print and plot.
        out: A folder for the table, plots and report. Each finished cell is stored there at once,
            so the same call resumes an interrupted sweep.
        **keywords: The settings that all conditions share, in SI units.

    Example:
        swept = drivesim.sweep("lane-keeping", "slqg", {"display": ["H", "C", "N"]})
    """
    refuse_singular(keywords)
    original = load_study(scenario)
    study = _with_changes(original, over or {}, keywords)
    metrics = [metrics] if isinstance(metrics, str) else list(metrics) or study.metrics
    check_metrics(metrics)
    drivers = load_agents(study.drivers(agents), deterministic)
    if episodes is None:
        episodes = study.episodes
    conditions = study.conditions()
    comparisons = [
        Comparison(study.scenario, condition.settings, drivers, episodes, seed)
        for condition in conditions
    ]
    _refuse_idle_everywhere(comparisons)
    labels = distinct_labels(conditions)
    baseline = _baseline(baseline, original, study)
    partners = contrasts.partners(labels, baseline, comparisons)
    outputs = Outputs(scenario, agents, over, keywords, study.settings, study.over, force=force)
    plotted = metrics or [*scenario_named(study.scenario).measures.headline, "return"]
    folder = None if out is None else check_sweep_folder(outputs, out, plotted)

    with Workers(workers, scheduler) as pool:
        cells = run_cells(comparisons, folder, pool, progress=progress, with_scores=bool(partners))
    for number, partner in partners.items():
        cell = cells[number]
        cell.report["contrasts"] = contrasts.contrast(cell.scores, cells[partner].scores)
    rate = comparisons[0].settings.rate
    result = SweepResult.of(study.title, labels, cells, metrics, rate, baseline)
    if folder is not None:
        result.write(check_sweep_folder(outputs, folder, result.metrics))
    return result

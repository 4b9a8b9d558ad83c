"""`evaluate`, the call that joins scenarios, agents, studies and reports."""

from typing import Any, overload

from drivesim.catalog.scenarios import BuiltIn
from drivesim.core.errors import DrivesimError, refuse_singular
from drivesim.data.files import TABLE_SUFFIXES, PathLike
from drivesim.data.outputs import Outputs
from drivesim.drivers.loading import check_lineup
from drivesim.evaluation.compare import run_comparison
from drivesim.evaluation.episodes.comparison import Comparison, load_agents
from drivesim.evaluation.result import Result
from drivesim.evaluation.scoring.metrics import check_metrics
from drivesim.evaluation.storing.writing import check_run_folder, write_run
from drivesim.evaluation.study import load_study
from drivesim.evaluation.tables import title_of
from drivesim.sim.needs import refuse_idle
from drivesim.studies.result import SweepResult


@overload
def evaluate(scenario: BuiltIn, agents: Any = None, **keywords: Any) -> Result: ...
@overload
def evaluate(scenario: PathLike, agents: Any = None, **keywords: Any) -> Result | SweepResult: ...
def evaluate(
    scenario: PathLike,
    agents: Any = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    trajectories: PathLike | None = None,
    minari: str | None = None,
    scaled: bool = False,
    force: bool = False,
    progress: bool = False,
    **keywords: Any,
) -> Result | SweepResult:
    """Drive several agents through the same episodes, and compare them.

    Args:
        scenario: A scenario's name, a built-in study or a TOML file. A study with several
            conditions returns what `sweep` does.
        agents: One agent, a list, or a mapping from the names to show; see `load_agent`.
        episodes: How many episodes to drive. By default 1,000, or one for each window of `data`.
            Fewer episodes than windows are a random sample of the windows.
        seed: Decides the episodes and every random draw.
        deterministic: Take mean actions instead of drawing them.
        workers: How many cores of this machine to use; all by default.
        scheduler: The address of a Dask scheduler to run on instead.
        out: A run directory to write, with `report.html`.
        trajectories: A CSV or Parquet file for every step.
        minari: The id of a Minari dataset to write, as in "drivesim/aida-v0". The agent then drives
            in the form that `observe` and `actions` ask for.
        scaled: Give the Minari dataset the observations of `ScaleObservation`.
        force: Replace files that drivesim did not write.
        progress: Show a progress bar.
        **keywords: The env's settings in SI units, and `driver={...}` for the drivers' own.

    Example:
        result = drivesim.evaluate("lane-keeping", "slqg", display="C", speed=25)
        print(result)
    """
    refuse_singular(keywords)
    if scaled and minari is None:
        raise DrivesimError("--scaled describes the observations of --minari")
    study = load_study(scenario)
    if study.has_conditions:
        from drivesim.studies.sweep import sweep

        if trajectories is not None or minari is not None:
            raise DrivesimError(
                f"{scenario} has several conditions; --trajectories and --minari need just one"
            )
        return sweep(
            scenario,
            agents,
            episodes=episodes,
            seed=seed,
            deterministic=deterministic,
            workers=workers,
            scheduler=scheduler,
            out=out,
            force=force,
            progress=progress,
            **keywords,
        )

    if study.baseline:
        raise DrivesimError(
            f"{scenario} has a baseline but only one condition; give it cases or an [over] table, "
            "or run it with sweep and --over"
        )
    check_metrics(study.metrics)
    comparison = Comparison(
        study.scenario,
        study.settings_with(keywords),
        load_agents(study.drivers(agents), deterministic),
        study.episodes if episodes is None else episodes,
        seed,
        demonstrates=minari is not None,
    )
    refuse_idle(comparison.idle)
    check_lineup(comparison.settings, has_named_agents=agents is not None)
    if minari is not None and comparison.settings.rows_per_episode > 1:
        raise DrivesimError("--minari records one car, so it takes no platoon of several")
    outputs = Outputs(scenario, agents, study.settings, keywords, force=force)
    if trajectories is not None:
        outputs.file(trajectories, TABLE_SUFFIXES)
    folder = None if out is None else check_run_folder(outputs, out, trajectories)
    result = run_comparison(
        comparison,
        workers=workers,
        scheduler=scheduler,
        trajectories=trajectories,
        minari=minari,
        scaled=scaled,
        progress=progress,
    )
    if study.title:
        result.report["title"] = f"{study.title} ({title_of(result.report)})"
    if study.metrics:
        result.report["printed_metrics"] = study.metrics
    if folder is not None:
        from drivesim.reports.page import run_page  # matplotlib is slow to load.

        write_run(result, folder, run_page)
    return result

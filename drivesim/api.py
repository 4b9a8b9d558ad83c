"""`evaluate`, the call that joins scenarios, trials, studies and reports."""

from typing import Any

from drivesim.errors import DrivesimError, refuse_singular
from drivesim.evaluation.running import run_trial
from drivesim.evaluation.runs import check_run_folder, write_run
from drivesim.evaluation.scenario import load_scenario, merged
from drivesim.evaluation.trial import Trial, load_agents
from drivesim.files import PathLike, check_not_input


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
    progress: bool = False,
    **keywords: Any,
) -> Any:
    """Drive `agents` through the same episodes and return a `Result`.

    `scenario` is "lane-keeping", "car-following", a built-in study or a TOML file; a study with
    several conditions returns what `sweep` does. `agents` is one agent, a list, or a mapping from
    names; see `load_agent`. `keywords` are the env's, and `driver={...}` changes the drivers.
    `episodes` defaults to 1,000, or to every window of `data`. `out` names a run directory to
    write, and `trajectories` a CSV or Parquet file for every step.
    """
    refuse_singular(keywords)
    described = load_scenario(scenario)
    if described.is_study:
        from drivesim.studies.sweep import sweep

        if trajectories is not None:
            raise DrivesimError(f"{scenario} has several conditions; trajectories need just one")
        how: dict[str, Any] = {
            "workers": workers,
            "scheduler": scheduler,
            "out": out,
            "progress": progress,
        }
        return sweep(
            described,
            agents,
            episodes=episodes,
            seed=seed,
            deterministic=deterministic,
            **how,
            **keywords,
        )

    trial = Trial(
        described.scenario,
        merged(described.settings, keywords),
        load_agents(agents or described.agents, deterministic),
        described.episodes if episodes is None else episodes,
        seed,
    )
    check_not_input(trajectories, trial.settings.data and trial.settings.data.source)
    if out is not None:
        check_run_folder(out, trajectories)
    result = run_trial(
        trial, workers=workers, scheduler=scheduler, trajectories=trajectories, progress=progress
    )
    if out is not None:
        from drivesim.reports.page import run_page  # matplotlib is slow to load

        write_run(result, out, run_page)
    return result

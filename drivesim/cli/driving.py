"""The commands that print tables of metrics."""

import hashlib
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import drivesim
from drivesim.cli import options as opt


def evaluate(
    scenario: opt.Scenario,
    agents: opt.Agents = None,
    episodes: opt.Episodes = None,
    seed: opt.Seed = 0,
    settings: opt.Settings = None,
    data: opt.Data = None,
    deterministic: opt.Deterministic = False,
    workers: opt.Workers = None,
    scheduler: opt.Scheduler = None,
    out: Annotated[Path | None, Option(help="A run directory to write, with report.html.")] = None,
    trajectories: Annotated[
        Path | None, Option(help="A .csv or .parquet file for every step.")
    ] = None,
    as_json: opt.Json = False,
    columns: opt.Columns = None,
    units: opt.Units = None,
    labels: opt.Labels = None,
    acc: opt.Acc = False,
) -> None:
    """Drive several agents through the same episodes and compare them."""
    with redirect_stdout(sys.stderr):  # a user's agent may print
        result = drivesim.evaluate(
            scenario,
            agents,
            episodes=episodes,
            seed=seed,
            deterministic=deterministic,
            workers=workers,
            scheduler=scheduler,
            out=out,
            trajectories=trajectories,
            progress=True,
            **opt.keywords_of(settings, data, columns, units, labels, acc),
        )
    opt.show(result.grids(), result.report, as_json)
    if out:
        opt.tell(f"Wrote {out / 'report.html'}")


def sweep(
    scenario: opt.Scenario,
    agents: opt.Agents = None,
    over: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,C", help="A setting, or driver.NAME, and its values."),
    ] = None,
    metrics: Annotated[
        list[str] | None, Option("--metric", help="A metric to print and plot.")
    ] = None,
    episodes: opt.Episodes = None,
    seed: opt.Seed = 0,
    settings: opt.Settings = None,
    data: opt.Data = None,
    deterministic: opt.Deterministic = False,
    workers: opt.Workers = None,
    scheduler: opt.Scheduler = None,
    out: Annotated[
        Path | None,
        Option(help="The folder for cells and plots; by default one named after the sweep."),
    ] = None,
    as_json: opt.Json = False,
    columns: opt.Columns = None,
    units: opt.Units = None,
    labels: opt.Labels = None,
    acc: opt.Acc = False,
) -> None:
    """Evaluate every combination of some settings. Run it again to resume."""
    asked = repr([scenario, agents, over, episodes, seed, settings, data, deterministic])
    out = out or Path(f"sweep-{hashlib.sha256(asked.encode()).hexdigest()[:8]}")
    with redirect_stdout(sys.stderr):
        result = drivesim.sweep(
            scenario,
            agents,
            {key: opt.values_of(text) for key, text in opt.pairs(over, "--over").items()},
            metrics=metrics or (),
            episodes=episodes,
            seed=seed,
            deterministic=deterministic,
            workers=workers,
            scheduler=scheduler,
            out=out,
            progress=True,
            **opt.keywords_of(settings, data, columns, units, labels, acc),
        )
    opt.show(result.grids(), result.report, as_json)
    opt.tell(f"Wrote {out / 'report.html'}, with sweep.csv and the plots beside it")


def measure(
    file: Annotated[Path, Argument(help="A recording.")],
    settings: opt.Settings = None,
    as_json: opt.Json = False,
    columns: opt.Columns = None,
    units: opt.Units = None,
    labels: opt.Labels = None,
    acc: opt.Acc = False,
) -> None:
    """Give the same metrics for the drives in a recording."""
    result = drivesim.measure(
        opt.recording(file, columns, units, labels, acc), **opt.settings_of(settings)
    )
    opt.show(result.grids(), result.report, as_json)

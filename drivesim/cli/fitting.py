"""The commands that make models and recordings."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import drivesim
from drivesim.cli import options as opt
from drivesim.files import TABLE_SUFFIXES
from drivesim.outputs import Outputs


def _print_parameters(model: Any) -> None:
    """The numbers that were saved, with what the fit knows of each."""
    report = model.fitted_with
    rows = {
        name: {"value": x} for name, x in model.parameters.items() if isinstance(x, int | float)
    }
    for name, row in (rows | report.get("estimates", {})).items():
        remark = ""
        if name in report["on_bounds"]:
            remark = "on a bound"
        elif name in report.get("unidentified", ()):
            remark = "not identified by this data"
        elif "low" in row:
            remark = (
                f"± {row['standard_error']:.2g}, 95% interval {row['low']:.3g} to {row['high']:.3g}"
            )
        value = "unseen" if row["value"] is None else f"{row['value']:.4g}"
        print(f"{name:22}{value:>11}  {remark}".rstrip())


def fit(
    model: Annotated[str, Argument(help="A driver that drivesim list marks as having a fit.")],
    files: Annotated[list[Path], Argument(help="Recordings.")],
    out: Annotated[Path, Option(help="The model file to write (JSON).")],
    reading: opt.Reading,
    method: Annotated[
        str | None, Option(help="For a driver with several estimators, one's name or number.")
    ] = None,
    seed: opt.Seed = 0,
    effort: Annotated[float, Option(help="A factor on the number of optimiser steps.")] = 1.0,
    settings: opt.Settings = None,
    force: opt.Force = False,
) -> None:
    """Fit a driver model to recordings, and drive it beside the people in them."""
    from drivesim.evaluation.tables import side_by_side
    from drivesim.fitting.fit import fittable

    scenario = fittable()[model].agent.scenario if model in fittable() else None
    recordings = [reading.recording(file, scenario) for file in files]
    fitted = drivesim.fit(
        model,
        recordings,
        out,
        method=method,
        seed=seed,
        effort=effort,
        force=force,
        progress=True,
        **opt.settings_of(settings),
    )
    report = fitted.fitted_with
    _print_parameters(fitted)
    if "validation_loss" in report:
        print(f"Loss on held-out data: {report['validation_loss']:.4g}\n")
    if report["check"]:
        opt.show(
            [side_by_side("Driven through its own recordings", report["check"])], {"notes": []}
        )
    opt.tell(f"Wrote {out}; run it with --agent {out}")


def train(
    scenario: opt.Scenario,
    out: Annotated[Path, Option(help="The .zip file to write.")],
    scene: opt.Scene,
    algo: Annotated[str, Option(help="ppo, sac or dqn.")] = "ppo",
    steps: Annotated[int | None, Option(help="Env steps; the default takes a few minutes.")] = None,
    seed: opt.Seed = 0,
    force: opt.Force = False,
) -> None:
    """Train an RL agent with Stable-Baselines3. Ctrl-C keeps the latest model."""
    training = drivesim.train(
        scenario,
        out,
        algo=algo,
        steps=steps,
        seed=seed,
        force=force,
        progress=True,
        **scene.keywords(scenario),
    )
    opt.tell(f"Wrote {out} after {training.steps:,} steps; run it with --agent {out}")
    if len(training.curve):
        opt.tell(f"The learning curve is {out.with_suffix('.curve.png')}")
    if training.interrupted:
        raise Exit(130)


def convert(
    file: Annotated[Path, Argument(help="A recording in any supported format.")],
    out: Annotated[Path, Option(help="The tidy .csv or .parquet file to write.")],
    reading: opt.Reading,
    force: opt.Force = False,
) -> None:
    """Write a recording as a tidy table in SI units."""
    from drivesim.recordings.writing import write_table

    Outputs(file, force=force).file(out, TABLE_SUFFIXES)
    write_table(out, reading.table(file))
    opt.tell(f"Wrote {out}")

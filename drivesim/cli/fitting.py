"""The commands that make models and recordings."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import drivesim
from drivesim.cli import options as opt
from drivesim.data.files import TABLE_SUFFIXES
from drivesim.data.outputs import Outputs

if TYPE_CHECKING:
    from drivesim.data.models import Model


def _remark(name: str, estimate: Mapping[str, Any], report: Mapping[str, Any]) -> str:
    """How well the fit knows a parameter."""
    if name in report["on_bounds"]:
        return "on a bound"
    if name in report.get("unidentified", ()):
        return "not identified by this data"
    if "low" in estimate:
        interval = f"{estimate['low']:.3g} to {estimate['high']:.3g}"
        return f"± {estimate['standard_error']:.2g}, 95% interval {interval}"
    return ""


def _print_parameters(model: Model) -> None:
    """Print the numbers that were saved, with what the fit knows of each."""
    report = model.fitted_with
    numbers = {
        name: {"value": value}
        for name, value in model.parameters.items()
        if isinstance(value, int | float)
    }
    for name, estimate in (numbers | report.get("estimates", {})).items():
        value = "unseen" if estimate["value"] is None else f"{estimate['value']:.4g}"
        print(f"{name:22}{value:>11}  {_remark(name, estimate, report)}".rstrip())


def _print_drivers(model: Model) -> None:
    """Print how the drivers differ, and what fitting each of them gains."""
    table = model.drivers.drop(columns="driver")
    report = model.fitted_with
    too_short = len(report["too_short"])
    print(f"{len(table)} drivers" + (f"; {too_short} more drove too briefly" if too_short else ""))
    spread = table.quantile([0.1, 0.5, 0.9]).set_axis(["10%", "median", "90%"]).T
    print(spread.to_string(float_format="{:.4g}".format), end="\n\n")
    if held := report.get("held_out"):
        gain = held["gain"]
        interval = "" if gain["low"] is None else f" [{gain['low']:.2g}, {gain['high']:.2g}]"
        print(
            f"Mean error of {held['column']} on {held['windows']} held-out windows of "
            f"{held['drivers']} drivers: {held['pooled']['value']:.3g} m pooled, "
            f"{held['per_driver']['value']:.3g} m per driver; "
            f"a gain of {gain['value']:.2g} m{interval}\n"
        )


def _bounds_of(texts: list[str] | None) -> dict[str, list[Any]]:
    """The lowest and highest value of each parameter that --bound names. One number is both."""
    bounds = {}
    for name, text in opt.pairs(texts, "--bound").items():
        ends = opt.values_of(text)
        bounds[name] = [ends[0], ends[0]] if len(ends) == 1 else ends
    return bounds


def fit(
    model: Annotated[str, Argument(help="A driver that list marks with *, or file.py:name.")],
    files: Annotated[list[Path], Argument(help="Recordings.")],
    out: Annotated[Path, Option(help="The model file to write (JSON).")],
    reading: opt.Reading,
    method: Annotated[
        str | None, Option(help="For a driver with several estimators, the name or number of one.")
    ] = None,
    bounds: Annotated[
        list[str] | None,
        Option(
            "--bound", metavar="NAME=LOW,HIGH", help="A parameter's bounds; one number holds it."
        ),
    ] = None,
    per_driver: Annotated[
        bool, Option("--per-driver", help="Also fit each driver, for a table and a population.")
    ] = False,
    seed: opt.Seed = 0,
    effort: Annotated[float, Option(help="A factor on the number of optimiser steps.")] = 1.0,
    settings: opt.Settings = None,
    force: opt.Force = False,
) -> None:
    """Fit a driver model to recordings, and drive it beside the people in them."""
    from drivesim.evaluation.tables import Digest, side_by_side
    from drivesim.fitting.fit import driver_to_fit, drivers_file

    driver, _ = driver_to_fit(model)
    limits = _bounds_of(bounds)
    recordings = [reading.recording(file, driver.agent.scenario) for file in files]
    fitted = drivesim.fit(
        model,
        recordings,
        out,
        method=method,
        bounds=limits,
        per_driver=per_driver,
        seed=seed,
        effort=effort,
        force=force,
        progress=True,
        **opt.settings_of(settings),
    )
    report = fitted.fitted_with
    _print_parameters(fitted)
    if "resampled" in report:
        print(f"Intervals resample the {report['resampled']}.\n")
    if per_driver:
        _print_drivers(fitted)
        opt.tell(f"Wrote {drivers_file(out)}")
    if "validation_loss" in report:
        print(f"Loss on held-out data: {report['validation_loss']:.4g}\n")
    if report["check"]:
        check = side_by_side("Driven through its own recordings", report["check"])
        opt.show(Digest("", [check]))
    agent = f"{model}@{out}" if fitted.law else out
    opt.tell(f"Wrote {out}; run it with --agent {agent}")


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
    from drivesim.rl.training import study_and_task

    study, task = study_and_task(scenario)
    training = drivesim.train(
        scenario,
        out,
        algo=algo,
        steps=steps,
        seed=seed,
        force=force,
        progress=True,
        **scene.keywords(study.scenario),
    )
    opt.tell(f"Wrote {out} after {training.steps:,} steps; run it with {task.option}{out}")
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
    from drivesim.data.recordings.writing import write_table

    Outputs(file, force=force).file(out, TABLE_SUFFIXES)
    write_table(out, reading.table(file))
    opt.tell(f"Wrote {out}")

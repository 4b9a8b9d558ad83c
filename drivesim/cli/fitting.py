"""The commands that make models and recordings."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import drivesim
from drivesim.cli import options as opt
from drivesim.files import check_not_input, check_output


def _print_estimates(estimates: dict[str, Any]) -> None:
    print(f"{'':22}{'estimate':>11}{'std. error':>12}  95% interval")
    for name, row in estimates.items():
        span = (
            f"{row['low']:.3g} to {row['high']:.3g}"
            if row["identified"]
            else "not identified by this data"
        )
        print(f"{name:22}{row['value']:11.4g}{row['standard_error']:12.2g}  {span}")


def fit(
    model: Annotated[str, Argument(help="slqg, aida, aida-map, idm, bc-mlp or bc-rnn.")],
    files: Annotated[list[Path], Argument(help="Recordings.")],
    out: Annotated[Path, Option(help="The model file to write (JSON).")],
    method: Annotated[
        str | None,
        Option(
            help="For slqg: regression, guessed-sensors, fixed-policy, steering or joint (1 to 5)."
        ),
    ] = None,
    seed: opt.Seed = 0,
    effort: Annotated[float, Option(help="A factor on the number of optimiser steps.")] = 1.0,
    columns: opt.Columns = None,
    units: opt.Units = None,
    labels: opt.Labels = None,
    acc: opt.Acc = False,
) -> None:
    """Fit a driver model to recordings."""
    check_not_input(out, *files)
    recordings = [opt.recording(file, columns, units, labels, acc) for file in files]
    fitted = drivesim.fit(
        model, recordings, out, method=method, seed=seed, effort=effort, progress=True
    )
    report = fitted.fitted_with
    if "estimates" in report:
        _print_estimates(report["estimates"])
    elif model == "idm":
        print(*(f"{name:16}{value:7.3g}" for name, value in fitted.parameters.items()), sep="\n")
    if "validation_loss" in report:
        print(f"Loss on held-out data: {report['validation_loss']:.4g}")
    opt.tell(f"Wrote {out}; run it with --agent {out}")


def train(
    scenario: opt.Scenario,
    out: Annotated[Path, Option(help="The .zip file to write.")],
    algo: Annotated[str, Option(help="ppo, sac or dqn.")] = "ppo",
    steps: Annotated[int | None, Option(help="Env steps; the default takes a few minutes.")] = None,
    seed: opt.Seed = 0,
    settings: opt.Settings = None,
    data: opt.Data = None,
    columns: opt.Columns = None,
    units: opt.Units = None,
    labels: opt.Labels = None,
    acc: opt.Acc = False,
) -> None:
    """Train an RL agent with Stable-Baselines3. Ctrl-C keeps the latest model."""
    keywords = opt.keywords_of(settings, data, columns, units, labels, acc)
    training = drivesim.train(
        scenario, out, algo=algo, steps=steps, seed=seed, progress=True, **keywords
    )
    opt.tell(f"Wrote {out} after {training.steps:,} steps; run it with --agent {out}")
    if len(training.curve):
        opt.tell(f"The learning curve is {out.with_suffix('.curve.png')}")
    if training.interrupted:
        raise Exit(130)


def convert(
    file: Annotated[Path, Argument(help="A recording in any supported format.")],
    out: Annotated[Path, Option(help="The tidy .csv or .parquet file to write.")],
    columns: opt.Columns = None,
    units: opt.Units = None,
    labels: opt.Labels = None,
    acc: opt.Acc = False,
) -> None:
    """Write a recording as a tidy table in SI units."""
    from drivesim.recordings.writing import SUFFIXES, write_table

    check_not_input(check_output(out, SUFFIXES), file)
    write_table(out, opt.tidy_table(file, columns, units, labels, acc))
    opt.tell(f"Wrote {out}")

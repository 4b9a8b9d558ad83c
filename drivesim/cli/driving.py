"""The commands that print tables of metrics."""

import hashlib
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import drivesim
from drivesim.cli import options as opt
from drivesim.core.errors import DrivesimError


def _file_for_video(scenario: str, out: Path | None, run: opt.Run) -> Path:
    """The file for a run's worst episode. Raise before any driving if there can be none."""
    from drivesim.data.outputs import Outputs
    from drivesim.evaluation.study import load_study

    if out is None:
        raise DrivesimError("--video is for the report of a run directory; add --out")
    if load_study(scenario).has_conditions:
        raise DrivesimError(f"{scenario} has several conditions; --video needs just one")
    return Outputs(force=run.force).file(out / "worst.mp4")


def evaluate(
    scenario: opt.Scenario,
    printing: opt.PrintingMetrics,
    run: opt.Run,
    scene: opt.Scene,
    out: Annotated[Path | None, Option(help="A run directory to write, with report.html.")] = None,
    video: Annotated[
        bool, Option("--video", help="Film the worst episode, for the report of --out to play.")
    ] = False,
    trajectories: Annotated[
        Path | None, Option(help="A .csv or .parquet file for every step.")
    ] = None,
    minari: Annotated[
        str | None, Option(metavar="ID", help="Write the episodes as this Minari dataset.")
    ] = None,
    scaled: Annotated[
        bool, Option("--scaled", help="Scale the Minari dataset's observations.")
    ] = False,
) -> None:
    """Drive several agents through the same episodes and compare them."""
    film = _file_for_video(scenario, out, run) if video else None
    with redirect_stdout(sys.stderr):  # A user's agent may print.
        result = drivesim.evaluate(
            scenario,
            out=out,
            trajectories=trajectories,
            minari=minari,
            scaled=scaled,
            progress=True,
            **vars(run),
            **scene.keywords(scenario),
        )
    printing.show(result)
    if film:
        drivesim.replay(out, "worst", video=film, force=run.force, progress=True)
    if out:
        opt.tell(f"Wrote {out / 'report.html'}")


def _default_folder(scenario: str, over: list[str] | None, run: opt.Run, scene: opt.Scene) -> Path:
    """A folder named after all that a sweep drives, so that the same command resumes there."""
    asked: list[object] = [scenario, run.agents, over, run.episodes, run.seed]
    asked += [scene.settings, scene.data, run.deterministic]
    return Path(f"sweep-{hashlib.sha256(repr(asked).encode()).hexdigest()[:8]}")


def sweep(
    scenario: opt.Scenario,
    printing: opt.PrintingMetrics,
    run: opt.Run,
    scene: opt.Scene,
    over: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,C", help="A setting, or driver.NAME, and its values."),
    ] = None,
    metrics: Annotated[
        list[str] | None, Option("--metric", help="A metric to print and plot.")
    ] = None,
    baseline: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="The condition to compare the others with."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(help="The folder for cells and plots; by default one named after the sweep."),
    ] = None,
) -> None:
    """Evaluate every combination of some settings. Run it again to resume."""
    out = out or _default_folder(scenario, over, run, scene)
    grid = {key: opt.values_of(text) for key, text in opt.pairs(over, "--over").items()}
    against = {key: opt.value_of(text) for key, text in opt.pairs(baseline, "--baseline").items()}
    with redirect_stdout(sys.stderr):
        result = drivesim.sweep(
            scenario,
            over=grid,
            baseline=against,
            metrics=metrics or (),
            out=out,
            progress=True,
            **vars(run),
            **scene.keywords(scenario),
        )
    printing.show(result)
    opt.tell(f"Wrote {out / 'report.html'}, with sweep.csv and the plots beside it")


def measure(
    file: Annotated[Path, Argument(help="A recording.")],
    printing: opt.PrintingMetrics,
    reading: opt.Reading,
    settings: opt.Settings = None,
) -> None:
    """Give the metrics of evaluate for the drives in a recording."""
    result = drivesim.measure(reading.recording(file), **opt.settings_of(settings))
    printing.show(result)


def validate(
    agent: Annotated[str, Argument(help="A built-in name, a model file, a .zip, or file.py:name.")],
    printing: opt.Printing,
    out: Annotated[Path, Option(help="The folder for the scorecard.")] = Path("drivesim-validate"),
    scenario: Annotated[
        str | None, Option(help="Whose scorecard, for an agent that can drive several scenarios.")
    ] = None,
    seed: opt.Seed = 0,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="driver.NAME=VALUE", help="A driver's setting.")
    ] = None,
    force: opt.Force = False,
) -> None:
    """Compare a lane keeper or a follower with what is known of people."""
    from drivesim.evaluation.study import merged

    given = merged(opt.settings_of(settings))
    if given.keys() - {"driver"} or not isinstance(given.get("driver", {}), dict):
        raise DrivesimError("a scorecard has its own conditions, so --set takes only driver.NAME")
    with redirect_stdout(sys.stderr):
        card = drivesim.validate(
            agent, out, scenario=scenario, seed=seed, force=force, progress=True, **given
        )
    printing.show(card)
    opt.tell(f"Wrote {out / 'scorecard.png'}, with scorecard.csv beside it")

"""The commands that show drivers and drives: demo, list, replay, play and explain."""

from pathlib import Path
from shutil import get_terminal_size
from typing import Annotated

from typer import Argument, Option

import drivesim
from drivesim.cli import options as opt
from drivesim.sim.scenario import scenarios

Episode = Annotated[str, Option(help="An episode's number, or worst, or typical.")]


def demo(
    out: Annotated[Path, Option(help="The folder to write.")] = Path("drivesim-demo"),
    force: opt.Force = False,
) -> None:
    """Let the human models drive each scenario, and write a page with videos and reports."""
    from drivesim.cli.demo import PAGE, run_demo
    from drivesim.evaluation.tables import wrapped

    for shown in run_demo(out, force=force, progress=True):
        print(f"{shown.name}: {shown.summary}")
        print(wrapped(shown.opening, get_terminal_size().columns), end="\n\n")
    opt.tell(f"Open {out / PAGE} for the videos and the reports")


def list_() -> None:
    """List the scenarios, studies and agents."""
    from drivesim.drivers.registry import drivers
    from drivesim.evaluation.study import load_study, study_names

    print("Scenarios")
    for name, scenario in scenarios().items():
        print(f"  {name:21}{scenario.summary}; {scenario.rate} Hz")
        print(f"  {'':21}{', '.join([*scenario.env_ids, *scenario.roles])}")
    print("Studies")
    for name in study_names():
        print(f"  {name:21}{load_study(name).title}")
    print("Agents (* has a fit)")
    for name, driver in drivers().items():
        label = f"{name} *" if driver.fit else name
        print(f"  {label:21}{driver.agent.scenario or 'any':15}{driver.about}")


def replay(
    source: Annotated[Path, Argument(help="A run directory or a recording.")],
    episode: Episode = "0",
    agents: Annotated[
        list[str] | None, Option("--agent", help="The agent whose drive to show; two are overlaid.")
    ] = None,
    video: Annotated[
        Path | None, Option(help="Write a .mp4, .gif or .png instead of opening a window.")
    ] = None,
    start: Annotated[
        float | None, Option(help="Seconds into the drive to start at; a .png shows this.")
    ] = None,
    end: Annotated[
        float | None, Option(help="Seconds into the drive at which a video ends.")
    ] = None,
    width: Annotated[
        int | None, Option(help="The video's width in pixels; 1280 by default.")
    ] = None,
    unassisted: Annotated[
        bool, Option("--unassisted", help="Also show the episode without assistance.")
    ] = False,
    force: opt.Force = False,
    settings: opt.Settings = None,
) -> None:
    """Watch one episode, or save it as a video."""
    road = opt.settings_of(settings)
    drivesim.replay(
        source,
        episode,
        agents or (),
        video,
        start=start,
        end=end,
        width=width,
        unassisted=unassisted,
        force=force,
        progress=True,
        **road,
    )
    if video:
        opt.tell(f"Wrote {video}")


def play(
    scenario: opt.Scenario,
    out: Annotated[
        Path | None, Option(help="The recording to write; by default named after the time.")
    ] = None,
    seed: Annotated[int | None, Option(help="Drive episode 0 of this seed, not a new one.")] = None,
    settings: opt.Settings = None,
) -> None:
    """Drive by keyboard or game controller, and save the drive."""
    path = drivesim.play(scenario, out, seed=seed, **opt.settings_of(settings))
    opt.tell(f"Wrote {path}" if path else "The drive never started, so nothing was written")


def explain(
    agent: Annotated[str, Argument(help="A human model, or its model file.")],
    out: Annotated[Path, Option(help="The folder for the figures.")] = Path("drivesim-explain"),
    run: Annotated[
        Path | None, Option(help="A run directory with the collision to explain.")
    ] = None,
    episode: Episode = "worst",
    force: opt.Force = False,
) -> None:
    """Draw what a fitted driver has learned."""
    figures = drivesim.explain(agent, out, run=run, episode=episode, force=force)
    opt.tell(*(f"Wrote {out / name}.png" for name in figures))

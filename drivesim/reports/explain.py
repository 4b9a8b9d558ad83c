"""`explain`: figures of what a fitted driver has learned."""

from typing import Any

from matplotlib.figure import Figure

from drivesim.core.errors import DrivesimError
from drivesim.core.registry import is_provided, provided
from drivesim.data.drive import Drive
from drivesim.data.files import PathLike
from drivesim.data.outputs import Outputs
from drivesim.drivers.base import Agent
from drivesim.drivers.loading import load_agent
from drivesim.evaluation.compare import run_comparison
from drivesim.evaluation.episodes.comparison import Comparison
from drivesim.evaluation.result import Result
from drivesim.evaluation.storing.opening import open_run
from drivesim.reports.style import save_png


def _drive_of(driver: Agent, run: Result, episode: int | str) -> Drive:
    """An episode of a run, as this driver drives it.

    A driver that was given as an object is named after its kind, so the run's agent of that name
    may be another driver. The given one then drives under a name of its own.
    """
    namesake = run.records.get(driver.name)
    twin = driver.with_options()
    if namesake is None or namesake.participant.agent.fingerprint() != driver.fingerprint():
        twin.name = f"your {driver.name}"
    return run.drive(run.pick(episode, driver.name), twin)


def explain(
    agent: Any,
    out: PathLike | None = None,
    *,
    run: PathLike | Result | None = None,
    episode: int | str = "worst",
    force: bool = False,
) -> dict[str, Figure]:
    """Draw what a fitted driver has learned, and return the figures by name.

    Args:
        agent: A driver that has figures, or its model file.
        out: A folder for the figures as PNG.
        run: A result or run directory with the drive to explain. Without a run, the figures
            that need a drive show a new one.
        episode: A number, "worst" or "typical".
        force: Replace files that drivesim did not write.

    Example:
        drivesim.explain("aida")["aida-belief"].savefig("belief.pdf")
    """
    driver = load_agent(agent)
    if driver.parts:
        names = " and ".join(part.name for part in driver.parts)
        raise DrivesimError(f"explain {names} one at a time")
    role = f"figures of {driver.model and driver.model.kind}"
    if not is_provided(role):
        raise DrivesimError(f"{driver.name} has no rewards or states to explain")
    needed_a_drive = False

    def drive_to_explain(**settings: Any) -> Drive:
        """The episode of the user's run, or else of a new run with these settings."""
        nonlocal needed_a_drive
        needed_a_drive = True
        if run is None:
            comparison = Comparison(str(driver.scenario), settings, {driver.name: driver}, 100, 0)
            return run_comparison(comparison).drive(episode, driver.name)
        result = run if isinstance(run, Result) else open_run(run)
        if isinstance(agent, str):
            return result.drive(episode, driver.name)
        return _drive_of(driver, result, episode)

    figures = provided(role)(driver, drive_to_explain)
    if run is not None and not needed_a_drive:
        raise DrivesimError(f"{driver.name} takes no --run; to see what it believed, use replay")
    if episode != "worst" and not needed_a_drive:
        raise DrivesimError(
            f"the figures of {driver.name} show no drive, so they take no --episode"
        )
    if out is not None:
        folder = Outputs(agent, force=force).folder(out, [f"{name}.png" for name in figures])
        for name, figure in figures.items():
            save_png(figure, folder / f"{name}.png")
    return figures

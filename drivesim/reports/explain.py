"""`explain`: figures of what a fitted driver has learned."""

from typing import Any

from matplotlib.figure import Figure

from drivesim.agents.aida import Aida
from drivesim.agents.loading import load_agent
from drivesim.agents.slqg import Slqg
from drivesim.drive import CAR_FOLLOWING, Drive
from drivesim.errors import DrivesimError
from drivesim.evaluation.result import Result
from drivesim.evaluation.running import run_trial
from drivesim.evaluation.runs import open_run
from drivesim.evaluation.trial import Trial
from drivesim.files import PathLike, check_output
from drivesim.reports.aida_figures import aida_belief, aida_states
from drivesim.reports.slqg_figures import slqg_gains, slqg_glances
from drivesim.reports.style import save_png

_EMERGENCY = {
    "lead": "brake",
    "speed": 15,
    "headway": 1.0,
    "deceleration": 7,
    "brake_at": 2,
    "duration": 10,
}


def _lead_up(agent: Aida, run: PathLike | Result | None, episode: int | str) -> Drive:
    if run is None:
        run = run_trial(Trial(CAR_FOLLOWING, _EMERGENCY, {agent.name: agent}, 100, 0))
    return (run if isinstance(run, Result) else open_run(run)).drive(episode, agent.name)


def explain(
    agent: Any,
    out: PathLike | None = None,
    *,
    run: PathLike | Result | None = None,
    episode: int | str = "worst",
) -> dict[str, Figure]:
    """Figures by name, also written to the folder `out` as PNG.

    For AIDA, the belief shown is that of `episode` in `run`; without a run, it is that of an
    emergency stop by the lead.
    """
    folder = None if out is None else check_output(out, folder=True)
    driver = load_agent(agent)
    if isinstance(driver, Aida):
        figures = {
            "aida-states": aida_states(driver),
            "aida-belief": aida_belief(_lead_up(driver, run, episode)),
        }
    elif not isinstance(driver, Slqg):
        raise DrivesimError(f"{driver.name} has neither SLQG rewards nor AIDA states to explain")
    elif run is not None:
        raise DrivesimError("--run is for AIDA; to see what an SLQG driver believed, use replay")
    else:
        figures = {"slqg-gains": slqg_gains(driver), "slqg-glances": slqg_glances(driver)}
    for name, figure in figures.items():
        if folder is not None:
            save_png(figure, folder / f"{name}.png")
    return figures

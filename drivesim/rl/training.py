"""`train`: an RL agent from nothing to a file that `evaluate` runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from drivesim.drive import CAR_FOLLOWING, LANE_KEEPING
from drivesim.envs.simulation import check_count
from drivesim.errors import DrivesimError, require_extra, unknown
from drivesim.evaluation.scenario import load_scenario, merged
from drivesim.files import PathLike, check_output
from drivesim.progress import progress_bar
from drivesim.recordings.writing import write_table
from drivesim.reports.style import grid, look, save_png, styled
from drivesim.rl.recipes import RECIPES

# A policy without memory needs the belief.
_ENV_IDS = {
    LANE_KEEPING: "drivesim/LaneKeepingBelief-v0",
    CAR_FOLLOWING: "drivesim/CarFollowing-v0",
}


@dataclass
class Training:
    path: Path
    steps: int
    interrupted: bool
    curve: pd.DataFrame  # one row per training episode: step, return, collided


@styled
def learning_curve(curve: pd.DataFrame) -> Figure:
    """Training episodes, with their exploration noise, averaged over 60 stretches of steps."""
    means = curve.groupby(curve["step"] * 60 // (curve["step"].max() + 1)).mean()
    figure, axes = grid(1, 2, (10, 3.4))
    for panel, values, label in zip(
        axes[0],
        (means["return"], 100 * means["collided"]),
        ("Return", "Collisions (%)"),
        strict=True,
    ):
        panel.plot(means["step"] / 1e6, values, marker=".", **look(0))
        panel.set(xlabel="Steps (millions)", title=f"{label}, while exploring")
        panel.grid(alpha=0.25)
    return figure


def train(
    scenario: PathLike,
    out: PathLike,
    *,
    algo: str = "ppo",
    steps: int | None = None,
    seed: int = 0,
    progress: bool = False,
    **keywords: Any,
) -> Training:
    """Train with Stable-Baselines3, and write the model to `out` with its learning curve beside it.

    The model is also saved every 30 s and at Ctrl-C. `keywords` are the env's.
    """
    if algo not in RECIPES:
        raise unknown("algorithm", algo, RECIPES)
    recipe, described, path = RECIPES[algo], load_scenario(scenario), check_output(out, (".zip",))
    if described.is_study:
        raise DrivesimError(f"{scenario} has several conditions; train needs just one")
    steps = check_count("steps", recipe.steps if steps is None else steps, 1, 10**11)
    settings = merged({"actions": recipe.actions}, described.env_settings, keywords)
    if settings["actions"] not in ({"box", "discrete"} if algo == "ppo" else {recipe.actions}):
        raise DrivesimError(
            f"{algo} cannot learn actions={settings['actions']}; use {recipe.actions}"
        )
    require_extra("rl", "train")
    from drivesim.rl.learner import Learner

    learner = Learner(
        _ENV_IDS[described.scenario], settings, algo, check_count("seed", seed, 0, 2**31), path
    )
    interrupted = False
    try:
        with progress_bar("training", steps, progress) as advance:
            learner.learn(steps, advance)
    except KeyboardInterrupt:
        interrupted = True
    learner.save()
    curve = pd.DataFrame(learner.env.finished, columns=["step", "return", "collided"])
    if len(curve):
        write_table(path.with_suffix(".curve.csv"), curve)
        save_png(learning_curve(curve), path.with_suffix(".curve.png"))
    return Training(path, learner.model.num_timesteps, interrupted, curve)

"""`train`: an RL agent from nothing to a file that `evaluate` runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from drivesim.core.errors import DrivesimError, require_extra, unknown
from drivesim.core.progress import progress_bar
from drivesim.core.registry import provided
from drivesim.data.files import PathLike
from drivesim.data.outputs import Outputs
from drivesim.data.recordings.writing import write_table
from drivesim.drivers.loading import load_agent
from drivesim.evaluation.study import merged, one_condition
from drivesim.rl.recipes import RECIPES
from drivesim.sim.scenario import scenario_named
from drivesim.sim.simulation import check_count


@dataclass
class Training:
    """What `train` made: the model's file, the steps that it took, and its learning curve."""

    path: Path
    steps: int
    interrupted: bool
    curve: pd.DataFrame  # one row per training episode: step, return, collided


def train(
    scenario: PathLike,
    out: PathLike,
    *,
    algo: str = "ppo",
    steps: int | None = None,
    teacher: Any = "auto",
    seed: int = 0,
    force: bool = False,
    progress: bool = False,
    **keywords: Any,
) -> Training:
    """Train an RL agent with Stable-Baselines3. The model is also saved every 30 s and at Ctrl-C.

    Args:
        scenario: A scenario's name or a TOML file.
        out: The .zip file to write. The learning curve goes beside it.
        algo: "ppo", "sac" or "dqn".
        steps: How many steps of the env to train for. The default takes a few minutes.
        teacher: A driver whom PPO imitates for the first 15% of the steps, or None. "auto" is
            the scenario's own, which only `driving` has.
        seed: Decides the episodes and the first weights.
        force: Replace files that drivesim did not write.
        progress: Show a progress bar.
        **keywords: The env's settings, in SI units.

    Example:
        drivesim.train("car-following", "ppo.zip", steps=1_000_000)
    """
    if algo not in RECIPES:
        raise unknown("algorithm", algo, RECIPES)
    recipe = RECIPES[algo]
    described = one_condition(scenario, "train")
    outputs = Outputs(scenario, described.settings, keywords, force=force)
    path = outputs.file(out, (".zip",))
    curve_table = outputs.file(path.with_suffix(".curve.csv"))
    curve_plot = outputs.file(path.with_suffix(".curve.png"))
    steps = None if steps is None else check_count("steps", steps, 1, 10**11)
    settings = merged(
        {"actions": recipe.actions},
        scenario_named(described.scenario).training_settings,
        described.env_settings,
        keywords,
    )
    learnable = {"box", "discrete"} if algo == "ppo" else {recipe.actions}
    if settings["actions"] not in learnable:
        raise DrivesimError(
            f"{algo} cannot learn actions={settings['actions']}; use {recipe.actions}"
        )
    can_imitate = (
        algo == "ppo" and settings["actions"] == "box" and settings.get("observe") != "pixels"
    )
    if teacher == "auto":
        teacher = scenario_named(described.scenario).teacher if can_imitate else None
    if teacher is not None and not can_imitate:
        raise DrivesimError("a teacher is for ppo with box actions, and without pixels")
    require_extra("rl", "train")
    from drivesim.rl.learner import Learner

    learner = Learner(
        scenario_named(described.scenario).training_id,
        settings,
        algo,
        check_count("seed", seed, 0, 2**31),
        path,
        None if teacher is None else load_agent(teacher, deterministic=True),
    )
    steps = steps or learner.usual_steps
    interrupted = False
    try:
        with progress_bar("training", steps, progress) as advance:
            learner.learn(steps, advance)
    except KeyboardInterrupt:
        interrupted = True
    learner.save()
    curve = pd.DataFrame(learner.env.finished, columns=["step", "return", "collided"])
    if len(curve):
        write_table(curve_table, curve)
        figure = provided("learning curve")(curve)
        provided("save figure")(figure, curve_plot)
    return Training(path, learner.taught_steps + learner.model.num_timesteps, interrupted, curve)

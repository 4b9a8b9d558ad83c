"""`train`: an RL agent from nothing to a file that `evaluate` runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from drivesim.core.counts import check_count
from drivesim.core.errors import DrivesimError, require_extra, unknown
from drivesim.core.progress import progress_bar
from drivesim.core.registry import provided
from drivesim.data.files import PathLike
from drivesim.data.outputs import Outputs
from drivesim.data.recordings.writing import write_table
from drivesim.evaluation.study import Study, merged, one_condition
from drivesim.rl.recipes import RECIPES
from drivesim.sim.scenario import Task, scenarios


@dataclass
class Training:
    """What `train` made: the model's file, the steps that it took, and its learning curve."""

    path: Path
    steps: int
    interrupted: bool
    curve: pd.DataFrame  # One row per training episode: step, return, collided.


def study_and_task(name: PathLike) -> tuple[Study, Task]:
    """The task of this name, or else the task that is named after a study's scenario."""
    for scenario in scenarios().values():
        if str(name) in scenario.tasks:
            return one_condition(scenario.name, "train"), scenario.tasks[str(name)]
    study = one_condition(name, "train")
    tasks = scenarios()[study.scenario].tasks
    if study.scenario not in tasks:
        raise DrivesimError(f"{study.scenario} declares no task of that name to train on")
    return study, tasks[study.scenario]


def train(
    scenario: PathLike,
    out: PathLike,
    *,
    algo: str = "ppo",
    steps: int | None = None,
    seed: int = 0,
    force: bool = False,
    progress: bool = False,
    **keywords: Any,
) -> Training:
    """Train an RL agent with Stable-Baselines3. The model is also saved every 30 s and at Ctrl-C.

    The library's ordinary algorithm gets the env's own reward and its scaled observations.

    Args:
        scenario: The name of a task, such as `driving`, or a TOML file.
        out: The .zip file to write. The learning curve goes beside it.
        algo: "ppo", "sac" or "dqn".
        steps: How many steps of the env to train for. The default takes a few minutes.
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
    described, task = study_and_task(scenario)
    outputs = Outputs(scenario, described.settings, keywords, force=force)
    path = outputs.file(out, (".zip",))
    curve_table = outputs.file(path.with_suffix(".curve.csv"))
    curve_plot = outputs.file(path.with_suffix(".curve.png"))
    steps = recipe.steps if steps is None else check_count("steps", steps, 1, 10**11)
    require_extra("rl", "train")
    from drivesim.rl.learner import Learner

    form = {} if algo == "ppo" else {"actions": recipe.actions}
    settings = merged(form, task.settings, described.env_settings, keywords)
    learner = Learner(task.env_id, settings, algo, check_count("seed", seed, 0, 2**31), path)
    interrupted = False
    try:
        with progress_bar("training", steps, progress) as advance:
            learner.learn(steps, advance)
    except KeyboardInterrupt:
        interrupted = True
    learner.save()
    curve = pd.DataFrame(learner.log.finished, columns=["step", "return", "collided"])
    if len(curve):
        write_table(curve_table, curve)
        figure = provided("learning curve")(curve, learner.log.round_steps)
        provided("save figure")(figure, curve_plot)
    return Training(path, learner.model.num_timesteps, interrupted, curve)

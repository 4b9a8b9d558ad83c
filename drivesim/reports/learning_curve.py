"""The learning curve that `train` saves beside its model."""

import math

import pandas as pd
from matplotlib.figure import Figure

from drivesim.reports.style import grid, look, styled

_POINTS = 60


@styled
def learning_curve(curve: pd.DataFrame, round_steps: int) -> Figure:
    """The mean return and collision rate as training goes on, exploration noise included.

    Args:
        curve: The step at which each episode ended, its return, and whether it collided.
        round_steps: The steps in which every env drives one whole episode. Each point covers whole
            rounds, because within a round only the episodes that crash have ended.
    """
    rounds = max(int(curve["step"].max()) // round_steps, 1)
    round_of_episode = (curve["step"] - 1) // round_steps
    curve = curve[round_of_episode < rounds]
    point_of_episode = round_of_episode // math.ceil(rounds / _POINTS)
    means = curve.groupby(point_of_episode).mean()
    curves = {"Return": means["return"], "Collisions (%)": 100 * means["collided"]}
    figure, axes = grid(1, len(curves), (10, 3.4))
    for panel, (label, values) in zip(axes[0], curves.items(), strict=True):
        panel.plot(means["step"] / 1e6, values, marker=".", **look(0))
        panel.set(xlabel="Steps (millions)", title=f"{label}, while exploring")
        panel.grid(alpha=0.25)
    return figure

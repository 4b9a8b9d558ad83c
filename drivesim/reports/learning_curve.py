"""The learning curve that `train` saves beside its model."""

import pandas as pd
from matplotlib.figure import Figure

from drivesim.reports.style import grid, look, styled

_POINTS = 60


@styled
def learning_curve(curve: pd.DataFrame) -> Figure:
    """The mean return and collision rate as training goes on, exploration noise included."""
    point_of_episode = curve["step"] * _POINTS // (curve["step"].max() + 1)
    means = curve.groupby(point_of_episode).mean()
    curves = {"Return": means["return"], "Collisions (%)": 100 * means["collided"]}
    figure, axes = grid(1, len(curves), (10, 3.4))
    for panel, (label, values) in zip(axes[0], curves.items(), strict=True):
        panel.plot(means["step"] / 1e6, values, marker=".", **look(0))
        panel.set(xlabel="Steps (millions)", title=f"{label}, while exploring")
        panel.grid(alpha=0.25)
    return figure

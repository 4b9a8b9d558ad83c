"""The learning curve that `train` saves beside its model."""

import pandas as pd
from matplotlib.figure import Figure

from drivesim.reports.style import grid, look, styled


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

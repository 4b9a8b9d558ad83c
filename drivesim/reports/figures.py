"""Figures of a result: glance durations, single episodes, and the spread of errors."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from matplotlib.figure import Figure

from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import ROAD, TARGET_NAMES
from drivesim.data.drive import Drive, stretches
from drivesim.evaluation.result import Result
from drivesim.reports.style import BELIEF, COLOURS, GLANCE, PERSON, grid, look, styled, top_legend
from drivesim.sim.scenario import scenario_named


class EpisodePlot:
    """A scenario's curves of one episode over time. Subclass it with `marked` and `draw`."""

    heights: ClassVar[tuple[int, ...]] = (3, 2)  # of the panels, relative to each other
    marked: ClassVar[str]  # the first panel's column, on which a collision is marked

    def draw(self, panels: Sequence[Any], drives: Sequence[Drive], entries: dict[str, Any]) -> None:
        """Draw on matplotlib axes, and put what the legend should show into `entries`."""
        raise NotImplementedError


def _quantile(counts: np.ndarray, level: float) -> int:
    return int(np.searchsorted(counts.cumsum(), level * counts.sum()))


@styled
def glance_histograms(source: Any) -> Figure:
    """Durations of whole glances per agent and display, with the median and the 10% and 90% lines.

    `source` is what `evaluate`, `sweep` or `measure` returned.
    """
    counts: Mapping[str, np.ndarray] = source.glance_counts
    targets = [t for t in range(1, len(TARGET_NAMES)) if any(c[t].any() for c in counts.values())]
    agents = [name for name, table in counts.items() if table.any()]
    if not targets:
        raise DrivesimError("there are no whole glances to draw")
    rate = source.rate
    longest = max(_quantile(row, 0.995) for table in counts.values() for row in table if row.any())
    per_bin = max(1, round(0.1 * rate), longest // 50)
    figure, axes = grid(
        len(targets),
        len(agents),
        (min(11, 2.5 + 4 * len(agents)), 0.6 + 2.1 * len(targets)),
        sharex=True,
    )
    for (row, column), panel in np.ndenumerate(axes):
        lengths = counts[agents[column]][targets[row]]
        panel.set_title(f"{agents[column]}: {TARGET_NAMES[targets[row]]}")
        if lengths.any():
            starts = np.arange(1, len(lengths), per_bin)
            edges = (np.append(starts, starts[-1] + per_bin) - 0.5) / rate
            shares = 100 * np.add.reduceat(lengths, starts) / lengths.sum()
            panel.stairs(shares, edges, fill=True, color=COLOURS[column % len(COLOURS)], alpha=0.75)
            lines = [
                panel.axvline(_quantile(lengths, level) / rate, color="black", lw=1.2, ls=dashes)
                for level, dashes in ((0.5, "-"), (0.1, "--"), (0.9, "--"))
            ]
        panel.set_xlim(0, max(2.5, 1.1 * longest / rate))
    for panel in axes[:, 0]:
        panel.set_ylabel("Glances (%)")
    for panel in axes[-1]:
        panel.set_xlabel("Glance duration (s)")
    top_legend(figure, {"median": lines[0], "10% and 90%": lines[1]})
    return figure


def shade_glances(panels: Sequence[Any], drive: Drive, entries: dict[str, Any]) -> None:
    """Shade the times at which the eyes were off the road."""
    for start, end in stretches(drive["gaze"] != ROAD) if "gaze" in drive else ():
        for panel in panels:
            span = max(start - 1, 0) / drive.rate, (end - 1) / drive.rate
            entries["eyes off the road"] = panel.axvspan(*span, color=GLANCE, lw=0, zorder=0)


@styled
def episode_figure(drives: Drive | Sequence[Drive]) -> Figure:
    """One episode over time, for one agent or several. Glances and belief are the first one's."""
    drives = [drives] if isinstance(drives, Drive) else drives
    plot = scenario_named(drives[0].scenario).plot()
    size = (10, 0.7 + 0.7 * sum(plot.heights))
    figure, axes = grid(len(plot.heights), 1, size, sharex=True, height_ratios=plot.heights)
    panels, first = axes[:, 0], drives[0]
    entries: dict[str, Any] = {}
    plot.draw(panels, drives, entries)
    shade_glances(panels, first, entries)
    for column, label, colour in (
        ("warning", "warning", BELIEF),
        ("intervening", "intervention", PERSON),
    ):
        for start, _ in stretches(first[column]) if column in first else ():
            for panel in panels:
                entries[label] = panel.axvline((start - 1) / first.rate, color=colour, lw=1.2)
    for drive in drives:
        if drive.collided:
            place = drive[plot.marked][-1]
            (entries["collision"],) = panels[0].plot(
                drive.time[-1], place, "X", color="black", ms=11, clip_on=False
            )
    panels[0].set_title(f"{first.agent}, {first.title}")
    panels[-1].set(xlabel="Time (s)", xlim=(0, max(drive.time[-1] for drive in drives)))
    top_legend(figure, entries)
    return figure


@styled
def error_distributions(result: Result) -> Figure:
    """For each agent, the share of episodes at or below each value of the main measures."""
    columns = dict(result.columns)
    spreads = {**scenario_named(result.settings.scenario).measures.spreads, "return": "Return"}
    measures = [name for name in spreads if name in next(iter(columns.values()))][:3]
    figure, axes = grid(1, len(measures), (10, 3.3), sharey=True)
    levels, entries = np.linspace(0, 1, 401), {}
    for panel, measure in zip(axes[0], measures, strict=True):
        for index, (agent, table) in enumerate(columns.items()):
            if len(values := table[measure][~np.isnan(table[measure])]):
                steps = np.quantile(values, levels, method="inverted_cdf")
                (entries[agent],) = panel.step(steps, 100 * levels, where="post", **look(index))
        panel.set(xlabel=spreads[measure], ylim=(0, 101))
        panel.grid(alpha=0.25)
    axes[0, 0].set_ylabel("Episodes at or below (%)")
    top_legend(figure, entries)
    return figure

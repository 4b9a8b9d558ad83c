"""Figures of a result: glance durations, single episodes, and the spread of errors."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import ROAD, TARGET_NAMES
from drivesim.core.types import Ints
from drivesim.data.drive import Drive, stretches
from drivesim.evaluation.result import Result
from drivesim.evaluation.tables import heading
from drivesim.reports.style import (
    BELIEF,
    COLOURS,
    GLANCE,
    PERSON,
    Legend,
    grid,
    look,
    styled,
    top_legend,
)
from drivesim.sim.scenario import scenario_named


class EpisodePlot:
    """A scenario's curves of one episode over time. A subclass defines `marked` and `draw`."""

    heights: ClassVar[tuple[int, ...]] = (3, 2)  # of the panels, relative to each other
    marked: ClassVar[str]  # the first panel's column, on which a collision is marked

    def draw(self, panels: Sequence[Axes], drives: Sequence[Drive], entries: Legend) -> None:
        """Draw on matplotlib axes, and put what the legend should show into `entries`."""
        raise NotImplementedError

    def figure(self, drives: Sequence[Drive]) -> Figure:
        """The whole figure, with the first drive's glances and assistance over the curves."""
        first = drives[0]
        size = (10, 0.7 + 0.7 * sum(self.heights))
        figure, axes = grid(len(self.heights), 1, size, sharex=True, height_ratios=self.heights)
        panels = axes[:, 0]
        entries: Legend = {}
        self.draw(panels, drives, entries)
        shade_glances(panels, first, entries)
        _mark_assistance(panels, first, entries)
        for drive in drives:
            if drive.collided:
                (entries["collision"],) = panels[0].plot(
                    drive.time[-1], drive[self.marked][-1], "X", color="black", ms=11, clip_on=False
                )
        panels[0].set_title(f"{first.agent}, {first.title}")
        panels[-1].set(xlabel="Time (s)", xlim=(0, max(drive.time[-1] for drive in drives)))
        top_legend(figure, entries)
        return figure


def _quantile(counts: Ints, level: float) -> int:
    """A quantile of the glances' lengths in steps, from how many glances have each length."""
    return int(np.searchsorted(counts.cumsum(), level * counts.sum()))


def _draw_histogram(
    panel: Axes, counts: Ints, steps_per_bin: int, rate: int, colour: str
) -> Legend:
    """Draw how many glances have each length, and return the legend of the quantiles' lines."""
    starts = np.arange(1, len(counts), steps_per_bin)
    edges = (np.append(starts, starts[-1] + steps_per_bin) - 0.5) / rate
    shares = 100 * np.add.reduceat(counts, starts) / counts.sum()
    panel.stairs(shares, edges, fill=True, color=colour, alpha=0.75)
    entries: Legend = {}
    for level in (0.5, 0.1, 0.9):
        label, dashes = ("median", "-") if level == 0.5 else ("10% and 90%", "--")
        seconds = _quantile(counts, level) / rate
        entries[label] = panel.axvline(seconds, color="black", lw=1.2, ls=dashes)
    return entries


@styled
def glance_histograms(source: Any) -> Figure:
    """Durations of whole glances per agent and display, with the median and the 10% and 90% lines.

    `source` is what `evaluate`, `sweep` or `measure` returned.
    """
    all_counts: Mapping[str, Ints] = source.glance_counts  # [target, length in steps] by agent
    counts = {agent: table for agent, table in all_counts.items() if table.any()}
    displays = [
        display
        for display in range(1, len(TARGET_NAMES))
        if any(table[display].any() for table in counts.values())
    ]
    if not displays:
        raise DrivesimError("there are no whole glances to draw")
    rate = source.rate
    longest = max(_quantile(row, 0.995) for table in counts.values() for row in table if row.any())
    steps_per_bin = max(1, round(0.1 * rate), longest // 50)

    size = (min(11, 2.5 + 4 * len(counts)), 0.6 + 2.1 * len(displays))
    figure, axes = grid(len(displays), len(counts), size, sharex=True)
    entries: Legend = {}
    for row, display in zip(axes, displays, strict=True):
        for index, (agent, table) in enumerate(counts.items()):
            panel = row[index]
            panel.set_title(f"{agent}: {TARGET_NAMES[display]}")
            if table[display].any():
                colour = COLOURS[index % len(COLOURS)]
                entries |= _draw_histogram(panel, table[display], steps_per_bin, rate, colour)
            panel.set_xlim(0, max(2.5, 1.1 * longest / rate))
    for panel in axes[:, 0]:
        panel.set_ylabel("Glances (%)")
    for panel in axes[-1]:
        panel.set_xlabel("Glance duration (s)")
    top_legend(figure, entries)
    return figure


def shade_glances(panels: Sequence[Axes], drive: Drive, entries: Legend) -> None:
    """Shade the times at which the eyes were off the road."""
    if "gaze" not in drive:
        return
    for start, end in stretches(drive["gaze"] != ROAD):
        span = max(start - 1, 0) / drive.rate, (end - 1) / drive.rate
        for panel in panels:
            entries["eyes off the road"] = panel.axvspan(*span, color=GLANCE, lw=0, zorder=0)


def _mark_assistance(panels: Sequence[Axes], drive: Drive, entries: Legend) -> None:
    """Draw a line at the start of each warning and each intervention."""
    marks = (("warning", "warning", BELIEF), ("intervening", "intervention", PERSON))
    for column, label, colour in marks:
        if column not in drive:
            continue
        for start, _ in stretches(drive[column]):
            for panel in panels:
                entries[label] = panel.axvline((start - 1) / drive.rate, color=colour, lw=1.2)


@styled
def episode_figure(drives: Drive | Sequence[Drive]) -> Figure:
    """One episode over time, for one agent or several, with the first one's glances and belief."""
    drives = [drives] if isinstance(drives, Drive) else drives
    return scenario_named(drives[0].scenario).plot().figure(drives)


@styled
def error_distributions(result: Result) -> Figure:
    """For each agent, the share of episodes at or below each value of the main measures."""
    tables = dict(result.columns)
    labels = {
        **scenario_named(result.settings.scenario).measures.spreads,
        "return": heading("return"),
    }
    measured = next(iter(tables.values()))
    measures = [name for name in labels if name in measured][:3]
    figure, axes = grid(1, len(measures), (10, 3.3), sharey=True)
    levels = np.linspace(0, 1, 401)
    entries: Legend = {}
    for panel, measure in zip(axes[0], measures, strict=True):
        for index, (agent, table) in enumerate(tables.items()):
            weights = result.weights
            known = ~np.isnan(table[measure]) & (weights > 0)
            if known.any():
                quantiles = np.quantile(
                    table[measure][known], levels, method="inverted_cdf", weights=weights[known]
                )
                (entries[agent],) = panel.step(quantiles, 100 * levels, where="post", **look(index))
        panel.set(xlabel=labels[measure], ylim=(0, 101))
        panel.grid(alpha=0.25)
    axes[0, 0].set_ylabel("Episodes at or below (%)")
    top_legend(figure, entries)
    return figure

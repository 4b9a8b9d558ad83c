"""Figures of a metric across the conditions of a sweep.

A cell is the part of a sweep's report that belongs to one condition. It has the condition's
`settings`, the metrics of its `agents`, and any `contrasts` with the baseline.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from drivesim.core.types import Floats
from drivesim.evaluation.tables import cell, condition_text, heading, label_text, shown_unit
from drivesim.reports.style import Legend, grid, look, point_look, styled, top_legend

type Cell = dict[str, Any]
type Cells = Sequence[Cell]

_IN_SECONDS = (
    "duration",
    "task_time",
    "resume_time",
    "road_look",
    "first_glance",
    "gaze_shift",
    "shortest_look",
    "warm_up",
    "brake_at",
)
_IN_METRES = ("lane_width", "shoulder", "vehicle_width")
_AXIS_LABELS = {
    "speed": "Speed (m/s)",
    "lead_speed": "Lead speed (m/s)",
    "gap": "Gap at the start (m)",
    "headway": "Time headway at the start (s)",
    "glances": "Glance duration (s)",
    "deceleration": "Lead's deceleration (m/s²)",
    "curvature": "Curvature (1/m)",
    "case": "",
    **{name: f"{name} (s)" for name in _IN_SECONDS},
    **{name: f"{name} (m)" for name in _IN_METRES},
}
_MOST_LABELLED_LEVELS = 12  # In a larger heat map, the numbers would overlap.
_MOST_LEVEL_LETTERS = 60  # Longer labels along an axis are slanted.


def _axis_label(setting: str) -> str:
    return _AXIS_LABELS.get(setting, setting)


def _level(condition: Cell, setting: str) -> str:
    """The value that a setting has in a cell, as text."""
    return label_text(condition["settings"][setting])


def _levels(cells: Cells, setting: str) -> list[str]:
    """The distinct values of a setting as text, in the order of the sweep."""
    return list(dict.fromkeys(_level(condition, setting) for condition in cells))


def _is_numeric(cells: Cells, setting: str) -> bool:
    return all(isinstance(condition["settings"][setting], int | float) for condition in cells)


def _grouped(cells: Cells, settings: Sequence[str]) -> dict[tuple[str, str], list[Cell]]:
    """The cells by agent and by the values of these settings. A key is the agent and a label."""
    groups: dict[tuple[str, str], list[Cell]] = {}
    for condition in cells:
        labels = []
        for setting in settings:
            level = _level(condition, setting)
            labels.append(level if setting == "case" else f"{setting} {level}")
        for agent in condition["agents"]:
            groups.setdefault((agent, ", ".join([agent, *labels])), []).append(condition)
    return groups


def _as_rows(estimates: Sequence[Mapping[str, float | None]]) -> Floats:
    """The values, lower ends and upper ends `[3, estimates]`, with NaN for any that is missing."""
    rows = [[estimate.get(key) for key in ("value", "low", "high")] for estimate in estimates]
    return np.array(rows, float).T


def _estimates(cells: Cells, agent: str, metric: str) -> Floats:
    """An agent's values and intervals `[3, cells]`, in the unit that tables show."""
    _, factor = shown_unit(metric)
    return factor * _as_rows([condition["agents"][agent].get(metric, {}) for condition in cells])


@styled
def line_plot(cells: Cells, metric: str) -> Figure:
    """The last swept setting along the axis, and a line for each agent and value of the others.

    If that setting's values are not numbers, the lines become points with error bars.
    """
    *others, setting = cells[0]["settings"]
    levels = _levels(cells, setting)
    numeric = _is_numeric(cells, setting)
    groups = _grouped(cells, others)
    figure, axes = grid(1, 1, (7.5 if numeric else max(7.5, 0.5 * len(levels)), 4.4))
    panel = axes[0, 0]
    entries: Legend = {}
    for index, ((agent, label), group) in enumerate(groups.items()):
        if numeric:
            x = np.array([condition["settings"][setting] for condition in group], float)
        else:
            x = np.array([levels.index(_level(condition, setting)) for condition in group], float)
        value, low, high = _estimates(group, agent, metric)[:, np.argsort(x)]
        x.sort()
        if np.isnan(value).all():
            continue
        if numeric:
            style = point_look(index) | look(index)
            (entries[label],) = panel.plot(x, value, **style)
            panel.fill_between(x, low, high, color=style["color"], alpha=0.2, lw=0)
        else:
            x += 0.5 * (index + 0.5) / len(groups) - 0.25  # The groups stand side by side.
            errors = np.abs([value - low, high - value])
            entries[label] = panel.errorbar(x, value, errors, capsize=3, **point_look(index))
    if not numeric:
        if sum(map(len, levels)) > _MOST_LEVEL_LETTERS:
            panel.set_xticks(range(len(levels)), levels, rotation=35, ha="right")
        else:
            panel.set_xticks(range(len(levels)), levels)
        panel.set_xlim(-0.5, len(levels) - 0.5)
    panel.set(xlabel=_axis_label(setting), title=f"{heading(metric)}, with 95% intervals")
    panel.grid(axis="y", alpha=0.25)
    top_legend(figure, entries)
    return figure


def _write_estimate(panel: Axes, x: int, y: int, texts: tuple[str, str], ink: str) -> None:
    """Write a value above its interval, in one square of a heat map."""
    value, interval = texts
    panel.text(x, y, value, ha="center", va="bottom", color=ink, weight="bold")
    panel.text(x, y - 0.06, interval, ha="center", va="top", color=ink, size=7.5)


@styled
def heat_map(cells: Cells, metric: str) -> Figure:
    """The last two swept settings on the axes, and a map for each agent and value of the others."""
    *others, across, up = cells[0]["settings"]
    x_levels, y_levels = _levels(cells, across), _levels(cells, up)
    groups = _grouped(cells, others)
    columns = min(len(groups), 2)
    rows = math.ceil(len(groups) / columns)
    width = 1.2 + columns * min(9, 0.8 + 0.85 * len(x_levels))
    height = 0.5 + rows * min(7, 1 + 0.6 * len(y_levels))
    figure, axes = grid(rows, columns, (width, height))
    for panel in axes.flat[len(groups) :]:
        panel.remove()

    # All the maps share one scale of colours.
    values = np.array([_estimates(cells, agent, metric)[0] for agent in cells[0]["agents"]])
    low = np.nanmin(values)
    high = max(np.nanmax(values), low + 1e-9)
    for panel, ((agent, label), group) in zip(axes.flat, groups.items(), strict=False):
        picture = np.full((len(y_levels), len(x_levels)), np.nan)
        for condition, value in zip(group, _estimates(group, agent, metric)[0], strict=True):
            x = x_levels.index(_level(condition, across))
            y = y_levels.index(_level(condition, up))
            picture[y, x] = value
            if max(picture.shape) <= _MOST_LABELLED_LEVELS:
                texts = cell(metric, condition["agents"][agent].get(metric), digits=2)
                ink = "white" if value > (low + high) / 2 else "black"
                _write_estimate(panel, x, y, texts, ink)
        image = panel.imshow(
            picture, cmap="YlOrBr", vmin=low, vmax=high, origin="lower", aspect="auto"
        )
        panel.set_xticks(range(len(x_levels)), x_levels)
        panel.set_yticks(range(len(y_levels)), y_levels)
        panel.set(xlabel=_axis_label(across), ylabel=_axis_label(up), title=label)
    figure.colorbar(image, ax=figure.axes, label=f"{heading(metric)} [95% interval]")
    return figure


@styled
def contrast_plot(cells: Cells, metric: str, kind: str, against: str) -> Figure:
    """Each condition's difference from the baseline, or its risk ratio, as a forest plot."""
    cells = [condition for condition in cells if "contrasts" in condition]
    agents = list(cells[0]["contrasts"])
    if kind == "ratio":
        factor, no_effect = 1.0, 1
        title, _, _unit = heading(metric).partition(" (")
        label = f"Ratio to {against}"
    else:
        factor, no_effect = shown_unit(metric)[1], 0
        title = heading(metric)
        label = f"Difference from {against}"

    figure, axes = grid(1, 1, (8, min(1.6 + (0.2 + 0.15 * len(agents)) * len(cells), 30)))
    panel = axes[0, 0]
    entries: Legend = {}
    for index, agent in enumerate(agents):
        contrasts = [condition["contrasts"][agent][kind].get(metric, {}) for condition in cells]
        value, low, high = factor * _as_rows(contrasts)
        y = np.arange(len(cells)) + 0.6 * (index + 0.5) / len(agents) - 0.3
        errors = np.abs([value - low, high - value])
        entries[agent] = panel.errorbar(value, y, xerr=errors, capsize=3, **point_look(index))
    panel.axvline(no_effect, color="black", lw=1)
    names = [condition_text(condition["settings"]) for condition in cells]
    panel.set_yticks(range(len(cells)), names)
    panel.set(xlabel=f"{label}, with 95% intervals", title=title, ylim=(len(cells) - 0.5, -0.5))
    panel.grid(axis="x", alpha=0.25)
    top_legend(figure, entries)
    return figure


@styled
def trade_off_plot(cells: Cells, benefits: Sequence[str]) -> Figure:
    """Each of the `benefits` against the warnings per hour, with a point for each condition.

    Each point is labelled with its value of the last swept setting, and coloured by the others.
    """
    *others, last = cells[0]["settings"]
    groups = _grouped(cells, others)
    figure, axes = grid(1, len(benefits), (2 + 4.5 * len(benefits), 4.6))
    entries: Legend = {}
    for panel, benefit in zip(axes[0], benefits, strict=True):
        for index, ((agent, label), group) in enumerate(groups.items()):
            x, y = (_estimates(group, agent, name) for name in ("warnings_per_hour", benefit))
            style = point_look(index) | (look(index) if _is_numeric(cells, last) else {})
            errors = np.abs(y[1:] - y[0]), np.abs(x[1:] - x[0])
            entries[label] = panel.errorbar(x[0], y[0], *errors, elinewidth=0.8, **style)
            for condition, *point in zip(group, x[0], y[0], strict=True):
                panel.annotate(
                    _level(condition, last),
                    tuple(point),
                    (-6, 4),
                    textcoords="offset points",
                    ha="right",
                    color=style["color"],
                )
        panel.set_xscale("symlog", linthresh=1)  # The rates run from none to hundreds.
        panel.xaxis.set_major_formatter("{x:g}")
        panel.set(xlabel=heading("warnings_per_hour"), ylabel=heading(benefit))
        panel.set_xlim(left=-0.1)
        panel.grid(alpha=0.25)
    top_legend(figure, entries)
    return figure


def sweep_figure(cells: Cells, metric: str) -> Figure:
    """A heat map if the last two swept settings are numbers, and otherwise lines or points."""
    settings = list(cells[0]["settings"])
    if len(settings) > 1 and all(_is_numeric(cells, setting) for setting in settings[-2:]):
        return heat_map(cells, metric)
    return line_plot(cells, metric)

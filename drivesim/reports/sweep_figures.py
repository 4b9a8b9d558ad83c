"""A metric across the conditions of a sweep."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from drivesim.evaluation.tables import cell, condition_text, heading, label_text, shown_unit
from drivesim.reports.style import grid, look, styled, top_legend

_SETTINGS = {
    "speed": "Speed (m/s)",
    "lead_speed": "Lead speed (m/s)",
    "gap": "Gap at the start (m)",
    "headway": "Time headway at the start (s)",
    "glances": "Glance duration (s)",
    "deceleration": "Lead's deceleration (m/s²)",
    "curvature": "Curvature (1/m)",
    "case": "",
    **{
        name: f"{name} (s)"
        for name in (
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
    },
    **{name: f"{name} (m)" for name in ("lane_width", "shoulder", "vehicle_width")},
}
Cells = Sequence[dict[str, Any]]


def _levels(cells: Cells, key: str) -> list[str]:
    return list(dict.fromkeys(label_text(item["settings"][key]) for item in cells))


def _is_numeric(cells: Cells, key: str) -> bool:
    return all(isinstance(item["settings"][key], int | float) for item in cells)


def _split(cells: Cells, keys: Sequence[str]) -> dict[tuple[str, str], list[dict[str, Any]]]:
    """The cells by agent and by their values of `keys`."""
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for item in cells:
        rest = [
            label_text(item["settings"][k])
            if k == "case"
            else f"{k} {label_text(item['settings'][k])}"
            for k in keys
        ]
        for agent in item["agents"]:
            groups.setdefault((agent, ", ".join([agent, *rest])), []).append(item)
    return groups


def _estimates(cells: Cells, agent: str, metric: str) -> np.ndarray:
    """`[value, low, high]` by cell, in the unit that people read."""
    found = [item["agents"][agent].get(metric, {}) for item in cells]
    return (
        np.array([[e.get(key) for e in found] for key in ("value", "low", "high")], float)
        * shown_unit(metric)[1]
    )


@styled
def line_plot(cells: Cells, metric: str) -> Figure:
    """The last swept setting along the axis, and a line for each agent and value of the others."""
    *others, key = cells[0]["settings"]
    levels, numeric = _levels(cells, key), _is_numeric(cells, key)
    figure, axes = grid(1, 1, (max(7.5, 0.5 * len(levels) * (not numeric)), 4.4))
    panel, entries, groups = axes[0, 0], {}, _split(cells, others)
    for index, ((agent, name), group) in enumerate(groups.items()):
        given = [item["settings"][key] for item in group]
        x = np.array(
            given if numeric else [levels.index(label_text(value)) for value in given], float
        )
        value, low, high = _estimates(group, agent, metric)[:, np.argsort(x)]
        if np.isnan(value).all():
            continue
        style = look(index) | {"marker": "osD^v"[index % 5]}
        if numeric:
            (entries[name],) = panel.plot(np.sort(x), value, **style)
            panel.fill_between(np.sort(x), low, high, color=style["color"], alpha=0.2, lw=0)
        else:
            shift = 0.5 * (index + 0.5) / len(groups) - 0.25
            errors = np.abs([value - low, high - value])
            entries[name] = panel.errorbar(
                np.sort(x) + shift, value, errors, capsize=3, **style | {"linestyle": "none"}
            )
    if not numeric:
        slanted: dict[str, Any] = (
            {"rotation": 35, "ha": "right"} if sum(map(len, levels)) > 60 else {}
        )
        panel.set_xticks(range(len(levels)), levels, **slanted)
        panel.set_xlim(-0.5, len(levels) - 0.5)
    panel.set(xlabel=_SETTINGS.get(key, key), title=f"{heading(metric)}, with 95% intervals")
    panel.grid(axis="y", alpha=0.25)
    top_legend(figure, entries)
    return figure


@styled
def heat_map(cells: Cells, metric: str) -> Figure:
    """The last two swept settings on the axes, and a map for each agent and value of the others."""
    *others, across, up = cells[0]["settings"]
    xs, ys, groups = _levels(cells, across), _levels(cells, up), _split(cells, others)
    columns = min(len(groups), 2)
    rows = -(-len(groups) // columns)
    size = (1.2 + columns * min(9, 0.8 + 0.85 * len(xs)), 0.5 + rows * min(7, 1 + 0.6 * len(ys)))
    figure, axes = grid(rows, columns, size)
    values = np.array([_estimates(cells, agent, metric)[0] for agent in cells[0]["agents"]])
    low, high = np.nanmin(values), max(np.nanmax(values), np.nanmin(values) + 1e-9)
    for panel in axes.flat[len(groups) :]:
        panel.remove()
    for panel, ((agent, name), group) in zip(axes.flat, groups.items(), strict=False):
        picture = np.full((len(ys), len(xs)), np.nan)
        for item, value in zip(group, _estimates(group, agent, metric)[0], strict=True):
            x, y = (
                xs.index(label_text(item["settings"][across])),
                ys.index(label_text(item["settings"][up])),
            )
            picture[y, x] = value
            if max(len(xs), len(ys)) <= 12:  # beyond that the numbers would overlap
                ink = "white" if value > (low + high) / 2 else "black"
                text, span = cell(metric, item["agents"][agent].get(metric), digits=2)
                panel.text(x, y, text, ha="center", va="bottom", color=ink, weight="bold")
                panel.text(x, y - 0.06, span, ha="center", va="top", color=ink, size=7.5)
        image = panel.imshow(
            picture, cmap="YlOrBr", vmin=low, vmax=high, origin="lower", aspect="auto"
        )
        panel.set_xticks(range(len(xs)), xs)
        panel.set_yticks(range(len(ys)), ys)
        panel.set(xlabel=_SETTINGS.get(across, across), ylabel=_SETTINGS.get(up, up), title=name)
    figure.colorbar(image, ax=figure.axes, label=f"{heading(metric)} [95% interval]")
    return figure


@styled
def contrast_plot(cells: Cells, metric: str, kind: str, against: str) -> Figure:
    """Each condition's difference from the baseline, or its risk ratio, as a forest plot."""
    cells, is_ratio = [item for item in cells if "contrasts" in item], kind == "ratio"
    agents, entries = list(cells[0]["contrasts"]), {}
    figure, axes = grid(1, 1, (8, min(1.6 + (0.2 + 0.15 * len(agents)) * len(cells), 30)))
    panel, factor = axes[0, 0], 1.0 if is_ratio else shown_unit(metric)[1]
    for index, agent in enumerate(agents):
        found = [item["contrasts"][agent][kind].get(metric, {}) for item in cells]
        ends = [[x.get(key) for x in found] for key in ("value", "low", "high")]
        value, low, high = np.array(ends, float) * factor
        places = np.arange(len(cells)) + 0.6 * (index + 0.5) / len(agents) - 0.3
        style = look(index) | {"linestyle": "none", "marker": "osD^v"[index % 5]}
        errors = np.abs([value - low, high - value])
        entries[agent] = panel.errorbar(value, places, xerr=errors, capsize=3, **style)
    panel.axvline(int(is_ratio), color="black", lw=1)
    names = [condition_text(item["settings"]) for item in cells]
    panel.set_yticks(range(len(cells)), names)
    label = heading(metric).partition(" (")[0] if is_ratio else heading(metric)
    what = f"Ratio to {against}" if is_ratio else f"Difference from {against}"
    panel.set(xlabel=f"{what}, with 95% intervals", title=label, ylim=(len(cells) - 0.5, -0.5))
    panel.grid(axis="x", alpha=0.25)
    top_legend(figure, entries)
    return figure


def sweep_figure(cells: Cells, metric: str) -> Figure:
    """A heat map if the last two swept settings are numbers, else lines or points."""
    keys = list(cells[0]["settings"])
    mapped = len(keys) > 1 and all(_is_numeric(cells, key) for key in keys[-2:])
    return (heat_map if mapped else line_plot)(cells, metric)

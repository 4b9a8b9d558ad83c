"""The figures of a whole run: realism, and what time on the task costs in risk."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from drivesim.core.errors import DrivesimError
from drivesim.evaluation.result import Result
from drivesim.evaluation.scoring.outcome import measures_of
from drivesim.evaluation.scoring.realism import BINS
from drivesim.evaluation.tables import agent_label, heading
from drivesim.reports.figures import error_distributions, glance_histograms
from drivesim.reports.style import PERSON, grid, look, styled, top_legend

_SHOWN_BINS = 50
_MARKERS = "osD^vPX"


@styled
def realism(result: Result) -> Figure:
    """Each agent's distributions of headway, jerk and so on, over those of the recorded people."""
    if not result.distributions:
        raise DrivesimError("distributions are compared in a run with data, when it is driven")
    spreads = measures_of(result.settings).distributions
    figure, axes = grid(-(-len(spreads) // 2), 2, (10, 0.5 + 1.35 * len(spreads)))
    people = (name for name in result.distributions if name not in result.records)
    person = next(people, None) or next(
        x for x, y in result.records.items() if y.participant.agent.is_person
    )
    entries: dict[str, Any] = {}
    for panel, (name, spread) in zip(axes.flat, spreads.items(), strict=False):
        counts = {agent: found[name] for agent, found in result.distributions.items()}
        so_far = np.sum(list(counts.values()), axis=0).cumsum()
        first, last = np.searchsorted(so_far, so_far[-1] * np.array([0.003, 0.997]))
        starts = np.arange(first, last + 1, max((last - first) // _SHOWN_BINS, 1))
        edges = np.interp(np.append(starts, last + 1), (0, BINS), spread.span)
        for index, (agent, own) in enumerate(counts.items()):
            density = np.add.reduceat(own[: last + 1], starts) / max(own.sum(), 1) / np.diff(edges)
            filled = {"fill": True, "color": PERSON, "alpha": 0.3, "zorder": 0}
            style = filled if agent == person else look(index) | {"lw": 1.7}
            entries[agent] = panel.stairs(density, edges, **style)
        panel.set(xlabel=f"{spread.label} ({spread.unit})", ylabel="Density")
    top_legend(figure, entries)
    return figure


@styled
def trade_off(result: Result) -> Figure:
    """Time won for the task against each kind of risk, with 95% intervals."""
    agents, risks = result.report["agents"], measures_of(result.settings).risk
    if not all("task_share" in found for found in agents.values()):
        raise DrivesimError("time on the task is compared where there is a task without end")
    figure, axes = grid(1, len(risks), (4 + 3 * len(risks), 4.2))
    entries = {}
    for panel, risk in zip(axes[0], risks, strict=True):
        for index, (agent, found) in enumerate(agents.items()):
            x, y = (100 * np.array([*found[key].values()], float) for key in ("task_share", risk))
            style = look(index) | {"linestyle": "none", "marker": _MARKERS[index % len(_MARKERS)]}
            spans = (np.abs(ends[1:] - ends[0])[:, None] for ends in (y, x))
            point = panel.errorbar(x[0], y[0], *spans, capsize=3, ms=8, clip_on=False, **style)
            entries[agent_label(result.report, agent)] = point
        panel.set(xlabel=heading("task_share"), ylabel=heading(risk), xlim=(0, 100))
        panel.set_ylim(bottom=0)
        panel.grid(alpha=0.25)
    top_legend(figure, entries)
    return figure


def overview(result: Result) -> dict[str, Figure]:
    """Those of the figures that this run has something for, by name."""
    agents = result.report["agents"].values()
    drawn = {
        "realism": (realism, bool(result.distributions)),
        "trade-off": (trade_off, len(agents) > 1 and all("task_share" in x for x in agents)),
        "glances": (glance_histograms, any(x.any() for x in result.glance_counts.values())),
        "spread": (error_distributions, True),
    }
    return {name: draw(result) for name, (draw, has_content) in drawn.items() if has_content}

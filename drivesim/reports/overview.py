"""The figures of a whole run: realism, and what time on the task costs in risk."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Floats
from drivesim.evaluation.result import Result
from drivesim.evaluation.scoring.outcome import measures_of
from drivesim.evaluation.scoring.realism import BINS
from drivesim.evaluation.tables import agent_label, heading
from drivesim.reports.figures import error_distributions, glance_histograms
from drivesim.reports.style import PERSON, Legend, grid, look, point_look, styled, top_legend

_MOST_MARKED = 30  # cars
_SHOWN_BINS = 50
_SHOWN_SHARES = np.array([0.003, 0.997])  # The far tails would squeeze the rest of a distribution.


def _name_of_people(result: Result) -> str:
    """The name under which the run has the distributions of the recorded people."""
    for name in result.distributions:
        if name not in result.records:
            return name
    return next(
        name for name, record in result.records.items() if record.participant.agent.is_person
    )


def _has_task_share(result: Result) -> bool:
    return all("task_share" in metrics for metrics in result.report["agents"].values())


def _percent_and_errors(estimate: Mapping[str, float | None]) -> tuple[float, Floats]:
    """A share in percent, and its distances `[2, 1]` to the ends of its interval."""
    value, low, high = 100 * np.array([estimate[key] for key in ("value", "low", "high")], float)
    return value, np.abs([[low - value], [high - value]])


@styled
def realism(result: Result) -> Figure:
    """Each agent's distributions of headway, jerk and so on, over those of the recorded people."""
    if not result.distributions:
        raise DrivesimError("distributions are compared in a run with data, when it is driven")
    spreads = measures_of(result.settings).distributions
    figure, axes = grid(math.ceil(len(spreads) / 2), 2, (10, 0.5 + 1.35 * len(spreads)))
    people = _name_of_people(result)
    filled = {"fill": True, "color": PERSON, "alpha": 0.3, "zorder": 0}
    entries: Legend = {}
    for panel, (name, spread) in zip(axes.flat, spreads.items(), strict=False):
        counts = {agent: histograms[name] for agent, histograms in result.distributions.items()}
        cumulative = np.sum(list(counts.values()), axis=0).cumsum()
        first, last = np.searchsorted(cumulative, cumulative[-1] * _SHOWN_SHARES)
        # The run counts in fine bins, several of which are merged into each bin that is shown.
        starts = np.arange(first, last + 1, max((last - first) // _SHOWN_BINS, 1))
        edges = np.interp(np.append(starts, last + 1), (0, BINS), spread.span)
        for index, (agent, fine) in enumerate(counts.items()):
            merged = np.add.reduceat(fine[: last + 1], starts)
            density = merged / max(fine.sum(), 1) / np.diff(edges)
            style = filled if agent == people else look(index) | {"lw": 1.7}
            entries[agent] = panel.stairs(density, edges, **style)
        panel.set(xlabel=f"{spread.label} ({spread.unit})", ylabel="Density")
    top_legend(figure, entries)
    return figure


@styled
def trade_off(result: Result) -> Figure:
    """Time won for the task against each kind of risk, with 95% intervals."""
    if not _has_task_share(result):
        raise DrivesimError("time on the task is compared where there is a task without end")
    risks = measures_of(result.settings).risk
    figure, axes = grid(1, len(risks), (4 + 3 * len(risks), 4.2))
    entries: Legend = {}
    for panel, risk in zip(axes[0], risks, strict=True):
        for index, (agent, metrics) in enumerate(result.report["agents"].items()):
            x, x_errors = _percent_and_errors(metrics["task_share"])
            y, y_errors = _percent_and_errors(metrics[risk])
            entries[agent_label(result.report, agent)] = panel.errorbar(
                x, y, y_errors, x_errors, capsize=3, ms=8, clip_on=False, **point_look(index)
            )
        panel.set(xlabel=heading("task_share"), ylabel=heading(risk), xlim=(0, 100))
        panel.set_ylim(bottom=0)
        panel.grid(alpha=0.25)
    top_legend(figure, entries)
    return figure


@styled
def positions(result: Result) -> Figure:
    """The size of the waves at each car of a platoon, with 95% intervals."""
    table, labels = result.by_position, measures_of(result.settings).positions
    figure, axes = grid(1, len(labels), (10, 3.8))
    people = _name_of_people(result) if result.distributions else None
    entries: Legend = {}
    for panel, (metric, label) in zip(axes[0], labels.items(), strict=True):
        by_agent = table[table["metric"] == metric].groupby("agent", sort=False)
        for index, (agent, own) in enumerate(by_agent):
            style = look(index) | ({"color": PERSON, "lw": 2.6} if agent == people else {})
            marker = point_look(index)["marker"] if len(own) <= _MOST_MARKED else None
            (entries[str(agent)],) = panel.plot(own["car"], own["value"], marker=marker, **style)
            panel.fill_between(
                own["car"], own["low"], own["high"], color=style["color"], alpha=0.2, lw=0
            )
        panel.set(xlabel="Car, where 0 is any lead", ylabel=label)
        panel.locator_params(axis="x", integer=True)
        panel.set_ylim(bottom=0)
        panel.grid(alpha=0.25)
    top_legend(figure, entries)
    return figure


def overview(result: Result) -> dict[str, Figure]:
    """The figures for which this run has something to show, by name."""
    figures = {}
    if "by_position" in result.report:
        figures["positions"] = positions(result)
    if result.distributions:
        figures["realism"] = realism(result)
    if len(result.report["agents"]) > 1 and _has_task_share(result):
        figures["trade-off"] = trade_off(result)
    if any(counts.any() for counts in result.glance_counts.values()):
        figures["glances"] = glance_histograms(result)
    figures["spread"] = error_distributions(result)
    return figures

"""A report as a table of text, the same in the terminal and in the HTML page."""

import math
from collections.abc import Mapping, Sequence
from io import StringIO
from typing import Any, NamedTuple

import numpy as np

from drivesim.evaluation.scoring.metrics import all_metrics, in_table_order
from drivesim.sim.metric import SHARE

INTERVALS = "Brackets are 95% intervals."
ABSENT = ("–", "")
Cell = tuple[str, str]
"""A value and its interval."""


class Grid(NamedTuple):
    """One table, as text."""

    title: str
    header: list[str]
    rows: list[tuple[list[str], list[Cell]]]  # labels, then estimates


def shown_unit(metric: str) -> tuple[str, float]:
    """The unit in which people read a metric, and the factor from SI."""
    unit = all_metrics()[metric].unit
    return {SHARE: ("%", 100.0), "rad/s": ("°/s", 180 / math.pi)}.get(unit, (unit, 1.0))


def heading(metric: str) -> str:
    """A metric's label with its unit."""
    unit = shown_unit(metric)[0]
    return all_metrics()[metric].label + f" ({unit})" * bool(unit)


def label_text(value: Any) -> str:
    """A swept value as people wrote it."""
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def cell(
    metric: str,
    estimate: Mapping[str, float | None] | None,
    *,
    signed: bool = False,
    digits: int = 3,
) -> Cell:
    """The value and its interval with the same decimals, enough for `digits` significant ones."""
    if estimate is None:
        return ABSENT
    factor = shown_unit(metric)[1]
    value, low, high = (
        None if x is None else x * factor for x in map(estimate.get, ("value", "low", "high"))
    )
    size = max(abs(x or 0) for x in (value, low, high))
    decimals = (
        min(max(digits - 1 - math.floor(math.log10(size)), digits - 2), 4) if size > 5e-5 else 1
    )
    text = f"{value:{'+' * signed}z.{decimals}f}"
    return text, "[no interval]" if low is None else f"[{low:z.{decimals}f}, {high:z.{decimals}f}]"


def ratio_cell(estimate: Mapping[str, float | None] | None) -> Cell:
    """A ratio and its interval. Over a risk of 0 it has no value and no upper end."""
    if estimate is None or (estimate["value"] is None and not estimate["low"]):
        return ABSENT
    value, low, high = (
        "∞" if x is None else f"{x:.{0 if x >= 100 else 1 if x >= 10 else 2}f}"
        for x in map(estimate.get, ("value", "low", "high"))
    )
    return value, f"[{low}, {high}]"


def side_by_side(
    title: str,
    columns: Mapping[str, Mapping[str, Any]],
    *,
    signed: bool = False,
    learner: bool = False,
) -> Grid:
    """A table with a row for each metric, from each column's estimates."""
    present = in_table_order(
        {name for found in columns.values() for name in found}, learner=learner
    )
    rows = [
        (
            [heading(name)],
            [cell(name, metrics.get(name), signed=signed) for metrics in columns.values()],
        )
        for name in present
    ]
    return Grid(title, ["", *columns], rows)


def title_of(report: Mapping[str, Any]) -> str:
    """The line above a run's first table."""
    scenario = report["scenario"]
    count, seconds = report["episodes"], scenario["duration"]
    lengths = " or ".join(map(label_text, np.ravel(seconds).tolist()))
    episodes = f"{count:,} episode{'s' * (count != 1)} of {lengths} s"
    return f"{scenario['name']}: {episodes}, seed {report['seed']}"


def agent_label(report: Mapping[str, Any], agent: str) -> str:
    """An agent's name, marked if it saw more than the eyes can."""
    return f"{agent} (true state)" if agent in report.get("true_state", ()) else agent


def grids(report: Mapping[str, Any]) -> list[Grid]:
    """The agents side by side, then each one's paired difference from the first."""
    first, learner = next(iter(report["agents"])), report.get("learner", False)
    pairs = {
        agent_label(report, pair["agent"]): pair["metrics"]
        for pair in report["differences"]
        if pair["minus"] == first
    }
    paired = side_by_side(
        f"Difference from {agent_label(report, first)} on the same episodes",
        pairs,
        signed=True,
        learner=learner,
    )
    return [
        side_by_side(
            report.get("title") or title_of(report),
            {agent_label(report, name): found for name, found in report["agents"].items()},
            learner=learner,
        ),
        *[paired] * bool(pairs),
    ]


def render(tables: Sequence[Grid], notes: Sequence[str], console: Any) -> None:
    """Print to a rich console. Names are text, never markup."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    for grid in tables:
        labels = len(grid.header) - len(grid.rows[0][1])
        for joint in (" ", "\n"):  # intervals go below their values where the line is too short
            table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
            for position, name in enumerate(grid.header):
                table.add_column(
                    Text(name), justify="left" if position < labels else "right", overflow="fold"
                )
            for names, cells in grid.rows:
                estimates = (
                    Text.assemble((value, "bold"), joint * bool(span), (span, "dim"))
                    for value, span in cells
                )
                table.add_row(*map(Text, names), *estimates)
            if (
                console.measure(table, options=console.options.update_width(10_000)).maximum
                <= console.width
            ):
                break
        console.print(Text(grid.title, "bold"), table, "", sep="\n")
    for note in (INTERVALS, *notes):
        console.print(Text(note), soft_wrap=True)


def text_of(tables: Sequence[Grid], notes: Sequence[str]) -> str:
    """The tables and notes as plain text."""
    from rich.console import Console

    out = StringIO()
    render(tables, notes, Console(file=out, width=200, force_jupyter=False, color_system=None))
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines())


def condition_text(labels: Mapping[str, Any]) -> str:
    """Swept values as the command line takes them."""
    return ", ".join(f"{key}={label_text(value)}" for key, value in labels.items())

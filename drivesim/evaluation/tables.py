"""A report as a table of text, the same in the terminal and in the HTML page."""

import math
from collections.abc import Mapping, Sequence
from io import StringIO
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from drivesim.evaluation.names import unused_name
from drivesim.evaluation.scoring.metrics import all_metrics, in_table_order
from drivesim.sim.metric import SHARE

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

INTERVALS = "Brackets are 95% intervals."
ABSENT = ("–", "")

type Cell = tuple[str, str]
"""A value and its interval, as text."""


class Grid(NamedTuple):
    """One table, as text."""

    title: str
    header: list[str]
    rows: list[tuple[list[str], list[Cell]]]  # each row's labels, and then its estimates


def shown_unit(metric: str) -> tuple[str, float]:
    """The unit in which people read a metric, and the factor from SI."""
    unit = all_metrics()[metric].unit
    return {SHARE: ("%", 100.0), "rad/s": ("°/s", 180 / math.pi)}.get(unit, (unit, 1.0))


def heading(metric: str) -> str:
    """A metric's label with its unit."""
    label = all_metrics()[metric].label
    unit, _ = shown_unit(metric)
    return f"{label} ({unit})" if unit else label


def label_text(value: Any) -> str:
    """A swept value as people wrote it."""
    if value is None:
        return "none"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _decimals(size: float, digits: int) -> int:
    """How many decimals show a number of this size with about `digits` significant digits."""
    if size <= 5e-5:
        return 1
    needed = digits - 1 - math.floor(math.log10(size))
    return min(max(needed, digits - 2), 4)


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
    _, factor = shown_unit(metric)
    known = {key: number * factor for key, number in estimate.items() if number is not None}
    decimals = _decimals(max(map(abs, known.values())), digits)
    sign = "+" if signed else ""
    value = f"{known['value']:{sign}z.{decimals}f}"
    if "low" not in known:
        return value, "[no interval]"
    return value, f"[{known['low']:z.{decimals}f}, {known['high']:z.{decimals}f}]"


def _ratio_text(ratio: float | None) -> str:
    if ratio is None:
        return "∞"
    if ratio >= 100:
        return f"{ratio:.0f}"
    return f"{ratio:.1f}" if ratio >= 10 else f"{ratio:.2f}"


def ratio_cell(estimate: Mapping[str, float | None] | None) -> Cell:
    """A ratio and its interval. A ratio over a risk of 0 has no value and no upper end."""
    if estimate is None or (estimate["value"] is None and not estimate["low"]):
        return ABSENT
    value, low, high = (_ratio_text(estimate[key]) for key in ("value", "low", "high"))
    return value, f"[{low}, {high}]"


def side_by_side(
    title: str,
    columns: Mapping[str, Mapping[str, Any]],
    *,
    signed: bool = False,
    learner: bool = False,
    metrics: Sequence[str] = (),
) -> Grid:
    """A table with a row for each metric.

    Args:
        title: The line above the table.
        columns: Under each column's heading, its estimates by metric.
        signed: Show a plus sign too, as for differences.
        learner: Put the return first.
        metrics: The rows to show. By default, every metric that some column has.
    """
    present = {name for estimates in columns.values() for name in estimates}
    rows = []
    for name in metrics or in_table_order(present, learner=learner):
        cells = [cell(name, estimates.get(name), signed=signed) for estimates in columns.values()]
        rows.append(([heading(name)], cells))
    return Grid(title, ["", *columns], rows)


def title_of(report: Mapping[str, Any]) -> str:
    """The line above a run's first table."""
    scenario, count = report["scenario"], report["episodes"]
    episodes = "1 episode" if count == 1 else f"{count:,} episodes"
    durations = " or ".join(map(label_text, np.ravel(scenario["duration"]).tolist()))
    return f"{scenario['name']}: {episodes} of {durations} s, seed {report['seed']}"


def agent_label(report: Mapping[str, Any], agent: str) -> str:
    """An agent's name, which is marked if the agent saw more than eyes can."""
    if agent in report.get("true_state", ()):
        return unused_name(f"{agent} (true state)", report["agents"])
    return agent


def grids(report: Mapping[str, Any]) -> list[Grid]:
    """The agents side by side, and then each agent's paired difference from the first."""
    rows = {"learner": report.get("learner", False), "metrics": report.get("printed_metrics", ())}
    agents = {agent_label(report, name): found for name, found in report["agents"].items()}
    tables = [side_by_side(report.get("title") or title_of(report), agents, **rows)]
    first = next(iter(report["agents"]))
    differences = {
        agent_label(report, pair["agent"]): pair["metrics"]
        for pair in report["differences"]
        if pair["minus"] == first
    }
    if differences:
        title = f"Difference from {agent_label(report, first)} on the same episodes"
        tables.append(side_by_side(title, differences, signed=True, **rows))
    return tables


def _rich_table(grid: Grid, separator: str) -> Table:
    """The grid for rich, with `separator` between each value and its interval."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    label_count = len(grid.rows[0][0])
    for position, name in enumerate(grid.header):
        is_label = position < label_count
        table.add_column(Text(name), justify="left" if is_label else "right", overflow="fold")
    for labels, cells in grid.rows:
        estimates = [
            Text.assemble((value, "bold"), separator if interval else "", (interval, "dim"))
            for value, interval in cells
        ]
        table.add_row(*map(Text, labels), *estimates)
    return table


def render(tables: Sequence[Grid], notes: Sequence[str], console: Console) -> None:
    """Print tables and notes to a rich console. Names stay text, and are never read as markup."""
    from rich.text import Text

    unlimited = console.options.update_width(10_000)
    for grid in tables:
        table = _rich_table(grid, " ")
        if console.measure(table, options=unlimited).maximum > console.width:
            table = _rich_table(grid, "\n")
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

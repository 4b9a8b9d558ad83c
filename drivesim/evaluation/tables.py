"""A report as a table of text, the same in the terminal and in the HTML page."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from io import StringIO
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from drivesim.data.recordings.wording import counted
from drivesim.evaluation.headline import in_order, metric_named
from drivesim.evaluation.names import unused_name
from drivesim.sim.metric import SHARE

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

INTERVALS = "Brackets are 95% intervals."
ABSENT = ("–", "")
_PROSE_WIDTH = 100  # characters
_HEADER_WIDTH = 20

type Cell = tuple[str, str]
"""A value and its interval, as text."""

type Estimates = Mapping[str, Mapping[str, float | None]]
"""The `value`, `low` and `high` of each metric."""


class Grid(NamedTuple):
    """One table, as text."""

    title: str
    header: list[str]
    rows: list[tuple[list[str], list[Cell]]]  # each row's labels, and then its estimates
    meanings: Mapping[str, str] = {}  # what the metrics mean, by their text in the table


class Digest(NamedTuple):
    """A result in the order in which people read it.

    Attributes:
        opening: One or two sentences on what was driven, and what came out.
        tables: The metrics that the result leads with.
        details: The tables of all other metrics, by heading.
        notes: The remarks below the tables.
    """

    opening: str
    tables: Sequence[Grid]
    details: Mapping[str, Sequence[Grid]] = {}
    notes: Sequence[str] = ()


def shown_unit(metric: str) -> tuple[str, float]:
    """The unit in which people read a metric, and the factor from SI."""
    unit = metric_named(metric).unit
    return {SHARE: ("%", 100.0), "rad/s": ("°/s", 180 / math.pi)}.get(unit, (unit, 1.0))


def heading(metric: str) -> str:
    """A metric's label with its unit."""
    label = metric_named(metric).label
    unit, _ = shown_unit(metric)
    return f"{label} ({unit})" if unit else label


def meanings_of(metrics: Sequence[str]) -> dict[str, str]:
    """What each metric means, under its label with its unit and without it."""
    return {
        text: metric_named(name).meaning
        for name in metrics
        for text in (heading(name), metric_named(name).label)
    }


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


def defined(metrics: Sequence[str], columns: Mapping[str, Estimates]) -> list[str]:
    """Those of the metrics that some column has."""
    return [name for name in metrics if any(name in found for found in columns.values())]


def side_by_side(
    title: str,
    columns: Mapping[str, Estimates],
    kind: Literal["value", "difference", "ratio"] = "value",
    *,
    metrics: Sequence[str] = (),
) -> Grid:
    """A table with a row for each metric.

    Args:
        title: The line above the table.
        columns: Under each column's heading, its estimates by metric.
        kind: What the estimates are. A difference has a sign, and a ratio has no unit.
        metrics: The rows to show. By default, every metric that some column has.
    """
    metrics = metrics or in_order({name for found in columns.values() for name in found})
    rows = []
    for name in metrics:
        estimates = [found.get(name) for found in columns.values()]
        if kind == "ratio":
            rows.append(([metric_named(name).label], list(map(ratio_cell, estimates))))
        else:
            cells = [cell(name, estimate, signed=kind == "difference") for estimate in estimates]
            rows.append(([heading(name)], cells))
    return Grid(title, ["", *columns], rows, meanings_of(metrics))


def untitled(grids: Sequence[Grid]) -> list[Grid]:
    """The tables for a place under a heading, where the first one needs no title."""
    return [grids[0]._replace(title=""), *grids[1:]]


def episodes_text(report: Mapping[str, Any]) -> str:
    """How many episodes a run has, and how long they are."""
    count = report["episodes"]
    episodes = "1 episode" if count == 1 else f"{count:,} episodes"
    durations = " or ".join(map(label_text, np.ravel(report["scenario"]["duration"]).tolist()))
    if "crash_cases" in report:
        return f"{episodes} from {counted(report['crash_cases'], 'crash case')}"
    if "cars" in report["scenario"] and report["scenario"].get("data"):  # Runs differ in length.
        return f"{episodes} of up to {durations} s"
    return f"{episodes} of {durations} s"


def title_of(report: Mapping[str, Any]) -> str:
    """The line above a run's first table."""
    return f"{report['scenario']['name']}: {episodes_text(report)}, seed {report['seed']}"


def agent_label(report: Mapping[str, Any], agent: str) -> str:
    """An agent's name, which is marked if the agent saw more than eyes can."""
    if agent in report.get("true_state", ()):
        return unused_name(f"{agent} (true state)", report["agents"])
    return agent


def grids(report: Mapping[str, Any], metrics: Sequence[str]) -> list[Grid]:
    """The agents side by side, and then each agent's paired difference from the first."""
    agents = {agent_label(report, name): found for name, found in report["agents"].items()}
    tables = [side_by_side(report.get("title") or title_of(report), agents, metrics=metrics)]
    first = next(iter(report["agents"]))
    differences = {
        agent_label(report, pair["agent"]): pair["metrics"]
        for pair in report["differences"]
        if pair["minus"] == first
    }
    if compared := defined(metrics, differences):
        title = f"Difference from {agent_label(report, first)} on the same episodes"
        tables.append(side_by_side(title, differences, "difference", metrics=compared))
    return tables


def _rich_table(grid: Grid, separator: str, label_width: int | None = None) -> Table:
    """The grid for rich, with `separator` between each value and its interval."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    label_count = len(grid.rows[0][0])
    for position, name in enumerate(grid.header):
        is_label = position < label_count
        text = Text(wrapped(name, _HEADER_WIDTH))
        table.add_column(text, justify="left" if is_label else "right", overflow="fold")
    table.columns[0].min_width = label_width
    for labels, cells in grid.rows:
        estimates = [
            Text.assemble((value, "bold"), separator if interval else "", (interval, "dim"))
            for value, interval in cells
        ]
        table.add_row(*map(Text, labels), *estimates)
    return table


def _print_tables(tables: Sequence[Grid], console: Console) -> None:
    """Print tables, with their numbers in line with each other if the console is wide enough."""
    from rich.text import Text

    unlimited = console.options.update_width(10_000)
    label_width = max(len(labels[0]) for grid in tables for labels, _ in grid.rows)
    for grid in tables:
        table = _rich_table(grid, " ", label_width)
        if console.measure(table, options=unlimited).maximum > console.width:
            table = _rich_table(grid, "\n")
        if grid.title:
            console.print(Text(grid.title, "bold"))
        console.print(table, "", sep="\n")


def render(digest: Digest, console: Console, *, all_metrics: bool, request: str) -> None:
    """Print a digest to a rich console. Names stay text, and are never read as markup.

    Args:
        digest: What to print.
        console: Where to print it.
        all_metrics: Also print the details.
        request: How the reader can ask for the details, if they are not printed.
    """
    from rich.text import Text

    if digest.opening:
        console.print(Text(wrapped(digest.opening, console.width)), "", sep="\n")
    tables = list(digest.tables)
    last_line = INTERVALS
    if all_metrics:
        for title, (first, *others) in digest.details.items():
            tables += [first._replace(title=title), *others]
    elif digest.details:
        last_line += f" For all metrics, {request}."
    _print_tables(tables, console)
    for note in (last_line, *digest.notes):
        console.print(Text(note), soft_wrap=True)


def wrapped(prose: str, width: int = _PROSE_WIDTH) -> str:
    """Text in lines that are easy to read. Names are not broken at their hyphens."""
    width = min(width, _PROSE_WIDTH)
    return textwrap.fill(prose, width, break_on_hyphens=False, break_long_words=False)


def text_of(digest: Digest, *, all_metrics: bool) -> str:
    """A digest as plain text."""
    from rich.console import Console

    out = StringIO()
    console = Console(file=out, width=200, force_jupyter=False, color_system=None)
    render(digest, console, all_metrics=all_metrics, request="print .to_text(all_metrics=True)")
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines())


def condition_text(labels: Mapping[str, Any]) -> str:
    """Swept values as the command line takes them."""
    return ", ".join(f"{key}={label_text(value)}" for key, value in labels.items())

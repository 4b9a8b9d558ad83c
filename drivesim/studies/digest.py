"""A sweep as people read it: how its conditions differ, and then its tables."""

from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any, Literal, NamedTuple

from drivesim.evaluation import sentences, tables
from drivesim.evaluation.headline import MOST_HEADLINES, leading, others
from drivesim.evaluation.sentences import MOST_NAMED, amount, listed, noun
from drivesim.evaluation.tables import Digest, Estimates, Grid, agent_label, condition_text
from drivesim.studies import contrasts

_MOST_COLUMNS = 4
"""How many conditions, or else how many metrics, fit side by side."""

_CONTRASTS: dict[Literal["difference", "ratio"], str] = {
    "difference": "Difference from",
    "ratio": "Risk ratio to",
}


class _Entry(NamedTuple):
    """One agent in one condition.

    Attributes:
        name: What sets it apart from the other entries.
        change: Its name, without the values that it shares with the baseline.
        estimates: Its own metrics.
        baseline: The metrics of the entry that it is compared with, if there is one.
        contrasts: Its "difference" from that entry and its "ratio" to it, by metric.
    """

    name: str
    change: str
    estimates: Estimates
    baseline: Estimates
    contrasts: Mapping[str, Estimates]


def _entries(report: Mapping[str, Any]) -> list[_Entry]:
    by_text = {condition_text(one["settings"]): one for one in report["cells"]}
    baseline = report.get("baseline", {})
    entries = []
    for text, condition in by_text.items():
        values = condition["settings"]
        partner = by_text[condition_text(values | baseline)]["agents"]
        change = condition_text(dict(x for x in values.items() if x not in baseline.items()))
        for agent, estimates in condition["agents"].items():
            who = f"{agent_label(condition, agent)}, " if len(condition["agents"]) > 1 else ""
            compared = condition.get("contrasts", {}).get(agent, {})
            entries.append(
                _Entry(who + text, who + change, estimates, partner.get(agent, {}), compared)
            )
    return entries


def _episodes_text(report: Mapping[str, Any]) -> str:
    """How many episodes each condition has."""
    sizes = [condition["episodes"] for condition in report["cells"]]
    if max(sizes) > min(sizes):
        return f"{min(sizes):,} to {max(sizes):,} episodes"
    return "1 episode" if sizes[0] == 1 else f"{sizes[0]:,} episodes"


def _title(report: Mapping[str, Any]) -> str:
    return f"{report['title']}: {_episodes_text(report)} per condition, seed {report['seed']}"


def _is_clear(difference: Mapping[str, float | None]) -> bool:
    """Whether a difference has an interval that leaves out 0."""
    low, high = difference["low"], difference["high"]
    return low is not None and high is not None and (low > 0 or high < 0)


def _change(metric: str, entries: Sequence[_Entry]) -> str:
    """A clause on how a metric differs from the baseline, or no text if it was not compared."""
    compared = [entry for entry in entries if metric in entry.contrasts.get("difference", {})]
    if not compared:
        return ""

    def difference(entry: _Entry) -> Mapping[str, float | None]:
        return entry.contrasts["difference"][metric]

    def place(entry: _Entry) -> str:
        return f"({entry.change}{'' if _is_clear(difference(entry)) else '; no clear change'})"

    if not any(_is_clear(difference(entry)) for entry in compared):
        return f"{noun(metric)} showed no clear change"
    if len(compared) > MOST_NAMED:
        lowest, *_, highest = sorted(compared, key=lambda entry: difference(entry)["value"] or 0)
        low, high = (
            f"{amount(metric, difference(entry), change=True)} {place(entry)}"
            for entry in (lowest, highest)
        )
        return f"the change in {noun(metric)} ranged from {low} to {high}"
    ends: dict[str, list[str]] = {}  # The entries that start from each value of the baseline.
    for entry in compared:
        end = f"{amount(metric, entry.estimates[metric])} {place(entry)}"
        ends.setdefault(amount(metric, entry.baseline[metric]), []).append(end)
    moves = (f"from {start} to {listed(values)}" for start, values in ends.items())
    return f"{noun(metric)} went {listed(moves)}"


def _opening(report: Mapping[str, Any], entries: Sequence[_Entry], metrics: Sequence[str]) -> str:
    """What was swept, and how the first metrics differ from the baseline or between conditions."""
    cells, settings = report["cells"], report["scenario"]
    who = sentences.drove(cells[0])
    conditions = "1 condition" if len(cells) == 1 else f"each of {len(cells):,} conditions"
    driven = (
        f"{who} {_episodes_text(report)} in {conditions} of the scenario {settings['name']}"
        f"{sentences.circumstances(settings)}."
    )
    changes = [clause for name in metrics if (clause := _change(name, entries))]
    if changes:
        baseline = listed(condition_text(dict([pair])) for pair in report["baseline"].items())
        return f"{driven} Against {baseline}, {'; '.join(changes[:2])}."
    columns = {f"({entry.name})": entry.estimates for entry in entries}
    return f"{driven} {sentences.finding(metrics, columns)}".strip()


def rows_of_conditions(report: Mapping[str, Any], metrics: Sequence[str]) -> list[Grid]:
    """Tables with a row for each condition and agent: the estimates, and then any contrasts."""
    cells = report["cells"]
    rows = [
        (
            [*map(tables.label_text, one["settings"].values()), agent_label(one, agent)],
            [tables.cell(name, found.get(name)) for name in metrics],
        )
        for one in cells
        for agent, found in one["agents"].items()
    ]
    header = [*cells[0]["settings"], "agent", *map(tables.heading, metrics)]
    grids = [Grid(_title(report), header, rows), *contrasts.grids_of(report, metrics)]
    return [grid._replace(meanings=tables.meanings_of(metrics)) for grid in grids]


def _rows_of_metrics(
    report: Mapping[str, Any], entries: Sequence[_Entry], metrics: Sequence[str]
) -> list[Grid]:
    """Tables with a column for each condition and agent: the estimates, and then any contrasts."""
    estimates = {entry.name: entry.estimates for entry in entries}
    grids = [tables.side_by_side(_title(report), estimates, metrics=metrics)]
    against = f"{condition_text(report.get('baseline', {}))} on the same episodes"
    for kind, title in _CONTRASTS.items():
        columns = {entry.name: entry.contrasts[kind] for entry in entries if entry.contrasts}
        if names := tables.defined(metrics, columns):
            grids.append(tables.side_by_side(f"{title} {against}", columns, kind, metrics=names))
    return grids


def digest_of(report: Mapping[str, Any]) -> Digest:
    """A sweep's digest. A few conditions stand side by side, and many take a row each."""
    entries = _entries(report)
    are_few = len(entries) <= _MOST_COLUMNS
    present = {name for entry in entries for name in entry.estimates}
    named = [name for name in report.get("printed_metrics", ()) if name in present]
    most = MOST_HEADLINES if are_few else _MOST_COLUMNS
    first = named or leading(present, report["scenario"]["name"], most=most)

    def grids(metrics: Sequence[str]) -> list[Grid]:
        if are_few:
            return _rows_of_metrics(report, entries, metrics)
        return rows_of_conditions(report, metrics)

    details: dict[str, list[Grid]] = {}
    for heading, names in others(present, first).items():
        parts = batched(names, len(names) if are_few else _MOST_COLUMNS, strict=False)
        details[heading] = [grid for part in parts for grid in tables.untitled(grids(part))]
    return Digest(_opening(report, entries, first), grids(first), details, report["notes"])

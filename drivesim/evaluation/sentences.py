"""The sentences that open a result: what was driven, and what came out."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from drivesim.core.gaze import TARGET_NAMES, display_code
from drivesim.evaluation.headline import metric_named
from drivesim.evaluation.tables import (
    Estimates,
    agent_label,
    cell,
    defined,
    episodes_text,
    shown_unit,
)

MOST_NAMED = 4
"""A sentence names at most this many agents or conditions. Of more, it gives the range."""


def listed(parts: Iterable[str]) -> str:
    """Parts of a sentence as "a, b and c"."""
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def sentence(clauses: Sequence[str]) -> str:
    """Clauses as one sentence, or no text if there are none."""
    text = "; ".join(clauses)
    return f"{text[0].upper()}{text[1:]}." if text else ""


def noun(metric: str) -> str:
    """What a sentence calls a metric."""
    declared = metric_named(metric)
    return declared.noun or f"“{declared.label}”"


def amount(metric: str, estimate: Mapping[str, float | None], *, change: bool = False) -> str:
    """A value with its unit, and with the digits that the tables show. A `change` has a sign."""
    unit, _ = shown_unit(metric)
    value = "0" if estimate["value"] == 0 else cell(metric, estimate, signed=change)[0]
    if unit == "%":
        return f"{value} percentage points" if change else f"{value}%"
    return f"{value} {unit.replace('1/', 'per ')}".strip()


def circumstances(settings: Mapping[str, Any]) -> str:
    """The settings that a reader must know to place a figure, as the end of a sentence."""
    parts = []
    if "cars" in settings:
        ring = f" on a ring of {settings['ring']:g} m" if settings.get("ring") else ""
        parts.append(f"{settings['cars']:,} {'car' if settings['cars'] == 1 else 'cars'}{ring}")
    if settings.get("data"):
        parts.append(f"the recording {Path(settings['data']).name}")
    elif isinstance(settings.get("lead"), str):
        parts.append(f"lead={settings['lead']}")
    if settings.get("display") in ("H", "C", "N"):
        parts.append(f"a task on the {TARGET_NAMES[display_code(settings['display'])]}")
    if settings.get("glances", "agent") != "agent":
        parts.append("imposed glances")
    if settings.get("assist"):
        parts.append(f"assist={settings['assist']}")
    return f", with {listed(parts)}" if parts else ""


def drove(report: Mapping[str, Any]) -> str:
    """The start of a sentence on who drove in a run, or in one condition of a sweep."""
    # Unlike "agents", this entry leaves out the recorded people, who are only shown for comparison.
    drivers = [agent_label(report, name) for name in report["outside_fitted_range"]]
    if len(drivers) == 1:
        return f"{drivers[0]} drove"
    if len(drivers) <= MOST_NAMED:
        return f"{listed(drivers)} each drove"
    return f"{len(drivers)} agents each drove"


def _values(metric: str, columns: Mapping[str, Estimates]) -> str:
    """A clause with a metric's value in each column that has one."""
    found = {name: estimates[metric] for name, estimates in columns.items() if metric in estimates}
    texts = {name: amount(metric, estimate) for name, estimate in found.items()}
    if len(columns) == 1:
        return f"{noun(metric)} was {listed(texts.values())}"
    if len(found) == len(columns) and len(set(texts.values())) == 1:
        everyone = "both" if len(columns) == 2 else f"all {len(columns)}"
        return f"{noun(metric)} was {texts.popitem()[1]} for {everyone}"
    placed = {name: f"{text} {name}" for name, text in texts.items()}
    if len(found) <= MOST_NAMED:
        return f"{noun(metric)} was {listed(placed.values())}"
    lowest, *_, highest = sorted(found, key=lambda name: found[name]["value"] or 0)
    return f"{noun(metric)} ranged from {placed[lowest]} to {placed[highest]}"


def finding(metrics: Sequence[str], columns: Mapping[str, Estimates]) -> str:
    """A sentence with the values of the first metrics.

    Args:
        metrics: The metrics that the result leads with.
        columns: The estimates of each agent or condition, under the words that follow its value,
            as in "for aida".
    """
    known = defined(metrics, columns)
    if len(columns) > 1:
        return sentence([_values(name, columns) for name in known[:2]])
    clauses = [_values(name, columns) for name in known[:3]]
    return sentence([listed(clauses)]) if clauses else ""


def opening(report: Mapping[str, Any], metrics: Sequence[str]) -> str:
    """The two sentences that open the result of `evaluate` or `measure`."""
    settings = report["scenario"]
    agents = {agent_label(report, name): found for name, found in report["agents"].items()}
    if "seed" in report:
        driven = (
            f"{drove(report)} {episodes_text(report)} in the scenario {settings['name']}"
            f"{circumstances(settings)}."
        )
    else:  # Nothing was simulated.
        count = report["episodes"]
        episodes = "1 recorded episode" if count == 1 else f"{count:,} recorded episodes"
        driven = f"drivesim measured {episodes} in {Path(settings['data']).name}."
    columns = {f"for {name}": found for name, found in agents.items()}
    return f"{driven} {finding(metrics, columns)}".strip()

"""What a reader must know beside a table."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from drivesim.evaluation.episodes.comparison import Comparison
from drivesim.evaluation.scoring.outcome import Outcome, measures_of


class Note(NamedTuple):
    """A sentence about a result, and what kind of remark it is."""

    kind: Literal["outside ranges", "unfinished task", "agent's form", "method"]
    text: str


def _share(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def _about_agent(comparison: Comparison, name: str, outcome: Outcome) -> Iterator[Note]:
    participant, asked = comparison.participants[name], comparison.settings
    units, own = measures_of(asked).units, participant.settings
    beyond = [
        f"{key.replace('_', ' ')} {low:.3g} to {high:.3g} {units.get(key, '')}, "
        f"left in {_share(count / comparison.episodes)} of episodes"
        for key, (low, high) in participant.agent.fitted_ranges.items()
        if (count := outcome.outside.get(key))
    ]
    if beyond:
        text = f"{name} was driven outside the ranges it was fitted on: {'; '.join(beyond)}."
        yield Note("outside ranges", text)
    if comparison.has_own_senses(name):
        yield Note("agent's form", f"{name} drove with its own sensor noise, not the scenario's.")
    if own.shows_true_state:
        yield Note("agent's form", f"{name} saw the true state, wherever its eyes were.")
    elif asked.shows_true_state:
        yield Note("agent's form", f"{name} read the noisy sensors, as it takes no true state.")
    if own.glances != asked.glances and not participant.agent.is_person:
        text = f"{name} does not move its own eyes, so it got glances={own.glances}."
        yield Note("agent's form", text)
    if (unfinished := 1 - np.mean(outcome.columns.get("task_done", True))) > 0:
        text = (
            f"{name} did not finish the task in {_share(unfinished)} of episodes, which fail "
            "on total time; a longer duration may help."
        )
        yield Note("unfinished task", text)


def notes_on(comparison: Comparison, outcomes: dict[str, Outcome]) -> list[Note]:
    """The notes on each agent, then those on the method."""
    notes = [n for name in comparison.names for n in _about_agent(comparison, name, outcomes[name])]
    grouping = comparison.grouping
    remarks = [] if grouping.unit == "episodes" else [grouping.note]
    return notes + [Note("method", text) for text in (*remarks, *comparison.settings.remarks())]

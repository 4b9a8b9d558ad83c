"""What a reader must know beside a table."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

import numpy as np

from drivesim.core.longitudinal import pedal_to_acceleration
from drivesim.evaluation.episodes.comparison import Comparison
from drivesim.evaluation.scoring.outcome import Outcome, measures_of


class Note(NamedTuple):
    """A sentence about a result, and what kind of remark it is."""

    kind: Literal["outside ranges", "unfinished task", "agent's form", "method", "replay"]
    text: str


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def clipping_notes(agent: str, controls: Collection[str]) -> list[str]:
    """A sentence for each control for which an agent asked for more than ±1."""
    notes = []
    for control in sorted(controls):
        note = f"{agent} gave {control} actions beyond ±1, which were clipped."
        if control == "pedal":
            braking, accelerating = pedal_to_acceleration(np.array([-1.0, 1.0]))
            note += (
                f" An action is a pedal position, where -1 is {braking:g} m/s² and 1 is "
                f"{accelerating:g} m/s². If your agent returns accelerations in m/s², it drove "
                "with several times its gain; declare it with @drivesim.driver, which takes m/s²."
            )
        notes.append(note)
    return notes


def _about_ranges(comparison: Comparison, name: str, outcome: Outcome) -> Iterator[Note]:
    units = measures_of(comparison.settings).units
    left = []
    for quantity, (low, high) in comparison.participants[name].agent.fitted_ranges.items():
        if count := outcome.outside.get(quantity):
            left.append(
                f"{quantity.replace('_', ' ')} {low:.3g} to {high:.3g} {units.get(quantity, '')}, "
                f"left in {_percent(count / comparison.episodes)} of episodes"
            )
    if left:
        text = f"{name} was driven outside the ranges it was fitted on: {'; '.join(left)}."
        yield Note("outside ranges", text)


def _about_form(comparison: Comparison, name: str, outcome: Outcome) -> Iterator[str]:
    participant = comparison.participants[name]
    asked, own = comparison.settings, participant.settings
    yield from clipping_notes(name, outcome.clipped)
    if comparison.has_own_senses(name):
        yield f"{name} drove with its own sensor noise, not the scenario's."
    if own.shows_true_state:
        yield f"{name} saw the true state, wherever its eyes were."
    elif asked.shows_true_state:
        yield f"{name} read the noisy sensors, as it takes no true state."
    if own.glances != asked.glances and not participant.agent.is_person:
        yield f"{name} does not move its own eyes, so it got glances={own.glances}."


def _about_task(name: str, outcome: Outcome) -> Iterator[Note]:
    if "task_done" not in outcome.columns or outcome.columns["task_done"].all():
        return
    unfinished = 1 - outcome.columns["task_done"].mean()
    yield Note(
        "unfinished task",
        f"{name} did not finish the task in {_percent(unfinished)} of episodes, which fail "
        "on total time; a longer duration may help.",
    )


def _about_method(comparison: Comparison) -> Iterator[str]:
    settings = comparison.settings
    if settings.windows is not None and comparison.episodes < len(settings.windows.starts):
        chosen = "the first" if settings.window_seed is None else "a random sample"
        count = len(settings.windows.starts)
        yield f"The episodes are {chosen} of the recording's {count:,} windows."
    if settings.data is not None and comparison.companions:
        ordinary = comparison.participants[comparison.companions[comparison.names[0]].ordinary]
        if ordinary.settings.data is None:
            yield (
                "Ordinary driving is simulated traffic, since the recording holds conflicts or "
                "only a lead."
            )
        else:
            yield "Ordinary driving is the recording itself."
    if comparison.grouping.unit != "episodes":
        yield comparison.grouping.note
    yield from settings.remarks()


def notes_on(comparison: Comparison, outcomes: dict[str, Outcome]) -> list[Note]:
    """The notes on each agent, and then those on the method."""
    notes: list[Note] = []
    for name in comparison.names:
        outcome = outcomes[name]
        notes += _about_ranges(comparison, name, outcome)
        notes += [Note("agent's form", text) for text in _about_form(comparison, name, outcome)]
        notes += _about_task(name, outcome)
    return notes + [Note("method", text) for text in _about_method(comparison)]

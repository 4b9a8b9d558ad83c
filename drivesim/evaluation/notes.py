"""What a reader must know beside a table."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

import numpy as np

from drivesim.core.longitudinal import pedal_to_acceleration
from drivesim.data.recordings.wording import counted
from drivesim.evaluation.episodes.comparison import Comparison
from drivesim.evaluation.scoring import nhtsa
from drivesim.evaluation.scoring.outcome import Outcome, measures_of
from drivesim.evaluation.scoring.scores import Scores


class Note(NamedTuple):
    """A sentence about a result, and what kind of remark it is."""

    kind: Literal["outside ranges", "finding", "agent's form", "method", "replay"]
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
                f"exceeded in {_percent(count / comparison.episodes)} of episodes"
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


def _about_findings(name: str, outcome: Outcome, scores: Scores) -> Iterator[str]:
    columns, weights = outcome.columns, scores.grouping.weights
    if "nhtsa_total_rate" in scores.rates:
        yield nhtsa.verdict_on_model(name, nhtsa.panel_chances(scores.rates, scores.grouping))
    if "task_done" in columns and (share := np.average(~columns["task_done"], weights=weights)):
        yield (
            f"{name} did not finish the task in {_percent(share)} of episodes, which fail on total "
            "time; a longer duration may help."
        )
    if "resolved" in columns and (share := np.average(~columns["resolved"], weights=weights)):
        yield (
            f"The conflict was not over for {name} when {_percent(share)} of episodes ended, and "
            "they count as no crash; a longer duration may help."
        )
    if "striking_car" in columns and columns["collided"].any():
        pairs = np.column_stack([columns["striking_car"], columns["struck_car"]])
        commonest = Counter(
            map(tuple, pairs[columns["collided"]].astype(int).tolist())
        ).most_common(3)
        cases = [
            f"car {car} hit {f'car {struck}' if struck else 'the lead'} "
            f"in {counted(count, 'episode')}"
            for (car, struck), count in commonest
        ]
        yield f"The commonest collisions of {name}: {'; '.join(cases)}."
    if "ordinary_crash" in columns:
        crashes, kilometres = (
            columns["ordinary_crash"].sum(),
            columns["ordinary_distance"].sum() / 1e3,
        )
        count = f"{name} had {counted(int(crashes), 'rear-end collision')}"
        text = f"{count} in {kilometres:,.0f} km of ordinary driving"
        if crashes:
            yield f"{text}, which the rate per million km includes."
        else:
            yield f"{text}. Rare ones could go unseen, which the interval does not allow for."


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
    if settings.data is not None and settings.data.weights is not None:
        yield "Every figure is weighted by the recording's column weight."
    if comparison.grouping.unit != "episodes":
        yield comparison.grouping.note
    yield from settings.remarks()


def notes_on(
    comparison: Comparison, outcomes: dict[str, Outcome], scores: dict[str, Scores]
) -> list[Note]:
    """The notes on each agent, and then those on the method."""
    notes: list[Note] = []
    for name in comparison.names:
        outcome = outcomes[name]
        notes += _about_ranges(comparison, name, outcome)
        notes += [Note("agent's form", text) for text in _about_form(comparison, name, outcome)]
        notes += [Note("finding", text) for text in _about_findings(name, outcome, scores[name])]
    return notes + [Note("method", text) for text in _about_method(comparison)]

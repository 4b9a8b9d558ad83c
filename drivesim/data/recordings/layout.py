"""The tidy layout: which columns there are, and which scenario a table belongs to."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from drivesim.core.gaze import TARGETS
from drivesim.core.outline import OUTLINES, Outline
from drivesim.data.recordings.units import BRACKETED

KEYS = ("episode", "driver", "time")
CODED = {"gaze": TARGETS, "display": ("none", *TARGETS[1:])}  # The label of each code.
FOLLOWING = ("gap", "speed", "lead_speed")
LIGHTEST, HEAVIEST = 50.0, 100_000.0  # kg, the limits of a mass
MASSES = ("mass", "lead_mass")
STARTS = ("start_speed", "start_gap")  # Where the follower begins behind a lead profile.
PLATOON = ("car", "start_time")  # A pair's place in its platoon, and when its stretch begins (s).
CONSTANTS = ("weight", *MASSES, *STARTS, *PLATOON)
"""The optional columns that have one value for a whole episode."""

_ADVICE_ON_CONSTANTS = {
    "curvature": "curvature=0 for a straight road",
    "gaze": "gaze=R if the eyes never leave the road",
    "speed": "speed=25 for a steady 25 m/s",
}


@lru_cache(maxsize=4096)  # Each header is compared with every known name.
def squeeze(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


@lru_cache(maxsize=4096)
def normalise(name: str) -> str:
    """A column name without case, spaces, punctuation or a unit in brackets."""
    return squeeze(BRACKETED.sub("", name))


def columns_of(scenario: type[Outline]) -> tuple[str, ...]:
    """The measurements that a recording of this scenario keeps, in the order of a file."""
    layout = scenario.recording
    width = ["lane_width"] if "offset" in layout.columns else []
    marks = [name for group in layout.marks for name in group]
    constants = CONSTANTS if "lead_speed" in layout.columns else ("weight",)
    return tuple(dict.fromkeys((*layout.columns, *marks, *layout.optional, *width, *constants)))


def tidy_names() -> tuple[str, ...]:
    """Every column that a recording of any registered scenario can have."""
    measured = [name for scenario in OUTLINES.values() for name in columns_of(scenario)]
    return tuple(dict.fromkeys((*KEYS, *measured)))


def scenario_of(
    present: Collection[str], *, named: Collection[str] = (), wanted: str | None = None
) -> type[Outline] | None:
    """The scenario that a table with the `present` columns belongs to, if any.

    Each scenario declares groups of columns, its marks, and fits a table that has a column of every
    group. Of those that fit, the `wanted` scenario wins, and otherwise the one with most groups. A
    tie goes to the marks that the user `named`, then to the layout that is most complete, and then
    to the scenario registered last.
    """

    def merit(scenario: type[Outline]) -> tuple[bool, int, bool, float]:
        columns, marks = scenario.recording.columns, scenario.recording.marks
        chosen = any(name in named for group in marks for name in group)
        share = sum(name in present for name in columns) / len(columns)
        return scenario.name == wanted, len(marks), chosen, share

    def fits(scenario: type[Outline]) -> bool:
        if scenario.builds_on is not None:
            return False
        return not any(set(group).isdisjoint(present) for group in scenario.recording.marks)

    return max(filter(fits, reversed(OUTLINES.values())), key=merit, default=None)


def is_lead_profile(measured: Collection[str]) -> bool:
    """Whether a recording with these measurements has a lead's speed and nothing else."""
    return set(measured) - set(CONSTANTS) == {"lead_speed"}


def how_to_name(missing: Collection[str]) -> str:
    """The options that supply missing columns, worded for an error."""
    options = " ".join(f"--column {name}=HEADER" for name in missing)
    constants = "".join(
        f", or {_ADVICE_ON_CONSTANTS[name]}" for name in missing if name in _ADVICE_ON_CONSTANTS
    )
    return f"name {'it' if len(missing) == 1 else 'them'} with {options}{constants}"

"""Which scenario a plain table belongs to, and which of its columns that scenario keeps."""

import re
from collections.abc import Collection
from typing import NamedTuple

from drivesim.core.errors import DrivesimError
from drivesim.core.outline import OUTLINES, Outline
from drivesim.data.recordings import layout
from drivesim.data.recordings.columns import Columns, Spellings
from drivesim.data.recordings.hints import Hints
from drivesim.data.recordings.table import Table
from drivesim.data.recordings.units import is_unit, unit_in

POSITIONS = ("position", "lead_position")
GAP_PARTS = (*POSITIONS, "lead_length")
_ALIASES = {
    "episode": "trajectory_number",
    "speed": "follower_speed",
    "lead_speed": "leader_speed",
    "position": "follower_position",
    "lead_position": "leader_position",
    "lead_length": "leader_length",
}
_FOLLOWER_HEADER = re.compile(r"follow|^v?ego|ego$|spacing|headway|gap|^(s|v|dhw|range)$")


class Plan(NamedTuple):
    """What to read from a table."""

    scenario: type[Outline]
    columns: Columns
    left_out: list[str]  # The columns that belong to other scenarios.


def spellings() -> Spellings:
    """The headers that need no `--column`: each quantity's own name, and a few aliases."""
    names = (*layout.tidy_names(), *GAP_PARTS)
    return {name: (name, _ALIASES[name]) if name in _ALIASES else (name,) for name in names}


def plan_for(table: Table, hints: Hints, wanted: str | None, empty: Collection[str] = ()) -> Plan:
    """Match the headers and choose the scenario, preferably the `wanted` one.

    The quantities in `empty` have a column without values, and count as absent.
    """
    columns = Columns.find(table, hints, spellings())
    if table.why_numbered and not hints.columns:
        raise table.error(
            f"the file has {table.why_numbered}, so give its {len(table.header)} columns by "
            "number, as in --column lead_speed=#1 --column speed=#2 --column gap=#3; if none "
            "is the time, add the rows per second, as in --rate 10"
        )
    if "time" in empty:
        raise _missing(table, "time", empty, layout.how_to_name(["time"]))
    columns.settle_time()
    for name in empty:
        columns.headers.pop(name, None)

    _choose_source_of_gap(columns)
    _skip_physical_weight(columns)
    present = set(columns.headers)
    if "position" in columns:
        present.add("gap")
    scenario = layout.scenario_of(present, named=hints.columns, wanted=wanted)
    if scenario is None:
        groups = [group for each in OUTLINES.values() for group in each.recording.marks]
        marks = dict.fromkeys(name for group in groups for name in group)
        raise table.error(
            f"no column {' or '.join(map(repr, marks))} with values among {table.listing}; "
            "name yours with --column NAME=HEADER"
        )
    kept = _kept(columns, present, scenario, empty)
    if "gap" in kept:
        kept += GAP_PARTS
    if "position" in kept and "position" in columns and "lead_length" not in columns:
        advice = "a gap from positions needs --column lead_length=HEADER, or a length in m"
        raise _missing(table, "lead_length", empty, f"{advice} as in lead_length=4.5")
    unused = [name for name in columns.headers if name not in (*layout.KEYS, *kept)]
    kind = "lead profile" if layout.is_lead_profile(kept) else f"{scenario.name} recording"
    columns.leave_out(unused, f"a {kind} with these columns has no use for it")
    order = [name for name in (*layout.KEYS, *kept) if name in columns]
    columns.headers = {name: columns.headers[name] for name in order}
    return Plan(scenario, columns, [name for name in unused if name not in GAP_PARTS])


def _choose_source_of_gap(columns: Columns) -> None:
    """Keep either the gap or the two positions, and the lead's length only where it comes off."""
    if any(map(columns.is_named, POSITIONS)) and not columns.is_named("gap"):
        columns.require(*POSITIONS)
        columns.headers.pop("gap", None)
    if "gap" not in columns and all(name in columns for name in POSITIONS):
        return
    columns.leave_out(POSITIONS, "the gap has a column of its own")
    # A gap is bumper to bumper, unless the user says otherwise by naming the lead's length.
    if not columns.is_named("lead_length"):
        columns.headers.pop("lead_length", None)


def _skip_physical_weight(columns: Columns) -> None:
    """A `weight` with a unit is that of a car or a person, and not a statistical weight."""
    if "weight" in columns and not columns.is_named("weight"):
        header = columns.table.spelling(columns.headers["weight"])
        if (unit := unit_in(header, "mass")) is not None and is_unit(unit):
            del columns.headers["weight"]


def _kept(
    columns: Columns, present: set[str], scenario: type[Outline], empty: Collection[str]
) -> list[str]:
    """The measurements that the recording keeps. Raises if a follower lacks its gap or speed."""
    needed = scenario.recording.columns
    kept = [name for name in layout.columns_of(scenario) if name in present]
    if "display" in kept and "gaze" not in kept and "display" not in needed:
        kept.remove("display")
    motion = set(kept) - {*layout.CODED, *layout.CONSTANTS}
    only_lead = layout.is_lead_profile(motion)
    if only_lead and (columns.is_named("lead_speed") or not _may_hide_follower(columns)):
        _ask_about_weights(columns)
        return [name for name in kept if name not in (*layout.CODED, *layout.PLATOON)]
    is_following = motion <= set(layout.FOLLOWING) <= set(needed)
    missing = [name for name in ("gap", "speed") if name not in motion]
    if is_following and missing:
        advice = layout.how_to_name(missing[:1])
        if "gap" in missing:
            advice += ", or name position, lead_position and lead_length"
        if only_lead:
            advice += "; for a lead profile, add --column lead_speed=HEADER"
        elif "lead_speed" in motion:
            given = "speed" if "speed" in motion else "gap"
            advice += f"; for the follower's start alone, add --column start_{given}={given}"
        raise _missing(columns.table, missing[0], empty, advice)
    return [name for name in kept if name not in layout.STARTS]


def _unused_headers(columns: Columns) -> list[str]:
    table = columns.table
    used = {place for header in columns.headers.values() for place in table.positions(header)}
    return [header for place, header in enumerate(table.header) if place not in used]


def _ask_about_weights(columns: Columns) -> None:
    """Crash cases must not lose their weights to an unknown header."""
    if "weight" in columns or "weight" in columns.hints.columns:
        return
    for header in _unused_headers(columns):
        if "weight" in header.lower() and not is_unit(unit_in(header, "mass") or "none"):
            raise DrivesimError(
                f"{columns.table.name}: if the column {header!r} weights the cases, add --column "
                f"weight={header}; otherwise add --column weight="
            )


def _may_hide_follower(columns: Columns) -> bool:
    """A follower under unknown headers must not be dropped for a lead profile without asking."""
    names = set(map(layout.normalise, _unused_headers(columns))) - set(
        map(layout.normalise, layout.STARTS)
    )
    return any(map(_FOLLOWER_HEADER.search, names))


def _missing(table: Table, name: str, empty: Collection[str], advice: str) -> DrivesimError:
    if name in empty:
        return table.error(f"the {name} column is empty; {advice}")
    return table.error(f"no column {name!r} among {table.listing}; {advice}")

"""Which of a table's columns are which tidy ones, and so which scenario it belongs to."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.outline import OUTLINES, Outline
from drivesim.data.recordings import layout
from drivesim.data.recordings.table import Table

GAP_PARTS = ("position", "lead_position", "lead_length")
ALIASES = {
    "episode": "trajectory_number",
    "speed": "follower_speed",
    "lead_speed": "leader_speed",
    "position": "follower_position",
    "lead_position": "leader_position",
    "lead_length": "leader_length",
}
_OF_A_FOLLOWER = re.compile(r"follow|^v?ego|ego$|spacing|headway|gap|^(s|v|dhw|range)$")


class Plan(NamedTuple):
    """What to read from a table."""

    scenario: type[Outline]
    headers: dict[str, str]  # for each tidy name, the file's header or the user's constant
    left_out: list[str]  # the columns that belong to other scenarios


def plan_for(
    table: Table, columns: Mapping[str, str], wanted: str | None, empty: Collection[str] = ()
) -> Plan:
    """Match the headers, with the user's `columns` first. `empty` columns count as absent."""
    headers = {n: h for n, h in _headers(table, columns).items() if h and n not in empty}
    present = set(headers)
    by_position = "gap" not in present and {"position", "lead_position"} <= present
    present |= {"gap"} if by_position else set()

    def lacks(name: str, hint: str = "") -> DrivesimError:
        what = f"no column {name!r} among {table.listing}"
        what = f"the {name} column is empty" if name in empty else what
        return DrivesimError(f"{table.name}: {what}; {hint or layout.how_to_name([name])}")

    if "time" not in present:
        raise lacks("time")
    if (scenario := layout.scenario_of(present, named=columns, wanted=wanted)) is None:
        groups = (group for each in OUTLINES.values() for group in each.recording.marks)
        marks = list(dict.fromkeys(name for group in groups for name in group))
        listed = " or ".join(map(repr, marks))
        raise DrivesimError(
            f"{table.name}: no column {listed} with values among {table.listing}; "
            "name yours with --column NAME=HEADER"
        )
    kept = [name for name in layout.columns_of(scenario) if name in present]
    if "gaze" not in kept and "display" not in scenario.recording.columns:
        kept = [name for name in kept if name != "display"]
    motion = set(kept) - set(layout.CODED)
    if layout.is_lead_profile(motion) and ("lead_speed" in columns or not _hides_follower(table)):
        kept = ["lead_speed"]
    elif motion <= set(layout.FOLLOWING) <= set(scenario.recording.columns):
        for name in (name for name in layout.FOLLOWING if name not in motion):
            raise lacks(name, _hint(name, motion))
    if by_position and "gap" in kept:
        if "lead_length" not in headers:
            hint = "a gap from positions needs --column lead_length=HEADER, or a length in m"
            raise lacks("lead_length", f"{hint} as in lead_length=4.5")
        kept = [*(name for name in kept if name != "gap"), *GAP_PARTS]
    left_out = [n for n in layout.tidy_names() if n in headers and n not in (*layout.KEYS, *kept)]
    return Plan(scenario, {n: headers[n] for n in (*layout.KEYS, *kept) if n in headers}, left_out)


def _headers(table: Table, columns: Mapping[str, str]) -> dict[str, str]:
    names = (*layout.tidy_names(), *GAP_PARTS)
    for name in columns:
        if name not in names:
            raise unknown("column", name, names)
    given = {name: str(header) for name, header in columns.items()}
    taken = set(map(layout.normalise, given.values()))
    return {
        name: header
        for name, header in (*ALIASES.items(), *zip(names, names, strict=True))
        if name in names and table.has(header) and layout.normalise(header) not in taken
    } | given


def _hides_follower(table: Table) -> bool:
    """A follower under other headers must not be dropped for a lead profile."""
    return any(_OF_A_FOLLOWER.search(layout.normalise(header)) for header in table.header)


def _hint(name: str, motion: set[str]) -> str:
    hint = layout.how_to_name([name])
    if name == "gap":
        hint += ", or name position, lead_position and lead_length"
    if layout.is_lead_profile(motion):
        hint += "; for a lead profile, add --column lead_speed=HEADER"
    return hint

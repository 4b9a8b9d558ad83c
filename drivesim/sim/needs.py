"""Refusing a setting that cannot act, with the name of what it needs.

Each group of settings, and each driver, declares its `Need`s. Whatever takes settings from a user
calls `refuse_idle` once, over all the conditions that it is about to run.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from drivesim.core.errors import DrivesimError


class Need(NamedTuple):
    """Something without which some settings change nothing.

    Attributes:
        settings: Their names. `reward.glance` is one entry of a table, and `reward` is all of them.
        is_met: Whether they have it.
        what: The end of the sentence "NAME needs ...". It is empty where another condition, such as
            another driver, gives the better reason.
    """

    settings: tuple[str, ...]
    is_met: bool
    what: str


def entries(given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each setting with its value. The entries of a table come singly, as in `reward.glance`."""
    for key, value in given.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{name}", part) for name, part in value.items())
        else:
            yield key, value


def _missing(name: str, needs: Iterable[Need]) -> str | None:
    """What the named setting lacks in one condition, if anything."""
    table = name.partition(".")[0]
    for need in needs:
        if not need.is_met and (name in need.settings or table in need.settings):
            return need.what
    return None


def idle_settings(names: Iterable[str], conditions: Iterable[Iterable[Need]]) -> dict[str, str]:
    """Those of the named settings that act in none of the conditions, with what each needs."""
    idle = dict.fromkeys(names, "")
    for condition in conditions:
        if not idle:
            break
        needs = list(condition)
        lacking = {name: _missing(name, needs) for name in idle}
        idle = {name: idle[name] or what for name, what in lacking.items() if what is not None}
    return idle


def refuse_idle(idle: Mapping[str, str]) -> None:
    """Raise `DrivesimError` if `idle_settings` has found any."""
    if idle:
        name = min(idle)
        raise DrivesimError(f"{name} needs {idle[name]}; without that it would change nothing")

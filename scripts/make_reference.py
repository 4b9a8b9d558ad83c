"""Write docs/reference.md from the declarations of the settings, the drivers and the metrics.

python scripts/make_reference.py
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, get_args

import drivesim
from drivesim.catalog.scenarios import BuiltIn
from drivesim.core.checked import Checked
from drivesim.core.registry import provided
from drivesim.evaluation.scoring.metrics import all_metrics
from drivesim.sim.scenario import scenario_named

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
SCENARIOS = [scenario_named(name) for name in get_args(BuiltIn.__value__)]
DRIVERS = (
    *("slqg-population", "aida-population", "idm", "fvd", "gipps", "r157"),
    *("two-point", "timer-driving", "wave-damper"),
)
INTRODUCTION = """# Reference

Look up any setting or metric here. `scripts/make_reference.py` writes this page from the
declarations in the code.

- [Settings](#settings) are keywords of `evaluate` and `gym.make`, or `--set KEY=VALUE`.
- [Weights of the rewards](#weights-of-the-rewards) are set as in `--set reward.collision=50`.
- [Drivers' settings](#drivers-settings) are set as in `--set driver.reaction_time=0.5`, or as
  keywords of `load_agent`.
- [Metrics](#metrics) are named with `--metric`, and are the keys of a result's summary.
"""


def table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def shown(value: Any) -> str:
    if isinstance(value, Checked):
        return "[see below](#weights-of-the-rewards)"
    if isinstance(value, tuple | list):
        return ", ".join(map(shown, value))
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
    return "none" if value in (None, {}) else str(value)


def settings_table(owners: dict[str, type[Checked]], keys: Iterable[str], given: Any = None) -> str:
    """A row for each key, or one for each way in which its owners declare it."""
    rows = []
    for key in keys:
        ways: dict[tuple[str, str], list[str]] = {}
        for name, kind in owners.items():
            if field := kind.model_fields.get(key):
                default = shown(getattr(given, key, field.default))
                ways.setdefault((default, field.description), []).append(name)
        for (default, description), names in ways.items():
            meaning, _, allowed = description.partition(": ")
            where = f" in {', '.join(names)}" if len(ways) > 1 else ""
            rows.append([f"`{key}`{where}", default, meaning[0].upper() + meaning[1:], allowed])
    return table(["Name", "Default", "Meaning", "Values"], rows)


def by_owners(owners: dict[str, type[Checked]]) -> Iterator[str]:
    """One table for each set of owners that share some keys."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for key in dict.fromkeys(key for kind in owners.values() for key in kind.model_fields):
        names = tuple(name for name, kind in owners.items() if key in kind.model_fields)
        groups.setdefault(names, []).append(key)
    for names, keys in groups.items():
        yield f"**In {', '.join(names)}**\n"
        yield settings_table(owners, keys)


def sections() -> Iterator[str]:
    settings = {x.name: x.simulation.settings_type for x in SCENARIOS}
    roles = {
        env_id: provided(f"role {role}").options_type
        for scenario in SCENARIOS
        for env_id, role in scenario.roles.items()
    }
    yield INTRODUCTION
    yield "## Settings\n"
    yield from by_owners(settings)
    yield from by_owners(roles)

    yield "## Weights of the rewards\n"
    for owners in (settings, roles):
        rewards = {name: kind.model_fields.get("reward") for name, kind in owners.items()}
        yield from by_owners({name: type(x.default) for name, x in rewards.items() if x})

    yield "## Drivers' settings\n"
    for name in DRIVERS:
        options = drivesim.load_agent(name).options
        yield f"**`{name}`**\n"
        yield settings_table({name: type(options)}, type(options).model_fields, options)

    yield "## Metrics\n"
    yield "Shares run from 0 to 1 in files and in Python, and are printed in per cent.\n"
    metrics = sorted(all_metrics().items(), key=lambda item: str(item[1].group))
    for group, members in groupby(metrics, lambda item: str(item[1].group)):
        yield f"**{group}**\n"
        rows = [[f"`{key}`", x.label, x.unit, x.meaning] for key, x in members]
        yield table(["Name", "In the tables", "Unit", "Meaning"], rows)


if __name__ == "__main__":
    PAGE.write_text("\n".join(sections()), encoding="utf-8")

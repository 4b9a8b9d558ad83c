"""Scenarios by name or from a TOML file. A study is a scenario with several conditions."""

import tomllib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import field_validator

from drivesim.core.checked import Checked, setting
from drivesim.core.dotted import dotted
from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.user_code import refuse_code
from drivesim.data.files import PathLike
from drivesim.drivers.registry import drivers
from drivesim.sim.scenario import scenario_named, scenarios

STUDIES = Path(__file__).parents[1] / "studies"

_DATA_FILES = ("data", "glances")
"""The settings whose files go only to the readers of tables, whatever those files are called."""


class Condition(NamedTuple):
    """One condition of a study.

    Attributes:
        labels: What sets it apart from the others: its case's name, and its swept values.
        settings: All of its settings.
    """

    labels: dict[str, Any]
    settings: dict[str, Any]


class Study(Checked):
    """What a TOML file says: a scenario, its settings, and any conditions to compare."""

    scenario: str = setting(..., "what is driven", "a scenario's name")
    title: str = setting("", "the heading of its tables", "text")
    agents: list[str] = setting(
        [], "who drives, unless others are named", "a list of built-in agents"
    )
    episodes: int | None = setting(None, "how many episodes each condition has", "a whole number")
    metrics: list[str] = setting([], "what is printed and plotted", "a list of metric names")
    settings: dict[str, Any] = setting({}, "what all conditions share", "a table of settings")
    without_data: dict[str, Any] = setting(
        {}, "further settings, unless a recording is given as data", "a table of settings"
    )
    over: dict[str, list[Any]] = setting(
        {}, "the grid of conditions", "a table with a list of values per setting"
    )
    cases: list[dict[str, Any]] = setting(
        [], "conditions that are crossed with the grid", "tables of settings, each with a name"
    )
    baseline: dict[str, Any] = setting(
        {}, "the condition that the others are compared with", "a table of swept settings"
    )

    @field_validator("over", "baseline", mode="before")
    @classmethod
    def _dotted(cls, given: Any) -> Any:
        """TOML reads `driver.time_headway` as a table within a table."""
        return dotted(given) if isinstance(given, Mapping) else given

    def drivers(self, named: Any) -> Any:
        """The agents that the user `named`, or else the study's, or else its scenario's."""
        if named is not None:
            return named
        return self.agents or list(scenario_named(self.scenario).default_agents)

    def settings_with(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that all conditions share, with the user's `keywords` on top."""
        given = merged(self.settings, keywords)
        has_data = given.get("data") is not None or "data" in self.over
        return given if has_data else merged(self.without_data, given)

    @property
    def has_conditions(self) -> bool:
        """Whether the study has a grid or cases, which makes it a sweep."""
        return bool(self.over or self.cases)

    @property
    def env_settings(self) -> dict[str, Any]:
        """The settings without those of the driver models."""
        return {key: value for key, value in self.settings_with({}).items() if key != "driver"}

    def conditions(self) -> list[Condition]:
        """Each case, crossed with each point of the grid."""
        found = []
        for number, case in enumerate(self.cases or [{}], 1):
            label = {"case": str(case.get("name", number))} if self.cases else {}
            for values in product(*self.over.values()):
                point = dict(zip(self.over, values, strict=True))
                settings = merged(self.settings, _without(case, "name"), point)
                found.append(Condition(label | point, settings))
        return found


def _without(table: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


def none_for_text(value: Any) -> Any:
    """None for the text "none", since TOML has no null. Any other value stays as it is."""
    return None if isinstance(value, str) and value.lower() == "none" else value


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Join tables of settings, so that later ones win. `reward.offset` is a key inside `reward`."""
    whole: dict[str, Any] = {}
    for layer in layers:
        for path, given in layer.items():
            key, _, inner_key = str(path).partition(".")
            value = {inner_key: given} if inner_key else given
            if isinstance(value, Mapping):
                earlier = whole.get(key)
                whole[key] = merged(earlier if isinstance(earlier, dict) else {}, value)
            else:
                whole[key] = none_for_text(value)
    return whole


def study_names() -> list[str]:
    """The names of the built-in studies."""
    return sorted(path.stem for path in STUDIES.glob("*.toml"))


def _relative_to(folder: Path, value: Any) -> Any:
    """A file's name, or a list of them, as seen from the study's folder. Other values stay."""
    if isinstance(value, list):
        return [_relative_to(folder, part) for part in value]
    return str(folder / value) if isinstance(value, str) and Path(value).suffix else value


def _refuse_code(study: Study, path: Path) -> None:
    """A study file may name no code under any key. Only labels and data files are exempt."""
    tables = [
        study.settings,
        study.without_data,
        study.over,
        *(_without(case, "name") for case in study.cases),
    ]
    refuse_code([study.agents, [_without(table, *_DATA_FILES) for table in tables]], path)
    for agent in study.agents:
        if not set(agent.split("+")) <= drivers().keys():
            raise DrivesimError(
                f"{path}: {agent!r} is no built-in agent; name other agents with --agent"
            )


def _read_study(path: Path) -> Study:
    try:
        study = Study.checked(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        scenario_named(study.scenario)
    except OSError as error:
        raise DrivesimError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise DrivesimError(f"{path}: {error}") from None
    _refuse_code(study, path)
    for table in (study.settings, study.without_data, study.over, study.baseline, *study.cases):
        for key in table.keys() & _DATA_FILES:
            table[key] = _relative_to(path.parent, table[key])
    return study


def load_study(name: PathLike | Study) -> Study:
    """The study for a scenario's name, for a built-in study's name, or in a TOML file."""
    if isinstance(name, Study):
        return name
    if name in scenarios():
        return Study.checked({"scenario": name})
    path = STUDIES / f"{name}.toml" if name in study_names() else Path(name)
    if not path.suffix and not path.is_file():
        raise unknown("scenario", name, [*scenarios(), *study_names()])
    return _read_study(path)


def one_condition(name: PathLike, command: str) -> Study:
    """Load a study for a command that cannot take several conditions."""
    study = load_study(name)
    if study.has_conditions:
        raise DrivesimError(f"{name} has several conditions; {command} needs just one")
    return study

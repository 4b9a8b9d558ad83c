"""Scenarios by name or from a TOML file. A study is a scenario with several conditions."""

import tomllib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import field_validator

from drivesim.core.checked import Checked, setting
from drivesim.core.errors import DrivesimError, unknown
from drivesim.data.files import PathLike
from drivesim.drivers.registry import drivers
from drivesim.sim.scenario import scenario_named, scenarios

STUDIES = Path(__file__).parents[1] / "studies"


class Study(Checked):
    """What a TOML file says: a scenario, its settings, and any conditions to compare."""

    scenario: str = setting(..., "what is driven", "a scenario's name")
    title: str = setting("", "the heading of its tables", "text")
    agents: list[str] = setting(
        [], "who drives, unless others are named", "a list of built-in agents"
    )
    episodes: int | None = setting(None, "how many per condition", "a whole number")
    metrics: list[str] = setting([], "what is printed and plotted", "a list of metric names")
    settings: dict[str, Any] = setting({}, "what all conditions share", "a table of settings")
    over: dict[str, list[Any]] = setting(
        {}, "the grid of conditions", "a table with a list of values per setting"
    )
    cases: list[dict[str, Any]] = setting(
        [], "conditions that are crossed with the grid", "tables of settings, each with a name"
    )

    baseline: dict[str, Any] = setting(
        {}, "the condition that the others are set against", "a table of swept settings"
    )

    @field_validator("over", "baseline", mode="before")
    @classmethod
    def _dotted(cls, given: Any) -> Any:
        """TOML reads `driver.time_headway` as a table within a table."""
        return dotted(given) if isinstance(given, Mapping) else given

    def drivers(self, named: Any) -> Any:
        """The agents that the user `named`, or else the study's, or else its scenario's."""
        return named or self.agents or list(scenario_named(self.scenario).default_agents)

    @property
    def has_conditions(self) -> bool:
        """Whether there is a grid or there are cases, which makes it a sweep."""
        return bool(self.over or self.cases)

    @property
    def env_settings(self) -> dict[str, Any]:
        """The settings without those of the driver models."""
        return {key: value for key, value in merged(self.settings).items() if key != "driver"}

    def conditions(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """For each case and point of the grid: its labels, and its settings."""
        found = []
        for number, case in enumerate(self.cases or [{}], 1):
            label = {"case": str(case.get("name", number))} if self.cases else {}
            own = {key: value for key, value in case.items() if key != "name"}
            for values in product(*self.over.values()):
                point = dict(zip(self.over, values, strict=True))
                found.append((label | point, merged(self.settings, own, point)))
        return found


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win. `reward.offset` is a key inside `reward`, and the text "none" is None."""
    whole: dict[str, Any] = {}
    for layer in layers:
        for path, value in layer.items():
            key, _, inner = str(path).partition(".")
            value = {inner: value} if inner else value
            if isinstance(value, Mapping):
                below = whole.get(key)
                whole[key] = merged(below if isinstance(below, dict) else {}, value)
            else:
                whole[key] = None if isinstance(value, str) and value.lower() == "none" else value
    return whole


def dotted(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The same without tables in tables, under keys such as `reward.offset`."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        inner = dotted(value) if isinstance(value, Mapping) else {"": value}
        flat |= {f"{key}.{name}".removesuffix("."): part for name, part in inner.items()}
    return flat


def study_names() -> list[str]:
    """The names of the built-in studies."""
    return sorted(path.stem for path in STUDIES.glob("*.toml"))


def _beside(path: Path, value: Any) -> Any:
    """A file's name, or several, as seen from the folder of the study that gives them."""
    if isinstance(value, list):
        return [_beside(path, part) for part in value]
    return str(path.parent / value) if isinstance(value, str) and Path(value).suffix else value


def load_study(name: PathLike | Study) -> Study:
    """The study of a scenario's name, of a built-in study's name, or of a TOML file."""
    if isinstance(name, Study):
        return name
    if name in scenarios():
        return Study.checked({"scenario": name})
    path = STUDIES / f"{name}.toml" if name in study_names() else Path(name)
    if not path.suffix and not path.is_file():
        raise unknown("scenario", name, [*scenarios(), *study_names()])
    try:
        study = Study.checked(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        scenario_named(study.scenario)
    except OSError as error:
        raise DrivesimError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise DrivesimError(f"{path}: {error}") from None
    if code := [agent for agent in study.agents if not set(agent.split("+")) <= set(drivers())]:
        raise DrivesimError(
            f"{path}: {code[0]!r} is no built-in agent; name other agents with --agent"
        )
    for settings in (study.settings, study.over, *study.cases):
        for key in settings.keys() & {"data", "glances"}:
            settings[key] = _beside(path, settings[key])
    return study


def one_condition(name: PathLike, command: str) -> Study:
    """The same, for a command that cannot take several conditions."""
    if (study := load_study(name)).has_conditions:
        raise DrivesimError(f"{name} has several conditions; {command} needs just one")
    return study

"""Scenarios by name or from a TOML file. A study is a scenario with several conditions."""

import tomllib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import Field

from drivesim.agents.catalogue import BUILT_IN
from drivesim.drive import CAR_FOLLOWING, LANE_KEEPING
from drivesim.errors import DrivesimError, unknown
from drivesim.files import PathLike
from drivesim.validation import Checked

STUDIES = Path(__file__).parents[1] / "studies"
_PLAIN = (LANE_KEEPING, CAR_FOLLOWING)


class Scenario(Checked):
    scenario: str = Field(pattern=f"^({'|'.join(_PLAIN)})$", description=" or ".join(_PLAIN))
    title: str = Field("", description="text")
    agents: list[str] = Field([], description="a list of built-in agents")
    episodes: int | None = Field(None, description="a whole number")
    metrics: list[str] = Field([], description="a list of metric names")
    settings: dict[str, Any] = Field({}, description="a table of settings")
    over: dict[str, list[Any]] = Field({}, description="a table with a list of values per setting")
    cases: list[dict[str, Any]] = Field([], description="tables of settings, each with a name")

    @property
    def is_study(self) -> bool:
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


def study_names() -> list[str]:
    return sorted(path.stem for path in STUDIES.glob("*.toml"))


def load_scenario(name: PathLike | Scenario) -> Scenario:
    if isinstance(name, Scenario):
        return name
    if name in _PLAIN:
        return Scenario.checked({"scenario": name})
    path = STUDIES / f"{name}.toml" if name in study_names() else Path(name)
    if not path.suffix and not path.is_file():
        raise unknown("scenario", name, [*_PLAIN, *study_names()])
    try:
        scenario = Scenario.checked(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise DrivesimError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise DrivesimError(f"{path}: {error}") from None
    if code := [agent for agent in scenario.agents if agent not in BUILT_IN]:
        raise DrivesimError(
            f"{path}: {code[0]!r} is no built-in agent; name other agents with --agent"
        )
    for settings in (scenario.settings, *scenario.cases):
        for key in ("data", "glances"):  # files are named relative to the scenario
            if isinstance(value := settings.get(key), str) and Path(value).suffix:
                settings[key] = str(path.parent / value)
    return scenario

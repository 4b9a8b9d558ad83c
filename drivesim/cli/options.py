"""The options that several commands share, and how their text becomes values."""

import inspect
import json
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import drivesim
from drivesim.core.errors import DrivesimError

if TYPE_CHECKING:
    import pandas as pd

    from drivesim.data.recordings.dataset import Dataset
    from drivesim.evaluation.tables import Digest

_FOR_GLANCES = "glances."

# The keywords of the commands' own functions, which a setting must not be mistaken for.
_COMMAND_OPTIONS = frozenset(
    [
        "agents",
        "algo",
        "unassisted",
        "baseline",
        "bounds",
        "minari",
        "per_driver",
        "scaled",
        "deterministic",
        "end",
        "episode",
        "episodes",
        "force",
        "effort",
        "method",
        "model",
        "recordings",
        "metrics",
        "out",
        "over",
        "progress",
        "recording",
        "scenario",
        "scheduler",
        "seed",
        "source",
        "start",
        "steps",
        "trajectories",
        "video",
        "width",
        "workers",
    ]
)

Scenario = Annotated[str, Argument(help="A scenario, a built-in study or a TOML file; see list.")]
Force = Annotated[bool, Option("--force", help="Replace files that drivesim did not write.")]
Agents = Annotated[
    list[str] | None,
    Option(
        "--agent", help="A built-in name, a model file, a .zip, or file.py:name. Repeat for more."
    ),
]
Episodes = Annotated[
    int | None, Option(help="The number of episodes; by default 1,000, or every window of --data.")
]
Seed = Annotated[int, Option(help="Decides the episodes and every random draw.")]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="A setting in SI units, such as display=N or speed=25."
    ),
]
Data = Annotated[Path | None, Option(help="A recording, whose leads or roads are replayed.")]
Deterministic = Annotated[
    bool, Option("--deterministic", help="Take each agent's mean action, not a random one.")
]
Workers = Annotated[int | None, Option(help="Cores to use; all by default.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="NAME=HEADER",
        help="Your header for a quantity, as in gap=spacing, or its column's number, as in gap=#3. "
        "NAME= ignores a column.",
    ),
]
Units = Annotated[
    list[str] | None, Option("--unit", metavar="NAME=UNIT", help="A column's unit, as in gap=ft.")
]
Labels = Annotated[
    list[str] | None,
    Option("--label", metavar="LABEL=TARGET", help="Your glance label, as in windscreen=R."),
]
Rate = Annotated[
    float | None, Option(metavar="HZ", help="The rows per second of a file without a time column.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The code page of a text file, such as cp1251.")
]
Acc = Annotated[
    bool, Option("--acc", help="Read OpenACC's automated stretches, not the human ones.")
]


def pairs(texts: Iterable[str] | None, option: str) -> dict[str, str]:
    """The KEY=VALUE texts of a repeated option, by key."""
    found = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not (equals and key.strip()):
            raise DrivesimError(f"{option} takes KEY=VALUE, not {text!r}")
        if key.strip() in found:
            raise DrivesimError(f"{option} {key.strip()} is given twice")
        found[key.strip()] = value.strip()
    return found


def value_of(text: str) -> Any:
    """The text as JSON or as a number, or else the text itself.

    A list needs brackets, because `22,2` could also be a number with a decimal comma.
    """
    for parse in (json.loads, float):
        with suppress(ValueError):
            return parse(text)
    return text


def values_of(text: str) -> list[Any]:
    """Values with commas between them. A comma inside brackets belongs to its value."""
    as_json = value_of(f"[{text}]")
    if isinstance(as_json, list):
        return as_json
    return [value_of(part.strip()) for part in re.split(r",(?![^\[]*\])", text)]


def settings_of(texts: Iterable[str] | None) -> dict[str, Any]:
    """The settings that --set gave."""
    settings = {key: value_of(text) for key, text in pairs(texts, "--set").items()}
    if misplaced := sorted(settings.keys() & _COMMAND_OPTIONS):
        raise DrivesimError(
            f"{misplaced[0]} is no setting of the environment; see this command's --help"
        )
    return settings


@dataclass
class Reading:
    """How to read the user's tables."""

    columns: Columns = None
    units: Units = None
    labels: Labels = None
    rate: Rate = None
    encoding: Encoding = None
    acc: Acc = False

    def table(self, path: Path, scenario: str | None = None) -> pd.DataFrame:
        """Read a recording as a tidy table."""
        return drivesim.read_recording(path, **self._hints(), acc=self.acc, scenario=scenario)

    def recording(self, path: Path, scenario: str | None = None) -> Dataset:
        """Read a recording as a `Dataset`."""
        from drivesim.data.recordings.dataset import Dataset

        return Dataset.of_tidy(self.table(path, scenario))

    def durations(self, path: str) -> list[float]:
        """Read a file of glances as their durations (s)."""
        if self.acc:
            raise DrivesimError("--acc describes the file of --data, and not a file of glances")
        return drivesim.read_durations(path, **self._hints())

    def _hints(self) -> dict[str, Any]:
        return {
            "columns": pairs(self.columns, "--column"),
            "units": pairs(self.units, "--unit"),
            "labels": pairs(self.labels, "--label"),
            "rate": self.rate,
            "encoding": self.encoding,
        }


@dataclass
class Scene(Reading):
    """The env's settings, and any recording to drive."""

    settings: Settings = None
    data: Data = None

    def keywords(self, study: str) -> dict[str, Any]:
        """The settings as the keywords of a Python call, with the files that they name read.

        The options for reading describe the file of --data, or without one the file of glances.
        An option whose key begins with `glances.` always describes the file of glances.
        """
        settings = settings_of(self.settings)
        for_data, for_glances = self._readings()
        if self.data is not None and "data" in settings:
            raise DrivesimError("give the recording with --data or with --set data=, not both")
        if self.data is not None:
            from drivesim.evaluation.study import load_study

            settings["data"] = for_data.recording(self.data, load_study(study).scenario)
        if for_glances == Reading():
            return settings
        if not isinstance(settings.get("glances"), str):
            raise DrivesimError(
                "--column, --unit, --label, --rate, --encoding and --acc describe the file of "
                "--data or of --set glances=FILE, and that file is not given"
            )
        settings["glances"] = for_glances.durations(settings["glances"])
        return settings

    def _readings(self) -> tuple[Reading, Reading]:
        """How to read the recording, and how to read the file of glances."""
        for_data, for_glances = Reading(), Reading()
        usual = for_glances if self.data is None else for_data
        usual.rate = self.rate
        usual.encoding = self.encoding
        usual.acc = self.acc
        for option in ("columns", "units", "labels"):
            for text in getattr(self, option) or ():
                reading = for_glances if text.startswith(_FOR_GLANCES) else usual
                earlier = getattr(reading, option) or []
                setattr(reading, option, [*earlier, text.removeprefix(_FOR_GLANCES)])
        return for_data, for_glances


@dataclass
class Run:
    """Who drives how many episodes, and where."""

    agents: Agents = None
    episodes: Episodes = None
    seed: Seed = 0
    deterministic: Deterministic = False
    workers: Workers = None
    scheduler: Scheduler = None
    force: Force = False


@dataclass
class Printing:
    """How a result's tables are printed."""

    as_json: Json = False
    markdown: Annotated[bool, Option("--markdown", help="Print the tables as Markdown.")] = False
    latex: Annotated[bool, Option("--latex", help="Print the tables as LaTeX.")] = False

    def __post_init__(self) -> None:
        if self.as_json + self.markdown + self.latex > 1:
            raise DrivesimError("choose one of --json, --markdown and --latex")

    def show(self, result: Any) -> None:
        """Print a result on standard output, in the chosen form."""
        if self.as_json:
            print(json.dumps(result.report, allow_nan=False))
        elif self.markdown or self.latex:
            print(result.to_markdown() if self.markdown else result.to_latex())
        else:
            self._show_text(result.digest())

    def _show_text(self, digest: Digest) -> None:
        show(digest)


@dataclass
class PrintingMetrics(Printing):
    """How a result is printed that has more metrics than it leads with."""

    all_metrics: Annotated[
        bool, Option("--all", help="Print every metric, under headings, not only the main ones.")
    ] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.all_metrics and (self.as_json or self.markdown or self.latex):
            raise DrivesimError("--all is for plain text, not for --json, --markdown or --latex")

    def _show_text(self, digest: Digest) -> None:
        show(digest, all_metrics=self.all_metrics)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer should see it, with each dataclass of options spread into its fields."""
    groups: dict[str, Callable[..., object]] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        group = parameter.annotation
        if isinstance(group, type) and is_dataclass(group):
            groups[parameter.name] = group
            parameters += inspect.signature(group).parameters.values()
        else:
            parameters.append(parameter)
    # Only as keywords may parameters without a default follow parameters with one.
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]

    def call(**given: Any) -> None:
        for name, group in groups.items():
            fields = {field: given.pop(field) for field in inspect.signature(group).parameters}
            given[name] = group(**fields)
        command(**given)

    call.__doc__ = command.__doc__
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return call


def tell(*lines: object) -> None:
    """Say what was done, on standard error."""
    print(*lines, sep="\n", file=sys.stderr)


def show(digest: Digest, *, all_metrics: bool = False) -> None:
    """Print a digest. `all_metrics` adds its details."""
    from rich.console import Console

    from drivesim.evaluation.tables import render

    console = Console(width=None if sys.stdout.isatty() else 200)
    render(digest, console, all_metrics=all_metrics, request="add --all")

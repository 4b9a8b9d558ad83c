"""The options that several commands share, and the way from their text to values."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from drivesim.errors import DrivesimError

# The keywords of the commands' own functions, which a setting must not be mistaken for.
_COMMAND_OPTIONS = frozenset(
    [
        "agents",
        "algo",
        "deterministic",
        "end",
        "episode",
        "episodes",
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

Scenario = Annotated[
    str, Argument(help="lane-keeping, car-following, a built-in study or a TOML file.")
]
Agents = Annotated[
    list[str] | None,
    Option(
        "--agent", help="A built-in name, a model file, a .zip, or file.py:name. Repeat for more."
    ),
]
Episodes = Annotated[
    int | None, Option(help="How many; by default 1,000, or every window of --data.")
]
Seed = Annotated[int, Option(help="Decides the episodes and every random draw.")]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="A setting in SI units, such as display=N or speed=25."
    ),
]
Data = Annotated[Path | None, Option(help="A recording, whose leads or roads are replayed.")]
Deterministic = Annotated[bool, Option("--deterministic", help="Mean actions instead of draws.")]
Workers = Annotated[int | None, Option(help="Cores to use; all by default.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="NAME=HEADER", help="Your header for a column, as in gap=spacing."),
]
Units = Annotated[
    list[str] | None, Option("--unit", metavar="NAME=UNIT", help="A column's unit, as in gap=ft.")
]
Labels = Annotated[
    list[str] | None,
    Option("--label", metavar="LABEL=TARGET", help="Your glance label, as in windscreen=R."),
]
Acc = Annotated[
    bool, Option("--acc", help="Read OpenACC's automated stretches, not the human ones.")
]


def pairs(texts: Iterable[str] | None, option: str) -> dict[str, str]:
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
    """JSON or a number, else the text itself. Lists need brackets, since 22,2 could be either."""
    for parse in (json.loads, float):
        with suppress(ValueError):
            return parse(text)
    return text


def values_of(text: str) -> list[Any]:
    """Values with commas between them. A comma inside brackets belongs to its value."""
    if isinstance(whole := value_of(f"[{text}]"), list):
        return whole
    return [value_of(part.strip()) for part in re.split(r",(?![^\[]*\])", text)]


def settings_of(texts: Iterable[str] | None) -> dict[str, Any]:
    settings = {key: value_of(text) for key, text in pairs(texts, "--set").items()}
    for key in settings.keys() & _COMMAND_OPTIONS:
        raise DrivesimError(f"{key} is no setting of the environment; see this command's --help")
    return settings


def recording(path: Path, columns: Columns, units: Units, labels: Labels, acc: bool) -> Any:
    """The file as a `Dataset`, read with the user's hints."""
    from drivesim.recordings.dataset import Dataset

    return Dataset.of_tidy(tidy_table(path, columns, units, labels, acc))


def tidy_table(path: Path, columns: Columns, units: Units, labels: Labels, acc: bool) -> Any:
    from drivesim.recordings.reading import read_recording

    hints = pairs(columns, "--column"), pairs(units, "--unit"), pairs(labels, "--label")
    return read_recording(path, columns=hints[0], units=hints[1], labels=hints[2], acc=acc)


def keywords_of(
    texts: Settings, data: Data, columns: Columns, units: Units, labels: Labels, acc: bool
) -> dict[str, Any]:
    settings = settings_of(texts)
    if data is not None:
        settings["data"] = recording(data, columns, units, labels, acc)
    elif columns or units or labels or acc:
        raise DrivesimError("--column, --unit, --label and --acc describe the file of --data")
    return settings


def tell(*lines: object) -> None:
    """Say what was done, on standard error."""
    print(*lines, sep="\n", file=sys.stderr)


def show(grids: Sequence[Any], report: Mapping[str, Any], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(report, allow_nan=False))
        return
    from rich.console import Console

    from drivesim.evaluation.tables import render

    render(grids, report["notes"], Console(width=None if sys.stdout.isatty() else 200))

"""Output files that are either whole or absent."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from drivesim.errors import DrivesimError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, suffixes: tuple[str, ...] = (), *, folder: bool = False) -> Path:
    """Refuse an output path before any long work is spent on it."""
    path = Path(path)
    if suffixes and path.suffix.lower() not in suffixes:
        raise DrivesimError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if path.exists() and path.is_dir() != folder:
        raise DrivesimError(f"{path} exists and is {'not ' if folder else ''}a folder")
    first = path.absolute() if folder else path.absolute().parent
    home = next(place for place in (first, *first.parents) if place.exists())
    if not (home.is_dir() and os.access(home, os.W_OK)):
        raise DrivesimError(f"cannot write {path}: {home} is not a writable folder")
    return path


def check_not_input(output: PathLike | None, *inputs: object) -> None:
    """Refuse to write over a file that the same command reads."""
    if output is None or not Path(output).exists():
        return
    for source in inputs:
        if (
            isinstance(source, str | Path)
            and Path(source).exists()
            and Path(source).samefile(output)
        ):
            raise DrivesimError(f"{output} is also an input; choose another name for the output")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block ends without an error."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        scratch = Path(folder) / "unfinished"
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: PathLike, content: Any, indent: int | None = 1) -> None:
    write_text(path, json.dumps(content, indent=indent, allow_nan=False) + "\n")


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Read one of drivesim's JSON files, checking what it is and how new."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise DrivesimError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise DrivesimError(f"{path} is not a drivesim {kind} file: {error}") from None
    if not isinstance(content, dict) or content.get("format") != f"drivesim-{kind}":
        raise DrivesimError(f"{path} is not a drivesim {kind} file")
    if content.get("version") != version:
        raise DrivesimError(
            f"{path} has format version {content.get('version')}, and this drivesim reads "
            f"version {version}; upgrade drivesim"
        )
    return content

"""Output files that are either whole or absent."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from drivesim.core.errors import DrivesimError

PathLike = str | os.PathLike[str]
TABLE_SUFFIXES = (".csv", ".parquet")

LEDGER = ".drivesim-outputs"
"""The hidden file that lists what drivesim wrote to a folder. Each line has a digest and a name."""


def _entry(content: Path, name: str) -> str:
    """The ledger's line for a file with this content and this name."""
    with content.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {json.dumps(name)}\n"


def sign(content: Path, destination: Path) -> None:
    """Note in the ledger that the file `content` is about to move to `destination`."""
    with destination.with_name(LEDGER).open("a", encoding="ascii") as ledger:
        ledger.write(_entry(content, destination.name))


def is_signed(path: Path) -> bool:
    """Whether drivesim wrote this file, under this name and as it is now."""
    ledger = path.with_name(LEDGER)
    if not (ledger.is_file() and path.is_file()):
        return False
    return _entry(path, path.name).encode() in ledger.read_bytes()


@contextmanager
def atomic(path: PathLike, *, signed: bool = True) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block ends without an error.

    A `signed` file is noted in the folder's ledger, so that drivesim may replace it later. Any
    other file counts as the user's own, and is replaced only with `--force`.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        scratch = Path(folder) / "unfinished"
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if signed:
            sign(scratch, path)
        scratch.replace(path)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: PathLike, content: Any, indent: int | None = 1) -> None:
    """Write JSON, whole or not at all."""
    write_text(path, json.dumps(content, indent=indent, allow_nan=False) + "\n")


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Read one of drivesim's JSON files. It must be of this `kind`, and no newer than `version`."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise DrivesimError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise DrivesimError(f"{path} is not a drivesim {kind} file: {error}") from None
    if not isinstance(content, dict) or content.get("format") != f"drivesim-{kind}":
        raise DrivesimError(f"{path} is not a drivesim {kind} file")
    if content.get("version") not in range(1, version + 1):
        raise DrivesimError(
            f"{path} has format version {content.get('version')}, and this drivesim reads "
            f"versions up to {version}; upgrade drivesim"
        )
    return content

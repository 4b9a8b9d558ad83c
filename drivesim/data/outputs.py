"""The one rule for outputs: replace only what drivesim wrote, never an input; else ask."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from drivesim.core.errors import DrivesimError
from drivesim.data.files import LEDGER, PathLike, is_signed, sign


def _files_in(given: Any) -> Iterator[str]:
    """The files that a command's arguments name, however deeply."""
    if isinstance(getattr(given, "source", None), str):  # a recording, or durations from a file
        yield from _files_in(given.source)
    elif isinstance(given, Mapping | list | tuple):
        for part in given.values() if isinstance(given, Mapping) else given:
            yield from _files_in(part)
    elif isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        yield from filter(os.path.isfile, (name, name.rpartition(":")[0], name.rpartition("@")[2]))
    elif hasattr(given, "attrs"):  # a DataFrame that `read_recording` gave
        yield from _files_in(given.attrs.get("source"))


def _check_writable(path: Path, folder: Path) -> None:
    home = next(place for place in (folder, *folder.parents) if place.exists())
    if not (home.is_dir() and os.access(home, os.W_OK)):
        raise DrivesimError(f"cannot write {path}: {home} is not a writable folder")


class Outputs:
    """Checks a command's outputs before any long work is spent on them.

    Args:
        *inputs: The command's arguments. Every file that they name is safe, even from `force`.
        force: Also replace files that drivesim did not write, or that were changed since.
    """

    def __init__(self, *inputs: Any, force: bool = False) -> None:
        self.inputs, self.force = list(_files_in(inputs)), force

    def file(self, path: PathLike, suffixes: Sequence[str] = (), *, own: bool = False) -> Path:
        """Refuse a file that may not be written. One that is known as drivesim's `own` may be."""
        path = Path(path)
        if suffixes and path.suffix.lower() not in suffixes:
            raise DrivesimError(f"{path}: the name must end in {' or '.join(suffixes)}")
        if path.is_dir():
            raise DrivesimError(f"{path} exists and is a folder")
        _check_writable(path, path.absolute().parent)
        if path.exists() and any(map(path.samefile, self.inputs)):
            raise DrivesimError(f"{path} is also an input; choose another name for the output")
        if path.exists() and not (self.force or own or is_signed(path)):
            raise DrivesimError(
                f"{path} exists, and drivesim did not write it as it is; choose another name, "
                "or add --force to replace it"
            )
        return path

    def folder(self, path: PathLike, patterns: Iterable[str] = (), *, own: bool = False) -> Path:
        """Refuse a folder in which the files of these glob patterns may not be written."""
        folder = Path(path)
        if folder.exists() and not folder.is_dir():
            raise DrivesimError(f"{folder} exists and is not a folder")
        _check_writable(folder, folder.absolute())
        for pattern in patterns:
            for file in folder.glob(pattern):
                self.file(file, own=own)
        return folder


@contextmanager
def replacing(folder: Path, patterns: Sequence[str], last: str) -> Iterator[Path]:
    """Yield a scratch folder whose files then move into `folder`, all or none of them.

    Earlier files of these `patterns` go if drivesim wrote them. The file `last` marks a whole set,
    so it leaves first and arrives last. Two commands at once take turns.
    """
    from filelock import FileLock  # slow to load

    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        old.mkdir()
        yield new
        files = [file for file in new.rglob("*") if file.is_file() and file.name != LEDGER]
        files.sort(key=lambda file: file == new / last)
        arriving = [(file, folder / file.relative_to(new)) for file in files]
        with FileLock(folder / ".drivesim-lock"):
            for file, place in arriving:
                place.parent.mkdir(exist_ok=True)
                sign(file, place)
            earlier = {file for pattern in patterns for file in folder.glob(pattern)}
            replaced = [place for _, place in reversed(arriving) if place.exists()]
            leaving = [*replaced, *filter(is_signed, earlier - set(replaced))]
            _move_all([(file, old / str(n)) for n, file in enumerate(leaving)] + arriving)


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    try:
        for source, target in moves:
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.replace(source)
        raise

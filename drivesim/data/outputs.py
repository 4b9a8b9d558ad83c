"""The one rule for outputs: without `--force`, replace only files that drivesim wrote itself.

A command's input is never replaced, not even with `--force`.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from drivesim.core.errors import DrivesimError
from drivesim.data.files import LEDGER, PathLike, is_signed, sign


def _files_in(given: object) -> Iterator[str]:
    """The files that a command's arguments name, however deeply the arguments are nested."""
    source = getattr(given, "source", None)
    if isinstance(source, str):  # A recording, or the durations from a file of glances.
        yield from _files_in(source)
    elif isinstance(given, Mapping):
        yield from _files_in(list(given.values()))
    elif isinstance(given, list | tuple):
        for part in given:
            yield from _files_in(part)
    elif isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        # An agent such as `file.py:name@model.json` names two files.
        code_file = name.rpartition(":")[0]
        model_file = name.rpartition("@")[2]
        yield from filter(os.path.isfile, (name, code_file, model_file))
    elif hasattr(given, "attrs"):  # A DataFrame that `read_recording` gave.
        yield from _files_in(given.attrs.get("source"))


def _check_writable(path: Path, folder: Path) -> None:
    existing = next(place for place in (folder, *folder.parents) if place.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise DrivesimError(f"cannot write {path}: {existing} is not a writable folder")


class Outputs:
    """Checks a command's outputs before any long work is spent on them.

    Args:
        *inputs: The command's arguments. Every file that they name is safe, even from `force`.
        force: Also replace files that drivesim did not write, or that were changed since.
    """

    def __init__(self, *inputs: object, force: bool = False) -> None:
        self.inputs = list(_files_in(inputs))
        self.force = force

    def file(self, path: PathLike, suffixes: Sequence[str] = (), *, own: bool = False) -> Path:
        """Return the path of an output file, or raise if the file may not be written.

        Args:
            path: The file to write.
            suffixes: The endings that its name may have. By default any ending will do.
            own: Whether the caller knows that drivesim wrote the file, even without a ledger.
        """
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
        """Return the path of an output folder, after checking each file that `patterns` match."""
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

    Earlier files that match the glob `patterns` are removed if drivesim wrote them. The file named
    `last` marks a complete set, so its old version leaves first and its new version arrives last.
    Two commands that write to one folder take turns.
    """
    from filelock import FileLock  # filelock is slow to load.

    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        new = Path(scratch, "new")
        old = Path(scratch, "old")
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
            set_aside = [(file, old / str(n)) for n, file in enumerate(leaving)]
            _move_all(set_aside + arriving)


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Move each file from its source to its target. If one move fails, undo all of them."""
    try:
        for source, target in moves:
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.replace(source)
        raise

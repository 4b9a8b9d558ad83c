"""Digests of drivesim's own source, so that nothing cached outlives the code that made it."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^(?:from (drivesim[\w.]*) )?import (\([^)]*\)|.*)", re.MULTILINE)


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(map(_content, sorted(files)))).hexdigest()


@cache
def _content(file: Path) -> bytes:
    """Read once, so that an edit under a running Python is not taken for the code that runs."""
    return file.read_bytes()


@cache
def _imported_by(file: Path) -> set[Path]:
    """The files of drivesim that `file` imports at its top."""
    found = set()
    for module, names in _IMPORT.findall(_content(file).decode(errors="replace")):
        dotted = [f"{module}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", names)]
        for name in (module, *dotted):
            if name.startswith("drivesim."):
                place = PACKAGE.joinpath(*name.split(".")[1:])
                found |= set(
                    filter(Path.is_file, (place.with_suffix(".py"), place / "__init__.py"))
                )
    return found


@cache
def module_digest(file: Path) -> str:
    """A digest of a Python file and of all of drivesim that it imports, however indirectly."""
    reached, waiting = set(), {file}
    while waiting:
        reached |= waiting
        waiting = set().union(*map(_imported_by, waiting)) - reached
    return _digest(reached)


@cache
def package_digest() -> str:
    """A digest of all of drivesim's code and shipped numbers."""
    return _digest(file for file in PACKAGE.rglob("*") if file.suffix in (".py", ".json"))

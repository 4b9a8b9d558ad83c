"""Opening a file: its kind, its separator and its header."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.data.recordings.cells import is_number
from drivesim.data.recordings.decoding import encoding_of
from drivesim.data.recordings.layout import normalise
from drivesim.data.recordings.table import Rows, Table
from drivesim.data.recordings.units import BRACKETED, is_unit

MAX_ROWS = 50_000_000
MAX_BYTES = 10 * 2**30
_HEADER_ROWS = 60  # the header must be among these
_WHITESPACE = r"\s+"
_SEPARATORS = (",", ";", "\t", "|", _WHITESPACE)


def _best_row(rows: Iterable[Sequence[object]], known: Collection[str]) -> tuple[int, int]:
    """How many known names the likeliest header has, and its position."""
    counts = [len({normalise(cell) for cell in row} & set(known)) for row in rows]
    return (max(counts), counts.index(max(counts))) if counts else (0, 0)


def _from_rows(name: str, rows: Rows, known: Collection[str], source: Any) -> Table:
    """Take the row with the most known names for the header, else the one above the numbers."""
    count, position = _best_row(rows, known)
    numeric = [n for n, row in enumerate(rows) if 2 * sum(map(is_number, row)) > len(row)]
    if count == 0 and numeric and not any(map(any, rows[: numeric[0]])):
        return Table(name, [""] * len(rows[numeric[0]]), [], numeric[0] + 1, source)
    if count == 0 and numeric:
        position = max(n for n in range(numeric[0]) if any(rows[n]))
    header = [cell.strip() for cell in rows[position]]
    below = rows[position + 1] if position + 1 < len(rows) else []
    if not _are_units(below):
        return Table(name, header, rows[:position], position + 2, source)
    for n, unit in enumerate(cell.strip("()[] -") for cell in below[: len(header)]):
        if unit and not BRACKETED.search(header[n]):
            header[n] += f" ({unit})"
    return Table(name, header, rows[:position], position + 3, source)


def _are_units(row: list[str]) -> bool:
    """Loggers put a row of units under the header."""
    return any(map(is_unit, row)) and not any(map(is_number, row))


def _split(lines: list[str], separator: str) -> Rows:
    if separator == _WHITESPACE:
        return [line.split() for line in lines]
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def _is_one_column(lines: list[str]) -> bool:
    """Neither its decimal commas nor the spaces in its header separate anything."""
    filled = [line.strip().strip('"') for line in lines if line.strip()]
    lone = [re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?", line) is not None for line in filled]
    if not any(lone):
        return False
    first = lone.index(True)
    header = filled[first - 1].rstrip(",") if first else ""
    return not re.search(r"[,;\t|]", header) and 2 * sum(lone) > len(lone) - first


def _open_text(path: Path, known: Collection[str]) -> Table:
    if path.stat().st_size > 2 * MAX_ROWS:
        with path.open("rb") as raw:
            lines_so_far = 0
            for block in iter(partial(raw.read, 1 << 24), b""):
                lines_so_far += block.count(b"\n")
                _check_rows(path, lines_so_far - 1)
    encoding = encoding_of(path)
    with path.open(encoding=encoding) as file:
        lines = [
            line.rstrip("\n") for _ in range(2 * _HEADER_ROWS) if (line := file.readline(50_000))
        ]
    if not any(map(str.strip, lines)):
        raise DrivesimError(f"{path} is empty")
    if "\0" in lines[0]:
        raise DrivesimError(f"{path} is not a text table; save it as CSV UTF-8, xlsx or Parquet")

    def merit(separator: str) -> tuple[int, int]:
        rows = _split(lines, separator)
        named, position = _best_row(rows[:_HEADER_ROWS], known)
        header = rows[position]
        if named and separator == _WHITESPACE and re.search(r"[,;|]", lines[position]):
            return 0, 0  # the spaces are inside the names
        even = sum(len(row) == len(header) for row in rows) if named else 0
        return named, even or sum(sum(map(is_number, row)) for row in rows)

    separator = ";" if _is_one_column(lines) else max(_SEPARATORS, key=merit)
    rows = _split(lines, separator)
    table = _from_rows(str(path), rows[:_HEADER_ROWS], known, path)
    table.separator, table.encoding = separator, encoding
    cells = [cell for row in rows[table.first_row - 1 :] for cell in row if is_number(cell)]
    if separator != "," and sum("," in c for c in cells) > sum("." in c for c in cells):
        table.decimal = ","
    return table


def _open_workbook(path: Path, known: Collection[str]) -> Table:
    sheets = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, engine="calamine", na_filter=False
    )
    tops = {
        name: sheet.head(_HEADER_ROWS).astype(str).to_numpy().tolist()
        for name, sheet in sheets.items()
    }
    counts = {name: _best_row(rows, known)[0] for name, rows in tops.items() if rows}
    best = [name for name, count in counts.items() if count == max(counts.values())]
    if len(best) != 1:
        found = f"the sheets {', '.join(best)} all look like data" if best else "it is empty"
        raise DrivesimError(f"{path}: {found}; keep one table in the workbook")
    table = _from_rows(str(path), tops[best[0]], known, None)
    body = sheets[best[0]].iloc[table.first_row - 1 :]
    table.source = pd.DataFrame(np.where(body == "", None, body)).infer_objects()
    return table


def _open_parquet(path: Path, known: Collection[str]) -> Table:
    from pyarrow.parquet import read_metadata

    _check_rows(path, read_metadata(path).num_rows)
    return _of_frame(pd.read_parquet(path), str(path))


def _of_frame(frame: pd.DataFrame, name: str) -> Table:
    if any(level is not None and level not in frame for level in frame.index.names):
        frame = frame.reset_index()
    return Table(name, [str(column).strip() for column in frame.columns], [], 1, frame)


def _check_rows(name: object, rows: int) -> None:
    if rows > MAX_ROWS:
        raise DrivesimError(f"{name} has more than {MAX_ROWS:,} rows, the limit; split it")


def open_table(source: Any, names: Iterable[str]) -> Table:
    """Open a file or DataFrame. `names` are column names by which to recognise the header."""
    if isinstance(source, pd.DataFrame):
        _check_rows("the table", len(source))
        return _of_frame(source, source.attrs.get("source", "the table"))
    path, known = Path(source), set(map(normalise, names))
    openers = {".parquet": _open_parquet, ".pq": _open_parquet}
    openers |= dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _open_workbook)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DrivesimError(f"{path} is larger than {MAX_BYTES >> 30} GB, the limit; split it")
        return openers.get(path.suffix.lower(), _open_text)(path, known)
    except DrivesimError:
        raise
    except OSError as error:
        raise DrivesimError(f"cannot read {path}: {error.strerror or error}") from None
    except Exception as error:  # each parser has its own kinds, and all mean a damaged file
        raise DrivesimError(f"cannot read {path}: {error}") from None

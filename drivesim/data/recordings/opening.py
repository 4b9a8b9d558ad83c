"""Opening a file as a `Table`: its kind, its size and its header."""

import re
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.data.files import PathLike
from drivesim.data.recordings import decoding
from drivesim.data.recordings.cells import MISSING, is_number, is_value
from drivesim.data.recordings.layout import normalise
from drivesim.data.recordings.separators import SPACES, Rows, separator_of, split
from drivesim.data.recordings.table import Table
from drivesim.data.recordings.units import BRACKETED, is_unit

MAX_ROWS = 50_000_000
MAX_BYTES = 10 * 2**30
_HEADER_ROWS = 60  # The header must be among this many first rows.
_LONGEST_LINE = 50_000  # characters
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def open_table(
    source: PathLike | pd.DataFrame, names: Iterable[str], encoding: str | None = None
) -> Table:
    """Open a file or a DataFrame.

    Args:
        source: A text table, a workbook, a Parquet file or a DataFrame.
        names: Column names by which to tell the header from the rows above it.
        encoding: The encoding of a text table, if the user gave one.
    """
    if isinstance(source, pd.DataFrame):
        _refuse_encoding("a DataFrame", encoding)
        _check_size("the table", rows=len(source))
        return _from_frame(source, source.attrs.get("source", "the table"))
    path = Path(source)
    # A column's number or a constant could equal a cell of data, so neither marks the header.
    known = {normalise(name) for name in names if not is_number(name.removeprefix("#"))} - {""}
    try:
        _check_size(path, size=path.stat().st_size)
        if path.suffix.lower() in _PARQUET:
            _refuse_encoding(path, encoding)
            return _open_parquet(path)
        if path.suffix.lower() in _WORKBOOKS:
            _refuse_encoding(path, encoding)
            return _open_workbook(path, known)
        return _open_text(path, known, encoding)
    except DrivesimError:
        raise
    except OSError as error:
        raise DrivesimError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeError:
        raise DrivesimError(f"{path} is not {encoding} text; give another --encoding") from None
    except Exception as error:  # Each parser has its own errors, and all mean a damaged file.
        raise DrivesimError(f"cannot read {path}: {error}") from None


def _refuse_encoding(name: object, encoding: str | None) -> None:
    if encoding is not None:
        raise DrivesimError(f"--encoding is for text files, and {name} is none")


def _check_size(name: object, *, rows: int = 0, size: int = 0) -> None:
    if rows > MAX_ROWS:
        raise DrivesimError(f"{name} has more than {MAX_ROWS:,} rows, the limit; split it")
    if size > MAX_BYTES:
        raise DrivesimError(f"{name} is larger than {MAX_BYTES >> 30} GB, the limit; split it")


def _check_text_size(path: Path) -> None:
    """Refuse text past the limits before any of it is parsed or held in memory."""
    if path.stat().st_size <= 2 * MAX_ROWS and not decoding.is_compressed(path):
        return
    lines = size = 0
    with decoding.open_bytes(path) as file:
        for block in iter(partial(file.read, 1 << 24), b""):
            lines += block.count(b"\n")
            size += len(block)
            _check_size(path, rows=lines - 1, size=size)


def _open_text(path: Path, known: Collection[str], given_encoding: str | None) -> Table:
    _check_text_size(path)
    if given_encoding is None:
        encoding = decoding.encoding_of(path)
    else:
        encoding = decoding.checked_encoding(path, given_encoding)
    lines = _first_lines(path, encoding)
    separator = separator_of(lines)
    rows = split(lines, separator)
    table = _from_rows(str(path), rows[:_HEADER_ROWS], known, path)
    table.separator = separator
    table.encoding = encoding
    if given_encoding is None:
        table.assumed_code_page = decoding.CODE_PAGES.get(encoding)
    body = [row for row in rows[table.first_row - 1 :] if row]
    if separator == SPACES and body:
        _match_spaced_header(table, lines[len(table.preamble)], mode(map(len, body)))
    _set_decimal_mark(table, [cell.strip() for row in body for cell in row if is_number(cell)])
    return table


def _set_decimal_mark(table: Table, numbers: list[str]) -> None:
    """Take the more frequent mark, unless a number like 1.000.000 shows that it groups digits."""
    for grouping, decimal in ((",", "."), (".", ",")):
        in_groups = re.compile(rf"-?[1-9]\d{{0,2}}([{grouping}]\d{{3}}){{2,}}([{decimal}]\d+)?")
        if decimal != table.separator and any(map(in_groups.fullmatch, numbers)):
            table.decimal = decimal
            table.grouped_digits = True
            return
    with_comma = sum("," in number for number in numbers)
    with_point = sum("." in number for number in numbers)
    if table.separator != "," and with_comma > with_point:
        table.decimal = ","


def _first_lines(path: Path, encoding: str) -> list[str]:
    """The lines that show a text table's separator and header. Other files are refused."""
    with decoding.open_text(path, encoding) as file:
        lines = [file.readline(_LONGEST_LINE) for _ in range(2 * _HEADER_ROWS)]
    start = "".join(lines).lstrip()
    if not start:
        raise DrivesimError(f"{path} is empty")
    if "\0" in lines[0]:
        raise DrivesimError(f"{path} is not a text table; save it as CSV UTF-8, xlsx or Parquet")
    if start.startswith(("<?xml", "<fcd-export")):
        raise DrivesimError(
            f"{path} is XML, not a table; SUMO writes a table with --fcd-output fcd.csv (or "
            "--output.format csv), together with --fcd-output.max-leader-distance 150"
        )
    return [line.rstrip("\n") for line in lines if line]


def _match_spaced_header(table: Table, header_line: str, width: int) -> None:
    """Where spaces separate the cells, spaces inside a name would shift every later column."""
    if len(table.header) == width:
        return
    names = re.split(r"\s{2,}|\t", header_line.strip())
    if len(names) == width:
        table.header = names
    else:
        table.number_columns(width, f"{len(table.header)} words in its header")


def _open_workbook(path: Path, known: Collection[str]) -> Table:
    sheets = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, engine="calamine", na_filter=False
    )
    tops = {
        name: sheet.head(_HEADER_ROWS).astype(str).to_numpy().tolist()
        for name, sheet in sheets.items()
    }
    counts = {name: max(_count_known(rows, known)) for name, rows in tops.items() if rows}
    best = [name for name, count in counts.items() if count == max(counts.values())]
    if len(best) != 1:
        found = f"the sheets {', '.join(best)} all look like data" if best else "it is empty"
        raise DrivesimError(f"{path}: {found}; keep one table in the workbook")
    table = _from_rows(str(path), tops[best[0]], known, path)
    body = sheets[best[0]].iloc[table.first_row - 1 :]
    table.source = pd.DataFrame(np.where(body == "", None, body)).infer_objects()
    return table


def _open_parquet(path: Path) -> Table:
    from pyarrow.parquet import read_metadata

    _check_size(path, rows=read_metadata(path).num_rows)
    return _from_frame(pd.read_parquet(path), str(path))


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    if any(level is not None and level not in frame for level in frame.index.names):
        frame = frame.reset_index()
    return Table(name, [str(column).strip() for column in frame.columns], [], 1, frame)


def _count_known(rows: Rows, known: Collection[str]) -> list[int]:
    """How many known column names each row holds."""
    return [len({normalise(cell) for cell in row}.intersection(known)) for row in rows]


def _from_rows(name: str, rows: Rows, known: Collection[str], path: Path) -> Table:
    """The header is the row with the most known names, or else the row above the data."""
    counts = _count_known(rows, known)
    if any(counts):
        return _with_header(name, rows, counts.index(max(counts)), path)
    start = _first_row_of_data(rows)
    width = max(map(len, rows[start:]))
    # A title fills one cell, whereas a header names several columns if there are several.
    fewest_names = min(2, _count_filled(rows[start]))
    above = [n for n in range(start) if _count_filled(rows[n]) >= max(fewest_names, 1)]
    if len(above) > 1 and _are_units(rows[above[-1]]):
        above.pop()
    if above and 2 * sum(map(is_value, rows[above[-1]])) > _count_filled(rows[above[-1]]):
        start = above[-1]  # This is a row of data with a damaged cell, which must not be skipped.
    elif above:
        return _with_header(name, rows, above[-1], path)
    table = Table(name, [], rows[:start], start + 1, path)
    table.number_columns(width, "no header")
    return table


def _count_filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _first_row_of_data(rows: Rows) -> int:
    """The position of the first row with values, and with no text in the columns of values."""
    with_values = [n for n, row in enumerate(rows) if any(map(is_value, row))]
    if not with_values:
        # A table of nothing but labels has a header unless its first row comes up again.
        first = next((n for n, row in enumerate(rows) if _count_filled(row)), 0)
        return first if rows[first] in rows[first + 1 :] else min(first + 1, len(rows) - 1)
    usual = mode(tuple(map(is_value, rows[n])) for n in reversed(with_values))
    for n in with_values:
        cells = [cell for cell, numeric in zip(rows[n], usual, strict=False) if numeric]
        if cells and all(is_value(cell) or cell.strip() in MISSING for cell in cells):
            return n
    return with_values[0]


def _with_header(name: str, rows: Rows, position: int, path: Path) -> Table:
    """The table whose header is at `position`. A row of units under the header joins the names."""
    header = [cell.strip() for cell in rows[position]]
    below = rows[position + 1] if position + 1 < len(rows) else []
    if not _are_units(below):
        return Table(name, header, rows[:position], position + 2, path)
    for n, cell in enumerate(below[: len(header)]):
        unit = cell.strip("()[] ")
        if unit.strip("-") and not BRACKETED.search(header[n]):
            header[n] += f" ({unit.strip('- ')})"
    return Table(name, header, rows[:position], position + 3, path)


def _are_units(row: list[str]) -> bool:
    has_units = any(is_unit(cell) or cell.strip() == "-" for cell in row)  # A dash says none.
    return has_units and not any(map(is_value, row))

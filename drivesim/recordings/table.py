"""A file as a table: find its header, then let pandas parse it. The index is the file's row."""

import csv
import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drivesim.errors import DrivesimError
from drivesim.recordings.layout import normalise

MAX_ROWS = 50_000_000
MAX_BYTES = 10 * 2**30
_HEADER_ROWS = 60  # the header must be among these
_WHITESPACE = r"\s+"
_SEPARATORS = (",", ";", "\t", "|", _WHITESPACE)
_TEXT: dict[str, Any] = {"encoding": "utf-8-sig", "errors": "backslashreplace"}
_MISSING = ["", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-"]
_GROUP_SPACE = "(\\d)[\u00a0\u202f'](\\d{3})"  # 1 234 and 1'234

Rows = list[list[str]]


@dataclass
class Table:
    """An opened file. `load` reads the columns that a format needs."""

    name: str
    header: list[str]
    preamble: Rows  # the rows above the header
    first_row: int  # the file's number for the first row of data
    source: Path | pd.DataFrame
    separator: str = ""  # empty unless it is a text file
    decimal: str = "."
    grouped_digits: bool = False  # whether the format is known to write 1,234 for 1234

    def find(self, name: str) -> int | None:
        """The position of a column. The exact name wins over one in other case or spacing."""
        found = [n for n, cell in enumerate(self.header) if cell == name] or [
            n for n, cell in enumerate(self.header) if normalise(cell) == normalise(name)
        ]
        if len(found) > 1:
            twins = " and ".join(repr(self.header[n]) for n in found[:2])
            raise DrivesimError(f"{self.name}: the columns {twins} have the same name")
        return found[0] if found else None

    def has(self, *names: str) -> bool:
        return set(map(normalise, self.header)) >= set(map(normalise, names))

    def fault(self, column: str, row: object, problem: str) -> DrivesimError:
        position = self.find(column)
        shown = column if position is None else self.header[position]
        return DrivesimError(f"{self.name}, column {shown!r}, row {row}: {problem}")

    def load(self, numbers: Sequence[str], texts: Sequence[str] = ()) -> pd.DataFrame:
        """The named columns, without empty rows. Empty cells are NaN, or "" in text."""
        positions = {}
        for name in (*numbers, *texts):
            if (position := self.find(name)) is None:
                raise DrivesimError(f"{self.name}: no column {name!r} among {self.listing}")
            positions[name] = position
        raw = self._read(sorted(set(positions.values())), [positions[name] for name in texts])
        raw.index = pd.RangeIndex(self.first_row, self.first_row + len(raw))
        columns = {name: self._numbers(name, raw[positions[name]]) for name in numbers}
        columns |= {name: _texts(raw[positions[name]]) for name in texts}
        frame = pd.DataFrame(columns, copy=False)
        filled = frame[list(numbers)].notna().any(axis=1) | (frame[list(texts)] != "").any(axis=1)
        if not filled.any():
            raise DrivesimError(f"{self.name} has no rows of data")
        return frame if filled.all() else frame[filled]

    @property
    def listing(self) -> str:
        names = ", ".join(" ".join(cell.split()) for cell in self.header if cell)
        return names if len(names) < 200 else f"{names[:200]}..."

    def _read(self, positions: list[int], text_positions: list[int]) -> pd.DataFrame:
        if isinstance(self.source, pd.DataFrame):
            return self.source.iloc[:, positions].set_axis(positions, axis=1)
        try:
            with self.source.open(**_TEXT) as text, warnings.catch_warnings():
                warnings.simplefilter("error", pd.errors.ParserWarning)
                # All columns are parsed: with `usecols`, a row with a cell too many would pass.
                chunks = pd.read_csv(
                    text,
                    sep=self.separator,
                    decimal=self.decimal,
                    header=None,
                    names=range(len(self.header)),
                    index_col=False,
                    skiprows=self.first_row - 1,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    dtype=dict.fromkeys(text_positions, str),
                    keep_default_na=False,
                    na_values={
                        n: _MISSING for n in range(len(self.header)) if n not in text_positions
                    },
                    chunksize=250_000,
                    low_memory=False,
                )
                with chunks:
                    return pd.concat([chunk[positions] for chunk in chunks], ignore_index=True)
        except pd.errors.ParserWarning:
            raise DrivesimError(f"{self.name}: rows have more cells than the header") from None
        except ValueError as error:
            reason = str(error).strip().removeprefix("Error tokenizing data. C error: ")
            raise DrivesimError(f"{self.name}: {reason}") from None

    def _numbers(self, name: str, cells: pd.Series) -> pd.Series:
        if _are_time_stamps(cells):
            cells = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
            cells -= cells.min()
        if pd.api.types.is_timedelta64_dtype(cells):
            return cells.dt.total_seconds()
        if not pd.api.types.is_numeric_dtype(cells):
            cells = self.parse_numbers(name, cells)
        numbers = cells.astype(np.float64)
        if (endless := np.isinf(numbers)).any():
            raise self.fault(name, endless.idxmax(), "infinity is not a measurement")
        return numbers

    def parse_numbers(self, name: str, cells: pd.Series) -> pd.Series:
        """Numbers that pandas left as text: padded, in groups of digits, or with the other mark."""
        text = cells.astype(str).str.strip().str.replace("−", "-")
        text = text.mask(text.isin(_MISSING)).str.replace(_GROUP_SPACE, r"\1\2", regex=True)
        other = "." if self.decimal == "," else ","
        if (marked := text.str.contains(other, regex=False)).any():
            grouped = rf"-?[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+(?:[{self.decimal}]\d+)?"
            if text[marked].str.fullmatch(grouped).all():
                plain_case = text.str.contains(rf"[{self.decimal}]|[{other}].*[{other}]").any()
                if not (plain_case or self.grouped_digits):
                    row = marked.idxmax()
                    problem = f"{text[row]!r} may have a decimal or a thousands separator"
                    raise self.fault(name, row, f"{problem}; save numbers without grouping")
                text = text.str.replace(other, "")
        text = text.str.replace(",", ".")
        numbers = pd.to_numeric(text, errors="coerce")
        if (wrong := numbers.isna() & text.notna()).any():
            row = wrong.idxmax()
            raise self.fault(name, row, f"{str(cells[row])[:40]!r} is not a number")
        return numbers


def _are_time_stamps(cells: pd.Series) -> bool:
    first = cells.first_valid_index()
    return first is not None and re.match(r"\d{4}-\d\d-\d\d[ T]\d", str(cells[first])) is not None


def _texts(cells: pd.Series) -> pd.Series:
    """Cells as categories of text, the same whether the file held 7, 7.0 or " 7"."""
    codes, values = pd.factorize(cells)
    names = [re.sub(r"^(\d+)[.,]0$", r"\1", str(value).strip()) for value in values]
    # The apostrophe is what keeps such text from being a formula in a spreadsheet.
    names = [re.sub(r"^'(?=[=+\-@])", "", name) for name in names]
    merged, distinct = pd.factorize(np.array([*names, ""], object))
    return pd.Series(pd.Categorical.from_codes(merged[codes], distinct), cells.index)


def _best_row(rows: Iterable[Sequence[object]], known: Collection[str]) -> tuple[int, int]:
    """How many known names the likeliest header has, and its position."""
    counts = [len({normalise(cell) for cell in row} & set(known)) for row in rows]
    return (max(counts), counts.index(max(counts))) if counts else (0, 0)


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell.strip()) is not None


def _from_rows(name: str, rows: Rows, known: Collection[str], source: Any) -> Table:
    """Take the row with the most known names for the header, else the one above the numbers."""
    count, position = _best_row(rows, known)
    numeric = [n for n, row in enumerate(rows) if 2 * sum(map(_is_number, row)) > len(row)]
    if count == 0 and numeric and not any(map(any, rows[: numeric[0]])):
        return Table(name, [""] * len(rows[numeric[0]]), [], numeric[0] + 1, source)
    if count == 0 and numeric:
        position = max(n for n in range(numeric[0]) if any(rows[n]))
    return Table(
        name, [cell.strip() for cell in rows[position]], rows[:position], position + 2, source
    )


def _split(lines: list[str], separator: str) -> Rows:
    if separator == _WHITESPACE:
        return [line.split() for line in lines]
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def _open_text(path: Path, known: Collection[str]) -> Table:
    if path.stat().st_size > 2 * MAX_ROWS:
        with path.open("rb") as raw:
            lines_so_far = 0
            for block in iter(partial(raw.read, 1 << 24), b""):
                lines_so_far += block.count(b"\n")
                _check_rows(path, lines_so_far - 1)
    with path.open(**_TEXT) as file:
        lines = [
            line.rstrip("\n") for _ in range(2 * _HEADER_ROWS) if (line := file.readline(50_000))
        ]
    if not any(map(str.strip, lines)):
        raise DrivesimError(f"{path} is empty")
    if "\0" in lines[0]:
        raise DrivesimError(f"{path} is not UTF-8 text; save it as CSV UTF-8, xlsx or Parquet")

    def merit(separator: str) -> tuple[int, int]:
        rows = _split(lines, separator)
        named, position = _best_row(rows[:_HEADER_ROWS], known)
        header = rows[position]
        # A lone column of decimal commas must not be taken for two columns.
        even = sum(len(row) == len(header) for row in rows) if named else 0
        return named, even or sum(sum(map(_is_number, row)) for row in rows)

    separator = max(_SEPARATORS, key=merit)
    rows = _split(lines, separator)
    table = _from_rows(str(path), rows[:_HEADER_ROWS], known, path)
    table.separator = separator
    cells = [cell for row in rows[table.first_row - 1 :] for cell in row if _is_number(cell)]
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
    table.source = sheets[best[0]].iloc[table.first_row - 1 :].replace("", None).infer_objects()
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

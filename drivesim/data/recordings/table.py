"""An opened file, whose columns are read by header or by number."""

import re
import warnings
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.data.recordings import cells
from drivesim.data.recordings.clock import is_clock
from drivesim.data.recordings.decoding import open_text
from drivesim.data.recordings.layout import normalise, squeeze
from drivesim.data.recordings.separators import SPACES, Rows
from drivesim.data.recordings.units import BRACKETED

_CHUNK = 250_000  # rows
_LONGEST_LISTING = 400  # characters


@dataclass
class Table:
    """An opened file. `load` reads the columns that a format needs.

    Wherever a method takes a header, `#3` stands for the third column.
    """

    name: str
    header: list[str]
    preamble: Rows  # The rows above the header.
    first_row: int  # The file's number for the first row of data, counted from 1.
    source: Path | pd.DataFrame
    separator: str = ""  # Only a text file has a separator.
    encoding: str = "utf_8"
    assumed_code_page: str | None = None
    decimal: str = "."
    grouped_digits: bool = False  # Whether the format is known to write 1,234 for 1234.
    why_numbered: str | None = None  # Why the columns have numbers in place of names, if they do.
    clocks: set[str] = field(default_factory=set)  # The loaded quantities that held clock times.
    empty_rows: int = 0  # The rows in which the last `load` found nothing.

    def number_columns(self, count: int, reason: str) -> None:
        """Call the columns 1, 2, 3 and so on. `reason` completes "the file has ..."."""
        self.header = [str(number) for number in range(1, count + 1)]
        self.why_numbered = reason

    def positions(self, header: str) -> list[int]:
        """Where the columns of this header are. An exact match wins over other case or spacing."""
        if exact := [n for n, cell in enumerate(self.header) if cell == header]:
            return exact
        if re.fullmatch(r"#[0-9]+", header):
            number = int(header[1:])
            return [number - 1] if 1 <= number <= len(self.header) else []
        if cells.is_number(header) or not squeeze(header):
            return []
        # A header that is asked for with brackets must match inside the brackets too.
        simplify = squeeze if BRACKETED.search(header) else normalise
        wanted = simplify(header)
        return [n for n, cell in enumerate(self.header) if simplify(cell) == wanted]

    def has(self, *headers: str) -> bool:
        """Whether all these columns are there, in any case or spacing."""
        return all(self.positions(header) for header in headers)

    def spelling(self, header: str) -> str:
        """A column's header as the file has it, with its unit."""
        return next((self.header[n] or header for n in self.positions(header)), header)

    @property
    def encoding_remark(self) -> str | None:
        """What to tell the user if the code page is only an assumption."""
        if self.assumed_code_page is None:
            return None
        return (
            f"assumed the code page {self.assumed_code_page}, as the text is not UTF-8; if letters "
            "look wrong, add --encoding with the right one, such as cp1250, cp1251, gbk or cp932"
        )

    def error(self, problem: str, place: str = "") -> DrivesimError:
        """The error for a problem with this file."""
        message = f"{self.name}{place}: {problem}"
        if self.encoding_remark and not problem.isascii():
            message += f" ({self.encoding_remark})"
        return DrivesimError(message)

    def fault(self, header: str, row: object, problem: str) -> DrivesimError:
        """The error for a problem in one cell."""
        return self.error(problem, f", column {self.spelling(header)!r}, row {row}")

    @property
    def listing(self) -> str:
        """The columns, worded to follow "among" in a message."""
        if self.why_numbered:
            return f"the columns #1 to #{len(self.header)} (the file has {self.why_numbered})"
        names = ", ".join(" ".join(cell.split()) for cell in self.header if cell)
        if len(names) > _LONGEST_LISTING:
            return f"{names[:_LONGEST_LISTING]}..."
        return names or "unnamed columns"

    def load(
        self, headers: Mapping[str, str], texts: Collection[str] = (), clocks: Collection[str] = ()
    ) -> pd.DataFrame:
        """Read columns, without the empty rows. The index is the file's row.

        Columns with the same header count as one if their cells are equal.

        Args:
            headers: The header of each column, by the name that the column has in the result.
            texts: The names of the columns that hold text, in which an empty cell is "". The other
                columns hold numbers, and NaN for an empty cell.
            clocks: The names of the columns that may hold dates or clock times, which become
                seconds.
        """
        positions = {name: self.positions(header) for name, header in headers.items()}
        wanted = {n for found in positions.values() for n in found}
        textual = {n for name in headers if name in texts for n in positions[name]}
        raw = self._read(sorted(wanted), textual)
        raw.index = pd.RangeIndex(self.first_row, self.first_row + len(raw))
        columns = {}
        for name, (position, *twins) in positions.items():
            for twin in twins:
                self._require_equal(raw, position, twin)
            if name in texts:
                columns[name] = cells.as_texts(raw[position])
            elif name in clocks and is_clock(raw[position]):
                columns[name] = cells.as_seconds(raw[position], partial(self.fault, headers[name]))
                self.clocks.add(name)
            else:
                columns[name] = self.as_numbers(headers[name], raw[position])
        frame = pd.DataFrame(columns, copy=False)
        filled = pd.Series(False, frame.index)
        for column in columns.values():
            filled |= ~cells.is_blank(column)
        if not filled.any():
            raise DrivesimError(f"{self.name} has no rows of data")
        self.empty_rows = int((~filled).sum())
        return frame[filled] if self.empty_rows else frame

    def blank_lines(self) -> list[int]:
        """The lines of a text file that are no rows of its table, as they lack even separators."""
        if isinstance(self.source, pd.DataFrame) or len(self.header) == 1 or not self.empty_rows:
            return []
        with open_text(self.source, self.encoding) as text:
            return [row for row, line in enumerate(text, start=1) if not line.strip(" \n")]

    def as_numbers(self, header: str, column: pd.Series) -> pd.Series:
        """The cells of a column as floats, read in this file's way of writing numbers."""
        fault = partial(self.fault, header)
        return cells.as_numbers(column, fault, self.decimal, grouped=self.grouped_digits)

    def _require_equal(self, raw: pd.DataFrame, one: int, other: int) -> None:
        differs = (raw[one] != raw[other]) & (raw[one].notna() | raw[other].notna())
        if differs.any():
            raise self.error(
                f"the columns {self.header[one]!r} and {self.header[other]!r} have the same name "
                f"but differ in row {differs.idxmax()}; choose one by its number, as in "
                f"--column NAME=#{one + 1} or --column NAME=#{other + 1}"
            )

    def _read(self, positions: list[int], textual: Collection[int]) -> pd.DataFrame:
        if isinstance(self.source, pd.DataFrame):
            return self.source.iloc[:, positions].set_axis(positions, axis=1)
        try:
            return self._parse(self.source, positions, textual)
        except DrivesimError:
            raise
        except pd.errors.ParserWarning:
            raise self.error("rows have more cells than the header") from None
        except UnicodeError:
            raise self.error(f"this is not {self.encoding} text; give another --encoding") from None
        except (ValueError, EOFError, zlib.error) as error:
            reason = str(error).strip().removeprefix("Error tokenizing data. C error: ")
            raise self.error(reason) from None

    def _parse(self, path: Path, positions: list[int], textual: Collection[int]) -> pd.DataFrame:
        everything = range(len(self.header))
        parts = []
        last_cell_missing = False
        with open_text(path, self.encoding) as text, warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            # All columns are parsed, because with `usecols` a row with a cell too many would pass.
            with pd.read_csv(
                text,
                sep=self.separator,
                decimal=self.decimal,
                header=None,
                names=everything,
                index_col=False,
                skiprows=self.first_row - 1,
                skip_blank_lines=False,
                skipinitialspace=True,
                dtype=dict.fromkeys(textual, str),
                keep_default_na=False,
                na_values={n: [""] if n in textual else cells.MISSING for n in everything},
                chunksize=_CHUNK,
                low_memory=False,
            ) as chunks:
                for chunk in chunks:
                    parts.append(chunk[positions])
                    if self.separator == SPACES:
                        cut_short = chunk[0].notna() & chunk[everything[-1]].isna()
                        last_cell_missing |= cut_short.any()
        if last_cell_missing:
            self._refuse_short_lines(path)
        return pd.concat(parts, ignore_index=True)

    def _refuse_short_lines(self, path: Path) -> None:
        """Spaces cannot show which cell is empty, so the later cells would shift to the left."""
        with open_text(path, self.encoding) as text:
            for row, line in enumerate(text, start=1):
                # A last line without an ending was cut off, so only its last cells are missing.
                if row < self.first_row or not line.endswith("\n"):
                    continue
                if 0 < len(line.split()) < len(self.header):
                    raise self.error(
                        f"there are only {len(line.split())} of {len(self.header)} "
                        "cells, and spaces do not show which are empty; write NaN in empty cells",
                        f", row {row}",
                    )

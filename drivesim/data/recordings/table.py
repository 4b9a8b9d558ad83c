"""An opened file, whose columns are read by name. The index is the file's row."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.data.recordings import cells
from drivesim.data.recordings.clock import is_clock
from drivesim.data.recordings.layout import normalise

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
    encoding: str = "utf_8"
    decimal: str = "."
    grouped_digits: bool = False  # whether the format is known to write 1,234 for 1234

    def _positions(self, name: str) -> list[int]:
        """The exact name wins over one in other case or spacing."""
        return [n for n, cell in enumerate(self.header) if cell == name] or [
            n for n, cell in enumerate(self.header) if normalise(cell) == normalise(name)
        ]

    def has(self, *names: str) -> bool:
        """Whether all these columns are there, in any case or spacing."""
        return set(map(normalise, self.header)) >= set(map(normalise, names))

    def spelling(self, name: str) -> str:
        """A column's header as the file has it, with its unit."""
        return next((self.header[n] for n in self._positions(name)), name)

    def fault(self, column: str, row: object, problem: str) -> DrivesimError:
        """The error for a problem in one cell."""
        return DrivesimError(f"{self.name}, column {self.spelling(column)!r}, row {row}: {problem}")

    def load(
        self, numbers: Sequence[str], texts: Sequence[str] = (), *, clocks: Collection[str] = ()
    ) -> pd.DataFrame:
        """The named columns, without empty rows. Empty cells are NaN, or "" in text.

        Those of the `numbers` that are among `clocks` may be dates or clock times, which become
        seconds. Columns of the same name count as one if they are equal.
        """
        positions = {name: self._positions(name) for name in (*numbers, *texts)}
        for name, found in positions.items():
            if not found:
                raise DrivesimError(f"{self.name}: no column {name!r} among {self.listing}")
        raw = self._read(
            sorted({n for found in positions.values() for n in found}),
            [n for name in texts for n in positions[name]],
        )
        raw.index = pd.RangeIndex(self.first_row, self.first_row + len(raw))
        columns = {}
        for name, (position, *twins) in positions.items():
            for twin in twins:
                self._require_equal(raw, position, twin)
            if name in texts:
                columns[name] = cells.as_texts(raw[position])
            elif name in clocks and is_clock(raw[position]):
                columns[name] = cells.as_seconds(raw[position], partial(self.fault, name))
            else:
                columns[name] = self.as_numbers(name, raw[position])
        frame = pd.DataFrame(columns, copy=False)
        filled = frame[list(numbers)].notna().any(axis=1) | (frame[list(texts)] != "").any(axis=1)
        if not filled.any():
            raise DrivesimError(f"{self.name} has no rows of data")
        return frame if filled.all() else frame[filled]

    def as_numbers(self, name: str, column: pd.Series) -> pd.Series:
        """The cells of the column `name` as floats, in this file's way of writing them."""
        fault = partial(self.fault, name)
        return cells.as_numbers(column, fault, self.decimal, grouped=self.grouped_digits)

    @property
    def listing(self) -> str:
        """The headers, for a message."""
        names = ", ".join(" ".join(cell.split()) for cell in self.header if cell)
        return (names if len(names) < 200 else f"{names[:200]}...") or "unnamed columns"

    def _require_equal(self, raw: pd.DataFrame, one: int, other: int) -> None:
        differs = (raw[one] != raw[other]) & (raw[one].notna() | raw[other].notna())
        if differs.any():
            raise DrivesimError(
                f"{self.name}: the columns {self.header[one]!r} and {self.header[other]!r} have "
                f"the same name but differ in row {differs.idxmax()}; rename one"
            )

    def _read(self, positions: list[int], text_positions: list[int]) -> pd.DataFrame:
        if isinstance(self.source, pd.DataFrame):
            return self.source.iloc[:, positions].set_axis(positions, axis=1)
        try:
            with self.source.open(encoding=self.encoding) as text, warnings.catch_warnings():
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
                        n: cells.MISSING for n in range(len(self.header)) if n not in text_positions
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

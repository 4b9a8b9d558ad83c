"""Which column of a file becomes which quantity, and in which unit.

Every reader goes through `Columns`, so `--column`, `--unit` and `--rate` work alike for all of
them, and an option that cannot act is refused here.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError, unknown
from drivesim.data.recordings.hints import Hints
from drivesim.data.recordings.layout import how_to_name, normalise
from drivesim.data.recordings.table import Table
from drivesim.data.recordings.units import si_unit, to_si, unit_in

type Spellings = Mapping[str, Sequence[str]]
"""For each quantity, the headers that mean this quantity and nothing else."""

_TIMES = ("time", "duration", "start", "end", "clock")  # These may hold dates or clock times.
_LENGTHS = ("lead_length", "lane_width")  # Their constants can look like the numbers of columns.


@dataclass
class Columns:
    """The columns that a reader takes from a table, by the name of the quantity."""

    table: Table
    hints: Hints
    headers: dict[str, str]  # The file's header, or the constant that the user gave instead.
    constants: dict[str, float] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    counts_rows: bool = False  # Whether the time comes from `--rate`.

    @classmethod
    def find(cls, table: Table, hints: Hints, spellings: Spellings) -> Columns:
        """Take the columns that the user named, and then those with an unambiguous header."""
        given = {name: str(header) for name, header in hints.columns.items()}
        for name, header in given.items():
            if name not in spellings:
                raise table.error(str(unknown("column", name, spellings)))
            if not header and name != "gaze" and not any(map(table.has, spellings[name])):
                raise table.error(f"there is no {name} column for --column {name}= to leave out")
        taken = {
            position for header in given.values() if header for position in table.positions(header)
        }
        headers = {}
        for name, options in spellings.items():
            free = [each for each in options if set(table.positions(each)) - taken]
            if given.get(name):
                headers[name] = given[name]
            elif free and name not in given:
                headers[name] = _only_choice(table, name, free)
        return cls(table, hints, headers)

    def __contains__(self, name: str) -> bool:
        return name in self.headers

    def is_named(self, name: str) -> bool:
        """Whether the user gave a header or a constant for this quantity."""
        return self.hints.columns.get(name, "") != ""

    def require(self, *names: str) -> None:
        """Raise unless all these quantities have a column."""
        if missing := [name for name in names if name not in self]:
            listed = " or ".join(map(repr, missing))
            raise self.table.error(
                f"no column {listed} among {self.table.listing}; {how_to_name(missing)}"
            )

    def leave_out(self, names: Iterable[str], reason: str) -> None:
        """Do without these quantities. If the user named one, refuse and give the `reason`."""
        for name in list(names):
            if self.is_named(name):
                raise self.table.error(f"--column {name} cannot act, because {reason}")
            self.headers.pop(name, None)

    def allow_constants(self, *names: str) -> None:
        """Take a number that the user gave in place of a header, as in `curvature=0`."""
        for name in filter(self.is_named, names):
            text = self.headers[name]
            if not self.table.has(text):
                if (number := _finite_number(text)) is not None:
                    if number < 0 and name in _LENGTHS:
                        raise self.table.error(f"--column {name}={text} cannot be negative")
                    self.constants[name] = number
            elif text.isdigit() and name in _LENGTHS:
                raise self.table.error(
                    f"{name}={text} may be a column or a length; write {name}=#{text} for the "
                    f"column, or {name}={text}.0 for the length"
                )

    def settle_time(self, *, by_rate: bool = True) -> None:
        """Require either a time column or `--rate`. Without `by_rate`, only a column will do."""
        rate = self.hints.rate
        if rate is None and "time" in self:
            return
        if "time" in self and rate is not None:
            header = self.table.spelling(self.headers["time"])
            ignoring = ", and to ignore it add --column time=" if by_rate else ""
            raise self.table.error(
                f"--rate is for a file without a clock, but this one has {header!r}; if that "
                f"counts frames, give --unit time={rate:g}Hz instead{ignoring}"
            )
        if not by_rate:
            self.require("time")
        if rate is None:
            header = "#1" if self.table.why_numbered else "HEADER"
            raise self.table.error(
                f"no column 'time' among {self.table.listing}; name it with --column "
                f"time={header}, or give the rows per second, as in --rate 10"
            )
        self.counts_rows = True

    def load(self, texts: Collection[str] = (), also: Collection[str] = ()) -> pd.DataFrame:
        """The columns in the file's units, by quantity.

        Args:
            texts: The quantities whose columns hold text.
            also: The headers of further columns to load as text, each under its header.
        """
        in_file = {n: header for n, header in self.headers.items() if n not in self.constants}
        for header in in_file.values():
            if not self.table.has(header):
                by_number = f"; for a column's number, write #{header}" if header.isdigit() else ""
                raise self.table.error(
                    f"no column {header!r} among {self.table.listing}{by_number}"
                )
        headers = in_file | {header: header for header in also}
        return self.table.load(headers, [*texts, *also], _TIMES).assign(**self.constants)

    def times_of_rows(self, frame: pd.DataFrame, groups: Sequence[str] = ()) -> pd.Series:
        """The time (s) of each row from `--rate`, counted separately in each of the `groups`.

        A row of empty cells is a missing sample, unless the file has one after every row.
        """
        assert self.hints.rate is not None
        rows = frame.index.to_numpy()
        steps = np.diff(rows - np.searchsorted(self.table.blank_lines(), rows))
        spacing = steps.min() if len(steps) else 1
        missing = np.append(0, np.cumsum(steps // spacing - 1))
        if groups:
            counts = frame.groupby(list(groups), observed=True).cumcount().to_numpy()
        else:
            counts = np.arange(len(frame))
        return pd.Series((counts + missing) / self.hints.rate, frame.index)

    def find_units(self, shared: Mapping[str, Collection[str]] | None = None) -> None:
        """Fill `units` with those that the user or the headers state. Call this after `load`.

        Args:
            shared: For a quantity that `--unit` may name, the columns that take its unit unless
                they state their own. For example, a unit for `gap` serves both positions.
        """
        numeric = [name for name in self.headers if name not in self.table.clocks]
        for name in numeric:
            if name in self.hints.units:
                self.units[name] = self.hints.units[name]
            elif unit := unit_in(self.table.spelling(self.headers[name]), name):
                self.units[name] = unit
        for name, unit in self.hints.units.items():
            sharing = [
                other
                for other in (shared or {}).get(name, ())
                if other in numeric and other not in self.units and other not in self.constants
            ]
            self.units |= dict.fromkeys(sharing, unit)
            if name in self.table.clocks and not sharing:
                raise self.table.error(
                    f"--unit {name} cannot act, as that column holds clock times"
                )
            if name not in numeric and not sharing:
                choices = ", ".join(filter(si_unit, numeric)) or "no column of this file"
                raise self.table.error(
                    f"there is no {name} column for the unit {unit!r}; --unit is for {choices}"
                )

    def factor(self, name: str) -> float:
        """What the values of a quantity are multiplied by to give SI units."""
        try:
            return to_si(name, self.units[name]) if name in self.units else 1.0
        except DrivesimError as error:
            raise self.table.error(str(error)) from None

    def convert(self, frame: pd.DataFrame) -> None:
        """Bring the loaded columns from their `units` to SI, in place."""
        for name in self.units:
            factor = self.factor(name)
            if factor != 1:
                frame[name] *= factor

    def origins(self) -> dict[str, str]:
        """For each quantity, its column and unit in words, such as `'spacing' in ft`."""
        origins = {"time": f"the row count at {self.hints.rate:g} Hz"} if self.counts_rows else {}
        for name, header in self.headers.items():
            if name in self.constants:
                origin = f"the constant {header}"
            elif self.table.why_numbered:
                origin = f"column #{self.table.spelling(header)}"
            else:
                origin = repr(self.table.spelling(header))
            if name in self.table.clocks:
                origin += " as clock times"
            elif unit := self.units.get(name, si_unit(name)):
                origin += f" in {unit}"
            origins[name] = origin
        return origins


def _only_choice(table: Table, name: str, headers: list[str]) -> str:
    """The one header for a quantity. Of several, only the quantity's own name settles it."""
    exact = [header for header in headers if normalise(header) == normalise(name)]
    choices = exact or headers
    if len(choices) > 1:
        spelt = [table.spelling(header) for header in choices]
        raise table.error(
            f"{' and '.join(map(repr, spelt))} could each be the {name}; choose one, as in "
            f'--column "{name}={spelt[0]}"'
        )
    return choices[0]


def _finite_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None

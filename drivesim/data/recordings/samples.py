"""Samples on their way to tidy episodes: put in order, cut into pieces, resampled."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Array, Flags, Floats, Ints
from drivesim.data.recordings.columns import Columns
from drivesim.data.recordings.layout import CODED, CONSTANTS, KEYS
from drivesim.data.recordings.opening import MAX_ROWS
from drivesim.data.recordings.table import Table
from drivesim.data.recordings.wording import counted

DROPOUT = 1.6  # times the usual step; rounded time stamps stay below this.
_SLOWEST_STEP = 1.05  # s


def changes(*columns: Array) -> Flags:
    """True at the first row, and wherever any column differs from the row before. `[rows]`"""
    changed = np.ones(len(columns[0]), bool)
    changed[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return changed


@dataclass
class Samples:
    """The rows that a reader found, and an account of what became of them.

    The index of `frame` is the file's row. For a recording, `frame` has `episode`, `time`, the
    measurements in SI units and perhaps `driver`. Cutting adds `piece`, which numbers the unbroken
    stretches.
    """

    columns: Columns
    format: str
    frame: pd.DataFrame
    # For a computed quantity, the quantity whose column an error should point to.
    derived_from: dict[str, str] = field(default_factory=dict)
    crash_free: bool = False  # Whether the source is known to hold no collision.
    derives_lead_speed: bool = False  # Whether a missing lead's speed is to follow from the gap.
    left_out: dict[str, int] = field(default_factory=dict)  # The count of rows, by reason.
    remarks: list[str] = field(default_factory=list)
    file_rows: Ints = field(init=False)  # [pieces], the rows that each had before resampling

    def __post_init__(self) -> None:
        self.count_left_out(self.table.empty_rows, "without values")

    def __getitem__(self, name: str) -> Array:
        """A column as an array, with codes in place of text. `[rows]`"""
        column = self.frame[name]
        return column.cat.codes.to_numpy() if column.dtype == "category" else column.to_numpy()

    @property
    def table(self) -> Table:
        """The file that the rows come from."""
        return self.columns.table

    @property
    def measured(self) -> list[str]:
        """The names of the measurements that change with time."""
        return [name for name in self.frame if name not in (*KEYS, *CONSTANTS, "piece")]

    def has(self, *names: str) -> bool:
        """Whether `frame` has all these columns."""
        return all(name in self.frame for name in names)

    def fault(self, name: str, position: int, problem: str) -> DrivesimError:
        """The error for a problem at a position of `frame`, with the file's header and row."""
        header = self.columns.headers.get(self.derived_from.get(name, name), name)
        return self.table.fault(header, self.frame.index[position], problem)

    def count_left_out(self, count: int, reason: str) -> None:
        """Note for the report that rows were left out. `reason` follows the word "rows"."""
        if count:
            self.left_out[reason] = self.left_out.get(reason, 0) + count

    def drop(self, unwanted: Flags | pd.Series, reason: str, count: int | None = None) -> None:
        """Remove rows and count them under `reason`. Removing the last row is an error.

        After resampling, `count` says how many of the file's rows the unwanted ones stand for.
        """
        if unwanted.any():
            self.count_left_out(int(unwanted.sum()) if count is None else count, reason)
            self.frame = self.frame[~np.asarray(unwanted)]
        if self.frame.empty:
            raise self.table.error(f"nothing is left after dropping {self._losses()}")

    def _losses(self) -> str:
        losses = [f"{counted(count, 'row')} {reason}" for reason, count in self.left_out.items()]
        return ", ".join(losses) or "no rows"

    def details(self) -> list[str]:
        """Which column became which quantity, which rows were left out, and what else was done."""
        origins = [f"{name} from {origin}" for name, origin in self.columns.origins().items()]
        details = [", ".join(origins), "; ".join([f"left out {self._losses()}", *self.remarks])]
        if self.table.encoding_remark:
            details.append(self.table.encoding_remark)
        return details

    def report(self, summary: str) -> str:
        """The report of the read: the file's name and a summary, and below them the details."""
        return "\n  ".join([f"{self.table.name}: {summary}", *self.details()])

    def put_in_order(self) -> None:
        """Gather each episode's rows and drop repeated ones. Time must then rise with every row."""
        self.drop(self.frame["time"].isna(), "without a time")
        self.frame = self.frame.iloc[np.argsort(pd.factorize(self["episode"])[0], kind="stable")]
        if not self._stalls().any():  # Then no row repeats another, so the slow search is saved.
            return
        self.drop(self.frame.duplicated(), "that repeat another")
        stalls = self._stalls()
        if not stalls.any():
            return
        at = int(stalls.argmax())
        before, now = self["time"][at - 1 : at + 1]
        if now < before:
            problem = f"time runs backwards, from {before:.10g} s to {now:.10g} s"
            raise self.fault("time", at, f"{problem}; separate drives need an episode column")
        differing = [name for name in self.measured if self[name][at] != self[name][at - 1]]
        problem = f"row {self.frame.index[at - 1]} has the same time, {now:.10g} s, but differs"
        raise self.fault(differing[0] if differing else "time", at, problem)

    def _stalls(self) -> Flags:
        """The rows whose time is not later than that of the row before in their episode."""
        return (np.diff(self["time"], prepend=0) <= 0) & ~changes(self["episode"])

    def cut_at_dropouts(self, rate: int, *, steady: bool = True) -> None:
        """Drop the rows with empty cells, and number the pieces between the dropouts.

        Args:
            rate: The scenario's steps per second. A hole within one such step is no dropout.
            steady: Whether the rows come at a steady rate, and are not knots at any spacing.
        """
        steps = pd.Series(np.diff(self["time"], prepend=0), self.frame.index)
        usual = steps.mask(changes(self["episode"])).groupby(self["episode"]).transform("median")
        slow = (usual > _SLOWEST_STEP).to_numpy()
        if steady and slow.any():
            at = int(slow.argmax())
            problem = f"samples are {usual.iloc[at]:g} s apart, and at least one a second is needed"
            hint = "for milliseconds, add --unit time=ms, and for frames their rate, as in 25Hz"
            if self.columns.counts_rows:
                hint = "--rate takes the rows per second"
            raise self.fault("time", at, f"{problem}; {hint}")
        missing = self.frame[self.measured].isna()
        if self.derives_lead_speed:
            missing = missing.drop(columns="lead_speed", errors="ignore")
        empty = missing.any(axis=1).to_numpy()
        self.drop(empty, f"with empty cells in {' or '.join(missing.columns[missing.any()])}")
        longest = np.maximum(DROPOUT * usual.to_numpy()[~empty], 1.001 / rate)
        self.frame["piece"] = np.cumsum(changes(self["episode"]))
        if steady:
            self.cut(np.diff(self["time"], prepend=0) > longest, "dropout")

    def cut(self, starts: Flags, reason: str) -> None:
        """Begin a new piece at each row that `starts` marks. `reason` is a singular noun."""
        existing = changes(self["piece"])
        added = starts & ~existing
        if added.any():
            first = self.frame.index[added.argmax()]
            self.remarks.append(
                f"split at {counted(int(added.sum()), reason)}, first at row {first}"
            )
        self.frame["piece"] = np.cumsum(existing | starts)

    def bounds(self) -> tuple[Ints, Ints]:
        """The first and the last position of each piece. `[pieces]`"""
        first = np.flatnonzero(changes(self["piece"]))
        return first, np.append(first[1:], len(self.frame)) - 1

    def ends(self) -> tuple[Ints, Ints]:
        """For each row, the first and the last position of its piece. `[rows]`"""
        first, last = self.bounds()
        return np.repeat(first, last - first + 1), np.repeat(last, last - first + 1)

    def drop_short(self, seconds: float) -> None:
        """Drop the pieces that last less than `seconds`, unless they end in a contact."""
        first, last = self.bounds()
        short = self["time"][last] - self["time"][first] < seconds - 1e-6
        short &= ~self._in_contact(last)
        self.drop(np.repeat(short, last - first + 1), f"in stretches under {seconds:g} s")

    def _in_contact(self, positions: Ints) -> Flags:
        if "gap" not in self.frame:
            return np.zeros_like(positions, bool)
        return self["gap"][positions] <= 0

    def slope(self, name: str, reach: int) -> Floats:
        """A column's change per second, over up to `reach` rows each way within its piece."""
        first, last = self.ends()
        here = np.arange(len(first))
        before = np.maximum(here - reach, first)
        after = np.minimum(here + reach, last)
        change = self[name][after] - self[name][before]
        return change / (self["time"][after] - self["time"][before])

    def resample(self, rate: int) -> None:
        """Interpolate each piece at `rate` (Hz). Gaze and display hold their last value."""
        first, last = self.bounds()
        self.file_rows = np.bincount(self["piece"])
        elapsed = self["time"] - self["time"][self.ends()[0]]
        steps = elapsed[last] * rate
        # A contact between two steps moves to the later step, or it would be lost.
        contact = self._in_contact(last)
        lengths = np.where(contact, np.ceil(steps - 1e-3), np.floor(steps + 1e-3)) + 1
        if lengths.sum() > MAX_ROWS:
            raise DrivesimError(f"{self.table.name} would have over {MAX_ROWS:,} rows at {rate} Hz")
        counts = lengths.astype(np.int64)
        # All pieces lie on one axis, counted in steps and with room between them, so that one
        # interpolation gives every new row its fractional position among the old rows.
        origins = np.cumsum(counts + 1) - (counts + 1)
        step = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        position = np.interp(
            np.repeat(origins, counts) + step,
            np.repeat(origins, last - first + 1) + elapsed * rate,
            np.arange(len(elapsed)),
        )
        position = np.minimum(position, np.repeat(last, counts))
        position[(np.cumsum(counts) - 1)[contact]] = last[contact]
        below = np.floor(position + 1e-3).astype(np.int64)
        # A sample that lies on the new grid keeps its exact values.
        share = np.where(position - below < 1e-3, 0.0, position - below)
        frame = self.frame.iloc[below].assign(time=step / rate)
        if share.any():
            above = np.minimum(below + (share > 0), len(elapsed) - 1)
            for name in set(self.measured) - set(CODED):
                frame[name] = self[name][below] + share * (self[name][above] - self[name][below])
        source_rate = (last - first).sum() / elapsed[last].sum()
        if abs(source_rate / rate - 1) > 0.01:
            self.remarks.append(f"resampled from {source_rate:.3g} Hz to {rate} Hz")
        self.frame = frame

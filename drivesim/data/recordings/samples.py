"""Samples on their way to tidy episodes: put in order, cut into pieces, resampled."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.data.recordings.layout import CODED
from drivesim.data.recordings.opening import MAX_ROWS
from drivesim.data.recordings.table import Table

_DROPOUT = 1.6  # times the usual step; rounded time stamps stay below it
_SLOWEST_STEP = 1.05  # s


def changes(*columns: np.ndarray) -> np.ndarray:
    """True at the first row and wherever any column differs from the row before."""
    changed = np.ones(len(columns[0]), bool)
    changed[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return changed


@dataclass
class Samples:
    """What a format reader found.

    `frame` has `episode`, `time`, the measurements in SI units and perhaps `driver`; its index is
    the file's row. Cutting adds `piece`, which numbers the unbroken stretches.
    """

    table: Table
    format: str
    frame: pd.DataFrame
    headers: dict[str, str] = field(default_factory=dict)  # the file's name for each column
    dropped: dict[str, int] = field(default_factory=dict)  # rows, by reason
    remarks: list[str] = field(default_factory=list)
    crash_free: bool = False  # whether the source is known to hold no collision
    lossy: bool = False  # whether a remark tells of columns that were left out

    def __getitem__(self, name: str) -> np.ndarray:
        column = self.frame[name]
        return column.cat.codes.to_numpy() if column.dtype == "category" else column.to_numpy()

    @property
    def measured(self) -> list[str]:
        """The names of the measurements."""
        return [name for name in self.frame if name not in ("episode", "driver", "time", "piece")]

    def fault(self, column: str, position: int, problem: str) -> DrivesimError:
        """The error for a problem at a position of `frame`, with the file's header and row."""
        return self.table.fault(
            self.headers.get(column, column), self.frame.index[position], problem
        )

    def drop(self, unwanted: np.ndarray | pd.Series, reason: str) -> None:
        """Remove rows and count them under `reason`. Removing the last one is an error."""
        if count := int(unwanted.sum()):
            self.dropped[reason] = self.dropped.get(reason, 0) + count
            self.frame = self.frame[~np.asarray(unwanted)]
        if self.frame.empty:
            raise DrivesimError(f"{self.table.name}: nothing is left after dropping {self.losses}")

    @property
    def losses(self) -> str:
        """What was dropped and why, in words."""
        return ", ".join(f"{count:,} rows {reason}" for reason, count in self.dropped.items())

    def put_in_order(self) -> None:
        """Gather each episode's rows, drop repeats, and refuse what time cannot explain."""
        self.drop(self.frame["time"].isna(), "without a time")
        self.frame = self.frame.iloc[np.argsort(pd.factorize(self["episode"])[0], kind="stable")]
        self.drop(self.frame.duplicated(), "that repeat another")
        steps = np.where(changes(self["episode"]), np.inf, np.diff(self["time"], prepend=0))
        if (steps > 0).all():
            return
        at = int((steps <= 0).argmax())
        before, now = self["time"][at - 1 : at + 1]
        if now < before:
            problem = f"time runs backwards, from {before:.10g} s to {now:.10g} s"
            raise self.fault("time", at, f"{problem}; separate drives need an episode column")
        differing = next((n for n in self.measured if self[n][at] != self[n][at - 1]), "time")
        problem = f"row {self.frame.index[at - 1]} has the same time, {now:.10g} s, but differs"
        raise self.fault(differing, at, problem)

    def cut_at_dropouts(self, rate: int, *, steady: bool = True) -> None:
        """Number the pieces, for `rate` (Hz). Unless `steady`, rows are knots at any spacing."""
        steps = pd.Series(np.diff(self["time"], prepend=0), self.frame.index)
        usual = steps.mask(changes(self["episode"])).groupby(self["episode"]).transform("median")
        slow = (usual > _SLOWEST_STEP).to_numpy()
        if steady and slow.any():
            at = int(slow.argmax())
            problem = f"samples are {usual.iloc[at]:g} s apart, and at least one a second is needed"
            hint = "for milliseconds, add --unit time=ms, and for frames their rate, as in 25Hz"
            raise self.fault(
                "time",
                at,
                f"{problem}; {hint}",
            )
        missing = self.frame[self.measured].isna()
        empty, where = missing.any(axis=1).to_numpy(), missing.columns[missing.any()]
        self.drop(empty, f"with empty cells in {' or '.join(where)}")
        longest = np.maximum(_DROPOUT * usual.to_numpy()[~empty], 1.001 / rate)
        self.frame["piece"] = np.cumsum(changes(self["episode"]))
        if steady:
            self.cut(np.diff(self["time"], prepend=0) > longest, "dropouts")

    def cut(self, starts: np.ndarray, reason: str) -> None:
        """Begin a new piece at each marked row."""
        old = changes(self["piece"])
        if count := int((starts & ~old).sum()):
            first = self.frame.index[(starts & ~old).argmax()]
            self.remarks.append(f"split at {count:,} {reason}, first at row {first}")
        self.frame["piece"] = np.cumsum(old | starts)

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last position of each piece."""
        first = np.flatnonzero(changes(self["piece"]))
        return first, np.append(first[1:], len(self.frame)) - 1

    def drop_short(self, seconds: float) -> None:
        """Drop the pieces that last less than `seconds`, unless they end in a contact."""
        first, last = self.bounds()
        short = self["time"][last] - self["time"][first] < seconds - 1e-6
        short &= ~self._in_contact(last)
        self.drop(np.repeat(short, last - first + 1), f"in stretches under {seconds:g} s")

    def _in_contact(self, positions: np.ndarray) -> np.ndarray:
        return (
            self["gap"][positions] <= 0 if "gap" in self.frame else np.zeros_like(positions, bool)
        )

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the first and the last position of its piece."""
        first, last = self.bounds()
        return np.repeat(first, last - first + 1), np.repeat(last, last - first + 1)

    def slope(self, name: str, reach: int) -> np.ndarray:
        """A column's change per second, over up to `reach` rows each way within its piece."""
        first, last = self.ends()
        here = np.arange(len(first))
        before, after = np.maximum(here - reach, first), np.minimum(here + reach, last)
        return (self[name][after] - self[name][before]) / (
            self["time"][after] - self["time"][before]
        )

    def resample(self, rate: int) -> None:
        """Interpolate each piece at `rate` (Hz). Gaze and display hold their last value."""
        first, last = self.bounds()
        since = self["time"] - self["time"][self.ends()[0]]
        steps = since[last] * rate
        # A contact between two steps moves to the later one, or it would be lost.
        contact = self._in_contact(last)
        lengths = np.where(contact, np.ceil(steps - 1e-3), np.floor(steps + 1e-3)) + 1
        if lengths.sum() > MAX_ROWS:
            raise DrivesimError(f"{self.table.name} would have over {MAX_ROWS:,} rows at {rate} Hz")
        counts = lengths.astype(np.int64)
        # One axis for all pieces, in steps, with room between them.
        origins = np.cumsum(counts + 1) - (counts + 1)
        step = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        place = np.interp(
            np.repeat(origins, counts) + step,
            np.repeat(origins, last - first + 1) + since * rate,
            np.arange(len(since)),
        )
        place = np.minimum(place, np.repeat(last, counts))
        place[(np.cumsum(counts) - 1)[contact]] = last[contact]
        below = np.floor(place + 1e-3).astype(np.int64)
        share = np.where(place - below < 1e-3, 0.0, place - below)  # samples on the grid stay exact
        frame = self.frame.iloc[below].assign(time=step / rate)
        if share.any():
            above = np.minimum(below + 1, len(since) - 1)
            for name in set(self.measured) - set(CODED):
                frame[name] = self[name][below] + share * (self[name][above] - self[name][below])
        source_rate = (last - first).sum() / since[last].sum()
        if abs(source_rate / rate - 1) > 0.01:
            self.remarks.append(f"resampled from {source_rate:.3g} Hz to {rate} Hz")
        self.frame = frame

"""From a glance file's rows to the durations of the glances in it."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.data.files import PathLike
from drivesim.data.recordings.glances import columns, looks, places
from drivesim.data.recordings.labels import label_key
from drivesim.data.recordings.opening import open_table
from drivesim.data.recordings.table import Table

_SUMMARY = re.compile(
    r"(grand|sub|overall)?(totals?|sum|mean|average|avg|median)(duration|time|glances?)?"
    r"|sd|std|stdev|min(imum)?|max(imum)?|count|gesamt|summe|mittelwert"
)
_SLOWEST_SAMPLES = 0.5  # s between two; slower ones cannot time a glance
_FEWEST_SAMPLES = 10
_UNIT_HINT = "add --unit duration=ms, duration=s, or for frames their rate, as in duration=25Hz"


class _Rows:
    """A file's times and other cells, and the notes on what is left out of them."""

    def __init__(self, table: Table, units: Mapping[str, str], *, sampled: bool = False) -> None:
        if not any(table.header) and len(table.header) == 1:
            table.header = ["duration"]
        self.table, self.headers = table, columns.time_columns(table, sampled=sampled)
        timed = list(self.headers.values())
        others = [h for h in dict.fromkeys(table.header) if h and h not in timed]
        frame = table.load(timed, others, clocks=timed)
        factors = {n: columns.seconds_per_unit(table, h, units) for n, h in self.headers.items()}
        self.unit_stated = any(factors.values())
        shared = next(filter(None, factors.values()), 1.0)
        self.times = pd.DataFrame(
            {
                name: frame[header] * (factors[name] or shared)
                for name, header in self.headers.items()
            }
        )
        self.texts = frame[others]
        self.notes: list[str] = []

    def leave_out(self, unwanted: pd.Series, what: str) -> None:
        if count := int(unwanted.sum()):
            self.notes.append(f"left out {count:,} {what}")
            self.times, self.texts = self.times[~unwanted], self.texts[~unwanted]

    def fault(self, row: object, problem: str) -> DrivesimError:
        return self.table.fault(list(self.headers.values())[-1], row, problem)


def _repeats_durations(rows: _Rows) -> bool:
    """An eye tracker writes a fixation's duration into each of its samples."""
    if "duration" not in rows.times or len(rows.times) < _FEWEST_SAMPLES:
        return False
    duration = rows.times["duration"].dropna()
    one_length = duration.nunique() == 1 and duration.iloc[0] > _SLOWEST_SAMPLES
    return (duration.diff() == 0).mean() > 0.7 and not one_length


def _is_a_clock(rows: _Rows) -> bool:
    """A lone column that rises in even steps holds no durations."""
    steps = rows.times.iloc[:, 0].diff().dropna()
    even = len(steps) >= _FEWEST_SAMPLES and steps.min() > 0.9 * steps.max() > 0
    return even and label_key(rows.headers.get("duration")) in ("time", "timestamp", "t")


def _summaries(rows: _Rows) -> pd.Series:
    """Totals and means: named so, or a last row that has no other cell and adds up the rest."""
    found = pd.Series(False, rows.times.index)
    for _, cells in rows.texts.items():
        named = [value for value in cells.cat.categories if _SUMMARY.fullmatch(label_key(value))]
        # A driver may be called Max, so such a row counts only next to a total or a mean.
        people = [value for value in named if label_key(value) in ("max", "min", "sd")]
        totals = cells.isin(set(named) - set(people))
        found |= totals | (cells.isin(people) & _beside(totals, cells.isin(people)))
    if "duration" in rows.times and rows.texts.shape[1] and len(found) > 2:
        *above, last = rows.times["duration"]
        bare = (rows.texts.iloc[-1] == "").all() and (rows.texts.iloc[-2] != "").any()
        found.iloc[-1] |= (
            bare and np.isclose(last, [np.nansum(above), np.nanmean(above)], 1e-2).any()
        )
    return found


def _beside(totals: pd.Series, maybe: pd.Series) -> pd.Series:
    """The rows in an unbroken block of both kinds that has a total."""
    return totals.groupby((~(totals | maybe)).cumsum()).transform("any")


def _drives(rows: _Rows, start: pd.Series) -> np.ndarray:
    """A number per row for its drive. A clock that starts again begins another."""
    keys = columns.drive_columns(rows.texts)
    drive = pd.Series(0, start.index)
    if keys:
        drive = rows.texts.groupby(keys, sort=False, observed=True).ngroup()
    restarts = (start.groupby(drive).diff() < 0).groupby(drive).cumsum()
    return start.groupby([drive, restarts], sort=False).ngroup().to_numpy()


def _joined(rows: _Rows, label: pd.Series, senses: Mapping[str, str]) -> pd.DataFrame:
    """The looks that fixations or samples make up, with a `duration` and a `label` each."""
    sampled = "time" in rows.times
    start = rows.times["time" if sampled else "start"]
    drive = _drives(rows, start)
    end = looks.sample_ends(start, drive) if sampled else rows.times["end"]
    if sampled and not (step := (end - start).median()) <= _SLOWEST_SAMPLES:
        problem = f"samples are {step:g} s apart, too far to time a glance"
        raise rows.fault(start.index[0], f"{problem}; if the unit differs, {_UNIT_HINT}")
    if (backwards := end < start).any():
        raise rows.fault(backwards.idxmax(), "the look ends before it starts")
    parts = pd.DataFrame({"start": start, "end": end, "label": label, "drive": drive})
    parts = parts.sort_values("drive", kind="stable")
    # Where the road has no label, a sample without one is a look elsewhere, and no hole.
    if places.ON_ROAD in senses.values():
        parts = parts[parts["label"].map(senses) != places.LOST]
    found = looks.join(parts)
    if sampled:
        cut = ~found["whole"] & (found["label"].map(senses) == places.AWAY)
        if cut.any():
            rows.notes.append(f"left out {cut.sum():,} glances that a hole or an end cuts short")
        found = found[~cut]
    return found.assign(duration=found["end"] - found["start"])


def _glances(rows: _Rows, labels: Mapping[str, str]) -> pd.Series:
    times, header = rows.times, columns.label_column(rows.texts, labels)
    if header is None:
        if labels or "time" in times:
            raise DrivesimError(
                f"{rows.table.name}: no column of glance labels among {rows.table.listing}; "
                "call it 'gaze'" + ", or give a column 'duration'" * ("time" in times)
            )
        rows.notes.append("there are no labels, so every row is taken for a glance")
        return times["duration"] if "duration" in times else times["end"] - times["start"]
    label = rows.texts[header].astype(str).replace("", places.EMPTY)
    senses = places.meanings(rows.table, label, labels)
    rows.notes += places.describe(senses)
    found = times.assign(label=label) if "duration" in times else _joined(rows, label, senses)
    return found["duration"][found["label"].map(senses) == places.AWAY]


def read_glances(
    path: PathLike, labels: Mapping[str, str], units: Mapping[str, str], longest: float
) -> tuple[list[float], list[str]]:
    """The durations (s), none over `longest`, and notes on how the file was read."""
    rows = _Rows(open_table(path, columns.HEADERS), units)
    if _repeats_durations(rows):
        rows = _Rows(rows.table, units, sampled=True)
    if _is_a_clock(rows):
        raise DrivesimError(f"{path} has only the times of samples; they need a column 'gaze'")
    rows.leave_out(_summaries(rows), "rows with a total or a mean")
    rows.leave_out(rows.times.isna().any(axis=1), "rows without a time")
    for header in (h for h in rows.texts if label_key(h) == "complete"):
        flags = rows.texts[header].astype(str).str.lower()
        rows.leave_out(flags.isin(["false", "0", "no"]), "rows that are not complete")
    seconds = _glances(rows, labels).round(6) if len(rows.times) else pd.Series()
    if seconds.empty:
        raise DrivesimError("; ".join([f"{path} has no glances away from the road", *rows.notes]))
    if (wrong := ~seconds.between(0, longest)).any():
        problem = f"a glance must last from 0 to {longest:g} s, not {seconds[wrong].iloc[0]:g}"
        raise rows.fault(wrong.idxmax(), f"{problem}; if the unit differs, {_UNIT_HINT}")
    # Few glances last 5 s, so whole numbers of that size are more likely frames.
    if not rows.unit_stated and seconds.median() >= (10 if (seconds % 1).any() else 5):
        problem = f"the usual glance would last {seconds.median():g} s"
        raise rows.fault(seconds.index[0], f"{problem}; {_UNIT_HINT}")
    return seconds.tolist(), [f"{len(seconds):,} glances", *rows.notes]

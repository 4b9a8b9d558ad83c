"""Loading the rows of a glance file: which columns time them, and which say where the eyes were."""

import re

import numpy as np
import pandas as pd

from drivesim.data.recordings.cells import is_number
from drivesim.data.recordings.columns import Columns
from drivesim.data.recordings.glances import headers
from drivesim.data.recordings.hints import Hints
from drivesim.data.recordings.labels import label_key, mentions_road
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table
from drivesim.data.recordings.wording import first_few

TIMES = ("duration", "start", "end", "time")
PLACES = ("gaze", "display", "road")
_FEWEST_SAMPLES = 10
_LONGEST_SAMPLE = 0.12  # s
_MOSTLY = 0.7  # share of the rows
_SUMMARY = re.compile(
    r"(grand|sub|overall)?(totals?|sum|mean|average|avg|median)(duration|time|glances?)?"
    r"|std|stdev|minimum|maximum|count|gesamt|summe|mittelwert"
)
_SUMMARY_OR_PERSON = re.compile("max|min|sd")


def load_rows(table: Table, hints: Hints) -> tuple[Samples, pd.DataFrame]:
    """The rows, with their times in seconds, and the text of the columns that tell drives apart."""
    columns = Columns.find(table, hints, headers.spellings(table))
    if columns.is_named("display") or columns.is_named("road"):
        columns.leave_out(["gaze"], "display and road already say where the eyes were")
    _choose_times(columns)
    others = _other_headers(columns)
    texts = [name for name in columns.headers if name not in TIMES]
    frame = columns.load(texts, also=others)
    rows = Samples(columns, "glances", frame)
    rows.drop(_summaries(frame, [*texts, *others]), "with a total or a mean")
    if "duration" in columns and "start" not in columns:
        _tell_samples_from_looks(rows)
    _require_places(rows, others)
    _convert(rows)

    drives = [name for name in ("driver", "episode") if name in columns]
    drives += [name for name, header in others.items() if headers.names_a_drive(header)]
    if columns.counts_rows:
        rows.frame["time"] = columns.times_of_rows(rows.frame, drives)
    return rows, rows.frame[drives]


def has_places(columns: Columns) -> bool:
    """Whether any column says where the eyes were."""
    return any(name in columns for name in PLACES)


def _choose_times(columns: Columns) -> None:
    """Keep only the columns that time the rows. Those that the user named come first."""
    table, hints = columns.table, columns.hints
    filled = [header for header in table.header if header]
    if len(filled) == 1 and not (columns.headers or hints.columns or hints.rate):
        columns.headers["duration"] = filled[0]
    if hints.rate is not None:
        columns.leave_out(["duration", "start", "end"], "--rate makes each row a sample")
        columns.settle_time()
        return
    named = {name for name in TIMES if columns.is_named(name)}
    choices = [("start", "end", "duration"), ("start", "end"), ("start", "duration")]
    choices += [("time", "duration"), ("duration",), ("time",)]
    if not has_places(columns):  # Rows without labels are never joined, so need no start.
        choices = [("time", "duration"), ("duration",), *choices]
    if named in ({"time"}, {"start", "end"}):
        choices.insert(0, tuple(named))
    possible = [each for each in choices if named <= set(each) <= set(columns.headers)]
    if not possible and len(named) > 1:
        raise table.error(
            f"--column {' and '.join(sorted(named))} do not go together; glances need a duration, "
            "a start and an end, or the time of samples"
        )
    if not possible:
        raise table.error(
            f"no column 'duration' among {table.listing}; name it with --column duration=HEADER, "
            "or name start and end in that way; for samples, name time and gaze, or give their "
            "--rate in place of the time"
        )
    columns.leave_out(set(TIMES) - set(possible[0]), "other columns time the glances")


def _other_headers(columns: Columns) -> dict[str, str]:
    """The headers of the columns that are no quantity, by their number as in `#3`."""
    table = columns.table
    used = {n for header in columns.headers.values() for n in table.positions(header)}
    return {f"#{n + 1}": header for n, header in enumerate(table.header) if n not in used}


def _summaries(frame: pd.DataFrame, texts: list[str]) -> pd.Series:
    """The rows with totals and means: those named so, and a bare last row that sums up the rest."""
    found = pd.Series(False, frame.index)
    for name in texts:
        cells = frame[name]
        words = cells.cat.categories[cells.cat.categories.str.contains("[A-Za-z]{2}")]
        totals = cells.isin([word for word in words if _SUMMARY.fullmatch(label_key(word))])
        if totals.any():
            # A driver may be called Max, so such a row counts only in a block that has a total.
            unsure = [word for word in words if _SUMMARY_OR_PERSON.fullmatch(label_key(word))]
            either = totals | cells.isin(unsure)
            found |= either & totals.groupby((~either).cumsum()).transform("any")
    if "duration" in frame and texts and len(frame) > 2:
        above, last = frame["duration"].iloc[:-1], frame["duration"].iloc[-1]
        is_bare = (frame[texts].iloc[-1] == "").all() and (frame[texts].iloc[-2] != "").any()
        if is_bare and np.isclose(last, [above.sum(), above.mean()], rtol=0.01).any():
            found.iloc[-1] = True
    return found


def _require_places(rows: Samples, others: dict[str, str]) -> None:
    """Without labels every row is a glance, so ask if another column might hold labels."""
    columns = rows.columns
    if has_places(columns):
        return
    advice = (
        "name it with --column gaze=HEADER, or name a column that is 1 while the eyes are on the "
        "display with --column display=HEADER"
    )
    if columns.hints.labels or not ("duration" in columns or "start" in columns):
        if "time" in columns:
            advice += "; if the rows are glances and not samples, add --column duration=HEADER"
        raise rows.table.error(f"no column of glance labels among {rows.table.listing}; {advice}")
    spelt = {header for options in headers.spellings(rows.table).values() for header in options}
    candidates = [
        repr(header or number)
        for number, header in others.items()
        if header not in spelt
        and not headers.names_a_drive(header)
        and _may_hold_labels(rows.frame[number])
    ]
    if candidates and "gaze" not in columns.hints.columns:
        raise rows.table.error(
            f"cannot tell if one of the columns {first_few(candidates, 12)} says where the eyes "
            f"were; if so, {advice}; if every row is a glance away, add --column gaze="
        )


def _may_hold_labels(cells: pd.Series) -> bool:
    """Whether a column is anything but empty, a constant, a measurement or a serial number."""
    values = [value for value in cells.unique() if value]
    if len(values) <= 1 and not (cells == "").any():
        return any(map(mentions_road, values))
    if not all(map(is_number, values)):
        return True
    is_serial = len(values) == len(cells) > 2
    return bool(values) and not is_serial and all(value.lstrip("-").isdigit() for value in values)


def _tell_samples_from_looks(rows: Samples) -> None:
    """Keep `time` for samples and `duration` for looks.

    An eye tracker writes a fixation's duration into each of the fixation's samples.
    """
    columns, frame = rows.columns, rows.frame
    compared = [name for name in ("duration", *PLACES) if name in columns]
    timed = frame[compared].dropna()
    repeats = (timed == timed.shift()).all(axis=1)
    sampled = len(timed) >= _FEWEST_SAMPLES and repeats.mean() > _MOSTLY
    # Imposed glances, as in an occlusion test, are all of one length.
    sampled &= timed["duration"].nunique() > 1 or timed["duration"].max() < _LONGEST_SAMPLE
    if sampled and "time" in columns:
        reason = "the rows are samples that repeat it; if they are looks, add --column time="
        columns.leave_out(["duration"], reason)
    elif sampled and has_places(columns) and not columns.is_named("duration"):
        raise rows.table.error(
            "most rows repeat the duration of the row before; if they are samples, add --column "
            "time=HEADER or their --rate, and if they are looks, add --column duration=HEADER"
        )
    elif "time" in columns and is_of_fixations(columns) and has_places(columns):
        columns.headers["start"] = columns.headers.pop("time")
        rows.frame = frame.rename(columns={"time": "start"})
        if "time" in rows.table.clocks:
            rows.table.clocks.add("start")
    else:
        columns.leave_out(["time"], "each row is a look with a duration of its own")
    rows.frame = rows.frame.drop(columns=set(TIMES) - set(columns.headers), errors="ignore")


def is_of_fixations(columns: Columns) -> bool:
    """Whether the header of the durations says that the rows are fixations, and not whole looks."""
    header = columns.table.spelling(columns.headers.get("duration", ""))
    return "fixation" in header.lower()


def _convert(rows: Samples) -> None:
    """Bring the times to seconds. The `--unit` of the duration serves all that state no unit."""
    columns, table = rows.columns, rows.table
    columns.find_units({"duration": TIMES})
    if "duration" in columns.hints.units:  # The word "frames" in a header is no unit yet.
        for name, unit in columns.units.items():
            if headers.counts_frames(unit):
                columns.units[name] = columns.hints.units["duration"]
    numeric = [name for name in TIMES if name in columns and name not in table.clocks]
    for name, other in (("start", "end"), ("end", "start")):
        if name in numeric and other in columns.units:
            columns.units.setdefault(name, columns.units[other])
    for name in numeric:
        header = table.spelling(columns.headers[name])
        has_rate = name in columns.units and not headers.counts_frames(columns.units[name])
        if headers.counts_frames(header) and not has_rate:
            raise table.error(
                f"the column {header!r} counts frames; give their rate, as in --unit {name}=25Hz"
            )
    # Beside a start and an end, the duration is checked. Beside a start alone, nothing can be.
    unchecked = "start" in numeric and "end" not in columns and "start" not in columns.units
    if unchecked and columns.factor("duration") != 1:
        raise table.error(
            f"the durations are in {columns.units['duration']}, but the starts state no unit; add "
            f"--unit start=s or --unit start={columns.units['duration']}"
        )
    columns.convert(rows.frame)

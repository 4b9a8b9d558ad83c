"""From the rows of a glance file to the durations of its glances."""

from collections.abc import Mapping

import pandas as pd

from drivesim.data.files import PathLike
from drivesim.data.recordings.glances import events, headers, looks, places
from drivesim.data.recordings.glances.rows import TIMES, has_places, is_of_fixations, load_rows
from drivesim.data.recordings.hints import Hints
from drivesim.data.recordings.opening import open_table
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.wording import counted

_SLOWEST_SAMPLES = 0.5  # s between two samples; slower ones cannot time a glance.
_SHORTEST_LOOK = 0.12  # s; a shorter run of samples is the tracker's noise, or the eyes in transit.
_SHORTEST_USUAL = 0.02  # s; a median below this can only come from a wrong unit.
_OVERLAP = 0.15  # s by which rounding, or counting a frame twice, lets two looks overlap


def read_glances(
    path: PathLike, hints: Hints, longest: float
) -> tuple[list[float], list[str] | None, str]:
    """The durations (s) of a file's glances, their drivers if known, and the report of the read.

    No glance may last longer than `longest` seconds.
    """
    table = open_table(path, [*headers.TYPICAL, *hints.headers], hints.encoding)
    rows, drive_columns = load_rows(table, hints)
    _drop_rows_that_are_no_look(rows)
    if has_places(rows.columns):
        meanings = places.label_rows(rows)
    else:
        rows.remarks.append("there are no labels, so every row is taken for a glance")
        rows.frame["label"] = ""
        meanings = {"": places.AWAY}
    rows.frame["drive"] = _drives(rows.frame, drive_columns.loc[rows.frame.index])
    if events.is_log(rows):
        events.pair_events(rows)

    if "time" in rows.frame:
        found = _looks_from_samples(rows, meanings)
    else:
        found = _looks_from_intervals(rows, meanings)
    away = found[found["label"].map(meanings) == places.AWAY]
    seconds = away["duration"].round(6)
    if seconds.empty:
        raise table.error("; ".join(["no glances away from the road", *rows.details()]))
    _check_durations(rows, seconds, longest)
    summary, drivers = counted(len(seconds), "glance"), None
    if "driver" in drive_columns:
        # In a spreadsheet, a driver's name often stands only in their first row.
        names = drive_columns["driver"].astype(str).replace("", None).ffill().fillna("")
        drivers = names.loc[seconds.index].tolist()
        summary += f" of {counted(len(set(drivers)), 'driver')}"
    return seconds.tolist(), drivers, rows.report(summary)


def _drop_rows_that_are_no_look(rows: Samples) -> None:
    if "event" in rows.frame:
        rows.drop(events.kinds_of(rows) == "point", "with a point event")
    times = [name for name in TIMES if name in rows.frame]
    if "end" in times and "duration" in times:
        _check_duration_against_ends(rows)
        rows.frame = rows.frame.drop(columns="duration")
        times.remove("duration")
    rows.drop(rows.frame[times].isna().any(axis=1), "without a time")
    if "end" in times:
        rows.drop(rows.frame["end"] == rows.frame["start"], "with a point event")
    elif "duration" in times:
        rows.drop(rows.frame["duration"] == 0, "with a point event")
    if "start" in times and has_places(rows.columns):
        rows.drop(rows.frame.duplicated(), "that repeat another")
    if "complete" in rows.frame:
        rows.drop(places.is_no(rows.frame["complete"]), "that are not complete")


def _check_duration_against_ends(rows: Samples) -> None:
    """A duration that differs from end less start shows that one of the units is wrong."""
    frame = rows.frame
    ratio = ((frame["end"] - frame["start"]) / frame["duration"]).median()
    if ratio < 0.5 or ratio > 2:
        raise rows.table.error(
            f"end less start is {ratio:.3g} times the duration; give the unit of each, as in "
            "--unit start=ms --unit duration=s, or use only the durations with --column start="
        )


def _drives(frame: pd.DataFrame, drive_columns: pd.DataFrame) -> pd.Series:
    """A number per row for its drive. A clock that starts again begins another drive."""
    drive = pd.Series(0, frame.index)
    if len(drive_columns.columns):
        drive = drive_columns.groupby(list(drive_columns), sort=False, observed=True).ngroup()
    clock = frame.get("time", frame.get("start"))
    if clock is None:
        return drive
    restarts = (clock.groupby(drive).diff() < 0).groupby(drive).cumsum()
    return clock.groupby([drive, restarts], sort=False).ngroup()


def _without_lost(rows: Samples, parts: pd.DataFrame, meanings: Mapping[str, str]) -> pd.DataFrame:
    """The rows of each drive together, with a hole wherever the eyes were lost."""
    parts = parts[["start", "end", "label", "drive"]].sort_values("drive", kind="stable")
    # Where the road has no label, a row without a label is a look elsewhere, and no hole.
    if places.ON_ROAD not in meanings.values():
        return parts
    lost = parts["label"].map(meanings) == places.LOST
    rows.count_left_out(int(lost.sum()), "with no data on the gaze")
    return parts[~lost]


def _looks_from_samples(rows: Samples, meanings: Mapping[str, str]) -> pd.DataFrame:
    """The whole looks that an eye tracker's samples make up, each with a label and a duration."""
    start = rows.frame["time"]
    end = looks.sample_ends(start, rows.frame["drive"])
    step = (end - start).median()
    if not step <= _SLOWEST_SAMPLES:
        problem = f"samples are {step:g} s apart, too far to time a glance"
        advice = "check --rate" if rows.columns.counts_rows else _unit_advice("time")
        raise rows.fault("time", 0, f"{problem}; {advice}")
    runs = looks.join(_without_lost(rows, rows.frame.assign(start=start, end=end), meanings))
    # Stray samples go before the second join, so that none splits the look around it.
    # A run at a hole or an end may be short only because the rest of it was not recorded.
    short = runs["end"] - runs["start"] < _SHORTEST_LOOK - 1e-6
    stray = short & (runs["whole"] | (runs["rows"] == 1))
    reason = f"with stray samples, whose label lasts under {_SHORTEST_LOOK:g} s"
    rows.count_left_out(int(runs["rows"][stray].sum()), reason)
    found = looks.join(runs[~stray])
    cut = ~found["whole"] & (found["label"].map(meanings) == places.AWAY)
    reason = f"of {counted(int(cut.sum()), 'glance')} that a hole or an end cuts short"
    rows.count_left_out(int(found["rows"][cut].sum()), reason)
    return found.assign(duration=found["end"] - found["start"])[~cut]


def _looks_from_intervals(rows: Samples, meanings: Mapping[str, str]) -> pd.DataFrame:
    """The looks in rows that each last some time. Fixations on one place join into one look."""
    frame = rows.frame
    if "start" not in frame:
        # Only the fixations on the road show where one glance ends and the next begins.
        if not (is_of_fixations(rows.columns) and places.ON_ROAD in meanings.values()):
            lost = frame["label"].map(meanings) == places.LOST
            rows.count_left_out(int(lost.sum()), "with no data on the gaze")
            return frame
        frame = frame.assign(start=frame["duration"].cumsum() - frame["duration"])
    if "end" not in frame:
        frame = frame.assign(end=frame["start"] + frame["duration"])
    backwards = frame["end"] < frame["start"]
    if backwards.any():
        column = "end" if "end" in rows.frame else "duration"
        raise rows.fault(column, int(backwards.argmax()), "the look ends before it starts")
    if has_places(rows.columns):
        parts = _without_lost(rows, frame, meanings)
        _refuse_overlaps(rows, parts)
        frame = looks.join(parts)
        if len(frame) < len(parts):
            rows.remarks.append(
                f"joined {len(parts):,} fixations into {counted(len(frame), 'look')}"
            )
    return frame.assign(duration=frame["end"] - frame["start"])


def _refuse_overlaps(rows: Samples, parts: pd.DataFrame) -> None:
    """The eyes are in one place at a time, so of two overlapping rows one is no look."""
    before = parts.shift()
    overlaps = (parts["drive"] == before["drive"]) & (parts["start"] < before["end"] - _OVERLAP)
    if overlaps.any():
        row = overlaps.idxmax()
        label, earlier = parts["label"][row], before["label"][row]
        problem = (
            f"{label!r} begins before {earlier!r} ends; leave out a label that is no look, as in "
            f'--label "{label}=", or tell people apart with --column driver=HEADER, or check the '
            "units of the times"
        )
        raise rows.fault("start", rows.frame.index.get_loc(row), problem)


def _check_durations(rows: Samples, seconds: pd.Series, longest: float) -> None:
    """Refuse durations that no glance has, which mostly means that the unit is wrong."""
    column = next((name for name in ("end", "duration") if name in rows.columns), "time")
    advice = _unit_advice("time" if column == "time" else "duration")
    wrong = ~seconds.between(0, longest)
    if wrong.any():
        problem = f"a glance must last from 0 to {longest:g} s, not {seconds[wrong].iloc[0]:g}"
        raise rows.fault(column, rows.frame.index.get_loc(wrong.idxmax()), f"{problem}; {advice}")
    unit_known = column in rows.columns.units or column in rows.table.clocks
    unit_known |= rows.columns.counts_rows
    # Few glances last 5 s, so whole numbers of that size are more likely to be frames.
    are_whole = not (seconds % 1).any()
    too_long = seconds.median() >= (5 if are_whole else 10)
    if seconds.median() < _SHORTEST_USUAL or (too_long and not unit_known):
        problem = f"the usual glance would last {seconds.median():g} s"
        raise rows.fault(column, rows.frame.index.get_loc(seconds.index[0]), f"{problem}; {advice}")


def _unit_advice(name: str) -> str:
    return (
        f"give the unit, as in --unit {name}=ms, {name}=us or {name}=s, or for frames their rate, "
        f"as in {name}=25Hz"
    )

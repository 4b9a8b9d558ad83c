"""Which columns of a glance file hold the times, the labels and the drives."""

import re
from collections.abc import Mapping

import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.data.recordings.labels import code_of, label_codes, label_key, mentions_road, words_in
from drivesim.data.recordings.table import Table
from drivesim.data.recordings.units import BRACKETED, is_unit, to_si, unit_in

HEADERS = (
    "duration",
    "start",
    "end",
    "time",
    "timestamp",
    "gaze",
    "location",
    "aoi",
    "label",
    "start time",
    "end time",
    "glance duration",
    "target",
    "driver",
    "participant",
)
"""The names by which a header row is recognised."""

_OF = "(glance|look|gaze|fixation|dwell|event|recording)?"
_TIMES = {
    "duration": rf"{_OF}(duration|dur|length)s?|dwelltime|(blick)?dauer",
    "start": rf"{_OF}(start|onset|begin)(time|timestamp)?|t(ime)?start",
    "end": rf"{_OF}(end|offset|stop)(time|timestamp)?|t(ime)?end",
    "time": rf"{_OF}(time|timestamp)|t",
}
_FRAMES = {"frame", "frames", "samples"}
_PLACES = (
    "gaze",
    "aoi",
    "location",
    "target",
    "place",
    "area",
    "region",
    "zone",
    "label",
    "direction",
    "object",
    "glance",
    "roi",
    "behavior",
    "behaviour",
    "blickziel",
)
_DRIVES = ("episode", "driver", "participant", "subject", "trial", "recording", "run", "session")


def _stem(header: str) -> str:
    """A header without its unit."""
    words = words_in(BRACKETED.sub("", header))
    while len(words) > 1 and (is_unit(words[-1]) or words[-1] in {*_FRAMES, "in"}):
        words.pop()
    return "".join(words)


def time_columns(table: Table, *, sampled: bool = False) -> dict[str, str]:
    """The headers of `start` and `end`, else that of `duration`, else that of `time`.

    `sampled` puts `time` first.
    """
    named = [header for header in table.header if header]
    if len(named) == 1:
        return {"duration": named[0]}
    found = {}
    for role, pattern in _TIMES.items():
        matches = [h for h in named if re.fullmatch(pattern, _stem(h))]
        if matches:  # seconds are better than frames, which need a rate
            found[role] = min(matches, key=lambda h: (_in_frames(h), _stem(h) != role))
    counters = [header for header in named if _stem(header) in _FRAMES]
    if counters:
        found.setdefault("time" if _stem(counters[0]) == "frame" else "duration", counters[0])
    choices = [("start", "end"), ("duration",), ("time",)]
    stated = {role: (_in_frames(h), unit_in(h, "time")) for role, h in found.items()}
    if "duration" in found and stated.get("start") != stated["duration"]:
        choices.pop(0)  # the duration's unit is the one that users speak of
    for roles in [("time",)] * sampled + choices:
        if found.keys() >= set(roles):
            return {role: found[role] for role in roles}
    raise DrivesimError(
        f"{table.name}: no column 'duration' among {table.listing}; glances need that, or 'start' "
        "and 'end', or 'time' and 'gaze'"
    )


def _in_frames(header: str) -> bool:
    return not _FRAMES.isdisjoint(words_in(header))


def seconds_per_unit(table: Table, header: str, units: Mapping[str, str]) -> float | None:
    """The factor from a time column to seconds, or None if nothing states its unit."""
    for name in units.keys() - _TIMES.keys():
        raise DrivesimError(f"{table.name}: glances take --unit duration=UNIT, not {name}")
    if len(set(units.values())) > 1:
        raise DrivesimError(f"{table.name}: glances take one unit, as in --unit duration=ms")
    if not units and _in_frames(header):
        raise DrivesimError(
            f"{table.name}: the column {header!r} counts frames; give their rate, as in "
            "--unit duration=25Hz"
        )
    unit = next(iter(units.values()), None) or unit_in(header, "time")
    try:
        return None if unit is None else to_si("duration", unit)
    except DrivesimError as error:
        raise DrivesimError(f"{table.name}: {error}") from None


def drive_columns(texts: pd.DataFrame) -> list[str]:
    """The columns that tell one person's or one drive's rows from another's."""
    pattern = rf"({'|'.join(_DRIVES)})(id|name|number)?"
    return [header for header in texts if re.fullmatch(pattern, "".join(words_in(header)))]


def label_column(texts: pd.DataFrame, labels: Mapping[str, str]) -> str | None:
    """The column that says where the eyes were, by its cells and by its header."""
    codes, own = label_codes(digits=False), set(map(label_key, labels))

    def merit(header: str) -> tuple[bool, bool, bool, int]:
        values = [value for value in texts[header].cat.categories if value]
        words = words_in(header)
        named = max((len(_PLACES) - n for n, p in enumerate(_PLACES) if p in words), default=0)
        keys = set(map(label_key, values))
        binary = keys <= {"0", "1", "true", "false", "yes", "no"}
        if binary and (mentions_road(header) or re.search("o(n|ff)road", "".join(words))):
            named = named or 1
        # Coordinates such as `gaze x` are no labels.
        if not values or any(re.fullmatch(r"-?\d+\.\d+", key) for key in keys):
            return False, False, False, 0
        # Under another header, a single letter may as well be an initial or a side.
        known = any(code_of(v, codes) is not None and (named or len(v) > 1) for v in values)
        mapped = bool(own & keys)
        return mapped and bool(named), known and bool(named), known or mapped, named

    candidates = [header for header in texts if header not in drive_columns(texts)]
    best = max(candidates, key=merit, default=None)
    return best if best is not None and any(merit(best)) else None

"""The headers of a glance file that need no `--column`, because each can mean only one thing."""

import re

from drivesim.data.recordings.columns import Spellings
from drivesim.data.recordings.labels import words_in
from drivesim.data.recordings.table import Table
from drivesim.data.recordings.units import BRACKETED, unit_in

TYPICAL = (
    *("duration", "glance duration", "fixation duration", "start", "end", "start time", "end time"),
    *("time", "timestamp", "recording timestamp", "driver", "participant", "subject"),
    *("gaze", "location", "aoi", "label", "target", "behavior"),
)
"""The names by which a header row is told from the rows above it."""

_OF_A_LOOK = "(glance|look|gaze|fixation|dwell)?"
# A header must match as a whole, once its case, spacing, punctuation and unit are taken off.
_PATTERNS = {
    "duration": rf"{_OF_A_LOOK}(durations?|dur)|(glance|look)length|gazeeventduration|dwelltime"
    "|(blick)?dauer|frames",
    "start": rf"{_OF_A_LOOK}(start|onset|begin)(time|timestamp)?|t(ime)?start",
    "end": rf"{_OF_A_LOOK}(end|stop)(time|timestamp)?|t(ime)?end",
    "time": "time|t|(gaze|recording)?timestamp|frame",
    "gaze": "gaze|behaviou?r|blickziel|areaofinterest|[ar]oi(name|label)?"
    "|(glance|gaze)?(location|target|label)|(glance|gaze)(aoi|area|region|zone)",
    "event": "behaviou?rtype|eyemovementtype",
    "complete": "complete",
    "driver": "(driver|participant|subject)(id|name|number)?",
}
_ONLY_BY_NAME = ("display", "road", "episode")
_DRIVE = re.compile(
    "(episode|driver|participant|subject|trial|recording|run|session|observation)(id|name|number)?"
)
_FRAMES = {"frame", "frames", "samples"}


def spellings(table: Table) -> Spellings:
    """For each quantity of a glance file, the headers of this table that stand for it."""
    stems = {header: _stem(header) for header in table.header if header}
    found = {
        name: [header for header, stem in stems.items() if re.fullmatch(pattern, stem)]
        for name, pattern in _PATTERNS.items()
    }
    found |= {name: [] for name in _ONLY_BY_NAME}
    found["driver"] = found["driver"][:1]  # A person's name and their id say the same.
    for name in ("duration", "start", "end", "time"):
        # Seconds are better than frames, which need a rate.
        found[name] = [each for each in found[name] if not counts_frames(each)] or found[name]
    # These two words have other meanings, except beside the columns that they belong with.
    if "onset" in stems.values() and not found["end"]:
        found["end"] = [header for header, stem in stems.items() if stem == "offset"]
    if {"behavior", "behaviour"} & set(stems.values()) and not found["event"]:
        found["event"] = [header for header, stem in stems.items() if stem == "status"]
    return found


def counts_frames(header: str) -> bool:
    """Whether a header says that its column counts frames or samples."""
    return not _FRAMES.isdisjoint(words_in(header))


def names_a_drive(header: str) -> bool:
    """Whether a column tells one person's or one drive's rows from another's."""
    return _DRIVE.fullmatch("".join(words_in(header))) is not None


def _stem(header: str) -> str:
    """A header without case, spacing, punctuation or unit of time."""
    unit = unit_in(header, "time")
    if bracketed := BRACKETED.search(header):
        # Other brackets, as in `AOI [Road]` or `Duration (total)`, change the meaning.
        if unit and not (counts_frames(unit) or unit_in(f"time {unit}", "time")):
            return "".join(words_in(header))
        return "".join(words_in(header[: bracketed.start()]))
    words = words_in(header)
    # The ending `min` may as well mean the minimum.
    if len(words) > 1 and (words[-1] in _FRAMES or (unit and unit != "min")):
        words.pop()
        if words[-1] == "in":
            words.pop()
    return "".join(words)

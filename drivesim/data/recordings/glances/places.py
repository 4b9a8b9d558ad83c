"""What each label of a glance file means: the road, a glance away from it, or no data."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from drivesim.core.gaze import ROAD
from drivesim.data.recordings.labels import code_of, label_codes, label_key, mentions_road, words_in
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.wording import first_few

ON_ROAD = "the road"
AWAY = "glances"
LOST = "no data"
_EMPTY = "(empty)"
_LOST = re.compile(
    r"empty|nan?|none|null|-1|unknown|unclassified|undefined|invalid|missing|lost|blinks?"
    r"|saccades?|transitions?|no(data|video|aoi|eyesvisible.*)|eyesnotfound|track(ing)?loss|"
)
_AWAY = re.compile(
    "mirror|phone|display|touch|tablet|radio|window|passenger|interior|dash|console|cluster|stack"
    "|instrument|infotainment|ivis|hmi|secondary|closed|inside|invehicle|speedo"
    "|^(eyes|look|looking|glance|gaze|aoi)?(off|away|nav|hud|rear)"
)
_AWAY_STEMS = ("off", "away", "nav", "hud", "rear")  # These are too short to seek inside words.
_NEGATIONS = {"not", "non", "no"}
_YES = ("1", "true", "yes")
_NO = ("0", "false", "no")


def label_rows(rows: Samples) -> dict[str, str]:
    """Add the column `label`, and return `ON_ROAD`, `AWAY` or `LOST` for each label."""
    meanings = _label_by_gaze(rows) if rows.has("gaze") else _label_by_hits(rows)
    if "event" in rows.frame:  # An eye tracker marks blinks and saccades in a column of their own.
        kinds = rows.frame["event"]
        lost = kinds.isin([kind for kind in kinds.unique() if kind and _is_lost(kind)])
        if lost.any():
            rows.frame["label"] = rows.frame["label"].mask(lost, "(no fixation)")
            meanings["(no fixation)"] = LOST
    meanings = {label: meanings[label] for label in rows.frame["label"].unique()}
    for meaning in (ON_ROAD, AWAY, LOST):
        if labels := [label for label in meanings if meanings[label] == meaning]:
            rows.remarks.append(f"taken for {meaning}: {first_few(labels, 30)}")
    return meanings


def is_no(cells: pd.Series) -> pd.Series:
    """Where a column of text says 0, false or no."""
    return cells.isin([cell for cell in cells.unique() if label_key(cell) in _NO])


def _is_lost(label: str) -> bool:
    return _LOST.fullmatch(label_key(label)) is not None


def _label_by_hits(rows: Samples) -> dict[str, str]:
    """Label the rows from columns that are 1 while the eyes are on the display or on the road."""
    if rows.columns.hints.labels:
        raise rows.table.error("--label cannot act, because display and road hold only 0 and 1")
    hits = {name: _hits(rows, name) for name in ("display", "road") if name in rows.frame}
    if len(hits) == 2:
        choices = {"display": hits["display"], "road": hits["road"]}
    elif "display" in hits:
        choices = {"display": hits["display"], "not the display": is_no(rows.frame["display"])}
    else:
        choices = {"not the road": is_no(rows.frame["road"]), "road": hits["road"]}
    rows.frame["label"] = np.select(list(choices.values()), list(choices), "(no hit)")
    return dict(zip([*choices, "(no hit)"], [AWAY, ON_ROAD, LOST], strict=True))


def _hits(rows: Samples, name: str) -> pd.Series:
    cells = rows.frame[name]
    for cell in cells.unique():
        if label_key(cell) not in _YES + _NO and not _is_lost(cell):
            problem = f"{cell!r} is not 0 or 1; name a column of labels with --column gaze=HEADER"
            raise rows.fault(name, int((cells == cell).argmax()), problem)
    return cells.isin([cell for cell in cells.unique() if label_key(cell) in _YES])


def _label_by_gaze(rows: Samples) -> dict[str, str]:
    """Label the rows from the column `gaze`, and ask about a label that might be the road.

    Once the road's label is known, any other label is a glance, unless it speaks of the road too.
    """
    given = rows.columns.hints.labels
    gaze = rows.frame["gaze"]
    if given and set(map(label_key, given)).isdisjoint(map(label_key, gaze.unique())):
        raise rows.table.error(
            f"--label {next(iter(given))} cannot act, because the labels are "
            + first_few([repr(label) for label in gaze.unique()], 12)
        )
    ignored = {label_key(label) for label, target in given.items() if target == ""}
    unwanted = gaze.isin([label for label in gaze.unique() if label_key(label) in ignored])
    rows.drop(unwanted, "with a label that you left out")
    # `Display` and `display` are one place, which goes by the spelling that comes first.
    spellings: dict[str, str] = {}
    first_spelling = {
        label: spellings.setdefault(label_key(label), label or _EMPTY) for label in gaze.unique()
    }
    rows.frame["label"] = cells = rows.frame["gaze"].map(first_spelling).astype(str)

    codes = label_codes({label: to for label, to in given.items() if to != ""}, digits=False)
    found = {label: _meaning(label, codes) for label in cells.unique()}
    road_known = ON_ROAD in found.values()
    unclear = [
        label
        for label, meaning in found.items()
        if meaning is None and (mentions_road(label) or not road_known)
    ]
    if unclear:
        example = f'"{unclear[0]}"' if " " in unclear[0] else unclear[0]
        problem = (
            f"cannot tell the meaning of {first_few([repr(label) for label in unclear], 6)}; add "
            f"--label {example}=R if that is the road, or --label {example}=N for a glance away"
        )
        raise rows.fault("gaze", int((cells == unclear[0]).argmax()), problem)
    return {label: meaning or AWAY for label, meaning in found.items()}


def _meaning(label: str, codes: Mapping[str, int]) -> str | None:
    code = code_of(label, codes)
    if code is not None:
        return ON_ROAD if code == ROAD else AWAY
    if _is_lost(label):
        return LOST
    words = words_in(label)
    denies_road = mentions_road(label) and not _NEGATIONS.isdisjoint(words)
    # The front window may be the windscreen, so it does not count as a window.
    key = re.sub("(front|forward)window", "", label_key(label))
    names_a_place = _AWAY.search(key) or any(word.startswith(_AWAY_STEMS) for word in words)
    return AWAY if denies_road or names_a_place else None

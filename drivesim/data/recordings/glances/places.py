"""What each label of a glance file means: the road, a glance away from it, or no data."""

import re
from collections.abc import Mapping

import pandas as pd

from drivesim.core.gaze import ROAD
from drivesim.data.recordings.labels import code_of, label_codes, label_key, mentions_road, words_in
from drivesim.data.recordings.table import Table

ON_ROAD, AWAY, LOST = "the road", "glances", "no data"
EMPTY = "(empty)"
_LOST = re.compile(
    r"empty|nan?|none|null|-1|unknown|unclassified|undefined|invalid|missing|lost|blinks?"
    r"|saccades?|transitions?|no(data|video|aoi|eyesvisible.*)|eyesnotfound|track(ing)?loss|"
)
_AWAY = re.compile(
    "mirror|phone|display|touch|tablet|radio|window|passenger|interior|dash|console|cluster|stack"
    "|instrument|infotainment|ivis|hmi|secondary|closed|inside|invehicle|speedo"
    "|^(eyes|look|looking|glance|gaze|aoi)?(off|away|nav|hud|rear)"
)
_AWAY_STEMS = ("off", "away", "nav", "hud", "rear")  # too short to look for inside other words
_NEGATIONS = {"not", "non", "no"}


def _meaning(label: str, codes: Mapping[str, int]) -> str | None:
    if (code := code_of(label, codes)) is not None:
        return ON_ROAD if code == ROAD else AWAY
    if _LOST.fullmatch(label_key(label)):
        return LOST
    negated = mentions_road(label) and not _NEGATIONS.isdisjoint(words_in(label))
    plain = re.sub("(front|forward)window", "", label_key(label))  # which may be the windscreen
    stemmed = any(word.startswith(_AWAY_STEMS) for word in words_in(label))
    return AWAY if negated or stemmed or _AWAY.search(plain) else None


def meanings(table: Table, cells: pd.Series, labels: Mapping[str, str]) -> dict[str, str]:
    """`ON_ROAD`, `AWAY` or `LOST` for each label. Raises where one might be the road.

    Once the road's label is known, any other is a glance, unless it speaks of the road too.
    """
    codes = label_codes(labels, digits=False)
    found = {label: _meaning(label, codes) for label in cells.unique()}
    road_known = ON_ROAD in found.values()
    open_ = [n for n, sense in found.items() if not sense and (mentions_road(n) or not road_known)]
    if open_:
        listed = " and ".join(map(repr, sorted(open_)[:6])) + " and more" * (len(open_) > 6)
        example = f'"{open_[0]}"' if " " in open_[0] else open_[0]
        problem = (
            f"cannot tell what {listed} mean{'s' * (len(open_) == 1)}; add --label {example}=R "
            f"if that is the road, or --label {example}=N if it is a glance away"
        )
        raise table.fault(str(cells.name), (cells == open_[0]).idxmax(), problem)
    return {label: sense or AWAY for label, sense in found.items()}


def describe(senses: Mapping[str, str]) -> list[str]:
    """Which labels were taken for what, in words."""
    groups = {
        sense: [label for label in senses if senses[label] == sense]
        for sense in (ON_ROAD, AWAY, LOST)
    }
    return [f"taken for {sense}: {', '.join(found)}" for sense, found in groups.items() if found]

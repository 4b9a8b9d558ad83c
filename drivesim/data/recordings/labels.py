"""Glance labels, as people write them, to the codes of R, H, C and N."""

import re
from collections.abc import Mapping

from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import ROAD, TARGETS
from drivesim.data.recordings.layout import squeeze

# The known labels of R, H, C and N, in that order.
_WORDS = (
    ("road", "forward", "onroad", "ahead"),
    ("hud", "headup", "headupdisplay"),
    ("cluster", "instrumentcluster", "combi", "combiinstrument", "speedometer"),
    ("navigation", "nav", "navigationsystem", "navigationscreen", "centerstack", "centrestack"),
)
_ROAD_WORDS = {"road", "roadway", "forward", "fwd", "ahead", "front", "windscreen", "windshield"}
_BESIDE_ROAD_WORDS = {"on", "the", "eyes", "aoi", "view", "scene", "straight", "center", "centre"}
_BESIDE_ROAD_WORDS |= {"left", "right", "far", "near", "path", "area"}
_BESIDE_ROAD_WORDS |= {"look", "looking", "at", "to"}


def label_codes(extra: Mapping[str, str] | None = None, *, digits: bool = True) -> dict[str, int]:
    """The code of each `label_key`. The user's `extra` labels win.

    With `digits`, 0 to 3 stand for R, H, C and N, unless `extra` gives the road another number.
    """
    own = {}
    for label, target in (extra or {}).items():
        if str(target).upper() not in TARGETS:
            raise DrivesimError(f"the label {label!r} must map to R, H, C or N, not {target!r}")
        own[label_key(label)] = TARGETS.index(str(target).upper())
    codes: dict[str, int] = {}
    for code, words in enumerate(_WORDS):
        codes |= dict.fromkeys((*words, TARGETS[code].lower()), code)
    road_has_another_number = any(own.get(digit) == ROAD for digit in "123")
    if digits and not road_has_another_number:
        codes |= {str(code): code for code in range(len(TARGETS))}
    return codes | own


def label_key(label: object) -> str:
    """A label without case, spaces or punctuation. Numbers keep their sign, so -1 is not 1."""
    try:
        return f"{float(str(label).replace(',', '.')):g}"
    except ValueError:
        return squeeze(str(label))


def words_in(text: str) -> list[str]:
    """The words of `road ahead`, `road_ahead` or `RoadAhead`, in lower case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def mentions_road(label: str) -> bool:
    """Whether any word of a label is one for the road."""
    return not _ROAD_WORDS.isdisjoint(words_in(label))


def code_of(label: str, codes: Mapping[str, int]) -> int | None:
    """A label's code, or None. `Forward roadway` is the road, but `off road` is not known."""
    key = label_key(label)
    if key in codes:
        return codes[key]
    only_road_words = set(words_in(label)) <= _ROAD_WORDS | _BESIDE_ROAD_WORDS
    return ROAD if only_road_words and mentions_road(label) else None

"""Glance labels, as people write them, to the codes of R, H, C and N."""

from collections.abc import Mapping

from drivesim.core.gaze import TARGETS
from drivesim.errors import DrivesimError
from drivesim.recordings.layout import normalise

_WORDS = (
    ("road", "forward", "onroad", "ahead"),
    ("hud", "headup", "headupdisplay"),
    ("cluster", "instrumentcluster", "combi", "combiinstrument", "speedometer"),
    ("navigation", "nav", "navigationsystem", "centerstack", "centrestack"),
)


def label_codes(extra: Mapping[str, str] | None = None) -> dict[str, int]:
    """The code of each normalised label. The user's `extra` labels win."""
    codes = {
        word: code
        for code, words in enumerate(_WORDS)
        for word in (*words, TARGETS[code].lower(), str(code))
    }
    for label, target in (extra or {}).items():
        if str(target).upper() not in TARGETS:
            raise DrivesimError(f"the label {label!r} must map to R, H, C or N, not {target!r}")
        codes[label_key(label)] = TARGETS.index(str(target).upper())
    return codes


def label_key(label: object) -> str:
    """Numbers keep their sign, so that -1 is not 1."""
    try:
        return f"{float(str(label).replace(',', '.')):g}"
    except ValueError:
        return normalise(str(label).replace("(", "").replace("[", ""))

"""The gaze and display columns of a recording, from labels to codes."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from drivesim.core.gaze import HEAD_UP, NO_TASK, ROAD, TARGETS
from drivesim.core.types import Floats
from drivesim.data.recordings.labels import code_of, label_codes, label_key
from drivesim.data.recordings.layout import CODED
from drivesim.data.recordings.samples import Samples

_UNKNOWN = -1


def decode_gaze(samples: Samples, labels: Mapping[str, str]) -> None:
    """Replace labels by codes, and supply a missing display. `labels` are the user's own."""
    frame = samples.frame
    if labels and not any(name in samples.columns for name in CODED):
        raise samples.table.error("--label cannot act without a gaze; add --column gaze=HEADER")
    # A constant that the user gave is a code already.
    as_written = {
        name: frame[name] for name in CODED if name in frame and frame[name].dtype == "category"
    }
    codes = label_codes(labels)
    for name in as_written:
        frame[name] = _decoded(samples, name, codes)
    if "gaze" in as_written and "1" not in map(label_key, labels):
        _refuse_yes_or_no(samples, as_written["gaze"])
    if "gaze" in frame and "display" not in frame:
        frame["display"] = _usual_display(samples)
        samples.remarks.append("took each episode's most seen display for its task")


def _refuse_yes_or_no(samples: Samples, gaze: pd.Series) -> None:
    """A gaze of only 0 and 1 may mean "on the road or not", whereas the code 1 means H."""
    if set(gaze.unique()) - {""} != {"0", "1"}:
        return
    first = int((gaze == "1").argmax())
    if not samples.has("display") or samples["display"][first] != HEAD_UP:
        problem = "0 and 1 can mean several things; say which, as in --label 0=R --label 1=N"
        raise samples.fault("gaze", first, problem)


def _decoded(samples: Samples, name: str, codes: Mapping[str, int]) -> Floats:
    """The code of each row's label. An empty gaze is NaN, and an empty display is no task."""
    if name == "display":
        blanks: dict[str, float] = dict.fromkeys(("", "nan", "na", "none"), NO_TASK)
    else:
        blanks = dict.fromkeys(("", "nan", "na"), math.nan)
    meanings = []
    for label in samples.frame[name].cat.categories:
        code = code_of(label, codes)
        meanings.append(blanks.get(label_key(label), _UNKNOWN) if code is None else code)
    values = np.array(meanings, float)[samples[name]]
    unknown = values == _UNKNOWN
    if unknown.any():
        at = int(unknown.argmax())
        label = samples.frame[name].iloc[at]
        problem = f"unknown glance label {label!r}; map it to R, H, C or N with --label LABEL=N"
        raise samples.fault(name, at, problem)
    return values


def _usual_display(samples: Samples) -> Floats:
    """For each row, the display that its episode looks at most, or no task. `[rows]`"""
    gaze = np.nan_to_num(samples["gaze"]).astype(np.int64)
    episode = samples["episode"].astype(np.int64)
    targets = len(TARGETS)
    counts = np.bincount(targets * episode + gaze, minlength=targets * (episode.max() + 1))
    looks = counts.reshape(-1, targets)  # [episodes, targets]
    looks[:, ROAD] = 0
    return looks.argmax(axis=1)[episode].astype(float)

"""The gaze and display columns of a recording, from labels to codes."""

import math
from collections.abc import Mapping

import numpy as np

from drivesim.core.gaze import HEAD_UP, NO_TASK, ROAD, TARGETS
from drivesim.data.recordings.labels import code_of, label_codes, label_key
from drivesim.data.recordings.layout import CODED
from drivesim.data.recordings.samples import Samples


def decode_gaze(samples: Samples, labels: Mapping[str, str]) -> None:
    """Replace labels by codes, and supply a missing display. `labels` are the user's own."""
    frame, codes = samples.frame, label_codes(labels)
    written = {n: frame[n] for n in CODED if n in frame and frame[n].dtype == "category"}
    if labels and not any(name in samples.columns for name in CODED):
        raise samples.table.error("--label cannot act without a gaze; add --column gaze=HEADER")
    for name in written:
        frame[name] = _decoded(samples, name, codes)
    binary = "gaze" in written and set(written["gaze"].unique()) - {""} == {"0", "1"}
    if binary and "1" not in map(label_key, labels):
        # This may well mean "on the road or not", where the codes would say H.
        first = int((written["gaze"] == "1").argmax())
        if "display" not in frame or samples["display"][first] != HEAD_UP:
            problem = "0 and 1 can mean several things; say which, as in --label 0=R --label 1=N"
            raise samples.fault("gaze", first, problem)
    if "gaze" in frame and "display" not in frame:
        frame["display"] = _usual_display(samples)
        samples.remarks.append("took each episode's most seen display for its task")


def _decoded(samples: Samples, name: str, codes: dict[str, int]) -> np.ndarray:
    blanks = dict.fromkeys(("", "nan", "na"), NO_TASK if name == "display" else math.nan)
    blanks |= {"none": NO_TASK} if name == "display" else {}
    meanings = [
        blanks.get(label_key(label), -1) if (code := code_of(label, codes)) is None else code
        for label in samples.frame[name].cat.categories
    ]
    values = np.array(meanings, float)[samples[name]]
    if (strange := values == -1).any():
        at = int(strange.argmax())
        label = samples.frame[name].iloc[at]
        problem = f"unknown glance label {label!r}; map it to R, H, C or N with --label LABEL=N"
        raise samples.fault(name, at, problem)
    return values


def _usual_display(samples: Samples) -> np.ndarray:
    """The display that each episode looks at most, or no task."""
    gaze = np.nan_to_num(samples["gaze"]).astype(np.int64)
    episode, size = samples["episode"].astype(np.int64), len(TARGETS)
    counts = np.bincount(size * episode + gaze, minlength=size * (episode.max() + 1))
    looks = counts.reshape(-1, size)
    looks[:, ROAD] = 0
    return looks.argmax(axis=1)[episode].astype(float)

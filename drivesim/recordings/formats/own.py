"""The tidy layout, and anyone's own table mapped onto it."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from drivesim.core.gaze import HEAD_UP, NO_TASK, ROAD
from drivesim.drive import CAR_FOLLOWING, LANE_KEEPING
from drivesim.errors import DrivesimError, unknown
from drivesim.recordings import layout
from drivesim.recordings.labels import label_codes, label_key
from drivesim.recordings.samples import Samples
from drivesim.recordings.table import Table

_OPTIONAL = ("heading", "display")
_CONSTANT_HINTS = {"curvature": "0 for a straight road", "gaze": "R if the eyes never leave it"}


def _needed(present: set[str], *, whole_table: bool) -> tuple[str, ...]:
    """Only a table with nothing else in it, or mapped so by the user, is a lead profile."""
    if present & {"offset", "wheel_angle", "heading"} and not present & {"gap", "lead_speed"}:
        return tuple(name for name in layout.COLUMNS[LANE_KEEPING] if name not in _OPTIONAL)
    if whole_table and present - {"episode", "driver"} == {"time", "lead_speed"}:
        return ("lead_speed",)
    return layout.COLUMNS[CAR_FOLLOWING]


def _constant(name: str, text: str, codes: dict[str, int]) -> float:
    """The value of `--column name=VALUE` where VALUE is no column; NaN if it is no value either."""
    if name in layout.CODED:
        return NO_TASK if text.lower() == "none" else codes.get(label_key(text), math.nan)
    try:
        return float(text) if name in ("curvature", "speed") else math.nan
    except ValueError:
        return math.nan


def _decode(samples: Samples, name: str, codes: dict[str, int]) -> np.ndarray:
    labels = samples.frame[name].cat.categories
    blanks = dict.fromkeys(("", "nan", "na"), NO_TASK if name == "display" else math.nan)
    known = blanks | ({"none": NO_TASK} if name == "display" else {}) | codes
    values = np.array([known.get(label_key(label), -1) for label in labels], float)[samples[name]]
    if (strange := values == -1).any():
        at = int(strange.argmax())
        label = samples.frame[name].iloc[at]
        problem = f"unknown glance label {label!r}; map it to R, H, C or N with --label LABEL=N"
        raise samples.fault(name, at, problem)
    return values


def _refuse_binary_gaze(samples: Samples, labels: pd.Series) -> None:
    """A column of 0 and 1 may well mean "on the road or not", where the codes would say H."""
    if set(labels.unique()) - {""} == {"0", "1"}:
        first = int((labels == "1").argmax())
        if "display" not in samples.frame or samples["display"][first] != HEAD_UP:
            problem = "0 and 1 can mean several things; say which, as in --label 0=R --label 1=N"
            raise samples.fault("gaze", first, problem)


def _name_episodes(samples: Samples) -> None:
    """Make episode names unique, also where each driver counts episodes from 1."""
    frame = samples.frame
    for name in ("episode", "driver"):
        blank = (frame[name] == "").to_numpy() if name in frame else np.array([False])
        if blank.all():
            del frame[name]
        elif blank.any():
            raise samples.fault(name, int(blank.argmax()), "the cell is empty")
    if "episode" not in frame:
        frame["episode"] = (
            frame["driver"] if "driver" in frame else pd.Categorical(["0"] * len(frame))
        )
    elif "driver" in frame:
        pairs = frame[["driver", "episode"]].drop_duplicates()
        if pairs["episode"].duplicated().any():
            numbers = frame.groupby(["driver", "episode"], sort=False).ngroup().to_numpy()
            names = [f"{driver}/{episode}" for driver, episode in pairs.to_numpy()]
            frame["episode"] = pd.Categorical(names)[numbers]


def _usual_display(samples: Samples) -> np.ndarray:
    """The display that each episode looks at most, or no task."""
    gaze = np.nan_to_num(samples["gaze"]).astype(np.int64)
    episode = samples["episode"].astype(np.int64)
    looks = np.bincount(4 * episode + gaze, minlength=4 * (episode.max() + 1)).reshape(-1, 4)
    looks[:, ROAD] = 0
    return looks.argmax(axis=1)[episode].astype(float)


def read(
    table: Table, columns: Mapping[str, str], units: Mapping[str, str], labels: Mapping[str, str]
) -> Samples:
    codes = label_codes(labels)
    headers = {name: name for name in layout.NAMES if table.has(name)}
    constants = {}
    for name, header in columns.items():
        if name not in layout.NAMES:
            raise unknown("column", name, layout.NAMES)
        headers[name] = header = str(header)
        if not table.has(header) and math.isfinite(value := _constant(name, header, codes)):
            constants[name] = value
    needed = _needed(
        set(headers),
        whole_table="lead_speed" in columns or sum(map(bool, table.header)) == len(headers),
    )
    for name in ("time", *needed):
        if name not in headers:
            hint = f", or {name}={_CONSTANT_HINTS[name]}" if name in _CONSTANT_HINTS else ""
            raise DrivesimError(
                f"{table.name}: no column {name!r} among {table.listing or 'unnamed columns'}; "
                f"name it with --column {name}=HEADER{hint}"
            )
    optional = _OPTIONAL if "offset" in needed else layout.CODED if "gaze" in headers else ()
    wanted = [n for n in ("episode", "driver", "time", *needed, *optional) if n in headers]
    loaded = [name for name in wanted if name not in constants]
    numeric = [name for name in loaded if name in layout.UNITS]
    raw = table.load(
        [headers[n] for n in numeric], [headers[n] for n in loaded if n not in numeric]
    )
    frame = pd.DataFrame({name: constants.get(name, raw.get(headers[name])) for name in wanted})
    samples = Samples(table, "table", frame, headers)

    in_headers = {n: layout.unit_in(table.header[table.find(headers[n]) or 0]) for n in numeric}
    for name, unit in (in_headers | dict(units)).items():
        try:
            factor = 1.0 if unit is None else layout.to_si(name, unit)
        except DrivesimError as error:
            raise DrivesimError(f"{table.name}: {error}") from None
        if name not in frame:
            raise DrivesimError(f"{table.name}: there is no {name} column for the unit {unit!r}")
        frame[name] *= factor
    if "display" in loaded and (frame["display"] == "").all():
        del frame["display"]
    for name in set(layout.CODED) & set(loaded) & set(frame):
        frame[name] = _decode(samples, name, codes)
    if "gaze" in loaded and not labels:
        _refuse_binary_gaze(samples, raw[headers["gaze"]])
    _name_episodes(samples)
    if "gaze" in frame and "display" not in frame:
        frame["display"] = _usual_display(samples)
        samples.remarks.append("took each episode's most seen display for its task")
    return samples

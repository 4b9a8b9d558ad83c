"""The tidy layout, and anyone's own table mapped onto it."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import NO_TASK
from drivesim.core.outline import Outline
from drivesim.data.recordings import layout
from drivesim.data.recordings.gaze import decode_gaze
from drivesim.data.recordings.labels import code_of, label_codes
from drivesim.data.recordings.mapping import GAP_PARTS, Plan, plan_for
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table
from drivesim.data.recordings.units import to_si, unit_in

FORMAT = "table"
_TEXTS = ("episode", "driver", *layout.CODED)
_STEADY = ("curvature", "speed", "lane_width", "lead_length")  # may be given as a constant


def _constant(name: str, text: str, labels: Mapping[str, str]) -> float | None:
    """The value of `--column name=VALUE`, if VALUE is one."""
    if name in layout.CODED:
        return NO_TASK if text.lower() == "none" else code_of(text, label_codes(labels))
    try:
        return float(text) if name in _STEADY and math.isfinite(float(text)) else None
    except ValueError:
        return None


def _load(table: Table, plan: Plan, labels: Mapping[str, str]) -> pd.DataFrame:
    constants = {
        name: value
        for name, header in plan.headers.items()
        if not table.has(header) and (value := _constant(name, header, labels)) is not None
    }
    loaded = {name: header for name, header in plan.headers.items() if name not in constants}
    raw = table.load(
        list(dict.fromkeys(header for name, header in loaded.items() if name not in _TEXTS)),
        list(dict.fromkeys(header for name, header in loaded.items() if name in _TEXTS)),
        clocks=[plan.headers["time"]],
    )
    return pd.DataFrame({name: raw[header] for name, header in loaded.items()} | constants)


def _blank(column: pd.Series) -> pd.Series:
    return column == "" if column.dtype == "category" else column.isna()


def _empty_columns(frame: pd.DataFrame, plan: Plan) -> list[str]:
    """Those without a value, and a lead's if there never is one but other things were measured."""
    lead = [name for name in ("gap", "lead_speed") if name in frame]
    others = {*frame, *plan.left_out} - set(lead)
    if "gap" in frame and not (frame["gap"] > 0).any() and layout.scenario_of(others):
        return lead
    return [name for name in frame if _blank(frame[name]).all()]


def _convert(samples: Samples, units: Mapping[str, str], left_out: list[str]) -> None:
    """To SI. The user's `units` win over those in the headers."""
    frame, table = samples.frame, samples.table
    in_file = {n: table.spelling(h) for n, h in samples.headers.items() if table.has(h)}
    stated = {n: unit for n, header in in_file.items() if (unit := unit_in(header, n))}
    stated |= {name: unit for name, unit in units.items() if name not in left_out}
    if "gap" not in frame and set(GAP_PARTS) <= set(frame):
        # One unit serves all the lengths in the file that state none.
        shared = stated.pop("gap", None) or stated.get("position") or stated.get("lead_position")
        stated = {name: shared for name in GAP_PARTS if shared and name in in_file} | stated
    for name, unit in stated.items():
        try:
            factor = to_si(name, unit)
        except DrivesimError as error:
            raise DrivesimError(f"{table.name}: {error}") from None
        if name not in frame:
            raise DrivesimError(f"{table.name}: there is no {name} column for the unit {unit!r}")
        frame[name] *= factor


def _name_episodes(samples: Samples) -> None:
    """Make episode names unique, also where each driver counts episodes from 1."""
    frame = samples.frame
    for name in ("episode", "driver"):
        if name in frame and (blank := (frame[name] == "").to_numpy()).any():
            raise samples.fault(name, int(blank.argmax()), "the cell is empty")
    if "episode" not in frame:
        frame["episode"] = (
            frame["driver"] if "driver" in frame else pd.Categorical(["0"] * len(frame))
        )
    elif "driver" in frame:
        pairs = frame[["driver", "episode"]].drop_duplicates()
        if pairs["episode"].duplicated().any():
            numbers = frame.groupby(["driver", "episode"], sort=False, observed=True).ngroup()
            names = [f"{driver}/{episode}" for driver, episode in pairs.to_numpy()]
            frame["episode"] = pd.Categorical(names)[numbers.to_numpy()]


def _gap_from_positions(samples: Samples) -> None:
    """Positions are the front bumpers', along a road that may count up or down."""
    frame = samples.frame
    ahead = frame.pop("lead_position") - frame.pop("position")
    direction = np.sign(ahead.groupby(samples["episode"]).transform("median"))
    frame["gap"] = ahead * direction - frame.pop("lead_length")
    samples.headers["gap"] = samples.headers["lead_position"]
    samples.remarks.append("took the gap from the two positions, less the lead's length")


def read(
    table: Table,
    columns: Mapping[str, str],
    units: Mapping[str, str],
    labels: Mapping[str, str],
    wanted: str | None,
) -> tuple[Samples, type[Outline]]:
    """A table's samples in SI units, and its scenario. The arguments are `read_recording`'s."""
    empty: list[str] = []
    while True:  # without its empty columns, a table may be of another scenario
        plan = plan_for(table, columns, wanted, empty)
        frame = _load(table, plan, labels)
        if not (found := _empty_columns(frame, plan)):
            break
        empty += found
    samples = Samples(table, FORMAT, frame, plan.headers, lossy=bool(plan.left_out))
    if plan.left_out:
        samples.remarks.append(
            f"left out the columns {', '.join(plan.left_out)}, which this kind of recording lacks"
        )
    if empty:
        samples.remarks.append(f"left out the empty columns {', '.join(empty)}")
    _convert(samples, units, plan.left_out + empty)
    if "episode" in frame and (nameless := _blank(frame["episode"])).any():
        unmeasured = pd.concat([_blank(frame[n]) for n in samples.measured], axis=1).all(axis=1)
        samples.drop(nameless & unmeasured, "with only a time")
        samples.frame = samples.frame.copy()
    _name_episodes(samples)
    if "gap" not in frame and set(GAP_PARTS) <= set(frame):
        _gap_from_positions(samples)
    decode_gaze(samples, labels)
    return samples, plan.scenario

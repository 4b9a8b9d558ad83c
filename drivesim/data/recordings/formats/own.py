"""The tidy layout, and anyone's own table mapped onto it."""

import numpy as np
import pandas as pd

from drivesim.core.gaze import NO_TASK
from drivesim.core.outline import Outline
from drivesim.data.recordings import layout
from drivesim.data.recordings.cells import is_blank
from drivesim.data.recordings.columns import Columns
from drivesim.data.recordings.constants import settle_constants, take_starts
from drivesim.data.recordings.gaze import decode_gaze
from drivesim.data.recordings.hints import Hints
from drivesim.data.recordings.labels import code_of, label_codes
from drivesim.data.recordings.mapping import GAP_PARTS, POSITIONS, Plan, plan_for
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table

NAME = "table"
_TEXTS = ("episode", "driver", "car", *layout.CODED)
# The first unit that is stated for a source also serves the takers that state none.
_SHARED_UNITS = ((("gap", *POSITIONS), GAP_PARTS), (("lead_speed",), ("start_speed",)))
_MAY_BE_CONSTANT = (
    "curvature",
    "speed",
    "lane_width",
    "lead_length",
    *layout.MASSES,
    *layout.STARTS,
)


def read(table: Table, hints: Hints, wanted: str | None) -> tuple[Samples, type[Outline]]:
    """A table's samples in SI units, and its scenario, which is the `wanted` one if that fits."""
    empty: list[str] = []
    while True:  # Without its empty columns, a table may belong to another scenario.
        plan = plan_for(table, hints, wanted, empty)
        frame = _load(plan.columns)
        newly_empty = _empty_columns(frame, plan)
        if not newly_empty:
            break
        empty += newly_empty
    samples = Samples(plan.columns, NAME, frame)
    if plan.left_out:
        samples.remarks.append(
            f"left out the columns {', '.join(plan.left_out)}, which this kind of recording lacks"
        )
    if empty:
        samples.remarks.append(f"left out the empty columns {', '.join(empty)}")
    _convert(plan.columns, frame)
    if "car" in frame:
        _number_cars(samples)
    if plan.columns.counts_rows:
        groups = [name for name in ("driver", "episode", "car") if name in frame]
        frame["time"] = plan.columns.times_of_rows(frame, groups)
    _drop_bare_times(samples)
    _name_episodes(samples)
    if "car" in frame:
        _part_platoons(samples)
    if "lead_length" in frame:
        _subtract_lead_length(samples)
    take_starts(samples)
    settle_constants(samples)
    decode_gaze(samples, hints.labels)
    return samples, plan.scenario


def _load(columns: Columns) -> pd.DataFrame:
    columns.allow_constants(*(name for name in _MAY_BE_CONSTANT if name in columns))
    for name in layout.CODED:
        if name not in columns or columns.table.has(columns.headers[name]):
            continue
        label = columns.headers[name]
        if label.lower() == "none":
            columns.constants[name] = NO_TASK
        elif (code := code_of(label, label_codes(columns.hints.labels))) is not None:
            columns.constants[name] = code
    return columns.load(_TEXTS)


def _empty_columns(frame: pd.DataFrame, plan: Plan) -> list[str]:
    """The columns without a value. A lead's columns count too if the car never has a lead."""
    lead = [name for name in ("gap", "lead_speed") if name in frame]
    others = {*frame, *plan.left_out} - set(lead)
    if "gap" in frame and not (frame["gap"] > 0).any() and layout.scenario_of(others):
        return lead
    # An empty column of weights is a mistake, which gets an error of its own.
    return [name for name in frame if name != "weight" and is_blank(frame[name]).all()]


def _convert(columns: Columns, frame: pd.DataFrame) -> None:
    """Bring the columns to SI. Related columns share a unit unless they state their own."""
    columns.find_units({"gap": GAP_PARTS})
    for sources, takers in _SHARED_UNITS:
        stated = [columns.units[name] for name in sources if name in columns.units]
        for name in takers:
            if stated and name in columns and name not in columns.constants:
                columns.units.setdefault(name, stated[0])
    columns.convert(frame)


def _drop_bare_times(samples: Samples) -> None:
    """A logger's clock may run on between episodes."""
    frame = samples.frame
    if "episode" not in frame or not is_blank(frame["episode"]).any():
        return
    blank = pd.concat([is_blank(frame[name]) for name in ("episode", *samples.measured)], axis=1)
    samples.drop(blank.all(axis=1), "with only a time")


def _has_driver_per_car(frame: pd.DataFrame) -> bool:
    """Whether the drivers of one episode are the different people in one platoon's cars."""
    if "car" not in frame:
        return False
    keys = [name for name in ("episode", "car") if name in frame]
    return bool(frame.groupby(keys, observed=True)["driver"].nunique().max() == 1)


def _name_episodes(samples: Samples) -> None:
    """Make episode names unique, also where each driver counts episodes from 1."""
    frame = samples.frame
    for name in ("episode", "driver"):
        if name in frame and is_blank(frame[name]).any():
            raise samples.fault(name, int(is_blank(frame[name]).argmax()), "the cell is empty")
    drivers_part_episodes = "driver" in frame and not _has_driver_per_car(frame)
    if "episode" not in frame and drivers_part_episodes:
        frame["episode"] = frame["driver"]
    elif "episode" not in frame:
        frame["episode"] = pd.Categorical.from_codes(np.zeros(len(frame), np.int8), ["0"])
    elif drivers_part_episodes:
        pairs = frame[["driver", "episode"]].drop_duplicates()
        if pairs["episode"].duplicated().any():
            numbers = frame.groupby(["driver", "episode"], sort=False, observed=True).ngroup()
            names = [f"{driver}/{episode}" for driver, episode in pairs.to_numpy()]
            frame["episode"] = pd.Categorical(names)[numbers.to_numpy()]


def _number_cars(samples: Samples) -> None:
    """Keep the column `car` if it numbers the places in a platoon. It may also name a make."""
    labels = samples.frame["car"].cat
    numbers = pd.to_numeric(labels.categories.str.replace(",", "."), errors="coerce").to_numpy(
        float
    )
    places = numbers[labels.codes]
    is_place = (places >= 1) & (places % 1 == 0)
    if is_place.all():
        samples.frame["car"] = places.astype(np.int64)
    elif is_place.any() or samples.columns.is_named("car"):
        problem = "a car's place is a whole number, where 1 follows the lead and 2 follows car 1"
        raise samples.fault("car", int((~is_place).argmax()), f"{problem}; or add --column car=")
    else:
        del samples.frame["car"]
        samples.remarks.append("left out the column car, which does not number a platoon's cars")


def _part_platoons(samples: Samples) -> None:
    """Make each car of a platoon an episode of its own, named as in `run/car2`."""
    frame = samples.frame
    pairs = frame[["episode", "car"]].drop_duplicates()
    if pairs["episode"].duplicated().any():
        numbers = frame.groupby(["episode", "car"], sort=False, observed=True).ngroup()
        names = [f"{episode}/car{car}" for episode, car in pairs.to_numpy()]
        frame["episode"] = pd.Categorical(names)[numbers.to_numpy()]


def _subtract_lead_length(samples: Samples) -> None:
    """Turn the distance between the two front bumpers into the gap."""
    frame = samples.frame
    lead_length = frame.pop("lead_length")
    if "gap" in frame:
        frame["gap"] -= lead_length
        samples.remarks.append("took the lead's length off the gap, which ran from front to front")
        return
    ahead = frame.pop("lead_position") - frame.pop("position")
    # Positions along a road may count up or down.
    direction = np.sign(ahead.groupby(samples["episode"]).transform("median"))
    frame["gap"] = ahead * direction - lead_length
    samples.derived_from["gap"] = "lead_position"
    samples.remarks.append("took the gap from the two positions, less the lead's length")

"""OpenACC platoons: car n follows car n − 1 at the bumper-to-bumper spacing IVS(n − 1)."""

import re

import pandas as pd

from drivesim.data.recordings.columns import Columns
from drivesim.data.recordings.layout import normalise
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table

NAME = "OpenACC"
_CARS = range(1, 31)
SPELLINGS = {"time": ["Time"]} | {
    f"{prefix.lower()}{car}": [f"{prefix}{car}"]
    for prefix in ("Speed", "IVS", "Driver")
    for car in _CARS
}
SIGNATURE = ("Time", *(f"{prefix}{car}" for prefix in ("Speed", "IVS") for car in _CARS))

# Who drove a car in one row.
_HUMAN = "human"
_ACC = "acc"
_NOT_GIVEN = ""


def recognises(table: Table) -> bool:
    """Whether the table has a platoon's numbered speeds and spacings."""
    headers = [normalise(header) for header in table.header]
    has_speed = any(re.fullmatch(r"speed\d+", header) for header in headers)
    return has_speed and any(re.fullmatch(r"ivs\d+", header) for header in headers)


def read(columns: Columns) -> Samples:
    """Every pair whose columns are there: the human stretches, or with `--acc` the automated."""
    table = columns.table
    with_speed = {car for car in _CARS if f"speed{car}" in columns}
    with_gap = {car + 1 for car in _CARS if f"ivs{car}" in columns}
    followers = sorted(car for car in with_speed & with_gap if car - 1 in with_speed)
    if not followers:
        raise table.error(
            "no pair of cars is whole; car 2 needs Speed1, Speed2 and IVS1, and so on, but there "
            f"are {table.listing}; name others as in --column speed2=HEADER"
        )
    speeds = [f"speed{number}" for car in followers for number in (car - 1, car)]
    gaps = [f"ivs{car - 1}" for car in followers]
    drivers = [f"driver{car}" for car in followers]
    unused = [name for name in columns.headers if name not in ("time", *speeds, *gaps, *drivers)]
    columns.leave_out(unused, "that car is in no whole pair")
    columns.settle_time()
    platoon = columns.load(texts=drivers)
    columns.find_units({"speed": speeds, "gap": gaps})
    columns.convert(platoon)
    if columns.counts_rows:
        platoon["time"] = columns.times_of_rows(platoon)

    frame = pd.concat(_pair(platoon, car, _declared_driver(table)) for car in followers)
    frame = frame.astype({"episode": "category", "driver": "category"})
    samples = Samples(columns, NAME, frame, crash_free=True)
    if len(followers) > 1:
        samples.remarks.append("each row of the file counts once for each follower")
    if unpaired := sorted((with_speed | with_gap) - {*followers, min(with_speed)}):
        cars = ", ".join(f"car {car}" for car in unpaired)
        samples.remarks.append(f"left out as followers for want of a speed or a spacing: {cars}")
    _keep_wanted(samples, columns.hints.acc)
    return samples


def _declared_driver(table: Table) -> str:
    """Who drove, according to the `ACC` line above the header."""
    for row in table.preamble:
        cells = [cell.strip() for cell in row if cell.strip()]
        if len(cells) > 1 and normalise(cells[0]) == _ACC:
            flag = re.sub(r"[.,]0+$", "", cells[1])
            return {"0": _HUMAN, "1": _ACC}.get(flag, _NOT_GIVEN)
    return _NOT_GIVEN


def _pair(platoon: pd.DataFrame, car: int, declared: str) -> pd.DataFrame:
    """The rows of one follower, with a column `mode` that says who drove it."""
    pair = platoon[["time", f"ivs{car - 1}", f"speed{car}", f"speed{car - 1}"]]
    pair = pair.set_axis(["time", "gap", "speed", "lead_speed"], axis=1)
    mode = declared
    per_row = platoon.get(f"driver{car}")
    if per_row is not None and (per_row != "").any():
        mode = (
            per_row.map(normalise)
            .astype(str)
            .replace({"manual": _HUMAN, "": declared or "neither"})
        )
    return pair.assign(episode=f"car{car}", driver=f"car{car}", car=car - 1, mode=mode)


def _keep_wanted(samples: Samples, acc: bool) -> None:
    """A car with an unknown driver passes only as automated, so none is fitted as a person."""
    not_given = samples.frame["mode"] == _NOT_GIVEN
    names = samples.frame["driver"][not_given].unique()
    cars = ", ".join(name.replace("car", "car ") for name in names)
    if cars and acc:
        samples.remarks.append(f"the file does not say who drove {cars}; taken to be ACC")
    elif cars and not (samples.frame["mode"] == _HUMAN).any():
        raise samples.table.error(
            f"cannot tell who drove {cars}; add --acc if it was ACC, "
            "or put the line ACC,0 above the header if people drove"
        )
    else:
        samples.drop(not_given, f"of {cars}, whose driver is not given (add --acc for those)")
    understood = samples.frame["mode"].isin([_HUMAN, _ACC, _NOT_GIVEN])
    samples.drop(~understood, "marked neither Human nor ACC")
    if acc:
        human = samples.frame["mode"] == _HUMAN
        samples.drop(human, "driven by a person (leave out --acc for those)")
    else:
        samples.drop(samples.frame["mode"] == _ACC, "driven by ACC (add --acc for those)")
    samples.frame = samples.frame.drop(columns="mode")

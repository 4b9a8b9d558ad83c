"""OpenACC platoons: car n follows car n − 1 at the bumper-to-bumper spacing IVS(n − 1)."""

import re

import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.data.recordings.layout import normalise
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table

SIGNATURE = ("Time", *(f"{name}{n}" for name in ("Speed", "IVS") for n in range(1, 13)))
_HUMAN, _ACC, _UNTOLD = "human", "acc", ""


def _cars(table: Table, prefix: str) -> set[int]:
    found = (re.fullmatch(rf"{prefix}(\d+)", normalise(cell)) for cell in table.header)
    return {int(match[1]) for match in found if match}


def recognises(table: Table) -> bool:
    """Whether the table has a platoon's numbered speeds and spacings."""
    return table.has("Time") and bool(_cars(table, "speed") and _cars(table, "ivs"))


def _declared_driver(table: Table) -> str:
    """Who drove, according to the metadata's ACC line."""
    for row in table.preamble:
        cells = [cell.strip() for cell in row if cell.strip()]
        if len(cells) > 1 and normalise(cells[0]) == "acc":
            return {"0": _HUMAN, "1": _ACC}.get(re.sub(r"[.,]0+$", "", cells[1]), _UNTOLD)
    return _UNTOLD


def _pair(raw: pd.DataFrame, car: int, declared: str) -> pd.DataFrame:
    pair = raw[["Time", f"IVS{car - 1}", f"Speed{car}", f"Speed{car - 1}"]]
    pair = pair.set_axis(["time", "gap", "speed", "lead_speed"], axis=1)
    mode, told = declared, raw.get(f"Driver{car}")
    if told is not None and (told != "").any():
        mode = told.str.lower().replace({"manual": _HUMAN, "": declared or "neither"})
    return pair.assign(episode=f"car{car}", driver=f"car{car}", mode=mode)


def _keep_wanted(samples: Samples, acc: bool) -> None:
    """Cars of unknown driver pass only for automated ones, so that none is fitted as a person."""
    untold = samples.frame["mode"] == _UNTOLD
    cars = ", ".join(f"car {car[3:]}" for car in samples.frame["driver"][untold].unique())
    if cars and acc:
        samples.remarks.append(f"the file does not say who drove {cars}; taken to be ACC")
    elif cars and not (samples.frame["mode"] == _HUMAN).any():
        raise DrivesimError(
            f"{samples.table.name}: cannot tell who drove {cars}; add --acc if it was ACC, "
            "or put the line ACC,0 above the header if people drove"
        )
    else:
        samples.drop(untold, f"of {cars}, whose driver is not given (add --acc for those)")
    samples.drop(
        ~samples.frame["mode"].isin([_HUMAN, _ACC, _UNTOLD]), "marked neither Human nor ACC"
    )
    if acc:
        human = samples.frame["mode"] == _HUMAN
        samples.drop(human, "driven by a person (leave out --acc for those)")
    else:
        samples.drop(samples.frame["mode"] == _ACC, "driven by ACC (add --acc for those)")
    samples.frame = samples.frame.drop(columns="mode")


def read(table: Table, acc: bool) -> Samples:
    """Every pair whose columns are there: the automated stretches if `acc`, else the human ones."""
    speeds, spaced = _cars(table, "speed"), {n + 1 for n in _cars(table, "ivs")}
    followers = sorted(n for n in speeds & spaced if n - 1 in speeds)
    if not followers:
        raise DrivesimError(
            f"{table.name}: no pair of cars is whole; car 2 needs Speed1, Speed2 and IVS1, and "
            f"so on, but there are {table.listing}"
        )
    numbers = [name for n in followers for name in (f"Speed{n - 1}", f"Speed{n}", f"IVS{n - 1}")]
    drivers = [f"Driver{n}" for n in followers if table.has(f"Driver{n}")]
    raw = table.load(["Time", *dict.fromkeys(numbers)], drivers, clocks=["Time"])
    frame = pd.concat(_pair(raw, car, _declared_driver(table)) for car in followers)
    frame = frame.astype({"episode": "category", "driver": "category"})
    headers = {"gap": "IVS", "lead_speed": "Speed"}
    samples = Samples(table, "OpenACC", frame, headers, crash_free=True)
    if unpaired := sorted((speeds | spaced) - {*followers, min(speeds)}):
        cars = ", ".join(f"car {n}" for n in unpaired)
        samples.remarks.append(f"left out as followers for want of a speed or a spacing: {cars}")
        samples.lossy = True
    _keep_wanted(samples, acc)
    return samples

"""OpenACC platoons: car n follows car n − 1 at the bumper-to-bumper spacing IVS(n − 1)."""

import itertools

import pandas as pd

from drivesim.errors import DrivesimError
from drivesim.recordings.layout import normalise
from drivesim.recordings.samples import Samples
from drivesim.recordings.table import Table

SIGNATURE = ("Time", "Speed1", "Speed2", "IVS1")


def _declared_driver(table: Table, car: int) -> str:
    """Who drove, according to the metadata's ACC line."""
    for row in table.preamble:
        cells = [cell.strip() for cell in row if cell.strip()]
        if len(cells) > 1 and normalise(cells[0]) == "acc" and cells[1] in ("0", "1"):
            return ("human", "acc")[int(cells[1])]
    raise DrivesimError(
        f"{table.name}: cannot tell who drove car {car}: there is no column Driver{car}, and no "
        "line ACC,0 or ACC,1 above the header"
    )


def read(table: Table, acc: bool) -> Samples:
    followers = list(
        itertools.takewhile(lambda n: table.has(f"Speed{n}", f"IVS{n - 1}"), itertools.count(2))
    )
    numbers = [
        "Time",
        "Speed1",
        *(f"Speed{n}" for n in followers),
        *(f"IVS{n - 1}" for n in followers),
    ]
    raw = table.load(numbers, [f"Driver{n}" for n in followers if table.has(f"Driver{n}")])
    pairs = []
    for car in followers:
        column = f"Driver{car}"
        mode = raw[column].str.lower() if column in raw else _declared_driver(table, car)
        pair = raw[["Time", f"IVS{car - 1}", f"Speed{car}", f"Speed{car - 1}"]]
        pair = pair.set_axis(["time", "gap", "speed", "lead_speed"], axis=1)
        pairs.append(pair.assign(episode=f"car{car}", driver=f"car{car}", mode=mode))
    frame = pd.concat(pairs).astype({"episode": "category", "driver": "category"})
    mode = frame.pop("mode")
    samples = Samples(table, "OpenACC", frame, {"gap": "IVS", "lead_speed": "Speed"})
    known = mode.isin(["human", "acc"]).to_numpy()
    samples.drop(~known, "marked neither Human nor ACC")
    if acc:
        samples.drop(mode[known] != "acc", "driven by a person (leave out --acc for those)")
    else:
        samples.drop(mode[known] != "human", "driven by ACC (add --acc for those)")
    return samples

"""NGSIM trajectories: feet or metres, 10 Hz, with the headway from front to front."""

from functools import reduce

import numpy as np
import pandas as pd

from drivesim.core.longitudinal import CAR_LENGTH
from drivesim.core.types import Flags, Floats, Ints
from drivesim.data.recordings.columns import Columns
from drivesim.data.recordings.formats import tracks
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.table import Table
from drivesim.data.recordings.units import FOOT

NAME = "NGSIM"
SIGNATURE = ("Vehicle_ID", "Frame_ID", "v_Vel", "Space_Headway")
SPELLINGS = {
    "vehicle": ["Vehicle_ID", "v_ID"],
    "time": ["Frame_ID"],
    "speed": ["v_Vel"],
    "headway": ["Space_Headway", "Space_Hdwy"],
    "leader": ["Preceding", "Preceeding"],
    "length": ["v_Length"],
    "lane": ["Lane_ID"],
    "class": ["v_Class"],
    "clock": ["Global_Time"],
    "site": ["Location"],
    # Extracts of pairs add these, since they lack the leaders' own rows.
    "lead_length": ["lead_length", "leader_length", "preceding_length", "preceding_vehicle_length"],
    "lead_speed": ["lead_speed", "leader_speed", "preceding_vehicle_velocity"],
    "gap": [],
}

_FIRST = (
    "Vehicle_ID Frame_ID Total_Frames Global_Time Local_X Local_Y Global_X Global_Y v_Length "
    "v_Width v_Class v_Vel v_Acc Lane_ID"
)
_STREETS = "O_Zone D_Zone Int_ID Section_ID Direction Movement"
_LAST = "Preceding Following Space_Headway Time_Headway"
HEADERLESS = {18: f"{_FIRST} {_LAST}".split(), 24: f"{_FIRST} {_STREETS} {_LAST}".split()}
"""The columns of the published text files, by their count."""

_RATE = 10  # Hz
_WINDOW = 21  # samples of the Savitzky–Golay filter
_PERIODS_APART = 0.5  # s; Peachtree's two clocks differ by only 11.7 s.
_CAR_CLASS = 2
_LONGEST_CAR = 8.0  # The usual car is shorter than this in metres, and longer in feet.
_DISTANCES = ("gap", "headway")
_SPEEDS = ("speed", "lead_speed")


def recognises(table: Table) -> bool:
    """Whether the table has NGSIM's headers, or the shape of NGSIM's text files."""
    if table.why_numbered:
        return len(table.header) in HEADERLESS
    return tracks.has_signature(table, SIGNATURE)


def name_columns(table: Table) -> None:
    """Give a text file without a header the published names of its columns."""
    if table.why_numbered:
        table.header = HEADERLESS[len(table.header)]
        table.why_numbered = None


def read(columns: Columns) -> Samples:
    """Each car behind its `Preceding`, whether or not the file has that leader's own rows."""
    columns.table.grouped_digits = True
    columns.require("vehicle", "time", "speed")
    _choose_source_of_gap(columns)
    columns.allow_constants("lead_length")
    shared_units = {"gap": ["headway"], "speed": ["lead_speed"], "lead_length": ["length"]}
    if "lead_length" in columns:
        del shared_units["lead_length"]
    frame = tracks.load(columns, _RATE, texts=["site"], shared_units=shared_units)
    derived_from = {"gap": "gap" if "gap" in columns else "headway"}
    samples = Samples(columns, NAME, frame, derived_from=derived_from, crash_free=True)
    _fill_in_units(samples)
    columns.convert(frame)
    frame["scene"] = _scenes(frame)
    samples.frame = frame.drop(columns=["clock", "class", "site"], errors="ignore")
    tracks.sort_tracks(samples)

    distance = samples["gap"] if "gap" in columns else samples["headway"]
    has_leader = distance > 0
    ahead = np.full(len(distance), -1)
    if "leader" in columns:
        has_leader &= samples["leader"] > 0
        ahead = tracks.leader_rows(samples)
    gap = distance
    if "gap" not in columns:
        gap = distance - _lead_lengths(samples, has_leader)
    lead_speed = np.where(ahead >= 0, samples["speed"][ahead], np.nan)
    if "lead_speed" in columns:
        lead_speed = np.where(np.isnan(samples["lead_speed"]), lead_speed, samples["lead_speed"])
    samples.derives_lead_speed = bool(np.isnan(lead_speed[has_leader]).any())
    tracks.pair_up(samples, has_leader, gap, lead_speed)
    return samples


def _choose_source_of_gap(columns: Columns) -> None:
    """Keep either a `headway` from front to front, or a `gap` from bumper to bumper.

    The column that the user names as the gap is a headway if it is NGSIM's own headway, or if the
    user names the lead's length too.
    """
    if "gap" not in columns:
        columns.require("headway")
        return
    columns.leave_out(["headway"], "the gap has a column of its own")
    table = columns.table
    own_headways = [table.positions(header) for header in SPELLINGS["headway"] if table.has(header)]
    if columns.is_named("lead_length") or table.positions(columns.headers["gap"]) in own_headways:
        columns.headers["headway"] = columns.headers.pop("gap")
    else:
        columns.headers.pop("lead_length", None)


def _fill_in_units(samples: Samples) -> None:
    """The original is in feet and many copies are in metres, which the size of the cars tells."""
    columns, frame = samples.columns, samples.frame
    stated = dict(columns.units)
    length_unit = None
    if "length" in columns:
        cars = frame["length"]
        if "class" in frame and (frame["class"] == _CAR_CLASS).any():
            cars = cars[frame["class"] == _CAR_CLASS]
        length_unit = stated.get("length", "m" if cars.median() < _LONGEST_CAR else "ft")
        if length_unit == "m" and stated.keys() <= {"time"}:
            samples.remarks.append(
                f"took the file to be in metres, as its cars are {cars.median():.1f} long"
            )
    # Distances and speeds share a system of units, unless the unit of each is stated.
    systems = {1.0: "m", FOOT: "ft"}
    factors = [columns.factor(name) for name in (*_DISTANCES, *_SPEEDS) if name in stated]
    system = next((systems[factor] for factor in factors if factor in systems), length_unit)
    if system is None or system not in systems.values():
        raise columns.table.error(
            "this is NGSIM without the cars' lengths, which tell feet from metres; add "
            "--unit gap=ft if it is in feet like the original, or else --unit gap=m"
        )
    defaults = dict.fromkeys(_DISTANCES, system)
    defaults |= dict.fromkeys(_SPEEDS, stated.get("speed", f"{system}/s"))
    defaults |= dict.fromkeys(("length", "lead_length"), length_unit or system)
    for name, unit in defaults.items():
        if name in columns and name not in columns.constants:
            columns.units.setdefault(name, unit)


def _periods(frame: pd.DataFrame) -> Ints:
    """A number per row for its period of recording, which has one clock time for frame 0."""
    if "clock" not in frame:
        return np.zeros(len(frame), np.int64)
    clock = frame["clock"].fillna(0)
    time = frame["time"].fillna(0)
    clock_seconds = clock if (clock % 1).any() else clock / 1000
    origin = (clock_seconds - time).round(1)
    # A spreadsheet rounds the clock to a constant, and the origin then moves with every frame.
    steps = np.diff(np.unique(time))
    apart = _PERIODS_APART + (steps.min() if len(steps) else 0)
    distinct = np.unique(origin)
    return np.searchsorted(distinct[1:][np.diff(distinct) > apart], origin, side="right")


def _scenes(frame: pd.DataFrame) -> Ints:
    """A number per row for its site and period, because vehicle ids repeat between those."""
    period = _periods(frame)
    site = frame["site"].cat.codes.to_numpy(np.int64) if "site" in frame else 0
    return np.unique(site * (period.max() + 1) + period, return_inverse=True)[1] + 1


def _lead_lengths(samples: Samples, has_leader: Flags) -> Floats:
    """Each row's leader's length (m), from its column, from the leader's rows, or a usual car's."""
    frame = samples.frame
    if "lead_length" in samples.columns.constants:
        return samples["lead_length"]
    lengths = np.full(len(frame), np.nan)
    if "length" in frame and "leader" in frame:
        by_vehicle = frame.groupby(["scene", "vehicle"])["length"].first()
        leaders = pd.MultiIndex.from_frame(frame[["scene", "leader"]])
        lengths = by_vehicle.reindex(leaders).to_numpy()
    if "lead_length" in frame:
        lengths = np.where(samples["lead_length"] > 0, samples["lead_length"], lengths)
    if unknown := int((np.isnan(lengths) & has_leader).sum()):
        samples.remarks.append(
            f"took the leader to be {CAR_LENGTH} m long in {unknown:,} rows, as the file lacks its "
            "rows; if a column has its length, add --column lead_length=HEADER"
        )
    return np.nan_to_num(lengths, nan=CAR_LENGTH)


def smooth(samples: Samples) -> None:
    """Fit a parabola over 2 s around each sample, within each piece."""
    from scipy.signal import savgol_coeffs

    # Row j gives the fit at the window's j-th sample. Rows off the middle serve a piece's ends.
    weights = np.array([savgol_coeffs(_WINDOW, 2, pos=j, use="dot") for j in range(_WINDOW)])
    first, last = samples.ends()
    here = np.arange(len(first))
    start = np.clip(here - _WINDOW // 2, first, last + 1 - _WINDOW)
    narrowest = reduce(np.minimum, (samples["gap"][start + n] for n in range(_WINDOW)))
    for name in samples.measured:
        values = samples[name]
        samples.frame[name] = sum(
            weights[here - start, n] * values[start + n] for n in range(_WINDOW)
        )
    # A parabola overshoots at a sharp turn, and could close a gap that stayed open.
    samples.frame["gap"] = np.maximum(samples["gap"], narrowest)
    samples.remarks.append(f"smoothed over {_WINDOW} samples (Savitzky–Golay, order 2)")

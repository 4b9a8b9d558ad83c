"""`read_recording`: any supported file to tidy episodes."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from drivesim.drive import CAR_FOLLOWING, LANE_KEEPING
from drivesim.errors import DrivesimError
from drivesim.files import PathLike
from drivesim.recordings import checks, layout
from drivesim.recordings.formats import highd, interaction, ngsim, openacc, own
from drivesim.recordings.samples import Samples, changes
from drivesim.recordings.table import Table, open_table

_PUBLISHED = (ngsim, highd, interaction, openacc)
_SHORTEST_TRACKED = 2.0  # s
_HEADING_REACH = 2  # rows on each side of the difference that gives a missing heading


def read_recording(
    source: PathLike | pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    acc: bool = False,
) -> pd.DataFrame:
    """Read a recording as a tidy table in SI units, at the rate of its environment.

    The format is recognised by its columns. For a table of your own, `columns` maps tidy names to
    your headers, `units` maps them to units such as "ft", and `labels` maps your glance labels to
    R, H, C or N. `acc` takes OpenACC's automated stretches instead of the human ones.
    What was found and dropped is logged, and kept in the result's `attrs["notes"]`.
    """
    columns, units, labels = columns or {}, units or {}, labels or {}
    signatures = [name for reader in _PUBLISHED for name in reader.SIGNATURE]
    table = open_table(source, [*layout.NAMES, *signatures, *columns.values()])
    samples = None if columns else _read_published(table, acc)
    if samples and (units or labels):
        raise DrivesimError(f"{table.name} is {samples.format}, which takes no --unit or --label")
    if acc and not (samples and samples.format == "OpenACC"):
        raise DrivesimError(f"{table.name} is not an OpenACC file, so --acc does not apply")
    samples = samples or own.read(table, columns, units, labels)
    scenario = LANE_KEEPING if "offset" in samples.frame else CAR_FOLLOWING
    _clean(samples, layout.RATES[scenario])

    recording = _tidy(samples, scenario)
    notes = _describe(samples, recording, scenario)
    recording.attrs = {"scenario": scenario, "source": table.name, "notes": notes}
    logging.getLogger("drivesim").log(logging.WARNING if samples.dropped else logging.INFO, notes)
    return recording


def _read_published(table: Table, acc: bool) -> Samples | None:
    if not any(table.header):
        table.header = ngsim.HEADERLESS.get(len(table.header), table.header)
    if table.has(*openacc.SIGNATURE):
        return openacc.read(table, acc)
    readers = (reader for reader in (ngsim, highd, interaction) if table.has(*reader.SIGNATURE))
    return next((reader.read(table) for reader in readers), None)


def _clean(samples: Samples, rate: int) -> None:
    published, present = samples.format != "table", set(samples.frame)
    samples.put_in_order()
    checks.check_limits(samples)
    for name in present & {"speed", "lead_speed"}:
        samples.frame[name] = np.maximum(samples[name], 0)  # sensors read a little below 0 at rest
    samples.cut_at_dropouts(rate, steady="speed" in present)
    if "gap" in present:
        overlapping = samples["gap"] < 0
        after = np.roll(overlapping, 1)[~overlapping]
        samples.drop(overlapping, "with a negative gap")
        samples.cut(after, "negative gaps")
        if "lead_speed" in present:
            checks.cut_at_jumps(samples)
    samples.drop_short(_SHORTEST_TRACKED if published else 1 / rate)
    samples.resample(rate)
    if samples.format == "NGSIM":
        ngsim.smooth(samples)
    if "gap" in present:
        checks.check_following(samples, known_units=published)
    if "offset" in present:
        if "heading" not in present:
            drift = samples.slope("offset", _HEADING_REACH)
            samples.frame["heading"] = drift / np.maximum(samples["speed"], 1.0)
            samples.remarks.append("derived the heading from offset and speed")
        checks.check_lane(samples)


def _tidy(samples: Samples, scenario: str) -> pd.DataFrame:
    frame = samples.frame.reset_index(drop=True)
    starts = changes(samples["piece"])
    names = frame["episode"][starts].astype(str)
    part = (names.groupby(names).cumcount() + 1).astype(str)
    names = names.where(~names.duplicated(keep=False), names + "#" + part)
    frame["episode"] = names.array.take(np.cumsum(starts) - 1)
    if "driver" in frame:
        frame["driver"] = frame["driver"].astype(str)
    for name, labels in layout.CODED.items():
        if name in frame:
            frame[name] = pd.Categorical.from_codes(frame[name].astype(np.int8), labels)
    order = dict.fromkeys(("episode", "driver", "time", *layout.COLUMNS[scenario], *layout.CODED))
    return frame[[name for name in order if name in frame]]


def _describe(samples: Samples, recording: pd.DataFrame, scenario: str) -> str:
    episodes = recording["episode"].nunique()
    seconds = (len(recording) - episodes) / layout.RATES[scenario]
    kind = scenario.replace("-", " ") if "speed" in recording else "lead profile"
    found = [f"{episodes:,} episode{'s' * (episodes != 1)}", f"{seconds / 60:,.1f} min"]
    if "driver" in recording:
        drivers = recording["driver"].nunique()
        found.insert(1, f"{drivers:,} driver{'s' * (drivers != 1)}")
    speed = recording["speed" if "speed" in recording else "lead_speed"]
    found.append(f"{speed.min():.0f} to {speed.max():.0f} m/s")
    done = [f"dropped {samples.losses}"] * bool(samples.dropped) + samples.remarks
    summary = f"{samples.table.name}: {kind} ({samples.format}), {', '.join(found)}"
    return summary + f"\n  {'; '.join(done)}" * bool(done)

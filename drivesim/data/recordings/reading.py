"""`read_recording`: any supported file to tidy episodes."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.core.outline import Outline, outline_named
from drivesim.data.files import PathLike
from drivesim.data.recordings import layout, mapping
from drivesim.data.recordings.cleaning import clean
from drivesim.data.recordings.formats import own, published
from drivesim.data.recordings.opening import open_table
from drivesim.data.recordings.samples import Samples, changes


def read_recording(
    source: PathLike | pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    acc: bool = False,
    scenario: str | None = None,
) -> pd.DataFrame:
    """Read a recording as a tidy table in SI units, at the rate of its scenario.

    The format and the scenario are recognised by the columns. What was found and dropped is
    logged, and kept in the result's `attrs["notes"]`.

    Args:
        source: A text table, a workbook, a Parquet file or a DataFrame.
        columns: Your header for a tidy name. Some take a constant, as in `{"curvature": "0"}`,
            and "" leaves a column out.
        units: The unit of a tidy column that is not in SI, as in `{"gap": "ft"}`.
        labels: R, H, C or N for each of your glance labels.
        acc: Take OpenACC's automated stretches instead of the human ones.
        scenario: The one to prefer, if the columns suit several.

    Returns:
        One row per step: `episode`, `driver` if known, `time` (s, from 0 in each episode) and the
        scenario's columns that the source has. `attrs["scenario"]` names the scenario.

    Raises:
        DrivesimError: The source cannot be read, or its values are not possible.

    Example:
        table = read_recording("pair.csv", columns={"gap": "spacing"}, units={"gap": "ft"})
        table.groupby("episode")["gap"].min()
    """
    columns, units, labels = columns or {}, units or {}, labels or {}
    if scenario is not None:
        outline_named(scenario)
    headers = (*layout.tidy_names(), *mapping.ALIASES.values(), *published.HEADERS)
    table = open_table(source, [*headers, *filter(None, map(str, columns.values()))])
    samples = None if columns else published.read(table, units, labels, acc)
    if acc and not (samples and samples.format == "OpenACC"):
        raise DrivesimError(f"{table.name} is not an OpenACC file, so --acc does not apply")
    if samples is None:
        samples, kind = own.read(table, columns, units, labels, scenario)
    elif found := layout.scenario_of(layout.FOLLOWING, wanted=scenario):
        kind = found
    else:
        raise DrivesimError(f"{table.name} is {samples.format}, which no scenario takes")
    clean(samples, kind)

    recording = _tidy(samples, kind)
    notes = _describe(samples, recording, kind)
    recording.attrs = {"scenario": kind.name, "source": table.name, "notes": notes}
    level = logging.WARNING if samples.dropped or samples.lossy else logging.INFO
    logging.getLogger("drivesim").log(level, notes)
    return recording


def _tidy(samples: Samples, scenario: type[Outline]) -> pd.DataFrame:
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
    order = (*layout.KEYS, *layout.columns_of(scenario))
    return frame[[name for name in order if name in frame]]


def _describe(samples: Samples, recording: pd.DataFrame, scenario: type[Outline]) -> str:
    episodes = recording["episode"].nunique()
    seconds = (len(recording) - episodes) / scenario.rate
    kind = "lead profile" if layout.is_lead_profile(samples.measured) else scenario.name
    found = [f"{episodes:,} episode{'s' * (episodes != 1)}", f"{seconds / 60:,.1f} min"]
    if "driver" in recording:
        drivers = recording["driver"].nunique()
        found.insert(1, f"{drivers:,} driver{'s' * (drivers != 1)}")
    if (speed := recording.get("speed", recording.get("lead_speed"))) is not None:
        found.append(f"{speed.min():.0f} to {speed.max():.0f} m/s")
    done = [f"dropped {samples.losses}"] * bool(samples.dropped) + samples.remarks
    missing = [name for name in scenario.recording.columns if name not in recording]
    if missing and kind != "lead profile":
        done.append(f"lacks {', '.join(missing)}")
    summary = (
        f"{samples.table.name}: {kind.replace('-', ' ')} ({samples.format}), {', '.join(found)}"
    )
    return summary + f"\n  {'; '.join(done)}" * bool(done)

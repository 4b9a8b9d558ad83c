"""`read_recording`: any supported file to tidy episodes."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.core.outline import Outline, base_of
from drivesim.data.files import PathLike
from drivesim.data.recordings import layout, mapping
from drivesim.data.recordings.cleaning import clean
from drivesim.data.recordings.formats import openacc, own, published
from drivesim.data.recordings.hints import Hints
from drivesim.data.recordings.opening import open_table
from drivesim.data.recordings.samples import Samples, changes
from drivesim.data.recordings.table import Table
from drivesim.data.recordings.wording import counted


def read_recording(
    source: PathLike | pd.DataFrame,
    *,
    columns: Mapping[str, str | float] | None = None,
    units: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    rate: float | None = None,
    encoding: str | None = None,
    acc: bool = False,
    scenario: str | None = None,
) -> pd.DataFrame:
    """Read a recording as a tidy table in SI units, at the rate of its scenario.

    The format and the scenario are recognised by the columns. The read reports which column became
    which quantity, in which unit, and how many rows were left out. The report goes to the logger
    `drivesim`, which prints it on standard error unless you have set up logging otherwise.

    Args:
        source: A text table, which may be gzipped, a workbook, a Parquet file or a DataFrame.
        columns: Your header for a quantity, or its column's number, as in `{"gap": "#3"}`. Some
            quantities take a constant, as in `{"curvature": "0"}`, and "" leaves a column out.
        units: The unit of a quantity that is not in SI, as in `{"gap": "ft"}`.
        labels: R, H, C or N for each of your glance labels.
        rate: The rows per second (Hz) of a table that has no time column.
        encoding: The encoding of a text table, such as "cp1251".
        acc: Take OpenACC's automated stretches instead of the human ones.
        scenario: The scenario to prefer, if the columns suit several.

    Returns:
        One row per step: `episode`, `driver` if known, `time` (s, from 0 in each episode) and the
        scenario's columns that the source has. In `attrs`, `scenario` names the scenario, `notes`
        is the report, `columns` gives the origin of each quantity, and `left_out` counts the rows
        that were left out, by reason.

    Raises:
        DrivesimError: The source cannot be read, its values are not possible, or an argument
            cannot act on it.

    Example:
        table = read_recording("pair.csv", columns={"gap": "spacing"}, units={"gap": "ft"})
        table.groupby("episode")["gap"].min()
    """
    hints = Hints(columns or {}, units or {}, labels or {}, rate, encoding, acc)
    scenario = scenario and base_of(scenario)
    plain_headers = [header for headers in mapping.spellings().values() for header in headers]
    table = open_table(source, [*plain_headers, *published.HEADERS, *hints.headers], encoding)
    samples, outline = _read_samples(table, hints, scenario)
    clean(samples, outline)

    recording = _tidy(samples, outline)
    notes = samples.report(_summary(samples, recording, outline))
    recording.attrs = {
        "scenario": outline.name,
        "source": table.name,
        "notes": notes,
        "columns": samples.columns.origins(),
        "left_out": samples.left_out,
    }
    # Python shows only warnings by default. A table that was already read is not reported twice.
    reported = isinstance(source, pd.DataFrame) and "notes" in source.attrs
    is_news = not reported or samples.left_out or hints.columns or hints.units
    logging.getLogger("drivesim").log(logging.WARNING if is_news else logging.INFO, notes)
    return recording


def _read_samples(table: Table, hints: Hints, wanted: str | None) -> tuple[Samples, type[Outline]]:
    """Read the table in its published format if it has one, and otherwise as a plain table."""
    module = published.format_of(table)
    # A column that only plain tables have, such as `episode`, asks for a plain reading.
    plain_only = [
        name
        for name in hints.columns
        if module and name not in module.SPELLINGS and name in mapping.spellings()
    ]
    # Without a header, nothing but the count of columns speaks for a published format.
    plain_names = hints.columns.keys() & (mapping.spellings().keys() - {"lead_length"})
    described = table.why_numbered and (hints.rate or plain_names)
    if hints.acc and (module is not openacc or plain_only):
        raise DrivesimError(f"{table.name} is not read as OpenACC, so --acc does not apply")
    if module is None or described:
        return own.read(table, hints, wanted)
    if plain_only:
        remark = f"read as a plain table, because {module.NAME} takes no --column {plain_only[0]}"
        try:
            samples, outline = own.read(table, hints, wanted)
        except DrivesimError as error:
            raise DrivesimError(f"{error} ({remark})") from None
        samples.remarks.append(remark)
        return samples, outline
    following = layout.scenario_of(layout.FOLLOWING, wanted=wanted)
    if following is None:
        raise DrivesimError(f"{table.name} is {module.NAME}, which no scenario takes")
    return published.read(module, table, hints), following


def _tidy(samples: Samples, scenario: type[Outline]) -> pd.DataFrame:
    """The samples in the tidy layout, with each piece as an episode of its own."""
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


def _summary(samples: Samples, recording: pd.DataFrame, scenario: type[Outline]) -> str:
    """What the recording holds, in one line."""
    episodes = recording["episode"].nunique()
    is_lead_profile = layout.is_lead_profile(samples.measured)
    kind = "lead profile" if is_lead_profile else scenario.name.replace("-", " ")
    parts = [f"{kind} ({samples.format})", counted(episodes, "episode")]
    if "driver" in recording:
        parts.append(counted(recording["driver"].nunique(), "driver"))
    seconds = (len(recording) - episodes) / scenario.rate
    parts.append(f"{seconds / 60:,.1f} min")
    speed = recording.get("speed", recording.get("lead_speed"))
    if speed is not None:
        parts.append(f"{speed.min():.0f} to {speed.max():.0f} m/s")
    missing = [name for name in scenario.recording.columns if name not in recording]
    if missing and not is_lead_profile:
        parts.append(f"lacks {', '.join(missing)}")
    return ", ".join(parts)

"""Dates and clock times as seconds."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

_DAY = 86_400.0  # s
_HOUR = 3_600.0  # s
_SAMPLE = 1000  # rows that show the decimal mark


def is_clock(cells: pd.Series) -> bool:
    """Whether a column holds dates, clock times or time spans, and not plain numbers."""
    if cells.dtype.kind in "mM":
        return True
    if cells.dtype.kind != "O":
        return False
    first = cells.first_valid_index()
    return first is not None and re.search(r"\d:\d\d", str(cells[first])) is not None


def seconds_of(text: pd.Series) -> pd.Series:
    """Seconds from an arbitrary origin, or NaN where a cell is no time. No cell may be empty."""
    if text.head(_SAMPLE).str.contains(",", regex=False).any():
        text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    first = text.iloc[0]
    if re.fullmatch(r"\d+:\d\d(\.\d+)?", first):  # Minutes and seconds.
        without_hours = text.str.count(":") == 1
        return _unwrapped(_spans(text.mask(without_hours, "00:" + text)), _HOUR)
    if re.fullmatch(r"(\d+ days?,? )?\d+:\d\d:\d\d(\.\d+)?", first):
        return _unwrapped(_spans(text), _DAY)
    if re.match(r"\d+:\d\d", first):  # A clock time with AM, PM or a zone.
        return _unwrapped(_dated("2000-01-01 " + text), _DAY)
    return _dated(text)


def elapsed(stamps: pd.Series) -> pd.Series:
    """Time spans as seconds, or time stamps as the seconds since the midnight before the first."""
    if stamps.dtype.kind == "M":
        # Counting from midnight gives a start column and an end column the same origin.
        stamps = stamps - stamps.min().floor("D")
    return stamps.dt.total_seconds()


def _spans(text: pd.Series) -> pd.Series:
    return elapsed(pd.to_timedelta(text.where(text.str.contains(":")), errors="coerce"))


def _unwrapped(seconds: pd.Series, period: float) -> pd.Series:
    """A clock without a date starts again at midnight, and one without hours at the full hour."""
    return seconds + period * np.cumsum(seconds.diff() < -0.99 * period)


def _dated(text: pd.Series) -> pd.Series:
    """Dates with times as seconds, whether the day or the month comes first.

    The order matters only across midnight, where the right order gives the shorter recording.
    """
    if re.fullmatch(r"\d{4}-\d\d-\d\d[ T][\d:.]+(Z| ?[+-][\d:]+)?", text.iloc[0]):
        return elapsed(pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True))
    # One format must fit every row, and writers leave out a fraction of zero.
    text = text.str.replace(r"(\d:\d\d:\d\d)($|[^.\d])", r"\1.0\2", regex=True)
    readings = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # pandas warns about the wrong order.
        for dayfirst in (False, True):
            form = guess_datetime_format(text.iloc[0], dayfirst=dayfirst) or "mixed"
            stamps = pd.to_datetime(text, format=form, dayfirst=dayfirst, errors="coerce", utc=True)
            readings.append(elapsed(stamps))
    return min(readings, key=lambda seconds: (seconds.isna().sum(), seconds.max()))

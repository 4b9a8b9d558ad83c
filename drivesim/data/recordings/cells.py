"""A column's cells as numbers or as text."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

from drivesim.core.errors import DrivesimError
from drivesim.data.recordings import clock

MISSING = ["", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-"]
MISSING += ["<NA>", "NaT"]
_GROUP_SPACE = re.compile("(?<=\\d)[ \u00a0\u202f'’](?=\\d{3})")  # as in 1 234 and 1'234
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d\.?([eE][-+]?\d+)?")
_CLOCK_TIME = re.compile(r"([\w./-]+[ T])?\d+(:\d\d)+([.,]\d+)?( ?[AP]M|Z| ?[+-][\d:]+)?")

type Fault = Callable[[object, str], DrivesimError]
"""Makes the error for a row and a problem."""


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a clock time, as no header does."""
    return is_number(cell) or _CLOCK_TIME.fullmatch(cell.strip()) is not None


def is_blank(column: pd.Series) -> pd.Series:
    """Where a column that `as_numbers` or `as_texts` gave has an empty cell."""
    return column == "" if column.dtype == "category" else column.isna()


def as_seconds(cells: pd.Series, fault: Fault) -> pd.Series:
    """Dates or clock times as seconds from an arbitrary origin. Empty cells are NaN."""
    if cells.dtype.kind in "mM":
        return clock.elapsed(cells)
    text = _stripped(cells).dropna()
    seconds = clock.seconds_of(text)
    wrong = seconds.isna()
    if wrong.any():
        row = wrong.idxmax()
        raise fault(row, f"{text[row][:40]!r} is not a date or a clock time")
    return seconds.reindex(cells.index)


def as_numbers(cells: pd.Series, fault: Fault, decimal: str, *, grouped: bool) -> pd.Series:
    """Finite floats, or NaN for empty cells. `grouped` says that 1,234 is known to be 1234."""
    if not pd.api.types.is_numeric_dtype(cells):
        cells = _parsed(cells, fault, decimal, grouped)
    numbers = cells.astype(np.float64)
    infinite = np.isinf(numbers)
    if infinite.any():
        raise fault(infinite.idxmax(), "infinity is not a measurement")
    return numbers


def as_texts(cells: pd.Series) -> pd.Series:
    """Categories of text, the same whether the file held 7, 7.0 or " 7". Empty cells are ""."""
    codes, values = pd.factorize(cells)
    names = [re.sub(r"^(\d+)[.,]0$", r"\1", str(value).strip()) for value in values]
    names = [unicodedata.normalize("NFC", name) for name in names]  # macOS splits ü in two.
    # drivesim writes an apostrophe before text that a spreadsheet would run as a formula.
    names = [re.sub(r"^'(?=[=+\-@])", "", name) for name in names]
    merged, distinct = pd.factorize(np.array([*names, ""], object))
    return pd.Series(pd.Categorical.from_codes(merged[codes], distinct), cells.index)


def _stripped(cells: pd.Series) -> pd.Series:
    text = cells.astype(str).str.strip()
    return text.mask(text.isin(MISSING))


def _parsed(cells: pd.Series, fault: Fault, decimal: str, grouped: bool) -> pd.Series:
    """Numbers that pandas left as text: padded, in groups of digits, or with another mark."""
    text = _stripped(cells).dropna()
    if text.empty:
        return pd.Series(np.nan, cells.index)
    text = text.str.replace("−", "-").str.replace(_GROUP_SPACE, "", regex=True)
    other = "." if decimal == "," else ","
    marked = text.str.contains(other, regex=False)
    if marked.any():
        in_groups = rf"-?[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+(?:[{decimal}]\d+)?"
        if text[marked].str.fullmatch(in_groups).all():
            # A decimal mark anywhere in the column, or a second group, shows that these are groups.
            shown = text.str.contains(rf"[{decimal}]|[{other}].*[{other}]").any()
            if not (grouped or shown):
                row = marked.idxmax()
                problem = f"{text[row]!r} may have a decimal or a thousands separator"
                raise fault(row, f"{problem}; save numbers without grouping")
            text = text.str.replace(other, "")
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    wrong = numbers.isna()
    if wrong.any():
        row = wrong.idxmax()
        raise fault(row, f"{str(cells[row])[:40]!r} is not a number")
    return numbers.reindex(cells.index)

"""Splitting the first lines of a text file into cells.

The separator follows from the rows of data. The names in the header play no part, because a part
of a name, such as the `offset` of `Lateral offset`, must never pass for a column.
"""

import csv
import re
from statistics import mode

from drivesim.data.recordings.cells import is_value

type Rows = list[list[str]]

SPACES = r"\s+"
_DELIMITERS = ("\t", ";", "|", ",")  # A tie goes to the first, since commas may be decimal marks.
_DECIMAL_COMMA = re.compile(r"(?<!\S)[-+]?[\d:]*,\d+([eE][-+]?\d+)?(?!\S)")
# A word or a quoted text, together with any unit in brackets that follows.
_SPACED_CELL = re.compile(r'(?:"[^"]*"|\S+)(?: [(\[][^)\]]*[)\]])?')


def split(lines: list[str], separator: str) -> Rows:
    """The cells of each line."""
    if separator == SPACES:
        uncommented = [line.removeprefix("# ") for line in lines]  # NumPy marks a header so.
        return [[cell.strip('"') for cell in _SPACED_CELL.findall(line)] for line in uncommented]
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def separator_of(lines: list[str]) -> str:
    """The separator between the cells of these lines. A single column counts as tab-separated."""
    filled = [line for line in lines if line.strip()]
    data = [line for line in filled if _holds_a_value(line)] or filled
    delimiters = [each for each in _DELIMITERS if _splits_most(data, each)]
    if "," in delimiters and _commas_are_decimal(filled, data):
        delimiters.remove(",")
    if not delimiters:
        width = mode(len(row) for row in split(data, SPACES))
        return SPACES if width > 1 and any(map(_holds_a_value, data)) else "\t"
    best = max(delimiters, key=lambda delimiter: _count_values(split(data, delimiter)))
    return SPACES if best == "\t" and _tabs_only_align(filled) else best


def _holds_a_value(line: str) -> bool:
    return any(is_value(part) for part in re.split(r'[\s,;|"]+', line))


def _count_values(rows: Rows) -> int:
    return sum(is_value(cell) for row in rows for cell in row)


def _splits_most(lines: list[str], delimiter: str) -> bool:
    return 2 * sum(len(row) > 1 for row in split(lines, delimiter)) >= len(lines)


def _commas_are_decimal(lines: list[str], data: list[str]) -> bool:
    """Whether the commas lie inside numbers, as in `0,5 1,5`, under a header without commas."""
    numbers = [line for line in data if "," not in _DECIMAL_COMMA.sub("", line)]
    if 2 * len(numbers) < len(data):
        return False
    with_commas = [line for line in numbers if "," in line]
    if not with_commas:
        return False
    above = lines[: lines.index(with_commas[0])]
    return not above or len(split([above[-1].rstrip(", ")], ",")[0]) <= 1


def _tabs_only_align(lines: list[str]) -> bool:
    """Whether the lines have equal numbers of words, with as many tabs between as look tidy."""
    tabbed = [line.strip() for line in lines if "\t" in line]
    if any(" " in cell.strip() for line in tabbed for cell in line.split("\t")):
        return False
    words = {len(line.split()) for line in tabbed}
    tabs = {line.count("\t") for line in lines if "\t" in line}
    return len(words) == 1 and len(tabs) > 1

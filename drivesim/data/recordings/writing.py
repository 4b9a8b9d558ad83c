"""Writing tables as CSV or Parquet, piece by piece, so that a file is either whole or absent."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from csv import writer
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from drivesim.data.files import PathLike, atomic
from drivesim.data.recordings.layout import CODED

if TYPE_CHECKING:
    import pandas as pd

_ROW_GROUP = 16_384  # rows; a small group lets one row be read back quickly.

type _Writer = csv.CSVWriter | parquet.ParquetWriter


def _as_text(table: pa.Table, *, for_spreadsheets: bool) -> pa.Table:
    """Plain strings, with an apostrophe before any that a spreadsheet would run as a formula."""
    for position, column in enumerate(table.columns):
        if pa.types.is_dictionary(column.type) or column.type in (pa.string(), pa.large_string()):
            text = column.cast(pa.string())
            if for_spreadsheets:
                text = pc.replace_substring_regex(text, r"^(\s*[=+\-@])", r"'\1")
            table = table.set_column(position, table.column_names[position], text)
    return table


@contextmanager
def table_writer(
    path: PathLike, *, signed: bool = True
) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Yield a function that appends rows, given as columns by name.

    The file appears only when the block ends without an error. `signed` is as for `atomic`.
    """
    is_csv = Path(path).suffix.lower() == ".csv"
    with atomic(path, signed=signed) as scratch, ExitStack() as stack:
        opened: _Writer | None = None  # The first rows decide the types of the columns.

        def append(columns: Mapping[str, Any]) -> None:
            nonlocal opened
            arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
            table = _as_text(pa.table(arrays), for_spreadsheets=is_csv)
            if opened is None:
                opened = stack.enter_context(_open(scratch, table.schema, is_csv))
            opened.write_table(table, _ROW_GROUP)

        yield append


@contextmanager
def _open(path: Path, schema: pa.Schema, is_csv: bool) -> Iterator[_Writer]:
    if is_csv:
        with path.open("wb") as file:
            # pyarrow quotes either every name or none, whereas `csv` quotes those that need it.
            header = io.StringIO()
            writer(header, lineterminator="\n").writerow(schema.names)
            file.write(header.getvalue().encode())
            options = csv.WriteOptions(include_header=False)
            with csv.CSVWriter(file, schema, write_options=options) as rows:
                yield rows
    else:
        with parquet.ParquetWriter(path, schema, use_dictionary=False) as rows:
            yield rows


def write_table(
    path: PathLike, columns: pd.DataFrame | Mapping[str, Any], *, signed: bool = True
) -> None:
    """Write a DataFrame or a mapping of columns, as CSV if the name says so, else as Parquet."""
    with table_writer(path, signed=signed) as append:
        append(columns)


def with_labels(columns: dict[str, Any]) -> dict[str, Any]:
    """The columns with gaze and display codes spelt as in a tidy file."""
    for name, labels in CODED.items():
        if name in columns:
            columns[name] = pa.DictionaryArray.from_arrays(columns[name].astype(np.int8), labels)
    return columns

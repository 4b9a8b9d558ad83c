"""Tables to CSV or Parquet, streamed and atomic."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from csv import writer
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from drivesim.data.files import PathLike, atomic
from drivesim.data.recordings.layout import CODED

_ROW_GROUP = 16_384  # small, so that one row can be read back at once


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
    """Yield a function that appends columns. The file appears when the block ends well."""
    is_csv = Path(path).suffix.lower() == ".csv"
    with atomic(path, signed=signed) as scratch, ExitStack() as stack:
        writers: list[Any] = []

        def append(columns: Mapping[str, Any]) -> None:
            arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
            table = _as_text(pa.table(arrays), for_spreadsheets=is_csv)
            if not writers:
                writers.append(stack.enter_context(_open(scratch, table.schema, is_csv)))
            writers[0].write_table(table, _ROW_GROUP)

        yield append


@contextmanager
def _open(path: Path, schema: pa.Schema, is_csv: bool) -> Iterator[Any]:
    if is_csv:
        with path.open("wb") as file:
            # pyarrow would put every name in quotes, and before version 22 has no way not to.
            header = io.StringIO()
            writer(header, lineterminator="\n").writerow(schema.names)
            file.write(header.getvalue().encode())
            options = csv.WriteOptions(include_header=False)
            with csv.CSVWriter(file, schema, write_options=options) as rows:
                yield rows
    else:
        with parquet.ParquetWriter(path, schema, use_dictionary=False) as rows:
            yield rows


def write_table(path: PathLike, columns: Any, *, signed: bool = True) -> None:
    """Write a DataFrame or a mapping of columns."""
    with table_writer(path, signed=signed) as append:
        append(columns)


def with_labels(columns: dict[str, Any]) -> dict[str, Any]:
    """The columns with gaze and display codes spelt as in a tidy file."""
    for name, labels in CODED.items():
        if name in columns:
            columns[name] = pa.DictionaryArray.from_arrays(columns[name].astype(np.int8), labels)
    return columns

"""From a file to a Table."""

import io
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from kmeans_core.errors import InputError
from kmeans_core.tables.table import ColumnType, Kind, Source, Table, as_table


def read_table(
    path_or_bytes: str | os.PathLike[str] | bytes,
    *,
    name: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    types: Mapping[str, Kind] | None = None,
) -> Table:
    """Read a comma-separated file."""
    try:
        if isinstance(path_or_bytes, bytes):
            data = path_or_bytes
        else:
            data, name = Path(path_or_bytes).read_bytes(), name or Path(path_or_bytes).name
        frame = pd.read_csv(io.BytesIO(data), sep=separator or ",", decimal=decimal or ".")
        written = pd.read_csv(io.BytesIO(data), sep=separator or ",", dtype="str")
    except (OSError, ValueError) as error:
        raise InputError(f"The file could not be read: {error}") from error
    table = as_table(frame, name or "table")
    cells = pa.Table.from_pandas(written).rename_columns(list(table.types))
    source = Source("text", "utf-8", separator or ",", decimal or ".", header_row=1)
    return replace(table, cells=cells, source=source)


def column_as(
    table: Table, name: str, column_type: ColumnType
) -> tuple[pd.Series, tuple[str, ...]]:
    """A column typed as a saved model stored it, and warnings."""
    values = table.frame[name]
    if table.types[name].kind == column_type.kind:
        return values, ()
    if column_type.kind == "number":
        return pd.to_numeric(values, errors="coerce"), ()
    if column_type.kind == "date":
        return pd.to_datetime(values, errors="coerce"), ()
    return values.astype("str" if column_type.kind == "text" else "boolean"), ()

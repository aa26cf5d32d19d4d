"""Reading a Parquet file, whose columns are typed already."""

import re
from dataclasses import replace
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.grid import check_bytes
from kmeans_core.tables.table import UNIT_KEY, Source, Table, as_table, check_size

SMALL_BATCH = 256


def read_parquet(data: bytes, name: str) -> Table:
    try:
        cells = _cells(data)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
        if isinstance(error, NotImplementedError) or re.search("(?i)crypt|support", str(error)):
            raise InputError(
                f"The Parquet file uses a feature that cannot be read ({error}). "
                "Export it without that, or as CSV."
            ) from error
        raise InputError("The Parquet file is damaged or cut short. Export it again.") from error
    columns = [c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in cells]
    names = [re.sub(r"^__index_level_\d+__$", "index", label) for label in cells.column_names]
    table = as_table(pd.concat(map(_series, columns), axis=1).set_axis(names, axis=1), name)
    types = dict(table.types)
    for column, field in zip(table.types, cells.schema, strict=True):
        if types[column].kind == "number" and UNIT_KEY in (field.metadata or {}):
            unit = field.metadata[UNIT_KEY].decode(errors="replace")
            types[column] = replace(types[column], unit=unit)
    original = pa.table(columns, names=list(types))
    source = Source("parquet")
    return replace(table, types=types, source=source, original=original)


def _cells(data: bytes) -> pa.Table:
    """Read the table, checking its size before each step that could expand it."""
    metadata = pq.read_metadata(pa.BufferReader(data))
    check_size(metadata.num_rows, metadata.num_columns)
    if metadata.num_rows == 0 or metadata.num_columns == 0:
        raise InputError("The file has no rows of data.")
    groups = [metadata.row_group(place) for place in range(metadata.num_row_groups)]
    chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
    widths = {column.path: max(8, column.length) for column in metadata.schema}
    check_bytes(sum(widths[c.path_in_schema] * c.num_values for c in chunks), " once unpacked")
    check_bytes(sum(group.total_byte_size for group in groups), " once unpacked")
    # Repeated texts stay dictionary-encoded until their full size is known. Arrow cannot do that
    # for delta-encoded texts, so those are read in small batches.
    texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    deltas = {c.path_in_schema for c in texts if any("DELTA" in name for name in c.encodings)}
    # In nanoseconds, Spark's and Impala's 9999-12-31 would wrap around to 1816.
    opened = partial(pq.ParquetFile, pa.BufferReader(data), coerce_int96_timestamp_unit="us")
    file = opened(read_dictionary=list({chunk.path_in_schema for chunk in texts} - deltas))
    size, parts = 0, []
    # Each row group has its own dictionaries, and Arrow cannot join those inside a list.
    for group in range(len(groups)):
        for batch in file.iter_batches(SMALL_BATCH if deltas else metadata.num_rows, [group]):
            batch.validate(full=True)
            size += sum(map(_text_bytes, batch.columns))
            check_bytes(size, " once unpacked")
            parts.append(batch)
    return pa.Table.from_batches(parts).cast(opened().schema_arrow)


def _text_bytes(values: pa.Array) -> int:
    if pa.types.is_dictionary(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_text_bytes, values.flatten()))
    return _text_bytes(values.values) if pa.types.is_nested(values.type) else int(values.nbytes)


def _series(column: pa.ChunkedArray) -> pd.Series:
    kind = column.type
    if pa.types.is_decimal(kind) or (pa.types.is_integer(kind) and column.null_count):
        return column.to_pandas(types_mapper=pd.ArrowDtype)  # As floats, long ids would be rounded.
    if pa.types.is_time(kind):
        return column.cast(pa.string()).to_pandas().str.replace(r"\.0+$", "", regex=True)
    try:
        if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
            return pd.Series(column.to_pylist(), dtype=object).map(str, na_action="ignore")
        return column.to_pandas(date_as_object=False)
    except (pa.ArrowException, ValueError, OverflowError, KeyError):
        if pa.types.is_timestamp(kind):  # A time zone that this computer does not know.
            return column.cast(pa.timestamp(kind.unit, "UTC")).to_pandas()
        # Such as a list of dates beyond Python's range, which Arrow can still write as text.
        cells = (column.slice(row, 1).chunk(0) for row in range(len(column)))
        return pd.Series([cell.to_string(window=1 << 20, skip_new_lines=True) for cell in cells])

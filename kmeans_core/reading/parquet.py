"""Reading a Parquet file, whose columns are typed already."""

import re
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kmeans_core.errors import InputError
from kmeans_core.reading.unpack import check_bytes
from kmeans_core.tables.table import Source, Table, as_table, check_size

DELTA_ROWS = 256


def read_parquet(data: bytes, name: str) -> Table:
    try:
        cells = _cells(data)
        columns = [_series(column) for column in cells.columns]
        names = [re.sub(r"^__index_level_\d+__$", "index", label) for label in cells.column_names]
        table = as_table(pd.concat(columns, axis=1).set_axis(names, axis=1), name)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
        raise InputError("The Parquet file is damaged or cut short. Export it again.") from error
    return replace(table, source=Source("parquet"))


def _cells(data: bytes) -> pa.Table:
    """The table, measured at each step before it can grow."""
    metadata = pq.read_metadata(pa.BufferReader(data))
    check_size(metadata.num_rows, metadata.num_columns)
    if metadata.num_rows == 0 or metadata.num_columns == 0:
        raise InputError("The file has no rows of data.")
    groups = [metadata.row_group(place) for place in range(metadata.num_row_groups)]
    chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
    widths = {column.path: max(8, column.length) for column in metadata.schema}
    check_bytes(sum(widths[c.path_in_schema] * c.num_values for c in chunks), " once unpacked")
    check_bytes(sum(group.total_byte_size for group in groups), " once unpacked")
    # Repeated texts stay in their dictionaries until their full size is known. Arrow cannot do
    # that for texts stored as differences, so those come in small batches.
    texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    deltas = {c.path_in_schema for c in texts if any("DELTA" in name for name in c.encodings)}
    paths = {chunk.path_in_schema for chunk in texts} - deltas
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=list(paths))
    size, parts = 0, []
    for batch in file.iter_batches(DELTA_ROWS) if deltas else file.read().to_batches():
        batch.validate(full=True)
        size += sum(map(_text_bytes, batch.columns))
        check_bytes(size, " once unpacked")
        parts.append(batch)
    return pa.Table.from_batches(parts)


def _text_bytes(values: pa.Array) -> int:
    if pa.types.is_dictionary(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_text_bytes, values.flatten()))
    return _text_bytes(values.values) if pa.types.is_nested(values.type) else int(values.nbytes)


def _series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type):
        return pd.Series(column.to_pylist(), dtype=object).map(str, na_action="ignore")
    if pa.types.is_integer(column.type) and column.null_count:
        return column.to_pandas(types_mapper=pd.ArrowDtype)  # As floats, long ids would be rounded.
    return column.to_pandas(date_as_object=False)

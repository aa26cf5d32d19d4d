"""Reading a Parquet file, whose columns are typed already."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.unpack import check_bytes
from kmeans_core.tables.table import Source, Table, as_table, check_size


def read_parquet(data: bytes, name: str) -> Table:
    try:
        cells = _cells(data)
        columns = [_series(column) for column in cells.columns]
        table = as_table(pd.concat(columns, axis=1).set_axis(cells.column_names, axis=1), name)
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
    values = sum(g.column(place).num_values for g in groups for place in range(g.num_columns))
    check_bytes(max(8 * values, sum(group.total_byte_size for group in groups)), " once unpacked")
    # Repeated texts stay in their dictionaries until their full size is known.
    texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
    cells = pq.ParquetFile(pa.BufferReader(data), read_dictionary=texts).read()
    cells.validate(full=True)
    size = sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
        for column in cells.columns
        if pa.types.is_dictionary(column.type)
        for chunk in column.chunks
    )
    check_bytes(size, " once unpacked")
    return cells


def _series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_integer(column.type) and column.null_count:
        return column.to_pandas(types_mapper=pd.ArrowDtype)  # As floats, long ids would be rounded.
    return column.to_pandas(date_as_object=False)

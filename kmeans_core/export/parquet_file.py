"""Rows as Parquet: typed values, for programs and databases."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kmeans_core.model.placement import Placement
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.reading.numbers import narrowest
from kmeans_core.tables.reading.parquet import UNIT_KEY
from kmeans_core.tables.table import Table

GROUP_CELLS = 10_000_000
# No two are alike, so trying a dictionary on them would only cost time.
UNIQUE = ("cluster_distance", "cluster_margin")


def write_rows_parquet(
    file: BinaryIO,
    table: Table,
    placement: Placement,
    names: Sequence[str],
    progress: Progress = silent,
) -> None:
    """What `Clustering.rows` holds, in the input's own types, one row group at a time."""
    count, columns = table.frame.shape
    step = max(10_000, GROUP_CELLS // columns)

    exact = {at: cells for at, name in enumerate(table.types) if (cells := _exact(table, name))}

    def group(start: int, stop: int) -> pa.Table:
        frame = table.frame.iloc[start:stop].reset_index(drop=True)
        labelled = placement.take(np.arange(start, stop)).rows(frame, names)
        rest = labelled.drop(columns=labelled.columns[list(exact)])
        rows = pa.Table.from_pandas(rest, preserve_index=False, nthreads=1)
        for at, cells in exact.items():
            rows = rows.add_column(at, labelled.columns[at], cells[start:stop])
        return rows

    schema = group(0, 0).schema
    for at, column_type in enumerate(table.types.values()):
        if column_type.unit:
            schema = schema.set(at, schema.field(at).with_metadata({UNIT_KEY: column_type.unit}))
    repetitive = [name for name in schema.names if name not in UNIQUE]
    with pq.ParquetWriter(file, schema, use_dictionary=repetitive) as writer:
        for start in range(0, count, step):
            progress(start / count)
            writer.write_table(group(start, min(count, start + step)))


def _exact(table: Table, name: str) -> pa.ChunkedArray | None:
    """The column in a type that says more than the frame's does, if there is one."""
    if table.original is not None and name in table.original.column_names:
        return table.original[name]
    cells, values = table.cells[name], table.frame[name]
    if cells.type == pa.float32() or getattr(cells.type, "tz", None):
        return cells
    # Blanks make floats of whole numbers, and other programs then print ids with an exponent.
    if values.dtype.kind == "f" and not pa.types.is_floating(cells.type) and values.hasnans:
        return pa.chunked_array([narrowest(values.to_numpy())])
    return None

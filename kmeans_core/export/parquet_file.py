"""Rows as Parquet: typed values, for programs and databases."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kmeans_core.model.placement import Placement
from kmeans_core.progress import Progress, silent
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
    """What `Clustering.rows` holds, one row group at a time."""
    rows, columns = table.frame.shape
    step = max(10_000, GROUP_CELLS // columns)

    def group(start: int, stop: int) -> pa.Table:
        frame = table.frame.iloc[start:stop].reset_index(drop=True)
        labelled = placement.take(np.arange(start, stop)).rows(frame, names)
        return pa.Table.from_pandas(labelled, preserve_index=False, nthreads=1)

    schema = group(0, 0).schema
    repetitive = [name for name in schema.names if name not in UNIQUE]
    with pq.ParquetWriter(file, schema, use_dictionary=repetitive) as writer:
        for start in range(0, rows, step):
            progress(start / rows)
            writer.write_table(group(start, min(rows, start + step)))

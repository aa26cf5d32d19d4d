"""The columns of a sheet of rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from kmeans_core.export.arrays import as_array, spelled
from kmeans_core.export.workbook.cells import SheetColumn
from kmeans_core.model.placement import Placement, names_beside_added
from kmeans_core.tables.reading.strings import matches
from kmeans_core.tables.reading.units import MIXED
from kmeans_core.tables.table import ColumnType, Table

OTHER_ZONE = r"(?i):\d\d.*(?:[-+][0:]*[1-9][\d:]*|[^m]t)$"  # a time that is not in UTC


def row_columns(
    table: Table, placement: Placement, names: Sequence[str], left_out: np.ndarray | None
) -> list[SheetColumn]:
    """All rows, or those `left_out`, led by their numbers and the reason."""
    frame, cells = table.frame, table.cells
    if left_out is not None:
        frame, cells = frame.take(left_out), cells.take(left_out)
        placement = placement.take(left_out)
    added = placement.columns(names)
    own = [
        _own_column(title, frame[column], cells[column], table.types[column])
        for column, title in zip(frame, names_beside_added(list(frame)), strict=True)
    ]
    if left_out is None:
        return [*own, *(SheetColumn.of(title, added[title], added=True) for title in added)]
    lead = {"Data row": pd.Series(left_out + 1), "cluster_note": added["cluster_note"]}
    return [*(SheetColumn.of(title, lead[title], added=True) for title in lead), *own]


def _own_column(
    title: str, values: pd.Series, cells: pa.ChunkedArray, found: ColumnType
) -> SheetColumn:
    """As values, unless a spreadsheet's number or date would lose what the cells say."""
    unit = found.unit or ""
    if cells.type == pa.float32():
        values = cells.to_pandas()
    elif MIXED in unit or (found.offset == 0 and matches(_texts(cells), OTHER_ZONE).any()):
        values, unit = pd.Series(_texts(cells), dtype="str"), ""
    return SheetColumn.of(title, values, cells, unit=unit)


def _texts(cells: pa.ChunkedArray) -> pa.Array:
    return spelled(as_array(cells))

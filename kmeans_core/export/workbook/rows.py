"""The columns of a sheet of rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kmeans_core.export.workbook.cells import SheetColumn
from kmeans_core.model.placement import Placement, names_beside_added
from kmeans_core.tables.table import Table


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
        SheetColumn.of(title, frame[column], cells[column])
        for column, title in zip(frame, names_beside_added(list(frame)), strict=True)
    ]
    if left_out is None:
        return [*own, *(SheetColumn.of(title, added[title], added=True) for title in added)]
    lead = {"Data row": pd.Series(left_out + 1), "cluster_note": added["cluster_note"]}
    return [*(SheetColumn.of(title, lead[title], added=True) for title in lead), *own]

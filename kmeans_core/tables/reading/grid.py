"""The cells of a text file or a sheet, before and after the table has been found in them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.tables.reading.kinds import WrittenColumn

# Rows above and below a table do not count towards the limit on its rows.
MARGIN_ROWS = 1_000
# Even an empty cell takes four bytes in memory.
MAX_CELLS = limits.MAX_BYTES // 4
# Up to this many runs of rows are sliced, which copies nothing.
MAX_SLICES = 64


@dataclass(frozen=True)
class Grid:
    """Every row of a file from its first, as strings that are null where a cell is empty."""

    cells: pa.Table
    # By column, the values of the cells that a workbook stores as numbers.
    stored: Mapping[int, pa.Array] = field(default_factory=dict)
    # In a text file whose rows differ in length: how many cells each was written with...
    lengths: np.ndarray | None = None
    # ...and, by row, the first filled cell that lies past the grid's last column.
    overflow: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Body:
    """The table's own rows under its column names; `rows` are their numbers in the file."""

    cells: pa.Table
    stored: Mapping[str, pa.Array]
    rows: np.ndarray

    def column(self, name: str) -> WrittenColumn:
        return WrittenColumn(self.cells[name].combine_chunks(), self.stored.get(name))


def select_rows(cells: pa.Table, positions: np.ndarray) -> pa.Table:
    breaks = np.flatnonzero(np.diff(positions) != 1) + 1
    if len(breaks) > MAX_SLICES or len(positions) == 0:
        return cells.take(positions)
    return pa.concat_tables(cells.slice(run[0], len(run)) for run in np.split(positions, breaks))


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"The table spans {rows:,} rows and {columns:,} columns, which is past the limit of "
            "1 GB once unpacked. Keep only the rows and columns that you need."
        )

"""The cells of a text file or a sheet, and a rough classification of their contents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.tables.reading.dates import DATE
from kmeans_core.tables.reading.kinds import BOOLEAN
from kmeans_core.tables.reading.numbers import NO_VALUE, NUMBER, WITH_UNIT
from kmeans_core.tables.reading.strings import PADDING, as_mask, matches, trim

ROWS_NAMED = 5
# The shapes of cells. A marker stands for no value, as NA does, and a quantity has a unit.
BLANK, MARKER, WORDS, NUMERAL, QUANTITY, DATE_OR_TIME, TRUE_OR_FALSE = range(7)
PATTERNS = (
    (NUMERAL, NUMBER),
    (MARKER, NO_VALUE),
    (QUANTITY, WITH_UNIT),
    (DATE_OR_TIME, rf"{DATE}|^\d\d?:\d\d(?::\d\d(?:\.\d+)?)?$"),
    (TRUE_OR_FALSE, BOOLEAN),
)
CELLS_LOOKED_AT = 12_000

# Rows above and below a table do not count towards the limit on its rows.
MARGIN_ROWS = 1_000
# A line break inside quotes starts no row, so row limits allow for this many lines per row.
LINES_TO_A_ROW = 3
READABLE = "Save the table as CSV, xlsx, xls, ods or Parquet."
# Even an empty cell takes four bytes in memory.
MAX_CELLS = limits.MAX_BYTES // 4
# Up to this many runs of consecutive rows are selected by slicing, which copies nothing.
MAX_SLICES = 64


@dataclass
class Remarks:
    """Notes say what was decided; warnings say what may be wrong."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, sentence: str, *, sure: bool) -> None:
        (self.notes if sure else self.warnings).append(sentence)


def name_rows(numbers: Sequence[int] | np.ndarray) -> str:
    """Ascending row numbers in words: "row 3", "rows 3 to 9", "rows 3, 7 and 12"."""
    if len(numbers) == 1:
        return f"row {numbers[0]}"
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"rows {numbers[0]} to {numbers[-1]}"
    named = [str(number) for number in numbers[:ROWS_NAMED]]
    last = f"{len(numbers) - ROWS_NAMED:,} more" if len(numbers) > ROWS_NAMED else named.pop()
    return f"rows {', '.join(named)} and {last}"


def rows_to_look_at(width: int) -> int:
    return min(max(CELLS_LOOKED_AT // max(width, 1), 40), 1_000)


def row_texts(cells: pa.Table, row: int) -> tuple[str, ...]:
    return tuple((column[row].as_py() or "").strip(PADDING) for column in cells.columns)


class Shapes:
    """A rough classification of the cells of some rows, of which at least one is not blank.

    A value column holds mostly numbers, dates or the like. In it, a value is a cell of the usual
    shape, and a misfit is a cell of another shape, such as the column's name. Counts are per row.
    """

    @classmethod
    def of(cls, cells: pa.Table) -> "Shapes":
        chunks = [chunk for column in cells.columns for chunk in column.chunks]
        flat = trim(pa.chunked_array(chunks, pa.string()).combine_chunks())
        shapes = np.where(as_mask(flat.is_valid()), WORDS, BLANK)
        for shape, pattern in PATTERNS:
            if len(left := np.flatnonzero(shapes == WORDS)):
                shapes[left[matches(flat.take(left), pattern)]] = shape
        texts = flat.fill_null("").to_numpy(zero_copy_only=False)
        return cls(*(array.reshape(cells.shape[::-1]).T for array in (texts, shapes)))

    def __init__(self, texts: np.ndarray, shapes: np.ndarray) -> None:
        self.texts, self.shapes, self.filled = texts, shapes, shapes != BLANK  # by row and column
        self.cell_count = self.filled.sum(axis=1)
        self.last_filled = shapes.shape[1] - 1 - self.filled[:, ::-1].argmax(axis=1)

        # Typical rows are the lower half of the rows with several cells, below any title or header.
        rows, wide = np.flatnonzero(self.cell_count), np.flatnonzero(self.cell_count > 1)
        if len(wide) > 1 and 4 * len(wide) >= np.count_nonzero(rows >= wide[0]):
            rows = wide
        self.typical_rows = typical = rows[len(rows) // 2 :]
        self.used_columns = self.filled[typical].mean(axis=0) >= 0.5
        self.first_column = int(self.used_columns.argmax())

        # A row is wide if it has about as many cells as a typical row, and ends about as far right.
        count, last = np.median(self.cell_count[typical]), np.median(self.last_filled[typical])
        has_enough = self.cell_count >= max(0.6 * count, min(count, 2))
        self.is_wide = has_enough & (self.last_filled >= 0.75 * last)

        order = np.array([NUMERAL, QUANTITY, DATE_OR_TIME, TRUE_OR_FALSE, WORDS])
        tallies = np.array([(shapes[typical] == shape).sum(axis=0) for shape in order])
        commonest = np.where(tallies.any(axis=0), order[tallies.argmax(axis=0)], WORDS)
        fits = (shapes == commonest) | ((shapes == NUMERAL) & (commonest == QUANTITY))
        self.value_columns = commonest != WORDS
        self.is_value = self.value_columns & fits
        self.is_misfit = self.value_columns & ~fits & (shapes > MARKER)
        self.value_count = self.is_value.sum(axis=1)
        self.misfit_count = self.is_misfit.sum(axis=1)

    def words(self, row: int) -> list[str]:
        return list(self.texts[row, self.filled[row]])

    def line(self, row: int) -> str:
        return " ".join(self.words(row))


@dataclass(frozen=True)
class Grid:
    """Every row of a file from its first, as strings that are null where a cell is empty."""

    cells: pa.Table
    # By column, the values of the cells that a workbook stores as numbers.
    stored: Mapping[int, pa.Array] = field(default_factory=dict)
    # How many cells each row has, in a text file whose rows differ in that.
    lengths: np.ndarray | None = None
    # By row, the first filled cell that lies past the grid's last column.
    overflow: Mapping[int, str] = field(default_factory=dict)


def select_rows(cells: pa.Table, positions: np.ndarray) -> pa.Table:
    breaks = np.flatnonzero(np.diff(positions) != 1) + 1
    if len(breaks) > MAX_SLICES or len(positions) == 0:
        return cells.take(positions)
    return pa.concat_tables(cells.slice(run[0], len(run)) for run in np.split(positions, breaks))


def check_bytes(size: int, how: str = "") -> None:
    if size > limits.MAX_BYTES:
        raise InputError(
            f"The file is larger than the limit of 1 GB{how}. "
            "Cluster a sample, then assign every row with the exported SQL."
        )


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"The table spans {rows:,} rows and {columns:,} columns, which is past the limit of "
            "1 GB once unpacked. Keep only the rows and columns that you need."
        )

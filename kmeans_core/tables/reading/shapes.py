"""A rough look at a few rows: which cells are words, and which are values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from kmeans_core.tables.reading.dates import DATE
from kmeans_core.tables.reading.kinds import BOOLEAN
from kmeans_core.tables.reading.numbers import MONEY_DASH, NUMBER, WITH_UNIT
from kmeans_core.tables.reading.strings import FAILED, MISSING, flags, matches, trim

BLANK, MARKER, WORDS, NUMERAL, QUANTITY, MOMENT, TRUTH = range(7)
PATTERNS = (
    (NUMERAL, NUMBER),
    (MARKER, f"(?:{MISSING})|(?:{FAILED})|{MONEY_DASH}"),
    (QUANTITY, WITH_UNIT),
    (MOMENT, rf"{DATE}|^\d\d?:\d\d(?::\d\d(?:\.\d+)?)?$"),
    (TRUTH, BOOLEAN),
)
CELLS_LOOKED_AT = 12_000


def rows_to_look_at(width: int) -> int:
    return min(max(CELLS_LOOKED_AT // max(width, 1), 40), 1_000)


@dataclass(frozen=True)
class Shapes:
    """`texts` and `shapes` are (rows, columns); a blank cell's text is ""."""

    texts: np.ndarray
    shapes: np.ndarray

    @classmethod
    def of(cls, cells: pa.Table) -> "Shapes":
        chunks = [chunk for column in cells.columns for chunk in column.chunks]
        flat = trim(pa.chunked_array(chunks, pa.string()).combine_chunks())
        shapes = np.where(flags(flat.is_valid()), WORDS, BLANK)
        for shape, pattern in PATTERNS:
            if len(left := np.flatnonzero(shapes == WORDS)):
                shapes[left[matches(flat.take(left), pattern)]] = shape
        texts = flat.fill_null("").to_numpy(zero_copy_only=False)
        return cls(*(array.reshape(cells.shape[::-1]).T for array in (texts, shapes)))

    @cached_property
    def filled(self) -> np.ndarray:
        return np.asarray(self.shapes != BLANK)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.asarray(self.filled.sum(axis=1))

    @cached_property
    def typical_rows(self) -> np.ndarray:
        """The lower half of the rows with several cells, where no title or header will be."""
        rows, wide = np.flatnonzero(self.counts), np.flatnonzero(self.counts > 1)
        if len(wide) > 1 and 4 * len(wide) >= np.count_nonzero(rows >= wide[0]):
            rows = wide
        return rows[len(rows) // 2 :]

    @cached_property
    def column_shapes(self) -> np.ndarray:
        """The commonest shape of value in each column, or WORDS."""
        order = np.array([NUMERAL, QUANTITY, MOMENT, TRUTH, WORDS])
        tallies = np.array([(self.shapes[self.typical_rows] == s).sum(axis=0) for s in order])
        return np.where(tallies.any(axis=0), order[tallies.argmax(axis=0)], WORDS)

    @cached_property
    def measured(self) -> np.ndarray:
        return np.asarray(self.column_shapes != WORDS)

    @cached_property
    def fitting(self) -> np.ndarray:
        """Cells that hold the kind of value that their column measures."""
        bare = (self.shapes == NUMERAL) & (self.column_shapes == QUANTITY)
        return np.asarray(((self.shapes == self.column_shapes) | bare) & self.measured)

    @cached_property
    def clashing(self) -> np.ndarray:
        """Cells that hold something else where a value belongs."""
        return np.asarray((self.shapes > MARKER) & self.measured & ~self.fitting)

    def words(self, row: int) -> list[str]:
        return list(self.texts[row, self.filled[row]])

    def line(self, row: int) -> str:
        return " ".join(self.words(row))

"""A line a column, to check at a glance that a file was read right."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from kmeans_core.tables.table import Table, quoted
from kmeans_core.tables.values import blanked, values_of, without_flagged
from kmeans_core.wording import number

BINS = 16
SAMPLE_CELLS = 2_000_000


def column_overview(
    table: Table, codes: Iterable[tuple[str, tuple[str, ...]]] = ()
) -> pd.DataFrame:
    """By column: its blanks, range or commonest values, and histogram, without totals and codes.

    Histograms and commonest values come from evenly spaced rows of a large table.
    """
    table = blanked(without_flagged(table), codes)
    sample = table.frame.iloc[:: overview_step(table)]
    lines = []
    for name, column in table.frame.items():
        kind = table.types[name].kind
        if kind in ("number", "date"):
            ends = [column.min(), column.max()] if column.count() else []
            written = [number(end, 6) if kind == "number" else str(end.date()) for end in ends]
            values, counts = " to ".join(written), _histogram(sample[name])
        else:
            commonest = sample[name].value_counts().head(BINS)
            values, counts = quoted(map(str, commonest.index[:3])), commonest.tolist()
        lines.append((name, len(column) - int(column.count()), values, counts))
    return pd.DataFrame(lines, columns=["Column", "Blank", "Values", "Histogram"]).set_index(
        "Column"
    )


def overview_step(table: Table) -> int:
    """One row in this many goes into the histograms."""
    return max(
        1,
        min(table.frame.size // SAMPLE_CELLS, len(table.frame) // 1000),
        len(table.frame) // 100_000,
    )


def _histogram(column: pd.Series) -> list[int]:
    numbers = values_of(column.dropna()).numbers
    if not len(numbers):
        return []
    above = numbers / 2 - numbers.min() / 2
    bins = (above / (above.max() or 1.0) * BINS).astype(np.intp).clip(max=BINS - 1)
    counts: list[int] = np.bincount(bins, minlength=BINS).tolist()
    return counts

"""Noticing a log in which some ids have a line that totals their other lines."""

import numpy as np

from kmeans_core.tables.table import Table

GLANCE_LINES = 50_000
FEWEST_IDS = 3  # with a total line; in fewer, a sum may match by chance
MATCHING_SHARE = 0.9  # A glance may cut an id's lines in two.


def total_line_of(table: Table, per: str) -> tuple[str, str] | None:
    """The column and the text that mark such a line, as TOT does among a player's teams."""
    # Totals that the reader has flagged are left out, and the lines that they total count.
    glance = table.frame.head(GLANCE_LINES).drop(index=list(table.flagged), errors="ignore")
    kinds = {name: column.kind for name, column in table.types.items() if name != per}
    numbers = glance[[name for name, kind in kinds.items() if kind == "number"]]
    if numbers.empty:
        return None
    by_id = numbers.groupby(glance[per])
    # A line that totals two or more others is half of the sum of them all.
    is_half = (numbers != 0) & np.isclose(2 * numbers, by_id.transform("sum"))
    is_total = is_half.mul(by_id.transform("size") > 2, axis=0)
    is_total = is_total[is_total.any(axis=1)]
    marks: dict[tuple[str, str], int] = {}
    for name in (name for name, kind in kinds.items() if kind == "text"):
        lines = glance[name].value_counts()
        totals = (
            is_total.groupby(glance[name][is_total.index]).sum().max(axis=1).reindex(lines.index)
        )
        matching = lines[(lines >= FEWEST_IDS) & (totals >= MATCHING_SHARE * lines)]
        marks |= {(name, str(text)): count for text, count in matching.items()}
    return max(marks, key=marks.__getitem__, default=None)

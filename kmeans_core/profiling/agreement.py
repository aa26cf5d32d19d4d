"""How the clusters line up with a column of known groups."""

from dataclasses import dataclass

import pandas as pd

from kmeans_core.profiling.segments import Segments
from kmeans_core.tables.statistics import adjusted_rand, group_tallies
from kmeans_core.tables.traits import has_more_levels
from kmeans_core.tables.values import as_categories

MAX_GROUPS = 30


@dataclass(frozen=True, eq=False)
class Agreement:
    table: pd.DataFrame  # a row a cluster, a column a value: rows, or their weight
    adjusted_rand: float

    @property
    def meaning(self) -> str:
        grades = ((0.8, "closely"), (0.4, "in part"), (0.1, "only faintly"))
        words = next((words for floor, words in grades if self.adjusted_rand >= floor), None)
        return f"match it {words}" if words else "do not match it"


def agreement(clustering: Segments, name: str) -> Agreement | None:
    """The cross-table with a column; None unless the column has a few repeated values."""
    column = clustering.table.frame[name]
    if has_more_levels(column, min(MAX_GROUPS, len(column) // 2)):
        return None
    values = as_categories(column)
    labels, weights = clustering.groups.labels, clustering.groups.weights
    levels = values.levels or ()
    tallies = group_tallies(values.numbers, weights, labels, clustering.k, len(levels))
    if len(levels) < 2 or not tallies.any():
        return None
    table = pd.DataFrame(tallies, index=pd.Index(clustering.titles, name="Cluster"), columns=levels)
    # The index counts pairs of rows, so weights that are no counts are brought to one a row.
    unit = weights[weights > 0].mean() if (weights % 1).any() else 1
    return Agreement(table, adjusted_rand(tallies / unit))

"""Knowing particular rows again without storing them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.reading import column_as
from kmeans_core.tables.matching import match_columns
from kmeans_core.tables.table import ColumnType, Table
from kmeans_core.tables.values import Digests, row_digests, values_of
from kmeans_core.tables.weighted import Integers

NO_ROWS = np.empty(0, np.intp)


@dataclass(frozen=True)
class Marks:
    """For each marked row, a digest of its cells in `columns`."""

    columns: dict[str, ColumnType] = field(default_factory=dict)
    digests: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, rows: Sequence[int], names: Sequence[str] | None = None) -> Self:
        """By their cells in the named columns, or in all."""
        if not rows:
            return cls()
        columns = {name: table.types[name] for name in names or table.types}
        digests = row_digests([values_of(table.frame[name].take(rows)) for name in columns])
        return cls(columns, tuple(f"{digest:016x}" for digest in np.sort(digests)))

    def find(self, table: Table, first: Integers = NO_ROWS) -> Integers:
        """The marked rows. Of equal ones, as many as were marked, those in `first` leading."""
        wanted = Counter(int(digest, 16) for digest in self.digests)
        if not wanted or (digests := _digests(table, self.columns)) is None:
            return NO_ROWS
        found = np.flatnonzero(np.isin(digests, np.array(list(wanted), np.uint64)))
        found = found[np.argsort(~np.isin(found, first), kind="stable")]
        seen = pd.Series(found).groupby(digests[found]).cumcount().to_numpy()
        return np.sort(found[seen < [wanted[digest] for digest in digests[found].tolist()]])

    def faults(self) -> Iterator[str]:
        valid = all(re.fullmatch("[0-9a-f]{16}", digest) for digest in self.digests)
        if not valid or (self.digests and not self.columns):
            yield "a row that it marks has no valid digest"


def _digests(table: Table, columns: Mapping[str, ColumnType]) -> Digests | None:
    try:
        pairs = zip(match_columns(list(columns), table.types), columns.values(), strict=True)
        return row_digests([values_of(column_as(table, *pair)[0]) for pair in pairs])
    except InputError:  # A column is gone, or is in another currency: these are other rows.
        return None

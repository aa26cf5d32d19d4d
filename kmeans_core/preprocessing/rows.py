"""A table on its way through the pipeline: which rows count, and how they are known again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmeans_core.errors import InputError
from kmeans_core.tables.reading import columns_as
from kmeans_core.tables.statistics import Integers
from kmeans_core.tables.table import ColumnType, Table
from kmeans_core.tables.values import row_digests, values_of
from kmeans_core.wording import counted


@dataclass(frozen=True, eq=False)
class Screening:
    """For each row, whether it takes a cluster and the number of its blank features."""

    status: NDArray[np.uint16]  # 0 for a row that is kept, else its reason, counted from 1
    blanks: NDArray[np.uint16]
    reasons: tuple[str, ...] = ()

    @classmethod
    def of_all(cls, rows: int) -> "Screening":
        return cls(np.zeros(rows, np.uint16), np.zeros(rows, np.uint16))

    @property
    def kept(self) -> NDArray[np.bool_]:
        return np.asarray(self.status == 0)

    def without(self, rows: Integers, reason: str) -> "Screening":
        """These rows left out too. One that is out already keeps its first reason."""
        if not len(rows := rows[self.status[rows] == 0]):
            return self
        reasons, status = tuple(dict.fromkeys((*self.reasons, reason))), self.status.copy()
        status[rows] = reasons.index(reason) + 1
        return Screening(status, self.blanks, reasons)

    def take(self, rows: Integers) -> "Screening":
        return Screening(self.status[rows], self.blanks[rows], self.reasons)

    def notes(self, noun: str = "row") -> list[str]:
        """The counts of rows left out or placed with blanks, in sentences."""
        counts = np.bincount(self.status, minlength=len(self.reasons) + 1)[1:]
        notes = [
            f"{counted(count, noun)} left out: {reason}."
            for count, reason in zip(counts.tolist(), self.reasons, strict=True)
            if count
        ]
        if gappy := np.count_nonzero(self.blanks[self.kept]):
            notes.append(f"{counted(int(gappy), noun)} with blanks placed by the cells present.")
        return notes


@dataclass(frozen=True, eq=False)
class Rows:
    """`table` is the input itself, unless a step has made other rows of it."""

    table: Table
    screening: Screening
    # For each input row, the row of `table` that stands for it, or -1. None: each for itself.
    owners: Integers | None = None
    input_columns: tuple[str, ...] = ()  # where `table` is not the input
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # The lines whose dates say what period a log covers. None: those that are kept.
    in_period: NDArray[np.bool_] | None = None
    as_of: str | None = None  # after a roll-up, the day from which it counted back

    @classmethod
    def of(cls, table: Table) -> "Rows":
        return cls(table, Screening.of_all(len(table.frame)))

    def without(self, rows: Integers, reason: str) -> "Rows":
        return replace(self, screening=self.screening.without(rows, reason))

    def warned(self, *warnings: str) -> "Rows":
        return replace(self, warnings=self.warnings + warnings)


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
        if not wanted:
            return NO_ROWS
        try:
            columns, _ = columns_as(table, self.columns)
        except InputError:  # A column is gone, or is in another currency: these are other rows.
            return NO_ROWS
        digests = row_digests(list(map(values_of, columns.values())))
        rows = np.flatnonzero(np.isin(digests, np.array(list(wanted), np.uint64)))
        rows = rows[np.argsort(~np.isin(rows, first), kind="stable")]
        seen = pd.Series(rows).groupby(digests[rows]).cumcount().to_numpy()
        return np.sort(rows[seen < [wanted[digest] for digest in digests[rows].tolist()]])

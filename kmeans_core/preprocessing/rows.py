"""A table on its way through the pipeline: which rows count, and which input rows they are."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kmeans_core.tables.table import Table
from kmeans_core.tables.weighted import Integers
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

    @classmethod
    def of(cls, table: Table) -> "Rows":
        return cls(table, Screening.of_all(len(table.frame)))

    def without(self, rows: Integers, reason: str) -> "Rows":
        return replace(self, screening=self.screening.without(rows, reason))

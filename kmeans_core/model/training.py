"""What a model remembers of the table and the run that made it. None of it is a row."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from kmeans_core.engine import Fit, Nearest, Stop
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.tables.reading.notation import Notation
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import ColumnType, Source, Table

BLOCK_CELLS = 1 << 17
FARTHEST = 1e100  # An absurd cell counts as this far out, so that its square is a number.


@dataclass(frozen=True)
class Reading:
    """How the file was read: its format, and the options of `read_table` that repeat it."""

    format: str
    sheet: str | None
    header_row: int | None
    separator: str | None
    decimal: str | None
    encoding: str | None

    @classmethod
    def of(cls, source: Source) -> "Reading":
        return cls(**{option.name: getattr(source, option.name) for option in fields(cls)})

    @property
    def overrides(self) -> dict[str, Any]:
        given = asdict(self).items()
        return {name: value for name, value in given if name != "format" and value is not None}


@dataclass(frozen=True)
class FitSummary:
    """The figures of a `Fit`. Its starting centres are left out, since they can be rows."""

    cost: float
    stop: Stop
    plain_cost: float
    plain_iterations: int
    free_cost: float | None = None


@dataclass(frozen=True)
class Training:
    """But for `weights`, figures count rows alike, as a later table may have no weights."""

    reading: Reading
    columns: dict[str, ColumnType] = field(hash=False)
    rows: int  # those left out included
    run: FitSummary
    counts: tuple[int, ...]  # by cluster
    weights: tuple[float, ...]  # by cluster, the total of its rows
    mean_distances: tuple[float, ...]  # by cluster, to its centre
    radii: tuple[float, ...]  # by cluster, the distance of its farthest row
    present: tuple[int, ...]  # by coordinate, the rows in which it is not blank
    means: tuple[float, ...]  # by coordinate
    spreads: tuple[float, ...]  # by coordinate, the standard deviation
    # How the columns that the model reads were written, where that was not plainly.
    notations: dict[str, Notation] = field(default_factory=dict, hash=False)
    rolled_rows: int | None = None  # what a roll-up made of `rows`

    @property
    def clustered_rows(self) -> int:
        """Those left out included."""
        return self.rolled_rows or self.rows


@dataclass(eq=False)
class Moments:
    """Running figures for each coordinate, over the rows in which it is not blank."""

    origin: Floats  # Near the values, so that a small spread is not lost in a large mean.
    sums: Floats  # (3, coordinates): of ones, of differences from the origin, of their squares

    @classmethod
    def about(cls, centers: Floats) -> "Moments":
        return cls(np.median(centers, axis=0), np.zeros((3, centers.shape[1])))

    def add(self, X: Floats, copies: Floats) -> None:
        block = max(1, BLOCK_CELLS // X.shape[1])
        for start in range(0, len(X), block):
            rows = slice(start, start + block)
            differences = X[rows] - self.origin
            differences.clip(-FARTHEST, FARTHEST, out=differences)
            blank = np.isnan(differences)
            self.sums[0] += copies[rows].sum()
            if blank.any():
                differences[blank] = 0
                self.sums[0] -= copies[rows] @ blank
            self.sums[1] += copies[rows] @ differences
            self.sums[2] += copies[rows] @ np.square(differences, out=differences)

    @property
    def present(self) -> Floats:
        return np.asarray(self.sums[0])

    @property
    def means(self) -> Floats:
        return np.asarray(self.origin + self.sums[1] / np.maximum(self.present, 1))

    @property
    def spreads(self) -> Floats:
        _, first, second = self.sums / np.maximum(self.present, 1)
        return np.asarray(np.sqrt(np.maximum(second - first**2, 0)))


def training_of(table: Table, matrix: Matrix, fit: Fit, nearest: Nearest) -> Training:
    k = len(fit.centers)
    copies = np.bincount(matrix.row_points + 1)[1:].astype(np.float64)
    counts = np.bincount(nearest.labels, copies, k)
    totals = np.bincount(nearest.labels, copies * nearest.distances, k)
    radii = np.zeros(k)
    np.maximum.at(radii, nearest.labels, nearest.distances)
    moments = Moments.about(matrix.pipeline.unmixed(fit.centers))
    for rows in matrix.X.blocks():
        moments.add(matrix.pipeline.unmixed(matrix.X[rows]), copies[rows])
    return Training(
        Reading.of(table.source),
        dict(table.types),
        len(table.frame),
        FitSummary(
            float(fit.cost), fit.stop, float(fit.plain.cost), int(fit.plain.n_iter), fit.free_cost
        ),
        tuple(counts.astype(int).tolist()),
        tuple(np.bincount(nearest.labels, matrix.weights, k).tolist()),
        tuple((totals / np.maximum(counts, 1)).tolist()),
        tuple(radii.tolist()),
        tuple(moments.present.astype(int).tolist()),
        tuple(moments.means.tolist()),
        tuple(moments.spreads.tolist()),
        rolled_rows=None if matrix.rows.owners is None else len(matrix.table.frame),
    )

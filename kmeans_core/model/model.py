"""A model: the fitted pipeline, the centres, and figures of the training table. It holds no row.

Saving, SQL export and comparisons are in modules that import this one, so they load lazily.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmeans_core.engine import Fit, Nearest, Stop
from kmeans_core.errors import InputError
from kmeans_core.files import write_atomically
from kmeans_core.model.borders import Borders
from kmeans_core.model.placement import Placement
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import Columns, Screening, take_rows
from kmeans_core.preprocessing.steps.roll_up import RollUpStep
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.reading.notation import Notation
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import ColumnType, Source, Table, as_table
from kmeans_core.tables.values import Values, positions

if TYPE_CHECKING:
    from kmeans_core.model.moves import Moves

MOMENT_CELLS = 1 << 17  # the number of cells that `Moments.add` sums at a time
FARTHEST = 1e100  # Differences are clipped to this size, so that their squares stay finite.
DIALECTS = ("duckdb", "sqlite", "postgres", "spark")
# New rows are prepared a block at a time, so that any number fit in memory.
BLOCK_CELLS = 1 << 20
BLOCK_ROWS = 2048  # the fewest rows in a block, since each block has an overhead per feature
ROUNDING = 1e-9  # Relative tolerance on distances, since another computer may round differently.
TOO_NEW = "a category is new, and too few features are left"

Points = tuple[tuple[float, ...], ...]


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
    """Figures of the table that was fitted, with which a later table is compared.

    Row statistics other than `weights` are unweighted, since a later table may have no weights.
    """

    reading: Reading
    columns: dict[str, ColumnType] = field(hash=False)
    rows: int  # in the table, including those left out
    run: FitSummary
    counts: tuple[int, ...]  # by cluster
    weights: tuple[float, ...]  # by cluster, the total weight of its rows
    mean_distances: tuple[float, ...]  # by cluster, to its centre
    radii: tuple[float, ...]  # by cluster, the distance of its farthest row
    present: tuple[int, ...]  # by coordinate, the rows in which it is not blank
    means: tuple[float, ...]  # by coordinate
    spreads: tuple[float, ...]  # by coordinate, the standard deviation
    # The notation of each column that the model reads, unless it is the default.
    notations: dict[str, Notation] = field(default_factory=dict, hash=False)
    rolled_rows: int | None = None  # the number of rows after the roll-up, if there is one

    @property
    def clustered_rows(self) -> int:
        """The number of rows after any roll-up, including those left out."""
        return self.rolled_rows or self.rows


@dataclass(eq=False)
class Moments:
    """Running count, mean and standard deviation of each coordinate, ignoring blanks."""

    origin: Floats  # Near the values, so that a small spread is not lost in a large mean.
    sums: Floats  # (3, coordinates): of ones, of differences from the origin, of their squares

    @classmethod
    def about(cls, centers: Floats) -> "Moments":
        return cls(np.median(centers, axis=0), np.zeros((3, centers.shape[1])))

    def add(self, X: Floats, copies: Floats) -> None:
        block = max(1, MOMENT_CELLS // X.shape[1])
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


def as_points(X: Floats | None) -> Points:
    return () if X is None else tuple(map(tuple, X.tolist()))


def unseen_rows(values: Values, levels: Sequence[str]) -> NDArray[np.bool_]:
    """Which rows hold one of these levels."""
    return np.asarray(~np.isnan(values.recode(positions(levels))))


@dataclass(frozen=True)
class Model:
    settings: Settings  # without row positions, which mean nothing in another table
    pipeline: Pipeline
    centers: Points  # in prepared coordinates
    names: tuple[str, ...]
    start: Points  # the coordinates of the start rows, if any were picked
    training: Training
    offsets: tuple[float, ...] = ()  # under size limits, what each centre adds to a row's cost
    descriptions: tuple[str, ...] = ()  # written by the analyst: one per cluster, or empty
    actions: tuple[str, ...] = ()
    halves: tuple[Points, ...] = ()  # for each split in `settings.edits`, its two centres
    edited_centers: Points = ()  # one per cluster after edits; `centers` are from before them
    tie_order: tuple[int, ...] = ()  # as in `Borders`; if empty, the lower number wins
    row_name: str = "rows"  # what the rows are, given or guessed: "customers"

    @property
    def k(self) -> int:
        """The number of clusters, after any merges and splits."""
        return len(self.names)

    def counted(self, rows: int) -> str:
        """A number of rows in words, such as "2,000 customers"."""
        return "1 row" if rows == 1 else f"{rows:,} {self.row_name}"

    @cached_property
    def borders(self) -> Borders:
        return Borders(
            self.settings.distance.geometry,
            np.array(self.centers),
            np.array(self.offsets) if self.offsets else None,
            self.tie_order,
            self.settings.edits,
            [np.array(pair) for pair in self.halves],
            np.array(self.edited_centers) if self.edited_centers else None,
        )

    def assign(self, table: Table | pd.DataFrame) -> pd.DataFrame:
        """The table's rows with their clusters, shaped like `Clustering.rows`.

        A DataFrame keeps its index, its column labels and its types.
        """
        rows = self.pipeline.select(as_table(table))
        placement = self.place(self.pipeline.columns_of(rows.table)[0], rows.screening)
        as_given = isinstance(table, pd.DataFrame) and rows.owners is None
        return placement.rows(table if as_given else rows.table.frame, self.names)

    def moves(
        self, before: Table | pd.DataFrame, after: Table | pd.DataFrame, id: str | None = None
    ) -> "Moves":
        """Who changed cluster from one table to the other, with rows matched by the column `id`.

        Without `id`, the likeliest column is taken. A model that rolls up a log takes two logs.
        """
        from kmeans_core.model.assignment import assign
        from kmeans_core.model.moves import moves_between

        return moves_between(assign(self, before), assign(self, after), id)

    def moves_within(
        self,
        log: Table | pd.DataFrame,
        earlier: object = None,
        later: object = None,
        *,
        days: int | None = None,
    ) -> "Moves":
        """Who changed cluster between two periods of one log, given by their last days.

        By default they are the log's last window and the one before it.
        """
        from kmeans_core.model.two_periods import TwoPeriods

        table = as_table(log)
        return TwoPeriods.of(self, table, earlier, later, days).moves(self, table)

    def to_sql(
        self,
        name: str | Sequence[str],
        dialect: str = "duckdb",
        *,
        columns: Sequence[str] | None = None,
    ) -> str:
        """One SELECT of every column of the table `name`, plus "cluster".

        `name` may be "schema.table", or a list of such parts if one holds a dot. Give the table's
        `columns` if they are spelt differently than in the fit, or one is "cluster" already.
        """
        from kmeans_core.model.query import query

        return query(self, name, dialect, columns)

    def to_json(self) -> str:
        """The text of the model's file."""
        from kmeans_core.model.model_file import to_json

        return to_json(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `load_model`."""
        with write_atomically(path) as file:
            file.write(self.to_json().encode())

    def as_of(self, day: object, days: int | None = None) -> Self:
        """A copy of a log's model that counts back from `day`, over a window of `days` if given."""
        steps = list(self.pipeline.steps)
        for position, step in enumerate(steps):
            if isinstance(step, RollUpStep):
                steps[position] = moved = step.as_of(str(day), days)
                settings = replace(self.settings, roll_up=moved.plan)
                pipeline = replace(self.pipeline, steps=tuple(steps))
                return replace(self, settings=settings, pipeline=pipeline)
        raise InputError("An as-of date belongs to the model of a log that was rolled up.")

    @np.errstate(over="ignore", invalid="ignore")  # A huge value only makes its row far.
    def place(
        self,
        columns: Columns,
        screening: Screening,
        progress: Progress = silent,
        watch: Callable[[Floats], None] | None = None,
    ) -> Placement:
        """Assign rows to clusters. `watch` is called with each block of placed points."""
        screening, unseen = self._screened(columns, screening)
        centers, n, kept = np.array(self.centers), len(screening.status), screening.kept
        block = max(BLOCK_ROWS, BLOCK_CELLS // centers.shape[1])
        nearest = [np.empty(n, kind) for kind in (np.int32, float, np.int32, float)]
        for start in range(0, n, block):
            progress(start / n)
            rows = slice(start, start + block)
            X = self.pipeline.points(take_rows(columns, rows))
            for whole, part in zip(nearest, self.borders.nearest(X), strict=True):
                whole[rows] = part
            if watch:
                watch(X[:] if kept[rows].all() else X[np.flatnonzero(kept[rows])])
        radii = np.array(self.training.radii)
        limits = radii + ROUNDING * (radii + radii.max()) + np.finfo(float).eps
        return replace(Placement.of_rows(Nearest(*nearest), screening, limits), unseen=unseen)

    def _screened(self, columns: Columns, given: Screening) -> tuple[Screening, NDArray[np.uint16]]:
        """The screening for blanks, and each row's number of categories that are new.

        An unseen category is treated as a blank, but is counted separately.
        """
        unseen = np.zeros(len(given.status), np.uint16)
        for feature in self.pipeline.features:
            values = columns[feature.name]
            if feature.slots and not feature.pooled and (levels := feature.unseen(values)):
                unseen += unseen_rows(values, levels)
        screening = self.pipeline.screen(columns, given)
        if len(failing := np.flatnonzero(given.kept & ~screening.kept & (unseen > 0))):
            screening = self.pipeline.screen(columns, given.without(failing, TOO_NEW))
        return replace(screening, blanks=screening.blanks - unseen), unseen

"""The preparation and the centres: all it takes to place a row."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd

from kmeans_core.atomic import write_atomically
from kmeans_core.engine import Nearest
from kmeans_core.errors import InputError
from kmeans_core.model.placement import Placement, nearest_centers
from kmeans_core.model.training import Training
from kmeans_core.preprocessing.preparation import Preparation, Status
from kmeans_core.progress import Progress, silent
from kmeans_core.reading import column_as
from kmeans_core.settings import Settings
from kmeans_core.tables.table import Table, as_table, quoted
from kmeans_core.tables.values import Values, row_digests, values_of
from kmeans_core.tables.weighted import Floats, Integers

DIALECTS = ("duckdb", "sqlite", "postgres", "spark")
# New rows are prepared a block at a time, so that any number fit in memory.
BLOCK_CELLS = 1 << 20
BLOCK_ROWS = 2048  # at least, since each block has a cost for each feature
ROUNDING = 1e-9  # Another computer may put a training row this much farther from its centre.

Points = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Model:
    settings: Settings  # without row positions, which mean nothing in another table
    preparation: Preparation
    centers: Points  # in prepared coordinates
    names: tuple[str, ...]
    start: Points  # the coordinates of the start rows, if any were picked
    training: Training

    def assign(self, table: Table | pd.DataFrame) -> pd.DataFrame:
        """The table's rows with their clusters, shaped like `Clustering.rows`.

        A DataFrame keeps its index, its column labels and its types.
        """
        typed = as_table(table)
        placement = self.place(self.read(typed)[0], self.rows_set_aside(typed))
        return placement.rows(table.frame if isinstance(table, Table) else table, self.names)

    def rows_set_aside(self, table: Table) -> Integers:
        """The very rows that were set aside in the fit, known by all their cells."""
        wanted = Counter(int(digest, 16) for digest in self.preparation.set_aside)
        none, stored = np.empty(0, np.intp), self.training.columns
        if not wanted:
            return none
        try:
            names = match_columns([column.name for column in stored], table.types)
        except InputError:
            return none
        pairs = zip(names, stored, strict=True)
        digests = row_digests([values_of(column_as(table, n, c.type)[0]) for n, c in pairs])
        found = np.flatnonzero(np.isin(digests, np.array(list(wanted), np.uint64)))
        # Of rows that are equal in every cell, as many as were set aside.
        seen = pd.Series(found).groupby(digests[found]).cumcount().to_numpy()
        return np.asarray(found[seen < [wanted[digest] for digest in digests[found].tolist()]])

    def read(
        self, table: Table, progress: Progress = silent
    ) -> tuple[list[Values], tuple[str, ...]]:
        """The table's feature columns, typed as they were in the fit, and any warnings."""
        features = self.preparation.features
        names = match_columns([feature.name for feature in features], table.types)
        columns: list[Values] = []
        warnings: list[str] = []
        for name, feature in zip(names, features, strict=True):
            progress(len(columns) / len(features))
            column, found = column_as(table, name, feature.type)
            columns.append(values_of(column))
            warnings += found
        return columns, tuple(warnings)

    @np.errstate(over="ignore", invalid="ignore")  # An absurd cell just makes its row far.
    def place(
        self,
        columns: Sequence[Values],
        aside: Integers,
        progress: Progress = silent,
        watch: Callable[[Floats], None] | None = None,
    ) -> Placement:
        """Where the rows belong. `watch` is shown the placed rows' coordinates, by block."""
        screening = self.preparation.screen(columns, aside)
        centers, n = np.array(self.centers), len(screening.status)
        block = max(BLOCK_ROWS, BLOCK_CELLS // centers.shape[1])
        nearest = [np.empty(n, kind) for kind in (np.int32, float, np.int32, float)]
        for start in range(0, n, block):
            progress(start / n)
            rows = slice(start, start + block)
            X = self.preparation.encode([Values(v.numbers[rows], v.levels) for v in columns])
            found = nearest_centers(X, centers, self.settings.metric)
            for whole, part in zip(nearest, found, strict=True):
                whole[rows] = part
            if watch:
                kept = screening.status[rows] == Status.KEPT
                watch(X if kept.all() else X[kept])
        radii = np.array(self.training.radii)
        limits = radii + ROUNDING * (radii + radii.max()) + np.finfo(float).eps
        return Placement.of_rows(Nearest(*nearest), screening, limits)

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


def match_columns(wanted: Sequence[str], columns: Iterable[str]) -> list[str]:
    """The table's own name for each wanted column, ignoring letter case and padding."""
    own = dict.fromkeys(columns)
    spellings: dict[str, list[str]] = {}
    for name in sorted(own.keys() - set(wanted)):
        spellings.setdefault(_column_key(name), []).append(name)
    found: list[str | None] = []
    for name in wanted:
        alike = [name] if name in own else spellings.pop(_column_key(name), [])
        if len(alike) > 1:
            raise InputError(f"Both “{alike[0]}” and “{alike[1]}” could be “{name}”. Rename one.")
        found.append(alike[0] if alike else None)
    if absent := [name for name, match in zip(wanted, found, strict=True) if match is None]:
        raise InputError(
            f"The model needs {quoted(absent, 20)}, which the table does not have. "
            f"Its columns are {quoted(own, 8)}."
        )
    return [match for match in found if match is not None]


def _column_key(name: str) -> str:
    return " ".join(name.split()).casefold()

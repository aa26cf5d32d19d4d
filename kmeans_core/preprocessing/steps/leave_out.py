"""Individual rows that get no cluster: those that the file reader flags, and those set aside."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import Rows, RowStep, Stage
from kmeans_core.tables.reading import columns_as
from kmeans_core.tables.statistics import Integers
from kmeans_core.tables.table import ColumnType, Table
from kmeans_core.tables.values import row_digests, values_of
from kmeans_core.wording import counted

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect
    from kmeans_core.preprocessing.sql.relation import Relation

SET_ASIDE = "set aside"
NO_ROWS = np.empty(0, np.intp)
MOST_FINGERPRINTS, FINGERPRINTED_COLUMNS = 10_000, 40  # More would make the query too long.
# A column's values are told apart to 11 digits: fine enough that rows do not match by chance, and
# coarse enough that it does not matter how a database rounds the last of its 16.
RESOLUTION = 1e11


@dataclass(frozen=True)
class Marks:
    """For each marked row, a digest of its cells in `columns`."""

    columns: dict[str, ColumnType] = field(default_factory=dict)
    digests: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, rows: Sequence[int], names: Sequence[str] | None = None) -> Self:
        """The marks of these rows, by their cells in the named columns or else in all."""
        if not rows:
            return cls()
        columns = {name: table.types[name] for name in names or table.types}
        digests = row_digests([values_of(table.frame[name].take(rows)) for name in columns])
        return cls(columns, tuple(f"{digest:016x}" for digest in np.sort(digests)))

    def find(self, table: Table, first: Integers = NO_ROWS) -> Integers:
        """The marked rows. Of equal rows, only as many as were marked, preferring `first`."""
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


@dataclass(frozen=True)
class Picked:
    """Rows that the analyst picked out.

    In a later table, only a row that is equal in every cell is one of them. In their own table,
    the cells that the fit used are enough, so that other columns may change.
    """

    by_all: Marks = field(default_factory=Marks)
    by_used: Marks = field(default_factory=Marks)

    @classmethod
    def of(cls, table: Table, rows: Sequence[int], settings: Settings) -> Self:
        if (last := max(rows, default=-1)) >= len(table.frame):
            raise InputError(f"There is no row {last + 1:,}: the table has {len(table.frame):,}.")
        used = [n for n in (*settings.features, settings.weight) if n and n in table.types]
        return cls(Marks.of(table, rows), Marks.of(table, rows, used))

    def recalled(self, table: Table) -> list[int]:
        """The rows' positions in the table that they were picked from."""
        same = self.by_all.find(table)
        has_all = len(same) == len(self.by_all.digests)
        return list((same if has_all else self.by_used.find(table, same)).tolist())


@dataclass(frozen=True)
class Fingerprints:
    """Identifies left-out rows in SQL, which has no digests, by a weighted sum of their numbers."""

    columns: dict[str, ColumnType] = field(default_factory=dict)
    factors: tuple[float, ...] = ()  # one per column
    sums: tuple[float, ...] = ()
    rows: int = 0  # the number of rows identified, excluding any whose sum a clustered row shares

    @classmethod
    def of(cls, rows: Rows, left_out: Sequence[int], names: Sequence[str]) -> Self:
        table = rows.table
        numeric = [n for n in sorted(names) if n in table.types and table.types[n].kind == "number"]
        columns = {name: table.types[name] for name in numeric[:FINGERPRINTED_COLUMNS]}
        if not columns or not 0 < len(left_out) <= MOST_FINGERPRINTS:
            return cls()
        weights = np.random.default_rng(0).uniform(1, 2, len(columns)).tolist()
        factors, sums = [], np.zeros(len(table.frame))
        for name, weight in zip(columns, weights, strict=True):
            values = np.nan_to_num(values_of(table.frame[name]).numbers)
            factors.append(weight * RESOLUTION / max(float(np.abs(values).max()), 1 / RESOLUTION))
            sums += np.floor(values * factors[-1])
        clustered = np.delete(sums, left_out)[np.delete(rows.screening.kept, left_out)]
        marked = sums[list(left_out)]
        marked = marked[~np.isin(marked, clustered)]
        return cls(columns, tuple(factors), tuple(np.unique(marked).tolist()), len(marked))

    def sql(self, sql: "SqlDialect", relation: "Relation", what: str, unknown: int) -> "Relation":
        """The relation with these rows left out. `unknown` others cannot be identified."""
        if unknown:
            relation = relation.with_remark(
                f"This query cannot tell {counted(unknown, 'row')} ({what}) from the others, and "
                "gives them a cluster: filter them out yourself."
            )
        if not self.sums:
            return relation
        # Clip to avoid overflow. The limit is beyond any value in the training table.
        template = "FLOOR(LEAST(GREATEST(_x, -_limit), _limit) * _factor)"
        numbers = relation.numbers_or_zero(sql, self.columns)
        terms = [
            sql(template, x=x, factor=factor, limit=4 * (RESOLUTION / factor))
            for x, factor in zip(numbers, self.factors, strict=True)
        ]
        is_other = sql("NOT ((_sum) IN (_sums))", sum=sql.total(terms), sums=self.sums)
        return relation.where(is_other).with_remark(
            f"Rows that were left out ({what}) are known by their figures, and get no cluster."
        )


@dataclass(frozen=True)
class Figures:
    """Flagged rows' values in a column, 0 for a blank. Older models store no `Fingerprints`."""

    column: str
    type: ColumnType
    values: tuple[float, ...]

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Sql":
        """Whether a row has one of the values."""
        (number,) = relation.numbers_or_zero(sql, {self.column: self.type})
        return sql("_x IN (_values)", x=number, values=self.values)


@dataclass(frozen=True)
class Flagged(RowStep):
    """Leaves out what the reader flags in any table, such as totals, unless brought back."""

    kind, stage = "flagged", Stage.FLAGS
    left_out: int = 0  # the number of training rows left out
    brought_back: Picked = field(default_factory=Picked)
    figures: tuple[Figures, ...] = ()
    fingerprints: Fingerprints = field(default_factory=Fingerprints)

    @classmethod
    def fit(cls, rows: Rows, settings: Settings) -> tuple[Self, Rows]:
        left_out = sorted(rows.table.flagged.keys() - set(settings.bring_back))
        back = Picked.of(rows.table, settings.bring_back, settings)
        read = settings.roll_up.amount if settings.roll_up else settings.features
        step = cls(len(left_out), back, fingerprints=Fingerprints.of(rows, left_out, read))
        return step, _without_flagged(rows, settings.bring_back)

    def transform(self, rows: Rows) -> Rows:
        return _without_flagged(rows, self.brought_back.by_all.find(rows.table).tolist())

    def recall(self, rows: Rows) -> dict[str, Any]:
        return {"bring_back": self.brought_back.recalled(rows.table)}

    @property
    def unknown_to_sql(self) -> int:
        """How many of its rows a query cannot tell from the others."""
        return 0 if self.figures else self.left_out - self.fingerprints.rows

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Relation":
        if self.figures:
            matches = sql.count_true(column.sql(sql, relation) for column in self.figures)
            return relation.where(sql(f"_matches < {len(self.figures)}", matches=matches))
        return self.fingerprints.sql(sql, relation, "totals or notes", self.unknown_to_sql)

    def method(self) -> dict[str, str]:
        back = len(self.brought_back.by_all.digests)
        line = f"{counted(self.left_out, 'row')} left out"
        if back:
            line += f", {back:,} brought back"
        return {"Totals and notes": line} if self.left_out or back else {}


@dataclass(frozen=True)
class FlaggedSince(RowStep):
    """Replaces `Flagged` in a model of format 1, whose reader did not flag rows.

    Of the rows that are flagged now, that reader deleted the last ones. The rest were clustered.
    """

    kind, stage = "flagged_since", Stage.FLAGS
    rows: int  # in the training table, as it was read then

    @classmethod
    def fit(cls, rows: Rows, settings: Settings) -> None:
        return None

    def clustered(self, table: Table) -> list[int]:
        """The flagged rows that were clustered, if the table's length shows it is the model's."""
        count = len(table.flagged) - (len(table.frame) - self.rows)
        return sorted(table.flagged)[:count] if 0 < count <= len(table.flagged) else []

    def transform(self, rows: Rows) -> Rows:
        return _without_flagged(rows, self.clustered(rows.table))

    def recall(self, rows: Rows) -> dict[str, Any]:
        return {"bring_back": self.clustered(rows.table)}

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Relation":
        return relation


@dataclass(frozen=True)
class SetAside(RowStep):
    """Leaves out the rows that the analyst picked."""

    kind, stage = "set_aside", Stage.SET_ASIDE
    rows: Picked
    fingerprints: Fingerprints = field(default_factory=Fingerprints)

    @classmethod
    def fit(cls, rows: Rows, settings: Settings) -> tuple[Self, Rows] | None:
        if not settings.set_aside:
            return None
        picked = Picked.of(rows.table, settings.set_aside, settings)
        step = cls(picked, Fingerprints.of(rows, settings.set_aside, settings.features))
        return step, rows.without(np.array(settings.set_aside), SET_ASIDE)

    def transform(self, rows: Rows) -> Rows:
        return rows.without(self.rows.by_all.find(rows.table), SET_ASIDE)

    def recall(self, rows: Rows) -> dict[str, Any]:
        return {"set_aside": self.rows.recalled(rows.table)}

    @property
    def unknown_to_sql(self) -> int:
        """How many of its rows a query cannot tell from the others."""
        return len(self.rows.by_all.digests) - self.fingerprints.rows

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Relation":
        return self.fingerprints.sql(sql, relation, "set aside", self.unknown_to_sql)


def _without_flagged(rows: Rows, brought_back: Sequence[int]) -> Rows:
    by_reason: dict[str, list[int]] = {}
    for row in sorted(rows.table.flagged.keys() - set(brought_back)):
        by_reason.setdefault(rows.table.flagged[row], []).append(row)
    for reason, positions in by_reason.items():
        rows = rows.without(np.array(positions), reason)
    return rows

"""Single rows that take no cluster: those that the reader doubts, and those set aside."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.rows import Marks, Rows
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import RowStep, Stage
from kmeans_core.tables.table import ColumnType, Table
from kmeans_core.tables.traits import is_constant
from kmeans_core.tables.values import values_of
from kmeans_core.wording import counted

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect
    from kmeans_core.preprocessing.sql.relation import Relation

SET_ASIDE = "set aside"
# A query knows rows that are left out by their values in a few columns, or more if it must.
TELLING_COLUMNS, MOST_TOLD = 4, 1_000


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
        same = self.by_all.find(table)
        whole = len(same) == len(self.by_all.digests)
        return list((same if whole else self.by_used.find(table, same)).tolist())


@dataclass(frozen=True)
class Figures:
    """What some rows hold in a column of numbers, with 0 for a blank."""

    column: str
    type: ColumnType
    values: tuple[float, ...]

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Sql":
        """1 for a row that has one of the values, and otherwise 0."""
        (cell,) = relation.read(sql, {self.column: self.type})
        values = (sql("_v", v=value) for value in self.values)
        listed = sql("COALESCE(_x, 0)", x=cell.read()).isin(*values)
        return sql("CASE WHEN _listed THEN 1 ELSE 0 END", listed=listed)


@dataclass(frozen=True)
class Flagged(RowStep):
    """Leaves out what the reader flags in any table, such as totals, unless brought back."""

    kind, stage = "flagged", Stage.FLAGS
    left_out: int = 0  # of the training rows
    brought_back: Picked = field(default_factory=Picked)
    figures: tuple[Figures, ...] = ()  # by which SQL, which cannot flag, knows those rows

    @classmethod
    def fit(cls, rows: Rows, settings: Settings) -> tuple[Self, Rows]:
        left_out = sorted(rows.table.flagged.keys() - set(settings.bring_back))
        back = Picked.of(rows.table, settings.bring_back, settings)
        read = settings.roll_up.amount if settings.roll_up else settings.features
        step = cls(len(left_out), back, _telling_figures(rows, left_out, read))
        return step, _without_flagged(rows, settings.bring_back)

    def transform(self, rows: Rows) -> Rows:
        return _without_flagged(rows, self.brought_back.by_all.find(rows.table).tolist())

    def recall(self, rows: Rows) -> dict[str, Any]:
        return {"bring_back": self.brought_back.recalled(rows.table)}

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Relation":
        if self.figures:
            return _without_figures(sql, relation, self.figures).remarking(
                "The file's totals and notes are known by their figures, and get no cluster."
            )
        if not self.left_out:
            return relation
        return relation.remarking(
            "The file had rows that are not data, such as totals. Delete them from the table, or "
            "this query gives them a cluster."
        )

    def method(self) -> dict[str, str]:
        back = len(self.brought_back.by_all.digests)
        line = f"{counted(self.left_out, 'row')} left out"
        if back:
            line += f", {back:,} brought back"
        return {"Totals and notes": line} if self.left_out or back else {}


@dataclass(frozen=True)
class FlaggedSince(RowStep):
    """`Flagged` in a model of format 1, whose table kept no flags.

    Of the rows that are flagged today, the last were then deleted and any others were clustered.
    """

    kind, stage = "flagged_since", Stage.FLAGS
    rows: int  # in the training table, as it was read then

    @classmethod
    def fit(cls, rows: Rows, settings: Settings) -> None:
        return None

    def clustered(self, table: Table) -> list[int]:
        """None in a table that is too long or too short to be the model's own."""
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
    kind, stage = "set_aside", Stage.SET_ASIDE
    rows: Picked
    figures: tuple[Figures, ...] = ()  # by which SQL, which has no digests, knows those rows

    @classmethod
    def fit(cls, rows: Rows, settings: Settings) -> tuple[Self, Rows] | None:
        if not settings.set_aside:
            return None
        picked = Picked.of(rows.table, settings.set_aside, settings)
        step = cls(picked, _telling_figures(rows, settings.set_aside, settings.features))
        return step, rows.without(np.array(settings.set_aside), SET_ASIDE)

    def transform(self, rows: Rows) -> Rows:
        return rows.without(self.rows.by_all.find(rows.table), SET_ASIDE)

    def recall(self, rows: Rows) -> dict[str, Any]:
        return {"set_aside": self.rows.recalled(rows.table)}

    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Relation":
        if self.figures:
            return _without_figures(sql, relation, self.figures).remarking(
                "The rows that were set aside are known by their figures, and get no cluster."
            )
        return relation.remarking(
            "Rows were set aside in the analysis, but their figures do not tell them from others. "
            "This query gives them a cluster: filter them out yourself."
        )


def _telling_figures(
    rows: Rows, left_out: Sequence[int], columns: Sequence[str]
) -> tuple[Figures, ...]:
    """The rows' values in some of these columns, if no row that counts matches in them all."""
    if not 0 < len(left_out) <= MOST_TOLD:
        return ()
    table, figures = rows.table, list[Figures]()
    is_alike = np.delete(rows.screening.kept, left_out)
    for name in sorted(set(columns) & set(table.types)):
        if table.types[name].kind != "number":
            continue
        values = values_of(table.frame[name]).numbers
        if not is_constant(others := np.delete(values, left_out)):
            listed = np.unique(np.nan_to_num(values[list(left_out)]))
            is_alike &= np.isin(np.nan_to_num(others), listed)
            figures.append(Figures(name, table.types[name], tuple(listed.tolist())))
        if len(figures) >= TELLING_COLUMNS and not is_alike.any():
            break
    return () if is_alike.any() else tuple(figures)


def _without_figures(
    sql: "SqlDialect", relation: "Relation", figures: Sequence[Figures]
) -> "Relation":
    matches = sql.total([column.sql(sql, relation) for column in figures])
    differs = sql(f"_matches < {len(figures)}", matches=matches)
    return replace(relation, conditions=(*relation.conditions, differs))


def _without_flagged(rows: Rows, brought_back: Sequence[int]) -> Rows:
    by_reason: dict[str, list[int]] = {}
    for row in sorted(rows.table.flagged.keys() - set(brought_back)):
        by_reason.setdefault(rows.table.flagged[row], []).append(row)
    for reason, positions in by_reason.items():
        rows = rows.without(np.array(positions), reason)
    return rows

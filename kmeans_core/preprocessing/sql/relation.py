"""The rows that a query reads, as the row steps so far leave them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.sql.cells import SqlCell, finite
from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect, identifier
from kmeans_core.tables.notation import Notation
from kmeans_core.tables.table import ColumnType, match_columns

INPUT, SIZES = "input_row", "kmeans_sizes"


@dataclass(frozen=True, eq=False)
class Relation:
    source: Sql  # a table or a subquery, under the alias INPUT
    columns: Mapping[str, str]  # each column of the source, and its heading in the result
    stored_as: Mapping[str, str]  # by the model's name for it, the source's column
    notations: Mapping[str, Notation]  # by the model's names
    conditions: tuple[Sql, ...] = ()  # A row for which one is not true gets no cluster.
    # The `conditions` of the lines whose dates say what period a log covers. None: all of them.
    in_period: tuple[Sql, ...] | None = None
    remarks: tuple[str, ...] = ()  # Comments. Nothing that a user wrote goes into one.

    def cells(self, names: Sequence[str]) -> list[Sql]:
        """The columns that a model knows by these names."""
        stored = [self.stored_as.get(name, name) for name in names]
        return list(map(input_cell, match_columns(stored, self.columns)))

    def has(self, name: str) -> bool:
        with suppress(InputError):
            return bool(self.cells([name]))
        return False

    def read(self, sql: SqlDialect, types: Mapping[str, ColumnType]) -> list[SqlCell]:
        largest = {name: exp.column(field, SIZES) for name, field in self._fractions.items()}
        return [
            SqlCell(sql, cell, types[name], self.notations.get(name, Notation()), largest.get(name))
            for name, cell in zip(types, self.cells(list(types)), strict=True)
        ]

    def table(self, sql: SqlDialect) -> Sql:
        """What to select from. Whether it has a workbook's 0.059 or 5.9 shows only in all rows."""
        table = self.source.copy()
        if self._fractions:
            numbers = (sql(sql.number, cell=cell) for cell in self.cells(list(self._fractions)))
            sizes = (sql("MAX(ABS(_x))", x=number) for number in numbers)
            select = exp.select(*map(exp.alias_, sizes, self._fractions.values()))
            sized = select.from_(self.source.copy()).subquery(SIZES)
            table.append("joins", exp.Join(this=sized, kind="CROSS"))
        return table

    @cached_property
    def _fractions(self) -> dict[str, str]:
        """A field of SIZES for each column that a workbook stored as fractions."""
        names = (name for name, notation in self.notations.items() if notation.fractions)
        return {name: f"f{at}" for at, name in enumerate(filter(self.has, names), 1)}

    def value(self, sql: SqlDialect, name: str, column_type: ColumnType) -> Sql:
        """A column as the reader would give it: a double, days since 1970 or bare text.

        A cell that cannot be read is an error, since as a blank it would alter a sum or a filter.
        """
        (cell,) = self.read(sql, {name: column_type})
        value = cell.read(or_fail=True)
        return finite(sql, column_type, value) if column_type.kind == "number" else value

    def remarking(self, remark: str) -> "Relation":
        return replace(self, remarks=(*self.remarks, remark))


def input_table(name: str | Sequence[str]) -> exp.Table:
    parts = name.split(".") if isinstance(name, str) else list(name)
    if not 1 <= len(parts) <= 3 or not all(parts):
        raise InputError(
            f"“{'.'.join(parts)}” is not a table's name. Write it as table, schema.table or "
            "catalog.schema.table."
        )
    named = zip(("this", "db", "catalog"), map(identifier, reversed(parts)), strict=False)
    return exp.Table(**dict(named), alias=exp.TableAlias(this=exp.to_identifier(INPUT)))


def input_cell(column: str) -> Sql:
    return exp.Column(this=identifier(column), table=exp.to_identifier(INPUT))

"""The rows that a query reads, as the row steps so far leave them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from kmeans_core.errors import InputError
from kmeans_core.sql.cells import cleaned, finite
from kmeans_core.sql.dialects import Sql, SqlDialect, identifier
from kmeans_core.tables.matching import match_columns
from kmeans_core.tables.table import ColumnType

INPUT = "input_row"


@dataclass(frozen=True, eq=False)
class Relation:
    source: Sql  # a table or a subquery, under the alias INPUT
    columns: tuple[str, ...]
    conditions: tuple[Sql, ...] = ()  # A row for which one is not true gets no cluster.
    remarks: tuple[str, ...] = ()  # Comments. Nothing that a user wrote goes into one.

    @classmethod
    def of_table(cls, name: str | Sequence[str], columns: Sequence[str]) -> "Relation":
        parts = name.split(".") if isinstance(name, str) else list(name)
        if not 1 <= len(parts) <= 3 or not all(parts):
            raise InputError(
                f"“{'.'.join(parts)}” is not a table's name. Write it as table, schema.table or "
                "catalog.schema.table."
            )
        named = zip(("this", "db", "catalog"), map(identifier, reversed(parts)), strict=False)
        alias = exp.TableAlias(this=exp.to_identifier(INPUT))
        return cls(exp.Table(**dict(named), alias=alias), tuple(columns))

    def cells(self, names: Sequence[str]) -> list[Sql]:
        """The columns that a model knows by these names."""
        return list(map(input_cell, match_columns(names, self.columns)))

    def value(self, sql: SqlDialect, name: str, column_type: ColumnType) -> Sql:
        """A column as the reader would give it: a double, days since 1970 or bare text."""
        return finite(sql, column_type, cleaned(sql, column_type, self.cells([name])[0]))

    def remarking(self, remark: str) -> "Relation":
        return replace(self, remarks=(*self.remarks, remark))


def input_cell(column: str) -> Sql:
    return exp.Column(this=identifier(column), table=exp.to_identifier(INPUT))

"""The pipeline in SQL: the rows that a query reads, and each row as the steps prepare it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sqlglot
from sqlglot import exp

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.log_plan import NO_IDS
from kmeans_core.preprocessing.log_query import Aggregation
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.sql.cells import UNREADABLE, SqlCell, finite
from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect, identifier, whole
from kmeans_core.preprocessing.step import ColumnStep, Feature, Stage
from kmeans_core.preprocessing.steps.filters import line_marks
from kmeans_core.tables.reading.notation import Notation
from kmeans_core.tables.table import ColumnType, has_column, match_columns
from kmeans_core.tables.values import spellings

INPUT = "input_row"
LARGEST = "kmeans_sizes"  # alias of the subquery with each `_fractions` column's largest magnitude
BLANKS = "\0blanks"  # the key of a row's count of blanks; no column can have this name


@dataclass(frozen=True, eq=False)
class Relation:
    """The rows that the query reads, after the row steps so far."""

    source: Sql  # a table or a subquery, under the alias INPUT
    columns: Mapping[str, str]  # each column of the source, and its heading in the result
    stored_as: Mapping[str, str]  # maps the model's column names to the source's
    notations: Mapping[str, Notation]  # by the model's names
    conditions: tuple[Sql, ...] = ()  # A row gets a cluster only if all of these are true.
    # The conditions that select the lines whose dates define a log's period. None: `conditions`.
    in_period: tuple[Sql, ...] | None = None
    remarks: tuple[str, ...] = ()  # SQL comments. They never contain a user's text.

    def cells(self, names: Sequence[str]) -> list[Sql]:
        """The columns that a model knows by these names."""
        stored = [self.stored_as.get(name, name) for name in names]
        return list(map(input_cell, match_columns(stored, self.columns)))

    def has(self, name: str) -> bool:
        return has_column(self.stored_as.get(name, name), self.columns)

    def read(
        self, sql: SqlDialect, types: Mapping[str, ColumnType], *, or_fail: bool = False
    ) -> dict[str, Sql]:
        """`SqlCell.read` of each of these columns."""
        values = {}
        for name, cell in zip(types, self.cells(list(types)), strict=True):
            notation, field = self.notations.get(name, Notation()), self._fractions.get(name)
            largest = exp.column(field, LARGEST) if field else None
            values[name] = SqlCell(sql, cell, types[name], notation, largest).read(or_fail=or_fail)
        return values

    def value(self, sql: SqlDialect, name: str, column_type: ColumnType) -> Sql:
        """A column as the reader would give it: a double, days since 1970 or bare text.

        A cell that cannot be read is an error, since as a blank it would alter a sum or a filter.
        """
        value = self.read(sql, {name: column_type}, or_fail=True)[name]
        return finite(sql, column_type, value) if column_type.kind == "number" else value

    def numbers_or_zero(self, sql: SqlDialect, types: Mapping[str, ColumnType]) -> list[Sql]:
        """These columns of numbers, with 0 for a blank, however that is stored."""
        values = self.read(sql, types)
        return [sql("COALESCE(_x, 0)", x=finite(sql, types[name], values[name])) for name in types]

    def select(self, sql: SqlDialect, values: Iterable[Sql]) -> exp.Select:
        select = exp.Select(expressions=list(values)).from_(self.source, copy=False)
        if self._fractions:  # Only the whole column shows whether 5.9% is stored as 0.059 or 5.9.
            cells = self.cells(list(self._fractions))
            sizes = [sql(f"MAX(ABS({sql.number}))", cell=cell) for cell in cells]
            largest = exp.Select(expressions=aliased(sizes)).from_(self.source, copy=False)
            select.append("joins", exp.Join(this=largest.subquery(LARGEST), kind="CROSS"))
        return select

    @cached_property
    def _fractions(self) -> dict[str, str]:
        """A field of LARGEST for each column that a workbook stored as fractions."""
        names = [n for n, notation in self.notations.items() if notation.fractions and self.has(n)]
        return dict(zip(names, field_names(len(names)), strict=True))

    def with_columns(self, sql: SqlDialect, values: Mapping[str, Sql]) -> "Relation":
        """The relation with these values as further columns, under the model's names."""
        fields = {name: f"kmeans_added{at}" for at, name in enumerate(values, 1)}
        kept = {field: heading for field, heading in self.columns.items() if heading not in values}
        added = aliased(list(values.values()), fields.values())
        return replace(
            self,
            source=self.select(sql, [*map(input_cell, kept), *added]).subquery(INPUT, copy=False),
            columns=kept | {field: name for name, field in fields.items()},
            stored_as={**self.stored_as, **fields},
        )

    def where(self, condition: Sql) -> "Relation":
        return replace(self, conditions=(*self.conditions, condition))

    def with_remark(self, remark: str) -> "Relation":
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


def field_names(count: int) -> list[str]:
    return [f"f{number}" for number in range(1, count + 1)]


def aliased(values: Sequence[Sql], names: Iterable[str] | None = None) -> list[Sql]:
    """The values under these names, or else as f1, f2 and so on."""
    pairs = zip(values, names or field_names(len(values)), strict=True)
    return [exp.Alias(this=value, alias=exp.to_identifier(name)) for value, name in pairs]


def layer_name(position: int) -> str:
    """A name with our prefix, since DuckDB would let a column of the same name hide the layer."""
    return f"kmeans_row{position + 1}"


class Layers(list[list[Sql]]):
    """A row's expressions, in layers. Each layer may use the fields of the previous layer."""

    def add(self, values: list[Sql]) -> list[Sql]:
        """Add values that use the last layer's fields. Returns the fields that now hold them."""
        if self:
            last = dict(zip(field_names(len(self[-1])), self[-1], strict=True))
            uses = Counter(field.name for value in values for field in value.find_all(exp.Column))
            # Merge the two layers, unless that would compute an expression twice.
            if all(n == 1 or isinstance(last[name], exp.Column) for name, n in uses.items()):
                values = [value.transform(_inlined, last) for value in values]
                self.pop()
        self.append(values)
        return [exp.column(name, layer_name(len(self) - 1)) for name in field_names(len(values))]

    def add_named(self, values: Mapping[str, Sql]) -> dict[str, Sql]:
        return dict(zip(values, self.add(list(values.values())), strict=True))


def _inlined(node: Sql, values: Mapping[str, Sql]) -> Sql:
    """A field's value in place of the field."""
    if not isinstance(node, exp.Column):
        return node
    value = values[node.name]
    return exp.Paren(this=value) if isinstance(value, exp.Binary) and node.parent else value


@dataclass(frozen=True, eq=False)
class PreparedRow:
    """A row of a relation after the column steps and the matrix steps."""

    layers: Layers
    parts: Sequence[Feature]  # the features or, once a step has mixed them, the coordinates
    values: list[Sql]  # the last layer's field for each part
    has_enough_cells: Sql


def prepared_row(sql: SqlDialect, pipeline: Pipeline, relation: Relation) -> PreparedRow:
    """`Pipeline.screen` and `Pipeline.encode` in SQL."""
    layers, types = Layers(), pipeline.inputs

    def after(step: ColumnStep, row: dict[str, Sql]) -> dict[str, Sql]:
        shared = step.shared_sql(sql, row)
        fields = layers.add_named(shared | row) if shared else row
        return layers.add_named({name: fields[name] for name in row} | step.sql(sql, fields))

    row = layers.add_named(relation.read(sql, types))
    # One unreadable cell counts as more blanks than any row may have.
    numbers = [row[name] for name in types if types[name].kind in ("number", "date")]
    is_bad = sql("_mark IN (_numbers)" if numbers else "1 = 0", mark=UNREADABLE, numbers=numbers)
    blanks = sql("CASE WHEN _bad THEN _all ELSE 0 END", bad=is_bad, all=whole(len(row)))
    cleaned = {name: finite(sql, types[name], row[name]) for name in row}
    row = layers.add_named(cleaned | {BLANKS: blanks})

    reading = [step for step in pipeline.column_steps if step.stage <= Stage.LEVELS]
    for step in reading:
        row = after(step, row)
    features = {name: row[name] for name in pipeline.types}  # Drop the divisors.
    counts = [sql("CASE WHEN _x IS NULL THEN 1 ELSE 0 END", x=x) for x in features.values()]
    row = layers.add_named(features | {BLANKS: sql.total([*counts, row[BLANKS]])})
    for step in pipeline.column_steps[len(reading) :]:
        row = after(step, row)

    parts: Sequence[Feature] = pipeline.features
    *values, blanks = row.values()
    if pipeline.matrix_steps:
        parts = [Feature(name, ColumnType("number")) for name in pipeline.coordinates]
        values = [x for f in pipeline.features for x in _coordinates(sql, f, row[f.name])]
        *values, blanks = layers.add([*values, blanks])
        for matrix_step in pipeline.matrix_steps:
            *values, blanks = layers.add([*matrix_step.sql(sql, values), blanks])
    is_enough = sql("_blanks <= _allowed", blanks=blanks, allowed=whole(pipeline.allowed_blanks))
    return PreparedRow(layers, parts, values, is_enough)


def _coordinates(sql: SqlDialect, feature: Feature, value: Sql) -> list[Sql]:
    template = "CASE WHEN _x = _slot THEN _height WHEN _x IS NOT NULL THEN _zero END"
    return [
        sql(template, x=value, slot=whole(slot), height=feature.height, zero=0.0)
        for slot in range(1, len(feature.slots) + 1)
    ] or [value]


def rolled_relation(sql: SqlDialect, log: Relation, aggregation: Aggregation) -> Relation:
    """The log's roll-up: the query that DuckDB runs in a fit, with the tables that it reads."""
    plan = aggregation.plan
    aggregation = replace(aggregation, carried=tuple(filter(log.has, aggregation.carried)))

    def table_of(fields: Mapping[str, Sql]) -> exp.Select:
        select = log.select(sql, aliased(list(fields.values()), fields))
        # Without the OFFSET, SQLite and PostgreSQL would parse a cell again for each use of it.
        return select if sql.has_lambdas else select.offset(0, copy=False)

    tables: dict[str, Sql] = {"kmeans_lines": table_of(_line_fields(sql, log, aggregation))}
    if plan.date:
        dates = table_of({"moment": log.value(sql, plan.date, aggregation.types[plan.date])})
        in_period = log.conditions if log.in_period is None else log.in_period
        tables["kmeans_dates"] = dates.where(*in_period)
        tables["kmeans_period"] = sqlglot.parse_one(aggregation.period_query(), read="duckdb")
    query = sqlglot.parse_one(aggregation.rolled_query(), read="duckdb", into=exp.Select)
    tables |= {table.alias: table.this for table in query.ctes}
    query.set("with_", None)
    for name, table in tables.items():
        query.with_(name, table, copy=False)

    # Use generated names, since a database may ignore the case of column names, or truncate them.
    fields = {name: aggregation.field("shown", name) for name in (plan.per, *aggregation.carried)}
    fields |= {measure.name: f"measure{n}" for n, measure in enumerate(aggregation.measures)}
    return replace(
        log,
        source=query.subquery(INPUT, copy=False),
        columns={field: name for name, field in fields.items()},
        stored_as=fields,
        conditions=(sql("_orders > 0", orders=input_cell(aggregation.orders_field)),),
    )


def _line_fields(sql: SqlDialect, log: Relation, aggregation: Aggregation) -> dict[str, Sql]:
    """The fields of `kmeans_lines`, which `log_query` describes."""
    plan, types = aggregation.plan, aggregation.types

    def is_text(name: str) -> bool:
        return types[name].kind not in ("number", "date")

    def value(name: str) -> Sql:
        read = log.value(sql, name, types[name])
        return sql("NULLIF(_x, '')", x=read) if is_text(name) else read

    fields = {"id": value(plan.per), "left_out": whole(0)}
    if is_text(plan.per):
        template = "CASE WHEN NOT _x IN (_blanks) THEN _x END"
        fields["id"] = sql(template, x=fields["id"], blanks=NO_IDS)
    if log.conditions:
        fields["left_out"] = sql("CASE WHEN _all THEN 0 ELSE 1 END", all=exp.and_(*log.conditions))
    for field, mark in line_marks(plan, types).items():
        fields[field] = sql.count_true([mark.sql(sql, log)])
    for name in aggregation.value_columns:
        fields[aggregation.field("value", name)] = value(name)
    for name, levels in aggregation.levels.items():
        position = sql.position_of(value(name), levels, spellings(levels))
        fields[aggregation.field("level", name)] = position
    for name in (plan.per, *aggregation.carried):
        # Use the stored cell, but cast text columns: not every type that is read as text has a MIN.
        shown = value(name) if is_text(name) else log.cells([name])[0]
        fields[aggregation.field("shown", name)] = shown
    return fields

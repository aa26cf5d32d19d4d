"""The pipeline in SQL: the rows that a query reads, and each row as the steps prepare it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import sqlglot
from sqlglot import exp

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.log_plan import NO_IDS
from kmeans_core.preprocessing.log_query import Aggregation
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.sql.cells import UNREADABLE, SqlCell, finite
from kmeans_core.preprocessing.sql.dialects import (
    Layers,
    Sql,
    SqlDialect,
    identifier,
    whole,
)
from kmeans_core.preprocessing.step import ColumnStep, Feature, MatrixStep, Stage
from kmeans_core.preprocessing.steps.filters import line_marks
from kmeans_core.tables.reading.notation import Notation
from kmeans_core.tables.table import ColumnType, has_column, match_columns
from kmeans_core.tables.values import spellings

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
        return has_column(self.stored_as.get(name, name), self.columns)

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

    def with_columns(self, sql: SqlDialect, values: Mapping[str, Sql]) -> "Relation":
        """With these worked out beside the others, under the names that the model uses."""
        fields = {name: f"kmeans_added{at}" for at, name in enumerate(values, 1)}
        kept = {field: heading for field, heading in self.columns.items() if heading not in values}
        added = map(exp.alias_, values.values(), fields.values())
        select = exp.select(*map(input_cell, kept), *added).from_(self.table(sql))
        return replace(
            self,
            source=select.subquery(INPUT, copy=False),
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


@dataclass(frozen=True, eq=False)
class PreparedRow:
    """The last of the `layers` has a field for each of the `parts`, then the count of blanks."""

    relation: Relation
    layers: Layers
    parts: tuple[Feature, ...]  # the features or, once a step has mixed them, the coordinates


def prepared_row(sql: SqlDialect, pipeline: Pipeline, relation: Relation) -> PreparedRow:
    for row_step in pipeline.row_steps:
        relation = row_step.sql(sql, relation)
    names, types = list(pipeline.inputs), list(pipeline.inputs.values())

    def apply(step: ColumnStep) -> None:
        shared: dict[str, Sql] = {}

        def sharing(row: list[Sql]) -> list[Sql]:
            shared.update(step.shared_sql(sql, dict(zip(names, row, strict=False))))
            return [*shared.values(), *row]

        def changed(row: list[Sql]) -> list[Sql]:
            fields = dict(zip([*shared, *names], row, strict=False))
            fields |= step.sql(sql, fields)
            return [*(fields[name] for name in names), *row[len(fields) :]]

        if step.shared_sql(sql, dict(zip(names, layers.results, strict=False))):
            layers.then(sharing)
        layers.then(changed)

    def without_unreadable(row: list[Sql]) -> list[Sql]:
        """One unreadable cell counts as more blanks than any row may have."""
        amounts = [x for x, t in zip(row, types, strict=True) if t.kind in ("number", "date")]
        is_bad = sql("_mark", mark=UNREADABLE).isin(*amounts) if amounts else sql("1 = 0")
        penalty = sql("CASE WHEN _bad THEN _all ELSE 0 END", bad=is_bad, all=whole(len(row)))
        return [*map(partial(finite, sql), types, row), penalty]

    def counting_blanks(row: list[Sql]) -> list[Sql]:
        features = row[: len(pipeline.types)]
        blanks = [sql("CASE WHEN _x IS NULL THEN 1 ELSE 0 END", x=x) for x in features]
        return [*features, sql.total([*blanks, row[-1]])]

    def spread(row: list[Sql]) -> list[Sql]:
        pairs = zip(pipeline.features, row, strict=False)
        return [*(x for pair in pairs for x in _coordinates(sql, *pair)), row[-1]]

    def mixed(step: MatrixStep, row: list[Sql]) -> list[Sql]:
        return [*step.sql(sql, row[:-1]), row[-1]]

    layers = Layers([cell.read() for cell in relation.read(sql, pipeline.inputs)])
    layers.then(without_unreadable)
    reading = [step for step in pipeline.column_steps if step.stage <= Stage.LEVELS]
    for step in reading:
        apply(step)
    layers.then(counting_blanks)
    names = list(pipeline.types)  # The other inputs have done their part.
    for step in pipeline.column_steps[len(reading) :]:
        apply(step)
    if not pipeline.matrix_steps:
        return PreparedRow(relation, layers, pipeline.features)
    layers.then(spread)
    for matrix_step in pipeline.matrix_steps:
        layers.then(partial(mixed, matrix_step))
    parts = tuple(Feature(name, ColumnType("number")) for name in pipeline.coordinates)
    return PreparedRow(relation, layers, parts)


def _coordinates(sql: SqlDialect, feature: Feature, value: Sql) -> list[Sql]:
    template = "CASE WHEN _x = _slot THEN _height WHEN _x IS NOT NULL THEN _zero END"
    return [
        sql(template, x=value, slot=whole(slot), height=feature.height, zero=0.0)
        for slot in range(1, len(feature.slots) + 1)
    ] or [value]


def rolled_relation(
    sql: SqlDialect, log: Relation, aggregation: Aggregation, types: Mapping[str, ColumnType]
) -> Relation:
    plan = aggregation.plan
    aggregation = replace(aggregation, carried=tuple(filter(log.has, aggregation.carried)))
    tables = {"kmeans_lines": _select(sql, log, _line_fields(sql, log, aggregation, types))}
    if plan.date:
        dates = _select(sql, log, {"moment": log.value(sql, plan.date, types[plan.date])})
        in_period = log.conditions if log.in_period is None else log.in_period
        tables["kmeans_dates"] = dates.where(*in_period)
    query = sqlglot.parse_one(aggregation.rolled(), read="duckdb")
    assert isinstance(query, exp.Select)
    later = [(table.alias, table.this) for table in query.ctes]
    query.set("with_", None)
    for name, table in [*tables.items(), *later]:
        query.with_(name, table, copy=False)

    # The query's own names, since a database may ignore the case of ours, or cut them short.
    fields = {name: aggregation.field("shown", name) for name in (plan.per, *aggregation.carried)}
    fields |= {measure.name: f"measure{n}" for n, measure in enumerate(aggregation.measures)}
    has_orders = sql("_orders > 0", orders=input_cell(aggregation.orders_field))
    return replace(
        log,
        source=query.subquery(INPUT, copy=False),
        columns={field: name for name, field in fields.items()},
        stored_as=fields,
        conditions=(has_orders,),
    )


def _line_fields(
    sql: SqlDialect, log: Relation, aggregation: Aggregation, types: Mapping[str, ColumnType]
) -> dict[str, Sql]:
    plan = aggregation.plan

    def is_text(name: str) -> bool:
        return types[name].kind not in ("number", "date")

    def value(name: str) -> Sql:
        read = log.value(sql, name, types[name])
        return sql("NULLIF(_x, '')", x=read) if is_text(name) else read

    fields = {"id": value(plan.per), "left_out": sql("0")}
    if is_text(plan.per):
        is_nobody = value(plan.per).isin(*map(sql.literal, NO_IDS))
        fields["id"] = sql("CASE WHEN NOT _nobody THEN _x END", nobody=is_nobody, x=fields["id"])
    if log.conditions:
        fields["left_out"] = sql("CASE WHEN _all THEN 0 ELSE 1 END", all=exp.and_(*log.conditions))
    for field, mark in line_marks(plan, types).items():
        fields[field] = sql("CASE WHEN _marked THEN 1 ELSE 0 END", marked=mark.sql(sql, log))
    for name in aggregation.value_columns:
        fields[aggregation.field("value", name)] = value(name)
    for name, levels in aggregation.levels.items():
        position = sql.position_of(value(name), levels, spellings(levels))
        fields[aggregation.field("level", name)] = position
    for name in (plan.per, *aggregation.carried):
        # As stored, unless it is text: not every type that reads as text has a MIN.
        shown = value(name) if is_text(name) else log.cells([name])[0]
        fields[aggregation.field("shown", name)] = shown
    return fields


def _select(sql: SqlDialect, log: Relation, fields: Mapping[str, Sql]) -> exp.Select:
    named = [exp.alias_(value, name, copy=False) for name, value in fields.items()]
    select = exp.Select(expressions=named).from_(log.table(sql), copy=False)
    # Without the OFFSET, SQLite and PostgreSQL would read a cell anew for each use of it.
    return select if sql.each else select.offset(0, copy=False)

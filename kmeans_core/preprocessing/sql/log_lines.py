"""The roll-up of a log in a database: its cells become the fields that the one query reads."""

from collections.abc import Mapping
from dataclasses import replace

import sqlglot
from sqlglot import exp

from kmeans_core.preprocessing.rolling.aggregation import Aggregation
from kmeans_core.preprocessing.row_settings import NO_IDS
from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect
from kmeans_core.preprocessing.sql.lookup import position_of
from kmeans_core.preprocessing.sql.relation import INPUT, Relation, input_cell
from kmeans_core.preprocessing.steps.filters import line_marks
from kmeans_core.tables.table import ColumnType
from kmeans_core.tables.values import spellings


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
        position = position_of(sql, value(name), levels, spellings(levels))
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

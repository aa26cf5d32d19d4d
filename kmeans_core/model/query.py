"""The whole SELECT: every input column, and one expression for the cluster.

That expression cleans the row's cells, prepares them, computes the cost at each centre and takes
the first lowest. It needs no join, key or sort, so a table of any size streams through it.
Notes on importing a file for the query, and the imported column names, are in `query_notes`.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from sqlglot import exp

from kmeans_core.engine import TIE
from kmeans_core.metrics import Metric
from kmeans_core.model.model import Model
from kmeans_core.model.placement import names_beside_added
from kmeans_core.model.query_notes import table_columns
from kmeans_core.preprocessing.settings import Edit
from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect, dialect_named, identifier, whole
from kmeans_core.preprocessing.sql.relation import (
    INPUT,
    PreparedRow,
    Relation,
    aliased,
    field_names,
    input_cell,
    input_table,
    layer_name,
    prepared_row,
)
from kmeans_core.preprocessing.step import spans_of
from kmeans_core.tables.statistics import Floats
from kmeans_core.wording import counted

CENTER = "kmeans_center"
LINE_WIDTH = 160


def query(
    model: Model, name: str | Sequence[str], dialect: str, columns: Sequence[str] | None
) -> str:
    sql, metric = dialect_named(dialect), model.settings.distance
    imported, stored_as = table_columns(model, sql.name, columns)
    table, headings = input_table(name), {column: column for column in imported}
    relation = Relation(table, headings, stored_as, model.training.notations)
    for step in model.pipeline.row_steps:
        relation = step.sql(sql, relation)
    row = prepared_row(sql, model.pipeline, relation)
    select = relation.select(sql, _input_columns(relation.columns))

    def nearest(centers: Floats, offsets: Sequence[float], centers_name: str) -> Sql:
        """The number of the nearest of these centres, which some dialects hold as a table."""
        fields = [_center_fields(sql, metric, row, center) for center in centers]
        cost = _cost(sql, metric, row)
        if offsets:
            fields = [[*each, sql.node(x)] for each, x in zip(fields, offsets, strict=True)]
            cost = sql.total([cost, exp.column(f"f{len(row.parts) + 1}", CENTER)])
        if sql.has_lambdas:
            return _cheapest_by_lambdas(sql, metric, row, cost, fields)
        if table.name.lower() == centers_name:  # A WITH hides any table of its name.
            centers_name += "_2"
        heading = f"{centers_name}(number, {', '.join(field_names(len(fields[0])))})"
        select.with_(heading, _numbered_rows(sql, fields), materialized=True, copy=False)
        return _cheapest_by_subquery(sql, metric, row, cost, centers_name)

    order, edits = list(model.tie_order or range(model.settings.k)), model.settings.edits
    if model.tie_order:
        edits = (Edit("renumber", tuple(label + 1 for label in order)), *edits)
    offsets = [model.offsets[label] for label in order] if model.offsets else []
    cluster = nearest(model.borders.centers[order], offsets, "kmeans_centers")
    halves = [
        nearest(pair, (), f"kmeans_split{number}")
        for number, pair in enumerate(model.borders.halves, 1)
    ]
    if edits:
        cluster = _edited(sql, cluster, len(order), edits, halves)
    if relation.conditions:
        cluster = sql.case([(exp.and_(*relation.conditions, copy=False), cluster)])
    select.append("expressions", exp.Alias(this=cluster, alias=identifier("cluster")))
    edited = ", and then merges and splits them as the analyst did" if model.settings.edits else ""
    clusters = counted(model.settings.k, "cluster")
    about = (
        f"K-means Workbench: puts each row in the nearest of {clusters} ({metric.name}){edited}. "
        "The cluster is NULL where too many features are blank, or one cannot be read."
    )
    select.add_comments([about, *relation.remarks])
    return select.sql(sql.name, pretty=True, max_text_width=LINE_WIDTH)


def _input_columns(columns: Mapping[str, str]) -> list[Sql]:
    headings = names_beside_added(list(columns.values()), ["cluster"])
    if headings == list(columns):
        return [exp.Column(this=exp.Star(), table=exp.to_identifier(INPUT))]
    return [
        exp.Alias(this=input_cell(column), alias=identifier(heading))
        for column, heading in zip(columns, headings, strict=True)
    ]


def _center_fields(sql: SqlDialect, metric: Metric, row: PreparedRow, center: Floats) -> list[Sql]:
    """A centre's field for each part: its coordinate or, for a category, a list by slot.

    The list has each slot's cost. Under cosine: each slot's dot product, then the squared norm.
    """
    fields = []
    for part, span in zip(row.parts, spans_of(row.parts), strict=True):
        shares = center[span]
        if not part.slots:
            fields.append(sql.node(shares[0]))
        elif metric.directional:
            fields.append(sql.numbers(np.append(part.height * shares, shares @ shares).tolist()))
        else:
            differences = np.abs(part.height * np.eye(len(shares)) - shares)
            fields.append(sql.numbers((differences**metric.power).sum(axis=1).tolist()))
    return fields


def _cost(sql: SqlDialect, metric: Metric, row: PreparedRow) -> Sql:
    """The row's cost at the centre called CENTER, over the cells that the row has."""

    def if_present(x: Sql, value: Sql | float) -> Sql:
        return sql("CASE WHEN _x IS NOT NULL THEN _value END", x=x, value=value)

    def total(terms: list[Sql]) -> Sql:
        return sql.total([sql("COALESCE(_term, 0)", term=term) for term in terms])

    terms, row_squares, center_squares = [], [], []
    for part, x, field in zip(row.parts, row.values, field_names(len(row.parts)), strict=True):
        c = exp.column(field, CENTER)
        # Asked for position NULL, Spark can answer with a list's last item.
        terms.append(if_present(x, sql.item(c, x)) if part.slots else sql(metric.term, x=x, c=c))
        if metric.directional and part.slots:
            row_squares.append(if_present(x, part.height**2))
            center_squares.append(if_present(x, sql.item(c, whole(len(part.slots) + 1))))
        elif metric.directional:
            row_squares.append(sql("_x * _x", x=x))
            center_squares.append(if_present(x, sql("_c * _c", c=c)))
    if not metric.directional:
        return total(terms)
    template = "COALESCE(1 - _product / NULLIF(SQRT(_row * _center), 0), 1)"
    return sql(template, product=total(terms), row=total(row_squares), center=total(center_squares))


def _tie_limit(sql: SqlDialect, metric: Metric, least: Sql) -> Sql:
    """The highest cost that ties with the least, as in `nearest_two`."""
    template = "_least + _tie" if metric.directional else "_least + ABS(_least) * _tie"
    return sql(template, least=least, tie=TIE)


def _cheapest_by_subquery(
    sql: SqlDialect, metric: Metric, row: PreparedRow, cost: Sql, centers_name: str
) -> Sql:
    """The cheapest centre's number. OFFSET 0 stops the database from recomputing a subquery."""
    template = f"""(
        SELECT MIN(number) FROM (
            SELECT number, cost, MIN(cost) OVER () AS lowest FROM (
                SELECT {CENTER}.number, _cost AS cost
                FROM {layer_name(len(row.layers) - 1)} CROSS JOIN {centers_name} AS {CENTER}
                WHERE _enough OFFSET 0
            ) AS priced
        ) AS ranked WHERE cost <= _limit
    )"""
    limit = _tie_limit(sql, metric, exp.column("lowest"))
    subquery = sql(template, cost=cost, enough=row.has_enough_cells, limit=limit)
    # A chain of WITHs, since subqueries this deep would overflow SQLite's parser.
    for position, layer in enumerate(row.layers):
        select = exp.Select(expressions=aliased(layer)).offset(0, copy=False)
        if position:
            select.from_(layer_name(position - 1), copy=False)
        subquery.this.with_(layer_name(position), select, copy=False)
    return subquery


def _numbered_rows(sql: SqlDialect, rows: list[list[Sql]]) -> Sql:
    if sql.name == "postgres":  # Its literals are decimals unless the first row is cast.
        rows[0] = [
            exp.cast(field, "DOUBLE[]" if isinstance(field, exp.Array) else "DOUBLE", copy=False)
            for field in rows[0]
        ]
    values = [exp.Tuple(expressions=[whole(number), *row]) for number, row in enumerate(rows, 1)]
    return exp.Values(expressions=values)


def _cheapest_by_lambdas(
    sql: SqlDialect, metric: Metric, row: PreparedRow, cost: Sql, centers: list[list[Sql]]
) -> Sql:
    """The cheapest centre's number, for databases in which a subquery for each row is slow."""

    def each(name: str, items: Sql, body: Sql) -> Sql:
        parameter = [exp.to_identifier(name)]
        function = exp.Lambda(this=body, expressions=parameter, colon=sql.name == "duckdb")
        return exp.Transform(this=items, expression=function)

    def let(name: str, value: Sql, body: Sql) -> Sql:
        """Looping over a list of one item gives that item a name."""
        return sql.item(each(name, exp.Array(expressions=[value]), body), whole(1))

    costs = each(CENTER, exp.Array(expressions=list(map(_struct, centers))), cost)
    limit = _tie_limit(sql, metric, sql("ARRAY_MIN(costs)"))
    ties = each("cost", exp.column("costs"), sql("cost <= tie_limit"))
    cheapest = let("costs", costs, let("tie_limit", limit, sql(sql.first_true, list=ties)))
    value, *later = map(_struct, row.layers)
    for position, body in enumerate([*later, sql.case([(row.has_enough_cells, cheapest)])]):
        value = let(layer_name(position), value, body)
    return value


def _struct(values: Sequence[Sql]) -> Sql:
    named = zip(map(exp.to_identifier, field_names(len(values))), values, strict=True)
    return exp.Struct(expressions=[exp.PropertyEQ(this=n, expression=v) for n, v in named])


def _edited(sql: SqlDialect, cluster: Sql, k: int, edits: Sequence[Edit], halves: list[Sql]) -> Sql:
    """The cluster after the edits. Each edit is a lookup in a list, where 0 means no cluster."""
    # Without lambdas, the edits form a chain of WITHs: nested, they overflow SQLite's parser.
    chain = exp.select("NULLIF(CAST(f1 AS INT), 0)").from_(f"kmeans_edit{len(edits)}")
    if not sql.has_lambdas:
        chain.with_("kmeans_edit0", exp.Select(expressions=aliased([cluster, *halves])), copy=False)
        cluster, *halves = map(sql, field_names(1 + len(halves)))
    sides = iter(halves)
    for step, edit in enumerate(edits):
        position = cluster
        if edit.action == "split":
            position = sql("_at + _k * (_side - 1)", at=position, k=whole(k), side=next(sides))
        numbers = [0, *(label + 1 for label in edit.destinations(k))]
        position = sql("CAST(COALESCE(_at, 0) + 1 AS INT)", at=position)
        looked_up, k = sql.item(sql.numbers(numbers), position), max(numbers)
        if sql.has_lambdas:
            cluster = looked_up
        else:
            link = exp.Select(expressions=aliased([looked_up, *halves])).from_(f"kmeans_edit{step}")
            chain.with_(f"kmeans_edit{step + 1}", link, copy=False)
    return sql("NULLIF(CAST(_at AS INT), 0)", at=cluster) if sql.has_lambdas else chain.subquery()

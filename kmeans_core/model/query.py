"""The whole SELECT: every input column, and one expression for the cluster.

That expression cleans the row's cells, prepares them, costs them at each centre and takes the
first of the cheapest. It needs no join, key or sort, so a table of any size streams through it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlglot import exp

from kmeans_core.engine import TIE
from kmeans_core.metrics import Metric
from kmeans_core.model.fitted import FittedModel
from kmeans_core.model.placement import names_beside_added
from kmeans_core.model.query_notes import table_columns
from kmeans_core.preprocessing.settings import Edit
from kmeans_core.preprocessing.sql.dialects import (
    Sql,
    SqlDialect,
    call,
    dialect_named,
    double,
    field_names,
    fields,
    identifier,
    owner,
    whole,
)
from kmeans_core.preprocessing.sql.relation import (
    INPUT,
    Relation,
    input_cell,
    input_table,
    prepared_row,
)
from kmeans_core.preprocessing.step import Feature, spans_of
from kmeans_core.tables.statistics import Floats
from kmeans_core.wording import counted

CENTER = "kmeans_center"
LINE_WIDTH = 160


def center_fields(
    sql: SqlDialect, metric: Metric, parts: Sequence[Feature], centers: Floats
) -> list[list[Sql]]:
    """By centre, one field a part."""
    layout = list(zip(parts, spans_of(parts), strict=True))
    return [
        [
            sql.numbers(_slot_terms(center[span], part.height, metric).tolist())
            if part.slots
            else double(center[span.start])
            for part, span in layout
        ]
        for center in centers
    ]


def _slot_terms(center: Floats, height: float, metric: Metric) -> Floats:
    """For a direction the products with each slot, then the squared length; else each cost."""
    if metric.directional:
        return np.append(height * center, center @ center)
    differences = np.abs(height * np.eye(len(center)) - center)
    return np.asarray((differences**metric.power).sum(axis=1))


def cost_at(
    sql: SqlDialect,
    metric: Metric,
    parts: Sequence[Feature],
    row: Sequence[Sql],
    center: Sequence[Sql],
) -> Sql:
    terms: list[list[Sql]] = []
    for part, x, c in zip(parts, row, center, strict=True):
        if part.slots:
            # Asked for position NULL, Spark can answer with a list's last item.
            pieces = [_if_present(sql, x, sql.item(c.copy(), x.copy()))]
            if metric.directional:
                lengths = double(part.height**2), sql.item(c, whole(len(part.slots) + 1))
                pieces += [_if_present(sql, x, length) for length in lengths]
        else:
            pieces = [sql(metric.term, x=x, c=c)]
            if metric.directional:
                pieces += [sql("_x * _x", x=x), _if_present(sql, x, sql("_c * _c", c=c))]
        terms.append([sql("COALESCE(_term, 0)", term=term) for term in pieces])
    sums = [sql.total(column) for column in zip(*terms, strict=True)]
    if not metric.directional:
        return sums[0]
    template = "COALESCE(1 - _product / NULLIF(SQRT(_row * _center), 0), 1)"
    return sql(template, product=sums[0], row=sums[1], center=sums[2])


def tie_limit(sql: SqlDialect, metric: Metric, least: Sql) -> Sql:
    """The highest cost that ties with the least, as in `nearest_centers`."""
    template = "_least + _tie" if metric.directional else "_least + ABS(_least) * _tie"
    return sql(template, least=least, tie=TIE)


def _if_present(sql: SqlDialect, x: Sql, value: Sql) -> Sql:
    return sql("CASE WHEN _x IS NOT NULL THEN _value END", x=x, value=value)


@dataclass(frozen=True, eq=False)
class Pricing:
    """What both ways of finding the cheapest centre are made of."""

    metric: Metric
    layers: list[list[Sql]]  # of the row
    centers: list[list[Sql]]
    cost: Sql  # of the last layer at CENTER
    has_enough_cells: Sql


def query(
    model: FittedModel, name: str | Sequence[str], dialect: str, columns: Sequence[str] | None
) -> str:
    sql, metric = dialect_named(dialect), model.settings.distance
    imported, stored_as = table_columns(model, sql.name, columns)
    headings = {column: column for column in imported}
    table = Relation(input_table(name), headings, stored_as, model.training.notations)
    row = prepared_row(sql, model.pipeline, table)
    *values, blanks = row.layers.results
    *center, offset = fields(CENTER, len(row.parts) + 1)
    relation = row.relation
    select = exp.Select(expressions=_kept_columns(relation.columns))
    select = select.from_(relation.table(sql), copy=False)

    def nearest(points: Floats, offsets: Sequence[float], listed: str) -> Sql:
        """The number of the nearest of these centres, which some dialects hold as a table."""
        centers = center_fields(sql, metric, row.parts, points)
        cost = cost_at(sql, metric, row.parts, values, center)
        if offsets:
            centers = [[*at, double(added)] for at, added in zip(centers, offsets, strict=True)]
            cost = sql.total([cost, offset])
        allowed = whole(model.pipeline.allowed_blanks)
        enough = sql("_blanks <= _allowed", blanks=blanks.copy(), allowed=allowed)
        layers = [[field.copy() for field in layer] for layer in row.layers.layers]
        pricing = Pricing(metric, layers, centers, cost.copy(), enough)
        if sql.each:
            return _over_lists(sql, pricing)
        if table.source.name.lower() == listed:  # A WITH hides any table of its name.
            listed += "_2"
        earlier = [] if select.args.get("with_") is None else select.ctes
        tables = [*earlier, *_centers_table(sql, centers, listed).expressions]
        select.set("with_", exp.With(expressions=tables))
        return _over_rows(sql, pricing, listed)

    order, edits = list(model.tie_order or range(model.settings.k)), model.settings.edits
    if model.tie_order:
        edits = (Edit("renumber", tuple(label + 1 for label in order)), *edits)
    offsets = [model.offsets[label] for label in order] if model.offsets else []
    cluster = nearest(model.borders.centers[order], offsets, "kmeans_centers")
    halves = [
        nearest(pair, (), f"kmeans_split{number}")
        for number, pair in enumerate(model.borders.halves, 1)
    ]
    cluster = _edited(sql, cluster, len(order), edits, halves)
    if relation.conditions:
        kept = exp.and_(*relation.conditions, copy=False)
        cluster = sql("CASE WHEN _kept THEN _cluster END", kept=kept, cluster=cluster)
    select.append("expressions", exp.Alias(this=cluster, alias=identifier("cluster")))
    edited = ", and then merges and splits them as the analyst did" if model.settings.edits else ""
    clusters = counted(model.settings.k, "cluster")
    about = (
        f"K-means Workbench: puts each row in the nearest of {clusters} ({metric.name}){edited}. "
        "The cluster is NULL where too many features are blank, or one cannot be read."
    )
    select.add_comments([about, *relation.remarks])
    return select.sql(sql.name, copy=False, pretty=True, max_text_width=LINE_WIDTH)


def _edited(sql: SqlDialect, cluster: Sql, k: int, edits: Sequence[Edit], halves: list[Sql]) -> Sql:
    """Each edit looks up the row's next cluster in a list, where 0 stands for none."""
    if not edits:
        return cluster
    sides = iter(halves)
    # Without lists, each edit is a link in a chain of WITHs: nested, they overflow SQLite's parser.
    chain = exp.select("NULLIF(CAST(f1 AS INT), 0)").from_(f"kmeans_edit{len(edits)}")
    if not sql.each:
        chain.with_("kmeans_edit0", _select([cluster, *halves]), copy=False)
        cluster, *halves = [sql(name) for name in field_names(1 + len(halves))]
        sides = iter(halves)
    for step, edit in enumerate(edits):
        position = cluster
        if edit.action == "split":
            position = sql("_at + _k * (_side - 1)", at=position, k=whole(k), side=next(sides))
        numbers = [0, *(label + 1 for label in edit.destinations(k))]
        position = sql("CAST(COALESCE(_at, 0) + 1 AS INT)", at=position)
        looked_up, k = sql.item(sql.numbers(numbers), position), max(numbers)
        if sql.each:
            cluster = looked_up
        else:
            link = _select([looked_up, *halves]).from_(f"kmeans_edit{step}")
            chain.with_(f"kmeans_edit{step + 1}", link, copy=False)
    return sql("NULLIF(CAST(_at AS INT), 0)", at=cluster) if sql.each else chain.subquery()


def _kept_columns(columns: Mapping[str, str]) -> list[Sql]:
    headings = names_beside_added(list(columns.values()), ["cluster"])
    if headings == list(columns):
        return [exp.Column(this=exp.Star(), table=exp.to_identifier(INPUT))]
    return [
        exp.Alias(this=input_cell(column), alias=identifier(heading))
        for column, heading in zip(columns, headings, strict=True)
    ]


def _over_rows(sql: SqlDialect, pricing: Pricing, centers: str) -> Sql:
    """The cluster as a subquery. Each OFFSET has its row worked out only once."""
    # A chain of WITHs, since subqueries this deep would overflow SQLite's parser.
    lowest = exp.select("MIN(number)")
    for position, layer in enumerate(pricing.layers):
        select = _select(layer).from_(owner(position - 1)) if position else _select(layer)
        lowest.with_(owner(position), select.offset(0, copy=False), copy=False)
    cost = exp.alias_(pricing.cost, "cost", copy=False)
    priced = (
        exp.select(exp.column("number", CENTER), cost, copy=False)
        .from_(owner(len(pricing.layers) - 1), copy=False)
        .join(exp.table_(centers, alias=CENTER), join_type="cross", copy=False)
        .where(pricing.has_enough_cells, copy=False)
        .offset(0, copy=False)
    )
    ranked = exp.select("number", "cost", "MIN(cost) OVER () AS lowest").from_(
        priced.subquery("priced", copy=False), copy=False
    )
    limit = tie_limit(sql, pricing.metric, exp.column("lowest"))
    return (
        lowest.from_(ranked.subquery("ranked", copy=False), copy=False)
        .where(sql("cost <= _limit", limit=limit), copy=False)
        .subquery(copy=False)
    )


def _centers_table(sql: SqlDialect, rows: list[list[Sql]], name: str) -> exp.With:
    if sql.name == "postgres":  # Its literals are decimals, until one row says otherwise.
        rows[0] = [
            exp.cast(field, "DOUBLE[]" if isinstance(field, exp.Array) else "DOUBLE", copy=False)
            for field in rows[0]
        ]
    values = [exp.Tuple(expressions=[whole(number), *row]) for number, row in enumerate(rows, 1)]
    columns = [exp.to_identifier(column) for column in ("number", *field_names(len(rows[0])))]
    alias = exp.TableAlias(this=exp.to_identifier(name), columns=columns)
    table = exp.CTE(this=exp.Values(expressions=values), alias=alias, materialized=True)
    return exp.With(expressions=[table])


def _over_lists(sql: SqlDialect, pricing: Pricing) -> Sql:
    """The cluster through functions on lists. A list of one item gives that item a name."""

    def each(name: str, items: Sql, body: Sql) -> Sql:
        parameter = [exp.to_identifier(name)]
        function = exp.Lambda(this=body, expressions=parameter, colon=sql.name == "duckdb")
        return call(sql.each, items, function)

    def let(name: str, value: Sql, body: Callable[[Sql], Sql] | Sql) -> Sql:
        inner = body if isinstance(body, Sql) else body(exp.column(name))
        return sql.item(each(name, exp.Array(expressions=[value]), inner), whole(1))

    def first_within(limit: Sql) -> Sql:
        ties = each("cost", exp.column("costs"), sql("cost <= _limit", limit=limit))
        return sql(sql.first_true, list=ties)

    def cheapest(priced: Sql) -> Sql:
        limit = tie_limit(sql, pricing.metric, sql(sql.least, list=priced))
        return let("tie_limit", limit, first_within)

    centers = exp.Array(expressions=list(map(_struct, pricing.centers)))
    cluster = sql(
        "CASE WHEN _enough THEN _cluster END",
        enough=pricing.has_enough_cells,
        cluster=let("costs", each(CENTER, centers, pricing.cost), cheapest),
    )
    first, *later = map(_struct, pricing.layers)
    for position, value in enumerate([*later, cluster]):
        first = let(owner(position), first, value)
    return first


def _select(values: Sequence[Sql]) -> exp.Select:
    named = zip(values, field_names(len(values)), strict=True)
    return exp.Select(expressions=[exp.alias_(value, name, copy=False) for value, name in named])


def _struct(values: Sequence[Sql]) -> Sql:
    named = zip(values, map(exp.to_identifier, field_names(len(values))), strict=True)
    return exp.Struct(expressions=[exp.PropertyEQ(this=n, expression=v) for v, n in named])

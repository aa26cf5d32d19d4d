"""The whole SELECT: every input column, and one expression for the cluster.

That expression cleans the row's cells, prepares them, costs them at each centre and takes the
first of the cheapest. It needs no join, key or sort, so a table of any size streams through it.
"""

from collections.abc import Callable, Sequence

from sqlglot import exp

from kmeans_core.errors import InputError
from kmeans_core.model import costs
from kmeans_core.model.model import Model, match_columns
from kmeans_core.model.placement import names_beside_added
from kmeans_core.sql import cells
from kmeans_core.sql.dialects import Dialect, Sql, call, dialect_named, whole
from kmeans_core.wording import counted

INPUT = "input_row"
# Prefixed, because DuckDB would take a column of the same name for the owner of `name.field`.
CELL, PREPARED, CENTER = "kmeans_cell", "kmeans_row", "kmeans_center"
LINE_WIDTH = 160


def query(
    model: Model, name: str | Sequence[str], dialect: str, columns: Sequence[str] | None
) -> str:
    sql, table = dialect_named(dialect), _table(name)
    columns = [c.name for c in model.training.columns] if columns is None else list(columns)
    features = model.preparation.features
    names = match_columns([feature.name for feature in features], columns)
    cleaned = [cells.cleaned(sql, f, _input(n)) for f, n in zip(features, names, strict=True)]
    row = [cells.prepared(sql, f, x) for f, x in zip(features, _fields(CELL, model), strict=True)]
    select = exp.Select(expressions=_kept_columns(columns)).from_(table, copy=False)
    if sql.each:
        cluster = _over_lists(sql, model, cleaned, row)
    else:
        # A WITH hides any table of its name.
        centers = "kmeans_centers_2" if table.name.lower() == "kmeans_centers" else "kmeans_centers"
        select.set("with_", _centers_table(sql, model, centers))
        cluster = _over_rows(sql, model, cleaned, row, centers)
    select.append("expressions", exp.Alias(this=cluster, alias=_quoted("cluster")))
    select.add_comments(_comments(model))
    return select.sql(sql.name, copy=False, pretty=True, max_text_width=LINE_WIDTH)


def _comments(model: Model) -> list[str]:
    """Nothing that a user wrote goes into a comment."""
    clusters = counted(len(model.centers), "cluster")
    lines = [
        f"K-means Workbench: puts each row in the nearest of {clusters} ({model.settings.metric}). "
        "The cluster is NULL where too many features are blank."
    ]
    if model.preparation.set_aside:
        lines.append(
            "Rows were set aside in the analysis. The model holds only their digests, so this "
            "query gives them a cluster like any other row: filter them out yourself."
        )
    return lines


def _table(name: str | Sequence[str]) -> exp.Table:
    parts = name.split(".") if isinstance(name, str) else list(name)
    if not 1 <= len(parts) <= 3 or not all(parts):
        raise InputError(
            f"“{'.'.join(parts)}” is not a table's name. Write it as table, schema.table or "
            "catalog.schema.table."
        )
    named = dict(zip(("this", "db", "catalog"), map(_quoted, reversed(parts)), strict=False))
    return exp.Table(**named, alias=exp.TableAlias(this=exp.to_identifier(INPUT)))


def _kept_columns(columns: Sequence[str]) -> list[Sql]:
    renamed = names_beside_added(columns, ["cluster"])
    if renamed == columns:
        return [exp.Column(this=exp.Star(), table=exp.to_identifier(INPUT))]
    return [
        exp.Alias(this=_input(old), alias=_quoted(new))
        for old, new in zip(columns, renamed, strict=True)
    ]


def _over_rows(
    sql: Dialect, model: Model, cleaned: Sequence[Sql], row: Sequence[Sql], centers: str
) -> Sql:
    """The cluster as a subquery. Each OFFSET has its row worked out only once."""
    fields = _fields(PREPARED, model)
    cell = _select(cleaned).offset(0, copy=False).subquery(CELL, copy=False)
    prepared = _select(row).from_(cell, copy=False).offset(0, copy=False)
    cost = costs.cost(sql, model, fields, _fields(CENTER, model))
    priced = (
        exp.select(exp.column("number", CENTER), exp.alias_(cost, "cost", copy=False), copy=False)
        .from_(prepared.subquery(PREPARED, copy=False), copy=False)
        .join(exp.table_(centers, alias=CENTER), join_type="cross", copy=False)
        .where(costs.has_enough_cells(sql, model, fields), copy=False)
        .offset(0, copy=False)
    )
    ranked = exp.select("number", "cost", "MIN(cost) OVER () AS lowest").from_(
        priced.subquery("priced", copy=False), copy=False
    )
    limit = costs.tie_limit(sql, model, exp.column("lowest"))
    return (
        exp.select("MIN(number)")
        .from_(ranked.subquery("ranked", copy=False), copy=False)
        .where(sql("cost <= _limit", limit=limit), copy=False)
        .subquery(copy=False)
    )


def _centers_table(sql: Dialect, model: Model, name: str) -> exp.With:
    rows = costs.center_fields(sql, model)
    if sql.name == "postgres":  # Its literals are decimals, until one row says otherwise.
        rows[0] = [
            exp.cast(field, "DOUBLE[]" if isinstance(field, exp.Array) else "DOUBLE", copy=False)
            for field in rows[0]
        ]
    values = [exp.Tuple(expressions=[whole(number), *row]) for number, row in enumerate(rows, 1)]
    columns = [exp.to_identifier(column) for column in ("number", *_names(len(rows[0])))]
    alias = exp.TableAlias(this=exp.to_identifier(name), columns=columns)
    table = exp.CTE(this=exp.Values(expressions=values), alias=alias, materialized=True)
    return exp.With(expressions=[table])


def _over_lists(sql: Dialect, model: Model, cleaned: Sequence[Sql], row: Sequence[Sql]) -> Sql:
    """The cluster through functions on lists. A list of one item gives that item a name."""

    def each(name: str, items: Sql, body: Sql) -> Sql:
        parameter = [exp.to_identifier(name)]
        function = exp.Lambda(this=body, expressions=parameter, colon=sql.name == "duckdb")
        return call(sql.each, items, function)

    def let(name: str, value: Sql, body: Callable[[Sql], Sql]) -> Sql:
        one = exp.Array(expressions=[value])
        return sql.item(each(name, one, body(exp.column(name))), whole(1))

    def first_within(limit: Sql) -> Sql:
        ties = each("cost", exp.column("costs"), sql("cost <= _limit", limit=limit))
        return sql(sql.first_true, list=ties)

    def cheapest(priced: Sql) -> Sql:
        limit = costs.tie_limit(sql, model, sql(sql.least, list=priced))
        return let("tie_limit", limit, first_within)

    fields = _fields(PREPARED, model)
    centers = exp.Array(expressions=list(map(_struct, costs.center_fields(sql, model))))
    priced = each(CENTER, centers, costs.cost(sql, model, fields, _fields(CENTER, model)))
    cluster = sql(
        "CASE WHEN _enough THEN _cluster END",
        enough=costs.has_enough_cells(sql, model, fields),
        cluster=let("costs", priced, cheapest),
    )
    prepared = let(CELL, _struct(cleaned), lambda _: _struct(row))
    return let(PREPARED, prepared, lambda _: cluster)


def _names(count: int) -> list[str]:
    return [f"f{number}" for number in range(1, count + 1)]


def _fields(owner: str, model: Model) -> list[Sql]:
    return [exp.column(name, owner) for name in _names(len(model.preparation.features))]


def _select(values: Sequence[Sql]) -> exp.Select:
    named = zip(values, _names(len(values)), strict=True)
    return exp.Select(expressions=[exp.alias_(value, name, copy=False) for value, name in named])


def _struct(values: Sequence[Sql]) -> Sql:
    named = zip(values, map(exp.to_identifier, _names(len(values))), strict=True)
    return exp.Struct(expressions=[exp.PropertyEQ(this=n, expression=v) for v, n in named])


def _input(column: str) -> Sql:
    return exp.Column(this=_quoted(column), table=exp.to_identifier(INPUT))


def _quoted(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)

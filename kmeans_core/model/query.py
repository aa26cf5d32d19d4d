"""The whole SELECT: every input column, and one expression for the cluster.

That expression cleans the row's cells, prepares them, costs them at each centre and takes the
first of the cheapest. It needs no join, key or sort, so a table of any size streams through it.
After it come the notes on importing a file for the query, and on what its columns are then called.
"""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import PurePath

import numpy as np
from sqlglot import exp

from kmeans_core.engine import TIE
from kmeans_core.metrics import Metric
from kmeans_core.model.model import Model
from kmeans_core.model.placement import names_beside_added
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
from kmeans_core.preprocessing.steps.leave_out import Flagged, SetAside
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import quoted, unique_names
from kmeans_core.wording import counted

CENTER = "kmeans_center"
LINE_WIDTH = 160
POSTGRES_NAME_BYTES = 63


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
    """The highest cost that ties with the least, as in `nearest_two`."""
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
    model: Model, name: str | Sequence[str], dialect: str, columns: Sequence[str] | None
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


def query_notes(model: Model, dialect: str) -> list[str]:
    """What someone who imports the file and runs the query must know first."""
    training = model.training
    notes = [
        f"The query cannot read {counted(notation.unread, 'cell')} of {quoted([name])}, and gives "
        "no answer for those rows. Import the rows as Parquet instead."
        for name, notation in training.notations.items()
        if notation.unread
    ]
    if garbled := [name for name, n in training.notations.items() if n.misleads(dialect)]:
        notes.append(
            f"Import {quoted(garbled)} as text. A database that guesses the type may get other "
            "values, so the query then gives no answer."
        )
    for step in model.pipeline.row_steps:
        if isinstance(step, SetAside | Flagged) and step.unknown_to_sql:
            which = "set aside" if isinstance(step, SetAside) else "of totals or notes"
            notes.append(
                f"The query cannot tell {counted(step.unknown_to_sql, 'row')} {which} from the "
                "others by their numbers, and gives them a cluster. Delete them from the table."
            )
    reading = training.reading
    if reading.format == "text" and reading.header_row == 0:
        names = quoted(training.columns, most=2)
        notes.append(f"The file has no header, so name the table's columns {names}.")
    elif reading.format == "text" and (reading.header_row or 1) > 1:
        notes.append(f"The header is in row {reading.header_row}: skip the rows above it.")
    return notes


def import_line(model: Model, dialect: str, table: str, file: str) -> str:
    """The command that imports a UTF-8 text file, headed in its first row, for the query."""
    reading = model.training.reading
    separator = reading.separator or ","
    file = " ".join(PurePath(file).name.split())
    if reading.format != "text":
        file = f"{PurePath(file).stem}.csv"
    name = ".".join(_quote(part, '"') for part in table.split("."))
    if dialect == "spark":  # Its defaults misread a quotation mark or a line break in a cell.
        options = f"header=True, sep={separator!r}, escape='\"', multiLine=True"
        view = ".".join(_quote(part, "`") for part in table.split("."))
        return f"spark.read.csv({file!r}, {options}).createOrReplaceTempView({view!r})"
    if dialect == "sqlite":
        words = (separator, f"./{file}", table)
        mark, path, name = (json.dumps(word, ensure_ascii=False) for word in words)
        return f".mode csv\n.separator {mark}\n.import {path} {name}"
    path, mark = _quote(file), _quote(separator)
    if dialect == "postgres":
        columns = ", ".join(_quote(c, '"') + " TEXT" for c in table_columns(model, dialect)[0])
        copy = f"\\copy {name} FROM {path} WITH (FORMAT csv, HEADER, DELIMITER {mark})"
        return f"CREATE TABLE {name} ({columns});\n{copy}"
    is_misled = any(n.misleads(dialect) for n in model.training.notations.values())
    types = "all_varchar = true" if is_misled else "sample_size = -1"
    options = f"header = true, delim = {mark}, quote = '\"', {types}"
    return f"CREATE TABLE {name} AS FROM read_csv({path}, {options});"


def _quote(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def table_columns(
    model: Model, dialect: str, given: Sequence[str] | None = None
) -> tuple[list[str], dict[str, str]]:
    """The columns of the table in a database, and which is which of the model's.

    Unless they are `given`, they are those of a plain import of the clustered file.
    """
    names = list(model.training.columns)
    written = {name: n.heading for name, n in model.training.notations.items()}
    headings = [name if (heading := written.get(name)) is None else heading for name in names]
    if dialect == "duckdb":  # Its import takes the padding off a heading; the others keep it.
        expected = _imported_names([heading.strip() for heading in headings], dialect)
    else:
        expected = _imported_names(headings, dialect)
    if given is None:
        return expected, dict(zip(names, expected, strict=True))
    columns = _imported_names(given, dialect)
    known = {c: c for c in columns} | dict(zip(reversed(given), reversed(columns), strict=True))
    stored_as = {}
    for name, heading, imported in zip(names, headings, expected, strict=True):
        spellings = [name, imported] if headings.count(heading) > 1 else [heading, name, imported]
        stored_as[name] = next((known[each] for each in spellings if each in known), name)
    return columns, stored_as


def _imported_names(headings: Sequence[str], dialect: str) -> list[str]:
    """What each database makes of headings that are blank, too long, or alike."""
    if dialect == "postgres":  # Its tables are declared by hand, so these are our own names.
        names = unique_names(headings)[0]
        cut = [_cut(name, POSTGRES_NAME_BYTES) for name in names]
        return [
            name if name not in cut[:at] else f"{_cut(name, POSTGRES_NAME_BYTES - 7)} ({at + 1})"
            for at, name in enumerate(cut)
        ]
    if dialect == "duckdb":
        width, taken = len(str(len(headings) - 1)), dict[bytes, str]()
        for at, heading in enumerate(headings):
            stem = heading or f"column{at:0{width}}"
            numbered = (f"{stem}_{copy}" if copy else stem for copy in count())
            name = next(name for name in numbered if _folded(name) not in taken)
            taken[_folded(name)] = name
        return list(taken.values())
    if dialect == "spark":
        uses = Counter(heading.lower() for heading in headings)
        return [
            f"_c{at}" if not heading else f"{heading}{at}" if uses[heading.lower()] > 1 else heading
            for at, heading in enumerate(headings)
        ]
    stems, zeros = [heading or "?" for heading in headings], ""
    repeats = Counter(map(_folded, stems))
    while True:
        names = [
            f"{s}_{zeros}{at}" if repeats[_folded(s)] > 1 else s for at, s in enumerate(stems, 1)
        ]
        if len(set(map(_folded, names))) == len(names):
            return names
        zeros += "0"


def _folded(name: str) -> bytes:
    """DuckDB and SQLite ignore the case of ASCII letters alone."""
    return name.encode().lower()


def _cut(name: str, size: int) -> str:
    return name.encode()[:size].decode(errors="ignore")

"""The metrics in SQL: what a prepared row costs at one centre, over the parts that it has.

A centre has one field a part. For a number that is its coordinate; for a category, a list of
what each slot adds. So the query holds each number once, and one formula for all the centres.
"""

from collections.abc import Sequence

import numpy as np

from kmeans_core.metrics import Metric
from kmeans_core.model.placement import TIE
from kmeans_core.preprocessing.features import Feature, spans_of
from kmeans_core.sql.dialects import Sql, SqlDialect, double, whole
from kmeans_core.tables.weighted import Floats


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


def cost(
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
            own = [_if_present(sql, x, sql.item(c.copy(), x.copy()))]
            if metric.directional:
                lengths = double(part.height**2), sql.item(c, whole(len(part.slots) + 1))
                own += [_if_present(sql, x, length) for length in lengths]
        else:
            own = [sql(metric.term, x=x, c=c)]
            if metric.directional:
                own += [sql("_x * _x", x=x), _if_present(sql, x, sql("_c * _c", c=c))]
        terms.append([sql("COALESCE(_term, 0)", term=term) for term in own])
    sums = [sql.total(column) for column in zip(*terms, strict=True)]
    if not metric.directional:
        return sums[0]
    template = "COALESCE(1 - _product / NULLIF(SQRT(_own * _theirs), 0), 1)"
    return sql(template, product=sums[0], own=sums[1], theirs=sums[2])


def tie_limit(sql: SqlDialect, metric: Metric, least: Sql) -> Sql:
    """The highest cost that ties with the least, as in `nearest_centers`."""
    template = "_least + _tie" if metric.directional else "_least + ABS(_least) * _tie"
    return sql(template, least=least, tie=TIE)


def _if_present(sql: SqlDialect, x: Sql, value: Sql) -> Sql:
    return sql("CASE WHEN _x IS NOT NULL THEN _value END", x=x, value=value)

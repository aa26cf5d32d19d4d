"""The metrics in SQL: what a prepared row costs at one centre, over the features it has.

A centre has one field a feature. For a measure that is its coordinate; for a category, a list of
what each slot adds. So the query holds each number once, and one formula for all the centres.
"""

from collections.abc import Sequence

import numpy as np

from kmeans_core.model.model import Model
from kmeans_core.model.placement import TIE
from kmeans_core.preprocessing.preparation import Category
from kmeans_core.preprocessing.scaling import cost_power
from kmeans_core.sql.dialects import Dialect, Sql, double, total, whole
from kmeans_core.tables.weighted import Floats


def center_fields(sql: Dialect, model: Model) -> list[list[Sql]]:
    """By centre, one field a feature."""
    layout = list(zip(model.preparation.features, model.preparation.spans, strict=True))
    return [
        [
            sql.numbers(_slot_terms(center[span], feature.height, model.settings.metric).tolist())
            if isinstance(feature, Category)
            else double(center[span.start])
            for feature, span in layout
        ]
        for center in np.array(model.centers)
    ]


def _slot_terms(center: Floats, height: float, metric: str) -> Floats:
    """Under cosine the products with each slot, then the squared length; else each slot's cost."""
    if metric == "cosine":
        return np.append(height * center, center @ center)
    differences = np.abs(height * np.eye(len(center)) - center)
    return np.asarray((differences ** cost_power(metric)).sum(axis=1))


def cost(sql: Dialect, model: Model, row: Sequence[Sql], center: Sequence[Sql]) -> Sql:
    metric = model.settings.metric
    terms: list[list[Sql]] = []
    for feature, x, c in zip(model.preparation.features, row, center, strict=True):
        if isinstance(feature, Category):
            # Asked for position NULL, Spark can answer with a list's last item.
            parts = [_if_present(sql, x, sql.item(c.copy(), x.copy()))]
            if metric == "cosine":
                lengths = double(feature.height**2), sql.item(c, whole(len(feature.slots) + 1))
                parts += [_if_present(sql, x, length) for length in lengths]
        elif metric == "cosine":
            length = _if_present(sql, x, sql("_c * _c", c=c))
            parts = [sql("_x * _c", x=x, c=c), sql("_x * _x", x=x), length]
        else:
            formula = "ABS(_x - _c)" if metric == "manhattan" else "(_x - _c) * (_x - _c)"
            parts = [sql(formula, x=x, c=c)]
        terms.append([sql("COALESCE(_part, 0)", part=part) for part in parts])
    sums = [total(column) for column in zip(*terms, strict=True)]
    if metric != "cosine":
        return sums[0]
    template = "COALESCE(1 - _product / NULLIF(SQRT(_own * _theirs), 0), 1)"
    return sql(template, product=sums[0], own=sums[1], theirs=sums[2])


def tie_limit(sql: Dialect, model: Model, least: Sql) -> Sql:
    """The highest cost that ties with the least, as in `nearest_centers`."""
    template = "_least + _tie" if model.settings.metric == "cosine" else "_least * (1 + _tie)"
    return sql(template, least=least, tie=double(TIE))


def has_enough_cells(sql: Dialect, model: Model, row: Sequence[Sql]) -> Sql:
    """Whether the row takes a cluster, as in `Preparation.screen`."""
    allowed = 0 if model.preparation.missing == "drop" else len(row) // 2
    blanks = total([sql("CASE WHEN _x IS NULL THEN 1 ELSE 0 END", x=x) for x in row])
    return sql("_blanks <= _allowed", blanks=blanks, allowed=whole(allowed))


def _if_present(sql: Dialect, x: Sql, value: Sql) -> Sql:
    return sql("CASE WHEN _x IS NOT NULL THEN _value END", x=x, value=value)

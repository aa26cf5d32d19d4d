"""The pipeline in SQL: each step's own, put together."""

from dataclasses import dataclass
from functools import partial

from kmeans_core.preprocessing.features import Feature
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.sql.cells import UNREADABLE, finite
from kmeans_core.preprocessing.sql.dialects import Layers, Sql, SqlDialect, whole
from kmeans_core.preprocessing.sql.relation import Relation
from kmeans_core.preprocessing.step import ColumnStep, MatrixStep, Stage
from kmeans_core.tables.table import ColumnType


@dataclass(frozen=True, eq=False)
class PreparedRow:
    """The last of the `layers` has a field for each of the `parts`, then the count of blanks."""

    relation: Relation
    layers: Layers
    parts: tuple[Feature, ...]  # the features or, once a step has mixed them, the coordinates


def prepared_row(sql: SqlDialect, pipeline: Pipeline, relation: Relation) -> PreparedRow:
    for row_step in pipeline.row_steps:
        relation = row_step.sql(sql, relation)
    names, types = list(pipeline.types), list(pipeline.types.values())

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
        amounts = [x for x, own in zip(row, types, strict=True) if own.kind in ("number", "date")]
        found = sql("_mark", mark=UNREADABLE).isin(*amounts) if amounts else sql("1 = 0")
        penalty = sql("CASE WHEN _found THEN _all ELSE 0 END", found=found, all=whole(len(row)))
        return [*map(partial(finite, sql), types, row), penalty]

    def counting_blanks(row: list[Sql]) -> list[Sql]:
        blanks = [sql("CASE WHEN _x IS NULL THEN 1 ELSE 0 END", x=x) for x in row[:-1]]
        return [*row[:-1], sql.total([*blanks, row[-1]])]

    def spread(row: list[Sql]) -> list[Sql]:
        pairs = zip(pipeline.features, row, strict=False)
        return [*(own for pair in pairs for own in _coordinates(sql, *pair)), row[-1]]

    def mixed(step: MatrixStep, row: list[Sql]) -> list[Sql]:
        return [*step.sql(sql, row[:-1]), row[-1]]

    layers = Layers([cell.read() for cell in relation.read(sql, pipeline.types)])
    layers.then(without_unreadable)
    reading = [step for step in pipeline.column_steps if step.stage <= Stage.LEVELS]
    for step in reading:
        apply(step)
    layers.then(counting_blanks)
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

"""Bringing an analysis back from its model and its table, without fitting anything."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from kmeans_core.engine import Fit, Iteration, Plain
from kmeans_core.errors import InputError
from kmeans_core.model.borders import with_borders
from kmeans_core.model.filling import roughly_filled
from kmeans_core.model.fitted import ROUNDING, FittedModel
from kmeans_core.model.fitting import first_centers
from kmeans_core.model.table_fit import TableFit
from kmeans_core.model.training import Reading, training_of
from kmeans_core.preprocessing.matrix import Matrix, prepare
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.reading import column_as, read_table
from kmeans_core.tables.table import Kind, Table, as_table, column_key, quoted
from kmeans_core.wording import counted

T = TypeVar("T")
# A cosine distance near 0 is all rounding, so comparisons need a floor as well.
SMALL_DISTANCE = 1e-12


@np.errstate(over="ignore", invalid="ignore")  # Figures that overflow fail the comparison.
def restored_fit(
    model: FittedModel, table: Table | pd.DataFrame, progress: Progress = silent
) -> TableFit:
    """The fit that made the model. The table's rows may come in any order.

    Its fit has the stored centres for its whole history.
    """
    table, then = conformed(model, as_table(table)), model.training
    plan = model.settings.roll_up
    needed = plan.named_columns if plan else model.settings.named_columns
    present = {*table.types, *(name for name, _, _ in model.settings.ages)}
    if absent := [name for name in needed if name not in present]:
        raise _other_table(table, f"it has no column {quoted(absent)}")
    # The reader of format 1 deleted rows that are now flagged.
    if not 0 <= len(table.frame) - then.rows <= len(table.flagged):
        rows = counted(len(table.frame), "row")
        raise _other_table(table, f"it has {rows}, and that one had {then.rows:,}")
    try:
        settings = model.pipeline.recall(table, model.settings)
        matrix = _as_stored(model, prepare(table, settings, part(progress, 0.1, 0.6)))
    except InputError as error:
        raise _other_table(table, "its values differ") from error

    nearest = model.borders.nearest(matrix.X)
    settings = replace(settings, start_rows=start_rows_like(model, matrix))
    # The file leaves out the first centres, which can be rows; the seed picks them again.
    start = first_centers(matrix, settings, part(progress, 0.7, 1))
    plain = Plain(then.run.plain_cost, then.run.plain_iterations, start)
    history = (Iteration(model.borders.centers, then.run.cost, 0, model.borders.offsets),)
    fit = Fit(nearest.labels, nearest.distances, history, then.run.stop, plain, then.run.free_cost)
    if settings.edits or settings.numbering:  # An older model has its own order for ties.
        fit = with_borders(fit, model.borders, nearest)
    now = training_of(table, matrix, fit, nearest)
    figures = then.mean_distances + then.weights, now.mean_distances + now.weights
    if then.counts != now.counts or not np.allclose(*figures, ROUNDING, SMALL_DISTANCE):
        raise _other_table(table, "its values differ")
    restored = TableFit(table, settings, matrix, fit)
    restored.memo.put("nearest", nearest)
    return restored


def read_as_then(
    model: FittedModel, data: bytes | Path, table: Table
) -> tuple[Table, dict[str, Any]] | None:
    """The file behind `table` as the model's table was read, and the overrides that do so.

    None if `table` is read like that already.
    """
    then, now = model.training.reading, Reading.of(table.source)
    if then.format != now.format or (then == now and not _other_kinds(model, table)):
        return None
    overrides = then.overrides
    table = read_table(data, name=table.name, **overrides)
    if types := _other_kinds(model, table):
        overrides["types"] = types
        table = read_table(data, name=table.name, **overrides)
    return table, overrides


def _other_kinds(model: FittedModel, table: Table) -> dict[str, Kind]:
    """The stored kinds of the columns that the table has as other kinds."""
    stored = model.training.columns.items()
    return {name: old.kind for name, old in stored if table.types.get(name, old).kind != old.kind}


def _other_table(table: Table, reason: str) -> InputError:
    return InputError(
        f"{quoted([table.name])} is not the table that this model was made from: {reason}. "
        "Open that table to restore the analysis, or assign this one's rows with the model."
    )


def conformed(model: FittedModel, table: Table) -> Table:
    """The table with the names, types and units that the model's columns had."""
    stored = model.training.columns
    lacking = {column_key(name): name for name in stored if name not in table.types}
    spelt = {n: lacking.pop(column_key(n), n) for n in table.types if n not in stored}
    table = _renamed(table, {old: new for old, new in spelt.items() if old != new})
    frame, types, warnings = table.frame.copy(deep=False), dict(table.types), table.warnings
    for name, now in table.types.items():
        wanted = stored.get(name, now)
        if wanted.kind == now.kind and name not in table.unsure:  # Its cells stay as they are.
            wanted = replace(wanted, decimal=now.decimal, day_first=now.day_first)
        if wanted != now:
            with suppress(InputError):  # If the model needs this column, it refuses it later.
                frame[name], doubts = column_as(table, name, wanted)
                types[name], warnings = wanted, warnings + doubts
    if types == table.types:
        return table
    return replace(table, frame=frame, types=types, warnings=warnings)


def _renamed(table: Table, names: Mapping[str, str]) -> Table:
    if not names:
        return table

    def rekeyed(by_column: Mapping[str, T]) -> dict[str, T]:
        return {names.get(name, name): value for name, value in by_column.items()}

    types = rekeyed(table.types)
    return replace(
        table,
        frame=table.frame.set_axis(list(types), axis=1),
        cells=table.cells.rename_columns(list(types)),
        types=types,
        unsure=frozenset(names.get(name, name) for name in table.unsure),
        stored=rekeyed(table.stored),
        original=table.original and table.original.rename_columns(list(types)),
        headings=rekeyed({name: name for name in names} | dict(table.headings)),
        variable_labels=rekeyed(table.variable_labels),
        measurement_levels=rekeyed(table.measurement_levels),
    )


def _as_stored(model: FittedModel, matrix: Matrix) -> Matrix:
    """The matrix under the stored steps, from which another computer's may differ a hair."""
    stored = model.pipeline.on_rows_of(matrix.pipeline)
    if matrix.pipeline == stored:
        return matrix
    if sorted(matrix.pipeline.coordinates) != sorted(stored.coordinates):
        raise InputError("The table prepares differently.")
    columns = stored.columns_of(matrix.table)[0]
    X = stored.points({name: cells.take(matrix.point_rows) for name, cells in columns.items()})
    return replace(matrix, pipeline=stored, X=X.weighed(matrix.weights))


def start_rows_like(model: FittedModel, matrix: Matrix) -> tuple[int, ...]:
    """The row nearest to each of the model's start rows: in its own table, that very row."""
    rows: list[int] = []
    for start in model.start if matrix.pipeline.coordinates == model.pipeline.coordinates else ():
        X = roughly_filled(matrix)
        gaps = np.concatenate([np.abs(X[block] - start).sum(axis=1) for block in X.blocks()])
        equal = np.flatnonzero(matrix.row_points == gaps.argmin()).tolist()
        rows.append(next((row for row in equal if row not in rows), equal[0]))
    return tuple(rows)

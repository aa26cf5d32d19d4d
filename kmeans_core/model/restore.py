"""Bringing an analysis back from its model and its table, without fitting anything."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kmeans_core.clustering import Clustering
from kmeans_core.engine import Fit, Iteration, Plain
from kmeans_core.errors import InputError
from kmeans_core.model.borders import with_borders
from kmeans_core.model.filling import roughly_filled
from kmeans_core.model.fitted import ROUNDING, FittedModel
from kmeans_core.model.fitting import first_centers
from kmeans_core.model.training import Reading, training_of
from kmeans_core.preprocessing.matrix import Matrix, prepare
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.reading import column_as, read_table
from kmeans_core.tables.table import Table, as_table, quoted
from kmeans_core.wording import counted

# A cosine distance near 0 is all rounding, so comparisons need a floor as well.
SMALL_DISTANCE = 1e-12


@np.errstate(over="ignore", invalid="ignore")  # Figures that overflow fail the comparison.
def restore(
    model: FittedModel, table: Table | pd.DataFrame, progress: Progress = silent
) -> Clustering:
    """The clustering that made the model. The table's rows may come in any order.

    Its fit has the stored centres for its whole history.
    """
    table = _retyped(model, as_table(table))
    progress(0.1)
    try:
        settings = model.pipeline.recall(table, model.settings)
        matrix = _as_stored(model, prepare(table, settings, part(progress, 0.2, 0.6)))
    except InputError as error:
        raise _other_table(table, "its values differ") from error
    progress(0.6)

    centers, run = np.array(model.centers), model.training.run
    nearest = model.borders.nearest(matrix.X)
    plain = Plain(run.plain_cost, run.plain_iterations, centers)
    history = (Iteration(centers, run.cost, 0, model.borders.offsets),)
    fit = Fit(nearest.labels, nearest.distances, history, run.stop, plain, run.free_cost)
    then = model.training
    now = training_of(table, matrix, with_borders(fit, model.borders, matrix.X), nearest)
    stored, found = (figures.mean_distances + figures.weights for figures in (then, now))
    if then.counts != now.counts or not np.allclose(stored, found, ROUNDING, SMALL_DISTANCE):
        raise _other_table(table, "its values differ")

    settings = replace(settings, start_rows=_start_rows(model, table, matrix))
    # The file leaves out the first centres, which can be rows; the seed picks them again.
    start = first_centers(matrix, settings, part(progress, 0.7, 1))
    fit = replace(fit, plain=replace(plain, start=start))
    clustering = Clustering(table, settings, matrix, with_borders(fit, model.borders, matrix.X))
    clustering.memo.put("nearest", nearest)
    clustering = clustering.described(
        dict(enumerate(model.descriptions, 1)), actions=dict(enumerate(model.actions, 1))
    )
    pairs = enumerate(zip(model.names, clustering.names, strict=True), 1)
    return clustering.renamed({number: own for number, (own, default) in pairs if own != default})


def restore_file(
    model: FittedModel, data: bytes | Path, table: Table, progress: Progress = silent
) -> tuple[Clustering, dict[str, Any]] | None:
    """Restore from the file behind `table`, if the model's table was read from it otherwise.

    Returns the overrides too, or None if `table` is read as it was or no other reading helps.
    """
    then, now = model.training.reading, Reading.of(table.source)
    kinds = {name: own.kind for name, own in model.training.columns.items()}
    retyped = any(kinds.get(name, own.kind) != own.kind for name, own in table.types.items())
    if then.format != now.format or (then == now and not retyped):
        return None
    overrides = then.overrides
    try:
        table = read_table(data, name=table.name, **overrides)
        types = {
            n: kinds[n] for n, own in table.types.items() if kinds.get(n, own.kind) != own.kind
        }
        if types:
            overrides["types"] = types
            table = read_table(data, name=table.name, **overrides)
        return restore(model, table, progress), overrides
    except InputError:
        return None


def _other_table(table: Table, reason: str) -> InputError:
    return InputError(
        f"{quoted([table.name])} is not the table that this model was made from: {reason}. "
        "Open that table to restore the analysis, or assign this one's rows with the model."
    )


def _retyped(model: FittedModel, table: Table) -> Table:
    """The table with the column types that the model stored, if it has the model's shape."""
    training = model.training
    plan = model.settings.roll_up
    needed = plan.named_columns if plan else model.settings.named_columns
    if absent := [name for name in needed if name not in table.types]:
        raise _other_table(table, f"it has no column {quoted(absent)}")
    # The reader of format 1 deleted rows that are now flagged.
    if not 0 <= len(table.frame) - training.rows <= len(table.flagged):
        rows = counted(len(table.frame), "row")
        raise _other_table(table, f"it has {rows}, and that one had {training.rows:,}")
    frame, types, warnings = table.frame.copy(deep=False), dict(table.types), table.warnings
    for name, stored in training.columns.items():
        if types.get(name, stored) != stored:
            frame[name], found = column_as(table, name, stored)
            types[name], warnings = stored, warnings + found
    if types == table.types:
        return table
    return replace(table, frame=frame, types=types, warnings=warnings)


def _as_stored(model: FittedModel, matrix: Matrix) -> Matrix:
    """The matrix under the stored steps, from which another computer's may differ a hair."""
    stored = model.pipeline.on_rows_of(matrix.pipeline)
    if matrix.pipeline == stored:
        return matrix
    if sorted(matrix.pipeline.coordinates) != sorted(stored.coordinates):
        raise InputError("The table prepares differently.")
    columns = stored.columns_of(matrix.table)[0]
    X = stored.points({name: own.take(matrix.point_rows) for name, own in columns.items()})
    return replace(matrix, pipeline=stored, X=X.weighed(matrix.weights))


def _start_rows(model: FittedModel, table: Table, matrix: Matrix) -> tuple[int, ...]:
    """The first row at each stored start."""
    rows: list[int] = []
    for start in model.start:
        X = roughly_filled(matrix)
        gaps = np.concatenate([np.abs(X[own] - start).sum(axis=1) for own in X.blocks()])
        points = np.flatnonzero(gaps == gaps.min())
        if not len(points) or not np.isclose(X[points[0], 0], start[0], ROUNDING, SMALL_DISTANCE):
            raise _other_table(table, "a start row is not in it")
        equal = np.flatnonzero(np.isin(matrix.row_points, points)).tolist()
        rows.append(next((row for row in equal if row not in rows), equal[0]))
    return tuple(rows)

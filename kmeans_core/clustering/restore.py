"""Bringing an analysis back from its model and its table, without fitting anything."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.clustering.fitting import prepared_init, roughly_filled, start_points
from kmeans_core.engine import Fit, Plain, Step, initial_centers
from kmeans_core.errors import InputError
from kmeans_core.model.model import ROUNDING, Model
from kmeans_core.model.placement import nearest_centers
from kmeans_core.model.training import Reading, training_of
from kmeans_core.preprocessing.matrix import Matrix, prepare
from kmeans_core.progress import Progress, part, silent
from kmeans_core.reading import column_as, read_table
from kmeans_core.tables.table import Table, as_table, quoted
from kmeans_core.tables.values import Values, values_of
from kmeans_core.wording import counted

# A cosine distance near 0 is all rounding, so comparisons need a floor as well.
SMALL_DISTANCE = 1e-12


@np.errstate(over="ignore", invalid="ignore")  # Figures that overflow fail the comparison.
def restore(model: Model, table: Table | pd.DataFrame, progress: Progress = silent) -> Clustering:
    """The clustering that made the model. The table's rows may come in any order.

    Its fit has the stored centres for its whole history.
    """
    table = _retyped(model, as_table(table))
    progress(0.1)
    columns = [values_of(table.frame[feature.name]) for feature in model.preparation.features]
    settings = replace(model.settings, set_aside=tuple(model.rows_set_aside(table).tolist()))
    progress(0.2)
    try:
        matrix = _as_stored(model, prepare(table, settings.recipe), columns)
    except InputError as error:
        raise _other_table(table, "its values differ") from error
    progress(0.6)

    centers, run = np.array(model.centers), model.training.run
    nearest = nearest_centers(matrix.X, centers, settings.metric)
    plain = Plain(run.plain_cost, run.plain_iterations, centers)
    fit = Fit(nearest.labels, nearest.distances, (Step(centers, run.cost, 0),), run.stop, plain)
    then, now = model.training, training_of(table, matrix, fit, nearest)
    stored, found = (figures.mean_distances + figures.weights for figures in (then, now))
    if then.counts != now.counts or not np.allclose(stored, found, ROUNDING, SMALL_DISTANCE):
        raise _other_table(table, "its values differ")

    settings = replace(settings, start_rows=_start_rows(model, table, matrix))
    # The file leaves out the first centres, which can be rows; the seed picks them again.
    start = initial_centers(
        roughly_filled(matrix),
        settings.k,
        init=prepared_init(matrix, settings),
        first=start_points(matrix, settings),
        metric=settings.metric,
        seed=settings.seed,
        weights=matrix.weights,
        progress=part(progress, 0.7, 1),
    )
    fit = replace(fit, plain=replace(plain, start=start))
    clustering = Clustering(table, settings, matrix, fit)
    clustering.memo.put("nearest", nearest)
    pairs = enumerate(zip(model.names, clustering.names, strict=True), 1)
    return clustering.renamed({number: own for number, (own, default) in pairs if own != default})


def restore_file(
    model: Model, data: bytes | Path, table: Table, progress: Progress = silent
) -> tuple[Clustering, dict[str, Any]] | None:
    """Restore from the file behind `table`, if the model's table was read from it otherwise.

    Returns the overrides too, or None if `table` is read as it was or no other reading helps.
    """
    then, now = model.training.reading, Reading.of(table.source)
    kinds = {column.name: column.type.kind for column in model.training.columns}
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


def _retyped(model: Model, table: Table) -> Table:
    """The table with the column types that the model stored, if it has the model's shape."""
    training = model.training
    if absent := [name for name in model.settings.named_columns if name not in table.types]:
        raise _other_table(table, f"it has no column {quoted(absent)}")
    if len(table.frame) != training.rows:
        rows = counted(len(table.frame), "row")
        raise _other_table(table, f"it has {rows}, and that one had {training.rows:,}")
    frame, types, warnings = table.frame.copy(deep=False), dict(table.types), table.warnings
    for column in training.columns:
        if types.get(column.name, column.type) != column.type:
            frame[column.name], found = column_as(table, column.name, column.type)
            types[column.name], warnings = column.type, warnings + found
    if types == table.types:
        return table
    return replace(table, frame=frame, types=types, warnings=warnings)


def _as_stored(model: Model, matrix: Matrix, columns: list[Values]) -> Matrix:
    """The matrix under the stored preparation, from which another computer's may differ a hair."""
    own = matrix.preparation
    stored = replace(model.preparation, set_aside=own.set_aside)  # Digests follow the columns.
    if own == stored:
        return matrix
    if sorted(own.coordinates) != sorted(stored.coordinates):
        raise InputError("The table prepares differently.")
    X = stored.encode([values.take(matrix.point_rows) for values in columns])
    return replace(matrix, preparation=stored, X=X)


def _start_rows(model: Model, table: Table, matrix: Matrix) -> tuple[int, ...]:
    """The first row at each stored start."""
    rows: list[int] = []
    for start in model.start:
        X = roughly_filled(matrix)
        points = np.flatnonzero(np.isclose(X[:, 0], start[0], ROUNDING, SMALL_DISTANCE))
        if not len(points):
            raise _other_table(table, "a start row is not in it")
        gaps = np.abs(X[points] - start).sum(axis=1)
        equal = np.flatnonzero(np.isin(matrix.row_points, points[gaps == gaps.min()])).tolist()
        rows.append(next((row for row in equal if row not in rows), equal[0]))
    return tuple(rows)

"""From a table to the matrix that is clustered: its distinct rows, in a canonical order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_CELLS, MAX_LEVELS
from kmeans_core.memo import Memo
from kmeans_core.preprocessing.preparation import (
    Category,
    Feature,
    Measure,
    Preparation,
    Screening,
    Status,
    unseen_levels,
)
from kmeans_core.preprocessing.scaling import GAP_SAMPLE, Recipe, cost_power, fit_features, reach
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.table import Table, quoted
from kmeans_core.tables.traits import is_constant, looks_like_id
from kmeans_core.tables.values import Digests, Values, row_digests, values_of
from kmeans_core.tables.weighted import Floats, Integers
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted

DOMINANT_SHARE = 0.8
DOMINANT_RATIO = 10  # to the average of the other features


@dataclass(frozen=True, eq=False)
class Matrix:
    """A table, prepared. A *point* is a row of `X`, and stands for all input rows equal to it.

    Points are ordered by a digest of their values. The order of the input therefore never
    matters, and the first m points are a fair sample of all of them.
    """

    preparation: Preparation
    X: Floats  # (points, coordinates), NaN for blanks
    weights: Floats  # (points,) the summed weight of each point's rows
    point_rows: Integers  # (points,) an input row that each point stands for
    row_points: Integers  # (rows,) each input row's point, -1 if the row is left out
    row_weights: Floats  # (rows,)
    screening: Screening
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    memo: Memo = field(default_factory=Memo)

    @cached_property
    def gappy(self) -> Integers:
        """The points with blanks."""
        return np.flatnonzero(self.screening.blanks[self.point_rows])


def prepare(table: Table, recipe: Recipe, progress: Progress = silent) -> Matrix:
    """Fit a preparation to the table, and apply it."""
    aside, row_weights = np.array(recipe.set_aside, np.intp), read_weights(table, recipe.weight)
    counts = row_weights > 0
    counts[aside] = False
    drafts, columns, notes, warnings = _draft_features(table, recipe, counts)
    draft = Preparation(drafts, recipe.missing, _aside_digests(table, aside))
    screening = draft.screen(columns, aside)
    progress(0.1)
    point_rows, row_points, weights = collapse(columns, row_weights, screening)
    columns = run_parallel(lambda v: v.take(point_rows), columns, part(progress, 0.4, 0.7))
    features = fit_features(drafts, columns, weights, recipe)
    progress(0.85)
    preparation = Preparation(features, draft.missing, draft.set_aside)
    _refuse_if_huge(preparation, len(point_rows))

    notes += screening.notes()
    notes += [
        f"“{feature.name}”: {len(feature.rare):,} rare values are pooled as one."
        for feature in features
        if isinstance(feature, Category) and feature.rare
    ]
    if weightless := int(np.count_nonzero(row_weights == 0)):
        notes.append(f"{counted(weightless, 'row')} of zero or blank weight: placed, not counted.")
    warnings += _dominance(features, columns, weights, recipe)
    X = preparation.encode(columns)
    return Matrix(
        preparation,
        X,
        weights,
        point_rows,
        row_points,
        row_weights,
        screening,
        tuple(notes),
        tuple(warnings),
    )


def as_compared(X: Floats, metric: str) -> Floats:
    """The points as the metric sees them: under cosine, each at length 1."""
    if metric != "cosine":
        return X
    squares = np.einsum("ij,ij->i", X, X)
    gappy = np.isnan(squares)
    squares[gappy] = np.nansum(X[gappy] ** 2, axis=1)
    lengths = np.sqrt(squares)[:, None]
    return np.asarray(X / np.where(lengths > 0, lengths, 1))


def read_weights(table: Table, name: str | None) -> Floats:
    """One weight a row; a blank weighs nothing."""
    if name is None:
        return np.ones(len(table.frame))
    if table.types[name].kind != "number":
        raise InputError(f"The weight column “{name}” must hold numbers.")
    weights = np.nan_to_num(values_of(table.frame[name]).numbers)
    if weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"Weights cannot be negative, but “{name}” is {weights[row]:g} in row {row + 1}."
        )
    return weights


def collapse(
    columns: Sequence[Values], row_weights: Floats, screening: Screening
) -> tuple[Integers, Integers, Floats]:
    """Merge equal rows. Returns `point_rows`, `row_points` and `weights`, as in `Matrix`."""
    rows = np.flatnonzero(screening.status == Status.KEPT)
    if not row_weights[rows].any():
        why = " ".join(screening.notes()) or "Every weight is zero."
        raise InputError(f"No row is left to cluster. {why}")
    uniform = row_weights.min() == row_weights.max()
    if not uniform:  # Equal rows add up their weights in a fixed order, down to the last bit.
        rows = rows[np.argsort(row_weights[rows])]
    rows, digests = _by_digest(rows, row_digests(columns))
    starts: NDArray[np.bool_] = np.concatenate([[True], digests[1:] != digests[:-1]])
    repeats = np.flatnonzero(~starts)
    for values in columns:  # Two different rows can share a digest, however rarely.
        this, previous = values.numbers[rows[repeats]], values.numbers[rows[repeats - 1]]
        starts[repeats[np.abs(this - previous) > 0]] = True
    points = np.cumsum(starts) - 1
    row_points = np.full(len(row_weights), -1, np.intp)
    row_points[rows] = points
    weights = np.bincount(points, row_weights[: len(rows)] if uniform else row_weights[rows])
    return rows[starts], row_points, weights.astype(np.float64, copy=False)


def _by_digest(rows: Integers, digests: Digests) -> tuple[Integers, Digests]:
    """The rows and their digests in the order of the digests. Equal ones keep their order."""
    # Sorting values is several times quicker than `argsort`, so positions ride in the low bits.
    low = np.uint64((1 << len(rows).bit_length()) - 1)
    keys = digests[rows] & ~low | np.arange(len(rows), dtype=np.uint64)
    keys.sort()
    rows = rows[(keys & low).view(np.int64)]
    digests = digests[rows]
    if (digests[1:] < digests[:-1]).any():  # A few differ in the low bits alone.
        order = np.argsort(digests, kind="stable")
        return rows[order], digests[order]
    return rows, digests


def _aside_digests(table: Table, aside: Integers) -> tuple[str, ...]:
    if not len(aside):
        return ()
    cells = [values_of(column) for _, column in table.frame.take(aside).items()]
    return tuple(f"{digest:016x}" for digest in np.sort(row_digests(cells)))


def _draft_features(
    table: Table, recipe: Recipe, counts: NDArray[np.bool_]
) -> tuple[tuple[Feature, ...], list[Values], list[str], list[str]]:
    """The features that can be used, as yet unscaled, with their values, notes and warnings."""
    drafts: list[Feature] = []
    columns, warnings = [], []
    orders = dict(recipe.orders)
    unordered: dict[tuple[str, ...], list[str]] = {}
    # With no row that counts, `collapse` gives the better reason.
    fitted = slice(None) if counts.all() or not counts.any() else counts
    for name in recipe.features:
        column, column_type = table.frame[name], table.types[name]
        if column_type.kind == "text" and column.nunique() > 2 * MAX_LEVELS:
            raise _too_many_levels(name)
        values = values_of(column)
        if len(values.levels or ()) > MAX_LEVELS:
            raise _too_many_levels(name)
        draft: Feature
        if values.levels is None:
            draft = Measure(name, column_type)
        elif name in orders:
            draft = Measure(name, column_type, order=orders[name])
            if others := unseen_levels(draft, values):
                unordered.setdefault(others, []).append(name)
        else:
            draft = Category(name, column_type, values.levels)
        if is_constant(draft.read(values)[fitted]):
            warnings.append(f"“{name}” is constant or empty, so it is left out.")
            continue
        if looks_like_id(name, column):
            warnings.append(f"“{name}” looks like an id or a name. Make it a label instead.")
        drafts.append(draft)
        columns.append(values)
    if not drafts:
        raise InputError(" ".join([*warnings, "Pick a feature whose values differ."]))
    notes = [
        f"Not in the order, so blank: {quoted(others)}, in {quoted(names, 2)}."
        for others, names in unordered.items()
    ]
    return tuple(drafts), columns, notes, warnings


def _too_many_levels(name: str) -> InputError:
    return InputError(
        f"“{name}” holds more than {MAX_LEVELS:,} different values, the limit for a text feature. "
        "Make it a label or, if it holds numbers, change its type."
    )


def _refuse_if_huge(preparation: Preparation, points: int) -> None:
    width = len(preparation.coordinates)
    if points * width > MAX_CELLS:
        raise InputError(
            f"These features make {points:,} rows × {width:,} columns, past the limit of "
            f"{MAX_CELLS:,} cells. A text feature takes a column for each value: pick fewer."
        )


def _dominance(
    features: Sequence[Feature], columns: Sequence[Values], weights: Floats, recipe: Recipe
) -> list[str]:
    power = cost_power(recipe.metric)
    sample = np.arange(min(len(weights), GAP_SAMPLE))
    reaches = np.array(
        [
            reach(feature, values.take(sample), weights[sample], power)
            for feature, values in zip(features, columns, strict=True)
        ]
    )
    if len(features) < 2 or not reaches.any():
        return []
    costs = (reaches / reaches.max()) ** power
    share = 1 / costs.sum()
    if share <= DOMINANT_SHARE or (costs.sum() - 1) / (len(costs) - 1) > 1 / DOMINANT_RATIO:
        return []
    cure = "" if recipe.scale == "standard" else " Standard scaling evens them out."
    return [
        f"“{features[int(costs.argmax())].name}” makes up {share:.0%} of the distance between "
        f"rows, so the other features barely count.{cure}"
    ]

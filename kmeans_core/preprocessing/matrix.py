"""Fitting the pipeline to a table, which gives the matrix that is clustered."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kmeans_core.engine import Points, unit_rows
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_CELLS, MAX_COORDINATES, MAX_LEVELS
from kmeans_core.memory import Memo
from kmeans_core.metrics import metric_named
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import (
    STEPS,
    Columns,
    ColumnStep,
    Draft,
    Feature,
    MatrixStep,
    Rows,
    RowStep,
    Screening,
    Stage,
    Step,
)
from kmeans_core.preprocessing.steps.scale import GAP_SAMPLE, reach  # Registers every step.
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import Table
from kmeans_core.tables.traits import is_constant, looks_like_id
from kmeans_core.tables.values import Digests, Values, row_digests, sorted_with_positions, values_of
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted

# A feature dominates if it has this share of the distance, and this many times the others' mean.
DOMINANT_SHARE, DOMINANT_RATIO = 0.8, 10


@dataclass(frozen=True, eq=False)
class Matrix:
    """A prepared table. A *point* is a row of `X`, and stands for all rows equal to it.

    Points are ordered by a digest of their values. So the order of the table's rows and columns
    never matters, and the first m points are a random sample. Take samples or `blocks` of `X`:
    as one dense array, a table with categories can take many times its own memory.
    """

    pipeline: Pipeline
    rows: Rows  # as the row steps left them, and screened for blanks
    X: Points  # (points, coordinates), NaN for blanks; X[rows] is an array
    weights: Floats  # (points,) the summed weight of each point's rows
    point_rows: Integers  # (points,) a row that each point stands for
    row_points: Integers  # (rows,) each row's point, -1 if the row is left out
    row_weights: Floats  # (rows,)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    memo: Memo = field(default_factory=Memo)

    @property
    def table(self) -> Table:
        return self.rows.table

    @property
    def screening(self) -> Screening:
        return self.rows.screening

    @cached_property
    def columns_by_name(self) -> Integers:
        """The columns of `X` in an order that does not depend on how the features were listed."""
        spans = dict(zip(self.pipeline.types, self.pipeline.spans, strict=True))
        added = slice(self.pipeline.spans[-1].stop, self.X.shape[1])  # by a matrix step
        return np.asarray(np.r_[*(spans[name] for name in sorted(spans, key=_name_order)), added])

    @cached_property
    def points_with_blanks(self) -> Integers:
        """The points with blanks that no step has filled."""
        points = np.flatnonzero(self.screening.blanks[self.point_rows])
        if self.pipeline.matrix_steps:
            return np.asarray(points[np.isnan(self.X[points]).any(axis=1)])
        return points


def prepare(table: Table, settings: Settings, progress: Progress = silent) -> Matrix:
    """Fit a pipeline to the table, and apply it. Equal `Settings.preparing` give equal results."""
    row_steps, rows = select_rows(table, settings)
    settings.check(rows.table)
    _refuse_if_huge(len(rows.table.frame), len(settings.features))
    settings, row_weights = settings.preparing, read_weights(rows.table, settings.weight)
    raw = {name: _values(rows.table, name) for name in (*settings.features, *settings.divisors)}
    cell_steps, cells, warnings = _read_cells(rows, raw, row_weights, settings)
    types = {name: rows.table.types[name] for name in cells.features}
    screening = Pipeline(types, (), settings.missing).screen(cells.columns, rows.screening)
    progress(0.1)

    by_name = [raw[name] for name in sorted(cells.columns, key=_name_order)]
    point_rows, row_points, weights = _merge_equal_rows(by_name, row_weights, screening)
    read = [cells.columns[name] for name in types]
    taken = run_parallel(lambda values: values.take(point_rows), read, part(progress, 0.4, 0.7))
    notes = [*rows.notes, *cells.notes, *screening.notes()]
    draft = Draft(settings, cells.features, weights, dict(zip(types, taken, strict=True)), notes)
    del raw, by_name, cells, read, taken  # Each holds a copy of the columns in memory.
    steps = _fit(draft, Stage.LEVELS, Stage.SCALE)
    progress(0.85)
    width = _checked_width(list(draft.features.values()))
    if mixing := _fit(draft, Stage.FILL, Stage.MIX):
        _refuse_if_huge(len(weights), width)

    if weightless := int(np.count_nonzero(row_weights[screening.kept] == 0)):
        notes.append(f"{counted(weightless, 'row')} of zero or blank weight: placed, not counted.")
    return Matrix(
        Pipeline(types, (*row_steps, *cell_steps, *steps, *mixing), settings.missing),
        replace(rows, screening=screening),
        draft.points().with_scattered(weights),
        weights,
        point_rows,
        row_points,
        row_weights,
        tuple(notes),
        (*rows.warnings, *warnings, *([] if mixing else _dominance(draft))),
    )


def select_rows(table: Table, settings: Settings) -> tuple[list[Step], Rows]:
    """The fitted row steps, and the rows that they leave."""
    steps: list[Step] = []
    rows = Rows.of(table)
    for kind in _kinds_in_order():
        if issubclass(kind, RowStep) and (fitted := kind.fit(rows, settings)):
            step, rows = fitted
            steps.append(step)
    return steps, rows


def as_compared(X: Floats, metric: str) -> Floats:
    """The points as the metric sees them: under cosine, each at length 1."""
    return unit_rows(X)[0] if metric_named(metric).directional else X


def read_weights(table: Table, name: str | None) -> Floats:
    """One weight per row. A blank weight is 0."""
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


def _name_order(name: str) -> tuple[str, str]:
    return name.casefold(), name


def _refuse_if_empty(screening: Screening, row_weights: Floats) -> None:
    if not row_weights.any(where=screening.kept):
        why = " ".join(screening.notes()) or "Every weight is zero."
        raise InputError(f"No row is left to cluster. {why}")


def _merge_equal_rows(
    columns: Sequence[Values], row_weights: Floats, screening: Screening
) -> tuple[Integers, Integers, Floats]:
    """Returns `point_rows`, `row_points` and `weights`, as in `Matrix`."""
    _refuse_if_empty(screening, row_weights)
    rows = np.flatnonzero(screening.kept)
    uniform = row_weights.min() == row_weights.max()
    if not uniform:  # Sum equal rows' weights in a fixed order, so rounding is reproducible.
        rows = rows[np.argsort(row_weights[rows])]
    rows, digests = _by_digest(rows, row_digests(columns))
    starts = np.concatenate([[True], digests[1:] != digests[:-1]])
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
    keys, low = sorted_with_positions(digests[rows])
    rows = rows[(keys & low).view(np.int64)]
    digests = digests[rows]
    if (digests[1:] < digests[:-1]).any():  # That sort ignored the digests' low bits.
        order = np.argsort(digests, kind="stable")
        return rows[order], digests[order]
    return rows, digests


def _kinds_in_order() -> list[type[Step]]:
    return sorted(STEPS.values(), key=lambda kind: (kind.stage, kind.kind))


def _fit(draft: Draft, first: Stage, last: Stage) -> list[Step]:
    """Fit the steps of these stages in turn, and add each to the draft."""
    steps: list[Step] = []
    for kind in _kinds_in_order():
        is_due = first <= kind.stage <= last
        if is_due and issubclass(kind, ColumnStep | MatrixStep) and (step := kind.fit(draft)):
            draft.add(step)
            steps.append(step)
    return steps


def _values(table: Table, name: str) -> Values:
    column = table.frame[name]
    if table.types[name].kind != "text" or column.nunique() <= 2 * MAX_LEVELS:
        values = values_of(column)
        if len(values.levels or ()) <= MAX_LEVELS:
            return values
    raise InputError(
        f"“{name}” holds more than {MAX_LEVELS:,} different values, the limit for a text feature. "
        "Make it a label or, if it holds numbers, change its type."
    )


def _read_cells(
    rows: Rows, raw: Columns, row_weights: Floats, settings: Settings
) -> tuple[list[Step], Draft, list[str]]:
    """Fit stages CODES to ORDER, dropping constant features. Returns steps, draft, warnings."""
    _refuse_if_empty(rows.screening, row_weights)
    table, is_counted = rows.table, rows.screening.kept & (row_weights > 0)

    def fitted(names: list[str]) -> tuple[list[Step], Draft]:
        features = {name: Feature(name, table.types[name]) for name in names}
        columns = {name: raw[name] for name in (*names, *settings.divisors)}
        draft = Draft(settings, features, row_weights * is_counted, columns, types=table.types)
        return _fit(draft, Stage.CODES, Stage.ORDER), draft

    steps, draft = fitted(list(settings.features))
    judged = slice(None) if is_counted.all() else is_counted
    varying, warnings = [], []
    for name in settings.features:
        if is_constant(draft.columns[name].numbers[judged]) and name not in settings.place:
            warnings.append(f"“{name}” is constant or empty, so it is left out.")
            continue
        varying.append(name)
        if looks_like_id(name, table.frame[name]):
            warnings.append(f"“{name}” looks like an id or a name. Make it a label instead.")
    if not varying:
        raise InputError(" ".join([*warnings, "Pick a feature whose values differ."]))
    if len(varying) < len(settings.features):
        steps, draft = fitted(varying)
    return steps, draft, warnings


def _refuse_if_huge(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"These features make {rows:,} rows × {columns:,} columns, past the limit of "
            f"{MAX_CELLS:,} cells. Pick fewer features, or fit on a sample and assign the rest."
        )


def _checked_width(features: list[Feature]) -> int:
    """The number of coordinates. Raises InputError if it is past the limit."""
    if (width := sum(len(feature.coordinates) for feature in features)) > MAX_COORDINATES:
        texts = sorted(
            (feature for feature in features if feature.slots),
            key=lambda feature: -len(feature.slots),
        )
        values = sum(len(feature.slots) for feature in texts)
        raise InputError(
            f"The {len(texts):,} text features hold {values:,} different values between them. Each "
            f"value takes a column, and the limit is {MAX_COORDINATES:,} columns. Pick fewer: "
            f"“{texts[0].name}” has the most, {len(texts[0].slots)}."
        )
    return width


def _dominance(draft: Draft) -> list[str]:
    """A warning, if one feature makes up most of the distance between rows."""
    power, features = draft.settings.distance.power, list(draft.features.values())
    columns, weights = draft.head(GAP_SAMPLE), draft.weights[:GAP_SAMPLE]
    reaches = np.array(
        [reach(feature, columns[feature.name].numbers, weights, power) for feature in features]
    )
    if len(features) < 2 or not reaches.any():
        return []
    costs = (reaches / reaches.max()) ** power
    share = 1 / costs.sum()
    if share <= DOMINANT_SHARE or (costs.sum() - 1) / (len(costs) - 1) > 1 / DOMINANT_RATIO:
        return []
    cure = "" if draft.settings.scale == "standard" else " Standard scaling evens them out."
    return [
        f"“{features[int(costs.argmax())].name}” makes up {share:.0%} of the distance between "
        f"rows, so the other features barely count.{cure}"
    ]

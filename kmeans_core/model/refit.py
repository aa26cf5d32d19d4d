"""Restoring a model's fit from the table that made it, and refitting it on a later table."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from kmeans_core.engine import Fit, Iteration, Plain
from kmeans_core.engine.size_limits import even_limits
from kmeans_core.errors import InputError
from kmeans_core.model.assignment import Assignment
from kmeans_core.model.borders import Editor, edited, with_borders
from kmeans_core.model.imputation import roughly_filled
from kmeans_core.model.matrix_fit import first_centers, fit_matrix, in_numbering
from kmeans_core.model.model import ROUNDING, Model, Reading, training_of
from kmeans_core.model.moves import Moves
from kmeans_core.model.table_fit import TableFit
from kmeans_core.preprocessing.matrix import Matrix, as_compared, prepare, select_rows
from kmeans_core.preprocessing.settings import Edit, Settings
from kmeans_core.preprocessing.step import Rows, take_rows
from kmeans_core.preprocessing.steps.leave_out import SET_ASIDE
from kmeans_core.preprocessing.steps.roll_up import RollUpStep
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.reading import column_as, read_table
from kmeans_core.tables.statistics import Floats, Integers, cross_table, jaccard_table, matched
from kmeans_core.tables.table import Kind, Table, as_table, column_key, quoted
from kmeans_core.wording import counted, percent

T = TypeVar("T")
# An absolute tolerance for comparing distances, since a cosine distance near 0 is all rounding.
SMALL_DISTANCE = 1e-12
ROWS_PER_CLUSTER = 10  # With fewer rows per cluster, a fresh fit says little about the clusters.
# The most points, and cells, used to compare the variance that two clusterings explain.
JUDGED_POINTS, JUDGED_CELLS = 20_000, 1 << 23
SAME_CLUSTER = 0.75  # The Jaccard index from which Hennig (2007) counts a cluster as recovered.
EVEN = 0.1  # Size limits that differ by at most this share of the mean size ask for equal sizes.
NO_TIGHTER = 0.02  # A fresh fit can cut within-cluster variance by this share by chance alone.


@np.errstate(over="ignore", invalid="ignore")  # Figures that overflow fail the comparison.
def restored_fit(
    model: Model, table: Table | pd.DataFrame, progress: Progress = silent
) -> TableFit:
    """The fit that made the model, from that table's rows in any order.

    Nothing is fitted, so its history has one step: the stored centres.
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
    restored.memo.get("nearest", lambda: nearest)  # so that it is not worked out again
    return restored


def read_as_then(
    model: Model, data: bytes | Path, table: Table
) -> tuple[Table, dict[str, Any]] | None:
    """Reread the file as the training table was read. Returns the table and the overrides used.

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


def _other_kinds(model: Model, table: Table) -> dict[str, Kind]:
    """The stored kinds of the columns that the table has as other kinds."""
    stored = model.training.columns.items()
    return {name: old.kind for name, old in stored if table.types.get(name, old).kind != old.kind}


def _other_table(table: Table, reason: str) -> InputError:
    return InputError(
        f"{quoted([table.name])} is not the table that this model was made from: {reason}. "
        "Open that table to restore the analysis, or assign this one's rows with the model."
    )


def conformed(model: Model, table: Table) -> Table:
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


def _as_stored(model: Model, matrix: Matrix) -> Matrix:
    """The matrix under the model's stored steps, which may differ by rounding from new ones."""
    stored = model.pipeline.on_rows_of(matrix.pipeline)
    if matrix.pipeline == stored:
        return matrix
    if sorted(matrix.pipeline.coordinates) != sorted(stored.coordinates):
        raise InputError("The table prepares differently.")
    columns = stored.columns_of(matrix.table)[0]
    X = stored.points(take_rows(columns, matrix.point_rows))
    return replace(matrix, pipeline=stored, X=X.with_scattered(matrix.weights))


def start_rows_like(model: Model, matrix: Matrix) -> tuple[int, ...]:
    """The row nearest to each of the model's start rows: in the training table, an equal row."""
    rows: list[int] = []
    for start in model.start if matrix.pipeline.coordinates == model.pipeline.coordinates else ():
        X = roughly_filled(matrix)
        gaps = np.concatenate([np.abs(X[block] - start).sum(axis=1) for block in X.blocks()])
        equal = np.flatnonzero(matrix.row_points == gaps.argmin()).tolist()
        rows.append(next((row for row in equal if row not in rows), equal[0]))
    return tuple(rows)


@dataclass(frozen=True, eq=False)
class FreshFit:
    """A new fit of a later table, compared with the model. `fit` uses the model's numbering."""

    model: Model
    fit: TableFit
    shared: Floats  # (k, k) row counts, by the model's cluster and then by the fresh fit's
    explained: tuple[float, float]  # share of variance explained: by the model, by the fresh fit

    @property
    def heirs(self) -> list[int]:
        """The clusters that keep their names: most of their rows have that label in the model."""
        return list(np.flatnonzero(2 * self.shared.diagonal() > self.shared.sum(axis=0)).tolist())

    @property
    def changed(self) -> Integers:
        """The clusters that the fresh fit does not find again."""
        return np.flatnonzero(jaccard_table(self.shared).diagonal() < SAME_CLUSTER)

    @property
    def holds(self) -> bool:
        """Whether every cluster is found again, or the new borders are no better than the old."""
        old, new = self.explained
        return not len(self.changed) or new - old <= NO_TIGHTER * (1 - old)

    @property
    def title(self) -> str:
        if self.holds:
            return "The clusters still hold"
        some = len(self.changed) <= len(self.shared) / 2
        return "The clusters hold in part" if some else "The clusters no longer hold"

    @property
    def sentence(self) -> str:
        same = percent(np.trace(self.shared) / (self.shared.sum() or 1))
        agrees = f"A fresh fit of the new rows keeps {same} in the same cluster"
        if not len(self.changed):
            return f"{agrees}."
        old, new = map(percent, self.explained)
        gain = f"{new} of the variance, against {old}"
        if self.holds:
            return f"{agrees}. It draws other borders, but no better ones: it explains {gain}."
        names = [self.model.names[label] for label in self.changed if label < self.model.k]
        which = "every cluster" if len(names) == self.model.k else quoted(names) or "the borders"
        return f"{agrees}. It redraws {which}, and explains {gain}."


@dataclass(frozen=True, eq=False)
class Changes:
    """The findings about a later table, shared by the page, the command and the report."""

    assignment: Assignment
    moves: Moves | None = None
    fresh: FreshFit | None = None
    judged: bool = True  # False where the rows cannot show whether the model still holds

    @property
    def earlier(self) -> tuple[str, Floats]:
        """The title and the shares to compare with: the earlier period's, or else training's."""
        if self.moves and self.moves.of_periods:
            return self.moves.sides[0], self.moves.before.shares_now
        return "In training", self.assignment.shares_then

    @property
    def drift(self) -> str:
        """A verdict that the data has drifted, with the signs. It is empty if there are none."""
        signs = self.assignment.drift if self.judged else ()
        return " ".join([self.assignment.verdict, *signs]) if signs else ""

    @property
    def calm(self) -> str:
        """A verdict of no drift, or of too few rows. It is empty where that would mislead."""
        is_changed = self.assignment.drift or (self.fresh and not self.fresh.holds)
        return self.assignment.verdict if self.judged and not is_changed else ""

    @property
    def warnings(self) -> tuple[str, ...]:
        """All warnings but the signs of drift. They name no id."""
        later = self.assignment.source.warnings + self.assignment.cautions
        return later + (self.moves.warned(name_ids=False) if self.moves else ())


def can_refit(assignment: Assignment) -> bool:
    """Whether the model has several clusters, and enough rows were placed to judge a refit."""
    k = assignment.model.k
    return k > 1 and bool(assignment.counts.sum() >= ROWS_PER_CLUSTER * k)


def fresh_fit(assignment: Assignment, progress: Progress = silent) -> FreshFit:
    """Cluster the very rows that were assigned, read and selected in the same way."""
    model, old = assignment.model, assignment.placement.labels
    table = conformed(model, assignment.source)
    settings = _settings_for(assignment, table)
    matrix = prepare(table, settings, part(progress, 0, 0.3))
    settings = replace(_resized(model, matrix, settings), start_rows=start_rows_like(model, matrix))
    fit = fit_matrix(matrix, settings, part(progress, 0.3, 1))
    fresh = _like_the_model(TableFit(table, settings, matrix, fit), assignment)
    shared = cross_table(old, fresh.placement.labels)
    shared = np.pad(shared, [(0, max(model.k, fresh.k) - side) for side in shared.shape])
    return FreshFit(model, fresh, shared, _explained(fresh, old))


def _settings_for(assignment: Assignment, table: Table) -> Settings:
    """The model's settings, with this table's rows and as-of day, less columns that it lacks."""
    model, rows = assignment.model, assignment.rows
    flagging, *later_steps = model.pipeline.row_steps
    unflagged = flagging.transform(Rows.of(assignment.source)).screening.kept
    bring_back = tuple(row for row in table.flagged if unflagged[row])
    settings = replace(model.settings, bring_back=bring_back, numbering=(), edits=())
    present = table.types
    for step in later_steps:
        if isinstance(step, RollUpStep):
            carry = tuple(name for name in step.carried if name in settings.named_columns)
            plan = replace(step.plan, as_of=step.plan.as_of and rows.as_of, carry=carry)
            settings = replace(settings, roll_up=plan)
            present = select_rows(table, settings)[1].table.types
    reasons = np.array(("", *rows.screening.reasons))
    set_aside = np.flatnonzero((reasons == SET_ASIDE)[rows.screening.status]).tolist()
    absent = set(settings.named_columns) - present.keys() - {age[0] for age in settings.ages}
    return replace(_without_columns(settings, absent), set_aside=tuple(set_aside))


def _without_columns(settings: Settings, absent: set[str]) -> Settings:
    """The settings without these columns, whether listed alone or as the first item of a tuple."""
    changes: dict[str, Any] = {
        name: [item for item in value if (item[0] if type(item) is tuple else item) not in absent]
        for name in (field.name for field in fields(settings))
        if isinstance(value := getattr(settings, name), tuple)
    }
    changes["tick_boxes"] = [[n for n in boxes if n not in absent] for boxes in settings.tick_boxes]
    changes["weight"] = None if settings.weight in absent else settings.weight
    return replace(settings, **changes)


def _resized(model: Model, matrix: Matrix, settings: Settings) -> Settings:
    """The size limits for the new table. Even ones stay even, and impossible ones are scaled."""
    then, now = sum(model.training.weights), float(matrix.weights.sum())
    if not settings.limits_sizes or np.isclose(then, now):
        return settings
    given = settings.min_size or 0, settings.max_size or np.inf
    low, high = (size * then if size < 1 else size for size in given)
    if high - low <= max(1, EVEN * then / settings.k):
        low, high = even_limits(matrix.weights, settings.k)
        return replace(settings, min_size=low, max_size=high)
    least, most = (size * now if size < 1 else size for size in given)
    if least <= now / settings.k <= most:
        return settings
    return replace(settings, min_size=low / then, max_size=high / then if high < then else None)


def _like_the_model(fresh: TableFit, assignment: Assignment) -> TableFit:
    """The fresh fit, renumbered to match the model, with the model's edits that still apply."""
    model, matrix, settings, fit = assignment.model, fresh.matrix, fresh.settings, fresh.fit
    old = assignment.placement.labels
    if not model.settings.edits:
        numbers = matched(old, fresh.placement.labels, fresh.k) + 1
        settings = replace(settings, numbering=tuple(numbers.tolist()))
        return TableFit(fresh.source, settings, matrix, in_numbering(fit, settings))
    columns = take_rows(assignment.columns, matrix.point_rows)
    editor = Editor.of(matrix, settings, fit)
    editor.repeat(model.borders, model.pipeline.points(columns))
    new = np.append(editor.labels, -1)[matrix.row_points]
    numbers = matched(old, new, max(model.k, editor.k))[: editor.k]
    renumber = Edit("renumber", tuple((numbers.argsort().argsort() + 1).tolist()))
    settings = replace(settings, edits=(*editor.edits, renumber))
    return TableFit(fresh.source, settings, matrix, edited(fit, matrix, settings))


def _explained(fit: TableFit, old: Integers) -> tuple[float, float]:
    """The share of the same points' variance that the old labels explain, and that the new do."""
    matrix = fit.matrix
    judged = min(JUDGED_POINTS, JUDGED_CELLS // matrix.X.shape[1])
    old = old[matrix.point_rows[:judged]]
    points = np.flatnonzero(old >= 0)
    X = as_compared(roughly_filled(matrix)[points], fit.settings.metric)
    weights = matrix.weights[points]
    X = X - weights @ X / (weights.sum() or 1)
    total = float(weights @ np.square(X).sum(axis=1)) or 1.0

    def share(labels: Integers) -> float:
        members = (labels == np.unique(labels)[:, None]) * weights
        sizes = members.sum(axis=1).clip(min=1e-300)
        return float((np.square(members @ X).sum(axis=1) / sizes).sum()) / total

    return share(old[points]), share(fit.nearest.labels[points])

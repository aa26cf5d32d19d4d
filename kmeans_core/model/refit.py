"""Clustering later rows afresh: do a model's clusters still hold, and what would replace them?"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from kmeans_core.model.assigning import Assignment
from kmeans_core.model.borders import Editor, edited
from kmeans_core.model.filling import roughly_filled
from kmeans_core.model.fitted import FittedModel
from kmeans_core.model.fitting import fit_matrix, in_numbering
from kmeans_core.model.moves import Moves
from kmeans_core.model.restore import conformed, start_rows_like
from kmeans_core.model.size_limits import even_limits
from kmeans_core.model.table_fit import TableFit
from kmeans_core.preprocessing.matrix import Matrix, as_compared, prepare, select_rows
from kmeans_core.preprocessing.rows import Rows
from kmeans_core.preprocessing.settings import Edit, Settings
from kmeans_core.preprocessing.steps.leave_out import SET_ASIDE
from kmeans_core.preprocessing.steps.roll_up import RollingUp
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.statistics import Floats, Integers, cross_table, jaccard_table, matched
from kmeans_core.tables.table import Table, quoted
from kmeans_core.wording import percent

ROWS_A_CLUSTER = 10  # With fewer, a fresh fit says little about the clusters.
# The first points, up to so many and so many cells, tell how tight two sets of clusters are.
JUDGED_POINTS, JUDGED_CELLS = 20_000, 1 << 23
SAME_CLUSTER = 0.75  # The Jaccard index from which Hennig (2007) calls a cluster found again.
EVEN = 0.1  # Size limits that are closer than this share of the mean size ask for even sizes.
NO_TIGHTER = 0.02  # of the spread within clusters, which a fresh fit may save by chance


@dataclass(frozen=True, eq=False)
class FreshFit:
    """`fit` has the model's numbers, and so its colours."""

    model: FittedModel
    fit: TableFit
    shared: Floats  # (k, k): the rows that the model puts in one cluster, and this in another
    explained: tuple[float, float]  # of the variance, by the model's clusters and by these

    @property
    def heirs(self) -> list[int]:
        """The clusters that have most of their rows from the model's, and so keep its words."""
        return list(np.flatnonzero(2 * self.shared.diagonal() > self.shared.sum(axis=0)).tolist())

    @property
    def agreement(self) -> float:
        """The share of the rows that keep their cluster."""
        return float(np.trace(self.shared) / (self.shared.sum() or 1))

    @cached_property
    def changed(self) -> Integers:
        """The clusters that the fresh fit does not find again."""
        return np.flatnonzero(jaccard_table(self.shared).diagonal() < SAME_CLUSTER)

    @property
    def holds(self) -> bool:
        """Where no gap fixes the borders, a fresh fit may move them and gain nothing."""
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
        agrees = f"A fresh fit of the new rows keeps {percent(self.agreement)} in the same cluster"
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
    """All that is said of a later table, alike on the page, by the command and in the report."""

    assignment: Assignment
    moves: Moves | None = None
    fresh: FreshFit | None = None

    @property
    def calm(self) -> str:
        """That there is no sign of drift, or too few rows to tell; unless that would mislead."""
        is_changed = self.assignment.drift or (self.fresh and not self.fresh.holds)
        return "" if is_changed else self.assignment.verdict

    @property
    def warnings(self) -> tuple[str, ...]:
        """All but the signs of drift. They name no id."""
        later = self.assignment.source.warnings + self.assignment.cautions
        return later + (self.moves.unnamed_warnings if self.moves else ())


def can_refit(assignment: Assignment) -> bool:
    """Whether there are clusters, and rows enough to judge them by."""
    k = assignment.model.k
    return k > 1 and bool(assignment.counts.sum() >= ROWS_A_CLUSTER * k)


def fresh_fit(assignment: Assignment, progress: Progress = silent) -> FreshFit:
    """Of the very rows that were assigned, read and selected in the same way."""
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
    """The model's, with this table's rows and as-of day, and without the columns that it lacks."""
    model, rows = assignment.model, assignment.rows
    flagging, *later_steps = model.pipeline.row_steps
    unflagged = flagging.transform(Rows.of(assignment.source)).screening.kept
    bring_back = tuple(row for row in table.flagged if unflagged[row])
    settings = replace(model.settings, bring_back=bring_back, numbering=(), edits=())
    present = table.types
    for step in later_steps:
        if isinstance(step, RollingUp):
            carry = tuple(name for name in step.carried if name in settings.named_columns)
            plan = replace(step.plan, as_of=step.plan.as_of and rows.as_of, carry=carry)
            settings = replace(settings, roll_up=plan)
            present = select_rows(table, settings)[1].table.types
    reasons = np.array(("", *rows.screening.reasons))
    set_aside = np.flatnonzero((reasons == SET_ASIDE)[rows.screening.status]).tolist()
    absent = set(settings.named_columns) - present.keys() - {age[0] for age in settings.ages}
    return replace(_without_columns(settings, absent), set_aside=tuple(set_aside))


def _without_columns(settings: Settings, absent: set[str]) -> Settings:
    """A setting names columns in a list, or at the head of each of its pairs."""
    questions = tuple(tuple(n for n in boxes if n not in absent) for boxes in settings.tick_boxes)
    kept: dict[str, Any] = {
        name: [item for item in value if (item[0] if type(item) is tuple else item) not in absent]
        for name in (field.name for field in fields(settings))
        if isinstance(value := getattr(settings, name), tuple)
    }
    kept |= {
        "tick_boxes": questions,
        "weight": None if settings.weight in absent else settings.weight,
    }
    return replace(settings, **kept)


def _resized(model: FittedModel, matrix: Matrix, settings: Settings) -> Settings:
    """Even sizes stay even. Other limits stay too or, if they cannot be met, in proportion."""
    then, now = sum(model.training.weights), float(matrix.weights.sum())
    if not settings.limits_sizes or np.isclose(then, now):
        return settings
    given = settings.min_size or 0, settings.max_size or np.inf
    low, high = (size * then if size < 1 else size for size in given)
    if high - low <= max(1, EVEN * then / settings.k):
        low, high = even_limits(matrix, settings.k)
        return replace(settings, min_size=low, max_size=high)
    least, most = (size * now if size < 1 else size for size in given)
    if least <= now / settings.k <= most:
        return settings
    return replace(settings, min_size=low / then, max_size=high / then if high < then else None)


def _like_the_model(fresh: TableFit, assignment: Assignment) -> TableFit:
    """A fresh fit under the model's numbers, and with those of its edits that still apply."""
    model, matrix, settings, fit = assignment.model, fresh.matrix, fresh.settings, fresh.fit
    old = assignment.placement.labels
    if not model.settings.edits:
        numbers = matched(old, fresh.placement.labels, fresh.k) + 1
        settings = replace(settings, numbering=tuple(numbers.tolist()))
        return TableFit(fresh.source, settings, matrix, in_numbering(fit, settings))
    columns = {name: cells.take(matrix.point_rows) for name, cells in assignment.columns.items()}
    editor = Editor.of(matrix, settings, fit)
    editor.repeat(model.borders, model.pipeline.points(columns))
    new = np.append(editor.labels, -1)[matrix.row_points]
    numbers = matched(old, new, max(model.k, editor.k))[: editor.k]
    renumber = Edit("renumber", tuple((numbers.argsort().argsort() + 1).tolist()))
    settings = replace(settings, edits=(*editor.edits, renumber))
    return TableFit(fresh.source, settings, matrix, edited(fit, matrix, settings))


def _explained(fit: TableFit, old: Integers) -> tuple[float, float]:
    """Of the same points' variance, the share that the old labels explain, and the new."""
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

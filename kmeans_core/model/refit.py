"""Clustering later rows afresh: do a model's clusters still hold, and what would replace them?"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kmeans_core.clustering import Clustering, cluster_table
from kmeans_core.model.assigning import Assignment, assign
from kmeans_core.model.borders import Editor, edited
from kmeans_core.model.fitted import FittedModel
from kmeans_core.model.fitting import in_numbering
from kmeans_core.preprocessing.edits import Edit
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress, part, silent
from kmeans_core.selection.scores import dispersion
from kmeans_core.selection.stability import STABLE
from kmeans_core.tables.statistics import Floats, Integers, cross_table, jaccard_table, matched
from kmeans_core.tables.table import Table, as_table, match_columns
from kmeans_core.wording import percent

ROWS_A_CLUSTER = 10  # With fewer, a fresh fit says little about the clusters.
JUDGED_POINTS = 20_000  # The first so many tell how tight two sets of clusters are.
NO_TIGHTER = 0.02  # of the spread within clusters, which a fresh fit may save by chance


@dataclass(frozen=True, eq=False)
class FreshFit:
    """`clustering` has the model's numbers, and so its colours, and the names that still apply."""

    clustering: Clustering
    shared: Floats  # (k, k): the rows that the model puts in one cluster, and this in another
    explained: tuple[float, float]  # of the variance, by the model's clusters and by these

    @property
    def agreement(self) -> float:
        """The share of the rows that keep their cluster."""
        return float(np.trace(self.shared) / (self.shared.sum() or 1))

    @cached_property
    def changed(self) -> Integers:
        """The clusters that the fresh fit does not find again."""
        return np.flatnonzero(jaccard_table(self.shared).diagonal() < STABLE)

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
        numbers = ", ".join(str(label + 1) for label in self.changed[:8])
        which = f"cluster{'s' * (len(self.changed) > 1)} {numbers}{'…' * (len(self.changed) > 8)}"
        which = "every cluster" if len(self.changed) == len(self.shared) else which
        return f"{agrees}. It redraws {which}, and explains {gain}."


def refit(
    model: FittedModel, table: Table | pd.DataFrame, *, progress: Progress = silent
) -> Clustering:
    """Cluster a later table under the model's settings, keeping its clusters' numbers and names."""
    typed = as_table(table)
    assignment = assign(model, typed, part(progress, 0, 0.2))
    clustering = fresh_fit(assignment, typed, part(progress, 0.2, 1)).clustering
    given = table.copy(deep=False) if isinstance(table, pd.DataFrame) else None
    return replace(clustering, given=given)


def can_refit(assignment: Assignment) -> bool:
    """Whether there are clusters, and rows enough to judge them by."""
    k = len(assignment.counts)
    return k > 1 and bool(assignment.counts.sum() >= ROWS_A_CLUSTER * k)


def fresh_fit(assignment: Assignment, table: Table, progress: Progress = silent) -> FreshFit:
    """`assignment` is that of `table`."""
    model, k = assignment.model, len(assignment.counts)
    table = table if model.settings.roll_up else _spelt_as(model, table)
    fresh = cluster_table(table, _settings_for(model, assignment.table), progress=progress)
    old = assignment.placement.labels
    clustering = _like_the_model(fresh, assignment)

    shared = cross_table(old, clustering.placement.labels)
    shared = np.pad(shared, [(0, max(k, clustering.k) - side) for side in shared.shape])
    # A name stays true of a cluster that has most of its rows from the one that bore it.
    heirs = np.flatnonzero(2 * shared.diagonal() > shared.sum(axis=0)).tolist()
    names, descriptions, actions = (
        {label + 1: text for label, text in enumerate(texts) if label in heirs}
        for texts in (model.names, model.descriptions, model.actions)
    )
    clustering = clustering.renamed(names).described(descriptions, actions=actions)
    return FreshFit(clustering, shared, _explained(clustering, old))


def _like_the_model(fresh: Clustering, assignment: Assignment) -> Clustering:
    """A fresh fit under the model's numbers, and with those of its edits that still apply."""
    model, matrix, settings, fit = assignment.model, fresh.matrix, fresh.settings, fresh.fit
    old = assignment.placement.labels
    if not model.settings.edits:
        numbers = matched(old, fresh.placement.labels, fresh.k) + 1
        settings = replace(settings, numbering=tuple(numbers.tolist()))
        return Clustering(fresh.source, settings, matrix, in_numbering(fit, settings))
    columns = {name: cells.take(matrix.point_rows) for name, cells in assignment.columns.items()}
    editor = Editor.of(matrix, settings, fit)
    editor.repeat(model.borders, model.pipeline.points(columns))
    new = np.append(editor.labels, -1)[matrix.row_points]
    numbers = matched(old, new, max(model.k, editor.k))[: editor.k]
    renumber = Edit("renumber", tuple((numbers.argsort().argsort() + 1).tolist()))
    settings = replace(settings, edits=(*editor.edits, renumber))
    return Clustering(fresh.source, settings, matrix, edited(fit, matrix, settings))


def _spelt_as(model: FittedModel, table: Table) -> Table:
    """The table with its features under the names that the model's settings use."""
    wanted = list(model.pipeline.types)
    spelt = dict(zip(match_columns(wanted, table.types), wanted, strict=True))
    names = [spelt.get(name, name) for name in table.types]
    if names == list(table.types):
        return table
    return replace(
        table,
        frame=table.frame.set_axis(names, axis=1),
        cells=table.cells.rename_columns(names),
        types=dict(zip(names, table.types.values(), strict=True)),
    )


def _settings_for(model: FittedModel, placed: Table) -> Settings:
    """The model's, without the columns that a later table need not have, or its old as-of date."""
    settings, present = model.settings, {*placed.types, *model.pipeline.types}
    kept: dict[str, Any] = {
        name: [own for own in getattr(settings, name) if own in present]
        for name in ("features", "labels", "amounts", "outcomes")
    }
    return replace(
        settings,
        **kept,
        weight=settings.weight if settings.weight in present else None,
        roll_up=settings.roll_up and replace(settings.roll_up, as_of=None),
        numbering=(),
        edits=(),
    )


def _explained(clustering: Clustering, old: Integers) -> tuple[float, float]:
    """Of the same points' variance, the share that the old labels explain, and the new."""
    grouping = clustering.review.grouping
    old = old[clustering.matrix.point_rows[:JUDGED_POINTS]]
    points = np.flatnonzero(old >= 0)
    sample = replace(grouping, X=grouping.X[points], weights=grouping.weights[points])
    before, after = (
        dispersion(replace(sample, labels=labels[points])).variance_explained
        for labels in (old, grouping.labels)
    )
    return before, after

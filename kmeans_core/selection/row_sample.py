"""Choosing on a fair sample of a table, so that the choice takes as long at any size."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from kmeans_core.engine.mixture import Cloud
from kmeans_core.metrics import metric_named
from kmeans_core.model.imputation import roughly_filled
from kmeans_core.preprocessing.matrix import prepare, read_weights, select_rows
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress, silent
from kmeans_core.selection.best_k import (
    MOST_COORDINATES,
    Candidate,
    Suggestion,
    sample_size,
    suggest_k,
)
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import Table
from kmeans_core.tables.values import fair_rows, values_of


@dataclass(frozen=True, eq=False)
class RowSample:
    """Some of the rows that count, drawn by their features' values and so in no given order."""

    table: Table
    whole: Table  # the rows that are clustered
    kept: np.ndarray  # which of them count

    @classmethod
    def of(cls, table: Table, settings: Settings, ks: Iterable[int] | None = None) -> "RowSample":
        rows = select_rows(table, settings)[1]
        whole = rows.table
        settings.check(whole)
        kept = rows.screening.kept & (read_weights(whole, settings.weight) > 0)
        positions = np.flatnonzero(kept)
        if len(positions) > (size := sample_size(ks)):
            names = [*sorted(settings.features), *settings.divisors]
            names += filter(None, [settings.weight])
            columns = [values_of(whole.frame[name]) for name in names]
            columns = columns if kept.all() else [cells.take(positions) for cells in columns]
            positions = positions[fair_rows(columns, size)]
        frame = whole.frame.take(positions).reset_index(drop=True)
        return cls(replace(whole, frame=frame, flagged={}), whole, kept)

    def points(self, settings: Settings) -> tuple[Floats, Floats]:
        """The prepared points and their weights, without blanks, before any metric is learned."""
        plain = replace(
            settings.without_positions(),
            filters=(),
            roll_up=None,
            ages=(),
            metric=settings.distance.geometry,
        )
        matrix = prepare(self.table, plain)
        return roughly_filled(matrix)[:][:, matrix.columns_by_name], matrix.weights

    def suggestion(
        self, settings: Settings, ks: Iterable[int] | None = None, progress: Progress = silent
    ) -> Suggestion:
        metric = metric_named(settings.distance.geometry)
        return suggest_k(*self.points(settings), ks, metric, progress)

    def shape_helps(self, settings: Settings) -> bool:
        """Whether Mahalanobis distance finds groups at this k that Euclidean distance misses."""
        X, weights = self.points(settings)
        if not 1 < settings.k < len(X) or X.shape[1] > MOST_COORDINATES:
            return False
        return Candidate(X, Cloud.of(X, weights), settings.k).shape_helps


def pick_k(
    table: Table, settings: Settings, ks: Iterable[int] | None = None, progress: Progress = silent
) -> Suggestion:
    """The k to suggest under these settings, whatever their own k, seed and start."""
    ks = None if ks is None else tuple(ks)
    return RowSample.of(table, settings, ks).suggestion(settings, ks, progress)

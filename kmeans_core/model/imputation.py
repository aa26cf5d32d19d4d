"""The points without their blanks, for work that needs every cell. Only rows asked for are made."""

from dataclasses import dataclass

import numpy as np

from kmeans_core.engine import LazyMatrix, Points, nearest_two
from kmeans_core.engine.iteration import fill_blanks
from kmeans_core.engine.points import Picks
from kmeans_core.metrics import EUCLIDEAN, Metric, metric_named
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.tables.statistics import Floats, Integers, moments

DONORS = 200  # enough to hold a row of every sizeable group, and few enough to try them all
MEAN_CELLS = 1 << 22  # of the sample whose means fill a donor's own blanks


@dataclass(frozen=True, eq=False)
class FilledPoints(LazyMatrix):
    """Each point takes its blanks from one of the `sources`."""

    points: Points
    gappy: Integers
    sources: Floats
    source_of: Integers  # by point; where it is -1, the nearest source is found when first needed
    metric: Metric = EUCLIDEAN

    @property
    def shape(self) -> tuple[int, int]:
        return self.points.shape

    def dense(self, rows: Picks) -> Floats:
        X = np.require(self.points.dense(rows), requirements="O")
        picked = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        picked = np.flatnonzero(picked) if picked.dtype == bool else picked % len(self)
        places = np.searchsorted(self.gappy, picked).clip(max=len(self.gappy) - 1)
        gaps = np.flatnonzero(self.gappy[places] == picked)
        points = picked[gaps]
        if len(new := points[self.source_of[points] < 0]):
            self.source_of[new] = nearest_two(self.points.take(new), self.sources).labels
        X[gaps] = fill_blanks(X[gaps], self.sources[self.source_of[points]], self.metric)
        return X


def filled(matrix: Matrix, centers: Floats, labels: Integers, metric: str) -> LazyMatrix:
    """The points with each blank taken from the point's own centre."""
    if not len(matrix.gappy):
        return matrix.X
    return FilledPoints(matrix.X, matrix.gappy, centers, labels, metric_named(metric))


def roughly_filled(matrix: Matrix) -> LazyMatrix:
    """The points with each blank taken from the most alike complete point; needs no fit."""
    if not len(matrix.gappy):
        return matrix.X
    return matrix.memo.get("roughly filled", lambda: _from_donors(matrix))


def _from_donors(matrix: Matrix) -> FilledPoints:
    """Donors are a sample of the points with the fewest blanks, their own filled with means."""
    points, counted = matrix.X, np.flatnonzero(matrix.weights)
    blanks = matrix.screening.blanks[matrix.point_rows[counted]]
    enough = min(len(blanks) - 1, max(10, len(blanks) // 10))
    pool = points[counted[blanks <= np.partition(blanks, enough)[enough]][:DONORS]]
    if np.isnan(pool).any():
        first = counted[: MEAN_CELLS // points.shape[1]]
        means = [moments(column, matrix.weights[first])[0] for column in points[first].T]
        pool = np.where(np.isnan(pool), means, pool)
    return FilledPoints(points, matrix.gappy, pool, np.full(len(points), -1))

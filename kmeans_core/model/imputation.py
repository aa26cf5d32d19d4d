"""The points with blanks filled in, for work that needs every cell. Rows are filled on demand."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine import LazyMatrix, Points, nearest_two
from kmeans_core.engine.iteration import fill_blanks
from kmeans_core.engine.points import Picks
from kmeans_core.metrics import EUCLIDEAN, Metric, metric_named
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.tables.statistics import Floats, Integers, moments

DONORS = 200  # the most donor points: enough to cover every sizeable group, few enough to try all
MEAN_CELLS = 1 << 22  # cells in the sample whose column means fill the donors' own blanks


@dataclass(frozen=True, eq=False)
class FilledPoints(LazyMatrix):
    """Points whose blanks are each filled from one row of `sources`."""

    points: Points
    has_blanks: NDArray[np.bool_]  # by point
    sources: Floats
    source_of: Integers  # by point; where it is -1, the nearest source is found when first needed
    metric: Metric = EUCLIDEAN

    @property
    def shape(self) -> tuple[int, int]:
        return self.points.shape

    def dense(self, rows: Picks) -> Floats:
        X = np.require(self.points.dense(rows), requirements="O")
        gaps, source_of = np.flatnonzero(self.has_blanks[rows]), self.source_of[rows]
        if len(new := gaps[source_of[gaps] < 0]):
            source_of[new] = nearest_two(self.points.take(rows).take(new), self.sources).labels
            self.source_of[rows] = source_of
        X[gaps] = fill_blanks(X[gaps], self.sources[source_of[gaps]], self.metric)
        return X


def filled(matrix: Matrix, centers: Floats, labels: Integers, metric: str) -> LazyMatrix:
    """The points with each blank taken from the centre of the point's cluster."""
    if not len(matrix.points_with_blanks):
        return matrix.X
    return FilledPoints(matrix.X, _has_blanks(matrix), centers, labels, metric_named(metric))


def roughly_filled(matrix: Matrix) -> LazyMatrix:
    """The points with blanks filled from the nearest donor point. It needs no fit."""
    if not len(matrix.points_with_blanks):
        return matrix.X
    return matrix.memo.get("roughly filled", lambda: _from_donors(matrix))


def _from_donors(matrix: Matrix) -> FilledPoints:
    """Donors are a sample of the points with the fewest blanks. Column means fill their blanks."""
    points, counted = matrix.X, np.flatnonzero(matrix.weights)
    blanks = matrix.screening.blanks[matrix.point_rows[counted]]
    enough = min(len(blanks) - 1, max(10, len(blanks) // 10))
    donors = points[counted[blanks <= np.partition(blanks, enough)[enough]][:DONORS]]
    if np.isnan(donors).any():
        first = counted[: MEAN_CELLS // points.shape[1]]
        means = [moments(column, matrix.weights[first])[0] for column in points[first].T]
        donors = np.where(np.isnan(donors), means, donors)
    return FilledPoints(points, _has_blanks(matrix), donors, np.full(len(points), -1))


def _has_blanks(matrix: Matrix) -> NDArray[np.bool_]:
    return np.bincount(matrix.points_with_blanks, minlength=len(matrix.X)) > 0

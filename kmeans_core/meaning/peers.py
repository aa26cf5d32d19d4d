"""A row's nearest other rows, under the fit's own preparation and metric."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from kmeans_core.engine import Fit, LazyMatrix, nearest_two
from kmeans_core.errors import InputError
from kmeans_core.metrics import Metric
from kmeans_core.preprocessing.matrix import Matrix, as_compared
from kmeans_core.tables.weighted import Floats, Integers, smallest
from kmeans_core.threads import run_parallel

PEERS = 10
SPREAD_SAMPLE = 4_000


@dataclass(frozen=True, eq=False)
class Peers:
    row: int
    rows: Integers  # nearest first; among equals, the earlier row
    distances: Floats


def nearest_rows(
    matrix: Matrix, filled: LazyMatrix, fit: Fit, metric: Metric, row: int, n: int
) -> Peers:
    """Rows are compared on the features that `row` has. `filled` has centres in the blanks."""
    _check(matrix, row, n)
    point = matrix.row_points[row]
    known = ~np.isnan(matrix.X[point])
    target = filled[point, known][None]
    # A blank is not known to lie at its centre, and must not make a row seem near: it also costs
    # what a cell of that column usually does.
    usual = _usual_costs(matrix, fit, metric) * known if len(matrix.gappy) else None

    def measure(rows: slice) -> Floats:
        X = filled[rows] if known.all() else filled[rows, known]
        found = nearest_two(X, target, metric=metric.geometry).distances
        if usual is None:
            return found
        doubts = np.isnan(matrix.X[rows]) @ usual
        if metric.directional:
            return np.asarray(found + doubts / 2)
        return np.where(doubts > 0, (found**metric.power + doubts) ** (1 / metric.power), found)

    distances = np.concatenate(run_parallel(measure, filled.blocks()))
    distances[point] = 0
    others = np.flatnonzero(matrix.row_points >= 0)
    others = others[others != row]
    by_row = distances[matrix.row_points[others]]
    nearest = smallest(by_row, int(n))
    return Peers(int(row), others[nearest], by_row[nearest])


def _usual_costs(matrix: Matrix, fit: Fit, metric: Metric) -> Floats:
    """By coordinate, the mean cost of a cell at its own cluster's centre."""
    X, centers = (as_compared(own, metric.name) for own in (matrix.X[:SPREAD_SAMPLE], fit.centers))
    costs = np.abs(X - centers[fit.labels[:SPREAD_SAMPLE]]) ** metric.power
    return np.asarray(np.nansum(costs, axis=0) / (~np.isnan(costs)).sum(axis=0).clip(min=1))


def _check(matrix: Matrix, row: int, n: int) -> None:
    count = len(matrix.row_points)
    if not isinstance(row, Integral) or not 0 <= int(row) < count:
        raise InputError(f"A row is given by its position, from 0 to {count - 1:,}, not {row!r}.")
    if not isinstance(n, Integral) or int(n) < 1:
        raise InputError(f"The number of peers must be a whole number from 1 up, not {n!r}.")
    if status := int(matrix.screening.status[row]):
        reason = matrix.screening.reasons[status - 1]
        raise InputError(f"Row {row + 1:,} has no peers, as it is left out: {reason}.")

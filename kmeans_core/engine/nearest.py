"""Each row's two nearest centres."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from kmeans_core.engine import checks
from kmeans_core.engine.options import METRICS, Floats, Labels, Metric, check_option
from kmeans_core.engine.threads import run_parallel


class Nearest(NamedTuple):
    labels: Labels
    distances: Floats
    second: Labels
    second_distances: Floats


@njit(nogil=True, cache=True)
def _scan(X, centers, metric, tie, labels, distances, second, second_distances):
    costs = np.empty(len(centers))
    for i in range(len(X)):
        for j in range(len(centers)):
            total = xx = cc = 0.0
            for f in range(X.shape[1]):
                x, c = X[i, f], centers[j, f]
                if x != x:
                    continue
                if metric == 0:
                    total += (x - c) ** 2
                elif metric == 1:
                    total += abs(x - c)
                else:
                    total += x * c
                    xx += x * x
                    cc += c * c
            if metric == 2:
                total = max(0.0, 1 - total / np.sqrt(xx * cc)) if xx * cc > 0 else 1.0
            costs[j] = total
        limit = costs.min() + tie if metric == 2 else costs.min() * (1 + tie)
        best = 0
        while costs[best] > limit:
            best += 1
        labels[i], distances[i] = best, costs[best]
        costs[best] = np.inf
        second[i] = costs.argmin() if len(costs) > 1 else -1
        second_distances[i] = costs.min()
        if metric == 0:
            distances[i], second_distances[i] = np.sqrt(distances[i]), np.sqrt(costs.min())


def nearest_two(
    X: ArrayLike, centers: ArrayLike, *, metric: Metric = "euclidean", tie: float = 0.0
) -> Nearest:
    check_option("metric", metric, METRICS)
    rows = checks.as_matrix(X)
    points = checks.as_centers(centers, rows.shape[1])
    n = len(rows)
    found = Nearest(np.empty(n, np.int32), np.empty(n), np.empty(n, np.int32), np.empty(n))
    run_parallel(
        lambda s: _scan(rows[s], points, METRICS.index(metric), tie, *(a[s] for a in found)),
        [slice(start, start + 32768) for start in range(0, n, 32768)],
    )
    return found

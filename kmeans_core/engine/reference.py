"""k-means as the textbook gives it. The fast engine must take the same steps, and tests check that.

X is (n, d), centres are (k, d), and a row's weight counts as that many copies of it.
`costs` and `cheapest` also serve small tables until the kernels are compiled.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from kmeans_core.engine.inputs import unit_rows
from kmeans_core.engine.kernels import Floats
from kmeans_core.engine.kernels.distances import TIE
from kmeans_core.metrics import Center, Metric


def kmeans_plus_plus(X: Floats, weights: Floats, k: int, metric: Metric, rng: Generator) -> Floats:
    """Draw each centre from the rows in proportion to weight × cost (Arthur and Vassilvitskii)."""
    picks, odds = [], weights
    for _ in range(k):
        picks.append(rng.choice(len(X), p=odds / odds.sum()))
        odds = weights * costs(X, X[picks], metric).min(axis=1)
    return X[picks]


def lloyd(
    X: Floats, weights: Floats, centers: Floats, metric: Metric, center: Center
) -> Iterator[tuple[Floats, NDArray[np.intp]]]:
    """Assign, update, repeat. Yields the centres and labels of each step, until nothing moves."""
    while True:
        labels = cheapest(costs(X, centers, metric))
        yield centers, labels
        moved = update(X, weights, labels, len(centers), metric, center)
        if np.array_equal(moved, centers):
            return
        centers = moved


@np.errstate(over="ignore")
def costs(X: Floats, centers: Floats, metric: Metric) -> Floats:
    """(n, k): what each row costs at each centre. NaN is skipped, except under cosine."""
    if metric.directional:
        return np.maximum(1 - unit_rows(X)[0] @ unit_rows(centers)[0].T, 0)
    # Laid out as (d, k, n), NumPy works along the rows and adds the columns in their order.
    differences = np.subtract(np.ascontiguousarray(X.T)[:, None], centers.T[:, :, None], order="C")
    terms = np.abs(differences) if metric.power == 1 else np.square(differences)
    return np.asarray(np.fmax(terms, 0, out=terms).sum(axis=0).T)


def cheapest(costs: Floats, tie: float = TIE) -> Any:
    """The index of the least cost along the last axis. The first index wins a tie."""
    # The search calls this often on a few costs, and there `min` takes several times as long.
    least = costs[costs.argmin()] if costs.ndim == 1 else costs.min(axis=-1, keepdims=True)
    return (costs <= least + abs(least) * tie).argmax(axis=-1)


def costliest(costs: Floats, weights: Floats) -> int:
    """The index of the costliest row with a positive weight. The first index wins a tie."""
    row = int((costs >= costs.max() * (1 - TIE)).argmax())
    return row if weights[row] else costliest(np.where(weights > 0, costs + 1e-300, 0), weights)


def update(
    X: Floats, weights: Floats, labels: NDArray[np.intp], k: int, metric: Metric, center: Center
) -> Floats:
    """Each cluster's mean or median. An empty cluster takes the costliest row as its centre."""
    X = unit_rows(X)[0] if metric.directional else X
    centers, held = np.empty((k, X.shape[1])), np.bincount(labels, weights, k) > 0
    for j in np.flatnonzero(held):
        members, shares = X[labels == j], weights[labels == j]
        if center == "mean":
            centers[j] = np.average(members, axis=0, weights=shares)
        else:  # Midway between the two middle values
            middle = np.quantile(members, 0.5, 0, weights=shares, method="inverted_cdf")
            upper = -np.quantile(-members, 0.5, 0, weights=shares, method="inverted_cdf")
            centers[j] = (middle + upper) / 2
    for j in np.flatnonzero(~held):
        farthest = costliest(costs(X, centers[held], metric).min(axis=1), weights)
        centers[j], held[j] = X[farthest], True
    return unit_rows(centers)[0] if metric.directional else centers

"""Numbering a run's clusters by size."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.nearest import scan
from kmeans_core.engine.options import Labels
from kmeans_core.engine.run import Run

MAX_ROUNDS = 20


class Numbered(NamedTuple):
    run: Run
    order: NDArray[np.intp] | slice  # picks the run's centres in their new order
    labels: Labels
    ties_moved: bool = False


def numbered(run: Run) -> Numbered:
    """Largest first, equal sizes by centre. A row equally near two goes to the lower number."""
    rows, centers, sizes, k = run.rows, run.centers, run.sizes, len(run.centers)
    close = run.close_calls()
    before = owners = run.labels[close].astype(np.intp)
    for _ in range(MAX_ROUNDS):  # Tied rows change the sizes as they move.
        order = np.lexsort((*centers.T[::-1], -sizes))
        if not len(close):
            break
        found = order[scan(rows.X[close], centers[order], rows.geometry).labels]
        if np.array_equal(found, owners):
            break
        weights = rows.weights[close]
        sizes += np.bincount(found, weights, k) - np.bincount(owners, weights, k)
        owners = found
    numbers = order.argsort().astype(np.int32)
    labels = numbers.take(run.labels)
    labels[close] = numbers[owners]
    return Numbered(run, order, labels, bool(rows.weights[close][owners != before].any()))

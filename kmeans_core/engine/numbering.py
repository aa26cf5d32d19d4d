"""Numbering a run's clusters by size."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.nearest import scan
from kmeans_core.engine.options import Floats, Labels
from kmeans_core.engine.run import LloydRun

MAX_ROUNDS = 20


class Numbered(NamedTuple):
    run: LloydRun
    order: NDArray[np.intp] | slice  # picks the run's centres in their new order
    labels: Labels
    ties_moved: bool = False


def size_order(centers: Floats, sizes: Floats) -> NDArray[np.intp]:
    """The clusters from the largest down, and those of equal size by their centres."""
    return np.lexsort((*centers.T[::-1], -sizes))


def numbered(run: LloydRun) -> Numbered:
    """In `size_order`. A row equally near two goes to the lower number."""
    rows, centers, k = run.rows, run.centers, len(run.centers)
    sizes, close = run.census()
    if not len(close):
        order = size_order(centers, sizes)
        return Numbered(run, order, order.argsort().astype(np.int32).take(run.labels))
    before = owners = run.labels[close].astype(np.intp)
    for _ in range(MAX_ROUNDS):  # Tied rows change the sizes as they move.
        order = size_order(centers, sizes)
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

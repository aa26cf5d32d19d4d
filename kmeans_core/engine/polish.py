"""Single-row moves, which get past places where Lloyd's algorithm stops (Hartigan, 1975).

A row pulls its own mean towards it, so it can pay to move a row that is already at its nearest
centre. That matters where clusters have few rows. Euclidean distance with means only.
"""

import numpy as np

from kmeans_core.engine.compiling import kernel
from kmeans_core.engine.nearest import scan
from kmeans_core.engine.options import Floats, Labels
from kmeans_core.engine.rows import Rows

MAX_PASSES = 20


def polished(rows: Rows, centers: Floats) -> Floats:
    """The means once no row gains by moving between its two nearest centres."""
    nearest, means = scan(rows.X, centers, "euclidean"), centers.copy()
    _move_rows(rows.X, rows.weights, nearest.labels, nearest.second, means, np.zeros(len(means)))
    return means


@kernel
def _move_rows(
    X: Floats, weights: Floats, labels: Labels, others: Labels, means: Floats, sizes: Floats
) -> None:
    n, d = X.shape
    for i in range(n):
        j = labels[i]
        sizes[j] += weights[i]
        share = weights[i] / sizes[j] if weights[i] else 0.0
        for f in range(d):
            means[j, f] += share * (X[i, f] - means[j, f])
    for _ in range(MAX_PASSES):
        moved = False
        for i in range(n):
            own, other, weight = labels[i], others[i], weights[i]
            stay = go = 0.0
            for f in range(d):
                stay += (X[i, f] - means[own, f]) * (X[i, f] - means[own, f])
                go += (X[i, f] - means[other, f]) * (X[i, f] - means[other, f])
            left, joined = sizes[own] - weight, sizes[other] + weight
            gains = go * sizes[other] * left < stay * sizes[own] * joined * (1 - 1e-12)
            if gains and weight and left > 1e-6 * weight:
                for f in range(d):
                    means[own, f] -= weight / left * (X[i, f] - means[own, f])
                    means[other, f] += weight / joined * (X[i, f] - means[other, f])
                labels[i], others[i], sizes[own], sizes[other] = other, own, left, joined
                moved = True
        if not moved:
            break

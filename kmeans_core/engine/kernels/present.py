"""Clusters' means and medians over the cells that are present."""

from kmeans_core.engine.kernels.compiling import kernel
from kmeans_core.engine.kernels.lanes import (
    PIECE,
    item,
    load_piece,
    masked_load_piece,
    put,
    store,
    where,
)
from kmeans_core.engine.kernels.medians import EVEN
from kmeans_core.engine.options import Floats, Labels


@kernel
def add_numbers(
    X: Floats,
    weights: Floats,
    labels: Labels,
    origins: Floats,
    sums: Floats,
    totals: Floats,
    start: int,
    end: int,
) -> None:
    """By cluster and column: the sum of weight * (cell - origin), and the weight that is present.

    The rows of `origins`, `sums` and `totals` are padded to whole pieces.
    """
    d = X.shape[1]
    for i in range(start, end):
        weight, row = item(weights, i), item(labels, i) * sums.shape[1]
        for f in range(0, d, PIECE):
            x = masked_load_piece(X, i * d + f, d - f, 0.0) - load_piece(origins, row + f)
            store(sums, row + f, load_piece(sums, row + f) + where(x == x, x * weight, 0.0))
            store(totals, row + f, load_piece(totals, row + f) + where(x == x, weight, 0.0))


@kernel
def add_slots(slots: Labels, weights: Floats, labels: Labels, tallies: Floats) -> None:
    """By cluster, the weight in each slot."""
    for category in range(len(slots)):
        for i in range(len(weights)):
            at = item(labels, i) * tallies.shape[1] + item(slots, category * slots.shape[1] + i)
            put(tallies, at, item(tallies, at) + item(weights, i))


@kernel
def walk_to_medians(
    X: Floats,
    order: Labels,
    weights: Floats,
    labels: Labels,
    totals: Floats,
    medians: Floats,
    ahead: Floats,
    first: int,
    last: int,
) -> None:
    """Fill in these columns' medians, midway between the two middle values. Blanks sort last."""
    n = len(X)
    for f in range(first, last):
        left = 0
        for j in range(len(ahead)):
            ahead[j] = totals[j, f] * (0.5 - EVEN) if totals[j, f] else -1.0
            left += totals[j, f] > 0
        at = 0
        while left and at < n:
            i = item(order, f * n + at)
            j, at = item(labels, i), at + 1
            before = item(ahead, j)
            after = before - item(weights, i)
            put(ahead, j, after)
            if after <= 0 and totals[j, f]:
                beyond = -2 * EVEN * totals[j, f]
                if before > 0:
                    medians[j, f] = X[i, f]
                if after < beyond <= before:
                    medians[j, f] = (medians[j, f] + X[i, f]) / 2
                    left -= 1

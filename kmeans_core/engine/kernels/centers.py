"""Centres outside the fused loop: over the cells that are present, and by Hartigan's moves."""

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
from kmeans_core.engine.kernels.tiles import TIE
from kmeans_core.engine.kernels.update import EVEN
from kmeans_core.engine.options import Floats, Labels

MAX_PASSES = 20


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
            tallies[labels[i], slots[category, i]] += weights[i]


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


@kernel
def move_rows(
    X: Floats, weights: Floats, labels: Labels, others: Labels, means: Floats, sizes: Floats
) -> None:
    """Move each row between its two clusters for as long as that lowers the cost."""
    n, d = X.shape
    for i in range(n):
        j, weight = labels[i], weights[i]
        sizes[j] += weight
        share = weight / sizes[j] if weight else 0.0
        for f in range(d):
            means[j, f] += share * (X[i, f] - means[j, f])
    for _ in range(MAX_PASSES):
        moved = False
        for i in range(n):
            j, other, weight = labels[i], others[i], weights[i]
            stay = go = 0.0
            for f in range(d):
                x = X[i, f]
                near, far = x - means[j, f], x - means[other, f]
                stay += near * near
                go += far * far
            left, joined = sizes[j] - weight, sizes[other] + weight
            gains = go * sizes[other] * left < stay * sizes[j] * joined * (1 - TIE)
            if gains and weight and left > 1e-6 * weight:
                for f in range(d):
                    means[j, f] -= weight / left * (X[i, f] - means[j, f])
                    means[other, f] += weight / joined * (X[i, f] - means[other, f])
                labels[i], others[i], sizes[j], sizes[other] = other, j, left, joined
                moved = True
        if not moved:
            break

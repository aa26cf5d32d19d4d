"""How two partitions of the same rows overlap."""

import numpy as np

from kmeans_core.tables.weighted import Floats, Integers


def cross_table(before: Integers, after: Integers, weights: Floats | None = None) -> Floats:
    """The weight that each cluster of `before` shares with each of `after`. -1 is no cluster."""
    both = (before >= 0) & (after >= 0)
    olds, news = int(before.max(initial=0)) + 1, int(after.max(initial=0)) + 1
    cells = before[both].astype(np.intp) * news + after[both]
    shared = np.bincount(cells, None if weights is None else weights[both], olds * news)
    return shared.reshape(olds, news).astype(np.float64)


def jaccard_table(shared: Floats) -> Floats:
    """From a `cross_table`, each pair's shared weight over that in either; 0 if both are empty."""
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.asarray(shared / np.where(either > 0, either, 1))


def matched(before: Integers, after: Integers, k: int) -> Integers:
    """For each of k clusters of `after`, its own one of `before`, for the most overlap in all."""
    from scipy.optimize import linear_sum_assignment

    shared = cross_table(after, before)
    shared = np.pad(shared, [(0, k - side) for side in shared.shape])
    return np.asarray(linear_sum_assignment(jaccard_table(shared), maximize=True)[1])


def adjusted_rand(shared: Floats) -> float:
    """Hubert and Arabie's index from a `cross_table`: 1 for the same groups, 0 for chance."""

    def pairs(counts: Floats) -> float:
        return float(np.sum(counts * (counts - 1)) / 2)

    rows, columns = pairs(shared.sum(axis=1)), pairs(shared.sum(axis=0))
    expected = rows * columns / (pairs(shared.sum()) or 1.0)
    best = (rows + columns) / 2
    return (pairs(shared) - expected) / (best - expected) if best != expected else 1.0

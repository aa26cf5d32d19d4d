"""The rows that count as evidence. A test takes each for an independent observation."""

import numpy as np
from numpy.random import Generator

from kmeans_core.analysis.judging.coarseness import is_crowded_grid
from kmeans_core.analysis.judging.grouping import Grouping, draw
from kmeans_core.tables.weighted import Floats, Integers


def observations(grouping: Grouping, most: int, random: Generator) -> Integers:
    """Up to `most` points, as common as their weights make them.

    On a crowded grid, such as two 1-to-5 answers, equal rows are separate observations. Anywhere
    else they are one observation copied or weighted, and ten copies of noise are still noise.
    """
    points = np.flatnonzero(grouping.weights > 0)
    if len(points) > most:
        points, weights = draw(grouping.weights, most, random), np.ones(most)
    else:
        weights = grouping.weights[points]
    if grouping.metric == "cosine":  # A row of zeros has no direction.
        directed = grouping.X[points].any(axis=1)
        points, weights = points[directed], weights[directed]
    _, first, same = np.unique(_digests(grouping.X[points]), return_index=True, return_inverse=True)
    points, weights = points[first], np.bincount(same, weights)
    if not len(points) or weights.max() == weights.min() <= 1:
        return points
    if weights.sum() > len(points) and is_crowded_grid(grouping.X[points]):
        if weights.sum() <= most and not (weights % 1).any():
            return np.repeat(points, weights.astype(np.intp))
        return points[draw(weights, int(min(most, weights.sum())), random)]
    # Heavy points are kept once, and lighter ones in proportion.
    chances = np.minimum(1, weights / np.quantile(weights, 0.75, method="lower"))
    return points[random.random(len(points)) < chances]


def _digests(X: Floats) -> Integers:
    """Equal for equal rows. Sorting by them also makes the order of the input irrelevant."""
    bits = (X + 0.0).view(np.uint64)
    odd = np.random.default_rng(0).integers(0, 2**63, X.shape[1], np.uint64) * np.uint64(2) + 1
    return np.asarray(np.einsum("ij,j->i", bits ^ (bits >> np.uint64(32)), odd))

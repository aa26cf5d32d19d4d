"""The rows that count as evidence. A test takes each for an independent observation."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from kmeans_core.selection.coarseness import repeats_by_chance
from kmeans_core.selection.grouping import Grouping, draw
from kmeans_core.tables.statistics import Floats, Integers

MOST_BLANK = 0.2  # of a row's coordinates
SCARCE = 0.1  # of a cluster's rows


def observations(grouping: Grouping, most: int, random: Generator) -> Integers:
    """Up to `most` points, as common as their weights make them.

    On a coarse grid, such as two 1-to-5 answers, equal rows are separate observations. Anywhere
    else they are one observation copied or weighted, and ten copies of noise are still noise.
    """
    weights: Floats
    if np.count_nonzero(grouping.weights > 0) > most:
        points, weights = draw(grouping.weights, most, random), np.ones(most)
    else:
        points = np.flatnonzero(grouping.weights)
        weights = grouping.weights[points]
    if grouping.metric.directional:  # A row of zeros has no direction.
        directed = grouping.X[points].any(axis=1)
        points, weights = points[directed], weights[directed]
    if grouping.unfilled is not None:
        known = _well_known(grouping.unfilled[points], grouping.labels[points])
        points, weights = points[known], weights[known]
    _, first, same = np.unique(_digests(grouping.X[points]), return_index=True, return_inverse=True)
    points, weights = points[first], np.bincount(same, weights).astype(float)
    if not len(points) or weights.max() == weights.min() <= 1:
        return points
    if weights.sum() > len(points) and repeats_by_chance(grouping.X[points], weights):
        if weights.sum() <= most and not (weights % 1).any():
            return np.repeat(points, weights.astype(np.intp))
        return points[draw(weights, int(min(most, weights.sum())), random)]
    # Heavy points are kept once, and lighter ones in proportion.
    chances = np.minimum(1, weights / np.quantile(weights, 0.75, method="lower"))
    return points[random.random(len(points)) < chances]


def _well_known(unfilled: Floats, labels: Integers) -> NDArray[np.bool_]:
    """Filled cells clump, so rows with many count only where a cluster has hardly any others."""
    known = np.isnan(unfilled).mean(axis=1) <= MOST_BLANK
    scarce = np.bincount(labels, known) < SCARCE * np.bincount(labels)
    return np.asarray(known | scarce[labels])


def _digests(X: Floats) -> Integers:
    """Equal for equal rows. Sorting by them also makes the order of the input irrelevant."""
    bits = (X + 0.0).view(np.uint64)
    odd = np.random.default_rng(0).integers(0, 2**63, X.shape[1], np.uint64) * np.uint64(2) + 1
    return np.asarray(np.einsum("ij,j->i", bits ^ (bits >> np.uint64(32)), odd))

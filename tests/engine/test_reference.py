"""The oracle itself, on cases worked out on paper."""

import numpy as np
import pytest

from kmeans_core import initial_centers
from kmeans_core.engine import reference
from kmeans_core.metrics import COSINE, EUCLIDEAN, MANHATTAN

X, ONES = np.array([[0.0], [2], [3], [10], [14]]), np.ones(5)


def test_two_steps_part_the_low_rows_from_the_high():
    steps = [
        (centers.ravel().tolist(), labels.tolist())
        for centers, labels in reference.lloyd(X, ONES, X[:2], EUCLIDEAN, "mean")
    ]
    assert steps == [
        ([0, 2], [0, 1, 1, 1, 1]),
        ([0, 7.25], [0, 0, 0, 1, 1]),
        ([5 / 3, 12], [0, 0, 0, 1, 1]),
    ]


def test_medians_and_directions():
    *_, (centers, _) = reference.lloyd(X, ONES, X[[0, 4]], MANHATTAN, "median")
    assert centers.ravel().tolist() == [2, 12]
    costs = reference.costs(np.array([[3.0, 4], [0, 0]]), np.array([[5.0, 0]]), COSINE)
    assert costs.ravel() == pytest.approx([0.4, 1])


def test_the_engine_seeds_as_well_as_the_textbook(blobs):
    rows, weights = blobs(60, 2, 4), np.arange(60.0)

    def mean_cost(starts):
        return np.mean([weights @ reference.costs(rows, c, EUCLIDEAN).min(axis=1) for c in starts])

    random = np.random.default_rng(0)
    plain = [reference.kmeans_plus_plus(rows, weights, 4, EUCLIDEAN, random) for _ in range(600)]
    fast = [initial_centers(rows, 4, weights=weights, seed=seed) for seed in range(600)]
    assert mean_cost(fast) == pytest.approx(mean_cost(plain), rel=0.06)

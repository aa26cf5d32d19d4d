"""Sharing rows among centres within size limits, against a linear program."""

import numpy as np
import pytest
from scipy.optimize import linprog

from kmeans_core.engine import Points
from kmeans_core.engine.size_limits import LimitedLloyd
from kmeans_core.metrics import EUCLIDEAN


@pytest.mark.parametrize("seed", range(6))
def test_rows_are_shared_as_cheaply_as_a_linear_program_shares_them(seed):
    random, (n, k) = np.random.default_rng(seed), (700, 4)
    X, centers = random.normal(size=(n, 2)).round(seed), random.normal(size=(k, 2)).round(seed)
    weights = random.exponential(size=n) if seed % 2 else np.ones(n)
    shares = [(0.2, 1), (0, 0.27), (0.25, 0.25)][seed % 3]
    lloyd = LimitedLloyd(Points.of(X), weights, EUCLIDEAN, *shares)
    (low, high), costs = lloyd.limits(k), ((X[:, None] - centers) ** 2).sum(axis=2)
    sizes, rows = np.tile(np.eye(k), n), np.repeat(np.eye(n), k, axis=1)
    best = linprog(costs.ravel(), np.vstack([sizes, -sizes]), [*high, *-low], rows, weights).fun
    for guess in (None, random.normal(size=k)):
        shared = lloyd.allocate(centers, guess, lloyd.limits(k))
        assert shared.cost == pytest.approx(best, rel=1e-9)
        offset = costs + shared.offsets
        assert offset[np.arange(n), shared.labels] == pytest.approx(offset.min(axis=1))

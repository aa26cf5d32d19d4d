from types import SimpleNamespace

import numpy as np
import pytest

from kmeans_core.engine import reference
from kmeans_core.metrics import METRICS


def costs(X, centers, metric):
    return reference.costs(X, centers, METRICS[metric])


def middles(X, labels, k, metric, center, weights):
    return reference.update(X, weights, labels, k, METRICS[metric], center)


def run(X, centers, metric, center, weights, max_iter):
    """Each step's centres, labels and cost, until `max_iter` updates or a cycle."""
    steps = []
    for moved, labels in reference.lloyd(X, weights, centers, METRICS[metric], center):
        repeats = any(np.array_equal(moved, step[0]) for step in steps)
        steps.append((moved, labels, weights @ costs(X, moved, metric).min(axis=1)))
        if len(steps) > max_iter or repeats:
            break
    return steps


@pytest.fixture(scope="session")
def naive():
    """The textbook k-means that the engine is checked against, with metrics by name."""
    return SimpleNamespace(costs=costs, middles=middles, run=run)


@pytest.fixture(scope="session")
def blobs():
    def make(n, d, k, spread=3.0, seed=0):
        random = np.random.default_rng(seed)
        return spread * random.normal(size=(k, d))[np.arange(n) % k] + random.normal(size=(n, d))

    return make

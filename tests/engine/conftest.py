"""A naive k-means, written for plainness alone, that the engine is checked against."""

from types import SimpleNamespace

import numpy as np
import pytest


def costs(X, centers, metric):
    """(n, k)"""
    if metric == "cosine":
        lengths = np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(centers, axis=1))
        return 1 - X @ centers.T / np.where(lengths > 0, lengths, 1)
    differences = np.abs(X[:, None] - centers) ** (2 if metric == "euclidean" else 1)
    return differences.cumsum(axis=2)[..., -1]  # in column order, so that ties round alike


def median(values, weights):
    order = values.argsort()
    running = weights[order].cumsum()
    low, high = (running.searchsorted(running[-1] / 2, side) for side in ("left", "right"))
    return (values[order[low]] + values[order[high]]) / 2


def middles(X, labels, k, metric, center, weights):
    """Each cluster's centre; NaN if it is empty."""
    if metric == "cosine":
        X = X / np.linalg.norm(X, axis=1, keepdims=True)
    centers = np.full((k, X.shape[1]), np.nan)
    for j in np.unique(labels[weights > 0]):
        members, shares = X[labels == j], weights[labels == j]
        if center == "mean":
            centers[j] = np.average(members, axis=0, weights=shares)
        else:
            centers[j] = [median(column, shares) for column in members.T]
    return centers / np.linalg.norm(centers, axis=1)[:, None] if metric == "cosine" else centers


def run(X, centers, metric, center, weights, max_iter):
    """Each step's centres, labels and cost."""
    steps = []
    while True:
        table = costs(X, centers, metric)
        labels = table.argmin(axis=1)
        steps.append((centers, labels, weights @ table.min(axis=1)))
        moved = middles(X, labels, len(centers), metric, center, weights)
        for j in np.flatnonzero(np.isnan(moved[:, 0])):
            nearest = costs(X, moved[~np.isnan(moved[:, 0])], metric).min(axis=1)
            row = X[(nearest * (weights > 0)).argmax()]
            moved[j] = row / np.linalg.norm(row) if metric == "cosine" else row
        repeats = any(np.array_equal(centers, step[0]) for step in steps[:-1])
        if len(steps) > max_iter or repeats or np.array_equal(moved, centers):
            return steps
        centers = moved


@pytest.fixture(scope="session")
def naive():
    return SimpleNamespace(costs=costs, middles=middles, run=run)


@pytest.fixture(scope="session")
def blobs():
    def make(n, d, k, spread=3.0, seed=0):
        random = np.random.default_rng(seed)
        return spread * random.normal(size=(k, d))[np.arange(n) % k] + random.normal(size=(n, d))

    return make

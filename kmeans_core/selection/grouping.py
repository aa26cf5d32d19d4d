"""What is judged: weighted points with their clusters."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from kmeans_core.engine import LazyMatrix
from kmeans_core.metrics import Metric
from kmeans_core.tables.statistics import Floats, Integers

SEED = 0  # of every sample, so that one fit has one verdict


@dataclass(frozen=True, eq=False)
class Grouping:
    X: Floats | LazyMatrix  # (points, coordinates), without blanks
    weights: Floats
    labels: Integers
    k: int
    metric: Metric
    unfilled: LazyMatrix | None = None  # X with its blanks, if it had any
    rows: Floats | None = None  # how many rows each point stands for; None if one each
    # If the metric was learned with the clusters: in X @ unmixing a coordinate is one feature's.
    unmixing: Floats | None = None

    def unmixed(self, points: Floats) -> Floats:
        """Rescaled to about 1, so that squares neither overflow nor vanish."""
        if self.unmixing is None:
            return np.asarray(np.ldexp(points, -np.frexp(np.abs(points).max())[1]))
        points = points @ self.unmixing
        # Rounding makes equal again the values that were equal in the table.
        return np.asarray((points / (np.abs(points).max() or 1)).round(11))


def draw(weights: Floats, count: int, random: Generator) -> Integers:
    """`count` positions in rising order, one from each equal stretch of the total weight."""
    reached = np.cumsum(weights)
    marks = (np.arange(count) + random.random(count)) * (reached[-1] / count)
    return np.asarray(np.searchsorted(reached, marks.clip(max=reached[-1])))


@dataclass(frozen=True, eq=False)
class GroupedPoints:
    """Points of a grouping, in cluster order."""

    points: Integers
    copies: Floats  # a point's weight among the sampled points of its cluster
    weights: Floats  # the weight that it stands for in the whole
    whole: bool  # whether every point that counts is here


def sample_of(grouping: Grouping, size: int) -> GroupedPoints:
    """About `size` points, in which small clusters are over-represented so that none is lost."""
    labels, weights = grouping.labels, grouping.weights
    live = np.flatnonzero(weights)
    live = live[np.argsort(labels[live].astype(np.int16), kind="stable")]
    if len(live) <= size:
        return GroupedPoints(live, weights[live], weights[live], True)
    random, total = np.random.default_rng(SEED), weights.sum()
    parts = []
    for points in np.split(live, np.cumsum(np.bincount(labels[live]))[:-1]):
        own = weights[points]
        quota = max(10, size // (5 * grouping.k), round(size * own.sum() / total))
        if len(points) <= quota:
            parts.append((points, own, own))
        else:
            drawn, times = np.unique(draw(own, quota, random), return_counts=True)
            parts.append((points[drawn], times.astype(float), times * (own.sum() / quota)))
    points, copies, stands_for = map(np.concatenate, zip(*parts, strict=True))
    return GroupedPoints(points, copies, stands_for, False)

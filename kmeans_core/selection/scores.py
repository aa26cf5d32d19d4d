"""Weighted points with their clusters, and the usual measures of how good those are."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from kmeans_core.engine import LazyMatrix
from kmeans_core.engine.silhouette import silhouette
from kmeans_core.metrics import Metric
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.statistics import Floats, Integers

SEED = 0  # the seed of every sample, so that one fit has one verdict
SILHOUETTE_POINTS = 10_000  # the most points that silhouettes are measured on
# A wide table's sample is smaller. `FEWEST_POINTS` give the mean silhouette to within about 0.005.
SILHOUETTE_CELLS, FEWEST_POINTS = 300_000, 1_000
BLOCK_CELLS = 1 << 17  # cells of the matrix that are materialised at a time
# Cutting a bell curve in two explains 64% of its variance. A column that the clusters explain about
# as well, while they explain the next best far less, makes the split by itself.
LONE_EXPLAINED, LONE_LEAD = 0.6, 0.6


@dataclass(frozen=True, eq=False)
class Grouping:
    """Weighted points, the cluster of each, and the metric that compares them."""

    X: Floats | LazyMatrix  # (points, coordinates), without blanks
    weights: Floats
    labels: Integers
    k: int
    metric: Metric
    unfilled: LazyMatrix | None = None  # X with its blanks, if it had any
    rows: Floats | None = None  # how many rows each point stands for; None if one each
    # If the metric was learned with the clusters: X @ unmixing undoes it, giving features again.
    unmixing: Floats | None = None

    def unmixed(self, points: Floats) -> Floats:
        """The points without any learned metric, at a size near 1 so that squares stay in range."""
        if self.unmixing is None:
            return np.asarray(np.ldexp(points, -np.frexp(np.abs(points).max())[1]))
        points = points @ self.unmixing
        # Rounding makes equal again the values that were equal in the table.
        return np.asarray((points / (np.abs(points).max() or 1)).round(11))


def draw(weights: Floats, count: int, random: Generator) -> Integers:
    """Stratified sampling: `count` sorted positions, one per equal slice of the total weight."""
    reached = np.cumsum(weights)
    marks = (np.arange(count) + random.random(count)) * (reached[-1] / count)
    return np.asarray(np.searchsorted(reached, marks.clip(max=reached[-1])))


@dataclass(frozen=True, eq=False)
class PointSample:
    """Some or all of a grouping's points, in the order of their clusters."""

    points: Integers
    copies: Floats  # a point's weight among the sampled points of its cluster
    weights: Floats  # the weight that it stands for in the whole
    is_whole: bool  # whether every point that counts is here


def sample_by_cluster(grouping: Grouping, size: int) -> PointSample:
    """About `size` points, in which small clusters are over-represented so that none is lost."""
    labels, weights = grouping.labels, grouping.weights
    counted = np.flatnonzero(weights)
    counted = counted[np.argsort(labels[counted].astype(np.int16), kind="stable")]
    if len(counted) <= size:
        return PointSample(counted, weights[counted], weights[counted], True)
    random, total = np.random.default_rng(SEED), weights.sum()
    parts = []
    for points in np.split(counted, np.cumsum(np.bincount(labels[counted]))[:-1]):
        masses = weights[points]
        quota = max(10, size // (5 * grouping.k), round(size * masses.sum() / total))
        if len(points) <= quota:
            parts.append((points, masses, masses))
        else:
            drawn, times = np.unique(draw(masses, quota, random), return_counts=True)
            parts.append((points[drawn], times.astype(float), times * (masses.sum() / quota)))
    points, copies, stands_for = map(np.concatenate, zip(*parts, strict=True))
    return PointSample(points, copies, stands_for, False)


@dataclass(frozen=True, eq=False)
class Silhouettes:
    """The silhouettes of all points or of a sample, with the weight that each stands for."""

    values: Floats
    weights: Floats
    labels: Integers
    sampled: bool

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))

    @property
    def misplaced(self) -> float:
        """The share of rows that are on average nearer another cluster's rows."""
        return float(np.average(self.values < 0, weights=self.weights))


def silhouettes(grouping: Grouping, progress: Progress = silent) -> Silhouettes | None:
    """The points' silhouettes, on a sample if they are many. None for a single cluster."""
    affordable = max(FEWEST_POINTS, SILHOUETTE_CELLS // grouping.X.shape[1])
    sample = sample_by_cluster(grouping, min(SILHOUETTE_POINTS, affordable))
    labels = grouping.labels[sample.points]
    if labels[0] == labels[-1]:
        return None
    values = silhouette(
        grouping.X[sample.points],
        labels,
        metric=grouping.metric.geometry,
        weights=sample.copies,
        progress=progress,
    )
    return Silhouettes(values, sample.weights, labels, not sample.is_whole)


def sample_note(points: int) -> str:
    return (
        f"Silhouettes are estimated from a sample of about {round(points, -2):,} rows that holds "
        "every cluster, weighted back to the whole table."
    )


@dataclass(frozen=True)
class Dispersion:
    """The scores that are Euclidean by nature: they measure from each cluster's mean."""

    variance_explained: float
    calinski_harabasz: float
    davies_bouldin: float


def dispersion(grouping: Grouping) -> Dispersion:
    """The scores of all the points, without any learned metric. An undefined one is NaN."""
    sizes = np.bincount(grouping.labels, grouping.weights, grouping.k).astype(float)
    k, total = np.count_nonzero(sizes), sizes.sum()
    if k < 2:
        return Dispersion(0.0, math.nan, math.nan)
    means, within, radii = _about_means(grouping, sizes)
    means, radii, sizes = means[sizes > 0], radii[sizes > 0], sizes[sizes > 0]
    between = float(sizes @ ((means - sizes @ means / total) ** 2).sum(axis=1))
    apart = np.array([np.linalg.norm(means - mean, axis=1) for mean in means])
    likeness = (radii[:, None] + radii) / np.where(apart > 0, apart, np.inf)
    defined = within > 1e-24 * between and total > k
    return Dispersion(
        between / (between + within) if between else 0.0,
        float(between / within * (total - k) / (k - 1)) if defined else math.nan,
        float(likeness.max(axis=1).mean()),
    )


def _about_means(grouping: Grouping, sizes: Floats) -> tuple[Floats, float, Floats]:
    """Each cluster's mean, the sum of squares about them, and each one's mean distance."""
    k, (n, width) = grouping.k, grouping.X.shape
    step = max(256, BLOCK_CELLS // max(width, k))

    def blocks() -> Iterator[tuple[Floats, Integers, Floats]]:
        for block in (slice(at, at + step) for at in range(0, n, step)):
            rows = as_compared(grouping.X[block], grouping.metric.name)
            rows = rows if grouping.unmixing is None else rows @ grouping.unmixing
            yield rows, grouping.labels[block], grouping.weights[block]

    origin, divisors = next(blocks())[0][0], np.where(sizes > 0, sizes, 1)
    sums, radii, within = np.zeros((k, width)), np.zeros(k), 0.0
    for rows, labels, weights in blocks():
        members = np.zeros((k, len(rows)))
        members[labels, np.arange(len(rows))] = weights
        sums += members @ (rows - origin)
    means = origin + sums / divisors[:, None]
    for rows, labels, weights in blocks():
        offsets = rows - means.take(labels, axis=0)
        squares = np.einsum("ij,ij->i", offsets, offsets)
        within += float(np.einsum("i,i", squares, weights))
        radii += np.bincount(labels, np.sqrt(squares) * weights, k)
    return means, within, radii / divisors


def lone_column(explained: Floats) -> int | None:
    """The one of three or more columns that makes a split by itself, if any does."""
    if len(explained) < 3:
        return None
    second, first = np.sort(explained)[-2:]
    is_lone = first > LONE_EXPLAINED and second < LONE_LEAD * first
    return int(explained.argmax()) if is_lone else None

"""The exact silhouette (Rousseeuw, 1987), in memory linear in the rows."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_core.engine import reference
from kmeans_core.engine.inputs import (
    array_metric,
    as_matrix,
    as_weights,
    check_finite,
    read_only,
    unit_rows,
)
from kmeans_core.engine.kernels import Floats
from kmeans_core.engine.kernels.compiler import runs_uncompiled
from kmeans_core.engine.kernels.distances import TILE, UNROLL, mean_distances
from kmeans_core.errors import InputError
from kmeans_core.metrics import Metric, MetricName
from kmeans_core.progress import Progress, silent
from kmeans_core.threads import run_parallel

Positions = NDArray[np.intp]
# Given rows and their labels, the mean distances to their own and to the nearest other cluster.
Means = Callable[[Floats, Positions], tuple[Floats, Floats]]

TASK_CELLS = 200_000_000  # differences in one task: a few hundredths of a second
SMALL_TASKS = 20  # the number of tasks that the work is cut into until the kernel is compiled


def silhouette(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: MetricName = "euclidean",
    weights: ArrayLike | None = None,
    progress: Progress = silent,
) -> Floats:
    """Each row's silhouette, from -1 (nearer another cluster) to 1 (far nearer its own).

    `X` is (rows, columns) and `labels` holds one number or name per row. A weight counts as that
    many copies of its row. A row alone in its cluster scores 0.
    """
    record = array_metric(metric)
    rows = as_matrix(X)
    check_finite(rows)
    copies = np.ones(len(rows)) if weights is None else as_weights(weights, len(rows))
    codes = _codes(labels, len(rows))
    totals = np.bincount(codes, copies)
    if np.count_nonzero(totals) < 2:
        raise InputError("A silhouette needs at least two clusters, but the labels name only one.")

    members = np.flatnonzero(copies)
    members = members[np.argsort(codes[members], kind="stable")]
    bounds = np.searchsorted(codes[members], np.arange(len(totals) + 1))
    shares = copies[members] / totals[codes[members]]
    if record.directional:
        rows = unit_rows(rows)[0]
        means = _cosine_means(rows[members], shares, bounds)
        step = max(1, TASK_CELLS // 500 // rows.shape[1])
    elif runs_uncompiled(rows.size * len(rows) // SMALL_TASKS, progress):
        rows = _in_single_range(rows)
        means = _uncompiled_means(rows[members], shares, bounds, record)
        step = max(1, len(rows) // SMALL_TASKS)
    else:
        rows = _in_single_range(rows)
        means = _pairwise_means(rows[members], shares, bounds, record.power == 1)
        step = max(16, TASK_CELLS // (len(members) * max(8, rows.shape[1])))
    tasks = [slice(start, start + step) for start in range(0, len(rows), step)]
    parts = run_parallel(lambda task: means(rows[task], codes[task]), tasks, progress)
    within, between = (np.concatenate(side) for side in zip(*parts, strict=True))

    # A row is no neighbour of itself, though its further copies are.
    neighbours = totals[codes] - np.minimum(copies, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        within *= totals[codes] / neighbours
        scores = (between - within) / np.maximum(within, between)
    scored = (neighbours > 0) & np.isfinite(scores)
    if record.directional:  # A row of zeros is equally far from every row.
        scored &= rows.any(axis=1)
    return np.where(scored, scores, 0.0)


def _codes(labels: ArrayLike, rows: int) -> Positions:
    """The labels as whole numbers from 0."""
    names = np.asarray(labels)
    if names.shape != (rows,):
        raise InputError(f"labels must be one value a row ({rows:,}), not of shape {names.shape}.")
    try:
        if not (names != names).any():
            return np.unique(names, return_inverse=True)[1]
    except TypeError:
        pass
    raise InputError("labels must be all numbers or all text, with none missing.")


def _in_single_range(rows: Floats) -> Floats:
    """The rows rescaled exactly, so that squared differences stay in the range of float32."""
    reach = (rows.max(axis=0) / 2 - rows.min(axis=0) / 2).max()
    varying = np.where((rows != rows[0]).any(axis=0), rows, 0)
    return np.ldexp(varying, 50 - math.frexp(reach)[1])


def _cosine_means(members: Floats, shares: Floats, bounds: Positions) -> Means:
    """Between unit rows 1 - cosine is half the squared distance, whose mean needs no pairs."""
    clusters = []
    for code in np.flatnonzero(np.diff(bounds)):
        span = slice(bounds[code], bounds[code + 1])
        nonzero = shares[span] * members[span].any(axis=1)
        mean = _mean(members[span], nonzero)
        scatter = nonzero @ ((members[span] - mean) ** 2).sum(axis=1)
        clusters.append(
            (code, mean, nonzero.sum() / 2, scatter / 2 + (shares[span] - nonzero).sum())
        )

    def means(rows: Floats, codes: Positions) -> tuple[Floats, Floats]:
        within, between = np.zeros(len(rows)), np.full(len(rows), np.inf)
        for code, mean, slope, rest in clusters:
            offsets = rows - mean
            distances = slope * np.einsum("ij,ij->i", offsets, offsets) + rest
            np.copyto(within, distances, where=codes == code)
            np.minimum(between, distances, out=between, where=codes != code)
        return within, between

    return means


def _mean(rows: Floats, shares: Floats) -> Floats:
    """The weighted mean, which is exact when all the rows that count are equal."""
    first = rows[shares.argmax()]
    return np.asarray(first + np.einsum("i,ij", shares, rows - first) / (shares.sum() or 1))


def _uncompiled_means(members: Floats, shares: Floats, bounds: Positions, metric: Metric) -> Means:
    present = np.flatnonzero(np.diff(bounds))

    def means(rows: Floats, codes: Positions) -> tuple[Floats, Floats]:
        distances = reference.costs(members, rows, metric) ** (1 / metric.power)
        to_clusters = np.add.reduceat(distances * shares[:, None], bounds[present])
        inside = present[:, None] == codes
        return to_clusters.sum(0, where=inside), to_clusters.min(0, where=~inside, initial=np.inf)

    return means


def _pairwise_means(members: Floats, shares: Floats, bounds: Positions, manhattan: bool) -> Means:
    """Distances are taken in float32, from each cluster's own mean.

    The mean distance to a cluster is at least the distance to its mean and half its spread, so
    the relative error stays that of float32 wherever the cluster lies and however tight it is.
    """
    width = members.shape[1]
    anchors = np.zeros((len(bounds) - 1, width))
    columns = np.zeros((-(-width // UNROLL) * UNROLL, len(members)), np.float32)
    for code in np.flatnonzero(np.diff(bounds)):
        span = slice(bounds[code], bounds[code + 1])
        anchors[code] = _mean(members[span], shares[span])
        columns[:width, span] = (members[span] - anchors[code]).T
    singles = shares.astype(np.float32)

    def means(rows: Floats, codes: Positions) -> tuple[Floats, Floats]:
        within, between = np.zeros(len(rows)), np.full(len(rows), np.inf)
        given = read_only(np.ascontiguousarray(rows)), codes, columns, singles, anchors, bounds
        offsets = np.zeros((len(rows), len(columns)), np.float32)
        tile, sums = np.empty((len(columns), TILE), np.float32), np.zeros(TILE, np.float32)
        mean_distances(*given, manhattan, offsets, tile, sums, np.empty(len(rows)), within, between)
        return within, between

    return means

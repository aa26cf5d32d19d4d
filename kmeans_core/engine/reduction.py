"""Smaller stand-ins for a large table: samples of its points, and its principal components."""

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.kernels import Floats

Integers = NDArray[np.intp]

EXACT_SIDE = 400  # Up to this many rows or columns, an exact solution is as quick as iterating.
SPARE_AXES = 16  # extra axes in the iteration; Halko, Martinsson and Tropp (2011) advise about ten


def fair_points(weights: Floats, size: int) -> tuple[Integers, Floats]:
    """A sample of up to `size` points, and their relative weights in the sample.

    The points must be in random order. This is priority sampling (Duffield, Lund and Thorup, 2007),
    which misses no heavy point.
    """
    points = np.flatnonzero(weights)
    if len(points) <= size or weights[points].min() == weights.max():
        return points[:size], weights[points[:size]]
    priorities = weights[points] * (len(points) / np.arange(1, len(points) + 1))
    ranked = np.argpartition(-priorities, size)
    drawn = points[np.sort(ranked[:size])]
    return drawn, np.maximum(weights[drawn], priorities[ranked[size]])


def topped_up(labels: Integers, size: int, least: int) -> Integers:
    """A sample of points that are in random order, in which no small cluster is lost.

    It holds the first `size` points, then more members of each cluster with fewer than `least`.
    """
    lacking = least - np.bincount(labels[:size], minlength=labels.max() + 1)
    later = size + np.flatnonzero((lacking > 0)[labels[size:]])
    later = later[np.argsort(labels[later].astype(np.int16), kind="stable")]
    ranks = np.arange(len(later)) - np.searchsorted(labels[later], labels[later])
    first = np.arange(min(size, len(labels)))
    return np.concatenate([first, later[ranks < lacking[labels[later]]]])


def standing_for(sizes: Floats, labels: Integers, weights: Floats) -> Floats:
    """A sample's weights, scaled so that each cluster's add up to its entry in `sizes`."""
    sampled = np.bincount(labels, weights, len(sizes))
    return np.asarray(weights * (sizes / np.where(sampled > 0, sampled, 1))[labels])


def principal_axes(
    X: Floats, weights: Floats, count: int, passes: int = 2
) -> tuple[Floats, Floats, Floats]:
    """The mean (d), up to `count` axes (d, count), and the share of the variance along each.

    Where X is both long and wide the axes are estimates, which more `passes` make closer.
    """
    mean = np.average(X, axis=0, weights=weights)
    centred = X - mean
    centred *= np.sqrt(weights / weights.sum())[:, None]
    centred /= max(centred.max(), -centred.min()) or 1.0
    variances, axes = _leading(centred, count, passes)
    # An axis's sign is arbitrary: make its largest loading positive.
    strongest = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
    return mean, axes * np.sign(strongest), variances / (np.vdot(centred, centred) or 1.0)


def _leading(A: Floats, count: int, passes: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of AᵀA, and their vectors as columns."""
    if A.shape[1] <= max(EXACT_SIDE, count + SPARE_AXES):
        values, vectors = np.linalg.eigh(A.T @ A)
        return values[::-1][:count].clip(min=0), vectors[:, ::-1][:, :count]
    if len(A) <= EXACT_SIDE:  # AAᵀ has the same eigenvalues, and is the smaller.
        basis = np.linalg.qr(A.T @ _leading(A.T, count, passes)[1])[0]
    else:  # Subspace iteration, from random blends of rows, so that column order does not matter.
        blends = np.random.default_rng(0).normal(size=(len(A), count + SPARE_AXES))
        basis = np.linalg.qr(A.T @ blends)[0]
        for _ in range(passes):
            basis = np.linalg.qr(A.T @ (A @ basis))[0]
    values, vectors = _leading(A @ basis, count, passes)
    return values, basis @ vectors

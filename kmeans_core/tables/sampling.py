"""Fair samples that do not depend on the order of the rows."""

from collections.abc import Sequence

import numpy as np

from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.values import Values, row_digests

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio: its multiples spread evenly


def fair_rows(columns: Sequence[Values], size: int) -> Integers:
    """The positions of up to `size` rows, drawn by their values.

    Changing or removing some rows leaves the draw of the others alone. Each copy of a repeated
    row has its own chance.
    """
    digests = row_digests(columns)
    # Sorting values is several times quicker than `argsort`, so positions ride in the low bits.
    low = np.uint64((1 << len(digests).bit_length()) - 1)
    places = np.arange(len(digests), dtype=np.uint64)
    keys = np.sort(digests & ~low | places)
    repeats = np.concatenate([[False], (keys[1:] ^ keys[:-1]) <= low])[: len(keys)]
    if repeats.any():
        copies = places - np.maximum.accumulate(np.where(repeats, np.uint64(0), places))
        keys = np.sort(keys + copies * (_GOLDEN & ~low))
    return np.asarray(keys[:size] & low, np.intp)


def fair_points(weights: Floats, size: int) -> tuple[Integers, Floats]:
    """Up to `size` of points that are in random order, and the weight that each then stands for.

    This is priority sampling (Duffield, Lund and Thorup, 2007): no heavy point is missed.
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

    It is the first `size`, then the next members of each cluster that has fewer than `least`.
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

"""Merging equal rows into weighted points, in an order that the input's has no part in."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.rows import Screening
from kmeans_core.tables.values import Digests, Values, row_digests
from kmeans_core.tables.weighted import Floats, Integers


def check_some_count(screening: Screening, row_weights: Floats) -> None:
    if not row_weights.any(where=screening.kept):
        why = " ".join(screening.notes()) or "Every weight is zero."
        raise InputError(f"No row is left to cluster. {why}")


def collapse(
    columns: Sequence[Values], row_weights: Floats, screening: Screening
) -> tuple[Integers, Integers, Floats]:
    """Merge equal rows. Returns `point_rows`, `row_points` and `weights`, as in `Matrix`."""
    check_some_count(screening, row_weights)
    rows = np.flatnonzero(screening.kept)
    uniform = row_weights.min() == row_weights.max()
    if not uniform:  # Equal rows add up their weights in a fixed order, down to the last bit.
        rows = rows[np.argsort(row_weights[rows])]
    rows, digests = _by_digest(rows, row_digests(columns))
    starts: NDArray[np.bool_] = np.concatenate([[True], digests[1:] != digests[:-1]])
    repeats = np.flatnonzero(~starts)
    for values in columns:  # Two different rows can share a digest, however rarely.
        this, previous = values.numbers[rows[repeats]], values.numbers[rows[repeats - 1]]
        starts[repeats[np.abs(this - previous) > 0]] = True
    points = np.cumsum(starts) - 1
    row_points = np.full(len(row_weights), -1, np.intp)
    row_points[rows] = points
    weights = np.bincount(points, row_weights[: len(rows)] if uniform else row_weights[rows])
    return rows[starts], row_points, weights.astype(np.float64, copy=False)


def _by_digest(rows: Integers, digests: Digests) -> tuple[Integers, Digests]:
    """The rows and their digests in the order of the digests. Equal ones keep their order."""
    # Sorting values is several times quicker than `argsort`, so positions ride in the low bits.
    low = np.uint64((1 << len(rows).bit_length()) - 1)
    keys = digests[rows] & ~low | np.arange(len(rows), dtype=np.uint64)
    keys.sort()
    rows = rows[(keys & low).view(np.int64)]
    digests = digests[rows]
    if (digests[1:] < digests[:-1]).any():  # A few differ in the low bits alone.
        order = np.argsort(digests, kind="stable")
        return rows[order], digests[order]
    return rows, digests

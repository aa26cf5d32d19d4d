"""Passes over the cells that ready them for a fit."""

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.kernels.compiling import kernel
from kmeans_core.engine.kernels.lanes import LANES, aligned, bitmask, item, put, view
from kmeans_core.engine.kernels.tiles import fill_from, normalise
from kmeans_core.engine.options import Floats, Labels


@kernel
def largest_in(X: Floats, start: int, end: int) -> float:
    """The largest absolute value in these rows; infinity if one is NaN."""
    # Without its sign, a float's bits rise with its size, and NaN's are highest.
    cells, top = view(X, 0, X.shape, np.int64(0)), 0
    for at in range(start * X.shape[1], end * X.shape[1]):
        top = max(top, item(cells, at) & 0x7FFF_FFFF_FFFF_FFFF)
    return float(np.int64(min(top, 0x7FF0_0000_0000_0000)).view(np.float64))


@kernel
def normalise_rows(
    X: Floats,
    start: int,
    end: int,
    buffer: Floats,
    picks: Labels,
    units: Floats,
    zero: NDArray[np.int8],
) -> None:
    tile, d = aligned(buffer), X.shape[1]
    for at in range(start, end, LANES):
        fill_from(tile, X, picks, at, end)
        zeros = bitmask(normalise(tile, d))
        for lane in range(min(LANES, end - at)):
            put(zero, at + lane, zeros >> lane & 1)
            for f in range(d):
                put(units, (at + lane) * d + f, item(tile, f * LANES + lane))


@kernel
def find_distinct(X: Floats, weights: Floats, same: float, distinct: Labels) -> int:
    """Fill `distinct` with rows that have weight and differ by over `same`. Returns how many."""
    count, d = 0, X.shape[1]
    for i in range(len(X)):
        new = weights[i] > 0
        earlier = 0
        while new and earlier < count:
            f = 0
            while f < d and abs(X[i, f] - X[distinct[earlier], f]) <= same:
                f += 1
            new = f < d
            earlier += 1
        if new:
            distinct[count] = i
            count += 1
            if count == len(distinct):
                break
    return count


@kernel
def multiply(X: Floats, by: Floats, product: Floats) -> None:
    """X @ by. BLAS would round a row by where it stands, and a model must repeat its fit."""
    for row in range(len(X)):
        for column in range(by.shape[1]):
            product[row, column] = 0.0
        for inner in range(len(by)):
            value = X[row, inner]
            for column in range(by.shape[1]):
                product[row, column] += value * by[inner, column]

"""Costs of LANES rows at a time.

A tile is a flat buffer that holds those rows column by column, so that a lane is a row.
A row's cost is its squared distance, or under Manhattan the distance itself.
"""

from typing import Any

from numpy.typing import NDArray

from kmeans_core.engine.compiling import inline, step
from kmeans_core.engine.lanes import (
    LANES,
    Lanes,
    higher,
    item,
    load,
    one_column,
    put,
    root,
    size,
    spread,
    store,
    two_columns,
    where,
)
from kmeans_core.engine.options import Floats, Labels

Tile = NDArray[Any]

UNIT = (
    1e-14  # a squared length this near 1 is left alone, so that normalising twice changes nothing
)


def tile_size(columns: int) -> int:
    """With room to start on a cache line."""
    return (columns + 1) * LANES


@inline
def count_from(picks: Labels, start: int, end: int) -> None:
    """The next LANES row numbers. Past the end, the last row is repeated."""
    for lane in range(LANES):
        put(picks, lane, min(start + lane, end - 1))


@step
def fill(tile: Tile, X: Floats, picks: Labels, at: int, origin: Floats) -> None:
    """The tile of X[picks[at : at + LANES]] - origin."""
    d = X.shape[1]
    for pair in range(d // 2):
        f = 2 * pair
        left, right = two_columns(X, picks, at, d, f)
        store(tile, f * LANES, left - item(origin, f))
        store(tile, (f + 1) * LANES, right - item(origin, f + 1))
    if d % 2:
        store(tile, (d - 1) * LANES, one_column(X, picks, at, d, d - 1) - item(origin, d - 1))


@inline
def term(difference: Lanes, manhattan: bool) -> Lanes:
    return size(difference) if manhattan else difference * difference


@inline
def exact_costs(tile: Floats, centers: Floats, j: int, manhattan: bool) -> Lanes:
    """To centre j, in float64, from direct differences taken in column order. NaN is skipped."""
    d = centers.shape[1]
    costs = spread(0.0)
    for f in range(d):
        costs += higher(term(load(tile, f * LANES) - item(centers, j * d + f), manhattan), 0.0)
    return costs


@step
def normalise(tile: Floats, d: int) -> Lanes:
    """Bring each row to length 1, skipping NaN. Returns which rows are zero, and stay so."""
    largest, before, squares = spread(0.0), spread(0.0), spread(0.0)
    for f in range(d):
        x = load(tile, f * LANES)
        largest, before = higher(size(x), largest), before + higher(x * x, 0.0)
    zero, unit = largest == 0.0, size(before - 1.0) < UNIT
    # Dividing by the largest cell avoids overflow, and gives proportional rows the same bits.
    largest = where(zero, 1.0, where(unit, 1.0, largest))
    for f in range(d):
        x = load(tile, f * LANES) / largest
        store(tile, f * LANES, x)
        squares += higher(x * x, 0.0)
    factor = where(zero, 1.0, where(unit, 1.0, 1.0 / root(squares)))
    for f in range(d):
        store(tile, f * LANES, load(tile, f * LANES) * factor)
    return zero

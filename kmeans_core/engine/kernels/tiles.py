"""Costs of LANES rows at a time.

A tile is a flat buffer that holds those rows column by column, so that a lane is a row.
A row's cost is its squared distance, or under Manhattan the distance itself.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from kmeans_core.engine.kernels.compiling import inline, subroutine
from kmeans_core.engine.kernels.lanes import (
    LANES,
    Code,
    Lanes,
    broadcast,
    fabs,
    item,
    load,
    maximum,
    muladd,
    prefetch,
    primitive,
    put,
    sqrt,
    store,
    where,
)
from kmeans_core.engine.options import Floats, Labels

Tile = NDArray[Any]

PICKS = 2 * LANES  # the row numbers of a tile and of the next
# A squared length this near 1 is left alone, so that normalising twice changes nothing.
UNIT = 1e-14
# Costs within this share of each other are a tie, which the lower number wins. Without it rounding
# would settle ties, and rounding follows the order of the columns, the processor and the database.
TIE = 1e-12


def tile_size(columns: int) -> int:
    """With room to start on a cache line."""
    return (columns + 1) * LANES


def tile_scratch(columns: int) -> tuple[Floats, Labels]:
    """A tile's buffer, and its picks."""
    return np.empty(tile_size(columns)), np.empty(PICKS, np.int32)


def _copier(count: int) -> Callable[..., None]:
    """Makes copy(tile, X, picks, origin, d, f), which fills `count` columns from f on."""

    def copy(code: Code) -> Any:
        builder, d, f = code.builder, code.whole(4), code.whole(5)

        def cells(lane: int) -> Any:
            row = builder.load(code.address(2, d.type(lane)))
            start = builder.add(builder.mul(builder.zext(row, d.type), d), f)
            return code.read(code.address(1, start), types.float64, count)

        for first in range(0, LANES, 16):
            lanes = range(first, first + 16)
            rows = [code.joined([*map(cells, lanes[i::count])]) for i in range(count)]
            if isinstance(code.types[3], types.Array):
                origin = [code.read(code.address(3, f), types.float64, count)] * (16 // count)
                rows = [builder.fsub(row, code.joined(origin)) for row in rows]
            rows = [code.convert(row, code.types[0].dtype) for row in rows]
            for i, column in enumerate(_transposed(code, rows)):
                at = builder.add(builder.mul(f, d.type(LANES)), d.type(i * LANES + first))
                code.write(code.address(0, at), column)
        return code.context.get_dummy_value()

    return primitive(lambda tile, X, picks, origin, d, f: types.none)(copy)


def _transposed(code: Code, rows: list[Any]) -> list[Any]:
    """Vectors of 16 hold square blocks side by side. Each is transposed by swapping corners."""
    for gap in (1, 2, 4)[: len(rows).bit_length() - 1]:
        upper = [16 + lane - gap if lane & gap else lane for lane in range(16)]
        under = [16 + lane if lane & gap else lane + gap for lane in range(16)]
        rows = [
            code.shuffle(rows[i & ~gap], rows[i | gap], under if i & gap else upper)
            for i in range(len(rows))
        ]
    return rows


_copy_one, _copy_two, _copy_eight = map(_copier, (1, 2, 8))


@subroutine
def fill(tile: Tile, X: Floats, picks: Labels, origin: Floats | None) -> None:
    """The tile of X[picks[:LANES]], less `origin`. The next LANES picks are fetched ahead."""
    d, f = X.shape[1], 0
    for lane in range(LANES, PICKS):
        prefetch(X, item(picks, lane) * d)
    while f < d:
        if not f % 8:
            for lane in range(LANES, PICKS):
                prefetch(X, item(picks, lane) * d + min(f + 7, d - 1))
        if d >= 8 and d - f > 2:  # The last eight may overlap the eight before.
            _copy_eight(tile, X, picks, origin, d, min(f, d - 8))
            f += 8
        elif d - f > 1:
            _copy_two(tile, X, picks, origin, d, f)
            f += 2
        else:
            _copy_one(tile, X, picks, origin, d, f)
            f += 1


@inline
def fill_from(tile: Tile, X: Floats, picks: Labels, start: int, end: int) -> None:
    """The tile of the rows from `start` on. From `end` on, the last row is repeated."""
    for lane in range(PICKS):
        put(picks, lane, min(start + lane, end - 1))
    fill(tile, X, picks, None)


@inline
def term(difference: Lanes, manhattan: bool) -> Lanes:
    return fabs(difference) if manhattan else difference * difference


@inline
def grow(costs: Lanes, difference: Lanes, manhattan: bool) -> Lanes:
    return costs + fabs(difference) if manhattan else muladd(difference, difference, costs)


@inline
def exact_costs(tile: Floats, centers: Floats, j: int, manhattan: bool, gaps: bool) -> Lanes:
    """To centre j, in float64, from direct differences taken in column order.

    With `gaps`, NaN is skipped.
    """
    d = centers.shape[1]
    costs = broadcast(0.0)
    for f in range(d):
        cost = term(load(tile, f * LANES) - item(centers, j * d + f), manhattan)
        costs += maximum(cost, 0.0) if gaps else cost
    return costs


@subroutine
def normalise(tile: Floats, d: int) -> Lanes:
    """Bring each row to length 1, skipping NaN. Returns which rows are zero, and stay so."""
    largest, before, squares = broadcast(0.0), broadcast(0.0), broadcast(0.0)
    for f in range(d):
        x = load(tile, f * LANES)
        largest, before = maximum(fabs(x), largest), before + maximum(x * x, 0.0)
    zero, unit = largest == 0.0, fabs(before - 1.0) < UNIT
    # Dividing by the largest cell avoids overflow, and gives proportional rows the same bits.
    largest = where(zero, 1.0, where(unit, 1.0, largest))
    for f in range(d):
        x = load(tile, f * LANES) / largest
        store(tile, f * LANES, x)
        squares += maximum(x * x, 0.0)
    factor = where(zero, 1.0, where(unit, 1.0, 1.0 / sqrt(squares)))
    for f in range(d):
        store(tile, f * LANES, load(tile, f * LANES) * factor)
    return zero

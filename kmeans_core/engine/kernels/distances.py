"""Exact distances: from rows to every centre, to their own centre, and to whole clusters.

A tile is a flat buffer that holds LANES rows column by column, so that a lane is a row.
A row's cost is its squared distance, or under Manhattan the distance itself.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from kmeans_core.engine.kernels import Floats, Floats32, Labels
from kmeans_core.engine.kernels.compiler import inline, kernel, reordering_kernel, subroutine
from kmeans_core.engine.kernels.lanes import (
    LANES,
    Code,
    Lanes,
    aligned,
    bitmask,
    broadcast,
    fabs,
    gather,
    item,
    load,
    masked_load,
    maximum,
    minimum,
    muladd,
    prefetch,
    primitive,
    put,
    reduce_add,
    sqrt,
    store,
    trailing_zeros,
    where,
)

Tile = NDArray[Any]

PICKS = 2 * LANES  # the row numbers of a tile and of the next
# A squared length this near 1 is left alone, so that normalising twice changes nothing.
UNIT_TOLERANCE = 1e-14
# Costs within this share of each other are a tie, which the lower number wins. Without it rounding
# would settle ties, and rounding depends on column order, the processor and the database.
TIE = 1e-12


def tile_size(columns: int) -> int:
    """The floats in a tile's buffer, with room to align it, and for one column at least."""
    return (max(columns, 1) + 1) * LANES


def tile_scratch(columns: int) -> tuple[Floats, Labels]:
    """A tile's buffer, and room for the numbers of its rows."""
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
def load_tile(tile: Tile, X: Floats, picks: Labels, origin: Floats | None) -> None:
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
def load_tile_from(tile: Tile, X: Floats, picks: Labels, start: int, end: int) -> None:
    """The tile of the rows from `start` on. From `end` on, the last row is repeated."""
    for lane in range(PICKS):
        put(picks, lane, min(start + lane, end - 1))
    load_tile(tile, X, picks, None)


@inline
def term(difference: Lanes, manhattan: bool) -> Lanes:
    return fabs(difference) if manhattan else difference * difference


@inline
def add_term(costs: Lanes, difference: Lanes, manhattan: bool) -> Lanes:
    return costs + fabs(difference) if manhattan else muladd(difference, difference, costs)


@inline
def exact_costs(tile: Floats, centers: Floats, j: int, manhattan: bool, has_blanks: bool) -> Lanes:
    """The tile's costs at centre j, in float64, from direct differences taken in column order.

    With `has_blanks`, NaN is skipped.
    """
    d = centers.shape[1]
    costs = broadcast(0.0)
    for f in range(d):
        cost = term(load(tile, f * LANES) - item(centers, j * d + f), manhattan)
        costs += maximum(cost, 0.0) if has_blanks else cost
    return costs


@subroutine
def normalise(tile: Floats, d: int) -> Lanes:
    """Bring each row to length 1, skipping NaN. Returns a mask of the zero rows, which stay 0."""
    largest, before, squares = broadcast(0.0), broadcast(0.0), broadcast(0.0)
    for f in range(d):
        x = load(tile, f * LANES)
        largest, before = maximum(fabs(x), largest), before + maximum(x * x, 0.0)
    zero, unit = largest == 0.0, fabs(before - 1.0) < UNIT_TOLERANCE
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


class Space(NamedTuple):
    """Rows and centres. A category costs `slot_costs[centre, slots[category, row]]`.

    Python passes it as a plain tuple, whose type numba infers several times faster.
    """

    X: Floats
    slots: Labels
    centers: Floats
    slot_costs: Floats
    manhattan: bool
    cosine: bool


@subroutine
def _tile_costs(space: Space, tile: Floats, at: int, costs: Floats) -> None:
    """Fill `costs` for the tile of the rows from `at` on: LANES for each centre. NaN is skipped."""
    sums, slots = broadcast(0.0), space.slots
    for f in range(space.X.shape[1]):
        sums += load(tile, f * LANES) * 0.0
    has_blanks = sums != sums
    if space.cosine:
        _cosine_costs(tile, space.centers, has_blanks, costs)
        return
    for j in range(len(space.centers)):
        cost = exact_costs(tile, space.centers, j, space.manhattan, bitmask(has_blanks) != 0)
        for category in range(len(slots)):
            cost += gather(space.slot_costs[j], slots, category * slots.shape[1] + at)
        store(costs, j * LANES, cost)


@kernel
def find_two_nearest(
    fields: tuple[Floats, Labels, Floats, Floats, bool, bool],
    offsets: Floats,
    start: int,
    end: int,
    scratch: tuple[Floats, Labels, Floats],
    labels: Labels,
    distances: Floats,
    second_labels: Labels,
    second_distances: Floats,
) -> None:
    """Each row's two nearest centres. `offsets`, if any, affect the choice but not distances."""
    space = Space(*fields)
    tile, picks, costs = aligned(scratch[0]), scratch[1], aligned(scratch[2])
    k, manhattan, cosine = len(space.centers), space.manhattan, space.cosine
    for at in range(start, end, LANES):
        load_tile_from(tile, space.X, picks, at, end)
        _tile_costs(space, tile, at, costs)
        least = broadcast(np.inf)
        for j in range(k):
            least = minimum(_offset_cost(costs, offsets, j), least)
        limit = least + TIE if cosine else least + fabs(least) * TIE
        label = second = broadcast(-1.0)
        best = second_cost = broadcast(np.inf)
        for j in range(k):
            cost = _offset_cost(costs, offsets, j)
            wins = (cost <= limit) & (label < 0.0)
            label, best = where(wins, j, label), where(wins, cost, best)
            cost = where(wins, np.inf, cost)
            second, second_cost = where(cost < second_cost, j, second), minimum(cost, second_cost)
        for j in range(len(offsets)):
            cost = load(costs, j * LANES)
            best, second_cost = where(label == j, cost, best), where(second == j, cost, second_cost)
        store(labels, at, label)
        store(second_labels, at, second)
        store(distances, at, best if manhattan or cosine else sqrt(best))
        store(second_distances, at, second_cost if manhattan or cosine else sqrt(second_cost))


@kernel
def list_options(
    fields: tuple[Floats, Labels, Floats, Floats, bool, bool],
    offsets: Floats,
    reach: Floats,
    scratch: tuple[Floats, Labels, Floats],
    labels: Labels,
    row_costs: Floats,
    options: tuple[Labels, Labels, Floats],
) -> int:
    """Each row's cheapest centre under `offsets`, and its cost there.

    Some rows could be cheapest at several, if each offset moved by up to its `reach`. Each such
    option is written to `options` as its row, centre and cost. Returns how many there are.
    """
    space = Space(*fields)
    tile, picks, costs = aligned(scratch[0]), scratch[1], aligned(scratch[2])
    n, k, count = len(space.X), len(space.centers), 0
    for at in range(0, n, LANES):
        load_tile_from(tile, space.X, picks, at, n)
        _tile_costs(space, tile, at, costs)
        label = best = choices = broadcast(0.0)
        least = ceiling = broadcast(np.inf)
        for j in range(k):
            cost = load(costs, j * LANES)
            total = cost + item(offsets, j)
            label, best = where(total < least, j, label), where(total < least, cost, best)
            least, ceiling = minimum(total, least), minimum(total + item(reach, j), ceiling)
        store(labels, at, label)
        store(row_costs, at, best)
        store(tile, 0, ceiling)
        for j in range(k):
            lowest = load(costs, j * LANES) + item(offsets, j) - item(reach, j)
            choices += where(lowest <= ceiling, 1.0, 0.0)
        undecided = bitmask(choices != 1.0) & ((1 << min(LANES, n - at)) - 1)
        while undecided:
            lane = trailing_zeros(undecided)
            undecided &= undecided - 1
            for j in range(k):
                option = item(costs, j * LANES + lane)
                if option + item(offsets, j) - item(reach, j) <= item(tile, lane):
                    options[0][count], options[1][count], options[2][count] = at + lane, j, option
                    count += 1
    return count


@inline
def _offset_cost(costs: Floats, offsets: Floats, j: int) -> Lanes:
    """The tile's costs at centre j, plus that centre's offset if there is one."""
    return load(costs, j * LANES) + (item(offsets, j) if len(offsets) else 0.0)


@inline
def _cosine_costs(tile: Floats, centers: Floats, has_blanks: Lanes, costs: Floats) -> None:
    """1 - cosine, over the cells that a row has. It is 1 from or to anything of length zero."""
    k, d = centers.shape
    zero = normalise(tile, d)
    for j in range(k):
        cost = exact_costs(tile, centers, j, False, True) * 0.5
        f = 0
        while f < d and not item(centers, j * d + f):
            f += 1
        if f == d:
            cost = broadcast(1.0)
        elif bitmask(has_blanks):
            cost = where(has_blanks, _cosine_with_blanks(tile, centers, j), cost)
        store(costs, j * LANES, where(zero, 1.0, cost))


@inline
def _cosine_with_blanks(tile: Floats, centers: Floats, j: int) -> Lanes:
    d = centers.shape[1]
    product = squares = broadcast(0.0)
    for f in range(d):
        x, c = load(tile, f * LANES), item(centers, j * d + f)
        product += where(x == x, x * c, 0.0)
        squares += where(x == x, c * c, 0.0)
    return where(squares == 0.0, 1.0, maximum(1.0 - product / sqrt(squares), 0.0))


@kernel
def distances_to_assigned(
    X: Floats,
    weights: Floats,
    start: int,
    end: int,
    centers: Floats,
    labels: Labels,
    manhattan: bool,
    distances: Floats,
    center_buffer: Floats,
    buffer: Floats,
    picks: Labels,
) -> float:
    """Fill in each row's distance to the centre of its cluster. Returns their weighted cost."""
    tile, center_tile, cost = aligned(buffer), aligned(center_buffer), broadcast(0.0)
    for at in range(start, end, LANES):
        load_tile_from(tile, X, picks, at, end)
        for lane in range(PICKS):
            put(picks, lane, item(labels, item(picks, lane)))
        load_tile(center_tile, centers, picks, None)
        costs = broadcast(0.0)
        for f in range(X.shape[1]):
            costs += term(load(tile, f * LANES) - load(center_tile, f * LANES), manhattan)
        store(distances, at, costs if manhattan else sqrt(costs))
        cost += costs * masked_load(weights, at, end - at, 0.0)
    return float(reduce_add(cost))


Positions = NDArray[np.intp]

TILE = 512  # members measured at a time, so that they stay in the cache
UNROLL = 4  # columns added in one pass over a tile


@reordering_kernel
def mean_distances(
    rows: Floats,
    labels: Positions,
    columns: Floats32,
    shares: Floats32,
    anchors: Floats,
    bounds: Positions,
    manhattan: bool,
    offsets: Floats32,
    tile: Floats32,
    sums: Floats32,
    means: Floats,
    within: Floats,
    between: Floats,
) -> None:
    """Fill in each row's mean distance to its own cluster, and to the nearest other."""
    for cluster in range(len(anchors)):
        if bounds[cluster] == bounds[cluster + 1]:
            continue
        for i in range(len(rows)):
            means[i] = 0.0
            for f in range(rows.shape[1]):
                offsets[i, f] = rows[i, f] - anchors[cluster, f]
        for start in range(bounds[cluster], bounds[cluster + 1], TILE):
            count = min(TILE, bounds[cluster + 1] - start)
            weights = shares[start : start + count]
            for f in range(len(columns)):
                source = columns[f, start : start + count]
                for j in range(count):
                    tile[f, j] = source[j]
            for i in range(len(rows)):
                for block in range(len(columns) // UNROLL):
                    f = block * UNROLL
                    p, q = offsets[i, f], offsets[i, f + 1]
                    r, s = offsets[i, f + 2], offsets[i, f + 3]
                    for j in range(count):
                        a, b = tile[f, j] - p, tile[f + 1, j] - q
                        c, d = tile[f + 2, j] - r, tile[f + 3, j] - s
                        if manhattan:
                            sums[j] += abs(a) + abs(b) + abs(c) + abs(d)
                        else:
                            sums[j] += a * a + b * b + c * c + d * d
                total = np.float32(0)
                for j in range(count):
                    total += weights[j] * (sums[j] if manhattan else np.sqrt(sums[j]))
                    sums[j] = 0
                means[i] += total
        for i in range(len(rows)):
            if labels[i] == cluster:
                within[i] = means[i]
            else:
                between[i] = min(between[i], means[i])

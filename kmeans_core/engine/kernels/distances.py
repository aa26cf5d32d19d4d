"""Exact distances: from rows to every centre, to their own centre, and to whole clusters."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.kernels.compiling import inline, kernel, reordering_kernel, subroutine
from kmeans_core.engine.kernels.lanes import (
    LANES,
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
    put,
    reduce_add,
    sqrt,
    store,
    trailing_zeros,
    where,
)
from kmeans_core.engine.kernels.state import Singles
from kmeans_core.engine.kernels.tiles import (
    PICKS,
    exact_costs,
    fill,
    fill_from,
    normalise,
    term,
)
from kmeans_core.engine.options import Floats, Labels

Positions = NDArray[np.intp]

TILE = 512  # members measured at a time, so that they stay in the cache
UNROLL = 4  # columns added in one pass over a tile


class Space(NamedTuple):
    """Rows and centres. A category costs `slot_costs[centre, slots[category, row]]`.

    Python passes it as a plain tuple, whose type numba finds several times sooner.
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
    gappy = sums != sums
    if space.cosine:
        _cosine_costs(tile, space.centers, gappy, costs)
        return
    for j in range(len(space.centers)):
        cost = exact_costs(tile, space.centers, j, space.manhattan, bitmask(gappy) != 0)
        for category in range(len(slots)):
            cost += gather(space.slot_costs[j], slots, category * slots.shape[1] + at)
        store(costs, j * LANES, cost)


@kernel
def scan_span(
    fields: tuple[Floats, Labels, Floats, Floats, bool, bool],
    tie: float,
    offsets: Floats,
    start: int,
    end: int,
    scratch: tuple[Floats, Labels, Floats],
    labels: Labels,
    distances: Floats,
    second_labels: Labels,
    second_distances: Floats,
) -> None:
    """Each row's two nearest centres. `offsets`, unless empty, count in the choice alone."""
    space = Space(*fields)
    tile, picks, costs = aligned(scratch[0]), scratch[1], aligned(scratch[2])
    k, manhattan, cosine = len(space.centers), space.manhattan, space.cosine
    for at in range(start, end, LANES):
        fill_from(tile, space.X, picks, at, end)
        _tile_costs(space, tile, at, costs)
        least = broadcast(np.inf)
        for j in range(k):
            least = minimum(_offset_cost(costs, offsets, j), least)
        limit = least + tie if cosine else least + fabs(least) * tie
        label = second = broadcast(-1.0)
        best = following = broadcast(np.inf)
        for j in range(k):
            cost = _offset_cost(costs, offsets, j)
            wins = (cost <= limit) & (label < 0.0)
            label, best = where(wins, j, label), where(wins, cost, best)
            cost = where(wins, np.inf, cost)
            second, following = where(cost < following, j, second), minimum(cost, following)
        for j in range(len(offsets)):
            cost = load(costs, j * LANES)
            best, following = where(label == j, cost, best), where(second == j, cost, following)
        store(labels, at, label)
        store(second_labels, at, second)
        store(distances, at, best if manhattan or cosine else sqrt(best))
        store(second_distances, at, following if manhattan or cosine else sqrt(following))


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
        fill_from(tile, space.X, picks, at, n)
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
    return load(costs, j * LANES) + (item(offsets, j) if len(offsets) else 0.0)


@inline
def _cosine_costs(tile: Floats, centers: Floats, gappy: Lanes, costs: Floats) -> None:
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
        elif bitmask(gappy):
            cost = where(gappy, _cost_with_gaps(tile, centers, j), cost)
        store(costs, j * LANES, where(zero, 1.0, cost))


@inline
def _cost_with_gaps(tile: Floats, centers: Floats, j: int) -> Lanes:
    d = centers.shape[1]
    product = squares = broadcast(0.0)
    for f in range(d):
        x, c = load(tile, f * LANES), item(centers, j * d + f)
        product += where(x == x, x * c, 0.0)
        squares += where(x == x, c * c, 0.0)
    return where(squares == 0.0, 1.0, maximum(1.0 - product / sqrt(squares), 0.0))


@kernel
def measure_span(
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
    """Each row's distance to its own centre. Returns their weighted cost."""
    tile, center_tile, cost = aligned(buffer), aligned(center_buffer), broadcast(0.0)
    for at in range(start, end, LANES):
        fill_from(tile, X, picks, at, end)
        for lane in range(PICKS):
            put(picks, lane, item(labels, item(picks, lane)))
        fill(center_tile, centers, picks, None)
        costs = broadcast(0.0)
        for f in range(X.shape[1]):
            costs += term(load(tile, f * LANES) - load(center_tile, f * LANES), manhattan)
        store(distances, at, costs if manhattan else sqrt(costs))
        cost += costs * masked_load(weights, at, end - at, 0.0)
    return float(reduce_add(cost))


@reordering_kernel
def mean_distances(
    rows: Floats,
    codes: Positions,
    columns: Singles,
    shares: Singles,
    anchors: Floats,
    bounds: Positions,
    manhattan: bool,
    offsets: Singles,
    tile: Singles,
    sums: Singles,
    means: Floats,
    within: Floats,
    between: Floats,
) -> None:
    """Fill in each row's mean distance to its own cluster, and to the nearest other."""
    for code in range(len(anchors)):
        if bounds[code] == bounds[code + 1]:
            continue
        for i in range(len(rows)):
            means[i] = 0.0
            for f in range(rows.shape[1]):
                offsets[i, f] = rows[i, f] - anchors[code, f]
        for start in range(bounds[code], bounds[code + 1], TILE):
            count = min(TILE, bounds[code + 1] - start)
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
            if codes[i] == code:
                within[i] = means[i]
            else:
                between[i] = min(between[i], means[i])

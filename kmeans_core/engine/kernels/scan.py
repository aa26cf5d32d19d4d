"""The exact distance from every row to every centre."""

import numpy as np

from kmeans_core.engine.kernels.compiling import inline, kernel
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
    maximum,
    minimum,
    sqrt,
    store,
    where,
)
from kmeans_core.engine.kernels.tiles import (
    exact_costs,
    fill_from,
    normalise,
)
from kmeans_core.engine.options import Floats, Labels


@kernel
def scan_span(
    X: Floats,
    centers: Floats,
    manhattan: bool,
    cosine: bool,
    tie: float,
    slots: Labels,
    slot_costs: Floats,
    offsets: Floats,
    start: int,
    end: int,
    tile_buffer: Floats,
    picks: Labels,
    cost_buffer: Floats,
    labels: Labels,
    distances: Floats,
    second_labels: Labels,
    second_distances: Floats,
) -> None:
    """Each category adds a cost that is looked up: `slot_costs[centre, slots[category, row]]`.

    `offsets`, unless empty, are added to the costs to choose centres by, but not to the distances.
    """
    tile, costs, k = aligned(tile_buffer), aligned(cost_buffer), len(centers)
    for at in range(start, end, LANES):
        fill_from(tile, X, picks, at, end)
        sums = broadcast(0.0)
        for f in range(X.shape[1]):
            sums += load(tile, f * LANES) * 0.0
        gappy = sums != sums
        if cosine:
            _cosine_costs(tile, centers, gappy, costs)
        least = broadcast(np.inf)
        for j in range(k):
            if not cosine:
                cost = exact_costs(tile, centers, j, manhattan, bitmask(gappy) != 0)
                for category in range(len(slots)):
                    cost += gather(slot_costs[j], slots, category * slots.shape[1] + at)
                store(costs, j * LANES, cost)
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

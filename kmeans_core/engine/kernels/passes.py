"""Passes over the rows before a run: checking and scaling them, and drawing start centres."""

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.kernels import Floats, Labels
from kmeans_core.engine.kernels.compiler import inline, kernel
from kmeans_core.engine.kernels.distances import add_term, load_tile_from, normalise
from kmeans_core.engine.kernels.lanes import (
    LANES,
    Lanes,
    aligned,
    bitmask,
    broadcast,
    item,
    load,
    masked_load,
    minimum,
    put,
    reduce_add,
    store,
    view,
    where,
)


@kernel
def max_abs_in(X: Floats, start: int, end: int) -> float:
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
    """Write these rows at length 1 to `units`, and flag in `zero` those that are all zeros."""
    tile, d = aligned(buffer), X.shape[1]
    for at in range(start, end, LANES):
        load_tile_from(tile, X, picks, at, end)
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
    """X @ by. BLAS rounds differently by row position, and a model must reproduce its fit."""
    for row in range(len(X)):
        for column in range(by.shape[1]):
            product[row, column] = 0.0
        for inner in range(len(by)):
            value = X[row, inner]
            for column in range(by.shape[1]):
                product[row, column] += value * by[inner, column]


BLOCK = 256  # rows per block, whose odds are summed; every span of rows starts on a multiple of it


@kernel
def costs_with_candidates(
    X: Floats,
    weights: Floats,
    start: int,
    end: int,
    centers: Floats,
    group_size: int,
    current: int,
    manhattan: bool,
    by_weight: bool,
    costs: Floats,
    odds: Floats,
    buffer: Floats,
    picks: Labels,
) -> None:
    """What each row would cost with each candidate added, and each block's odds of being drawn.

    A candidate is `group_size` centres. `costs[current]` holds the costs so far, if current >= 0.
    """
    tile, length = aligned(buffer), costs.shape[1]
    candidates = len(centers) // group_size if group_size else 1
    for at in range(start, end, LANES):
        if group_size:
            load_tile_from(tile, X, picks, at, end)
        before = broadcast(np.inf) if current < 0 else load(costs, current * length + at)
        shares = masked_load(weights, at, end - at, 0.0)
        for candidate in range(candidates):
            after = before
            for j in range(candidate * group_size, (candidate + 1) * group_size):
                after = minimum(_costs_to(tile, centers, j, manhattan), after)
            store(costs, candidate * length + at, after)
            chance = reduce_add(where(after == 0.0, 0.0, shares) if by_weight else shares * after)
            odds[candidate, at // BLOCK] = chance + (
                odds[candidate, at // BLOCK] if at % BLOCK else 0.0
            )


@inline
def _costs_to(tile: Floats, centers: Floats, j: int, manhattan: bool) -> Lanes:
    """The tile's costs at centre j, in two independent sums to hide the latency of addition."""
    d = centers.shape[1]
    even = odd = broadcast(0.0)
    for f in range(0, d - 1, 2):
        even = add_term(even, load(tile, f * LANES) - item(centers, j * d + f), manhattan)
        odd = add_term(odd, load(tile, (f + 1) * LANES) - item(centers, j * d + f + 1), manhattan)
    if d % 2:
        even = add_term(even, load(tile, (d - 1) * LANES) - item(centers, j * d + d - 1), manhattan)
    return even + odd


@kernel
def draw_rows(
    X: Floats,
    weights: Floats,
    costs: Floats,
    cumulative_odds: Floats,
    uniforms: Floats,
    manhattan: bool,
    by_weight: bool,
    sequential: bool,
    drawn: Labels,
) -> int:
    """Draw rows until `drawn` is full or `uniforms`, pairs of random numbers, run out.

    If `sequential`, each row drawn is a centre for the draws after it. That is done by rejection
    sampling, with no new pass over the rows: a draw at the old odds is kept with the chance
    new cost / old cost, which gives exactly the new odds.
    """
    count = 0
    for attempt in range(len(uniforms)):
        row = _row_at(uniforms[attempt, 0], weights, costs, cumulative_odds, by_weight)
        limit = 0.0 if by_weight else uniforms[attempt, 1] * costs[row]
        earlier = 0 if sequential else count
        while earlier < count and _cost(X, row, drawn[earlier], manhattan) > limit:
            earlier += 1
        if earlier == count:
            drawn[count] = row
            count += 1
            if count == len(drawn):
                break
    return count


@inline
def _row_at(
    share: float, weights: Floats, costs: Floats, cumulative_odds: Floats, by_weight: bool
) -> int:
    """The row at this share of the cumulative odds. Finds its block, then the row in the block."""
    whole, block, last = cumulative_odds[-1], 0, len(cumulative_odds) - 1
    while block < last:
        middle = (block + last) >> 1
        if cumulative_odds[middle] > share * whole or cumulative_odds[middle] == whole:
            last = middle
        else:
            block = middle + 1
    left, row = share * whole - (cumulative_odds[block - 1] if block else 0.0), 0
    for i in range(block * BLOCK, min((block + 1) * BLOCK, len(weights))):
        weight, cost = weights[i], costs[i]
        if weight > 0 and cost > 0:
            row = i
            left -= weight if by_weight else weight * cost
            if left < 0:
                break
    return row


@inline
def _cost(X: Floats, a: int, b: int, manhattan: bool) -> float:
    cost = 0.0
    for f in range(X.shape[1]):
        difference = X[a, f] - X[b, f]
        cost += abs(difference) if manhattan else difference * difference
    return cost

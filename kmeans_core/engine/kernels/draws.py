"""What each row costs, and draws at those odds: for start centres, and for a coreset."""

import numpy as np

from kmeans_core.engine.kernels.compiling import inline, kernel
from kmeans_core.engine.kernels.lanes import (
    LANES,
    Lanes,
    aligned,
    broadcast,
    item,
    load,
    masked_load,
    minimum,
    put,
    reduce_add,
    store,
    where,
)
from kmeans_core.engine.kernels.tiles import fill_from, grow
from kmeans_core.engine.options import Floats, Labels

BLOCK = 256  # rows whose odds are added up; every span of rows starts on a multiple of it


@kernel
def price_span(
    X: Floats,
    weights: Floats,
    start: int,
    end: int,
    centers: Floats,
    together: int,
    current: int,
    manhattan: bool,
    flat: bool,
    costs: Floats,
    odds: Floats,
    buffer: Floats,
    picks: Labels,
) -> None:
    """What each row would cost with each option added, and each block's odds of being drawn.

    An option is `together` centres. `costs[current]` holds the costs so far, unless it is -1.
    """
    tile, length = aligned(buffer), costs.shape[1]
    options = len(centers) // together if together else 1
    for at in range(start, end, LANES):
        if together:
            fill_from(tile, X, picks, at, end)
        before = broadcast(np.inf) if current < 0 else load(costs, current * length + at)
        shares = masked_load(weights, at, end - at, 0.0)
        for option in range(options):
            after = before
            for j in range(option * together, (option + 1) * together):
                after = minimum(_costs_to(tile, centers, j, manhattan), after)
            store(costs, option * length + at, after)
            chance = reduce_add(where(after == 0.0, 0.0, shares) if flat else shares * after)
            odds[option, at // BLOCK] = chance + (odds[option, at // BLOCK] if at % BLOCK else 0.0)


@inline
def _costs_to(tile: Floats, centers: Floats, j: int, manhattan: bool) -> Lanes:
    """Two sums at once, as each addition has to wait for the one before."""
    d = centers.shape[1]
    even = odd = broadcast(0.0)
    for f in range(0, d - 1, 2):
        even = grow(even, load(tile, f * LANES) - item(centers, j * d + f), manhattan)
        odd = grow(odd, load(tile, (f + 1) * LANES) - item(centers, j * d + f + 1), manhattan)
    if d % 2:
        even = grow(even, load(tile, (d - 1) * LANES) - item(centers, j * d + d - 1), manhattan)
    return even + odd


@kernel
def draw_rows(
    X: Floats,
    weights: Floats,
    costs: Floats,
    running_odds: Floats,
    uniforms: Floats,
    manhattan: bool,
    flat: bool,
    in_turn: bool,
    drawn: Labels,
) -> int:
    """Draw rows until `drawn` is full or `uniforms`, pairs of random numbers, run out.

    `in_turn`, each row drawn is a centre for the draws after it. Rather than price all the rows
    again, a draw at the old odds is kept with the chance new cost / old cost, which gives exactly
    the new odds.
    """
    count = 0
    for attempt in range(len(uniforms)):
        row = _row_at(uniforms[attempt, 0], weights, costs, running_odds, flat)
        limit = 0.0 if flat else uniforms[attempt, 1] * costs[row]
        earlier = 0 if in_turn else count
        while earlier < count and _cost(X, row, drawn[earlier], manhattan) > limit:
            earlier += 1
        if earlier == count:
            drawn[count] = row
            count += 1
            if count == len(drawn):
                break
    return count


@inline
def _row_at(share: float, weights: Floats, costs: Floats, running_odds: Floats, flat: bool) -> int:
    """The row at this share of all the odds: first its block, then the row within the block."""
    whole, block, last = running_odds[-1], 0, len(running_odds) - 1
    while block < last:
        middle = (block + last) >> 1
        if running_odds[middle] > share * whole or running_odds[middle] == whole:
            last = middle
        else:
            block = middle + 1
    left, row = share * whole - (running_odds[block - 1] if block else 0.0), 0
    for i in range(block * BLOCK, min((block + 1) * BLOCK, len(weights))):
        weight, cost = weights[i], costs[i]
        if weight > 0 and cost > 0:
            row = i
            left -= weight if flat else weight * cost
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


@kernel
def draw_coreset(
    weights: Floats,
    labels: Labels,
    distances: Floats,
    manhattan: bool,
    rate: float,
    floors: Floats,
    marks: Floats,
    picks: Labels,
    new_weights: Floats,
) -> int:
    """Lay the rows end to end, each as long as its odds, and take those that a mark falls on."""
    count = passed = 0
    end = 0.0
    for i in range(len(weights)):
        cost = item(distances, i) * (1.0 if manhattan else item(distances, i))
        odds = rate * cost + item(floors, item(labels, i))
        end += item(weights, i) * odds
        hits = 0
        while item(marks, passed + hits) < end:
            hits += 1
        if hits:
            put(picks, count, i)
            # A row that could not have been missed stands for itself alone.
            put(new_weights, count, weights[i] if weights[i] * odds >= 2 else hits / odds)
            count, passed = count + 1, passed + hits
    return count

"""Choosing start centres."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from kmeans_core.engine.compiling import kernel
from kmeans_core.engine.lanes import (
    LANES,
    aligned,
    item,
    load,
    load_some,
    lower,
    spread,
    store,
    total,
    where,
)
from kmeans_core.engine.options import Floats, Init, Labels
from kmeans_core.engine.rows import BLOCK, Rows, over_spans
from kmeans_core.engine.tiles import PICKS, count_from, exact_costs, fill, tile_size
from kmeans_core.progress import Progress, silent


def uniform_centers(X: Floats, weights: Floats, count: int, random: Generator) -> Floats:
    """Anywhere in the box around the rows that count."""
    live = X if weights.all() else X[weights > 0]
    low, high = _extreme(np.minimum, live), _extreme(np.maximum, live)
    shares = random.random((count, X.shape[1]))
    return np.asarray(np.clip(low * (1 - shares) + high * shares, low, high))


def _extreme(choose: np.ufunc, X: Floats) -> Floats:
    """Of each column. NumPy is slow over short rows, so 64 are laid end to end first."""
    whole, d = len(X) // 64 * 64, X.shape[1]
    if whole:
        X = np.vstack([choose.reduce(X[:whole].reshape(-1, 64 * d)).reshape(64, d), X[whole:]])
    return np.asarray(choose.reduce(X))


def pick_rows(
    rows: Rows,
    count: int,
    init: Init,
    random: Generator | None,
    given: Floats | None = None,
    progress: Progress = silent,
) -> NDArray[np.int32]:
    """The numbers of `count` more rows to serve as centres, beside those given.

    Each row keeps its cost to the nearest centre so far. `random` draws by weight among the rows
    that cost anything, `k-means++` by weight times cost (Arthur and Vassilvitskii, 2007), and its
    greedy form keeps the best of several such draws.
    """
    X, weights, (n, d) = rows.X, rows.weights, rows.X.shape
    known = 0 if given is None else len(given)
    tries = 2 + int(math.log(known + count)) if init == "greedy-k-means++" else 1
    draws = np.zeros((count, tries)) if random is None else random.random((count, tries))
    blocks = -(-n // BLOCK)
    costs, odds = np.empty((tries, blocks * BLOCK)), np.empty((tries, blocks))
    picks, drawn, points = (
        np.empty(count, np.int32),
        np.empty(tries, np.int32),
        np.empty((tries, d)),
    )
    flat, origin, manhattan = init == "random", rows.origin, rows.manhattan

    def price(centers: Floats, together: int, best: int, flat: bool) -> None:
        def work(start: int, end: int) -> None:
            scratch = np.empty(tile_size(d)), np.empty(PICKS, np.int32), origin
            options = together, best, manhattan, flat
            _price(X, weights, start, end, centers, *options, costs, odds, *scratch)

        over_spans(work, n, d * (1 + len(centers) // 2), lambda _: progress(pick / count))

    pick = best = 0
    price(points[:0] if given is None else given, known, -1, flat or not known)
    for pick in range(count):
        progress(pick / count)
        first = not known and not pick
        trying = 1 if first else tries
        if init == "farthest" and not first:
            drawn[0] = (costs[0, :n] if weights.all() else costs[0, :n] * (weights > 0)).argmax()
            points[0] = X[drawn[0]]
        else:
            _draw(X, weights, costs[best], odds[best], flat or first, draws[pick], drawn, points)
        if trying > 1 or pick < count - 1:
            price(points[:trying], 1, best, flat)
            best = int(odds.sum(axis=1).argmin()) if trying > 1 else 0
        picks[pick] = drawn[best]
    return picks


@kernel
def _price(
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
    origin: Floats,
) -> None:
    """What each row would cost with each option added, and each block's odds of being drawn.

    An option is `together` centres. `costs[current]` holds the costs so far, unless it is -1.
    """
    tile, length = aligned(buffer), costs.shape[1]
    options = len(centers) // together if together else 1
    for at in range(start, end, LANES):
        if together:
            count_from(picks, at, end)
            fill(tile, X, picks, np.int64(0), origin)
        before = spread(np.inf) if current < 0 else load(costs, current * length + at)
        shares = load_some(weights, at, end - at, 0.0)
        for option in range(options):
            after = before
            for j in range(option * together, (option + 1) * together):
                after = lower(exact_costs(tile, centers, j, manhattan), after)
            store(costs, option * length + at, after)
            chance = total(where(after == 0.0, 0.0, shares) if flat else shares * after)
            odds[option, at // BLOCK] = chance + (odds[option, at // BLOCK] if at % BLOCK else 0.0)


@kernel
def _draw(
    X: Floats,
    weights: Floats,
    costs: Floats,
    odds: Floats,
    flat: bool,
    draws: Floats,
    drawn: Labels,
    points: Floats,
) -> None:
    """One row for each of `draws` (0 to 1): first its block, then the row within the block."""
    whole = 0.0
    for block in range(len(odds)):
        whole += odds[block]
    for option in range(len(draws)):
        left, chosen = draws[option] * whole, 0
        for block in range(len(odds)):
            if odds[block] > 0:
                chosen = block
                if left < odds[block]:
                    break
                left -= odds[block]
        drawn[option] = 0
        for i in range(chosen * BLOCK, min((chosen + 1) * BLOCK, len(X))):
            if item(weights, i) > 0 and item(costs, i) > 0:
                drawn[option] = i
                left -= item(weights, i) * (1.0 if flat else item(costs, i))
                if left < 0:
                    break
        for f in range(X.shape[1]):
            points[option, f] = X[drawn[option], f]

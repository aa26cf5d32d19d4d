"""Each row's two nearest centres."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core.engine import checks
from kmeans_core.engine.compiling import inline, kernel
from kmeans_core.engine.lanes import (
    LANES,
    Lanes,
    aligned,
    bits,
    higher,
    item,
    load,
    lower,
    root,
    spread,
    store,
    where,
)
from kmeans_core.engine.options import METRICS, Floats, Labels, Metric, check_option
from kmeans_core.engine.rows import exponent_for, frozen, over_spans, scaled, unit_rows
from kmeans_core.engine.tiles import (
    exact_costs,
    fill_from,
    normalise,
    tile_scratch,
    tile_size,
)

EUCLIDEAN, MANHATTAN, COSINE = range(3)  # as in METRICS


class Nearest(NamedTuple):
    """Distances are in the metric. With one centre, `second` is -1 and infinitely far."""

    labels: Labels
    distances: Floats
    second: Labels
    second_distances: Floats


def nearest_two(
    X: ArrayLike, centers: ArrayLike, *, metric: Metric = "euclidean", tie: float = 0.0
) -> Nearest:
    """The nearest and next nearest of `centers` (k, d) for each row of X (n, d).

    NaN cells are skipped. The lowest number wins among costs within `tie` of the least: a share
    of it, or under cosine an amount.
    """
    check_option("metric", metric, METRICS)
    rows = checks.as_matrix(X)
    points = checks.as_centers(centers, rows.shape[1])
    if metric == "cosine":
        return scan(rows, unit_rows(points)[0], metric, tie)
    largest = float(np.abs(points).max()) or float(np.fmax.reduce(np.abs(rows), axis=None))
    # Only a size whose square is at risk is worth a copy.
    exponent = 0 if 1e-60 < largest < 1e60 or not math.isfinite(largest) else exponent_for(largest)
    found = scan(scaled(rows, exponent), scaled(points, exponent), metric, tie)
    return found._replace(
        distances=scaled(found.distances, -exponent),
        second_distances=scaled(found.second_distances, -exponent),
    )


def scan(X: Floats, centers: Floats, metric: Metric, tie: float = 0.0) -> Nearest:
    """`nearest_two` of input that is known to be sound. Under cosine, centres are unit or zero."""
    (n, d), k, room = X.shape, len(centers), len(X) + LANES
    found = np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32), np.empty(room)
    given = frozen(X), frozen(centers), METRICS.index(metric), float(tie)

    def work(start: int, end: int) -> None:
        _scan(*given, start, end, *tile_scratch(d), np.empty(tile_size(k)), *found)

    over_spans(work, n, (d + 3) * (2 + k // 4))
    return Nearest(found[0][:n], found[1][:n], found[2][:n], found[3][:n])


@kernel
def _scan(
    X: Floats,
    centers: Floats,
    metric: int,
    tie: float,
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
    tile, costs, k = aligned(tile_buffer), aligned(cost_buffer), len(centers)
    for at in range(start, end, LANES):
        fill_from(tile, X, picks, at, end)
        sums = spread(0.0)
        for f in range(X.shape[1]):
            sums += load(tile, f * LANES) * 0.0
        gappy = sums != sums
        if metric == COSINE:
            _cosine_costs(tile, centers, gappy, costs)
        least = spread(np.inf)
        for j in range(k):
            if metric != COSINE:
                cost = exact_costs(tile, centers, j, metric == MANHATTAN, bits(gappy) != 0)
                store(costs, j * LANES, cost)
            least = lower(load(costs, j * LANES), least)
        limit = least + tie if metric == COSINE else least * (1 + tie)
        label = second = spread(-1.0)
        best = following = spread(np.inf)
        for j in range(k):
            cost = load(costs, j * LANES)
            wins = (cost <= limit) & (label < 0.0)
            label, best = where(wins, j, label), where(wins, cost, best)
            cost = where(wins, np.inf, cost)
            second, following = where(cost < following, j, second), lower(cost, following)
        store(labels, at, label)
        store(second_labels, at, second)
        store(distances, at, root(best) if metric == EUCLIDEAN else best)
        store(second_distances, at, root(following) if metric == EUCLIDEAN else following)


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
            cost = spread(1.0)
        elif bits(gappy):
            cost = where(gappy, _cost_with_gaps(tile, centers, j), cost)
        store(costs, j * LANES, where(zero, 1.0, cost))


@inline
def _cost_with_gaps(tile: Floats, centers: Floats, j: int) -> Lanes:
    d = centers.shape[1]
    product = squares = spread(0.0)
    for f in range(d):
        x, c = load(tile, f * LANES), item(centers, j * d + f)
        product += where(x == x, x * c, 0.0)
        squares += where(x == x, c * c, 0.0)
    return where(squares == 0.0, 1.0, higher(1.0 - product / root(squares), 0.0))

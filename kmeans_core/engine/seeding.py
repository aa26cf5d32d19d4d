"""Choosing start centres."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from kmeans_core.engine import reference
from kmeans_core.engine.inputs import Init, ScaledRows, map_spans, read_only
from kmeans_core.engine.kernels import Floats, Labels
from kmeans_core.engine.kernels.compiler import kernel_or_python, runs_uncompiled
from kmeans_core.engine.kernels.distances import tile_scratch
from kmeans_core.engine.kernels.passes import BLOCK, costs_with_candidates, draw_rows
from kmeans_core.engine.points import Picks
from kmeans_core.progress import Progress, silent


def uniform_centers(
    X: Floats, weights: Floats, count: int, random: Generator, order: Picks = slice(None)
) -> Floats:
    """Centres uniform in the bounding box of rows with weight. Columns are drawn in `order`."""
    counted = X if weights.all() else X[weights > 0]
    low, high = _extreme(np.minimum, counted), _extreme(np.maximum, counted)
    shares = np.empty((count, X.shape[1]))
    shares[:, order] = random.random(shares.shape)
    return np.asarray(np.clip(low * (1 - shares) + high * shares, low, high))


def _extreme(choose: np.ufunc, X: Floats) -> Floats:
    """Each column's minimum or maximum. NumPy is slow on short rows, so 64 are joined into one."""
    whole, d = len(X) // 64 * 64, X.shape[1]
    if whole:
        X = np.vstack([choose.reduce(X[:whole].reshape(-1, 64 * d)).reshape(64, d), X[whole:]])
    return np.asarray(choose.reduce(X))


def pick_rows(
    rows: ScaledRows,
    count: int,
    init: Init,
    random: Generator,
    given: Floats | None = None,
    progress: Progress = silent,
) -> Labels:
    """The indices of `count` rows to serve as centres, in addition to the `given` centres.

    `random` draws by weight among the rows that differ from every centre, `k-means++` by weight
    times cost (Arthur and Vassilvitskii, 2007), and its greedy form keeps the best of several
    such draws. The first centre of all is always drawn by weight.
    """
    picks, done = np.empty(count, np.int32), 0
    known = rows.X[:0] if given is None else given
    tries = greedy_tries(len(known) + count) if init == "greedy-k-means++" else 1
    nearest = NearestCosts(rows, tries, lambda _: progress(done / max(count, 1)))
    nearest.add(known, by_weight=init == "random" or given is None)
    while done < count:
        progress(done / count)
        if given is None and not done and init != "random":
            new = nearest.draw(1, random)
        elif init == "farthest":
            new = np.array([nearest.costliest()])
        elif init == "greedy-k-means++":
            candidates = nearest.draw(tries, random, sequential=False)
            picks[done] = candidates[nearest.add_best(rows.X.take(candidates, 0))]
            done += 1
            continue
        else:
            new = nearest.draw(count - done, random)
        picks[done : done + len(new)] = new
        done += len(new)
        if done < count:
            nearest.add(rows.X.take(new, 0), by_weight=init == "random")
    return picks


def greedy_tries(k: int) -> int:
    """How many draws greedy k-means++ makes for each pick, as in scikit-learn."""
    return 2 + int(math.log(k))


def pick_odds(rows: ScaledRows, start: Floats, init: Init) -> Iterator[Floats]:
    """For each centre of `start` in turn, each row's chance of being drawn for it.

    For greedy k-means++ these are the odds of each of its draws.
    """
    centers, nearest = rows.scale_centers(start), NearestCosts(rows, 1, silent)
    nearest.add(centers[:0], by_weight=True)
    for pick in range(len(centers)):
        if pick and init == "farthest":
            yield (np.arange(len(rows.X)) == nearest.costliest()).astype(float)
        else:
            yield nearest.chances()
        nearest.add(centers[pick : pick + 1], by_weight=init == "random")


class NearestCosts:
    """Each row's cost at the nearest centre so far, and the total odds of each block of rows.

    There is room for several candidate centres, of which `add_best` keeps one.
    """

    def __init__(self, rows: ScaledRows, candidates: int, progress: Progress) -> None:
        blocks = -(-len(rows.X) // BLOCK)
        self._costs = np.empty((candidates, blocks * BLOCK))
        self._odds = np.empty((candidates, blocks))
        self._rows, self._progress = rows, progress
        self._current = -1  # the candidate that was kept; -1 before any centre is added
        self._by_weight = False

    def add(self, centers: Floats, by_weight: bool = False) -> None:
        """Add centres. With `by_weight`, odds are the weights, but 0 for rows at a centre."""
        self._add_candidates(centers, len(centers), by_weight)
        self._current = 0

    def add_best(self, candidates: Floats) -> int:
        """Add the candidate that lowers the cost most, and return its index."""
        self._add_candidates(candidates, 1, False)
        self._current = int(reference.cheapest(np.add.reduce(self._odds, axis=1)))
        return self._current

    def chances(self) -> Floats:
        """The odds that `draw` uses, row by row, scaled to add up to 1."""
        weights = self._rows.weights
        costs = self._costs[self._current, : len(weights)]
        odds = weights * (costs > 0 if self._by_weight else costs)
        return np.asarray(odds / (odds.sum() or 1.0))

    def costliest(self) -> int:
        weights = self._rows.weights
        return reference.costliest(self._costs[self._current, : len(weights)], weights)

    def draw(self, count: int, random: Generator, sequential: bool = True) -> Labels:
        """The indices of `count` rows, drawn at the current odds.

        If `sequential`, each row drawn is a centre for the draws after it. Some draws are then
        rejected, so fewer rows may come back, but always at least one.
        """
        rows, costs, odds = self._rows, self._costs[self._current], self._odds[self._current]
        spare_draws = len(odds) // 2 if sequential else 0
        uniforms = random.random((4 * count + spare_draws, 2))
        options, drawn = (rows.manhattan, self._by_weight, sequential), np.empty(count, np.int32)
        draw, cumulative = kernel_or_python(draw_rows, count * BLOCK), np.add.accumulate(odds)
        return drawn[: draw(rows.X, rows.weights, costs, cumulative, uniforms, *options, drawn)]

    def _add_candidates(self, centers: Floats, group_size: int, by_weight: bool) -> None:
        """Work out the costs and odds with each candidate, a group of `group_size` centres."""
        rows, (n, d), self._by_weight = self._rows, self._rows.X.shape, by_weight
        if runs_uncompiled(n * centers.size, self._progress):
            self._add_uncompiled(centers, group_size)
            return
        given = read_only(centers), group_size, self._current, rows.manhattan, by_weight
        X, weights, results = rows.X, rows.weights, (self._costs, self._odds)

        def work(start: int, end: int) -> None:
            costs_with_candidates(X, weights, start, end, *given, *results, *tile_scratch(d))

        map_spans(work, n, d * (3 + len(centers)) // 4 if len(centers) else 0, self._progress)

    def _add_uncompiled(self, centers: Floats, group_size: int) -> None:
        rows, n = self._rows, len(self._rows.X)
        count = len(centers) // group_size if group_size else 1
        added = reference.costs(rows.X, centers, rows.geometry).T.reshape(count, group_size, n)
        before = self._costs[self._current, :n] if self._current >= 0 else np.inf
        costs = np.minimum(added.min(axis=1, initial=np.inf), before)
        self._costs[:count, :n], self._costs[:count, n:] = costs, 0
        odds = rows.weights * (costs > 0 if self._by_weight else costs)
        self._odds[:count] = np.add.reduceat(odds, np.arange(0, n, BLOCK), axis=1)

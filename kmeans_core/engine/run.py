"""One run of Lloyd's algorithm on a matrix of numbers, and numbering its clusters by size.

The run is the compiled loop of `kernels/loop.py` or, until that is compiled, the general loop.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine import reference
from kmeans_core.engine.inputs import ScaledRows, map_spans, read_only
from kmeans_core.engine.iteration import Assignment, Lloyd, LloydRule, Stop, size_order
from kmeans_core.engine.kernels import Floats, Labels, loop
from kmeans_core.engine.kernels.compiler import runs_uncompiled, wait_for_compiler
from kmeans_core.engine.kernels.distances import distances_to_assigned, tile_scratch, tile_size
from kmeans_core.engine.kernels.lanes import LANES
from kmeans_core.engine.kernels.state import (
    CLAIMS,
    GROUP,
    STATUS,
    STOPPED,
    Counters,
    Sizes,
    memory_size,
)
from kmeans_core.engine.kernels.update import tally_size
from kmeans_core.engine.nearest import scan
from kmeans_core.engine.points import Points
from kmeans_core.engine.seeding import NearestCosts
from kmeans_core.progress import Progress, part, silent
from kmeans_core.threads import free_threads, run_parallel

STOPS: tuple[Stop, ...] = ("settled", "tol", "max_iter", "cycle")  # by the compiled loop's outcome
MAX_CHUNKS = 64  # the most chunks into which the rows are divided for the threads
WORTH_SHARING = 2_500_000  # Less work than this in a pass is not worth a second thread.
MAX_RENUMBERINGS = 20

_LLOYDS: WeakKeyDictionary[ScaledRows, Lloyd] = WeakKeyDictionary()  # reused across runs
_UNSORTED = np.empty((0, 0), np.int32)


@dataclass(eq=False, slots=True)
class LloydRun:
    """A finished run, in the units of `rows`."""

    rows: ScaledRows
    rule: LloydRule
    labels: Labels
    stop: Stop
    path: Floats  # (n_iter + 1, k, d): the centres of each step
    changes: Floats  # (n_iter, 2): each update's fall in cost, and the weight that it reassigned
    running_cost: float  # as the loop tracked it; accurate to 9 digits only if `tol` is set
    # Gives each cluster's weight, and the rows that may be equally near two centres.
    sizes_and_ties: Callable[[], tuple[Floats, Labels]]
    _measured: tuple[Floats, float] | None = None

    @property
    def centers(self) -> Floats:
        return np.asarray(self.path[-1])

    @property
    def n_iter(self) -> int:
        return len(self.changes)

    @property
    def distances(self) -> Floats:
        return self._measure()[0]

    @property
    def cost(self) -> float:
        return self._measure()[1]

    def _measure(self) -> tuple[Floats, float]:
        # Python 3.11's `cached_property` would make runs on other threads wait for this one.
        self._measured = self._measured or _distances_and_cost(self.rows, self.centers, self.labels)
        return self._measured


def run_lloyd(
    rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress = silent
) -> LloydRun:
    progress(0.0)
    if rule.median or rows.metric.directional:
        wait_for_compiler(progress)
    elif runs_uncompiled(len(rows.X) * start.size, progress):
        return _run_uncompiled(rows, start, rule, progress)
    return _run_compiled(rows, start, rule, progress)


def pass_work(X: Floats, k: int) -> int:
    """Roughly the operations needed to assign every row once."""
    return (X.size + 2 * len(X)) * (k + 16)


def _run_compiled(rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress) -> LloydRun:
    """Lay out the compiled loop's memory, and call it until it stops."""
    (n, d), k, manhattan = rows.X.shape, len(start), rows.manhattan
    has_pivots, chunk_rows = rule.median or manhattan, _chunk_rows(rows.X, k)
    order = rows.sorted_order(lambda _: progress(0.0)) if has_pivots else _UNSORTED
    chunks = -(-n // chunk_rows)
    threads = 1 if chunks == 1 else min(free_threads(), chunks)

    capacity = 2 + min(rule.max_iter, 300, 100_000 // (k * d))
    path, changes = np.empty((capacity, k, d)), np.empty((capacity, 2))
    path[0] = start
    labels = np.empty(-(-n // GROUP) * GROUP, np.int32)
    sizes = n, d, k, chunks, tally_size(d, has_pivots), tile_size(d)
    state = np.zeros(memory_size(changes, labels, sizes, threads)), labels, sizes
    status, counters = np.zeros(1, STATUS), np.zeros(CLAIMS + max(chunks, k), np.int64)
    may_cycle = rule.median != manhattan or len(rule.averaged) > 0
    options = manhattan, rows.metric.directional, rule.median, may_cycle
    limits = min(rule.max_iter, 2**62), rule.tol, rule.momentum, chunk_rows
    loop.begin(*state, status, path[0], options + limits)

    inputs = (*state, status, rows.X, rows.weights, order, rule.averaged)
    sizes_and_ties = partial(_sizes_and_ties, *state)
    while True:
        iterate = partial(loop.iterate, *inputs, path, changes, counters)
        outcome = iterate(0, 1) if threads == 1 else _on_threads(iterate, counters, threads)
        steps = int(status["steps"][0])
        if outcome < len(STOPS):
            break
        share = max(steps / max(rule.max_iter, 1), steps / (steps + 50))
        progress(share)
        if outcome == loop.EMPTY:
            _reseed(rows, path[steps + 1], sizes_and_ties()[0] == 0, part(progress, share, share))
            status["reseeded"] = True
        elif outcome == loop.COST_UNSURE:
            cost = _distances_and_cost(rows, path[steps], labels[:n])[1]
            status["cost"] = status["peak_cost"] = cost
        elif outcome == loop.HISTORY_FULL:
            path, changes = np.concatenate([path, path]), np.concatenate([changes, changes])
    history, cost = (path[: steps + 1], changes[1 : steps + 1]), float(status["cost"][0])
    return LloydRun(rows, rule, labels[:n], STOPS[outcome], *history, cost, sizes_and_ties)


def _chunk_rows(X: Floats, k: int) -> int:
    """The number of rows per chunk. More chunks balance the load, but each adds k tallies."""
    n, chunks = len(X), 1
    if shares := pass_work(X, k) // WORTH_SHARING:
        chunks = max(1, 2 * min(MAX_CHUNKS // 2, math.isqrt(3 * shares), n // (64 * k)))
    return -(-n // (chunks * GROUP)) * GROUP


def _on_threads(iterate: Callable[[int, int], int], counters: Counters, threads: int) -> int:
    """Run the compiled loop on several threads until it stops or pauses. Returns its outcome."""

    def work(thread: int) -> int:
        try:
            return iterate(thread, threads)
        finally:
            counters[STOPPED] = 1

    counters[STOPPED] = 0
    return run_parallel(work, range(threads))[0]


def _sizes_and_ties(memory: Floats, labels: Labels, sizes: Sizes) -> tuple[Floats, Labels]:
    n, _, k, *_ = sizes
    weights, tied = np.empty(k), np.empty(n, np.int32)
    return weights, tied[: loop.read_sizes_and_ties(memory, labels, sizes, weights, tied)]


def _reseed(
    rows: ScaledRows, centers: Floats, empty: NDArray[np.bool_], progress: Progress
) -> None:
    """Each empty cluster takes the row that is farthest from every centre."""
    nearest, new = NearestCosts(rows, 1, progress), centers[~empty]
    for j in np.flatnonzero(empty):
        nearest.add(new)
        centers[j] = rows.X[nearest.costliest()]
        new = centers[j : j + 1]


def _run_uncompiled(
    rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress
) -> LloydRun:
    """The same run by the general loop, for means under any metric but cosine."""
    lloyd = _LLOYDS.get(rows) or _LLOYDS.setdefault(rows, _UncompiledLloyd(rows))
    fit = lloyd.run(start, rule, progress)
    path = np.array([step.centers for step in fit.history])
    pairs = [(a.cost - b.cost, b.reassigned) for a, b in pairwise(fit.history)]
    changes = np.array(pairs, np.float64).reshape(-1, 2)

    def sizes_and_ties() -> tuple[Floats, Labels]:
        return lloyd.sizes(fit.labels, len(start)), np.arange(len(fit.labels), dtype=np.int32)

    return LloydRun(rows, rule, fit.labels, fit.stop, path, changes, fit.cost, sizes_and_ties)


class _UncompiledLloyd(Lloyd):
    """The general loop in plain NumPy, with means right to the last bit, as the kernel's are.

    Cells and weights are split into their leading 25 bits and a remainder. Products of the leading
    bits add up exactly, and the remainder is too small for its rounding error to matter.
    """

    def __init__(self, rows: ScaledRows) -> None:
        super().__init__(Points.of(np.asfortranarray(rows.X)), rows.weights, rows.metric)
        self._largest = np.abs(rows.X).max()
        weights = rows.weights[:, None]
        w, x = _leading_bits(weights, weights.sum()), _leading_bits(rows.X, self._largest)
        rest = w * (rows.X - x) + (weights - w) * rows.X
        self._terms = np.concatenate([w * x, rest, w, weights - w], axis=1)

    def assign(self, centers: Floats, offsets: Floats | None = None) -> Assignment:
        costs = reference.costs(self.points.numbers, centers, self.metric)
        labels, least = reference.cheapest(costs).astype(np.int32), costs.min(axis=1)
        return Assignment(labels, least ** (1 / self.metric.power), float(self.weights @ least))

    def update(self, old: Floats, labels: Labels, median: bool) -> Floats:
        k, d = old.shape
        sums = (labels == np.arange(k)[:, None]) @ self._terms
        cells, cells_rest = sums[:, :d], sums[:, d:-2]
        weight, weight_rest = sums[:, -2:-1], sums[:, -1:]
        total = np.maximum(weight + weight_rest, 1e-300)
        rough = _leading_bits((cells + cells_rest) / total, self._largest)
        remainder = (cells - rough * weight) + (cells_rest - rough * weight_rest)
        return np.asarray(rough + remainder / total)


def _leading_bits(values: Floats, largest: float) -> Floats:
    """The values rounded to 25 bits below `largest`. Adding a far larger number drops the rest."""
    far_larger = math.ldexp(1.5, math.frexp(largest)[1] + 27)
    return (values + far_larger) - far_larger


def _distances_and_cost(rows: ScaledRows, centers: Floats, labels: Labels) -> tuple[Floats, float]:
    """Each row's distance to the centre of its cluster, and the cost, from direct differences."""
    n, d = rows.X.shape
    if runs_uncompiled(n * centers.size):
        costs = reference.costs(rows.X, centers, rows.geometry)[np.arange(n), labels]
        return costs ** (1 / rows.metric.power), float(rows.weights @ costs)
    distances, centers = np.empty(n + LANES), read_only(centers)

    def work(start: int, end: int) -> float:
        scratch = np.empty(tile_size(d)), *tile_scratch(d)
        where = centers, labels, rows.manhattan
        return distances_to_assigned(rows.X, rows.weights, start, end, *where, distances, *scratch)

    return distances[:n], sum(map_spans(work, n, 2 * d))


class Numbered(NamedTuple):
    """A run whose clusters have new numbers."""

    run: LloydRun
    order: NDArray[np.intp] | slice  # indexes the run's centres in their new order
    labels: Labels
    ties_moved: bool = False  # whether renumbering moved a tied row with a positive weight


def numbered(run: LloydRun) -> Numbered:
    """The run's clusters in `size_order`. A row equally near two goes to the lower number."""
    rows, centers, k = run.rows, run.centers, len(run.centers)
    sizes, tied = run.sizes_and_ties()
    if not len(tied):
        order = size_order(centers, sizes)
        return Numbered(run, order, order.argsort().astype(np.int32).take(run.labels))
    before = clusters = run.labels[tied].astype(np.intp)
    for _ in range(MAX_RENUMBERINGS):  # Tied rows change the sizes as they move.
        order = size_order(centers, sizes)
        placed = order[scan(rows.X[tied], centers[order], rows.geometry).labels]
        if np.array_equal(placed, clusters):
            break
        weights = rows.weights[tied]
        sizes += np.bincount(placed, weights, k) - np.bincount(clusters, weights, k)
        clusters = placed
    numbers = order.argsort().astype(np.int32)
    labels = numbers.take(run.labels)
    labels[tied] = numbers[clusters]
    return Numbered(run, order, labels, bool(rows.weights[tied][clusters != before].any()))

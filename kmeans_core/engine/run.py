"""One run of Lloyd's algorithm on a matrix of numbers, and numbering its clusters by size."""

import math
from abc import ABC, abstractmethod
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
from kmeans_core.engine.kernels.distances import distances_to_own, tile_scratch, tile_size
from kmeans_core.engine.kernels.lanes import LANES
from kmeans_core.engine.kernels.state import GROUP, STATUS, STOPPED, memory_size, new_counters
from kmeans_core.engine.kernels.update import tally_size
from kmeans_core.engine.nearest import scan
from kmeans_core.engine.points import Points
from kmeans_core.engine.seeding import NearestCosts
from kmeans_core.progress import Progress, silent
from kmeans_core.threads import free_threads, run_parallel

STOPS: tuple[Stop, ...] = ("settled", "tol", "max_iter", "cycle")
MAX_CHUNKS = 64
WORTH_SHARING = 2_500_000  # less work than this in a pass is not worth a second thread
MAX_ROUNDS = 20  # of renumbering

_LLOYDS: WeakKeyDictionary[ScaledRows, Lloyd] = WeakKeyDictionary()  # made once for many runs
_UNSORTED = np.empty((0, 0), np.int32)


class LloydRun(ABC):
    """A finished run, in the units of `rows`."""

    rows: ScaledRows
    rule: LloydRule
    labels: Labels
    stop: Stop
    path: Floats  # (n_iter + 1, k, d): the centres of each step
    changes: Floats  # (n_iter, 2): each update's fall in cost, and the weight that it reassigned
    running_cost: float  # as the loop tracked it; only with a `tol` is it sure to 9 digits
    _measured: tuple[Floats, float] | None = None

    @property
    def centers(self) -> Floats:
        return np.asarray(self.path[-1])

    @property
    def n_iter(self) -> int:
        return len(self.changes)

    @property
    def measured(self) -> tuple[Floats, float]:
        """Each row's distance and the cost, from direct differences."""
        self._measured = self._measured or measure(self.rows, self.centers, self.labels)
        return self._measured

    @property
    def cost(self) -> float:
        return self.measured[1]

    @abstractmethod
    def sizes_and_ties(self) -> tuple[Floats, Labels]:
        """Each cluster's weight, and the rows that may be as near another centre as their own."""


def run_lloyd(
    rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress = silent
) -> LloydRun:
    progress(0.0)
    if rule.median or rows.metric.directional:
        wait_for_compiler(progress)
    elif runs_uncompiled(len(rows.X) * start.size, progress):
        return _UncompiledRun(rows, start, rule, progress)
    return _FusedRun(rows, start, rule, progress)


def pass_work(n: int, d: int, k: int) -> int:
    """Roughly the operations needed to assign every row once."""
    return n * (k + 16) * (d + 2)


class _FusedRun(LloydRun):
    """Holds the state of the compiled loop, drives it and reads it out."""

    def __init__(
        self, rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress
    ) -> None:
        (n, d), k, manhattan = rows.X.shape, len(start), rows.manhattan
        self.rows, self.rule = rows, rule
        pivots, chunk_rows = rule.median or manhattan, _chunk_rows(n, d, k)
        order = rows.order(lambda _: progress(0.0)) if pivots else _UNSORTED
        self._inputs = rows.X, rows.weights, order, rule.averaged
        chunks = -(-n // chunk_rows)
        threads = 1 if chunks == 1 else min(free_threads(), chunks)
        capacity = 2 + min(rule.max_iter, 300, 100_000 // (k * d))
        self._path, self._changes = np.empty((capacity, k, d)), np.empty((capacity, 2))
        self._path[0] = start
        self._counters, self._status = new_counters(max(chunks, k)), np.zeros(1, STATUS)
        labels = np.empty(-(-n // GROUP) * GROUP, np.int32)
        sizes = n, d, k, chunks, tally_size(d, pivots), tile_size(d)
        self._state = np.zeros(memory_size(self._changes, labels, sizes, threads)), labels, sizes
        may_cycle = rule.median != manhattan or len(rule.averaged) > 0
        kind = manhattan, rows.metric.directional, rule.median, may_cycle
        options = (*kind, min(rule.max_iter, 2**62), rule.tol, rule.momentum, chunk_rows)
        loop.begin(*self._state, self._status, self._path[0], options)
        self.labels = labels[:n]
        while (outcome := self._iterate(threads)) >= len(STOPS):
            self._handle_pause(outcome, progress)
        steps, self.running_cost = int(self._status["steps"][0]), float(self._status["cost"][0])
        self.stop, self.path = STOPS[outcome], self._path[: steps + 1]
        self.changes = self._changes[1 : steps + 1]

    def sizes_and_ties(self) -> tuple[Floats, Labels]:
        sizes, close = np.empty(self._path.shape[1]), np.empty(len(self.labels), np.int32)
        return sizes, close[: loop.read_sizes_and_ties(*self._state, sizes, close)]

    def _iterate(self, threads: int) -> int:
        counters, history = self._counters, (self._path, self._changes)
        given = (*self._state, self._status, *self._inputs, *history, counters)
        if threads == 1:
            return loop.iterate(*given, 0, 1)

        def work(thread: int) -> int:
            try:
                return loop.iterate(*given, thread, threads)
            finally:
                counters[STOPPED] = 1

        counters[STOPPED] = 0
        return run_parallel(work, range(threads))[0]

    def _handle_pause(self, outcome: int, progress: Progress) -> None:
        """Do what the loop paused for."""
        status = self._status[0]
        steps = int(status["steps"])
        share = max(steps / max(self.rule.max_iter, 1), steps / (steps + 50))
        progress(share)
        if outcome == loop.EMPTY:
            self._reseed(self._path[steps + 1], lambda _: progress(share))
            status["reseeded"] = True
        elif outcome == loop.COST_UNSURE:
            cost = measure(self.rows, self._path[steps], self.labels)[1]
            status["cost"] = status["peak_cost"] = cost
        elif outcome == loop.HISTORY_FULL:
            self._path = np.concatenate([self._path, self._path])
            self._changes = np.concatenate([self._changes, self._changes])

    def _reseed(self, centers: Floats, progress: Progress) -> None:
        """Each empty cluster takes the row that is farthest from every centre."""
        empty = self.sizes_and_ties()[0] == 0
        nearest, new = NearestCosts(self.rows, 1, progress), centers[~empty]
        for j in np.flatnonzero(empty):
            nearest.add(new)
            centers[j] = self.rows.X[nearest.costliest()]
            new = centers[j : j + 1]


class _UncompiledRun(LloydRun):
    """The same run by the general loop, for means under any metric but cosine."""

    def __init__(
        self, rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress
    ) -> None:
        self._lloyd = _LLOYDS.get(rows) or _LLOYDS.setdefault(rows, _UncompiledLloyd(rows))
        fit = self._lloyd.run(start, rule, progress)
        self.rows, self.rule, self.labels = rows, rule, fit.labels
        self.stop, self.running_cost = fit.stop, fit.cost
        self.path = np.array([step.centers for step in fit.history])
        changes = [(a.cost - b.cost, b.reassigned) for a, b in pairwise(fit.history)]
        self.changes = np.array(changes, np.float64).reshape(-1, 2)

    def sizes_and_ties(self) -> tuple[Floats, Labels]:
        every_row = np.arange(len(self.labels), dtype=np.int32)
        return self._lloyd.sizes(self.labels, len(self.centers)), every_row


class _UncompiledLloyd(Lloyd):
    """Its means are right to the last bit, as the kernel's are.

    Cells and weights are split into their leading 25 bits and a rest. Products of the leading bits
    add up exactly, and the rest is too small for its rounding to tell.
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
    """Rounded to 25 bits below the largest: adding a far larger number pushes the others out."""
    far_larger = math.ldexp(1.5, math.frexp(largest)[1] + 27)
    return (values + far_larger) - far_larger


def _chunk_rows(n: int, d: int, k: int) -> int:
    """More chunks share out more evenly, but each brings k tallies to add up."""
    shares, chunks = pass_work(n, d, k) // WORTH_SHARING, 1
    if shares:
        chunks = max(1, 2 * min(MAX_CHUNKS // 2, math.isqrt(3 * shares), n // (64 * k)))
    return -(-n // (chunks * GROUP)) * GROUP


def measure(rows: ScaledRows, centers: Floats, labels: Labels) -> tuple[Floats, float]:
    """Each row's distance to its own centre, and the cost."""
    n, d = rows.X.shape
    if runs_uncompiled(n * centers.size):
        costs = reference.costs(rows.X, centers, rows.geometry)[np.arange(n), labels]
        return costs ** (1 / rows.metric.power), float(rows.weights @ costs)
    distances, centers = np.empty(n + LANES), read_only(centers)

    def work(start: int, end: int) -> float:
        scratch = np.empty(tile_size(d)), *tile_scratch(d)
        where = centers, labels, rows.manhattan
        return distances_to_own(rows.X, rows.weights, start, end, *where, distances, *scratch)

    return distances[:n], sum(map_spans(work, n, 2 * d))


class Numbered(NamedTuple):
    run: LloydRun
    order: NDArray[np.intp] | slice  # picks the run's centres in their new order
    labels: Labels
    ties_moved: bool = False


def numbered(run: LloydRun) -> Numbered:
    """In `size_order`. A row equally near two goes to the lower number."""
    rows, centers, k = run.rows, run.centers, len(run.centers)
    sizes, close = run.sizes_and_ties()
    if not len(close):
        order = size_order(centers, sizes)
        return Numbered(run, order, order.argsort().astype(np.int32).take(run.labels))
    before = owners = run.labels[close].astype(np.intp)
    for _ in range(MAX_ROUNDS):  # Tied rows change the sizes as they move.
        order = size_order(centers, sizes)
        placed = order[scan(rows.X[close], centers[order], rows.geometry).labels]
        if np.array_equal(placed, owners):
            break
        weights = rows.weights[close]
        sizes += np.bincount(placed, weights, k) - np.bincount(owners, weights, k)
        owners = placed
    numbers = order.argsort().astype(np.int32)
    labels = numbers.take(run.labels)
    labels[close] = numbers[owners]
    return Numbered(run, order, labels, bool(rows.weights[close][owners != before].any()))

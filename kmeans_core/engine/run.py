"""One run of Lloyd's algorithm: sets up its state, drives the compiled loop and reads it out."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.kernels import loop
from kmeans_core.engine.kernels.lanes import LANES
from kmeans_core.engine.kernels.measure import measure_span
from kmeans_core.engine.kernels.state import (
    GROUP,
    STATUS,
    memory_size,
)
from kmeans_core.engine.kernels.tally import tally_size
from kmeans_core.engine.kernels.team import DISMISSED, new_board
from kmeans_core.engine.kernels.tiles import tile_scratch, tile_size
from kmeans_core.engine.options import Floats, Labels
from kmeans_core.engine.results import Stop
from kmeans_core.engine.rows import ScaledRows, frozen, over_spans
from kmeans_core.engine.seeding import Prices
from kmeans_core.progress import Progress, silent
from kmeans_core.threads import free_threads, run_parallel

STOPS: tuple[Stop, ...] = ("settled", "tol", "max_iter", "cycle")
MAX_CHUNKS = 64
WORTH_SHARING = 2_500_000  # less work than this in a pass is not worth a second thread

_UNSORTED = np.empty((0, 0), np.int32)


class LloydRule(NamedTuple):
    """How centres move, and when to stop.

    With `momentum` (below 1) a centre overshoots its mean along its last move, which cuts the
    long tail of small steps short. That is no textbook run; only the search uses it.
    """

    median: bool
    max_iter: int
    tol: float = 0.0
    momentum: float = 0.0
    averaged: NDArray[np.bool_] = np.empty(
        0, np.bool_
    )  # the columns that take a mean among medians


def pass_work(n: int, d: int, k: int) -> int:
    """Roughly the operations needed to assign every row once."""
    return n * (k + 16) * (d + 2)


class LloydRun:
    """A finished run from `start`, in the units of `rows`."""

    def __init__(
        self, rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress = silent
    ) -> None:
        (n, d), k, manhattan = rows.X.shape, len(start), rows.manhattan
        progress(0.0)
        self.rows, self.rule = rows, rule
        pivots, chunk_rows = rule.median or manhattan, _chunk_rows(n, d, k)
        order = rows.order(lambda _: progress(0.0)) if pivots else _UNSORTED
        self._inputs = rows.X, rows.weights, order, rule.averaged
        chunks = -(-n // chunk_rows)
        seats = 1 if chunks == 1 else min(free_threads(), chunks)
        capacity = 2 + min(rule.max_iter, 300, 100_000 // (k * d))
        self._path, self._changes = np.empty((capacity, k, d)), np.empty((capacity, 2))
        self._path[0] = start
        self._board, self._status = new_board(max(chunks, k)), np.zeros(1, STATUS)
        labels = np.empty(-(-n // GROUP) * GROUP, np.int32)
        sizes = n, d, k, chunks, tally_size(d, pivots), tile_size(d)
        self._state = np.zeros(memory_size(self._changes, labels, sizes, seats)), labels, sizes
        may_cycle = rule.median != manhattan or len(rule.averaged) > 0
        kind = manhattan, rows.metric.directional, rule.median, may_cycle
        asked = (*kind, min(rule.max_iter, 2**62), rule.tol, rule.momentum, chunk_rows)
        loop.begin(*self._state, self._status, self._path[0], asked)
        self.labels = labels[:n]
        while (outcome := self._take_turn(seats)) >= len(STOPS):
            self._attend(outcome, progress)
        self.stop, self.n_iter = STOPS[outcome], int(self._status["steps"][0])
        self.path: Floats = self._path[: self.n_iter + 1]
        self.centers: Floats = self._path[self.n_iter]
        self._measured: tuple[Floats, float] | None = None

    def _take_turn(self, seats: int) -> int:
        board, trace = self._board, (self._path, self._changes)
        given = (*self._state, self._status, *self._inputs, *trace, board)
        if seats == 1:
            return loop.iterate(*given, 0, 1)

        def sit(seat: int) -> int:
            try:
                return loop.iterate(*given, seat, seats)
            finally:
                board[DISMISSED] = 1

        board[DISMISSED] = 0
        return run_parallel(sit, range(seats))[0]

    def _attend(self, outcome: int, progress: Progress) -> None:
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
        elif outcome == loop.TRACE_FULL:
            self._path = np.concatenate([self._path, self._path])
            self._changes = np.concatenate([self._changes, self._changes])

    def _reseed(self, centers: Floats, progress: Progress) -> None:
        """Each empty cluster takes the row that is farthest from every centre."""
        empty = self.census()[0] == 0
        prices, new = Prices(self.rows, 1, progress), centers[~empty]
        for j in np.flatnonzero(empty):
            prices.add(new)
            centers[j] = self.rows.X[prices.costliest()]
            new = centers[j : j + 1]

    @property
    def running_cost(self) -> float:
        """The cost as the loop tracked it. Only in a run with a `tol` is it sure to 9 digits."""
        return float(self._status["cost"][0])

    @property
    def changes(self) -> Floats:
        """(n_iter, 2): each update's fall in cost, and the weight that it reassigned."""
        return self._changes[1 : self.n_iter + 1]

    @property
    def measured(self) -> tuple[Floats, float]:
        """Each row's distance and the cost, from direct differences."""
        self._measured = self._measured or measure(self.rows, self.centers, self.labels)
        return self._measured

    @property
    def cost(self) -> float:
        return self.measured[1]

    def census(self) -> tuple[Floats, Labels]:
        """Each cluster's weight, and the rows that may be as near another centre as their own."""
        sizes, close = np.empty(self._path.shape[1]), np.empty(len(self.labels), np.int32)
        return sizes, close[: loop.read_out(*self._state, sizes, close)]


def _chunk_rows(n: int, d: int, k: int) -> int:
    """More chunks share out more evenly, but each brings k tallies to add up."""
    shares, chunks = pass_work(n, d, k) // WORTH_SHARING, 1
    if shares:
        chunks = max(1, 2 * min(MAX_CHUNKS // 2, math.isqrt(3 * shares), n // (64 * k)))
    return -(-n // (chunks * GROUP)) * GROUP


def measure(rows: ScaledRows, centers: Floats, labels: Labels) -> tuple[Floats, float]:
    """Each row's distance to its own centre, and the cost."""
    n, d = rows.X.shape
    distances, centers = np.empty(n + LANES), frozen(centers)

    def work(start: int, end: int) -> float:
        scratch = np.empty(tile_size(d)), *tile_scratch(d)
        where = centers, labels, rows.manhattan
        return measure_span(rows.X, rows.weights, start, end, *where, distances, *scratch)

    return distances[:n], sum(over_spans(work, n, 2 * d))

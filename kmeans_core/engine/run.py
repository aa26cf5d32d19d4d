"""One run of Lloyd's algorithm: sets up its state, drives the compiled loop and reads it out."""

import math
from dataclasses import dataclass

import numpy as np

from kmeans_core.engine.kernels import loop
from kmeans_core.engine.kernels.lanes import (
    LANES,
)
from kmeans_core.engine.kernels.measure import measure_span
from kmeans_core.engine.kernels.state import (
    GROUP,
    QUEUE,
    SIZE,
    STATUS,
    Inputs,
    Places,
    Scratch,
    Tallies,
    Trace,
)
from kmeans_core.engine.kernels.tally import cluster_weights, tally_size
from kmeans_core.engine.kernels.team import DISMISSED, new_board
from kmeans_core.engine.kernels.tiles import tile_scratch, tile_size
from kmeans_core.engine.options import Floats, Labels
from kmeans_core.engine.results import Stop
from kmeans_core.engine.rows import Rows, frozen, over_spans
from kmeans_core.engine.seeding import Prices
from kmeans_core.progress import Progress, silent
from kmeans_core.threads import free_threads, run_parallel

STOPS: tuple[Stop, ...] = ("settled", "tol", "max_iter", "cycle")
MAX_CHUNKS = 64
WORTH_SHARING = 2_500_000  # less work than this in a pass is not worth a second thread

_UNSORTED = np.empty((0, 0), np.int32)


@dataclass(frozen=True, slots=True)
class LloydRule:
    """How centres move, and when to stop.

    With `momentum` (below 1) a centre overshoots its mean along its last move, which cuts the
    long tail of small steps short. That is no textbook run; only the search uses it.
    """

    median: bool
    max_iter: int
    tol: float = 0.0
    momentum: float = 0.0


def pass_work(rows: Rows, k: int) -> int:
    """Roughly the operations needed to assign every row once."""
    n, d = rows.X.shape
    return int(n * (k + 16) * (d + 2))


class LloydRun:
    """A finished run from `start`, in the units of `rows`."""

    def __init__(
        self, rows: Rows, start: Floats, rule: LloydRule, progress: Progress = silent
    ) -> None:
        (n, d), k = rows.X.shape, len(start)
        progress(0.0)
        self.rows, pivots = rows, rule.median or rows.manhattan
        order = rows.order(lambda _: progress(0.0)) if pivots else _UNSORTED
        self._data = Inputs(rows.X, rows.weights, order)
        chunk_rows = _chunk_rows(rows, k)
        chunks = -(-n // chunk_rows)
        self._places = _new_places(n, start)
        self._tallies = Tallies(
            np.zeros((chunks + 1, k, tally_size(d, pivots))),
            np.zeros((chunks, k, 2), np.int64),
            np.zeros((chunks, 8)),
            np.zeros((k, 8)),
        )
        capacity = 2 + min(rule.max_iter, 300, 100_000 // (k * d))
        self._trace = Trace(np.empty((capacity, k, d)), np.empty((capacity, 2)))
        self._trace.centers[0] = start
        asked = rows.manhattan, rows.metric.directional, rule.median, min(rule.max_iter, 2**62)
        status = (*asked, rule.tol, rule.momentum, chunk_rows, *[0] * 9)
        self._status = np.array([status], STATUS)
        self._board = new_board(max(chunks, k))
        self.stop = self._finish(rule, min(free_threads(), chunks), progress)
        self.n_iter = int(self._status["steps"][0])
        self.path: Floats = self._trace.centers[: self.n_iter + 1]
        self.centers: Floats = self.path[-1]
        self.labels = self._places.labels[:n]
        self._measured: tuple[Floats, float] | None = None

    def _finish(self, rule: LloydRule, seats: int, progress: Progress) -> Stop:
        while (outcome := self._take_turn(seats)) >= len(STOPS):
            status = self._status[0]
            steps = int(status["steps"])
            share = max(steps / max(rule.max_iter, 1), steps / (steps + 50))
            progress(share)
            if outcome == loop.EMPTY:
                self._reseed(self._trace.centers[steps + 1], lambda _: progress(share))  # noqa: B023
                status["empty"] = False
            elif outcome == loop.COST_UNSURE:
                cost = measure(self.rows, self._trace.centers[steps], self._places.labels)[1]
                status["cost"] = status["peak_cost"] = cost
            elif outcome == loop.TRACE_FULL:
                self._trace = Trace(*(np.concatenate([part, part]) for part in self._trace))
        return STOPS[outcome]

    def _take_turn(self, seats: int) -> int:
        state = self._data, self._places, self._tallies, self._trace, self._status, self._board
        size = tile_size(self.rows.X.shape[1])

        def sit(seat: int) -> int:
            try:
                queues = np.empty(5 * QUEUE, np.int32)
                scratch = Scratch(np.empty(size, np.float32), np.empty(size), queues)
                return loop.iterate(*state, scratch, seat, seats)
            finally:
                self._board[DISMISSED] = 1

        self._board[DISMISSED] = 0
        return sit(0) if seats == 1 else run_parallel(sit, range(seats))[0]

    def _reseed(self, centers: Floats, progress: Progress) -> None:
        """Each empty cluster takes the row that is farthest from every centre."""
        empty = self._tallies.clusters[:, SIZE] == 0
        places, prices, new = self._places, Prices(self.rows, 1, progress), centers[~empty]
        for j in np.flatnonzero(empty):
            prices.add(new)
            centers[j] = places.pivots[j] = places.targets[j] = self.rows.X[prices.costliest()]
            new = centers[j : j + 1]

    @property
    def running_cost(self) -> float:
        """The cost as the loop tracked it. Only in a run with a `tol` is it sure to 9 digits."""
        return float(self._status["cost"][0])

    @property
    def changes(self) -> Floats:
        """(n_iter, 2): each update's fall in cost, and the weight that it reassigned."""
        return self._trace.steps[1 : self.n_iter + 1]

    @property
    def measured(self) -> tuple[Floats, float]:
        """Each row's distance and the cost, from direct differences."""
        self._measured = self._measured or measure(self.rows, self.centers, self.labels)
        return self._measured

    @property
    def cost(self) -> float:
        return self.measured[1]

    @property
    def sizes(self) -> Floats:
        """Each cluster's weight."""
        return cluster_weights(self._tallies.sums, self.rows.X.shape[1])

    def close_calls(self) -> Labels:
        """Rows that may be as near to another centre as to their own."""
        return np.flatnonzero(self._places.expiry[: len(self.labels)] == 0).astype(np.int32)


def _chunk_rows(rows: Rows, k: int) -> int:
    """More chunks share out more evenly, but each brings k tallies to add up."""
    n, work = len(rows.X), pass_work(rows, k)
    pairs = min(MAX_CHUNKS // 2, math.isqrt(3 * (work // WORTH_SHARING)), n // (64 * k))
    return -(-n // (max(1, 2 * pairs) * GROUP)) * GROUP


def _new_places(n: int, start: Floats) -> Places:
    (k, d), padded = start.shape, -(-n // GROUP) * GROUP
    labels, expiry = np.empty(padded, np.int32), np.zeros(padded, np.float32)
    screen = np.empty((-(-k // 4) * 4, d), np.float32)
    labels.fill(-1)
    expiry[n:] = screen[k:] = np.inf
    return Places(labels, expiry, screen, np.empty(d), start.copy(), start.copy())


def measure(rows: Rows, centers: Floats, labels: Labels) -> tuple[Floats, float]:
    """Each row's distance to its own centre, and the cost."""
    n, d = rows.X.shape
    distances, centers = np.empty(n + LANES), frozen(centers)

    def work(start: int, end: int) -> float:
        scratch = np.empty(tile_size(d)), *tile_scratch(d)
        where = centers, labels, rows.manhattan
        return measure_span(rows.X, rows.weights, start, end, *where, distances, *scratch)

    return distances[:n], sum(over_spans(work, n, 2 * d))

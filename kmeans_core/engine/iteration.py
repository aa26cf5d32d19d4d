"""Lloyd's algorithm for any table: assign, update, repeat. Also the `Fit` that a run returns.

Blanks, categories and size limits all go through this loop, and change only its two steps. For
a matrix of numbers with no limits, `kernels/loop.py` takes the same steps in compiled code.

With blanks, costs and centres are computed from the cells that are present. Repeatedly filling the
blanks from the centres converges to the same result (k-POD: Chi, Chi and Baraniuk, 2016).
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.inputs import map_spans, read_only, sorted_columns, unit_rows
from kmeans_core.engine.kernels import Floats, Labels
from kmeans_core.engine.kernels.compiler import kernel_or_python, runs_uncompiled, wait_for_compiler
from kmeans_core.engine.kernels.lanes import PIECE
from kmeans_core.engine.kernels.update import add_numbers, add_slots, walk_to_medians
from kmeans_core.engine.nearest import Nearest, nearest_two
from kmeans_core.engine.points import Picks, Points
from kmeans_core.engine.reference import costliest
from kmeans_core.metrics import Metric
from kmeans_core.progress import Progress, silent
from kmeans_core.threads import run_parallel

Stop = Literal["settled", "tol", "max_iter", "cycle"]


@dataclass(slots=True, eq=False)  # Not frozen, which would double the time of a small run.
class Iteration:
    """Centres (k, d), and the cost with every row at the nearest of them.

    `reassigned` is the total weight, rounded up, of the rows that changed cluster since the
    previous step, and 0 at the start. `nearest_two` gives a step's labels.
    """

    centers: Floats
    cost: float
    reassigned: int
    offsets: Floats | None = None  # under size limits, what each centre adds to a row's cost

    def in_order(self, order: NDArray[np.intp]) -> "Iteration":
        offsets = None if self.offsets is None else self.offsets[order]
        return Iteration(self.centers[order], self.cost, self.reassigned, offsets)


@dataclass(frozen=True, slots=True, eq=False)
class Plain:
    """The textbook run that a fit began with. `start` (k, d) is in the order picked."""

    cost: float
    n_iter: int
    start: Floats


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """Each row's cluster (from 0) and its distance to that cluster's centre, in the metric.

    `history` and `stop` describe the last run, the start first. Nothing here refers to X, so a fit
    is cheap to keep.
    """

    labels: Labels
    distances: Floats
    history: tuple[Iteration, ...]
    stop: Stop
    plain: Plain
    free_cost: float | None = None  # the cost without size limits, if the limits changed the fit

    @property
    def centers(self) -> Floats:
        return self.history[-1].centers

    @property
    def offsets(self) -> Floats | None:
        return self.history[-1].offsets

    @property
    def cost(self) -> float:
        return self.history[-1].cost

    @property
    def n_iter(self) -> int:
        """How many updates moved a centre."""
        return len(self.history) - 1

    @property
    def converged(self) -> bool:
        return self.stop in ("settled", "tol")

    def in_order(self, order: NDArray[np.intp]) -> "Fit":
        """The same fit, in which cluster `order[j]` has become cluster j."""
        labels = order.argsort().astype(np.int32)[self.labels]
        history = tuple(step.in_order(order) for step in self.history)
        return replace(self, labels=labels, history=history)

    def with_columns(self, order: NDArray[np.intp]) -> "Fit":
        """The same fit, with the coordinates of each step's centres in this order."""
        history = (replace(step, centers=step.centers.take(order, 1)) for step in self.history)
        return replace(self, history=tuple(history))


def size_order(centers: Floats, sizes: Floats) -> NDArray[np.intp]:
    """The cluster indices, largest cluster first. Ties are ordered by the centres' coordinates."""
    return np.lexsort((*centers.T[::-1], -sizes))


LARGE_TABLE = 10_000  # Above this many rows, the last tiny falls in cost are not worth their time.
SLIGHT_FALL = 1e-5  # A relative fall in cost below this makes no visible difference.


class LloydRule(NamedTuple):
    """How centres move, and when to stop.

    With `momentum` (below 1) a centre overshoots its mean along its last move, which cuts the
    long tail of small steps short. That departs from the textbook, so only the search uses it.
    """

    median: bool  # whether centres move to medians rather than means
    max_iter: int
    tol: float = 0.0
    momentum: float = 0.0
    averaged: NDArray[np.bool_] = np.empty(0, np.bool_)  # columns that use a mean despite `median`

    def after(self, steps: int) -> "LloydRule":
        """The rule for the rest of a run that has already taken `steps` steps."""
        return self._replace(max_iter=self.max_iter - steps)

    def eased(self, rows: int) -> "LloydRule":
        """The rule with a minimum `tol` on a large table, whose border rows are slow to settle."""
        return self._replace(tol=max(self.tol, SLIGHT_FALL)) if rows > LARGE_TABLE else self


class Assignment(NamedTuple):
    """What the assignment step gives: each row's cluster and distance, and their total cost."""

    labels: Labels
    distances: Floats
    cost: float
    offsets: Floats | None = None  # under size limits


class Lloyd:
    """The general loop, on one table. A subclass may replace `assign` or `update`."""

    def __init__(self, points: Points, weights: Floats, metric: Metric) -> None:
        self.points, self.weights, self.metric = points, read_only(weights), metric
        self._order: Labels | None = None

    def run(
        self,
        centers: Floats,
        rule: LloydRule,
        progress: Progress = silent,
        offsets: Floats | None = None,
    ) -> Fit:
        """One run from `centers` (k, coordinates), which keep their order."""
        assigned = self.assign(centers, offsets)
        history = [Iteration(centers, assigned.cost, 0, assigned.offsets)]
        targets = centers  # the last means or medians, which momentum carries the centres beyond
        streak = 0  # the steps for which momentum has built up
        empty = self.sizes(assigned.labels, len(centers)) == 0
        stop: Stop | None = None
        while stop is None and len(history) <= rule.max_iter:
            progress(len(history) / (len(history) + 10))
            earlier, targets = targets, self.update(centers, assigned.labels, rule.median)
            centers = targets + rule.momentum * streak / (streak + 2) * (targets - earlier)
            if self.metric.directional:
                centers = unit_rows(centers)[0]
            if empty.any():
                self._reseed(centers, empty)
                targets[empty] = centers[empty]
            if (centers == history[-1].centers).all():
                stop = "settled"
                break

            before, assigned = assigned, self.assign(centers, assigned.offsets)
            moved = float(self.weights[assigned.labels != before.labels].sum())
            count, fall = math.ceil(min(moved, 1e300)), before.cost - assigned.cost
            history.append(Iteration(centers, assigned.cost, count, assigned.offsets))
            empty = self.sizes(assigned.labels, len(centers)) == 0
            if not (moved or streak or empty.any()):
                stop = "settled"
            elif not rule.momentum and any(step.cost == assigned.cost for step in history[:-2]):
                stop = "cycle"
            elif 0 <= fall < rule.tol * before.cost and not empty.any():
                stop = "tol"
            streak = streak + 1 if rule.momentum and moved and fall > 0 else 0
        plain = Plain(assigned.cost, len(history) - 1, history[0].centers)
        return Fit(assigned.labels, assigned.distances, tuple(history), stop or "max_iter", plain)

    def assign(self, centers: Floats, offsets: Floats | None = None) -> Assignment:
        """Each row at its nearest centre. Only size limits use the previous step's `offsets`."""
        nearest = self.nearest(centers)
        cost = float(self.costs(nearest.distances).sum())
        return Assignment(nearest.labels, nearest.distances, cost)

    def update(self, old: Floats, labels: Labels, median: bool) -> Floats:
        """Each cluster's mean or median. A coordinate that no member has stays as it was."""
        points, new = self.points, old.copy()
        numbers, scaled_weights = points.numbers, self.weights
        if self.metric.directional:
            scales = self._unit_scales(old, labels)
            numbers, scaled_weights = numbers * scales[:, None], read_only(self.weights * scales)
        middles = self._middles(read_only(numbers), labels, old[:, points.numeric], median)
        new[:, points.numeric] = middles
        if not points.spans:
            return new
        slot_weights = slot_sums = self._slot_totals(self.weights, labels, len(old))
        if self.metric.directional:
            slot_sums = self._slot_totals(scaled_weights, labels, len(old))
        for span, height in zip(points.spans, points.heights, strict=True):
            in_slot = slot_weights[:, span]
            total = in_slot.sum(axis=1, keepdims=True)
            shares = _ratio(in_slot, total)
            if median and not points.averaged[span.start]:  # The median of zeros and ones
                shares = (1 + np.sign(2 * in_slot - total)) / 2
            heights = height * _ratio(slot_sums[:, span], in_slot)
            np.copyto(new[:, span], shares * heights, where=total > 0)
        return new

    def nearest(self, centers: Floats, offsets: Floats | None = None) -> Nearest:
        return nearest_two(self.points, centers, metric=self.metric.name, offsets=offsets)

    def costs(self, distances: Floats) -> Floats:
        """Each row's cost at these distances, times its weight."""
        return self.weights * distances**self.metric.cost_power

    def sizes(self, labels: Labels, k: int) -> Floats:
        return np.asarray(np.bincount(labels, self.weights, k), np.float64)

    def placed(self, fit: Fit) -> Fit:
        """The fit with each row where a model of its centres and offsets would put it."""
        nearest = self.nearest(fit.centers, fit.offsets)
        return replace(fit, labels=nearest.labels, distances=nearest.distances)

    def numbered(self, fit: Fit, columns: Picks = slice(None)) -> Fit:
        """The `placed` fit, renumbered in `size_order`. Ties go by these `columns` of centres."""
        k, fit = len(fit.centers), self.placed(fit)
        for _ in range(k):  # Tied rows go to the lower number, which can change the sizes again.
            order = size_order(fit.centers[:, columns], self.sizes(fit.labels, k))
            if (order == np.arange(k)).all():
                break
            fit = self.placed(fit.in_order(order))
        return fit

    def _reseed(self, centers: Floats, empty: NDArray[np.bool_]) -> None:
        """Each empty cluster takes the row that is farthest from every centre."""
        in_use = ~empty
        for j in np.flatnonzero(empty):
            labels, distances, *_ = self.nearest(centers[in_use])
            row = [costliest(distances**self.metric.cost_power, self.weights)]
            center = fill_blanks(self.points[row], centers[in_use][labels[row]], self.metric)
            centers[j] = unit_rows(center)[0] if self.metric.directional else center
            in_use[j] = True

    def _middles(self, X: Floats, labels: Labels, old: Floats, median: bool) -> Floats:
        """Each cluster's mean or median (k, d) of the cells of X that are present."""
        (n, d), k = X.shape, len(old)
        origins = np.zeros((k, -(-d // PIECE) * PIECE))
        origins[:, :d] = old  # Sums about the old centres stay exact far from zero.

        def add(start: int, end: int) -> Floats:
            tallies = np.zeros((2, *origins.shape))
            if runs_uncompiled(X.size):
                rows, weights = labels[start:end], self.weights[start:end, None]
                terms = (X[start:end] - old[rows]) * weights
                np.add.at(tallies[0, :, :d], rows, np.where(np.isnan(terms), 0, terms))
                np.add.at(tallies[1, :, :d], rows, np.where(np.isnan(terms), 0, weights))
            else:
                add_numbers(X, self.weights, labels, origins, tallies[0], tallies[1], start, end)
            return tallies

        sums, totals = np.sum(map_spans(add, n, d), axis=0)
        if not median:
            return (origins + _ratio(sums, totals))[:, :d]
        wait_for_compiler()
        if self._order is None or self.metric.directional:
            self._order = sorted_columns(X, silent)
        walk = partial(walk_to_medians, X, self._order, self.weights, labels, totals, origins)
        step = -(-100_000 // n)  # columns per task
        run_parallel(
            lambda f: walk(np.empty(k + PIECE)[:k], f, min(f + step, d)), range(0, d, step)
        )
        return origins[:, :d]

    def _slot_totals(self, weights: Floats, labels: Labels, k: int) -> Floats:
        """The total of `weights` by cluster and slot (k, coordinates)."""
        tallies = np.zeros((k, 1 + self.points.shape[1]))
        add = kernel_or_python(add_slots, self.points.slots.size)
        add(read_only(self.points.slots), weights, labels, tallies)
        return tallies[:, 1:]

    def _unit_scales(self, centers: Floats, labels: Labels) -> Floats:
        """The factor that brings each row to length 1, were its blanks filled from its centre."""

        def scales(rows: slice) -> Floats:
            row_lengths, center_lengths = _lengths(self.points[rows], centers[labels[rows]])
            return _ratio(center_lengths, row_lengths)

        return np.concatenate(run_parallel(scales, self.points.blocks()))


def fill_blanks(rows: Floats, sources: Floats, metric: Metric) -> Floats:
    """Each row with its blanks filled from the matching row of `sources`."""
    if metric.directional:  # A centre is a direction: bring it to the size of the row.
        sources = sources * _ratio(*_lengths(rows, sources))[:, None]
    return np.where(np.isnan(rows), sources, rows)


def _lengths(rows: Floats, sources: Floats) -> tuple[Floats, Floats]:
    """The length of each row and of its source, over the cells that the row has."""
    blank = np.isnan(rows)
    rows, sources = np.where(blank, 0, rows), np.where(blank, 0, sources)
    squares = np.einsum("ij,ij->i", rows, rows), np.einsum("ij,ij->i", sources, sources)
    return np.sqrt(squares[0]), np.sqrt(squares[1])


def _ratio(parts: Floats, wholes: Floats) -> Floats:
    """parts / wholes, and 0 where the whole is 0."""
    return np.asarray(np.divide(parts, wholes, out=np.zeros_like(parts), where=wholes > 0))

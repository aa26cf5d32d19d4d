"""Lloyd's algorithm on the cells that are present, with categories left as slots.

A row costs what its present cells cost, and a centre is that of its members' present cells. This
is where refilling blanks from the centres leads (k-POD: Chi, Chi and Baraniuk, 2016).
"""

import math
from functools import partial

import numpy as np

from kmeans_core.engine.kernels.lanes import PIECE
from kmeans_core.engine.kernels.present import add_numbers, add_slots, walk_to_medians
from kmeans_core.engine.nearest import Nearest, nearest_two
from kmeans_core.engine.options import Floats, Labels
from kmeans_core.engine.points import Points
from kmeans_core.engine.results import Fit, Iteration, Plain, Stop
from kmeans_core.engine.rows import frozen, over_spans, sorted_columns, unit_rows
from kmeans_core.metrics import MANHATTAN, Metric
from kmeans_core.progress import Progress, silent
from kmeans_core.threads import run_parallel

# Rows on the borders of a large table can shuffle for hundreds of steps, to no visible end. So a
# run there has settled once either of these shares is reached: of the weight moved, or of the fall.
LARGE, RESTLESS, SLIGHT = 10_000, 1e-3, 1e-5


class Settler:
    """Runs on one table. Centres are means or, but where `Points.averaged`, medians."""

    def __init__(self, points: Points, weights: Floats, metric: Metric, median: bool) -> None:
        self.points, self.weights = points, frozen(weights)
        self.metric, self.median = metric, median
        self._order: Labels | None = None

    def run(self, centers: Floats, max_iter: int, tol: float, progress: Progress = silent) -> Fit:
        """From `centers` (k, coordinates), which keep their order."""
        nearest, cost = self.assign(centers)
        history, stop = [Iteration(centers, cost, 0)], None
        large, weight = len(self.weights) > LARGE, self.weights.sum()
        while (stop := stop or self._limit(history, max_iter)) is None:
            progress(len(history) / (len(history) + 10))
            centers, before = self._update(centers, nearest), nearest.labels
            nearest, cost = self.assign(centers)
            moved = float(self.weights[nearest.labels != before].sum())
            fall = history[-1].cost - cost
            history.append(Iteration(centers, cost, math.ceil(min(moved, 1e300))))
            if not moved or (large and (moved <= RESTLESS * weight or 0 <= fall < SLIGHT * cost)):
                stop = "settled"
            elif 0 <= fall < tol * (cost + fall):
                stop = "tol"
        plain = Plain(cost, len(history) - 1, history[0].centers)
        return Fit(nearest.labels, nearest.distances, tuple(history), stop, plain)

    def assign(self, centers: Floats) -> tuple[Nearest, float]:
        """Each row's nearest centres, and the cost."""
        nearest = nearest_two(self.points, centers, metric=self.metric.name)
        return nearest, float(self.costs(nearest.distances).sum())

    def costs(self, distances: Floats) -> Floats:
        """Each row's, with its weight."""
        return self.weights * distances ** (1 if self.metric.directional else self.metric.power)

    @staticmethod
    def _limit(history: list[Iteration], max_iter: int) -> Stop | None:
        last = history[-1]
        if any(step.cost == last.cost for step in history[:-2]):
            return "cycle"
        return "max_iter" if len(history) > max_iter else None

    def _update(self, old: Floats, nearest: Nearest) -> Floats:
        """A coordinate that no member has stays. An empty cluster takes the costliest row."""
        points, labels, new = self.points, nearest.labels, old.copy()
        numbers, sized = points.numbers, self.weights
        if self.metric.directional:
            scales = self._unit_scales(old, labels)
            numbers, sized = numbers * scales[:, None], frozen(sized * scales)
        new[:, points.numeric] = self._middles(frozen(numbers), labels, old[:, points.numeric])
        if points.spans:
            held = self._tallies(self.weights, labels, len(old))
            sums = held if sized is self.weights else self._tallies(sized, labels, len(old))
            for span, height in zip(points.spans, points.heights, strict=True):
                own, total = held[:, span], held[:, span].sum(axis=1, keepdims=True)
                shares = own / np.where(total > 0, total, 1)
                if self.median and not points.averaged[span.start]:
                    shares = (1 + np.sign(2 * own - total)) / 2
                heights = height * (sums[:, span] / np.where(own > 0, own, 1))
                np.copyto(new[:, span], shares * heights, where=total > 0)
        empty = np.flatnonzero(np.bincount(labels, self.weights, len(old)) == 0)
        if len(empty):
            rows = np.argsort(-self.costs(nearest.distances), kind="stable")[: len(empty)]
            new[empty] = fill_blanks(points[rows], new[labels[rows]], self.metric)
        return unit_rows(new)[0] if self.metric.directional else new

    def _middles(self, X: Floats, labels: Labels, old: Floats) -> Floats:
        (n, d), k = X.shape, len(old)
        origins = np.zeros((k, -(-d // PIECE) * PIECE))
        origins[:, :d] = old  # Sums about the old centres stay exact far from zero.

        def add(start: int, end: int) -> Floats:
            found = np.zeros((2, *origins.shape))
            add_numbers(X, self.weights, labels, origins, found[0], found[1], start, end)
            return found

        sums, totals = np.sum(over_spans(add, n, d), axis=0)
        if not self.median:
            return np.asarray(origins + sums / np.where(totals > 0, totals, 1))[:, :d]
        if self._order is None or self.metric.directional:
            self._order = sorted_columns(X, silent)
        walk = partial(walk_to_medians, X, self._order, self.weights, labels, totals, origins)
        step = -(-100_000 // n)
        run_parallel(
            lambda f: walk(np.empty(k + PIECE)[:k], f, min(f + step, d)), range(0, d, step)
        )
        return origins[:, :d]

    def _tallies(self, weights: Floats, labels: Labels, k: int) -> Floats:
        tallies = np.zeros((k, 1 + self.points.shape[1]))
        add_slots(frozen(self.points.slots), weights, labels, tallies)
        return tallies[:, 1:]

    def _unit_scales(self, centers: Floats, labels: Labels) -> Floats:
        """What brings each row to length 1, were its blanks filled from its centre."""

        def scales(rows: slice) -> Floats:
            own, theirs = _lengths(self.points[rows], centers[labels[rows]])
            return np.asarray(np.divide(theirs, own, out=np.zeros_like(own), where=own > 0))

        return np.concatenate(run_parallel(scales, self.points.blocks()))


def fill_blanks(rows: Floats, sources: Floats, metric: Metric) -> Floats:
    """Each row with its blanks taken from its source."""
    if metric.directional:  # A centre is a direction: bring it to the size of the row.
        own, theirs = _lengths(rows, sources)
        sources = (
            sources * np.divide(own, theirs, out=np.zeros_like(own), where=theirs > 0)[:, None]
        )
    return np.where(np.isnan(rows), sources, rows)


def _lengths(rows: Floats, sources: Floats) -> tuple[Floats, Floats]:
    """Of each row and of its source, over the cells that the row has."""
    blank = np.isnan(rows)
    own, theirs = np.where(blank, 0, rows), np.where(blank, 0, sources)
    return np.sqrt(np.einsum("ij,ij->i", own, own)), np.sqrt(np.einsum("ij,ij->i", theirs, theirs))


def warm_up() -> None:
    """Compile the kernels, or load them from the disk cache."""
    points = Points.blank(2, 1, (slice(1, 3),), (1.0,))
    points.numbers[:] = 0
    Settler(points, np.ones(2), MANHATTAN, True).run(np.zeros((1, 3)), 1, 0.0)

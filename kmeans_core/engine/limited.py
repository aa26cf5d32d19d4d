"""Lloyd's algorithm under limits on the clusters' sizes (Bradley, Bennett and Demiriz, 2000).

Rows are assigned by `transport`. From one iteration to the next the offsets change little, so
only the rows near a border take part.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.nearest import Nearest, nearest_two
from kmeans_core.engine.options import Floats
from kmeans_core.engine.points import Points
from kmeans_core.engine.results import Fit, Iteration, Plain, Stop
from kmeans_core.engine.settle import Settler
from kmeans_core.engine.transport import ship
from kmeans_core.metrics import Metric
from kmeans_core.progress import Progress, silent

FEWEST_BORDER_ROWS = 256
SLIGHT_A_ROW = (
    1e-11  # A run ends at a fall in cost of this share for each row: 0.001% at a million.
)
CLEARANCE = 1e-9  # of a usual cost: how far rows are kept from a border, so that no rounding tells


class Sharing(NamedTuple):
    """The cheapest way to meet the limits if rows could be split. A split row has one label."""

    nearest: Nearest
    offsets: Floats
    cost: float
    border: NDArray[np.intp]  # the rows that took part
    border_costs: Floats  # (border, k)


class LimitedSettler(Settler):
    """`low` and `high` are the limits on a cluster's share of the weight."""

    def __init__(
        self, points: Points, weights: Floats, metric: Metric, median: bool, low: float, high: float
    ) -> None:
        super().__init__(points, weights, metric, median)
        self.shares = np.array([low, high])
        self._idle = np.flatnonzero(self.weights == 0)
        self._border_rows = FEWEST_BORDER_ROWS

    def limits(self, k: int) -> Floats:
        """(2, k): each cluster's least and most weight."""
        return np.repeat(self.shares[:, None] * self.weights.sum(), k, axis=1)

    def run_within(
        self, start: Iteration, max_iter: int, tol: float, progress: Progress = silent
    ) -> Fit:
        """From these centres, and from these offsets if any. `cleared` makes the end exact."""
        centers, limits = start.centers, self.limits(len(start.centers))
        shared = self.share(centers, start.offsets, limits)
        history = [Iteration(centers, shared.cost, 0, shared.offsets)]
        slight = max(tol, SLIGHT_A_ROW * len(self.weights))
        stop: Stop = "max_iter"
        while len(history) <= max_iter:
            progress(len(history) / (len(history) + 15))
            before, centers = shared, self._update(centers, shared.nearest)
            shared = self.share(centers, shared.offsets, limits)
            moved = float(self.weights[shared.nearest.labels != before.nearest.labels].sum())
            count = math.ceil(min(moved, 1e300))
            history.append(Iteration(centers, shared.cost, count, shared.offsets))
            if not moved or before.cost - shared.cost <= slight * shared.cost:
                stop = "tol" if moved else "settled"
                break
        plain = Plain(shared.cost, len(history) - 1, start.centers)
        return Fit(shared.nearest.labels, shared.nearest.distances, tuple(history), stop, plain)

    def share(self, centers: Floats, offsets: Floats | None, limits: Floats) -> Sharing:
        """`offsets` are a guess, on which only the time depends."""
        k, weights, power = len(centers), self.weights, self.metric.cost_power
        offsets = np.zeros(k) if offsets is None else offsets
        found = nearest_two(self.points, centers, metric=self.metric.name, offsets=offsets)
        labels, sizes = found.labels, np.bincount(found.labels, weights, k).astype(np.float64)
        gaps = found.second_distances**power + offsets[found.second]
        gaps -= found.distances**power + offsets[labels]
        gaps[self._idle] = np.inf
        count = self._border_rows
        while True:
            reach = np.partition(gaps, count)[count] if 2 * count < len(gaps) else np.inf
            rows = np.flatnonzero(gaps < reach)
            distances = self._distances(rows, centers)
            costs, room = distances**power, 2 * (count + 2 * k)
            moved = ship(costs, weights[rows], labels[rows], sizes, offsets, limits, room)
            # No other row would have moved, if no offset gained more than `reach` on another.
            shift = np.ptp(moved.offsets - offsets)
            if (moved.complete and shift <= reach) or count > 64 * len(gaps) + 4096 * k:
                break
            count *= 4
        self._border_rows = max(FEWEST_BORDER_ROWS, 2 * int(np.count_nonzero(gaps <= shift)))
        labels[rows] = moved.labels
        found.distances[rows] = distances[np.arange(len(rows)), moved.labels]
        # By duality, what the split rows add to the cost.
        held = np.where(moved.offsets > 0, limits[1], limits[0])
        split = moved.offsets @ (np.bincount(labels, weights, k) - held)
        cost = float(self.costs(found.distances).sum() + split)
        return Sharing(found, moved.offsets, cost, rows, costs)

    def cleared(self, shared: Sharing, random: np.random.Generator) -> Floats:
        """Offsets under which the rows have these labels, and none lies on a border.

        Bellman and Ford's relaxation finds them. Rows that tie cannot be parted, and go one way.
        """
        labels, costs = shared.nearest.labels[shared.border], shared.border_costs
        offsets, k = shared.offsets, len(shared.offsets)
        slack = np.full((k, k), np.inf)
        np.minimum.at(slack, labels, costs - costs[np.arange(len(labels)), labels, None])
        np.fill_diagonal(slack, np.inf)
        usual = np.median(costs) if len(costs) else 0.0
        clearance = CLEARANCE * (usual + np.abs(offsets)[:, None] + np.abs(offsets))
        for _ in range(k):
            offsets = np.minimum(offsets, (offsets + slack - clearance).min(axis=1))
        return np.asarray(offsets + 0.1 * CLEARANCE * usual * random.random(k))

    def _distances(self, rows: NDArray[np.intp], centers: Floats) -> Floats:
        """(rows, k), as the engine measures them. A call gives those to two centres."""
        distances, own = np.empty((len(rows), len(centers) + 1)), self.points.take(rows)
        for first in range(0, len(centers) if len(rows) else 0, 2):
            found = nearest_two(own, centers[first : first + 2], metric=self.metric.name)
            pair, in_order = (found.distances, found.second_distances), found.labels == 0
            distances[:, first] = np.where(in_order, *pair)
            distances[:, first + 1] = np.where(in_order, *pair[::-1])
        return distances[:, :-1]

"""Lloyd's algorithm under limits on the clusters' sizes (Bradley, Bennett and Demiriz, 2000).

Assigning the rows is a transport problem. From one iteration to the next its offsets change
little, so only the rows near a border take part, each with the few clusters that it is near.
"""

from typing import NamedTuple

import numpy as np

from kmeans_core.engine.iteration import LARGE, Assignment, Lloyd
from kmeans_core.engine.kernels.tiles import TIE
from kmeans_core.engine.kernels.transport import Options, Shipment, ship
from kmeans_core.engine.nearest import near_options, nearest_two
from kmeans_core.engine.options import Floats, Labels
from kmeans_core.engine.points import Points
from kmeans_core.metrics import Metric

CLEARANCE = 1e-9  # of a usual cost: how far rows are kept from a border, so that no rounding tells
# How far an offset is expected to move, at first and at least, in usual costs. Too short a reach
# costs another pass over the rows, and too long a one more options; the result is the same.
FIRST_REACH, LEAST_REACH = 0.02, 1e-4
GROWTH = 3  # of a reach that proves too short
OVERREACH = 3  # lets most steps on a large table take one pass
MAX_PASSES = 600  # by when a reach would have grown through the whole range of a float


class Sharing(NamedTuple):
    """The cheapest way to meet the limits if rows could be split. A split row has one label."""

    labels: Labels
    costs: Floats  # each row's, at its label
    cost: float
    offsets: Floats
    options: Options  # of the rows that took part


class LimitedLloyd(Lloyd):
    """`low` and `high` are the limits on a cluster's share of the weight."""

    def __init__(
        self, points: Points, weights: Floats, metric: Metric, low: float, high: float
    ) -> None:
        super().__init__(points, weights, metric)
        self._limits = np.array([[low], [high]]) * self.weights.sum()
        self._reach: Floats | None = None
        self._usual_cost = 1.0

    def limits(self, k: int) -> Floats:
        """(2, k): each cluster's least and most weight."""
        return np.repeat(self._limits, k, axis=1)

    def assign(self, centers: Floats, offsets: Floats | None = None) -> Assignment:
        overreach = OVERREACH if len(self.weights) > LARGE else 1
        shared = self.share(centers, offsets, self.limits(len(centers)), overreach)
        distances = shared.costs ** (1 / self.metric.cost_power)
        return Assignment(shared.labels, distances, shared.cost, shared.offsets)

    def share(
        self, centers: Floats, guess: Floats | None, limits: Floats, overreach: float = 1
    ) -> Sharing:
        """Only the time depends on the `guess` of the offsets.

        With an `overreach` above 1 the limits are still met, but a few rows may cost too much.
        """
        offsets = start = np.zeros(len(centers)) if guess is None else guess
        reach = self._first_reach(centers, offsets) if self._reach is None else self._reach
        for _ in range(MAX_PASSES):
            shared, shipment = self._share_within(centers, offsets, reach, limits)
            shifts = shared.offsets - offsets
            shifts -= np.median(shifts)  # Only their differences move rows.
            # If no offset has moved past its reach, no row could do better outside its options.
            too_short = shipment.unmet | (np.abs(shifts) > overreach * reach)
            if not (too_short | shipment.stuck).any() or len(shared.options.rows) == len(
                self.weights
            ) * len(centers):
                break
            offsets = shared.offsets - (shifts - shifts.clip(-GROWTH * reach, GROWTH * reach))
            reach = reach * np.select([too_short, shipment.stuck], [GROWTH, GROWTH**0.4], 1)
        moves = shared.offsets - start
        moves = np.abs(moves - np.median(moves))
        least = max(5 * np.median(moves), LEAST_REACH * self._usual_cost)
        self._reach = np.maximum(np.maximum(2 * moves, least), reach / 2)
        return shared

    def cleared(self, shared: Sharing, random: np.random.Generator) -> Floats:
        """Offsets under which the rows have these labels, and none lies on a border.

        Bellman and Ford's relaxation finds them. Rows that tie cannot be parted, and go one way.
        """
        (rows, clusters, costs, _), offsets = shared.options, shared.offsets
        slack = np.full((len(offsets), len(offsets)), np.inf)
        np.minimum.at(slack, (shared.labels[rows], clusters), costs - shared.costs[rows])
        np.fill_diagonal(slack, np.inf)
        least = CLEARANCE * (np.median(costs) if len(costs) else 0.0)
        if self.metric.directional:  # There a tie is an amount, and not a share of the cost.
            least = max(least, 20 * TIE)
        clearance = least + CLEARANCE * (np.abs(offsets)[:, None] + np.abs(offsets))
        for _ in offsets:
            before, offsets = (
                offsets,
                np.minimum(offsets, (offsets + slack - clearance).min(axis=1)),
            )
            if (offsets == before).all():
                break
        return np.asarray(offsets + 0.5 * least * random.random(len(offsets)))

    def _first_reach(self, centers: Floats, offsets: Floats) -> Floats:
        """A wide cluster's offset moves further than a tight one's."""
        nearest = nearest_two(self.points, centers, metric=self.metric.name, offsets=offsets)
        costs, k = nearest.distances**self.metric.cost_power, len(centers)
        self._usual_cost = float(np.median(costs) or costs.mean() or 1.0)
        sums, counts = (np.bincount(nearest.labels, each, k) for each in (costs, None))
        return FIRST_REACH * (sums + self._usual_cost) / (counts + 1)

    def _share_within(
        self, centers: Floats, offsets: Floats, reach: Floats, limits: Floats
    ) -> tuple[Sharing, Shipment]:
        """With the options in reach alone."""
        labels, costs, listed = near_options(self.points, centers, self.metric, offsets, reach)
        rows, clusters, option_costs = listed
        amounts = np.where(clusters == labels[rows], self.weights[rows], 0.0)
        options = Options(rows, clusters, option_costs, amounts)
        shipment = ship(options, self.sizes(labels, len(centers)), offsets, limits)
        offsets = shipment.offsets

        # A row goes where most of its weight is, and a row without weight where it is cheapest.
        scores = np.where(self.weights[rows] > 0, amounts, -option_costs - offsets[clusters])
        best = np.full(len(labels), -np.inf)
        np.maximum.at(best, rows, scores)
        chosen = np.flatnonzero(scores == best[rows])
        labels[rows[chosen]], costs[rows[chosen]] = clusters[chosen], option_costs[chosen]
        cost = float((self.weights * costs).sum() + (amounts * (option_costs - costs[rows])).sum())
        return Sharing(labels, costs, cost, offsets, options), shipment

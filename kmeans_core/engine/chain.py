"""One chain of local search: fresh starts, then changes to the best centres so far."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from kmeans_core.engine.nearest import scan
from kmeans_core.engine.options import Floats, Init
from kmeans_core.engine.polish import polished
from kmeans_core.engine.rows import ScaledRows, count_distinct
from kmeans_core.engine.run import LloydRule, LloydRun, pass_work
from kmeans_core.engine.seeding import pick_rows
from kmeans_core.metrics import EUCLIDEAN
from kmeans_core.progress import Progress

PATIENCE = 10  # tries in a row without a gain, after which a chain ends
GAIN = 2e-4  # a smaller share of the cost is within the slack of a quick run
FEW_CLUSTERS = 16  # with more, a blind try is seldom lucky
FEW_ROWS = 150  # a cluster; with more, moving single rows gains next to nothing


class Place(NamedTuple):
    """Where a run ended."""

    cost: float
    centers: Floats


def settle(rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress) -> Place:
    run = LloydRun(rows, start, rule, progress)
    return Place(run.running_cost, run.centers.copy())


@dataclass(frozen=True)
class Chain:
    rows: ScaledRows
    k: int
    rule: LloydRule
    random: Generator

    def explore(self, start: Floats | None, progress: Progress) -> list[Place]:
        """Every place visited from `start`, if given, and from fresh starts."""
        rows, k, random = self.rows, self.k, self.random
        most = max(
            12 + k // 20, min(100, 2_000_000_000 // pass_work(len(rows.X), rows.X.shape[1], k))
        )
        places: list[Place] = []

        def report(_: float) -> None:
            progress(len(places) / (len(places) + 10))

        if start is not None:
            places.append(settle(rows, start, self.rule, report))
        while len(places) <= min(4, 3 * FEW_CLUSTERS // k):
            fresh = self._draw(k, "greedy-k-means++", None, report)
            places.append(settle(rows, fresh, self.rule, report))

        best, failures = min(places, key=lambda place: place.cost), 0
        depth = deepest = count_distinct(rows, k + 1 + k // 4) - k
        polish = rows.metric is EUCLIDEAN and not self.rule.median and len(rows.X) < FEW_ROWS * k
        while deepest and failures < PATIENCE and len(places) < most:
            if k <= FEW_CLUSTERS and not len(places) % 2:
                changed = self._swap(best.centers, report)
            else:
                changed = self._breathe(best.centers, depth, report)
            found = settle(rows, changed, self.rule, report)
            if polish and found.cost < 1.01 * best.cost:
                found = settle(rows, polished(rows, found.centers), self.rule, report)
            places.append(found)
            if found.cost < best.cost * (1 - GAIN):
                failures = 0
            else:  # Coming back to the same place is the stronger sign that nothing is left.
                failures += 2 if found.cost <= best.cost * (1 + GAIN) else 1
                depth = int(random.integers(deepest)) + 1
            best = min(best, found, key=lambda place: place.cost)
        return places

    def _draw(self, count: int, init: Init, given: Floats | None, progress: Progress) -> Floats:
        return self.rows.X[pick_rows(self.rows, count, init, self.random, given, progress)]

    def _swap(self, centers: Floats, progress: Progress) -> Floats:
        """Any one centre moves to a costly row (random swap: Fränti, 2018)."""
        changed = centers.copy()
        changed[self.random.integers(self.k)] = self._draw(1, "k-means++", centers, progress)
        return changed

    def _breathe(self, centers: Floats, depth: int, progress: Progress) -> Floats:
        """Add centres at costly rows, then drop as many of the least use (Fritzke, 2020)."""
        rows = self.rows
        more = np.concatenate([centers, self._draw(depth, "k-means++", centers, progress)])
        grown = LloydRun(rows, more, self.rule._replace(tol=3e-3), progress).centers
        near, power = scan(rows.X, grown, rows.geometry), rows.metric.power
        losses = near.second_distances**power - near.distances**power
        uses = np.bincount(near.labels, rows.weights * losses, len(grown))
        neighbours = scan(grown, grown, rows.geometry).second
        for _ in range(depth):
            j = uses.argmin()
            # Two close centres each look useless, but only while the other stays.
            uses[j], uses[neighbours[j]] = np.inf, max(uses[neighbours[j]], 1e300)
        return grown[uses < np.inf]

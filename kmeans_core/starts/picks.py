"""How a start was picked: each centre's row, and the odds at which it was drawn."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine import Init, LazyMatrix
from kmeans_core.engine.options import array_metric
from kmeans_core.engine.points import Picks
from kmeans_core.engine.rows import prepare
from kmeans_core.engine.seeding import pick_odds
from kmeans_core.metrics import MetricName
from kmeans_core.tables.statistics import Floats, Integers


@dataclass(frozen=True, eq=False)
class Pick:
    point: int  # the position in X of the centre
    chance: float  # that this point, or one equal to it, would be drawn
    odds: NDArray[np.float32]  # each point's chance, just before the draw


@dataclass(frozen=True, eq=False)
class Pool:
    """What the engine draws start centres from: the points `X[eligible]`, by their `weights`."""

    X: Floats | LazyMatrix
    eligible: Picks
    weights: Floats | None
    metric: MetricName
    point_rows: Integers | None = None  # the table's row behind each point, unless they are one

    def picks(self, start: Floats, init: Init) -> Iterator[Pick]:
        """One for each centre of `start`, in turn. A uniform start picks no rows, and has none."""
        if init == "uniform":
            return
        X, points = self.X[self.eligible], np.arange(len(self.X))[self.eligible]
        rows = prepare(X, self.weights, array_metric(self.metric), 1)
        for center, chances in zip(start, pick_odds(rows, start, init), strict=True):
            equal = np.flatnonzero(X[:, 0] == center[0])
            equal = equal[(X[equal] == center).all(axis=1)]
            odds = np.zeros(len(self.X), np.float32)
            odds[points] = chances
            # A row that the analyst chose need not be among those that the engine was given.
            point = points[equal[chances[equal].argmax()]] if len(equal) else -1
            yield Pick(int(point), float(chances[equal].sum()), odds)

    def row_of(self, pick: Pick) -> int:
        return pick.point if self.point_rows is None else int(self.point_rows[pick.point])

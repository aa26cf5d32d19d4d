"""What a fit returns. Nothing here refers to X, so results are cheap to keep."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.options import Floats, Labels

Stop = Literal["settled", "tol", "max_iter", "cycle"]


@dataclass(slots=True, eq=False)  # Frozen, a small run's would take as long to make as the run.
class Iteration:
    """Centres (k, d), and the cost with every row at the nearest of them.

    `reassigned` counts the rows that changed cluster since the step before: each row as many
    times as its weight, rounded up, and 0 at the start. `nearest_two` gives a step's labels.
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

    `history` and `stop` describe the last run, the start first.
    """

    labels: Labels
    distances: Floats
    history: tuple[Iteration, ...]
    stop: Stop
    plain: Plain
    free_cost: float | None = None  # what it would cost without size limits, if those bind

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


def size_order(centers: Floats, sizes: Floats) -> NDArray[np.intp]:
    """The clusters from the largest down, and those of equal size by their centres."""
    return np.lexsort((*centers.T[::-1], -sizes))

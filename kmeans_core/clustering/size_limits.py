"""Limits on a cluster's size: what they come to on a table, and why they cannot be met."""

import math
from dataclasses import dataclass

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_LIMITED_CELLS
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.settings import Settings
from kmeans_core.tables.weighted import Floats
from kmeans_core.wording import counted, number

ROUNDING = 1e-12  # of the total, which adding up weights can lose


@dataclass(frozen=True)
class SizeLimits:
    """In rows or, with a weight column, in weight."""

    low: float
    high: float
    total: float
    whole: bool  # whether every size is a whole number
    weighted: bool

    @classmethod
    def of(cls, matrix: Matrix, settings: Settings) -> "SizeLimits":
        total, whole = float(matrix.weights.sum()), not (matrix.weights % 1).any()
        given = settings.min_size or 0.0, settings.max_size or math.inf
        low, high = (size * total if size < 1 else size for size in given)
        high = min(high, total)
        if whole:
            low, high = math.ceil(low - ROUNDING * total), math.floor(high + ROUNDING * total)
        return cls(low, high, total, whole, settings.weight is not None)

    def breaches(self, sizes: Floats) -> Floats:
        """(2, k): by how much each cluster is too small, and too large."""
        beyond = np.array([self.low - sizes, sizes - self.high])
        return np.where(beyond > ROUNDING * self.total * (not self.whole), beyond, 0.0)

    def written(self, size: float) -> str:
        return f"a weight of {number(size, 6)}" if self.weighted else counted(round(size), "row")

    def __str__(self) -> str:
        if self.low and self.high < self.total:
            ends = dict.fromkeys(number(end, 6) for end in (self.low, self.high))
            return (
                f"a weight of {' to '.join(ends)}" if self.weighted else f"{' to '.join(ends)} rows"
            )
        return (
            f"at least {self.written(self.low)}"
            if self.low
            else f"at most {self.written(self.high)}"
        )

    def check(self, weights: Floats, k: int) -> None:
        """Refuse what no k clusters of points with these weights could meet."""
        low, high, total, say = self.low, self.high, self.total, self.written
        slack, clusters = ROUNDING * total * (not self.whole), counted(k, "cluster")
        even = total / k
        least, most = (math.floor(even), math.ceil(even)) if self.whole else (even, even)
        lower, raised = (
            f"Lower the minimum to {number(least, 6)} or less",
            f"Raise the maximum to {number(most, 6)} or more",
        )
        if k * low > total + slack:
            raise InputError(
                f"{clusters} of at least {say(low)} would take {k} × {number(low, 6)} = "
                f"{number(k * low, 6)}, but the table has {say(total)}. "
                f"{lower}, or lower k."
            )
        if k * high < total - slack:
            raise InputError(
                f"{clusters} of at most {say(high)} would hold {k} × {number(high, 6)} = "
                f"{number(k * high, 6)}, but the table has {say(total)}. "
                f"{raised}, or raise k."
            )
        if weights.max() > high + slack:
            raise InputError(
                f"{self._unsplit(weights)} That is past the maximum of {number(high, 6)}. Raise it."
            )
        heavy = weights[weights > low]
        if (left := total - heavy.sum()) < (k - len(heavy)) * low - slack:
            others = k - len(heavy)
            raise InputError(
                f"{self._unsplit(weights)} That leaves {number(left, 6)} for "
                f"{counted(others, 'other cluster')}, which would take {others} × {number(low, 6)} "
                f"= {number(others * low, 6)}. Lower the minimum, or k."
            )
        if len(weights) * k > MAX_LIMITED_CELLS:
            raise InputError(
                f"With size limits, {len(weights):,} distinct rows can have at most "
                f"{MAX_LIMITED_CELLS // len(weights)} clusters. Lower k, or drop the limits."
            )

    def not_found(self, weights: Floats, closest: Floats) -> InputError:
        """For limits that the arithmetic allows, but that no borders were found to meet."""
        why = self._unsplit(weights) if weights.max() > 1 or self.weighted else ""
        return InputError(
            f"No borders were found that give every cluster {self}: the closest gave from "
            f"{number(closest.min(), 6)} to {number(closest.max(), 6)}. "
            f"{why or 'Rows that lie on one border stay together.'} Widen the limits."
        )

    def _unsplit(self, weights: Floats) -> str:
        what = "A row is never split, and equal" if self.weighted else "Equal"
        return (
            f"{what} rows share a cluster: the largest such set has {self.written(weights.max())}."
        )


def even_limits(matrix: Matrix, k: int) -> tuple[float, float]:
    """The closest limits that leave room for the heaviest point, which cannot be split."""
    total, heaviest = float(matrix.weights.sum()), float(matrix.weights.max())
    if k == 1:
        return 0, math.ceil(total)
    if (matrix.weights % 1).any():  # as shares, since a weight below 1 would be taken for one
        low, high = 1 / k - heaviest / total, 1 / k + heaviest / total
        return max(0, math.floor(1e4 * low) / 1e4), min(0.9999, math.ceil(1e4 * high) / 1e4)
    return max(0, math.floor(total / k - heaviest + 1)), math.ceil(total / k + heaviest - 1)

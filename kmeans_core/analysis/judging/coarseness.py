"""Filling the gaps that whole numbers, rounding, piles of zeros and categories make by themselves.

Everything here is read from the values, so a scaled array is treated just as its table is.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from kmeans_core.tables.weighted import Floats

FEW_VALUES = 12
PILE_SHARE = 0.1  # of the rows on one value
HOLE_STEPS = 2.5  # A stretch this many times as wide as the steps beside it is no mere step.
CROWDED = 0.1  # of all the combinations of values occur


@dataclass(frozen=True, eq=False)
class Coarseness:
    """The columns in which values repeat."""

    categories: list[list[int]]  # two-valued columns, grouped where no row has two of them high
    stepped: list[int]  # the others

    @classmethod
    def of(cls, X: Floats) -> "Coarseness":
        counts = _value_counts(X)
        categories: list[list[int]] = []
        taken: list[int] = []  # for each category, a bit for each row that has a level
        for column in np.flatnonzero(counts == 2).tolist():
            high = int.from_bytes(np.packbits(X[:, column] > X[:, column].min()).tobytes())
            home = next((i for i in reversed(range(len(taken))) if not taken[i] & high), None)
            if home is None:
                categories.append([column])
                taken.append(high)
            else:
                categories[home].append(column)
                taken[home] |= high
        return cls(categories, np.flatnonzero((counts > 2) & (counts < 0.8 * len(X))).tolist())

    def filled(self, X: Floats, random: Generator) -> Floats:
        """Each value moved to anywhere that it could have been rounded from."""
        filled = X.copy()
        for columns in self.categories:
            filled[:, columns] = _dissolved(X[:, columns], random)
        for column in self.stepped:
            filled[:, column] = _unrounded(X[:, column], random)
        return filled

    def piled(self, X: Floats) -> list[int]:
        """The stepped columns whose peaks may be no more than popular values."""
        return [column for column in self.stepped if _is_piled(X[:, column])]


def levelled(values: Floats) -> Floats:
    """Spread evenly, in the same order: only a column's ties to the others can then make a gap."""
    ranks = np.empty(len(values))
    ranks[np.argsort(values)] = (np.arange(len(values)) + 0.5) / len(values)
    return _spread_like(ranks, values)


def is_crowded_grid(points: Floats) -> bool:
    """Whether these distinct points fill a grid so well that rows are bound to repeat."""
    counts = _value_counts(points)
    categories = Coarseness.of(points).categories
    cells = sum(math.log(len(columns) + 1) for columns in categories)
    cells += np.log(counts[counts > 2]).sum()
    return cells + math.log(CROWDED) <= math.log(len(points)) and all(
        _is_regular(column) for column in points.T[counts > FEW_VALUES]
    )


def _value_counts(X: Floats) -> Floats:
    ordered = np.sort(X.T.copy(), axis=1)
    return np.asarray(1 + np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1))


def _is_regular(values: Floats) -> bool:
    """Whether most steps are about as wide as the next, as on a grid or its logarithm."""
    return bool(np.median(np.abs(np.diff(np.log(np.diff(np.unique(values)))))) < 0.4)


def _is_piled(values: Floats) -> bool:
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) > FEW_VALUES and counts.max() < PILE_SHARE * len(values):
        return False
    steps, below = np.diff(levels), np.cumsum(counts)[1:-2] / len(values)
    wide = steps[1:-1] > np.maximum(
        HOLE_STEPS * np.maximum(steps[:-2], steps[2:]), values.std() / 2
    )
    return not (wide & (below > PILE_SHARE) & (below < 1 - PILE_SHARE)).any()


def _unrounded(values: Floats, random: Generator) -> Floats:
    """Each value reaches halfway to its neighbours, but not far into a real hole."""
    levels, codes = np.unique(values, return_inverse=True)
    steps = np.diff(levels)
    before, after = np.append(steps[0], steps), np.append(steps, steps[-1])
    down, up = np.minimum(before, 2 * after) / 2, np.minimum(after, 2 * before) / 2
    return np.asarray((levels - down)[codes] + (down + up)[codes] * random.random(len(values)))


def _dissolved(block: Floats, random: Generator) -> Floats:
    """A category's columns as independent, even spreads in which a row's own level is high.

    A level is the winner of a race of exponential clocks. Drawing the clocks given the winner
    gives back independent clocks, so nothing is left of the category's corners.
    """
    high = block > block.min(axis=0)
    winning_time = random.exponential(size=(len(block), 1))
    clocks = high.mean(axis=0) * winning_time + ~high * random.exponential(size=block.shape)
    return _spread_like(np.exp(-clocks), block)


def _spread_like(uniform: Floats, values: Floats) -> Floats:
    return np.asarray(values.mean(axis=0) + (uniform - 0.5) * math.sqrt(12) * values.std(axis=0))

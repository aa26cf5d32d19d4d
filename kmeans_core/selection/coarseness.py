"""Filling the artificial gaps that rounding, price lists, caps, zeros and categories make.

Everything here is read from the values, so a scaled array is treated just as its table is.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from kmeans_core.selection.scores import Grouping, draw
from kmeans_core.tables.statistics import Floats, Integers, Mask

FEW_VALUES = 12  # A column with at most this many distinct values may be a scale.
# A pile is a value with at least this many rows, and over this many times those of its neighbours.
PILE_ROWS, PILE_HEIGHT = 7, 3
PILE_SHARE = 0.02  # A column's piles count if they hold this share of its rows.
# A hole is a step this many times as wide as its neighbours, with this share of rows on each side.
HOLE_STEPS, HOLE_SHARE = 2.5, 0.1
CROWDED = 0.1  # If this share of all combinations of values occurs, rows repeat by chance.
LIST_VALUES, LIST_ROWS = 8, 3  # a price list's least number of values, and median rows per value
ERRATIC = 0.3  # A list's log counts usually stray this far from their neighbours', beyond chance.
CAPPED = 0.1  # the largest share of rows at a cap: Cantelli's bound for three standard deviations
LEVEL_ROWS = 5  # the least mean number of rows per level, for a category's levels to be merged
SINGLES = 0.3  # If this share of the points occurs once, repeats are not copies or weights.
MOST_BLANK = 0.2  # the largest share of blank coordinates in a row that is tested
SCARCE = 0.1  # If under this share of a cluster's rows is within `MOST_BLANK`, all are tested.


@dataclass(frozen=True, eq=False)
class RepeatingColumn:
    """A column in which values repeat."""

    levels: Floats  # its different values, rising
    codes: Integers  # by row, the position of its value among them
    counts: Integers  # the number of rows with each value

    @classmethod
    def of(cls, values: Floats) -> "RepeatingColumn":
        levels, counts = np.unique(values, return_counts=True)
        return cls(levels, np.searchsorted(levels, values), counts)

    @cached_property
    def is_scale(self) -> bool:
        """Whether it has a few values, as a 1-to-5 answer does, with no real hole among them."""
        if len(self.levels) > min(FEW_VALUES, len(self.codes) / 2):
            return False
        steps, below = np.diff(self.levels), np.cumsum(self.counts)[1:-2] / len(self.codes)
        wide = steps[1:-1] > HOLE_STEPS * np.maximum(steps[:-2], steps[2:])
        return not (wide & (np.minimum(below, 1 - below) > HOLE_SHARE)).any()

    @cached_property
    def is_list(self) -> bool:
        """Whether its values are picked from a list, as prices are, rather than measured.

        Rounding leaves even steps, and each value about as common as the next. A list has neither.
        """
        if len(self.levels) < LIST_VALUES or np.median(self.counts) < LIST_ROWS:
            return False
        strays = np.abs(np.diff(np.log(self.counts), 2)) / 2 - 0.8 / np.sqrt(self.counts[1:-1])
        return bool(np.median(strays) > ERRATIC) or not _is_regular(self.levels)

    @cached_property
    def tails(self) -> dict[int, float]:
        """For each end at which a cap has piled up rows, the estimated mean length of the tail.

        That is twice the distance inward that holds as many rows. An isolated pile is not a tail.
        """
        tails = {}
        for end, inward in ((0, 1), (len(self.levels) - 1, -1)):
            levels, counts = self.levels[::inward], self.counts[::inward]
            if not self.is_scale and 2 * counts[1] < counts[0] <= CAPPED * len(self.codes):
                reach = levels[1] - levels[1 + np.searchsorted(np.cumsum(counts[1:]), counts[0])]
                if abs(levels[0] - levels[1]) < 2 * abs(reach):
                    tails[end] = float(2 * reach)
        return tails

    @cached_property
    def piles(self) -> Mask:
        """The values that are far commoner than those beside them, as zero often is."""
        padded = np.concatenate([[0], self.counts, [0]])
        tall = self.counts > PILE_HEIGHT * np.maximum(padded[:-2], padded[2:])
        tall &= self.counts >= PILE_ROWS
        tall[list(self.tails)] = False
        return np.asarray(tall & (self.counts[tall].sum() >= PILE_SHARE * len(self.codes)))

    def unrounded(self, random: Generator) -> Floats:
        """Each value moved at random, up to halfway to its neighbours but not far into a hole."""
        steps = np.diff(self.levels)
        before, after = np.append(steps[0], steps), np.append(steps, steps[-1])
        down, up = np.minimum(before, 2 * after) / 2, np.minimum(after, 2 * before) / 2
        spread = (down + up)[self.codes] * random.random(len(self.codes))
        values = (self.levels - down)[self.codes] + spread
        for end, reach in self.tails.items():
            values[self.codes == end] += reach * random.exponential(size=self.counts[end])
        return np.asarray(values)

    def levelled(self, random: Generator) -> Floats:
        """The values spread evenly by rank, so that only links with other columns make gaps."""
        below = np.cumsum(self.counts) - self.counts
        ranks = below[self.codes] + self.counts[self.codes] * random.random(len(self.codes))
        return _spread_like(ranks / len(ranks), self.levels[self.codes])

    def without_piles(self, random: Generator) -> Floats:
        """Each row on a pile takes the value of some row that is not."""
        values, piled = self.levels[self.codes], self.piles[self.codes]
        values[piled] = random.choice(values[~piled], np.count_nonzero(piled))
        return RepeatingColumn.of(values).unrounded(random) if np.ptp(values) else values


@dataclass(frozen=True, eq=False)
class Coarseness:
    """The columns of X whose values leave gaps of their own."""

    X: Floats
    categories: list[list[int]]  # each category's one-hot columns
    repeating: dict[int, RepeatingColumn]  # by column

    @classmethod
    def of(cls, X: Floats) -> "Coarseness":
        counts = _value_counts(X)
        positions = np.flatnonzero((counts > 2) & (counts < len(X) - 1)).tolist()
        return cls(X, _categories(X, counts), {p: RepeatingColumn.of(X[:, p]) for p in positions})

    @property
    def has_popular_values(self) -> bool:
        return any(column.is_scale or column.piles.any() for column in self.repeating.values())

    def filled(self, random: Generator) -> Floats:
        """Each value moved to anywhere that it could have been rounded from."""
        filled = self.X.copy()
        for columns in self.categories:
            filled[:, columns] = _dissolved(self.X[:, columns], random)
        for position, column in self.repeating.items():
            filled[:, position] = (column.levelled if column.is_list else column.unrounded)(random)
        return filled

    def evened(self, filled: Floats, random: Generator) -> Iterator[Floats]:
        """`filled`, also without the peaks that popular values make, in up to two ways.

        Neither makes gaps, but each can hide real ones: the first hides gaps that depend on which
        rows are on a pile, and the second hides gaps within one column.
        """
        evened = filled.copy()
        for position, column in self.repeating.items():
            if column.is_scale or column.is_list:
                evened[:, position] = column.levelled(random)
            elif column.piles.any():
                evened[:, position] = column.without_piles(random)
        yield evened
        if piled := [p for p, c in self.repeating.items() if c.piles.any() and not c.is_scale]:
            evened = evened.copy()
            for position in piled:
                evened[:, position] = self.repeating[position].levelled(random)
            yield evened


def with_levels_merged(X: Floats, labels: Integers, k: int) -> Floats:
    """X with each category of more than k levels merged into k, by each level's typical cluster.

    A group may hold many rare levels of a category. Smoothed separately, they would vanish.
    A row's own label is left out when its level's typical cluster is found.
    """
    shares = np.bincount(labels, minlength=k) / len(X)
    unmerged, merged = np.ones(X.shape[1], bool), []
    for columns in _categories(X, _value_counts(X)):
        high = X[:, columns] > X[:, columns].min(axis=0)
        if k < len(columns) <= len(X) / LEVEL_ROWS and high.any(axis=1).all():
            levels = high.argmax(axis=1)
            others = np.bincount(levels * k + labels, minlength=len(columns) * k).reshape(-1, k)
            others = others[levels] - np.eye(k)[labels]
            typical = (others - others.sum(axis=1, keepdims=True) * shares).argmax(axis=1)
            merged.append(np.eye(k)[typical] * np.ptp(X[:, columns]))
            unmerged[columns] = False
    return np.column_stack([X[:, unmerged], *merged]) if merged else X


def repeats_by_chance(points: Floats, weights: Floats) -> bool:
    """Whether these distinct points lie on a grid so coarse that rows are bound to repeat."""
    counts = _value_counts(points)
    if counts.max() <= FEW_VALUES < len(points) and np.mean(weights == 1) >= SINGLES:
        return True
    cells = sum(math.log(len(columns) + 1) for columns in _categories(points, counts))
    cells += np.log(counts[counts > 2]).sum()
    return cells + math.log(CROWDED) <= math.log(len(points)) and all(
        _is_regular(column) for column in points.T[counts > FEW_VALUES]
    )


def _value_counts(X: Floats) -> Integers:
    ordered = X.T.copy()
    ordered.sort(axis=1)
    return np.asarray(1 + np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1))


def _is_regular(values: Floats) -> bool:
    """Whether most steps are about as wide as the next, as on a grid or its logarithm."""
    return bool(np.median(np.abs(np.diff(np.log(np.diff(np.unique(values)))))) < 0.4)


def _categories(X: Floats, counts: Integers) -> list[list[int]]:
    """The two-valued columns, grouped where no row has two of them high."""
    categories: list[list[int]] = []
    taken: list[int] = []  # for each category, a bit for each row that has a level
    columns = np.flatnonzero(counts == 2)
    highs = np.packbits((X.min(axis=0) < X)[:, columns].T.copy(), axis=1)
    for column, bits in zip(columns.tolist(), highs, strict=True):
        high = int.from_bytes(bits.tobytes())
        home = next((i for i in reversed(range(len(taken))) if not taken[i] & high), None)
        if home is None:
            categories.append([column])
            taken.append(high)
        else:
            categories[home].append(column)
            taken[home] |= high
    return categories


def _dissolved(block: Floats, random: Generator) -> Floats:
    """A category's one-hot columns as uniform noise, where a row's own level tends to be high."""
    high = block > block.min(axis=0)
    shares = high.mean(axis=0)
    if len(shares) == 1 or (len(shares) == 2 and high.any(axis=1).all()):
        chance = random.random((len(block), 1))  # Two levels are the two ends of one line.
        return _spread_like(np.where(high, 1 - shares * chance, (1 - shares) * chance), block)
    # A level is the winner of a race of exponential clocks. Drawing the clocks given the winner
    # gives back independent clocks, so nothing is left of the category's corners.
    winning_time = random.exponential(size=(len(block), 1))
    clocks = shares * winning_time + ~high * random.exponential(size=block.shape)
    return _spread_like(np.exp(-clocks), block)


def _spread_like(uniform: Floats, values: Floats) -> Floats:
    """Uniform draws from 0 to 1, rescaled to the mean and standard deviation of `values`."""
    return np.asarray(values.mean(axis=0) + (uniform - 0.5) * math.sqrt(12) * values.std(axis=0))


def observations(grouping: Grouping, most: int, random: Generator) -> Integers:
    """Up to `most` points to test for gaps, sampled in proportion to their weights.

    On a coarse grid, such as two 1-to-5 answers, equal rows are separate observations. Anywhere
    else they are one observation copied or weighted, and ten copies of noise are still noise.
    """
    weights: Floats
    if np.count_nonzero(grouping.weights > 0) > most:
        points, weights = draw(grouping.weights, most, random), np.ones(most)
    else:
        points = np.flatnonzero(grouping.weights)
        weights = grouping.weights[points]
    if grouping.metric.directional:  # A row of zeros has no direction.
        directed = grouping.X[points].any(axis=1)
        points, weights = points[directed], weights[directed]
    if grouping.unfilled is not None:
        known = _well_known(grouping.unfilled[points], grouping.labels[points])
        points, weights = points[known], weights[known]
    _, first, same = np.unique(_digests(grouping.X[points]), return_index=True, return_inverse=True)
    points, weights = points[first], np.bincount(same, weights).astype(float)
    if not len(points) or weights.max() == weights.min() <= 1:
        return points
    if weights.sum() > len(points) and repeats_by_chance(grouping.X[points], weights):
        if weights.sum() <= most and not (weights % 1).any():
            return np.repeat(points, weights.astype(np.intp))
        return points[draw(weights, int(min(most, weights.sum())), random)]
    # Heavy points are kept once, and lighter ones in proportion.
    chances = np.minimum(1, weights / np.quantile(weights, 0.75, method="lower"))
    return points[random.random(len(points)) < chances]


def _well_known(unfilled: Floats, labels: Integers) -> Mask:
    """The rows with few blanks, since imputed cells clump. A cluster short of them keeps all."""
    known = np.isnan(unfilled).mean(axis=1) <= MOST_BLANK
    scarce = np.bincount(labels, known) < SCARCE * np.bincount(labels)
    return np.asarray(known | scarce[labels])


def _digests(X: Floats) -> Integers:
    """A hash of each row. Sorting by it makes the result independent of the rows' order."""
    bits = (X + 0.0).view(np.uint64)
    odd = np.random.default_rng(0).integers(0, 2**63, X.shape[1], np.uint64) * np.uint64(2) + 1
    return np.asarray(np.einsum("ij,j->i", bits ^ (bits >> np.uint64(32)), odd))

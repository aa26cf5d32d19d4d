"""Rows of numbers and categories, with blanks, stored as one cell per feature."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.kernels import Floats, Labels
from kmeans_core.engine.kernels.lanes import LANES

Picks = slice | NDArray[Any]  # any NumPy index along one axis
BLOCK_CELLS = 1 << 18  # cells made dense at a time: few enough to stay in the cache


class LazyMatrix(ABC):
    """A matrix that builds only the rows that are asked for. Indexing gives a NumPy array."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def dense(self, rows: Picks) -> Floats: ...

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Floats:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        if isinstance(rows, (int, np.integer)):
            return np.asarray(self.dense(np.array([rows]))[0, columns])
        return np.asarray(
            self.dense(rows if isinstance(rows, slice) else np.asarray(rows))[:, columns]
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.dense(slice(None)), dtype, copy=copy or None)

    def blocks(self, cells: int = BLOCK_CELLS) -> Iterator[slice]:
        """Slices that cover the rows, each of about `cells` cells."""
        step = max(LANES, cells // self.shape[1])
        return (slice(at, at + step) for at in range(0, len(self), step))


@dataclass(frozen=True, eq=False)
class Points(LazyMatrix):
    """Stands for a matrix in which each category is one-hot encoded.

    A category has a coordinate, or *slot*, for each of its values. A row has the category's
    *height* in the slot of its value and 0 in the others, or NaN in all if it is blank.
    """

    numbers: Floats  # (rows, numeric features), NaN for blanks
    slots: Labels  # (categories, rows + LANES): each row's coordinate, from 1; 0 if blank
    spans: tuple[slice, ...]  # each category's coordinates; the numbers have the others, in order
    heights: tuple[float, ...]
    scattered: tuple[int, ...] = ()  # the categories in which no slot holds half of the weight

    @classmethod
    def of(cls, X: Floats) -> "Points":
        """Points that have no categories."""
        return cls(X, np.zeros((0, len(X) + LANES), np.int32), (), ())

    @classmethod
    def empty(
        cls, rows: int, numbers: int, spans: tuple[slice, ...], heights: tuple[float, ...]
    ) -> "Points":
        """Points that are yet to be filled in: `numbers` directly, and the categories by `put`."""
        slots = np.zeros((len(spans), rows + LANES), np.int32)
        return cls(np.empty((rows, numbers)), slots, spans, heights)

    def put(self, category: int, rows: slice, slots: Floats) -> None:
        """Set these rows' slots, which count from 0 within the category, or are NaN."""
        coordinates = self.slots[category, : len(self.numbers)]
        coordinates[rows] = np.fmax(slots + (self.spans[category].start + 1), 0)

    @cached_property
    def shape(self) -> tuple[int, int]:
        rows, numbers = self.numbers.shape
        return rows, numbers + sum(span.stop - span.start for span in self.spans)

    @cached_property
    def numeric(self) -> NDArray[np.bool_]:
        """Which coordinates are numbers."""
        numeric = np.ones(self.shape[1], np.bool_)
        for span in self.spans:
            numeric[span] = False
        return numeric

    @cached_property
    def averaged(self) -> NDArray[np.bool_]:
        """The coordinates in which a centre takes the mean, even if it takes medians elsewhere.

        A median picks the slot that holds half of the cluster. In a scattered category there
        seldom is one, and a centre of zeros would be equally far from every row.
        """
        averaged = np.zeros(self.shape[1], np.bool_)
        for category in self.scattered:
            averaged[self.spans[category]] = True
        return averaged

    def with_scattered(self, weights: Floats) -> "Points":
        """The same points, with `scattered` worked out from these weights."""
        totals = (np.bincount(slots[: len(self)], weights, 2)[1:] for slots in self.slots)
        scattered = (at for at, by_slot in enumerate(totals) if 2 * by_slot.max() < by_slot.sum())
        return replace(self, scattered=tuple(scattered))

    def take(self, rows: Picks) -> "Points":
        slots = np.pad(self.slots[:, : len(self)][:, rows], ((0, 0), (0, LANES)))
        numbers = np.ascontiguousarray(self.numbers[rows])
        return replace(self, numbers=numbers, slots=np.ascontiguousarray(slots))

    def with_columns(self, order: NDArray[np.intp]) -> "Points":
        """The points with their coordinates in `order`, which must keep a category's together."""
        new = order.argsort()
        spans = [slice(new[span.start], new[span.stop - 1] + 1) for span in self.spans]
        categories = sorted(range(len(spans)), key=lambda category: spans[category].start)
        return Points(
            self.numbers.take(new[self.numeric].argsort(), axis=1),
            np.append(0, new + 1).astype(np.int32)[self.slots[categories]],
            tuple(spans[category] for category in categories),
            tuple(self.heights[category] for category in categories),
            tuple(categories.index(category) for category in self.scattered),
        )

    def dense(self, rows: Picks) -> Floats:
        numbers = self.numbers[rows]
        if not self.spans:
            return numbers
        X = np.zeros((len(numbers), self.shape[1]))
        X[:, self.numeric] = numbers
        slots = self.slots[:, : len(self)][:, rows]
        starts = np.arange(len(X)) * X.shape[1] - 1  # flat row starts, less 1 as slots count from 1
        for taken, span, height in zip(slots, self.spans, self.heights, strict=True):
            X.reshape(-1)[starts + np.maximum(taken, span.start + 1)] = height
            if not taken.all():
                X[taken == 0, span] = np.nan
        return X

    def slot_costs(self, centers: Floats, power: int) -> Floats:
        """(k, 1 + coordinates): what a row in each slot adds at each centre. A blank adds 0."""
        costs = np.zeros((len(centers), 1 + self.shape[1]))
        for span, height in zip(self.spans, self.heights, strict=True):
            off, on = np.abs(centers[:, span]) ** power, np.abs(height - centers[:, span]) ** power
            costs[:, 1:][:, span] = on + (off.sum(axis=1, keepdims=True) - off)
        return costs

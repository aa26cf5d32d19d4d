"""The fitted preparation: how a row's cells become coordinates, in a fit and ever after."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from kmeans_core.tables.spellings import spellings
from kmeans_core.tables.table import ColumnType
from kmeans_core.tables.values import Values, level_key
from kmeans_core.tables.weighted import Floats, Integers
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted

Missing = Literal["keep", "drop"]
POOLED = "(rare values)"


def signed_log(values: Floats, unit: float) -> Floats:
    """A logarithm for amounts that may be zero or negative: linear below `unit`."""
    return np.asarray(np.sign(values) * np.log(1 + np.abs(values) / unit))


@dataclass(frozen=True)
class Measure:
    """A number, date or ordered answer. Its one coordinate is (value - offset) / divisor."""

    name: str
    type: ColumnType
    offset: float = 0.0
    divisor: float = 1.0
    log_unit: float | None = None  # If set, the value first goes through `signed_log`.
    order: tuple[str, ...] = ()  # Ordered answers count as 1, 2, 3...; any other is blank.
    role: Literal["measure"] = "measure"

    @property
    def coordinates(self) -> tuple[str, ...]:
        return (self.name,)

    @cached_property
    def codes(self) -> dict[str, int]:
        """Each known key's place in the order, from 0."""
        return spellings(self.order)

    def read(self, values: Values) -> Floats:
        """The value before any scaling."""
        return values.recode(self.codes) + 1 if self.order else values.numbers

    def encode(self, values: Values) -> Floats:
        numbers = self.read(values)
        if self.log_unit:
            numbers = signed_log(numbers, self.log_unit)
        return ((numbers - self.offset) / self.divisor)[:, None]

    def decode(self, coordinate: Floats) -> Floats:
        """The value at a coordinate: the inverse of `encode`."""
        numbers = coordinate * self.divisor + self.offset
        if self.log_unit:
            return np.asarray(np.sign(numbers) * np.expm1(np.abs(numbers)) * self.log_unit)
        return numbers


@dataclass(frozen=True)
class Category:
    """Text or true/false. A row has `height` on its level's coordinate and 0 on the others.

    The `rare` levels share one last coordinate. A level never seen joins them or, if there
    are none, counts as blank.
    """

    name: str
    type: ColumnType
    levels: tuple[str, ...]
    rare: tuple[str, ...] = ()
    height: float = 1.0
    role: Literal["category"] = "category"

    @property
    def slots(self) -> tuple[str, ...]:
        return (*self.levels, POOLED) if self.rare else self.levels

    @property
    def coordinates(self) -> tuple[str, ...]:
        return tuple(f"{self.name}: {slot}" for slot in self.slots)

    @cached_property
    def codes(self) -> dict[str, int]:
        """Each known key's position among the slots."""
        known = spellings(self.levels + self.rare).items()
        return {key: min(position, len(self.levels)) for key, position in known}

    def read(self, values: Values) -> Floats:
        """Each row's position among the slots."""
        return values.recode(self.codes, len(self.levels) if self.rare else np.nan)

    def encode(self, values: Values) -> Floats:
        slots = self.read(values)
        block = (slots[:, None] == np.arange(len(self.slots))) * self.height
        block[np.isnan(slots)] = np.nan
        return np.asarray(block)


Feature = Measure | Category


def unseen_levels(feature: Feature, values: Values) -> tuple[str, ...]:
    """The column's levels that the feature was not fitted on."""
    return tuple(level for level in values.levels or () if level_key(level) not in feature.codes)


class Status(IntEnum):
    """Whether a row takes a cluster and, if not, why."""

    KEPT = 0
    MOSTLY_BLANK = 1
    INCOMPLETE = 2
    SET_ASIDE = 3


REASONS = {
    Status.MOSTLY_BLANK: "more than half of the features are blank",
    Status.INCOMPLETE: "a feature is blank",
    Status.SET_ASIDE: "set aside",
}


@dataclass(frozen=True, eq=False)
class Screening:
    """For each input row, its `Status` and the number of its blank features."""

    status: NDArray[np.uint8]
    blanks: NDArray[np.uint16]

    def notes(self) -> list[str]:
        """The counts of rows left out or placed with blanks, in sentences."""
        counts = np.bincount(self.status, minlength=len(Status))
        notes = [
            f"{counted(counts[status], 'row')} left out: {reason}."
            for status, reason in REASONS.items()
            if counts[status]
        ]
        if gappy := np.count_nonzero(self.blanks[self.status == Status.KEPT]):
            notes.append(f"{counted(int(gappy), 'row')} with blanks placed by the cells present.")
        return notes


@dataclass(frozen=True)
class Preparation:
    """Puts a row where the fit put its own. Methods take one `Values` a feature."""

    features: tuple[Feature, ...]
    missing: Missing = "keep"
    set_aside: tuple[str, ...] = ()  # for each such row, the `row_digests` of all its cells

    @property
    def coordinates(self) -> tuple[str, ...]:
        return tuple(name for feature in self.features for name in feature.coordinates)

    @property
    def spans(self) -> tuple[slice, ...]:
        """Each feature's columns in the matrix."""
        ends = np.cumsum([0, *(len(feature.coordinates) for feature in self.features)]).tolist()
        return tuple(map(slice, ends, ends[1:]))

    def screen(self, columns: Sequence[Values], aside: Integers) -> Screening:
        blanks = np.zeros(len(columns[0].numbers), np.uint16)
        for feature, values in zip(self.features, columns, strict=True):
            blanks += np.isnan(feature.read(values))
        status = np.zeros(len(blanks), np.uint8)
        if self.missing == "drop":
            status[blanks > 0] = Status.INCOMPLETE
        status[2 * blanks > len(columns)] = Status.MOSTLY_BLANK
        status[aside] = Status.SET_ASIDE
        return Screening(status, blanks)

    def encode(self, columns: Sequence[Values]) -> Floats:
        """The matrix of coordinates, with NaN for blanks."""
        X = np.empty((len(columns[0].numbers), len(self.coordinates)))
        spans = self.spans
        block = max(1 << 12, (1 << 17) // X.shape[1])  # Writing columns is quick while in cache.

        def fill(start: int) -> None:
            rows = slice(start, start + block)
            for feature, span, values in zip(self.features, spans, columns, strict=True):
                X[rows, span] = feature.encode(Values(values.numbers[rows], values.levels))

        run_parallel(fill, range(0, len(X), block))
        return X

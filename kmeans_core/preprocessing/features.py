"""What the rest of the product may know about a prepared column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import ColumnType
from kmeans_core.tables.values import Values, dates_from, level_key


@dataclass(frozen=True)
class Feature:
    """A column as the steps so far have left it. Only its name and type are stored.

    A number, a date or an ordered answer has one coordinate. A category has one for each of its
    `slots`, and a row has `height` on its own slot's and 0 on the others.
    """

    name: str
    type: ColumnType
    order: tuple[str, ...] = ()  # Ordered answers count as 1, 2, 3...
    slots: tuple[str, ...] = ()
    pooled: bool = False  # whether the last slot takes rare values, and those never seen
    height: float = 1.0
    log_unit: float | None = None  # set if amounts are compared through `signed_log`
    known: frozenset[str] = frozenset()  # the `level_key` of each text that has a meaning
    beside: tuple[str, ...] = ()  # the columns, itself included, that it cannot be read without

    @property
    def holds_text(self) -> bool:
        """Whether it still waits for a step that gives its values a meaning."""
        return self.type.kind in ("text", "boolean") and not (self.order or self.slots)

    @property
    def is_numeric(self) -> bool:
        return not (self.holds_text or self.slots)

    @property
    def coordinates(self) -> tuple[str, ...]:
        return tuple(f"{self.name}: {slot}" for slot in self.slots) or (self.name,)

    def unseen(self, values: Values) -> tuple[str, ...]:
        """The column's levels that the feature was not fitted on."""
        return tuple(level for level in values.levels or () if level_key(level) not in self.known)

    def written(self, decoded: Floats) -> object:
        """Values from `Pipeline.decode` for a DataFrame's column: levels, dates or numbers."""
        if self.slots:
            return np.array([*self.slots, None], object)[np.nan_to_num(decoded, nan=-1).astype(int)]
        return dates_from(decoded) if self.type.kind == "date" else decoded


def spans_of(features: Sequence[Feature]) -> tuple[slice, ...]:
    """Each feature's columns in the matrix."""
    ends = np.cumsum([0, *(len(feature.slots) or 1 for feature in features)]).tolist()
    return tuple(map(slice, ends, ends[1:]))

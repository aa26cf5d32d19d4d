"""Base classes of the steps. To add a step, write a frozen dataclass in any file under `steps/`.

Every step's `fit` is called on every table, in `stage` order, and returns None if the step has
nothing to do. A step's fields hold what it learned, and are saved in the model file.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from functools import reduce
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine import Points
from kmeans_core.errors import InputError
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import ColumnType, Table, quoted
from kmeans_core.tables.values import Values, dates_from, level_key
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted

if TYPE_CHECKING:  # SQLGlot is slow to import, and a step needs only the dialect that it is handed.
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect
    from kmeans_core.preprocessing.sql.relation import Relation

Columns = dict[str, Values]  # by feature
Learned = TypeVar("Learned")
PARALLEL_ROWS = 50_000  # Below this, handing columns to threads costs more than it saves.

STEPS: dict[str, type["Step"]] = {}  # by kind


@dataclass(frozen=True, eq=False)
class Screening:
    """For each row, whether it gets a cluster, and how many of its features are blank."""

    status: NDArray[np.uint16]  # 0 if the row is kept, else its position in `reasons`, from 1
    blanks: NDArray[np.uint16]
    reasons: tuple[str, ...] = ()

    @classmethod
    def of_all(cls, rows: int) -> "Screening":
        return cls(np.zeros(rows, np.uint16), np.zeros(rows, np.uint16))

    @property
    def kept(self) -> NDArray[np.bool_]:
        return np.asarray(self.status == 0)

    def without(self, rows: Integers, reason: str) -> "Screening":
        """The screening with these rows left out too. A row keeps its first reason."""
        if not len(rows := rows[self.status[rows] == 0]):
            return self
        reasons, status = tuple(dict.fromkeys((*self.reasons, reason))), self.status.copy()
        status[rows] = reasons.index(reason) + 1
        return Screening(status, self.blanks, reasons)

    def take(self, rows: Integers) -> "Screening":
        return Screening(self.status[rows], self.blanks[rows], self.reasons)

    def notes(self, noun: str = "row") -> list[str]:
        """The counts of rows left out or placed with blanks, in sentences."""
        counts = np.bincount(self.status, minlength=len(self.reasons) + 1)[1:]
        notes = [
            f"{counted(count, noun)} left out: {reason}."
            for count, reason in zip(counts.tolist(), self.reasons, strict=True)
            if count
        ]
        if incomplete := int(np.count_nonzero(self.blanks[self.kept])):
            notes.append(f"{counted(incomplete, noun)} with blanks placed by the cells present.")
        return notes


@dataclass(frozen=True, eq=False)
class Rows:
    """The table after the row steps so far, and which of its rows get a cluster."""

    table: Table  # the input itself, unless a step has made other rows or columns
    screening: Screening
    input_columns: tuple[str, ...]
    # For each input row, its row in the rolled-up `table`, or -1. None if there was no roll-up.
    owners: Integers | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # Mask of the lines whose dates define the log's period. None means the kept lines.
    in_period: NDArray[np.bool_] | None = None
    as_of: str | None = None  # after a roll-up, the date from which days are counted back
    idle: NDArray[np.bool_] | None = None  # after a roll-up, mask of ids with no counted order

    @classmethod
    def of(cls, table: Table) -> "Rows":
        return cls(table, Screening.of_all(len(table.frame)), tuple(table.types))

    def without(self, rows: Integers, reason: str) -> "Rows":
        return replace(self, screening=self.screening.without(rows, reason))

    def warned(self, *warnings: str) -> "Rows":
        return replace(self, warnings=self.warnings + warnings)


@dataclass(frozen=True)
class Feature:
    """A feature's description after the steps so far. Only its name and type are stored.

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
    known: frozenset[str] = frozenset()  # the `level_key` of each text that a step recognises
    beside: tuple[str, ...] = ()  # all columns needed to compute it, if it needs any but its own

    @property
    def holds_text(self) -> bool:
        """Whether it is text that no step has yet turned into ranks or slots."""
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


class Stage(IntEnum):
    """When a step runs."""

    # Row steps.
    FLAGS = auto()
    FILTER = auto()
    ROLL_UP = auto()
    AGES = auto()
    FILTER_ROLLED = auto()
    SET_ASIDE = auto()
    # Column steps that interpret cells, and so decide which are blank. They fit on every row.
    CODES = auto()
    RATE = auto()
    CURVE = auto()
    ORDER = auto()
    # From here on, steps fit on the distinct rows that are kept. Blanks are counted after LEVELS.
    LEVELS = auto()
    LOG = auto()
    CAP = auto()
    ACROSS = auto()  # steps that work across a row's cells, such as centring it
    SCALE = auto()
    # Matrix steps.
    FILL = auto()
    MIX = auto()


class Step(ABC):
    kind: ClassVar[str]  # its name in a model file, which never changes
    stage: ClassVar[Stage]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            STEPS[cls.kind] = cls

    def method(self) -> dict[str, str]:
        """The step's lines for the method sheet, by title."""
        return {}


class RowStep(Step):
    """A step that leaves rows out, aggregates them, or adds columns to the table."""

    @classmethod
    @abstractmethod
    def fit(cls, rows: Rows, settings: Settings) -> tuple[Self, Rows] | None:
        """The fitted step and the transformed training rows, or None if it has nothing to do."""

    @abstractmethod
    def transform(self, rows: Rows) -> Rows:
        """Apply the fitted step to the rows of any table."""

    def column_types(self, types: Mapping[str, ColumnType]) -> Mapping[str, ColumnType]:
        """The table's column types after this step."""
        return types

    def recall(self, rows: Rows) -> dict[str, Any]:
        """Recover, from the training rows, the settings that a model file does not store."""
        return {}

    @abstractmethod
    def sql(self, sql: "SqlDialect", relation: "Relation") -> "Relation": ...


class ColumnStep(Step):
    """Transforms features, singly or across a row. Its methods return only the changed columns."""

    @classmethod
    @abstractmethod
    def fit(cls, draft: "Draft") -> Self | None: ...

    @abstractmethod
    def transform(self, columns: Columns) -> Columns: ...

    def inputs(self) -> Mapping[str, ColumnType]:
        """The columns that the step reads in addition to the features."""
        return {}

    def inverse(self, columns: Columns) -> Columns:
        """Undo `transform`, as far as that can be done."""
        return {}

    def describe(self, feature: Feature) -> Feature:
        """The feature after this step."""
        return feature

    def shared_sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        """Intermediate values, computed once per row and passed to `sql` in its `fields`."""
        return {}

    @abstractmethod
    def sql(self, sql: "SqlDialect", fields: Mapping[str, "Sql"]) -> dict[str, "Sql"]:
        """`transform` on one row. NULL is a blank, and a category is its slot, from 1."""

    @abstractmethod
    def phrases(self) -> dict[str, str]:
        """What the step does to each feature, in words for the method sheet."""


class MatrixStep(Step):
    """Transforms the matrix of coordinates, after categories are one-hot encoded."""

    @classmethod
    @abstractmethod
    def fit(cls, draft: "Draft") -> Self | None: ...

    @abstractmethod
    def transform(self, X: Floats) -> Floats: ...

    def inverse(self, X: Floats) -> Floats:
        return X

    def coordinates(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """The names of the coordinates after this step."""
        return names

    @abstractmethod
    def sql(self, sql: "SqlDialect", coordinates: Sequence["Sql"]) -> list["Sql"]: ...


@dataclass(eq=False)
class Draft:
    """The training data while the pipeline is being fitted. Fitted steps are applied lazily.

    After the ORDER stage, rows are sorted by digest, so the first rows are a random sample.
    """

    settings: Settings
    features: dict[str, Feature]
    weights: Floats
    _columns: Columns
    notes: list[str] = field(default_factory=list)  # for the analyst; a step may add to them
    types: Mapping[str, ColumnType] = field(default_factory=dict)  # of the table's columns
    _pending: list[ColumnStep] = field(default_factory=list)  # not yet applied to `_columns`
    _mixing: list[MatrixStep] = field(default_factory=list)

    @property
    def columns(self) -> Columns:
        self._columns, self._pending = transformed(self._columns, self._pending), []
        return self._columns

    def head(self, rows: int) -> Columns:
        """The `columns` of the first rows alone."""
        return transformed(take_rows(self._columns, slice(rows)), self._pending)

    def numeric(self, wanted: Collection[str]) -> list[str]:
        """The names in `wanted` that are numeric features."""
        return [n for n, feature in self.features.items() if n in wanted and feature.is_numeric]

    def require_numbers(self, names: Sequence[str], what: str) -> None:
        if others := [name for name in names if self.types[name].kind != "number"]:
            raise InputError(f"{what} takes numbers, which {quoted(others)} does not hold.")

    def points(self, rows: int | None = None) -> Points:
        """The coordinates of the first `rows` rows, or of all rows if it is None."""
        first = take_rows(self._columns, slice(rows))
        return encoded(first, self._pending, tuple(self.features.values()), self._mixing)

    def add(self, step: ColumnStep | MatrixStep) -> None:
        if isinstance(step, MatrixStep):
            self._mixing.append(step)
        else:
            self._pending.append(step)
            self.features = {
                name: step.describe(feature) for name, feature in self.features.items()
            }


def take_rows(columns: Columns, rows: Integers | slice) -> Columns:
    return {name: values.take(rows) for name, values in columns.items()}


def by_column(
    columns: Columns, learned: Mapping[str, Learned], change: Callable[[Values, Learned], Floats]
) -> Columns:
    """Apply `change` to each column that is in `learned`, with what was learned about it."""
    names = [name for name in learned if name in columns]

    def changed(name: str) -> Values:
        return Values(change(columns[name], learned[name]))

    is_large = any(len(columns[name].numbers) >= PARALLEL_ROWS for name in names)
    changes = run_parallel(changed, names) if is_large else map(changed, names)
    return dict(zip(names, changes, strict=True))


def transformed(columns: Columns, steps: Sequence[ColumnStep]) -> Columns:
    for step in steps:
        columns = columns | step.transform(columns)
    return columns


def mixed_coordinates(features: Sequence[Feature], mixing: Sequence[MatrixStep]) -> tuple[str, ...]:
    """The names of the matrix's columns after these steps."""
    names = tuple(name for feature in features for name in feature.coordinates)
    return reduce(lambda names, step: step.coordinates(names), mixing, names)


def encoded(
    columns: Columns,
    steps: Sequence[ColumnStep],
    features: Sequence[Feature],
    mixing: Sequence[MatrixStep],
) -> Points:
    """The coordinates after these steps, with NaN for blanks."""
    count = len(columns[features[0].name].numbers)
    numbers = [feature.name for feature in features if not feature.slots]
    layout = zip(features, spans_of(features), strict=True)
    categories = {feature: span for feature, span in layout if feature.slots}
    heights = tuple(feature.height for feature in categories)
    points = Points.empty(count, len(numbers), tuple(categories.values()), heights)
    block = max(1 << 12, (1 << 17) // len(features))  # A block that fits in cache is fast.

    def fill(start: int) -> None:
        rows = slice(start, start + block)
        part = transformed(take_rows(columns, rows), steps)
        for column, name in enumerate(numbers):
            points.numbers[rows, column] = part[name].numbers
        for category, feature in enumerate(categories):
            points.put(category, rows, part[feature.name].numbers)

    run_parallel(fill, range(0, count, block))
    if not mixing:
        return points
    width = len(mixed_coordinates(features, mixing))
    X = np.empty((count, width)) if categories or width > len(numbers) else points.numbers

    def mix(rows: slice) -> None:
        X[rows] = reduce(lambda part, step: step.transform(part), mixing, points[rows])

    run_parallel(mix, points.blocks())
    return Points.of(X)

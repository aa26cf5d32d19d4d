"""The fitted steps that turn a table's rows into coordinates, for training and for new tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from kmeans_core.engine import Points
from kmeans_core.preprocessing.settings import Missing, Settings
from kmeans_core.preprocessing.step import (
    Columns,
    ColumnStep,
    Feature,
    MatrixStep,
    Rows,
    RowStep,
    Screening,
    Stage,
    Step,
    encoded,
    mixed_coordinates,
    spans_of,
    transformed,
)
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.reading import columns_as
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import ColumnType, Table
from kmeans_core.tables.values import Values, values_of

MOSTLY_BLANK = "more than half of the features are blank"
INCOMPLETE = "a feature is blank"


@dataclass(frozen=True)
class Pipeline:
    """Prepares any table like the training table: `select`, `columns_of`, `screen`, `encode`."""

    types: Mapping[str, ColumnType] = field(hash=False)  # of the features, in order
    steps: tuple[Step, ...] = field(hash=False)
    missing: Missing = "keep"

    @cached_property
    def row_steps(self) -> list[RowStep]:
        return [step for step in self.steps if isinstance(step, RowStep)]

    @cached_property
    def column_steps(self) -> list[ColumnStep]:
        return [step for step in self.steps if isinstance(step, ColumnStep)]

    @cached_property
    def matrix_steps(self) -> list[MatrixStep]:
        return [step for step in self.steps if isinstance(step, MatrixStep)]

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        features = [Feature(name, column_type) for name, column_type in self.types.items()]
        for step in self.column_steps:
            features = list(map(step.describe, features))
        return tuple(features)

    @cached_property
    def coordinates(self) -> tuple[str, ...]:
        return mixed_coordinates(self.features, self.matrix_steps)

    @cached_property
    def inputs(self) -> dict[str, ColumnType]:
        """The columns that are read: the features, then any that they are divided by."""
        extras = (item for step in self.column_steps for item in step.inputs().items())
        return {**self.types, **dict(extras)}

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """Each feature's columns in a matrix that is `unmixed`."""
        return spans_of(self.features)

    @property
    def allowed_blanks(self) -> int:
        return 0 if self.missing == "drop" else len(self.types) // 2

    def needed_for(self, names: Iterable[str]) -> list[str]:
        """These columns, plus all other columns needed to compute them."""
        beside, needed = {f.name: f.beside for f in self.features}, list(names)
        seen = set(needed)
        for name in needed:  # The list grows as it is read.
            needed += [other for other in beside.get(name, ()) if other not in seen]
            seen.update(beside.get(name, ()))
        return needed

    def select(self, table: Table) -> Rows:
        """The table after the row steps."""
        return reduce(lambda rows, step: step.transform(rows), self.row_steps, Rows.of(table))

    def selected_types(self, types: Mapping[str, ColumnType]) -> Mapping[str, ColumnType]:
        """The column types after `select`, given those of the input table."""
        return reduce(lambda known, step: step.column_types(known), self.row_steps, types)

    def recall(self, table: Table, settings: Settings) -> Settings:
        """The stored settings with their row positions recovered from the training table."""
        rows = Rows.of(table)
        for step in self.row_steps:
            settings, rows = replace(settings, **step.recall(rows)), step.transform(rows)
        return settings

    def on_rows_of(self, other: "Pipeline") -> "Pipeline":
        """This pipeline with the other's row steps, whose digests suit the other's table."""
        return replace(self, steps=(*other.row_steps, *self.column_steps, *self.matrix_steps))

    def columns_of(
        self, table: Table, progress: Progress = silent
    ) -> tuple[Columns, tuple[str, ...]]:
        """The `inputs` of selected rows, typed as in the fit, and any warnings."""
        columns, warnings = columns_as(table, self.inputs, progress)
        return {name: values_of(column) for name, column in columns.items()}, warnings

    def read(self, columns: Columns, until: Stage = Stage.LEVELS) -> Columns:
        """Apply the column steps up to `until`. By default, gives numbers, days, ranks or slots."""
        return transformed(columns, [s for s in self.column_steps if s.stage <= until])

    def screen(self, columns: Columns, screening: Screening) -> Screening:
        """Count each row's blanks, and leave out the rows with too many."""
        blanks = np.zeros(len(screening.status), np.uint16)
        read = self.read(columns)
        for name in self.types:
            blanks += np.isnan(read[name].numbers)
        failing = np.flatnonzero(blanks > self.allowed_blanks)
        mostly = failing[blanks[failing] > len(self.types) // 2]
        screening = replace(screening, blanks=blanks)
        return screening.without(mostly, MOSTLY_BLANK).without(failing, INCOMPLETE)

    def encode(self, columns: Columns) -> Floats:
        """The matrix of coordinates, with NaN for the blanks that no step fills."""
        return self.points(columns)[:]

    def points(self, columns: Columns) -> Points:
        """Like `encode`, but without expanding categories into dense one-hot columns."""
        return encoded(columns, self.column_steps, self.features, self.matrix_steps)

    def unmixed(self, X: Floats) -> Floats:
        """Undo the matrix steps on points or centres, so each coordinate belongs to one feature."""
        return reduce(lambda X, step: step.inverse(X), reversed(self.matrix_steps), X)

    def decode(self, X: Floats) -> dict[str, Floats]:
        """Points or centres turned back into values as `read` gives them, by feature."""
        return self.original(self.unmixed(X))

    def original(self, X: Floats) -> dict[str, Floats]:
        """`decode` for coordinates that are `unmixed` already."""
        columns = {}
        for feature, span in zip(self.features, self.spans, strict=True):
            numbers = X[:, span.start]
            if feature.slots:  # A median centre can be 0 in every slot.
                numbers = np.where(X[:, span].max(axis=1) > 0, X[:, span].argmax(axis=1), np.nan)
            columns[feature.name] = Values(numbers)
        for step in reversed(self.column_steps):
            columns |= step.inverse(columns)
        return {name: values.numbers for name, values in columns.items()}

    def method(self) -> dict[str, str]:
        """The steps' lines for the method sheet, by title."""
        return {title: line for step in self.steps for title, line in step.method().items()}

    def phrases(self) -> dict[str, list[str]]:
        """By feature, what each step does to it."""
        by_step = [step.phrases() for step in self.column_steps]
        return {name: [each[name] for each in by_step if name in each] for name in self.types}

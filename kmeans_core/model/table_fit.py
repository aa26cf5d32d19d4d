"""A table with its fit: which row is in which cluster."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from kmeans_core.engine import Fit, LazyMatrix, Nearest
from kmeans_core.memory import Memo
from kmeans_core.model.borders import Borders, borders_of, unedited
from kmeans_core.model.imputation import filled
from kmeans_core.model.matrix_fit import explained, size_note
from kmeans_core.model.model import Training, training_of
from kmeans_core.model.placement import Placement
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.tables.reading.notation import Notation, notations_of
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import Table
from kmeans_core.wording import counted


@dataclass(frozen=True, eq=False)
class TableFit:
    """A table, its settings and their fit. Everything else is worked out when first asked for.

    `fit` and `nearest` have one entry per point of `matrix`, `placement` one per row of `table`.
    `memo` keeps what depends on the fit alone, and outlives a change of names or labels.
    """

    source: Table  # as it was given
    settings: Settings
    matrix: Matrix
    fit: Fit
    memo: Memo = field(default_factory=Memo)

    @property
    def table(self) -> Table:
        """The table that was clustered: `source` after any roll-up and added columns."""
        return self.matrix.table

    @property
    def k(self) -> int:
        """The number of clusters, after any merges and splits."""
        return len(self.fit.centers)

    @property
    def borders(self) -> Borders:
        return borders_of(self.fit, self.settings)

    @property
    def nearest(self) -> Nearest:
        return self.memo.get("nearest", lambda: self.borders.nearest(self.matrix.X))

    @cached_property
    def placement(self) -> Placement:
        return Placement.of(self.nearest, self.matrix.row_points, self.matrix.screening)

    @cached_property
    def filled(self) -> LazyMatrix:
        """The points as they were fitted, with blanks taken from their centres."""
        return filled(self.matrix, self.fit.centers, self.nearest.labels, self.settings.metric)

    @property
    def counts(self) -> Integers:
        """Each cluster's number of rows."""
        if self.settings.weight is None:
            return self.sizes.astype(np.intp)
        return np.bincount(self.placement.labels + 1, minlength=self.k + 1)[1:]

    @property
    def sizes(self) -> Floats:
        """Each cluster's number of rows or, with a weight column, their total weight."""
        return self.memo.get(
            "sizes",
            lambda: np.bincount(self.nearest.labels, self.matrix.weights, self.k).astype(float),
        )

    def _training(self) -> Training:
        settings, plan = self.settings, self.settings.roll_up
        # The columns that the model's query will read.
        read = [*settings.features, *settings.divisors, *(t.column for t in settings.filters)]
        read += [column for _, column, _ in settings.ages]
        read += [*plan.named_columns, *self.table.types] if plan else []
        # Any column's heading may change what a database calls the others.
        notations = {name: Notation(heading) for name, heading in self.source.headings.items()}
        training = training_of(self.source, self.matrix, self.fit, self.nearest)
        return replace(training, notations=notations | notations_of(self.source, read))

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out, pooled, filled or edited, with the counts."""
        notes, settings = list(self.matrix.notes), self.settings
        if settings.limits_sizes:
            limited = partial(size_note, self.matrix, settings, unedited(self.fit))
            notes.append(self.memo.get("size note", limited))
        if edits := [str(edit) for edit in settings.merges_and_splits]:
            unchanged = "cost and the size limits are" if settings.limits_sizes else "cost is"
            notes.append(
                f"K-means found {counted(settings.k, 'cluster')}, which were then edited by hand: "
                f"{'; '.join(edits)}. The {unchanged} from before that."
            )
        return tuple(notes)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.matrix.warnings

    @property
    def size_cost(self) -> float:
        """How much the size limits reduce the share of the variance that the clusters explain."""
        free, held = explained(self.matrix, self.settings, unedited(self.fit))
        return free - held

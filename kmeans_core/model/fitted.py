"""The fitted pipeline and the centres: all it takes to place a row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine import Nearest
from kmeans_core.model.borders import Borders
from kmeans_core.model.placement import Placement
from kmeans_core.model.training import Training
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.rows import Screening
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import Columns
from kmeans_core.preprocessing.steps.roll_up import RollingUp
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.values import positions

# New rows are prepared a block at a time, so that any number fit in memory.
BLOCK_CELLS = 1 << 20
BLOCK_ROWS = 2048  # at least, since each block has a cost for each feature
ROUNDING = 1e-9  # Another computer may put a training row this much farther from its centre.
TOO_NEW = "a category is new, and too few features are left"

Points = tuple[tuple[float, ...], ...]


def as_points(X: Floats | None) -> Points:
    return () if X is None else tuple(map(tuple, X.tolist()))


@dataclass(frozen=True)
class FittedModel:
    """What a model holds. Its file, its SQL and its drift build on this, and `Model` on them."""

    settings: Settings  # without row positions, which mean nothing in another table
    pipeline: Pipeline
    centers: Points  # in prepared coordinates
    names: tuple[str, ...]
    start: Points  # the coordinates of the start rows, if any were picked
    training: Training
    offsets: tuple[float, ...] = ()  # under size limits, what each centre adds to a row's cost
    descriptions: tuple[str, ...] = ()  # the analyst's, one a cluster if there are any
    actions: tuple[str, ...] = ()
    halves: tuple[Points, ...] = ()  # for each split in `settings.edits`, its two centres
    edited_centers: Points = ()  # after edits, one a cluster; `centers` are those of the k-means
    tie_order: tuple[int, ...] = ()  # as in `Borders`; if there is none, the lower number wins
    row_name: str = "rows"  # what they are, typed or guessed: "customers"

    @property
    def k(self) -> int:
        """The number of clusters, after any merges and splits."""
        return len(self.names)

    @cached_property
    def borders(self) -> Borders:
        return Borders(
            self.settings.distance.geometry,
            np.array(self.centers),
            np.array(self.offsets) if self.offsets else None,
            self.tie_order,
            self.settings.edits,
            [np.array(pair) for pair in self.halves],
            np.array(self.edited_centers) if self.edited_centers else None,
        )

    def as_of(self, day: object, days: int | None = None) -> Self:
        """A log's model that counts back from this day, and perhaps over another window."""
        pipeline = self.pipeline.as_of(str(day), days)
        plans = (step.plan for step in pipeline.steps if isinstance(step, RollingUp))
        settings = replace(self.settings, roll_up=next(plans))
        return replace(self, pipeline=pipeline, settings=settings)

    @np.errstate(over="ignore", invalid="ignore")  # An absurd cell just makes its row far.
    def place(
        self,
        columns: Columns,
        screening: Screening,
        progress: Progress = silent,
        watch: Callable[[Floats], None] | None = None,
    ) -> Placement:
        """Where selected rows belong. `watch` is shown the placed rows' coordinates, by block."""
        screening, unseen = self._screened(columns, screening)
        centers, n, kept = np.array(self.centers), len(screening.status), screening.kept
        block = max(BLOCK_ROWS, BLOCK_CELLS // centers.shape[1])
        nearest = [np.empty(n, kind) for kind in (np.int32, float, np.int32, float)]
        for start in range(0, n, block):
            progress(start / n)
            rows = slice(start, start + block)
            X = self.pipeline.points({name: cells.take(rows) for name, cells in columns.items()})
            for whole, part in zip(nearest, self.borders.nearest(X), strict=True):
                whole[rows] = part
            if watch:
                watch(X[:] if kept[rows].all() else X[np.flatnonzero(kept[rows])])
        radii = np.array(self.training.radii)
        limits = radii + ROUNDING * (radii + radii.max()) + np.finfo(float).eps
        return replace(Placement.of_rows(Nearest(*nearest), screening, limits), unseen=unseen)

    def _screened(self, columns: Columns, given: Screening) -> tuple[Screening, NDArray[np.uint16]]:
        """A new category counts for as little as a blank, but is not called one."""
        unseen = np.zeros(len(given.status), np.uint16)
        for feature in self.pipeline.features:
            values = columns[feature.name]
            if feature.slots and not feature.pooled and (levels := feature.unseen(values)):
                unseen += ~np.isnan(values.recode(positions(levels)))
        screening = self.pipeline.screen(columns, given)
        if len(failing := np.flatnonzero(given.kept & ~screening.kept & (unseen > 0))):
            screening = self.pipeline.screen(columns, given.without(failing, TOO_NEW))
        return replace(screening, blanks=screening.blanks - unseen), unseen

"""Placing a new table's rows, and saying how they compare with the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kmeans_core.model.drift import MIN_ROWS, Unseen, expected_far, signs_of_drift
from kmeans_core.model.fitted import FittedModel
from kmeans_core.model.placement import Placement
from kmeans_core.model.training import Moments
from kmeans_core.preprocessing.rows import Rows
from kmeans_core.preprocessing.step import Columns, Feature, Stage
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.reading.workbook import outline
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import Table, as_table, quoted
from kmeans_core.tables.values import Values, positions
from kmeans_core.wording import counted, number

LISTED_BLANKS = 5


def overrides_for(
    model: FittedModel, file: bytes | Path, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Unless a sheet is given, the model's own, if the file is a workbook that has one so named."""
    sheet = model.training.reading.sheet
    # A pipe could be read only once.
    if sheet is None or given.get("sheet") or (isinstance(file, Path) and not file.is_file()):
        return dict(given)
    source = outline(file)
    names = [name.strip().casefold() for name in (source and source.sheets) or ()]
    return {**given, "sheet": sheet} if sheet.strip().casefold() in names else dict(given)


@dataclass(frozen=True, eq=False)
class Assignment:
    """New rows under a model. Shares count rows, not weights."""

    model: FittedModel
    source: Table  # as it was given
    rows: Rows  # those that the model made of it
    columns: Columns  # its features, typed as in the fit
    placement: Placement
    counts: Integers  # the new rows in each cluster
    far_counts: Integers  # how many of those are far
    notes: tuple[str, ...]
    cautions: tuple[str, ...]  # about cells: unreadable, or of a value never seen
    drift: tuple[str, ...]  # a sentence for each sign of it

    @property
    def table(self) -> Table:
        return self.rows.table

    @property
    def warnings(self) -> tuple[str, ...]:
        if not self.drift:
            return self.cautions
        return (*self.cautions, " ".join([self.verdict, *self.drift]))

    @property
    def headline(self) -> str:
        placed, rows = int(self.counts.sum()), counted(len(self.table.frame), "row")
        some = "" if placed == len(self.table.frame) else f"{placed:,} of "
        used, k = np.count_nonzero(self.counts), len(self.counts)
        which = "" if used in (0, k) else f"{used} of the "
        return f"{some}{rows} placed in {which}{counted(k, 'cluster')}."

    @property
    def can_tell_drift(self) -> bool:
        return bool(self.counts.sum() >= MIN_ROWS)

    @property
    def verdict(self) -> str:
        if self.drift:
            return "The data has drifted since the model was made."
        if self.can_tell_drift:
            return "No sign of drift in the features or the clusters' sizes, beyond chance."
        return f"It takes at least {MIN_ROWS} placed rows to tell whether the data has drifted."

    @property
    def shares_then(self) -> Floats:
        counts = np.array(self.model.training.counts)
        return np.asarray(counts / counts.sum())

    @property
    def shares_now(self) -> Floats:
        return np.asarray(self.counts / max(1, self.counts.sum()))

    @property
    def shares(self) -> pd.DataFrame:
        """By cluster, its rows and share then and now, and how many of the new rows are far."""
        columns = {
            "cluster": range(1, len(self.counts) + 1),
            "cluster_name": self.model.names,
            "rows_then": self.model.training.counts,
            "rows_now": self.counts,
            "share_then": self.shares_then,
            "share_now": self.shares_now,
            "far_rows": self.far_counts,
        }
        return pd.DataFrame(columns)

    @cached_property
    def far_rows(self) -> Integers:
        """The positions of the far rows, the farthest first."""
        rows = np.flatnonzero(self.placement.far)
        return rows[np.argsort(-self.placement.distances[rows], kind="stable")]

    def rows_at(self, rows: Integers) -> pd.DataFrame:
        """Some rows with the added columns, indexed by their number from 1."""
        frame = self.table.frame.take(rows).set_axis(rows + 1)
        return self.placement.take(rows).rows(frame, self.model.names)


def assign(
    model: FittedModel, table: Table | pd.DataFrame, progress: Progress = silent
) -> Assignment:
    """Place the rows as `Model.assign` does, and account for them."""
    pipeline, source = model.pipeline, as_table(table)
    rows = pipeline.select(source)
    columns, cautions = pipeline.columns_of(rows.table, part(progress, 0, 0.3))
    moments = Moments.about(pipeline.unmixed(np.array(model.centers)))
    placement = model.place(
        columns,
        rows.screening,
        part(progress, 0.3, 1),
        lambda X: moments.add(pipeline.unmixed(X), np.ones(len(X))),
    )
    counts = np.bincount(placement.labels + 1, minlength=model.k + 1)[1:]
    far = np.bincount(placement.labels[placement.far], minlength=len(counts))
    features = [(feature, columns[feature.name]) for feature in pipeline.features]
    read = pipeline.read(columns, Stage.CODES)
    answers = [(feature, read[feature.name]) for feature in pipeline.features]
    notes = [*rows.notes, *_blank_cells(answers), *placement.screening.notes()]
    if far.any():
        notes.append(
            f"{counted(int(far.sum()), 'row')} farther from the centre than any training row of "
            f"the cluster, and marked in cluster_note. Chance alone would give about "
            f"{number(expected_far(model, counts)[0], 2)}."
        )
    if model.settings.weight:
        notes.append(
            f"Shares count rows, without the weights in {quoted([model.settings.weight])}."
        )
    cautions += rows.warnings
    unseen = {f.name: new for f, values in features if (new := _unseen(f, values))}
    cautions += tuple(_caution(f, unseen[f.name]) for f, _ in features if f.name in unseen)
    drift = signs_of_drift(model, counts, far, moments, placement.screening, unseen)
    return Assignment(
        model, source, rows, columns, placement, counts, far, tuple(notes), cautions, drift
    )


def _blank_cells(features: list[tuple[Feature, Values]]) -> list[str]:
    counts = [(np.count_nonzero(np.isnan(values.numbers)), f.name) for f, values in features]
    counts = sorted((pair for pair in counts if pair[0]), key=lambda pair: -pair[0])
    if not counts:
        return []
    listed = [f"{count:,} in {quoted([name])}" for count, name in counts[:LISTED_BLANKS]]
    if rest := counts[LISTED_BLANKS:]:
        listed.append(
            f"{sum(count for count, _ in rest):,} in {counted(len(rest), 'other column')}"
        )
    return [f"Blank cells: {', '.join(listed)}."]


def _unseen(feature: Feature, values: Values) -> Unseen | None:
    if not (levels := feature.unseen(values)):
        return None
    return Unseen(levels, ~np.isnan(values.recode(positions(levels))))


def _caution(feature: Feature, unseen: Unseen) -> str:
    how = "with the rare values" if feature.pooled else "by the other features, if enough are left"
    return (
        f"{quoted([feature.name])}: {counted(int(unseen.rows.sum()), 'row')} with a value that is "
        f"new to the model ({quoted(unseen.levels)}), placed {how}."
    )

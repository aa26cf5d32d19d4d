"""Single rows: the typical, the borderline, the far-out, and the one being looked for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmeans_core.engine import nearest_two
from kmeans_core.model.placement import names_beside_added
from kmeans_core.preprocessing.matrix import Matrix, as_compared
from kmeans_core.preprocessing.step import Stage
from kmeans_core.profiling.columns import ProfiledColumns
from kmeans_core.tables.statistics import Floats, Integers, group_centers, smallest
from kmeans_core.tables.table import Table
from kmeans_core.tables.titles import short_titles
from kmeans_core.wording import number, shortened

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

BORDERLINE = 0.1  # The second centre is less than this much farther, relative to its distance.
FAR_OUT = 2.5  # times the cluster's mean distance
TINY_SHARE = 0.02


def row_labels(table: Table, names: Sequence[str], rows: Integers) -> list[str]:
    """What to call these rows: these columns' cells, with the row number if they repeat."""
    numbers = [f"row {row + 1:,}" for row in rows.tolist()]
    if not names:
        return numbers
    cells = [
        [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in values]
        for values in (table.frame[n].take(rows).astype(object).fillna("").tolist() for n in names)
    ]
    first = table.frame[names[0]].head(200)
    if table.types[names[0]].kind == "number":
        cells[0] = [f"{shortened(names[0], 16)} {cell}" for cell in cells[0]]
    texts = [shortened(", ".join(filter(None, parts)), 60) for parts in zip(*cells, strict=True)]
    if 2 * first.nunique() > len(first):
        return [text or number for text, number in zip(texts, numbers, strict=True)]
    return [f"{text} ({number})".lstrip() for text, number in zip(texts, numbers, strict=True)]


def row_table(clustering: Segments, rows: Integers) -> pd.DataFrame:
    """These rows for reading: labels, the added columns, then features. Indexed from 1."""
    frame, settings = clustering.table.frame, clustering.settings
    shown = dict(zip(frame.columns, names_beside_added(list(frame.columns)), strict=True))
    labels, features = (
        frame[list(names)].take(rows).rename(columns=shown).reset_index(drop=True)
        for names in (settings.labels, settings.features)
    )
    added = clustering.placement.take(rows).columns(clustering.names).dropna(axis=1, how="all")
    return pd.concat([labels, added, features], axis=1).set_axis(pd.Index(rows + 1, name="Row"))


def nearest_first(clustering: Segments, label: int, limit: int) -> Integers:
    """A cluster's rows, the most typical first. Rows with blanks only seem near, so come last."""
    placement = clustering.placement
    rows = np.flatnonzero(placement.labels == label)
    distances = placement.distances[rows]
    penalty = placement.screening.blanks[rows] * distances.max(initial=0) * 2
    return rows[smallest(distances + penalty, limit)]


def borderline_rows(clustering: Segments, limit: int) -> tuple[Integers, int]:
    """The rows nearly as close to a second centre, closest call first, and how many there are."""
    placement = clustering.placement
    with np.errstate(invalid="ignore"):
        closeness = placement.margins / (placement.distances + placement.margins)
    rows = np.flatnonzero(closeness < BORDERLINE)
    return rows[smallest(closeness[rows], limit)], len(rows)


def far_out_rows(clustering: Segments, limit: int) -> tuple[Integers, int]:
    """The rows far from their own centre, farthest first, and how many there are."""
    placement = clustering.placement
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios = placement.distances / _mean_distances(clustering)[placement.labels]
    rows = np.flatnonzero(ratios > FAR_OUT)
    return rows[smallest(-ratios[rows], limit)], len(rows)


@dataclass(frozen=True, eq=False)
class Outliers:
    labels: tuple[int, ...]
    rows: Integers


def outlier_clusters(clustering: Segments) -> Outliers | None:
    """Tiny clusters that lie far from the rest and are no tight group of their own."""
    k, counts = clustering.k, clustering.counts
    tiny = counts <= min(max(1, TINY_SHARE * counts.sum()), counts.sum() / (5 * k))
    if not tiny.any():
        return None
    centers, spreads = clustering.fit.centers, _mean_distances(clustering)
    hosts = nearest_two(centers[tiny], centers[~tiny], metric=clustering.settings.distance.geometry)
    host_spreads = spreads[~tiny][hosts.labels]
    scattered = (counts[tiny] <= 5) | (spreads[tiny] > host_spreads)
    found = np.flatnonzero(tiny)[scattered & (hosts.distances > FAR_OUT * host_spreads)]
    if not len(found):
        return None
    return Outliers(
        tuple(found.tolist()), np.flatnonzero(np.isin(clustering.placement.labels, found))
    )


def far_cells(matrix: Matrix, columns: ProfiledColumns) -> dict[str, Integers]:
    """By feature, the rows that its cap pulled in by more than the whole capped range."""
    far = {}
    for name in columns.capped:
        free, held = (
            columns.answers(name, None, stage).numbers for stage in (Stage.LOG, Stage.CAP)
        )
        span = np.fmax.reduce(held) - np.fmin.reduce(held)
        if len(rows := np.flatnonzero((np.abs(free - held) > span) & matrix.screening.kept)):
            far[name] = rows
    return far


def _mean_distances(clustering: Segments) -> Floats:
    nearest, weights = clustering.nearest, clustering.matrix.weights
    return group_centers(nearest.distances, weights, nearest.labels, clustering.k, "mean")


Marks = NDArray[np.bool_]
NAMED_FEATURES = 3
TELLING = 0.25  # A feature is named if it has this share of the pull of the strongest.
_ROW_NUMBER = re.compile(r"(row\s*|#)?([0-9][0-9,]{0,11})")
_DATE = re.compile(r"[0-9]{4}-[0-9: -]+")


def matching_rows(table: Table, text: str, labels: Sequence[str] = ()) -> Integers:
    """The rows that `text` could mean, likeliest first. "row 12" means that row alone."""
    text, size = text.strip().lower(), len(table.frame)
    ranks = np.full(size, 9, np.int8)
    if match := _ROW_NUMBER.fullmatch(text):
        row = int(match[2].replace(",", ""))
        ranks[row - 1 : row] = 1
    if not (match and match[1] and match[1] != "#"):
        for name, column in table.frame.items():
            whole, partial = _matches(column, table.types[name].kind, text)
            ranks[whole] = np.minimum(ranks[whole], 0 if name in labels else 2)
            ranks[partial] = np.minimum(ranks[partial], 3 if name in labels else 4)
    rows = np.flatnonzero(ranks < 9)
    return rows[np.argsort(ranks[rows], kind="stable")]


def _matches(column: pd.Series, kind: str, text: str) -> tuple[Marks, Marks]:
    """The cells that are the text, and those that hold it. A number is found only whole."""
    nothing = np.zeros(len(column), bool)
    if kind == "number":
        wanted = pd.to_numeric(text.replace(",", ""), errors="coerce")
        return (column == wanted).to_numpy(bool), nothing
    if kind == "boolean" or (kind == "date" and not _DATE.fullmatch(text)):
        return nothing, nothing
    cells = column.astype("str").str.lower()
    return (cells == text).to_numpy(bool), cells.str.contains(text, regex=False).to_numpy(bool)


def pulls(clustering: Segments, row: int) -> dict[str, float]:
    """By feature, how much of the row's lead over its next nearest centre is owed to it.

    That is what the lead would lose if the feature stood halfway between the two centres.
    """
    matrix, metric = clustering.matrix, clustering.settings.distance
    pipeline, point = matrix.pipeline, matrix.row_points[row]
    nearest = clustering.nearest
    centers = clustering.fit.centers[[nearest.labels[point], nearest.second[point]]]
    centers, own = as_compared(centers, metric.name), as_compared(matrix.X[[point]], metric.name)
    own, halfway = pipeline.unmixed(own)[0], pipeline.unmixed(centers).mean(axis=0)
    trials = np.tile(own, (len(pipeline.spans) + 1, 1))
    for trial, span in zip(trials, pipeline.spans, strict=False):
        trial[span] = np.where(np.isnan(own[span]), np.nan, halfway[span])
    trials = reduce(lambda X, step: step.transform(X), pipeline.matrix_steps, trials)
    near, far = (np.nansum(np.abs(trials - center) ** metric.power, axis=1) for center in centers)
    leads = far - near
    return dict(zip(pipeline.types, (leads[-1] - leads[:-1]).tolist(), strict=True))


def why_here(clustering: Segments, row: int) -> str:
    """The rest of a sentence that begins with the row's name."""
    screening, point = clustering.matrix.screening, clustering.matrix.row_points[row]
    if point < 0:
        return f"is left out: {screening.reasons[screening.status[row] - 1]}."
    if clustering.k == 1:
        return "is in the only cluster."
    own, second = (
        f"cluster {label + 1} ({clustering.names[label]})"
        for label in (clustering.nearest.labels[point], clustering.nearest.second[point])
    )
    nearest = clustering.nearest
    if (
        clustering.fit.offsets is not None
        and nearest.second_distances[point] < nearest.distances[point]
    ):
        return f"is in {own} to keep the size limits, although {second} is nearer."
    found = pulls(clustering, row)
    titles, least = short_titles(found), TELLING * max(map(abs, found.values()))

    def named(sign: int) -> str:
        ranked = sorted(found, key=lambda name: -sign * found[name])[:NAMED_FEATURES]
        return ", ".join(
            f"“{titles[name]}” ({_written(clustering.table.frame[name].iloc[row])})"
            for name in ranked
            if sign * found[name] > least
        )

    because = f", by its {towards}" if (towards := named(1)) else ""
    but = f" Nearer the other cluster: its {away}." if (away := named(-1)) else ""
    return f"is in {own} rather than {second}{because}.{but}"


def _written(cell: object) -> str:
    if isinstance(cell, float | np.integer):
        return number(float(cell), 4)
    return shortened(str(cell).removesuffix(" 00:00:00"), 30)

"""Finding a row by any of its cells or by its number, and what puts it in its cluster."""

import re
from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.tables.table import Table
from kmeans_core.tables.titles import short_titles
from kmeans_core.tables.weighted import Integers
from kmeans_core.wording import number, shortened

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


def pulls(clustering: Clustering, row: int) -> dict[str, float]:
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


def why_here(clustering: Clustering, row: int) -> str:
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

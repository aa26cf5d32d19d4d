"""Single rows: the typical, the borderline, the far-out, and the one being looked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.engine import nearest_two
from kmeans_core.model.placement import names_beside_added
from kmeans_core.tables.table import Table
from kmeans_core.tables.weighted import Floats, Integers, group_centers, smallest
from kmeans_core.wording import shortened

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


def row_table(clustering: Clustering, rows: Integers) -> pd.DataFrame:
    """These rows for reading: labels, the added columns, then features. Indexed from 1."""
    frame, settings = clustering.table.frame, clustering.settings
    shown = dict(zip(frame.columns, names_beside_added(list(frame.columns)), strict=True))
    labels, features = (
        frame[list(names)].take(rows).rename(columns=shown).reset_index(drop=True)
        for names in (settings.labels, settings.features)
    )
    added = clustering.placement.take(rows).columns(clustering.names).dropna(axis=1, how="all")
    return pd.concat([labels, added, features], axis=1).set_axis(pd.Index(rows + 1, name="Row"))


def nearest_first(clustering: Clustering, label: int, limit: int) -> Integers:
    """A cluster's rows, the most typical first. Rows with blanks only seem near, so come last."""
    placement = clustering.placement
    rows = np.flatnonzero(placement.labels == label)
    distances = placement.distances[rows]
    penalty = placement.screening.blanks[rows] * distances.max(initial=0) * 2
    return rows[smallest(distances + penalty, limit)]


def borderline_rows(clustering: Clustering, limit: int) -> tuple[Integers, int]:
    """The rows nearly as close to a second centre, closest call first, and how many there are."""
    placement = clustering.placement
    with np.errstate(invalid="ignore"):
        closeness = placement.margins / (placement.distances + placement.margins)
    rows = np.flatnonzero(closeness < BORDERLINE)
    return rows[smallest(closeness[rows], limit)], len(rows)


def far_out_rows(clustering: Clustering, limit: int) -> tuple[Integers, int]:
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


def outlier_clusters(clustering: Clustering) -> Outliers | None:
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


def _mean_distances(clustering: Clustering) -> Floats:
    nearest, weights = clustering.nearest, clustering.matrix.weights
    return group_centers(nearest.distances, weights, nearest.labels, clustering.k, "mean")

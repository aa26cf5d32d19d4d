"""A cluster's rows: the typical, the borderline and the far-out, and why each is where it is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice

import numpy as np
import pandas as pd

from kmeans_core.engine import nearest_two
from kmeans_core.model.placement import names_beside_added
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.profiling.segments import Segments
from kmeans_core.tables.statistics import Floats, Integers, group_centers, smallest
from kmeans_core.tables.table import Table
from kmeans_core.wording import shortened

BORDERLINE = 0.1  # A row is borderline if its margin is under this share of its second distance.
FAR_OUT = 2.5  # A row is far out beyond this many times its cluster's mean distance to the centre.
TINY_SHARE, TINY_ROWS = 0.02, 5  # A cluster within either may be outliers rather than a group.
NAMED_ROWS = NAMED_FEATURES = 3  # the most that one sentence names
LEAST_PULL = 0.25  # A feature is named if its pull (see `pulls`) exceeds this share of the largest.


def row_labels(table: Table, names: Sequence[str], rows: Integers) -> list[str]:
    """A unique name for each row: its cells in the columns `names`, plus its number if needed."""
    numbers = [f"row {row + 1:,}" for row in rows.tolist()]
    if not names:
        return numbers
    cells = [
        [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in column]
        for column in (table.frame[n].take(rows).astype(object).fillna("") for n in names)
    ]
    if table.types[names[0]].kind == "number":
        cells[0] = [f"{shortened(names[0], 16)} {cell}" for cell in cells[0]]
    texts = [shortened(", ".join(filter(None, parts)), 60) for parts in zip(*cells, strict=True)]
    uses, are_names = Counter(texts), _tells_rows_apart(table, names[0])
    return [
        number if not text else text if are_names and uses[text] == 1 else f"{text} ({number})"
        for text, number in zip(texts, numbers, strict=True)
    ]


def naming_column(segments: Segments) -> list[str]:
    """The first label that tells rows apart, as an id or a name does: a list of one, or none."""
    labels = segments.columns.shown(segments.settings.labels)
    return list(islice((name for name in labels if _tells_rows_apart(segments.table, name)), 1))


def row_names(segments: Segments, rows: Integers) -> list[str]:
    return row_labels(segments.table, naming_column(segments), rows)


def _tells_rows_apart(table: Table, name: str) -> bool:
    first = table.frame[name].head(200)
    return bool(2 * first.nunique() > len(first))


def row_table(segments: Segments, rows: Integers) -> pd.DataFrame:
    """These rows for reading, indexed from 1: labels, the added columns, then features."""
    frame, settings = segments.table.frame, segments.settings
    shown = dict(zip(frame.columns, names_beside_added(list(frame.columns)), strict=True))
    labels, features = (
        frame[names].take(rows).rename(columns=shown).reset_index(drop=True)
        for names in map(segments.columns.shown, (settings.labels, settings.features))
    )
    added = segments.placement.take(rows).columns(segments.names).dropna(axis=1, how="all")
    return pd.concat([labels, added, features], axis=1).set_axis(pd.Index(rows + 1, name="Row"))


def nearest_first(segments: Segments, label: int, limit: int) -> Integers:
    """A cluster's rows, the most typical first. Blanks shrink a distance, so such rows go last."""
    placement = segments.placement
    rows = np.flatnonzero(placement.labels == label)
    distances = placement.distances[rows]
    penalty = placement.screening.blanks[rows] * distances.max(initial=0) * 2
    return rows[smallest(distances + penalty, limit)]


def borderline_rows(segments: Segments, limit: int) -> tuple[Integers, int]:
    """The rows nearly as close to a second centre, closest call first, and how many there are."""
    placement = segments.placement
    with np.errstate(invalid="ignore"):
        closeness = placement.margins / (placement.distances + placement.margins)
    rows = np.flatnonzero(closeness < BORDERLINE)
    return rows[smallest(closeness[rows], limit)], len(rows)


def far_out_rows(segments: Segments, limit: int) -> tuple[Integers, int]:
    """The rows far from their own centre, farthest first, and how many there are."""
    placement = segments.placement
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios = placement.distances / _mean_distances(segments)[placement.labels]
    rows = np.flatnonzero(ratios > FAR_OUT)
    return rows[smallest(-ratios[rows], limit)], len(rows)


@dataclass(frozen=True, eq=False)
class Outliers:
    """Rows that the analyst may want to set aside, and why."""

    rows: Integers
    sentence: str


def outliers(segments: Segments) -> Outliers | None:
    """The rows of tiny, distant clusters or, failing that, a few rows with extreme capped cells."""
    if len(labels := _outlying_clusters(segments)):
        rows = np.flatnonzero(np.isin(segments.placement.labels, labels))
        numbers = " and ".join(str(label + 1) for label in labels)
        which = f"Clusters {numbers} hold" if len(labels) > 1 else f"Cluster {numbers} holds"
        named = _listed(row_names(segments, rows[:NAMED_ROWS]), len(rows))
        return Outliers(
            rows,
            f"{which} only {segments.counted(len(rows))}, far from the rest: {named}. Mistakes, "
            "or totals of other rows, are best set aside.",
        )
    far = {int(row): name for name, rows in segments.far_cells.items() for row in rows[:1000]}
    # More than a few such values are the column's long tail, not mistakes.
    if not 0 < len(far) <= max(TINY_ROWS, TINY_SHARE * min(1000, segments.counts.sum())):
        return None
    rows = np.array(sorted(far))
    cells = [
        f"{name}, in {_cell(segments, far[row], row)}"
        for name, row in zip(row_names(segments, rows[:NAMED_ROWS]), rows.tolist(), strict=False)
    ]
    return Outliers(
        rows,
        f"Far beyond all other values: {_listed(cells, len(rows))}. The fit caps such values, and "
        "the cards give medians for their columns.",
    )


def _outlying_clusters(segments: Segments) -> Integers:
    """Tiny clusters that lie far from the rest and have very few rows or a wide spread."""
    counts = segments.counts
    tiny = counts <= min(max(TINY_ROWS, TINY_SHARE * counts.sum()), counts.mean() / 3)
    if not tiny.any():
        return np.flatnonzero(tiny)
    centers, spreads = segments.fit.centers, _mean_distances(segments)
    hosts = nearest_two(centers[tiny], centers[~tiny], metric=segments.settings.distance.geometry)
    host_spreads = spreads[~tiny][hosts.labels]
    scattered = (counts[tiny] <= TINY_ROWS) | (spreads[tiny] > host_spreads)
    return np.flatnonzero(tiny)[scattered & (hosts.distances > FAR_OUT * host_spreads)]


def _listed(texts: Sequence[str], count: int) -> str:
    """The first few of `count` things, and how many more there are."""
    more = f" and {count - len(texts):,} more" if count > len(texts) else ""
    return "; ".join(texts) + more


def _mean_distances(segments: Segments) -> Floats:
    nearest, weights = segments.nearest, segments.matrix.weights
    return group_centers(nearest.distances, weights, nearest.labels, segments.k, "mean")


def pulls(segments: Segments, row: int) -> dict[str, float]:
    """Each feature's contribution to the row's margin between its own and its second centre.

    That is how much the margin, in cost, would shrink if the feature lay halfway between the two.
    """
    matrix, metric = segments.matrix, segments.settings.distance
    pipeline, point = matrix.pipeline, matrix.row_points[row]
    nearest = segments.nearest
    centers = segments.fit.centers[[nearest.labels[point], nearest.second[point]]]
    centers = as_compared(centers, metric.name)
    position = pipeline.unmixed(as_compared(matrix.X[[point]], metric.name))[0]
    halfway = pipeline.unmixed(centers).mean(axis=0)
    trials = np.tile(position, (len(pipeline.spans) + 1, 1))
    for trial, span in zip(trials, pipeline.spans, strict=False):
        trial[span] = np.where(np.isnan(position[span]), np.nan, halfway[span])
    trials = reduce(lambda X, step: step.transform(X), pipeline.matrix_steps, trials)
    near, far = (np.nansum(np.abs(trials - center) ** metric.power, axis=1) for center in centers)
    leads = far - near
    return dict(zip(pipeline.types, (leads[-1] - leads[:-1]).tolist(), strict=True))


def why_here(segments: Segments, row: int) -> str:
    """Why a row is in its cluster, as the rest of a sentence that begins with the row's name."""
    screening, point = segments.matrix.screening, segments.matrix.row_points[row]
    if point < 0:
        return f"is left out: {screening.reasons[screening.status[row] - 1]}."
    if segments.k == 1:
        return "is in the only cluster."
    nearest = segments.nearest
    home, second = segments.called(nearest.labels[point]), segments.called(nearest.second[point])
    if nearest.second_distances[point] < nearest.distances[point]:
        is_limited = segments.fit.offsets is not None
        why = "to keep the size limits" if is_limited else "by a merge or a split"
        return f"is in {home} {why}, although the centre of {second} is nearer."
    pull = pulls(segments, row)
    least = LEAST_PULL * max(map(abs, pull.values()))

    def named(sign: int) -> str:
        ranked = sorted(segments.columns.shown(pull), key=lambda name: -sign * pull[name])
        names = [name for name in ranked[:NAMED_FEATURES] if sign * pull[name] > least]
        return ", ".join(_cell(segments, name, row) for name in names)

    because = f", by its {towards}" if (towards := named(1)) else ""
    but = f" Pulling the other way: its {away}." if (away := named(-1)) else ""
    return f"is in {home} rather than {second}{because}.{but}"


def _cell(segments: Segments, name: str, row: int) -> str:
    """A column's title with a row's value, such as “Income” (52,000)."""
    columns = segments.columns
    value = columns.read(name, np.array([row])).numbers[0]
    written = "blank" if np.isnan(value) else columns.written(name, value)
    return f"“{columns.titles[name]}” ({written})"

"""Choosing logs, caps, k and the metric on a sample of rows, so that large tables stay quick."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace

import numpy as np

from kmeans_core.engine.mixture import Cloud
from kmeans_core.metrics import EUCLIDEAN, MAHALANOBIS, metric_named
from kmeans_core.model.imputation import roughly_filled
from kmeans_core.preprocessing.matrix import prepare, read_weights, select_rows
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.steps.scale import log_unit
from kmeans_core.progress import Progress, silent
from kmeans_core.selection.best_k import (
    MOST_COORDINATES,
    Candidate,
    Suggestion,
    sample_size,
    suggest_k,
)
from kmeans_core.selection.choices import NAMES_SHOWN, Choice
from kmeans_core.selection.periods import periods_among
from kmeans_core.tables.statistics import DEVIATIONS, TRIM, Floats, Integers, Mask, usual_range
from kmeans_core.tables.table import Table, quoted
from kmeans_core.tables.values import Values, fair_rows, signed_log, values_of
from kmeans_core.wording import counted, number

SKEWED, LEANING = 1.0, 0.5  # Bulmer's bounds for a high and a moderate skewness
LOG_ROWS, CAP_ROWS = 20, 10  # With fewer rows, a tail or an outlier cannot be told from a group.
FEWEST_VALUES = 8  # the fewest distinct values for a log: a short scale has no tail, however skewed
SPAN = 3  # Where the largest amounts are under this many times the smallest, a log changes little.
LARGEST_RATIO = 1e300  # of an amount to the log's unit, past which it would overflow
REFUNDS = 0.05  # An amount may have this share of its values below zero.


@dataclass(frozen=True, eq=False)
class RowSample:
    """A sample of the kept rows with weight. It is drawn by value, so row order does not matter."""

    table: Table  # all the rows that are clustered
    counts: Mask  # by row: whether it is kept and has weight
    rows: Integers  # the positions of those drawn

    @classmethod
    def of(cls, table: Table, settings: Settings, ks: Iterable[int] | None = None) -> "RowSample":
        selected = select_rows(table, settings)[1]
        table = selected.table
        settings.check(table)
        counts = selected.screening.kept & (read_weights(table, settings.weight) > 0)
        rows = np.flatnonzero(counts)
        if len(rows) > (size := sample_size(ks)):
            names = [*sorted(settings.features), *settings.divisors]
            names += [settings.weight] if settings.weight else []
            columns = [values_of(table.frame[name]) for name in names]
            if not counts.all():
                columns = [column.take(rows) for column in columns]
            rows = rows[fair_rows(columns, size)]
        return cls(table, counts, rows)

    def sorted_values(self, names: Iterable[str]) -> dict[str, Floats]:
        """By numeric column, its sampled values in rising order, without blanks."""
        frame, types = self.table.frame, self.table.types
        return {
            name: np.sort(values_of(frame[name].take(self.rows).dropna()).numbers)
            for name in names
            if types[name].kind == "number"
        }

    def extremes(self, name: str) -> Floats:
        """The column's least and greatest value in all the rows that count, sampled or not."""
        values = values_of(self.table.frame[name]).numbers
        values = values if self.counts.all() else values[self.counts]
        return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])

    def points(self, settings: Settings) -> tuple[Floats, Floats]:
        """The prepared points and their weights, without blanks, before any metric is learned."""
        frame = self.table.frame.take(self.rows).reset_index(drop=True)
        every_row = replace(settings.without_positions(), filters=(), roll_up=None, ages=())
        unlearned = replace(every_row, metric=settings.distance.geometry)
        matrix = prepare(replace(self.table, frame=frame, flagged={}), unlearned)
        return roughly_filled(matrix)[:][:, matrix.columns_by_name], matrix.weights


def pick_k(
    table: Table, settings: Settings, ks: Iterable[int] | None = None, progress: Progress = silent
) -> Suggestion:
    """The k to suggest under these settings, whatever their own k, seed and start."""
    ks = None if ks is None else tuple(ks)
    X, weights = RowSample.of(table, settings, ks).points(settings)
    return suggest_k(X, weights, ks, metric_named(settings.distance.geometry), progress)


def k_choice(sample: RowSample, settings: Settings, progress: Progress) -> Choice:
    metric = metric_named(settings.distance.geometry)
    suggestion = suggest_k(*sample.points(settings), None, metric, progress)
    k = max(suggestion.k, len(settings.start_rows))
    reason = suggestion.reason if k == suggestion.k else "That many start rows are given."
    return Choice(counted(k, "cluster"), reason, "-k N", {"k": k})


def metric_choice(sample: RowSample, settings: Settings) -> Choice | None:
    """Mahalanobis distance, if it finds groups at this k that Euclidean distance misses."""
    # A learned shape would undo these choices, and has no use for medians.
    is_scale_chosen = settings.scale != Settings.scale or settings.center_rows
    is_curve_or_place = settings.place or settings.curve or periods_among(settings.features)
    if is_scale_chosen or is_curve_or_place or settings.center_type != MAHALANOBIS.center:
        return None
    X, weights = sample.points(settings)
    can_learn = 1 < settings.k < len(X) and X.shape[1] <= MOST_COORDINATES
    if not (can_learn and Candidate(X, Cloud.of(X, weights), settings.k).shape_helps):
        return None
    return Choice(
        f"{MAHALANOBIS.title} distance",
        "Within a cluster some features go together or vary more than others, and allowing for "
        "that parts the clusters more cleanly.",
        f"--metric {EUCLIDEAN.name}",
        {"metric": MAHALANOBIS.name},
    )


def log_choice(sample: RowSample, names: Iterable[str]) -> Choice | None:
    """Logs, if an amount has a long upper tail. All moderately skewed ones then get logs too."""
    columns = sample.sorted_values(names)
    skews = {name: skew for name in columns if (skew := _skewness_to_mend(columns[name]))}
    standard_error = np.sqrt(6 / len(sample.rows))  # of the skewness, if the data is normal
    if max(skews.values(), default=0) <= SKEWED + standard_error:
        return None
    title = f"Logs of {quoted(skews, NAMES_SHOWN)}"
    reason = "A few large values would decide the clusters, so rows are compared by ratios."
    return Choice(title, reason, "--no-log", {"log": tuple(skews)})


def _skewness_to_mend(values: Floats) -> float:
    """The skewness of sorted values, if they are amounts that a log makes less skewed; else 0."""
    if len(values) < LOG_ROWS or len(np.unique(values)) < FEWEST_VALUES:
        return 0.0
    low, high = np.quantile(values, [TRIM, 1 - TRIM], method="nearest")
    if np.mean(values < 0) > REFUNDS or high <= SPAN * low:
        return 0.0
    skew, unit = _skewness(values), _log_unit(values)
    if skew <= LEANING or values[-1] / LARGEST_RATIO >= unit:
        return 0.0
    return skew if abs(_skewness(signed_log(values, unit))) < skew else 0.0


def _skewness(values: Floats) -> float:
    """The skewness with extreme values capped, so that one typing error cannot switch a log on."""
    if not (usual := usual_range(values, np.ones(len(values)), groups=False)):
        return 0.0
    capped = values.clip(*usual) / max(map(abs, usual))
    return float(np.mean(((capped - capped.mean()) / (capped.std() or 1.0)) ** 3))


def _log_unit(values: Floats) -> float:
    return log_unit(Values(values), np.ones(len(values)))


def cap_choice(sample: RowSample, names: Iterable[str], logged: Container[str]) -> Choice | None:
    """Caps for the columns with a value, in any row, farther out than a bell curve would put it."""
    expected = np.sqrt(2 * np.log(np.count_nonzero(sample.counts) + 1)) + 0.5  # in deviations
    outliers: dict[str, tuple[float, float]] = {}  # how many deviations out, and the value
    for name, values in sample.sorted_values(names).items():
        if len(values) < CAP_ROWS:
            continue
        ends = extremes = sample.extremes(name)
        if name in logged and (unit := _log_unit(values)):
            values, ends = signed_log(values, unit), signed_log(extremes, unit)
        if usual := usual_range(values, np.ones(len(values))):
            low, high = usual  # Each is divided first, so that nothing overflows.
            out = DEVIATIONS * np.abs(ends / 2 - low / 4 - high / 4) / (high / 4 - low / 4)
            if out.max() > max(expected, DEVIATIONS + 1e-6):
                outliers[name] = out.max(), extremes[out.argmax()]
    if not outliers:
        return None
    worst = max(outliers, key=outliers.__getitem__)
    return Choice(
        f"Extreme values of {quoted(outliers, NAMES_SHOWN)} pulled in",
        f"{quoted([worst])} reaches {number(outliers[worst][1], 6)}. Such values count as three "
        "standard deviations out, so that a few rows or a typing error cannot take a cluster.",
        "--no-cap",
        {"cap": tuple(outliers)},
    )

"""Where points land in a picture: on chosen features, or on the principal components."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import TYPE_CHECKING, Literal

import numpy as np

from kmeans_core.engine.reduction import principal_axes, topped_up
from kmeans_core.metrics import COSINE
from kmeans_core.model.imputation import roughly_filled
from kmeans_core.model.table_fit import TableFit
from kmeans_core.preprocessing.matrix import Matrix, as_compared
from kmeans_core.preprocessing.steps.globe import from_above, middle, on_the_globe, written_place
from kmeans_core.tables.statistics import Floats, Integers, group_centers
from kmeans_core.tables.titles import as_words
from kmeans_core.tables.values import SECONDS_PER_DAY, values_of
from kmeans_core.wording import percent

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

PROJECTION_CELLS = 2_000_000  # in the sample that the components come from
PASSES = 6  # of subspace iteration, enough to make a wide table's axes look exact in a plot
SMALL_CLUSTER_POINTS = 100  # A sample is topped up to show this many points of a small cluster.
SAMPLE_POINTS = 3_000  # enough to find the middle of a map, or the usual length of a row
MAP_REACH = 5_000  # km from the middle at which the azimuthal projection stretches by a tenth


@dataclass(frozen=True, eq=False)
class Axis:
    """One axis of a picture. `place` turns prepared coordinates into positions along it."""

    title: str
    place: Callable[[Floats], Floats]
    kind: Literal["linear", "log", "date"] = "linear"  # dates are in milliseconds
    ticks: tuple[str, ...] = ()  # for text, the level at 1, 2, 3...
    feature: str | None = None


@dataclass(frozen=True, eq=False)
class View:
    """One to three axes. It depends on the matrix alone, so it holds still while fits change."""

    axes: tuple[Axis, ...]
    caption: str = ""
    center_length: float | None = None  # Under cosine a centre is a direction: draw it this long.
    explained: float | None = None  # the share of the variation that the components show
    map_rows: Callable[[Integers], Floats] | None = None  # for a map; NaN for a row with no place

    def points(self, X: Floats) -> Floats:
        """The points' positions, one column per axis."""
        return np.column_stack([axis.place(X) for axis in self.axes])

    def centers(self, centers: Floats) -> Floats:
        if self.center_length is not None:
            centers = as_compared(centers, COSINE.name) * self.center_length
        return self.points(centers)


def center_points(clusters: TableFit) -> Floats:
    """The fitted centres. Under cosine each is a direction, and gets its rows' mean length."""
    centers, matrix = clusters.fit.centers, clusters.matrix
    metric = clusters.settings.distance
    if not metric.directional:
        return centers
    lengths = np.sqrt(np.nansum(matrix.X[:SAMPLE_POINTS] ** 2, axis=1))
    labels, weights = clusters.nearest.labels[:SAMPLE_POINTS], matrix.weights[:SAMPLE_POINTS]
    typical = group_centers(lengths, weights, labels, clusters.k, "mean")
    typical = np.where(np.isnan(typical), lengths.mean(), typical)
    return np.asarray(as_compared(centers, metric.name) * typical[:, None])


def default_view(segments: Segments) -> View:
    """A map, or one or two features in their own units; otherwise the first two components."""
    pipeline = segments.matrix.pipeline
    if segments.settings.place:
        return map_view(segments, segments.settings.place)
    if len(pipeline.features) == 1 or len(pipeline.coordinates) == 2:
        return feature_view(segments, list(pipeline.types))
    return component_view(segments, 2)


def map_view(segments: Segments, place: Sequence[str]) -> View:
    """A map, north up. It is centred on the rows, so the date line never cuts them apart."""
    matrix = segments.matrix
    columns = [values_of(matrix.table.frame[name]).numbers for name in place]

    def degrees(rows: Integers) -> Floats:
        pair = np.array([column[rows] for column in columns])
        return np.where(on_the_globe(*pair), pair, np.nan)

    sample = degrees(matrix.point_rows[:SAMPLE_POINTS])
    origin = middle(sample)
    is_world = np.mean(np.hypot(*from_above(origin, *sample).T) > MAP_REACH) > 0.05

    def project(latitudes: Floats, longitudes: Floats) -> Floats:
        if is_world:
            return np.column_stack([(longitudes + 180) % 360 - 180, latitudes])
        return from_above(origin, latitudes, longitudes)

    def axis(at: int, title: str) -> Axis:
        return Axis(title, lambda X: project(*itemgetter(*place)(matrix.pipeline.decode(X)))[:, at])

    titles, caption = ("km east", "km north"), f"to scale around {written_place(origin, 1)}"
    if is_world:
        titles, caption = ("Longitude", "Latitude"), "in degrees: no flat world is to scale"
    axes = axis(0, titles[0]), axis(1, titles[1])
    return View(axes, f"North is up, {caption}.", map_rows=lambda rows: project(*degrees(rows)))


def feature_view(segments: Segments, names: Sequence[str]) -> View:
    axes = tuple(_feature_axis(segments, name) for name in names)
    if not segments.settings.distance.directional:
        return View(axes)
    lengths = np.linalg.norm(roughly_filled(segments.matrix)[:SAMPLE_POINTS], axis=1)
    return View(axes, center_length=float(lengths.mean()))


def component_view(segments: Segments, dimensions: int) -> View:
    matrix, metric = segments.matrix, segments.settings.metric
    mean, directions, shares = matrix.memo.get(
        ("components", metric), lambda: _components(matrix, metric)
    )

    def axis(rank: int) -> Axis:
        direction = directions[:, rank]
        leader = matrix.pipeline.coordinates[direction.argmax()]
        words = segments.columns.short_words.get(leader) or as_words([leader], 32)[leader]
        return Axis(
            f"Component {rank + 1} ({percent(shares[rank])}), led by {words}",
            lambda X: (as_compared(X, metric) - mean) @ direction,
        )

    axes, shown = map(axis, range(min(dimensions, len(shares)))), float(shares[:dimensions].sum())
    caption = f"The axes blend all features, and show {percent(shown)} of their variation."
    return View(tuple(axes), caption, explained=shown)


def drawn_rows(matrix: Matrix, labels: Integers, limit: int) -> Integers:
    """The input rows to draw: all, or about `limit` that keep small clusters in sight.

    `labels` has one entry per point. A sample draws equal rows once.
    """
    if len(matrix.row_points) <= limit:
        return np.flatnonzero(matrix.row_points >= 0)
    least = np.clip(limit // (4 * (labels.max() + 1)), 1, SMALL_CLUSTER_POINTS)
    return matrix.point_rows.take(topped_up(labels, limit, least))


def _feature_axis(segments: Segments, name: str) -> Axis:
    matrix, columns = segments.matrix, segments.columns
    feature, title = columns.features[name], columns.question(name)
    ticks = tuple(columns.level_words(name, level) for level in feature.slots or feature.order)

    def values(X: Floats) -> Floats:
        return matrix.pipeline.decode(X)[name]

    if feature.slots:
        return Axis(title, lambda X: np.nan_to_num(values(X)) + 1, "linear", ticks, name)
    if feature.type.kind == "date":
        return Axis(title, lambda X: values(X) * (SECONDS_PER_DAY * 1000), "date", (), name)
    column = matrix.table.frame[name]
    is_log = feature.log_unit and not ticks and column[matrix.screening.kept].min() > 0
    return Axis(title, values, "log" if is_log else "linear", ticks, name)


def _components(matrix: Matrix, metric: str) -> tuple[Floats, Floats, Floats]:
    """The mean, the first three directions (as columns) and each one's share of the variance."""
    points = max(1000, PROJECTION_CELLS // matrix.X.shape[1])
    X, weights = as_compared(roughly_filled(matrix)[:points], metric), matrix.weights[:points]
    return principal_axes(X, weights if weights.any() else np.ones(len(X)), 3, PASSES)

"""Where points land in a picture: on chosen features, or on the principal components."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kmeans_core.engine.reduction import principal_axes, topped_up
from kmeans_core.metrics import COSINE, metric_named
from kmeans_core.model.imputation import roughly_filled
from kmeans_core.model.table_fit import TableFit
from kmeans_core.preprocessing.matrix import Matrix, as_compared
from kmeans_core.preprocessing.step import Feature
from kmeans_core.preprocessing.steps.globe import (
    Degrees,
    from_above,
    middle,
    on_the_globe,
    written_place,
)
from kmeans_core.tables.statistics import Floats, Integers, group_centers
from kmeans_core.tables.titles import as_words
from kmeans_core.tables.values import SECONDS_A_DAY, values_of
from kmeans_core.wording import percent

PROJECTION_CELLS = 2_000_000
PASSES = 6  # that find the axes of a wide table to within what a picture shows
SMALL_CLUSTER_POINTS = 100
LENGTH_POINTS = MAP_POINTS = 3_000
MAP_REACH = 5_000  # km from its middle, where a round map stretches by a tenth


@dataclass(frozen=True, eq=False)
class Axis:
    """`place` turns prepared coordinates into positions along the axis."""

    title: str
    place: Callable[[Floats], Floats]
    kind: Literal["linear", "log", "date"] = "linear"  # dates are in milliseconds
    ticks: tuple[str, ...] = ()  # for text, the level at 1, 2, 3...
    feature: str | None = None


@dataclass(frozen=True, eq=False)
class Ground:
    """What makes a view a map."""

    of_rows: Callable[[Integers], Floats]  # their positions; NaN where a row has no place
    has_centers: bool  # only if the clusters were made by place
    caption: str


@dataclass(frozen=True, eq=False)
class View:
    """One to three axes. It depends on the matrix alone, so it holds still while fits change."""

    axes: tuple[Axis, ...]
    center_length: float | None = None  # Under cosine a centre is a direction: draw it this long.
    explained: float | None = None  # the share of the variation that the components show
    ground: Ground | None = None

    @property
    def has_centers(self) -> bool:
        return self.ground is None or self.ground.has_centers

    def points(self, X: Floats) -> Floats:
        """Positions, one column an axis."""
        return np.column_stack([axis.place(X) for axis in self.axes])

    def centers(self, centers: Floats) -> Floats:
        if self.center_length is not None:
            centers = as_compared(centers, COSINE.name) * self.center_length
        return self.points(centers)


def center_points(clusters: TableFit) -> Floats:
    """The fitted centres. One that is only a direction is made as long as its rows are."""
    centers, matrix = clusters.fit.centers, clusters.matrix
    metric = clusters.settings.distance
    if not metric.directional:
        return centers
    lengths = np.sqrt(np.nansum(matrix.X[:LENGTH_POINTS] ** 2, axis=1))
    labels, weights = clusters.nearest.labels[:LENGTH_POINTS], matrix.weights[:LENGTH_POINTS]
    typical = group_centers(lengths, weights, labels, clusters.k, "mean")
    typical = np.where(np.isnan(typical), lengths.mean(), typical)
    return np.asarray(as_compared(centers, metric.name) * typical[:, None])


def default_view(matrix: Matrix, metric: str) -> View:
    """A map, or one or two measures in their own units; otherwise the first two components."""
    for step in matrix.pipeline.steps:
        if isinstance(step, Degrees):
            return map_view(matrix, step.names)
    features = matrix.pipeline.features
    if len(features) == 1 or len(matrix.pipeline.coordinates) == 2:
        return feature_view(matrix, metric, [feature.name for feature in features])
    return component_view(matrix, metric, 2)


def map_view(matrix: Matrix, place: Sequence[str]) -> View:
    """North up and to scale. Its middle is that of the rows, so no line or pole cuts them apart."""
    columns = [values_of(matrix.table.frame[name]).numbers for name in place]

    def degrees(rows: Integers) -> Floats:
        pair = np.array([column[rows] for column in columns])
        return np.where(on_the_globe(*pair), pair, np.nan)

    sample = degrees(matrix.point_rows[:MAP_POINTS])
    origin = middle(sample)
    is_world = np.mean(np.hypot(*from_above(origin, *sample).T) > MAP_REACH) > 0.05

    def project(latitudes: Floats, longitudes: Floats) -> Floats:
        if is_world:
            return np.column_stack([(longitudes + 180) % 360 - 180, latitudes])
        return from_above(origin, latitudes, longitudes)

    def axis(at: int, title: str) -> Axis:
        return Axis(
            title, lambda X: project(*map(matrix.pipeline.decode(X).__getitem__, place))[:, at]
        )

    titles, caption = ("km east", "km north"), f"to scale around {written_place(origin, 1)}"
    if is_world:
        titles, caption = ("Longitude", "Latitude"), "in degrees: no flat world is to scale"
    is_by_place = any(isinstance(step, Degrees) for step in matrix.pipeline.steps)
    ground = Ground(lambda rows: project(*degrees(rows)), is_by_place, f"North is up, {caption}.")
    return View((axis(0, titles[0]), axis(1, titles[1])), ground=ground)


def feature_view(matrix: Matrix, metric: str, names: Sequence[str]) -> View:
    features = {feature.name: feature for feature in matrix.pipeline.features}
    axes = tuple(_feature_axis(matrix, features[name]) for name in names)
    if not metric_named(metric).directional:
        return View(axes)
    return View(axes, float(np.linalg.norm(roughly_filled(matrix)[:1000], axis=1).mean()))


def component_view(matrix: Matrix, metric: str, dimensions: int) -> View:
    mean, directions, shares = matrix.memo.get(
        ("components", metric), lambda: _components(matrix, metric)
    )

    titles = matrix.memo.get("axis titles", lambda: as_words(matrix.pipeline.coordinates, 32))

    def axis(rank: int) -> Axis:
        direction = directions[:, rank]
        leader = titles[matrix.pipeline.coordinates[direction.argmax()]]
        return Axis(
            f"Component {rank + 1} ({percent(shares[rank])}), led by {leader}",
            lambda X: (as_compared(X, metric) - mean) @ direction,
        )

    ranks = range(min(dimensions, len(shares)))
    return View(tuple(map(axis, ranks)), explained=float(shares[:dimensions].sum()))


def drawn_rows(matrix: Matrix, labels: Integers, limit: int) -> Integers:
    """The input rows to draw: all, or about `limit` that keep small clusters in sight.

    `labels` has one entry a point. A sample draws equal rows once.
    """
    if len(matrix.row_points) <= limit:
        return np.flatnonzero(matrix.row_points >= 0)
    least = np.clip(limit // (4 * (labels.max() + 1)), 1, SMALL_CLUSTER_POINTS)
    return matrix.point_rows.take(topped_up(labels, limit, least))


def _feature_axis(matrix: Matrix, feature: Feature) -> Axis:
    name = feature.name

    def values(X: Floats) -> Floats:
        return matrix.pipeline.decode(X)[name]

    if feature.slots:
        return Axis(name, lambda X: np.nan_to_num(values(X)) + 1, "linear", feature.slots, name)
    if feature.type.kind == "date":
        return Axis(name, lambda X: values(X) * (SECONDS_A_DAY * 1000), "date", (), name)
    column = matrix.table.frame[name]
    positive = feature.log_unit and not feature.order and column[matrix.screening.kept].min() > 0
    return Axis(name, values, "log" if positive else "linear", feature.order, name)


def _components(matrix: Matrix, metric: str) -> tuple[Floats, Floats, Floats]:
    """The mean, the first three directions (as columns) and each one's share of the variance."""
    points = max(1000, PROJECTION_CELLS // matrix.X.shape[1])
    X, weights = as_compared(roughly_filled(matrix)[:points], metric), matrix.weights[:points]
    return principal_axes(X, weights if weights.any() else np.ones(len(X)), 3, PASSES)

"""The space in which the clusters are round, where Euclidean distance is Mahalanobis distance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.engine.kernels.compiling import kernel
from kmeans_core.engine.mixture import shape_map
from kmeans_core.errors import InputError
from kmeans_core.preprocessing.features import Feature
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import Draft, MatrixStep, Stage
from kmeans_core.tables.sampling import fair_points
from kmeans_core.tables.statistics import Floats

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

MAX_SHAPE_COLUMNS = 100  # The model file and its SQL grow with the square of this.
SAMPLE_POINTS, POINTS_A_CLUSTER = 2_000, 40


@dataclass(frozen=True)
class Shape(MatrixStep):
    """A row of coordinates is multiplied by `map`. It depends on k, but on no seed or start."""

    kind, stage = "shape", Stage.MIX
    map: tuple[tuple[float, ...], ...]

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        if (sample := learning_sample(draft)) is None:
            return None
        learned = learned_map(*sample, draft.features.values(), draft.settings)
        return cls(tuple(map(tuple, learned.tolist())))

    @cached_property
    def _array(self) -> Floats:
        return np.array(self.map)

    def transform(self, X: Floats) -> Floats:
        mapped = np.empty(X.shape)
        _multiply(np.require(X, np.float64, ["C", "W"]), self._array, mapped)
        return mapped

    def inverse(self, X: Floats) -> Floats:
        return X @ np.linalg.inv(self._array)

    def sql(self, sql: "SqlDialect", coordinates: Sequence["Sql"]) -> list["Sql"]:
        return [
            sql.total(
                [sql("_x * _by", x=x, by=by) for x, by in zip(coordinates, column, strict=True)]
            )
            for column in zip(*self.map, strict=True)
        ]

    def method(self) -> dict[str, str]:
        return {
            "Shape": "The clusters' shared covariance is learned and undone, so that they are round"
        }


def learned_map(
    X: Floats, weights: Floats, features: Iterable[Feature], settings: Settings
) -> Floats:
    """The shape undoes every scale, so each feature's importance is put back afterwards."""
    importance = dict(settings.importance)
    counts = [importance.get(own.name, 1) for own in features for _ in own.coordinates]
    return np.asarray(shape_map(X, weights, settings.k) * np.sqrt(counts))


@kernel
def _multiply(X: Floats, by: Floats, product: Floats) -> None:
    """X @ by. BLAS would round a row by where it stands, and a model must repeat its fit."""
    for row in range(len(X)):
        for column in range(by.shape[1]):
            product[row, column] = 0.0
        for inner in range(len(by)):
            value = X[row, inner]
            for column in range(by.shape[1]):
                product[row, column] += value * by[inner, column]


def learning_sample(draft: Draft) -> tuple[Floats, Floats] | None:
    """The points and weights that a learned metric is fitted on; None under any other metric."""
    metric = draft.settings.distance
    if not metric.learned:
        return None
    width = sum(len(feature.coordinates) for feature in draft.features.values())
    if width > MAX_SHAPE_COLUMNS:
        raise InputError(
            f"These features make {width:,} columns, past the limit of {MAX_SHAPE_COLUMNS} for "
            f"{metric.title} distance. A text feature takes a column for each value. Pick fewer "
            "features, or another metric."
        )
    size = max(SAMPLE_POINTS, POINTS_A_CLUSTER * draft.settings.k)
    points, weights = fair_points(draft.weights, size)
    return draft.matrix(int(points[-1]) + 1)[points], weights

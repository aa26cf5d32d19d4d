"""Mahalanobis distance: blanks are estimated, and rows mapped so that clusters are round."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.engine.inputs import project
from kmeans_core.engine.mixture import ROUNDING, shape_map
from kmeans_core.engine.reduction import fair_points
from kmeans_core.errors import InputError
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import Draft, Feature, MatrixStep, Stage, spans_of
from kmeans_core.tables.statistics import Floats, Integers

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

PREDICTORS = (8, 3)  # the most inputs of the two multiple regressions; few keep the query short
SINGLES = 4  # the number of one-input regressions, for rows that lack the larger ones' inputs
RIDGE = 0.01  # added to the correlation matrix's diagonal, so collinear columns share a slope
MAX_SHAPE_COLUMNS = 100  # The model file and its SQL grow with the square of this.
SAMPLE_POINTS, POINTS_PER_CLUSTER = 2_000, 40


@dataclass(frozen=True)
class Regression:
    intercept: float
    inputs: tuple[int, ...] = ()  # positions of coordinates
    slopes: tuple[float, ...] = ()


@dataclass(frozen=True)
class Fill(MatrixStep):
    """Fills each blank from the first regression for its coordinate whose inputs are all present.

    The last regression has no inputs, and predicts the mean.
    """

    kind, stage = "fill", Stage.FILL
    regressions: tuple[tuple[Regression, ...], ...]

    @classmethod
    def fit(cls, draft: Draft) -> Self | None:
        if (sample := learning_sample(draft)) is None:
            return None
        means, spreads, correlations = _moments(*sample)

        def regression(target: int, inputs: Integers) -> Regression:
            slopes = _slopes(correlations, target, inputs) * spreads[target] / spreads[inputs]
            intercept = float(means[target] - slopes @ means[inputs])
            return Regression(intercept, tuple(inputs.tolist()), tuple(slopes.tolist()))

        by_coordinate = []
        for span in spans_of(list(draft.features.values())):
            others = np.delete(np.arange(len(means)), span)  # A category is blank all at once.
            for target in range(span.start, span.stop):
                strongest = others[np.argsort(-np.abs(_slopes(correlations, target, others)))]
                alike = others[np.argsort(-np.abs(correlations[target, others]))]
                choices = [strongest[:most] for most in PREDICTORS]
                choices += [*alike[:SINGLES, None], others[:0]]
                by_coordinate.append(
                    tuple(dict.fromkeys(regression(target, inputs) for inputs in choices))
                )
        return cls(tuple(by_coordinate))

    def transform(self, X: Floats) -> Floats:
        blank = np.isnan(X)
        filled = X.copy() if blank.any() else X
        for target in np.flatnonzero(blank.any(axis=0)):
            rows = np.flatnonzero(blank[:, target])
            for fit in self.regressions[target]:
                estimates = np.full(len(rows), fit.intercept)
                for at, slope in zip(fit.inputs, fit.slopes, strict=True):
                    estimates += slope * X[rows, at]
                filled[rows, target] = estimates
                rows = rows[np.isnan(estimates)]
        return filled

    def sql(self, sql: "SqlDialect", coordinates: Sequence["Sql"]) -> list["Sql"]:
        def estimate(fit: Regression) -> "Sql":
            pairs = zip(fit.inputs, fit.slopes, strict=True)
            terms = [sql("_x * _slope", x=coordinates[at], slope=slope) for at, slope in pairs]
            return sql.total([fit.intercept, *terms])

        filled = []
        for value, regressions in zip(coordinates, self.regressions, strict=True):
            for fit in regressions:
                value = sql("COALESCE(_value, _estimate)", value=value, estimate=estimate(fit))
            filled.append(value)
        return filled

    def method(self) -> dict[str, str]:
        return {"Filling": "A blank is estimated from the row's other cells, by regression"}


def _moments(X: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Means, deviations and correlations, each over the cells that are present."""
    known = ~np.isnan(X)
    unit = np.abs(np.where(known, X, 0)).max(axis=0).clip(min=1e-300)
    counts = known * (weights / weights.max())[:, None]
    pairs = np.maximum(counts.T @ known, 1e-300)
    scaled = np.where(known, X / unit, 0)
    means = (counts * scaled).sum(axis=0) / np.diag(pairs)
    means[np.abs(means) < ROUNDING] = 0
    centred = (scaled - means) * known
    covariance = (centred * counts).T @ centred / pairs
    spreads = np.sqrt(np.diag(covariance))
    spreads[spreads < ROUNDING] = 1  # A constant column predicts nothing.
    # Correlations over different rows can be inconsistent, so clip negative eigenvalues to 0.
    variances, axes = np.linalg.eigh(covariance / np.outer(spreads, spreads))
    return means * unit, spreads * unit, (axes * variances.clip(min=0)) @ axes.T


def _slopes(correlations: Floats, target: int, inputs: Integers) -> Floats:
    among = correlations[np.ix_(inputs, inputs)] + RIDGE * np.eye(len(inputs))
    slopes = np.linalg.solve(among, correlations[inputs, target])
    return np.where(np.abs(slopes) < ROUNDING, 0, slopes)


@dataclass(frozen=True)
class Shape(MatrixStep):
    """Multiplies the coordinates by `map`, which depends on k but not on the seed or the start."""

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
        return project(X, self._array)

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
    """The matrix that makes clusters round. It undoes any scaling, so importance is reapplied."""
    importance = dict(settings.importance)
    counts = [importance.get(f.name, 1) for f in features for _ in f.coordinates]
    return np.asarray(shape_map(X, weights, settings.k) * np.sqrt(counts))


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
    size = max(SAMPLE_POINTS, POINTS_PER_CLUSTER * draft.settings.k)
    points, weights = fair_points(draft.weights, size)
    return draft.points(int(points[-1]) + 1)[points], weights

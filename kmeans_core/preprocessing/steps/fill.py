"""Estimating a blank from the row's other cells, for a step that needs every coordinate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from kmeans_core.engine.mixture import ROUNDING
from kmeans_core.preprocessing.features import spans_of
from kmeans_core.preprocessing.step import Draft, MatrixStep, Stage
from kmeans_core.preprocessing.steps.shape import learning_sample
from kmeans_core.tables.statistics import Floats, Integers

if TYPE_CHECKING:
    from kmeans_core.preprocessing.sql.dialects import Sql, SqlDialect

PREDICTORS = (8, 3)  # the most in each regression; few keep the query short
SINGLES = 4
RIDGE = 0.01  # on correlations, so that columns that restate each other share a slope


@dataclass(frozen=True)
class Regression:
    intercept: float
    inputs: tuple[int, ...] = ()  # positions of coordinates
    slopes: tuple[float, ...] = ()


@dataclass(frozen=True)
class Fill(MatrixStep):
    """A blank takes the first of its coordinate's regressions whose inputs the row has.

    The last has no input, and is the mean.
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

        found = []
        for span in spans_of(list(draft.features.values())):
            others = np.delete(np.arange(len(means)), span)  # A category is blank all at once.
            for target in range(span.start, span.stop):
                telling = others[np.argsort(-np.abs(_slopes(correlations, target, others)))]
                alike = others[np.argsort(-np.abs(correlations[target, others]))]
                choices = [telling[:most] for most in PREDICTORS]
                choices += [*alike[:SINGLES, None], others[:0]]
                found.append(tuple(dict.fromkeys(regression(target, own) for own in choices)))
        return cls(tuple(found))

    def transform(self, X: Floats) -> Floats:
        blank = np.isnan(X)
        filled = X.copy() if blank.any() else X
        for target in np.flatnonzero(blank.any(axis=0)):
            rows = np.flatnonzero(blank[:, target])
            for own in self.regressions[target]:
                estimates = np.full(len(rows), own.intercept)
                for at, slope in zip(own.inputs, own.slopes, strict=True):
                    estimates += slope * X[rows, at]
                filled[rows, target] = estimates
                rows = rows[np.isnan(estimates)]
        return filled

    def sql(self, sql: "SqlDialect", coordinates: Sequence["Sql"]) -> list["Sql"]:
        def estimate(own: Regression) -> "Sql":
            pairs = zip(own.inputs, own.slopes, strict=True)
            terms = [sql("_x * _slope", x=coordinates[at], slope=slope) for at, slope in pairs]
            return sql.total([sql("_intercept", intercept=own.intercept), *terms])

        found = []
        for value, regressions in zip(coordinates, self.regressions, strict=True):
            for own in regressions:
                value = sql("COALESCE(_value, _estimate)", value=value, estimate=estimate(own))
            found.append(value)
        return found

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
    # Pairs that rest on different rows can contradict each other: drop what is impossible.
    variances, axes = np.linalg.eigh(covariance / np.outer(spreads, spreads))
    return means * unit, spreads * unit, (axes * variances.clip(min=0)) @ axes.T


def _slopes(correlations: Floats, target: int, inputs: Integers) -> Floats:
    among = correlations[np.ix_(inputs, inputs)] + RIDGE * np.eye(len(inputs))
    slopes = np.linalg.solve(among, correlations[inputs, target])
    return np.where(np.abs(slopes) < ROUNDING, 0, slopes)

"""Multinomial logistic regression with forward selection, on arrays.

The borders between k-means clusters are straight, as this model's are, and unlike a linear
discriminant it does not take the clusters for Gaussian.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_core.tables.weighted import Floats, Integers

RIDGE = 0.1  # on standardised coordinates, against the log-likelihood of all the rows
MAX_ITERATIONS = 40
FLAT = 1e-3  # of a coordinate's variance: what is left of it once others explain the rest


@dataclass(frozen=True, eq=False)
class LinearScores:
    """A score for each class. A blank coordinate counts as its mean."""

    chosen: tuple[int, ...]  # groups of coordinates, in the order picked
    coordinates: Integers  # theirs
    means: Floats
    slopes: Floats  # (coordinates, classes)
    intercepts: Floats  # the scores at the means

    def of(self, X: Floats) -> Floats:
        """(rows, classes), from the chosen coordinates alone."""
        return np.asarray(np.nan_to_num(X - self.means) @ self.slopes + self.intercepts)


def forward_selection(
    X: Floats, groups: Sequence[slice], labels: Integers, weights: Floats, k: int
) -> Iterator[LinearScores]:
    """The model with one group of coordinates, then with two, and so on.

    The next group is the one with the highest score statistic (Rao, 1948), which needs no fit.
    """
    weights = weights / weights.sum()
    means, spreads, Z = _standardised(X, weights)
    wanted = np.zeros((k, len(labels)))
    wanted[labels, np.arange(len(labels))] = weights
    shares = wanted.sum(axis=1).clip(min=1e-12)
    design, coefficients = np.ones((1, len(labels))), np.log(shares)[:, None]
    unexplained, starts = Z.copy(), [group.start for group in groups]
    chosen: list[int] = []
    for _ in groups:
        gains = _gains(unexplained, _chances(coefficients @ design)[0], wanted, weights)
        gains = np.add.reduceat(gains, starts)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        added = groups[chosen[-1]]
        for own in unexplained[added]:
            if (variance := (own * weights) @ own) > FLAT:
                unexplained -= np.outer(unexplained @ (own * weights) / variance, own)
        design = np.vstack([design, Z[added]])
        start = np.pad(coefficients, [(0, 0), (0, added.stop - added.start)])
        coefficients = _fitted(design, wanted, weights, start)
        used = np.r_[tuple(groups[at] for at in chosen)]
        slopes = coefficients[:, 1:].T / spreads[used, None]
        yield LinearScores(tuple(chosen), used, means[used], slopes, coefficients[:, 0])


def _standardised(X: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The means, the deviations, and the coordinates as (coordinates, rows) with 0 for a blank."""
    present = ~np.isnan(X)
    means = weights @ np.where(present, X, 0) / (weights @ present).clip(min=1e-300)
    Z = np.where(present, X - means, 0).T.copy()
    units = np.abs(Z).max(axis=1).clip(min=1e-300)  # Squares of huge values would overflow.
    spreads = np.sqrt((Z / units[:, None]) ** 2 @ weights) * units
    spreads = np.where(spreads > 1e-12 * np.abs(means), spreads, np.inf)
    return means, spreads, Z / spreads[:, None]


def _chances(scores: Floats) -> tuple[Floats, Floats]:
    """The softmax of each column, and the log of what it was divided by."""
    top = scores.max(axis=0)
    odds = np.exp(scores - top)
    totals = odds.sum(axis=0)
    odds /= totals
    return odds, top + np.log(totals)


def _gains(Z: Floats, chances: Floats, wanted: Floats, weights: Floats) -> Floats:
    """Each coordinate's score statistic, as if the rows were all equally uncertain."""
    expected = chances * weights
    information = np.diag(expected.sum(axis=1)) - expected @ chances.T
    # Undamped, the statistic would spend the first columns on classes of a few rows.
    information += np.eye(len(chances)) * (information.diagonal().mean() + 1e-6)
    slopes = (wanted - expected) @ Z.T
    variances = np.einsum("ij,ij,j->i", Z, Z, weights)
    return np.asarray((slopes * np.linalg.solve(information, slopes)).sum(0) / (variances + FLAT))


def _fitted(design: Floats, wanted: Floats, weights: Floats, start: Floats) -> Floats:
    """The coefficients (classes, 1 + coordinates) with the highest penalised likelihood."""
    from scipy.optimize import minimize

    ridge = np.append(0, np.full(len(design) - 1, RIDGE / len(weights)))
    observed = wanted @ design.T
    # In these units the curvature is about the same every way, so that few steps are needed.
    chances = _chances(start @ design)[0]
    doubt = chances * (1 - chances) * weights
    across = np.sqrt(doubt.sum(axis=1) / doubt.sum() + 1e-3)[:, None]
    curvature = (design * doubt.sum(axis=0)) @ design.T + np.diag(ridge + 1e-6)
    along = np.linalg.inv(np.linalg.cholesky(curvature))

    def moved(step: Floats) -> Floats:
        return np.asarray(start + step.reshape(start.shape) / across @ along)

    def loss(step: Floats) -> tuple[float, Floats]:
        own = moved(step)
        chances, logs = _chances(own @ design)
        value = logs @ weights - np.vdot(own, observed - ridge * own / 2)
        gradient = (chances * weights) @ design.T - observed + ridge * own
        return float(value), (gradient @ along.T / across).ravel()

    options = {"maxiter": MAX_ITERATIONS, "ftol": 1e-4}
    return moved(
        minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x
    )

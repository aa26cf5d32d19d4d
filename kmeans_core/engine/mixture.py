"""Clusters as Gaussians with a shared covariance: fitting it, and measuring what a split explains.

k-means takes every cluster to be round. Here they share a covariance instead, which is Friedman and
Rubin's (1967) determinant criterion, fitted by EM. After whitening by that covariance,
Euclidean distance is Mahalanobis distance.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.api import kmeans
from kmeans_core.engine.inputs import Init
from kmeans_core.engine.kernels import Floats
from kmeans_core.engine.reduction import principal_axes
from kmeans_core.errors import InputError

Labels = NDArray[np.signedinteger]

STARTS = 8  # starts besides the Euclidean clusters; with fewer, resampled tables often disagree
MAX_STEPS = 40  # the most steps of EM
SETTLED = 2e-4  # EM stops when a step gains less than this in log likelihood per row.
# A direction with much less than this share of a column's variance comes from collinear columns.
# Its variance is mostly rounding, which whitening must not magnify.
COLLINEAR = 0.02
# A small sample shows correlations by chance. So this share of each column's variance, times
# columns / rows, is added to the covariance.
CHANCE = 0.1
GROUP_ROWS = 5  # The fewest points in a distant group. Fewer are outliers, however alike.
ROUNDING = 1e-12  # A smaller entry of a whitening map is set to 0.
# The variance added to a column of discrete values, in units of the squared step between values.
# Below 1/12, or 1/6 for a category's levels, any cut between two values would look like a gap.
STEP_BLUR = 1 / 5
LOOSE = 2.0  # A cluster with up to this many times the mean within-cluster variance is tight.
FAR_APART = 6.0  # Gaussians this many standard deviations apart overlap by about 0.1%.
FLOOR = 1e-6  # This share of a column's variance is added to it, so the covariance is invertible.


@dataclass(frozen=True, eq=False)
class Mixture:
    """A Gaussian mixture whose components share one covariance, in a `Cloud`'s units."""

    centers: Floats  # (k, d)
    covariance: Floats  # (d, d)
    labels: Labels  # each point's nearest centre
    likelihood: float  # the log likelihood per row, up to a constant

    @cached_property
    def whitening(self) -> Floats:
        """The (d, d) map that makes the clusters round while rotating the axes least (ZCA)."""
        spreads = np.sqrt(np.diag(self.covariance))
        variances, axes = np.linalg.eigh(self.covariance / np.outer(spreads, spreads))
        turn = (axes / np.sqrt(variances)) @ axes.T
        turn[np.abs(turn) < ROUNDING] = 0  # PostgreSQL refuses products that underflow.
        return np.asarray(turn / spreads[:, None])


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points without blanks, centred, and divided by `unit` so that no square overflows."""

    X: Floats  # (n, d)
    weights: Floats  # (n,) summing to 1
    unit: float
    least_blur: Floats | float = 0.0  # the `blur` that components inherit from their columns

    @classmethod
    def of(cls, X: Floats, weights: Floats) -> Self:
        unit = float(np.abs(X).max()) or 1.0
        X, weights = X / unit, weights / weights.max()
        weights /= weights.sum()
        X -= X[0].copy()  # A constant column becomes exactly 0.
        return cls(X - weights @ X, weights, unit)

    def reduced(self, width: int) -> "Cloud":
        """The points in at most `width` principal components."""
        if self.X.shape[1] <= width:
            return self
        _, axes, shares = principal_axes(self.X, self.weights, width)
        axes = axes[:, shares >= FLOOR * shares[0]]
        return Cloud(self.X @ axes, self.weights, self.unit, self.blur @ axes**2)

    @cached_property
    def rank(self) -> float:
        """The effective number of dimensions. A nearly collinear direction counts in part."""
        eigenvalues = self._principal[0]
        return float(np.sum(eigenvalues / (eigenvalues + COLLINEAR)))

    @cached_property
    def size(self) -> float:
        """The effective sample size of the weighted points (Kish, 1965)."""
        return float(1 / (self.weights @ self.weights))

    @cached_property
    def covariance(self) -> Floats:
        return np.asarray((self.X.T * self.weights) @ self.X)

    @cached_property
    def ties(self) -> Floats:
        """By column, the chance that two different points have the same value."""
        return self._discreteness[0]

    @cached_property
    def blur(self) -> Floats:
        """By column, the least variance that a cluster is credited with.

        Whole numbers, flags and repeated zeros leave gaps between values, and a split at such a gap
        would look perfectly tight. So each value is spread over the step between values, and
        further if more points tie than the step accounts for.
        """
        variances = np.diag(self.covariance)
        # A column can be constant here and yet vary in other rows, so it must not be magnified.
        floor = np.where(variances > 1e-200, FLOOR * variances, variances.max() or 1.0)
        steps = self._discreteness[1]
        piles = (2 * self.ties * np.sqrt(variances) - 2 * steps / np.sqrt(12)).clip(min=0)
        return np.asarray(STEP_BLUR * steps**2 + piles**2 + np.maximum(floor, self.least_blur))

    @cached_property
    def whole(self) -> Mixture:
        """The points as one cluster."""
        return self.described(np.zeros(len(self.X), np.intp))

    @cached_property
    def sphered(self) -> Floats:
        """The points, whitened by their overall covariance."""
        return self.X @ self.whole.whitening

    def described(self, labels: Labels, *, correlated: bool = True) -> Mixture:
        """The mixture with these clusters as its components, and their sizes as its proportions.

        Unless `correlated`, its covariance is diagonal.
        """
        return self._step(_memberships(labels), equal=False, correlated=correlated)[0]

    def refined(self, labels: Labels) -> Mixture:
        """The mixture that EM reaches from these clusters.

        As in k-means, all clusters have equal mixing proportions. That keeps a long tail from
        looking like a group. Only if all clusters are `far_groups` does a last step use their real
        proportions.
        """
        mixture, memberships = self._step(_memberships(labels), equal=True)
        for _ in range(MAX_STEPS):
            before = mixture.likelihood
            mixture, memberships = self._step(memberships, equal=True)
            if mixture.likelihood - before < SETTLED:
                break
        if self.far_groups(mixture).all():
            return self._step(memberships, equal=False)[0]
        return mixture

    def far_groups(self, mixture: Mixture) -> NDArray[np.bool_]:
        """Which clusters are groups however small: several points, far from the rest, and tight.

        A tight cluster has at most `LOOSE` times the mean within-cluster variance, or a radius of
        at most a third of the distance to the nearest other centre.
        """
        k, labels = len(mixture.centers), mixture.labels
        points = np.bincount(labels, minlength=k)
        far = (points >= GROUP_ROWS) & (self.separations(mixture) >= FAR_APART)
        if k < 2 or not far.any():
            return np.asarray(far)
        centers = mixture.centers @ mixture.whitening
        offsets = self.X @ mixture.whitening - centers[labels]
        squares = np.einsum("ij,ij->i", offsets, offsets)
        spreads = np.bincount(labels, squares, k) / np.maximum(points - 1, 1)
        nearest = np.sort(((centers[:, None] - centers) ** 2).sum(axis=2))[:, 1]
        tight = (spreads <= LOOSE * squares.mean()) | (spreads * (FAR_APART / 2) ** 2 <= nearest)
        return np.asarray(far & tight)

    def separations(self, mixture: Mixture) -> Floats:
        """Each cluster's distance to the nearest other, in standard deviations along their line."""
        k, labels = len(mixture.centers), mixture.labels
        directions = np.linalg.solve(mixture.covariance, mixture.centers.T)  # (d, k)
        scores = self.X @ directions
        # Each row's position along the line from its own centre to each other centre.
        along = scores[np.arange(len(labels)), labels][:, None] - scores
        members = (labels == np.arange(k)[:, None]) * self.weights
        shares = members.sum(axis=1, keepdims=True).clip(min=1e-300)
        means = members @ along / shares
        variances = (members @ along**2 / shares - means**2).clip(min=0)
        blurred = (directions.T * self.blur) @ directions
        blurred = np.diag(blurred) + np.diag(blurred)[:, None] - 2 * blurred
        spreads = np.sqrt((variances + variances.T) / 2 + blurred.clip(min=1e-300))
        return np.asarray(np.where(np.eye(k), np.inf, (means + means.T) / spreads).min(axis=1))

    def explained(self, labels: Labels) -> Floats:
        """By column, the share of its variance that lies between these clusters."""
        members = _memberships(labels) * self.weights
        between = (members @ self.X) ** 2 / (members.sum(axis=1, keepdims=True) + 1e-300)
        variances = self.weights @ self.X**2
        return np.asarray(between.sum(axis=0) / np.where(variances, variances, 1))

    def gain(self, mixture: Mixture) -> float:
        """The mixture's gain in log likelihood per row over a single cluster."""
        return mixture.likelihood - self.whole.likelihood

    def _step(
        self, memberships: Floats, *, equal: bool, correlated: bool = True
    ) -> tuple[Mixture, Floats]:
        """One round of EM from memberships (k, n), which gives a mixture and new memberships.

        With `equal`, every component is taken to be equally likely.
        """
        weighted = memberships * self.weights
        shares = weighted.sum(axis=1) + 1e-300
        centers = weighted @ self.X / shares[:, None]
        within = self.covariance - (centers.T * shares) @ centers
        covariance = within + self._ridge
        covariance = covariance if correlated else np.diag(np.diag(covariance))
        precision = np.linalg.inv(covariance)
        directions = centers @ precision
        scores = directions @ self.X.T
        scores -= 0.5 * np.einsum("ij,ij->i", directions, centers)[:, None]
        labels = scores.argmax(axis=0) if len(scores) > 1 else np.zeros(len(self.X), np.intp)
        scores += -np.log(len(shares)) if equal else np.log(shares)[:, None]
        best = scores.max(axis=0)
        # Scores far below the best are negligible, and their exponentials would be slow.
        odds = np.exp(np.maximum(scores - best, -40.0))
        totals = odds.sum(axis=0)
        spread = np.sum(precision * (self.covariance + self._ridge))
        volume = np.linalg.slogdet(covariance)[1]
        likelihood = float((best + np.log(totals)) @ self.weights - (spread + volume) / 2)
        return Mixture(centers, covariance, labels, likelihood), odds / totals

    @cached_property
    def _principal(self) -> tuple[Floats, Floats]:
        """The correlation matrix's eigenvalues, and its eigenvectors (columns) in X's units."""
        spreads = np.sqrt(np.diag(self.covariance) + self.blur)
        eigenvalues, axes = np.linalg.eigh(self.covariance / np.outer(spreads, spreads))
        return eigenvalues.clip(min=0), axes * spreads[:, None]

    @cached_property
    def _ridge(self) -> Floats:
        """What is added to the clusters' covariance. It is the same for every split."""
        variances, (eigenvalues, axes) = np.diag(self.covariance), self._principal
        collinear = (axes * (COLLINEAR**2 / (COLLINEAR + eigenvalues))) @ axes.T
        chance = CHANCE * len(variances) / self.size
        return np.asarray(collinear + np.diag(chance * variances + self.blur))

    @cached_property
    def _discreteness(self) -> tuple[Floats, Floats]:
        """Each column's `ties`, and the smallest step between its values."""
        self_ties = 1 / self.size  # the chance of drawing one point twice
        ties, steps = np.zeros((2, self.X.shape[1]))
        for column, values in enumerate(self.X.T):
            levels, level_of = np.unique(values, return_inverse=True)
            shares = np.bincount(level_of, self.weights)
            ties[column] = (shares @ shares - self_ties) / max(1 - self_ties, 1e-12)
            steps[column] = np.diff(levels).min() if len(levels) > 1 else 0
        return ties.clip(0, 1), steps


def learn_shape(
    cloud: Cloud, k: int, seed: int = 0, *, first: Labels | None = None, starts: int = STARTS
) -> Mixture:
    """The best of several fits: from `first` or the Euclidean clusters, and in the sphered cloud.

    With fewer than k different points, it returns the whole cloud as one cluster.
    """
    fits = []
    fit = partial(kmeans, k=k, weights=cloud.weights)
    with suppress(InputError):
        fits.append(cloud.refined(fit(cloud.X, seed=seed).labels if first is None else first))
        for attempt in range(starts if k > 1 else 0):
            # A small group far from the rest is rarely drawn, but is the farthest.
            init: Init = "k-means++" if attempt else "farthest"
            start = fit(cloud.sphered, init=init, seed=seed * starts + attempt, search=False)
            fits.append(cloud.refined(start.labels))
    return max(fits, key=lambda mixture: mixture.likelihood, default=cloud.whole)


def shape_map(X: Floats, weights: Floats, k: int, seed: int = 0) -> Floats:
    """The (d, d) map under which X @ map has k clusters that are round.

    At every k the whole cloud has the volume of a standard Gaussian, so that costs are comparable.
    """
    cloud = Cloud.of(X, weights)
    mixture = learn_shape(cloud, k, seed)
    within, whole = (np.linalg.slogdet(each.covariance)[1] for each in (mixture, cloud.whole))
    return np.asarray(mixture.whitening * np.exp((within - whole) / (2 * X.shape[1])) / cloud.unit)


def _memberships(labels: Labels) -> Floats:
    """A row of ones and zeros for each cluster that has members (k, n)."""
    return np.asarray(labels == np.flatnonzero(np.bincount(labels))[:, None], np.float64)

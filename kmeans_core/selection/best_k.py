"""Which k to suggest: the one rule behind the first guess, the Choose k page and `choose_k`."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmeans_core.engine import kmeans, unit_rows
from kmeans_core.engine.mixture import STARTS, Cloud, Mixture, learn_shape
from kmeans_core.engine.silhouette import silhouette
from kmeans_core.errors import InputError
from kmeans_core.metrics import EUCLIDEAN, Metric
from kmeans_core.progress import Progress, silent
from kmeans_core.selection.grouping import Grouping
from kmeans_core.selection.stability import DOUBTFUL, STABLE, resampled
from kmeans_core.tables.sampling import fair_points, fair_rows
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.values import Values

SLIVER = 0.02  # of the rows, or a fifth of an even share where that is less
APART = math.sqrt(12)  # in deviations: how far the halves of an even, unbroken cloud lie apart
SILHOUETTE_POINTS = 1_000
ONE_WAY = 0.6  # At most a fifth of the squared distance between two centres runs the other way.
DRAWS = 6
# A learned shape must gain, in log likelihood, twice what each number of its centres gains by
# chance (Akaike's criterion, doubled), and beat the Euclidean clusters by this much a row, and
# by this share of its own gain more.
GAIN_A_NUMBER, GAIN_A_ROW = 2.0, 0.015
# Slices of one cloud are steadier in the plain space. So the shape must also make a row twice as
# likely as one cluster does, or else set the clusters apart in columns that have few ties.
STRONG_GAIN = math.log(2)
ROWS_A_COLUMN = 10  # the usual least for a covariance; with fewer, each search ends elsewhere
FLAGS_TIE = 0.45  # Half of all pairs tie on a flag or level. A table of those has no shape.
TIED = 0.1  # A column in which this share of all pairs of rows tie is no bell curve.


@dataclass(frozen=True, eq=False)
class Candidate:
    """Each figure is worked out when first asked for. Too large a k raises `InputError` then."""

    X: Floats  # the points as the metric compares them
    cloud: Cloud  # the same points, centred, or their main components
    k: int
    metric: Metric = EUCLIDEAN
    starts: int = STARTS
    may_learn: bool = True  # whether a learned shape is on offer

    @cached_property
    def plain_labels(self) -> Integers:
        return self._refit(self.X, self.cloud.weights, 0)

    @cached_property
    def mixture(self) -> Mixture:
        if not self.may_learn:
            return self._plain
        return learn_shape(self.cloud, self.k, first=self.plain_labels, starts=self.starts)

    @cached_property
    def shape_helps(self) -> bool:
        """Whether a learned shape finds groups that are there, and that round clusters miss."""
        cloud, mixture = self.cloud, self.mixture
        if not self.may_learn or self.X.shape[1] < 2:
            return False
        if np.median(cloud.ties) > FLAGS_TIE or cloud.size < ROWS_A_COLUMN * cloud.rank:
            return False
        spreads = np.diag(cloud.covariance)
        explained = mixture.shares @ mixture.centers**2 / np.where(spreads > 0, spreads, 1)
        gain = cloud.gain(mixture)
        smooth = max(cloud.ties[explained.argmax()], np.median(cloud.ties)) < TIED
        return bool(
            gain * cloud.size > GAIN_A_NUMBER * (self.k - 1) * len(spreads)
            and self._shaped.likelihood - self._plain.likelihood > GAIN_A_ROW * (1 + gain)
            and (gain > STRONG_GAIN or (smooth and self._least_separation > APART))
            and not self._has_sliver(mixture.labels, mixture)
        )

    @property
    def labels(self) -> Integers:
        return self.mixture.labels if self.shape_helps else self.plain_labels

    @cached_property
    def evidence(self) -> float:
        """The log likelihood a row that the split gains over one cluster, less Schwarz's penalty.

        Each side is taken with correlations or without, whichever suits it better.
        """
        cloud, width = self.cloud, self.cloud.X.shape[1]
        price = math.log(max(cloud.size, 2)) / (2 * cloud.size)
        pairs = price * cloud.rank * (width - (cloud.rank + 1) / 2)

        def best(correlated: Mixture, labels: Integers) -> float:
            independent = cloud.described(labels, correlated=False)
            return max(correlated.likelihood - pairs, independent.likelihood)

        gain = best(self._shaped, self.plain_labels) - best(cloud.whole, cloud.whole.labels)
        return float(gain - price * (self.k - 1) * (cloud.rank + 1))

    @cached_property
    def is_apart(self) -> bool:
        """Whether no two clusters are as close as two slices of one cloud would be."""
        return self.evidence > 0 and self._least_separation > APART

    @property
    def is_high_against_low(self) -> bool:
        """Whether it is two clusters, of which one is higher in nearly everything."""
        if self.k != 2:
            return False
        shares = (self.labels == np.arange(2)[:, None]) * self.cloud.weights
        first, second = shares @ self.X / shares.sum(axis=1, keepdims=True).clip(min=1e-300)
        gaps = (first - second) / (np.abs(first - second).max() or 1.0)
        return bool(abs(gaps @ np.abs(gaps)) >= ONE_WAY * (gaps @ gaps))

    @cached_property
    def has_sliver(self) -> bool:
        return not self.shape_helps and self._has_sliver(self.plain_labels, self._plain)

    @cached_property
    def silhouette(self) -> float:
        first = slice(max(SILHOUETTE_POINTS, 25 * self.k))
        X, labels, weights = self.X[first], self.labels[first], self.cloud.weights[first]
        if labels.min() == labels.max():
            return 0.0
        found = silhouette(X, labels, metric=self.metric.geometry, weights=weights / weights.min())
        return float(np.average(found, weights=weights))

    @cached_property
    def repeats(self) -> float:
        """The overlap of its weakest cluster with the best match, over a few redrawn samples."""
        X = self.cloud.X @ self.mixture.whitening if self.shape_helps else self.X
        grouping = Grouping(X, self.cloud.weights, self.labels, self.k, self.metric)
        return float(resampled(grouping, self._refit, DRAWS).means.min())

    @cached_property
    def _least_separation(self) -> float:
        return float(self.cloud.separations(self.mixture).min())

    @cached_property
    def _plain(self) -> Mixture:
        return self.cloud.described(self.plain_labels)

    @cached_property
    def _shaped(self) -> Mixture:
        return self.cloud.described(self.mixture.labels)

    def _refit(self, X: Floats, weights: Floats, seed: int) -> Integers:
        fit = kmeans(X, self.k, metric=self.metric.geometry, seed=seed, weights=weights)
        return fit.labels.astype(np.intp)

    def _has_sliver(self, labels: Integers, mixture: Mixture) -> bool:
        """A small cluster is no sliver if it is a tight group, far from the rest."""
        shares = np.bincount(labels, self.cloud.weights, self.k)
        points = np.bincount(labels, minlength=self.k)
        lone = (points == 1) & (shares <= self.cloud.weights.min())
        small = lone | (shares < min(SLIVER, 0.2 / self.k))
        if not small.any() or len(mixture.centers) < self.k:
            return bool(small.any())
        return bool((small & ~self.cloud.far_groups(mixture)).any())


USUAL_KS = range(2, 11)
USEFUL_KS = range(3, 7)  # more than high against low, and few enough to tell apart in a meeting
POINTS, POINTS_A_CLUSTER = 2_000, 150
MOST_COORDINATES = 64  # Wider points are judged by this many of their main components.
FITS_BEST = "It fits the rows best, after allowing for the number of clusters."
NEARLY = 0.6  # of the leader's silhouette: each mix of categories lies apart, but is no group
TRIES = 3  # of the best k are redrawn to see if they repeat


@dataclass(frozen=True)
class Suggestion:
    ranking: tuple[int, ...]  # the best k first
    reason: str


def sample_size(ks: Iterable[int]) -> int:
    return max(POINTS, POINTS_A_CLUSTER * max(ks))


def pick_among(
    X: Floats,
    weights: Floats,
    ks: Iterable[int] = USUAL_KS,
    metric: Metric = EUCLIDEAN,
    progress: Progress = silent,
) -> Suggestion:
    """Rank the `ks` on a sample of X (n, d), which has no blanks. The rows' order has no part."""
    ks = sorted(ks)
    order = fair_rows([Values(column) for column in X.T], len(X))
    points, weights = fair_points(weights[order], sample_size(ks))
    X = X[order[points]]
    X = unit_rows(X)[0] if metric.directional else X
    cloud = Cloud.of(X, weights).reduced(MOST_COORDINATES)
    may_learn = metric is EUCLIDEAN and X.shape[1] <= MOST_COORDINATES
    if metric is EUCLIDEAN:  # Main components keep its distances, and are quicker to cluster.
        X = cloud.X
    candidates = []
    for position, k in enumerate(ks):
        progress(position / len(ks))
        with suppress(InputError):  # There are fewer than k different points.
            starts = max(1, STARTS // max(1, k - 1))  # about the same work for each k
            candidate = Candidate(X, cloud, k, metric, starts, may_learn)
            if k > 1 and np.isfinite(candidate.evidence):
                candidates.append(candidate)
    if not candidates:
        return Suggestion(
            (min(ks[0], len(np.unique(X, axis=0))),), "It is the only split that the rows allow."
        )
    best, reason = _best(candidates)
    others = sorted(candidates, key=lambda c: (c.has_sliver, -max(_merit(c), 0), -c.silhouette))
    return Suggestion(tuple(dict.fromkeys(c.k for c in (best, *others))), reason)


def _merit(candidate: Candidate) -> float:
    """Evidence alone keeps splitting groups that are not bell-shaped; silhouette alone lumps."""
    return candidate.evidence * max(candidate.silhouette, 0)


def _best(candidates: Sequence[Candidate]) -> tuple[Candidate, str]:
    sound = [c for c in candidates if not c.has_sliver] or candidates
    grouped = [c for c in sound if c.is_apart or (c.evidence > 0 and not c.is_high_against_low)]
    for leader in sorted(grouped, key=_merit, reverse=True)[:TRIES]:
        least = NEARLY * leader.silhouette
        apart = [c for c in grouped if c.is_apart and (c.k <= leader.k or c.silhouette >= least)]
        # Among many columns even slices of one group can lie apart, but they do not come back.
        for best in sorted(apart, key=lambda c: -c.evidence):
            if best is leader or (best.evidence >= leader.evidence and best.repeats >= DOUBTFUL):
                return best, FITS_BEST
        if leader.repeats >= STABLE:
            return (
                leader,
                "It fits the rows best of the splits that mostly repeat on redrawn samples.",
            )
    if apart := [c for c in sound if c.is_apart]:
        best = max(apart, key=lambda c: c.evidence)
        return best, FITS_BEST

    useful = [c for c in sound if c.k in USEFUL_KS] or sound[:1]
    for candidate in sorted(useful, key=lambda c: -c.silhouette):
        if candidate.repeats >= STABLE:
            more = ", and says more than high against low" if candidate.k > 2 else ""
            return (
                candidate,
                f"No k stands out, but this split mostly repeats on redrawn samples{more}.",
            )
    best = max(useful, key=lambda c: c.repeats)
    return best, "No k stands out. Of the small ones, this split changes least on redrawn samples."

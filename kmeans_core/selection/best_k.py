"""One score for k, behind the first guess, the Choose k page and `choose_k`.

    score = evidence × separation × detail × repeatability²

Evidence alone keeps splitting groups that are not bell-shaped, and repeatability alone favours two
clusters. The form and its constants were chosen on labelled tables (see benchmarks.defaults), where
neighbouring forms do about as well.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kmeans_core.engine import kmeans, unit_rows
from kmeans_core.engine.mixture import STARTS, Cloud, Mixture, learn_shape
from kmeans_core.engine.reduction import fair_points
from kmeans_core.errors import InputError
from kmeans_core.metrics import EUCLIDEAN, Metric
from kmeans_core.progress import Progress, part, silent
from kmeans_core.selection.scores import Grouping, lone_column
from kmeans_core.selection.stability import Bootstrap
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.values import Values, fair_rows

USUAL_KS = range(2, 11)
FURTHER_KS = (range(11, 16), range(16, 21))  # tried while `Suggestion.may_be_larger`
POINTS, POINTS_PER_CLUSTER = 2_000, 150  # the scored sample's size: the larger of the two applies
# Points wider than `MOST_COORDINATES` are scored on principal components: one per `ROWS_PER_COLUMN`
# rows, within these bounds.
FEWEST_COMPONENTS, MOST_COORDINATES = 10, 64
DRAWS = 6  # bootstrap draws for a candidate's repeatability
TIE = 0.97  # A score of this share of the best ties with it: a few draws cannot tell them apart.

# Added to the gain, so that the other factors decide k when the data has no clusters and no gain.
LEAST_GAIN = 0.1
APART = math.sqrt(12)  # distance between a uniform's two halves, in their standard deviations
NOT_APART = 1 / 2  # the separation score if two clusters are within APART, or there is no gain
TWO_CLUSTERS = 2 / 3  # The score for detail at k = 2, which often says only high against low.
MANY_SLICES = 6  # Past this k, overlapping clusters lose score: they are hard to present.
SLIVER = 0.02  # A cluster is a sliver if its share of the rows is under both this and 0.2 / k.

# What a learned shape (a shared covariance) must show to replace Euclidean distance. Gains are in
# log likelihood; the thresholds are those at which noise and unclustered data stopped passing.
GAIN_PER_PARAMETER = 2.0  # over one cluster: twice the AIC's penalty
GAIN_PER_ROW = 0.015  # over the Euclidean clusters
STRONG_GAIN = math.log(2)  # A row is twice as likely as in one cluster.
ROWS_PER_COLUMN = 10  # the usual minimum for estimating a covariance
FLAGS_TIE = 0.45  # A shape is rejected above this median share of tied pairs, as in yes/no columns.
TIED = 0.1  # A column in which this share of all pairs of rows tie is not treated as Gaussian.

PARTS = ("evidence", "separation", "detail", "repeatability")


@dataclass(frozen=True, eq=False)
class Candidate:
    """One k, tried on a sample. Too large a k raises `InputError` when a figure is asked for."""

    X: Floats  # the points as the metric compares them
    cloud: Cloud  # the same points, centred, or their principal components
    k: int
    metric: Metric = EUCLIDEAN
    starts: int = STARTS
    may_learn: bool = True  # whether a shape (a shared covariance) may be learned

    @property
    def score(self) -> float:
        return self.ceiling * self.repeatability**2

    @property
    def ceiling(self) -> float:
        """The score if repeatability were 1: an upper bound that skips the slow bootstrap."""
        return self.evidence * self.separation * self.detail

    @property
    def evidence(self) -> float:
        return math.sqrt(LEAST_GAIN + max(0.0, self.gain))

    @cached_property
    def separation(self) -> float:
        is_apart = self.gain > 0 and self._least_distance > APART
        return 1.0 if is_apart else NOT_APART

    @property
    def detail(self) -> float:
        if self.k == 2:
            return TWO_CLUSTERS
        return 1.0 if self.separation == 1 else min(1.0, MANY_SLICES / self.k)

    @cached_property
    def gain(self) -> float:
        """The gain in log likelihood per row over one cluster, minus the BIC's penalty.

        Each of the two models has correlations or none, whichever gives it the better BIC.
        """
        cloud, width = self.cloud, self.cloud.X.shape[1]
        penalty = math.log(max(cloud.size, 2)) / (2 * cloud.size)  # for each parameter
        correlations = cloud.rank * (width - (cloud.rank + 1) / 2)

        def likelihood(correlated: Mixture, labels: Integers) -> float:
            independent = cloud.described(labels, correlated=False)
            return max(correlated.likelihood - penalty * correlations, independent.likelihood)

        split = likelihood(self._shaped_fit, self.plain_labels)
        gain = split - likelihood(cloud.whole, cloud.whole.labels)
        return float(gain - penalty * (self.k - 1) * (cloud.rank + 1))

    @cached_property
    def repeatability(self) -> float:
        """How much the clusters overlap with their best matches, over a few resamples."""
        labels = self.mixture.labels if self.shape_helps else self.plain_labels
        grouping = Grouping(self.X, self.cloud.weights, labels, self.k, self.metric)
        refit = self._relearn if self.shape_helps else self._refit
        return Bootstrap(grouping, refit).stability(DRAWS).mean

    @cached_property
    def has_sliver(self) -> bool:
        """Whether a cluster is too small to be a group."""
        return not self.shape_helps and self._has_sliver(self.plain_labels, self._plain_fit)

    @cached_property
    def plain_labels(self) -> Integers:
        """The clusters that k-means finds, with no learned shape."""
        return self._refit(self.X, self.cloud.weights, 0)

    @cached_property
    def mixture(self) -> Mixture:
        """The clusters under a learned shape, or the plain ones where none may be learned."""
        if not self.may_learn:
            return self._plain_fit
        return learn_shape(self.cloud, self.k, first=self.plain_labels, starts=self.starts)

    @cached_property
    def shape_helps(self) -> bool:
        """Whether a learned shape finds real groups that spherical clusters miss."""
        cloud, mixture, width = self.cloud, self.mixture, self.cloud.X.shape[1]
        if not self.may_learn or width < 2:
            return False
        if np.median(cloud.ties) > FLAGS_TIE or cloud.size < ROWS_PER_COLUMN * cloud.rank:
            return False
        by_column, gain = cloud.explained(mixture.labels), cloud.gain(mixture)
        plain_by_column = cloud.explained(self.plain_labels)
        if lone_column(by_column) is not None and lone_column(plain_by_column) is None:
            return False  # The learned shape only splits one unusual column.
        is_smooth = max(cloud.ties[by_column.argmax()], np.median(cloud.ties)) < TIED
        beats_one_cluster = gain * cloud.size > GAIN_PER_PARAMETER * (self.k - 1) * width
        lead = self._shaped_fit.likelihood - self._plain_fit.likelihood
        if not (beats_one_cluster and lead > GAIN_PER_ROW * (1 + gain)):
            return False
        are_groups = gain > STRONG_GAIN or (is_smooth and self._least_distance > APART)
        return bool(are_groups and not self._has_sliver(mixture.labels, mixture))

    @cached_property
    def _least_distance(self) -> float:
        """The least distance between two clusters, in within-cluster standard deviations."""
        return float(self.cloud.separations(self.mixture).min())

    @cached_property
    def _plain_fit(self) -> Mixture:
        return self.cloud.described(self.plain_labels)

    @cached_property
    def _shaped_fit(self) -> Mixture:
        return self.cloud.described(self.mixture.labels)

    def _refit(self, X: Floats, weights: Floats, seed: int) -> Integers:
        fit = kmeans(X, self.k, metric=self.metric.geometry, seed=seed, weights=weights)
        return fit.labels.astype(np.intp)

    def _relearn(self, X: Floats, weights: Floats, seed: int) -> Integers:
        """A refit that learns the shape again, as the old one would favour its own clusters."""
        return learn_shape(Cloud.of(X, weights), self.k, seed, starts=self.starts).labels

    def _has_sliver(self, labels: Integers, mixture: Mixture) -> bool:
        """Whether any cluster is tiny. A tight group far from the rest does not count."""
        shares = np.bincount(labels, self.cloud.weights, self.k)
        points = np.bincount(labels, minlength=self.k)
        lone = (points == 1) & (shares <= self.cloud.weights.min())
        small = lone | (shares < min(SLIVER, 0.2 / self.k))
        if not small.any() or len(mixture.centers) < self.k:
            return bool(small.any())
        return bool((small & ~self.cloud.far_groups(mixture)).any())


@dataclass(frozen=True, eq=False)
class Suggestion:
    """The scored candidates, and the one to suggest."""

    candidates: tuple[Candidate, ...]  # by rising k

    @cached_property
    def k(self) -> int:
        """The least k that ties for the best score. A k with a sliver is skipped unless all are."""
        if not self.candidates:  # The points cannot be split.
            return 1
        enough = TIE * self._best.score
        return next(c.k for c in self._eligible if c.ceiling >= enough and c.score >= enough)

    @cached_property
    def table(self) -> pd.DataFrame:
        """By k: the `score`, its `PARTS`, and whether it is `passed_over` for a sliver."""
        names = ["k", "score", *PARTS]
        rows = [[getattr(candidate, name) for name in names] for candidate in self.candidates]
        passed_over = [candidate not in self._eligible for candidate in self.candidates]
        return pd.DataFrame(rows, columns=names).assign(passed_over=passed_over).set_index("k")

    @property
    def reason(self) -> str:
        if len(self.candidates) < 2:
            return "It is the only split that was scored."
        place = "scores best" if self.k == self._best.k else "is the fewest that ties for the best"
        best = f"Of {self.candidates[0].k} to {self.candidates[-1].k} clusters, {self.k} {place}"
        if self._candidate(self.k).gain <= 0:
            return f"{best}, but no number is truer than another here: take the most useful."
        return f"{best}, for its balance of evidence, separation and repeatability."

    def against(self, k: int, repeats_as_well: bool = False) -> str:
        """Why another candidate is not the suggestion, given how it repeats in the fuller test."""
        best, other = self._candidate(self.k), self._candidate(k)
        if other not in self._eligible:
            return f"k = {k} leaves a cluster too small to be a group."
        if other.score >= best.score:
            return f"k = {k} scores about the same, with more clusters."
        ratios = {part: getattr(other, part) / (getattr(best, part) or 1.0) for part in PARTS}
        ratios["repeatability"] **= 2
        weakest = min(ratios, key=ratios.__getitem__)
        if weakest == "repeatability" and repeats_as_well:
            return (
                f"k = {k} repeated less well in the score's quick test, but the fuller test above "
                "does not bear that out."
            )
        return f"k = {k} loses most on {weakest}."

    @property
    def may_be_larger(self) -> bool:
        """Whether the best k is at the top edge, or the splits there still find clusters apart."""
        edge = self.candidates[-2:]
        if not edge or edge[-1].gain <= 0:
            return False
        return self.k == edge[-1].k or any(candidate.separation == 1 for candidate in edge)

    @cached_property
    def _best(self) -> Candidate:
        """The top-scoring candidate. Scoring is slow, so those with a low ceiling are skipped."""
        best, *others = sorted(self._eligible, key=lambda candidate: -candidate.ceiling)
        for candidate in others:
            if candidate.ceiling > best.score and candidate.score > best.score:
                best = candidate
        return best

    @cached_property
    def _eligible(self) -> tuple[Candidate, ...]:
        sound = tuple(candidate for candidate in self.candidates if not candidate.has_sliver)
        return sound or self.candidates

    def _candidate(self, k: int) -> Candidate:
        return next(candidate for candidate in self.candidates if candidate.k == k)


def sample_size(ks: Iterable[int] | None) -> int:
    return max(POINTS, POINTS_PER_CLUSTER * max(ks or USUAL_KS))


def suggest_k(
    X: Floats,
    weights: Floats,
    ks: Iterable[int] | None = None,
    metric: Metric = EUCLIDEAN,
    progress: Progress = silent,
) -> Suggestion:
    """Score the `ks` on a sample of X (n, d), which has no blanks. Row order does not matter.

    Without `ks`, it tries the usual ones, and looks further while the best is at the edge.
    """
    first, *further = [USUAL_KS, *FURTHER_KS] if ks is None else [sorted(ks)]
    order = fair_rows([Values(column) for column in X.T], len(X))
    points, weights = fair_points(weights[order], sample_size(first))
    X = X[order[points]]
    X = unit_rows(X)[0] if metric.directional else X
    cloud = Cloud.of(X, weights)
    if X.shape[1] > MOST_COORDINATES:
        components = np.clip(cloud.size // ROWS_PER_COLUMN, FEWEST_COMPONENTS, MOST_COORDINATES)
        cloud = cloud.reduced(int(components))
    may_learn = metric is EUCLIDEAN and X.shape[1] <= MOST_COORDINATES
    if metric is EUCLIDEAN:  # Principal components roughly keep distances, and cluster faster.
        X = cloud.X
    candidates: list[Candidate] = []
    for stage, stage_ks in enumerate([first, *further]):
        report = part(progress, 1 - 0.5**stage, 1 - 0.5 ** (stage + 1))
        for position, k in enumerate(stage_ks):
            report(position / len(stage_ks))
            with suppress(InputError):  # There are fewer than k different points.
                starts = max(1, STARTS // max(1, k - 1))  # about the same work for each k
                candidate = Candidate(X, cloud, k, metric, starts, may_learn)
                if k > 1 and np.isfinite(candidate.gain):
                    candidates.append(candidate)
        suggestion = Suggestion(tuple(candidates))
        if not suggestion.may_be_larger:
            break
    return suggestion

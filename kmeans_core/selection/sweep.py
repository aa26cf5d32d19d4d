"""Fitting and scoring a range of k."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kmeans_core.engine import kmeans
from kmeans_core.engine.inputs import as_matrix, as_weights, check_finite, check_k
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_K
from kmeans_core.metrics import metric_named
from kmeans_core.progress import Progress, part, silent
from kmeans_core.selection.best_k import MANY_SLICES, Suggestion, suggest_k
from kmeans_core.selection.review import Review
from kmeans_core.selection.scores import (
    Dispersion,
    Grouping,
    Silhouettes,
    dispersion,
    sample_note,
    silhouettes,
)
from kmeans_core.selection.verdict import Level, Verdict, judge

FITTING = 0.8  # of the time that one k takes
SCORING = 0.8  # of the time that a sweep takes


@dataclass(frozen=True)
class Score:
    """The figures of one k's fit."""

    k: int
    cost: float
    silhouette: float  # NaN for one cluster
    dispersion: Dispersion
    smallest: float  # the size of the smallest cluster
    smallest_share: float
    verdict: Verdict
    sampled_points: int | None  # behind the silhouette, unless it is exact


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The scores of each k, in rising order, and the k that they point to."""

    scores: tuple[Score, ...]
    skipped: Mapping[int, str]  # each k that could not be fitted, and why
    suggestion: Suggestion

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a k."""
        table = pd.DataFrame(
            {
                "k": score.k,
                "cost": score.cost,
                "silhouette": score.silhouette,
                **asdict(score.dispersion),
                "smallest_cluster": score.smallest,
                "verdict": score.verdict.level,
            }
            for score in self.scores
        )
        return table.assign(score=table["k"].map(self.suggestion.table["score"]))

    @cached_property
    def ranking(self) -> tuple[int, ...]:
        """The best k first. A rival of many clusters needs gaps: any cloud slices finer."""
        most = max(MANY_SLICES, self.suggested + 1)
        fair = {score.k for score in self.scores if score.k <= most or score.verdict.groups > 1}
        return (self.suggested, *(k for k in self.suggestion.ranking[1:] if k in fair))

    @property
    def suggested(self) -> int:
        return self.suggestion.k if self.suggestion.candidates else self.scores[0].k

    @property
    def runner_up(self) -> int | None:
        return self.ranking[1] if self.ranking[1:] else None

    @property
    def best(self) -> Score:
        return next(score for score in self.scores if score.k == self.suggested)

    @property
    def reason(self) -> str:
        return self.suggestion.reason

    @property
    def verdict(self) -> Level:
        """Whether the clusters at the suggested k are real."""
        return self.best.verdict.level

    @property
    def sentence(self) -> str:
        """The verdict in words."""
        return self.best.verdict.sentence

    @property
    def edge(self) -> str | None:
        """A warning, if more groups, or fewer, may show just outside the range."""
        k = self.suggested
        if self.best.verdict.groups == 1:  # One cloud can be sliced ever finer.
            return None
        if k == self.scores[-1].k < MAX_K and k + 1 not in self.skipped and self.scores[-1].cost:
            return f"k = {k} is at the top edge of the range, so a larger k may be better still."
        if k == self.scores[0].k > 2 and k - 1 not in self.skipped:
            return (
                f"k = {k} is at the bottom edge of the range, so a smaller k may be better still."
            )
        return None

    @property
    def notes(self) -> tuple[str, ...]:
        """What was sampled or skipped."""
        notes = []
        if points := max(score.sampled_points or 0 for score in self.scores):
            notes.append(sample_note(points))
        for _, side in groupby(sorted(self.skipped), key=lambda k: k > self.scores[0].k):
            first, *others = side
            more = len(others)
            which = f"k = {first} and {more} more were" if more else f"k = {first} was"
            notes.append(f"{which} skipped: {self.skipped[first]}")
        return tuple(notes)

    def __repr__(self) -> str:
        return f"Sweep(suggested={self.suggested}, verdict={self.verdict!r})"


def choose_k(
    X: ArrayLike, ks: Iterable[int], *, progress: Progress = silent, **kmeans_options: Any
) -> Sweep:
    """Score `kmeans(X, k, **kmeans_options)` for each of `ks`, and suggest one.

    A k that cannot be fitted, such as one above the number of distinct rows, is skipped.
    """
    rows, given = as_matrix(X), kmeans_options.get("weights")
    check_finite(rows)
    weights = np.ones(len(rows)) if given is None else as_weights(given, len(rows))
    metric = metric_named(kmeans_options.get("metric", "euclidean"))

    def score(k: int, progress: Progress) -> Score:
        fit = kmeans(rows, k, progress=part(progress, 0, FITTING), **kmeans_options)
        grouping = Grouping(rows, weights, fit.labels.astype(np.intp), k, metric)
        widths = silhouettes(grouping, part(progress, FITTING, 1))
        return _score(grouping, fit.cost, widths, judge(grouping))

    scores, skipped = scores_of(ks, score, part(progress, 0, SCORING))
    scored = [score.k for score in scores]
    suggestion = suggest_k(rows, weights, scored, metric, part(progress, SCORING, 1))
    progress(1)
    return Sweep(scores, skipped, suggestion)


def score_of(review: Review, cost: float, progress: Progress = silent) -> Score:
    return _score(review.grouping, cost, review.silhouettes(progress), review.verdict)


def scores_of(
    ks: Iterable[int], score: Callable[[int, Progress], Score], progress: Progress, first: int = 1
) -> tuple[tuple[Score, ...], dict[int, str]]:
    """The `score` of each k that can be fitted, and why each other cannot.

    They are tried upward from `first`, and then downward.
    """
    wanted = sorted(_checked(ks), key=lambda k: (k < first, abs(k - first)))
    scores, skipped, done, total = [], {}, 0, sum(wanted)
    for k in wanted:  # A fit takes time roughly in proportion to k.
        step = part(progress, done / total, (done + k) / total)
        step(0)
        try:
            scores.append(score(k, step))
        except InputError as error:
            skipped[k] = str(error)
        done += k
    if not scores:
        raise InputError(skipped[min(wanted)])
    return tuple(sorted(scores, key=lambda score: score.k)), skipped


def _checked(ks: Iterable[int]) -> list[int]:
    if isinstance(ks, Integral) or not isinstance(ks, Iterable):
        raise InputError(f"ks must list the values of k to try, such as range(2, 11), not {ks!r}.")
    wanted = set()
    for k in ks:
        check_k(k)
        wanted.add(int(k))
    if not wanted:
        raise InputError("ks is empty. List the values of k to try, such as range(2, 11).")
    return sorted(wanted)


def _score(grouping: Grouping, cost: float, widths: Silhouettes | None, verdict: Verdict) -> Score:
    sizes = np.bincount(grouping.labels, grouping.weights, grouping.k)
    return Score(
        grouping.k,
        cost,
        widths.mean if widths else math.nan,
        dispersion(grouping, grouping.unmixing),
        float(sizes.min()),
        float(sizes.min() / sizes.sum()),
        verdict,
        len(widths.values) if widths and widths.sampled else None,
    )

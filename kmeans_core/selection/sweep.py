"""Fitting and scoring a range of k."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, TypeVar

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
from kmeans_core.selection.scores import (
    Dispersion,
    Grouping,
    Silhouettes,
    dispersion,
    sample_note,
    silhouettes,
)
from kmeans_core.selection.verdict import Level, Verdict, judge

FITTING = 0.8  # The fit takes this share of the time that one k takes.
SCORING = 0.8  # Fitting and scoring each k takes this share of a sweep's time.

Result = TypeVar("Result")


@dataclass(frozen=True)
class Score:
    """The figures of one k's fit."""

    k: int
    cost: float
    silhouette: float  # NaN for one cluster
    dispersion: Dispersion
    smallest: float  # the size of the smallest cluster
    verdict: Verdict
    sampled_points: int  # how many the silhouette is estimated from; 0 if it is exact

    @classmethod
    def of(
        cls, grouping: Grouping, cost: float, widths: Silhouettes | None, verdict: Verdict
    ) -> "Score":
        smallest = float(np.bincount(grouping.labels, grouping.weights, grouping.k).min())
        silhouette = widths.mean if widths else math.nan
        sampled = len(widths.values) if widths and widths.sampled else 0
        return cls(grouping.k, cost, silhouette, dispersion(grouping), smallest, verdict, sampled)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The scores of each k, in rising order, and the k that they point to."""

    scores: tuple[Score, ...]
    skipped: Mapping[int, str]  # each k that could not be fitted, and why
    suggestion: Suggestion

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per k."""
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
        """The ks, best first. A large k is listed only if it has gaps, as any data splits finer."""
        most = max(MANY_SLICES, self.suggested + 1)
        fair = {score.k for score in self.scores if score.k <= most or score.verdict.groups > 1}
        table = self.suggestion.table.sort_values("score", ascending=False, kind="stable")
        rivals = (k for k, passed_over in table["passed_over"].items() if not passed_over)
        return (self.suggested, *(k for k in rivals if k in fair and k != self.suggested))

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
        k, first, last = self.suggested, self.scores[0], self.scores[-1]
        if self.best.verdict.groups == 1:  # One cloud can be sliced ever finer.
            return None
        if k == last.k < MAX_K and k + 1 not in self.skipped and last.cost:
            edge, other = "top", "larger"
        elif k == first.k > 2 and k - 1 not in self.skipped:
            edge, other = "bottom", "smaller"
        else:
            return None
        return f"k = {k} is at the {edge} edge of the range, so a {other} k may be better still."

    @property
    def notes(self) -> tuple[str, ...]:
        """What was sampled or skipped."""
        notes = []
        if points := max(score.sampled_points for score in self.scores):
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
        return Score.of(grouping, fit.cost, widths, judge(grouping))

    scores, skipped = at_each_k(_checked(ks), score, part(progress, 0, SCORING))
    suggestion = suggest_k(rows, weights, scores, metric, part(progress, SCORING, 1))
    progress(1)
    return Sweep(tuple(scores.values()), skipped, suggestion)


def at_each_k(
    ks: Iterable[int], work: Callable[[int, Progress], Result], progress: Progress, first: int = 1
) -> tuple[dict[int, Result], dict[int, str]]:
    """By rising k, the result of `work`; and for each k that it refuses, the reason.

    They are tried upward from `first`, and then downward.
    """
    ks = sorted(ks, key=lambda k: (k < first, abs(k - first)))
    results, skipped, done, total = {}, {}, 0, sum(ks)
    for k in ks:  # A fit takes time roughly in proportion to k.
        step = part(progress, done / total, (done + k) / total)
        step(0)
        try:
            results[k] = work(k, step)
        except InputError as error:
            skipped[k] = str(error)
        done += k
    if not results:
        raise InputError(skipped[min(ks)])
    return dict(sorted(results.items())), skipped


def _checked(ks: Iterable[int]) -> set[int]:
    if not isinstance(ks, Iterable):
        raise InputError(f"ks must list the values of k to try, such as range(2, 11), not {ks!r}.")
    if not (wanted := {check_k(k) for k in ks}):
        raise InputError("ks is empty. List the values of k to try, such as range(2, 11).")
    return wanted

"""Fitting and scoring a range of k on the analyst's table."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from kmeans_core.limits import MAX_K
from kmeans_core.memory import Memo
from kmeans_core.profiling.segments import Segments
from kmeans_core.progress import Progress, part, silent
from kmeans_core.selection.best_k import Suggestion
from kmeans_core.selection.stability import Stability
from kmeans_core.selection.sweep import FITTING, SCORING, Score, Sweep, score_of, scores_of
from kmeans_core.tables.statistics import Floats, Integers, cross_table

TRACED_POINTS = 20_000  # The first so many are followed from one k to the next.
BEST_FEW = 3

Fitted = TypeVar("Fitted", bound=Segments)


@dataclass(frozen=True, eq=False)
class Split:
    """All that is kept of a table's fit at one k."""

    score: Score
    names: tuple[str, ...]
    shares: Floats
    traced: Integers  # the clusters of the first points
    traced_weights: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class TableSweep:
    sweep: Sweep
    splits: Mapping[int, Split]  # by k
    best_few: Mapping[int, Stability | None]  # by k, the best first; None for one cluster

    def flow(self, k: int, larger: int) -> Floats:
        """The share of the rows that each cluster at `k` hands to each at `larger`."""
        before, after = self.splits[k], self.splits[larger]
        shared = cross_table(before.traced, after.traced, before.traced_weights.astype(float))
        return np.asarray(shared / shared.sum())


def sweep_table(
    open_at: Callable[[int, Fitted | None, Progress], Fitted],
    ks: Iterable[int],
    suggest: Callable[[tuple[int, ...]], Suggestion],
    progress: Progress = silent,
    *,
    first: int = 1,
    memo: Memo | None = None,
) -> TableSweep:
    """The sweep of the fits that `open_at` gives. With a `memo`, no k is scored twice.

    It works outward from the k `first`, and hands each fit its neighbour to be numbered after.
    """
    kept = Memo(2 * MAX_K) if memo is None else memo
    splits: dict[int, Split] = {}
    neighbours: dict[int, Fitted] = {}

    def split(k: int, progress: Progress) -> Split:
        inward = k - 1 if k > first else k + 1
        segments = open_at(k, neighbours.get(inward), part(progress, 0, FITTING))
        if inward != first:
            neighbours.pop(inward, None)
        neighbours[k] = segments
        review, sizes = segments.review, segments.sizes
        score = score_of(review, segments.fit.cost, part(progress, FITTING, 1))
        traced = review.grouping.labels[:TRACED_POINTS].astype(np.int16)
        weights = review.grouping.weights[:TRACED_POINTS].astype(np.float32)
        return Split(score, segments.names, sizes / sizes.sum(), traced, weights)

    def score(k: int, progress: Progress) -> Score:
        splits[k] = kept.get(k, lambda: split(k, progress))
        return splits[k].score

    def stability(k: int) -> Stability:
        progress(SCORING)
        return kept.get((k, "stability"), lambda: open_at(k, None, silent).review.stability)

    scores, skipped = scores_of(ks, score, part(progress, 0, SCORING), first)
    scored = tuple(score.k for score in scores)
    sweep = Sweep(scores, skipped, kept.get(scored, lambda: suggest(scored)))
    best_few = {k: stability(k) if k > 1 else None for k in sweep.ranking[:BEST_FEW]}
    return TableSweep(sweep, dict(sorted(splits.items())), best_few)

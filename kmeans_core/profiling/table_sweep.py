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
from kmeans_core.selection.sweep import FITTING, SCORING, Score, Sweep, at_each_k
from kmeans_core.tables.statistics import Floats, Integers, cross_table

TRACED_POINTS = 20_000  # This many points are followed from one k to the next.
BEST_FEW = 3  # values of k that are shown side by side, with their stability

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
    """A sweep, with what the Choose k page shows of each k's clusters."""

    sweep: Sweep
    splits: Mapping[int, Split]  # by k
    best_few: Mapping[int, Stability | None]  # by k, the best first; None for one cluster

    def flow(self, k: int, larger: int) -> Floats:
        """The share of the rows in each pair of a cluster at `k` and a cluster at `larger`."""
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

    It works outward from k = `first`, and numbers each fit's clusters to match the neighbouring k.
    """
    results = memo or Memo(2 * MAX_K)
    neighbours: dict[int, Fitted] = {}

    def split(k: int, progress: Progress) -> Split:
        inward = k - 1 if k > first else k + 1
        segments = open_at(k, neighbours.get(inward), part(progress, 0, FITTING))
        if inward != first:  # Fits are large, and only the one at `first` is needed twice.
            neighbours.pop(inward, None)
        neighbours[k] = segments
        review, sizes = segments.review, segments.sizes
        widths = review.silhouettes(part(progress, FITTING, 1))
        score = Score.of(review.grouping, segments.fit.cost, widths, review.verdict)
        traced = review.grouping.labels[:TRACED_POINTS].astype(np.int16)
        weights = review.grouping.weights[:TRACED_POINTS].astype(np.float32)
        return Split(score, segments.names, sizes / sizes.sum(), traced, weights)

    def stored_split(k: int, progress: Progress) -> Split:
        return results.get(k, lambda: split(k, progress))

    def stability(k: int) -> Stability:
        progress(SCORING)
        return results.get((k, "stability"), lambda: open_at(k, None, silent).review.stability)

    splits, skipped = at_each_k(ks, stored_split, part(progress, 0, SCORING), first)
    suggestion = results.get(tuple(splits), lambda: suggest(tuple(splits)))
    sweep = Sweep(tuple(split.score for split in splits.values()), skipped, suggestion)
    best_few = {k: stability(k) if k > 1 else None for k in sweep.ranking[:BEST_FEW]}
    return TableSweep(sweep, splits, best_few)

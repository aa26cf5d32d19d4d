"""Fitting and scoring a range of k on the analyst's table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from kmeans_core.limits import MAX_K
from kmeans_core.memory import Memo
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress, part, silent
from kmeans_core.selection.row_sample import pick_k
from kmeans_core.selection.scores import Score
from kmeans_core.selection.stability import Stability
from kmeans_core.selection.sweep import FITTING, SCORING, Sweep, score_of, scores_of
from kmeans_core.tables.statistics import Floats, Integers, cross_table
from kmeans_core.workspace import Workspace

TRACED_POINTS = 20_000  # The first so many are followed from one k to the next.
BEST_FEW = 3


@dataclass(frozen=True, eq=False)
class Split:
    """All that is kept of a table's fit at one k."""

    score: Score
    names: tuple[str, ...]
    shares: Floats
    traced: Integers  # the clusters of the first points


@dataclass(frozen=True, eq=False)
class TableSweep:
    sweep: Sweep
    splits: Mapping[int, Split]  # by k
    best_few: Mapping[int, Stability | None]  # by k, the best first; None for one cluster
    traced_weights: Floats

    def flow(self, k: int, larger: int) -> Floats:
        """The share of the rows that each cluster at `k` hands to each at `larger`."""
        shared = cross_table(self.splits[k].traced, self.splits[larger].traced, self.traced_weights)
        return np.asarray(shared / shared.sum())


def sweep_table(
    workspace: Workspace, settings: Settings, ks: Iterable[int], progress: Progress = silent
) -> TableSweep:
    """The sweep of the very fits that these settings give at each k. No k is scored twice."""
    kept: Memo = workspace.memo.get("splits by k", lambda: Memo(2 * MAX_K))
    splits: dict[int, Split] = {}
    settings = replace(settings, min_size=None, max_size=None, edits=())  # for one k alone

    def at(k: int) -> Settings:
        return replace(settings, k=k, start_rows=settings.start_rows[:k], labels=())

    def split(k: int, progress: Progress) -> Split:
        clustering = workspace.fitted(at(k), part(progress, 0, FITTING))
        review, sizes = clustering.review, clustering.sizes
        score = score_of(review, clustering.fit.cost, part(progress, FITTING, 1))
        traced = review.grouping.labels[:TRACED_POINTS].astype(np.int16)
        return Split(score, clustering.names, sizes / sizes.sum(), traced)

    def score(k: int, progress: Progress) -> Score:
        splits[k] = kept.get(at(k), lambda: split(k, progress))
        return splits[k].score

    def stability(k: int) -> Stability:
        progress(SCORING)
        return kept.get((at(k), "stability"), lambda: workspace.fitted(at(k)).review.stability)

    scores, skipped = scores_of(ks, score, part(progress, 0, SCORING))
    scored = tuple(own.k for own in scores)
    suggestion = kept.get((at(1).preparing, scored), lambda: pick_k(workspace.table, at(1), scored))
    sweep = Sweep(scores, skipped, suggestion)
    best_few = {k: stability(k) if k > 1 else None for k in sweep.ranking[:BEST_FEW]}
    best, first = at(sweep.suggested), slice(TRACED_POINTS)
    weights = kept.get((best, "weights"), lambda: workspace.matrix(best).weights[first].copy())
    return TableSweep(sweep, splits, best_few, weights)


def largest_k(workspace: Workspace, settings: Settings) -> int:
    """No more clusters than there are distinct rows that count."""
    return min(MAX_K, int(np.count_nonzero(workspace.matrix(settings).weights)))

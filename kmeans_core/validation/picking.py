"""Which k to suggest: the one rule behind the first guess, the Choose k page and `choose_k`."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from kmeans_core.engine import unit_rows
from kmeans_core.engine.mixture import STARTS, Cloud
from kmeans_core.errors import InputError
from kmeans_core.metrics import EUCLIDEAN, Metric
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.sampling import fair_points, fair_rows
from kmeans_core.tables.values import Values
from kmeans_core.tables.weighted import Floats
from kmeans_core.validation.candidate import Candidate
from kmeans_core.validation.stability import DOUBTFUL, STABLE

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

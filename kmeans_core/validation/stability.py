"""How well each cluster survives resampling: Hennig's (2007) bootstrap Jaccard."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.engine import kmeans
from kmeans_core.errors import InputError
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.weighted import Floats, Integers
from kmeans_core.validation.grouping import Grouping, sample_of

RESAMPLES = 50
MOST_POINTS = 5_000
STABLE, DOUBTFUL, DISSOLVED = 0.75, 0.6, 0.5
MEMO_KEY = "stability"


@dataclass(frozen=True, eq=False)
class Stability:
    # (resamples, k): each cluster's overlap with its best match, NaN if none of it was drawn
    overlaps: Floats
    sampled_points: int | None  # None if the whole table was resampled

    @property
    def table(self) -> pd.DataFrame:
        """By cluster: the mean `jaccard`, the share of refits that `dissolved` it, a `reading`."""
        overlaps = pd.DataFrame(self.overlaps)
        means = overlaps.mean()
        readings = np.select(
            [means >= STABLE, means >= DOUBTFUL], ["stable", "doubtful"], "unstable"
        )
        dissolved = (overlaps <= DISSOLVED).sum() / overlaps.count()
        return pd.DataFrame({"jaccard": means, "dissolved": dissolved, "reading": readings})

    @property
    def sentence(self) -> str:
        stable, k = int((self.table["reading"] == "stable").sum()), self.overlaps.shape[1]
        which = {k: "Every cluster comes", 0: "No cluster comes", 1: f"1 of {k} clusters comes"}
        return (
            f"{which.get(stable, f'{stable} of {k} clusters come')} back reliably when the rows "
            f"are resampled and clustered again, {len(self.overlaps)} times over."
        )


def has_stability(clustering: Clustering) -> bool:
    """Whether `stability_of` has its answer ready."""
    return MEMO_KEY in clustering.memo


def stability_of(clustering: Clustering, progress: Progress = silent) -> Stability:
    return clustering.memo.get(MEMO_KEY, lambda: _resampled(clustering, progress))


def _resampled(clustering: Clustering, progress: Progress) -> Stability:
    settings, matrix, grouping = clustering.settings, clustering.matrix, Grouping.of(clustering)
    sample = sample_of(grouping, MOST_POINTS)
    X, labels = grouping.X[sample.points], grouping.labels[sample.points]
    # The table's rows are what is drawn, each with its weight.
    counted = matrix.row_points[(matrix.row_points >= 0) & (matrix.row_weights > 0)]
    rows = np.bincount(counted)[sample.points] if sample.whole else np.ceil(sample.copies)
    random, overlaps = np.random.default_rng(settings.seed), []
    for attempt in range(RESAMPLES):
        progress(attempt / RESAMPLES)
        weights = random.multinomial(int(rows.sum()), rows / rows.sum()) * sample.weights / rows
        drawn = np.flatnonzero(weights)
        try:
            refit = kmeans(
                X[drawn],
                min(settings.k, len(drawn)),
                init=settings.init if isinstance(settings.init, str) else "k-means++",
                seed=settings.seed + attempt,
                search=settings.search,
                weights=weights[drawn],
                progress=part(progress, attempt / RESAMPLES, (attempt + 1) / RESAMPLES),
                **settings.run_options,
            )
        except InputError:  # Under cosine, the rows drawn can have fewer than k directions.
            continue
        found = refit.labels.astype(np.intp)
        overlaps.append(best_overlaps(labels[drawn], found, sample.weights[drawn], settings.k))
    if not overlaps:
        raise InputError("The table has too few different rows to resample at this k. Lower k.")
    return Stability(np.array(overlaps), None if sample.whole else len(X))


def best_overlaps(labels: Integers, others: Integers, weights: Floats, k: int) -> Floats:
    """For each cluster of `labels`, its highest Jaccard index with a cluster of `others`."""
    shared = np.bincount(labels * k + others, weights, k * k).reshape(k, k)
    sizes = shared.sum(axis=1, keepdims=True)
    either = sizes + shared.sum(axis=0) - shared
    return np.asarray((shared / np.where(sizes > 0, either, np.nan)).max(axis=1))

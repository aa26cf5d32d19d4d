"""Does the split repeat on redrawn samples? Hennig's (2007) bootstrap Jaccard."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.progress import Progress, silent
from kmeans_core.selection.scores import SEED, Grouping, sample_by_cluster
from kmeans_core.tables.statistics import Floats, Integers, cross_table, jaccard_table
from kmeans_core.threads import run_parallel
from kmeans_core.wording import listed, percent

# From points, their weights and a seed: their clusters, found from scratch as the fit's were.
Refit = Callable[[Floats, Floats, int], Integers]
Repeat = Literal["yes", "partly", "no"]

DRAWS, FEWEST_DRAWS = 20, 3  # Twenty give a mean overlap to within about 0.03.
FIRST_WORK = 2e7  # points × k × coordinates of a refit that takes about a second
LEARNING_FITS = 3  # A draw that learns a metric again counts as this many fits.
POINTS, POINTS_PER_CLUSTER = 2_000, 10  # the bootstrap sample's size: the larger of the two applies
STABLE, DOUBTFUL, DISSOLVED = 0.75, 0.6, 0.5  # Hennig's bounds on a cluster's overlap
TITLES = {
    "yes": "The split repeats",
    "partly": "The split repeats in part",
    "no": "The split does not repeat",
}


@dataclass(frozen=True, eq=False)
class Stability:
    """How well each cluster came back when the rows were redrawn and clustered again."""

    # (draws, k): each cluster's overlap with its best match, NaN if none of it was drawn
    overlaps: Floats
    sizes: Floats
    sampled_points: int | None  # None if the whole table was redrawn

    @cached_property
    def means(self) -> Floats:
        """Each cluster's mean overlap; 0 for one that was never drawn."""
        drawn = np.count_nonzero(~np.isnan(self.overlaps), axis=0)
        return np.asarray(np.nansum(self.overlaps, axis=0) / np.maximum(drawn, 1))

    @property
    def mean(self) -> float:
        """The clusters' mean overlap, each weighted by its size."""
        return float(np.average(self.means, weights=self.sizes))

    @property
    def level(self) -> Repeat:
        if (self.means >= STABLE).all():
            return "yes"
        return "partly" if self.mean >= DOUBTFUL else "no"

    @property
    def title(self) -> str:
        return TITLES[self.level]

    @property
    def table(self) -> pd.DataFrame:
        """By cluster: the mean `jaccard`, the share of refits that `dissolved` it, a `reading`."""
        means, overlaps = self.means, pd.DataFrame(self.overlaps)
        readings = np.select(
            [means >= STABLE, means >= DOUBTFUL], ["stable", "doubtful"], "unstable"
        )
        dissolved = (overlaps <= DISSOLVED).sum() / overlaps.count()
        return pd.DataFrame({"jaccard": means, "dissolved": dissolved, "reading": readings})

    @property
    def sentence(self) -> str:
        shaky, k = np.flatnonzero(self.means < STABLE) + 1, len(self.means)
        if not len(shaky):
            finding = "every cluster comes back"
        elif len(shaky) == k:
            finding = "every cluster changes many of its members"
        elif len(shaky) == 1:
            finding = f"all but cluster {shaky[0]} come back"
        elif len(shaky) <= 3:
            finding = f"{listed(f'cluster {n}' for n in shaky)} change many of their members"
        else:
            finding = f"{len(shaky)} of the {k} clusters change many of their members"
        return (
            f"On {len(self.overlaps)} redrawn samples of the rows, {finding} "
            f"({percent(self.mean)} overlap on average)."
        )


def first_draws(grouping: Grouping) -> int:
    """The number of draws in a first estimate: fewer for a slow refit, judged by size, not time."""
    points, width = min(len(grouping.X), _most_points(grouping)), grouping.X.shape[1]
    work = points * grouping.k * (width + 8)  # A point costs about 8 coordinates besides its own.
    work *= LEARNING_FITS if grouping.metric.learned else 1
    return int(np.clip(round(math.sqrt(FIRST_WORK / work)), FEWEST_DRAWS, DRAWS))


class Bootstrap:
    """Draws a grouping's rows with replacement, and clusters them again. Draws are cached."""

    def __init__(self, grouping: Grouping, refit: Refit) -> None:
        self._grouping, self._refit = grouping, refit
        self._sample = sample = sample_by_cluster(grouping, _most_points(grouping))
        self._labels = grouping.labels[sample.points]
        self._overlaps: dict[int, Floats] = {}  # by the draw's number
        # The rows are what is drawn, and a point can stand for several.
        if not sample.is_whole:
            self._rows = np.ceil(sample.copies)
        elif grouping.rows is None:
            self._rows = np.ones(len(sample.points))
        else:
            self._rows = grouping.rows[sample.points]

    def stability(self, draws: int, progress: Progress = silent) -> Stability:
        run_parallel(self._draw, [n for n in range(draws) if n not in self._overlaps], progress)
        return Stability(
            np.array([self._overlaps[number] for number in range(draws)]),
            np.bincount(self._labels, self._sample.weights, self._grouping.k).astype(float),
            None if self._sample.is_whole else len(self._labels),
        )

    def _draw(self, number: int) -> None:
        sample, rows, k = self._sample, self._rows, self._grouping.k
        random = np.random.default_rng([SEED, number])
        times = random.multinomial(int(rows.sum()), rows / rows.sum())
        drawn, weights = np.flatnonzero(times), times * sample.weights / rows
        try:
            refitted = self._refit(self._grouping.X[sample.points[drawn]], weights[drawn], number)
        except InputError:  # Under cosine, the rows drawn can have fewer than k directions.
            overlaps = np.full(k, np.nan)
        else:
            overlaps = best_overlaps(self._labels[drawn], refitted, sample.weights[drawn], k)
        self._overlaps[number] = overlaps


def best_overlaps(labels: Integers, others: Integers, weights: Floats, k: int) -> Floats:
    """For each cluster of `labels`, its highest Jaccard index with a cluster of `others`."""
    shared, best = cross_table(labels, others, weights), np.full(k, np.nan)
    present = np.flatnonzero(shared.any(axis=1))
    best[present] = jaccard_table(shared).max(axis=1)[present]
    return best


def _most_points(grouping: Grouping) -> int:
    return max(POINTS, POINTS_PER_CLUSTER * grouping.k)

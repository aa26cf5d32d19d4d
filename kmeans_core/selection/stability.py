"""Does the split repeat on redrawn samples? Hennig's (2007) bootstrap Jaccard."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.memory import Memo
from kmeans_core.progress import Progress, silent
from kmeans_core.selection.scores import SEED, Grouping, sample_of
from kmeans_core.tables.statistics import Floats, Integers, cross_table, jaccard_table
from kmeans_core.threads import run_parallel
from kmeans_core.wording import percent

# From points, their weights and a seed: their clusters, found from scratch as the fit's were.
Refit = Callable[[Floats, Floats, int], Integers]
Repeat = Literal["yes", "partly", "no"]

DRAWS, FEWEST_DRAWS = 20, 3  # Twenty give a mean overlap to within about 0.03.
FIRST_WORK = 2e7  # points × k × coordinates of a refit that takes about a second
LEARNING_FITS = 3  # A draw that learns a metric again counts as so many.
POINTS, POINTS_A_CLUSTER = 2_000, 10
STABLE, DOUBTFUL, DISSOLVED = 0.75, 0.6, 0.5  # Hennig's
TITLES = {
    "yes": "The split repeats",
    "partly": "The split repeats in part",
    "no": "The split does not repeat",
}


@dataclass(frozen=True, eq=False)
class Stability:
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
        """Over the rows, the overlap of the row's cluster."""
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
            first = ", ".join(f"cluster {number}" for number in shaky[:-1])
            finding = f"{first} and cluster {shaky[-1]} change many of their members"
        else:
            finding = f"{len(shaky)} of the {k} clusters change many of their members"
        return (
            f"On {len(self.overlaps)} redrawn samples of the rows, {finding} "
            f"({percent(self.mean)} overlap on average)."
        )


def first_draws(grouping: Grouping) -> int:
    """Fewer, the slower a refit is. It depends on sizes alone, so one fit has one reading."""
    points, width = min(len(grouping.X), _most_points(grouping)), grouping.X.shape[1]
    work = points * grouping.k * (width + 8)  # A point costs about 8 coordinates besides its own.
    work *= LEARNING_FITS if grouping.metric.learned else 1
    return int(np.clip(round(math.sqrt(FIRST_WORK / work)), FEWEST_DRAWS, DRAWS))


def resampled(
    grouping: Grouping,
    refit: Refit,
    draws: int = DRAWS,
    progress: Progress = silent,
    memo: Memo | None = None,
) -> Stability:
    """Draw the rows with replacement and refit, so many times. `memo` keeps the draws made."""
    memo = Memo() if memo is None else memo
    sample = memo.get("points to redraw", lambda: sample_of(grouping, _most_points(grouping)))
    made: dict[int, Floats] = memo.get("draws", dict)
    labels, rows = grouping.labels[sample.points], np.ceil(sample.copies)
    if sample.whole:  # The table's rows are what is drawn, each with its weight.
        rows = np.ones(len(labels)) if grouping.rows is None else grouping.rows[sample.points]

    def draw(number: int) -> None:
        times = np.random.default_rng([SEED, number]).multinomial(
            int(rows.sum()), rows / rows.sum()
        )
        drawn, weights = np.flatnonzero(times), times * sample.weights / rows
        try:
            refitted = refit(grouping.X[sample.points[drawn]], weights[drawn], number)
        except InputError:  # Under cosine, the rows drawn can have fewer than k directions.
            made[number] = np.full(grouping.k, np.nan)
        else:
            made[number] = best_overlaps(labels[drawn], refitted, sample.weights[drawn], grouping.k)

    run_parallel(draw, [number for number in range(draws) if number not in made], progress)
    return Stability(
        np.array([made[number] for number in range(draws)]),
        np.bincount(labels, sample.weights, grouping.k).astype(float),
        None if sample.whole else len(labels),
    )


def best_overlaps(labels: Integers, others: Integers, weights: Floats, k: int) -> Floats:
    """For each cluster of `labels`, its highest Jaccard index with a cluster of `others`."""
    shared, best = cross_table(labels, others, weights), np.full(k, np.nan)
    present = np.flatnonzero(shared.any(axis=1))
    best[present] = jaccard_table(shared).max(axis=1)[present]
    return best


def _most_points(grouping: Grouping) -> int:
    return max(POINTS, POINTS_A_CLUSTER * grouping.k)

"""Limits on a cluster's size, and the fit that keeps them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from kmeans_core.engine import Fit, LazyMatrix, Points
from kmeans_core.engine.iteration import Lloyd, LloydRule
from kmeans_core.engine.limited import LimitedLloyd
from kmeans_core.engine.search import finish, quick, try_starts
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_LIMITED_CELLS
from kmeans_core.metrics import metric_named
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.sampling import fair_points
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.wording import counted, number

ROUNDING = 1e-12  # of the total, which adding up weights can lose
SAMPLE_POINTS, POINTS_A_CLUSTER, GROWTH = 3_000, 50, 8  # Each sample is GROWTH times the last.
TRIES, SEARCH_WORK = (3, 24), 600_000  # fewer tries where the sample's points times k pass this
ATTEMPTS, ATTEMPT_WORK = (40, 600), 10_000_000  # likewise, to end with whole rows
SAFE_SIZE = 1e140  # Offsets are in squared units, which must neither overflow nor vanish.
NUDGES = (1e-6, 0.3)  # of a usual distance: how far centres are moved at the first and last attempt


@dataclass(frozen=True)
class SizeLimits:
    """In rows or, with a weight column, in weight."""

    low: float
    high: float
    total: float
    whole: bool  # whether every size is a whole number
    weighted: bool

    @classmethod
    def of(cls, matrix: Matrix, settings: Settings) -> "SizeLimits":
        weighted = settings.weight is not None
        return cls.given(settings.min_size, settings.max_size, matrix.weights, weighted)

    @classmethod
    def given(
        cls, min_size: float | None, max_size: float | None, weights: Floats, weighted: bool
    ) -> "SizeLimits":
        """A size below 1 is a share."""
        total, whole = float(weights.sum()), not (weights % 1).any()
        given = min_size or 0.0, max_size or math.inf
        low, high = (size * total if size < 1 else size for size in given)
        high = min(high, total)
        if whole:
            low, high = math.ceil(low - ROUNDING * total), math.floor(high + ROUNDING * total)
        return cls(low, high, total, whole, weighted)

    def breaches(self, sizes: Floats) -> Floats:
        """(2, k): by how much each cluster is too small, and too large."""
        beyond = np.array([self.low - sizes, sizes - self.high])
        return np.where(beyond > self.slack, beyond, 0.0)

    def are_met(self, sizes: Floats) -> bool:
        return bool(sizes.all() and not self.breaches(sizes).any())

    @property
    def shares(self) -> tuple[float, float]:
        return self.low / self.total, self.high / self.total

    @property
    def slack(self) -> float:
        return 0.0 if self.whole else ROUNDING * self.total

    def written(self, size: float) -> str:
        return f"a weight of {number(size, 6)}" if self.weighted else counted(round(size), "row")

    def __str__(self) -> str:
        if self.low and self.high < self.total:
            ends = dict.fromkeys(number(end, 6) for end in (self.low, self.high))
            return (
                f"a weight of {' to '.join(ends)}" if self.weighted else f"{' to '.join(ends)} rows"
            )
        return (
            f"at least {self.written(self.low)}"
            if self.low
            else f"at most {self.written(self.high)}"
        )

    def check(self, weights: Floats, k: int) -> None:
        """Refuse what no k clusters of points with these weights could meet."""
        low, high, total, say = self.low, self.high, self.total, self.written
        slack, clusters = self.slack, counted(k, "cluster")
        even = total / k
        least, most = (math.floor(even), math.ceil(even)) if self.whole else (even, even)
        lower, raised = (
            f"Lower the minimum to {number(least, 6)} or less",
            f"Raise the maximum to {number(most, 6)} or more",
        )
        if k * low > total + slack:
            raise InputError(
                f"{clusters} of at least {say(low)} would take {k} × {number(low, 6)} = "
                f"{number(k * low, 6)}, but the table has {say(total)}. "
                f"{lower}, or lower k."
            )
        if k * high < total - slack:
            raise InputError(
                f"{clusters} of at most {say(high)} would hold {k} × {number(high, 6)} = "
                f"{number(k * high, 6)}, but the table has {say(total)}. "
                f"{raised}, or raise k."
            )
        if weights.max() > high + slack:
            raise InputError(
                f"{self._unsplit(weights)} That is past the maximum of {number(high, 6)}. Raise it."
            )
        heavy = weights[weights > low]
        if (left := total - heavy.sum()) < (k - len(heavy)) * low - slack:
            others = k - len(heavy)
            raise InputError(
                f"{self._unsplit(weights)} That leaves {number(left, 6)} for "
                f"{counted(others, 'other cluster')}, which would take {others} × {number(low, 6)} "
                f"= {number(others * low, 6)}. Lower the minimum, or k."
            )
        if len(weights) * k > MAX_LIMITED_CELLS:
            raise InputError(
                f"With size limits, {len(weights):,} distinct rows can have at most "
                f"{MAX_LIMITED_CELLS // len(weights)} clusters. Lower k, or drop the limits."
            )

    def not_found(self, weights: Floats, closest: Floats) -> InputError:
        """For limits that the arithmetic allows, but that no borders were found to meet."""
        why = self._unsplit(weights) if weights.max() > 1 or self.weighted else ""
        return InputError(
            f"No borders were found that give every cluster {self}: the closest gave from "
            f"{number(closest.min(), 6)} to {number(closest.max(), 6)}. "
            f"{why or 'Rows that lie on one border stay together.'} Widen the limits."
        )

    def _unsplit(self, weights: Floats) -> str:
        what = "A row is never split, and equal" if self.weighted else "Equal"
        return (
            f"{what} rows share a cluster: the largest such set has {self.written(weights.max())}."
        )


def even_limits(matrix: Matrix, k: int) -> tuple[float, float]:
    """The closest limits that leave room for the heaviest point, which cannot be split."""
    total, heaviest = float(matrix.weights.sum()), float(matrix.weights.max())
    if k == 1:
        return 0, math.ceil(total)
    if (matrix.weights % 1).any():  # as shares, since a weight below 1 would be taken for one
        low, high = 1 / k - heaviest / total, 1 / k + heaviest / total
        return max(0, math.floor(1e4 * low) / 1e4), min(0.9999, math.ceil(1e4 * high) / 1e4)
    return max(0, math.floor(total / k - heaviest + 1)), math.ceil(total / k + heaviest - 1)


@dataclass(frozen=True, eq=False)
class LimitedFitting:
    """Turns a free fit into one that keeps the limits. The points must be in random order."""

    free_lloyd: Lloyd
    limits: SizeLimits
    rule: LloydRule
    random: Generator
    complete: LazyMatrix  # the points without blanks
    columns: Integers  # in the order in which they settle draws and ties

    def fit(self, free: Fit, search: bool, progress: Progress = silent) -> Fit:
        """The `free` fit itself if it keeps the limits. Without a search, that run goes on."""
        k = len(free.centers)
        if self.limits.are_met(self.free_lloyd.sizes(free.labels, k)):
            return free
        if not 1 / SAFE_SIZE < np.abs(free.centers).max() < SAFE_SIZE:
            raise InputError(
                "With size limits, numbers this large or small need scaling: turn it on."
            )
        samples, begun = self._samples(k), part(progress, 0, 0.9)
        if search:
            fits = self._search(samples, free, begun)
        else:
            fits = [self._continued(samples, free, begun)]
        fit = self._with_whole_rows(samples[-1], fits, part(progress, 0.9, 1))
        plain = free.plain if search else replace(free.plain, cost=fit.cost, n_iter=fit.n_iter)
        return replace(fit, plain=plain, free_cost=free.cost)

    def _samples(self, k: int) -> list[LimitedLloyd]:
        """Ever larger ones, and last all the points. Each gives the next a close start."""
        whole, shares = self.free_lloyd, self.limits.shares
        size, samples = max(SAMPLE_POINTS, POINTS_A_CLUSTER * k), []
        while 2 * size < len(whole.weights):
            points, weights = fair_points(whole.weights, size)
            samples.append(LimitedLloyd(whole.points.take(points), weights, whole.metric, *shares))
            size *= GROWTH
        return [*samples, LimitedLloyd(whole.points, whole.weights, whole.metric, *shares)]

    def _continued(self, samples: list[LimitedLloyd], free: Fit, progress: Progress) -> Fit:
        """The plain run, then an iteration in which the limits come in, and so on to its end."""
        whole, offsets = samples[-1], None
        for sample in samples:
            assigned = sample.assign(free.centers, offsets)
            offsets = assigned.offsets
        ended = whole.run(free.centers, self.rule.after(free.n_iter), progress, offsets)
        moved = math.ceil(min(whole.weights[assigned.labels != free.labels].sum(), 1e300))
        first, *later = ended.history
        return replace(ended, history=(*free.history, replace(first, reassigned=moved), *later))

    def _search(self, samples: list[LimitedLloyd], free: Fit, progress: Progress) -> list[Fit]:
        """The best few fits: from the free one, from new starts, and from small changes.

        Limits ask for centres where the rows are many, so new centres are rows drawn by weight.
        """
        k, smallest, weights = len(free.centers), samples[0], self.free_lloyd.weights
        tries = int(np.clip(SEARCH_WORK // (len(smallest.weights) * k), *TRIES))
        rows = self.random.choice(len(weights), tries * k, p=weights / weights.sum())
        drawn = np.split(self.complete[rows], tries)

        def propose(attempt: int, best: Fit, _: Progress) -> Floats:
            if not attempt % 3:
                return drawn[attempt]
            # A cluster that is held at its minimum is the likeliest to serve better elsewhere.
            centers, odds = best.centers.copy(), np.where(np.asarray(best.offsets) < 0, k + 1, 1)
            centers[self.random.choice(k, p=odds / odds.sum())] = drawn[attempt][0]
            return centers

        first = smallest.run(free.centers, quick(self.rule), part(progress, 0, 0.05))
        fits = try_starts(smallest, first, propose, tries, self.rule, part(progress, 0.05, 0.2))
        return finish(samples[1:] or samples, fits, self.rule, part(progress, 0.2, 1))

    def _with_whole_rows(self, lloyd: LimitedLloyd, fits: list[Fit], progress: Progress) -> Fit:
        """The first of these fits to keep the limits when a model places its whole rows.

        A split row, a set of equal rows or a tie can carry a cluster past its limit. The next
        attempt then aims that cluster further inside. Where there is no room for that, it nudges
        the centres, so that the borders meet other rows.
        """
        limits = self.limits
        k, closest = len(fits[0].centers), np.array([0, np.inf])
        count = int(np.clip(ATTEMPT_WORK // (len(lloyd.weights) * k), *ATTEMPTS))
        centers, margins = [fit.centers for fit in fits], np.zeros((len(fits), 2, k))
        for attempt, nudge in enumerate(np.geomspace(*NUDGES, count)):
            progress(attempt / count)
            # The runners-up cost more, so they wait for the later half of the attempts.
            rank = attempt % len(fits) if 2 * attempt > count else 0
            fit, margin = fits[rank], margins[rank]
            low, high = aims = lloyd.limits(k) + margin * [[1], [-1]]
            if margin.any() and ((low > high).any() or not low.sum() <= limits.total <= high.sum()):
                margin[:], aims = 0, lloyd.limits(k)
                steps = np.empty_like(fit.centers)
                steps[:, self.columns] = self.random.normal(size=steps.shape)
                centers[rank] = fit.centers + nudge * fit.centers.std(axis=0) * steps

            shared = lloyd.share(centers[rank], fit.offsets, aims)
            last = replace(
                fit.history[-1], centers=centers[rank], offsets=lloyd.cleared(shared, self.random)
            )
            fit = lloyd.placed(replace(fit, history=(*fit.history[:-1], last)))
            sizes = lloyd.sizes(fit.labels, k)
            breaches = limits.breaches(sizes)
            margin += np.where(breaches > 0, margin + breaches, 0)
            if limits.are_met(sizes):
                fit = lloyd.numbered(fit, self.columns)  # which can move tied rows
                if limits.are_met(lloyd.sizes(fit.labels, k)):
                    fit.history[-1].cost = float(lloyd.costs(fit.distances).sum())
                    return fit
            elif breaches.max() < limits.breaches(closest).max():
                closest = sizes
        raise limits.not_found(lloyd.weights, closest)


def limited_labels(
    X: Floats, weights: Floats, free: Fit, settings: Settings, limits: SizeLimits
) -> Integers:
    """For a redrawn sample: about the limits' shares of it, after one run from its `free` fit."""
    if len(free.centers) < settings.k:
        return free.labels.astype(np.intp)
    metric = metric_named(settings.distance.geometry)
    lloyd = LimitedLloyd(Points.of(X), weights, metric, *limits.shares)
    rule = LloydRule(settings.center_type == "median", settings.max_iter)
    return lloyd.run(free.centers, quick(rule)).labels.astype(np.intp)


def explained(matrix: Matrix, settings: Settings, fit: Fit) -> tuple[float, float]:
    """The share of one cluster's cost that the clusters remove: without the limits, and with."""
    lloyd = Lloyd(matrix.X, matrix.weights, metric_named(settings.distance.geometry))
    total = lloyd.run(fit.centers[:1], LloydRule(settings.center_type == "median", 1)).cost or 1.0
    return 1 - (fit.cost if fit.free_cost is None else fit.free_cost) / total, 1 - fit.cost / total


def size_note(matrix: Matrix, settings: Settings, fit: Fit) -> str:
    """What the limits are, and what they cost."""
    limits = SizeLimits.of(matrix, settings)
    if fit.offsets is None:
        return f"Every cluster has {limits} as it is, so the size limits cost nothing."
    free, held = explained(matrix, settings, fit)
    what = "variance" if settings.distance.cost_power == 2 else "spread"
    return (
        f"Every cluster is held to {limits}, so a row near a border may not be at its nearest "
        f"centre. The clusters explain {held:.1%} of the {what}, against {free:.1%} without limits."
    )

"""Limits on a cluster's size, and the fit that keeps them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from kmeans_core.engine import Fit, Iteration, Points, size_order
from kmeans_core.engine.limited import LimitedSettler
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_LIMITED_CELLS
from kmeans_core.metrics import metric_named
from kmeans_core.model.filling import roughly_filled
from kmeans_core.model.placement import nearest_centers
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.sampling import fair_points
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.wording import counted, number

ROUNDING = 1e-12  # of the total, which adding up weights can lose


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
        total, whole = float(matrix.weights.sum()), not (matrix.weights % 1).any()
        given = settings.min_size or 0.0, settings.max_size or math.inf
        low, high = (size * total if size < 1 else size for size in given)
        high = min(high, total)
        if whole:
            low, high = math.ceil(low - ROUNDING * total), math.floor(high + ROUNDING * total)
        return cls(low, high, total, whole, settings.weight is not None)

    def breaches(self, sizes: Floats) -> Floats:
        """(2, k): by how much each cluster is too small, and too large."""
        beyond = np.array([self.low - sizes, sizes - self.high])
        return np.where(beyond > ROUNDING * self.total * (not self.whole), beyond, 0.0)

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
        slack, clusters = ROUNDING * total * (not self.whole), counted(k, "cluster")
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


SAMPLE_POINTS, POINTS_A_CLUSTER, GROWTH = 3_000, 50, 8  # Each sample is GROWTH times the last.
TRIES, SEARCH_WORK = (3, 24), 600_000  # fewer tries where the sample's points times k pass this
SEARCH_TOLERANCE, FINAL_TOLERANCE = 1e-4, 1e-5  # Only the winner runs to the end.
FINALISTS, FINAL_WORK = 3, 1_000_000
ATTEMPTS, ATTEMPT_WORK = (40, 600), 10_000_000
SAFE_SIZE = 1e140  # Offsets are in squared units, which must neither overflow nor vanish.
NUDGES = (1e-6, 0.3)  # of a usual distance: how far centres are moved at the first and last attempt


def within_limits(
    matrix: Matrix, settings: Settings, limits: SizeLimits, free: Fit, progress: Progress = silent
) -> Fit:
    """The `free` fit itself if it keeps the limits. Without a search, that run goes on."""
    k, random = settings.k, np.random.default_rng(settings.seed)
    if not limits.breaches(np.bincount(free.labels, matrix.weights, k).astype(float)).any():
        return free
    if not 1 / SAFE_SIZE < np.abs(free.centers).max() < SAFE_SIZE:
        raise InputError("With size limits, numbers this large or small need scaling: turn it on.")
    settlers = _settlers(matrix, settings, limits)
    whole = settlers[-1]
    if settings.search:
        fits = _search(matrix, settlers[0], free, settings, random, part(progress, 0, 0.15))
        for place, settler in enumerate(settlers[1:] or settlers):
            begun = 0.4 if settler is whole else 0.15 + 0.08 * place
            report = part(progress, begun, 0.85 if settler is whole else begun)
            kept = fits[: np.clip(FINAL_WORK // (len(settler.weights) * k), 1, FINALISTS)]
            options = settings.max_iter, max(settings.tol, FINAL_TOLERANCE), report
            fits = _cheapest(settler.run_within(own.history[-1], *options) for own in kept)
        if fits[0].stop == "tol":
            options = settings.max_iter, settings.tol, part(progress, 0.85, 0.9)
            fits[0] = whole.run_within(fits[0].history[-1], *options)
    else:
        fits = [_continued(settlers, free, settings, part(progress, 0, 0.9))]
    fit = _exact(whole, fits, limits, random, part(progress, 0.9, 1))
    plain = replace(free.plain, cost=fit.cost, n_iter=fit.n_iter)
    return replace(fit, plain=free.plain if settings.search else plain, free_cost=free.cost)


def limited_labels(
    X: Floats, weights: Floats, free: Fit, settings: Settings, limits: SizeLimits
) -> Integers:
    """For a redrawn sample: about the limits' shares of it, after one run from its `free` fit."""
    if len(free.centers) < settings.k:
        return free.labels.astype(np.intp)
    settler = _settler(Points.of(X), weights, settings, limits)
    tol = max(settings.tol, SEARCH_TOLERANCE)
    return settler.run_within(free.history[-1], settings.max_iter, tol).labels.astype(np.intp)


def explained(matrix: Matrix, settings: Settings, fit: Fit) -> tuple[float, float]:
    """The share of one cluster's cost that the clusters remove: without the limits, and with."""
    settler = _settler(matrix.X, matrix.weights, settings, SizeLimits.of(matrix, settings))
    total = settler.run(fit.centers[:1], 1, 0.0).cost or 1.0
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


def _settler(
    points: Points, weights: Floats, settings: Settings, limits: SizeLimits
) -> LimitedSettler:
    metric, median = metric_named(settings.distance.geometry), settings.center_type == "median"
    shares = limits.low / limits.total, limits.high / limits.total
    return LimitedSettler(points, weights, metric, median, *shares)


def _settlers(matrix: Matrix, settings: Settings, limits: SizeLimits) -> list[LimitedSettler]:
    """Of ever larger samples, and last of all the points. Each gives the next a close start."""
    size, settlers = max(SAMPLE_POINTS, POINTS_A_CLUSTER * settings.k), []
    while 2 * size < len(matrix.weights):
        points, weights = fair_points(matrix.weights, size)
        settlers.append(_settler(matrix.X.take(points), weights, settings, limits))
        size *= GROWTH
    return [*settlers, _settler(matrix.X, matrix.weights, settings, limits)]


def _continued(
    settlers: list[LimitedSettler], free: Fit, settings: Settings, progress: Progress
) -> Fit:
    """The plain run, then an iteration in which the limits come in, and so on until it settles."""
    start, whole = free.history[-1], settlers[-1]
    for settler in settlers:
        first = settler.run_within(start, 0, 0.0)
        start = first.history[-1]
    ended = whole.run_within(start, settings.max_iter - free.n_iter, settings.tol, progress)
    moved = math.ceil(min(whole.weights[first.labels != free.labels].sum(), 1e300))
    history = (*free.history, replace(start, reassigned=moved), *ended.history[1:])
    return replace(ended, history=history)


def _search(
    matrix: Matrix,
    settler: LimitedSettler,
    free: Fit,
    settings: Settings,
    random: np.random.Generator,
    progress: Progress,
) -> list[Fit]:
    """Short runs, the cheapest first: from the free fit, from new starts, and from small changes.

    Limits ask for centres where the rows are many, so new centres are rows drawn by weight.
    """
    k, tol = settings.k, max(settings.tol, SEARCH_TOLERANCE)
    tries = int(np.clip(SEARCH_WORK // (len(settler.weights) * k), *TRIES))
    odds = matrix.weights / matrix.weights.sum()
    drawn = roughly_filled(matrix)[random.choice(len(odds), tries * k, p=odds)]
    fits = [settler.run_within(free.history[-1], settings.max_iter, tol)]
    for attempt, centers in enumerate(np.split(drawn, tries)):
        progress(attempt / tries)
        if attempt % 3:
            # A cluster that is held at its minimum is the likeliest to serve better elsewhere.
            best, row = fits[0].history[-1], centers[0]
            wanting = np.asarray(best.offsets) < 0
            centers = best.centers.copy()
            centers[random.choice(k, p=(1 + k * wanting) / (1 + k * wanting).sum())] = row
        found = settler.run_within(Iteration(centers, 0.0, 0), settings.max_iter, tol)
        fits = _cheapest([*fits, found])
    return fits


def _cheapest(fits: Iterable[Fit]) -> list[Fit]:
    """The best few, of which no two are the same."""
    by_cost = {f"{fit.cost:.6g}": fit for fit in sorted(fits, key=lambda fit: -fit.cost)}
    return list(reversed(by_cost.values()))[:FINALISTS]


def _exact(
    settler: LimitedSettler,
    fits: list[Fit],
    limits: SizeLimits,
    random: np.random.Generator,
    progress: Progress,
) -> Fit:
    """The first of these fits to keep the limits with whole rows, placed as a model places them."""
    k, weights = len(fits[0].centers), settler.weights
    count = int(np.clip(ATTEMPT_WORK // (len(weights) * k), *ATTEMPTS))
    trials = [_Rounding(settler, fit, limits) for fit in fits]
    closest = np.array([0, np.inf])
    for attempt, nudge in enumerate(np.geomspace(*NUDGES, count)):
        progress(attempt / count)
        # The runners-up cost more, so they wait for the later half of the attempts.
        trial = trials[attempt % len(trials) * (2 * attempt > count)]
        fit, sizes = trial.attempt(nudge, random)
        if not limits.breaches(sizes).any():
            return fit
        closest = min(closest, sizes, key=lambda own: limits.breaches(own).max())
    raise limits.not_found(weights, closest)


class _Rounding:
    """Attempts to end a fit with no row split.

    A split row, a set of equal rows or a tie can carry a cluster past its limit. The next attempt
    then aims that cluster further inside. Where there is no room for that, it nudges the centres,
    so that the borders meet other rows.
    """

    def __init__(self, settler: LimitedSettler, fit: Fit, limits: SizeLimits) -> None:
        self._settler, self._fit, self._limits = settler, fit, limits
        self._centers, self._margins = fit.centers, np.zeros((2, len(fit.centers)))

    def attempt(self, nudge: float, random: np.random.Generator) -> tuple[Fit, Floats]:
        settler, fit, k = self._settler, self._fit, len(self._centers)
        aims = settler.limits(k) + self._margins * [[1], [-1]]
        low, high = aims
        if self._margins.any() and (
            (low > high).any() or not low.sum() <= self._limits.total <= high.sum()
        ):
            self._margins[:], aims = 0, settler.limits(k)
            usual = fit.centers.std(axis=0)
            self._centers = fit.centers + nudge * usual * random.normal(size=fit.centers.shape)
        shared = settler.share(self._centers, fit.offsets, aims)
        last = replace(
            fit.history[-1], centers=self._centers, offsets=settler.cleared(shared, random)
        )
        found = nearest_centers(settler.points, last.centers, settler.metric.name, last.offsets)
        sizes = np.bincount(found.labels, settler.weights, k).astype(float)
        breaches = self._limits.breaches(sizes)
        self._margins += np.where(breaches > 0, self._margins + breaches, 0)

        last.cost, order = (
            float(settler.costs(found.distances).sum()),
            size_order(last.centers, sizes),
        )
        history = tuple(step.in_order(order) for step in (*fit.history[:-1], last))
        labels = order.argsort().astype(np.int32)[found.labels]
        return replace(fit, labels=labels, distances=found.distances, history=history), sizes

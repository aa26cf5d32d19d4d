"""The search for a lower cost than one run finds.

It explores a small sample of the table. The best solutions compete on ever larger samples, and the
winner is finished on all the rows. Effort is counted in tries and rows, never in time, so a seed
always gives the same result.

`search` is for a matrix of numbers, and runs the compiled loop. `search_samples` is for tables
that need the general loop: blanks, wide categories and size limits.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from kmeans_core.engine.inputs import Init, ScaledRows, count_distinct, read_only
from kmeans_core.engine.iteration import SLIGHT_FALL, Fit, Lloyd, LloydRule
from kmeans_core.engine.kernels import Floats
from kmeans_core.engine.kernels.compiler import kernel_or_python
from kmeans_core.engine.kernels.update import hartigan_moves
from kmeans_core.engine.nearest import scan
from kmeans_core.engine.reduction import principal_axes
from kmeans_core.engine.reference import cheapest
from kmeans_core.engine.run import LloydRun, pass_work, run_lloyd
from kmeans_core.engine.seeding import pick_rows
from kmeans_core.metrics import EUCLIDEAN
from kmeans_core.progress import Progress, part
from kmeans_core.threads import run_side_by_side

Result = TypeVar("Result")
Candidate = TypeVar("Candidate", bound="Solution | Fit")
BY_COST = attrgetter("cost")

CHAINS = 2  # independent local searches
CONTENDERS = (6, 3)  # the most solutions that go on to each larger sample
GROWTH = 4  # Each sample is this many times the size of the one before.
MOMENTUM = 0.9
# The range of `pass_work` in which runs go side by side. Below it, threads would only queue for the
# GIL. Above it, it is faster for all threads to share one run at a time.
SIDE_BY_SIDE = range(150_000, 20_000_000)
PATIENCE = 10  # A chain ends after this many tries without a gain. One that ties counts twice.
GAIN = 2e-4  # the least relative fall in cost that is a gain; a quick run is no more accurate
SAME_COST = 3e-5  # Runs that end within this share of each other have found the same clusters.
FEW_CLUSTERS = 16  # Above this k, a fresh start or a random swap seldom helps.
FEW_ROWS = 150  # With more rows per cluster than this, moving single rows gains next to nothing.
FINALISTS = 3  # the fits that `search_samples` carries from one sample to the next
FINAL_WORK = 1_000_000  # the limit on finalists × rows × k for one sample


class Solution(NamedTuple):
    """Where a run ended."""

    cost: float
    centers: Floats


def search(
    plain: LloydRun, random: Generator, components: int | None, progress: Progress
) -> LloydRun:
    """A run by the same rule that ends at a lower cost than `plain`, or else `plain` itself.

    With `components`, it explores in that many principal components.
    """
    n, k, rule = len(plain.labels), len(plain.centers), plain.rule
    if k == 1 or not plain.cost:
        return plain
    size = max(4096 if n < 30_000 else 8192, 80 * k)
    coresets = Coresets(plain, random)
    rows = coresets.draw(size)
    explore = partial(_explore, rule=quick(rule), random=random, progress=part(progress, 0, 0.3))
    if components is None or components >= rows.X.shape[1]:
        solutions = explore(rows, plain.centers)
    else:
        mean, axes, _ = principal_axes(rows.X, rows.weights, components)
        narrow = replace(rows, X=read_only((rows.X - mean) @ axes))
        if count_distinct(narrow, k) < k:
            return plain
        reduced = explore(narrow, (plain.centers - mean) @ axes)
        solutions = [Solution(cost, centers @ axes.T + mean) for cost, centers in reduced]

    careful = _careful(quick(rule))
    for stage, most in enumerate(CONTENDERS if k <= FEW_CLUSTERS else (2, 2)):
        # A sample ranks solutions only to within its own noise.
        solutions = _best_few(solutions, most, 0.002 if rows is plain.rows else 0.5 / size**0.5)
        if len(solutions) > 1:
            size *= GROWTH
            rows = coresets.draw(size)
            starts = [solution.centers for solution in solutions]
            if stage and rows is not plain.rows:  # Noise may have eliminated the plain centres.
                starts.append(plain.centers)
            runs = [partial(_solve, rows, start, careful) for start in starts]
            report = part(progress, 0.3 + 0.15 * stage, 0.45 + 0.15 * stage)
            solutions = _run_all(runs, rows, k, report)
            if rows is plain.rows:
                break

    winner = min(solutions, key=BY_COST).centers
    best = _finish(plain.rows, winner, rule, part(progress, 0.6, 0.9))
    if best.cost >= plain.cost and plain.stop == "max_iter":
        best = _finish(plain.rows, plain.centers, rule, part(progress, 0.9, 1))
    return best if best.cost < plain.cost * (1 - 1e-12) else plain


def quick(rule: LloydRule) -> LloydRule:
    """The rule for exploring, where a run need only show roughly where it leads."""
    return rule._replace(max_iter=min(rule.max_iter, 100), tol=1e-4, momentum=0.8)


def _careful(rule: LloydRule) -> LloydRule:
    """The rule for ranking solutions whose costs are close."""
    return rule._replace(tol=SLIGHT_FALL, momentum=MOMENTUM)


def _explore(
    rows: ScaledRows, start: Floats, rule: LloydRule, random: Generator, progress: Progress
) -> list[Solution]:
    """Every solution that the chains visit. The first chain begins at `start`."""
    chains = [
        partial(Chain(rows, len(start), rule, stream).explore, None if number else start)
        for number, stream in enumerate(random.spawn(CHAINS))
    ]
    visited = _run_all(chains, rows, len(start), progress)
    return [solution for solutions in visited for solution in solutions]


def _best_few(candidates: list[Candidate], most: int, margin: float = np.inf) -> list[Candidate]:
    """The cheapest few, within a share `margin` of the best. Those of equal cost count as one."""
    ranked = sorted(candidates, key=lambda candidate: _rounded(candidate.cost))
    distinct = ranked[:1]
    for candidate in ranked[1:]:
        if distinct[-1].cost * (1 + SAME_COST) < candidate.cost < distinct[0].cost * (1 + margin):
            distinct.append(candidate)
    return distinct[:most]


def _finish(rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress) -> LloydRun:
    """Use momentum to shorten the long tail of small steps, then end with a textbook run."""
    near = _solve(rows, start, rule._replace(momentum=MOMENTUM), part(progress, 0, 0.8))
    return run_lloyd(rows, near.centers, rule, part(progress, 0.8, 1))


def _run_all(
    tasks: Sequence[Callable[[Progress], Result]], rows: ScaledRows, k: int, progress: Progress
) -> list[Result]:
    """Each task's result. They run side by side if that is quicker on these rows and k."""
    if pass_work(rows.X, k) in SIDE_BY_SIDE:
        return run_side_by_side(tasks, progress)
    count = len(tasks)
    return [task(part(progress, i / count, (i + 1) / count)) for i, task in enumerate(tasks)]


def _solve(rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress) -> Solution:
    run = run_lloyd(rows, start, rule, progress)
    return Solution(_rounded(run.running_cost), run.centers.copy())


def _rounded(cost: float) -> float:
    """The cost to eight digits, so that no rounding error picks among equal results."""
    fraction, exponent = math.frexp(cost)
    return math.ldexp(fraction + 2.0**26 - 2.0**26, exponent)


@dataclass(frozen=True)
class Chain:
    """Local search: fresh starts, then changes to the best centres so far."""

    rows: ScaledRows
    k: int
    rule: LloydRule
    random: Generator

    def explore(self, start: Floats | None, progress: Progress) -> list[Solution]:
        """Every solution reached from `start`, if given, and from fresh starts."""
        rows, k, random = self.rows, self.k, self.random
        affordable = 2_000_000_000 // pass_work(rows.X, k)
        most = max(12 + k // 20, min(100, affordable))
        solutions: list[Solution] = []

        def report(_: float) -> None:
            progress(len(solutions) / (len(solutions) + 10))

        if start is not None:
            solutions.append(_solve(rows, start, self.rule, report))
        while len(solutions) <= min(4, 3 * FEW_CLUSTERS // k):
            fresh = self._draw(k, "greedy-k-means++", None, report)
            solutions.append(_solve(rows, fresh, self.rule, report))

        best, failures = min(solutions, key=BY_COST), 0
        depth = deepest = count_distinct(rows, k + 1 + k // 4) - k  # centres that `_breathe` adds
        polish = rows.metric is EUCLIDEAN and not self.rule.median and len(rows.X) < FEW_ROWS * k
        while deepest and failures < PATIENCE and len(solutions) < most:
            if k <= FEW_CLUSTERS and not len(solutions) % 2:
                changed = self._swap(best.centers, report)
            else:
                changed = self._breathe(best.centers, depth, report)
            reached = _solve(rows, changed, self.rule, report)
            if polish and reached.cost < 1.01 * best.cost:
                reached = _solve(rows, _hartigan_means(rows, reached.centers), self.rule, report)
            solutions.append(reached)
            if reached.cost < best.cost * (1 - GAIN):
                failures = 0
            else:  # Returning to the best cost is stronger evidence that no gain is left.
                failures += 2 if reached.cost <= best.cost * (1 + GAIN) else 1
                depth = int(random.integers(deepest)) + 1
            best = min(best, reached, key=BY_COST)
        return solutions

    def _draw(self, count: int, init: Init, given: Floats | None, progress: Progress) -> Floats:
        return self.rows.X.take(pick_rows(self.rows, count, init, self.random, given, progress), 0)

    def _swap(self, centers: Floats, progress: Progress) -> Floats:
        """Move a random centre to a costly row (random swap: Fränti, 2018)."""
        changed = centers.copy()
        changed[self.random.integers(self.k)] = self._draw(1, "k-means++", centers, progress)
        return changed

    def _breathe(self, centers: Floats, depth: int, progress: Progress) -> Floats:
        """Add centres at costly rows, then drop as many of the least useful (Fritzke, 2020)."""
        rows = self.rows
        more = np.concatenate([centers, self._draw(depth, "k-means++", centers, progress)])
        grown = run_lloyd(rows, more, self.rule._replace(tol=3e-3), progress).centers
        near, power = scan(rows.X, grown, rows.geometry), rows.metric.power
        losses = near.second_distances**power - near.distances**power
        utility = np.bincount(near.labels, rows.weights * losses, len(grown)).astype(float)
        neighbours = scan(grown, grown, rows.geometry).second
        for _ in range(depth):
            j = cheapest(utility, 1e-9)
            # Two close centres each look useless, but only while the other stays.
            utility[j], utility[neighbours[j]] = np.inf, max(utility[neighbours[j]], 1e300)
        return grown[utility < np.inf]


@dataclass
class Coresets:
    """Samples of a run's rows, weighted so that any centres cost about the same as on all rows.

    Half of the draws are in proportion to a row's cost, and half are shared equally among clusters
    (Bachem, Lucic and Krause, 2017). So a few distant rows are kept whether or not the run has
    given them a centre.
    """

    run: LloydRun
    random: Generator

    def draw(self, size: int) -> ScaledRows:
        """About `size` rows, or all if a sample would save little or has under k distinct rows."""
        rows, k = self.run.rows, len(self.run.centers)
        if len(rows.X) <= 1.5 * size:
            return rows
        odds, cumulative = self._odds
        marks = (np.arange(size) + self.random.random(size)) / size
        drawn = np.searchsorted(cumulative, marks[marks < cumulative[-1]], side="right")
        picks, hits = np.unique(drawn, return_counts=True)
        weights, rates = rows.weights[picks], size * odds[picks]
        # A row that was certain to be drawn keeps its own weight.
        sample = rows.take(picks, np.where(weights * rates >= 2, weights, hits / rates))
        return sample if count_distinct(sample, k) == k else rows

    @cached_property
    def _odds(self) -> tuple[Floats, Floats]:
        """Each row's probability per unit of weight, and the rows' cumulative probabilities."""
        run, sizes = self.run, self.run.sizes_and_ties()[0]
        odds = run.distances**run.rows.metric.power * (0.5 / run.cost)
        odds += (0.5 / len(sizes) / np.where(sizes > 0, sizes, np.inf)).take(run.labels)
        return odds, np.cumsum(odds * run.rows.weights)


def _hartigan_means(rows: ScaledRows, centers: Floats) -> Floats:
    """The means once no row gains by moving between its two nearest centres (Hartigan, 1975).

    A row pulls its own mean towards it, so it can pay to move a row that is already at its nearest
    centre. That matters where clusters have few rows. Euclidean distance with means only.
    """
    nearest, means = scan(rows.X, centers, EUCLIDEAN), centers.copy()
    move = kernel_or_python(hartigan_moves, rows.X.size)
    move(rows.X, rows.weights, nearest.labels, nearest.second, means, np.zeros(len(means)))
    return means


def search_samples(
    samples: Sequence[Lloyd],
    start: Floats,
    propose: Callable[[int, Fit, Progress], Floats],
    tries: int,
    rule: LloydRule,
    progress: Progress,
    incumbent: Fit | None = None,
) -> list[Fit]:
    """The best few fits that the general loop finds, the best first.

    It runs from `start`, and then from the centres that `propose` gives for each try's number and
    the best fit so far. Each of the `samples` is larger than the one before, and the last is the
    whole table. An `incumbent` is a finished fit at `start`, which stands if no try does better.
    """
    smallest, larger = samples[0], samples[1:] or samples
    first = smallest.run(start, quick(rule), part(progress, 0, 0.05))
    fits = [first]
    for attempt in range(tries):
        report = part(part(progress, 0.05, 0.4), attempt / tries, (attempt + 1) / tries)
        centers = propose(attempt, fits[0], part(report, 0, 0.5))
        reached = smallest.run(centers, quick(rule), part(report, 0.5, 1))
        fits = _best_few([*fits, reached], FINALISTS)
    if incumbent and fits[0].cost >= first.cost * (1 - SAME_COST):
        return [incumbent]
    for stage, sample in enumerate(larger):
        report = part(part(progress, 0.4, 0.9), stage / len(larger), (stage + 1) / len(larger))
        most = max(1, FINAL_WORK // (len(sample.weights) * len(start)))
        fits = [sample.run(fit.centers, _careful(rule), report, fit.offsets) for fit in fits[:most]]
        fits = _best_few(fits, FINALISTS)
    winner = samples[-1].run(fits[0].centers, rule, part(progress, 0.9, 1), fits[0].offsets)
    return [winner, *fits[1:]]

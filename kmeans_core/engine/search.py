"""The search for a lower cost than one run finds.

Chains of local search explore a sample of the table. The best places that they find compete on
ever larger samples, and the winner is finished on all the rows. Effort is counted in tries and
rows, never in time, so a seed always gives the same result.

Chains need every cell and a free assignment. With blanks or size limits, the caller proposes the
starts instead: `try_starts` explores, and `finish` holds the contest.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from kmeans_core.engine.components import principal_axes
from kmeans_core.engine.iteration import SLIGHT, Lloyd, LloydRule
from kmeans_core.engine.kernels.centers import move_rows
from kmeans_core.engine.kernels.draws import draw_coreset
from kmeans_core.engine.nearest import scan
from kmeans_core.engine.options import Floats, Init
from kmeans_core.engine.reference import cheapest
from kmeans_core.engine.results import Fit
from kmeans_core.engine.rows import ScaledRows, count_distinct, frozen
from kmeans_core.engine.run import LloydRun, pass_work, run_lloyd
from kmeans_core.engine.seeding import pick_rows
from kmeans_core.engine.warming import runnable, wait_for_compiler
from kmeans_core.metrics import EUCLIDEAN
from kmeans_core.progress import Progress, part
from kmeans_core.threads import run_side_by_side

Result = TypeVar("Result")

CHAINS = 2
CONTENDERS = (6, 3)  # the most that go on to each larger sample
GROWTH = 4  # from one sample to the next
MOMENTUM = 0.9
# Where a pass is less work, threads would only queue for the GIL. Where it is more, all threads
# do better to share one run at a time.
SIDE_BY_SIDE = range(150_000, 20_000_000)
PATIENCE = 10  # tries in a row without a gain, after which a chain ends
GAIN = 2e-4  # a smaller share of the cost is within the slack of a quick run
FEW_CLUSTERS = 16  # with more, a blind try is seldom lucky
FEW_ROWS = 150  # a cluster; with more, moving single rows gains next to nothing
FINALISTS, FINAL_WORK = 3, 1_000_000  # fewer go on to a sample whose rows times k pass this


class Place(NamedTuple):
    """Where a run ended."""

    cost: float
    centers: Floats


def search(
    plain: LloydRun, random: Generator, components: int | None, progress: Progress
) -> LloydRun:
    """A run by the same rule that ends at a lower cost than `plain`, or else `plain` itself."""
    n, k, rule = len(plain.labels), len(plain.centers), plain.rule
    if k == 1 or not plain.cost:
        return plain
    size = max(4096 if n < 30_000 else 8192, 80 * k)
    rows = _stand_in(plain, size, random)
    exploring = random, part(progress, 0, 0.3)
    if components is None or components >= rows.X.shape[1]:
        places = _explore(rows, plain.centers, quick(rule), *exploring)
    else:
        mean, axes, _ = principal_axes(rows.X, rows.weights, components)
        narrow = replace(rows, X=frozen((rows.X - mean) @ axes))
        if count_distinct(narrow, k) < k:
            return plain
        places = _explore(narrow, (plain.centers - mean) @ axes, quick(rule), *exploring)
        places = [place._replace(centers=place.centers @ axes.T + mean) for place in places]

    careful = _careful(quick(rule))
    for stage, most in enumerate(CONTENDERS if k <= FEW_CLUSTERS else (2, 2)):
        # A sample ranks places only to within its own noise.
        places = _contenders(places, most, 0.002 if rows is plain.rows else 0.5 / size**0.5)
        if len(places) > 1:
            size *= GROWTH
            rows = _stand_in(plain, size, random)
            starts = [place.centers for place in places]
            if stage and rows is not plain.rows:  # Smaller samples may have dropped it by chance.
                starts.append(plain.centers)
            runs = [partial(settle, rows, start, careful) for start in starts]
            report = part(progress, 0.3 + 0.15 * stage, 0.45 + 0.15 * stage)
            places = _run_all(runs, rows, k, report)
            if rows is plain.rows:
                break

    winner = min(places, key=lambda place: place.cost).centers
    best = _finish(plain.rows, winner, rule, part(progress, 0.6, 0.9))
    if best.cost >= plain.cost and plain.stop == "max_iter":
        best = _finish(plain.rows, plain.centers, rule, part(progress, 0.9, 1))
    return best if best.cost < plain.cost * (1 - 1e-12) else plain


def quick(rule: LloydRule) -> LloydRule:
    return rule._replace(max_iter=min(rule.max_iter, 100), tol=1e-4, momentum=0.8)


def _careful(rule: LloydRule) -> LloydRule:
    return rule._replace(tol=SLIGHT, momentum=MOMENTUM)


def _explore(
    rows: ScaledRows, start: Floats, rule: LloydRule, random: Generator, progress: Progress
) -> list[Place]:
    """Every place that the chains visit. The first of them begins at `start`."""
    chains = [
        partial(Chain(rows, len(start), rule, stream).explore, None if number else start)
        for number, stream in enumerate(random.spawn(CHAINS))
    ]
    return [place for chain in _run_all(chains, rows, len(start), progress) for place in chain]


def _stand_in(plain: LloydRun, size: int, random: Generator) -> ScaledRows:
    """A sample, unless it would save little or has too few distinct rows."""
    if len(plain.labels) <= 1.5 * size:
        return plain.rows
    rows, k = coreset(plain, size, random), len(plain.centers)
    return rows if count_distinct(rows, k) == k else plain.rows


def _contenders(places: list[Place], most: int, margin: float) -> list[Place]:
    """The cheapest places within `margin` of the best. Those of one cost count as one."""
    kept: list[Place] = []
    for place in sorted(places, key=lambda place: place.cost):
        if not kept or kept[-1].cost * (1 + 3e-5) < place.cost < kept[0].cost * (1 + margin):
            kept.append(place)
    return kept[:most]


def _finish(rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress) -> LloydRun:
    """Hurry through the long tail of small steps, then end with a textbook run."""
    near = settle(rows, start, rule._replace(momentum=MOMENTUM), part(progress, 0, 0.8))
    return run_lloyd(rows, near.centers, rule, part(progress, 0.8, 1))


def _run_all(
    tasks: Sequence[Callable[[Progress], Result]], rows: ScaledRows, k: int, progress: Progress
) -> list[Result]:
    if pass_work(len(rows.X), rows.X.shape[1], k) in SIDE_BY_SIDE:
        return run_side_by_side(tasks, progress)
    count = len(tasks)
    return [task(part(progress, i / count, (i + 1) / count)) for i, task in enumerate(tasks)]


def settle(rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress) -> Place:
    run = run_lloyd(rows, start, rule, progress)
    return Place(_rounded(run.running_cost), run.centers.copy())


def _rounded(cost: float) -> float:
    """To eight digits, so that no rounding error picks among equal results."""
    fraction, exponent = math.frexp(cost)
    return math.ldexp(fraction + 2.0**26 - 2.0**26, exponent)


@dataclass(frozen=True)
class Chain:
    """Local search: fresh starts, then changes to the best centres so far."""

    rows: ScaledRows
    k: int
    rule: LloydRule
    random: Generator

    def explore(self, start: Floats | None, progress: Progress) -> list[Place]:
        """Every place visited from `start`, if given, and from fresh starts."""
        rows, k, random = self.rows, self.k, self.random
        most = max(
            12 + k // 20, min(100, 2_000_000_000 // pass_work(len(rows.X), rows.X.shape[1], k))
        )
        places: list[Place] = []

        def report(_: float) -> None:
            progress(len(places) / (len(places) + 10))

        if start is not None:
            places.append(settle(rows, start, self.rule, report))
        while len(places) <= min(4, 3 * FEW_CLUSTERS // k):
            fresh = self._draw(k, "greedy-k-means++", None, report)
            places.append(settle(rows, fresh, self.rule, report))

        best, failures = min(places, key=lambda place: place.cost), 0
        depth = deepest = count_distinct(rows, k + 1 + k // 4) - k
        polish = rows.metric is EUCLIDEAN and not self.rule.median and len(rows.X) < FEW_ROWS * k
        while deepest and failures < PATIENCE and len(places) < most:
            if k <= FEW_CLUSTERS and not len(places) % 2:
                changed = self._swap(best.centers, report)
            else:
                changed = self._breathe(best.centers, depth, report)
            reached = settle(rows, changed, self.rule, report)
            if polish and reached.cost < 1.01 * best.cost:
                reached = settle(rows, polished(rows, reached.centers), self.rule, report)
            places.append(reached)
            if reached.cost < best.cost * (1 - GAIN):
                failures = 0
            else:  # Coming back to the same place is the stronger sign that nothing is left.
                failures += 2 if reached.cost <= best.cost * (1 + GAIN) else 1
                depth = int(random.integers(deepest)) + 1
            best = min(best, reached, key=lambda place: place.cost)
        return places

    def _draw(self, count: int, init: Init, given: Floats | None, progress: Progress) -> Floats:
        return self.rows.X[pick_rows(self.rows, count, init, self.random, given, progress)]

    def _swap(self, centers: Floats, progress: Progress) -> Floats:
        """Any one centre moves to a costly row (random swap: Fränti, 2018)."""
        changed = centers.copy()
        changed[self.random.integers(self.k)] = self._draw(1, "k-means++", centers, progress)
        return changed

    def _breathe(self, centers: Floats, depth: int, progress: Progress) -> Floats:
        """Add centres at costly rows, then drop as many of the least use (Fritzke, 2020)."""
        rows = self.rows
        more = np.concatenate([centers, self._draw(depth, "k-means++", centers, progress)])
        grown = run_lloyd(rows, more, self.rule._replace(tol=3e-3), progress).centers
        near, power = scan(rows.X, grown, rows.geometry), rows.metric.power
        losses = near.second_distances**power - near.distances**power
        uses = np.bincount(near.labels, rows.weights * losses, len(grown)).astype(float)
        neighbours = scan(grown, grown, rows.geometry).second
        for _ in range(depth):
            j = cheapest(uses, 1e-9)
            # Two close centres each look useless, but only while the other stays.
            uses[j], uses[neighbours[j]] = np.inf, max(uses[neighbours[j]], 1e300)
        return grown[uses < np.inf]


def coreset(run: LloydRun, size: int, random: Generator) -> ScaledRows:
    """About `size` of the run's rows, weighted so that any centres cost about what they do on all.

    Half the draws go by a row's share of the cost, and half to the clusters in equal parts
    (Bachem, Lucic and Krause, 2017). So a few distant rows are kept whether or not the run has
    given them a centre.
    """
    rows, sizes = run.rows, run.census()[0]
    floors = size / 2 / len(sizes) / np.where(sizes > 0, sizes, np.inf)
    marks = np.append(np.arange(size) + random.random(size), np.inf)
    picks, weights = np.empty(size, np.int32), np.empty(size)
    given = rows.weights, run.labels, run.measured[0], rows.manhattan
    wait_for_compiler()
    count = draw_coreset(*given, size / 2 / run.cost, floors, marks, picks, weights)
    return rows.take(picks[:count], weights[:count])


def polished(rows: ScaledRows, centers: Floats) -> Floats:
    """The means once no row gains by moving between its two nearest centres (Hartigan, 1975).

    A row pulls its own mean towards it, so it can pay to move a row that is already at its nearest
    centre. That matters where clusters have few rows. Euclidean distance with means only.
    """
    nearest, means = scan(rows.X, centers, EUCLIDEAN), centers.copy()
    move = runnable(move_rows, rows.X.size)
    move(rows.X, rows.weights, nearest.labels, nearest.second, means, np.zeros(len(means)))
    return means


def try_starts(
    lloyd: Lloyd,
    first: Fit,
    propose: Callable[[int, Fit, Progress], Floats],
    tries: int,
    rule: LloydRule,
    progress: Progress,
) -> list[Fit]:
    """The best few of `first` and of runs from what is proposed, given the best so far."""
    fits = [first]
    for attempt in range(tries):
        report = part(progress, attempt / tries, (attempt + 1) / tries)
        start = propose(attempt, fits[0], part(report, 0, 0.5))
        fits = _best_few([*fits, lloyd.run(start, quick(rule), part(report, 0.5, 1))])
    return fits


def finish(
    samples: Sequence[Lloyd], fits: list[Fit], rule: LloydRule, progress: Progress
) -> list[Fit]:
    """The best few after runs on each of ever larger samples, of which the last is the table."""
    careful = _careful(rule)
    for stage, lloyd in enumerate(samples):
        report = part(progress, 0.9 * stage / len(samples), 0.9 * (stage + 1) / len(samples))
        most = max(1, FINAL_WORK // (len(lloyd.weights) * len(fits[0].centers)))
        fits = _best_few(
            lloyd.run(fit.centers, careful, report, fit.offsets) for fit in fits[:most]
        )
    winner = samples[-1].run(fits[0].centers, rule, part(progress, 0.9, 1), fits[0].offsets)
    return [winner, *fits[1:]]


def _best_few(fits: Iterable[Fit]) -> list[Fit]:
    """The cheapest first. Of those that cost the same, only the first is kept."""
    by_cost: dict[float, Fit] = {}
    for fit in fits:
        by_cost.setdefault(_rounded(fit.cost), fit)
    return [by_cost[cost] for cost in sorted(by_cost)[:FINALISTS]]

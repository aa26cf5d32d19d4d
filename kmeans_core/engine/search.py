"""The search for a lower cost than one run finds.

Chains of local search explore a sample of the table. The best places that they find compete on
ever larger samples, and the winner is finished on all the rows. Effort is counted in tries and
rows, never in time, so a seed always gives the same result.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from numpy.random import Generator

from kmeans_core.engine.chain import FEW_CLUSTERS, Chain, Place, settle
from kmeans_core.engine.coreset import coreset
from kmeans_core.engine.options import Floats
from kmeans_core.engine.rows import ScaledRows, count_distinct
from kmeans_core.engine.run import LloydRule, LloydRun, pass_work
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


def search(plain: LloydRun, random: Generator, progress: Progress) -> LloydRun:
    """A run by the same rule that ends at a lower cost than `plain`, or else `plain` itself."""
    n, k, rule = len(plain.labels), len(plain.centers), plain.rule
    if k == 1 or not plain.cost:
        return plain
    size = max(4096 if n < 30_000 else 8192, 80 * k)
    rows = _stand_in(plain, size, random)
    quick = rule._replace(max_iter=min(rule.max_iter, 100), tol=1e-4, momentum=0.8)
    chains = [
        partial(Chain(rows, k, quick, own).explore, None if number else plain.centers)
        for number, own in enumerate(random.spawn(CHAINS))
    ]
    explored = _run_all(chains, rows, k, part(progress, 0, 0.3))
    places = [place for chain in explored for place in chain]

    careful = quick._replace(tol=1e-5, momentum=MOMENTUM)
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
    return LloydRun(rows, near.centers, rule, part(progress, 0.8, 1))


def _run_all(
    tasks: Sequence[Callable[[Progress], Result]], rows: ScaledRows, k: int, progress: Progress
) -> list[Result]:
    if pass_work(len(rows.X), rows.X.shape[1], k) in SIDE_BY_SIDE:
        return run_side_by_side(tasks, progress)
    count = len(tasks)
    return [task(part(progress, i / count, (i + 1) / count)) for i, task in enumerate(tasks)]

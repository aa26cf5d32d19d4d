"""The search for a lower cost than one run finds."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from kmeans_core.engine.nearest import scan
from kmeans_core.engine.options import Floats
from kmeans_core.engine.rows import Rows, count_distinct
from kmeans_core.engine.run import Rule, Run, measure
from kmeans_core.engine.seeding import pick_rows
from kmeans_core.engine.threads import run_parallel
from kmeans_core.progress import Progress, part


def search(rows: Rows, plain: Run, rule: Rule, random: Generator, progress: Progress) -> Run:
    """A run that ends at a lower cost than `plain`, or else `plain` itself."""
    k = len(plain.centers)
    if k == 1 or not plain.cost:
        return plain
    quick = Rule(rule.median, 100, 1e-4, 0.8)
    sample = _sample(rows, plain, max(8192, 100 * k), random)
    spare = count_distinct(sample, k + 5) - k
    if spare < 0:
        return plain

    def explore(job: tuple[int, Generator]) -> Run:
        chain, random = job
        start = (
            sample.X[pick_rows(sample, k, "greedy-k-means++", random)] if chain else plain.centers
        )
        best, depth = Run(sample, start, quick), min(spare, 1 + k // 4)
        for _ in range(5 + k // 4 if spare else 0):
            found = _breathe(sample, best.centers, depth, quick, random)
            if found.running_cost < best.running_cost * (1 - 1e-4):
                best = found
            else:
                depth = max(1, depth - 1)
        return best

    found = run_parallel(explore, enumerate(random.spawn(2)), part(progress, 0, 0.5))
    best = min(found, key=lambda run: run.running_cost)
    best = Run(rows, best.centers, replace(quick, tol=1e-7), part(progress, 0.5, 0.8))
    best = Run(rows, best.centers, rule, part(progress, 0.8, 1))
    return best if best.cost < plain.cost * (1 - 1e-12) else plain


def _breathe(rows: Rows, centers: Floats, depth: int, rule: Rule, random: Generator) -> Run:
    extra = rows.X[pick_rows(rows, depth, "greedy-k-means++", random, centers)]
    grown = Run(rows, np.concatenate([centers, extra]), replace(rule, tol=3e-3)).centers
    near = scan(rows.X, grown, "manhattan" if rows.manhattan else "euclidean")
    power = 1 if rows.manhattan else 2
    losses = near.second_distances**power - near.distances**power
    use = np.bincount(near.labels, rows.weights * losses, len(grown))
    neighbours = scan(grown, grown, "euclidean").second
    keep = np.ones(len(grown), np.bool_)
    for _ in range(depth):
        j = int(np.where(keep, use, np.inf).argmin())
        keep[j], use[neighbours[j]] = False, 1e300
    return Run(rows, grown[keep], rule)


def _sample(rows: Rows, plain: Run, size: int, random: Generator) -> Rows:
    if len(rows.X) <= size:
        return rows
    k = len(plain.centers)
    masses = np.bincount(plain.labels, rows.weights, k)
    odds = plain.measured[0] ** (1 if rows.manhattan else 2) / plain.cost
    odds += (1 / (k * np.where(masses > 0, masses, 1)))[plain.labels]
    odds *= rows.weights
    running = np.cumsum(odds)
    marks = (np.arange(size) + random.random(size)) * (running[-1] / size)
    picks, counts = np.unique(
        running.searchsorted(marks[marks < running[-1]], "right"), return_counts=True
    )
    return rows.take(picks, rows.weights[picks] * counts * (running[-1] / size) / odds[picks])

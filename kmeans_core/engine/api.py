"""The public functions. They check their input, and give results in the caller's units."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from kmeans_core.engine.inputs import (
    CENTERS,
    INITS,
    CenterTypes,
    Init,
    ScaledRows,
    array_metric,
    as_centers,
    as_matrix,
    check_amount,
    check_k,
    check_option,
    check_whole,
    project,
    read_only,
    scale_rows,
    scaled,
    unit_rows,
)
from kmeans_core.engine.iteration import Fit, Iteration, LloydRule, Plain
from kmeans_core.engine.kernels import Floats
from kmeans_core.engine.kernels.compiler import wait_for_compiler
from kmeans_core.engine.points import Points
from kmeans_core.engine.run import LloydRun, Numbered, numbered, run_lloyd
from kmeans_core.engine.search import search as search_from
from kmeans_core.engine.seeding import pick_rows, uniform_centers
from kmeans_core.engine.silhouette import silhouette
from kmeans_core.engine.size_limits import LimitedLloyd
from kmeans_core.errors import InputError
from kmeans_core.metrics import MANHATTAN, MetricName
from kmeans_core.progress import Progress, part, silent

MAX_RERUNS = 10  # the most extra runs after renumbering the clusters has moved tied rows


def initial_centers(
    X: ArrayLike,
    k: int,
    *,
    init: Init | ArrayLike = "k-means++",
    metric: MetricName = "euclidean",
    seed: int = 0,
    weights: ArrayLike | None = None,
    first: ArrayLike | None = None,
    progress: Progress = silent,
) -> Floats:
    """k start centres (k, d) for X (n, d), in the order picked.

    `first` holds centres that are already picked; `init` adds the rest. A weight counts as that
    many copies of its row.
    """
    check_k(k)
    matrix = as_matrix(X)
    rows = scale_rows(matrix, weights, array_metric(metric), k)
    return _start(matrix, rows, int(k), init, first, _random(seed), progress)


def lloyd(
    X: ArrayLike,
    centers: ArrayLike,
    *,
    metric: MetricName = "euclidean",
    center: CenterTypes = None,
    max_iter: int = 300,
    tol: float = 0.0,
    weights: ArrayLike | None = None,
    progress: Progress = silent,
) -> Fit:
    """One textbook run on X (n, d) from `centers` (k, d), which keep their order.

    It stops when no row changes cluster, when an update lowers the cost by less than the share
    `tol`, after `max_iter` updates, or when the centres repeat.
    """
    matrix = as_matrix(X)
    rule = _rule(metric, center, max_iter, tol, matrix.shape[1])
    start = as_centers(centers, matrix.shape[1])
    rows = scale_rows(matrix, weights, array_metric(metric), len(start))
    run = _plain_run(rows, start, rule, progress)
    return _as_fit(Numbered(run, slice(None), run.labels), run, start)


def kmeans(
    X: ArrayLike,
    k: int,
    *,
    init: Init | ArrayLike = "k-means++",
    metric: MetricName = "euclidean",
    center: CenterTypes = None,
    seed: int = 0,
    search: bool = True,
    components: int | None = None,
    max_iter: int = 300,
    tol: float = 0.0,
    weights: ArrayLike | None = None,
    first: ArrayLike | None = None,
    progress: Progress = silent,
) -> Fit:
    """k clusters of X (n, d), numbered by size, largest first.

    This is `lloyd` from `initial_centers`. With `search`, it then looks for a lower cost, and
    never ends with a higher one. A seed always gives the same result. With Euclidean distance and
    means, `components` limits the search to that many principal components, which suits wide data.
    """
    check_k(k)
    matrix, random = as_matrix(X), _random(seed)
    rule = _rule(metric, center, max_iter, tol, matrix.shape[1])
    rows = scale_rows(matrix, weights, array_metric(metric), k)
    if components is not None:
        components = check_whole("components", components, 1)
        if metric != "euclidean" or rule.median:
            raise InputError("components needs Euclidean distance and means.")
    share = 0.4 if search else 1.0
    start = _start(matrix, rows, int(k), init, first, random, part(progress, 0, 0.2 * share))
    plain = _plain_run(rows, start, rule, part(progress, 0.2 * share, share))
    if not search:
        return _as_fit(numbered(plain), plain, start)
    best = search_from(plain, random, components, part(progress, share, 0.98))
    return _as_fit(_numbered_and_settled(best, part(progress, 0.98, 0.98)), plain, start)


def warm_up() -> None:
    """Wait until every kernel is compiled, and load it."""
    wait_for_compiler()
    run_every_kernel()


def run_every_kernel() -> None:
    """Call each kernel on a tiny input, which compiles it or loads it from the cache."""
    X = np.arange(1.0, 17.0).reshape(8, 2)
    kmeans(X, 2)
    silhouette(project(X, np.eye(2)), np.arange(8) % 2)
    unit_rows(X)
    points = Points.empty(2, 1, (slice(1, 3),), (1.0,))
    points.numbers[:] = 0
    LimitedLloyd(points, np.ones(2), MANHATTAN, 0, 1).run(np.zeros((1, 3)), LloydRule(True, 1))


def _random(seed: int) -> Generator:
    return np.random.default_rng(check_whole("seed", seed))


def _rule(
    metric: MetricName, center: CenterTypes, max_iter: int, tol: float, columns: int
) -> LloydRule:
    limits = check_whole("max_iter", max_iter), check_amount("tol", tol)
    if center is None:
        return LloydRule(array_metric(metric).center == "median", *limits)
    if isinstance(center, str) or not isinstance(center, Sequence):
        return LloydRule(check_option("center", center, CENTERS) == "median", *limits)
    if len(center) != columns:
        raise InputError(f"center names {len(center)} centre types, but X has {columns} columns.")
    types = {check_option("center", name, CENTERS) for name in set(center)}
    if len(types) == 1:
        return LloydRule("median" in types, *limits)
    return LloydRule(True, *limits, averaged=np.array(center) == "mean")


def _start(
    X: Floats,
    rows: ScaledRows,
    k: int,
    init: Init | ArrayLike,
    first: ArrayLike | None,
    random: Generator,
    progress: Progress,
) -> Floats:
    """The start centres in the caller's units. `rows` is X, scaled for the kernels."""
    if not isinstance(init, str):
        centers = as_centers(init, X.shape[1], "init")
        if len(centers) != k:
            raise InputError(f"k is {k}, but the number of centres in init is {len(centers)}.")
        return centers
    init = check_option("init", init, INITS)
    given = X[:0] if first is None else as_centers(first, X.shape[1], "first")
    if len(given) > k:
        raise InputError(f"k is {k}, but {len(given)} first centres are given.")
    if init == "uniform":
        return np.concatenate([given, uniform_centers(X, rows.weights, k - len(given), random)])
    known = None if first is None else rows.scale_centers(given)
    picks = pick_rows(rows, k - len(given), init, random, known, progress)
    return np.concatenate([given, X[picks]])


def _plain_run(rows: ScaledRows, start: Floats, rule: LloydRule, progress: Progress) -> LloydRun:
    centers = rows.scale_centers(start)
    if rows.metric.directional and (zero := ~centers.any(axis=1)).any():
        # A zero centre must be at right angles to every row, so point it along an extra axis.
        rows = replace(rows, X=read_only(np.pad(rows.X, ((0, 0), (0, 1)))))
        if len(rule.averaged):
            rule = rule._replace(averaged=np.append(rule.averaged, True))
        centers = np.column_stack([centers, zero])
    return run_lloyd(rows, centers, rule, progress)


def _numbered_and_settled(run: LloydRun, progress: Progress) -> Numbered:
    """Number the clusters by size. If that moves tied rows, run again to update the centres."""
    result = numbered(run)
    for _ in range(MAX_RERUNS):
        if not result.ties_moved or result.run.stop != "settled":
            break
        again = run_lloyd(run.rows, result.run.centers[result.order], run.rule, progress)
        if not again.n_iter or again.cost > result.run.cost:
            break
        result = numbered(again)
    return result


def _as_fit(result: Numbered, plain: LloydRun, start: Floats) -> Fit:
    """A run in the caller's units. `plain` is the textbook run from `start`, maybe this run."""
    run, rows, labels = result.run, result.run.rows, result.labels
    distances = run.distances
    if rows.metric.directional:  # Between unit rows, 1 - cosine is half the squared distance.
        distances *= distances
        distances *= 0.5
        labels[rows.zero_rows], distances[rows.zero_rows] = 0, 1
    # Rebuild each step's cost backwards from the exact final cost, which avoids cancellation.
    falls, reassigned = run.changes.T.tolist()
    costs = [*accumulate(falls[::-1], initial=run.cost)][::-1]
    *costs, plain_cost = rows.unscale_costs([*costs, plain.cost])
    if rows.weight_exponent:
        reassigned = scaled(np.array(reassigned), -rows.weight_exponent).clip(max=1e300).tolist()
    path = scaled(run.path[:, result.order, : start.shape[1]], -rows.exponent).copy()
    if run is plain and run.n_iter:
        path[0] = start[result.order]
    history = tuple(map(Iteration, path, costs, [0, *map(math.ceil, reassigned)]))
    origin = Plain(plain_cost, plain.n_iter, start)
    return Fit(labels, scaled(distances, -rows.exponent), history, run.stop, origin)

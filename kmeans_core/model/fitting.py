"""Running k-means on a prepared matrix.

The engine wants every cell of a dense matrix. Where that is not to be had, for blanks or for the
size that categories would take, it explores a filled sample, and a `Settler` ends each run on the
points as they are.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from kmeans_core.engine import Fit, Init, initial_centers, kmeans, size_order
from kmeans_core.engine.mixture import Cloud
from kmeans_core.engine.points import Picks
from kmeans_core.engine.settle import SLIGHT, Settler, fill_blanks
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_CENTER_CELLS
from kmeans_core.metrics import EUCLIDEAN, MetricName, metric_named
from kmeans_core.model.filling import roughly_filled
from kmeans_core.model.placement import nearest_centers
from kmeans_core.model.size_limits import SizeLimits, within_limits
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.statistics import Floats, smallest
from kmeans_core.tables.values import Values

COMPONENTS = 24  # at least, and two a cluster
NARROWER = 6  # Unless the points get so many times narrower, little time is saved.


def kmeans_for(matrix: Matrix, settings: Settings) -> Callable[..., Fit]:
    """`kmeans` for points of this matrix, with the search that the settings ask for."""
    narrow = max(_components(settings.k), len(matrix.pipeline.features))
    by_means = settings.distance is EUCLIDEAN and settings.center_type == "mean"
    if settings.search and by_means and matrix.X.shape[1] > NARROWER * narrow:
        return _narrowed_kmeans
    return partial(kmeans, search=settings.search)


def _narrowed_kmeans(
    X: Floats, k: int, *, weights: Floats, progress: Progress = silent, **options: Any
) -> Fit:
    """As `kmeans`, with the same plain run, and never a higher cost than that."""
    options |= {"weights": weights, "search": False}
    plain = kmeans(X, k, progress=part(progress, 0, 0.3), **options)
    if k == 1:
        return plain
    cloud = Cloud.of(X, weights)
    narrow = cloud.X @ cloud.main_axes(_components(k))
    try:
        found = kmeans(narrow, k, seed=options["seed"], weights=weights)
    except InputError:  # Fewer than k points differ in those components.
        return plain
    members = (found.labels == np.arange(k)[:, None]) * weights
    options |= {"init": members @ X / members.sum(axis=1, keepdims=True), "first": None}
    ended = kmeans(X, k, progress=part(progress, 0.7, 1), **options)
    return replace(ended, plain=plain.plain) if ended.cost < plain.cost * (1 - 1e-12) else plain


def _components(k: int) -> int:
    return max(COMPONENTS, 2 * k)


def in_numbering(fit: Fit, settings: Settings) -> Fit:
    """A fit that is numbered by size, under `settings.numbering` if that is for this k."""
    if len(settings.numbering) != settings.k:
        return fit
    numbers = np.array(settings.numbering, fit.labels.dtype) - 1
    order = np.argsort(numbers)
    history = tuple(step.in_order(order) for step in fit.history)
    return replace(fit, labels=numbers[fit.labels], history=history)


FEW_GAPS = 0.1  # of the weight; with more in rows with blanks, the filling sways the search
DENSE_CELLS = 1 << 24  # Categories are written out for all the points up to here: 134 MB.
SAMPLE_CELLS = 1 << 22  # At 100 columns, more rows than the search's own samples hold.
SAMPLE_ROWS = 4096  # at least, and 20 a cluster
COSTLIEST = 1000  # points that join the search's sample, so that no distant few are missed


def fit_matrix(matrix: Matrix, settings: Settings, progress: Progress = silent) -> Fit:
    """The fit of the matrix's points under these settings."""
    _refuse_if_huge(matrix, settings.k)
    if not settings.limits_sizes:
        return _free_fit(matrix, settings, progress)
    limits = SizeLimits.of(matrix, settings)
    limits.check(matrix.weights, settings.k)
    free = _free_fit(matrix, settings, part(progress, 0, 0.3))
    return within_limits(matrix, settings, limits, free, part(progress, 0.3, 1))


def _free_fit(matrix: Matrix, settings: Settings, progress: Progress) -> Fit:
    options = _start_options(matrix, settings) | run_options(matrix, settings)
    run = partial(kmeans, **options)
    rows, weights = engine_points(matrix, settings.k)
    if sampled := weights is not matrix.weights:  # Its last small steps would be spent on chance.
        run = partial(run, tol=max(settings.tol, SLIGHT))
    elif not len(matrix.gappy):
        whole = kmeans_for(matrix, settings)
        return whole(matrix.X[rows], weights=weights, progress=progress, **options)

    share = 0.4 if settings.search else 1.0
    begun = part(progress, 0, share / 2)
    rough = run(X=roughly_filled(matrix)[rows], weights=weights, search=False, progress=begun)
    geometry = metric_named(settings.distance.geometry)
    settler = Settler(matrix.X, matrix.weights, geometry, settings.center_type == "median")
    left = settings.max_iter - rough.n_iter
    ended = settler.run(rough.centers, left, settings.tol, part(progress, share / 2, share))
    fit = plain = _joined(rough, ended, sampled)
    if settings.search:
        fit = _search(matrix, settings, settler, rough, plain, part(progress, share, 1))
    return _numbered_as_placed(matrix, replace(fit, plain=plain.plain), geometry.name)


def run_options(matrix: Matrix, settings: Settings) -> dict[str, Any]:
    """For `kmeans` and `lloyd` on these coordinates."""
    center = ["mean" if own else settings.center_type for own in matrix.X.averaged.tolist()]
    return {**settings.run_options, "center": center}


def first_centers(matrix: Matrix, settings: Settings, progress: Progress = silent) -> Floats:
    """The centres that `fit_matrix` starts from, in the order picked."""
    rows, weights = engine_points(matrix, settings.k)
    options = {"metric": settings.distance.geometry, **_start_options(matrix, settings)}
    return initial_centers(
        roughly_filled(matrix)[rows], weights=weights, progress=progress, **options
    )


def start_points(matrix: Matrix, settings: Settings) -> Floats | None:
    """The coordinates of the start rows, if any are picked."""
    if not settings.start_rows:
        return None
    points = matrix.row_points[list(settings.start_rows)]
    if (points < 0).any():
        row = settings.start_rows[int(np.argmax(points < 0))]
        raise InputError(f"Row {row + 1:,} is left out of the fit, so it cannot be a start row.")
    return roughly_filled(matrix)[points]


def prepared_init(matrix: Matrix, settings: Settings) -> Init | Floats:
    """The name of the start, or the given centres as coordinates."""
    if isinstance(settings.init, str):
        return settings.init
    features, centers = matrix.pipeline.features, np.array(settings.init)
    numeric = all(feature.is_numeric and not feature.order for feature in features)
    if not numeric or centers.shape != (settings.k, len(settings.features)):
        raise InputError(
            f"Given centres need numeric features, and {settings.k} rows of "
            f"{len(settings.features)} numbers. With text features, pick start rows instead."
        )
    columns = dict(zip(settings.features, map(Values, centers.T), strict=True))
    return matrix.pipeline.encode(columns)


def _start_options(matrix: Matrix, settings: Settings) -> dict[str, Any]:
    init, first = prepared_init(matrix, settings), start_points(matrix, settings)
    return {"k": settings.k, "init": init, "first": first, "seed": settings.seed}


def _refuse_if_huge(matrix: Matrix, k: int) -> None:
    if k * (width := matrix.X.shape[1]) > MAX_CENTER_CELLS:
        raise InputError(
            f"These features make {width:,} columns, as a text feature takes one for each value. "
            f"With so many, k can be at most {MAX_CENTER_CELLS // width}. Lower k or pick fewer."
        )


def engine_points(matrix: Matrix, k: int, costs: Floats | None = None) -> tuple[Picks, Floats]:
    """The points that the engine gets, and their weights: the matrix's own if it gets them all.

    The costliest, if `costs` are known, stand for themselves, and the first for all the others.
    """
    (n, width), weights = matrix.X.shape, matrix.weights
    size = max(SAMPLE_CELLS // width, SAMPLE_ROWS, 20 * k)
    as_it_is = not len(matrix.gappy) and (not matrix.X.spans or n * width <= DENSE_CELLS)
    if as_it_is or n <= size + COSTLIEST:
        return slice(None), weights
    rest = weights.copy()
    far = np.empty(0, np.intp) if costs is None else smallest(-costs, COSTLIEST)
    rest[far] = 0
    first = np.flatnonzero(rest)[:size]
    stand_for = rest[first] * (rest.sum() / (rest[first].sum() or 1))
    return np.concatenate([first, far]), np.concatenate([stand_for, weights[far]])


def _joined(rough: Fit, ended: Fit, sampled: bool) -> Fit:
    """One run of the two. A sample's costs are scaled to meet that of all the points."""
    factor = ended.history[0].cost / rough.cost if sampled and rough.cost else 1.0
    early = [replace(step, cost=step.cost * factor) for step in rough.history[:-1]]
    handed_over = replace(ended.history[0], reassigned=rough.history[-1].reassigned)
    history = (*early, handed_over, *ended.history[1:])
    plain = replace(rough.plain, cost=ended.cost, n_iter=len(history) - 1)
    return replace(ended, history=history, plain=plain)


def _search(
    matrix: Matrix, settings: Settings, whole: Settler, rough: Fit, plain: Fit, progress: Progress
) -> Fit:
    """The engine's search on fillings of the blanks, each judged by the cells that are present."""
    rows, weights = engine_points(matrix, settings.k, whole.costs(plain.distances))
    limits, sampled = (settings.max_iter, settings.tol), weights is not matrix.weights
    settler, best = whole, plain
    if sampled:
        settler = Settler(matrix.X.take(rows), weights, whole.metric, whole.median)
        best = settler.run(plain.centers, *limits)
    to_beat = best
    search = partial(kmeans, k=settings.k, seed=settings.seed, **run_options(matrix, settings))
    many = bool(matrix.weights[matrix.gappy].sum() > FEW_GAPS * matrix.weights.sum())
    for attempt in range(1 + many):
        step = part(progress, 0.4 * attempt, 0.4 * attempt + 0.4)
        # A filling from the plain run's centres favours those centres, so begin with the rough one.
        if attempt:
            start = best.centers
            X = fill_blanks(matrix.X[rows], start[best.labels], whole.metric)
        else:
            start, X = rough.centers, roughly_filled(matrix)[rows]
        found = search(X=X, init=start, weights=weights, progress=part(step, 0, 0.7))
        best = _cheaper(best, settler.run(found.centers, *limits, part(step, 0.7, 1)))
    if sampled and best is not to_beat:
        return _cheaper(plain, whole.run(best.centers, *limits, part(progress, 0.8, 1)))
    return plain if sampled else best


def _cheaper(held: Fit, found: Fit) -> Fit:
    return found if found.cost < held.cost * (1 - 1e-12) else held


def _numbered_as_placed(matrix: Matrix, fit: Fit, metric: MetricName) -> Fit:
    """Largest first, by where the cells present put each point, which a filling may not."""
    for renumbering in count():
        found = nearest_centers(matrix.X, fit.centers, metric)
        sizes = np.bincount(found.labels, matrix.weights, len(fit.centers)).astype(float)
        order = size_order(fit.centers, sizes)
        # Tied points follow the lower number, so a new order can change the sizes again.
        if (np.diff(order) == 1).all() or renumbering == len(order):
            break
        steps = (replace(step, centers=step.centers[order]) for step in fit.history)
        fit = replace(fit, history=tuple(steps))
    return replace(fit, labels=found.labels, distances=found.distances)

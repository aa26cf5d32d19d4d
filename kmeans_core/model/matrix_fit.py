"""Running k-means on a prepared matrix.

`kmeans` needs a dense matrix without blanks. If there are blanks, or one-hot categories would be
too large, it runs on filled-in points, sampled if there are many. `Lloyd` then finishes each run
on the real points.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from kmeans_core.engine import Fit, Init, Points, initial_centers, kmeans
from kmeans_core.engine.iteration import SLIGHT_FALL, Lloyd, LloydRule, fill_blanks
from kmeans_core.engine.points import Picks
from kmeans_core.engine.reduction import fair_points
from kmeans_core.engine.search import quick, search_samples
from kmeans_core.engine.seeding import uniform_centers
from kmeans_core.engine.size_limits import LimitedFitter, LimitedLloyd, SizeLimits
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_CENTER_CELLS
from kmeans_core.metrics import EUCLIDEAN, metric_named
from kmeans_core.model.imputation import roughly_filled
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress, part, silent
from kmeans_core.tables.statistics import Floats, Integers, smallest
from kmeans_core.tables.values import Values

COMPONENTS = 24  # The search uses this many principal components, or 2 * k if that is more.
NARROWER = 6  # Use components only if columns outnumber them, and the features, this many times.
# If rows with blanks hold more than this share of the weight, the filling sways the search, so
# the search tries a second filling.
FEW_BLANKS = 0.1
DENSE_CELLS = 1 << 24  # One-hot encode all the points only up to this many cells: 134 MB.
SAMPLE_CELLS = 1 << 22  # cells in a sample; at 100 columns, more rows than the search samples
SAMPLE_ROWS = 4096  # A sample has at least this many rows, and at least 20 per cluster.
COSTLIEST = 1000  # The search's sample adds this many costliest points, to keep small far groups.


def fit_matrix(matrix: Matrix, settings: Settings, progress: Progress = silent) -> Fit:
    """The fit of the matrix's points under these settings."""
    if settings.k * (width := matrix.X.shape[1]) > MAX_CENTER_CELLS:
        raise InputError(
            f"These features make {width:,} columns, as a text feature takes one for each value. "
            f"With so many, k can be at most {MAX_CENTER_CELLS // width}. Lower k or pick fewer."
        )
    lloyd = _lloyd(matrix, settings)
    if not settings.limits_sizes:
        return _free_fit(matrix, settings, lloyd, progress)
    limits = size_limits(matrix, settings)
    limits.check(matrix.weights, settings.k)
    free = _free_fit(matrix, settings, lloyd, part(progress, 0, 0.3))
    rule, random = _rule(matrix, settings), np.random.default_rng(settings.seed)
    # Rounding breaks ties between equally cheap moves, so the columns are put in name order.
    order = matrix.columns_by_name
    by_name = Lloyd(matrix.X.with_columns(order), matrix.weights, lloyd.metric)
    fitter = LimitedFitter(by_name, limits, rule, random)
    fit = fitter.fit(free.with_columns(order), settings.search, part(progress, 0.3, 1))
    return fit.with_columns(order.argsort())


def _free_fit(matrix: Matrix, settings: Settings, lloyd: Lloyd, progress: Progress) -> Fit:
    """The fit without size limits."""
    X, weights, init, first = _engine_input(matrix, settings)
    run = partial(kmeans_for(matrix, settings), X, init=init, first=first, weights=weights)
    sampled, k, directional = weights is not matrix.weights, settings.k, lloyd.metric.directional
    if not sampled and not len(matrix.points_with_blanks):
        fit = run(progress=progress)
        if not directional and len(set(lloyd.sizes(fit.labels, k))) == k:
            return fit  # No two clusters tie in size, so the numbering needs no tie-break.
    else:
        share = 0.4 if settings.search else 1.0
        # On a sample, smaller falls in cost are only sampling noise.
        tol = max(settings.tol, SLIGHT_FALL) if sampled else settings.tol
        rough = run(search=False, tol=tol, progress=part(progress, 0, share / 2))
        rule = _rule(matrix, settings).after(rough.n_iter)
        ended = lloyd.run(rough.centers, rule, part(progress, share / 2, share))
        fit = _joined(rough, ended, sampled)
        if settings.search:
            fit = _search(matrix, settings, lloyd, rough, fit, part(progress, share, 1))

    fit = lloyd.numbered(fit, matrix.columns_by_name)
    if directional and fit.converged and not lloyd.sizes(fit.labels, k).all():
        raise InputError(
            f"The rows point so nearly the same way that cosine distance cannot part them into "
            f"{k} clusters. One feature, such as a date, may dwarf the others. Leave it "
            "out, scale the features, or pick another metric."
        )
    return fit


def kmeans_for(matrix: Matrix, settings: Settings) -> partial[Fit]:
    """`kmeans` with every option but the start set from `settings`, for points of this matrix."""
    fit = partial(
        kmeans,
        k=settings.k,
        metric=settings.distance.geometry,
        center=settings.center_type,
        seed=settings.seed,
        search=settings.search,
        max_iter=settings.max_iter,
        tol=settings.tol,
    )
    if settings.center_type == "median":
        return partial(fit, center=np.where(matrix.X.averaged, "mean", "median").tolist())
    components = max(COMPONENTS, 2 * settings.k)
    wide = matrix.X.shape[1] > NARROWER * max(components, len(matrix.pipeline.features))
    return partial(fit, components=components) if wide and settings.distance is EUCLIDEAN else fit


def in_numbering(fit: Fit, settings: Settings) -> Fit:
    """A fit that is numbered by size, renumbered by `settings.numbering` if that suits its k."""
    if len(settings.numbering) != settings.k:
        return fit
    return fit.in_order(np.argsort(settings.numbering))


def first_centers(matrix: Matrix, settings: Settings, progress: Progress = silent) -> Floats:
    """The centres that `fit_matrix` starts from, in the order picked."""
    X, weights, init, first = _engine_input(matrix, settings)
    draw = partial(initial_centers, metric=settings.distance.geometry, seed=settings.seed)
    return draw(X, settings.k, init=init, first=first, weights=weights, progress=progress)


def start_points(matrix: Matrix, settings: Settings) -> Floats | None:
    """The coordinates of the start rows, if any are picked."""
    if not settings.start_rows:
        return None
    points = matrix.row_points[list(settings.start_rows)]
    if (points < 0).any():
        row = settings.start_rows[int(np.argmax(points < 0))]
        raise InputError(f"Row {row + 1:,} is left out of the fit, so it cannot be a start row.")
    return roughly_filled(matrix)[points]


def _prepared_init(matrix: Matrix, settings: Settings) -> Init | Floats:
    """The name of the start, or the given centres as coordinates."""
    if isinstance(settings.init, str):
        return settings.init
    features, centers = matrix.pipeline.features, np.array(settings.init)
    if settings.divisors:
        raise InputError("Given centres cannot be rates. Pick start rows instead.")
    numeric = all(feature.is_numeric and not feature.order for feature in features)
    if not numeric or centers.shape != (settings.k, len(settings.features)):
        raise InputError(
            f"Given centres need numeric features, and {settings.k} rows of "
            f"{len(settings.features)} numbers. With text features, pick start rows instead."
        )
    columns = dict(zip(settings.features, map(Values, centers.T), strict=True))
    return matrix.pipeline.encode(columns)


def _engine_input(
    matrix: Matrix, settings: Settings
) -> tuple[Floats, Floats, Init | Floats, Floats | None]:
    """The `X`, `weights`, `init` and `first` with which `kmeans` begins a fit of the matrix."""
    points, weights = engine_points(matrix, settings.k)
    X = roughly_filled(matrix)[points]
    init, first = _prepared_init(matrix, settings), start_points(matrix, settings)
    if settings.init == "uniform":  # It draws column by column, so fix the columns' order.
        order, known = matrix.columns_by_name, X[:0] if first is None else first
        random = np.random.default_rng(settings.seed)
        drawn = uniform_centers(X, weights, max(0, settings.k - len(known)), random, order)
        first = np.concatenate([known, drawn])
    return X, weights, init, first


def _rule(matrix: Matrix, settings: Settings) -> LloydRule:
    rule = LloydRule(settings.center_type == "median", settings.max_iter, settings.tol)
    return rule.eased(len(matrix.X))


def _lloyd(matrix: Matrix, settings: Settings) -> Lloyd:
    return Lloyd(matrix.X, matrix.weights, metric_named(settings.distance.geometry))


def engine_points(matrix: Matrix, k: int, costs: Floats | None = None) -> tuple[Picks, Floats]:
    """The points that `kmeans` gets, and their weights: `matrix.weights` itself if it gets all.

    Otherwise they are a sample. If `costs` are known, the costliest points are all in it.
    """
    (n, width), weights = matrix.X.shape, matrix.weights
    size = max(SAMPLE_CELLS // width, SAMPLE_ROWS, 20 * k)
    is_small_when_dense = not matrix.X.spans or n * width <= DENSE_CELLS
    if (is_small_when_dense and not len(matrix.points_with_blanks)) or n <= size + COSTLIEST:
        return slice(None), weights
    rest = weights.copy()
    far = np.empty(0, np.intp) if costs is None else smallest(-costs, COSTLIEST)
    rest[far] = 0
    drawn, drawn_weights = fair_points(rest, size)
    drawn_weights = drawn_weights * (rest.sum() / (drawn_weights.sum() or 1))
    return np.concatenate([drawn, far]), np.concatenate([drawn_weights, weights[far]])


def _joined(rough: Fit, ended: Fit, sampled: bool) -> Fit:
    """The `rough` run on filled points and the run that `ended` it on the real ones, as one run.

    If the first was on a sample, its costs are scaled to meet those of the second.
    """
    factor = ended.history[0].cost / rough.cost if sampled and rough.cost else 1.0
    early = [replace(step, cost=step.cost * factor) for step in rough.history[:-1]]
    handed_over = replace(ended.history[0], reassigned=rough.history[-1].reassigned)
    history = (*early, handed_over, *ended.history[1:])
    plain = replace(rough.plain, cost=ended.cost, n_iter=len(history) - 1)
    return replace(ended, history=history, plain=plain)


def _search(
    matrix: Matrix, settings: Settings, whole: Lloyd, rough: Fit, plain: Fit, progress: Progress
) -> Fit:
    """Run the engine's search on filled-in points, scoring results on the cells that are present.

    `rough` is the run on filled points, and `plain` is that run continued on the real points.
    """
    points, weights = engine_points(matrix, settings.k, whole.costs(plain.distances))
    search = partial(kmeans_for(matrix, settings), weights=weights)

    def propose(attempt: int, best: Fit, progress: Progress) -> Floats:
        # A filling from the plain run's centres favours those centres, so begin with the rough one.
        if attempt == 0:
            best, X = rough, roughly_filled(matrix)[points]
        else:
            X = fill_blanks(matrix.X[points], best.centers[best.labels], whole.metric)
        return search(X, init=best.centers, progress=progress).centers

    samples = [whole]
    if weights is not matrix.weights:
        samples.insert(0, Lloyd(matrix.X.take(points), weights, whole.metric))
    with_blanks = matrix.weights[matrix.points_with_blanks].sum()
    tries = 2 if with_blanks > FEW_BLANKS * matrix.weights.sum() else 1
    rule = _rule(matrix, settings)
    best = search_samples(samples, plain.centers, propose, tries, rule, progress, plain)[0]
    return replace(best, plain=plain.plain) if best.cost < plain.cost * (1 - 1e-12) else plain


def size_limits(matrix: Matrix, settings: Settings) -> SizeLimits:
    weighted = settings.weight is not None
    return SizeLimits.of(settings.min_size, settings.max_size, matrix.weights, weighted)


def limited_labels(
    matrix: Matrix, settings: Settings, X: Floats, weights: Floats, free: Fit
) -> Integers:
    """Labels for a resample X that roughly keep the size limits, by one run from its `free` fit."""
    if len(free.centers) < settings.k:
        return free.labels.astype(np.intp)
    metric, shares = metric_named(settings.distance.geometry), size_limits(matrix, settings).shares
    lloyd = LimitedLloyd(Points.of(X), weights, metric, *shares)
    return lloyd.run(free.centers, quick(_rule(matrix, settings))).labels.astype(np.intp)


def explained(matrix: Matrix, settings: Settings, fit: Fit) -> tuple[float, float]:
    """The share of one cluster's cost that the clusters remove: without the limits, and with."""
    one_step = _rule(matrix, settings)._replace(max_iter=1)
    total = _lloyd(matrix, settings).run(fit.centers[:1], one_step).cost or 1.0
    return 1 - (fit.cost if fit.free_cost is None else fit.free_cost) / total, 1 - fit.cost / total


def size_note(matrix: Matrix, settings: Settings, fit: Fit) -> str:
    """A note that states the size limits and how much explained variance they cost."""
    limits = size_limits(matrix, settings)
    if fit.offsets is None:
        return f"Every cluster has {limits} as it is, so the size limits cost nothing."
    free, held = explained(matrix, settings, fit)
    what = "variance" if settings.distance.cost_power == 2 else "spread"
    return (
        f"Every cluster is held to {limits}, so a row near a border may not be at its nearest "
        f"centre. The clusters explain {held:.1%} of the {what}, against {free:.1%} without limits."
    )

"""Running k-means on a prepared matrix, blanks included."""

from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from kmeans_core.engine import Fit, Init, Metric, kmeans, lloyd, nearest_two
from kmeans_core.errors import InputError
from kmeans_core.metrics import EUCLIDEAN, metric_named
from kmeans_core.model.placement import nearest_centers
from kmeans_core.preprocessing.matrix import Matrix, as_compared
from kmeans_core.progress import Progress, part, silent
from kmeans_core.settings import Settings
from kmeans_core.tables.values import Values
from kmeans_core.tables.weighted import Floats, Integers, group_centers, moments

MAX_REFILLS = 50
FEW_GAPS = 0.1
RESTLESS = 0.001  # In a large table, this share of the rows, all on borders, may still be moving.


def fit_matrix(matrix: Matrix, settings: Settings, progress: Progress = silent) -> Fit:
    """The fit of the matrix's points under these settings."""
    run = partial(
        kmeans,
        k=settings.k,
        init=prepared_init(matrix, settings),
        first=start_points(matrix, settings),
        seed=settings.seed,
        search=settings.search,
        weights=matrix.weights,
        **settings.run_options,
    )
    if not len(matrix.gappy):
        return run(matrix.X, progress=progress)

    # Blanks are refilled from each row's own centre until that settles (k-POD: Chi, Chi and
    # Baraniuk, 2016). The first fit is made on a rough filling.
    rough = run(roughly_filled(matrix), search=False, progress=part(progress, 0, 0.2))
    fit, X = _settle(matrix, settings, rough, part(progress, 0.2, 0.4))
    plain_cost = fit.cost
    if settings.search:
        # A filling from the plain run's centres favours those centres, so begin from the rough one.
        many = bool(matrix.weights[matrix.gappy].sum() > FEW_GAPS * matrix.weights.sum())
        for attempt in range(1 + many):
            step = part(progress, 0.4 + 0.3 * attempt, 0.7 + 0.3 * attempt)
            start, points = (fit, X) if attempt else (rough, roughly_filled(matrix))
            found = run(points, init=start.centers, first=None, progress=part(step, 0, 0.7))
            if found.cost < start.cost * (1 - 1e-12):
                settled = _settle(matrix, settings, found, part(step, 0.7, 1))
                fit, X = min((fit, X), settled, key=lambda candidate: candidate[0].cost)
    fit = replace(fit, plain=replace(rough.plain, cost=plain_cost))
    return _numbered_as_placed(matrix, fit, settings.distance.geometry)


def filled(matrix: Matrix, centers: Floats, labels: Integers, metric: str) -> Floats:
    """The points with each blank taken from the point's own centre."""
    if not len(matrix.gappy):
        return matrix.X
    X = matrix.X.copy()
    X[matrix.gappy] = _fill(X[matrix.gappy], centers[labels[matrix.gappy]], metric)
    return X


def roughly_filled(matrix: Matrix) -> Floats:
    """The points with each blank taken from the most alike complete point; needs no fit."""
    if not len(matrix.gappy):
        return matrix.X
    return matrix.memo.get("roughly filled", lambda: _fill_from_donors(matrix))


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


def _numbered_as_placed(matrix: Matrix, fit: Fit, metric: Metric) -> Fit:
    """Largest first, by where the cells present put each point, which a filling may not."""
    for renumbering in count():
        found = nearest_centers(matrix.X, fit.centers, metric)
        sizes = np.bincount(found.labels, matrix.weights, len(fit.centers))
        order = np.lexsort((*fit.centers.T[::-1], -sizes))
        # Tied points follow the lower number, so a new order can change the sizes again.
        if (np.diff(order) == 1).all() or renumbering == len(order):
            break
        steps = (replace(step, centers=step.centers[order]) for step in fit.history)
        fit = replace(fit, history=tuple(steps))
    return replace(fit, labels=found.labels, distances=found.distances)


def _fill(rows: Floats, sources: Floats, metric: str) -> Floats:
    blank = np.isnan(rows)
    if metric_named(
        metric
    ).directional:  # A centre is a direction: bring it to the size of the row.
        own = np.linalg.norm(np.where(blank, 0, rows), axis=1, keepdims=True)
        theirs = np.linalg.norm(np.where(blank, 0, sources), axis=1, keepdims=True)
        sources = sources * np.divide(own, theirs, out=np.zeros_like(own), where=theirs > 0)
    return np.where(blank, sources, rows)


def _fill_from_donors(matrix: Matrix, donors: int = 200) -> Floats:
    """Donors are a sample of the points with the fewest blanks, their own filled with means."""
    counted = np.flatnonzero(matrix.weights)
    blanks = matrix.screening.blanks[matrix.point_rows[counted]]
    enough = min(len(blanks) - 1, max(10, len(blanks) // 10))
    pool = matrix.X[counted[blanks <= np.partition(blanks, enough)[enough]][:donors]]
    if np.isnan(pool).any():
        means = [moments(column, matrix.weights)[0] for column in matrix.X.T]
        pool = np.where(np.isnan(pool), means, pool)
    X = matrix.X.copy()
    rows = X[matrix.gappy]
    X[matrix.gappy] = _fill(rows, pool[nearest_two(rows, pool).labels], EUCLIDEAN.name)
    return X


def _settle(matrix: Matrix, settings: Settings, fit: Fit, progress: Progress) -> tuple[Fit, Floats]:
    """Refill and refit until the points keep their clusters."""
    rows = matrix.X[matrix.gappy]
    columns = np.flatnonzero(np.isnan(rows).any(axis=0))
    X = roughly_filled(matrix).copy()

    def placed(fit: Fit) -> Integers:
        labels = fit.labels.astype(np.intp)
        labels[matrix.gappy] = nearest_two(
            rows, fit.centers, metric=settings.distance.geometry
        ).labels
        return labels

    labels = placed(fit)
    for refill in range(MAX_REFILLS):
        progress(refill / (refill + 3))
        # Refilling again and again would creep towards the centre of the cells that are present.
        sources = fit.centers.copy()
        compared = as_compared(X, settings.metric)
        for column in columns:
            values = compared[:, column].copy()
            values[matrix.gappy[np.isnan(rows[:, column])]] = np.nan
            found = group_centers(values, matrix.weights, labels, settings.k, settings.center_type)
            sources[:, column] = np.where(np.isnan(found), sources[:, column], found)
        X[matrix.gappy] = _fill(rows, sources[labels[matrix.gappy]], settings.metric)
        fit = lloyd(X, fit.centers, weights=matrix.weights, **settings.run_options)
        before, labels = labels, placed(fit)
        if matrix.weights[labels != before].sum() <= RESTLESS * matrix.weights.sum():
            break
    return fit, X

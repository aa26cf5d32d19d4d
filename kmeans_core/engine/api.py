"""The public functions."""

import math

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core.engine import checks
from kmeans_core.engine.nearest import nearest_two
from kmeans_core.engine.options import INITS, Center, Init, Metric, center_for, check_option
from kmeans_core.engine.results import Fit, Plain, Step
from kmeans_core.errors import InputError
from kmeans_core.progress import Progress, silent


def _prepare(X, k, metric, weights):
    center_for(metric)
    X = checks.as_matrix(X)
    checks.check_finite(X)
    checks.check_k(k)
    w = np.ones(len(X)) if weights is None else checks.as_weights(weights, len(X))
    live = w
    if metric == "cosine":
        norms = np.linalg.norm(X, axis=1)
        live = w * (norms > 0)
        X = X / np.where(norms > 0, norms, 1)[:, None]
    if len(np.unique(X[:2000][live[:2000] > 0], axis=0)) < k:
        distinct = len(np.unique(X[live > 0], axis=0))
        if distinct < k:
            raise InputError(
                f"k is {k}, but the data has only {distinct} distinct rows. "
                f"The largest possible k is {distinct}."
            )
    return X, w, live


def _costs(X, centers, metric):
    found = nearest_two(X, centers, metric=metric)
    return found, found.distances ** (2 if metric == "euclidean" else 1)


def initial_centers(
    X: ArrayLike,
    k: int,
    *,
    init: Init | ArrayLike = "k-means++",
    metric: Metric = "euclidean",
    seed: int = 0,
    weights: ArrayLike | None = None,
    first: ArrayLike | None = None,
    progress: Progress = silent,
) -> np.ndarray:
    rows, _, w = _prepare(X, k, metric, weights)
    X = checks.as_matrix(X)
    if not isinstance(init, str):
        return checks.as_centers(init, X.shape[1], "init")
    check_option("init", init, INITS)
    rng = np.random.default_rng(seed)
    picks = [] if first is None else list(checks.as_centers(first, X.shape[1], "first"))
    cost = _costs(rows, picks, metric)[1] if picks else np.full(len(X), np.inf)
    while len(picks) < k:
        progress(0.0)
        if init == "uniform":
            picks.append(rng.uniform(X[w > 0].min(0), X[w > 0].max(0)))
            continue
        if picks and init == "farthest":
            drawn = [np.argmax(cost * (w > 0))]
        else:
            odds = w * (cost > 0) if init == "random" or not picks else w * cost
            tries = 2 + int(math.log(k)) if picks and init == "greedy-k-means++" else 1
            drawn = rng.choice(len(X), tries, p=odds / odds.sum())
        options = [np.minimum(cost, _costs(rows, rows[[i]], metric)[1]) for i in drawn]
        best = int(np.argmin([(w * option).sum() for option in options]))
        cost = options[best]
        picks.append(X[drawn[best]])
    return np.array(picks)


def _median(values, w):
    order = np.argsort(values)
    running = np.cumsum(w[order])
    low, high = (np.searchsorted(running, running[-1] / 2, side) for side in ("left", "right"))
    return (values[order[low]] + values[order[high]]) / 2


def lloyd(
    X: ArrayLike,
    centers: ArrayLike,
    *,
    metric: Metric = "euclidean",
    center: Center | None = None,
    max_iter: int = 300,
    tol: float = 0.0,
    weights: ArrayLike | None = None,
    progress: Progress = silent,
) -> Fit:
    center = center_for(metric, center)
    centers = checks.as_centers(centers, checks.as_matrix(X).shape[1])
    k = len(centers)
    X, w, live = _prepare(X, k, metric, weights)
    found, cost = _costs(X, centers, metric)
    history = [Step(centers, float((w * cost).sum()), 0)]
    stop = "max_iter"
    for _ in range(max_iter):
        progress(0.0)
        labels, moved = found.labels, centers.copy()
        sizes = np.bincount(labels, live, k)
        for f in range(X.shape[1]):
            if center == "mean":
                moved[:, f] = np.bincount(labels, live * X[:, f], k) / np.maximum(sizes, 1e-300)
            else:
                for j in np.flatnonzero(sizes):
                    moved[j, f] = _median(X[labels == j, f], live[labels == j])
        for j in np.flatnonzero(sizes == 0):
            moved[j] = X[np.argmax(_costs(X, moved[sizes > 0], metric)[1] * (live > 0))]
            sizes[j] = 1
        if metric == "cosine":
            moved /= np.maximum(np.linalg.norm(moved, axis=1), 1e-300)[:, None]
        if np.array_equal(moved, centers):
            stop = "settled"
            break
        centers = moved
        found, cost = _costs(X, centers, metric)
        changed = math.ceil(w[found.labels != labels].sum())
        history.append(Step(centers, float((w * cost).sum()), changed))
        if not changed:
            stop = "settled"
        elif any(np.array_equal(step.centers, centers) for step in history[:-1]):
            stop = "cycle"
        elif 0 <= history[-2].cost - history[-1].cost < tol * history[-2].cost:
            stop = "tol"
        if stop != "max_iter":
            break
    plain = Plain(history[-1].cost, len(history) - 1, history[0].centers)
    return Fit(found.labels, found.distances, tuple(history), stop, plain)


def kmeans(
    X: ArrayLike,
    k: int,
    *,
    init: Init | ArrayLike = "k-means++",
    metric: Metric = "euclidean",
    center: Center | None = None,
    seed: int = 0,
    search: bool = True,
    max_iter: int = 300,
    tol: float = 0.0,
    weights: ArrayLike | None = None,
    first: ArrayLike | None = None,
    progress: Progress = silent,
) -> Fit:
    shared = {"metric": metric, "weights": weights, "progress": progress}
    starts = [initial_centers(X, k, init=init, seed=seed, first=first, **shared)]
    starts += [initial_centers(X, k, seed=seed + 1000 + i, **shared) for i in range(9 * search)]
    fits = [lloyd(X, s, center=center, max_iter=max_iter, tol=tol, **shared) for s in starts]
    best = min(fits, key=lambda fit: fit.cost)
    w = None if weights is None else np.asarray(weights, float)
    order = np.lexsort((*best.centers.T[::-1], -np.bincount(best.labels, w, k)))
    found = nearest_two(X, best.centers[order], metric=metric)
    history = tuple(Step(s.centers[order], s.cost, s.reassigned) for s in best.history)
    return Fit(found.labels, found.distances, history, best.stop, fits[0].plain)


def warm_up() -> None:
    """Compile every kernel, or load it from the disk cache."""
    kmeans(np.arange(8.0).reshape(4, 2), 2)

"""A quicker search where categories have spread a few features over hundreds of coordinates.

k centres span at most k directions, and good ones lie near the points' main components (Drineas and
others, 2004). On ten categories of 40 levels, searching among those takes a sixth of the time, and
ends within 0.1% of the full search's cost.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kmeans_core.engine import Fit, kmeans
from kmeans_core.engine.mixture import Cloud
from kmeans_core.errors import InputError
from kmeans_core.metrics import EUCLIDEAN
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.progress import Progress, part, silent
from kmeans_core.settings import Settings
from kmeans_core.tables.weighted import Floats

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

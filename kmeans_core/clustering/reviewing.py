"""Handing a table's fit to `validation`, which knows arrays alone."""

import numpy as np

from kmeans_core.clustering.filling import roughly_filled
from kmeans_core.clustering.fitting import run_options
from kmeans_core.clustering.narrowing import kmeans_for
from kmeans_core.clustering.size_limits import SizeLimits
from kmeans_core.clustering.sizing import limited_labels
from kmeans_core.preprocessing.matrix import Matrix
from kmeans_core.preprocessing.steps.shape import learned_map
from kmeans_core.settings import Settings
from kmeans_core.tables.weighted import Floats, Integers
from kmeans_core.validation.grouping import Grouping
from kmeans_core.validation.review import Review


def review_of(matrix: Matrix, settings: Settings, labels: Integers) -> Review:
    """Blanks come from alike rows: filled from the centres, they would fake tight clusters."""
    grouping = Grouping(
        roughly_filled(matrix),
        matrix.weights,
        labels,
        settings.k,
        settings.distance,
        matrix.X if len(matrix.gappy) else None,
        _rows_of_points(matrix) if settings.weight else matrix.weights,
        _unmixing(matrix) if settings.distance.learned else None,
    )

    def refit(points: Floats, weights: Floats, draw: int) -> Integers:
        if settings.distance.learned:  # The learned space would favour the clusters that made it.
            points, features = grouping.unmixed(points), matrix.pipeline.features
            points = points @ learned_map(points, weights, features, settings)
        options = run_options(matrix, settings)
        if settings.center_type == "mean" and settings.distance.power == 2:
            # Turned into their own span, wide points keep their distances in fewer columns.
            wide = points.shape[1] > 2 * len(points)
            points = np.asarray(np.linalg.qr(points.T, mode="r")).T if wide else points
            options["center"] = "mean"
        fit = kmeans_for(matrix, settings)(
            points,
            min(settings.k, len(points)),
            init=settings.init if isinstance(settings.init, str) else "k-means++",
            seed=settings.seed + draw,
            weights=weights,
            **options,
        )
        if settings.limits_sizes:
            return limited_labels(points, weights, fit, settings, SizeLimits.of(matrix, settings))
        return fit.labels.astype(np.intp)

    return Review(grouping, refit)


def _rows_of_points(matrix: Matrix) -> Floats:
    counted = matrix.row_points[(matrix.row_points >= 0) & (matrix.row_weights > 0)]
    return np.bincount(counted, minlength=len(matrix.weights)).astype(float)


def _unmixing(matrix: Matrix) -> Floats:
    width = len(matrix.pipeline.coordinates)
    corners = matrix.pipeline.unmixed(np.eye(width + 1, width))
    return np.asarray(corners[:-1] - corners[-1])

"""The points that rows are measured from. After a log, or under cosine, they are no averages."""

import numpy as np
import pandas as pd

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.tables.values import dates_from, values_of
from kmeans_core.tables.weighted import Floats, group_centers

SAMPLE = 3_000
NOTICEABLE = 0.01  # of the range of the clusters' averages


def center_points(clustering: Clustering) -> Floats:
    """The fitted centres. One that is only a direction is made as long as its rows are."""
    centers, matrix = clustering.fit.centers, clustering.matrix
    metric = clustering.settings.distance
    if not metric.directional:
        return centers
    lengths = np.sqrt(np.nansum(matrix.X[:SAMPLE] ** 2, axis=1))
    labels, weights = clustering.nearest.labels[:SAMPLE], matrix.weights[:SAMPLE]
    typical = group_centers(lengths, weights, labels, clustering.k, "mean")
    typical = np.where(np.isnan(typical), lengths.mean(), typical)
    return np.asarray(as_compared(centers, metric.name) * typical[:, None])


def fitted_centers(clustering: Clustering) -> pd.DataFrame | None:
    """Like `Clustering.centers`, for numbers and dates. None if they are those very averages."""
    pipeline, averages = clustering.matrix.pipeline, clustering.centers
    decoded, columns, differ = pipeline.decode(center_points(clustering)), {}, False
    for feature in pipeline.features:
        if feature.type.kind in ("number", "date") and not (feature.slots or feature.order):
            fitted, average = decoded[feature.name], values_of(averages[feature.name]).numbers
            spread = np.fmax.reduce(average) - np.fmin.reduce(average)
            differ |= bool((abs(fitted - average) > NOTICEABLE * spread + 1e-9 * abs(fitted)).any())
            columns[feature.name] = dates_from(fitted) if feature.type.kind == "date" else fitted
    return pd.DataFrame(columns, index=averages.index) if differ else None

"""Each row's two nearest centres."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core.engine import checks
from kmeans_core.engine.kernels.lanes import (
    LANES,
)
from kmeans_core.engine.kernels.scan import scan_span
from kmeans_core.engine.kernels.tiles import (
    tile_scratch,
    tile_size,
)
from kmeans_core.engine.options import Floats, Labels, array_metric
from kmeans_core.engine.rows import exponent_for, frozen, over_spans, scaled, unit_rows
from kmeans_core.metrics import Metric, MetricName


class Nearest(NamedTuple):
    """Distances are in the metric. With one centre, `second` is -1 and infinitely far."""

    labels: Labels
    distances: Floats
    second: Labels
    second_distances: Floats


def nearest_two(
    X: ArrayLike, centers: ArrayLike, *, metric: MetricName = "euclidean", tie: float = 0.0
) -> Nearest:
    """The nearest and next nearest of `centers` (k, d) for each row of X (n, d).

    NaN cells are skipped. The lowest number wins among costs within `tie` of the least: a share
    of it, or under cosine an amount.
    """
    record = array_metric(metric)
    rows = checks.as_matrix(X)
    points = checks.as_centers(centers, rows.shape[1])
    if record.directional:
        return scan(rows, unit_rows(points)[0], record, tie)
    largest = float(np.abs(points).max()) or float(np.fmax.reduce(np.abs(rows), axis=None))
    # Only a size whose square is at risk is worth a copy.
    exponent = 0 if 1e-60 < largest < 1e60 or not math.isfinite(largest) else exponent_for(largest)
    found = scan(scaled(rows, exponent), scaled(points, exponent), record, tie)
    return found._replace(
        distances=scaled(found.distances, -exponent),
        second_distances=scaled(found.second_distances, -exponent),
    )


def scan(X: Floats, centers: Floats, metric: Metric, tie: float = 0.0) -> Nearest:
    """`nearest_two` of input that is known to be sound. Under cosine, centres are unit or zero."""
    (n, d), k, room = X.shape, len(centers), len(X) + LANES
    found = np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32), np.empty(room)
    given = frozen(X), frozen(centers), metric.power == 1, metric.directional, float(tie)

    def work(start: int, end: int) -> None:
        scan_span(*given, start, end, *tile_scratch(d), np.empty(tile_size(k)), *found)

    over_spans(work, n, (d + 3) * (2 + k // 4))
    return Nearest(found[0][:n], found[1][:n], found[2][:n], found[3][:n])

"""Each row's two nearest centres."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kmeans_core.engine.kernels.lanes import LANES
from kmeans_core.engine.kernels.scan import scan_span
from kmeans_core.engine.kernels.tiles import tile_scratch, tile_size
from kmeans_core.engine.options import Floats, Labels, array_metric, as_centers, as_matrix
from kmeans_core.engine.points import Points
from kmeans_core.engine.rows import cell_exponent, frozen, over_spans, scaled, unit_rows
from kmeans_core.metrics import Metric, MetricName
from kmeans_core.threads import run_parallel

_NO_SLOTS, _NO_COSTS, _NO_OFFSETS = np.empty((0, 0), np.int32), np.empty((0, 0)), np.empty(0)


class Nearest(NamedTuple):
    """Distances are in the metric. With one centre, `second` is -1 and infinitely far."""

    labels: Labels
    distances: Floats
    second: Labels
    second_distances: Floats


def nearest_two(
    X: ArrayLike,
    centers: ArrayLike,
    *,
    metric: MetricName = "euclidean",
    tie: float = 0.0,
    offsets: Floats | None = None,
) -> Nearest:
    """The nearest and next nearest of `centers` (k, d) for each row of X (n, d).

    NaN cells are skipped. The lowest number wins among costs within `tie` of the least: a share
    of it, or under cosine an amount. `offsets` (k) count in the choice, but not in the distances.
    """
    record, added = array_metric(metric), _NO_OFFSETS if offsets is None else offsets
    if isinstance(X, Points) and X.spans:
        return _with_categories(X, centers, record, tie, added)
    rows = as_matrix(X)
    points = as_centers(centers, rows.shape[1])
    if record.directional:
        return scan(rows, unit_rows(points)[0], record, tie, added)
    largest = float(np.abs(points).max()) or float(np.fmax.reduce(np.abs(rows), axis=None))
    exponent = 0 if _is_safe(largest) or not math.isfinite(largest) else cell_exponent(largest)
    added = scaled(added, exponent * record.power)
    found = scan(scaled(rows, exponent), scaled(points, exponent), record, tie, added)
    return found._replace(
        distances=scaled(found.distances, -exponent),
        second_distances=scaled(found.second_distances, -exponent),
    )


def _is_safe(size: float) -> bool:
    """Only a size whose square is at risk is worth a copy in other units."""
    return 1e-60 < size < 1e60


def _with_categories(
    X: Points, given: ArrayLike, metric: Metric, tie: float, offsets: Floats
) -> Nearest:
    """A category's cost is looked up. Where costs are no plain sum, rows are written out."""
    centers = as_centers(given, X.shape[1])
    if not metric.directional and _is_safe(np.abs(centers).max()):
        numeric = np.ascontiguousarray(centers[:, X.numeric])
        return scan(
            X.numbers, numeric, metric, tie, offsets, X.slots, X.slot_costs(centers, metric.power)
        )
    nearest = partial(nearest_two, centers=centers, metric=metric.name, tie=tie, offsets=offsets)
    parts = run_parallel(lambda rows: nearest(X[rows]), X.blocks())
    return Nearest(*map(np.concatenate, zip(*parts, strict=True)))


def scan(
    X: Floats,
    centers: Floats,
    metric: Metric,
    tie: float = 0.0,
    offsets: Floats = _NO_OFFSETS,
    slots: Labels = _NO_SLOTS,
    slot_costs: Floats = _NO_COSTS,
) -> Nearest:
    """`nearest_two` of input that is known to be sound. Under cosine, centres are unit or zero."""
    (n, d), k, room = X.shape, len(centers), len(X) + LANES
    found = np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32), np.empty(room)
    rule = metric.power == 1, metric.directional, float(tie)
    given = frozen(X), frozen(centers), *rule, frozen(slots), slot_costs, frozen(offsets)

    def work(start: int, end: int) -> None:
        scan_span(*given, start, end, *tile_scratch(d), np.empty(tile_size(k)), *found)

    over_spans(work, n, (d + 2 * len(slots) + 3) * (2 + k // 4))
    return Nearest(found[0][:n], found[1][:n], found[2][:n], found[3][:n])

"""Each row's two nearest centres and, for size limits, every centre that is almost as near."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_core.engine import reference
from kmeans_core.engine.inputs import (
    array_metric,
    as_centers,
    as_matrix,
    cell_exponent,
    map_spans,
    read_only,
    scaled,
    unit_rows,
)
from kmeans_core.engine.kernels import Floats, Labels
from kmeans_core.engine.kernels.compiler import runs_uncompiled, wait_for_compiler
from kmeans_core.engine.kernels.distances import (
    find_two_nearest,
    list_options,
    tile_scratch,
    tile_size,
)
from kmeans_core.engine.kernels.lanes import LANES
from kmeans_core.engine.points import BLOCK_CELLS, Points
from kmeans_core.metrics import Metric, MetricName
from kmeans_core.threads import run_parallel

OPTION_CELLS = 1 << 21  # the most rows × centres per task, which allocates an option for each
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
    offsets: Floats | None = None,
) -> Nearest:
    """The nearest and next nearest of `centers` (k, d) for each row of X (n, d).

    NaN cells are skipped. The lowest number wins among costs within `TIE` of the least (relative,
    but absolute under cosine). `offsets` (k) affect the choice, but not the distances.
    """
    record, offsets = array_metric(metric), _NO_OFFSETS if offsets is None else offsets
    if isinstance(X, Points) and X.spans:
        return _with_categories(X, as_centers(centers, X.shape[1]), record, offsets)
    rows = as_matrix(X)
    centers = as_centers(centers, rows.shape[1])
    if record.directional:
        return scan(rows, unit_rows(centers)[0], record, offsets)
    largest = float(np.abs(centers).max()) or float(np.fmax.reduce(np.abs(rows), axis=None))
    exponent = 0 if _is_safe(largest) or not math.isfinite(largest) else cell_exponent(largest)
    offsets = scaled(offsets, exponent * record.power)
    nearest = scan(scaled(rows, exponent), scaled(centers, exponent), record, offsets)
    return nearest._replace(
        distances=scaled(nearest.distances, -exponent),
        second_distances=scaled(nearest.second_distances, -exponent),
    )


def _is_safe(size: float) -> bool:
    """Whether numbers of this size can be squared as they are, without a copy in other units."""
    return 1e-60 < size < 1e60


def _with_categories(X: Points, centers: Floats, metric: Metric, offsets: Floats) -> Nearest:
    """`nearest_two` with category costs from a table. Cosine and extreme values use dense rows."""
    if not metric.directional and _is_safe(np.abs(centers).max()):
        numeric = np.ascontiguousarray(centers[:, X.numeric])
        slot_costs = X.slot_costs(centers, metric.power)
        return scan(X.numbers, numeric, metric, offsets, X.slots, slot_costs)
    nearest = partial(nearest_two, centers=centers, metric=metric.name, offsets=offsets)
    parts = run_parallel(lambda rows: nearest(X[rows]), X.blocks())
    return Nearest(*map(np.concatenate, zip(*parts, strict=True)))


def scan(
    X: Floats,
    centers: Floats,
    metric: Metric,
    offsets: Floats = _NO_OFFSETS,
    slots: Labels = _NO_SLOTS,
    slot_costs: Floats = _NO_COSTS,
) -> Nearest:
    """`nearest_two` without its checks and scaling. Under cosine, centres must be unit or zero."""
    (n, d), k, room = X.shape, len(centers), len(X) + LANES
    if metric.directional:
        wait_for_compiler()
    elif runs_uncompiled((X.size + slots.size) * k):
        costs = reference.costs(X, centers, metric)
        for category in slots:
            costs += slot_costs.T[category[:n]]
        return _two_cheapest(costs, metric, offsets)
    nearest = np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32), np.empty(room)
    space, offsets = _space(X, centers, metric, slots, slot_costs), read_only(offsets)

    def work(start: int, end: int) -> None:
        find_two_nearest(space, offsets, start, end, _scratch(d, k), *nearest)

    map_spans(work, n, (d + 2 * len(slots) + 3) * (2 + k // 4))
    return Nearest(nearest[0][:n], nearest[1][:n], nearest[2][:n], nearest[3][:n])


def _two_cheapest(costs: Floats, metric: Metric, offsets: Floats) -> Nearest:
    rows, totals = np.arange(len(costs)), costs + (offsets if len(offsets) else 0)
    labels = reference.cheapest(totals).astype(np.int32)
    totals[rows, labels] = np.inf
    second = np.where(totals.min(axis=1) < np.inf, totals.argmin(axis=1), -1).astype(np.int32)
    distances = costs ** (1 / metric.power)
    second_distances = np.where(second < 0, np.inf, distances[rows, second])
    return Nearest(labels, distances[rows, labels], second, second_distances)


def near_options(
    points: Points, centers: Floats, metric: Metric, offsets: Floats, reach: Floats
) -> tuple[Labels, Floats, tuple[Labels, Labels, Floats]]:
    """Each row's cheapest centre under `offsets`, its cost there, and the options of border rows.

    A border row could be cheapest at any of several centres, if each offset moved by up to its
    `reach`. An option is one of those centres, listed as the row, the centre and the cost.
    """
    wait_for_compiler()
    k, given = len(centers), (read_only(offsets), read_only(reach))
    uses_slots, slot_costs = bool(points.spans) and not metric.directional, _NO_COSTS
    if uses_slots:
        slot_costs = points.slot_costs(centers, metric.power)
        centers = np.ascontiguousarray(centers[:, points.numeric])
    elif metric.directional:
        centers = unit_rows(centers)[0]

    def work(rows: slice) -> list[NDArray[Any]]:
        block = points.take(rows) if uses_slots else None
        X, slots = (points[rows], _NO_SLOTS) if block is None else (block.numbers, block.slots)
        n, space = len(X), _space(X, centers, metric, slots, slot_costs)
        labels, costs = np.empty(n + LANES, np.int32), np.empty(n + LANES)
        options = np.empty(n * k, np.int32), np.empty(n * k, np.int32), np.empty(n * k)
        count = list_options(space, *given, _scratch(X.shape[1], k), labels, costs, options)
        options[0][:count] += rows.start
        return [labels[:n], costs[:n], *(column[:count].copy() for column in options)]

    parts = run_parallel(work, points.blocks(min(BLOCK_CELLS, OPTION_CELLS * points.shape[1] // k)))
    labels, costs, rows, clusters, option_costs = map(np.concatenate, zip(*parts, strict=True))
    return labels, costs, (rows, clusters, option_costs)


def _space(
    X: Floats, centers: Floats, metric: Metric, slots: Labels, slot_costs: Floats
) -> tuple[Floats, Labels, Floats, Floats, bool, bool]:
    """The fields of the kernels' `Space`."""
    arrays = read_only(X), read_only(slots), read_only(centers), slot_costs
    return *arrays, metric.power == 1, metric.directional


def _scratch(d: int, k: int) -> tuple[Floats, Labels, Floats]:
    """A tile's buffer, its row indices, and room for its costs at k centres."""
    return *tile_scratch(d), np.empty(tile_size(k))

"""Weighted medians that follow a changing cluster.

Every column is sorted once. A cluster knows its weight below and above a pivot, its last centre,
so the new median is a short walk from there along the sorted column.
"""

from kmeans_core.engine.kernels.compiling import inline, subroutine
from kmeans_core.engine.kernels.lanes import PIECE, item, put
from kmeans_core.engine.kernels.state import Inputs
from kmeans_core.engine.kernels.tally import ABOVE, BELOW, place, read
from kmeans_core.engine.options import Floats, Labels

EVEN = 1e-12  # two sides whose shares of the weight differ by less than this are balanced


@subroutine
def _first_beyond(X: Floats, order: Labels, f: int, pivot: float, way: int) -> int:
    """The first place in the sorted column past the pivot, going up (1) or down (-1)."""
    (n, d), low = X.shape, 0
    count = n + 1
    while count > 1:
        half = count >> 1
        value = item(X, item(order, f * n + low + half - 1) * d + f)
        low += half * ((value < pivot) | ((value == pivot) & (way > 0)))
        count -= half
    return low - (way < 0)


@inline
def _next_member(data: Inputs, labels: Labels, j: int, f: int, at: int, way: int) -> int:
    """The first place from `at` on that holds a row of cluster j; outside the column if none."""
    n = len(data.X)
    while 0 <= at < n and item(labels, item(data.order, f * n + at)) != j:
        at += way
    return at


@subroutine
def _middle_values(
    data: Inputs,
    labels: Labels,
    j: int,
    f: int,
    pivot: float,
    way: int,
    ahead: float,
    weight: float,
) -> tuple[float, float]:
    """The first values, from the pivot on, with at most half and under half the weight ahead."""
    (n, d), near, far = data.X.shape, pivot, pivot
    if ahead < weight * (0.5 - EVEN):
        return near, far
    at = _first_beyond(data.X, data.order, f, pivot, way)
    while ahead >= weight * (0.5 - EVEN):
        at = _next_member(data, labels, j, f, at, way)
        if not 0 <= at < n:
            break
        i = item(data.order, f * n + at)
        far = item(data.X, i * d + f)
        if ahead > weight * (0.5 + EVEN):
            near = far
        ahead -= item(data.weights, i)
        at += way
    return near, far


@subroutine
def median(
    data: Inputs,
    labels: Labels,
    sums: Floats,
    tally: int,
    j: int,
    f: int,
    pivot: float,
    weight: float,
) -> float:
    """Cluster j's median in column f: midway between the two middle values."""
    d, low, high = data.X.shape[1], pivot, pivot
    for way in range(-1, 2, 2):
        ahead = read(sums, tally + place(ABOVE if way > 0 else BELOW, f, d))
        near, far = _middle_values(data, labels, j, f, pivot, way, ahead, weight)
        if near != pivot:
            return (near + far) / 2
        low, high = min(low, far), max(high, far)
    return (low + high) / 2


@subroutine
def move_pivot(
    data: Inputs,
    labels: Labels,
    sums: Floats,
    tally: int,
    j: int,
    f: int,
    old: float,
    new: float,
    weight: float,
) -> float:
    """Bring the weights below and above up to date. Returns the fall in Manhattan cost."""
    (n, d), way = data.X.shape, 1 if new > old else -1
    front = tally + place(ABOVE if way > 0 else BELOW, f, d)
    back = tally + place(BELOW if way > 0 else ABOVE, f, d)
    ahead, passed, reached, overshoot = read(sums, front), 0.0, 0.0, 0.0
    at = _first_beyond(data.X, data.order, f, old, way)
    while True:
        at = _next_member(data, labels, j, f, at, way)
        if not 0 <= at < n:
            break
        i = item(data.order, f * n + at)
        gap, share = way * (new - item(data.X, i * d + f)), item(data.weights, i)
        if gap < 0:
            break
        reached += share
        passed += share * (gap > 0)
        overshoot += share * gap
        at += way
    put(sums, front, ahead - reached)
    put(sums, back, weight - ahead + passed)
    put(sums, front + PIECE, 0.0)
    put(sums, back + PIECE, 0.0)
    return (2 * ahead - weight) * abs(new - old) - 2 * overshoot

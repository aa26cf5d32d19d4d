"""The data as kernels want it: finite, of ordinary size, and of unit length under cosine."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_core.engine.kernels.cells import find_distinct, largest_in, multiply, normalise_rows
from kmeans_core.engine.kernels.draws import BLOCK
from kmeans_core.engine.kernels.tiles import tile_scratch
from kmeans_core.engine.options import Floats, Labels, as_weights, check_finite
from kmeans_core.engine.warming import runnable, runs_uncompiled, wait_for_compiler
from kmeans_core.errors import InputError
from kmeans_core.metrics import EUCLIDEAN, Metric
from kmeans_core.progress import Progress, silent
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted

Array = TypeVar("Array", bound=NDArray[Any])
Result = TypeVar("Result")

SPAN_WORK = 400_000  # cells read by one task: enough to be worth a thread's waking
SAME_DIRECTION = 1e-13  # unit rows closer than this in every cell differ only by rounding
SAME_PLACE = 1e-150  # the square of a smaller difference could vanish
FARTHEST = 1e135  # A start may lie anywhere, but its squared distances must stay finite.
_ONES = np.ones(4096)


@dataclass(eq=False)
class ScaledRows:
    """X is the caller's times 2**exponent, and the weights likewise by `weight_exponent`.

    Under cosine, X holds unit rows, between which the squared distance is twice 1 - cosine.
    A zero row has no direction: it gets no weight here, and its fixed cost is added at the end.
    """

    X: Floats
    weights: Floats
    metric: Metric
    exponent: int = 0
    weight_exponent: int = 0
    zero_rows: NDArray[np.intp] | None = None
    zero_weight: float = 0.0
    _order: Labels | None = field(default=None, init=False)

    @property
    def manhattan(self) -> bool:
        return self.metric.power == 1

    @property
    def geometry(self) -> Metric:
        """The metric that holds between the rows of X as they are here."""
        return EUCLIDEAN if self.metric.directional else self.metric

    def order(self, progress: Progress) -> Labels:
        """`sorted_columns`, worked out once."""
        if self._order is None:
            self._order = sorted_columns(self.X, progress)
        return self._order

    def take(self, picks: Labels, weights: Floats) -> "ScaledRows":
        return replace(self, X=frozen(self.X.take(picks, axis=0)), weights=frozen(weights))

    def inward(self, centers: Floats) -> Floats:
        """The caller's centres, in the units of X."""
        if self.metric.directional:
            return unit_rows(centers)[0]
        centers = frozen(scaled(centers, self.exponent))
        return centers if largest_size(centers) < FARTHEST else centers.clip(-FARTHEST, FARTHEST)

    def outward(self, centers: Floats) -> Floats:
        return scaled(centers, -self.exponent)

    def outward_costs(self, costs: list[float]) -> list[float]:
        if self.metric.directional:
            costs = [cost / 2 + self.zero_weight for cost in costs]
        if exponent := self.weight_exponent + self.exponent * self.metric.power:
            return list(scaled(np.array(costs), -exponent).tolist())
        return costs


def prepare(X: Floats, weights: ArrayLike | None, metric: Metric, k: int) -> ScaledRows:
    """Refuses cells that are not finite, and fewer than k distinct rows."""
    X = frozen(X)
    if weights is None:
        w, weight_exponent = _ONES[: len(X)] if len(X) <= len(_ONES) else np.ones(len(X)), 0
    else:
        w = as_weights(weights, len(X))
        weight_exponent = exponent_for(float(np.maximum.reduce(w)))
        w = scaled(w, weight_exponent)
    largest = largest_size(X)
    if not math.isfinite(largest):
        check_finite(X)
    if not metric.directional:
        exponent = cell_exponent(largest)
        rows = ScaledRows(frozen(scaled(X, exponent)), frozen(w), metric, exponent, weight_exponent)
    else:
        units, zero = unit_rows(X)
        zero_weight = float(w[zero].sum())
        if zero_weight:
            w = w.copy()
            w[zero] = 0
        rows = ScaledRows(frozen(units), frozen(w), metric, 0, weight_exponent, zero, zero_weight)
    if (distinct := count_distinct(rows, k)) < k:
        raise InputError(_too_few(k, distinct, rows))
    return rows


def count_distinct(rows: ScaledRows, enough: int) -> int:
    """How many rows with weight differ from each other, counting no further than `enough`."""
    same = SAME_DIRECTION if rows.metric.directional else SAME_PLACE
    find = runnable(find_distinct, len(rows.X) * enough)
    return find(rows.X, rows.weights, same, np.empty(enough, np.int32))


def _too_few(k: int, distinct: int, rows: ScaledRows) -> str:
    if not distinct:
        return "Every row that counts is all zeros, so cosine has no directions to compare."
    count = counted(distinct, "distinct direction" if rows.metric.directional else "distinct row")
    weighed = "" if rows.weights.all() or rows.zero_weight else " with a weight above zero"
    if rows.exponent < -400:
        weighed += ", as one value is so huge that smaller differences vanish beside it"
    return (
        f"k is {k}, but the data has only {count}{weighed}. The largest possible k is {distinct}."
    )


def frozen(array: Array) -> Array:
    """A read-only view. Kernels get all data so, or numba would compile them for both kinds."""
    view = array.view()
    view.setflags(write=False)
    return view


def exponent_for(largest: float) -> int:
    """The power of two, 0 if possible, that keeps squares within the range of float32."""
    return 0 if largest == 0 or 2.0**-20 < largest < 2.0**50 else 50 - math.frexp(largest)[1]


def cell_exponent(largest: float) -> int:
    """`exponent_for`, unless that would lose ordinary cells beside one huge one.

    Then float32 is given up, and the squares of both stay within the range of float64.
    """
    exponent = exponent_for(largest)
    return exponent if exponent > -400 else min(-400, exponent + 390)


def scaled(values: Floats, exponent: int) -> Floats:
    """Times 2**exponent, which is exact."""
    if not exponent:
        return values
    with np.errstate(over="ignore"):
        return np.ldexp(values, exponent)


def over_spans(
    work: Callable[[int, int], Result], rows: int, cells: int, progress: Progress = silent
) -> list[Result]:
    """`work(start, end)` on spans of the rows, at `cells` a row. Spans ignore the thread count."""
    if (total := rows * (cells + 4)) <= SPAN_WORK:
        return [work(0, rows)]
    spans = min(-(-total // SPAN_WORK), max(16, rows * cells // (200 * SPAN_WORK)))
    size = -(-rows // ((spans + spans % 2) * BLOCK)) * BLOCK
    return run_parallel(lambda at: work(at, min(at + size, rows)), range(0, rows, size), progress)


def largest_size(X: Floats) -> float:
    """The largest absolute value of a frozen array; not finite if it holds NaN."""
    if runs_uncompiled(X.size):
        return float(np.abs(X).max())
    return max(over_spans(partial(largest_in, X), len(X), X.shape[1] // 4))


def unit_rows(X: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Each row at length 1, skipping NaN, and the numbers of the rows that are zero."""
    (n, d), X = X.shape, frozen(np.ascontiguousarray(X, np.float64))
    units, zero = np.empty((n, d)), np.empty(n, np.int8)
    wait_for_compiler()

    def work(start: int, end: int) -> None:
        normalise_rows(X, start, end, *tile_scratch(d), units, zero)

    over_spans(work, n, 3 * d)
    return units, zero.view(np.bool_).nonzero()[0]


def mapped(X: Floats, by: Floats) -> Floats:
    """X @ by, to the same last digit wherever a row stands."""
    product = np.empty((len(X), by.shape[1]))
    given = frozen(np.ascontiguousarray(X, np.float64)), frozen(np.ascontiguousarray(by))
    runnable(multiply, len(X) * by.size)(*given, product)
    return product


def sorted_columns(X: Floats, progress: Progress) -> Labels:
    """(d, n): each column's row numbers by rising value, and blanks last."""
    n, d = X.shape
    order, step = np.empty((d, n), np.int32), -(-20_000 // n)

    def sort(first: int) -> None:
        # NumPy sorts several times as fast without NaN.
        columns = np.fmin(X[:, first : first + step].T, np.inf, order="C")
        order[first : first + step] = columns.argsort()

    if step >= d:
        sort(0)
    else:
        run_parallel(sort, range(0, d, step), progress)
    return order

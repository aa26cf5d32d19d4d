"""The data as kernels want it: finite, of ordinary size, and of unit length under cosine."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_core.engine import checks
from kmeans_core.engine.compiling import kernel
from kmeans_core.engine.lanes import LANES, aligned, bits, item, put
from kmeans_core.engine.options import Floats, Labels, Metric
from kmeans_core.engine.tiles import fill_from, normalise, tile_scratch
from kmeans_core.errors import InputError
from kmeans_core.progress import Progress, silent
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted

Array = TypeVar("Array", bound=NDArray[Any])
Result = TypeVar("Result")

BLOCK = 256  # rows; every span starts on a multiple of it
SPAN_WORK = 400_000  # cells read by one task: enough to be worth a thread's waking
SAME_DIRECTION = 1e-13  # unit rows closer than this in every cell differ only by rounding
SAME_PLACE = 1e-150  # the square of a smaller difference could vanish


@dataclass(eq=False)
class Rows:
    """X is the caller's times 2**exponent, and the weights are the caller's times 2**heft.

    Under cosine, X holds unit rows, between which the squared distance is twice 1 - cosine.
    A zero row has no direction: it gets no weight here, and its fixed cost is added at the end.
    """

    X: Floats
    weights: Floats
    metric: Metric
    exponent: int = 0
    heft: int = 0
    zero_rows: NDArray[np.intp] | None = None
    zero_weight: float = 0.0
    _order: Labels | None = field(default=None, init=False)

    @property
    def manhattan(self) -> bool:
        return self.metric == "manhattan"

    @property
    def geometry(self) -> Metric:
        """The metric that holds between the rows of X as they are here."""
        return "manhattan" if self.manhattan else "euclidean"

    def order(self, progress: Progress) -> Labels:
        """(d, n): each column's row numbers, by rising value. Worked out once."""
        if self._order is None:
            self._order = _sorted_columns(self.X, progress)
        return self._order

    def take(self, picks: Labels, weights: Floats) -> "Rows":
        return replace(self, X=frozen(self.X.take(picks, axis=0)), weights=frozen(weights))

    def inward(self, centers: Floats) -> Floats:
        """The caller's centres, in the units of X."""
        if self.metric == "cosine":
            return unit_rows(centers)[0]
        # A start may lie anywhere, but its squared distances must stay finite.
        return np.minimum(np.maximum(scaled(centers, self.exponent), -1e100), 1e100)

    def outward(self, centers: Floats) -> Floats:
        return scaled(centers, -self.exponent)

    def outward_costs(self, costs: Floats) -> Floats:
        if self.metric == "cosine":
            return scaled(costs / 2 + self.zero_weight, -self.heft)
        return scaled(costs, -self.heft - self.exponent * (1 if self.manhattan else 2))


def prepare(X: Floats, weights: ArrayLike | None, metric: Metric, k: int) -> Rows:
    """Refuses cells that are not finite, and fewer than k distinct rows."""
    X = frozen(X)
    w = np.ones(len(X)) if weights is None else checks.as_weights(weights, len(X))
    heft = 0 if weights is None else exponent_for(float(w.max()))
    w = scaled(w, heft)
    largest = largest_size(X)
    if not math.isfinite(largest):
        checks.check_finite(X)
    if metric != "cosine":
        exponent = exponent_for(largest)
        rows = Rows(frozen(scaled(X, exponent)), frozen(w), metric, exponent, heft)
    else:
        units, zero = unit_rows(X)
        zero_weight = float(w[zero].sum())
        if zero_weight:
            w = w.copy()
            w[zero] = 0
        rows = Rows(frozen(units), frozen(w), metric, 0, heft, zero, zero_weight)
    if (distinct := count_distinct(rows, k)) < k:
        raise InputError(_too_few(k, distinct, rows))
    return rows


def count_distinct(rows: Rows, enough: int) -> int:
    """How many rows with weight differ from each other, counting no further than `enough`."""
    same = SAME_DIRECTION if rows.metric == "cosine" else SAME_PLACE
    return _count_distinct(rows.X, rows.weights, same, np.empty(enough, np.int32))


def _too_few(k: int, distinct: int, rows: Rows) -> str:
    if not distinct:
        return "Every row that counts is all zeros, so cosine has no directions to compare."
    found = counted(distinct, "distinct direction" if rows.metric == "cosine" else "distinct row")
    weighed = "" if rows.weights.all() or rows.zero_weight else " with a weight above zero"
    return (
        f"k is {k}, but the data has only {found}{weighed}. The largest possible k is {distinct}."
    )


def frozen(array: Array) -> Array:
    """A read-only view. Kernels get all data so, or numba would compile them for both kinds."""
    view = array.view()
    view.setflags(write=False)
    return view


def exponent_for(largest: float) -> int:
    """The power of two, 0 if possible, that keeps squares within the range of float32."""
    return 0 if largest == 0 or 2.0**-20 < largest < 2.0**50 else 50 - math.frexp(largest)[1]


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
    """The largest absolute value; NaN if there is one."""
    cells = frozen(X).view(np.int64)
    found = over_spans(lambda start, end: _top_bits(cells[start:end]), len(X), X.shape[1] // 4)
    return float(struct.unpack("d", struct.pack("q", max(found)))[0])


def unit_rows(X: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Each row at length 1, and the numbers of the rows that are zero."""
    (n, d), X = X.shape, frozen(X)
    units, zero = np.empty((n, d)), np.empty(n, np.int8)

    def work(start: int, end: int) -> None:
        _unit_rows(X, start, end, *tile_scratch(d), units, zero)

    over_spans(work, n, 3 * d)
    return units, zero.view(np.bool_).nonzero()[0]


def _sorted_columns(X: Floats, progress: Progress) -> Labels:
    n, d = X.shape
    order, step = np.empty((d, n), np.int32), -(-20_000 // n)

    def sort(first: int) -> None:
        order[first : first + step] = X[:, first : first + step].T.copy().argsort()

    if step >= d:
        sort(0)
    else:
        run_parallel(sort, range(0, d, step), progress)
    return order


@kernel
def _top_bits(cells: NDArray[np.int64]) -> int:
    """Without its sign, a float's bits rise with its size, and NaN's are highest."""
    top = 0
    for at in range(cells.size):
        top = max(top, item(cells, at) & 0x7FFF_FFFF_FFFF_FFFF)
    return top


@kernel
def _unit_rows(
    X: Floats,
    start: int,
    end: int,
    buffer: Floats,
    picks: Labels,
    units: Floats,
    zero: NDArray[np.int8],
) -> None:
    tile, d = aligned(buffer), X.shape[1]
    for at in range(start, end, LANES):
        fill_from(tile, X, picks, at, end)
        zeros = bits(normalise(tile, d))
        for lane in range(min(LANES, end - at)):
            put(zero, at + lane, zeros >> lane & 1)
            for f in range(d):
                put(units, (at + lane) * d + f, item(tile, f * LANES + lane))


@kernel
def _count_distinct(X: Floats, weights: Floats, same: float, found: Labels) -> int:
    count, d = 0, X.shape[1]
    for i in range(len(X)):
        new = weights[i] > 0
        earlier = 0
        while new and earlier < count:
            f = 0
            while f < d and abs(X[i, f] - X[found[earlier], f]) <= same:
                f += 1
            new = f < d
            earlier += 1
        if new:
            found[count] = i
            count += 1
            if count == len(found):
                break
    return count

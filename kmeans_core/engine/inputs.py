"""The engine's input: first checked, then scaled for the kernels.

The rest of the engine assumes that its input is finite and of moderate magnitude and, under cosine,
that rows have unit length.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_core import metrics
from kmeans_core.engine.kernels import Floats, Labels
from kmeans_core.engine.kernels.compiler import kernel_or_python, runs_uncompiled, wait_for_compiler
from kmeans_core.engine.kernels.distances import tile_scratch
from kmeans_core.engine.kernels.passes import (
    BLOCK,
    find_distinct,
    max_abs_in,
    multiply,
    normalise_rows,
)
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_COORDINATES, MAX_K, MAX_ROWS
from kmeans_core.metrics import EUCLIDEAN, Center, Metric, MetricName
from kmeans_core.progress import Progress, silent
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted

Init = Literal["uniform", "random", "farthest", "k-means++", "greedy-k-means++"]
CenterTypes = Center | Sequence[Center] | None  # for all columns, per column, or the default
Array = TypeVar("Array", bound=NDArray[Any])
Choice = TypeVar("Choice", bound=str)
Result = TypeVar("Result")

INITS: tuple[Init, ...] = get_args(Init)
CENTERS: tuple[Center, ...] = get_args(Center)
# The metrics for arrays. The others need a transform that is learned from a table.
METRICS = tuple(name for name, metric in metrics.METRICS.items() if metric.geometry == name)


def check_option(name: str, value: object, choices: tuple[Choice, ...]) -> Choice:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"Unknown {name} {value!r}. Choose one of: {', '.join(choices)}.")
    return choices[choices.index(value)]


def array_metric(name: MetricName) -> Metric:
    """The `Metric` of this name. Refuses a metric that the functions on arrays cannot use."""
    if isinstance(name, str) and name in metrics.METRICS and name not in METRICS:
        raise InputError(
            f"The metric {name!r} is learned while a table is prepared, so give it to "
            f"cluster_table in Settings. For an array, choose one of: {', '.join(METRICS)}."
        )
    return metrics.METRICS[check_option("metric", name, METRICS)]


def _as_numbers(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        pass
    try:  # Numbers held as Python objects, as in a DataFrame of mixed types.
        return np.asarray(values, dtype=object).astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold only real numbers: {error}.") from None


def as_matrix(values: ArrayLike, name: str = "X") -> Floats:
    """`values` as C-ordered float64 of shape (rows, columns); copied only if necessary."""
    matrix = _as_numbers(values, name)
    if matrix.shape[:1] == (0,):
        raise InputError(f"{name} has no rows.")
    if matrix.ndim != 2:
        raise InputError(
            f"{name} must be a table of rows and columns (2 dimensions), not of shape "
            f"{matrix.shape}. For one column, use reshape(-1, 1)."
        )
    rows, columns = matrix.shape
    if columns == 0:
        raise InputError(f"{name} has no columns.")
    if rows > MAX_ROWS:
        raise InputError(f"{name} has {rows:,} rows; the limit is {MAX_ROWS:,}.")
    if columns > MAX_COORDINATES:
        raise InputError(f"{name} has {columns:,} columns; the limit is {MAX_COORDINATES:,}.")
    return np.ascontiguousarray(matrix)


def check_finite(matrix: Floats, name: str = "X") -> None:
    finite = np.isfinite(matrix)
    if np.count_nonzero(finite) < matrix.size:
        row, column = np.unravel_index(finite.argmin(), matrix.shape)
        fault = "a missing value (NaN)" if np.isnan(matrix[row, column]) else "an infinite value"
        raise InputError(
            f"{name} has {fault} at row {row}, column {column} (counting from 0). "
            "Fill it in or drop the row."
        )


def as_centers(values: ArrayLike, columns: int, name: str = "centers") -> Floats:
    centers = as_matrix(values, name).copy()
    check_finite(centers, name)
    if centers.shape[1] != columns:
        raise InputError(f"{name} has {centers.shape[1]} columns, but X has {columns}.")
    check_k(len(centers))
    return centers


def as_weights(values: ArrayLike, rows: int) -> Floats:
    weights = _as_numbers(values, "weights")
    if weights.shape != (rows,):
        raise InputError(f"weights must be one number a row ({rows:,}), not {weights.shape}.")
    lowest, highest = np.minimum.reduce(weights), np.maximum.reduce(weights)
    if not (math.isfinite(lowest) and math.isfinite(highest)):
        raise InputError("weights has a missing (NaN) or infinite value.")
    if lowest < 0:
        raise InputError(f"weights cannot be negative, but row {weights.argmin()} has {lowest:g}.")
    if highest == 0:
        raise InputError("All weights are zero. At least one row must count.")
    return np.ascontiguousarray(weights)


def check_whole(name: str, value: object, least: int = 0, most: float = math.inf) -> int:
    """`value` as an int. It must be a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    if (number := int(value)) > most:
        raise InputError(f"{name} is {number:,}, past the limit of {most:,}.")
    return number


def check_k(k: object) -> int:
    return check_whole("k", k, 1, MAX_K)


def check_amount(name: str, value: object) -> float:
    """`value` as a float. It must be finite, and zero or more."""
    if not isinstance(value, (float, Real)) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a number, zero or more, not {value!r}.")
    return float(value)


SPAN_WORK = 400_000  # cells read per task: enough to be worth waking a thread
SAME_DIRECTION = 1e-13  # unit rows closer than this in every cell differ only by rounding
SAME_PLACE = 1e-150  # cells closer than this count as equal, as the square could underflow
FARTHEST = 1e135  # Start centres are clipped to this, so that squared distances stay finite.
_ONES = np.ones(4096)  # Default weights. Allocating them would slow a small run by a few percent.


@dataclass(eq=False)
class ScaledRows:
    """The caller's rows and weights, times powers of two that keep their squares in range.

    Under cosine, X holds unit rows, between which the squared distance is twice 1 - cosine. A zero
    row has no direction: it gets no weight here, and its fixed cost is added at the end.
    """

    X: Floats
    weights: Floats
    metric: Metric
    exponent: int  # X is the caller's times 2**exponent
    weight_exponent: int  # likewise for the weights
    zero_rows: NDArray[np.intp] | None = None  # under cosine
    zero_weight: float = 0.0  # the total weight of the zero rows
    _order: Labels | None = field(default=None, init=False)

    @property
    def manhattan(self) -> bool:
        return self.metric.power == 1

    @property
    def geometry(self) -> Metric:
        """The metric to use on the scaled X. Under cosine, that is Euclidean on unit rows."""
        return EUCLIDEAN if self.metric.directional else self.metric

    def sorted_order(self, progress: Progress) -> Labels:
        """`sorted_columns`, worked out once."""
        if self._order is None:
            self._order = sorted_columns(self.X, progress)
        return self._order

    def take(self, picks: NDArray[np.intp], weights: Floats) -> "ScaledRows":
        return replace(self, X=read_only(self.X.take(picks, axis=0)), weights=read_only(weights))

    def scale_centers(self, centers: Floats) -> Floats:
        """The caller's centres, in the units of X."""
        if self.metric.directional:
            return unit_rows(centers)[0]
        centers = read_only(scaled(centers, self.exponent))
        return centers if max_abs(centers) < FARTHEST else centers.clip(-FARTHEST, FARTHEST)

    def unscale_costs(self, costs: list[float]) -> list[float]:
        """Convert costs on the scaled rows to the caller's units and metric."""
        if self.metric.directional:
            costs = [cost / 2 + self.zero_weight for cost in costs]
        if exponent := self.weight_exponent + self.exponent * self.metric.power:
            return list(scaled(np.array(costs), -exponent).tolist())
        return costs


def scale_rows(X: Floats, weights: ArrayLike | None, metric: Metric, k: int) -> ScaledRows:
    """Scale X and the weights. Refuses non-finite cells, and fewer than k distinct rows."""
    X = read_only(X)
    if weights is None:
        w = read_only(_ONES[: len(X)] if len(X) <= len(_ONES) else np.ones(len(X)))
        weight_exponent = 0
    else:
        w = as_weights(weights, len(X))
        weight_exponent = _safe_exponent(float(np.maximum.reduce(w)))
        w = read_only(scaled(w, weight_exponent))
    largest = max_abs(X)
    if not math.isfinite(largest):
        check_finite(X)
    if metric.directional:
        units, zero = unit_rows(X)
        if zero_weight := float(w[zero].sum()):
            w = w.copy()
            w[zero] = 0
            w = read_only(w)
        rows = ScaledRows(read_only(units), w, metric, 0, weight_exponent, zero, zero_weight)
    else:
        exponent = cell_exponent(largest)
        rows = ScaledRows(read_only(scaled(X, exponent)), w, metric, exponent, weight_exponent)
    if (distinct := count_distinct(rows, k)) < k:
        raise InputError(_too_few(k, distinct, rows))
    return rows


def count_distinct(rows: ScaledRows, enough: int) -> int:
    """The number of distinct rows with a positive weight, counting no further than `enough`."""
    same = SAME_DIRECTION if rows.metric.directional else SAME_PLACE
    find = kernel_or_python(find_distinct, len(rows.X) * enough)
    return find(rows.X, rows.weights, same, np.empty(enough, np.int32))


def _too_few(k: int, distinct: int, rows: ScaledRows) -> str:
    if not distinct:
        return "Every row that counts is all zeros, so cosine has no directions to compare."
    count = counted(distinct, "distinct direction" if rows.metric.directional else "distinct row")
    proviso = "" if rows.weights.all() or rows.zero_weight else " with a weight above zero"
    if rows.exponent < -400:
        proviso += ", as one value is so huge that smaller differences vanish beside it"
    return (
        f"k is {k}, but the data has only {count}{proviso}. The largest possible k is {distinct}."
    )


def read_only(array: Array) -> Array:
    """A read-only view. numba would compile a kernel twice if it also got writable data."""
    view = array.view()
    view.setflags(write=False)
    return view


def _safe_exponent(largest: float) -> int:
    """The power of two, 0 if possible, that keeps squares within the range of float32."""
    return 0 if largest == 0 or 2.0**-20 < largest < 2.0**50 else 50 - math.frexp(largest)[1]


def cell_exponent(largest: float) -> int:
    """The power of two by which to scale X, given its largest absolute value.

    This is `_safe_exponent`, unless one huge cell would make the ordinary ones underflow. Then the
    squares of both are kept within the range of float64 instead of float32.
    """
    exponent = _safe_exponent(largest)
    return exponent if exponent > -400 else min(-400, exponent + 390)


def scaled(values: Floats, exponent: int) -> Floats:
    """The values times 2**exponent, which is exact."""
    if not exponent:
        return values
    with np.errstate(over="ignore"):
        return np.ldexp(values, exponent)


def map_spans(
    work: Callable[[int, int], Result], rows: int, cells: int, progress: Progress = silent
) -> list[Result]:
    """`work(start, end)` on spans of the rows, in parallel. A row takes `cells` units of work.

    The spans do not depend on the number of threads, so neither does the rounding of their sums.
    """
    if (total := rows * (cells + 4)) <= SPAN_WORK:
        return [work(0, rows)]
    spans = min(-(-total // SPAN_WORK), max(16, rows * cells // (200 * SPAN_WORK)))
    size = -(-rows // ((spans + spans % 2) * BLOCK)) * BLOCK
    return run_parallel(lambda at: work(at, min(at + size, rows)), range(0, rows, size), progress)


def max_abs(X: Floats) -> float:
    """The largest absolute value of a read-only matrix; not finite if it holds NaN."""
    if runs_uncompiled(X.size):
        return float(np.abs(X).max())
    return max(map_spans(partial(max_abs_in, X), len(X), X.shape[1] // 4))


def unit_rows(X: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Each row at length 1, skipping NaN, and the numbers of the rows that are zero."""
    (n, d), X = X.shape, read_only(np.ascontiguousarray(X, np.float64))
    units, zero = np.empty((n, d)), np.empty(n, np.int8)
    wait_for_compiler()

    def work(start: int, end: int) -> None:
        normalise_rows(X, start, end, *tile_scratch(d), units, zero)

    map_spans(work, n, 3 * d)
    return units, zero.view(np.bool_).nonzero()[0]


def project(X: Floats, by: Floats) -> Floats:
    """X @ by, where a row's result does not depend on its position in X, even in the last digit."""
    product = np.empty((len(X), by.shape[1]))
    given = read_only(np.ascontiguousarray(X, np.float64)), read_only(np.ascontiguousarray(by))
    kernel_or_python(multiply, len(X) * by.size)(*given, product)
    return product


def sorted_columns(X: Floats, progress: Progress) -> Labels:
    """Each column's row numbers (d, n), by rising value and with blanks last."""
    n, d = X.shape
    order, step = np.empty((d, n), np.int32), -(-20_000 // n)

    def sort(first: int) -> None:
        # NumPy sorts several times as fast without NaN.
        columns = np.fmin(X[:, first : first + step].T, np.inf, order="C")
        order[first : first + step] = columns.argsort()

    run_parallel(sort, range(0, d, step), progress)
    return order

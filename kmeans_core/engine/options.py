"""The engine's options, and the checks at its boundary. Everything behind it trusts its input."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_core import metrics
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_COORDINATES, MAX_K, MAX_ROWS
from kmeans_core.metrics import Center, MetricName

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]

Init = Literal["uniform", "random", "farthest", "k-means++", "greedy-k-means++"]
Centers = Center | Sequence[Center] | None  # one type, one for each column, or the metric's own

INITS: tuple[Init, ...] = get_args(Init)
CENTERS: tuple[Center, ...] = get_args(Center)
# Those that arrays can be measured in. Any other first needs a map that is learned from a table.
METRICS = tuple(name for name, metric in metrics.METRICS.items() if metric.geometry == name)


def check_option(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise _unknown(name, value, choices)


def _unknown(name: str, value: object, choices: tuple[str, ...]) -> InputError:
    return InputError(f"Unknown {name} {value!r}. Choose one of: {', '.join(choices)}.")


def array_metric(name: MetricName) -> metrics.Metric:
    """The record of a metric that the functions on arrays can use."""
    if isinstance(name, str) and name in metrics.METRICS:
        if name in METRICS:
            return metrics.METRICS[name]
        raise InputError(
            f"The metric {name!r} is learned while a table is prepared, so give it to "
            f"cluster_table in Settings. For an array, choose one of: {', '.join(METRICS)}."
        )
    raise _unknown("metric", name, METRICS)


_FLOAT = np.dtype(np.float64)


def as_numbers(values: ArrayLike, name: str) -> Floats:
    if type(values) is np.ndarray and values.dtype == _FLOAT:
        return values
    try:
        return np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        pass
    try:  # Numbers held as Python objects, as in a DataFrame of mixed types.
        return np.asarray(values, dtype=object).astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold only real numbers: {error}.") from None


def as_matrix(values: ArrayLike, name: str = "X") -> Floats:
    """`values` as C-ordered float64 of shape (rows, columns); a copy only if it is not so."""
    matrix = as_numbers(values, name)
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
        found = "a missing value (NaN)" if np.isnan(matrix[row, column]) else "an infinite value"
        raise InputError(
            f"{name} has {found} at row {row}, column {column} (counting from 0). "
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
    weights = as_numbers(values, "weights")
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
    """For the engine's options and for `Settings` alike."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    if (number := int(value)) > most:
        raise InputError(f"{name} is {number:,}, past the limit of {most:,}.")
    return number


def check_k(k: object) -> int:
    return check_whole("k", k, 1, MAX_K)


def check_amount(name: str, value: object) -> float:
    if not isinstance(value, (float, Real)) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a number, zero or more, not {value!r}.")
    return float(value)

"""The names of the engine's options, and the array types that it passes around."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from kmeans_core import metrics
from kmeans_core.errors import InputError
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

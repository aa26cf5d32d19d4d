"""The names of the engine's options, and the array types that it passes around."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from kmeans_core.errors import InputError

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]

Init = Literal["uniform", "random", "farthest", "k-means++", "greedy-k-means++"]
Metric = Literal["euclidean", "manhattan", "cosine"]
Center = Literal["mean", "median"]

INITS: tuple[Init, ...] = get_args(Init)
METRICS: tuple[Metric, ...] = get_args(Metric)
CENTERS: tuple[Center, ...] = get_args(Center)


def check_option(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"Unknown {name} {value!r}. Choose one of: {', '.join(choices)}.")


def center_for(metric: Metric, center: Center | None = None) -> Center:
    """The centre type to use: the one asked for, or else the one that minimises the cost."""
    check_option("metric", metric, METRICS)
    if center is None:
        return "median" if metric == "manhattan" else "mean"
    check_option("center", center, CENTERS)
    return center

"""k-means on arrays."""

from kmeans_core.engine.api import initial_centers, kmeans, lloyd, warm_up
from kmeans_core.engine.inputs import INITS, METRICS, Init, unit_rows
from kmeans_core.engine.iteration import Fit, Iteration, Plain, Stop
from kmeans_core.engine.kernels import Floats, Labels
from kmeans_core.engine.kernels.distances import TIE
from kmeans_core.engine.nearest import Nearest, nearest_two
from kmeans_core.engine.points import LazyMatrix, Points

__all__ = [
    "INITS",
    "METRICS",
    "TIE",
    "Fit",
    "Floats",
    "Init",
    "Iteration",
    "Labels",
    "LazyMatrix",
    "Nearest",
    "Plain",
    "Points",
    "Stop",
    "initial_centers",
    "kmeans",
    "lloyd",
    "nearest_two",
    "unit_rows",
    "warm_up",
]

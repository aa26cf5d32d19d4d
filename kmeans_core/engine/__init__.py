"""k-means on arrays."""

from kmeans_core.engine.api import initial_centers, kmeans, lloyd, warm_up
from kmeans_core.engine.kernels.tiles import TIE
from kmeans_core.engine.nearest import Nearest, nearest_two
from kmeans_core.engine.options import INITS, METRICS, Init
from kmeans_core.engine.points import LazyMatrix, Points
from kmeans_core.engine.results import Fit, Iteration, Plain, Stop
from kmeans_core.engine.rows import unit_rows

__all__ = [
    "INITS",
    "METRICS",
    "TIE",
    "Fit",
    "Init",
    "Iteration",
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

"""k-means on arrays. Read `reference.py` first: it is the algorithm, in plain NumPy.

A call to `api.kmeans` checks and scales its input (`inputs`), picks a start (`seeding`), makes one
textbook run in the compiled loop (`run`), and then looks for a lower cost (`search`).

Tables with blanks, wide categories (`points`) or `size_limits` go through the general loop in
`iteration` instead. `mixture` learns the covariance for Mahalanobis distance.
"""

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

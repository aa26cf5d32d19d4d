"""Single-row moves, which get past places where Lloyd's algorithm stops (Hartigan, 1975).

A row pulls its own mean towards it, so it can pay to move a row that is already at its nearest
centre. That matters where clusters have few rows. Euclidean distance with means only.
"""

import numpy as np

from kmeans_core.engine.kernels.hartigan import move_rows
from kmeans_core.engine.nearest import scan
from kmeans_core.engine.options import Floats
from kmeans_core.engine.rows import ScaledRows
from kmeans_core.metrics import EUCLIDEAN


def polished(rows: ScaledRows, centers: Floats) -> Floats:
    """The means once no row gains by moving between its two nearest centres."""
    nearest, means = scan(rows.X, centers, EUCLIDEAN), centers.copy()
    move_rows(rows.X, rows.weights, nearest.labels, nearest.second, means, np.zeros(len(means)))
    return means

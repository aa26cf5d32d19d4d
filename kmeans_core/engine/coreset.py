"""Coresets: weighted samples that stand in for a large table during the search."""

import numpy as np
from numpy.random import Generator

from kmeans_core.engine.kernels.systematic import draw_coreset
from kmeans_core.engine.rows import ScaledRows
from kmeans_core.engine.run import LloydRun


def coreset(run: LloydRun, size: int, random: Generator) -> ScaledRows:
    """About `size` of the run's rows, weighted so that any centres cost about what they do on all.

    Half the draws go by a row's share of the cost, and half to the clusters in equal parts
    (Bachem, Lucic and Krause, 2017). So a few distant rows are kept whether or not the run has
    given them a centre.
    """
    rows, sizes = run.rows, run.census()[0]
    floors = size / 2 / len(sizes) / np.where(sizes > 0, sizes, np.inf)
    marks = np.append(np.arange(size) + random.random(size), np.inf)
    picks, weights = np.empty(size, np.int32), np.empty(size)
    given = rows.weights, run.labels, run.measured[0], rows.manhattan
    count = draw_coreset(*given, size / 2 / run.cost, floors, marks, picks, weights)
    return rows.take(picks[:count], weights[:count])

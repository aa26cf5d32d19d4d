"""Weighted samples that stand in for a large table during the search."""

import numpy as np
from numpy.random import Generator

from kmeans_core.engine.compiling import kernel
from kmeans_core.engine.lanes import item, put
from kmeans_core.engine.options import Floats, Labels
from kmeans_core.engine.rows import Rows
from kmeans_core.engine.run import Run


def sample(run: Run, size: int, random: Generator) -> Rows:
    """About `size` of the run's rows, weighted so that any centres cost about what they do on all.

    Half the draws go by a row's share of the cost, and half to the clusters in equal parts
    (Bachem, Lucic and Krause, 2017). So a few distant rows are kept whether or not the run has
    given them a centre.
    """
    rows, sizes = run.rows, run.sizes
    floors = size / 2 / len(sizes) / np.where(sizes > 0, sizes, np.inf)
    marks = np.append(np.arange(size) + random.random(size), np.inf)
    picks, weights = np.empty(size, np.int32), np.empty(size)
    given = rows.weights, run.labels, run.measured[0], rows.manhattan
    count = _draw(*given, size / 2 / run.cost, floors, marks, picks, weights)
    return rows.take(picks[:count], weights[:count])


@kernel
def _draw(
    weights: Floats,
    labels: Labels,
    distances: Floats,
    manhattan: bool,
    rate: float,
    floors: Floats,
    marks: Floats,
    picks: Labels,
    new_weights: Floats,
) -> int:
    """Lay the rows end to end, each as long as its odds, and take those that a mark falls on."""
    count = passed = 0
    end = 0.0
    for i in range(len(weights)):
        cost = item(distances, i) * (1.0 if manhattan else item(distances, i))
        odds = rate * cost + item(floors, item(labels, i))
        end += item(weights, i) * odds
        hits = 0
        while item(marks, passed + hits) < end:
            hits += 1
        if hits:
            put(picks, count, i)
            # A row that could not have been missed stands for itself alone.
            put(new_weights, count, weights[i] if weights[i] * odds >= 2 else hits / odds)
            count, passed = count + 1, passed + hits
    return count

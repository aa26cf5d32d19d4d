"""Systematic sampling, which draws a coreset in one pass."""

from kmeans_core.engine.kernels.compiling import kernel
from kmeans_core.engine.kernels.lanes import item, put
from kmeans_core.engine.options import Floats, Labels


@kernel
def draw_coreset(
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

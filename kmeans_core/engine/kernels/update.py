"""The update step: each centre moves to its members' mean or median."""

import math

from kmeans_core.engine.kernels.compiling import inline, subroutine
from kmeans_core.engine.kernels.lanes import item, put
from kmeans_core.engine.kernels.medians import median, move_pivot
from kmeans_core.engine.kernels.state import GAIN, PEAK_SIZE, SIZE, Inputs, Places, Status, Tallies
from kmeans_core.engine.kernels.tally import SUMS, enter, merge, place, pull, read
from kmeans_core.engine.kernels.tiles import UNIT
from kmeans_core.engine.options import Floats

SHRUNK = 1e-3  # a cluster down to this share of its weight is tallied afresh


@subroutine
def update(
    data: Inputs, places: Places, tallies: Tallies, old: Floats, new: Floats, status: Status, j: int
) -> int:
    """Write centre j of `new`, and note how much that lowers the cost. Returns the work done."""
    (n, d), sums, labels = data.X.shape, tallies.sums, places.labels
    tally, weight = _totals(data, places, tallies, old, j)
    push = status.momentum * status.streak / (status.streak + 2)
    gain = squares = 0.0
    for f in range(d):
        at = j * d + f
        value = pivot = item(places.pivots, at)
        if weight > 0:
            if status.median and not (len(data.averaged) and data.averaged[f]):
                target = median(data, labels, sums, tally, j, f, pivot, weight)
            else:
                target = read(sums, tally + place(SUMS, f, d)) / weight
                target += pull(sums, tally, f, d, target) / weight
            value = target + push * (target - item(places.targets, at))
            put(places.targets, at, target)
            if len(data.order) and value != pivot:
                gain += move_pivot(data, labels, sums, tally, j, f, pivot, value, weight)
        put(places.pivots, at, value)
        put(new, at, value)
        squares += value * value
    if status.cosine and abs(squares - 1) >= UNIT:
        for at in range(j * d, (j + 1) * d):  # Members that cancel out point nowhere new.
            put(new, at, item(new, at) / math.sqrt(squares) if squares > 1e-290 else item(old, at))
    if not status.manhattan:
        gain = 0.0
        for f in range(d):
            move = new[j, f] - old[j, f]
            gain += move * (weight * move + 2 * pull(sums, tally, f, d, new[j, f]))
    tallies.clusters[j, GAIN] = gain
    return int(d * (200 + (len(data.order) > 0) * 4 * n // (1 + status.steps)))


@inline
def _totals(
    data: Inputs, places: Places, tallies: Tallies, centers: Floats, j: int
) -> tuple[int, float]:
    """Add up the chunks' changes to cluster j. Returns where its tally is, and its weight."""
    sums, members, (k, d) = tallies.sums, tallies.members, centers.shape
    chunks, length = len(sums) - 1, sums.shape[2]
    tally = (chunks * k + j) * length
    for chunk in range(chunks):
        if members[chunk, j, 1]:
            members[chunk, j, 1] = 0
            merge(sums, (chunk * k + j) * length, tally)
    weight, peak = read(sums, tally + place(SUMS, d, d)), tallies.clusters[j, PEAK_SIZE]
    if weight < SHRUNK * peak:  # What heavy rows left behind in rounding could outweigh the rest.
        for at in range(tally, tally + length):
            put(sums, at, 0.0)
        for i in range(len(data.X)):
            if item(places.labels, i) == j:
                enter(sums, tally, data.X, i, data.weights[i], centers, places.pivots, j, False)
        weight = peak = read(sums, tally + place(SUMS, d, d))
    tallies.clusters[j, SIZE], tallies.clusters[j, PEAK_SIZE] = weight, max(weight, peak)
    return tally, weight

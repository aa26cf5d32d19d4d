"""The update step: each centre moves to its members' mean or median.

A cluster's *tally* holds running sums, which change only when a row joins or leaves. Each sum is
two floats, a high part and the rounding errors that it has left out (Knuth's two-sum). So a mean is
right to the last bit whatever rows have passed through, far from zero too. A tally is a row of
pieces, each PIECE high parts and then their PIECE low parts. Its first section, or *plane*, sums
weight * cell for each column, then the weight itself.

For medians, every column is sorted once. Two more planes sum the weight of the members below and
above a *pivot*, the last centre, so the new median is a short walk along the sorted column.

The kernels at the end serve the general loop, which skips blanks, and the search.
"""

import math

from kmeans_core.engine.kernels import Floats, Labels
from kmeans_core.engine.kernels.compiler import inline, kernel, subroutine
from kmeans_core.engine.kernels.distances import TIE, UNIT_TOLERANCE, term
from kmeans_core.engine.kernels.lanes import (
    PIECE,
    Lanes,
    broadcast_piece,
    fma,
    item,
    load_piece,
    masked_load_piece,
    put,
    store,
    where,
)
from kmeans_core.engine.kernels.state import GAIN, PEAK_SIZE, SIZE, Inputs, State, Status, Tallies

SUMS, BELOW, ABOVE = 0, 1, 2
SHRUNK = 1e-3  # a cluster that falls below this share of its peak weight is tallied afresh
BALANCED = 1e-12  # two sides whose shares of the weight differ by less than this are balanced


@subroutine
def update(
    data: Inputs, state: State, tallies: Tallies, old: Floats, new: Floats, status: Status, j: int
) -> int:
    """Write centre j of `new`, and note how much that lowers the cost. Returns the work done."""
    (n, d), sums, labels = data.X.shape, tallies.sums, state.labels
    tally, weight = _totals(data, state, tallies, old, j)
    overshoot_share = status.momentum * status.streak / (status.streak + 2)
    gain = squares = 0.0
    for f in range(d):
        at = j * d + f
        value = pivot = item(state.pivots, at)
        if weight > 0:
            if status.median and not (len(data.averaged) and data.averaged[f]):
                target = median(data, labels, sums, tally, j, f, pivot, weight)
            else:
                target = read_sum(sums, tally + tally_index(SUMS, f, d)) / weight
                target += residual(sums, tally, f, d, target) / weight
            value = target + overshoot_share * (target - item(state.targets, at))
            put(state.targets, at, target)
            if len(data.order) and value != pivot:
                gain += move_pivot(data, labels, sums, tally, j, f, pivot, value, weight)
        put(state.pivots, at, value)
        put(new, at, value)
        squares += value * value
    if status.cosine and abs(squares - 1) >= UNIT_TOLERANCE:
        for at in range(j * d, (j + 1) * d):  # If the members cancel out, keep the old direction.
            put(new, at, item(new, at) / math.sqrt(squares) if squares > 1e-290 else item(old, at))
    if not status.manhattan:
        gain = 0.0
        for f in range(d):
            move = new[j, f] - old[j, f]
            gain += move * (weight * move + 2 * residual(sums, tally, f, d, new[j, f]))
    tallies.clusters[j, GAIN] = gain
    walked = 4 * n // (1 + status.steps) if len(data.order) else 0
    return int(d * (200 + walked))


@inline
def _totals(
    data: Inputs, state: State, tallies: Tallies, centers: Floats, j: int
) -> tuple[int, float]:
    """Add up the chunks' changes to cluster j. Returns where its tally is, and its weight."""
    sums, members, (k, d) = tallies.sums, tallies.members, centers.shape
    chunks, length = len(sums) - 1, sums.shape[2]
    tally = (chunks * k + j) * length
    for chunk in range(chunks):
        if members[chunk, j, 1]:
            members[chunk, j, 1] = 0
            merge_tallies(sums, (chunk * k + j) * length, tally)
    weight, peak = read_sum(sums, tally + tally_index(SUMS, d, d)), tallies.clusters[j, PEAK_SIZE]
    if weight < SHRUNK * peak:  # Rounding errors from rows that left could outweigh the rest.
        for at in range(tally, tally + length):
            put(sums, at, 0.0)
        for i in range(len(data.X)):
            if item(state.labels, i) == j:
                add_row(sums, tally, data.X, i, data.weights[i], centers, state.pivots, j, False)
        weight = peak = read_sum(sums, tally + tally_index(SUMS, d, d))
    tallies.clusters[j, SIZE], tallies.clusters[j, PEAK_SIZE] = weight, max(weight, peak)
    return tally, weight


def tally_size(columns: int, pivots: bool) -> int:
    """The floats in a tally: the sums, the weight, and with pivots the weights either side."""
    return 2 * PIECE * (columns // PIECE + 1) * (3 if pivots else 1)


@inline
def tally_index(plane: int, f: int, d: int) -> int:
    """Where in a tally the high part for column f is."""
    return 2 * PIECE * (plane * (d // PIECE + 1) + f // PIECE) + f % PIECE


@inline
def two_sum_add(sums: Floats, at: int, value: Lanes, error: Lanes) -> None:
    old = load_piece(sums, at)
    new = old + value
    taken = new - old
    lost = (old - (new - taken)) + (value - taken)
    store(sums, at, new)
    store(sums, at + PIECE, load_piece(sums, at + PIECE) + (lost + error))


@inline
def add_row(
    sums: Floats,
    tally: int,
    X: Floats,
    i: int,
    weight: float,
    centers: Floats,
    pivots: Floats,
    j: int,
    manhattan: bool,
) -> Lanes:
    """Add row i to cluster j's tally, or at a negative weight take it out. Returns its cost."""
    d = X.shape[1]
    plane = 2 * PIECE * (d // PIECE + 1)
    cost = nothing = broadcast_piece(0.0)
    for piece in range(d // PIECE + 1):
        f, at = piece * PIECE, tally + piece * 2 * PIECE
        x = masked_load_piece(X, i * d + f, d - f, 1.0)
        cost += term(x - masked_load_piece(centers, j * d + f, d - f, 1.0), manhattan)
        product = x * weight
        two_sum_add(sums, at, product, fma(x, weight, 0.0 - product))
        if sums.shape[2] > plane:
            pivot = masked_load_piece(pivots, j * d + f, d - f, 1.0)
            two_sum_add(sums, at + BELOW * plane, where(x < pivot, weight, 0.0), nothing)
            two_sum_add(sums, at + ABOVE * plane, where(pivot < x, weight, 0.0), nothing)
    return cost * weight


@subroutine
def merge_tallies(sums: Floats, source: int, target: int) -> None:
    """Add one tally to another, and zero the source."""
    nothing = broadcast_piece(0.0)
    for piece in range(sums.shape[2] // (2 * PIECE)):
        at = piece * 2 * PIECE
        two_sum_add(
            sums, target + at, load_piece(sums, source + at), load_piece(sums, source + at + PIECE)
        )
        store(sums, source + at, nothing)
        store(sums, source + at + PIECE, nothing)


@inline
def read_sum(sums: Floats, at: int) -> float:
    return float(item(sums, at) + item(sums, at + PIECE))


@inline
def residual(sums: Floats, tally: int, f: int, d: int, value: float) -> float:
    """The sum of weight * (cell - value) over the members, without cancellation."""
    cells, weight = tally + tally_index(SUMS, f, d), tally + tally_index(SUMS, d, d)
    high = fma(-value, item(sums, weight), item(sums, cells))
    return float(high + (item(sums, cells + PIECE) - value * item(sums, weight + PIECE)))


@subroutine
def _first_beyond(X: Floats, order: Labels, f: int, pivot: float, direction: int) -> int:
    """The first place in the sorted column past the pivot, going up (1) or down (-1)."""
    (n, d), low = X.shape, 0
    count = n + 1
    while count > 1:
        half = count >> 1
        value = item(X, item(order, f * n + low + half - 1) * d + f)
        low += half * ((value < pivot) | ((value == pivot) & (direction > 0)))
        count -= half
    return low - (direction < 0)


@inline
def _next_member(data: Inputs, labels: Labels, j: int, f: int, at: int, direction: int) -> int:
    """The first place from `at` on that holds a row of cluster j; outside the column if none."""
    n = len(data.X)
    while 0 <= at < n and item(labels, item(data.order, f * n + at)) != j:
        at += direction
    return at


@subroutine
def _middle_values(
    data: Inputs,
    labels: Labels,
    j: int,
    f: int,
    pivot: float,
    direction: int,
    ahead: float,
    weight: float,
) -> tuple[float, float]:
    """The first values from the pivot with at most half, and under half, of the weight beyond."""
    (n, d), near, far = data.X.shape, pivot, pivot
    if ahead < weight * (0.5 - BALANCED):
        return near, far
    at = _first_beyond(data.X, data.order, f, pivot, direction)
    while ahead >= weight * (0.5 - BALANCED):
        at = _next_member(data, labels, j, f, at, direction)
        if not 0 <= at < n:
            break
        i = item(data.order, f * n + at)
        far = item(data.X, i * d + f)
        if ahead > weight * (0.5 + BALANCED):
            near = far
        ahead -= item(data.weights, i)
        at += direction
    return near, far


@subroutine
def median(
    data: Inputs,
    labels: Labels,
    sums: Floats,
    tally: int,
    j: int,
    f: int,
    pivot: float,
    weight: float,
) -> float:
    """Cluster j's median in column f: midway between the two middle values."""
    d, low, high = data.X.shape[1], pivot, pivot
    for direction in range(-1, 2, 2):
        ahead = read_sum(sums, tally + tally_index(ABOVE if direction > 0 else BELOW, f, d))
        near, far = _middle_values(data, labels, j, f, pivot, direction, ahead, weight)
        if near != pivot:
            return (near + far) / 2
        low, high = min(low, far), max(high, far)
    return (low + high) / 2


@subroutine
def move_pivot(
    data: Inputs,
    labels: Labels,
    sums: Floats,
    tally: int,
    j: int,
    f: int,
    old: float,
    new: float,
    weight: float,
) -> float:
    """Bring the weights below and above up to date. Returns the fall in Manhattan cost."""
    (n, d), direction = data.X.shape, 1 if new > old else -1
    front = tally + tally_index(ABOVE if direction > 0 else BELOW, f, d)
    back = tally + tally_index(BELOW if direction > 0 else ABOVE, f, d)
    ahead, passed, reached, overshoot = read_sum(sums, front), 0.0, 0.0, 0.0
    at = _first_beyond(data.X, data.order, f, old, direction)
    while True:
        at = _next_member(data, labels, j, f, at, direction)
        if not 0 <= at < n:
            break
        i = item(data.order, f * n + at)
        gap, share = direction * (new - item(data.X, i * d + f)), item(data.weights, i)
        if gap < 0:
            break
        reached += share
        passed += share if gap > 0 else 0.0
        overshoot += share * gap
        at += direction
    put(sums, front, ahead - reached)
    put(sums, back, weight - ahead + passed)
    put(sums, front + PIECE, 0.0)
    put(sums, back + PIECE, 0.0)
    return (2 * ahead - weight) * abs(new - old) - 2 * overshoot


MAX_PASSES = 20


@kernel
def add_numbers(
    X: Floats,
    weights: Floats,
    labels: Labels,
    origins: Floats,
    sums: Floats,
    totals: Floats,
    start: int,
    end: int,
) -> None:
    """Add up weight * (cell - origin), and the weight that is present, by cluster and column.

    The rows of `origins`, `sums` and `totals` are padded to whole pieces.
    """
    d = X.shape[1]
    for i in range(start, end):
        weight, row = item(weights, i), item(labels, i) * sums.shape[1]
        for f in range(0, d, PIECE):
            x = masked_load_piece(X, i * d + f, d - f, 0.0) - load_piece(origins, row + f)
            store(sums, row + f, load_piece(sums, row + f) + where(x == x, x * weight, 0.0))
            store(totals, row + f, load_piece(totals, row + f) + where(x == x, weight, 0.0))


@kernel
def add_slots(slots: Labels, weights: Floats, labels: Labels, tallies: Floats) -> None:
    """Add up each cluster's weight in each slot."""
    for category in range(len(slots)):
        for i in range(len(weights)):
            tallies[labels[i], slots[category, i]] += weights[i]


@kernel
def walk_to_medians(
    X: Floats,
    order: Labels,
    weights: Floats,
    labels: Labels,
    totals: Floats,
    medians: Floats,
    ahead: Floats,
    first: int,
    last: int,
) -> None:
    """Fill in these columns' medians, midway between the two middle values. Blanks sort last."""
    n = len(X)
    for f in range(first, last):
        left = 0
        for j in range(len(ahead)):
            ahead[j] = totals[j, f] * (0.5 - BALANCED) if totals[j, f] else -1.0
            left += totals[j, f] > 0
        at = 0
        while left and at < n:
            i = item(order, f * n + at)
            j, at = item(labels, i), at + 1
            before = item(ahead, j)
            after = before - item(weights, i)
            put(ahead, j, after)
            if after <= 0 and totals[j, f]:
                beyond = -2 * BALANCED * totals[j, f]
                if before > 0:
                    medians[j, f] = X[i, f]
                if after < beyond <= before:
                    medians[j, f] = (medians[j, f] + X[i, f]) / 2
                    left -= 1


@kernel
def hartigan_moves(
    X: Floats, weights: Floats, labels: Labels, others: Labels, means: Floats, sizes: Floats
) -> None:
    """Move each row between its two clusters for as long as that lowers the cost."""
    n, d = X.shape
    for i in range(n):
        j, weight = labels[i], weights[i]
        sizes[j] += weight
        share = weight / sizes[j] if weight else 0.0
        for f in range(d):
            means[j, f] += share * (X[i, f] - means[j, f])
    for _ in range(MAX_PASSES):
        moved = False
        for i in range(n):
            j, other, weight = labels[i], others[i], weights[i]
            stay = go = 0.0
            for f in range(d):
                x = X[i, f]
                near, far = x - means[j, f], x - means[other, f]
                stay += near * near
                go += far * far
            left, joined = sizes[j] - weight, sizes[other] + weight
            gains = go * sizes[other] * left < stay * sizes[j] * joined * (1 - TIE)
            if gains and weight and left > 1e-6 * weight:
                for f in range(d):
                    means[j, f] -= weight / left * (X[i, f] - means[j, f])
                    means[other, f] += weight / joined * (X[i, f] - means[other, f])
                labels[i], others[i], sizes[j], sizes[other] = other, j, left, joined
                moved = True
        if not moved:
            break

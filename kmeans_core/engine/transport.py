"""The cheapest way to share rows among clusters whose sizes have limits.

This is a transport problem, solved by successive shortest paths over the k clusters and a sink.
Its dual is one offset a cluster: every row is where its cost plus
the offset is lowest. A cluster that is held at its upper limit has an offset above 0, one held at
its lower limit an offset below 0, and any other 0.

A *piece* is the part of a row's weight that lies in one cluster. For each two clusters a and b, a
heap holds a's pieces by what it costs to move them to b. Its node for piece p is p * k + b.
"""

from typing import NamedTuple

import numpy as np

from kmeans_core.engine.kernels.compiling import inline, kernel, subroutine
from kmeans_core.engine.options import Floats, Labels

ROUNDING = 1e-13  # of the total weight


class Pieces(NamedTuple):
    row: Labels
    amount: Floats
    latest: Labels  # (rows, k): the row's last piece in each cluster, or -1
    tops: Labels  # (k, k): each heap's first node, or -1
    key: Floats  # by node
    left: Labels
    right: Labels


class Network(NamedTuple):
    """One entry a cluster, and then the sink's."""

    offsets: Floats
    excess: Floats  # weight held, less that passed on to the sink
    passed: Floats  # to the sink, which is always within the limits
    low: Floats
    high: Floats
    distance: Floats
    before: Labels  # on the shortest path; -1 at its start
    settled: Labels


class Shipment(NamedTuple):
    labels: Labels  # where most of each row's weight is
    offsets: Floats
    complete: bool  # False if these rows are too few to meet the limits, or `room` ran out


def ship(
    costs: Floats,
    weights: Floats,
    labels: Labels,
    sizes: Floats,
    offsets: Floats,
    limits: Floats,
    room: int,
) -> Shipment:
    """Move rows with these `costs` (rows, k) until the `sizes` are within `limits` (2, k).

    `labels` must be the cheapest under `offsets`. `sizes` may count other rows too, which stay.
    There is room for that many pieces. At most k - 1 rows end up split, unless costs tie.
    """
    (rows, k), (low, high) = costs.shape, limits
    passed = np.where(offsets > 0, high, np.where(offsets < 0, low, sizes.clip(low, high)))
    network = Network(
        np.append(offsets, 0.0),
        np.append(sizes - passed, passed.sum() - sizes.sum()),
        passed,
        low.copy(),
        high.copy(),
        np.empty(k + 1),
        np.empty(k + 1, np.int32),
        np.empty(k + 1, np.int32),
    )
    pieces = Pieces(
        np.empty(room, np.int32),
        np.zeros(room + 1),  # The last is that of piece -1.
        np.full((rows, k), -1, np.int32),
        np.full((k, k), -1, np.int32),
        np.empty(room * k),
        np.empty(room * k, np.int32),
        np.empty(room * k, np.int32),
    )
    complete = _ship(costs, weights, labels, pieces, network, ROUNDING * float(sizes.sum()))
    held = pieces.amount[pieces.latest].argmax(axis=1).astype(np.int32)
    return Shipment(held, network.offsets[:k] - network.offsets[k], complete)


def warm_up() -> None:
    """Compile the kernel, or load it from the disk cache."""
    ones = np.ones(1)
    ship(np.ones((1, 1)), ones, np.zeros(1, np.int32), ones, np.zeros(1), np.ones((2, 1)), 2)


@kernel
def _ship(
    costs: Floats, weights: Floats, labels: Labels, pieces: Pieces, net: Network, noise: float
) -> bool:
    (count, k), excess = costs.shape, net.excess
    for row in range(count):
        _add_piece(costs, pieces, row, row, labels[row], weights[row])
    while count + k <= len(pieces.row):
        most = least = 0.0
        for node in range(k + 1):
            most, least = max(most, excess[node]), min(least, excess[node])
        if most <= noise or least >= -noise:
            return True
        end = _shortest_path(pieces, net, noise)
        if end < 0:
            return False
        amount, b = -excess[end], end
        while net.before[b] >= 0:
            a = int(net.before[b])
            amount, b = min(amount, _capacity(pieces, net, a, b)), a
        amount = min(amount, excess[b])
        excess[b] -= amount
        excess[end] += amount
        b = end
        # From the end backwards, so that no heap has taken in a piece when its top is read.
        while net.before[b] >= 0:
            a = int(net.before[b])
            if a == k:
                net.passed[b] -= amount
            elif b == k:
                net.passed[a] += amount
            else:
                count = _move(costs, pieces, count, a, b, amount)
            b = a
    return False


@subroutine
def _shortest_path(pieces: Pieces, net: Network, noise: float) -> int:
    """Dijkstra's, from any excess to the nearest lack, which it returns. The path then costs 0."""
    k, distance, offsets = len(net.passed), net.distance, net.offsets
    for node in range(k + 1):
        distance[node] = 0.0 if net.excess[node] > noise else np.inf
        net.before[node], net.settled[node] = -1, 0
    while True:
        a, nearest = -1, np.inf
        for node in range(k + 1):
            if distance[node] < nearest and not net.settled[node]:
                a, nearest = node, distance[node]
        if a < 0 or net.excess[a] < -noise:
            break
        net.settled[a] = 1
        for b in range(k + 1):
            if net.settled[b] or _capacity(pieces, net, a, b) <= (noise if max(a, b) == k else 0):
                continue
            cost = 0.0 if max(a, b) == k else pieces.key[pieces.tops[a, b]]
            reach = nearest + max(0.0, cost + offsets[b] - offsets[a])
            if reach < distance[b]:
                distance[b], net.before[b] = reach, a
    for node in range(k + 1):
        if a >= 0 and net.settled[node]:
            offsets[node] += nearest - distance[node]
    return a


@inline
def _capacity(pieces: Pieces, net: Network, a: int, b: int) -> float:
    """How much can go from a to b at the lowest cost. Empty pieces leave the heap on the way."""
    k = len(net.passed)
    if a == k:
        return float(net.passed[b] - net.low[b])
    if b == k:
        return float(net.high[a] - net.passed[a])
    while pieces.tops[a, b] >= 0:
        top = pieces.tops[a, b]
        if pieces.amount[top // k] > 0:
            return float(pieces.amount[top // k])
        pieces.tops[a, b] = _merged(pieces, pieces.left[top], pieces.right[top])
    return 0.0


@inline
def _move(costs: Floats, pieces: Pieces, count: int, a: int, b: int, amount: float) -> int:
    """Returns the new count of pieces."""
    piece = pieces.tops[a, b] // costs.shape[1]
    row = pieces.row[piece]
    pieces.amount[piece] -= amount
    if pieces.amount[pieces.latest[row, b]] > 0:
        pieces.amount[pieces.latest[row, b]] += amount
        return count
    _add_piece(costs, pieces, count, row, b, amount)
    return count + 1


@subroutine
def _add_piece(costs: Floats, pieces: Pieces, piece: int, row: int, a: int, amount: float) -> None:
    k = costs.shape[1]
    pieces.row[piece], pieces.amount[piece], pieces.latest[row, a] = row, amount, piece
    for b in range(k):
        if b != a:
            node = piece * k + b
            pieces.key[node] = costs[row, b] - costs[row, a]
            pieces.left[node] = pieces.right[node] = -1
            pieces.tops[a, b] = _merged(pieces, pieces.tops[a, b], node)


@inline
def _merged(pieces: Pieces, one: int, other: int) -> int:
    """Two skew heaps as one (Sleator and Tarjan, 1986)."""
    key, left, right = pieces.key, pieces.left, pieces.right
    if one < 0 or (other >= 0 and key[other] < key[one]):
        one, other = other, one
    top = one
    while other >= 0:
        rest, right[one] = right[one], left[one]
        if rest < 0 or key[other] < key[rest]:
            rest, other = other, rest
        left[one] = rest
        one = rest
    return top

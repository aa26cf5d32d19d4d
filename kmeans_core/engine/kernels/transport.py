"""The cheapest way to share rows among clusters whose sizes have limits.

This is a transport problem, solved by successive shortest paths over the k clusters and a sink.
Its dual is one offset per cluster: every row is where its cost plus the offset is lowest. A cluster
that is held at its upper limit has an offset above 0, one held at its lower limit an offset below
0, and any other 0.

An *option* is a cluster that a row may go to. A *move* takes weight from one of a row's options to
another. For each two clusters, a heap holds the moves from one to the other, the cheapest on top.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.kernels import Floats, Labels
from kmeans_core.engine.kernels.compiler import inline, kernel, subroutine

ROUNDING = 1e-13  # Amounts below this share of the total weight are rounding error.
MOVE = np.dtype([("cost", "f8"), *((name, "i4") for name in ("source", "target", "left", "right"))])


class Options(NamedTuple):
    """The clusters that rows may go to: one entry per option, in the order of the rows."""

    rows: Labels
    clusters: Labels
    costs: Floats
    amounts: Floats  # how much of the row's weight is there


class Heaps(NamedTuple):
    moves: NDArray[Any]  # of type MOVE
    tops: Labels  # (k, k): each heap's first move, or -1
    cheapest: Floats  # (k + 1, k + 1): the cost of that move, or of the way to or from the sink


class Network(NamedTuple):
    """The nodes of the flow: one entry per cluster, and a last one for the sink."""

    offsets: Floats
    excess: Floats  # weight held, less that passed on to the sink
    passed: Floats  # weight passed to the sink, always within the cluster's limits
    low: Floats
    high: Floats
    distance: Floats
    before: Labels  # the previous node on the shortest path; -1 at its start
    settled: NDArray[np.bool_]
    stuck: NDArray[np.bool_]  # No path leads from it to any deficit.


class Transport(NamedTuple):
    """The solution, with one entry per cluster."""

    offsets: Floats
    unmet: NDArray[np.bool_]  # The options were too few to bring it within its limits.
    stuck: NDArray[np.bool_]  # It is one of a group that can pass on no more weight.


def solve_transport(options: Options, sizes: Floats, offsets: Floats, limits: Floats) -> Transport:
    """Change `options.amounts` until the `sizes` are within `limits` (2, k).

    The amounts must start at their rows' cheapest options under `offsets`. `sizes` may count other
    rows too, which stay. At most k - 1 rows end up split, unless costs tie.
    """
    k, (low, high) = len(sizes), limits.copy()
    passed = np.where(offsets > 0, high, np.where(offsets < 0, low, sizes.clip(low, high)))
    excess = np.append(sizes - passed, passed.sum() - sizes.sum())
    settled, stuck = np.zeros((2, k + 1), np.bool_)
    paths = np.empty(k + 1), np.empty(k + 1, np.int32), settled, stuck
    network = Network(np.append(offsets, 0.0), excess, passed, low, high, *paths)
    noise, choices = ROUNDING * float(sizes.sum()), np.bincount(options.rows)
    while True:
        room = 2 * choices[options.rows[options.amounts > 0]].sum() + 2 * k * k
        empty = np.full((k, k), -1, np.int32), np.full((k + 1, k + 1), np.inf)
        if _solve(options, Heaps(np.empty(room, MOVE), *empty), network, noise):
            unmet = (np.abs(excess[:k]) > noise) & network.stuck.any()
            return Transport(network.offsets[:k] - network.offsets[k], unmet, network.stuck[:k])


@kernel
def _solve(options: Options, heaps: Heaps, net: Network, noise: float) -> bool:
    """Move weight until done. Returns False if the heaps fill up: call again with empty ones."""
    k, excess, count = len(net.passed), net.excess, 0
    for cluster in range(k):
        _link_to_sink(heaps, net, cluster, noise)
    for option in range(len(options.rows)):
        if options.amounts[option] > 0:
            count = _add_moves(options, heaps, count, option)
    while count + k * k <= len(heaps.moves):
        start, most, least = -1, noise, 0.0
        for node in range(k + 1):
            least = min(least, excess[node])
            if excess[node] > most and not net.stuck[node]:
                start, most = node, excess[node]
        if start < 0 or least >= -noise:
            return True
        end = _shortest_path(heaps.cheapest, net, start, noise)
        if end >= 0:
            count = _augment(options, heaps, net, count, start, end, noise)
        else:
            for node in range(k + 1):
                net.stuck[node] |= net.settled[node]
    return False


@subroutine
def _shortest_path(cheapest: Floats, net: Network, start: int, noise: float) -> int:
    """The nearest node that lacks weight, by Dijkstra's algorithm, or -1 if no path leads to one.

    The offsets are changed so that the path to it costs 0.
    """
    distance, offsets = net.distance, net.offsets
    for node in range(len(offsets)):
        distance[node], net.before[node], net.settled[node] = np.inf, -1, False
    a, nearest = start, 0.0
    while a >= 0 and net.excess[a] >= -noise:
        distance[a], net.settled[a] = nearest, True
        following, least = -1, np.inf
        for b in range(len(offsets)):
            if not net.settled[b]:
                length = nearest + max(0.0, cheapest[a, b] + offsets[b] - offsets[a])
                if length < distance[b]:
                    distance[b], net.before[b] = length, a
                if distance[b] < least:
                    following, least = b, distance[b]
        a, nearest = following, least
    for node in range(len(offsets)):
        if a >= 0 and net.settled[node]:
            offsets[node] += nearest - distance[node]
    return a


@subroutine
def _augment(
    options: Options, heaps: Heaps, net: Network, count: int, start: int, end: int, noise: float
) -> int:
    """Send as much as can go along the shortest path. Returns the new count of moves."""
    k, amount, b = len(net.passed), min(net.excess[start], -net.excess[end]), end
    while b != start:
        a = int(net.before[b])
        if a == k:
            amount = min(amount, net.passed[b] - net.low[b])
        elif b == k:
            amount = min(amount, net.high[a] - net.passed[a])
        else:
            amount = min(amount, options.amounts[heaps.moves[heaps.tops[a, b]].source])
        b = a
    net.excess[start] -= amount
    net.excess[end] += amount
    b = end
    while b != start:  # From the end backwards, so that no heap has changed when its top is read.
        a = int(net.before[b])
        if max(a, b) == k:
            net.passed[min(a, b)] += amount if b == k else -amount
            _link_to_sink(heaps, net, min(a, b), noise)
        else:
            move = heaps.moves[heaps.tops[a, b]]
            if not options.amounts[move.target]:
                count = _add_moves(options, heaps, count, move.target)
            options.amounts[move.target] += amount
            options.amounts[move.source] -= amount
            _drop_spent_moves(options, heaps, move.source)
        b = a
    return count


@inline
def _link_to_sink(heaps: Heaps, net: Network, cluster: int, noise: float) -> None:
    k, passed = len(net.passed), net.passed[cluster]
    heaps.cheapest[cluster, k] = 0.0 if net.high[cluster] - passed > noise else np.inf
    heaps.cheapest[k, cluster] = 0.0 if passed - net.low[cluster] > noise else np.inf


@inline
def _options_of_row(rows: Labels, option: int) -> range:
    """All the options of the row that has this one."""
    first, end = option, option + 1
    while first > 0 and rows[first - 1] == rows[option]:
        first -= 1
    while end < len(rows) and rows[end] == rows[option]:
        end += 1
    return range(first, end)


@subroutine
def _add_moves(options: Options, heaps: Heaps, count: int, source: int) -> int:
    """Add the moves from this option to the row's others. Returns the new count of moves."""
    a = options.clusters[source]
    for target in _options_of_row(options.rows, source):
        if target != source:
            move, b = heaps.moves[count], options.clusters[target]
            move.cost = options.costs[target] - options.costs[source]
            move.source, move.target, move.left, move.right = source, target, -1, -1
            heaps.tops[a, b] = _merged(heaps.moves, heaps.tops[a, b], count)
            heaps.cheapest[a, b] = min(heaps.cheapest[a, b], move.cost)
            count += 1
    return count


@inline
def _drop_spent_moves(options: Options, heaps: Heaps, source: int) -> None:
    """If this option has no weight left, take the moves from it off the tops of their heaps."""
    a, moves = options.clusters[source], heaps.moves
    for target in _options_of_row(options.rows, source):
        b = options.clusters[target]
        top = int(heaps.tops[a, b])
        while top >= 0 and not options.amounts[moves[top].source]:
            top = _merged(moves, moves[top].left, moves[top].right)
        heaps.tops[a, b], heaps.cheapest[a, b] = top, moves[top].cost if top >= 0 else np.inf


@inline
def _merged(moves: NDArray[Any], one: int, other: int) -> int:
    """Two skew heaps as one (Sleator and Tarjan, 1986)."""
    if one < 0 or (other >= 0 and moves[other].cost < moves[one].cost):
        one, other = other, one
    top = one
    while other >= 0:
        rest, moves[one].right = moves[one].right, moves[one].left
        if rest < 0 or moves[other].cost < moves[rest].cost:
            rest, other = other, rest
        moves[one].left = rest
        one = rest
    return top

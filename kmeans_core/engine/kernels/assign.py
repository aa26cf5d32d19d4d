"""The assignment step, for every metric: each row goes to its nearest centre.

Three filters make it cheap, and none changes the answer:

1. A row keeps its label until the centres have moved enough to close its lead over the second
   nearest (one bound per row, after Hamerly, 2010).
2. The rows that are due are screened in float32, a tile at a time.
3. Where the lead is within the screen's rounding error, float64 decides.
"""

import numpy as np

from kmeans_core.engine.kernels import Floats, Floats32, Labels
from kmeans_core.engine.kernels.compiler import inline, subroutine
from kmeans_core.engine.kernels.distances import PICKS, TIE, add_term, exact_costs, load_tile
from kmeans_core.engine.kernels.lanes import (
    LANES,
    Lanes,
    aligned,
    bitmask,
    broadcast,
    broadcast_piece,
    gather,
    item,
    load,
    maximum,
    minimum,
    muladd,
    prefetch,
    put,
    reduce_add,
    sqrt,
    store,
    trailing_zeros,
    where,
)
from kmeans_core.engine.kernels.state import (
    BATCH,
    FALL,
    GROUP,
    QUEUE,
    REASSIGNED,
    Inputs,
    Scratch,
    State,
    Status,
    Tallies,
)
from kmeans_core.engine.kernels.update import add_row

EPSILON = 2.0**-23  # twice float32's rounding error
ALL_DUE = 3e38  # no row's expiry is later
FAR = 1e18  # a distance that overflowed in the screen is at least this
TINY = 1e-18  # the most by which underflow can change a distance in the screen

# Where each queue starts in `Scratch.queues`
DUE, DOUBTFUL, MOVED, MOVED_TO, NEAREST = (queue * QUEUE for queue in range(5))


@subroutine
def assign(
    data: Inputs,
    state: State,
    tallies: Tallies,
    centers: Floats,
    status: Status,
    scratch: Scratch,
    chunk: int,
) -> int:
    """Assign one chunk of rows and tally those that moved. Returns the work done."""
    (n, d), k, queues = data.X.shape, len(centers), scratch.queues
    start = chunk * status.chunk_rows
    end = min(start + status.chunk_rows, n)
    tallies.chunks[chunk, FALL] = tallies.chunks[chunk, REASSIGNED] = 0.0
    work = end - start
    while start < end:
        start, due = _gather_due(state.expiry, np.float32(status.due), start, end, queues)
        moved, doubtful = _screen(data, state, status, scratch.singles, queues, due)
        if doubtful:
            moved = _decide_exactly(data.X, state, centers, status, scratch, doubtful, moved)
        _move_rows(data, state, tallies, centers, status.manhattan, queues, moved, chunk)
        work += (due + 4 * doubtful) * (k + 16) * (d + 2)
    return int(work)


@inline
def _gather_due(
    expiry: Floats32, due: np.float32, start: int, end: int, queues: Labels
) -> tuple[int, int]:
    """Queue a batch of due rows. Returns the row to go on from, and how many were queued."""
    count = 0
    while start < end and count < BATCH:
        expired = 0
        for lane in range(0, GROUP, LANES):
            expired |= bitmask(load(expiry, start + lane) <= due) << lane
        if expired == -1:
            for lane in range(GROUP):
                put(queues, DUE + count + lane, start + lane)
            count += GROUP
        else:
            while expired:
                put(queues, DUE + count, start + trailing_zeros(expired))
                expired &= expired - 1
                count += 1
        start += GROUP
    _pad(queues, DUE + count)
    return start, count


@inline
def _pad(queues: Labels, end: int) -> None:
    """Repeat the last row, so that the last tile is full."""
    last = item(queues, max(end - 1, 0))
    for lane in range(PICKS):
        put(queues, end + lane, last)


@inline
def _keep_two_best(
    costs: Lanes, j: int, label: Lanes, best: Lanes, second: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    return (
        where(costs < best, j, label),
        minimum(costs, best),
        minimum(maximum(costs, best), second),
    )


@inline
def _two_nearest(tile: Floats32, screen: Floats32, manhattan: bool) -> tuple[Lanes, Lanes, Lanes]:
    """The nearest centre, its distance and the next distance. Four centres share each load."""
    k, d = screen.shape
    label = zero = broadcast(np.float32(0))
    best = second = broadcast(np.float32(np.inf))
    for j in range(0, k, 4):
        a = b = c = e = zero
        for f in range(d):
            x, at = load(tile, f * LANES), j * d + f
            a = add_term(a, x - item(screen, at), manhattan)
            b = add_term(b, x - item(screen, at + d), manhattan)
            c = add_term(c, x - item(screen, at + 2 * d), manhattan)
            e = add_term(e, x - item(screen, at + 3 * d), manhattan)
        label, best, second = _keep_two_best(a, j, label, best, second)
        label, best, second = _keep_two_best(b, j + 1, label, best, second)
        label, best, second = _keep_two_best(c, j + 2, label, best, second)
        label, best, second = _keep_two_best(e, j + 3, label, best, second)
    return (label, best, second) if manhattan else (label, sqrt(best), sqrt(second))


@subroutine
def _screen(
    data: Inputs, state: State, status: Status, buffer: Floats32, queues: Labels, count: int
) -> tuple[int, int]:
    """Queue the due rows that surely move, and those in doubt. Returns how many of each."""
    tile, d = aligned(buffer), data.X.shape[1]
    # Rounding shifts a row and a centre in proportion to their distance from the origin, and
    # the sum over the columns adds an error in proportion to the distance itself.
    relative, absolute = (d + 8) * EPSILON, 4 * EPSILON * status.reach + TINY
    moved = doubtful = 0
    for at in range(0, count, LANES):
        for lane in range(at + LANES, at + 2 * LANES, 2):
            prefetch(state.labels, item(queues, DUE + lane))
        load_tile(tile, data.X, queues[DUE + at :], state.origin)
        label, best, second = _two_nearest(tile, state.screen, status.manhattan)
        lead = minimum(second, FAR) * (1 - relative) - muladd(best, 1 + relative, absolute)
        sure = bitmask(0.0 < lead)  # noqa: SIM300 (lanes have no ">")
        store(tile, 0, minimum(maximum(lead + status.drift, 0.0), ALL_DUE) * (1 - 2 * EPSILON))
        store(queues, NEAREST, label)
        first = item(queues, DUE + at)
        if item(queues, DUE + at + LANES - 1) == first + LANES - 1 and at + LANES <= count:
            store(state.expiry, first, load(tile, 0))
            before = load(state.labels, first)
        else:
            for lane in range(LANES):
                put(state.expiry, item(queues, DUE + at + lane), item(tile, lane))
            before = gather(state.labels, queues, DUE + at)
        moving_or_doubtful = (bitmask(label != before) | ~sure) & (
            (1 << min(LANES, count - at)) - 1
        )
        while moving_or_doubtful:
            lane = trailing_zeros(moving_or_doubtful)
            moving_or_doubtful &= moving_or_doubtful - 1
            if sure >> lane & 1:
                put(queues, MOVED + moved, item(queues, DUE + at + lane))
                put(queues, MOVED_TO + moved, item(queues, NEAREST + lane))
                prefetch(data.weights, item(queues, MOVED + moved))
                moved += 1
            else:
                put(queues, DOUBTFUL + doubtful, item(queues, DUE + at + lane))
                doubtful += 1
    return moved, doubtful


@subroutine
def _decide_exactly(
    X: Floats,
    state: State,
    centers: Floats,
    status: Status,
    scratch: Scratch,
    count: int,
    moved: int,
) -> int:
    """Decide the doubtful rows in float64, and queue those that move. The lower label wins ties."""
    tile, queues = aligned(scratch.doubles), scratch.queues
    _pad(queues, DOUBTFUL + count)
    for at in range(0, count, LANES):
        load_tile(tile, X, queues[DOUBTFUL + at :], None)
        label, best = broadcast(0.0), broadcast(np.inf)
        for j in range(len(centers) - 1, -1, -1):
            costs = exact_costs(tile, centers, j, status.manhattan, False)
            best = minimum(costs, best)
            label = where(costs <= best + best * TIE, j, label)
        store(queues, NEAREST, label)
        for lane in range(min(LANES, count - at)):
            i, j = item(queues, DOUBTFUL + at + lane), item(queues, NEAREST + lane)
            put(state.expiry, i, 0.0)
            put(queues, MOVED + moved, i)
            put(queues, MOVED_TO + moved, j)
            moved += item(state.labels, i) != j
    return moved


@subroutine
def _move_rows(
    data: Inputs,
    state: State,
    tallies: Tallies,
    centers: Floats,
    manhattan: bool,
    queues: Labels,
    count: int,
    chunk: int,
) -> None:
    """Give the queued rows their new labels, and bring the chunk's tallies up to date."""
    sums, k = tallies.sums, len(centers)
    rise, reassigned = broadcast_piece(0.0), 0.0
    for at in range(count):
        i, new = item(queues, MOVED + at), item(queues, MOVED_TO + at)
        old, weight = item(state.labels, i), item(data.weights, i)
        put(state.labels, i, new)
        reassigned += weight
        if not weight > 0:
            continue
        for side in range(2 if old >= 0 else 1):  # Join the new cluster, then leave the old.
            j, sign = (old, -1) if side else (new, 1)
            slot = chunk * k + j
            put(tallies.members, 2 * slot, item(tallies.members, 2 * slot) + sign)
            put(tallies.members, 2 * slot + 1, 1)
            tally = slot * sums.shape[2]
            rise += add_row(
                sums, tally, data.X, i, sign * weight, centers, state.pivots, j, manhattan
            )
    tallies.chunks[chunk, FALL] -= reduce_add(rise)
    tallies.chunks[chunk, REASSIGNED] += reassigned

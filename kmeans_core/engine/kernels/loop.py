"""Lloyd's algorithm: assign every row, move every centre, repeat."""

import math

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.kernels import Floats, Labels
from kmeans_core.engine.kernels.assign import ALL_DUE, EPSILON, assign
from kmeans_core.engine.kernels.compiler import inline, kernel, subroutine
from kmeans_core.engine.kernels.lanes import item, put
from kmeans_core.engine.kernels.state import (
    DONE,
    FALL,
    GAIN,
    REASSIGNED,
    ROUND,
    SIZE,
    STOPPED,
    Counters,
    History,
    Inputs,
    Sizes,
    State,
    Status,
    Tallies,
    atomic_add,
    atomic_load,
    claim,
    unpack,
    wait_for,
)
from kmeans_core.engine.kernels.update import SUMS, read_sum, tally_index, update

# Why `iterate` returns. After the first four the run is over; after the rest it is called again.
SETTLED, TOL, MAX_ITER, CYCLE, PAUSED, EMPTY, COST_UNSURE, HISTORY_FULL, GO_ON = range(9)

WORK_PER_CALL = 600_000_000  # the work between two pauses: some tens of milliseconds


@kernel
def begin(
    memory: Floats,
    labels: Labels,
    sizes: Sizes,
    statuses: NDArray[np.void],
    start: Floats,
    options: tuple[bool, bool, bool, bool, int, float, float, int],
) -> None:
    """Set up zeroed memory for a run from `start`. `options` are the first fields of STATUS."""
    state, tallies, _, _ = unpack(memory, labels, sizes, 0)
    status = statuses[0]
    status.manhattan, status.cosine, status.median, status.may_cycle = options[:4]
    status.max_iter, status.tol, status.momentum, status.chunk_rows = options[4:]
    for i in range(len(labels)):
        put(labels, i, -1)
        put(state.expiry, i, 0.0 if i < sizes[0] else np.inf)
    for at in range(start.size, state.screen.size):
        put(state.screen, at, np.inf)
    for j in range(len(start)):
        _start_at(state, start, j)
    _prepare_screen(state, tallies, start, status)


@inline
def _start_at(state: State, centers: Floats, j: int) -> None:
    for f in range(centers.shape[1]):
        state.pivots[j, f] = state.targets[j, f] = centers[j, f]


@kernel
def read_sizes_and_ties(
    memory: Floats, labels: Labels, sizes: Sizes, weights: Floats, tied: Labels
) -> int:
    """Fill in each cluster's weight, and list in `tied` the rows that were too close for float32.

    Returns the number of rows listed.
    """
    state, tallies, _, _ = unpack(memory, labels, sizes, 0)
    n, d, k, chunks, length, _ = sizes
    for j in range(k):
        weights[j] = 0.0
        for chunk in range(chunks + 1):
            weights[j] += read_sum(tallies.sums, (chunk * k + j) * length + tally_index(SUMS, d, d))
    count = 0
    for i in range(n):
        put(tied, count, i)
        count += item(state.expiry, i) == 0
    return count


@kernel
def iterate(
    memory: Floats,
    labels: Labels,
    sizes: Sizes,
    statuses: NDArray[np.void],
    X: Floats,
    weights: Floats,
    order: Labels,
    averaged: NDArray[np.bool_],
    path: Floats,
    changes: Floats,
    counters: Counters,
    thread: int,
    threads: int,
) -> int:
    """Odd rounds assign the rows and even rounds update the centres, until there is an outcome.

    A job is a chunk of rows, or one centre. Thread 0 leads: it alone decides,
    between rounds, whether to go on.
    """
    state, tallies, scratch, _ = unpack(memory, labels, sizes, thread)
    data, history = Inputs(X, weights, order, averaged), History(path, changes)
    status, now, budget = statuses[0], 0, WORK_PER_CALL if thread == 0 else 2**62
    if thread == 0 and not atomic_load(counters, ROUND):
        atomic_add(counters, ROUND, 1)
    while True:
        wait_for(counters, ROUND, now + 1)
        now = atomic_load(counters, ROUND)
        assigning = now % 2
        jobs = len(tallies.chunks) if assigning else len(tallies.clusters)
        for turn in range(jobs):
            if budget < 0 or atomic_load(counters, STOPPED):
                return PAUSED
            job = (thread * jobs // threads + turn) % jobs
            if claim(counters, job, now):
                centers = history.centers[status.steps]
                if assigning:
                    budget -= assign(data, state, tallies, centers, status, scratch, job)
                else:
                    moved = history.centers[status.steps + 1]
                    budget -= update(data, state, tallies, centers, moved, status, job)
                atomic_add(counters, DONE, 1)
        if thread == 0:
            wait_for(counters, DONE, jobs)
            if assigning:
                outcome = _after_assigning(tallies, history, status)
            else:
                outcome = _after_updating(state, tallies, history, status)
            if outcome != GO_ON:
                return outcome
            atomic_add(counters, DONE, -jobs)
            atomic_add(counters, ROUND, 1)


@subroutine
def _after_assigning(tallies: Tallies, history: History, status: Status) -> int:
    """Record the step, and decide whether it is the last."""
    now = status.steps
    if status.counted <= now:
        status.counted += 1
        _record(tallies, history, status)
    fall, reassigned = history.changes[now, FALL], history.changes[now, REASSIGNED]
    if now and not reassigned and not status.streak and not status.empty:
        return SETTLED
    if status.may_cycle and not status.momentum:
        for earlier in range(now):
            if _same(history.centers[earlier], history.centers[now]):
                return CYCLE
    if status.tol and status.cost < 1e-6 * status.peak_cost:
        return COST_UNSURE
    if now and not status.empty and 0 <= fall < status.tol * (status.cost + fall):
        return TOL
    if now >= status.max_iter:
        return MAX_ITER
    if now + 1 == len(history.centers):
        return HISTORY_FULL
    status.streak = status.streak + 1 if status.momentum and reassigned and fall > 0 else 0
    return GO_ON


@inline
def _record(tallies: Tallies, history: History, status: Status) -> None:
    """Add up the step's fall in cost and its reassigned weight, and note any empty cluster."""
    members, chunks = tallies.members, len(tallies.chunks)
    fall = reassigned = 0.0
    status.empty = status.reseeded = False
    for chunk in range(chunks):
        fall += tallies.chunks[chunk, FALL]
        reassigned += tallies.chunks[chunk, REASSIGNED]
    for j in range(len(tallies.clusters)):
        fall += tallies.clusters[j, GAIN]
        count = 0
        for chunk in range(chunks):
            count += members[chunk, j, 0]
        status.empty |= count == 0
    history.changes[status.steps, FALL] = fall
    history.changes[status.steps, REASSIGNED] = reassigned
    status.cost -= fall
    status.peak_cost = max(status.peak_cost, status.cost)


@subroutine
def _after_updating(state: State, tallies: Tallies, history: History, status: Status) -> int:
    """Make the new centres current, unless they are the old ones."""
    old, new = history.centers[status.steps], history.centers[status.steps + 1]
    if status.empty:
        if not status.reseeded:
            return EMPTY
        for j in range(len(new)):
            if not tallies.clusters[j, SIZE]:
                _start_at(state, new, j)
    if _same(old, new):
        return SETTLED
    longest = second = 0.0
    for j in range(len(new)):
        move = _distance(old[j], new[j], status.manhattan)
        longest, second = max(longest, move), max(second, min(longest, move))
    status.steps += 1
    # A row's lead shrinks by at most its own centre's move plus one other's.
    status.drift += (longest + second) * (1 + EPSILON)
    status.due = min(status.drift * (1 + EPSILON) + 1e-37, ALL_DUE)
    if longest < 1e-6 * status.drift:  # float32 would lose moves this small, so reset the bounds.
        status.drift, status.due = 0.0, ALL_DUE
    _prepare_screen(state, tallies, new, status)
    return GO_ON


@subroutine
def _prepare_screen(state: State, tallies: Tallies, centers: Floats, status: Status) -> None:
    """Copy the centres to the float32 screen, with the largest cluster's centre as the origin."""
    (k, d), largest = centers.shape, 0
    for j in range(k):
        if tallies.clusters[j, SIZE] > tallies.clusters[largest, SIZE]:
            largest = j
    status.reach = 0.0
    for j in range(k):
        status.reach = max(status.reach, _distance(centers[j], centers[largest], status.manhattan))
        for f in range(d):
            state.screen[j, f] = centers[j, f] - centers[largest, f]
    for f in range(d):
        state.origin[f] = centers[largest, f]


@inline
def _distance(a: Floats, b: Floats, manhattan: bool) -> float:
    cost = 0.0
    for f in range(len(a)):
        difference = item(a, f) - item(b, f)
        cost += abs(difference) if manhattan else difference * difference
    return cost if manhattan else math.sqrt(cost)


@inline
def _same(a: Floats, b: Floats) -> bool:
    at = 0
    while at < a.size and item(a, at) == item(b, at):
        at += 1
    return at == a.size

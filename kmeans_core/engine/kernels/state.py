"""The state of one run of Lloyd's algorithm, and how threads share its rounds.

A round can take ten microseconds, less than it takes to wake a thread, so threads spin on atomic
counters instead of sleeping. A round is a number of jobs. Any thread may claim any job, and no
result depends on who did, so the leading thread can finish even if no other thread starts.
"""

import os
import platform
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from kmeans_core.engine.kernels import Floats, Floats32, Labels
from kmeans_core.engine.kernels.compiler import inline, kernel
from kmeans_core.engine.kernels.lanes import LANES, Code, primitive, view

Counters = NDArray[np.int64]

GROUP = 64  # rows whose bounds are tested at once
BATCH = 512  # rows that are assigned before the tallies are brought up to date
QUEUE = BATCH + GROUP + 2 * LANES  # room for a batch, and for padding its last tile

STATUS = np.dtype(
    [
        # What was asked for
        ("manhattan", "?"),
        ("cosine", "?"),
        ("median", "?"),
        ("may_cycle", "?"),  # A centre that does not minimise the cost can raise it.
        ("max_iter", "i8"),
        ("tol", "f8"),
        ("momentum", "f8"),
        ("chunk_rows", "i8"),
        # How far the run is
        ("steps", "i8"),  # updates made
        ("counted", "i8"),  # steps whose fall is part of `cost`
        ("cost", "f8"),
        ("peak_cost", "f8"),  # the highest `cost` since it was last computed exactly
        ("empty", "?"),  # a cluster has no rows
        ("reseeded", "?"),  # the caller has given each empty cluster a new centre
        ("streak", "i8"),  # steps for which momentum has built up
        # For skipping and screening rows
        ("drift", "f8"),  # no row's lead has shrunk by more than this since the start
        ("due", "f8"),  # rows whose expiry is at most this are looked at again
        ("reach", "f8"),  # the farthest centre's distance from `origin`
    ],
    align=True,
)

# The columns of `History.changes` and `Tallies.chunks`
FALL, REASSIGNED = 0, 1
# The columns of `Tallies.clusters`
SIZE, PEAK_SIZE, GAIN = 0, 1, 2
# Positions in `Counters`, a cache line apart. From CLAIMS on: each job's last claimed round.
ROUND, STOPPED, DONE, CLAIMS = 0, 8, 16, 24
SPINS = 3000  # reads of a counter before a waiting thread starts to sleep between them


class Inputs(NamedTuple):
    X: Floats
    weights: Floats
    order: Labels  # (d, n) as `ScaledRows.sorted_order` where the run has pivots, else empty
    averaged: NDArray[np.bool_]  # (d,) the columns that use a mean in a median run; or empty


class State(NamedTuple):
    """The rows' labels and bounds, and the working copies of the centres."""

    labels: Labels  # -1 before the first pass
    expiry: Floats32  # the drift up to which each row is sure to keep its label
    screen: Floats32  # the centres less `origin`, padded to a multiple of four with infinity
    origin: Floats  # a point within the data
    pivots: Floats  # (k, d): each cluster tallies its weight below and above these values
    targets: Floats  # (k, d): the last means or medians


class Tallies(NamedTuple):
    """Each chunk's changes to the sums. The update adds them to the totals, in `sums[-1]`."""

    sums: Floats  # (chunks + 1, k, tally_size)
    members: NDArray[np.int64]  # (chunks, k, 2): rows with weight; whether `sums` changed
    chunks: Floats  # (chunks, 8)
    clusters: Floats  # (k, 8)


class History(NamedTuple):
    centers: Floats  # (capacity, k, d)
    changes: Floats  # (capacity, 2)


class Scratch(NamedTuple):
    """The working memory of one thread."""

    singles: Floats32
    doubles: Floats
    queues: Labels  # five, each of length QUEUE


Status = Any  # one record of type STATUS
Sizes = tuple[int, int, int, int, int, int]  # n, d, k, chunks, a tally's size and a tile's


@inline
def _next_array(memory: Floats, at: int, shape: Any, like: Any) -> tuple[Any, int]:
    """An array at offset `at` in memory, and the next free offset, a cache line past its end."""
    array = view(memory, at, shape, like)
    return array, at + array.nbytes // 8 + 9


@inline
def unpack(
    memory: Floats, labels: Labels, sizes: Sizes, thread: int
) -> tuple[State, Tallies, Scratch, int]:
    """The arrays that share a run's memory, and the offset at which this thread's scratch ends.

    Allocating and passing them one by one from Python would take longer than a small run.
    """
    _, d, k, count, tally, tile = sizes
    expiry, at = _next_array(memory, 0, labels.shape, np.float32(0))
    screen, at = _next_array(memory, at, ((k + 3) // 4 * 4, d), np.float32(0))
    origin, at = _next_array(memory, at, (d,), 0.0)
    pivots, at = _next_array(memory, at, (k, d), 0.0)
    targets, at = _next_array(memory, at, (k, d), 0.0)
    sums, at = _next_array(memory, at, (count + 1, k, tally), 0.0)
    members, at = _next_array(memory, at, (count, k, 2), np.int64(0))
    chunks, at = _next_array(memory, at, (count, 8), 0.0)
    clusters, at = _next_array(memory, at, (k, 8), 0.0)
    for _ in range(thread + 1):
        singles, at = _next_array(memory, at, (tile,), np.float32(0))
        doubles, at = _next_array(memory, at, (tile,), 0.0)
        queues, at = _next_array(memory, at, (5 * QUEUE,), np.int32(0))
    state = State(labels, expiry, screen, origin, pivots, targets)
    return state, Tallies(sums, members, chunks, clusters), Scratch(singles, doubles, queues), at


@kernel
def memory_size(any_array: Floats, labels: Labels, sizes: Sizes, threads: int) -> int:
    """How many floats `unpack` lays out. It reads and writes none."""
    return unpack(any_array, labels, sizes, threads - 1)[3]


@primitive(lambda counters, at: types.int64)
def atomic_load(code: Code) -> Any:
    """atomic_load(counters, at): read with acquire ordering, so earlier writes are visible."""
    return code.builder.load_atomic(code.address(0), "acquire", 8)


@primitive(lambda counters, at, amount: types.int64)
def atomic_add(code: Code) -> Any:
    """atomic_add(counters, at, amount): add in one indivisible step; returns the old value."""
    return code.builder.atomic_rmw("add", code.address(0), code.whole(2), "acq_rel")


@primitive(lambda counters, at, value: types.int64)
def _atomic_max(code: Code) -> Any:
    """_atomic_max(counters, at, value): keep the larger, indivisibly; returns the old value."""
    return code.builder.atomic_rmw("max", code.address(0), code.whole(2), "acq_rel")


@primitive(lambda: types.none)
def _pause(code: Code) -> Any:
    """Leave the core to its other hardware thread for some tens of nanoseconds."""
    if platform.machine().lower() in ("x86_64", "amd64"):
        code.call("x86.sse2.pause", ir.VoidType())
    return code.context.get_dummy_value()


# Windows has no sleep this short, but Sleep(0) yields the rest of the time slice.
_sleep = types.ExternalFunction("Sleep" if os.name == "nt" else "usleep", types.void(types.uint32))
_SLEEP_MICROSECONDS = 0 if os.name == "nt" else 1


@inline
def claim(counters: Counters, job: int, now: int) -> bool:
    """Whether this thread is the first to ask for the job in this round."""
    return bool(
        atomic_load(counters, CLAIMS + job) < now and _atomic_max(counters, CLAIMS + job, now) < now
    )


@inline
def wait_for(counters: Counters, at: int, value: int) -> None:
    """Wait for a counter to reach `value`, or for a stop. A long wait sleeps to free the core."""
    spins = 0
    while atomic_load(counters, at) < value and not atomic_load(counters, STOPPED):
        spins += 1
        if spins < SPINS:
            _pause()
        else:
            _sleep(_SLEEP_MICROSECONDS)

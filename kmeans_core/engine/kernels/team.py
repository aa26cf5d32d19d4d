"""Threads that share the rounds of one compiled loop.

A round can take ten microseconds, less than it takes to wake a thread, so helpers watch a board
of counters instead of sleeping. A round is a number of jobs. Any thread may claim any job, and no
result depends on who did, so the leader never needs a helper to turn up.
"""

import os
import platform
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from kmeans_core.engine.kernels.compiling import inline
from kmeans_core.engine.kernels.lanes import Code, primitive

Board = NDArray[np.int64]

# Places on the board, a cache line apart. After them comes the last round that claimed each job.
ROUND, DISMISSED, DONE, CLAIMS = 0, 8, 16, 24
PATIENCE = 3000  # looks at the board before a thread starts to sleep between them


def new_board(jobs: int) -> Board:
    return np.zeros(CLAIMS + jobs, np.int64)


@primitive(lambda board, at: types.int64)
def peek(code: Code) -> Any:
    """peek(board, at): the counter, and with it all that its writer had written before."""
    return code.builder.load_atomic(code.address(0), "acquire", 8)


@primitive(lambda board, at, amount: types.int64)
def increase(code: Code) -> Any:
    """increase(board, at, amount): add in one indivisible step; returns the old value."""
    return code.builder.atomic_rmw("add", code.address(0), code.whole(2), "acq_rel")


@primitive(lambda board, at, value: types.int64)
def _raise_to(code: Code) -> Any:
    """_raise_to(board, at, value): keep the larger, indivisibly; returns the old value."""
    return code.builder.atomic_rmw("max", code.address(0), code.whole(2), "acq_rel")


@primitive(lambda: types.none)
def _pause(code: Code) -> Any:
    """Leave the core to its other hardware thread for some tens of nanoseconds."""
    if platform.machine().lower() in ("x86_64", "amd64"):
        code.call("x86.sse2.pause", ir.VoidType())
    return code.context.get_dummy_value()


# Windows has no sleep this short, but can pass the rest of a turn on.
_sleep = types.ExternalFunction("Sleep" if os.name == "nt" else "usleep", types.void(types.uint32))
_NAP = 0 if os.name == "nt" else 1


@inline
def claim(board: Board, job: int, now: int) -> bool:
    """Whether this thread is the first to ask for the job in this round."""
    return bool(peek(board, CLAIMS + job) < now and _raise_to(board, CLAIMS + job, now) < now)


@inline
def wait_for(board: Board, at: int, value: int) -> None:
    """Until a counter reaches `value`. A long wait sleeps: its cause may need this core."""
    looks = 0
    while peek(board, at) < value and not peek(board, DISMISSED):
        looks += 1
        if looks < PATIENCE:
            _pause()
        else:
            _sleep(_NAP)

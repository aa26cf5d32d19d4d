"""All that one run of Lloyd's algorithm keeps, in the form that kernels take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.kernels.lanes import LANES
from kmeans_core.engine.options import Floats, Labels

Singles = NDArray[np.float32]

GROUP = 64  # rows whose bounds are tested at once
BATCH = 512  # rows that are assigned before the tallies are brought up to date
QUEUE = BATCH + GROUP + 2 * LANES  # room for a batch, and for filling up its last tile

STATUS = np.dtype(
    [
        # What was asked for
        ("manhattan", "?"),
        ("cosine", "?"),
        ("median", "?"),
        ("max_iter", "i8"),
        ("tol", "f8"),
        ("momentum", "f8"),
        ("chunk_rows", "i8"),
        # How far the run is
        ("steps", "i8"),  # updates made
        ("counted", "i8"),  # steps whose fall is part of `cost`
        ("cost", "f8"),
        ("peak_cost", "f8"),  # since the last exact count
        ("empty", "?"),  # a cluster has no rows
        ("streak", "i8"),  # steps for which momentum has built up
        # For skipping and screening rows
        ("drift", "f8"),  # no row's lead has shrunk by more than this since the start
        ("due", "f8"),  # rows whose expiry is at most this are looked at again
        ("reach", "f8"),  # the farthest centre's distance from `origin`
    ],
    align=True,
)

# The columns of `Trace.steps` and `Tallies.chunks`
FALL, REASSIGNED = 0, 1
# The columns of `Tallies.clusters`
SIZE, PEAK_SIZE, GAIN = 0, 1, 2


class Inputs(NamedTuple):
    X: Floats
    weights: Floats
    order: Labels  # (d, n) as `Rows.order` where the run has pivots, else empty


class Places(NamedTuple):
    """Where the rows and the centres are."""

    labels: Labels  # -1 before the first pass
    expiry: Singles  # the drift up to which each row is sure to keep its label
    screen: Singles  # the centres less `origin`, padded to a multiple of four with infinity
    origin: Floats  # a point within the data
    pivots: Floats  # (k, d): each cluster tallies its weight below and above these values
    targets: Floats  # (k, d): the last means or medians


class Tallies(NamedTuple):
    """Each chunk of rows notes its own changes, which the update adds to the totals, last."""

    sums: Floats  # (chunks + 1, k, tally_size)
    members: NDArray[np.int64]  # (chunks, k, 2): rows with weight; whether `sums` changed
    chunks: Floats  # (chunks, 8)
    clusters: Floats  # (k, 8)


class Trace(NamedTuple):
    centers: Floats  # (capacity, k, d)
    steps: Floats  # (capacity, 2)


class Scratch(NamedTuple):
    """One thread's own."""

    singles: Singles
    doubles: Floats
    queues: Labels  # five, each of length QUEUE


Status = Any  # one record of type STATUS

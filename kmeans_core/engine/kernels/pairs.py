"""Mean distances between rows and whole clusters, for the silhouette."""

import numpy as np
from numpy.typing import NDArray

from kmeans_core.engine.kernels.compiling import reordering_kernel
from kmeans_core.engine.kernels.state import Singles
from kmeans_core.engine.options import Floats

Positions = NDArray[np.intp]

TILE = 512  # members measured at a time, so that they stay in the cache
UNROLL = 4  # columns added in one pass over a tile


@reordering_kernel
def mean_distances(
    rows: Floats,
    codes: Positions,
    columns: Singles,
    shares: Singles,
    anchors: Floats,
    bounds: Positions,
    manhattan: bool,
    offsets: Singles,
    tile: Singles,
    sums: Singles,
    means: Floats,
    own: Floats,
    other: Floats,
) -> None:
    """Fill `own` and `other`: each row's mean distance to its cluster and to the nearest other."""
    for code in range(len(anchors)):
        if bounds[code] == bounds[code + 1]:
            continue
        for i in range(len(rows)):
            means[i] = 0.0
            for f in range(rows.shape[1]):
                offsets[i, f] = rows[i, f] - anchors[code, f]
        for start in range(bounds[code], bounds[code + 1], TILE):
            count = min(TILE, bounds[code + 1] - start)
            weights = shares[start : start + count]
            for f in range(len(columns)):
                source = columns[f, start : start + count]
                for j in range(count):
                    tile[f, j] = source[j]
            for i in range(len(rows)):
                for block in range(len(columns) // UNROLL):
                    f = block * UNROLL
                    p, q = offsets[i, f], offsets[i, f + 1]
                    r, s = offsets[i, f + 2], offsets[i, f + 3]
                    for j in range(count):
                        a, b = tile[f, j] - p, tile[f + 1, j] - q
                        c, d = tile[f + 2, j] - r, tile[f + 3, j] - s
                        if manhattan:
                            sums[j] += abs(a) + abs(b) + abs(c) + abs(d)
                        else:
                            sums[j] += a * a + b * b + c * c + d * d
                total = np.float32(0)
                for j in range(count):
                    total += weights[j] * (sums[j] if manhattan else np.sqrt(sums[j]))
                    sums[j] = 0
                means[i] += total
        for i in range(len(rows)):
            if codes[i] == code:
                own[i] = means[i]
            else:
                other[i] = min(other[i], means[i])

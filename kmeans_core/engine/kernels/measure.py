"""Each row's distance to its own centre."""

from kmeans_core.engine.kernels.compiling import kernel
from kmeans_core.engine.kernels.lanes import (
    LANES,
    aligned,
    broadcast,
    item,
    load,
    masked_load,
    put,
    reduce_add,
    sqrt,
    store,
)
from kmeans_core.engine.kernels.tiles import PICKS, fill, fill_from, term
from kmeans_core.engine.options import Floats, Labels


@kernel
def measure_span(
    X: Floats,
    weights: Floats,
    start: int,
    end: int,
    centers: Floats,
    labels: Labels,
    manhattan: bool,
    distances: Floats,
    center_buffer: Floats,
    buffer: Floats,
    picks: Labels,
) -> float:
    tile, own, cost = aligned(buffer), aligned(center_buffer), broadcast(0.0)
    for at in range(start, end, LANES):
        fill_from(tile, X, picks, at, end)
        for lane in range(PICKS):
            put(picks, lane, item(labels, item(picks, lane)))
        fill(own, centers, picks, None)
        costs = broadcast(0.0)
        for f in range(X.shape[1]):
            costs += term(load(tile, f * LANES) - load(own, f * LANES), manhattan)
        store(distances, at, costs if manhattan else sqrt(costs))
        cost += costs * masked_load(weights, at, end - at, 0.0)
    return float(reduce_add(cost))

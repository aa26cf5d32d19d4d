"""A cluster's running sums, which change only when a row joins or leaves.

Each sum is kept as two floats, a high part and the rounding errors that it has left out (Knuth's
two-sum). So a mean is right to the last bit whatever rows have passed through, far from zero too.

A tally is a row of pieces, each PIECE high parts and then their PIECE low parts. Its first plane
sums weight * cell for each column, then the weight itself. In a run with pivots, two more planes
sum the weight of the members below and above the pivot in each column.
"""

from kmeans_core.engine.kernels.compiling import inline, subroutine
from kmeans_core.engine.kernels.lanes import (
    PIECE,
    Lanes,
    broadcast_piece,
    fma,
    item,
    load_piece,
    masked_load_piece,
    store,
    where,
)
from kmeans_core.engine.kernels.tiles import term
from kmeans_core.engine.options import Floats

SUMS, BELOW, ABOVE = 0, 1, 2


def tally_size(columns: int, pivots: bool) -> int:
    """The weighted sums, the weight, and with pivots the weights below and above them."""
    return 2 * PIECE * (columns // PIECE + 1) * (3 if pivots else 1)


@inline
def place(plane: int, f: int, d: int) -> int:
    """Where in a tally the high part for column f is."""
    return 2 * PIECE * (plane * (d // PIECE + 1) + f // PIECE) + f % PIECE


@inline
def add(sums: Floats, at: int, value: Lanes, error: Lanes) -> None:
    old = load_piece(sums, at)
    new = old + value
    taken = new - old
    lost = (old - (new - taken)) + (value - taken)
    store(sums, at, new)
    store(sums, at + PIECE, load_piece(sums, at + PIECE) + (lost + error))


@inline
def enter(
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
    """Enter row i in cluster j's tally, or at a negative weight take it out. Gives its cost."""
    d = X.shape[1]
    plane = 2 * PIECE * (d // PIECE + 1)
    cost = nothing = broadcast_piece(0.0)
    for piece in range(d // PIECE + 1):
        f, at = piece * PIECE, tally + piece * 2 * PIECE
        x = masked_load_piece(X, i * d + f, d - f, 1.0)
        cost += term(x - masked_load_piece(centers, j * d + f, d - f, 1.0), manhattan)
        product = x * weight
        add(sums, at, product, fma(x, weight, 0.0 - product))
        if sums.shape[2] > plane:
            pivot = masked_load_piece(pivots, j * d + f, d - f, 1.0)
            add(sums, at + BELOW * plane, where(x < pivot, weight, 0.0), nothing)
            add(sums, at + ABOVE * plane, where(pivot < x, weight, 0.0), nothing)
    return cost * weight


@subroutine
def merge(sums: Floats, source: int, target: int) -> None:
    """Move one tally into another."""
    nothing = broadcast_piece(0.0)
    for piece in range(sums.shape[2] // (2 * PIECE)):
        at = piece * 2 * PIECE
        add(sums, target + at, load_piece(sums, source + at), load_piece(sums, source + at + PIECE))
        store(sums, source + at, nothing)
        store(sums, source + at + PIECE, nothing)


@inline
def read(sums: Floats, at: int) -> float:
    return float(item(sums, at) + item(sums, at + PIECE))


@inline
def pull(sums: Floats, tally: int, f: int, d: int, value: float) -> float:
    """The sum of weight * (cell - value) over the members, without cancellation."""
    cells, weight = tally + place(SUMS, f, d), tally + place(SUMS, d, d)
    high = fma(-value, item(sums, weight), item(sums, cells))
    return float(high + (item(sums, cells + PIECE) - value * item(sums, weight + PIECE)))

"""Principal components, for pictures and for searching wide tables in fewer columns."""

import numpy as np

from kmeans_core.engine.options import Floats

EXACT_SIDE = 400  # Up to here a full eigendecomposition is as quick as the iteration.
SPARE_AXES = 16  # Halko, Martinsson and Tropp (2011) advise ten or so.


def principal_axes(
    X: Floats, weights: Floats, count: int, passes: int = 2
) -> tuple[Floats, Floats, Floats]:
    """The mean (d), up to `count` axes (d, count), and the share of the variance along each.

    Where X is both long and wide the axes are estimates, which more `passes` make closer.
    """
    mean = np.average(X, axis=0, weights=weights)
    centred = X - mean
    centred *= np.sqrt(weights / weights.sum())[:, None]
    centred /= max(centred.max(), -centred.min()) or 1.0
    variances, axes = _leading(centred, count, passes)
    # An axis's sign is arbitrary: let its strongest column rise along it.
    strongest = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
    return mean, axes * np.sign(strongest), variances / (np.vdot(centred, centred) or 1.0)


def _leading(A: Floats, count: int, passes: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of AᵀA, and their vectors as columns."""
    if A.shape[1] <= max(EXACT_SIDE, count + SPARE_AXES):
        values, vectors = np.linalg.eigh(A.T @ A)
        return values[::-1][:count].clip(min=0), vectors[:, ::-1][:, :count]
    if len(A) <= EXACT_SIDE:  # AAᵀ has the same eigenvalues, and is the smaller.
        basis = np.linalg.qr(A.T @ _leading(A.T, count, passes)[1])[0]
    else:  # Subspace iteration, from blends of the rows: the order of the columns has no part.
        blends = np.random.default_rng(0).normal(size=(len(A), count + SPARE_AXES))
        basis = np.linalg.qr(A.T @ blends)[0]
        for _ in range(passes):
            basis = np.linalg.qr(A.T @ (A @ basis))[0]
    values, vectors = _leading(A @ basis, count, passes)
    return values, basis @ vectors

"""Statistics in which a weight counts as that many copies of its row, and blanks are skipped."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.signedinteger]


def present(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The values that count, with their weights."""
    counts = ~np.isnan(values) & (weights > 0)
    return (values, weights) if counts.all() else (values[counts], weights[counts])


def moments(values: Floats, weights: Floats) -> tuple[float, float]:
    """The mean and the standard deviation; both are 0 when there are no values."""
    values, weights = present(values, weights)
    if not len(values):
        return 0.0, 0.0
    low, high = values.min(), values.max()
    if low == high:
        return float(low), 0.0
    # In units of the range, squares can neither overflow nor vanish.
    unit = high / 2 - low / 2
    relative = values - (low / 2 + high / 2)
    relative /= unit
    total = weights.sum()
    shift = np.einsum("i,i", relative, weights) / total
    relative -= shift
    variance = np.einsum("i,i,i", relative, relative, weights) / total
    return float(low / 2 + high / 2 + shift * unit), float(np.sqrt(variance) * unit)


def quantiles(values: Floats, weights: Floats, shares: Sequence[float]) -> Floats:
    """Quantiles that average where a share falls between two values, as the median does."""
    values, weights = present(values, weights)
    if not len(values):
        return np.full(len(shares), np.nan)
    if weights.min() == weights.max():
        return np.asarray(np.quantile(values, shares, method="averaged_inverted_cdf"))
    either_side = np.outer((1 - 1e-12, 1 + 1e-12), shares).clip(max=1)
    below, above = np.quantile(values, either_side, method="inverted_cdf", weights=weights)
    return np.asarray(below / 2 + above / 2)


def mean_gap(values: Floats, weights: Floats) -> float:
    """The mean absolute difference between two rows drawn at random."""
    values, weights = present(values, weights)
    order = np.argsort(values)
    below = np.cumsum(weights[order])[:-1] / weights.sum()
    return float(2 * np.sum(np.diff(values[order]) * below * (1 - below)))


def group_centers(values: Floats, weights: Floats, labels: Integers, k: int, center: str) -> Floats:
    """Each of k groups' `center`, "mean" or "median"; NaN where a group has no value."""
    if center == "median":
        members = (np.flatnonzero(labels == group) for group in range(k))
        return np.array([quantiles(values[rows], weights[rows], [0.5])[0] for rows in members])
    blank = np.isnan(values)
    if blank.any():
        values, weights, labels = values[~blank], weights[~blank], labels[~blank]
    with np.errstate(invalid="ignore"):
        return np.bincount(labels, values * weights, k) / np.bincount(labels, weights, k)


def group_tallies(codes: Floats, weights: Floats, labels: Integers, k: int, levels: int) -> Floats:
    """The weight of each level in each group, shaped (k, levels)."""
    known = ~np.isnan(codes)
    cells = labels[known] * levels + codes[known].astype(np.intp)
    return np.bincount(cells, weights[known], k * levels).reshape(k, levels).astype(np.float64)


def level_shares(codes: Floats, weights: Floats, levels: int) -> Floats:
    """Each level's share of the weight of the rows that have one."""
    codes, weights = present(codes, weights)
    return np.bincount(codes.astype(np.intp), weights, levels) / (weights.sum() or 1.0)


def smallest(values: Floats, limit: int) -> Integers:
    """The positions of the `limit` smallest values, in rising order."""
    kept = np.arange(len(values))
    if len(values) > limit:
        kept = np.flatnonzero(values <= np.partition(values, limit - 1)[limit - 1])
    return kept[np.argsort(values[kept], kind="stable")[:limit]]

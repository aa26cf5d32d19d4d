"""Statistics in which a weight counts as that many copies of its row, and blanks are skipped."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.signedinteger]
Mask = NDArray[np.bool_]


def present(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The values that are not NaN and have a positive weight, and their weights."""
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
    # Scale by half the range, so that squares neither overflow nor underflow.
    unit = high / 2 - low / 2
    relative = values - (low / 2 + high / 2)
    relative /= unit
    total = weights.sum()
    shift = np.einsum("i,i", relative, weights) / total
    relative -= shift
    variance = np.einsum("i,i,i", relative, relative, weights) / total
    return float(low / 2 + high / 2 + shift * unit), float(np.sqrt(variance) * unit)


def quantiles(values: Floats, weights: Floats, shares: Sequence[float]) -> Floats:
    """Weighted quantiles. One that falls between two values is their mean, as for a median."""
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
    """Each level's share of the total weight of the rows that are not blank."""
    codes, weights = present(codes, weights)
    return np.bincount(codes.astype(np.intp), weights, levels) / (weights.sum() or 1.0)


def smallest(values: Floats, limit: int) -> Integers:
    """The positions of the `limit` smallest values, in rising order."""
    rows = np.arange(len(values))
    if len(values) > limit:
        rows = np.flatnonzero(values <= np.partition(values, limit - 1)[limit - 1])
    return rows[np.argsort(values[rows], kind="stable")[:limit]]


DEVIATIONS = 3.0  # A normal distribution has 0.3% of its values farther from its mean.
TRIM = 0.02  # The share of values at each end, and at least one, that the first estimate clips.
ROUNDS = 3  # How often the range is estimated again from the clipped values.
GROUP_ROWS = 5  # The fewest extreme rows that can form a group. Fewer are outliers, however alike.
GROUP_GAP = 3.0  # The gap that sets extreme rows apart as a group, in their standard deviations.


def usual_range(
    values: Floats, weights: Floats, *, groups: bool = True
) -> tuple[float, float] | None:
    """The mean plus and minus three standard deviations, both estimated on clipped values.

    With `groups`, a limit moves out to include a tight group that lies beyond it, after a gap.
    Returns None if there are too few values, or if nearly all are equal.
    """
    values, weights = present(values, weights)
    if len(values) < GROUP_ROWS:
        return None
    order = np.argsort(values)
    unit = float(np.abs(values).max()) or 1.0  # Squares must neither overflow nor underflow.
    values, shares = values[order] / unit, weights[order] / weights.sum()
    first, last = np.searchsorted(np.cumsum(shares), [TRIM, 1 - TRIM]).clip(1, len(values) - 2)
    low, high = float(values[first]), float(values[last])
    if low == high:
        return None
    for _ in range(ROUNDS):
        clipped = values.clip(low, high)
        mean = float(clipped @ shares)
        reach = DEVIATIONS * float(np.sqrt((clipped - mean) ** 2 @ shares))
        low, high = mean - reach, mean + reach
    if groups:
        low, high = -_past_group(-values[::-1], -low, reach), _past_group(values, high, reach)
    return float(low * unit), float(high * unit)


def _past_group(rising: Floats, limit: float, reach: float) -> float:
    """The upper `limit`, raised to the largest value of any tight group beyond it."""
    start = max(1, int(np.searchsorted(rising, limit, "right")))
    # The group may have outliers on both sides, so each gap that is wide enough is tried.
    gaps = np.diff(rising[start - 1 :])
    steps = np.diff(rising)
    wide = max(reach / DEVIATIONS, 2 * steps[steps > 0].min())  # A step from 2 to 3 is no gap.
    for first, end in pairwise([*(start + np.flatnonzero(gaps > wide)).tolist(), len(rising)]):
        group = rising[first:end]
        if len(group) >= GROUP_ROWS and gaps[first - start] > GROUP_GAP * group.std():
            limit = float(group[-1])
    return limit


def cross_table(before: Integers, after: Integers, weights: Floats | None = None) -> Floats:
    """The weight that each cluster of `before` shares with each of `after`. -1 is no cluster."""
    both = (before >= 0) & (after >= 0)
    olds, news = int(before.max(initial=0)) + 1, int(after.max(initial=0)) + 1
    cells = before[both].astype(np.intp) * news + after[both]
    shared = np.bincount(cells, None if weights is None else weights[both], olds * news)
    return shared.reshape(olds, news).astype(np.float64)


def jaccard_table(shared: Floats) -> Floats:
    """The Jaccard index of each pair of clusters in a `cross_table`; 0 if both are empty."""
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.asarray(shared / np.where(either > 0, either, 1))


def matched(before: Integers, after: Integers, k: int) -> Integers:
    """For each of the k clusters of `after`, its one-to-one best match in `before`, by Jaccard."""
    from scipy.optimize import linear_sum_assignment

    shared = cross_table(after, before)
    shared = np.pad(shared, [(0, k - side) for side in shared.shape])
    return np.asarray(linear_sum_assignment(jaccard_table(shared), maximize=True)[1])


def adjusted_rand(shared: Floats) -> float:
    """Hubert and Arabie's index from a `cross_table`: 1 for the same groups, 0 for chance."""

    def pairs(counts: Floats) -> float:
        return float(np.sum(counts * (counts - 1)) / 2)

    rows, columns = pairs(shared.sum(axis=1)), pairs(shared.sum(axis=0))
    expected = rows * columns / (pairs(shared.sum()) or 1.0)
    best = (rows + columns) / 2
    return (pairs(shared) - expected) / (best - expected) if best != expected else 1.0

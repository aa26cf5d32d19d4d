"""Where a column's usual values end, judged so that the extreme ones have no say in it."""

from itertools import pairwise

import numpy as np

from kmeans_core.tables.weighted import Floats, present

DEVIATIONS = 3.0  # A bell curve has 0.3% of its values farther out.
TRIM = 0.02  # of the values at each end, and at least one, are pulled in for the first estimate
ROUNDS = 3
GROUP_ROWS = 5  # Fewer far rows than this are outliers, however alike.
GROUP_GAP = 3.0  # in the far rows' own deviations, between them and the rest


def usual_range(
    values: Floats, weights: Floats, *, groups: bool = True
) -> tuple[float, float] | None:
    """The mean give or take three deviations, both worked out with the values kept in that range.

    With `groups`, an end moves out to take in a tight group that lies beyond it, past a gap. A
    column whose values are nearly all one has no range.
    """
    values, weights = present(values, weights)
    if len(values) < GROUP_ROWS:
        return None
    order = np.argsort(values)
    unit = float(np.abs(values).max()) or 1.0  # Squares must neither overflow nor vanish.
    values, shares = values[order] / unit, weights[order] / weights.sum()
    first, last = np.searchsorted(np.cumsum(shares), [TRIM, 1 - TRIM]).clip(1, len(values) - 2)
    low, high = float(values[first]), float(values[last])
    if low == high:
        return None
    for _ in range(ROUNDS):
        kept = values.clip(low, high)
        mean = float(kept @ shares)
        reach = DEVIATIONS * float(np.sqrt((kept - mean) ** 2 @ shares))
        low, high = mean - reach, mean + reach
    if groups:
        low, high = -_past_group(-values[::-1], -low, reach), _past_group(values, high, reach)
    return float(low * unit), float(high * unit)


def _past_group(rising: Floats, limit: float, reach: float) -> float:
    """The limit, or else the far side of a tight group beyond it."""
    start = max(1, int(np.searchsorted(rising, limit, "right")))
    # The group may have strays on both sides, so each gap that is wide enough is tried.
    gaps = np.diff(rising[start - 1 :])
    steps = np.diff(rising)
    wide = max(reach / DEVIATIONS, 2 * steps[steps > 0].min())  # From 2 to 3 children is no gap.
    for first, end in pairwise([*(start + np.flatnonzero(gaps > wide)).tolist(), len(rising)]):
        group = rising[first:end]
        if len(group) >= GROUP_ROWS and gaps[first - start] > GROUP_GAP * group.std():
            limit = float(group[-1])
    return limit

"""Finding, by arithmetic, the rows of a matrix that sum up or average other rows.

An agreement is weighed in bits: 10 bits is one that an ordinary row shows once in 2^10 times.
Values are (rows, columns) with NaN where blank. `hints` holds the bits that each row's label adds.
"""

from dataclasses import dataclass

import numpy as np

from kmeans_core.tables.statistics import Floats

# The bits that one total needs, that a chain of subtotals needs, and that each link costs it.
# benchmarks/totals.py counts the false alarms and the misses that these give.
EDGE_BITS, CHAIN_BITS, LINK_BITS = 11.0, 14.0, 3.0
# How far from the first or last row a block of totals may reach.
EDGE_ROWS = 60
GROUP_SIZES = (64, 512, 8_192)
# Rows that may lie between groups and be in no subtotal: a territory, or a grand total.
OUTSIDERS = 2
COMPARED_ROWS = 500


@dataclass(frozen=True)
class Parts:
    """Rows that another row may stand for: their sums and counts by column, and some of them."""

    sums: Floats
    counts: Floats
    rows: Floats

    @classmethod
    def of(cls, values: Floats) -> "Parts":
        filled = ~np.isnan(values)
        return cls(values.sum(axis=0, where=filled), filled.sum(axis=0), values[-COMPARED_ROWS:])


def is_sum(found: Floats, sums: Floats) -> np.ndarray:
    """Equal but for the rounding of each part, and not merely both zero."""
    return np.asarray(abs(found - sums) < np.minimum(0.02 * abs(found), 1 + 1e-3 * abs(found)))


def is_mean(found: Floats, means: Floats) -> np.ndarray:
    return np.asarray(abs(found - means) <= 0.501 * _last_digit(found))


def _last_digit(values: Floats) -> Floats:
    """1 for 120, and 0.01 for 2.55."""
    millionths = _millionths(values)
    return np.asarray(10.0 ** (sum(millionths % 10**power == 0 for power in range(1, 7)) - 6.0))


def _millionths(values: Floats) -> np.ndarray:
    return np.asarray(np.rint(np.fmin(np.fmax(abs(values), 0), 9e12) * 1e6), np.int64)


def _unit(row: Floats, rows: Floats) -> Floats:
    """By column, the largest number of which all the values are multiples."""
    return np.asarray(np.gcd.reduce(_millionths(np.vstack([rows[-50:], row]))).clip(1) / 1e6)


def _in_proportion(rows: Floats) -> np.ndarray:
    """Pairs of columns that are one witness, such as a price and its tax."""
    some = np.nan_to_num(rows[-20:])
    shares = some / abs(some).sum(axis=0).clip(1e-300)
    return np.asarray(abs(shares[:, :, None] - shares[:, None]).sum(axis=0) < 0.02)


def _choice_bits(row: Floats) -> float:
    """What it costs to have any of the row's columns to choose from."""
    return float(np.log2(np.count_nonzero(~np.isnan(row)) or 1))


def sum_bits(row: Floats, parts: Parts) -> float:
    """The evidence that some of the row's cells are sums. Round numbers add up more easily."""
    several = np.count_nonzero(abs(parts.rows) > 0, axis=0) > 1
    summed = is_sum(row, parts.sums) & several & (parts.rows != row).all(axis=0)
    if not summed.any():
        return 0.0
    own, some = row[summed], parts.rows[:, summed]
    unit, misses = _unit(own, some), abs(own - parts.sums[summed])
    bits = np.log2(abs(own) / (2 * misses + unit))
    alike = _in_proportion(some)
    bits = np.where(alike, bits, np.inf).min(axis=0)
    if alike.all():  # A few quantities add up easily, and so do their multiples by a price.
        bits = np.minimum(bits, 2 * parts.counts[summed] + 2)
    rounding = np.where(own % 1 > 0, np.sqrt(parts.counts[summed]), 0.5) * unit / 2
    if alike.all() and (misses > rounding).all():
        bits = np.minimum(bits / 2, EDGE_BITS / 2)  # Each of 1, 2, 4, 8 nearly sums those before.
    return float((np.maximum(bits - _choice_bits(row), 0) / alike.sum(axis=0)).sum())


def mean_bits(row: Floats, parts: Parts) -> float:
    """The evidence that the row's other cells are means."""
    some, means, summed = parts.rows, parts.sums / parts.counts, is_sum(row, parts.sums)
    ties = np.count_nonzero(some == row, axis=0)
    averaged = is_mean(row, means) & ~summed & (parts.counts > 2) & (ties < len(some))
    # A blank filled with its column's mean makes no row an average.
    if 2 * np.count_nonzero(summed | averaged) <= np.count_nonzero(~np.isnan(row)):
        return 0.0
    width = np.sqrt(2 * np.pi * np.nansum((some - means) ** 2, axis=0) / len(some))
    density = np.maximum(_unit(row, some), _last_digit(row)) / width
    chance = np.maximum(density, (ties - 1) / len(some))[averaged]
    witnesses = _in_proportion((some - means)[:, averaged]).sum(axis=0)
    return float((np.fmax(-np.log2(chance) - _choice_bits(row), 0) / witnesses).sum())


def find_block(values: Floats, hints: Floats, unseen: Parts) -> tuple[int, int, bool] | None:
    """A row near the end that stands for all the rows before some place, and for those `unseen`.

    Returns that place, the row, and whether it holds sums.
    """
    first = max(2, len(values) - EDGE_ROWS)
    earlier, tail = Parts.of(values[:first]), values[first:]
    filled, present = np.nan_to_num(tail), ~np.isnan(tail)
    sums = unseen.sums + earlier.sums + filled.cumsum(axis=0) - filled
    counts = unseen.counts + earlier.counts + present.cumsum(axis=0) - present
    highest = np.fmax.accumulate(abs(np.vstack([earlier.rows, tail[:-1]])))[-len(tail) :]
    # By row and place: whether the row has a sum that is above all its parts, or has a label.
    adds_up = is_sum(tail[:, None], sums)
    stands_out = (adds_up & (abs(tail[:, None]) > highest)).any(axis=2)
    worth = np.tril(stands_out | (adds_up.any(axis=2) & (hints[first:, None] > 0)))
    last = np.arange(len(tail))[-3:]
    averaged = is_mean(tail[last], sums[last] / counts[last])
    worth[last, last] |= 2 * averaged.sum(axis=1) > present[last].sum(axis=1)
    best, found = EDGE_BITS, None
    for row, place in np.argwhere(worth)[::-1][: 2 * EDGE_ROWS].tolist():
        parts = Parts(sums[place], counts[place], values[: first + place][-COMPARED_ROWS:])
        from_sums = sum_bits(tail[row], parts)
        if bits := from_sums + mean_bits(tail[row], parts):
            # Only one row in so many is larger than all the others.
            bits += hints[first + row] + stands_out[row, place] * min(np.log2(first + place + 1), 3)
            bits -= np.log2((len(tail) - place) * (row - place + 1))
        if bits >= best:
            best, found = bits, (first + place, first + row, from_sums > 0)
    return found


def find_subtotals(values: Floats, hints: Floats) -> list[int]:
    """Rows that each sum the group of rows before them, from the first row on, and their totals.

    Each group starts where the last one ended, so an ordinary table is given up after one try.
    """
    links: list[list[int]] = []
    pending: list[list[int]] = [[], [], []]  # by level, the totals that no higher one has summed
    start, scores = 0, [0.0]
    while scores[-1] > -CHAIN_BITS:
        # Beside subtotals that agree in many columns, one that agrees in few is a coincidence.
        least = max(LINK_BITS - 1, scores[-1] / len(scores) / 4)
        if (link := _next_subtotal(values[start:], hints[start:], least)) is None:
            break
        links.append([start + link[0]])
        bits = link[1]
        for level in pending:
            level.append(links[-1][-1])
            if (higher := _total_of(values, hints, level)) is None:
                break
            links[-1].append(higher[0])
            bits += higher[1]
            level.clear()
        start = links[-1][-1] + 1
        scores.append(scores[-1] + bits - LINK_BITS)
    kept = len(links) if start >= len(values) - OUTSIDERS else int(np.argmax(scores))
    return [row for link in links[:kept] for row in link] if scores[kept] >= CHAIN_BITS else []


def _next_subtotal(values: Floats, hints: Floats, least: float) -> tuple[int, float] | None:
    """The likeliest row to close the group that `values` open with, and its bits."""
    best, found = least, None
    for size in GROUP_SIZES:
        window = values[:size]
        filled = np.where(np.isnan(window), 0, window)
        before = filled.cumsum(axis=0) - filled
        for skipped in range(min(OUTSIDERS + 1, len(window))):
            agreeing = is_sum(window, before - before[skipped]).sum(axis=1)
            agreeing[: skipped + 2] = 0
            rows = np.flatnonzero(agreeing)
            for row in rows[np.argsort(-agreeing[rows], kind="stable")[:4]].tolist():
                bits = sum_bits(window[row], Parts.of(window[skipped:row]))
                bits += hints[row] * (bits > 0) - 2 * skipped
                if bits > best:
                    best, found = bits, row
            if found is not None and best >= CHAIN_BITS:
                return found, best
        # The total of a group of one is a copy of its row.
        pair = np.flatnonzero(filled.any(axis=1))[:2]
        if len(pair) == 2 and np.array_equal(*filled[pair]) and (found is None or hints[pair[1]]):
            return int(pair[1]), float(hints[pair[1]])
        if found is not None:
            return found, best
        # Unless signs are mixed, a sum that has outgrown every value stays too large.
        if len(window) < size or (before[-1] - before[OUTSIDERS] > _ceiling(values)).all():
            break
    return None


def _ceiling(values: Floats) -> Floats:
    return np.asarray(np.fmax.reduce(values[: GROUP_SIZES[-1]], axis=0, initial=-1))


def _total_of(values: Floats, hints: Floats, totals: list[int]) -> tuple[int, float] | None:
    """The row after these totals and any heading, if it sums them in turn, and its bits."""
    following = range(totals[-1] + 1, min(totals[-1] + 3, len(values)))
    row = next((row for row in following if not np.isnan(values[row]).all()), None)
    if row is None or not (abs(values[row]) >= abs(values[totals[-1]])).any():
        return None
    bits = sum_bits(values[row], Parts.of(values[totals]))
    bits += hints[row] * (bits > 0)
    is_copy = len(totals) == 1 and np.array_equal(values[row], values[totals[0]], equal_nan=True)
    return (row, bits) if is_copy or bits >= EDGE_BITS - LINK_BITS else None

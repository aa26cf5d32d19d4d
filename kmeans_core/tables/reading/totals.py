"""Flagging rows that sum up other rows: by arithmetic first, and by their labels second."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.grid import WORDS, Body, Remarks, Shapes, name_rows, select_rows
from kmeans_core.tables.reading.strings import Typed, matches, only
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import quoted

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


TOTAL = (
    r"(?:grand |sub-? ?)?totals?|sum|summe|zwischensumme|gesamt(?:summe|ergebnis)?|insgesamt"
    r"|zusammen|totaal|totale|totalt|totaux|total général|total general|suma|razem|celkem|yhteensä"
    r"|toplam|итого|всего|合计|总计|小计|合計|総計|小計|합계"
)
AVERAGE = r"averages?|avg\.?|mean|mittelwert|durchschnitt|moyenne|promedio|平均"
STATISTIC = r"(?i)^\s*(?:median|m(?:in|ax)(?:imum)?|count|n|sd|st(?:andar)?d\.? ?(?:dev\w*)?)\W*$"
IS_TOTAL = rf"(?i)^\s*(?:{TOTAL})(?:[\s*]*$|\s*:)|\((?:{TOTAL})\)\s*$"
IS_AVERAGE = rf"(?i)^\s*(?:{AVERAGE})[\s:]*$"
ENDS_IN_AVERAGE = rf"(?i)(?:^|\s)(?:{AVERAGE})[\s:]*$"
MENTIONS = rf"(?i)(?:^|[\s(])(?:{TOTAL}|{AVERAGE}|all|overall)(?:[\s:*()]|$)"
# What a label adds to the evidence of the numbers. It is never enough alone: Total is also a firm.
EXACT_BITS, MENTION_BITS, BARE_BITS = 8.0, 6.0, 3.0
# Subtotals belong to reports, and reports are not longer than this. Of a longer table, only the
# first and last rows are looked at.
REPORT_ROWS, END_ROWS = 50_000, 500
FEWEST_PARTS = 10  # Among fewer rows, one may well be far larger than the others.
LABEL_COLUMNS, NUMBER_COLUMNS = 4, 64

SUM, MEAN, LABELLED = "a total of other rows", "an average of other rows", "a summary, by its label"


class TotalSearch:
    """Positions count the rows that are looked at; `places` are their positions in the table."""

    def __init__(self, body: Body, columns: Mapping[str, Typed]) -> None:
        count = len(body.rows)
        end = count if count <= REPORT_ROWS else END_ROWS
        self.places = np.r_[:end, max(end, count - end) : count]
        self.file_rows = body.rows[self.places]
        kinds = {name: typed.type.kind for name, typed in columns.items()}
        numbers = [columns[n].values for n in kinds if kinds[n] == "number"][:NUMBER_COLUMNS]
        numbers = [column.cast(pa.float64(), safe=False) for column in numbers]
        self.values = np.empty((len(self.places), len(numbers)), order="F")
        self.unseen = Parts.of(self.values[:0])
        for place, column in enumerate(numbers):
            seen = column if end == count else column.take(self.places)
            self.values[:, place] = seen.to_numpy(zero_copy_only=False)
            if len(middle := column[end : count - end] if end < count else column[:0]):
                self.unseen.sums[place] = pc.sum(middle, min_count=0).as_py()
                self.unseen.counts[place] = len(middle) - middle.null_count
        names = [n for n in kinds if kinds[n] == "text" or len(columns[n].strays)][:LABEL_COLUMNS]
        labels = select_rows(body.cells.select(names), self.places).columns if names else []
        self.labels = [cells.combine_chunks() for cells in labels]
        self.mentions = self.labelled(MENTIONS, np.ones(len(self.places), bool))
        self.is_total = self.labelled(IS_TOTAL, self.mentions)
        self.is_average = self.labelled(IS_AVERAGE, self.mentions)
        self.is_bare = np.zeros(len(self.places), bool)
        for cells in self.labels:
            if 0 < 3 * cells.null_count < len(cells):
                self.is_bare |= cells.is_null().to_numpy(zero_copy_only=False)
        signs = [self.is_total | self.is_average, self.mentions, self.is_bare]
        self.hints = np.select(signs, [EXACT_BITS, MENTION_BITS, BARE_BITS])
        self.found: dict[int, str] = {}

    def labelled(self, pattern: str, among: np.ndarray) -> np.ndarray:
        found = np.zeros(len(among), bool)
        for cells in self.labels if among.any() else []:
            found[among] |= matches(cells.filter(among), pattern)
        return found

    def rest(self) -> np.ndarray:
        return np.delete(np.arange(len(self.places)), list(self.found))

    @np.errstate(all="ignore")  # Sums of huge numbers overflow, and then agree with nothing.
    def find(self, remarks: Remarks) -> dict[int, str]:
        """By position in the table, the reason to leave a row out. Each is named in a remark."""
        if self.values.size == 0 or len(self.values) < 3:
            return {}
        lone: list[int] = []  # One total may open a block, which is judged as a whole.
        for step in (1, -1) if self.unseen.counts.sum() == 0 else ():
            rows = self.rest()[::step]
            found = find_subtotals(self.values[rows], self.hints[rows])
            lone += rows[found].tolist()
            self.found |= dict.fromkeys(rows[found].tolist() if found[1:] else (), SUM)
        for step in (1, -1):
            if len(rows := self.rest()[::step]) > 2:
                self.flag_block(rows)
        self.found |= dict.fromkeys(lone, SUM)
        self.flag_ends()
        self.flag_by_label(remarks)
        for reason in dict.fromkeys(self.found.values()):
            rows = np.array(sorted(row for row in self.found if self.found[row] == reason))
            sure = reason != LABELLED and bool(self.hints[rows].all())
            remarks.add(f"Flagged as {reason}: {self.name(rows)}.", sure=sure)
        return {int(self.places[row]): self.found[row] for row in sorted(self.found)}

    def flag_block(self, rows: np.ndarray) -> None:
        """The last of `rows` that stand for the others, or for one category of them."""
        if (block := find_block(self.values[rows], self.hints[rows], self.unseen)) is None:
            return
        start, anchor, has_sums = block
        self.found[int(rows[anchor])] = SUM if has_sums else MEAN
        data, others = rows[:start], np.delete(rows, anchor)[start:]
        frame = pd.DataFrame(self.values[data])
        groups = [frame.groupby(cells.take(data).to_pandas()).sum() for cells in self.labels]
        sums = np.vstack([frame.sum(), *(group for group in groups if len(group) < start)])
        in_block = np.isin(np.arange(len(self.places)), others)
        worded = self.mentions | self.labelled(STATISTIC, in_block)
        additive = np.count_nonzero(is_sum(self.values[rows[anchor]], sums[0]))
        for row in others.tolist():
            if 2 * is_sum(self.values[row], sums).sum(axis=1).max() > additive > 0:
                self.found[row] = SUM
            elif worded[row]:
                self.found[row] = MEAN if self.is_average[row] else LABELLED

    def flag_ends(self) -> None:
        """A first or last row with a sign of a total, though some of its parts are missing."""
        rest = self.rest()
        if len(rest) <= FEWEST_PARTS:
            return
        sums = self.unseen.sums + Parts.of(abs(self.values[rest])).sums
        is_average = self.labelled(ENDS_IN_AVERAGE, self.mentions)
        for row in rest[[0, -1]].tolist():
            own = abs(self.values[row])
            outweighs = 3 * np.sum(own > 0.9 * (sums - own)) >= np.sum(~np.isnan(own)) > 0
            if self.mentions[row] and (outweighs or is_average[row] == is_average.sum() == 1):
                self.found[row] = LABELLED
            elif outweighs and self.is_bare[row] and self.is_bare[rest].sum() == 1:
                self.found[row] = SUM

    def flag_by_label(self, remarks: Remarks) -> None:
        """Rows that are called totals but do not add up need another sign."""
        rest = self.rest()
        called = self.is_total | (self.is_average & (self.is_average.sum() == 1))
        plain, kept = rest[~called[rest]], []
        if len(plain) == 0:
            return
        for row in rest[called[rest]][: 2 * END_ROWS].tolist():
            at = int(np.searchsorted(plain, row))
            near, own = abs(self.values[plain[max(at - 100, 0) : at + 100]]), abs(self.values[row])
            larger = np.count_nonzero(own > np.fmax.reduce(near, axis=0))
            stands_out = (
                len(near) >= FEWEST_PARTS and 3 * larger >= np.count_nonzero(~np.isnan(own)) > 0
            )
            is_outer = at in (0, len(plain))
            # Past the last row of data, an empty row or another total sets it apart.
            apart = abs(self.file_rows[row] - self.file_rows[plain[max(at - 1, 0)]]) > 1
            apart = apart or (0 < row < len(called) - 1 and called[[row - 1, row + 1]].any())
            if stands_out or self.is_bare[row] or (is_outer and apart):
                self.found[row] = LABELLED
            elif (is_outer or self.is_total.sum() > 1) and not np.isnan(own).all():
                kept.append(row)
        if kept:
            remarks.warnings.append(
                f"Kept {self.name(np.array(kept))}: the label suggests a total, but the numbers "
                "do not add up. A total would distort the clusters, so leave it out if it is one."
            )

    def name(self, rows: np.ndarray) -> str:
        """Such as: rows 4 and 7 (“East Total”, “West Total”)."""
        texts = ([cells[row].as_py() for cells in self.labels[:2]] for row in rows[:2])
        named = quoted(dict.fromkeys(", ".join(filter(None, own)) for own in texts if any(own)))
        return name_rows(self.places[rows] + 1) + (f" ({named})" if named else "")


def without_labels(body: Body, flagged: list[int]) -> Body:
    """The body without the words that flagged rows hold among numbers or dates, such as Total.

    They must not decide a column's type.
    """
    ordinary = np.setdiff1d(np.arange(min(len(body.rows), len(flagged) + 100)), flagged)[:100]
    measured = Shapes.of(select_rows(body.cells, ordinary)).measured
    strange = measured & (Shapes.of(select_rows(body.cells, np.array(flagged))).shapes == WORDS)
    cells = body.cells
    for place in np.flatnonzero(strange.any(axis=0)).tolist():
        keep = np.ones(len(body.rows), bool)
        keep[np.array(flagged)[strange[:, place]]] = False
        cells = cells.set_column(place, cells.field(place), only(cells[place], keep))
    return body if cells is body.cells else replace(body, cells=cells)

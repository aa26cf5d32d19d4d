"""Flagging rows that sum up other rows: by arithmetic first, and by their labels second.

Evidence is counted in bits: 10 bits is a match that an ordinary row shows once in 2^10 times.
`values` are (rows, columns) with NaN where blank. `label_bits` is the evidence in each row's label.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.grid import WORDS, Remarks, Shapes, name_rows, select_rows
from kmeans_core.tables.reading.layout import Body
from kmeans_core.tables.reading.strings import TypedColumn, as_mask, matches, null_unless
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import quoted

TOTAL = (
    r"(?:grand |sub-? ?)?totals?|sum|summe|zwischensumme|gesamt(?:summe|ergebnis)?|insgesamt"
    r"|zusammen|totaal|totale|totalt|totaux|total général|total general|suma|razem|celkem|yhteensä"
    r"|toplam|итого|всего|合计|总计|小计|合計|総計|小計|합계"
)
AVERAGE = r"averages?|avg\.?|mean|mittelwert|durchschnitt|moyenne|promedio|平均"
STATISTIC = r"(?i)^\s*(?:median|m(?:in|ax)(?:imum)?|count|n|sd|st(?:andar)?d\.? ?(?:dev\w*)?)\W*$"
IS_TOTAL = rf"(?i)^\s*(?:{TOTAL})(?:[\s*]*$|\s*:)|\((?:{TOTAL})\)\s*$"
IS_AVERAGE = rf"(?i)(?:^|\s)(?:{AVERAGE})[\s:]*$"
MENTIONS = rf"(?i)(?:^|[\s(])(?:{TOTAL}|{AVERAGE}|all|overall)(?:[\s:*()]|$)"

# The bits needed to flag one total, and a chain of subtotals; and the penalty per link of a chain.
# benchmarks/totals.py counts the false alarms and the misses that these give.
TOTAL_BITS, CHAIN_BITS, LINK_BITS = 11.0, 14.0, 3.0
# The bits for a label that is "Total", mentions such a word, or is blank. None suffices alone.
EXACT_BITS, MENTION_BITS, BLANK_BITS = 8.0, 6.0, 3.0
# Subtotals occur in reports, of at most REPORT_ROWS. In longer tables, only the ends are searched.
REPORT_ROWS, END_ROWS = 50_000, 500
# The window sizes, in rows, in which the next subtotal is looked for, shortest first.
GROUP_SIZES = (64, 512, 8_192)
# The most rows between two groups that belong to no subtotal, such as a territory or a grand total.
UNGROUPED_ROWS = 2
FEWEST_PARTS = 10  # The fewest rows among which being far larger than the rest suggests a total.
LABEL_COLUMNS, NUMBER_COLUMNS = 4, 64  # How many of each are looked at, from the left.

SUM, MEAN, LABELLED = "a total of other rows", "an average of other rows", "a summary, by its label"


@np.errstate(all="ignore")  # Sums of huge numbers overflow, and then agree with nothing.
def find_totals(body: Body, columns: Mapping[str, TypedColumn], remarks: Remarks) -> dict[int, str]:
    """By position in the table, the reason to leave a row out. Each is named in a remark."""
    numbers = [typed.values for typed in columns.values() if typed.type.kind == "number"]
    if not numbers or len(body.rows) < 3:
        return {}
    places, values = _rows_to_search(numbers[:NUMBER_COLUMNS])
    names = [
        n for n, typed in columns.items() if typed.type.kind == "text" or len(typed.unreadable)
    ]
    labels = Labels(select_rows(body.cells.select(names[:LABEL_COLUMNS]), places), len(places))

    reasons: dict[int, str] = {}
    lone_totals: list[int] = []

    def unflagged() -> np.ndarray:
        return np.delete(np.arange(len(places)), list(reasons))

    for direction in (1, -1):  # Totals stand below their parts, or above them.
        rows = unflagged()[::direction]
        subtotals = rows[_subtotals(values[rows], labels.bits[rows])].tolist()
        if len(subtotals) > 1:
            reasons |= dict.fromkeys(subtotals, SUM)
        else:  # A single total may begin a block of summaries, which is judged as a whole.
            lone_totals += subtotals
    for direction in (1, -1):
        reasons |= _closing_block(values, labels, unflagged()[::direction])
    reasons |= dict.fromkeys(lone_totals, SUM)
    flagged, kept = _by_label(values, labels, unflagged(), body.rows[places])
    reasons |= flagged

    def named(rows: list[int]) -> str:
        return name_rows(places[rows] + 1) + labels.examples(rows)

    if kept:
        remarks.warnings.append(
            f"Kept {named(kept)}: the label suggests a total, but the numbers do not add up. "
            "A total would distort the clusters, so leave it out if it is one."
        )
    for reason in dict.fromkeys(reasons.values()):
        listed = sorted(row for row in reasons if reasons[row] == reason)
        is_sure = reason != LABELLED and bool(labels.bits[listed].all())
        remarks.add(f"Flagged as {reason}: {named(listed)}.", sure=is_sure)
    return {int(places[row]): reasons[row] for row in sorted(reasons)}


def _rows_to_search(numbers: list[pa.Array]) -> tuple[np.ndarray, Floats]:
    """The positions and values of the rows to search. A long table's middle becomes one sum."""
    count = len(numbers[0])
    is_long = count > REPORT_ROWS
    places = np.r_[: END_ROWS + 1, count - END_ROWS : count] if is_long else np.arange(count)
    values = np.empty((len(places), len(numbers)), order="F")
    for place, column in enumerate(numbers):
        values[:, place] = column.take(places).to_numpy(zero_copy_only=False)
        if is_long:
            values[END_ROWS, place] = pc.sum(column[END_ROWS:-END_ROWS], min_count=0).as_py()
    return places, values


class Labels:
    """Whether each row's text cells suggest a total or an average, and that evidence in `bits`."""

    def __init__(self, cells: pa.Table, rows: int) -> None:
        self.columns = [column.combine_chunks() for column in cells.columns]
        self.mentions = self._match(MENTIONS, np.ones(rows, bool))
        self.is_total = self._match(IS_TOTAL, self.mentions)
        self.is_average = self._match(IS_AVERAGE, self.mentions)
        self.is_blank = np.zeros(rows, bool)
        for column in self.columns:
            if 0 < 3 * column.null_count < rows:
                self.is_blank |= as_mask(column.is_null())
        signs = [self.is_total | self.is_average, self.mentions, self.is_blank]
        self.bits = np.select(signs, [EXACT_BITS, MENTION_BITS, BLANK_BITS])

    def _match(self, pattern: str, among: np.ndarray) -> np.ndarray:
        matched = np.zeros(len(among), bool)
        for column in self.columns if among.any() else []:
            matched[among] |= matches(column.filter(among), pattern)
        return matched

    def texts(self, row: int) -> list[str]:
        return [text for column in self.columns if (text := column[row].as_py())]

    def is_summary(self, row: int) -> bool:
        return self.mentions[row] or any(re.search(STATISTIC, text) for text in self.texts(row))

    def examples(self, rows: list[int]) -> str:
        texts = dict.fromkeys(filter(None, (", ".join(self.texts(row)[:2]) for row in rows[:2])))
        return f" ({quoted(texts)})" if texts else ""


@dataclass(frozen=True)
class Parts:
    """The rows that another row may summarise: their column sums and counts, and the last 500."""

    sums: Floats
    counts: Floats
    rows: Floats

    @classmethod
    def of(cls, values: Floats) -> "Parts":
        filled = ~np.isnan(values)
        return cls(values.sum(axis=0, where=filled), filled.sum(axis=0), values[-500:])


def _is_sum(row: Floats, sums: Floats) -> np.ndarray:
    """Where the row equals the sums but for rounding, and not merely because both are zero."""
    return np.asarray(abs(row - sums) < np.minimum(0.02 * abs(row), 1 + 1e-3 * abs(row)))


def _common_divisor(values: Floats) -> Floats:
    """By column, the largest number of which all the values are multiples, such as 0.01 or 50."""
    millionths = np.rint(np.fmin(np.fmax(abs(values), 0), 9e12) * 1e6).astype(np.int64)
    return np.asarray(np.gcd.reduce(millionths).clip(1) / 1e6)


def _collinear(values: Floats) -> np.ndarray:
    """A mask of the column pairs in proportion, such as a price and its tax, which count once."""
    last = np.nan_to_num(values[-20:])
    shares = last / abs(last).sum(axis=0).clip(1e-300)
    return np.asarray(abs(shares[:, :, None] - shares[:, None]).sum(axis=0) < 0.02)


def _combined_bits(bits: Floats, row: Floats, collinear: np.ndarray) -> float:
    """The columns' combined bits, corrected for multiple testing and for collinear columns."""
    tried = np.log2(np.count_nonzero(~np.isnan(row)))
    return float((np.fmax(bits - tried, 0) / collinear.sum(axis=0)).sum())


def _sum_bits(row: Floats, parts: Parts) -> float:
    """The evidence that some of the row's cells are sums. Round numbers add up more easily."""
    has_several = (abs(parts.rows) > 0).sum(axis=0) > 1
    summed = _is_sum(row, parts.sums) & has_several & (parts.rows != row).all(axis=0)
    if not summed.any():
        return 0.0
    totals, terms, errors = row[summed], parts.rows[:, summed], abs(row - parts.sums)[summed]
    step, collinear = _common_divisor(np.vstack([terms[-50:], totals])), _collinear(terms)
    bits = np.where(collinear, np.log2(abs(totals) / (2 * errors + step)), np.inf).min(axis=0)
    if collinear.all():
        # In a single column, small numbers often add up by chance, and 1, 2, 4, 8 nearly do.
        bits = np.minimum(bits, 2 * parts.counts[summed] + 2)
        rounding = np.where(totals % 1 > 0, np.sqrt(parts.counts[summed]), 0.5) * step / 2
        if (errors > rounding).all():
            bits = np.minimum(bits, TOTAL_BITS) / 2
    return _combined_bits(bits, row, collinear)


def _mean_bits(row: Floats, parts: Parts) -> float:
    """The evidence that the row's cells, other than any sums, are means."""
    means, summed = parts.sums / parts.counts, _is_sum(row, parts.sums)
    last_digit = 0.1 ** sum(row.round(decimals) != row for decimals in range(6))  # 0.01 for 2.55
    averaged = (abs(row - means) <= 0.501 * last_digit) & ~summed & (parts.counts > 2)
    # A blank that was filled with its column's mean makes no row an average.
    if 2 * np.count_nonzero(summed | averaged) <= np.count_nonzero(~np.isnan(row)):
        return 0.0
    # The chance of a value at the mean, in a normal distribution or else in the column itself.
    deviations, count = parts.rows - means, len(parts.rows)
    width = np.sqrt(2 * np.pi * np.nansum(deviations**2, axis=0) / count)
    step = np.maximum(_common_divisor(np.vstack([parts.rows[-50:], row])), last_digit)
    chance = np.maximum(step / width, ((parts.rows == row).sum(axis=0) - 1) / count)
    return _combined_bits(-np.log2(chance[averaged]), row, _collinear(deviations[:, averaged]))


def _closing_block(values: Floats, labels: Labels, rows: np.ndarray) -> dict[int, str]:
    """The summary rows at the end of `rows`, if one of them sums or averages all earlier rows."""
    size = 0  # of the block that has labels such as Total, Mean and Max
    while size < min(len(rows) - 2, 20) and labels.is_summary(rows[-1 - size]):
        size += 1
    # Try the whole block, then shorter ones (All Bran is data), then longer ones (no label).
    for length in (*range(size, 0, -1), size + 1, size + 2):
        if (start := len(rows) - length) < 2:
            break
        parts, reasons = Parts.of(values[rows[:start]]), {}
        for row in rows[start:].tolist():
            as_sum, as_mean = _sum_bits(values[row], parts), _mean_bits(values[row], parts)
            # A sum also exceeds all other rows, which by chance has probability 1 / (start + 1).
            bits = as_sum + as_mean + (min(np.log2(start + 1), 3) if as_sum else 0)
            if bits and bits + labels.bits[row] - np.log2(length) >= TOTAL_BITS:
                reasons[row] = SUM if as_sum else MEAN
        if reasons:
            block = [row for row in rows[start:].tolist() if labels.is_summary(row)]
            return {row: SUM if labels.is_total[row] else LABELLED for row in block} | reasons
    return {}


def _subtotals(values: Floats, label_bits: Floats) -> list[int]:
    """The chain of subtotals that begins at the first row, and any higher totals among them.

    Each group starts where the last one ended, so the search of an ordinary table stops at once.
    """
    chain: list[list[int]] = []  # Each link is a subtotal, and any higher totals that follow it.
    unsummed: list[list[int]] = [[], [], []]  # by level, the totals that no higher one has summed
    start, scores = 0, [0.0]  # where the next group begins; the chain's bits at each length
    while scores[-1] > -CHAIN_BITS:
        # Beside subtotals that agree in many columns, one that agrees in few is a coincidence.
        least = max(LINK_BITS - 1, scores[-1] / len(scores) / 4)
        if (subtotal := _next_subtotal(values[start:], label_bits[start:], least)) is None:
            break
        link, bits = [start + subtotal[0]], subtotal[1]
        for level in unsummed:
            level.append(link[-1])
            if (higher := _total_of(values, label_bits, level)) is None:
                break
            link.append(higher[0])
            bits += higher[1]
            level.clear()
        chain.append(link)
        start = link[-1] + 1
        scores.append(scores[-1] + bits - LINK_BITS)
    length = len(chain) if start >= len(values) - UNGROUPED_ROWS else int(np.argmax(scores))
    return [row for link in chain[:length] for row in link] if scores[length] >= CHAIN_BITS else []


def _next_subtotal(values: Floats, label_bits: Floats, least: float) -> tuple[int, float] | None:
    """The likeliest subtotal of the leading rows, and its bits; None unless they exceed `least`."""
    best_row, best_bits = None, least
    for size in GROUP_SIZES:
        window = values[:size]
        filled = np.nan_to_num(window)
        sums_before = filled.cumsum(axis=0) - filled
        for skipped in range(min(UNGROUPED_ROWS + 1, len(window))):
            agreeing = _is_sum(window, sums_before - sums_before[skipped]).sum(axis=1)
            agreeing[: skipped + 2] = 0
            rows = np.flatnonzero(agreeing)
            for row in rows[np.argsort(-agreeing[rows], kind="stable")[:4]].tolist():
                bits = _sum_bits(window[row], Parts.of(window[skipped:row]))
                if bits and (bits := bits + label_bits[row] - 2 * skipped) > best_bits:
                    best_row, best_bits = row, bits
            if best_bits >= CHAIN_BITS:
                break
        # The total of a group of one is a copy of its row.
        pair = np.flatnonzero(filled.any(axis=1))[:2]
        is_copy = len(pair) == 2 and np.array_equal(*filled[pair])
        if is_copy and (best_row is None or (label_bits[pair[1]] and best_bits < CHAIN_BITS)):
            return int(pair[1]), float(label_bits[pair[1]])
        if best_row is not None:
            return best_row, best_bits
        # Unless signs are mixed, a sum that has outgrown every value stays too large.
        largest = np.fmax.reduce(values[: GROUP_SIZES[-1]], axis=0, initial=-1)
        if len(window) < size or (sums_before[-1] - sums_before[UNGROUPED_ROWS] > largest).all():
            break
    return None


def _total_of(values: Floats, label_bits: Floats, totals: list[int]) -> tuple[int, float] | None:
    """The row that follows and sums these `totals`, skipping a heading, and its bits; or None."""
    following = range(totals[-1] + 1, min(totals[-1] + 3, len(values)))
    row = next((row for row in following if not np.isnan(values[row]).all()), None)
    if row is None:
        return None
    if bits := _sum_bits(values[row], Parts.of(values[totals])):
        bits += label_bits[row]
    is_copy = len(totals) == 1 and np.array_equal(values[row], values[totals[0]], equal_nan=True)
    return (row, bits) if is_copy or bits >= TOTAL_BITS - LINK_BITS else None


def _by_label(
    values: Floats, labels: Labels, rows: np.ndarray, file_rows: np.ndarray
) -> tuple[dict[int, str], list[int]]:
    """The rows that are labelled as totals but do not add up: those to flag, and those to keep.

    A row is flagged if there is a second sign, such as its size or an empty row before it.
    """
    is_lone_average = labels.is_average & (labels.is_average.sum() == 1)
    is_called_total = labels.is_total | is_lone_average
    ordinary = rows[~is_called_total[rows]]
    flagged, kept = {}, []
    # The first or the last row may be about as large as all the others together.
    for row in rows[[0, -1]].tolist() if len(rows) > FEWEST_PARTS else []:
        if not labels.bits[row]:
            continue
        sizes = abs(values[row])
        others = np.nansum(abs(values[rows]), axis=0) - sizes
        outweighs = _in_many_columns(sizes > 0.9 * others, sizes)
        if is_lone_average[row] or (outweighs and labels.mentions[row]):
            flagged[row] = LABELLED
        elif outweighs and labels.is_blank[row] and labels.is_blank[rows].sum() == 1:
            flagged[row] = SUM
    # Any row that is called a total may be larger than its neighbours, or stand apart.
    for row in rows[is_called_total[rows]][: 2 * END_ROWS].tolist() if len(ordinary) else []:
        at = int(np.searchsorted(ordinary, row))
        near, sizes = abs(values[ordinary[max(at - 100, 0) : at + 100]]), abs(values[row])
        is_largest = _in_many_columns(sizes > np.fmax.reduce(near, axis=0), sizes)
        is_outer = at in (0, len(ordinary))
        # Past the last row of data, an empty row or another total sets it apart.
        is_apart = is_outer and abs(file_rows[row] - file_rows[ordinary[max(at - 1, 0)]]) > 1
        if (is_largest and len(near) >= FEWEST_PARTS) or is_apart or labels.is_blank[row]:
            flagged[row] = LABELLED
        elif (is_outer or labels.is_total.sum() > 1) and not np.isnan(sizes).all():
            kept.append(row)
    return flagged, [row for row in kept if row not in flagged]


def _in_many_columns(holds: np.ndarray, row: Floats) -> bool:
    """Whether `holds` is true in at least a third of the filled cells. The rest may be rates."""
    return bool(3 * holds.sum() >= np.count_nonzero(~np.isnan(row)) > 0)


def without_labels(body: Body, flagged: list[int]) -> Body:
    """The body without the words that flagged rows hold among numbers or dates, such as Total.

    They must not decide a column's type.
    """
    ordinary = np.setdiff1d(np.arange(min(len(body.rows), len(flagged) + 100)), flagged)[:100]
    value_columns = Shapes.of(select_rows(body.cells, ordinary)).value_columns
    words = value_columns & (Shapes.of(select_rows(body.cells, np.array(flagged))).shapes == WORDS)
    cells = body.cells
    for place in np.flatnonzero(words.any(axis=0)).tolist():
        keep = np.ones(len(body.rows), bool)
        keep[np.array(flagged)[words[:, place]]] = False
        cells = cells.set_column(place, cells.field(place), null_unless(cells[place], keep))
    return body if cells is body.cells else replace(body, cells=cells)

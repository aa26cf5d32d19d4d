"""Flagging rows that sum up other rows: by arithmetic first, and by their labels second."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.aggregates import Parts, find_block, find_subtotals, is_sum
from kmeans_core.tables.reading.grid import Body, select_rows
from kmeans_core.tables.reading.remarks import Remarks, name_rows
from kmeans_core.tables.reading.shapes import WORDS, Shapes
from kmeans_core.tables.reading.strings import Typed, matches, only
from kmeans_core.tables.table import quoted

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

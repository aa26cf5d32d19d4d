"""Finding rows that sum up other rows. A label alone is never enough: Total is also a firm."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.reading.grid import Body
from kmeans_core.reading.remarks import Remarks, name_rows
from kmeans_core.reading.strings import Typed, matches
from kmeans_core.tables.table import quoted

TOTAL = (
    r"(?:grand |sub-? ?)?totals?|sum|summe|zwischensumme|gesamt(?:summe|ergebnis)?|insgesamt"
    r"|zusammen|totaal|totale|totalt|totaux|total général|total general|suma|razem|celkem|yhteensä"
    r"|toplam|итого|всего|合计|总计|小计|合計|総計|小計|합계"
)
IS_TOTAL = rf"(?i)^\s*(?:{TOTAL})[\s:*]*$"
HAS_TOTAL = rf"(?i)(?:^|\s)(?:{TOTAL})(?:[\s:*(]|$)"
IS_AVERAGE = r"(?i)^\s*(?:average|avg\.?|mean|mittelwert|durchschnitt|moyenne|promedio|平均)[\s:]*$"
# Subtotals belong to reports, and reports are not longer than this.
REPORT_ROWS = 50_000
LABEL_COLUMNS = 4


class TotalSearch:
    def __init__(self, body: Body, columns: Mapping[str, Typed], remarks: Remarks) -> None:
        self.body, self.remarks = body, remarks
        self.numbers = [typed.values for typed in columns.values() if typed.type.kind == "number"]
        self.texts = [typed.values for typed in columns.values() if typed.type.kind == "text"]
        self.labels = [
            body.cells[name]
            for name, typed in columns.items()
            if typed.type.kind == "text" or len(typed.strays)
        ][:LABEL_COLUMNS]

    def find(self) -> list[int]:
        """The positions of the rows to leave out. Each is named in a note or a warning."""
        count = self.body.cells.num_rows
        if not self.numbers or count < 3:
            return []
        marked = self.marked_rows() if count <= REPORT_ROWS else []
        end = count
        while end > max(2, count - 3) and self.label(end - 1, f"{IS_TOTAL}|{IS_AVERAGE}"):
            end -= 1
        inner = [row for row in marked if row < count - 1]
        if inner and inner[0] < end and (found := self.subtotals(marked)) is not None:
            return found
        if end == count:
            end -= self.is_total(count - 1, count - 1)
            if end == count and self.adds_up_unlabelled(0, 1, count):
                self.warn_kept([0], "equals the sum of the other rows")
            return list(range(end, count))
        return [row for row in range(end, count) if self.is_total(row, end)]

    def marked_rows(self) -> list[int]:
        marked = np.zeros(self.body.cells.num_rows, bool)
        for cells in self.labels:
            marked |= matches(cells.combine_chunks(), HAS_TOTAL)
        return [int(row) for row in np.flatnonzero(marked)]

    def label(self, row: int, pattern: str) -> str | None:
        texts = (cells[row].as_py() or "" for cells in self.labels)
        return next((t for t in texts if re.search(pattern.replace("(?i)", ""), t, re.I)), None)

    def values(self, start: int, end: int) -> np.ndarray:
        """Rows of numbers, (rows, columns), with NaN where missing."""
        parts = [numbers[start:end].to_numpy(zero_copy_only=False) for numbers in self.numbers]
        return np.array(parts, dtype=np.float64).T

    def sums(self, row: int, start: int, end: int, *, mean: bool = False) -> np.ndarray:
        """Which columns hold, in `row`, the sum or the mean of the rows from `start` to `end`."""
        combine = pc.mean if mean else pc.sum
        parts = [numbers[start:end].cast(pa.float64(), safe=False) for numbers in self.numbers]
        expected = np.array([combine(part).as_py() for part in parts], dtype=np.float64)
        return agree(self.values(row, row + 1)[0], expected, 5e-3 if mean else 1e-4)

    def stands_out(self, row: int, start: int, end: int) -> bool:
        """Whether the row is larger than the rows near it, in a third of its columns."""
        own = np.abs(self.values(row, row + 1)[0])
        near = np.nan_to_num(np.abs(self.values(max(start, end - 200), end))).max(axis=0)
        return bool(3 * (own > near).sum() >= max(1, np.count_nonzero(~np.isnan(own))))

    def adds_up_unlabelled(self, row: int, start: int, end: int) -> bool:
        """Without a label, so many sizeable sums must agree that chance is ruled out."""
        if end - start < 3 or not self.stands_out(row, start, end):
            return False
        own = self.values(row, row + 1)[0]
        sizeable = (np.abs(own) >= 50) | (own % 1 > 0)
        largest = np.nan_to_num(np.abs(self.values(max(start, end - 200), end))).max(axis=0)
        agreeing = np.count_nonzero(self.sums(row, start, end) & sizeable & (abs(own) > largest))
        needed = 1 if self.is_bare(row) else 2
        return bool(agreeing >= max(needed, 0.4 * np.count_nonzero(~np.isnan(own))))

    def is_bare(self, row: int, labels: int = 0) -> bool:
        """Whether the row has no text beyond its labels, where the row above has more."""
        own, above = (sum(cells[r].is_valid for cells in self.texts) for r in (row, row - 1))
        return row > 0 and own <= labels and own < above

    def is_total(self, row: int, end: int) -> bool:
        """Judge one of the last rows against the rows before `end`, and say what was decided."""
        where = name_rows(self.body.rows[[row]])
        exact = self.label(row, f"{IS_TOTAL}|{IS_AVERAGE}")
        label = exact or self.label(row, HAS_TOTAL)
        if label is None:
            if found := self.adds_up_unlabelled(row, 0, end):
                named = [text for cells in self.texts[:1] if (text := cells[row].as_py())]
                where += f" ({quoted(named)})" if named else ""
                sentence = f"Left out {where}, which is the sum of the rows above it."
                self.remarks.add(sentence, sure=self.is_bare(row))
            return found
        own = self.values(row, row + 1)[0]
        summed = self.sums(row, 0, end)
        averaged = self.sums(row, 0, end, mean=True) & (own != self.values(end - 1, end)[0])
        agreeing = np.count_nonzero(summed | averaged) if exact else np.count_nonzero(summed)
        sure = bool(agreeing and 2 * agreeing >= np.count_nonzero(~np.isnan(own)))
        apart = self.body.rows[row] - self.body.rows[row - 1] > 1 or self.is_bare(row, labels=1)
        far_larger = summed.any() or (end >= 10 and self.stands_out(row, 0, end))
        if sure or (exact and (apart or far_larger)):
            why = "sums up" if sure else "looks like a total, though it does not add up from"
            sentence = f"Left out {where} ({quoted([label])}), which {why} the rows above it."
            self.remarks.add(sentence, sure=sure)
            return True
        if exact:
            self.warn_kept([row], f"is labelled {quoted([label])} but does not add up")
        return False

    def subtotals(self, marked: list[int]) -> list[int] | None:
        """Rows that each sum the rows since the one before. None if the labels mean nothing."""
        count = self.body.cells.num_rows
        values = np.nan_to_num(self.values(0, count))
        running = np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])
        rows = np.array(marked)
        starts = np.append(0, rows[:-1] + 1)
        groups = running[rows] - running[starts]
        agreeing = agree(values[rows], groups, 1e-3)
        grand = rows[-1] == count - 1 and starts[-1] == rows[-1]
        if grand:
            agreeing[-1] = agree(values[-1], groups[:-1].sum(axis=0), 1e-3)
        several = rows - starts > 1
        # "Total" beside "Men" and "Women", with every other label in place, is a category.
        level = all(
            (self.label(row, IS_TOTAL) or "").strip().lower() == "total"
            and not self.is_bare(row, labels=len(self.texts))
            for row in marked[:20]
        )
        if len(marked) > 1 and several.any() and agreeing.all(axis=0).any() and not level:
            where = name_rows(self.body.rows[rows])
            self.remarks.warnings.append(f"Left out {where}: each is a total of rows above it.")
            return marked
        exact = [row for row in marked[:200] if self.label(row, IS_TOTAL)]
        beside = [row - 1 if row else 1 for row in exact]
        larger = len(exact) > 1 and (values[exact] > values[beside]).mean() > 0.75
        if larger or 2 * (agreeing.any(axis=1) & several).sum() >= len(marked):
            self.warn_kept(marked, "may hold totals of other rows")
            return [] if len(marked) > 1 and not grand and marked[-1] == count - 1 else None
        return None

    def warn_kept(self, rows: list[int], why: str) -> None:
        self.remarks.warnings.append(
            f"Kept {name_rows(self.body.rows[rows])}, which {why}. "
            "A total would distort the clusters, so delete it from the file if it is one."
        )


def agree(found: np.ndarray, expected: np.ndarray, tolerance: float) -> np.ndarray:
    """Equal but for rounding, and not merely both zero."""
    return np.asarray(np.isclose(found, expected, rtol=tolerance, atol=0) & (found != 0))

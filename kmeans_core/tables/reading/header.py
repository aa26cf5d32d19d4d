"""Finding the header among the first rows, and the column names in it."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmeans_core.tables.reading.grid import NUMERAL, WORDS, Shapes
from kmeans_core.tables.reading.units import CURRENCY, MONEY_WORDS, UNITS

COMMENT = r"(?i:#[#\s]|#$|//|% |@relation|@attribute|@data|```|sep=.?$)"
RULE = r"[-=:+_ ]*[-=_]{2}[-=:+_ ]*"
UNIT = (
    rf"[(\[].*[)\]]|(?:in )?(?:{UNITS}|{MONEY_WORDS}|{CURRENCY}|%)(?:/\w+)?|[-–]|\{{\"ImportId.*"
    r"|(?i:units?|no\.|number|count|percent|inches|pounds|text|date|numeric|string|float|int)"
)
LABEL_NAME = (
    r"(?i)(?:.*[\W_])?(?:name|id|index|label|code|key|country|state|region|city|item|product|type"
    r"|category|group|class|customer|store|company|team|player|sample|species|variable)s?"
)
# A header is looked for this far down, comments aside.
DEEPEST = 200


@dataclass(frozen=True)
class Header:
    """Rows are counted from 0. Those from `top` up to `body` make up the header."""

    top: int
    body: int
    row: int | None = None
    names: tuple[str, ...] = ()
    joined: bool = False
    # The first row that was taken for part of the header although it might be data.
    doubtful: int | None = None
    # Whether that is so, or a row was taken for the first column's name alone.
    may_hold_data: bool = False


class HeaderSearch:
    """Tests on the first rows, from which `find` puts the header together."""

    def __init__(self, head: Shapes) -> None:
        self.head = head
        self.fits = head.fitting.sum(axis=1)
        self.clashes = head.clashing.sum(axis=1)
        self.reach = head.filled.shape[1] - 1 - head.filled[:, ::-1].argmax(axis=1)
        self.typical_count = np.median(head.counts[head.typical_rows])
        self.typical_reach = np.median(self.reach[head.typical_rows])
        self.used = head.filled[head.typical_rows].mean(axis=0) >= 0.5
        self.first = int(self.used.argmax())

    @cached_property
    def rows(self) -> list[int]:
        """Where the header and the first data may be."""
        rows = [int(row) for row in np.flatnonzero(self.head.counts)]
        rows = ([row for row in rows if not self.is_comment(row)] or rows)[:DEEPEST]
        return rows[self.after_preamble(rows) :]

    def of_first_table(self) -> "HeaderSearch":
        """The search without any second table, whose rows would be taken for typical."""
        head = self.head
        for place, row in enumerate(self.rows):
            # Below an empty row, and perhaps a title.
            is_apart = place > 2 and head.counts[row - 1] <= 1 and 0 in head.counts[row - 3 : row]
            if is_apart and self.is_full_header(row) and self.holds_table(self.rows[:place]):
                return HeaderSearch(Shapes(head.texts[:row], head.shapes[:row]))
        return self

    def holds_table(self, rows: list[int]) -> bool:
        """Whether three of the rows, one after another, have numbers in the same cells."""
        numbers = self.head.shapes[rows] == NUMERAL
        numbers[[self.is_labelled(row) for row in rows]] = False
        same = (numbers[1:] == numbers[:-1]).all(axis=1) & numbers[1:].any(axis=1)
        return bool((same[1:] & same[:-1]).any())

    def find(self) -> Header:
        head, rows = self.head, self.rows
        data = next((row for row in rows if self.is_data(row)), None)
        above = [row for row in rows if data is None or row < data]
        named = [row for row in above if self.is_names(row)]
        # In a sparse table, a title can span as much as a typical row does.
        widest = max((head.counts[row] for row in named[:20]), default=0)
        main = next((r for r in named if self.spans(r) and 2 * head.counts[r] >= widest), None)
        if main is None:
            main = self.lesser_header(named, rows[0] if data is None else data)
        if main is None:
            start = rows[0] if data is None else data
            while start - 1 in rows and (head.counts[start - 1] > 1 or self.fits[start - 1]):
                start -= 1
            return Header(start, start)
        # Column numbers above the names are not the names.
        if self.series(main) and not self.are_years(main) and self.is_full_header(main + 1):
            main += 1
        return self.with_tiers(main)

    def is_comment(self, row: int) -> bool:
        words = self.head.words(row)
        # A lone # names the column of row numbers.
        return bool(words and re.match(COMMENT, words[0])) and (words[0] != "#" or len(words) == 1)

    def spans(self, row: int) -> bool:
        enough = self.head.counts[row] >= max(0.6 * self.typical_count, min(self.typical_count, 2))
        return bool(enough and self.reach[row] >= 0.75 * self.typical_reach)

    def is_data(self, row: int) -> bool:
        if not self.head.measured.any():
            return self.spans(row) and self.recurs(row)
        labelled = self.is_labelled(row)
        return bool(self.fits[row] and self.spans(row) and not labelled and not self.is_names(row))

    def is_labelled(self, row: int) -> bool:
        """Whether the row is a label and its value, such as "Date:" and a date."""
        return bool(self.head.counts[row] == 2 and self.head.words(row)[0].endswith(":"))

    def is_names(self, row: int) -> bool:
        head = self.head
        if self.clashes[row] >= max(self.fits[row], 1):
            return True
        if self.fits[row]:
            return self.series(row)
        # Nothing stands above the values: the table is all text, or that column has no name.
        steady = head.filled[head.typical_rows][:, head.measured].all()
        unnamed = steady and not (head.filled[row] & head.measured).any()
        return bool(unnamed and not self.recurs(row))

    def recurs(self, row: int) -> bool:
        """Whether most of the row's words come again further down their columns, as data does."""
        head = self.head
        words = head.shapes[row] == WORDS
        again = head.texts[row + 1 :, words] == head.texts[row, words]
        copies = again.all(axis=1) if words.sum() > 1 else np.zeros(len(again), bool)
        return bool(2 * again[~copies].any(axis=0).sum() > words.sum())

    def whole_numbers(self, row: int) -> np.ndarray:
        """The row's values if all are bare whole numbers, else nothing."""
        texts = self.head.texts[row, self.head.fitting[row]]
        whole = all(re.fullmatch(r"[0-9]{1,9}", text) for text in texts)
        return np.array([int(text) for text in texts] if whole else [], dtype=np.int64)

    def below(self, row: int) -> list[str]:
        cells = np.ix_(np.arange(row + 1, len(self.fits))[:30], self.head.fitting[row])
        return list(self.head.texts[cells][self.head.fitting[cells]])

    def are_years(self, row: int) -> bool:
        years = self.whole_numbers(row)
        steps = np.diff(years)
        earliest = 1700 if len(years) > 3 else 1950
        if len(years) == 0 or years.min() < earliest or years.max() > 2100:
            return False
        ordered = (steps > 0).all() or (steps < 0).all() or len(set(years)) <= len(years) / 2
        if len(years) == 1:
            ordered = self.head.counts[row] > 1 and years[0] != 2000 and not self.recurs(row)
        below = self.below(row)
        alike = sum(bool(re.fullmatch(r"[12]\d{3}", text)) for text in below)
        consecutive = len(years) > 2 and (np.abs(steps) == 1).all()
        if consecutive and row + 1 < len(self.fits):
            return not np.array_equal(np.diff(self.whole_numbers(row + 1)), steps)
        return bool(ordered and 2 * alike < len(below))

    def series(self, row: int) -> bool:
        """Whether the row's numbers are names: years, or a count such as 0, 1, 2."""
        head, numbers = self.head, self.whole_numbers(row)
        if len(numbers) == 0 or row + 1 == len(self.fits):
            return False
        if self.are_years(row):
            return True
        steps = np.diff(numbers)
        if len(numbers) < 2 or (steps <= 0).any():
            return False
        if self.clashes[row] and steps.max() == steps.min():
            return True
        following = np.diff(np.sort(self.whole_numbers(row + 1)))
        if steps.max() != steps.min():
            return False
        counting = numbers[0] <= 1 and steps[0] == 1
        corner = self.used[0] and not head.filled[row, 0] and head.filled[row + 1 :, 0].all()
        if counting and corner:
            return True
        below = self.below(row)
        fractions = 2 * sum(not text.lstrip("-").isdigit() for text in below) > len(below)
        if counting and fractions and (numbers[0] == 0 or len(numbers) > 3):
            return True
        # Rankings, and tables that count on from row to row, are data.
        return len(numbers) >= 8 and not np.array_equal(following, steps)

    def is_weak(self, row: int) -> bool:
        """Whether a header could as well be a row of data."""
        if self.fits[row] == 0 or self.clashes[row] > self.fits[row]:
            return False
        if self.are_years(row):
            return bool(self.fits[row] == 1 and not self.clashes[row])
        return not (self.series(row) and (self.clashes[row] or self.whole_numbers(row)[0] == 0))

    def is_complete(self, row: int) -> bool:
        """Whether the row names each column once. The first may go without, as row names do."""
        words = self.head.words(row)
        return bool(self.head.filled[row, self.used][1:].all()) and len(set(words)) == len(words)

    def is_full_header(self, row: int) -> bool:
        return (
            row < len(self.fits)
            and self.spans(row)
            and self.is_complete(row)
            and self.clashes[row] > 0
            and self.fits[row] == 0
            and not self.recurs(row)
        )

    def after_preamble(self, rows: list[int]) -> int:
        """How many of `rows` come before an empty row that a full header follows."""
        head, start = self.head, 0
        for place, row in enumerate(rows[:60]):
            if place == 0 or head.counts[row - 1] or not self.is_full_header(row):
                continue
            before = rows[start:place]
            if any(head.words(earlier) == head.words(row) for earlier in before):
                break
            narrow = all(head.counts[earlier] <= 2 for earlier in before)
            data_before = sum(self.is_data(earlier) for earlier in before)
            if not narrow and self.holds_table(before):
                data_before = len(before) - 1
            data_after = np.count_nonzero(self.fits[row:])
            if (narrow or self.clashes[row] > 1) and data_after > data_before:
                start = place
        return start

    def lesser_header(self, named: list[int], data: int) -> int | None:
        """A header that leaves many columns unnamed, or that is written as a comment."""
        head = self.head
        earlier = np.flatnonzero(head.counts[:data])
        if len(earlier) and self.is_comment(earlier[-1]) and self.is_full_header(earlier[-1]):
            return int(earlier[-1]) if head.counts[earlier[-1]] >= self.used.sum() else None
        for row in reversed(named):
            lone_name = self.used.sum() <= 2 and self.clashes[row] and head.filled[row, 1:].any()
            several = head.counts[row] > 1 and not head.words(row)[0].endswith(":")
            if (several or lone_name) and head.counts[row:data].all():
                return row
        return None

    def is_units(self, row: int) -> bool:
        head = self.head
        words = head.texts[row, head.filled[row] & head.measured]
        known = sum(bool(re.fullmatch(UNIT, word)) for word in words)
        labels = head.texts[row, head.filled[row] & ~head.measured]
        unlabelled = all(re.fullmatch(UNIT, label) for label in labels)
        return bool(self.clashes[row]) and 2 * known > len(words) - unlabelled and known > 0

    def tier_below(self, upper: int, row: int) -> bool | None:
        """True if the row goes on with the header, False if it seems to, None if it is data."""
        head = self.head
        if row == len(self.fits) or not head.counts[row]:
            return None
        if re.fullmatch(RULE, head.line(row)) and re.search("---|===", head.line(row)):
            return True
        if self.names_the_gaps(upper, row):
            return True
        if not (self.fits[row] or self.clashes[row]) and head.measured.any():
            return self.is_valueless_tier(upper, row) or None
        gaps = self.used & ~head.filled[upper]
        gaps[self.first] = False
        grouped = head.filled[row, gaps].any() or len(set(head.words(upper))) < head.counts[upper]
        if self.fits[row]:
            if self.are_years(row) and self.fits[row] > 1:
                return True if grouped else None
            return False if self.fits[row] > 3 and self.series(row) else None
        if self.is_units(row):
            return True
        corner = not head.filled[row, self.first]
        if grouped and not self.recurs(row) and (self.clashes[row] > 1 or corner):
            return True
        distinct = len(set(head.texts[row, head.clashing[row]]))
        if grouped and self.is_full_header(row):
            return False
        every = self.clashes[row] >= (head.measured & self.used).sum()
        return False if (every and distinct > 1) or (corner and self.clashes[row] > 1) else None

    def names_the_gaps(self, upper: int, row: int) -> bool:
        """Whether the row alone has no label or value, and names the items of grouped columns."""
        head = self.head
        gaps = ~head.filled[upper] & head.filled[row:].any(axis=0)
        labelled = head.filled[row:, self.first][head.counts[row:] > 0]
        is_odd = not (self.fits[row] or labelled[0]) and labelled[1:].all()
        return bool(is_odd and gaps.any() and head.filled[row, gaps].all())

    def is_valueless_tier(self, upper: int, row: int) -> bool:
        """Dashes for units, or pandas' name for the row labels, unless data has such rows."""
        head, first = self.head, self.first
        if not (self.fits[row + 1 :] | (head.counts[row + 1 :] == 0)).all():
            return False
        if head.counts[row] == 1 and head.shapes[row, first] == WORDS:
            return not head.filled[upper, first] and self.names_the_labels(upper, row)
        return set(head.words(row)) <= {"-", "–"} and not head.filled[row, self.used].all()

    def names_the_labels(self, upper: int, row: int) -> bool:
        """Whether a lone word is unlike the labels below it, as "country" is and "Anna" is not."""
        word, below = self.head.texts[row, self.first], self.head.texts[row + 1 :, self.first]
        is_other_case = word[0].islower() and not any(label[:1].islower() for label in below)
        is_other_kind = self.head.measured[self.first] or all(re.search(r"\d", x) for x in below)
        is_other_kind = is_other_kind and not re.search(r"\d", word)
        has_groups = self.is_tier_above(upper - 1)
        return bool(re.fullmatch(LABEL_NAME, word) or is_other_case or is_other_kind or has_groups)

    def is_tier_above(self, row: int) -> bool:
        head = self.head
        if row < 0 or not head.counts[row] or self.is_comment(row):
            return False
        numbered = self.fits[row] > 0 and not self.are_years(row)
        # A title, or a label with its value, keeps to the left edge.
        at_edge = self.reach[row] <= self.first + (head.counts[row] > 1)
        fills_corner = head.counts[row] > 1 and not head.filled[row + 1, self.first]
        return not numbered and (not at_edge or (fills_corner and not self.is_labelled(row)))

    def with_tiers(self, main: int) -> Header:
        top, end, doubtful = main, main + 1, None
        while main - top < 3 and self.is_tier_above(top - 1):
            top -= 1
        while end - main < 4 and (sure := self.tier_below(end - 1, end)) is not None:
            # Whatever stands above a sure part of the header belongs to it.
            doubtful = None if sure else doubtful or end
            end += 1
        tiers = [r for r in range(top, end) if not re.fullmatch(RULE, self.head.line(r))] or [main]
        whole = next((row for row in tiers if row >= main and self.is_complete(row)), None)
        if whole is None and len(tiers) > 1:
            return Header(top, end, main, self.joined(tiers), True, doubtful, bool(doubtful))
        row = main if whole is None else whole
        names = self.head.texts[row].copy()
        for tier in tiers:  # The label column's name often stands a row higher or lower.
            if not names[self.first] and self.head.shapes[tier, self.first] != NUMERAL:
                names[self.first] = self.head.texts[tier, self.first]
        doubtful = doubtful if row != doubtful else None
        lone = top == row == end - 2 and self.head.words(end - 1) == [names[self.first]]
        return Header(top, end, row, tuple(names), False, doubtful, bool(doubtful or lone))

    def joined(self, tiers: list[int]) -> tuple[str, ...]:
        """Names from several rows. A group's name reaches right until the next group begins."""
        texts = self.head.texts[tiers].copy()
        filled = texts != ""
        for tier in range(len(tiers) - 1):
            for column in range(1, texts.shape[1]):
                if not filled[: tier + 1, column].any() and filled[tier + 1 :, column].any():
                    texts[tier, column] = texts[tier, column - 1]
        return tuple(" - ".join(dict.fromkeys(filter(None, parts))) for parts in texts.T)

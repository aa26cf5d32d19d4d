"""Finding the header among the first rows, and the column names in it.

The rule: the header is the first row that is about as wide as the table and has words above the
columns of values. Rows next to it belong to it if they hold units or the names of groups.
"""

import re
from dataclasses import dataclass
from itertools import islice

import numpy as np

from kmeans_core.tables.reading.grid import NUMERAL, WORDS, Shapes
from kmeans_core.tables.reading.units import CURRENCY, MONEY_WORDS, UNITS

COMMENT = re.compile(r"(?i:#[#\s]|#$|//|% |@relation|@attribute|@data|```|sep=.?$)")
UNDERLINE = r"[-=:+_ ]*[-=_]{2}[-=:+_ ]*"
# What a row below the names may say of each column: (cm), kg, string, or Qualtrics' import id.
UNIT_OR_TYPE = (
    rf"[(\[].*[)\]]|(?:in )?(?:{UNITS}|{MONEY_WORDS}|{CURRENCY}|%)(?:/\w+)?|[-–]|\{{\"ImportId.*"
    r"|(?i:units?|no\.|number|count|percent|inches|pounds|text|date|numeric|string|float|int)"
)
SEARCHED_ROWS = 200  # How many rows are searched for a header, not counting comments.


@dataclass(frozen=True)
class Header:
    """The header's position: from row `top` to just above row `body`, counted from 0."""

    top: int
    body: int
    row: int | None = None  # the row of the names; None if the table has no header
    names: tuple[str, ...] = ()
    doubtful: int | None = None  # a row below the names that might be data
    joined: bool = False  # whether the names were put together from several rows


def first_table(head: Shapes) -> tuple[Shapes, list[int]]:
    """The rows above any second table, and the indices where the header or the data may begin.

    A header below an empty row starts a second table if a table stands above it. If not, what
    stands above it is a preamble, such as the details of an export.
    """
    filled = np.flatnonzero(head.cell_count).tolist()
    rows = (
        list(islice((row for row in filled if not is_comment(head, row)), SEARCHED_ROWS)) or filled
    )
    start = 0
    for place, row in enumerate(rows[1:SEARCHED_ROWS], 1):
        follows_gap = head.cell_count[row - 1] <= 1 and 0 in head.cell_count[max(row - 3, 0) : row]
        if not follows_gap or not _is_full_header(head, row):
            continue
        above = rows[start:place]
        if holds_table(head, above) or any(head.words(r) == head.words(row) for r in above):
            return first_table(Shapes(head.texts[:row], head.shapes[:row]))
        is_clear = head.misfit_count[row] > 1 or head.cell_count[above].max() <= 2
        if is_clear and np.count_nonzero(head.value_count[row:]) > sum(
            is_data(head, r) for r in above
        ):
            start = place
    return head, rows[start:]


def find_header(head: Shapes, rows: list[int]) -> Header:
    """The header among these candidate rows, which `first_table` gives."""
    data = next((row for row in rows if is_data(head, row)), None)
    named = [row for row in rows if (data is None or row < data) and _looks_like_names(head, row)]
    # In a sparse table, a title can be as wide as a typical row is.
    fullest = head.cell_count[named[:20]].max(initial=0)
    main = next((r for r in named if head.is_wide[r] and 2 * head.cell_count[r] >= fullest), None)
    start = rows[0] if data is None else data
    if main is None:
        main = _partial_header(head, named, start)
    if main is None:
        while start - 1 in rows and (head.cell_count[start - 1] > 1 or head.value_count[start - 1]):
            start -= 1
        return Header(start, start)
    if (
        head.value_count[main] > 1
        and not _are_years(head, main)
        and _is_full_header(head, main + 1)
    ):
        main += 1  # Column numbers above the names are not the names.
    return _with_neighbours(head, main)


def is_comment(head: Shapes, row: int) -> bool:
    words = head.words(row)
    # A # beside other names heads the column of row numbers.
    return bool(words and COMMENT.match(words[0])) and (words[0] != "#" or len(words) == 1)


def is_data(head: Shapes, row: int) -> bool:
    if not head.is_wide[row] or _is_label_and_value(head, row):
        return False
    if not head.value_columns.any():
        return _words_recur(head, row)
    return bool(head.value_count[row]) and not _looks_like_names(head, row)


def holds_table(head: Shapes, rows: list[int]) -> bool:
    """Whether three of the rows in succession have numbers in the same cells."""
    numbers = head.shapes[[row for row in rows if not _is_label_and_value(head, row)]] == NUMERAL
    same = (numbers[1:] == numbers[:-1]).all(axis=1) & numbers[1:].any(axis=1)
    return bool((same[1:] & same[:-1]).any())


def could_be_data(head: Shapes, row: int) -> bool:
    """Whether a header row might be data: mostly numbers, but not years or a sequence from 0."""
    if head.value_count[row] == 0 or head.misfit_count[row] > head.value_count[row]:
        return False
    if _are_years(head, row):
        return bool(head.value_count[row] == 1 and not head.misfit_count[row])
    return not (_is_progression(head, row) and (head.misfit_count[row] or "0" in head.words(row)))


def _is_label_and_value(head: Shapes, row: int) -> bool:
    return bool(head.cell_count[row] == 2 and head.words(row)[0].endswith(":"))


def _looks_like_names(head: Shapes, row: int) -> bool:
    """Whether the row has words, years or a count such as 0, 1, 2 above the value columns."""
    if head.misfit_count[row] >= max(head.value_count[row], 1):
        return True
    if head.value_count[row]:
        return _are_years(head, row) or _is_progression(head, row)
    # Nothing stands above the values: the table is all text, or that column has no name.
    has_no_blanks = head.filled[head.typical_rows][:, head.value_columns].all()
    is_unnamed = not head.filled[row, head.value_columns].any()
    return bool(has_no_blanks and is_unnamed and not _words_recur(head, row))


def _words_recur(head: Shapes, row: int) -> bool:
    """Whether most of the row's words recur further down their columns, as data values do."""
    words = head.shapes[row] == WORDS
    again = head.texts[row + 1 :, words] == head.texts[row, words]
    if words.sum() > 1:
        again = again[~again.all(axis=1)]  # A header may be repeated whole.
    return bool(2 * again.any(axis=0).sum() > words.sum())


def _whole_numbers(head: Shapes, row: int) -> np.ndarray:
    """The row's values as integers if all are bare whole numbers, or else an empty array."""
    texts = head.texts[row, head.is_value[row]] if row < len(head.texts) else []
    are_whole = all(re.fullmatch(r"[0-9]{1,9}", text) for text in texts)
    return np.array([int(text) for text in texts] if are_whole else [], dtype=np.int64)


def _share_below(head: Shapes, row: int, pattern: str) -> float:
    """The share of the values in the 30 rows below this row's values that fit the pattern."""
    below = slice(row + 1, row + 31)
    texts = head.texts[below][head.is_value[below] & head.is_value[row]]
    return float(np.mean([bool(re.fullmatch(pattern, text)) for text in texts] or [True]))


def _are_years(head: Shapes, row: int) -> bool:
    """Whether the row's numbers are years that name the columns, and so are unlike those below."""
    years = _whole_numbers(head, row)
    if len(years) == 0 or years.min() < (1700 if len(years) > 3 else 1950) or years.max() > 2100:
        return False
    steps = np.diff(years)
    if len(years) > 2 and (abs(steps) == 1).all():  # Unless the next row has the same steps.
        return not np.array_equal(np.diff(_whole_numbers(head, row + 1)), steps)
    in_order = (steps > 0).all() or (steps < 0).all() or 2 * len(set(years)) <= len(years)
    if len(years) == 1:  # A lone 2000 is more often an amount.
        in_order = head.cell_count[row] > 1 and years[0] != 2000 and not _words_recur(head, row)
    return bool(in_order and _share_below(head, row, r"[12]\d{3}") < 0.5)


def _is_progression(head: Shapes, row: int) -> bool:
    """Whether the row's numbers rise in even steps, such as 0, 1, 2, and are unlike the data."""
    numbers = _whole_numbers(head, row)
    steps = np.diff(numbers)
    if len(set(steps)) != 1 or steps[0] <= 0 or row + 1 == len(head.texts):
        return False
    if head.misfit_count[row]:
        return True
    if numbers[0] <= 1 and steps[0] == 1:
        has_empty_corner = not head.filled[row, 0] and head.filled[row + 1 :, 0].all()
        above_fractions = _share_below(head, row, r"-?\d+") < 0.5
        if has_empty_corner or (above_fractions and (numbers[0] == 0 or len(numbers) > 3)):
            return True
    # A row is data if the next has the same steps: a ranking, or a count that runs across rows.
    next_steps = np.diff(np.sort(_whole_numbers(head, row + 1)))
    return len(numbers) >= 8 and not np.array_equal(next_steps, steps)


def _names_each_column(head: Shapes, row: int) -> bool:
    """Whether the row has a distinct name for each column. The first (row labels) may have none."""
    words = head.words(row)
    return bool(head.filled[row, head.used_columns][1:].all()) and len(set(words)) == len(words)


def _is_full_header(head: Shapes, row: int) -> bool:
    """Whether the row is clearly a header: a distinct name for each column, and no values."""
    if row >= len(head.texts) or head.value_count[row] or not head.misfit_count[row]:
        return False
    return head.is_wide[row] and _names_each_column(head, row) and not _words_recur(head, row)


def _partial_header(head: Shapes, named: list[int], data: int) -> int | None:
    """The row just above the data, if it is a header in a comment or one with names missing."""
    width = head.used_columns.sum()
    last = int(np.flatnonzero(head.cell_count[:data]).max(initial=0))
    if is_comment(head, last) and _is_full_header(head, last) and head.cell_count[last] >= width:
        return last
    for row in reversed(named):
        is_enough = head.cell_count[row] > 1 or (width <= 2 and head.misfit_count[row])
        if is_enough and not head.words(row)[0].endswith(":") and head.cell_count[row:data].all():
            return row
    return None


def _with_neighbours(head: Shapes, main: int) -> Header:
    """The header around its main row, with the groups above it and any units or items below."""
    top, end, doubtful = main, main + 1, None
    while main - top < 3 and _names_groups(head, top - 1):
        top -= 1
    while end - main < 4 and end < len(head.texts) and head.cell_count[end]:
        if _continues_header(head, end):
            doubtful = None  # A doubtful row is header too if a header row follows it.
        elif _may_continue_header(head, end):
            doubtful = doubtful or end
        else:
            break
        end += 1
    rows = [row for row in range(top, end) if not re.fullmatch(UNDERLINE, head.line(row))] or [main]
    complete = [row for row in rows if row >= main and _names_each_column(head, row)]
    if not complete and len(rows) > 1:
        return Header(top, end, main, _joined_names(head.texts[rows]), doubtful, joined=True)
    row, first = complete[0] if complete else main, head.first_column
    names = head.texts[row].copy()
    for other in rows:  # The name of the label column often stands a row higher or lower.
        if not names[first] and head.shapes[other, first] != NUMERAL:
            names[first] = head.texts[other, first]
    return Header(top, end, row, tuple(names), None if doubtful == row else doubtful)


def _names_groups(head: Shapes, row: int) -> bool:
    """Whether a row above the names holds group names, and not a title at the left edge."""
    if row < 0 or not head.cell_count[row] or is_comment(head, row):
        return False
    if head.value_count[row] and not _are_years(head, row):
        return False
    if head.cell_count[row] == 1:
        return bool(head.last_filled[row] > head.first_column)
    fills_corner = not head.filled[row + 1, head.first_column]
    is_at_edge = head.last_filled[row] <= head.first_column + 1
    return not is_at_edge or (fills_corner and not _is_label_and_value(head, row))


def _is_below_groups(head: Shapes, row: int) -> bool:
    """Whether the row above repeats a name, or leaves gaps that this row fills."""
    gaps = head.filled[row] & ~head.filled[row - 1]
    gaps[head.first_column] = False
    return bool(gaps.any() or len(set(head.words(row - 1))) < head.cell_count[row - 1])


def _continues_header(head: Shapes, row: int) -> bool:
    """Whether the row is an underline, units, items of groups, or pandas' name for its index."""
    first, line = head.first_column, head.line(row)
    if head.value_count[row]:
        return head.value_count[row] > 1 and _are_years(head, row) and _is_below_groups(head, row)
    if re.fullmatch(UNDERLINE, line) and re.search("---|===", line):
        return True
    later = row + 1 + np.flatnonzero(head.cell_count[row + 1 :])
    is_only_unlabelled_row = not head.filled[row, first] and head.filled[later, first].all()
    has_new_words = head.misfit_count[row] > 1 and not _words_recur(head, row)
    if _is_below_groups(head, row) and (is_only_unlabelled_row or has_new_words):
        return True
    if head.misfit_count[row]:
        is_unit = np.array([bool(re.fullmatch(UNIT_OR_TYPE, text)) for text in head.texts[row]])
        above_values = head.filled[row] & head.value_columns
        return bool(is_unit[head.filled[row]].mean() >= 0.5 and is_unit[above_values].any())
    if not head.value_count[later].all():  # Then a row without values is data like the others.
        return False
    if set(head.words(row)) <= {"-", "–"}:
        return not head.filled[row, head.used_columns].all()
    is_in_corner = line == head.texts[row, first] and not head.filled[row - 1, first]
    styles = {_style(label) for label in head.texts[later, first]}
    return is_in_corner and (_style(line) not in styles or _names_groups(head, row - 2))


def _style(label: str) -> tuple[bool, bool]:
    """(starts in lower case, has digits): tells "country" from "France", "Year" from "2024"."""
    return label[:1].islower(), any(map(str.isdigit, label))


def _may_continue_header(head: Shapes, row: int) -> bool:
    """Whether the row has different words above the values, as a second row of names would."""
    if head.value_count[row]:
        return head.value_count[row] > 3 and (_are_years(head, row) or _is_progression(head, row))
    if head.misfit_count[row] > 1 and not head.filled[row, head.first_column]:
        return True
    covers_all = head.misfit_count[row] >= (head.value_columns & head.used_columns).sum()
    return bool(covers_all and len(set(head.texts[row, head.is_misfit[row]])) > 1)


def _joined_names(rows: np.ndarray) -> tuple[str, ...]:
    """Join several header rows into names. A group's name extends right up to the next group."""
    texts, filled = rows.copy(), rows != ""
    for level in range(len(rows) - 1):
        for column in range(1, texts.shape[1]):
            if not filled[: level + 1, column].any() and filled[level + 1 :, column].any():
                texts[level, column] = texts[level, column - 1]
    return tuple(" - ".join(dict.fromkeys(filter(None, parts))) for parts in texts.T)

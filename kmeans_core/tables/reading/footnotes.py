"""Finding where a table ends: at its notes, or at a second table."""

import re

import numpy as np
import pyarrow as pa

from kmeans_core.tables.reading.grid import select_rows
from kmeans_core.tables.reading.header import COMMENT, RULE
from kmeans_core.tables.reading.shapes import Shapes

FOOTNOTE = (
    r"(?i)(?:data )?(?:sources?|notes?|footnotes?|quellen?|anmerkung(?:en)?|stand|fuente|notas?"
    r"|fonte|bron|legend|key|n\.?b\.?|注|来源|(?:last )?(?:updated|generated|exported|created)"
    r"(?: on| by| at)?) ?[:：]|©|copyright |\(\d+ rows?(?: affected)?\)$|completion time:"
)
MARKED = r"(?:\(\w{1,2}\)|\[\w{1,2}\]|\w{1,2}\)|[*†‡¹²³]+) ?\S+ \S"
GAPS_LOOKED_AT = 5


def find_second_table(cells: pa.Table, rows: np.ndarray, names: tuple[str, ...]) -> int | None:
    """The place in `rows` where, after an empty row, other names stand above further values."""
    for start in np.flatnonzero(np.diff(rows) > 1)[:GAPS_LOOKED_AT] + 1:
        above = rows[max(start - 20, 0) : start]
        # The rows above come last, because the last rows decide what a column holds.
        below = rows[start : start + min(4, len(above))]
        near = Shapes.of(select_rows(cells, np.concatenate([below, above])))
        # A title may stand above the names.
        row = int((near.counts[: len(below)] > 1).argmax())
        words = near.texts[row, near.clashing[row]]
        is_names = len(set(words)) == len(words) > 0 and not near.fitting[row].any()
        own, known = set(near.words(row)), set(filter(None, names))
        is_other = own != known and (len(words) > 1 or set(words) <= known)
        has_values = row + 1 < len(below) and near.fitting[row + 1].any()
        if is_names and is_other and has_values and near.counts[row] > 1:
            return int(start)
    return None


def find_footnotes(tail: Shapes, rows: np.ndarray, short: np.ndarray) -> tuple[int, list[int]]:
    """How many of the last rows are plain notes, and which rows above those may be notes.

    `rows` are the rows' numbers in the file, and `short` marks those written with too few cells.
    A row with a label and no values is data unless something else speaks against it.
    """
    count, width = tail.shapes.shape
    has_values = np.asarray(tail.fitting.any(axis=1))

    def announced(row: int) -> bool:
        line = tail.line(row)
        return bool(re.match(FOOTNOTE, line) or re.fullmatch(RULE, line) or line == "```")

    def could_be_note(row: int) -> bool:
        if announced(row) and (tail.counts[row] == 1 or tail.measured.any()):
            return not has_values[row] or tail.counts[row] <= 2 < width
        few = tail.counts[row] <= max(1, width // 3) or (short[row] and tail.measured.any())
        return bool(few and not has_values[row] and (width > 1 or tail.measured.any()))

    start = count
    while start > 1 and could_be_note(start - 1):
        start -= 1
    if start == count:
        return 0, []
    doubtful: list[int] = []
    longest = np.vectorize(len)(tail.texts[:start]).max(axis=0)
    double_spaced = start > 2 and (np.diff(rows[:start]) > 1).mean() > 0.5
    for row in range(start, count):
        line, column = tail.line(row), tail.filled[row].argmax()
        if not line:
            continue
        if announced(row) or re.match(COMMENT, line) or re.match(MARKED, line):
            return count - row, doubtful
        is_sentence = len(line.split()) >= 4 and len(tail.words(row)[0]) > 1.5 * longest[column]
        apart = rows[row] - rows[row - 1] > 1 and not double_spaced
        misplaced = width > 1 and tail.counts[row] == 1 and tail.clashing[row, 0]
        if sum(map(bool, [apart, is_sentence, misplaced])) > 1:
            return count - row, doubtful
        if apart or is_sentence or misplaced or doubtful:
            doubtful.append(row)
    return 0, doubtful

"""Finding the notes below a table."""

import re

import numpy as np

from kmeans_core.tables.reading.header import COMMENT, RULE
from kmeans_core.tables.reading.shapes import Shapes

FOOTNOTE = (
    r"(?i)(?:data )?(?:sources?|notes?|footnotes?|quellen?|anmerkung(?:en)?|stand|fuente|notas?"
    r"|fonte|bron|legend|key|n\.?b\.?|注|来源|(?:last )?(?:updated|generated|exported|created)"
    r"(?: on| by| at)?) ?[:：]|©|copyright |\(\d+ rows?(?: affected)?\)$"
)
MARKED = r"(?:\(\w{1,2}\)|\[\w{1,2}\]|\w{1,2}\)|[*†‡¹²³]+) ?\S+ \S"


def find_footnotes(tail: Shapes, rows: np.ndarray, short: np.ndarray) -> tuple[int, bool]:
    """How many of the last rows are notes, and whether that is beyond doubt.

    `rows` are the rows' numbers in the file, and `short` marks those written with too few cells.
    A row with a label and no values is data unless something else speaks against it.
    """
    count, width = tail.shapes.shape
    has_values = tail.fitting.any(axis=1)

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
        return 0, True
    longest = np.vectorize(len)(tail.texts[:start]).max(axis=0)
    double_spaced = start > 2 and (np.diff(rows[:start]) > 1).mean() > 0.5
    for row in range(start, count):
        line, column = tail.line(row), tail.filled[row].argmax()
        if not line:
            continue
        if announced(row) or re.match(COMMENT, line) or re.match(MARKED, line):
            return count - row, True
        is_sentence = len(line.split()) >= 4 and len(tail.words(row)[0]) > 1.5 * longest[column]
        apart = rows[row] - rows[row - 1] > 1 and not double_spaced
        misplaced = width > 1 and tail.counts[row] == 1 and tail.clashing[row, 0]
        if apart or is_sentence or misplaced:
            return count - row, bool(apart + is_sentence + misplaced + short[row] > 1)
    return 0, True

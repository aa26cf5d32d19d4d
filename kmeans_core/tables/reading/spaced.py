"""Text with no separator: a single column of numbers, or columns set apart by spaces."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.header import COMMENT, RULE

# The ASCII unit separator, which no table of text holds.
UNIT = "\x1f"
NUMERAL = r"[-+−(]?[$€£]?(?:\d[\d.,]*(?<!,)|[.,]\d+)(?:[eE][-+]?\d+)?[%€)]?"
# The same, as it may stand alone on a line: with spaces between its thousands or before its sign.
AMOUNT = r"\s*[-+−(]?[$€£]?(?:\d+|[1-9]\d{0,2}(?:[\s.,]\d{3})+)(?:[.,]\d+)?\s?[%€)]?\s*"
QUOTED = r'"(?:\\"(?!\s|$)|""|[^"])*+"'
TOKEN = rf"{QUOTED}(?!\S)|\S+"
# Database shells underline each column.
UNDERLINES = r" *[-=]{2,}(?: +[-=]{2,})+ *"
WIDE_GAP = r"[ \t]{2,}|\t"
# Columns are found by their alignment in files up to this size.
ALIGNED_BYTES = 1 << 26
ONE_SPACE = bytes.maketrans(b" \t", UNIT.encode() * 2)


def is_one_column(lines: list[str], decimal: str | None) -> bool:
    """Whether the lines are single numbers, whose commas and spaces separate nothing."""
    rows = lines[1:]
    amounts = [line for line in rows if re.fullmatch(AMOUNT, line)]
    others = [line for line in rows if line not in amounts]
    if not amounts or "\t" in "".join(lines) or re.search("[,;|]", "".join(others)):
        return False
    if 2 * len(others) > len(rows) or any(len(line.split()) > 1 for line in others):
        return False
    # Without a lone name, a lone number or 3,05, a comma on every line makes two columns.
    shown = any("," not in amount or re.fullmatch(r"-?\d+,0\d+", amount) for amount in amounts)
    is_decimal = decimal == "," and all(re.fullmatch(r"[^,.]*,\d+\s*", line) for line in amounts)
    if "," in lines[0] and not (re.fullmatch(AMOUNT, lines[0]) and (shown or is_decimal)):
        return False
    gaps = {line.strip().count(" ") for line in lines}
    return len(gaps) > 1 or gaps == {0} or bool(re.search(r" 0|\d,\d", "\n".join(amounts)))


def is_spaced(lines: list[str]) -> bool:
    """Whether the lines are numbers with spaces between them, not phrases or delimited cells."""
    if any(re.fullmatch(UNDERLINES, line) for line in lines[1:3]):
        return True
    lines = [re.sub(rf"(?<![^\s,;|]){QUOTED}", "x", line) for line in lines]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in lines) >= len(lines)

    rows = [line.split() for line in lines]
    words = [[token for token in row[:50] if not re.fullmatch(NUMERAL, token)] for row in rows]
    if mostly("[;|]") or (mostly(",") and any("," in word for row in words for word in row)):
        return False
    if mostly("\t") and not mostly(r"\d  +-?\d|\.\d+ -?\d+\.\d"):
        return False
    numbers = [len(row[:50]) - len(row_words) for row, row_words in zip(rows, words, strict=True)]
    widths = [len(row) for row, count in zip(rows, numbers, strict=True) if count and len(row) > 1]
    if 2 * len(widths) < len(rows):
        return False
    width, count = Counter(widths).most_common(1)[0]
    if len(rows[0]) == 1 and width <= 3 and max(numbers) == 1:
        return False
    several = 2 * sum(count > 1 for count in numbers) > len(rows)
    return several or count >= 0.8 * len(widths) or mostly(r"\S  +\S")


def separate(data: bytes, head: str) -> bytes:
    """The same lines with UNIT between their cells."""
    lines = re.split(r"\r\n?|\n", head, maxsplit=1_000)[:1_000]
    comments = next((n for n, x in enumerate(lines) if x.strip() and not COMMENT.match(x)), 0)
    blocks = re.split(r"\n\s*\n", "\n".join(lines[comments:]))
    # Titles and footnotes would hide the columns, so only the longest block of lines is measured.
    block = max(blocks, key=lambda block: (block.count("\n"), len(block))).split("\n")
    rows = [line for line in block if line.strip() and not re.fullmatch(RULE, line)]
    start = next((n for n, line in enumerate(rows) if _numerals(line)), 0)
    rows = rows[max(start - 1, 0) :]
    counts = [len(re.findall(TOKEN, line)) for line in rows] or [1]
    width = Counter(counts[::-1]).most_common(1)[0][0]

    *above, data = re.split(rb"\r\n?|\n", data, maxsplit=comments) if comments else [data]
    # numpy.savetxt writes the header as a comment.
    if above and _numerals(rows[0] if rows else "") and len(above[-1].split()) == width + 1:
        above[-1] = UNIT.encode().join(above[-1].split()[1:])
    lead = b"".join(line + b"\n" for line in above)

    rules = [line for line in lines[:9] if re.fullmatch(UNDERLINES, line)]
    if rules and len(data) <= ALIGNED_BYTES and (cuts := _gutters(rules[:1])):
        return lead + _at_positions(data, cuts, otherwise=WIDE_GAP)
    if set(counts[1:]) - {width} or counts[0] > width:
        wide = Counter(len(re.split(WIDE_GAP, line.strip())) for line in rows).most_common(1)[0]
        if wide[0] > 1 and wide[1] == len(rows) and wide[0] >= min(counts):
            return lead + _join(_at_gaps(_lines(data), WIDE_GAP))
        if len(data) <= ALIGNED_BYTES and len(cuts := _gutters(rows)) + 1 >= max(2, width - 2):
            return lead + _at_positions(data, cuts, otherwise=" +")
    if b'"' in data:
        pieces = (re.findall(TOKEN.encode(), line) for line in data.splitlines())
        joined = b"\n".join(UNIT.encode().join(tokens) for tokens in pieces)
        # R writes a quote inside quotes with a backslash.
        return lead + re.sub(rb'\\"(?![\n\x1f]|$)', b'""', joined)
    return lead + _squeeze(data)


def _numerals(line: str) -> bool:
    """Whether a line has as many numbers as a row of data would, and a title would not."""
    tokens = line.split()
    return 3 * sum(bool(re.fullmatch(NUMERAL, token)) for token in tokens) >= max(len(tokens), 1)


def _squeeze(data: bytes) -> bytes:
    unit = UNIT.encode()
    data = data.translate(ONE_SPACE)
    while unit * 2 in data:
        data = data.replace(unit * 2, unit)
    for end in (b"\n", b"\r"):
        data = data.replace(unit + end, end).replace(end + unit, end)
    return data.strip(unit)


def _lines(data: bytes) -> pa.Array:
    return pa.array(data.splitlines(), pa.binary()).cast(pa.string())


def _join(lines: pa.Array) -> bytes:
    return b"\n".join(lines.cast(pa.binary()).to_pylist())


def _at_gaps(lines: pa.Array, gap: str) -> pa.Array:
    return pc.replace_substring_regex(pc.ascii_trim_whitespace(lines), gap, UNIT)


def _gutters(rows: list[str]) -> list[int]:
    """Positions that are blank in every row, each with a column of cells to its right."""
    width = max(map(len, rows))
    if width * len(rows) > ALIGNED_BYTES or any("\t" in row for row in rows):
        return []
    letters = np.array([row.ljust(width) for row in rows]).view(np.uint32).reshape(-1, width)
    ink = letters != ord(" ")
    edges = np.flatnonzero(np.diff(ink.any(axis=0), prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    # The second word of a few long labels is not a column.
    return [
        int(start) - 1
        for start, end, last in zip(starts[1:], ends[1:], ends, strict=False)
        if ink[0, start:end].any() or ink[:, start:end].any(axis=1).mean() > 0.8 or start - last > 2
        if ink[1:, start:end].any() or start - last > 1 or len(rows) == 1
    ]


def _at_positions(data: bytes, cuts: list[int], otherwise: str) -> bytes:
    """Cut at the gutters. A line that runs across one is split at `otherwise` instead."""
    lines = _lines(data)
    bounds = zip([0, *cuts], [*cuts, 2**31 - 1], strict=True)
    cells = [pc.ascii_trim_whitespace(pc.utf8_slice_codeunits(lines, *bound)) for bound in bounds]
    gutters = pc.binary_join_element_wise(
        *(pc.utf8_slice_codeunits(lines, cut, cut + 1) for cut in cuts), ""
    )
    loose = _at_gaps(lines, otherwise)
    crossed = pc.match_substring_regex(gutters, r"\S")
    return _join(pc.if_else(crossed, loose, pc.binary_join_element_wise(*cells, UNIT)))

"""Text whose columns are set apart by spaces, rewritten with a separator that Arrow can split."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.tables.reading.dialect import NUMERAL, QUOTED
from kmeans_core.tables.reading.header import COMMENT, RULE

# The ASCII unit separator, which no table of text holds.
UNIT = "\x1f"
TOKEN = rf"{QUOTED}(?!\S)|\S+"
WIDE_GAP = r"[ \t]{2,}|\t"
# Columns are found by their alignment in files up to this size.
ALIGNED_BYTES = 1 << 26
ONE_SPACE = bytes.maketrans(b" \t", UNIT.encode() * 2)


def separate(data: bytes, head: str) -> bytes:
    """The same lines with UNIT between their cells."""
    lines = re.split(r"\r\n?|\n", head, maxsplit=1_000)[:1_000]
    comments = next((n for n, x in enumerate(lines) if x.strip() and not re.match(COMMENT, x)), 0)
    rows = [line for line in lines[comments:] if line.strip() and not re.fullmatch(RULE, line)]
    start = next((n for n, line in enumerate(rows) if _numerals(line)), 0)
    rows = rows[max(start - 1, 0) :]
    counts = [len(re.findall(TOKEN, line)) for line in rows] or [1]
    width = Counter(counts[::-1]).most_common(1)[0][0]

    *above, data = re.split(rb"\r\n?|\n", data, maxsplit=comments) if comments else [data]
    # numpy.savetxt writes the header as a comment.
    if above and _numerals(rows[0] if rows else "") and len(above[-1].split()) == width + 1:
        above[-1] = UNIT.encode().join(above[-1].split()[1:])
    lead = b"".join(line + b"\n" for line in above)

    if set(counts[1:]) - {width} or counts[0] > width:
        wide = Counter(len(re.split(WIDE_GAP, line.strip())) for line in rows).most_common(1)[0]
        if wide[0] > 1 and wide[1] == len(rows) and wide[0] >= min(counts):
            return lead + _at_gaps(data, WIDE_GAP)
        if len(data) <= ALIGNED_BYTES and len(cuts := _gutters(rows)) + 1 >= max(2, width - 2):
            return lead + _at_positions(data, cuts)
    if b'"' in data:
        pieces = (re.findall(TOKEN.encode(), line) for line in data.splitlines())
        return lead + b"\n".join(UNIT.encode().join(tokens) for tokens in pieces)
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


def _at_gaps(data: bytes, gap: str) -> bytes:
    return _join(pc.replace_substring_regex(pc.ascii_trim_whitespace(_lines(data)), gap, UNIT))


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
        if ink[1:, start:end].any() or start - last > 1
    ]


def _at_positions(data: bytes, cuts: list[int]) -> bytes:
    """Cut at the gutters. A line that runs across one is split at its spaces instead."""
    lines = _lines(data)
    bounds = zip([0, *cuts], [*cuts, 2**31 - 1], strict=True)
    cells = [pc.ascii_trim_whitespace(pc.utf8_slice_codeunits(lines, *bound)) for bound in bounds]
    gutters = pc.binary_join_element_wise(
        *(pc.utf8_slice_codeunits(lines, cut, cut + 1) for cut in cuts), ""
    )
    loose = pc.replace_substring_regex(pc.ascii_trim_whitespace(lines), " +", UNIT)
    crossed = pc.match_substring_regex(gutters, r"\S")
    return _join(pc.if_else(crossed, loose, pc.binary_join_element_wise(*cells, UNIT)))

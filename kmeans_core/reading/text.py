"""Splitting a text file into a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.reading import spaced
from kmeans_core.reading.dialect import Dialect, find_dialect, sample_lines
from kmeans_core.reading.grid import MARGIN_ROWS, Grid, check_cells, select_rows
from kmeans_core.reading.header import COMMENT
from kmeans_core.reading.remarks import Remarks
from kmeans_core.reading.strings import matches
from kmeans_core.reading.unpack import LINES_TO_A_ROW
from kmeans_core.tables.formulas import unguard, unwrap_texts
from kmeans_core.tables.table import check_size

HEAD_BYTES = 1 << 20
PIECE = 1 << 18
SHEET_COLUMNS = 16_384
QUOTED = r'"[^"]*"'
DECLARED = r'(?i)"?sep=([\t -!#-~])"?[,;\t]*[\r\n]'
WRAPPED = r'"((?:[^"\r\n]|"")*)"'


def read_text(data: bytes, separator: str | None, remarks: Remarks) -> tuple[Grid, str | None]:
    """The cells of UTF-8 text, and its separator."""
    lines, has_quotes = _count_lines(data), b'"' in data
    check_size(lines // (LINES_TO_A_ROW if has_quotes else 1) - MARGIN_ROWS, 0)
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_BYTES))
    if _lines_are_wrapped(sample_lines(_head(data))):
        unwrap = rf"(?<![^\r\n]){WRAPPED}(?![^\r\n])".encode()
        data = re.sub(unwrap, lambda line: line[1].replace(b'""', b'"'), data)
        remarks.notes.append("Each line was wrapped in quotes, which were taken off.")
    dialect = _dialect(_head(data), separator)
    separator = dialect.separator or None
    if separator == " ":
        data = spaced.separate(data, _head(data))
    if separator in (" ", None):
        dialect = replace(dialect, separator=spaced.UNIT)
    else:
        data = _close_gaps(data, dialect, remarks)
    grid = _split(data, dialect, lines)
    if grid.cells.num_rows < lines and _swallows_rows(grid, dialect):
        grid = _without_open_quote(data, dialect, lines) or grid
    if b"'" in data or (has_quotes and b"=" in data):
        columns = [unguard(unwrap_texts(column)) for column in grid.cells.columns]
        grid = replace(grid, cells=pa.table(columns, names=grid.cells.column_names))
    return grid, separator


def _dialect(head: str, separator: str | None) -> Dialect:
    if separator is None and (declared := re.match(DECLARED, head)):
        separator = declared[1]
    lines = sample_lines(head)
    if not lines or (separator is None and spaced.is_one_column(lines)):
        return Dialect("")
    if separator == " " or (separator is None and spaced.is_spaced(lines)):
        return Dialect(" ")
    return find_dialect(lines, separator)


def _head(data: bytes) -> str:
    """The first whole lines."""
    head = data[:HEAD_BYTES]
    if len(data) > HEAD_BYTES:
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1] or head
    return head.decode(errors="ignore")


def _count_lines(data: bytes) -> int:
    end = b"\n" if b"\n" in data[:HEAD_BYTES] else b"\r"
    codes = np.frombuffer(data, np.uint8)
    pieces = (codes[at : at + PIECE] for at in range(0, len(codes), PIECE))
    return sum(int(np.count_nonzero(p == ord(end))) for p in pieces) + (not data.endswith(end))


def _lines_are_wrapped(lines: list[str]) -> bool:
    """Excel quotes whole lines when it has opened a file as one column and saves it again."""
    if len(lines) < 2 or not all(re.fullmatch(WRAPPED, line) for line in lines):
        return False
    return any(
        min(line.count(mark) for line in lines) >= least
        for mark, least in (("\t", 1), (";", 1), ("|", 1), (",", 1 + lines[0][1].isdigit()))
    )


def _rows(text: str, dialect: Dialect, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text, newline=""),
        delimiter=dialect.separator,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=dialect.escape,
        strict=strict,
    )


def _close_gaps(data: bytes, dialect: Dialect, remarks: Remarks) -> bytes:
    """Undo spacing that was typed for the eye: before an opening quote, or tabs that align."""
    head, mark = "\n".join(sample_lines(_head(data))), dialect.separator
    bare = re.sub(QUOTED, '"', head)
    if f'{mark} "' in bare or f'{mark}  "' in bare:
        gap = f'({QUOTED})|(?<={re.escape(mark)}) +(?=")'
        data = re.sub(gap.encode(), rb"\1", data)
    if mark == "\t" and re.search(r"\S\t\t+\S", head):
        rows = [row for row in islice(_rows(_head(data), dialect), MARGIN_ROWS) if len(row) > 1]
        if len({sum(map(bool, row)) for row in rows}) == 1 and len(set(map(len, rows))) > 1:
            remarks.notes.append("Several tabs in a row were read as one separator.")
            data = re.sub(rb"\t\t+", b"\t", data)
    return data


def _split(data: bytes, dialect: Dialect, lines: int) -> Grid:
    """Arrow splits the rows of the usual length, and Python's csv module the odd ones."""
    first = dropwhile(lambda row: row and re.match(COMMENT, row[0]), _rows(_head(data), dialect))
    head = list(islice(first, MARGIN_ROWS)) or list(
        islice(_rows(_head(data), dialect), MARGIN_ROWS)
    )
    lengths = Counter(len(row) for row in head if row) or Counter([1])
    usual = max(lengths, key=lambda length: lengths[length] * min(length, 3))
    width = max(usual, *(len(row) for row in [[], *head] if any(row[usual:])), 1)
    if width > limits.MAX_COLUMNS:
        # Empty columns, which a sheet can leave up to its right edge, do not count.
        filled = max(len(row) - row.count("") for row in head)
        check_size(0, filled if width <= SHEET_COLUMNS else width)
    check_cells(lines, width)
    if len(lengths) == 1:
        with suppress(pa.ArrowInvalid):
            return Grid(_arrow(data, dialect, usual))
    odd: dict[int, str] = {}
    try:
        cells = _arrow(data, dialect, usual, odd)
    except pa.ArrowInvalid as error:
        raise InputError(
            "The text cannot be split into rows. Look for a quotation mark that is never closed."
        ) from error
    return _merge(cells, odd, dialect, width) if odd else Grid(cells)


def _arrow(
    data: bytes, dialect: Dialect, width: int, odd: dict[int, str] | None = None
) -> pa.Table:
    """Rows of `width` cells. The others go into `odd` by position, which takes a single thread."""

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        assert odd is not None
        odd[row.number - 1] = row.text
        return "skip"

    names = [str(place) for place in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(data or b"\n"),
        pyarrow.csv.ReadOptions(
            column_names=names,
            use_threads=odd is None,
            block_size=max(1 << 20, min(width << 14, 1 << 24)) if odd is None else 1 << 24,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote or False,
            escape_char=dialect.escape or False,
            newlines_in_values=bool(dialect.quote) and data.find(dialect.quote.encode()) >= 0,
            ignore_empty_lines=False,
            invalid_row_handler=None if odd is None else set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


def _merge(cells: pa.Table, odd: dict[int, str], dialect: Dialect, width: int) -> Grid:
    """Put the odd rows back in their places, all `width` cells wide."""
    usual, count = cells.num_columns, cells.num_rows + len(odd)
    rows, overflow, lengths = [], {}, np.full(count, usual)
    for place, text in odd.items():
        row = next(_rows(text, dialect), [])
        # Excel wraps only those lines in quotes that hold a quote themselves.
        if len(row) == 1 and '"' in row[0] and len(inner := next(_rows(row[0], dialect))) == usual:
            row = inner
        if len(row) > SHEET_COLUMNS:
            check_size(0, len(row))
        if extra := next(filter(str.strip, row[width:]), None):
            overflow[place] = extra
        rows.append(row[:width])
        lengths[place] = len(row)
    names = [str(place) for place in range(width)]
    padding = [pa.nulls(cells.num_rows, pa.string())] * (width - usual)
    columns = [
        pa.array([row[n] or None if n < len(row) else None for row in rows], pa.string())
        for n in range(width)
    ]
    both = pa.concat_tables([pa.table(cells.columns + padding, names), pa.table(columns, names)])
    is_odd = np.zeros(count, bool)
    is_odd[list(odd)] = True
    order = np.empty(count, np.int64)
    order[~is_odd], order[is_odd] = np.arange(cells.num_rows), np.arange(cells.num_rows, count)
    return Grid(select_rows(both, order), lengths=lengths, overflow=overflow)


def _swallows_rows(grid: Grid, dialect: Dialect) -> bool:
    """Whether some cell holds what looks like a further row."""
    mark = f"\\x{{{ord(dialect.separator):x}}}" if grid.cells.num_columns > 1 else "."
    broken = (c.filter(pc.match_substring_regex(c, "[\r\n]")) for c in grid.cells.columns)
    return any(matches(cells.combine_chunks(), f"[\r\n].*{mark}").any() for cells in broken)


def _without_open_quote(data: bytes, dialect: Dialect, lines: int) -> Grid | None:
    """Read quotation marks as plain text if they do not pair up. None if they do."""
    rows = 0
    try:
        for _ in _rows(data.decode(), dialect, strict=True):
            rows += 1
    except csv.Error:
        grid = _split(data, replace(dialect, quote=""), lines)
        if grid.lengths is None or (grid.lengths[rows:] == grid.lengths[rows]).all():
            return grid
        raise InputError(
            f"A quotation mark in row {rows + 1} is not closed, so the rows after it run together. "
            "Close it or delete it."
        ) from None
    return None

"""Splitting delimited text into cells, with Arrow's CSV parser."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.tables.reading.dialect import Dialect
from kmeans_core.tables.reading.grid import MARGIN_ROWS, Grid, check_cells, select_rows
from kmeans_core.tables.reading.header import COMMENT
from kmeans_core.tables.table import check_size

SHEET_COLUMNS = 16_384


def split(data: bytes, head: str, dialect: Dialect, lines: int, *, spans_lines: bool) -> Grid:
    """`head` is the start of `data`, and `spans_lines` says that a cell may hold a line break."""
    rows = [row for row in _unquoted(head, dialect).splitlines() if row][: 5 * MARGIN_ROWS]
    rows = [row for row in rows if not re.match(COMMENT, row)][:MARGIN_ROWS] or rows or [""]
    lengths = Counter(row.count(dialect.separator) + 1 for row in rows)
    usual = max(lengths, key=lambda length: lengths[length] * min(length, 3))
    reaches = (row.rstrip(dialect.separator).count(dialect.separator) + 1 for row in rows)
    width = max(usual, *reaches)
    if width > limits.MAX_COLUMNS:
        # Empty columns, which a sheet can leave up to its right edge, do not count.
        filled = max(sum(map(bool, row.split(dialect.separator))) for row in rows)
        check_size(0, filled if width <= SHEET_COLUMNS else width)
    check_cells(lines, width)
    if len(lengths) == 1:
        # Arrow can use every core only while it need not say where a row of another length is.
        with suppress(pa.ArrowInvalid):
            return Grid(_parse(data, dialect, usual, spans_lines))
    try:
        return _ragged(data, dialect, usual, width)
    except pa.ArrowInvalid as error:
        raise InputError(
            "The text cannot be split into rows. Look for a quotation mark that is never closed."
        ) from error


def _unquoted(text: str, dialect: Dialect) -> str:
    """With a letter in the place of each quoted cell."""
    q, before = dialect.quote, re.escape(dialect.separator) + r"\r\n"
    return re.sub(rf"{q}(?<![^{before}]{q})(?:[^{q}]++|{q}{q})*+{q}", "x", text)


def _parse(
    data: bytes,
    dialect: Dialect,
    width: int,
    spans_lines: bool = True,
    on_odd_row: Callable[[pyarrow.csv.InvalidRow], str] | None = None,
) -> pa.Table:
    names = [str(place) for place in range(width)]
    block = 1 << 24 if on_odd_row else max(1 << 20, min(width << 14, 1 << 24))
    return pyarrow.csv.read_csv(
        pa.BufferReader(data or b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=not on_odd_row, block_size=block),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote,
            escape_char=dialect.escape or False,
            newlines_in_values=spans_lines,
            ignore_empty_lines=False,
            invalid_row_handler=on_odd_row,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


def _ragged(data: bytes, dialect: Dialect, usual: int, width: int) -> Grid:
    """Arrow takes one length of row at a time, so each length is parsed apart."""
    odd: dict[int, dict[int, str]] = {}  # by length and place, the row's text

    def set_apart(row: pyarrow.csv.InvalidRow) -> str:
        length, text = row.actual_columns, row.text
        # Excel wraps only those lines in quotes that hold a quote themselves.
        if length == 1 and '""' in text and text[0] == text[-1] == '"':
            inner = text[1:-1].replace('""', '"')
            if (bare := _unquoted(inner, dialect)).count(dialect.separator) + 1 == usual:
                length, text = (length, text) if '"' in bare else (usual, inner)
        odd.setdefault(length, {})[row.number - 1] = text
        return "skip"

    parts = [_parse(data, dialect, usual, on_odd_row=set_apart)]
    if max(odd, default=0) > SHEET_COLUMNS:
        check_size(0, max(odd))
    lengths = np.full(parts[0].num_rows + sum(map(len, odd.values())), usual)
    order, overflow = np.full(len(lengths), -1), dict[int, str]()
    for length, texts in odd.items():
        places = np.array(list(texts))
        lengths[places] = length
        order[places] = sum(map(len, parts)) + np.arange(len(places))
        part = _parse("\n".join([*texts.values(), ""]).encode(), dialect, length)
        parts.append(part.select(range(min(length, width))))
        if length > width:
            extra = pc.utf8_trim_whitespace(pc.coalesce(*part.columns[width:])).to_pylist()
            overflow |= {place: text for place, text in zip(texts, extra, strict=True) if text}
    order[order < 0] = np.arange(parts[0].num_rows)
    cells = pa.concat_tables(parts, promote_options="default")
    return Grid(select_rows(cells, order), lengths=lengths, overflow=overflow)

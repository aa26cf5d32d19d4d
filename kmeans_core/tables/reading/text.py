"""From the bytes of a text file to a grid of cells: decoding, repairs and splitting."""

import codecs
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse, islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.tables.reading.dialect import (
    UNIT_SEPARATOR,
    Dialect,
    find_dialect,
    sample_lines,
    separate_spaced,
)
from kmeans_core.tables.reading.grid import (
    LINES_TO_A_ROW,
    MARGIN_ROWS,
    READABLE,
    Grid,
    Remarks,
    check_bytes,
    check_cells,
    name_rows,
    select_rows,
)
from kmeans_core.tables.reading.header import COMMENT
from kmeans_core.tables.reading.strings import FORMULA
from kmeans_core.tables.table import check_size, quoted

UNICODE = ("ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# The code pages in which spreadsheets save CSV.
CODE_PAGES = {
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp850": "MS-DOS",
    "mac-roman": "Macintosh",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "gb18030": "Simplified Chinese",
    "big5hkscs": "Traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
}

SHEET_COLUMNS = 16_384

HEAD_BYTES = 1 << 18
CONTROL = rb"[^\t-\r -~]"  # A control or non-ASCII byte, as in UTF-16 or binary data.
IN_QUOTES = r'"[^"]*"'
WRAPPED = r'"((?:[^"\r\n]|"")*)"'
MARKUP = rb"(?i)\s*<(?:!doctype|!--|\?xml|(?:html|head|body|table|meta|style|div|svg)[\s>])"
TABLE_ROWS = "tr | row | thead/tr | tbody/tr | tfoot/tr"  # an XPath
JSON = rb'\s*(?:\[\s*)*\{\s*"[^"]*"\s*:'
JSON_ARRAY = rb'\s*\[\s*(?:[\[\]"]|(?:-?\d[\d.eE+-]*|true|false|null)\s*(?:,|\]\s*$))'
# By prefix, the escapes that stop a spreadsheet interpreting a cell: ="007", '-5' and our '=1+1.
GUARDS = {'="': '^="([^"]*)"$', "'-": r"^'(-[\d.,]+)'$", "'": f"^'({FORMULA})"}
ACCENTED_WORD = r"(?<![A-Za-z])[A-Za-z]*[^\0-\x7f][^\0-@]*"


def to_utf8(data: bytes, given: str | None, remarks: Remarks) -> tuple[bytes, str]:
    """The text without a byte-order mark, and the name of the encoding that it came in."""
    data = data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    if given in (None, "utf-8") and data.isascii() and not re.search(CONTROL, data[:HEAD_BYTES]):
        return data, "utf-8"
    if (encoding := given) is None:
        import chardet  # It takes longer to start than most files take to read.

        known, size = [*UNICODE, *CODE_PAGES], len(data)
        guess = chardet.detect(data, max_bytes=size, include_encodings=known, compat_names=False)
        encoding = guess["encoding"]
    if encoding is None:
        raise InputError(f"The file is not text, or any other kind of table. {READABLE}")
    encoding = codecs.lookup(encoding).name.replace("ascii", "utf-8")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = 1 + data.count(b"\n", 0, getattr(error, "start", 0))
        raise InputError(
            f"Line {line} is not {encoding.upper()} text. "
            "Choose another encoding, or save the file as CSV UTF-8."
        ) from error
    if given is None and encoding not in UNICODE:
        words = islice(re.finditer(ACCENTED_WORD, text), 50)
        shown = list(dict.fromkeys(word[0] for word in words))[:4]
        remarks.warnings.append(
            f"The file is not Unicode, so its encoding was guessed as {encoding.upper()}. "
            f"If {quoted(shown)} looks wrong, set the encoding."
        )
    if encoding != "utf-8":
        data = text.encode(errors="replace")
        check_bytes(len(data), " once unpacked")
    return data, encoding


def read_text(
    data: bytes, separator: str | None, decimal: str | None, remarks: Remarks
) -> tuple[Grid, str | None]:
    """The cells of UTF-8 text, and its separator."""
    if re.match(MARKUP, data):
        return _read_markup(data, remarks), None
    if re.match(JSON, data) or (re.match(JSON_ARRAY, data) and data[-99:].rstrip()[-1:] == b"]"):
        raise InputError(f"The file is JSON, not a table. {READABLE}")
    lines, has_quotes = _count_lines(data), b'"' in data
    check_size(lines // (LINES_TO_A_ROW if has_quotes else 1) - MARGIN_ROWS, 0)
    if _lines_are_wrapped(sample_lines(_head(data))):
        unwrap = rf"(?<![^\r\n]){WRAPPED}(?![^\r\n])".encode()
        data = re.sub(unwrap, lambda line: line[1].replace(b'""', b'"'), data)
        remarks.notes.append("Each line was wrapped in quotes, which were taken off.")
    dialect = find_dialect(_head(data), separator, decimal, remarks)
    separator = dialect.separator or None
    if separator == " ":
        data = separate_spaced(data, _head(data))
    if separator in (" ", None):
        dialect = replace(dialect, separator=UNIT_SEPARATOR)
    else:
        data = _close_gaps(data, dialect, remarks)
    if spans_lines := _has_unpaired_quotes(data, dialect):
        data = _escape_stray_quotes(data, dialect)
    grid = _split(data, dialect, lines, spans_lines=spans_lines)
    if spans_lines:
        _warn_of_swallowed_rows(grid, dialect, remarks)
    if b"'" in data or (has_quotes and b"=" in data):
        columns = [_unguarded(column) for column in grid.cells.columns]
        grid = replace(grid, cells=pa.table(columns, names=grid.cells.column_names))
    return grid, separator


def _unguarded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    for opening, pattern in GUARDS.items():
        if pc.any(pc.starts_with(cells, opening)).as_py():
            cells = pc.replace_substring_regex(cells, pattern, r"\1")
    return cells


def _split(data: bytes, dialect: Dialect, lines: int, *, spans_lines: bool) -> Grid:
    """The text as a grid. `spans_lines` says that a cell may hold a line break."""
    filled = [row for row in _unquoted(_head(data), dialect).splitlines() if row] or [""]
    rows = list(islice(filterfalse(COMMENT.match, filled), MARGIN_ROWS)) or filled
    lengths = Counter(row.count(dialect.separator) + 1 for row in rows)
    usual = max(lengths, key=lambda length: lengths[length] * min(length, 3))
    extents = (row.rstrip(dialect.separator).count(dialect.separator) + 1 for row in rows)
    width = max(usual, *extents)
    if width > limits.MAX_COLUMNS:
        # Empty columns, which a sheet can leave up to its right edge, do not count.
        used = max(sum(map(bool, row.split(dialect.separator))) for row in rows)
        check_size(0, used if width <= SHEET_COLUMNS else width)
    check_cells(lines, width)
    if len(lengths) == 1:
        # Try the multithreaded parse first. It cannot report which row has a different length.
        with suppress(pa.ArrowInvalid):
            return Grid(_parse(data, dialect, usual, spans_lines))
    try:
        return _ragged(data, dialect, usual, width)
    except pa.ArrowInvalid as error:
        raise InputError(
            "The text cannot be split into rows. Look for a quotation mark that is never closed."
        ) from error


def _unquoted(text: str, dialect: Dialect) -> str:
    """The text with a letter in the place of each quoted cell."""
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
    block = 1 << 24 if on_odd_row else min(max(1 << 20, width << 14, len(data) >> 6), 1 << 24)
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
    """The grid of a text whose rows differ in length. Arrow must parse each length separately."""
    odd: dict[int, dict[int, str]] = {}  # by length and place, the row's text

    def put_aside(row: pyarrow.csv.InvalidRow) -> str:
        length, text = row.actual_columns, row.text
        # Excel wraps only those lines in quotes that hold a quote themselves.
        if length == 1 and '""' in text and text[0] == text[-1] == '"':
            inner = text[1:-1].replace('""', '"')
            if (bare := _unquoted(inner, dialect)).count(dialect.separator) + 1 == usual:
                length, text = (length, text) if '"' in bare else (usual, inner)
        odd.setdefault(length, {})[row.number - 1] = text
        return "skip"

    parts = [_parse(data, dialect, usual, on_odd_row=put_aside)]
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


def _head(data: bytes) -> str:
    """The first whole lines."""
    head = data[:HEAD_BYTES]
    if len(data) > HEAD_BYTES:
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1] or head
    return head.decode(errors="ignore")


def _count_lines(data: bytes) -> int:
    end = b"\n" if b"\n" in data[: 4 * HEAD_BYTES] else b"\r"
    codes = np.frombuffer(data, np.uint8)
    pieces = (codes[at : at + HEAD_BYTES] for at in range(0, len(codes), HEAD_BYTES))
    return sum(int(np.count_nonzero(p == ord(end))) for p in pieces) + (not data.endswith(end))


def _lines_are_wrapped(lines: list[str]) -> bool:
    """Whether each line is in quotes, as when Excel has saved a file it read as one column."""
    if len(lines) < 2 or not all(re.fullmatch(WRAPPED, line) for line in lines):
        return False
    return any(
        min(line.count(mark) for line in lines) >= least
        for mark, least in (("\t", 1), (";", 1), ("|", 1), (",", 1 + lines[0][1].isdigit()))
    )


def _close_gaps(data: bytes, dialect: Dialect, remarks: Remarks) -> bytes:
    """Remove spacing added for readability: spaces before an opening quote, and aligning tabs."""
    head, mark = _head(data), dialect.separator
    bare = re.sub(IN_QUOTES, '"', "\n".join(sample_lines(head)))
    if f'{mark} "' in bare or f'{mark}  "' in bare:
        gap = f'({IN_QUOTES})|(?<={re.escape(mark)}) +(?=")'
        data = re.sub(gap.encode(), rb"\1", data)
    if mark == "\t" and re.search(r"\S\t\t+\S", bare):
        lines = re.sub(IN_QUOTES, '"', head).splitlines()[:MARGIN_ROWS]
        rows = [line.split(mark) for line in lines if mark in line]
        if len({sum(map(bool, row)) for row in rows}) == 1 and len(set(map(len, rows))) > 1:
            remarks.notes.append("Several tabs in a row were read as one separator.")
            data = re.sub(rb"\t\t+", b"\t", data)
    return data


def _has_unpaired_quotes(data: bytes, dialect: Dialect) -> bool:
    """Whether some line's quotation marks do not pair up, or might not because of escapes."""
    quote = dialect.quote.encode()
    if not (end := data.rfind(quote) + 1):
        return False
    start = data[:end] if 2 * end < len(data) else data  # Often only the header has any.
    marks = start.translate(None, bytes(set(range(256)) - set(quote + b"\r\n")))
    return marks.count(quote) > 2 * marks.count(2 * quote) or dialect.escape is not None


def _escape_stray_quotes(data: bytes, dialect: Dialect) -> bytes:
    """Escape each quotation mark that opens a cell and would otherwise swallow later rows."""
    q, end = dialect.quote, re.escape(dialect.separator) + r"\r\n"
    inside = rf"(?:[^{q}\\]++|{q}{q}|\\{'.' if dialect.escape else ''})*+"
    # A quote that is still open at the next line's first separator, or at the end of the text.
    runs_on = rf"{q}[^{q}\r\n]*+(?:\Z|[\r\n][^{q}{re.escape(dialect.separator)}]*+(?!{q}))"
    # Separators and line ends, or a cell that is bare, well quoted or does not run on.
    sound = rf"[{end}]++|[^{q}][^{end}]*+|{q}{inside}{q}(?![^{end}])|(?!{runs_on}){q}{inside}{q}?"
    cells = re.compile(rf"(?s)((?:{sound})*+)({q}[^{end}]*+)?".encode())
    quote = q.encode()
    return cells.sub(lambda m: m[1] + (2 * quote + m[2] + quote if m[2] else b""), data)


def _warn_of_swallowed_rows(grid: Grid, dialect: Dialect, remarks: Remarks) -> None:
    """Warn if two stray quotation marks have made one cell of the rows between them."""
    separators = grid.cells.num_columns - 1
    rest = f"(?:[^\r\n]*\\x{{{ord(dialect.separator):x}}})"
    for place, column in enumerate(grid.cells.columns if 0 < separators < 1000 else []):
        # The cell begins with the rest of its own row, and its last line is the start of another.
        shape = f"(?s)^{rest}{{{separators - place}}}[^\r\n]*[\r\n](?:.*[\r\n])?{rest}{{{place}}}"
        row = pc.index(pc.match_substring_regex(column, shape), True).as_py()
        if row >= 0:
            lines = column[row].as_py().splitlines()
            if all(line.count(dialect.separator) == separators for line in lines[1:-1]):
                remarks.warnings.append(
                    f"One cell has swallowed {name_rows(np.arange(len(lines)) + row + 1)} of the "
                    f"file, from {quoted(lines[:1])} on. If these are separate rows, delete the "
                    "quotation marks around them."
                )
                return


def _read_markup(data: bytes, remarks: Remarks) -> Grid:
    """The largest table in a web page or Excel's XML, which sites save under the ending .xls."""
    from lxml import etree  # Slow to import, and only for this format.

    # This parser loads nothing that the markup links to.
    page = etree.fromstring(data, etree.HTMLParser(encoding="utf-8", remove_comments=True))
    tables = [] if page is None else [table.xpath(TABLE_ROWS) for table in page.iter("table")]
    tables = sorted((rows for rows in tables if len(rows) > 1), key=lambda t: -sum(map(len, t)))
    if not tables:
        raise InputError(f"The file is a web page or XML with no table in it. {READABLE}")
    if len(tables) > 1:
        remarks.warnings.append(f"Only the largest of the file's {len(tables)} tables was read.")
    etree.strip_elements(page, "script", "style", "comment", with_tail=False)
    for gap in page.iter("br", "p", "div"):
        gap.tail = f" {gap.tail or ''}"
    columns = list(zip_longest(*_markup_rows(tables[0]))) or [(None,)]
    return Grid(pa.table({str(n): pa.array(cells, pa.string()) for n, cells in enumerate(columns)}))


def _markup_rows(rows: list[Any]) -> list[list[str | None]]:
    """The rows' texts. A cell is repeated down its rowspan, but not across its colspan."""
    lines: list[list[str | None]] = []
    spanning: dict[int, tuple[int, str | None]] = {}  # by column: the last row reached, the text
    for number, row in enumerate(rows):
        line = {place: text for place, (last, text) in spanning.items() if number <= last}
        place = 0
        for cell in row.iterchildren("td", "th", "cell"):
            place = max(place, _count_in(cell, "ss:index") - 1)
            while place in line:
                place += 1
            written = "".join(cell.itertext()) if len(cell) else cell.text or ""
            text = " ".join(written.split()) or None
            down = _count_in(cell, "rowspan")
            for _ in range(min(_count_in(cell, "colspan"), limits.MAX_COLUMNS)):
                line[place] = text
                if down > 1:
                    spanning[place] = (number + down - 1, text)
                place, text = place + 1, None
            check_size(0, place)
        lines.append([line.get(place) for place in range(max(line, default=-1) + 1)])
        check_cells(len(rows), len(lines[-1]))
    return lines


def _count_in(cell: Any, attribute: str) -> int:
    """The whole number in one of a cell's attributes, and at least 1."""
    written = cell.get(attribute, "").strip()
    return max(int(written[:9]), 1) if written.isdecimal() else 1

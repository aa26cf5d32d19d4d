"""From UTF-8 text to a grid of cells: what kind of text it is, and the repairs that it needs."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.errors import InputError
from kmeans_core.tables.formulas import unguard, unwrap_texts
from kmeans_core.tables.reading import spaced
from kmeans_core.tables.reading.dialect import Dialect, find_dialect, sample_lines
from kmeans_core.tables.reading.grid import MARGIN_ROWS, Grid
from kmeans_core.tables.reading.remarks import Remarks, name_rows
from kmeans_core.tables.reading.splitting import split
from kmeans_core.tables.reading.unpack import LINES_TO_A_ROW, READABLE
from kmeans_core.tables.table import check_size, quoted

HEAD_BYTES = 1 << 18
QUOTED = r'"[^"]*"'
DECLARED = r'(?i)"?sep=([\t -!#-~])"?[,;\t]*[\r\n]'
WRAPPED = r'"((?:[^"\r\n]|"")*)"'
MARKUP = rb"(?i)\s*<(?:!doctype|!--|\?xml|(?:html|head|body|table|meta|style|div|svg)[\s>])"
JSON = rb'\s*(?:\[\s*)*\{\s*"[^"]*"\s*:'
JSON_ARRAY = rb'\s*\[\s*(?:[\[\]"]|(?:-?\d[\d.eE+-]*|true|false|null)\s*(?:,|\]\s*$))'
CELL_BREAK = r"[\t|]|[,;][^\s\d”’]|\D[,;]\d|\S   +\S"
PHRASE = r"\s*[^\s\d,;]+(?: [^\s\d,;]+)+\s*"
SENTENCE_END = r"\w\w[.!?][\"”’)]?(?:\s+[A-ZÀ-Þ]\w* |\s*$)|[。！？]"


def read_text(
    data: bytes, separator: str | None, decimal: str | None, remarks: Remarks
) -> tuple[Grid, str | None]:
    """The cells of UTF-8 text, and its separator."""
    if re.match(MARKUP, data):
        # Imported here because most files are not markup, and need not wait for lxml.
        from kmeans_core.tables.reading.markup import read_markup

        return read_markup(data, remarks), None
    if re.match(JSON, data) or (re.match(JSON_ARRAY, data) and data[-99:].rstrip()[-1:] == b"]"):
        raise InputError(f"The file is JSON, not a table. {READABLE}")
    lines, has_quotes = _count_lines(data), b'"' in data
    check_size(lines // (LINES_TO_A_ROW if has_quotes else 1) - MARGIN_ROWS, 0)
    if _lines_are_wrapped(sample_lines(_head(data))):
        unwrap = rf"(?<![^\r\n]){WRAPPED}(?![^\r\n])".encode()
        data = re.sub(unwrap, lambda line: line[1].replace(b'""', b'"'), data)
        remarks.notes.append("Each line was wrapped in quotes, which were taken off.")
    dialect = _dialect(_head(data), separator, decimal, remarks)
    separator = dialect.separator or None
    if separator == " ":
        data = spaced.separate(data, _head(data))
    if separator in (" ", None):
        dialect = replace(dialect, separator=spaced.UNIT)
    else:
        data = _close_gaps(data, dialect, remarks)
    if spans_lines := _has_open_line(data, dialect):
        data = _quote_strays(data, dialect)
    grid = split(data, _head(data), dialect, lines, spans_lines=spans_lines)
    if spans_lines:
        _warn_of_swallowed_rows(grid, dialect, remarks)
    if b"'" in data or (has_quotes and b"=" in data):
        columns = [unguard(unwrap_texts(column)) for column in grid.cells.columns]
        grid = replace(grid, cells=pa.table(columns, names=grid.cells.column_names))
    return grid, separator


def _dialect(head: str, separator: str | None, decimal: str | None, remarks: Remarks) -> Dialect:
    if separator is None and (declared := re.match(DECLARED, head)):
        separator = declared[1]
    lines = sample_lines(head)
    if not lines or (separator is None and spaced.is_one_column(lines, decimal)):
        return Dialect("")
    if separator is None and _is_prose(lines):
        raise InputError(
            f"This is running text ({quoted(lines[:1])}), not a table. "
            "If it is a table after all, set the separator."
        )
    if separator == " " or (separator is None and spaced.is_spaced(lines)):
        return Dialect(" ")
    if separator is None and decimal is None and spaced.is_one_column(lines, ","):
        remarks.warnings.append(
            f"Lines such as {quoted(lines[:1])} were read as two whole numbers. "
            "If each is one number, set the decimal mark to a comma."
        )
    return find_dialect(lines, separator)


def _is_prose(lines: list[str]) -> bool:
    """Whether the lines are sentences, whose commas are punctuation and set no cells apart."""
    if sum(bool(re.search(CELL_BREAK, line)) for line in lines) >= min(3, len(lines) / 4):
        return False
    marks = [line.count(",") + line.count(";") for line in lines]
    sentences = sum(bool(re.search(SENTENCE_END, line)) for line in lines)
    if len(set(marks)) == 1 and marks[0] and sentences < len(lines) > 1:
        return False
    # Phrases with no figure, which are neither a list of names nor answers that repeat.
    is_list = len(set(lines)) < len(lines) or any(map(str.istitle, lines[1:]))
    if not is_list and all(re.fullmatch(PHRASE, line) for line in lines):
        return True
    wordy = sum(3 * len(re.findall(r"\d+", line)) <= len(line.split()) for line in lines)
    words = sum(len(line.split()) for line in lines)
    is_long = words >= max(6 * len(lines), 3 * (len(lines) + sum(marks)))
    return 4 * wordy >= 3 * len(lines) and (is_long or 3 * sentences >= len(lines))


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
    """Excel quotes whole lines when it has opened a file as one column and saves it again."""
    if len(lines) < 2 or not all(re.fullmatch(WRAPPED, line) for line in lines):
        return False
    return any(
        min(line.count(mark) for line in lines) >= least
        for mark, least in (("\t", 1), (";", 1), ("|", 1), (",", 1 + lines[0][1].isdigit()))
    )


def _close_gaps(data: bytes, dialect: Dialect, remarks: Remarks) -> bytes:
    """Undo spacing that was typed for the eye: before an opening quote, or tabs that align."""
    head, mark = _head(data), dialect.separator
    bare = re.sub(QUOTED, '"', "\n".join(sample_lines(head)))
    if f'{mark} "' in bare or f'{mark}  "' in bare:
        gap = f'({QUOTED})|(?<={re.escape(mark)}) +(?=")'
        data = re.sub(gap.encode(), rb"\1", data)
    if mark == "\t" and re.search(r"\S\t\t+\S", bare):
        lines = re.sub(QUOTED, '"', head).splitlines()[:MARGIN_ROWS]
        rows = [line.split(mark) for line in lines if mark in line]
        if len({sum(map(bool, row)) for row in rows}) == 1 and len(set(map(len, rows))) > 1:
            remarks.notes.append("Several tabs in a row were read as one separator.")
            data = re.sub(rb"\t\t+", b"\t", data)
    return data


def _has_open_line(data: bytes, dialect: Dialect) -> bool:
    """Whether the quotation marks of some line do not pair up."""
    quote = dialect.quote.encode()
    if not (end := data.rfind(quote) + 1):
        return False
    start = data[:end] if 2 * end < len(data) else data  # Often only the header has any.
    marks = start.translate(None, bytes(set(range(256)) - set(quote + b"\r\n")))
    return marks.count(quote) > 2 * marks.count(2 * quote) or dialect.escape is not None


def _quote_strays(data: bytes, dialect: Dialect) -> bytes:
    """Make plain text of each quotation mark that opens a cell and would run on into other rows."""
    q, end = dialect.quote, re.escape(dialect.separator) + r"\r\n"
    inside = rf"(?:[^{q}\\]++|{q}{q}|\\{'.' if dialect.escape else ''})*+"
    runs_on = rf"{q}[^{q}\r\n]*+(?:\Z|[\r\n][^{q}{re.escape(dialect.separator)}]*+(?!{q}))"
    sound = rf"[{end}]++|[^{q}][^{end}]*+|{q}{inside}{q}(?![^{end}])|(?!{runs_on}){q}{inside}{q}?"
    cells = re.compile(rf"(?s)((?:{sound})*+)({q}[^{end}]*+)?".encode())
    quote = q.encode()
    return cells.sub(lambda m: m[1] + (2 * quote + m[2] + quote if m[2] else b""), data)


def _warn_of_swallowed_rows(grid: Grid, dialect: Dialect, remarks: Remarks) -> None:
    """Two stray quotation marks make one cell of the rows between them."""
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

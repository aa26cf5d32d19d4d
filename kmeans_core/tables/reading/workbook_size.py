"""Refusing a small workbook that would fill the memory, before calamine opens it.

calamine lays a sheet out as one full rectangle, and copies a shared text into every cell that
uses it. Looking at each cell of a large sheet would take as long as reading it, so one that
declares a modest size is left to calamine's own ceiling of 100 million cells.
"""

import io
import re
import zipfile
from collections import deque
from collections.abc import Iterator

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.tables.reading.grid import MARGIN_ROWS
from kmeans_core.tables.reading.unpack import check_bytes
from kmeans_core.tables.table import check_size

SMALL_PART = 1 << 20
PIECE = 1 << 20
# A rectangle of this many cells takes about 400 MB.
SPARSE_CELLS = 12_000_000

XLSX_CELL = re.compile(rb"""c\s(?:[^<>]*?\s)?r=["']([A-Za-z]{1,7})(\d{1,10})[^<>]*(?<!/)>""")
SHORTEST_CELL = len('<c t="s"><v>0</v></c>')
XLSX_SIZE = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,10})"')
XLSX_SHARED = re.compile(rb"""t=["']s["'][^<>]*><(?:\w+:)?v>(\d{1,10})<""")
# A tag that can repeat what it holds, or else a run of text.
ODS_TAG = re.compile(
    rb"<(?:table:|text:(?=s[\s/]))(table|table-row|(?:covered-)?table-cell|s)(\s[^<>]*)?(?=/?>)|>([^<]+)"
)
ODS_REPEAT = re.compile(rb"""(?:-repeated|text:c)=["'](\d{1,18})""")


def check_span(rows: int, columns: int, filled: int) -> None:
    if rows * columns > max(SPARSE_CELLS, 10 * filled):
        raise InputError(
            f"A sheet spans {rows:,} rows and {columns:,} columns, past the limit of 1 GB once "
            "unpacked. Delete any stray cells far from the table, or copy it to a new workbook."
        )


def check_workbook(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        shared = [
            len(text)
            for part in parts
            if part.filename.lower().endswith("sharedstrings.xml")
            for piece in pieces(archive, part, b"si>")
            for text in re.split(rb"</(?:\w+:)?si>", piece)[:-1]
        ]
        for part in parts:
            if re.search(r"(?i)sheets[/\\][^/\\]*\.xml$", part.filename):
                _check_xlsx(archive, part, shared)
            elif part.filename == "content.xml" and part.compress_size < SMALL_PART:
                _check_ods(pieces(archive, part, b"cell>"))
            elif not part.filename.lower().endswith("sharedstrings.xml"):
                deque(pieces(archive, part, b""), maxlen=0)


def pieces(archive: zipfile.ZipFile, part: zipfile.ZipInfo, end: bytes) -> Iterator[bytes]:
    """The part's XML in pieces that stop after `end`. A part larger than it claims is an error."""
    rest = b""
    with archive.open(part) as stream:
        while piece := stream.read(max(PIECE, len(rest))):
            piece = rest + piece
            cut = piece.rfind(end) + len(end) if end in piece else 0
            yield piece[:cut]
            rest = piece[cut:]
    yield rest


def _check_xlsx(archive: zipfile.ZipFile, part: zipfile.ZipInfo, shared: list[int]) -> None:
    with archive.open(part) as stream:
        declared = XLSX_SIZE.search(stream.read(4096))
    is_modest = declared and column_number(declared[1]) * int(declared[2]) <= SPARSE_CELLS
    may_span = part.compress_size < SMALL_PART or not is_modest
    may_echo = max(shared, default=0) * part.file_size / SHORTEST_CELL > limits.MAX_BYTES
    rows = columns = filled = text = row_tags = 0
    for piece in pieces(archive, part, b"row>"):
        row_tags += piece.count(b"</row>")
        check_size(row_tags - MARGIN_ROWS, 0)
        if may_span and (cells := XLSX_CELL.findall(piece)):
            letters, numbers = zip(*cells, strict=True)
            rows = max(rows, *map(int, set(numbers)))
            columns = max(columns, *map(column_number, set(letters)))
            filled += len(cells)
        if may_echo:
            uses = map(int, XLSX_SHARED.findall(piece))
            text += sum(shared[index] for index in uses if index < len(shared))
            check_bytes(text, " once unpacked")
    check_span(rows, columns, filled)


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _check_ods(xml: Iterator[bytes]) -> None:
    """One OpenDocument tag can repeat a row, a cell or a space any number of times."""
    row = column = rows = columns = filled = text = 0
    height = width = 1
    for piece in xml:
        for tag, attributes, words in ODS_TAG.findall(piece):
            repeat = int(found[1]) if (found := ODS_REPEAT.search(attributes)) else 1
            if words or tag == b"s":
                text += (len(words) or repeat) * height * width
                check_bytes(text, " once unpacked")
            elif tag == b"table":
                row = rows = columns = filled = 0
            elif tag == b"table-row":
                row, column, height, width = row + repeat, 0, repeat, 0
            else:
                column, width = column + repeat, repeat * (b"value" in attributes)
                if width:
                    rows, columns, filled = row, max(columns, column), filled + 1
                    check_size(rows - MARGIN_ROWS, 0)
                    text += len(attributes) * height * width * (b"string-value" in attributes)
                    check_span(rows, columns, filled)
        check_bytes(text, " once unpacked")

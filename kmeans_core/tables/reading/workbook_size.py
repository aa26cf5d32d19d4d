"""Refusing a small workbook that would fill the memory, before calamine opens it.

calamine lays a sheet out as one full rectangle, and copies a shared text into every cell that
uses it. A large file's sheets are left to calamine's own ceiling of 100 million cells, because
looking through them would take as long as reading them.
"""

import io
import re
import zipfile
from collections.abc import Iterator

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.unpack import check_bytes

SMALL_PART = 1 << 20
PIECE = 1 << 20
# A rectangle of this many cells takes about 400 MB.
SPARSE_CELLS = 12_000_000

XLSX_CELL = re.compile(rb"""c\s(?:[^<>]*?\s)?r=["']([A-Za-z]{1,7})(\d{1,10})[^<>]*(?<!/)>""")
XLSX_SHARED = re.compile(rb"""t=["']s["'][^<>]*><(?:\w+:)?v>(\d{1,10})<""")
ODS_TAG = re.compile(rb"<(?:table:(table|table-row|(?:covered-)?table-cell)|text:(s))(\s[^<>]*)?>")
ODS_REPEAT = re.compile(rb"""(?:-repeated|text:c)=["'](\d{1,18})""")


def check_span(rows: int, columns: int, filled: int) -> None:
    if rows * columns > max(SPARSE_CELLS, 10 * filled):
        raise InputError(
            f"A sheet spans {rows:,} rows and {columns:,} columns, past the limit of 1 GB once "
            "unpacked. Delete any stray cells far from the table, or copy it to a new workbook."
        )


def check_workbook(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [part for part in archive.infolist() if part.compress_size < SMALL_PART]
        shared = [
            len(text)
            for part in parts
            if part.filename.lower().endswith("sharedstrings.xml")
            for piece in _pieces(archive, part, b"si>")
            for text in re.split(rb"</(?:\w+:)?si>", piece)[:-1]
        ]
        for part in parts:
            if re.search(r"(?i)sheets[/\\][^/\\]*\.xml$", part.filename):
                _check_xlsx(_pieces(archive, part, b"row>"), shared)
            elif part.filename == "content.xml":
                _check_ods(_pieces(archive, part, b">"))


def _pieces(archive: zipfile.ZipFile, part: zipfile.ZipInfo, end: bytes) -> Iterator[bytes]:
    """The part's XML in pieces that stop after `end`. A part larger than it claims is an error."""
    rest = b""
    with archive.open(part) as stream:
        while piece := stream.read(max(PIECE, len(rest))):
            whole, found, rest = (rest + piece).rpartition(end)
            yield whole + found
    yield rest


def _check_xlsx(pieces: Iterator[bytes], shared: list[int]) -> None:
    rows = columns = filled = text = 0
    has_long_texts = max(shared, default=0) > 200
    for piece in pieces:
        if cells := XLSX_CELL.findall(piece):
            letters, numbers = zip(*cells, strict=True)
            rows = max(rows, *map(int, set(numbers)))
            columns = max(columns, *map(_column_number, set(letters)))
            filled += len(cells)
        if has_long_texts:
            uses = map(int, XLSX_SHARED.findall(piece))
            text += sum(shared[index] for index in uses if index < len(shared))
            check_bytes(text, " once unpacked")
    check_span(rows, columns, filled)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _check_ods(pieces: Iterator[bytes]) -> None:
    """One OpenDocument tag can repeat a row, a cell or a space any number of times."""
    row = column = rows = columns = filled = spaces = 0
    for piece in pieces:
        for tag, space, attributes in ODS_TAG.findall(piece):
            repeat = int(found[1]) if (found := ODS_REPEAT.search(attributes)) else 1
            if space:
                spaces += repeat
                check_bytes(spaces, " once unpacked")
            elif tag == b"table":
                row = rows = columns = filled = 0
            elif tag == b"table-row":
                row, column = row + repeat, 0
            else:
                column += repeat
                if b"value" in attributes:
                    rows, columns, filled = row, max(columns, column), filled + 1
                    check_span(rows, columns, filled)

"""Choosing a workbook's sheet and turning it into a grid of cells.

calamine lays a sheet out as one full rectangle, and copies a shared text into every cell that uses
it, so a small file can fill the memory. `_check_workbook` refuses such a file before it is opened.
"""

import datetime
import io
import re
import zipfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import python_calamine as calamine

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.tables.reading.grid import (
    MARGIN_ROWS,
    Grid,
    Remarks,
    check_bytes,
    name_rows,
)
from kmeans_core.tables.reading.strings import as_mask, null_unless, number_texts
from kmeans_core.tables.reading.styles import (
    NumberFormat,
    SheetStyles,
    column_number,
    pieces,
    sheet_styles,
)
from kmeans_core.tables.table import check_size, quoted

SMALL_PART = 1 << 20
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


PASSWORD = "The workbook is protected by a password. Save a copy without one."
DAMAGED = "The workbook is damaged, or is not a spreadsheet. Open it and save it again."
# The weight of a text cell in a sheet's score. A number has 1, as notes and contents are text too.
TEXT_SCORE = 0.2
ODS_DURATION = re.compile(r"PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S")
SHEET_ROWS, XLS_ROWS = 1_048_576, 65_536


def _check_span(rows: int, columns: int, filled: int) -> None:
    """Refuse a sheet whose rectangle is huge and mostly empty."""
    if rows * columns > max(SPARSE_CELLS, 10 * filled):
        raise InputError(
            f"A sheet spans {rows:,} rows and {columns:,} columns, past the limit of 1 GB once "
            "unpacked. Delete any stray cells far from the table, or copy it to a new workbook."
        )


def _check_workbook(data: bytes) -> None:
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
                deque(pieces(archive, part, b""), maxlen=0)  # Raises if it understates its size.


def _check_xlsx(archive: zipfile.ZipFile, part: zipfile.ZipInfo, shared: list[int]) -> None:
    """Refuse a sheet that would fill the memory. `shared` holds the shared texts' lengths."""
    with archive.open(part) as stream:
        declared = XLSX_SIZE.search(stream.read(4096))
    is_modest = declared and column_number(declared[1]) * int(declared[2]) <= SPARSE_CELLS
    may_span = part.compress_size < SMALL_PART or not is_modest
    may_repeat_texts = max(shared, default=0) * part.file_size / SHORTEST_CELL > limits.MAX_BYTES
    rows = columns = filled = text = row_tags = 0
    for piece in pieces(archive, part, b"row>"):
        row_tags += piece.count(b"</row>")
        check_size(row_tags - MARGIN_ROWS, 0)
        if may_span and (cells := XLSX_CELL.findall(piece)):
            letters, numbers = zip(*cells, strict=True)
            rows = max(rows, *map(int, set(numbers)))
            columns = max(columns, *map(column_number, set(letters)))
            filled += len(cells)
        if may_repeat_texts:
            uses = map(int, XLSX_SHARED.findall(piece))
            text += sum(shared[index] for index in uses if index < len(shared))
            check_bytes(text, " once unpacked")
    _check_span(rows, columns, filled)


def _check_ods(xml: Iterator[bytes]) -> None:
    """Refuse sheets that would fill the memory: one tag can repeat a row, a cell or a space."""
    row = column = rows = columns = filled = text = 0
    height = width = 1
    for piece in xml:
        for tag, attributes, words in ODS_TAG.findall(piece):
            repeat = int(match[1]) if (match := ODS_REPEAT.search(attributes)) else 1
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
                    _check_span(rows, columns, filled)
        check_bytes(text, " once unpacked")


@contextmanager
def opened_workbook(data: bytes, kind: str) -> Iterator[calamine.CalamineWorkbook]:
    """Open a workbook, and turn whatever goes wrong while it is open into an `InputError`."""
    try:
        if kind != "xls":
            _check_workbook(data)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            yield book
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in calamine's Rust is not an Exception.
        is_locked = isinstance(error, calamine.PasswordError)
        if is_locked or "EncryptedPackage".encode("utf-16-le") in data:
            raise InputError(PASSWORD) from error
        if "limit exceeded" in str(error):
            raise InputError("A sheet is larger than the limit of 1 GB once unpacked.") from error
        raise InputError(DAMAGED) from error


@dataclass(frozen=True)
class Sheet:
    cells: calamine.CalamineSheet
    score: float  # roughly how many cells of data it has


def read_workbook(
    data: bytes, kind: str, wanted: str | None, remarks: Remarks
) -> tuple[Grid, str, tuple[str, ...]]:
    """The grid of the wanted or the likeliest sheet, its name, and all the sheets' names."""
    with opened_workbook(data, kind) as book:
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        names = tuple(sheet.name for sheet in sheets)
        shown = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        offered = shown or names if wanted is None else [_named(wanted, names)]
        sheet = _best_sheet([_open(book, name, kind) for name in offered], remarks)
        if sheet.height == (XLS_ROWS if kind == "xls" else SHEET_ROWS):
            remarks.warnings.append(
                f"The sheet is full, at {sheet.height:,} rows, so more may have been cut "
                "off. Export the data as CSV or Parquet."
            )
        styles = sheet_styles(data, kind, sheet.name)
        if rows := sorted(row + 1 for row in set().union(*styles.uncalculated.values())):
            remarks.warnings.append(
                f"The formulas in {name_rows(rows)} of the sheet were never calculated, and "
                "count as missing. Open the workbook in a spreadsheet program and save it."
            )
        return _grid(sheet, kind, styles), sheet.name, names


def _named(wanted: str, names: Sequence[str]) -> str:
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if not alike:
        raise InputError(f"There is no sheet {quoted([wanted])}, only {quoted(names, most=20)}.")
    return wanted if wanted in alike else alike[0]


def _open(book: calamine.CalamineWorkbook, name: str, kind: str) -> Sheet:
    cells = book.get_sheet_by_name(name, load_merged_cells=kind != "ods")
    top = cells.to_python(nrows=max(10, 20_000 // max(cells.width, 1)), empty_as_none=True)
    rows = [[cell for cell in row if cell is not None] for row in top]
    score = sum(TEXT_SCORE if isinstance(c, str) else 1 for r in rows if len(r) > 1 for c in r)
    filled = sum(map(len, rows))
    scale = cells.height / max(len(top), 1)
    last_row, last_column = cells.end or (0, 0)
    _check_span(last_row + 1, last_column + 1, round(filled * scale))
    return Sheet(cells, (score + 0.01 * filled) * scale)


def _best_sheet(sheets: list[Sheet], remarks: Remarks) -> calamine.CalamineSheet:
    """The sheet with the most data or, of several laid out alike, the first."""
    sheets = [sheet for sheet in sheets if sheet.score]
    if not sheets:
        raise InputError("The sheet is empty: none of its cells holds anything.")
    largest = max(sheets, key=lambda sheet: sheet.score)
    alike = [
        sheet
        for sheet in sheets
        if sheet.cells.width == largest.cells.width and sheet.score >= 0.05 * largest.score
    ]
    chosen = alike[0] if largest.cells.width > 3 else largest
    if others := [sheet for sheet in sheets if sheet is not chosen]:
        rivals = [sheet for sheet in others if sheet.score >= 0.5 * chosen.score]
        names = quoted(sheet.cells.name for sheet in rivals or others)
        rest = f"There is data in {names} too" if rivals else f"The workbook also has {names}"
        sentence = f"Only sheet {quoted([chosen.cells.name])} was read. {rest}."
        remarks.add(sentence, sure=not rivals)
    return chosen.cells


def _grid(sheet: calamine.CalamineSheet, kind: str, styles: SheetStyles) -> Grid:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if kind != "ods" else []:
        # A label merged down several rows belongs to each of them.
        if left == right and top < len(rows) and left < len(rows[top]):
            label = rows[top][left]
            for row in rows[top + 1 : bottom + 1] if isinstance(label, str) else []:
                row[left] = label
    for at, uncalculated in styles.uncalculated.items():
        for number in uncalculated:
            if number < len(rows) and at < len(rows[number]):
                rows[number][at] = None
    columns = {at: c for at, c in enumerate(zip(*rows, strict=True)) if c.count(None) < len(c)}
    check_size(0, len(columns))
    texts, stored = {}, {}
    for place, (at, column) in enumerate(columns.items()):
        texts[str(place)], numbers = _column(column, styles.formats.get(at, {}))
        if numbers is not None:
            stored[place] = numbers
    return Grid(pa.table(texts), stored)


def _column(
    cells: Sequence[Any], formats: Mapping[NumberFormat, list[int]]
) -> tuple[pa.Array, pa.Array | None]:
    """Each cell as text, and the values of those that are numbers."""
    is_number = np.array([type(cell) in (float, int) for cell in cells])
    objects = np.fromiter(cells, object, len(cells))
    others = np.full(len(cells), None)
    others[~is_number] = [_text(cell) for cell in objects[~is_number]]
    texts = pa.array(others, pa.string())
    if not is_number.any():
        return texts, None
    numbers = pa.array(np.where(is_number, objects, np.nan).astype(np.float64), from_pandas=True)
    texts, finite = pc.coalesce(texts, number_texts(numbers)), as_mask(pc.is_finite(numbers))
    for number_format, rows in formats.items():
        if (formatted := np.isin(np.arange(len(cells)), rows) & finite).any():
            shown = number_format.show(numbers.filter(formatted).to_numpy())
            texts = pc.replace_with_mask(texts, pa.array(formatted), shown)
    return texts, null_unless(numbers, finite)


def _text(cell: object) -> str | None:
    if isinstance(cell, str) and cell[:2] == "PT" and (hours := ODS_DURATION.fullmatch(cell)):
        return ":".join(hours.groups())
    if cell is None or isinstance(cell, str):
        return cell or None
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds()), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return f"-{clock}" if cell.days < 0 else clock
    return str(cell).upper()

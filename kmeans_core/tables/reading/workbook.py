"""Choosing a workbook's sheet and turning it into a grid of cells."""

import datetime
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import python_calamine as calamine

from kmeans_core.errors import InputError
from kmeans_core.tables.reading.grid import Grid
from kmeans_core.tables.reading.number_formats import NumberFormat
from kmeans_core.tables.reading.remarks import Remarks, name_rows
from kmeans_core.tables.reading.strings import flags, number_texts, only
from kmeans_core.tables.reading.styles import RowList, SheetStyles, sheet_styles
from kmeans_core.tables.reading.workbook_size import check_span, check_workbook
from kmeans_core.tables.table import check_size, quoted

PASSWORD = "The workbook is protected by a password. Save a copy without one."
DAMAGED = "The workbook is damaged, or is not a spreadsheet. Open it and save it again."
# A cell of text is less sign of data than a number is, since notes and contents are text too.
TEXT_WEIGHT = 0.2
ODS_DURATION = re.compile(r"PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S")
SHEET_ROWS, XLS_ROWS = 1_048_576, 65_536


@dataclass(frozen=True)
class Sheet:
    name: str
    cells: calamine.CalamineSheet
    weight: float


def read_workbook(
    data: bytes, kind: str, wanted: str | None, remarks: Remarks
) -> tuple[Grid, str, tuple[str, ...]]:
    """The grid of the wanted or the likeliest sheet, its name, and all the sheets' names."""
    try:
        if kind != "xls":
            check_workbook(data)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
            names = tuple(sheet.name for sheet in sheets)
            shown = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
            offered = shown or names if wanted is None else [_named(wanted, names)]
            sheet = _choose([_open(book, name, kind) for name in offered], remarks)
            if sheet.cells.height == (XLS_ROWS if kind == "xls" else SHEET_ROWS):
                remarks.warnings.append(
                    f"The sheet is full, at {sheet.cells.height:,} rows, so more may have been cut "
                    "off. Export the data as CSV or Parquet."
                )
            styles = sheet_styles(data, kind, sheet.name)
            if idle := sorted(row + 1 for row in set().union(*styles.uncalculated.values())):
                remarks.warnings.append(
                    f"The formulas in {name_rows(idle)} of the sheet were never calculated, and "
                    "count as missing. Open the workbook in a spreadsheet program and save it."
                )
            return _grid(sheet.cells, kind, styles), sheet.name, names
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except calamine.PasswordError as error:
        raise InputError(PASSWORD) from error
    except BaseException as error:  # A panic in calamine's Rust is not an Exception.
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise InputError(PASSWORD) from error
        if "limit exceeded" in str(error):
            raise InputError("A sheet is larger than the limit of 1 GB once unpacked.") from error
        raise InputError(DAMAGED) from error


def _named(wanted: str, names: Sequence[str]) -> str:
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if not alike:
        raise InputError(f"There is no sheet {quoted([wanted])}, only {quoted(names, most=20)}.")
    return wanted if wanted in alike else alike[0]


def _open(book: calamine.CalamineWorkbook, name: str, kind: str) -> Sheet:
    cells = book.get_sheet_by_name(name, load_merged_cells=kind != "ods")
    top = cells.to_python(nrows=max(10, 20_000 // max(cells.width, 1)), empty_as_none=True)
    rows = [[cell for cell in row if cell is not None] for row in top]
    weight = sum(TEXT_WEIGHT if isinstance(c, str) else 1 for r in rows if len(r) > 1 for c in r)
    filled = sum(map(len, rows))
    scale = cells.height / max(len(top), 1)
    last_row, last_column = cells.end or (0, 0)
    check_span(last_row + 1, last_column + 1, round(filled * scale))
    return Sheet(name, cells, (weight + 0.01 * filled) * scale)


def _choose(sheets: list[Sheet], remarks: Remarks) -> Sheet:
    """The sheet with the most data or, of several laid out alike, the first."""
    sheets = [sheet for sheet in sheets if sheet.weight]
    if not sheets:
        raise InputError("The sheet is empty: none of its cells holds anything.")
    largest = max(sheets, key=lambda sheet: sheet.weight)
    alike = [
        sheet
        for sheet in sheets
        if sheet.cells.width == largest.cells.width and sheet.weight >= 0.05 * largest.weight
    ]
    chosen = alike[0] if largest.cells.width > 3 else largest
    if others := [sheet for sheet in sheets if sheet is not chosen]:
        rivals = [sheet for sheet in others if sheet.weight >= 0.5 * chosen.weight]
        names = quoted(sheet.name for sheet in rivals or others)
        rest = f"There is data in {names} too" if rivals else f"The workbook also has {names}"
        sentence = f"Only sheet {quoted([chosen.name])} was read. {rest}."
        remarks.add(sentence, sure=not rivals)
    return chosen


def _grid(sheet: calamine.CalamineSheet, kind: str, styles: SheetStyles) -> Grid:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if kind != "ods" else []:
        # A label merged down several rows belongs to each of them.
        if left == right and top < len(rows) and left < len(rows[top]):
            label = rows[top][left]
            for row in rows[top + 1 : bottom + 1] if isinstance(label, str) else []:
                row[left] = label
    for at, idle in styles.uncalculated.items():
        for row in (rows[number] for number in idle if number < len(rows)):
            row[at : at + 1] = [None] * (at < len(row))
    columns = {at: c for at, c in enumerate(zip(*rows, strict=True)) if c.count(None) < len(c)}
    check_size(0, len(columns))
    texts, stored = {}, {}
    for place, (at, column) in enumerate(columns.items()):
        texts[str(place)], numbers = _column(column, styles.formats.get(at, {}))
        if numbers is not None:
            stored[place] = numbers
    return Grid(pa.table(texts), stored)


def _column(
    cells: Sequence[Any], formats: Mapping[NumberFormat, RowList]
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
    texts, finite = pc.coalesce(texts, number_texts(numbers)), flags(pc.is_finite(numbers))
    for number_format, rows in formats.items():
        if (formatted := np.isin(np.arange(len(cells)), rows) & finite).any():
            shown = number_format.show(numbers.filter(formatted).to_numpy())
            texts = pc.replace_with_mask(texts, pa.array(formatted), shown)
    return texts, only(numbers, finite)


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
        return "-" * (cell.days < 0) + clock
    return str(cell).upper()

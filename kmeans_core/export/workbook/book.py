"""A workbook that XlsxWriter lays out, and whose long sheets Arrow fills.

XlsxWriter takes a Python call a cell, at the cost that benchmarks/writers.py shows. So it writes
everything but the rows, and their XML is put in as the file is zipped.
"""

import io
import math
import re
import shutil
import textwrap
import zipfile
from collections.abc import Sequence
from typing import Any, BinaryIO

import xlsxwriter
from xlsxwriter.format import Format
from xlsxwriter.utility import xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from kmeans_core.export.arrays import write_chunks
from kmeans_core.export.shades import INK
from kmeans_core.export.workbook.cells import SheetColumn, rows_xml, text_width
from kmeans_core.progress import Progress
from kmeans_core.tables.reading.strings import text_bytes

HEADING = {"bold": True, "font_color": "white", "bg_color": INK, "valign": "vcenter"}
PAPER_A4 = 9
PAGE_WIDTH = 240  # in digits; any more, and the print is too small to read
LINE_HEIGHT = 15
TALLEST = 409  # Excel's limit for a row, in points
_COLUMN_STYLE = re.compile(rb'<col min="(\d+)" max="(\d+)"[^>]*? style="(\d+)"')


class Book:
    def __init__(self, title: str) -> None:
        self._layout = io.BytesIO()
        # Users' text stays text, whichever method writes it.
        options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
        self._workbook = xlsxwriter.Workbook(self._layout, options)
        self._workbook.set_properties({"title": title})
        self._styles: dict[frozenset[tuple[str, Any]], Format] = {}
        self._long_sheets: dict[str, Sequence[SheetColumn]] = {}

    def style(self, **properties: Any) -> Format:
        key = frozenset(properties.items())
        if key not in self._styles:
            self._styles[key] = self._workbook.add_format(properties)
        return self._styles[key]

    def sheet(self, name: str, widths: Sequence[float]) -> Worksheet:
        sheet = self._workbook.add_worksheet(name)
        sheet.set_landscape()
        sheet.set_paper(PAPER_A4)
        sheet.fit_to_pages(math.ceil(sum(widths) / PAGE_WIDTH), 0)
        sheet.set_margins(0.5, 0.5)
        sheet.set_footer("&L&A&RPage &P of &N")
        return sheet

    def long_sheet(self, name: str, columns: Sequence[SheetColumn]) -> None:
        """A sheet with a frozen, filterable heading over these columns."""
        widths = [column.width for column in columns]
        sheet = self.sheet(name, widths)
        for position, column in enumerate(columns):
            numeric = column.align == "right"
            placing = aligned(column.align, column.number_format if numeric else None)
            style = self.style(**placing, text_wrap=column.wraps)
            sheet.set_column(position, position, column.width, style)
            # On the right, a heading keeps clear of the filter's button.
            indent = 2 if numeric else 1
            look = HEADING | {"align": column.align, "indent": indent, "text_wrap": True}
            tint = {"bg_color": "#0072B2"} if column.added else {}
            sheet.write_string(0, position, column.name, self.style(**look | tint))
        names = [column.name for column in columns]
        sheet.set_row(0, height(names, [(width - 2) / 1.1 + 0.5 for width in widths]) + 3)
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        sheet.repeat_columns(0)
        sheet.autofilter(0, 0, len(columns[0].values), len(columns) - 1)
        self._long_sheets[f"xl/worksheets/sheet{len(self._workbook.worksheets())}.xml"] = columns

    def save(self, file: BinaryIO, progress: Progress) -> None:
        self._workbook.close()
        with (
            zipfile.ZipFile(self._layout) as layout,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as whole,
        ):
            for name in layout.namelist():
                if columns := self._long_sheets.get(name):
                    _fill(whole, name, layout.read(name), columns, progress)
                else:
                    with layout.open(name) as source, whole.open(name, "w") as target:
                        shutil.copyfileobj(source, target)


def aligned(side: str, number_format: str | None) -> dict[str, object]:
    """A little in from the side. LibreOffice indents numbers unevenly, so their format pads."""
    if side == "center":
        return {"align": side}
    padding = {"num_format": f"{number_format}_)"} if number_format else {"indent": 1}
    return {"align": side, **padding}


def height(texts: Sequence[str], widths: Sequence[float]) -> float:
    """Enough for the text once it is wrapped; spreadsheets do not fit merged cells themselves."""
    lines = max(
        sum(_lines(part, width - 3) for part in text.split("\n"))
        for text, width in zip(texts, widths, strict=False)
    )
    return min(TALLEST, LINE_HEIGHT * lines + 4)


def _lines(text: str, width: float) -> int:
    wrapped = textwrap.wrap(text[:3000], int(width))
    return max(1, len(wrapped), math.ceil(text_width(text) / width))


def _fill(
    whole: zipfile.ZipFile,
    name: str,
    xml: bytes,
    columns: Sequence[SheetColumn],
    progress: Progress,
) -> None:
    """Write the sheet `xml`, which holds only its heading, with the rows below that."""
    rows = len(columns[0].values)
    styles = [
        int(style)
        for first, last, style in _COLUMN_STYLE.findall(xml)
        for _ in range(int(first), int(last) + 1)
    ]
    dimension = f'<dimension ref="A1:{xl_rowcol_to_cell(rows, len(columns) - 1)}"/>'
    xml = re.sub(rb"<dimension [^>]*>", dimension.encode(), xml, count=1)
    before, closing, after = xml.partition(b"</sheetData>")
    most_bytes = sum(90 * rows + 7 * column.values.nbytes for column in columns)
    with whole.open(name, "w", force_zip64=most_bytes > zipfile.ZIP64_LIMIT) as target:
        target.write(before)
        write_chunks(
            target,
            lambda part: text_bytes(rows_xml(columns, styles, part)),
            rows,
            len(columns),
            progress,
        )
        target.write(closing + after)

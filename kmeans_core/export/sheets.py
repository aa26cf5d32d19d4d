"""Worksheets, each a table under a title and some prose, and the call that writes them.

The writer streams rows, and never takes text for a formula or a link.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from rustpy_xlsxwriter import Format, write_worksheets

from kmeans_core.progress import Progress, silent
from kmeans_core.wording import text_width

MAX_CHARACTERS = 32_767  # in one of Excel's cells
CHUNK_CELLS = 200_000  # Only this many cells are Python objects at a time.
PAPER_A4 = 9
HEADING_COLOR = "#262730"
PAGE_WIDTH, PROSE_WIDTH = 240, 110  # in digit widths; a wider page or paragraph is hard to read
LINE_HEIGHT, TALLEST = 15, 409  # in points; Excel has no taller row

Rule = dict[str, Any]  # a conditional formatting rule


@dataclass(frozen=True, eq=False)
class Column:
    heading: str
    # A list is taken to be short: its text is cut to fit a cell, and its rows grow to fit the text.
    cells: list[Any] | pd.Series
    width: float  # in digits
    format: Format | None = None  # overrides the row's format
    rules: Sequence[Rule] = ()


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: Sequence[Column]
    prose: Sequence[str] = ()  # above the table; the first line is the title
    row_formats: Mapping[int, Format] = field(default_factory=dict)  # by data row, counted from 0
    freeze_heading: bool = True


def text_format() -> Format:
    return Format().set_align("top").set_text_wrap().set_align("left").set_indent(1)


def number_format(code: str) -> Format:
    """The format with this Excel code, and a space to keep numbers clear of the next column."""
    return Format().set_align("top").set_num_format(f"{code}_)")


def cut_to_fit(text: str) -> str:
    """The text within a cell's limit, which counts UTF-16 units. An ellipsis shows a cut."""
    units = text.encode("utf-16-le")
    if len(units) <= 2 * MAX_CHARACTERS:
        return text
    return units[: 2 * (MAX_CHARACTERS - 1)].decode("utf-16-le", "ignore") + "…"


def write_sheets(file: BinaryIO, sheets: Sequence[Sheet], progress: Progress = silent) -> None:
    options: dict[str, Any] = defaultdict(dict)  # The writer takes each option by sheet name.
    for sheet in sheets:
        for option, value in _options(sheet).items():
            options[option][sheet.name] = value
    write_worksheets([(sheet.name, _records(sheet, progress)) for sheet in sheets], file, **options)


def _columns_by_heading(sheet: Sheet) -> dict[str, Column]:
    """The columns by heading. The writer needs unique headings, so a repeat gets a space added."""
    columns: dict[str, Column] = {}
    for column in sheet.columns:
        heading = cut_to_fit(column.heading)
        while heading in columns:
            heading += " "
        columns[heading] = column
    return columns


def _records(sheet: Sheet, progress: Progress) -> Iterator[dict[str, object]]:
    headings = list(_columns_by_heading(sheet))
    count, step = len(sheet.columns[0].cells), max(1_000, CHUNK_CELLS // len(headings))
    for start in range(0, count, step):
        if start:  # A sheet of one chunk is quick, so it reports no progress.
            progress(start / count)
        chunks = (_as_objects(column.cells, slice(start, start + step)) for column in sheet.columns)
        for row in zip(*chunks, strict=True):
            yield dict(zip(headings, row, strict=True))


def _as_objects(cells: list[Any] | pd.Series, rows: slice) -> list[object]:
    if isinstance(cells, list):
        return [cut_to_fit(cell) if isinstance(cell, str) else cell for cell in cells[rows]]
    objects: list[object] = cells.iloc[rows].to_numpy(object, na_value=None).tolist()
    return objects


def _options(sheet: Sheet) -> dict[str, object]:
    columns, widths = _columns_by_heading(sheet), [column.width for column in sheet.columns]
    heading_row = len(sheet.prose) + 1 if sheet.prose else 0
    last_prose_column = max(1, int(np.searchsorted(np.cumsum(widths[:-1]), PROSE_WIDTH)))
    title = Format().set_bold().set_font_size(16).set_align("vertical_center")
    prose = Format().set_text_wrap().set_align("top")
    heading = Format().set_bold().set_font_color("white").set_background_color(HEADING_COLOR)
    return {
        "header_row": heading_row,
        "header_format": heading.set_text_wrap().set_align("center").set_align("vertical_center"),
        "merge_ranges": [
            (row, 0, row, last_prose_column, cut_to_fit(text), prose if row else title)
            for row, text in enumerate(sheet.prose)
        ],
        "row_heights": _row_heights(sheet, sum(widths[: last_prose_column + 1])),
        "column_widths": widths,
        "column_formats": {key: column.format for key, column in columns.items() if column.format},
        "row_formats": {heading_row + 1 + row: style for row, style in sheet.row_formats.items()},
        "conditional_formats": {
            key: column.rules for key, column in columns.items() if column.rules
        },
        "autofilter": not sheet.prose,
        "freeze_panes": {"row": heading_row + 1 if sheet.freeze_heading else 0},
        "sheet_view": {"gridlines": not sheet.prose},
        "page_setup": {
            "landscape": True,
            "paper_size": PAPER_A4,
            "fit_to_pages": (math.ceil(sum(widths) / PAGE_WIDTH), 0),
            "repeat_rows": heading_row,
            "footer": "&L&A&RPage &P of &N",
        },
    }


def _row_heights(sheet: Sheet, prose_width: float) -> dict[int, float]:
    """Row heights that fit the wrapped text. A spreadsheet auto-fits a row only when edited."""
    columns, heights = sheet.columns, []
    if sheet.prose:
        title, *lines = (_height(text, prose_width) for text in sheet.prose)
        heights = [max(30, 2 * title - 8), *lines, LINE_HEIGHT]
    heights.append(4 + max(_height(column.heading, column.width / 1.1) for column in columns))
    if isinstance(columns[0].cells, list):
        by_column = [[_height(cell, column.width) for cell in column.cells] for column in columns]
        heights += map(max, zip(*by_column, strict=True))
    return {row: min(TALLEST, height) for row, height in enumerate(heights)}


def _height(cell: object, width: float) -> float:
    paragraphs = cell.split("\n") if isinstance(cell, str) else [""]
    return 3 + LINE_HEIGHT * sum(1 + text_width(text) // (width - 2) for text in paragraphs)

"""Worksheets, each a table under a title and some prose, and the call that writes them.

The writer streams rows, and never takes text for a formula or a link.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from rustpy_xlsxwriter import Format, write_worksheets

from kmeans_core.errors import InputError
from kmeans_core.export.cells import cut_to_fit, input_column, sheet_column
from kmeans_core.model.placement import Placement, names_beside_added
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.table import Table
from kmeans_core.wording import text_width

MAX_ROWS = 1_048_575  # Excel's limit, less the heading
CHUNK_CELLS = 200_000  # that are Python objects at a time
PAPER_A4 = 9
HEADING_COLOR = "#262730"
PAGE_WIDTH, PROSE_WIDTH = 240, 110  # in digits; any wider, and either is hard to read
LINE_HEIGHT, TALLEST = 15, 409  # in points; Excel has no taller row

Row = Sequence[object]
Rule = dict[str, Any]  # of conditional formatting


@dataclass(frozen=True)
class Sheet:
    """Columns and rows count from 0, within the table. A column's format beats a row's."""

    name: str
    prose: Sequence[str]  # above the table; the first line is the title
    headings: Sequence[str]
    widths: Sequence[float]
    rows: list[Any] | Iterator[Row]  # A list is short enough to have its rows' heights fitted.
    column_formats: Mapping[int, Format] = field(default_factory=dict)
    row_formats: Mapping[int, Format] = field(default_factory=dict)
    rules: Mapping[int, list[Rule]] = field(default_factory=dict)
    scrolls: bool = True  # under a frozen heading

    @property
    def heading_row(self) -> int:
        return len(self.prose) + 1 if self.prose else 0


def look(number_format: str | None = None) -> Format:
    """For numbers in this format, or else for text that wraps."""
    cell = Format().set_align("top")
    if number_format is None:
        return cell.set_text_wrap().set_align("left").set_indent(1)
    return cell.set_num_format(f"{number_format}_)")  # That keeps it clear of the next column.


def write_sheets(file: BinaryIO, sheets: Sequence[Sheet]) -> None:
    options: dict[str, Any] = {}
    for sheet in sheets:
        for option, value in _options(sheet).items():
            options.setdefault(option, {})[sheet.name] = value
    write_worksheets([(sheet.name, _records(sheet)) for sheet in sheets], file, **options)


def write_rows_workbook(
    file: BinaryIO,
    table: Table,
    placement: Placement,
    names: Sequence[str],
    progress: Progress = silent,
) -> None:
    """The rows alone, for rows that a model placed."""
    if note := row_limit_note(len(table.frame)):
        raise InputError(note)
    write_sheets(file, [rows_sheet(table, placement, names, progress)])


def row_limit_note(rows: int) -> str | None:
    """What to say if a sheet cannot hold this many rows."""
    if rows <= MAX_ROWS:
        return None
    return (
        f"The {rows:,} rows do not fit: an Excel sheet holds {MAX_ROWS:,} under its heading. "
        "Export the rows as CSV, which has them all."
    )


def rows_sheet(
    table: Table,
    placement: Placement,
    names: Sequence[str],
    progress: Progress = silent,
    *,
    left_out: bool = False,
) -> Sheet:
    """All rows with the added columns, or those left out, led by their numbers and the reason."""
    name, frame, cells = "Left out" if left_out else "Rows", table.frame, table.cells
    if left_out:
        rows = np.flatnonzero(placement.labels < 0)
        frame, cells, placement = frame.take(rows), cells.take(rows), placement.take(rows)
    if not 0 < len(frame) <= MAX_ROWS:
        note = row_limit_note(len(frame)) or "No row was left out: each has a cluster."
        return Sheet(name, [], [name], [100], [[note]], {0: look()})
    inputs = [
        (title, input_column(frame[column], cells[column], table.types[column]))
        for column, title in zip(frame, names_beside_added(list(frame)), strict=True)
    ]
    added = {title: sheet_column(values) for title, values in placement.columns(names).items()}
    for title in ("cluster_distance", "cluster_margin"):
        added[title] = replace(added[title], number_format="#,##0.000")
    titled = [*inputs, *added.items()]
    if left_out:
        numbers = sheet_column(pd.Series(rows + 1))
        titled = [("Data row", numbers), ("cluster_note", added["cluster_note"]), *inputs]
    headings, columns = zip(*titled, strict=True)
    return Sheet(
        name,
        [],
        headings,
        [min(50, max(column.width + 3, _heading_width(title))) for title, column in titled],
        _in_chunks([column.cells for column in columns], progress),
        {at: look(c.number_format) for at, c in enumerate(columns) if c.number_format},
    )


def _in_chunks(columns: Sequence[pd.Series], progress: Progress) -> Iterator[Row]:
    count, step = len(columns[0]), max(1_000, CHUNK_CELLS // len(columns))
    for start in range(0, count, step):
        progress(start / count)
        chunks = (column.iloc[start : start + step] for column in columns)
        cells = (chunk.to_numpy(object, na_value=None).tolist() for chunk in chunks)
        yield from zip(*cells, strict=True)


def _heading_width(title: str) -> float:
    """It wraps between words onto up to three lines, and shares its cell with a filter's button."""
    longest_word = max(map(text_width, title.split()), default=0)
    return 5 + 1.1 * max(longest_word, min(text_width(title), 16), text_width(title) / 3)


def _keys(sheet: Sheet) -> list[str]:
    """The writer knows columns by their headings, so one that repeats gains a space."""
    keys: dict[str, None] = {}
    for heading in map(cut_to_fit, sheet.headings):
        while heading in keys:
            heading += " "
        keys[heading] = None
    return list(keys)


def _records(sheet: Sheet) -> Iterator[dict[str, object]]:
    keys = _keys(sheet)
    return (dict(zip(keys, row, strict=True)) for row in sheet.rows)


def _options(sheet: Sheet) -> dict[str, object]:
    keys, top = _keys(sheet), sheet.heading_row
    last = max(1, int(np.searchsorted(np.cumsum(sheet.widths[:-1]), PROSE_WIDTH)))
    title = Format().set_bold().set_font_size(16).set_align("vertical_center")
    prose = Format().set_text_wrap().set_align("top")
    heading = Format().set_bold().set_font_color("white").set_background_color(HEADING_COLOR)
    return {
        "header_row": top,
        "header_format": heading.set_text_wrap().set_align("center").set_align("vertical_center"),
        "merge_ranges": [
            (row, 0, row, last, cut_to_fit(text), prose if row else title)
            for row, text in enumerate(sheet.prose)
        ],
        "row_heights": _heights(sheet, sum(sheet.widths[: last + 1])),
        "column_widths": list(sheet.widths),
        "column_formats": {keys[at]: cell for at, cell in sheet.column_formats.items()},
        "row_formats": {top + 1 + row: cell for row, cell in sheet.row_formats.items()},
        "conditional_formats": {keys[at]: rules for at, rules in sheet.rules.items()},
        "autofilter": not sheet.prose,
        "freeze_panes": {"row": top + 1 if sheet.scrolls else 0},
        "sheet_view": {"gridlines": not sheet.prose},
        "page_setup": {
            "landscape": True,
            "paper_size": PAPER_A4,
            "fit_to_pages": (math.ceil(sum(sheet.widths) / PAGE_WIDTH), 0),
            "repeat_rows": top,
            "footer": "&L&A&RPage &P of &N",
        },
    }


def _heights(sheet: Sheet, prose_width: float) -> dict[int, float]:
    """Enough for each row's text once it is wrapped. A spreadsheet fits only rows that change."""
    heights = [_height([text], [prose_width]) for text in sheet.prose]
    if sheet.prose:
        heights = [max(30, 2 * heights[0] - 8), *heights[1:], LINE_HEIGHT]
    heights.append(_height(sheet.headings, [width / 1.1 for width in sheet.widths]) + 4)
    if isinstance(sheet.rows, list):
        heights += [_height(row, sheet.widths) for row in sheet.rows]
    return {row: min(TALLEST, height) for row, height in enumerate(heights)}


def _height(row: Row, widths: Sequence[float]) -> float:
    lines = (
        sum(1 + text_width(part) // (width - 2) for part in cell.split("\n"))
        for cell, width in zip(row, widths, strict=True)
        if isinstance(cell, str)
    )
    return LINE_HEIGHT * max(lines, default=1) + 3

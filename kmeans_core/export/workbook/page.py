"""A sheet for reading, written from the top down."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from xlsxwriter.worksheet import Worksheet

from kmeans_core.export.workbook.book import HEADING, Book, aligned, height

CELL = {"bottom": 1, "bottom_color": "#D9D9D9"}
PROSE = {"text_wrap": True, "valign": "top"}


class SheetPage:
    def __init__(self, book: Book, name: str, title: str, widths: Sequence[float]) -> None:
        self.book, self.widths, self.row = book, widths, 1
        self.sheet: Worksheet = book.sheet(name, widths)
        self.sheet.hide_gridlines(2)
        for position, width in enumerate(widths):
            self.sheet.set_column(position, position, width)
        self.sheet.set_row(0, 30)
        self.sheet.write_string(0, 0, title, book.style(bold=True, font_size=16, valign="vcenter"))

    def paragraph(self, text: str, **look: object) -> None:
        last, style = min(len(self.widths), 7) - 1, self.book.style(**PROSE, **look)
        self.sheet.merge_range(self.row, 0, self.row, last, "", style)
        self.sheet.write_string(self.row, 0, text, style)
        self.sheet.set_row(self.row, height([text], [sum(self.widths[: last + 1])]))
        self.row += 1

    def heading(self, titles: Sequence[str], figures: range = range(0)) -> None:
        """After an empty row. The `figures` columns are aligned as their numbers are."""
        self.row += 1
        looks = [{"align": "right"} if at in figures else {} for at in range(len(titles))]
        self.line(titles, [HEADING | look for look in looks])

    def line(self, values: Sequence[str | float], looks: Sequence[Mapping[str, Any]]) -> None:
        for position, (value, look) in enumerate(zip(values, looks, strict=True)):
            side = look.get("align", "left" if isinstance(value, str) else "right")
            placing = aligned(side, None if isinstance(value, str) else look.get("num_format"))
            style = self.book.style(**{**PROSE, **CELL, **look, **placing})
            if isinstance(value, str):
                self.sheet.write_string(self.row, position, value, style)
            elif math.isfinite(value):
                self.sheet.write_number(self.row, position, value, style)
            else:
                self.sheet.write_blank(self.row, position, None, style)
        texts = [value if isinstance(value, str) else "" for value in values]
        self.sheet.set_row(self.row, height(texts, self.widths))
        self.row += 1

"""Tables in a web page or in Excel's XML, both of which sites save under the ending .xls."""

from itertools import zip_longest
from typing import Any

import pyarrow as pa
from lxml import etree

from kmeans_core import limits
from kmeans_core.errors import InputError
from kmeans_core.tables.reading.grid import READABLE, Grid, Remarks, check_cells
from kmeans_core.tables.table import check_size

TABLE_ROWS = etree.XPath("tr | row | thead/tr | tbody/tr | tfoot/tr")


def read_markup(data: bytes, remarks: Remarks) -> Grid:
    """The cells of the largest table in UTF-8 markup. The parser loads nothing that it links."""
    page = etree.fromstring(data, etree.HTMLParser(encoding="utf-8", remove_comments=True))
    tables = [] if page is None else [TABLE_ROWS(table) for table in page.iter("table")]
    tables = sorted((rows for rows in tables if len(rows) > 1), key=lambda t: -sum(map(len, t)))
    if not tables:
        raise InputError(f"The file is a web page or XML with no table in it. {READABLE}")
    if len(tables) > 1:
        remarks.warnings.append(f"Only the largest of the file's {len(tables)} tables was read.")
    etree.strip_elements(page, "script", "style", "comment", with_tail=False)
    for gap in page.iter("br", "p", "div"):
        gap.tail = f" {gap.tail or ''}"
    columns = list(zip_longest(*_texts(tables[0]))) or [(None,)]
    return Grid(pa.table({str(n): pa.array(cells, pa.string()) for n, cells in enumerate(columns)}))


def _texts(rows: list[Any]) -> list[list[str | None]]:
    """A cell that spans rows belongs to each of them, and one that spans columns to the first."""
    lines: list[list[str | None]] = []
    spanning: dict[int, tuple[int, str | None]] = {}  # by column: the last row reached, the text
    for number, row in enumerate(rows):
        line = {place: text for place, (last, text) in spanning.items() if number <= last}
        place = 0
        for cell in row.iterchildren("td", "th", "cell"):
            place = max(place, _count(cell, "ss:index") - 1)
            while place in line:
                place += 1
            written = "".join(cell.itertext()) if len(cell) else cell.text or ""
            text = " ".join(written.split()) or None
            down = _count(cell, "rowspan")
            for _ in range(min(_count(cell, "colspan"), limits.MAX_COLUMNS)):
                line[place] = text
                if down > 1:
                    spanning[place] = (number + down - 1, text)
                place, text = place + 1, None
            check_size(0, place)
        lines.append([line.get(place) for place in range(max(line, default=-1) + 1)])
        check_cells(len(rows), len(lines[-1]))
    return lines


def _count(cell: Any, attribute: str) -> int:
    written = cell.get(attribute, "").strip()
    return max(int(written[:9]), 1) if written.isdecimal() else 1

"""What can be told about a file that could not be read as a table."""

import io
from pathlib import Path

import python_calamine as calamine

from kmeans_core.tables.reading.unpack import load, unpack
from kmeans_core.tables.reading.workbook_size import check_workbook
from kmeans_core.tables.table import Source


def outline(file: bytes | Path) -> Source | None:
    """Its format and any sheets. None if no other way of reading it could help."""
    try:
        data, kind = unpack(load(file) if isinstance(file, Path) else file)
        if kind == "text":
            return Source(kind, header_row=0)
        if kind not in ("xls", "xlsx", "xlsb", "ods"):
            return None
        if kind != "xls":
            check_workbook(data)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            return Source(kind, sheets=tuple(book.sheet_names), header_row=0)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # A panic in calamine's Rust is not an Exception.
        return None

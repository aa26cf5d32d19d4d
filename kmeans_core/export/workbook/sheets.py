"""What the workbook's sheets say."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.export.method import COLUMN_MEANINGS, feature_treatments, method
from kmeans_core.export.workbook.book import Book
from kmeans_core.export.workbook.findings import profiles_sheet, summary_sheet
from kmeans_core.export.workbook.page import SheetPage
from kmeans_core.export.workbook.rows import row_columns
from kmeans_core.model.placement import Placement
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.table import Table

MAX_ROWS = 1_048_575  # Excel's limit, less the heading


def write_workbook(file: BinaryIO, clustering: Clustering, progress: Progress = silent) -> None:
    """Summary, profiles, rows, rows left out, and the method."""
    table, placement = clustering.table, clustering.placement
    book = Book(f"Clusters in {table.name}")
    summary_sheet(book, clustering, row_limit_note(len(table.frame)))
    profiles_sheet(book, clustering)
    _rows(book, "Rows", table, placement, clustering.names)
    _rows(
        book, "Left out", table, placement, clustering.names, np.flatnonzero(placement.labels < 0)
    )
    _method(book, clustering)
    book.save(file, progress)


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
    book = Book(f"Clusters in {table.name}")
    _rows(book, "Rows", table, placement, names)
    book.save(file, progress)


def row_limit_note(rows: int) -> str | None:
    """What to say if a sheet cannot hold this many rows."""
    if rows <= MAX_ROWS:
        return None
    return (
        f"The {rows:,} rows do not fit: an Excel sheet holds {MAX_ROWS:,} under its heading. "
        "Export the rows as CSV, which has them all."
    )


def _rows(
    book: Book,
    name: str,
    table: Table,
    placement: Placement,
    names: Sequence[str],
    left_out: np.ndarray | None = None,
) -> None:
    """A sheet of all rows, or of those `left_out`, led by their numbers and the reason."""
    count = len(table.frame if left_out is None else left_out)
    if 0 < count <= MAX_ROWS:
        book.long_sheet(name, row_columns(table, placement, names, left_out))
    else:
        page = SheetPage(book, name, name, [50, 50])
        page.paragraph(row_limit_note(count) or "No row was left out: each has a cluster.")


def _method(book: Book, clustering: Clustering) -> None:
    page = SheetPage(book, "Method", "How the clusters were made", [36, 84])
    page.sheet.set_portrait()
    page.paragraph("By k-means: each row belongs to the cluster whose centre is nearest.")
    sections = {
        ("Setting", "Value"): method(clustering, name_rows=True),
        ("Feature", "How it enters the distance"): feature_treatments(clustering),
        ("Added column", "Meaning"): COLUMN_MEANINGS,
    }
    for titles, entries in sections.items():
        page.heading(titles)
        for entry in entries.items():
            page.line(entry, [{"bold": True}, {}])

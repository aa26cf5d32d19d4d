"""What the workbook's sheets say."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np
from xlsxwriter.worksheet import Worksheet

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.clustering.profiling import Line
from kmeans_core.describing.cards import cards
from kmeans_core.describing.profiles import profiles
from kmeans_core.describing.summary import headline
from kmeans_core.errors import InputError
from kmeans_core.export.method import COLUMN_MEANINGS, feature_treatments, method
from kmeans_core.export.shades import ink_on, tint
from kmeans_core.export.workbook.book import HEADING, Book, aligned, height
from kmeans_core.export.workbook.cells import text_width
from kmeans_core.export.workbook.rows import row_columns
from kmeans_core.figures.style import color
from kmeans_core.model.placement import Placement
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.table import Table

MAX_ROWS = 1_048_575  # Excel's limit, less the heading
CELL = {"bottom": 1, "bottom_color": "#D9D9D9"}
PROSE = {"text_wrap": True, "valign": "top"}
EPOCH_DAY = 25_569  # 1 January 1970, as Excel counts days


def write_workbook(file: BinaryIO, clustering: Clustering, progress: Progress = silent) -> None:
    """Summary, profiles, rows, rows left out, and the method."""
    table, placement = clustering.table, clustering.placement
    book = Book(f"Clusters in {table.name}")
    _summary(book, clustering)
    _profiles(book, clustering)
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


class _Page:
    """A sheet for reading, written from the top down."""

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


def _summary(book: Book, clustering: Clustering) -> None:
    weighted = clustering.settings.weight is not None
    sizes = ["Rows", *["Weight"] * weighted, "Share"]
    titles = ["Cluster", "Name", *sizes, "What stands out", "Most typical"]
    widths = [11, 36, *[12] * len(sizes), 66, 32]
    page = _Page(book, "Summary", f"Clusters in {clustering.table.name}", widths)
    page.paragraph(headline(clustering), bold=True)
    page.paragraph(clustering.review.verdict.sentence)
    page.heading(titles, range(2, 2 + len(sizes)))
    for card, weight in zip(cards(clustering), clustering.sizes.tolist(), strict=True):
        own = color(card.number - 1)
        badge = {"bg_color": own, "font_color": ink_on(own), "bold": True, "align": "center"}
        figures = [card.rows, *[weight] * weighted, card.share]
        formats = ["#,##0", *["#,##0.00" if weight % 1 else "#,##0"] * weighted, "0.0%"]
        page.line(
            [card.number, card.name, *figures, "\n".join(card.traits), "\n".join(card.typical)],
            [
                badge,
                {"bold": True},
                *({"num_format": number_format} for number_format in formats),
                {},
                {},
            ],
        )
    page.row += 1
    too_long = row_limit_note(len(clustering.table.frame))
    for warning in filter(None, (too_long, *clustering.table.warnings, *clustering.warnings)):
        page.paragraph(warning, font_color="#9C5700")
    for note in clustering.notes:
        page.paragraph(note, font_color="#595959")


def _profiles(book: Book, clustering: Clustering) -> None:
    k, center = clustering.k, clustering.settings.center_type
    found = profiles(clustering)
    longest = max(text_width(line.title()) for profile in found for line in profile.lines)
    widths = [min(60, max(24, longest + 4)), 14, 20, *[24] * k]
    page = _Page(book, "Profiles", "What sets each cluster apart", widths)
    page.paragraph(
        f"Each cell is the cluster's {center} or, for a category, its share. Orange is above the "
        "overall figure and blue below. Separation is the share of a feature's variation that "
        "lies between the clusters."
    )
    page.heading(["Feature", "Separation", "Overall", *clustering.titles], range(1, k + 3))
    page.sheet.freeze_panes(page.row, 1)
    page.sheet.repeat_rows(page.row - 1)
    page.sheet.repeat_columns(0)
    counts = {"num_format": "#,##0", "italic": True}
    page.line(
        ["Rows", math.nan, int(clustering.counts.sum()), *clustering.counts.tolist()],
        [counts] * (k + 3),
    )
    for profile in found:
        for rank, line in enumerate(profile.lines):
            figures, look = _figures(line)
            page.line(
                [line.title(), math.nan if rank else profile.separation, *figures],
                [
                    {},
                    {"num_format": "0%"},
                    look,
                    *(look | {"bg_color": tint(score)} for score in line.scores),
                ],
            )


def _figures(line: Line) -> tuple[Sequence[str | float], dict[str, str]]:
    """The overall figure and each cluster's, formatted to the digits that the app shows."""
    values = [float(line.overall), *line.values.tolist()]
    written = [line.written(value) for value in values]
    if line.level is not None:
        return values, {"num_format": "0%"}
    if line.form.kind == "date":
        if np.nanmin(values) + EPOCH_DAY < 61:  # Excel has no days before March 1900.
            return written, {"align": "right"}
        return [value + EPOCH_DAY for value in values], {"num_format": "yyyy-mm-dd"}
    if "e" in written[int(np.nanargmax(np.abs(values)))]:
        return values, {"num_format": "0.00E+00"}
    typical = np.argsort(-np.abs(values))[: len(values) // 2 + 1]
    fractions = (written[at].partition(".")[2] for at in typical)
    # That of "1.03 billion" is no fraction of the number itself.
    decimals = max(len(digits) * digits.isdigit() for digits in fractions)
    return values, {"num_format": f"#,##0.{'0' * decimals}".rstrip(".")}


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
        page = _Page(book, name, name, [50, 50])
        page.paragraph(row_limit_note(count) or "No row was left out: each has a cluster.")


def _method(book: Book, clustering: Clustering) -> None:
    page = _Page(book, "Method", "How the clusters were made", [36, 84])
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

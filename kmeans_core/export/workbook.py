"""The Excel workbook: the findings in numeric cells, every row, and the whole method."""

from typing import BinaryIO

import numpy as np
from rustpy_xlsxwriter import Format

from kmeans_core.clustering import Clustering
from kmeans_core.export.findings import Findings
from kmeans_core.export.method import COLUMN_MEANINGS, feature_treatments, method, without_ignored
from kmeans_core.export.row_files import PlacedRows
from kmeans_core.export.row_sheets import FIRST_DAY, row_limit_note, rows_sheet
from kmeans_core.export.sheets import Column, Rule, Sheet, number_format, text_format, write_sheets
from kmeans_core.plots.bars import box_percentiles
from kmeans_core.plots.style import color, ink_on, tint
from kmeans_core.profiling.profiles import Line
from kmeans_core.profiling.worth import worth_lines
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.statistics import Floats
from kmeans_core.wording import number, text_width

EPOCH_DAY = 25_569  # 1 January 1970, as Excel counts days
SHADES = (2, 1.5, 1, 0.5, 0.25)  # the thresholds of the cell shades, in standard deviations
BOXED_FEATURES = 20  # This many numeric features get box plots, the best separating first.
BOX_WIDTH = 48  # in characters


def write_workbook(file: BinaryIO, clustering: Clustering, progress: Progress = silent) -> None:
    findings = Findings(clustering, name_rows=True)
    rows = PlacedRows.of(clustering)
    sheets = [
        _summary_sheet(findings),
        _profiles_sheet(findings),
        _members_sheet(findings),
        _spread_sheet(findings),
        rows_sheet(rows),
        rows_sheet(rows, left_out=True),
        _method_sheet(findings),
    ]
    write_sheets(file, [sheet for sheet in sheets if sheet], progress)


def _summary_sheet(findings: Findings) -> Sheet:
    """The main findings, then a row per segment with its figures and traits, and a total row."""
    clustering, cards = findings.clustering, [segment.card for segment in findings.segments]
    colors = [_fill_if("==", label + 1, color(label)) for label in range(clustering.k)]
    centered = number_format("0").set_bold().set_align("center")
    texts = [
        ("Description", 32, clustering.descriptions),
        ("What to do", 32, clustering.actions),
        ("What sets it apart", 60, ["\n".join(card.traits) for card in cards]),
        ("In short", 32, [card.rule for card in cards]),
        ("Most typical", 20, ["\n".join(card.typical) for card in cards]),
    ]
    columns = [
        Column("Cluster", [*range(1, clustering.k + 1), None], 9, centered, colors),
        Column("Name", [*clustering.names, "All segments"], 28, text_format().set_bold()),
        *_summary_figures(findings),
    ]
    for heading, width, cells in texts:
        if any(cells):
            columns.append(Column(heading, [*cells, None], width, text_format()))
    prose = [
        findings.title,
        findings.opening,
        *findings.sentences,
        findings.trust,
        row_limit_note(len(clustering.table.frame)),
        *without_ignored(clustering.settings, clustering.table.warnings),
        *findings.cautions,
    ]
    return Sheet("Summary", columns, list(filter(None, prose)), freeze_heading=False)


def _summary_figures(findings: Findings) -> list[Column]:
    clustering = findings.clustering
    counts, weights = clustering.counts.tolist(), clustering.sizes.tolist()
    figures = [(clustering.row_name.capitalize(), [*counts, sum(counts)], "#,##0")]
    if clustering.settings.weight:
        code = "#,##0.00" if any(weight % 1 for weight in weights) else "#,##0"
        figures.append(("Weight", [*weights, sum(weights)], code))
    for title, line in [findings.overview[0], *worth_lines(clustering)]:
        cells = [_cell(line, value) for value in (*line.values, line.overall)]
        figures.append((title, cells, "0.0%" if line.level else _format_code(line)))
    if clustering.k > 1:
        stability = clustering.review.stability
        overlaps = [*stability.means.tolist(), stability.mean]
        figures.append(("Overlap on redrawn rows", overlaps, "0%"))
    return [Column(title, cells, 13, number_format(code)) for title, cells, code in figures]


def _profiles_sheet(findings: Findings) -> Sheet:
    """Each feature's figures, then each figure's gap from the overall one."""
    clustering, grid = findings.clustering, findings.profile
    key = (
        f"{grid.key} Separation is the share of a column's variation that lies between the "
        "segments. A gap is how many standard deviations a segment lies from the overall figure."
    )
    columns = [
        _title_column("Feature", clustering, grid.lines),
        Column("Separation", [row.separation for row in grid.rows], 12, number_format("0%")),
        *_figure_columns(clustering, grid.lines),
    ]
    signed = number_format("+0.0_);-0.0_);0.0")
    shading = [_fill_if(">=", score, tint(score)) for score in SHADES]
    shading += [_fill_if("<=", -score, tint(-score)) for score in SHADES]
    for label in range(clustering.k):
        gaps = np.round([row.scores[label] for row in grid.rows], 1).tolist()
        columns.append(Column(f"Gap {label + 1}", gaps, 8, signed, shading))
    return Sheet("Profiles", columns, [grid.heading, key], _row_formats(grid.lines))


def _members_sheet(findings: Findings) -> Sheet | None:
    """The other columns' figures, then each figure's index and mark as the report prints them."""
    clustering, grid = findings.clustering, findings.members
    if not (lines := grid.lines):
        return None
    columns = [_title_column("Column", clustering, lines), *_figure_columns(clustering, lines)]
    shading = [
        {"type": "text", "criteria": "contains", "value": mark, "format": _filled(tint(score))}
        for mark, score in (("▲", 1), ("▼", -1))
    ]
    for label in range(clustering.k):
        cells = [row.cells[label] for row in grid.rows]
        columns.append(Column(f"Index {label + 1}", cells, 18, text_format(), shading))
    return Sheet("Who is in each", columns, [grid.heading, grid.key], _row_formats(lines))


def _spread_sheet(findings: Findings) -> Sheet | None:
    """A box plot and its percentiles for each leading numeric feature and each segment."""
    clustering = findings.clustering
    measures = [line for line in findings.profile.lines if line.level is None][:BOXED_FEATURES]
    if not measures:
        return None
    lines, pictures, percentiles = [], [], []
    for line in measures:
        boxes = box_percentiles(clustering, clustering.columns.values(line.column).numbers)
        low, high = np.fmin.reduce(boxes, None), np.fmax.reduce(boxes, None)
        for box in boxes:
            lines.append(line)
            pictures.append(_box_plot(box, low, high))
            percentiles.append([_cell(line, value) for value in box])
    monospaced = Format().set_font_name("Courier New").set_font_size(10)
    columns = [
        _title_column("Feature", clustering, lines),
        Column("Segment", [*clustering.titles] * len(measures), 36, text_format()),
        Column("Box plot", pictures, 1.2 * BOX_WIDTH, monospaced),
    ]
    for at, heading in enumerate(("5%", "25%", "Median", "75%", "95%")):
        columns.append(Column(heading, [row[at] for row in percentiles], 13))
    prose = [
        "How the leading features are spread",
        "A box holds the middle half of a segment, and its whiskers the middle 90%.",
    ]
    return Sheet("Spread", columns, prose, _row_formats(lines))


def _box_plot(box: Floats, low: float, high: float) -> str:
    """A box plot in characters, so that it stays with its row when the sheet is sorted."""
    if np.isnan(box).any():
        return ""
    places = np.rint((box - low) / (high - low or 1) * (BOX_WIDTH - 1))
    start, lower, median, upper, end = map(int, places)
    left = " " * start + "─" * (lower - start) + "▒" * (median - lower)
    return left + "█" + "▒" * (upper - median) + "─" * (end - upper)


def _method_sheet(findings: Findings) -> Sheet:
    clustering = findings.clustering
    sections = {
        ("Feature", "How it enters the distance"): feature_treatments(clustering),
        ("Added column", "Meaning"): COLUMN_MEANINGS,
    }
    rows, heading_formats = [*method(clustering).items()], {}
    for headings, entries in sections.items():
        heading_formats[len(rows) + 1] = text_format().set_bold().set_border_bottom("thin")
        rows += [("", ""), headings, *entries.items()]
    titles, values = map(list, zip(*rows, strict=True))
    return Sheet(
        "Method",
        [Column("Setting", titles, 36), Column("Value", values, 84)],
        ["How the segments were made", *findings.method, *findings.trust_details, *findings.notes],
        dict.fromkeys(range(len(rows)), text_format()) | heading_formats,
        freeze_heading=False,
    )


def _title_column(heading: str, clustering: Clustering, lines: list[Line]) -> Column:
    """The lines' titles, with survey questions in full."""
    titles = [line.title({line.column: clustering.columns.question(line.column)}) for line in lines]
    width = min(60, max(24, 4 + max(map(text_width, titles), default=0)))
    return Column(heading, titles, width, text_format())


def _figure_columns(clustering: Clustering, lines: list[Line]) -> list[Column]:
    """The lines' overall figures, then each segment's."""
    columns = [Column("Overall", [_cell(line, line.overall) for line in lines], 14)]
    for label, title in enumerate(clustering.titles):
        columns.append(Column(title, [_cell(line, line.values[label]) for line in lines], 18))
    return columns


def _cell(line: Line, value: float) -> str | float:
    """A figure as a cell value. A date is Excel's day number, or text if before March 1900."""
    if line.form.kind != "date":
        return float(value)
    return line.written(value) if value + EPOCH_DAY < FIRST_DAY else float(value) + EPOCH_DAY


def _row_formats(lines: list[Line]) -> dict[int, Format]:
    formats = {line: number_format(_format_code(line)) for line in set(lines)}
    return {row: formats[line] for row, line in enumerate(lines)}


def _format_code(line: Line) -> str:
    """Excel's code to show the line's figures to the digits that the app shows."""
    values = [float(line.overall), *line.values.tolist()]
    if line.level is not None or np.isnan(values).all():
        return "0%"
    if line.form.kind in ("year", "date"):
        return "0.0" if line.form.kind == "year" else "yyyy-mm-dd"
    written = [number(value, line.digits) for value in values]
    if "e" in written[int(np.nanargmax(np.abs(values)))]:
        return "0.00E+00"
    larger_half = np.argsort(-np.abs(values))[: len(values) // 2 + 1]
    decimals = max(len(written[at].partition(".")[2]) for at in larger_half)
    return f"#,##0.{'0' * decimals}".rstrip(".")


def _filled(background: str) -> Format:
    return Format().set_background_color(background).set_font_color(ink_on(background))


def _fill_if(criteria: str, value: float, background: str) -> Rule:
    return {"type": "cell", "criteria": criteria, "value": value, "format": _filled(background)}

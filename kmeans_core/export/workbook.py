"""The Excel workbook: the findings as real numbers, every row, and the whole method."""

import math
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from rustpy_xlsxwriter import Format

from kmeans_core.clustering import Clustering
from kmeans_core.export.cells import FIRST_DAY, cut_to_fit
from kmeans_core.export.findings import Findings, Grid
from kmeans_core.export.method import COLUMN_MEANINGS, feature_treatments, method, of_shown_columns
from kmeans_core.export.sheets import Rule, Sheet, look, row_limit_note, rows_sheet, write_sheets
from kmeans_core.plots.style import color, ink_on, tint
from kmeans_core.profiling.profiles import Line
from kmeans_core.profiling.worth import worth_lines
from kmeans_core.progress import Progress, silent
from kmeans_core.tables.statistics import Floats, quantiles
from kmeans_core.wording import number, text_width

EPOCH_DAY = 25_569  # 1 January 1970, as Excel counts days
SHADES = (2, 1.5, 1, 0.5, 0.25)  # in standard deviations
TEXT_WIDTHS = {"What sets it apart": 60, "Most typical": 20}
PERCENTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
BOXED_FEATURES = 20  # that separate the segments most
BOX_WIDTH = 48  # characters

Figures = tuple[Sequence[str | float], str]  # and their number format


def write_workbook(file: BinaryIO, clustering: Clustering, progress: Progress = silent) -> None:
    findings = Findings(clustering, name_rows=True)
    rows = clustering.table, clustering.placement, clustering.names
    sheets = [
        _summary(findings),
        _profiles(findings),
        _members(findings),
        _spread(findings),
        rows_sheet(*rows, progress),
        rows_sheet(*rows, left_out=True),
        _method(findings),
    ]
    write_sheets(file, [sheet for sheet in sheets if sheet])


def _summary(findings: Findings) -> Sheet:
    """The finding, then a row a segment: its size and worth, and what it is like."""
    clustering, segments = findings.clustering, findings.segments
    figures = _summary_figures(findings)
    texts = {
        "Description": [segment.description for segment in segments],
        "What to do": [segment.action for segment in segments],
        "What sets it apart": ["\n".join(segment.card.traits) for segment in segments],
        "In short": [segment.card.rule for segment in segments],
        "Most typical": ["\n".join(segment.card.typical) for segment in segments],
    }
    texts = {title: column for title, column in texts.items() if any(column)}
    columns = [
        [*range(1, clustering.k + 1), None],
        [*map(cut_to_fit, clustering.names), "All segments"],
        *([*values[1:], values[0]] for _, (values, _) in figures),
        *([*map(cut_to_fit, column), None] for column in texts.values()),
    ]
    formats = [look("0").set_bold().set_align("center"), look().set_bold()]
    formats += [look(number_format) for _, (_, number_format) in figures] + [look()] * len(texts)
    prose = [
        *(findings.title, findings.opening, *findings.sentences, findings.trust),
        row_limit_note(len(clustering.table.frame)),
        *of_shown_columns(clustering.settings, clustering.table.warnings),
        *findings.cautions,
    ]
    return Sheet(
        "Summary",
        list(filter(None, prose)),
        ["Cluster", "Name", *(title for title, _ in figures), *texts],
        [9, 28, *[13] * len(figures), *(TEXT_WIDTHS.get(title, 32) for title in texts)],
        list(zip(*columns, strict=True)),
        dict(enumerate(formats)),
        rules={0: [_rule("==", label + 1, color(label)) for label in range(clustering.k)]},
        scrolls=False,
    )


def _summary_figures(findings: Findings) -> list[tuple[str, Figures]]:
    clustering = findings.clustering
    counts, sizes = clustering.counts.tolist(), clustering.sizes.tolist()
    figures: list[tuple[str, Figures]] = [
        (clustering.row_name.capitalize(), ([sum(counts), *counts], "#,##0"))
    ]
    if clustering.settings.weight:
        digits = "#,##0.00" if any(size % 1 for size in sizes) else "#,##0"
        figures.append(("Weight", ([sum(sizes), *sizes], digits)))
    for title, line in [findings.overview[0], *worth_lines(clustering)]:
        values, number_format = _figures(line)
        figures.append((title, (values, "0.0%" if line.level else number_format)))
    if clustering.k > 1:
        stability = clustering.review.stability
        overlaps = [stability.mean, *stability.means.tolist()]
        figures.append(("Overlap on redrawn rows", (overlaps, "0%")))
    return figures


def _profiles(findings: Findings) -> Sheet:
    grid = findings.profile
    key = (
        f"{grid.key} Separation is the share of a column's variation that lies between the "
        "segments. A gap is how many standard deviations a segment lies from the overall figure."
    )
    titles = findings.clustering.titles
    figures = [_figures(row.line) for row in grid.rows]
    gaps = range(3 + len(titles), 3 + 2 * len(titles))
    return Sheet(
        "Profiles",
        [grid.heading, key],
        ["Feature", "Separation", "Overall", *titles, *_numbered("Gap", titles)],
        [_title_width(findings, grid), 12, 14, *[18] * len(titles), *[8] * len(titles)],
        [
            [
                _whole_title(findings, row.line),
                row.separation,
                *values,
                *np.round(row.scores, 1).tolist(),
            ]
            for row, (values, _) in zip(grid.rows, figures, strict=True)
        ],
        {0: look(), 1: look("0%")} | dict.fromkeys(gaps, look("+0.0_);-0.0_);0.0")),
        {at: look(number_format) for at, (_, number_format) in enumerate(figures)},
        dict.fromkeys(gaps, _shading()),
    )


def _members(findings: Findings) -> Sheet | None:
    """The figures, then each one's index and mark as the report prints them."""
    grid, titles = findings.members, findings.clustering.titles
    if not grid.rows:
        return None
    figures = [_figures(row.line) for row in grid.rows]
    indexes = range(2 + len(titles), 2 + 2 * len(titles))
    marks = [
        {"type": "text", "criteria": "contains", "value": mark, "format": _filled(tint(score))}
        for mark, score in (("▲", 1), ("▼", -1))
    ]
    return Sheet(
        "Who is in each",
        [grid.heading, grid.key],
        ["Column", "Overall", *titles, *_numbered("Index", titles)],
        [_title_width(findings, grid), 14, *[18] * (2 * len(titles))],
        [
            [_whole_title(findings, row.line), *values, *row.cells]
            for row, (values, _) in zip(grid.rows, figures, strict=True)
        ],
        dict.fromkeys([0, *indexes], look()),
        {at: look(number_format) for at, (_, number_format) in enumerate(figures)},
        dict.fromkeys(indexes, marks),
    )


def _spread(findings: Findings) -> Sheet | None:
    """A box plot for each segment and leading measure, with the percentiles behind it."""
    clustering, groups = findings.clustering, findings.clustering.groups
    lines = [row.line for row in findings.profile.rows if row.line.level is None][:BOXED_FEATURES]
    if not lines:
        return None
    members = [np.flatnonzero(groups.labels == label) for label in range(groups.k)]
    rows, formats = [], []
    for line in lines:
        values = clustering.columns.values(line.column).numbers
        boxes = np.array([quantiles(values[m], groups.weights[m], PERCENTILES) for m in members])
        number_format = _figures(line)[1]
        for title, box in zip(clustering.titles, boxes, strict=True):
            picture = _box_plot(box, np.fmin.reduce(boxes, None), np.fmax.reduce(boxes, None))
            heads = _whole_title(findings, line), cut_to_fit(title)
            rows.append([*heads, picture, *_stored(line, box.tolist())])
            formats.append(look(number_format))
    return Sheet(
        "Spread",
        [
            "How the leading features are spread",
            "A box holds the middle half of a segment, and its whiskers the middle 90%.",
        ],
        ["Feature", "Segment", "Box plot", "5%", "25%", "Median", "75%", "95%"],
        [_title_width(findings, findings.profile), 36, 1.2 * BOX_WIDTH, *[13] * len(PERCENTILES)],
        rows,
        {0: look(), 1: look(), 2: Format().set_font_name("Courier New").set_font_size(10)},
        dict(enumerate(formats)),
    )


def _box_plot(box: Floats, low: float, high: float) -> str:
    """In characters, so that it stays with its row when the sheet is sorted."""
    if np.isnan(box).any():
        return ""
    places = np.rint((box - low) / (high - low or 1) * (BOX_WIDTH - 1))
    start, lower, median, upper, end = map(int, places)
    left = " " * start + "─" * (lower - start) + "▒" * (median - lower)
    return left + "█" + "▒" * (upper - median) + "─" * (end - upper)


def _method(findings: Findings) -> Sheet:
    clustering = findings.clustering
    sections = {
        "Feature": ("How it enters the distance", feature_treatments(clustering)),
        "Added column": ("Meaning", COLUMN_MEANINGS),
    }
    rows, headings = [*method(clustering).items()], {}
    for title, (about, entries) in sections.items():
        headings[len(rows) + 1] = look().set_bold().set_border_bottom("thin")
        rows += [("", ""), (title, about), *entries.items()]
    return Sheet(
        "Method",
        ["How the segments were made", *findings.method, *findings.trust_details, *findings.notes],
        ["Setting", "Value"],
        [36, 84],
        [[cut_to_fit(text) for text in row] for row in rows],
        row_formats=dict.fromkeys(range(len(rows)), look()) | headings,
        scrolls=False,
    )


def _whole_title(findings: Findings, line: Line) -> str:
    return cut_to_fit(line.title({line.column: findings.clustering.columns.question(line.column)}))


def _title_width(findings: Findings, grid: Grid) -> int:
    longest = max((text_width(_whole_title(findings, row.line)) for row in grid.rows), default=0)
    return min(60, max(24, longest + 4))


def _numbered(heading: str, titles: Sequence[str]) -> list[str]:
    return [f"{heading} {cluster}" for cluster in range(1, len(titles) + 1)]


def _filled(background: str) -> Format:
    return Format().set_background_color(background).set_font_color(ink_on(background))


def _rule(criteria: str, value: float, background: str) -> Rule:
    return {"type": "cell", "criteria": criteria, "value": value, "format": _filled(background)}


def _shading() -> list[Rule]:
    above = [_rule(">=", score, tint(score)) for score in SHADES]
    return above + [_rule("<=", -score, tint(-score)) for score in SHADES]


def _figures(line: Line) -> Figures:
    """The overall figure and each segment's, formatted to the digits that the app shows."""
    values = [float(line.overall), *line.values.tolist()]
    stored = _stored(line, values)
    if line.level is not None or np.isnan(values).all():
        return stored, "0%"
    if line.form.kind in ("year", "date"):
        return stored, "0.0" if line.form.kind == "year" else "yyyy-mm-dd"
    written = [number(value, line.digits) for value in values]
    if "e" in written[int(np.nanargmax(np.abs(values)))]:
        return stored, "0.00E+00"
    typical = np.argsort(-np.abs(values))[: len(values) // 2 + 1]
    decimals = max(len(written[at].partition(".")[2]) for at in typical)
    return stored, f"#,##0.{'0' * decimals}".rstrip(".")


def _stored(line: Line, values: Sequence[float]) -> Sequence[str | float]:
    """Days as Excel counts them, or as text where it has none."""
    if line.form.kind != "date":
        return values
    days = [value + EPOCH_DAY for value in values]
    return [
        day if day >= FIRST_DAY or math.isnan(day) else line.written(value)
        for day, value in zip(days, values, strict=True)
    ]

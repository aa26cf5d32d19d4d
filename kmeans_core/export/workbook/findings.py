"""The sheets that say what was found: the summary and the profiles."""

import math
from collections.abc import Sequence

import numpy as np

from kmeans_core.clustering import Clustering
from kmeans_core.export.shades import ink_on, tint
from kmeans_core.export.workbook.book import Book
from kmeans_core.export.workbook.cells import text_width
from kmeans_core.export.workbook.page import SheetPage
from kmeans_core.plots.style import color
from kmeans_core.profiling.cards import cards
from kmeans_core.profiling.profiles import Line, Profile, other_profiles, profile_key, profiles
from kmeans_core.profiling.summary import cautions, headline, why_this_k
from kmeans_core.profiling.worth import findings, worth_lines, worth_notes
from kmeans_core.wording import number

EPOCH_DAY = 25_569  # 1 January 1970, as Excel counts days
BOLD = {"bold": True}
Figures = tuple[Sequence[str | float], dict[str, str]]  # overall, then by cluster; and their look


def summary_sheet(book: Book, clustering: Clustering, too_long: str | None) -> None:
    """The findings, each cluster's size and worth, and then what each is like."""
    titles, figures = zip(*_summary_figures(clustering), strict=True)
    widths = [10, max(44, 100 - 15 * len(titles)), *[15] * len(titles)]
    page = SheetPage(book, "Summary", f"Clusters in {clustering.table.name}", widths)
    page.paragraph(headline(clustering), bold=True)
    for sentence in (*findings(clustering), *clustering.review.sentences):
        page.paragraph(sentence)
    page.heading(["Cluster", "Name", *titles], range(2, len(widths)))
    looks = [look for _, look in figures]
    for label, name in enumerate(clustering.names):
        badge = {"bg_color": color(label), "font_color": ink_on(color(label)), "align": "center"}
        own = [values[label + 1] for values, _ in figures]
        page.line([label + 1, name, *own], [badge | BOLD, BOLD, *looks])
    overall = [values[0] for values, _ in figures]
    page.line(["", "All clusters", *overall], [BOLD, BOLD, *(look | BOLD for look in looks)])
    page.row += 1
    for warning in filter(None, (too_long, *clustering.table.warnings, *cautions(clustering))):
        page.paragraph(warning, font_color="#9C5700")
    for note in (why_this_k(clustering), *worth_notes(clustering), *clustering.notes):
        page.paragraph(note, font_color="#595959")
    for title, card in zip(clustering.titles, cards(clustering), strict=True):
        page.row += 1
        page.paragraph(title, bold=True)
        rule = [f"In short: {card.rule}"] * bool(card.rule)
        page.paragraph("\n".join([*card.traits, *rule, f"Most typical: {'; '.join(card.typical)}"]))


def profiles_sheet(book: Book, clustering: Clustering) -> None:
    k, found, others = clustering.k, profiles(clustering), other_profiles(clustering)
    longest = max(text_width(_title(clustering, profile.lines[0])) for profile in found)
    widths = [min(60, max(30, longest + 4)), 14, 20, *[24] * k]
    page = SheetPage(book, "Profiles", "What sets each cluster apart", widths)
    page.paragraph(
        f"{profile_key(clustering, [*found, *others])} Orange is above the overall figure and blue "
        "below. Separation is the share of a column's variation that lies between the clusters."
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
    _profile_lines(page, clustering, found)
    if others:
        page.heading(["Other columns, not clustered on", *[""] * (k + 2)])
        _profile_lines(page, clustering, others)


def _summary_figures(clustering: Clustering) -> list[tuple[str, Figures]]:
    def added_up(values: Sequence[float], number_format: str) -> Figures:
        return [sum(values), *values], {"num_format": number_format}

    sizes = clustering.sizes
    figures = [("Rows", added_up(clustering.counts.tolist(), "#,##0"))]
    if clustering.settings.weight:
        digits = "#,##0.00" if (sizes % 1).any() else "#,##0"
        figures.append(("Weight", added_up(sizes.tolist(), digits)))
    figures.append(("Share of rows", added_up(clustering.valuation.shares.tolist(), "0.0%")))
    for title, line in worth_lines(clustering):
        values, look = _figures(line)
        figures.append((title, (values, {"num_format": "0.0%"} if line.level else look)))
    if clustering.k > 1:
        stability = clustering.review.stability
        overlaps = [stability.mean, *stability.means.tolist()]
        figures.append(("Overlap on redrawn rows", (overlaps, {"num_format": "0%"})))
    return figures


def _profile_lines(page: SheetPage, clustering: Clustering, found: Sequence[Profile]) -> None:
    for profile in found:
        for rank, line in enumerate(profile.lines):
            figures, look = _figures(line)
            shaded = (look | {"bg_color": tint(score)} for score in line.scores)
            page.line(
                [_title(clustering, line), math.nan if rank else profile.separation, *figures],
                [{}, {"num_format": "0%"}, look, *shaded],
            )


def _title(clustering: Clustering, line: Line) -> str:
    return line.title({line.column: clustering.columns.question(line.column)})


def _figures(line: Line) -> Figures:
    """The overall figure and each cluster's, formatted to the digits that the app shows."""
    values = [float(line.overall), *line.values.tolist()]
    written = [number(value, line.digits) for value in values]
    if line.level is not None or np.isnan(values).all():
        return values, {"num_format": "0%"}
    if line.form.kind == "year":
        return values, {"num_format": "0.0"}
    if line.form.kind == "date":
        if np.nanmin(values) + EPOCH_DAY < 61:  # Excel has no days before March 1900.
            return list(map(line.written, values)), {"align": "right"}
        return [value + EPOCH_DAY for value in values], {"num_format": "yyyy-mm-dd"}
    if "e" in written[int(np.nanargmax(np.abs(values)))]:
        return values, {"num_format": "0.00E+00"}
    typical = np.argsort(-np.abs(values))[: len(values) // 2 + 1]
    decimals = max(len(written[at].partition(".")[2]) for at in typical)
    return values, {"num_format": f"#,##0.{'0' * decimals}".rstrip(".")}

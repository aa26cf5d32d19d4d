"""The clusters as small HTML tables and bars, for the app and for notebooks.

They take their text colour from the page, so they suit a light theme and a dark one.
"""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from kmeans_core.plots.style import ABOVE, BELOW, NEUTRAL, color
from kmeans_core.profiling.columns import NUMBER
from kmeans_core.profiling.composition import MARKS, Comparison
from kmeans_core.profiling.profiles import Line
from kmeans_core.profiling.segments import Segments
from kmeans_core.profiling.summary import Card, headline
from kmeans_core.profiling.worth import Worth, worth_lines
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.wording import capitalized, percent

FULL_TINT = 2.0  # A figure this many standard deviations out gets the strongest tint.

STYLE = """<style>
.kw { overflow: auto; font-size: 0.93rem; line-height: 1.3; }
.kw table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
.kw th, .kw td { padding: 0.3em 0.6em; border: 0; text-align: left; font-weight: 400; }
.kw thead th { vertical-align: bottom; font-size: 0.92em; }
.kw tbody tr { border-top: 1px solid #80849540; }
.kw td { white-space: nowrap; }
.kw small { opacity: 0.78; font-size: 0.88em; }
.kw-overview { max-height: 40rem; }
.kw-overview tbody th { font-weight: 600; padding: 0.55em 0.6em 0.55em 0; min-width: 9em; }
.kw-overview thead th:first-child { padding-left: 0; }
.kw-overview td { min-width: 4.5em; }
.kw-overview small { font-weight: 400; }
.kw-grid td, .kw-grid thead th + th { text-align: center; min-width: 5.5em; }
.kw-grid td { width: 12em; }
.kw-grid tbody th { width: 20em; min-width: 9em; padding-left: 0; overflow-wrap: anywhere; }
.kw-name { display: flex; gap: 0.5em; align-items: baseline; overflow-wrap: break-word; }
.kw-chip {
    display: inline-block; flex: none; box-sizing: border-box; min-width: 1.75em;
    border: 3px solid; border-radius: 1em; text-align: center; font-weight: 600;
}
.kw-bar { position: relative; height: 6px; margin-top: 3px; background: #80849526; }
.kw-bar > * { position: absolute; height: 100%; }
.kw-bar > i { top: -2px; height: 10px; border-left: 2px solid; }
.kw-card { overflow: visible; overflow-wrap: anywhere; }
.kw-card p { margin: 0.9em 0 0; font-size: inherit; }
.kw-trait small { display: inline-block; }
.kw-card > p:first-child { margin-top: 0; }
</style>"""


def notebook_view(segments: Segments) -> str:
    return f"{STYLE}<p><b>{escape(headline(segments))}</b></p>{overview(segments)}"


def overview_lines(segments: Segments, worth: Worth | None = None) -> list[tuple[str, Line]]:
    """Titled lines: the share of the rows, then one for each amount and each outcome."""
    no_scores = np.zeros(segments.k)
    sizes = Line("", "share", NUMBER, segments.valuation.shares, 1.0, no_scores, no_scores)
    return [(f"Share of {segments.row_name}", sizes), *worth_lines(segments, worth, brief=True)]


def overview_bars(lines: Sequence[Line]) -> list[Floats]:
    """For each line, its figures' bar lengths from 0 to 1, and NaN where a bar would mislead."""
    # Shares of rows and of amounts are there to be compared, so they are drawn to one scale.
    shares = [line.values for line in lines if line.level == "share"]
    bars = []
    for line in lines:
        longest = np.fmax.reduce(shares if line.level == "share" else line.values, axis=None)
        has_bar = line.has_length & (line.values >= 0)
        bars.append(np.where(has_bar, line.values / (longest or 1), np.nan))
    return bars


def overview(segments: Segments, repeats: Floats | None = None) -> str:
    """A table with a row per cluster: its name, its size, its share of each amount, its outcomes.

    `repeats` adds how much of each cluster is found again in redrawn samples.
    """
    titles, lines = zip(*overview_lines(segments), strict=True)
    headings, bars = ["Cluster", *titles], overview_bars(lines)
    if segments.settings.weight:
        headings[1] += ", weighted"
    if repeats is not None:
        headings.append("Overlap on redrawn rows")
    rows = []
    for label, (name, count) in enumerate(zip(segments.names, segments.counts, strict=True)):
        about = " · ".join(filter(None, [segments.counted(count), segments.descriptions[label]]))
        row = _row_heading(label, f"<span>{escape(name)}<br><small>{escape(about)}</small></span>")
        for line, lengths in zip(lines, bars, strict=True):
            bar = "" if np.isnan(lengths[label]) else _bar(color(label), lengths[label])
            row += f"<td>{escape(line.written(line.values[label]))}{bar}</td>"
        rows.append(row if repeats is None else row + _share_cell(repeats[label]))
    return _table("kw-overview", map(escape, headings), rows)


def profile_grid(
    segments: Segments, lines: Sequence[Line], separations: Sequence[float] | None = None
) -> str:
    """A table with a row per line and a column per cluster. Unusual figures are tinted."""
    rows = [
        _grid_row(
            capitalized(line.title(segments.columns.words)),
            line,
            [escape(line.written(value)) for value in line.values],
            line.scores,
        )
        for line in lines
    ]
    headings = _grid_headings(segments)
    if separations is not None:
        headings.append("Separation")
        rows = [row + _share_cell(share) for row, share in zip(rows, separations, strict=True)]
    return _table("kw-grid", headings, rows)


def composition_grid(segments: Segments, comparisons: Sequence[Comparison]) -> str:
    """As `profile_grid`, with each figure's index and mark. Only marked figures are tinted."""

    def cell(row: Comparison, label: int) -> str:
        index = f"({row.indexes[label]:.0f})" if np.isfinite(row.indexes[label]) else ""
        figure = escape(row.line.written(row.line.values[label]))
        return f"{figure} <small>{index}</small> {MARKS[int(row.marks[label])]}"

    rows = [
        _grid_row(
            row.title,
            row.line,
            [cell(row, label) for label in range(segments.k)],
            row.marks * (0.3 + np.abs(row.line.scores)),
        )
        for row in comparisons
    ]
    return _table("kw-grid", _grid_headings(segments), rows)


def from_and_to(before: Segments, after: Segments, shared: Integers) -> str:
    """A table of the rows that move from each earlier cluster (down) to each later (across)."""
    rows = []
    for label, (name, counts) in enumerate(zip(before.names, shared, strict=True)):
        scores = -FULL_TINT * counts / max(1, counts.sum())
        cells = _tinted_cells([f"{count:,}" for count in counts], scores)
        rows.append(f"{_row_heading(label, escape(name))}{cells}<td>{counts.sum():,}</td>")
    return _table("kw-grid", _grid_headings(after), rows)


def card_body(card: Card) -> str:
    """A card without its name and size. Bars show the cluster's figures, and ticks the overall."""
    parts = [f"<p>{escape(card.description)}</p>"] if card.description else []
    if card.worth:
        parts.append(f"<p><b>{escape(' · '.join(card.worth))}</b></p>")
    for trait, lengths in zip(card.traits, card.bars, strict=True):
        subject, colon, figures = escape(trait).rpartition(": ")
        parts.append(f'<p class="kw-trait">{subject}{colon}<small>{figures}</small></p>')
        if lengths:
            parts.append(_bar(color(card.number - 1), *lengths))
    notes = {"Action": card.action, "In short": card.rule, "Most typical": "; ".join(card.typical)}
    parts += [f"<p><b>{lead}:</b> {escape(text)}</p>" for lead, text in notes.items() if text]
    return f'<div class="kw kw-card">{"".join(parts)}</div>'


def _grid_headings(segments: Segments) -> list[str]:
    names = (f"{_chip(label)} {escape(name)}" for label, name in enumerate(segments.names))
    return ["", *names, "Overall"]


def _grid_row(title: str, line: Line, cells: Sequence[str], scores: Iterable[float]) -> str:
    median = " <small>(median)</small>" if line.is_median else ""
    tinted, overall = _tinted_cells(cells, scores), escape(line.written(line.overall))
    return f'<th scope="row">{escape(title)}{median}</th>{tinted}<td>{overall}</td>'


def _table(kind: str, headings: Iterable[str], rows: Iterable[str]) -> str:
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return (  # Without the last two classes, a notebook takes "$5 to $9" for a formula.
        f'<div class="kw {kind} tex2jax_ignore mathjax_ignore" tabindex="0">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _tinted_cells(texts: Sequence[str], scores: Iterable[float]) -> str:
    cells = ""
    for text, score in zip(texts, scores, strict=True):
        red, green, blue = ABOVE if score > 0 else BELOW
        opacity = 0.6 * min(1, abs(score) / FULL_TINT)  # Either theme's text stays readable on it.
        cells += f'<td style="background:rgb({red} {green} {blue}/{opacity:.2f})">{text}</td>'
    return cells


def _share_cell(share: float) -> str:
    return f"<td>{percent(share)}{_bar(NEUTRAL, share)}</td>"


def _row_heading(label: int, html: str) -> str:
    return f'<th scope="row"><div class="kw-name">{_chip(label)}{html}</div></th>'


def _chip(label: int) -> str:
    return f'<span class="kw-chip" style="border-color:{color(label)}">{label + 1}</span>'


def _bar(fill: str, length: float, tick: float | None = None) -> str:
    mark = "" if tick is None else f'<i style="left:{tick:.1%}"></i>'
    filled = f'<span style="width:{length:.1%};background:{fill}"></span>'
    return f'<div class="kw-bar">{filled}{mark}</div>'

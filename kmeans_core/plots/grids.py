"""The clusters as small HTML tables and bars, for the app and for notebooks.

They take their text colour from the page, so they suit a light theme and a dark one.
"""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from kmeans_core.plots.style import color
from kmeans_core.profiling.profiles import MARKS, Comparison, Line
from kmeans_core.profiling.segments import Segments
from kmeans_core.profiling.summary import Card, headline
from kmeans_core.profiling.worth import worth_lines
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.wording import capitalized, percent

BELOW, ABOVE = "67 147 195", "232 130 58"  # blue and orange, as red, green and blue
FULL_TINT = 2.0  # standard deviations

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


def overview(segments: Segments, repeats: Floats | None = None) -> str:
    """A row a cluster: its name, its size, its share of each amount, and its outcomes.

    `repeats` adds how much of each is found again in redrawn samples.
    """
    shares, lines = segments.valuation.shares, worth_lines(segments, brief=True)
    # Shares of rows and of amounts are there to be compared, so they are drawn to one scale.
    longest = np.max([shares, *(line.values for _, line in lines if line.level == "share")])
    weighted = ", weighted" if segments.settings.weight else ""
    headings = ["Cluster", f"Share of {segments.row_name}{weighted}", *(t for t, _ in lines)]
    if repeats is not None:
        headings.append("Overlap on redrawn rows")
    rows = []
    for label, (name, count) in enumerate(zip(segments.names, segments.counts, strict=True)):
        about = filter(None, [segments.counted(count), segments.descriptions[label]])
        head = f"<span>{escape(name)}<br><small>{escape(' · '.join(about))}</small></span>"
        cells = [percent(shares[label]) + _bar(label, shares[label] / longest)]
        for _, line in lines:
            scale = longest if line.level == "share" else np.fmax.reduce(line.values)
            has_bar = line.has_length and line.values[label] >= 0
            bar = _bar(label, line.values[label] / scale) if has_bar else ""
            cells.append(escape(line.written(line.values[label])) + bar)
        if repeats is not None:
            cells.append(percent(repeats[label]) + _bar(None, repeats[label]))
        tds = "".join(f"<td>{cell}</td>" for cell in cells)
        rows.append(f'<th scope="row"><div class="kw-name">{_chip(label)}{head}</div></th>{tds}')
    return _table("kw-overview", map(escape, headings), rows)


def profile_grid(
    segments: Segments, lines: Sequence[Line], separations: Sequence[float] | None = None
) -> str:
    """A row a line and a column a cluster, tinted by how unusual each figure is."""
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
        pairs = zip(rows, separations, strict=True)
        rows = [f"{row}<td>{percent(share)}{_bar(None, share)}</td>" for row, share in pairs]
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
    """The rows that each earlier cluster (down) hands to each later one (across)."""
    rows = []
    for label, (name, counts) in enumerate(zip(before.names, shared, strict=True)):
        tints = (_tint(-FULL_TINT * count / max(1, counts.sum())) for count in counts)
        cells = "".join(
            f'<td style="background:{tint}">{count:,}</td>'
            for count, tint in zip(counts, tints, strict=True)
        )
        head = f'<th scope="row"><div class="kw-name">{_chip(label)}{escape(name)}</div></th>'
        rows.append(f"{head}{cells}<td>{counts.sum():,}</td>")
    return _table("kw-grid", _grid_headings(after), rows)


def card_body(card: Card) -> str:
    """All of a card but its name and size. A bar is the cluster's figure, its tick the overall."""
    parts = [f"<p>{escape(card.description)}</p>"] if card.description else []
    if card.worth:
        parts.append(f"<p><b>{escape(' · '.join(card.worth))}</b></p>")
    for trait, lengths in zip(card.traits, card.bars, strict=True):
        subject, colon, figures = escape(trait).rpartition(": ")
        parts.append(f'<p class="kw-trait">{subject}{colon}<small>{figures}</small></p>')
        if lengths:
            parts.append(_bar(card.number - 1, *lengths))
    notes = {"Action": card.action, "In short": card.rule, "Most typical": "; ".join(card.typical)}
    parts += [f"<p><b>{lead}:</b> {escape(text)}</p>" for lead, text in notes.items() if text]
    return f'<div class="kw kw-card">{"".join(parts)}</div>'


def _grid_headings(segments: Segments) -> list[str]:
    names = (f"{_chip(label)} {escape(name)}" for label, name in enumerate(segments.names))
    return ["", *names, "Overall"]


def _grid_row(title: str, line: Line, cells: Sequence[str], scores: Iterable[float]) -> str:
    tinted = "".join(
        f'<td style="background:{_tint(score)}">{cell}</td>'
        for cell, score in zip(cells, scores, strict=True)
    )
    median = " <small>(median)</small>" if line.is_median else ""
    overall = escape(line.written(line.overall))
    return f'<th scope="row">{escape(title)}{median}</th>{tinted}<td>{overall}</td>'


def _table(kind: str, headings: Iterable[str], rows: Iterable[str]) -> str:
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return (  # Without the last two classes, a notebook takes "$5 to $9" for a formula.
        f'<div class="kw {kind} tex2jax_ignore mathjax_ignore" tabindex="0">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _tint(score: float) -> str:
    opacity = 0.6 * min(1, abs(score) / FULL_TINT)  # Text of either theme stays readable on it.
    return f"rgb({ABOVE if score > 0 else BELOW}/{opacity:.2f})"


def _chip(label: int) -> str:
    return f'<span class="kw-chip" style="border-color:{color(label)}">{label + 1}</span>'


def _bar(label: int | None, length: float, tick: float | None = None) -> str:
    fill = "#808495" if label is None else color(label)
    mark = "" if tick is None else f'<i style="left:{tick:.1%}"></i>'
    filled = f'<span style="width:{length:.1%};background:{fill}"></span>'
    return f'<div class="kw-bar">{filled}{mark}</div>'

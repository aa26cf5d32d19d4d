"""The findings as a deck. Each slide's title states what the slide shows."""

import math
from typing import BinaryIO

import numpy as np

from kmeans_core.clustering import Clustering
from kmeans_core.export.deck import Deck, SlideTable, Text
from kmeans_core.export.findings import Findings, Grid, Segment
from kmeans_core.export.method import main_settings
from kmeans_core.export.slide_charts import Bars, Series, draw_bars, draw_figure
from kmeans_core.plots.style import GREY, INK, color, tint
from kmeans_core.wording import clipped

MOST_SEGMENTS = 20  # No audience sits through more, and no chart holds them.
SIDE_BY_SIDE = 6  # segments in one grid
GRID_ROWS = 12
FIGURES = 3  # of size and worth, for one segment
SMALL = 0.8


def write_slides(file: BinaryIO, clustering: Clustering) -> None:
    findings = Findings(clustering)
    segments = findings.segments[:MOST_SEGMENTS]
    rest = f"These slides show the first {len(segments)} segments. The workbook has them all."
    deck = Deck(findings.title, [findings.headline, rest if clustering.k > len(segments) else ""])
    _finding(deck, findings, segments)
    _overview(deck, findings, segments)
    if clustering.k > 1:
        # One scale for all, so that a segment that hardly stands out is seen not to.
        reach = max(abs(trait.line.leanings[s.label]) for s in segments for trait in s.traits)
        for segment in segments:
            _segment(deck, segment, max(1.0, float(reach)))
        for grid in (findings.profile, findings.members):
            _grid(deck, grid, segments)
    picture = findings.picture
    draw_figure(deck.captioned_chart(picture.headline, picture.caption), picture.figure)
    if clustering.k > 1:
        _trust(deck, findings, segments)
    _method(deck, findings)
    deck.save(file)


def _finding(deck: Deck, findings: Findings, segments: list[Segment]) -> None:
    """The leading sentence, and a chart of the shares that it speaks of."""
    names = [segment.title for segment in segments]
    sizes, leading = findings.overview[0], findings.leading
    colors: list[str | list[str]]
    if leading[1].level == "share" and leading is not sizes:
        shown, colors = [sizes, leading], [GREY, INK]
    else:
        shown = [leading if leading[1].level else sizes]
        colors = [[color(segment.label) for segment in segments]]
    series = [
        Series(title, line.values[: len(names)].tolist(), paint)
        for (title, line), paint in zip(shown, colors, strict=True)
    ]
    title, *others = findings.sentences
    paragraphs = [Text(text) for text in (findings.opening, *others, findings.trust)]
    heading = "Size and worth" if len(series) > 1 else series[0].name
    draw_bars(deck.text_and_chart(title, paragraphs), Bars(heading, names, series))


def _overview(deck: Deck, findings: Findings, segments: list[Segment]) -> None:
    figures = findings.overview[:FIGURES]
    words = {
        "Who they are": [segment.summary for segment in segments],
        "What to do": [segment.action for segment in segments],
    }
    words = {title: texts for title, texts in words.items() if any(texts)}
    rows = [
        [
            _named(segment),
            *(Text(texts[segment.label]) for texts in words.values()),
            *(Text(line.written(line.values[segment.label])) for _, line in figures),
        ]
        for segment in segments
    ]
    headings = ["Segment", *words, *(clipped(title, 40) for title, _ in figures)]
    table = SlideTable(
        [Text("", heading) for heading in headings],
        rows,
        [2.3, *[5.6 / len(words) for _ in words], *[1.3] * len(figures)],
        range(1 + len(words), len(headings)),
    )
    deck.table(findings.overview_headline, table)


def _segment(deck: Deck, segment: Segment, reach: float) -> None:
    label, traits = segment.label, segment.traits
    paragraphs = [
        Text(segment.summary),
        *(Text(about, figure, SMALL, lead_size=1.7) for figure, about in segment.figures[:FIGURES]),
        *(Text(f"{trait.sentence}.", size=SMALL) for trait in segment.others[:2]),
        Text(segment.action, "What to do:" if segment.action else ""),
        Text("" if segment.description else segment.card.rule, size=SMALL),
        Text(segment.doubt, size=0.7),
    ]
    lines = [trait.line for trait in traits]
    gaps = [float(line.leanings[label]) for line in lines]
    bars = Bars(
        "What sets it apart: below or above the overall figure",
        [trait.title for trait in traits],
        [Series("Gap from the overall figure", gaps, color(label))],
        [f"{line.written(line.values[label])} vs {line.written(line.overall)}" for line in lines],
        reach,
    )
    draw_bars(deck.text_and_chart(segment.headline, paragraphs), bars)


def _grid(deck: Deck, grid: Grid, segments: list[Segment]) -> None:
    if not grid.rows:
        return
    grid = grid.cut_to(GRID_ROWS if len(segments) < 5 else GRID_ROWS - 2)
    groups = np.array_split(range(len(segments)), math.ceil(len(segments) / SIDE_BY_SIDE))
    for labels in groups:
        headings = [Text(""), *(_named(segments[at], 40) for at in labels), Text("", "Overall")]
        rows = [
            [
                Text(clipped(row.title, 70)),
                *(Text(row.cells[label], fill=tint(row.scores[label])) for label in labels),
                Text(row.overall),
            ]
            for row in grid.rows
        ]
        table = SlideTable(headings, rows, [2, *[1] * len(labels), 0.75], range(1, len(headings)))
        which = f" (segments {labels[0] + 1} to {labels[-1] + 1})" if len(groups) > 1 else ""
        deck.table(grid.headline(labels.tolist()) + which, table, grid.key)


def _trust(deck: Deck, findings: Findings, segments: list[Segment]) -> None:
    overlaps = findings.clustering.stability[: len(segments)].tolist()
    bars = Bars(
        "Overlap on redrawn samples",
        [segment.title for segment in segments],
        [Series("Overlap", overlaps, [color(segment.label) for segment in segments])],
    )
    texts = (*findings.trust_details, *findings.cautions, findings.overlap_key)
    draw_bars(deck.text_and_chart(findings.trust, [Text(t, size=0.85) for t in texts]), bars)


def _method(deck: Deck, findings: Findings) -> None:
    rows = [("Approach", " ".join(findings.method)), *main_settings(findings.clustering).items()]
    rows += [("" if at else "Notes", note) for at, note in enumerate(findings.notes)]
    cells = [[Text("", title), Text(value)] for title, value in rows]
    deck.table(findings.method_headline, SlideTable([Text("", "Method"), Text("")], cells, [1, 5]))


def _named(segment: Segment, width: int = 120) -> Text:
    return Text(clipped(segment.title, width), "●", lead_color=color(segment.label))
